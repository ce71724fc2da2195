/* CUDA arrays, and the copies that name them. cudaMemcpy3D is with the other copies. */
#include "cudart/runtime/array.h"
#include "cudart/process.h"
#include "cudart/runtime/array_copy.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/submit.h"

EXPORT Channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
    return (Channels){{x, y, z, w}, kind};
}

static bool allocate(const Channels *channels, Extent3 extent, unsigned flags,
                     const unsigned *levels, void **handle) {
    return capture_allows_unsafe(APP) &&
           app_allocate_array(APP, channels, extent, flags, levels, handle);
}

/* Like cudaFree, it first waits for all work. */
static bool release(const void *handle, bool is_mipmapped) {
    return capture_allows_unsafe(APP) && (!handle || app_wait(APP)) &&
           app_free_array(APP, handle, is_mipmapped);
}

EXPORT RuntimeCode cudaMallocArray(void **array, const Channels *channels, size_t width,
                                   size_t height, unsigned flags) {
    return CALL(allocate(channels, (Extent3){width, height, 0}, flags, NULL, array));
}

EXPORT RuntimeCode cudaMalloc3DArray(void **array, const Channels *channels, Extent3 extent,
                                     unsigned flags) {
    return CALL(allocate(channels, extent, flags, NULL, array));
}

EXPORT RuntimeCode cudaMallocMipmappedArray(void **mipmap, const Channels *channels, Extent3 extent,
                                            unsigned levels, unsigned flags) {
    return CALL(allocate(channels, extent, flags, &levels, mipmap));
}

EXPORT RuntimeCode cudaGetMipmappedArrayLevel(void **array, const void *mipmap, unsigned level) {
    return CALL(app_array_level(APP, mipmap, level, array));
}

EXPORT RuntimeCode cudaFreeArray(void *array) {
    return CALL(release(array, false));
}

EXPORT RuntimeCode cudaFreeMipmappedArray(void *mipmap) {
    return CALL(release(mipmap, true));
}

EXPORT RuntimeCode cudaArrayGetInfo(Channels *channels, Extent3 *extent, unsigned *flags,
                                    const void *array) {
    return CALL(app_describe_array(APP, array, channels, extent, flags));
}

EXPORT RuntimeCode cudaGetChannelDesc(Channels *channels, const void *array) {
    return CALL(app_require(APP, channels) && app_describe_array(APP, array, channels, NULL, NULL));
}

static ArrayCopyEnd in_array(const void *array, size_t x, size_t y) {
    return (ArrayCopyEnd){true, array, x, y, .z = 0};
}

static ArrayCopyEnd in_memory(const void *start, size_t pitch) {
    return (ArrayCopyEnd){.memory = {start, pitch, 0}};
}

static ArrayCopy rows(ArrayCopyEnd target, ArrayCopyEnd source, size_t width, size_t height,
                      Direction direction) {
    return (ArrayCopy){target, source, {width, height, 1}, direction, IN_BYTES};
}

static ArrayCopy run(ArrayCopyEnd target, ArrayCopyEnd source, size_t size, Direction direction) {
    return (ArrayCopy){target, source, {size, 1, 1}, direction, IN_ONE_RUN};
}

/* `stream` is NULL for a call that takes none. */
static bool copy(ArrayCopy request, void *const *stream) {
    CopyWork work;
    if (!copy_of_array(APP, &request, &work)) return false;
    work.is_async = stream != NULL;
    return app_submit(APP, stream ? *stream : NULL, TASK(&copy_type, &work));
}

EXPORT RuntimeCode cudaMemcpy2DToArray(void *array, size_t x, size_t y, const void *source,
                                       size_t pitch, size_t width, size_t height,
                                       Direction direction) {
    return CALL(copy(
        rows(in_array(array, x, y), in_memory(source, pitch), width, height, direction), NULL));
}

EXPORT RuntimeCode cudaMemcpy2DToArrayAsync(void *array, size_t x, size_t y, const void *source,
                                            size_t pitch, size_t width, size_t height,
                                            Direction direction, void *stream) {
    return CALL(copy(
        rows(in_array(array, x, y), in_memory(source, pitch), width, height, direction), &stream));
}

EXPORT RuntimeCode cudaMemcpy2DFromArray(void *target, size_t pitch, const void *array, size_t x,
                                         size_t y, size_t width, size_t height,
                                         Direction direction) {
    return CALL(copy(
        rows(in_memory(target, pitch), in_array(array, x, y), width, height, direction), NULL));
}

EXPORT RuntimeCode cudaMemcpy2DFromArrayAsync(void *target, size_t pitch, const void *array,
                                              size_t x, size_t y, size_t width, size_t height,
                                              Direction direction, void *stream) {
    return CALL(copy(
        rows(in_memory(target, pitch), in_array(array, x, y), width, height, direction), &stream));
}

EXPORT RuntimeCode cudaMemcpy2DArrayToArray(void *target, size_t target_x, size_t target_y,
                                            const void *source, size_t source_x, size_t source_y,
                                            size_t width, size_t height, Direction direction) {
    ArrayCopyEnd to = in_array(target, target_x, target_y),
                 from = in_array(source, source_x, source_y);
    return CALL(copy(rows(to, from, width, height, direction), NULL));
}

/* The rest are deprecated. */

EXPORT RuntimeCode cudaMemcpyToArray(void *array, size_t x, size_t y, const void *source,
                                     size_t size, Direction direction) {
    return CALL(copy(run(in_array(array, x, y), in_memory(source, size), size, direction), NULL));
}

EXPORT RuntimeCode cudaMemcpyToArrayAsync(void *array, size_t x, size_t y, const void *source,
                                          size_t size, Direction direction, void *stream) {
    return CALL(
        copy(run(in_array(array, x, y), in_memory(source, size), size, direction), &stream));
}

EXPORT RuntimeCode cudaMemcpyFromArray(void *target, const void *array, size_t x, size_t y,
                                       size_t size, Direction direction) {
    return CALL(copy(run(in_memory(target, size), in_array(array, x, y), size, direction), NULL));
}

EXPORT RuntimeCode cudaMemcpyFromArrayAsync(void *target, const void *array, size_t x, size_t y,
                                            size_t size, Direction direction, void *stream) {
    return CALL(
        copy(run(in_memory(target, size), in_array(array, x, y), size, direction), &stream));
}

EXPORT RuntimeCode cudaMemcpyArrayToArray(void *target, size_t target_x, size_t target_y,
                                          const void *source, size_t source_x, size_t source_y,
                                          size_t size, Direction direction) {
    ArrayCopyEnd to = in_array(target, target_x, target_y),
                 from = in_array(source, source_x, source_y);
    return CALL(copy(run(to, from, size, direction), NULL));
}

PTDS(cudaMemcpy2DToArray);
PTSZ(cudaMemcpy2DToArrayAsync);
PTDS(cudaMemcpy2DFromArray);
PTSZ(cudaMemcpy2DFromArrayAsync);
PTDS(cudaMemcpy2DArrayToArray);
PTDS(cudaMemcpyToArray);
PTSZ(cudaMemcpyToArrayAsync);
PTDS(cudaMemcpyFromArray);
PTSZ(cudaMemcpyFromArrayAsync);
PTDS(cudaMemcpyArrayToArray);
