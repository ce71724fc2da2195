/* The shapes of grids, blocks and arrays. */
#ifndef BASE_SHAPE_H
#define BASE_SHAPE_H

#include "base/backend.h"

static inline uint64_t dim3_volume(Dim3 size) {
    return (uint64_t)size.x * size.y * size.z;
}

/* The coordinates of the `index`th place, where x varies fastest. */
static inline Dim3 dim3_coordinates(uint64_t index, Dim3 size) {
    return (Dim3){(uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                  (uint32_t)(index / size.x / size.y)};
}

static inline uint64_t launch_threads(LaunchShape shape) {
    return dim3_volume(shape.grid) * dim3_volume(shape.block);
}

enum { ROWS_MAX_DIMENSIONS = 7, STRIDES_MAX_AXES = ROWS_MAX_DIMENSIONS + 1 };

/* The layout of another library's array that is not in C's order: transposed, say, or some columns
 * of a wider one. Steps are in bytes, and may be 0 or negative. */
typedef struct {
    size_t extents[STRIDES_MAX_AXES], count;
    int64_t steps[STRIDES_MAX_AXES];
} Strides;

/* Lists the axes that lead anywhere, longest step first, and gives their number. */
size_t strides_order(const Strides *strides, size_t axes[STRIDES_MAX_AXES]);

/* An array's extents after the first: {7} for A[5][7]. None is 0. Zeroed, the array is flat. */
typedef struct {
    size_t extents[ROWS_MAX_DIMENSIONS], count;
    Strides strides; /* if it has any, they take the place of those */
} Rows;

typedef struct {
    int64_t values[ROWS_MAX_DIMENSIONS + 1];
    size_t count;
    bool is_beyond; /* the place is between that element and the next, which only strides allow */
} Indexes;

/* {5, 0} for byte 140 of int A[5][7], counted from its lowest. Without strides, only the first
 * index can be outside its extent. */
Indexes rows_indexes(const Rows *rows, int64_t offset, size_t element_size);
/* All the extents of an array of so many elements. */
Indexes rows_shape(const Rows *rows, size_t elements);

#endif
