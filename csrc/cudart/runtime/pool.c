/* Keeping a pool's books. */
#include "cudart/runtime/pool.h"

#include "base/numbers.h"

/* Numbered as cudaMemPoolAttr. The first three are flags. */
enum {
    FOLLOWS_EVENTS = 1,
    IS_OPPORTUNISTIC,
    ADDS_DEPENDENCIES,
    THRESHOLD,
    RESERVED,
    MOST_RESERVED,
    USED,
    MOST_USED,
    ATTRIBUTES,
};

enum { RESERVE_STEP = 32 << 20 };

struct MemoryPool {
    uint64_t values[ATTRIBUTES];
    size_t most_bytes; /* or 0 */
    uint64_t waits;    /* the program's, when it last gave back what it had to spare */
    bool is_destroyed;
    Site destroyed_at;
    MemoryPool *older;
};

static MemoryPool *new_pool(App *app, size_t most_bytes) {
    MemoryPool model = {{0, true, true, true}, most_bytes, .older = app->pools.newest};
    MemoryPool *pool = arena_copy(&app->arena, &model, 1, sizeof model);
    if (pool) return app->pools.newest = pool;
    error_no_memory(&app->error);
    return NULL;
}

MemoryPool *pool_default(App *app) {
    if (!app->pools.standard) app->pools.standard = new_pool(app, 0);
    return app->pools.standard;
}

MemoryPool *pool_current(App *app) {
    return app->pools.current ? app->pools.current : pool_default(app);
}

MemoryPool *pool_find(App *app, const void *handle) {
    MemoryPool *pool = app->pools.newest;
    while (pool && pool != handle) pool = pool->older;
    if (pool && !pool->is_destroyed) return pool;
    app_fail(app, CODE_INVALID_VALUE, "its pool %s.",
             pool ? "no longer exists" : "was never created");
    if (pool) app->misuse.freed_at = pool->destroyed_at;
    app_hint(app, pool ? "Destroy it after its last use."
                       : "Call cudaMemPoolCreate or cudaDeviceGetDefaultMemPool first.");
    return NULL;
}

bool pool_make_current(App *app, const void *handle) {
    MemoryPool *pool = pool_find(app, handle);
    if (pool) app->pools.current = pool;
    return pool;
}

bool pool_check_place(App *app, PoolType type, const Location *location) {
    if (!location) return app_fail(app, CODE_INVALID_VALUE, "its location is a null pointer");
    if (type != POOL_PINNED && type != POOL_MANAGED) {
        app_fail(app, CODE_INVALID_VALUE, "there is no allocation type %d.", type);
        return app_hint(app, "For device memory it is cudaMemAllocationTypePinned.");
    }
    if (type == POOL_MANAGED || location->type == LOCATION_HOST ||
        location->type == LOCATION_HOST_NODE)
        return error_set(&app->error, ERROR_UNSUPPORTED,
                         "%s: pycumem has pools of device memory only", app->call);
    if (location->type == LOCATION_DEVICE && !location->id) return true;
    app_fail(app, CODE_INVALID_VALUE, "there is no location of type %d and number %d.",
             location->type, location->id);
    return app_hint(app, "Under pycumem the one device is {cudaMemLocationTypeDevice, 0}.");
}

bool pool_create(App *app, const PoolProperties *properties, MemoryPool **pool) {
    if (!properties) return app_fail(app, CODE_INVALID_VALUE, "its properties are a null pointer");
    return app_require(app, (void *)pool) &&
           pool_check_place(app, properties->type, &properties->location) &&
           (*pool = new_pool(app, properties->most_bytes));
}

/* Its buffers stay until they are freed. */
bool pool_destroy(App *app, const void *handle) {
    MemoryPool *pool = pool_find(app, handle);
    if (!pool) return false;
    if (pool == app->pools.standard)
        return app_fail(app, CODE_INVALID_VALUE, "the default pool cannot be destroyed");
    if (pool == app->pools.current) app->pools.current = NULL;
    pool->is_destroyed = true;
    pool->destroyed_at = app->site;
    return true;
}

static void trim(MemoryPool *pool, uint64_t bytes_to_keep) {
    uint64_t *values = pool->values;
    if (bytes_to_keep < values[USED]) bytes_to_keep = values[USED];
    if (bytes_to_keep < values[RESERVED]) values[RESERVED] = round_up(bytes_to_keep, RESERVE_STEP);
}

/* A pool gives back what is over its threshold whenever the host waits. */
static void catch_up(const App *app, MemoryPool *pool) {
    if (pool->waits != app->waits) trim(pool, pool->values[THRESHOLD]);
    pool->waits = app->waits;
}

bool pool_trim(App *app, const void *handle, size_t bytes_to_keep) {
    MemoryPool *pool = pool_find(app, handle);
    if (pool) trim(pool, bytes_to_keep);
    return pool;
}

/* A high-water mark can only be reset, which puts it at the present level. */
static bool set_attribute(App *app, MemoryPool *pool, int attribute, uint64_t value) {
    bool is_mark = attribute == MOST_RESERVED || attribute == MOST_USED;
    if (attribute == RESERVED || attribute == USED)
        return app_fail(app, CODE_INVALID_VALUE, "attribute %d can only be read", attribute);
    if (is_mark && value)
        return app_fail(app, CODE_INVALID_VALUE, "a high-water mark can only be set to 0");
    pool->values[attribute] = is_mark ? pool->values[attribute - 1] : value;
    return true;
}

bool pool_attribute(App *app, const void *handle, int attribute, bool set, void *value) {
    MemoryPool *pool = pool_find(app, handle);
    if (!pool || !app_require(app, value)) return false;
    if (attribute < FOLLOWS_EVENTS || attribute >= ATTRIBUTES)
        return app_fail(app, CODE_INVALID_VALUE, "a pool has no attribute %d", attribute);
    catch_up(app, pool);
    bool is_flag = attribute < THRESHOLD;
    if (set)
        return set_attribute(app, pool, attribute,
                             is_flag ? *(int *)value != 0 : *(uint64_t *)value);
    memcpy(value, &pool->values[attribute], is_flag ? sizeof(int) : sizeof(uint64_t));
    return true;
}

/* A pool grows to its greatest size before it gives up. */
bool pool_has_room(App *app, MemoryPool *pool, size_t size) {
    uint64_t most = round_up(pool->most_bytes, RESERVE_STEP), used = pool->values[USED];
    if (!most || size <= most - used) return true;
    pool->values[MOST_RESERVED] = most;
    return app_fail(app, CODE_OUT_OF_MEMORY, "%zu bytes do not fit in its pool, which has %zu left",
                    size, (size_t)(most - used));
}

static void raise_to(uint64_t *value, uint64_t least) {
    if (*value < least) *value = least;
}

bool pool_add(App *app, MemoryPool *pool, const void *pointer) {
    Allocation *allocation = ledger_find(&app->device->ledger, (uintptr_t)pointer);
    if (!allocation) return true;
    catch_up(app, pool);
    uint64_t *values = pool->values;
    allocation->pool = pool;
    values[USED] += allocation_size(allocation);
    raise_to(&values[MOST_USED], values[USED]);
    raise_to(&values[RESERVED], round_up(values[USED], RESERVE_STEP));
    raise_to(&values[MOST_RESERVED], values[RESERVED]);
    return true;
}

void pool_remove(App *app, Allocation *allocation) {
    MemoryPool *pool = allocation->pool;
    if (!pool) return;
    catch_up(app, pool);
    pool->values[USED] -= allocation_size(allocation);
    allocation->pool = NULL;
}
