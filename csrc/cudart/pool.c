/* Memory pools. allocate.c has the calls that allocate from them. */
#include "cudart/runtime/pool.h"
#include "cudart/process.h"
#include "cudart/runtime/device.h"

enum { ACCESS_NONE = 0, ACCESS_READ_WRITE = 3 };

/* cudaMemAccessDesc. */
typedef struct {
    Location location;
    int flags;
} Access;

static bool give(MemoryPool **place, MemoryPool *pool) {
    return pool && PUT(place, pool);
}

EXPORT RuntimeCode cudaDeviceGetDefaultMemPool(MemoryPool **pool, int ordinal) {
    return CALL(app_check_ordinal(APP, ordinal) && give(pool, pool_default(APP)));
}

static bool check_device(int ordinal) {
    return pool_check_place(APP, POOL_PINNED, &(Location){LOCATION_DEVICE, ordinal});
}

EXPORT RuntimeCode cudaDeviceGetMemPool(MemoryPool **pool, int ordinal) {
    return CALL(check_device(ordinal) && give(pool, pool_current(APP)));
}

EXPORT RuntimeCode cudaDeviceSetMemPool(int ordinal, MemoryPool *pool) {
    return CALL(check_device(ordinal) && pool_make_current(APP, pool));
}

EXPORT RuntimeCode cudaMemGetDefaultMemPool(MemoryPool **pool, const Location *at, PoolType type) {
    return CALL(pool_check_place(APP, type, at) && give(pool, pool_default(APP)));
}

EXPORT RuntimeCode cudaMemGetMemPool(MemoryPool **pool, const Location *at, PoolType type) {
    return CALL(pool_check_place(APP, type, at) && give(pool, pool_current(APP)));
}

EXPORT RuntimeCode cudaMemSetMemPool(const Location *at, PoolType type, MemoryPool *pool) {
    return CALL(pool_check_place(APP, type, at) && pool_make_current(APP, pool));
}

EXPORT RuntimeCode cudaMemPoolCreate(MemoryPool **pool, const PoolProperties *properties) {
    return CALL(pool_create(APP, properties, pool));
}

EXPORT RuntimeCode cudaMemPoolDestroy(MemoryPool *pool) {
    return CALL(pool_destroy(APP, pool));
}

EXPORT RuntimeCode cudaMemPoolGetAttribute(MemoryPool *pool, int attribute, void *value) {
    return CALL(pool_attribute(APP, pool, attribute, false, value));
}

EXPORT RuntimeCode cudaMemPoolSetAttribute(MemoryPool *pool, int attribute, void *value) {
    return CALL(pool_attribute(APP, pool, attribute, true, value));
}

EXPORT RuntimeCode cudaMemPoolTrimTo(MemoryPool *pool, size_t bytes_to_keep) {
    return CALL(pool_trim(APP, pool, bytes_to_keep));
}

static bool check_access(Access access) {
    bool is_device = access.location.type == LOCATION_DEVICE;
    if (is_device && !app_check_ordinal(APP, access.location.id)) return false;
    if (is_device && access.flags == ACCESS_READ_WRITE) return true;
    return app_fail(
        APP, is_device && access.flags == ACCESS_NONE ? CODE_INVALID_DEVICE : CODE_NOT_SUPPORTED,
        "a pool's own device always reads and writes it, and the host never does");
}

/* With one device there is nothing to change. */
static bool check_accesses(const Access *accesses, size_t count) {
    if (count && !accesses) return app_fail(APP, CODE_INVALID_VALUE, "its list is a null pointer");
    for (size_t i = 0; i < count; i++)
        if (!check_access(accesses[i])) return false;
    return true;
}

EXPORT RuntimeCode cudaMemPoolSetAccess(MemoryPool *pool, const Access *accesses, size_t count) {
    return CALL(pool_find(APP, pool) && check_accesses(accesses, count));
}

static bool tell_access(int *flags, const Location *location) {
    if (location && location->type >= LOCATION_HOST) return PUT(flags, ACCESS_NONE);
    return pool_check_place(APP, POOL_PINNED, location) && PUT(flags, ACCESS_READ_WRITE);
}

EXPORT RuntimeCode cudaMemPoolGetAccess(int *flags, MemoryPool *pool, const Location *location) {
    return CALL(pool_find(APP, pool) && tell_access(flags, location));
}
