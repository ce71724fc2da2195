/* The blocks of the host's heap, with their exact sizes. cudart/heap.c reports each one.
 *
 * Nothing here locks or calls malloc, so any thread may call at any time, also after a fork. */
#ifndef CUDART_RUNTIME_HOST_BLOCKS_H
#define CUDART_RUNTIME_HOST_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uintptr_t start; /* 0 if there is no such block */
    size_t size;
    bool is_freed;
} HostBlock;

/* A block is added after the allocator has given it, and removed before the allocator has it back.
 * The second gives the block that was there. */
void host_blocks_add(uintptr_t start, size_t size);
HostBlock host_blocks_remove(uintptr_t start);

/* The live block that holds `address`, or ends there. Failing that, a freed one that held it, whose
 * memory may since have been put to some other use than a block's. */
HostBlock host_blocks_find(uintptr_t address);

#endif
