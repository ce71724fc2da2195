/* The race detector's state, as its files share it.
 *
 * Two accesses race if they share a byte, one writes, neither happens before the other, and they
 * are not morally strong: both strong, on the same bytes, each with a scope that holds the other's
 * thread. detector.c and quiet.c decide which accesses to look at and when, updates.c adds one to
 * the history of its words, and conflicts.c compares it with what is there. History may be
 * forgotten, which can cost a miss but never a false alarm.
 */
#ifndef OBSERVE_DETECTOR_H
#define OBSERVE_DETECTOR_H

#include "observe/history.h"
#include "observe/races.h"

/* The lanes of an AccessEvent that are to be checked, in a form that can wait. */
typedef struct {
    AccessSite *site;
    struct DetectedBlock *block;
    uint32_t warp, time;
    Lanes lanes;
    bool is_shared;
    bool is_repeat; /* of a copy that is over: it has been checked, and is only to be recorded */
    Address buffer, base;
    uint32_t lowest, highest;
    uint32_t offsets[WARP_SIZE];
    uint8_t meant_bytes[WARP_SIZE]; /* only at a site with a `subword`: a bit for each */
} WarpAccess;

/* Whether the ranges that they span do. */
static inline bool accesses_overlap(const WarpAccess *a, const WarpAccess *b) {
    return a->is_shared == b->is_shared &&
           a->base + a->lowest < b->base + b->highest + b->site->size &&
           b->base + b->lowest < a->base + a->highest + a->site->size;
}

enum { MAX_GUESSES = 4, SHARED_PARTS = 64 };

/* A warp's latest plain reads, any of which may turn out to be the start of an atomicCAS loop. */
typedef struct {
    uint32_t count;
    struct Guess {
        WarpAccess access;
        uint64_t values[WARP_SIZE];
    } items[MAX_GUESSES];
} Guesses;

/* A strong write that a strong read has seen. */
typedef struct {
    const AccessSite *site; /* NULL for none */
    Epoch epoch;
    Address word;
} Flag;

/* The half of an asynchronous copy that reads, or the half that writes, while it is under way. */
typedef struct {
    WarpAccess access;            /* its `lanes` are those that have yet to wait for it */
    uint32_t groups[WARP_SIZE];   /* how many each lane had committed before */
    uint32_t barriers[WARP_SIZE]; /* the mbarrier that waits for it, or 0 */
} Copy;

/* A block's copies. All is empty until it starts its first. */
typedef struct {
    VEC(Copy) all;
    VEC(uint32_t) spare; /* the places in `all` of those that are over */
    uint32_t reads;      /* how many of the others are the halves that read */
    uint32_t *writers;   /* for each word of shared memory: 1 + 32 * place + lane, or 0 */
    uint32_t (*committed)[WARP_SIZE]; /* the groups of each thread, by warp */
} Copies;

/* The detector's state for a running block, which a later block inherits. */
typedef struct DetectedBlock {
    BlockOrder *order;
    uint64_t first_shared_word; /* where the history keeps its shared memory */
    Guesses *guesses;           /* for each warp, if the kernel has a compare-and-swap */
    Copies copies;
    /* Since the last block-wide barrier: */
    uint64_t stretch_number;
    uint64_t written_parts; /* of shared memory, in 64ths */
    Stretch *stretch;       /* NULL until someone wants it */
    uint32_t last_barrier_line;
    uint32_t arriving_lines[CPU_BARRIERS];
    uint32_t counted_barriers;
    Flag from_afar, from_nearby; /* the last that it saw from another block, and from its own */
} DetectedBlock;

/* What becomes of loads that may be discarded. They count as reads until one is seen to race. Then
 * one replay learns which threads use them, and the next counts only those. */
typedef enum { DOUBTS_NONE, DOUBTS_LEARNING, DOUBTS_SETTLED } Doubts;

typedef struct {
    Address start;
    size_t size;
} HeapBlock;

typedef struct {
    Watcher *watcher;
    bool is_strict; /* notes are reported too, and a strong read needs a fence to acquire */

    /* These last from one replay of the launch to the next. */
    Sites sites;
    NumberMap buffers; /* of BufferState */
    bool watches_all;  /* no buffer is taken to be read-only */
    bool is_thorough;  /* a race has been found, so more history is kept, to name all its lines */
    bool may_restart;  /* for that alone: little has been done so far */
    Doubts doubts;
    NumberMap used_lanes; /* by warp and site, for the loads in doubt */

    ObservedLaunch launch;
    bool has_cas, has_fences; /* the second also stands for named barriers */
    bool has_mbarriers;       /* a thread has used one */
    bool has_look_back;       /* see LibraryConflict */
    unsigned thread_bits;     /* of a Record, for its thread */
    unsigned part_shift;      /* from an offset in shared memory to its part: see `written_parts` */
    Order order;
    History history;
    Races races;
    VEC(DetectedBlock *) blocks;
    VEC(HeapBlock) heap_blocks;
    NumberMap pointers;        /* see narrowing.c */
    uint64_t stretches, turns; /* counters, for AccessSite.entered */
    struct Fence {
        const PtxStatement *statement;
        Scope scope;
        bool acquires, releases;
    } fence; /* the last, since each warp mostly comes to the same */
    /* Reads of shared memory by one block that no write of their stretch has come near. */
    VEC(WarpAccess) quiet_reads;
    uint64_t quiet_parts;
} Detector;

/* A Record is a site's number, the bytes of its word, a time and a thread. */
enum { RECORD_EPOCH_BITS = 64 - SITE_BITS - WORD_BYTES };

/* updates.c. `event` may be NULL for a read or a repeat. */
void updates_add(Detector *detector, const WarpAccess *access, const AccessEvent *event);

/* conflicts.c. The block's current one. NULL after a stop. */
const Stretch *conflicts_stretch(Detector *detector, DetectedBlock *block);

/* quiet.c */
/* Checks an access at its warp's present time, or keeps it waiting if it may never need that. */
void quiet_submit(Detector *detector, WarpAccess *access, const AccessEvent *event);
/* At a barrier of the whole block. */
void quiet_drop(Detector *detector, const DetectedBlock *block);

/* copies.c */
static inline bool copies_are_under_way(const Copies *copies) {
    return copies->all.count > copies->spare.count;
}
/* Reports the copies of its block that an access gets in the way of. */
void copies_confront(Detector *detector, const WarpAccess *access, const AccessEvent *event);
void copies_start(Detector *detector, const WarpAccess *access);
void copies_group(Detector *detector, DetectedBlock *block, const CopiesEvent *event);
/* The first is for an event that brings copies, and the second for one that ends a phase. */
void copies_hand_over(Detector *detector, DetectedBlock *block, const MbarrierEvent *event);
void copies_end_phase(Detector *detector, DetectedBlock *block, uint32_t barrier);
void copies_free(Copies *copies);

/* narrowing.c */
void narrowing_note_pointer(Detector *detector, const DetectedBlock *block, const WarpEvent *event);
/* Fills in `meant_bytes`. */
void narrowing_apply(const Detector *detector, WarpAccess *access);

/* detector.c. The first starts a replay afresh; the rest take its events. */
void detector_begin(Detector *detector, const ObservedLaunch *launch, const CheckUse *uses,
                    uint64_t most_blocks);
DetectedBlock *detector_new_block(Detector *detector); /* NULL after a stop */
void detector_begin_block(Detector *detector, DetectedBlock *block, uint32_t serial);
void detector_end_block(Detector *detector, DetectedBlock *block);
void detector_access(Detector *detector, DetectedBlock *block, const AccessEvent *event);
void detector_fence(Detector *detector, DetectedBlock *block, const WarpEvent *event);
void detector_syncwarp(Detector *detector, DetectedBlock *block, const MeetingEvent *event);
void detector_barrier(Detector *detector, DetectedBlock *block, const BarrierEvent *event);
void detector_barrier_passed(Detector *detector, DetectedBlock *block, uint32_t id,
                             uint32_t waiting, uint32_t live);
/* What the first thread of a block does at its grid's barrier: see grid_barrier.h. */
typedef enum { GRID_ARRIVES, GRID_ARRIVES_LAST, GRID_WAITS, GRID_PASSES } GridEvent;
void detector_grid(Detector *detector, DetectedBlock *block, const WarpEvent *at, GridEvent event);
void detector_mbarrier(Detector *detector, DetectedBlock *block, const MbarrierEvent *event);
void detector_allocated(Detector *detector, Address start, size_t size);
void detector_freeing(Detector *detector, DetectedBlock *block, const WarpEvent *event);
void detector_load_used(Detector *detector, DetectedBlock *block, const WarpEvent *event,
                        uint32_t site);
void detector_free(Detector *detector);

#endif
