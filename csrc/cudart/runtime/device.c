/* Answering a program's questions on attributes and limits. */
#include "cudart/runtime/device.h"

#include "base/numbers.h"
#include "cudart/runtime/texture_limits.h"
#include "gpu/gpu.h"

/* The rest of cudaLimit. These change nothing here, and are only remembered. */
enum { LIMIT_SYNC_DEPTH = LIMIT_HEAP + 1, LIMIT_PENDING_LAUNCHES, LIMIT_FETCH, LIMIT_PERSISTING };
enum { FEWEST_PENDING = 32, LONGEST_FETCH = 128 };
enum { CACHE_PARTS = 16, PARTS_THAT_PERSIST = 3, LAST_CACHE_PREFERENCE = 3 };

/* Each CUDA adds a few attributes, nearly all for features. So one that is not known here is taken
 * for a feature that the device lacks, if its number is below this. */
enum { ATTRIBUTE_COUNT = 256 };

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
    [8] = CUDA_SHARED_WITHOUT_OPT_IN, /* shared bytes in a block */
    [9] = 64 << 10,                   /* constant bytes */
    [10] = 32,                        /* threads in a warp */
    [11] = INT32_MAX,                 /* pitch */
    [12] = 64 << 10,                  /* registers in a block */
    [13] = 1980000,                   /* clock, in kHz */
    [15] = 1,                         /* copies beside kernels */
    [19] = 1,                         /* mapped host memory */
    [31] = 1,                         /* kernels beside kernels */
    [36] = 2619000,                   /* memory clock, in kHz */
    [37] = 5120,                      /* bus, in bits */
    [40] = 2,                         /* copy engines */
    [41] = 1,                         /* unified addressing */
    [78] = 1,                         /* stream priorities */
    [83] = 1,                         /* managed memory */
    [87] = 2,                         /* floats for the price of a double */
    [89] = 1,                         /* managed memory is the host's too during a kernel */
    [91] = 1,                         /* registered memory keeps its address */
    [99] = 1,                         /* cudaHostRegister */
    [ATTRIBUTE_SHARED_PER_MULTIPROCESSOR] = 228 << 10,
    [ATTRIBUTE_REGISTERS_PER_MULTIPROCESSOR] = 64 << 10,
    [ATTRIBUTE_BLOCKS_PER_MULTIPROCESSOR] = 32,
    [ATTRIBUTE_RESERVED_SHARED] = 1024,
    [ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    [ATTRIBUTE_MEMORY_POOLS] = 1,
    [ATTRIBUTE_MOST_PERSISTING] = 20 << 20,
    [ATTRIBUTE_WIDEST_WINDOW] = 128 << 20,
    [ATTRIBUTE_LOCALITY_DOMAINS] = 1,
};

bool app_check_ordinal(App *app, int ordinal) {
    if (ordinal == 0) return true;
    app_fail(app, CODE_INVALID_DEVICE, "there is no device %d.", ordinal);
    return app_hint(app, "Under pycumem a program sees one device, as number 0; --device chooses "
                         "which.");
}

static int cpu_attribute(const DeviceInfo *info, int attribute) {
    switch (attribute) {
    case ATTRIBUTE_DOMAIN_MULTIPROCESSORS:
    case ATTRIBUTE_MULTIPROCESSORS: return (int)info->multiprocessors;
    case ATTRIBUTE_L2_BYTES: return (int)info->cache_bytes;
    case ATTRIBUTE_THREADS_PER_MULTIPROCESSOR: return (int)info->threads_per_multiprocessor;
    case ATTRIBUTE_SHARED_OPT_IN: return (int)info->max_shared_bytes;
    default: return cpu_attributes[attribute];
    }
}

/* A program that asks first can then do without what the stand-in lacks. */
static bool is_withheld(int attribute) {
    return attribute == ATTRIBUTE_PAGEABLE_ACCESS || attribute == ATTRIBUTE_POOL_HANDLE_TYPES ||
           attribute == ATTRIBUTE_NODE_POOLS || attribute == ATTRIBUTE_HOST_POOLS ||
           attribute == ATTRIBUTE_CLUSTER_LAUNCH;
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
    if (!*value) *value = (int)app_texture_limit(app, attribute);
    return true;
}

/* The L2 cache is set aside for persisting data in whole parts. */
static size_t cache_part(const App *app) {
    return (app->device->info.cache_bytes + CACHE_PARTS - 1) / CACHE_PARTS;
}

void app_reset_limits(App *app) {
    static const size_t first[APP_LIMITS] = {
        [LIMIT_STACK] = 1024, [LIMIT_PENDING_LAUNCHES] = 2048, [LIMIT_FETCH] = 64};
    memcpy(app->limits, first, sizeof first);
    app->limits[LIMIT_PERSISTING] = PARTS_THAT_PERSIST * cache_part(app);
}

static bool use_device_limit(App *app, Limit limit, bool set, size_t *value) {
    if (device_limit(app->device, limit, set, value, &app->error)) return true;
    if (limit != LIMIT_HEAP || app->error.sticky) return false;
    return app_hint(app,
                    "Set the heap's size before the first launch, and within the device's memory.");
}

static bool check_at_most(App *app, size_t value, int most) {
    return value <= (size_t)most ||
           app_fail(app, CODE_INVALID_VALUE, "this limit is at most %d, and not %zu", most, value);
}

static bool accept_persisting(App *app, size_t *bytes) {
    int most = 0;
    if (!app_attribute(app, ATTRIBUTE_MOST_PERSISTING, &most) || !check_at_most(app, *bytes, most))
        return false;
    if (*bytes) *bytes = round_up(*bytes, cache_part(app));
    return true;
}

/* It may change the value to one that a GPU can have. */
static bool accept_limit(App *app, int limit, size_t *value) {
    if (limit == LIMIT_STACK) return use_device_limit(app, LIMIT_STACK, true, value);
    if (limit == LIMIT_FETCH) return check_at_most(app, *value, LONGEST_FETCH);
    if (limit == LIMIT_PERSISTING) return accept_persisting(app, value);
    if (*value < FEWEST_PENDING) *value = FEWEST_PENDING;
    return true;
}

/* The stack's is not read from the device, where twins raise it. */
bool app_limit(App *app, int limit, bool set, size_t *value) {
    if (!app_require(app, value)) return false;
    if (limit == LIMIT_PRINTF || limit == LIMIT_HEAP)
        return use_device_limit(app, (Limit)limit, set, value);
    if (limit < 0 || limit >= APP_LIMITS)
        return app_fail(app, CODE_INVALID_VALUE, "there is no limit %d", limit);
    if (limit == LIMIT_SYNC_DEPTH)
        return app_fail(app, CODE_UNSUPPORTED_LIMIT,
                        "kernels can no longer wait for their children");
    if (set && !accept_limit(app, limit, value)) return false;
    if (set) app->limits[limit] = *value;
    *value = app->limits[limit];
    return true;
}

bool app_check_cache_preference(App *app, int preference) {
    return (preference >= 0 && preference <= LAST_CACHE_PREFERENCE) ||
           app_fail(app, CODE_INVALID_VALUE, "%d is no cudaFuncCache", preference);
}
