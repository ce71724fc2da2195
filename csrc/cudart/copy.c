/* Copies and memsets. A call with no stream is the same work for the default one. */
#include "cudart/runtime/copy.h"
#include "cudart/copy_3d.h"
#include "cudart/process.h"
#include "cudart/runtime/stream.h"
#include "cudart/runtime/submit.h"

/* Stands for the lack of a stream. */
#define AT_ONCE ((void *)-1)

/* Work of no bytes is only checked. */
static bool submit(void *stream, Task task, Extent3 extent) {
    if (stream == AT_ONCE) stream = NULL;
    return extent_is_empty(extent) ? app_stream(APP, stream) && task.type->run(APP, task.work)
                                   : app_submit(APP, stream, task);
}

static bool copy_in(void *stream, CopyWork copy) {
    copy.is_async = stream != AT_ONCE;
    return submit(stream, TASK(&copy_type, &copy), copy.extent);
}

EXPORT RuntimeCode cudaMemcpy(void *target, const void *source, size_t size, Direction direction) {
    return CALL(copy_in(AT_ONCE, copy_of_bytes(target, source, size, direction)));
}

EXPORT RuntimeCode cudaMemcpyAsync(void *target, const void *source, size_t size,
                                   Direction direction, void *stream) {
    return CALL(copy_in(stream, copy_of_bytes(target, source, size, direction)));
}

EXPORT RuntimeCode cudaMemcpy2D(void *target, size_t target_pitch, const void *source,
                                size_t source_pitch, size_t width, size_t height,
                                Direction direction) {
    Pitched to = {target, target_pitch, 0}, from = {source, source_pitch, 0};
    return CALL(copy_in(AT_ONCE, (CopyWork){to, from, {width, height, 1}, .direction = direction}));
}

EXPORT RuntimeCode cudaMemcpy2DAsync(void *target, size_t target_pitch, const void *source,
                                     size_t source_pitch, size_t width, size_t height,
                                     Direction direction, void *stream) {
    Pitched to = {target, target_pitch, 0}, from = {source, source_pitch, 0};
    return CALL(copy_in(stream, (CopyWork){to, from, {width, height, 1}, .direction = direction}));
}

static bool copy_3d_in(void *stream, const Copy3 *request) {
    CopyWork copy;
    return copy_3d_work(request, &copy) && copy_in(stream, copy);
}

EXPORT RuntimeCode cudaMemcpy3D(const Copy3 *copy) {
    return CALL(copy_3d_in(AT_ONCE, copy));
}

EXPORT RuntimeCode cudaMemcpy3DAsync(const Copy3 *copy, void *stream) {
    return CALL(copy_3d_in(stream, copy));
}

static bool copy_symbol_in(void *stream, SymbolCopy request) {
    CopyWork copy;
    return copy_of_symbol(APP, &request, &copy) && copy_in(stream, copy);
}

EXPORT RuntimeCode cudaMemcpyToSymbol(const void *symbol, const void *source, size_t size,
                                      size_t offset, Direction direction) {
    return CALL(
        copy_symbol_in(AT_ONCE, (SymbolCopy){symbol, source, size, offset, direction, true}));
}

EXPORT RuntimeCode cudaMemcpyToSymbolAsync(const void *symbol, const void *source, size_t size,
                                           size_t offset, Direction direction, void *stream) {
    return CALL(
        copy_symbol_in(stream, (SymbolCopy){symbol, source, size, offset, direction, true}));
}

EXPORT RuntimeCode cudaMemcpyFromSymbol(void *target, const void *symbol, size_t size,
                                        size_t offset, Direction direction) {
    return CALL(
        copy_symbol_in(AT_ONCE, (SymbolCopy){symbol, target, size, offset, direction, false}));
}

EXPORT RuntimeCode cudaMemcpyFromSymbolAsync(void *target, const void *symbol, size_t size,
                                             size_t offset, Direction direction, void *stream) {
    return CALL(
        copy_symbol_in(stream, (SymbolCopy){symbol, target, size, offset, direction, false}));
}

static bool set_in(void *stream, Pitched target, int value, Extent3 extent) {
    SetWork set = {target, {(uint8_t)value, 1}, extent, stream != AT_ONCE};
    return submit(stream, TASK(&set_type, &set), extent);
}

EXPORT RuntimeCode cudaMemset(void *target, int value, size_t size) {
    return CALL(set_in(AT_ONCE, (Pitched){target, size, 0}, value, (Extent3){size, 1, 1}));
}

EXPORT RuntimeCode cudaMemsetAsync(void *target, int value, size_t size, void *stream) {
    return CALL(set_in(stream, (Pitched){target, size, 0}, value, (Extent3){size, 1, 1}));
}

EXPORT RuntimeCode cudaMemset2D(void *target, size_t pitch, int value, size_t width,
                                size_t height) {
    return CALL(set_in(AT_ONCE, (Pitched){target, pitch, 0}, value, (Extent3){width, height, 1}));
}

EXPORT RuntimeCode cudaMemset2DAsync(void *target, size_t pitch, int value, size_t width,
                                     size_t height, void *stream) {
    return CALL(set_in(stream, (Pitched){target, pitch, 0}, value, (Extent3){width, height, 1}));
}

EXPORT RuntimeCode cudaMemset3D(PitchedPointer target, int value, Extent3 extent) {
    return CALL(set_in(AT_ONCE, copy_3d_end(target, (Position3){0}), value, extent));
}

EXPORT RuntimeCode cudaMemset3DAsync(PitchedPointer target, int value, Extent3 extent,
                                     void *stream) {
    return CALL(set_in(stream, copy_3d_end(target, (Position3){0}), value, extent));
}

PTDS(cudaMemcpy);
PTSZ(cudaMemcpyAsync);
PTDS(cudaMemcpy2D);
PTSZ(cudaMemcpy2DAsync);
PTDS(cudaMemcpy3D);
PTSZ(cudaMemcpy3DAsync);
PTDS(cudaMemcpyToSymbol);
PTSZ(cudaMemcpyToSymbolAsync);
PTDS(cudaMemcpyFromSymbol);
PTSZ(cudaMemcpyFromSymbolAsync);
PTDS(cudaMemset);
PTSZ(cudaMemsetAsync);
PTDS(cudaMemset2D);
PTSZ(cudaMemset2DAsync);
PTDS(cudaMemset3D);
PTSZ(cudaMemset3DAsync);
