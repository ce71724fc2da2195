/* Demangling a symbol, and taking apart the C++ that the demangler writes. */
#include "code/ctype.h"

#include <stdlib.h>
#include <string.h>

/* From the C++ runtime. The result is from malloc; `status` is -1 if that failed. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status); // NOLINT

static int nesting_change(char c) {
    return (c == '<' || c == '(' || c == '[' || c == '{') -
           (c == '>' || c == ')' || c == ']' || c == '}');
}

/* The last `wanted` outside brackets in [start, end), or NULL. Brackets themselves count as
 * outside. */
static char *last_outside(char *start, char *end, char wanted) {
    for (int depth = 0; end-- > start;) {
        depth -= nesting_change(*end);
        if (*end == wanted && !depth) return end;
    }
    return NULL;
}

static void erase_all(char *text, const char *part) {
    size_t length = strlen(part);
    for (char *at; (at = strstr(text, part));) memmove(at, at + length, strlen(at + length) + 1);
}

/* demangled := [result " "] (scope "::")* base ["<" arguments ">"] ["(" parameters ")"] */
static bool split_symbol(Arena *arena, char *text, CSymbol *symbol) {
    erase_all(text, "(anonymous namespace)::");
    char *end = text + strlen(text),
         *list = end > text && end[-1] == ')' ? last_outside(text, end, '(') : NULL;
    if (list) {
        if (!(symbol->list = arena_string(arena, list, (size_t)(end - list)))) return false;
        end = list;
    }
    char *space = list ? last_outside(text, end, ' ') : NULL, *name = space ? space + 1 : text;
    char *colon = last_outside(name, end, ':'), *base = colon ? colon + 1 : name;
    symbol->name = arena_string(arena, name, (size_t)(end - name));
    symbol->base_name = arena_string(arena, base, strcspn(base, "<(["));
    return symbol->name && symbol->base_name;
}

/* For separate compilation, nvcc makes a static name unique: __nv_static_, a length, _, a tag of
 * that length, _, and then the name. */
static const char *without_file_tag(const char *name) {
    static const char prefix[] = "__nv_static_";
    if (strncmp(name, prefix, sizeof prefix - 1) != 0) return name;
    char *tag;
    size_t length = strtoul(name + sizeof prefix - 1, &tag, 10);
    return length < strlen(tag) && tag[length + 1] == '_' ? tag + length + 2 : name;
}

bool ctype_symbol(Arena *arena, const char *mangled, CSymbol *symbol) {
    mangled = without_file_tag(mangled);
    *symbol = (CSymbol){mangled, mangled, NULL};
    int status = 0;
    char *text = strncmp(mangled, "_Z", 2) ? NULL : __cxa_demangle(mangled, NULL, NULL, &status);
    bool done = text ? split_symbol(arena, text, symbol) : status != -1;
    free(text);
    return done;
}

static CScalar scalar_named(const char *name) {
    static const struct {
        const char *name;
        CTypeKind kind;
        size_t size;
    } scalars[] = {
        {"void", CTYPE_VOID, 0},
        {"bool", CTYPE_BOOL, 1},
        {"char", CTYPE_SIGNED, 1},
        {"signed char", CTYPE_SIGNED, 1},
        {"unsigned char", CTYPE_UNSIGNED, 1},
        {"short", CTYPE_SIGNED, 2},
        {"unsigned short", CTYPE_UNSIGNED, 2},
        {"int", CTYPE_SIGNED, 4},
        {"unsigned int", CTYPE_UNSIGNED, 4},
        {"long", CTYPE_SIGNED, 8},
        {"unsigned long", CTYPE_UNSIGNED, 8},
        {"long long", CTYPE_SIGNED, 8},
        {"unsigned long long", CTYPE_UNSIGNED, 8},
        {"__half", CTYPE_FLOAT, 2},
        {"__nv_bfloat16", CTYPE_BFLOAT, 2},
        {"float", CTYPE_FLOAT, 4},
        {"double", CTYPE_FLOAT, 8},
    };
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (!strcmp(scalars[i].name, name))
            return (CScalar){scalars[i].kind, .size = scalars[i].size};
    if (!strcmp(name, "__half2")) return (CScalar){.pair_of = CTYPE_FLOAT};
    if (!strcmp(name, "__nv_bfloat162")) return (CScalar){.pair_of = CTYPE_BFLOAT};
    bool is_pointer = *name && name[strlen(name) - 1] == '*';
    return is_pointer ? (CScalar){CTYPE_POINTER, .size = 8} : (CScalar){CTYPE_OTHER, .size = 0};
}

/* Cuts " [2][3]" off the end of `text`. */
static void cut_extents(char *text, CType *type) {
    char *first = NULL;
    for (char *end = text + strlen(text); end && end > text && end[-1] == ']'; end = first)
        first = last_outside(text, end, '[');
    for (char *at = first; at && type->dimensions < CTYPE_MAX_DIMENSIONS; at = strchr(at + 1, '['))
        type->extents[type->dimensions++] = strtoull(at + 1, NULL, 10);
    if (first) first[first > text && first[-1] == ' ' ? -1 : 0] = '\0';
}

/* type := element ["*" | "&" | " (*)"] extents | result " (*)(" parameters ")" */
bool ctype_parse(Arena *arena, const char *start, size_t length, CType *type) {
    *type = (CType){.spelling = arena_string(arena, start, length)};
    char *text = arena_string(arena, start, length);
    if (!type->spelling || !text) return false;
    erase_all(text, " const");
    erase_all(text, " volatile");
    erase_all(text, " restrict");
    cut_extents(text, type);
    char *end = text + strlen(text), *group = last_outside(text, end, '(');
    char *pointer = end > text && (end[-1] == '*' || end[-1] == '&') ? end - 1
                    : group                                          ? strstr(text, " (*")
                                                                     : NULL;
    if (pointer) {
        *pointer = '\0';
        type->value = (CScalar){CTYPE_POINTER, .size = 8};
        type->pointee =
            group && group > pointer + 1 ? (CScalar){CTYPE_VOID, .size = 0} : scalar_named(text);
        if (group) type->dimensions = 0;
    } else {
        type->value = scalar_named(text);
    }
    return true;
}

bool ctype_next_in_list(const char **at, const char **start, size_t *length) {
    if (**at != '(' && **at != ',') return false;
    const char *end = *start = *at + 1 + strspn(*at + 1, " ");
    for (int depth = 0; *end && (depth || (*end != ',' && *end != ')')); end++)
        depth += nesting_change(*end);
    *at = end;
    *length = (size_t)(end - *start);
    return *length;
}

bool ctype_same_spelling(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a) return *a == *b;
    }
}
