/* The checker's own device memory. It comes in chunks large enough to get blocks of their own, so
 * it never moves the user's small allocations or keeps one of their blocks alive. */
#include "checker/pool.h"

#include "base/numbers.h"
#include "messages/phrases.h"

/* A step is left unused at the end of each chunk, so that no DeviceBlock spans two. */
enum { STEP = 64, SMALLEST_CHUNK_BYTES = 8 << 20 };

/* Chunks grow with the pool, which keeps their unused ends a small share of it. */
static bool add_chunk(Pool *pool, size_t needed, Error *error) {
    size_t least = SMALLEST_CHUNK_BYTES + pool->held / 16, size = round_up(needed, STEP) + STEP;
    DeviceBlock chunk = {.size = round_up(size > least ? size : least, BACKEND_BLOCK_BYTES)};
    if (!VEC_RESERVE(&pool->chunks, pool->chunks.count + 1)) return error_no_memory(error);
    if (!DEVICE_CALL(pool->device, error, allocate, chunk.size, &chunk.address))
        return error->sticky
                   ? false
                   : error_append(error,
                                  ": the checker needs %zu more bytes. Free some "
                                  "buffers, or use %s",
                                  chunk.size,
                                  phrase_for(PHRASE_UNCHECKED, pool->device->whole_program));
    if (extents_add(&pool->extents, chunk.address, chunk.size - STEP)) {
        pool->held += chunk.size;
        return VEC_PUSH(&pool->chunks, chunk);
    }
    (void)DEVICE_CALL(pool->device, error, release, chunk.address);
    return error_no_memory(error);
}

bool pool_reserve(Pool *pool, DeviceBlock *block, size_t size, Error *error) {
    if (block->size >= size) return true;
    pool_release(pool, block);
    size = round_up(size, STEP);
    if (!extents_have_room(&pool->extents, size) && !add_chunk(pool, size, error)) return false;
    const Extent *extent = extents_take(&pool->extents, size, STEP);
    if (!extent) return error_no_memory(error);
    *block = (DeviceBlock){extent->start, size};
    return true;
}

static void release_if_empty(Pool *pool, Extent *hole) {
    Error ignored;
    for (size_t i = 0; hole->size + STEP >= SMALLEST_CHUNK_BYTES && i < pool->chunks.count; i++) {
        DeviceBlock chunk = pool->chunks.items[i];
        if (chunk.address != hole->start || chunk.size != hole->size + STEP) continue;
        extents_remove(&pool->extents, hole);
        VEC_REMOVE(&pool->chunks, i);
        pool->held -= chunk.size;
        (void)DEVICE_CALL(pool->device, &ignored, release, chunk.address);
        return;
    }
}

void pool_release(Pool *pool, DeviceBlock *block) {
    Extents *extents = &pool->extents;
    if (!block->size) return;
    release_if_empty(pool, extents_give_back(extents, extents_find(extents, block->address)));
    *block = (DeviceBlock){0};
}

void pool_close(Pool *pool) {
    Error ignored;
    VEC_EACH(chunk, &pool->chunks)
        (void)DEVICE_CALL(pool->device, &ignored, release, chunk->address);
    VEC_FREE(&pool->chunks);
    extents_free(&pool->extents);
}
