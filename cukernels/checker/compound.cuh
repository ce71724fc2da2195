// The runtime's part in tiles, asynchronous copies and mbarriers: see csrc/rewrite/compound.c.
#pragma once

#include "access.cuh"

namespace pycumem {

// Loads or stores the valid pieces of a tile, and gives 0 for the rest. The whole warp comes here,
// each lane with the address of its share and a bit for each valid piece of that.
INLINE void move_tile(uint64_t share, uint32_t valid, CheckTile tile, uint8_t *fragment) {
    const uint32_t everyone = 0xffffffff, lane = thread_in_block() % 32;
    uint32_t first_pieces = __ballot_sync(everyone, valid & 1);
    uint32_t second_pieces = __ballot_sync(everyone, valid & 2);
#pragma unroll 1
    for (uint32_t at = 0; at < tile.fragment_bytes; at++) {
        uint32_t byte = at % tile.element_size;
        uint64_t places = tile.places;
#pragma unroll 1
        for (uint32_t number = at / tile.element_size * 32 + lane; number; number >>= 1) {
            if (number & 1) byte += (1u << places % 16) / 2 * tile.element_size;
            places >>= 4;
        }
        uint32_t owner = byte / tile.lane_bytes, offset = byte % tile.lane_bytes;
        uint8_t *memory = (uint8_t *)__shfl_sync(everyone, share, owner) + offset;
        bool is_valid = (offset < 16 ? first_pieces : second_pieces) >> owner & 1;
        if (!tile.is_store)
            fragment[at] = is_valid ? *memory : 0;
        else if (is_valid)
            *memory = fragment[at];
    }
}

// The unwritten bytes of a copy's source, if they may belong to a struct that is partly written.
// Those are carried along, and any others are reported.
INLINE uint32_t carried_bytes(const Target &target, CheckAccess access) {
    const CheckDetail &detail = target.detail;
    uint32_t missing = access.needed & ~written_from(target.cells, detail.address);
    uint64_t size = target.struct_size;
    if (!missing || target.number_size > 1) return 0;
    if (!size) return target.holds_structs || detail.space == CHECK_HEAP ? missing : 0;
    uint32_t carried = 0;
#pragma unroll 1
    for (uint32_t byte = 0; byte < access.size; byte++) {
        uint64_t from = detail.address + byte - (detail.address + byte - detail.begin) % size;
        uint64_t to =
            min(from + min(size, (uint64_t)MAX_SEARCHED_BYTES), detail.begin + detail.size);
        if (missing >> byte & 1 && is_any_written(target.cells, from, to)) carried |= 1u << byte;
    }
    return carried;
}

} // namespace pycumem
