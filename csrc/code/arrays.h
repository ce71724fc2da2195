/* The element and shape of an array, from its declaration. PTX keeps only its bytes, so this lets a
 * message say tile[2][0] for byte 128 of `__shared__ float tile[2][16]`. */
#ifndef CODE_ARRAYS_H
#define CODE_ARRAYS_H

#include "code/sizes.h"

/* `element.size` is 0 if the source does not tell. */
typedef struct {
    SizedType element;
    Rows rows;
} ArrayType;

/* What a pointer parameter of the kernel points to. */
ArrayType arrays_of_parameter(const Entry *entry, const Parameter *parameter);

/* The field at `offset` of a struct that the kernel takes by value. Empty if that is not known. */
SourceSlice arrays_field_at(const Entry *entry, const Parameter *parameter, size_t offset);

/* The declaration that fits a variable of `size` bytes, which is 0 for a dynamic shared array. */
ArrayType arrays_of_variable(const Entry *entry, const char *name, bool is_shared, size_t size);

/* PTX has no names for local arrays. This finds the one of about `size` bytes that `line` indexes,
 * and gives its name; or leaves that empty. */
ArrayType arrays_of_local(const Entry *entry, SourceSlice line, size_t size, SourceSlice *name);

/* The local arrays that `line` indexes and that would fill `room` but for padding: the size of the
 * largest, and how often it names any. It is 0 unless the source leaves no doubt. */
typedef struct {
    size_t bytes, mentions;
} DeclaredSize;
DeclaredSize arrays_declared_size(const Entry *entry, SourceSlice line, size_t room);

#endif
