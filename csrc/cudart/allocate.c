/* Allocating and freeing. */
#include "base/numbers.h"
#include "core/rows.h"
#include "cudart/process.h"
#include "cudart/runtime/advice.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/graph_memory.h"
#include "cudart/runtime/host_bounds.h"
#include "cudart/runtime/kernel.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/pool.h"
#include "cudart/runtime/stream_memory.h"
#include "cudart/shapes.h"

enum { HOST_PORTABLE = 1, HOST_MAPPED = 2, HOST_ALLOC_FLAGS = 7, HOST_REGISTER_FLAGS = 15 };
enum { NO_DEVICE = -2 };

/* cudaPointerAttributes. */
typedef struct {
    MemoryType type;
    int device;
    const void *device_pointer, *host_pointer;
} PointerAttributes;

static bool allocate(MemoryType type, size_t size, void **pointer) {
    return capture_allows_unsafe(APP) && app_allocate(APP, type, size, pointer);
}

EXPORT RuntimeCode cudaMalloc(void **pointer, size_t size) {
    return CALL(allocate(MEMORY_DEVICE, size, pointer));
}

static bool allocate_from(MemoryPool *pool, void **pointer, size_t size, void *stream) {
    return pool && pool_has_room(APP, pool, size) &&
           app_allocate_async(APP, stream, size, pointer) &&
           (graph_memory_at(APP, *pointer) || pool_add(APP, pool, *pointer));
}

EXPORT RuntimeCode cudaMallocAsync(void **pointer, size_t size, void *stream) {
    return CALL(allocate_from(pool_current(APP), pointer, size, stream));
}

EXPORT RuntimeCode cudaMallocFromPoolAsync(void **pointer, size_t size, void *pool, void *stream) {
    return CALL(allocate_from(pool_find(APP, pool), pointer, size, stream));
}

EXPORT RuntimeCode cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
    return CALL(flags == ATTACH_GLOBAL || flags == ATTACH_HOST
                    ? allocate(MEMORY_MANAGED, size, pointer)
                    : app_fail(APP, CODE_INVALID_VALUE,
                               "%#x is neither cudaMemAttachGlobal nor cudaMemAttachHost", flags));
}

EXPORT RuntimeCode cudaMallocHost(void **pointer, size_t size) {
    return CALL(allocate(MEMORY_PINNED, size, pointer));
}

static bool keep_flags(const void *pointer, unsigned flags) {
    Allocation *allocation = ledger_find(&APP->device->ledger, (uintptr_t)pointer);
    if (allocation) allocation->host_flags = flags;
    return true;
}

/* All pinned memory is mapped. */
static bool recall_flags(const void *pointer, unsigned *flags) {
    const Allocation *allocation = ledger_find(&APP->device->ledger, (uintptr_t)pointer);
    if (app_memory_type(APP, pointer) != MEMORY_PINNED)
        return app_fail(APP, CODE_INVALID_VALUE, "%p is not pinned host memory", pointer);
    return PUT(flags, allocation->host_flags | HOST_MAPPED);
}

EXPORT RuntimeCode cudaHostGetFlags(unsigned *flags, const void *pointer) {
    return CALL(recall_flags(pointer, flags));
}

EXPORT RuntimeCode cudaHostAlloc(void **pointer, size_t size, unsigned flags) {
    return CALL(app_check_flags(APP, flags, HOST_ALLOC_FLAGS) &&
                allocate(MEMORY_PINNED, size, pointer) && keep_flags(*pointer, flags));
}

EXPORT RuntimeCode cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    return CALL(capture_allows_unsafe(APP) &&
                app_allocate_rows(APP, width, height, pointer, pitch));
}

EXPORT RuntimeCode cudaMalloc3D(PitchedPointer *result, Extent3 extent) {
    size_t rows = saturating_product(extent.height, extent.depth);
    return CALL(capture_allows_unsafe(APP) &&
                PUT(result, (PitchedPointer){.width = extent.width, .height = extent.height}) &&
                app_allocate_rows(APP, extent.width, rows, &result->start, &result->pitch));
}

EXPORT RuntimeCode cudaFree(void *pointer) {
    return CALL(app_free_now(APP, pointer, false));
}

EXPORT RuntimeCode cudaFreeAsync(void *pointer, void *stream) {
    return CALL(app_free_async(APP, stream, pointer));
}

EXPORT RuntimeCode cudaFreeHost(void *pointer) {
    return CALL(app_free_now(APP, pointer, true));
}

static bool register_what_fits(void *pointer, size_t size) {
    app_fit_registration(APP, pointer, &size);
    return app_register(APP, pointer, size);
}

EXPORT RuntimeCode cudaHostRegister(void *pointer, size_t size, unsigned flags) {
    return CALL(app_check_flags(APP, flags, HOST_REGISTER_FLAGS) && capture_allows_unsafe(APP) &&
                register_what_fits(pointer, size) && keep_flags(pointer, flags & HOST_PORTABLE));
}

EXPORT RuntimeCode cudaHostUnregister(void *pointer) {
    return CALL(app_unregister(APP, pointer));
}

EXPORT RuntimeCode cudaHostGetDevicePointer(void **mapped, void *host, unsigned flags) {
    return CALL(app_check_flags(APP, flags, 0) && app_mapped_pointer(APP, host, mapped));
}

static PointerAttributes describe(const void *pointer) {
    MemoryType type = app_memory_type(APP, pointer);
    return (PointerAttributes){type, type == MEMORY_ORDINARY ? NO_DEVICE : 0,
                               type == MEMORY_ORDINARY ? NULL : pointer,
                               type == MEMORY_DEVICE ? NULL : pointer};
}

EXPORT RuntimeCode cudaPointerGetAttributes(PointerAttributes *attributes, const void *pointer) {
    return CALL(PUT(attributes, describe(pointer)));
}

EXPORT RuntimeCode cudaGetSymbolAddress(Address *address, const void *symbol) {
    const Allocation *variable;
    return CALL((variable = app_variable(APP, symbol)) && PUT(address, variable->range.start));
}

EXPORT RuntimeCode cudaGetSymbolSize(size_t *size, const void *symbol) {
    const Allocation *variable;
    return CALL((variable = app_variable(APP, symbol)) && PUT(size, allocation_size(variable)));
}

EXPORT RuntimeCode cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    size_t spare;
    return CALL(device_memory_info(APP->device, free_bytes ? free_bytes : &spare,
                                   total_bytes ? total_bytes : &spare, &APP->error));
}

PTSZ(cudaMallocAsync);
PTSZ(cudaMallocFromPoolAsync);
PTSZ(cudaFreeAsync);
