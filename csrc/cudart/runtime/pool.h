/* Memory pools. Their buffers are allocated and checked like any other, so a pool is only the books
 * that NVIDIA's would keep: its settings, and what it has handed out and would hold in reserve. */
#ifndef CUDART_RUNTIME_POOL_H
#define CUDART_RUNTIME_POOL_H

#include "cudart/runtime/app.h"
#include "cudart/runtime/location.h"

/* Its address is the program's handle. It outlasts a reset. */
typedef struct MemoryPool MemoryPool;

/* Numbered as cudaMemAllocationType. */
typedef enum { POOL_PINNED = 1, POOL_MANAGED } PoolType;

/* The start of cudaMemPoolProps. */
typedef struct {
    PoolType type;
    int handle_types;
    Location location;
    void *security;
    size_t most_bytes;
} PoolProperties;

/* Whether there can be such a pool. */
bool pool_check_place(App *app, PoolType type, const Location *location);

bool pool_create(App *app, const PoolProperties *properties, MemoryPool **pool);
bool pool_destroy(App *app, const void *handle);

/* These return NULL, having refused the call, if there is none. */
MemoryPool *pool_find(App *app, const void *handle);
MemoryPool *pool_default(App *app);
MemoryPool *pool_current(App *app); /* that cudaMallocAsync uses */
bool pool_make_current(App *app, const void *handle);

/* `attribute` is a cudaMemPoolAttr, and `value` an int or 64 bits as that says. */
bool pool_attribute(App *app, const void *handle, int attribute, bool set, void *value);
bool pool_trim(App *app, const void *handle, size_t bytes_to_keep);

/* Before an allocation, after it, and before any buffer is freed. */
bool pool_has_room(App *app, MemoryPool *pool, size_t size);
bool pool_add(App *app, MemoryPool *pool, const void *pointer);
void pool_remove(App *app, Allocation *allocation);

#endif
