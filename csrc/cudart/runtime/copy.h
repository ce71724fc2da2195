/* A whole program's copies and memsets, plain and pitched. */
#ifndef CUDART_RUNTIME_COPY_H
#define CUDART_RUNTIME_COPY_H

#include "core/rows.h"
#include "cudart/runtime/task.h"

/* Numbered as cudaMemcpyKind. */
typedef enum { HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, INFERRED } Direction;

/* One end of a copy. The pitches are the bytes from a row, or a layer, to the next. */
typedef struct {
    const void *start;
    size_t row_pitch, layer_pitch;
} Pitched;

/* The work of the two types of task. */
typedef struct {
    Pitched target, source;
    Extent3 extent;
    Direction direction;
    bool is_async;
} CopyWork;

typedef struct {
    Pitched target;
    Pattern value;
    Extent3 extent;
    bool is_async;
} SetWork;

extern const TaskType copy_type, set_type;

CopyWork copy_of_bytes(void *target, const void *source, size_t size, Direction direction);

/* Between `other` and a __device__ or __constant__ variable, `offset` bytes into it. */
typedef struct {
    const void *symbol, *other;
    size_t size, offset;
    Direction direction;
    bool is_to_symbol;
} SymbolCopy;

bool copy_of_symbol(App *app, const SymbolCopy *request, CopyWork *copy);

/* Refuses the call unless the range lies in one managed buffer, as prefetches and advice need. */
bool app_check_managed(App *app, const void *start, size_t size);

#endif
