/* From the cells of tracks (layout.h) to runs of bytes. Like layout.h, it is compiled as C and as
 * CUDA C++: checker/tracks.c does the work for the CPU device, and cukernels/checker/tracks.cu on a
 * GPU, with the same results.
 *
 * An allocation is cut into at most TRACK_MAX_STRETCHES stretches of whole patches. Each gives a
 * limited number of exact runs, and then one that only spans the rest.
 */
#ifndef REWRITE_TRACK_RUNS_H
#define REWRITE_TRACK_RUNS_H

#include "rewrite/layout.h"

#ifdef __CUDACC__
#define TRACK_LOWEST_BIT(word) (__ffsll(word) - 1)
#else
#define TRACK_LOWEST_BIT(word) __builtin_ctzll(word)
#endif

enum {
    TRACK_WORD_BYTES = 32, /* of memory, whose cells make a 64-bit word */
    TRACK_PATCH_WORDS = CHECK_PATCH_BYTES / TRACK_WORD_BYTES,
    TRACK_MAX_STRETCHES = 1024,
    TRACK_MAX_RUNS = 1 << 16, /* of a launch */
    TRACK_BATCH = 16,         /* allocations */
    TRACK_KINDS = 4,          /* 1 for writes, plus 2 if they are strong; */
    TRACK_UNSURE = 4,         /* all as in TouchKind */
};

/* One allocation's tracks. */
typedef struct {
    uint64_t words[2], flags; /* the addresses of the first of each */
    uint64_t begin;           /* of the first patch */
    uint32_t patches, stretch_patches;
    uint32_t allowance; /* of exact runs of each kind, for a stretch */
    uint32_t number;    /* among the launch's */
} TrackSheet;

typedef struct {
    TrackSheet sheets[TRACK_BATCH];
    uint64_t runs;              /* room for TRACK_MAX_RUNS, which end at the first that is all 0 */
    uint64_t count, next_count; /* 32-bit counters: this launch's, and one to clear for the next */
} TrackBatch;

typedef struct TrackRun {
    uint64_t start, end;
    uint32_t number, kind;
} TrackRun;

/* The run of one kind that is growing; zeroed at the start of a stretch. */
typedef struct {
    uint64_t start, end;
    uint32_t count; /* that have been begun */
} TrackCursor;

CHECK_FUNCTION void track_emit(void *sink, TrackRun run); /* the includer's */

/* A bit for each of a word's bytes that has been touched in that way. */
CHECK_FUNCTION uint32_t track_bytes(uint64_t word, uint32_t kind) {
    word = word >> kind / 2 * CHECK_STRONG_SHIFT & 0x0f0f0f0f0f0f0f0f;
    word = (word | word >> 4) & 0x00ff00ff00ff00ff;
    word = (word | word >> 8) & 0x0000ffff0000ffff;
    return (uint32_t)(word | word >> 16);
}

CHECK_FUNCTION void track_flush(const TrackCursor *cursor, const TrackSheet *sheet, uint32_t kind,
                                void *sink) {
    TrackRun run = {cursor->start, cursor->end, sheet->number, kind};
    if (cursor->count > sheet->allowance) run.kind |= TRACK_UNSURE;
    if (cursor->count) track_emit(sink, run);
}

CHECK_FUNCTION void track_add_run(TrackCursor *cursor, uint64_t start, uint64_t end,
                                  const TrackSheet *sheet, uint32_t kind, void *sink) {
    if (start != cursor->end && cursor->count <= sheet->allowance) {
        track_flush(cursor, sheet, kind, sink);
        cursor->start = start;
        cursor->count++;
    }
    cursor->end = end;
}

CHECK_FUNCTION void track_add_bytes(TrackCursor *cursor, uint64_t address, uint64_t bytes,
                                    const TrackSheet *sheet, uint32_t kind, void *sink) {
    while (bytes) {
        uint64_t beyond = bytes + (bytes & -bytes); /* the carry stops where the lowest run ends */
        track_add_run(cursor, address + TRACK_LOWEST_BIT(bytes), address + TRACK_LOWEST_BIT(beyond),
                      sheet, kind, sink);
        bytes &= beyond;
    }
}

#endif
