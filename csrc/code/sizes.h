/* The sizes of types and the places of their fields, read from a kernel's source. Whatever is
 * beyond a light reading, such as a template, a base class or a bit-field, has no size. */
#ifndef CODE_SIZES_H
#define CODE_SIZES_H

#include "base/shape.h"
#include "code/constant.h"

enum { SIZED_MAX_FIELDS = 24 }; /* later ones count, but have no names */

typedef struct {
    SourceSlice name;
    size_t offset, size;
    const char *dtype; /* as in SizedType; the field may hold several such numbers */
} SizedField;

typedef struct {
    size_t size, alignment; /* 0 if unknown */
    size_t asked_alignment; /* by the declaration, for its pointers too: 1 if none, 0 if unknown */
    const char *dtype;      /* of a number, as NumPy names it; else NULL */
    bool is_struct;
    SizedField fields[SIZED_MAX_FIELDS];
    size_t field_count;
} SizedType;

/* One name of a declaration: "*rows[4][N]". */
typedef struct {
    SourceSlice name;
    bool is_pointer;
    size_t extents[ROWS_MAX_DIMENSIONS + 1], dimensions; /* an unknown extent is 0 */
} Declarator;

extern const SizedType sizes_pointer;

/* Reads a type with its qualifiers, up to the first declarator. False if none is there. */
bool sizes_read_type(SourceQuery *query, SourceCursor *cursor, SizedType *type);
/* Reads a declarator with its initialiser, if any. Its name is empty in the spelling of a type. */
bool sizes_read_declarator(SourceQuery *query, SourceCursor *cursor, Declarator *declarator);

#endif
