/* C++ names and types, read from mangled symbols: PTX alone cannot tell `float *` from `long`. */
#ifndef CODE_CTYPE_H
#define CODE_CTYPE_H

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    CTYPE_OTHER, /* a struct, an enum or a name that cannot be resolved */
    CTYPE_VOID,
    CTYPE_BOOL,
    CTYPE_SIGNED,
    CTYPE_UNSIGNED,
    CTYPE_FLOAT,
    CTYPE_BFLOAT,
    CTYPE_POINTER,
} CTypeKind;

typedef struct {
    CTypeKind kind;
    size_t size;       /* 0 for CTYPE_OTHER and CTYPE_VOID */
    CTypeKind pair_of; /* for the structs __half2 and __nv_bfloat162; else CTYPE_OTHER */
} CScalar;

enum { CTYPE_MAX_DIMENSIONS = 8 };

typedef struct {
    const char *spelling; /* "float const*"; NULL if the type is unknown */
    CScalar value;        /* of an array, its element */
    CScalar pointee;      /* if the value is a pointer; for a pointer to an array, its element */
    size_t extents[CTYPE_MAX_DIMENSIONS], dimensions;
} CType;

/* A symbol taken apart. For one that is not mangled, `name` is the symbol and the rest is empty. */
typedef struct {
    const char *name;      /* "ns::reduce<float>" */
    const char *base_name; /* "reduce" */
    const char *list;      /* "(float*, int)", or NULL if it is no function */
} CSymbol;

/* These allocate in the arena, and return false when the host is out of memory. */
bool ctype_symbol(Arena *arena, const char *mangled, CSymbol *symbol);
bool ctype_parse(Arena *arena, const char *start, size_t length, CType *type);

/* Steps through "(a, b<c, d>)": gives the next item after `*at`, or false at the end. */
bool ctype_next_in_list(const char **at, const char **start, size_t *length);

/* Whether two spellings are the same apart from spaces. */
bool ctype_same_spelling(const char *a, const char *b);

#endif
