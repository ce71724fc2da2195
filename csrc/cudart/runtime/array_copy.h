/* Copies to, from and between arrays. Each becomes an ordinary copy of the arrays' texels. */
#ifndef CUDART_RUNTIME_ARRAY_COPY_H
#define CUDART_RUNTIME_ARRAY_COPY_H

#include "cudart/runtime/copy.h"

typedef struct {
    bool is_array;
    const void *array;
    size_t x, y, z;
    Pitched memory; /* if it is no array: this starts at y and z, but not yet at x */
} ArrayCopyEnd;

/* How a call counts each x, and its width. */
typedef enum {
    IN_BYTES,
    IN_TEXELS,
    IN_ONE_RUN, /* of bytes, which goes on from the end of a row into the next */
} ArrayCopyUnits;

typedef struct {
    ArrayCopyEnd target, source;
    Extent3 extent;
    Direction direction;
    ArrayCopyUnits units;
} ArrayCopy;

bool copy_of_array(App *app, const ArrayCopy *request, CopyWork *copy);

#endif
