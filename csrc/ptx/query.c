/* Questions about a parsed module that more than one of its users asks. */
#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"
#include "ptx/ptx.h"

static const struct {
    const char *name;
    size_t size;
} types[] = {[PTX_NO_TYPE] = {"", 0},
#define X(enumerator, spelling, bytes) [PTX_##enumerator] = {spelling, bytes},
             PTX_TYPES(X)
#undef X
};

PtxFunction *ptx_function(const PtxModule *module, const char *name) {
    return map_get(&module->function_names, name, strlen(name));
}

PtxVariable *ptx_variable(const PtxModule *module, const char *name) {
    return map_get(&module->variable_names, name, strlen(name));
}

/* Compilers keep them in global memory, under names that C cannot spell: $str, $str$1, _$_str. */
bool ptx_is_string_literal(const PtxVariable *variable) {
    const char *name = variable->name;
    bool is_named_so = !strncmp(name, "$str", 4) || !strncmp(name, "_$_str", 6);
    return is_named_so && variable->space == PTX_GLOBAL;
}

bool ptx_is_read_only(const PtxVariable *variable) {
    return variable->space == PTX_CONST || ptx_is_string_literal(variable);
}

bool ptx_has_modifier(const PtxStatement *statement, const char *modifier) {
    VEC_EACH(present, &statement->modifiers)
        if (!strcmp(*present, modifier)) return true;
    return false;
}

size_t ptx_spell(const PtxStatement *statement, char *buffer, size_t size) {
    size_t length = (size_t)snprintf(buffer, size, "%s", statement->name);
    VEC_EACH(modifier, &statement->modifiers) {
        if (length < size) snprintf(buffer + length, size - length, ".%s", *modifier);
        length += 1 + strlen(*modifier);
    }
    return length;
}

bool ptx_is_among(const char *word, const char *const *words) {
    while (*words && strcmp(*words, word) != 0) words++;
    return *words != NULL;
}

bool ptx_is_plain_address(const PtxOperand *operand) {
    if (operand->kind != PTX_ADDRESS || operand->parts.count != 1) return false;
    PtxOperandKind base = operand->parts.items->kind;
    return base == PTX_REGISTER || base == PTX_VARIABLE || base == PTX_INTEGER;
}

PtxType ptx_type_named(const char *modifier) {
    for (size_t type = 1; type < COUNT_OF(types); type++)
        if (!strcmp(types[type].name, modifier)) return (PtxType)type;
    return PTX_NO_TYPE;
}

PtxSpace ptx_space_named(const char *modifier) {
    static const struct {
        const char *name;
        PtxSpace space;
    } spaces[] = {{"global", PTX_GLOBAL}, {"shared", PTX_SHARED},     {"shared::cta", PTX_SHARED},
                  {"local", PTX_LOCAL},   {"const", PTX_CONST},       {"reg", PTX_REG},
                  {"param", PTX_PARAM},   {"param::func", PTX_PARAM}, {"param::entry", PTX_PARAM}};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (!strcmp(spaces[i].name, modifier)) return spaces[i].space;
    return PTX_GENERIC;
}

const char *ptx_type_name(PtxType type) {
    return types[type].name;
}

size_t ptx_type_size(PtxType type) {
    return types[type].size;
}

bool ptx_type_is_float(PtxType type) {
    return type == PTX_F16 || type == PTX_F16X2 || type == PTX_BF16 || type == PTX_BF16X2 ||
           type == PTX_F32 || type == PTX_F64;
}

bool ptx_type_is_opaque(PtxType type) {
    return type == PTX_TEXREF || type == PTX_SAMPLERREF || type == PTX_SURFREF;
}

typedef struct {
    bool *reached;
    const PtxFunction **pending; /* room for every function, each of which enters once */
    size_t count;
    bool saw_indirect_call;
} Search;

static void reach(Search *search, const PtxFunction *function) {
    if (search->reached[function->index]) return;
    search->reached[function->index] = true;
    search->pending[search->count++] = function;
}

static void follow_call(Search *search, const PtxModule *module, const PtxStatement *call) {
    VEC_EACH(operand, &call->operands) {
        if (operand->kind != PTX_FUNCTION) continue;
        reach(search, operand->function);
        return;
    }
    if (search->saw_indirect_call) return;
    search->saw_indirect_call = true;
    VEC_EACH(function, &module->functions)
        if ((*function)->address_taken && !(*function)->is_kernel) reach(search, *function);
}

bool ptx_mark_reachable(const PtxModule *module, const PtxFunction *root, bool *reached) {
    Search search = {.pending = calloc(module->functions.count, sizeof(PtxFunction *))};
    if (!search.pending) return false;
    search.reached = reached;
    reach(&search, root);
    while (search.count) {
        const PtxFunction *function = search.pending[--search.count];
        VEC_EACH(statement, &function->body)
            if (statement->opcode == PTX_OP_CALL) follow_call(&search, module, statement);
    }
    free(search.pending);
    return true;
}

/* A user's project may be called cuda-something and have an "include" folder too, so a toolkit in
 * no well-known place is recognised by the names of its headers. */
static bool is_system_header(const char *path) {
    static const char *const folders[] = {"/usr/include/",          "/usr/lib/",
                                          "/targets/x86_64-linux/", "/targets/sbsa-linux/",
                                          "/site-packages/nvidia/", "/dist-packages/nvidia/"};
    static const char *const headers[] = {
        "cuda", "crt/",  "cccl/",   "cub/",    "thrust/", "cooperative_groups", "sm_", "c++/",
        "nv/",  "math_", "device_", "vector_", "curand"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i])) return true;
    const char *include = strstr(path, "/include/"), *toolkit = strstr(path, "/cuda");
    if (include && toolkit && toolkit < include)
        for (size_t i = 0; i < COUNT_OF(headers); i++)
            if (!strncmp(include + strlen("/include/"), headers[i], strlen(headers[i])))
                return true;
    return strstr(path, PTX_BUILTIN_FOLDER) || strstr(path, "__nv_nvrtc_builtin_header.h");
}

const PtxLocation *ptx_user_location(const PtxLocation *location) {
    while (location && (!location->file || !location->line || is_system_header(location->file)))
        location = location->inlined_at;
    return location;
}

bool ptx_error(Error *error, ErrorKind kind, const PtxStatement *statement, const char *format,
               ...) {
    char reason[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const PtxLocation *location = ptx_user_location(statement->location);
    error_set(error, kind, "%s", reason);
    if (location) error_append(error, "\n  at %s:%u", location->file, location->line);
    PtxSpan span = statement->span;
    return error_append(error, "\n  PTX line %u: %.*s", span.line,
                        (int)(span.length < 200 ? span.length : 200), span.start);
}
