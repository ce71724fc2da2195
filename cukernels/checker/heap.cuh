// The books of the device heap: a granule for each 64 bytes of it, and its shadow cells.
#pragma once

#include "records.cuh"

namespace pycumem {

enum { GENERATION_SHIFT = 52 };

INLINE uint64_t heap_offset(const CheckHeap *heap, uint64_t address) {
    int64_t offset = address - fresh(heap->anchor);
    return offset < 0 ? offset + heap->span : offset;
}

// Only addresses that this accepts have a granule and cells. The host refuses a wider heap.
INLINE bool heap_covers(const CheckHeap *heap, uint64_t address) {
    return address >= ~fresh(heap->not_lowest) && address < fresh(heap->highest) &&
           heap_offset(heap, address) < heap->span;
}

INLINE uint64_t &granule_at(const CheckHeap *heap, uint64_t address) {
    return global<uint64_t>(heap->granules)[heap_offset(heap, address) / CHECK_GRANULE];
}

INLINE uint8_t *heap_cell(const CheckHeap *heap, uint64_t address) {
    return global<uint8_t>(heap->cells) + heap_offset(heap, address) / 4;
}

INLINE uint64_t block_origin(uint64_t begin, CheckGranule granule) {
    return CHECK_TAGGED(CHECK_TAG_BLOCK, (uint64_t)granule.generation << GENERATION_SHIFT |
                                             begin / CHECK_BLOCK_ALIGNMENT);
}

INLINE uint64_t block_begin(uint64_t origin) {
    return (origin & (((uint64_t)1 << GENERATION_SHIFT) - 1)) * CHECK_BLOCK_ALIGNMENT;
}

// False once the block's granule has gone to another.
INLINE bool describes(CheckGranule granule, uint64_t origin) {
    uint64_t begin = block_begin(origin);
    return granule.state != CHECK_INTERIOR && block_origin(begin, granule) == origin &&
           granule.start == begin % CHECK_GRANULE / CHECK_BLOCK_ALIGNMENT;
}

// A granule may hold the end of one block and the start of the next, so two are asked. A live
// block wins over a dead one. A block of no bytes holds its own address.
INLINE uint64_t find_block(const CheckHeap *heap, uint64_t address) {
    uint64_t found = CHECK_NO_ORIGIN;
#pragma unroll 1
    for (uint32_t back = 0; back <= CHECK_GRANULE; back += CHECK_GRANULE) {
        if (!heap_covers(heap, address - back)) continue;
        uint64_t at = (address - back) / CHECK_GRANULE * CHECK_GRANULE;
        CheckGranule granule = {fresh(granule_at(heap, at))};
        if (granule.state == CHECK_INTERIOR) {
            at -= (uint64_t)granule.size * CHECK_GRANULE;
            granule = fresh(granule_at(heap, at));
        }
        uint64_t begin = at + granule.start * CHECK_BLOCK_ALIGNMENT;
        if (address - begin >= max((uint64_t)granule.size, (uint64_t)1)) continue;
        if (granule.state == CHECK_LIVE) return block_origin(begin, granule);
        if (granule.state == CHECK_DEAD && !found) found = block_origin(begin, granule);
    }
    return found;
}

INLINE void mark_interior(const CheckHeap *heap, uint64_t begin, uint64_t size) {
    uint64_t at = begin / CHECK_GRANULE * CHECK_GRANULE + CHECK_GRANULE;
#pragma unroll 1
    for (uint64_t back = 1; at + CHECK_GRANULE <= begin + size; at += CHECK_GRANULE, back++) {
        volatile uint64_t &bits = granule_at(heap, at);
        CheckGranule granule = {bits};
        granule.state = CHECK_INTERIOR;
        granule.size = back;
        bits = granule.bits();
    }
}

INLINE void clear_cells(const CheckHeap *heap, uint64_t begin, uint64_t size) {
#pragma unroll 1
    for (uint64_t at = begin; at < begin + size; at += CHECK_BLOCK_ALIGNMENT)
        *(volatile uint32_t *)heap_cell(heap, at) = 0;
}

// Gives the origin of a pointer to the new block.
INLINE uint64_t enter_block(CheckHeap *heap, uint64_t begin, uint64_t size, uint32_t place) {
    uint64_t first = begin / CHECK_GRANULE * CHECK_GRANULE;
    if (!fresh(heap->anchor)) atomicCAS((Word *)&heap->anchor, 0, first);
    raise_to(heap->not_lowest, ~first);
    raise_to(heap->highest, begin + size + CHECK_GRANULE);
    if (!heap_covers(heap, begin) || !heap_covers(heap, begin + size)) return CHECK_NO_ORIGIN;
    volatile uint64_t &bits = granule_at(heap, begin);
    CheckGranule granule = {bits};
    granule.state = CHECK_LIVE;
    granule.start = (begin - first) / CHECK_BLOCK_ALIGNMENT;
    granule.generation++;
    granule.place = place;
    granule.size = size;
    bits = granule.bits();
    mark_interior(heap, begin, size);
    clear_cells(heap, begin, size);
    return block_origin(begin, granule);
}

// How much of the heap's size a block uses up, with an eighth to spare. A page holds 24 units of 80
// bytes; a larger block takes whole pages, and at worst twice as many as it fills.
INLINE uint64_t heap_cost(uint64_t size) {
    const uint32_t page = 2500;
    if (size <= 24 * 80 - 16) return page / (24 / (((uint32_t)size + 95) / 80));
    return (min(size, (uint64_t)1 << 40) / 2048 + 1) * 2 * page;
}

// The demand is the sum of each thread's peak.
INLINE void note_demand(CheckThread *thread, CheckHeap *heap, uint64_t cost) {
    if (cost > thread->heap_slack) add_to(heap->demand, cost - thread->heap_slack);
    thread->heap_slack -= min(cost, thread->heap_slack);
}

// Of two threads that free one block, exactly one succeeds.
INLINE bool retire_block(const CheckHeap *heap, uint64_t origin, uint32_t place) {
    uint64_t &bits = granule_at(heap, block_begin(origin));
    CheckGranule live = {fresh(bits)}, dead = live;
    dead.state = CHECK_DEAD;
    dead.place = place;
    return live.state == CHECK_LIVE && describes(live, origin) &&
           atomicCAS((Word *)&bits, live.bits(), dead.bits()) == live.bits();
}

} // namespace pycumem
