/* Goes into every object that pycumem-nvcc makes, and runs before the program's own code.
 *
 * Whoever links the object, and against whichever libcudart, the runtime's calls are those that
 * starter.py defines beside this: each jumps through a slot. Under `pycumem run` the slots are
 * pointed at the stand-in. Otherwise the process becomes `pycumem run` of itself.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

enum { EXIT_CANNOT_RUN = 2 };

/* Lists of strings, one after another, that end with an empty one. */
HIDDEN extern const char pycumem_names[];   /* of the slots' calls */
HIDDEN extern const char pycumem_command[]; /* which, given a program and its argv, checks it */
HIDDEN extern void *pycumem_slots[];
HIDDEN extern void *__dso_handle;

static const char *next_string(const char *string) {
    return string + strlen(string) + 1;
}

static void refuse_call(void) {
    fputs("pycumem: a library called a part of CUDA's runtime that pycumem lacks.\n", stderr);
    exit(EXIT_CANNOT_RUN);
}

static bool is_program_of_run(void) {
    const char *program = getenv("PYCUMEM_RUN_PROGRAM");
    struct stat ours, theirs;
    return program && !stat(program, &theirs) && !stat("/proc/self/exe", &ours) &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* The bridge, through which the stand-in is found too; or else that alone, for a library that
 * `pycumem run FILE.cu` has linked. NULL if this process is not being checked. */
static void *checker(void) {
    if (!is_program_of_run()) return NULL;
    void *bridge = dlopen("libpycumem_bridge.so", RTLD_LAZY | RTLD_NOLOAD);
    if (bridge || getenv("PYCUMEM_RUN_PRELOAD")) return bridge;
    return dlopen("libpycumem_cudart.so", RTLD_LAZY | RTLD_NOLOAD);
}

static void fill_slots(void *library) {
    void **slot = pycumem_slots;
    if (*slot) return;
    void *(*find)(const char *) = (void *(*)(const char *))dlsym(library, "pycumem_bridge_find");
    for (const char *name = pycumem_names; *name; name = next_string(name)) {
        void *function = dlsym(library, name);
        if (!function && find) function = find(name);
        *slot++ = function ? function : (void *)refuse_call;
    }
}

/* Calls go to the first module that defines them, which may start after a library that makes them.
 * This name is looked up in the same order. */
__attribute__((weak)) void pycumem_fill_first_slots(void *library) {
    fill_slots(library);
}

/* A program that has opened this library is under way, and must not be started again. Such a
 * library joins the program's own scope only after it has started, if ever. */
static void refuse_if_opened_late(const char *program) {
    Dl_info module;
    if (!dladdr(pycumem_slots, &module) || !strcmp(module.dli_fname, program)) return;
    if (dlsym(dlopen(NULL, RTLD_LAZY), "pycumem_fill_first_slots")) return;
    fprintf(stderr, "pycumem-nvcc built %s. To open it, start the program as: pycumem run %s %s\n",
            module.dli_fname, program, module.dli_fname);
    _exit(EXIT_CANNOT_RUN);
}

/* With the Python that built it, or else with the pycumem on the PATH. */
static void start_checked(const char *path, int count, char **arguments) {
    const char *words[count + 16], **word = words;
    for (const char *part = pycumem_command; *part; part = next_string(part)) *word++ = part;
    *word++ = path;
    memcpy(word, arguments, (size_t)(count + 1) * sizeof *word);
    execv(words[0], (char **)words);

    memcpy(words, (const char *[]){"pycumem", "run", path, "--"}, 4 * sizeof *word);
    memcpy(words + 4, arguments + 1, (size_t)count * sizeof *word);
    execvp(words[0], (char **)words);
}

static void start_again(int count, char **arguments) {
    char path[PATH_MAX] = "";
    const char *preload = getenv("PYCUMEM_RUN_PRELOAD"), *now = getenv("LD_PRELOAD");
    refuse_if_opened_late(arguments[0]);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL); /* that of -pg would outlast an exec */
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0) {
        if (!preload || !is_program_of_run())
            start_checked(path, count, arguments);
        else if ((!now || strcmp(now, preload) != 0) && !setenv("LD_PRELOAD", preload, 1))
            execv(path, arguments); /* it has run itself again, and belongs in the same report */
    }
    fprintf(stderr, "%s was built by pycumem-nvcc, and cannot find pycumem.\n", arguments[0]);
    _exit(EXIT_CANNOT_RUN);
}

/* Weak and hidden, so that a module's objects share one copy. */
HIDDEN __attribute__((weak)) void pycumem_start(int count, char **arguments) {
    static bool has_started;
    if (has_started) return;
    has_started = true;
    void *library = checker();
    if (!library) start_again(count, arguments);
    pycumem_fill_first_slots(library);
    fill_slots(library);
    void (*bind)(void) = (void (*)(void))dlsym(library, "pycumem_bridge_bind");
    if (bind) bind();
    ((void (*)(void *))dlsym(library, "pycumem_add_module"))(__dso_handle);
    dlerror(); /* the program is not to find one that is ours */
}

__attribute__((constructor(101))) static void start_module(int count, char **arguments) {
    pycumem_start(count, arguments);
}
