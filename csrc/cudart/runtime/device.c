/* Answering a program's questions on attributes, limits and occupancy. */
#include "cudart/runtime/device.h"

#include "cudart/runtime/kernel.h"
#include "gpu/gpu.h"

enum { WARP_THREADS = 32, REGISTER_STEP = 256, SHARED_STEP = 128, SCHEDULERS = 4 };

/* The CPU device's, where they are not 0. It has no clocks and no bus, but programs divide by
 * those, so they are an H100's like its sizes. */
static const int cpu_attributes[ATTRIBUTE_COUNT] = {
    [1] = 1024,                       /* threads in a block */
    [2] = 1024,                       /* a block's x */
    [3] = 1024,                       /* y */
    [4] = 64,                         /* z */
    [5] = INT32_MAX,                  /* a grid's x */
    [6] = 65535,                      /* y */
    [7] = 65535,                      /* z */
    [9] = 64 << 10,                   /* constant bytes */
    [10] = 32,                        /* threads in a warp */
    [11] = INT32_MAX,                 /* pitch */
    [12] = 64 << 10,                  /* registers in a block */
    [13] = 1980000,                   /* clock, in kHz */
    [14] = 512,                       /* texture alignment */
    [15] = 1,                         /* copies beside kernels */
    [19] = 1,                         /* mapped host memory */
    [31] = 1,                         /* kernels beside kernels */
    [36] = 2619000,                   /* memory clock, in kHz */
    [37] = 5120,                      /* bus, in bits */
    [40] = 2,                         /* copy engines */
    [41] = 1,                         /* unified addressing */
    [51] = 32,                        /* texture pitch alignment */
    [78] = 1,                         /* stream priorities */
    [83] = 1,                         /* managed memory */
    [87] = 2,                         /* floats for the price of a double */
    [89] = 1,                         /* managed memory is the host's too during a kernel */
    [91] = 1,                         /* registered memory keeps its address */
    [99] = 1,                         /* cudaHostRegister */
    [8] = CUDA_SHARED_WITHOUT_OPT_IN, /* shared bytes in a block */
    [ATTRIBUTE_SHARED_PER_MULTIPROCESSOR] = 228 << 10,
    [ATTRIBUTE_REGISTERS_PER_MULTIPROCESSOR] = 64 << 10,
    [ATTRIBUTE_BLOCKS_PER_MULTIPROCESSOR] = 32,
    [ATTRIBUTE_RESERVED_SHARED] = 1024,
};

bool app_check_ordinal(App *app, int ordinal) {
    if (ordinal == 0) return true;
    app_fail(app, CODE_INVALID_DEVICE, "there is no device %d.", ordinal);
    return app_hint(app, "Under pycumem a program sees one device, as number 0; --device chooses "
                         "which.");
}

static int cpu_attribute(const DeviceInfo *info, int attribute) {
    switch (attribute) {
    case ATTRIBUTE_MULTIPROCESSORS: return (int)info->multiprocessors;
    case ATTRIBUTE_L2_BYTES: return (int)info->cache_bytes;
    case ATTRIBUTE_THREADS_PER_MULTIPROCESSOR: return (int)info->threads_per_multiprocessor;
    case ATTRIBUTE_SHARED_OPT_IN: return (int)info->max_shared_bytes;
    default: return cpu_attributes[attribute];
    }
}

/* A program that asks first can then do without what the stand-in lacks. */
static bool is_withheld(int attribute) {
    return attribute == ATTRIBUTE_PAGEABLE_ACCESS || attribute == ATTRIBUTE_COOPERATIVE_LAUNCH ||
           attribute == ATTRIBUTE_MEMORY_POOLS || attribute == ATTRIBUTE_CLUSTER_LAUNCH;
}

/* A program is told the capability that it was built for, so that its host code chooses the same
 * paths as its kernels' __CUDA_ARCH__ did. */
bool app_attribute(App *app, int attribute, int *value) {
    const DeviceInfo *info = &app->device->info;
    if (!app_require(app, value)) return false;
    if (attribute == ATTRIBUTE_MAJOR || attribute == ATTRIBUTE_MINOR) {
        *value = attribute == ATTRIBUTE_MAJOR ? app->lines.target / 10 : app->lines.target % 10;
        return true;
    }
    if (info->is_gpu && !is_withheld(attribute))
        return gpu_attribute(info->ordinal, attribute, value, &app->error);
    if (attribute <= 0 || attribute >= ATTRIBUTE_COUNT)
        return app_fail(app, CODE_INVALID_VALUE, "there is no attribute %d", attribute);
    *value = cpu_attribute(info, attribute);
    return true;
}

bool app_limit(App *app, int limit, bool set, size_t *value) {
    if (!app_require(app, value)) return false;
    if (limit == LIMIT_STACK || limit == LIMIT_PRINTF || limit == LIMIT_HEAP) {
        if (device_limit(app->device, (Limit)limit, set, value, &app->error)) return true;
        if (limit != LIMIT_HEAP || app->error.sticky) return false;
        return app_hint(
            app, "Set the heap's size before the first launch, and within the device's memory.");
    }
    size_t index = (size_t)limit - LIMIT_HEAP - 1;
    if (index >= COUNT_OF(app->idle_limits))
        return app_fail(app, CODE_INVALID_VALUE, "there is no limit %d", limit);
    if (set) app->idle_limits[index] = *value;
    *value = app->idle_limits[index];
    return true;
}

static size_t steps_in(size_t amount, size_t step) {
    return (amount + step - 1) / step;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The CPU device has as many registers as a kernel likes. */
static bool count_resident(App *app, const BackendKernel *kernel, size_t warps, size_t shared,
                           int *blocks) {
    const DeviceInfo *info = &app->device->info;
    int registers = 0, all_shared = 0, reserved = 0;
    if (!app_attribute(app, ATTRIBUTE_BLOCKS_PER_MULTIPROCESSOR, blocks) ||
        !app_attribute(app, ATTRIBUTE_REGISTERS_PER_MULTIPROCESSOR, &registers) ||
        !app_attribute(app, ATTRIBUTE_SHARED_PER_MULTIPROCESSOR, &all_shared) ||
        !app_attribute(app, ATTRIBUTE_RESERVED_SHARED, &reserved))
        return false;
    size_t room = info->threads_per_multiprocessor / WARP_THREADS;
    size_t warp_steps = steps_in((size_t)kernel->registers * WARP_THREADS, REGISTER_STEP);
    if (info->is_gpu && warp_steps)
        room =
            smaller(room, (size_t)registers / SCHEDULERS / REGISTER_STEP / warp_steps * SCHEDULERS);
    size_t most = smaller((size_t)*blocks, room / warps);
    size_t shared_steps = steps_in(shared + (size_t)reserved, SHARED_STEP);
    if (shared_steps) most = smaller(most, (size_t)all_shared / SHARED_STEP / shared_steps);
    *blocks = (int)most;
    return true;
}

bool app_occupancy(App *app, const void *host, int threads, size_t shared_bytes, int *blocks) {
    uint32_t limit = 0;
    const Kernel *kernel = app_require(app, blocks) ? app_kernel(app, host, &limit) : NULL;
    if (!kernel) return false;
    if (threads <= 0) return app_fail(app, CODE_INVALID_VALUE, "a block needs at least 1 thread");
    *blocks = 0;
    return (uint32_t)threads > kernel->plain.max_threads || shared_bytes > limit ||
           count_resident(app, &kernel->plain, steps_in((size_t)threads, WARP_THREADS),
                          shared_bytes + kernel->plain.static_shared_bytes, blocks);
}
