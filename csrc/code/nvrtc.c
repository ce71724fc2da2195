/* Loading NVRTC and driving one compile, with our substitute for the C library. */
#include "code/nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

#include "base/vec.h"
#include "code/paths.h"

#define NVRTC_CALLS(X)                                                                             \
    X(nvrtcVersion, (int *, int *))                                                                \
    X(nvrtcCreateProgram,                                                                          \
      (void **, const char *, const char *, int, const char *const *, const char *const *))        \
    X(nvrtcDestroyProgram, (void **))                                                              \
    X(nvrtcAddNameExpression, (void *, const char *))                                              \
    X(nvrtcCompileProgram, (void *, int, const char *const *))                                     \
    X(nvrtcGetProgramLogSize, (void *, size_t *))                                                  \
    X(nvrtcGetProgramLog, (void *, char *))                                                        \
    X(nvrtcGetPTXSize, (void *, size_t *))                                                         \
    X(nvrtcGetPTX, (void *, char *))                                                               \
    X(nvrtcGetLoweredName, (void *, const char *, const char **))

typedef struct {
#define X(name, parameters) int(*name) parameters;
    NVRTC_CALLS(X)
#undef X
} Nvrtc;

/* One compile, which may take several attempts. */
typedef struct {
    Nvrtc nvrtc;
    const CompileRequest *request;
    const char *const *expressions;
    size_t expression_count;
    Text source;
    VEC(const char *) options;
    size_t options_without_c_library; /* how many come before those that include it */
} Job;

extern const char embedded_c_library_h[];

/* NVRTC has no C or C++ library. Each of these headers stands for our one small substitute. */
#define C_LIBRARY "pycumem_c_library.h"
#define C_LIBRARY_FOLDER "/pycumem-builtin/" /* as its #line gives it */
static const char *const header_names[] = {C_LIBRARY,
                                           "assert.h",
                                           "float.h",
                                           "inttypes.h",
                                           "limits.h",
                                           "math.h",
                                           "stdbool.h",
                                           "stddef.h",
                                           "stdint.h",
                                           "stdio.h",
                                           "stdlib.h",
                                           "string.h",
                                           "time.h",
                                           "cassert",
                                           "cfloat",
                                           "cinttypes",
                                           "climits",
                                           "cmath",
                                           "cstddef",
                                           "cstdint",
                                           "cstdio",
                                           "cstdlib",
                                           "cstring",
                                           "ctime",
                                           "algorithm",
                                           "chrono",
                                           "iostream",
                                           "limits",
                                           "new",
                                           "string",
                                           "utility",
                                           "vector",
                                           "unistd.h",
                                           "sys/time.h",
                                           "cuda.h",
                                           "cuda_runtime.h",
                                           "cuda_runtime_api.h",
                                           "device_launch_parameters.h"};

static bool bind(void *library, void *slot, const char *symbol, Error *error) {
    void *function = dlsym(library, symbol);
    memcpy(slot, &function, sizeof function);
    return function || error_set(error, ERROR_UNSUPPORTED, "this NVRTC lacks %s", symbol);
}

/* The library is never closed: it is large, and will be wanted again. */
static bool load(const char *path, Nvrtc *nvrtc, Error *error) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    bool bound = library || error_set(error, ERROR_UNSUPPORTED, "cannot load NVRTC: %s", dlerror());
#define X(name, parameters) bound = bound && bind(library, &nvrtc->name, #name, error);
    NVRTC_CALLS(X)
#undef X
    return bound;
}

static bool check(int result, const char *call, Error *error) {
    return !result ||
           error_set(error, ERROR_COMPILE, "%s failed with NVRTC error %d", call, result);
}

bool nvrtc_version(const char *library, int *major, int *minor, Error *error) {
    Nvrtc nvrtc;
    return load(library, &nvrtc, error) &&
           check(nvrtc.nvrtcVersion(major, minor), "nvrtcVersion", error);
}

static bool has_option(const CompileRequest *request, const char *short_form,
                       const char *long_form) {
    VEC_EACH(option, &request->options)
        if (!strncmp(*option, short_form, strlen(short_form)) ||
            !strncmp(*option, long_form, strlen(long_form)))
            return true;
    return false;
}

/* The last option includes the C library unasked, as nvcc does. */
static bool gather_options(Job *job) {
    const CompileRequest *request = job->request;
    bool debug = request->debug || has_option(request, "-G", "--device-debug");
    const char *defaults[] = {
        has_option(request, "-G", "--device-debug") || !debug ? NULL : "-G",
        has_option(request, "-lineinfo", "--generate-line-info") || debug ? NULL : "-lineinfo",
        has_option(request, "-default-device", "--device-as-default") ? NULL : "-default-device",
        has_option(request, "-device-int128", "--device-int128") ? NULL : "--device-int128"};
    VEC_EACH(option, &request->options)
        if (!VEC_PUSH(&job->options, *option)) return false;
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (defaults[i] && !VEC_PUSH(&job->options, defaults[i])) return false;
    job->options_without_c_library = job->options.count;
    return VEC_PUSH(&job->options, "--pre-include=" C_LIBRARY);
}

static bool fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                  Text *text, Error *error) {
    size_t size = 0;
    if (!check(get_size(program, &size), "reading the compiler's output", error)) return false;
    char *bytes = calloc(size + 1, 1);
    if (!bytes) return error_no_memory(error);
    bool fetched = check(get(program, bytes), "reading the compiler's output", error);
    text_add(text, bytes);
    free(bytes);
    return fetched && text_check(text, error);
}

static bool run_program(const Job *job, void *program, Compilation *result, Error *error) {
    const Nvrtc *nvrtc = &job->nvrtc;
    for (size_t i = 0; i < job->expression_count; i++)
        if (!check(nvrtc->nvrtcAddNameExpression(program, job->expressions[i]),
                   "nvrtcAddNameExpression", error))
            return false;
    int status = nvrtc->nvrtcCompileProgram(program, (int)job->options.count, job->options.items);
    if (!fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, &result->log,
               error))
        return false;
    if (status)
        return error_set(error, ERROR_COMPILE, "%s does not compile", job->request->source.name);
    for (size_t i = 0; i < job->expression_count; i++) {
        const char *symbol = NULL;
        if (!check(nvrtc->nvrtcGetLoweredName(program, job->expressions[i], &symbol),
                   "nvrtcGetLoweredName", error))
            return false;
        text_append(&result->lowered, symbol, strlen(symbol) + 1);
    }
    return fetch(program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, &result->ptx, error) &&
           text_check(&result->lowered, error);
}

static bool attempt(const Job *job, Compilation *result, Error *error) {
    const char *headers[COUNT_OF(header_names)] = {embedded_c_library_h};
    for (size_t i = 1; i < COUNT_OF(headers); i++) headers[i] = "#include <" C_LIBRARY ">\n";
    void *program = NULL;
    if (!check(job->nvrtc.nvrtcCreateProgram(&program, job->source.data, job->request->source.name,
                                             COUNT_OF(headers), headers, header_names),
               "nvrtcCreateProgram", error))
        return false;
    bool compiled = run_program(job, program, result, error);
    job->nvrtc.nvrtcDestroyProgram(&program);
    return compiled;
}

static bool clashes_with_c_library(const Compilation *result) {
    const char *log = text_string(&result->log);
    return strstr(log, "of type name") && strstr(log, C_LIBRARY_FOLDER);
}

/* For the few sources that define what our library does, in a way of their own. */
static bool attempt_without_c_library(Job *job, Compilation *result) {
    Compilation bare = {0};
    Error ignored;
    job->options.count = job->options_without_c_library;
    bool compiled = attempt(job, &bare, &ignored);
    nvrtc_free(compiled ? result : &bare);
    if (compiled) *result = bare;
    return compiled;
}

/* Our library defines int64_t and its kin as Linux does. libcu++, and much other code for NVRTC,
 * defines them again as `long long`; after such a clash the library does the same. */
static bool compile_with_retries(Job *job, Compilation *result, Error *error) {
    if (attempt(job, result, error)) return true;
    if (error->kind == ERROR_COMPILE && clashes_with_c_library(result)) {
        nvrtc_free(result);
        if (!VEC_PUSH(&job->options, "-DPYCUMEM_LONG_LONG")) return error_no_memory(error);
        if (attempt(job, result, error)) return true;
    }
    return error->kind == ERROR_COMPILE && attempt_without_c_library(job, result);
}

/* NVRTC puts the working directory before a relative name, even one such as "<cell 2>". */
static bool restore_name(Text *ptx, const char *name, Error *error) {
    char directory[PATH_MAX];
    if (*name == '/' || !getcwd(directory, sizeof directory)) return true;
    return paths_drop_folder(ptx, directory, name, error);
}

bool nvrtc_compile(const CompileRequest *request, const char *const *expressions, size_t count,
                   Compilation *result, Error *error) {
    if (strlen(request->source.text) > NVRTC_MAX_SOURCE_BYTES)
        return error_set(error, ERROR_COMPILE, "source text is limited to %d MiB",
                         NVRTC_MAX_SOURCE_BYTES >> 20);
    Job job = {.request = request, .expressions = expressions, .expression_count = count};
    text_add(&job.source, request->source.text);
    if (count)
        text_add(&job.source, "\n\ntemplate <typename> __device__ char " NVRTC_TYPE_OF ";\n");
    bool compiled = load(request->library, &job.nvrtc, error) && text_check(&job.source, error) &&
                    (gather_options(&job) || error_no_memory(error)) &&
                    compile_with_retries(&job, result, error) &&
                    (result->ptx.length ||
                     error_set(error, ERROR_COMPILE, "with these options NVRTC gives no PTX")) &&
                    restore_name(&result->ptx, request->source.name, error);
    text_free(&job.source);
    VEC_FREE(&job.options);
    return compiled;
}

void nvrtc_free(Compilation *result) {
    text_free(&result->ptx);
    text_free(&result->log);
    text_free(&result->lowered);
}
