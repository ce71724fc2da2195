/* Telling a block that waits from one that is merely slow. A block whose registers, stacks and
 * shared memory are just as they were a long while ago will go round for ever, unless another block
 * changes what it reads. */
#include "cpu/machine.h"

enum { WORK_BETWEEN_LOOKS = 1 << 21 };

/* `size` is a multiple of 4. */
static uint64_t digest(uint64_t hash, const void *bytes, size_t size) {
    for (const uint32_t *word = bytes; size; size -= sizeof *word)
        hash = (hash << 5 | hash >> 59) * 0x9e3779b97f4a7c15 + *word++;
    return hash;
}

static uint64_t digest_warp(uint64_t hash, const Warp *warp) {
    for (const Strand *strand = warp->strands; strand < warp->strands + warp->strand_count;
         strand++) {
        hash = scramble(hash ^ (uintptr_t)strand->op) + strand->lanes;
        for (const Frame *frame = strand->frame; frame; frame = frame->caller)
            hash = digest(hash, frame->registers, frame->routine->register_bytes);
    }
    return digest(hash, warp->local, (size_t)warp->local_bytes * WARP_SIZE);
}

/* The larger a block's memory, the less often it is looked at. */
bool stall_detect(Grid *grid, const Block *block) {
    if (grid->work - grid->last_look.work < WORK_BETWEEN_LOOKS + grid->allocated_bytes)
        return false;
    uint64_t hash = digest(grid->blocks_started, block->shared, grid->shared_bytes);
    EACH_BIT(index, block->live) hash = digest_warp(hash, &block->warps[index]);
    bool is_same = hash == grid->last_look.hash;
    grid->last_look.work = grid->work;
    grid->last_look.hash = hash;
    return is_same;
}
