// Lists the bytes that a launch has marked in its tracks, and wipes those. A warp takes a stretch.
#include "rewrite/track_runs.h"

constexpr uint32_t EVERYONE = 0xffffffff;
static_assert(TRACK_PATCH_WORDS == 32, "each lane takes one word of a patch");

// All lanes follow the runs, and the first writes them down.
CHECK_FUNCTION void track_emit(void *sink, TrackRun run) {
    if (threadIdx.x) return;
    const TrackBatch *batch = (const TrackBatch *)sink;
    uint32_t index = atomicAdd((uint32_t *)batch->count, 1);
    if (index < TRACK_MAX_RUNS) ((TrackRun *)batch->runs)[index] = run;
}

CHECK_FUNCTION void take_patch(const TrackSheet &sheet, uint64_t patch, TrackCursor *cursors,
                               void *sink) {
    uint64_t index = patch * TRACK_PATCH_WORDS + threadIdx.x;
    uint64_t *reads = (uint64_t *)sheet.words[0] + index,
             *writes = (uint64_t *)sheet.words[1] + index;
    uint64_t words[] = {*reads, *writes}, start = sheet.begin + patch * CHECK_PATCH_BYTES;
    *reads = *writes = 0;
#pragma unroll
    for (uint32_t kind = 0; kind < TRACK_KINDS; kind++) {
        uint32_t own = track_bytes(words[kind % 2], kind);
        if (__all_sync(EVERYONE, own == EVERYONE)) {
            track_add_run(cursors + kind, start, start + CHECK_PATCH_BYTES, &sheet, kind, sink);
            continue;
        }
        for (uint32_t lanes = __ballot_sync(EVERYONE, own); lanes; lanes &= lanes - 1) {
            uint32_t lane = __ffs(lanes) - 1;
            track_add_bytes(cursors + kind, start + lane * TRACK_WORD_BYTES,
                            __shfl_sync(EVERYONE, own, lane), &sheet, kind, sink);
        }
    }
}

extern "C" __global__ void list_runs(const __grid_constant__ TrackBatch batch) {
    const TrackSheet &sheet = batch.sheets[blockIdx.y];
    uint32_t stretch = blockIdx.x * blockDim.y + threadIdx.y;
    uint32_t first = stretch * sheet.stretch_patches;
    uint32_t end = min(first + sheet.stretch_patches, sheet.patches);
    uint8_t *flags = (uint8_t *)sheet.flags;
    TrackCursor cursors[TRACK_KINDS] = {};
    if (!stretch) *(uint32_t *)batch.next_count = 0;
    for (uint32_t patch = first; patch < end; patch += 32) {
        bool is_marked = patch + threadIdx.x < end && flags[patch + threadIdx.x];
        if (is_marked) flags[patch + threadIdx.x] = 0;
        for (uint32_t marked = __ballot_sync(EVERYONE, is_marked); marked; marked &= marked - 1)
            take_patch(sheet, patch + __ffs(marked) - 1, cursors, (void *)&batch);
    }
#pragma unroll
    for (uint32_t kind = 0; kind < TRACK_KINDS; kind++)
        track_flush(cursors + kind, &sheet, kind, (void *)&batch);
}
