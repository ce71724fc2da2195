/* The checker's own device memory, which stays out of the user's layout. */
#ifndef CHECKER_POOL_H
#define CHECKER_POOL_H

#include "base/extents.h"
#include "device/device.h"

/* A part of the pool, which grows on request. Zeroed, it is empty. */
typedef struct {
    Address address;
    size_t size;
} DeviceBlock;

typedef struct {
    Device *device;
    Extents extents;
    VEC(DeviceBlock) chunks; /* from the device's allocator */
    size_t held;             /* their bytes in all */
} Pool;

/* Makes `block` at least `size` bytes long. Growing it loses its contents. */
bool pool_reserve(Pool *pool, DeviceBlock *block, size_t size, Error *error);
void pool_release(Pool *pool, DeviceBlock *block);

void pool_close(Pool *pool);

#endif
