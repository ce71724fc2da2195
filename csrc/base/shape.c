/* From an element's place in memory to its indexes in an array. */
#include "base/shape.h"

#include <stdlib.h>

#include "base/numbers.h"

size_t strides_order(const Strides *strides, size_t axes[STRIDES_MAX_AXES]) {
    size_t count = 0;
    for (size_t axis = 0; axis < strides->count; axis++) {
        if (strides->extents[axis] <= 1 || !strides->steps[axis]) continue;
        size_t at = count++;
        for (; at && llabs(strides->steps[axes[at - 1]]) < llabs(strides->steps[axis]); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    return count;
}

/* Each axis takes as many whole steps as fit, so what follows a row has a column past the last. */
static Indexes strided_indexes(const Strides *strides, int64_t offset, int64_t element_size) {
    Indexes indexes = {.count = strides->count};
    size_t axes[STRIDES_MAX_AXES], count = strides_order(strides, axes);
    if (!count) indexes.values[strides->count - 1] = floor_divide(offset, element_size);
    for (size_t i = 0; i < count; i++) {
        int64_t step = strides->steps[axes[i]], steps = floor_divide(offset, llabs(step));
        offset = (int64_t)((uint64_t)offset - (uint64_t)steps * (uint64_t)llabs(step));
        indexes.values[axes[i]] = step > 0 ? steps : (int64_t)strides->extents[axes[i]] - 1 - steps;
    }
    indexes.is_beyond = count && offset >= element_size;
    return indexes;
}

Indexes rows_indexes(const Rows *rows, int64_t offset, size_t element_size) {
    if (rows->strides.count) return strided_indexes(&rows->strides, offset, (int64_t)element_size);
    Indexes indexes = {.count = rows->count + 1};
    int64_t element = floor_divide(offset, (int64_t)element_size);
    for (size_t i = rows->count; i > 0; i--) {
        int64_t extent = (int64_t)rows->extents[i - 1];
        indexes.values[i] = (element % extent + extent) % extent;
        element = floor_divide(element, extent);
    }
    indexes.values[0] = element;
    return indexes;
}

Indexes rows_shape(const Rows *rows, size_t elements) {
    const Strides *strides = &rows->strides;
    if (strides->count) {
        Indexes shape = {.count = strides->count};
        for (size_t i = 0; i < strides->count; i++) shape.values[i] = (int64_t)strides->extents[i];
        return shape;
    }
    Indexes shape = rows_indexes(rows, (int64_t)elements, 1);
    for (size_t i = 0; i < rows->count; i++) shape.values[i + 1] = (int64_t)rows->extents[i];
    return shape;
}
