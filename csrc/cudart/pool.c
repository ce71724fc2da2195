/* Memory pools. allocate.c has the calls that allocate from them. */
#include "cudart/runtime/pool.h"
#include "cudart/process.h"
#include "cudart/runtime/device.h"

enum { ACCESS_READ_WRITE = 3 };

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

EXPORT RuntimeCode cudaDeviceGetMemPool(MemoryPool **pool, int ordinal) {
    return CALL(pool_check_place(APP, POOL_PINNED, &(Location){LOCATION_DEVICE, ordinal}) &&
                give(pool, pool_current(APP)));
}

EXPORT RuntimeCode cudaDeviceSetMemPool(int ordinal, MemoryPool *pool) {
    return CALL(app_check_ordinal(APP, ordinal) && pool_make_current(APP, pool));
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

static bool check_accessor(const Location *location) {
    if (!location) return app_fail(APP, CODE_INVALID_VALUE, "its location is a null pointer");
    if (location->type == LOCATION_DEVICE) return app_check_ordinal(APP, location->id);
    return app_fail(APP, CODE_INVALID_VALUE, "only a device can use a pool of device memory");
}

/* With one device there is nothing to change. */
static bool check_accesses(const Access *accesses, size_t count) {
    if (count && !accesses) return app_fail(APP, CODE_INVALID_VALUE, "its list is a null pointer");
    for (size_t i = 0; i < count; i++) {
        if (!check_accessor(&accesses[i].location)) return false;
        if (accesses[i].flags != ACCESS_READ_WRITE)
            return app_fail(APP, CODE_INVALID_VALUE,
                            "a pool's own device always reads and writes it");
    }
    return true;
}

EXPORT RuntimeCode cudaMemPoolSetAccess(MemoryPool *pool, const Access *accesses, size_t count) {
    return CALL(pool_find(APP, pool) && check_accesses(accesses, count));
}

EXPORT RuntimeCode cudaMemPoolGetAccess(int *flags, MemoryPool *pool, const Location *location) {
    return CALL(pool_find(APP, pool) && check_accessor(location) && PUT(flags, ACCESS_READ_WRITE));
}
