/* Finding misused barriers and warp operations in a replay: one misuse for each pair of lines. */
#ifndef OBSERVE_BARRIERS_H
#define OBSERVE_BARRIERS_H

#include "base/vec.h"
#include "messages/race_facts.h"
#include "observe/watcher.h"

/* One thread at a barrier or a warp operation. */
typedef struct {
    const PtxStatement *statement; /* NULL if the thread is nowhere, or there is none */
    const PtxLocation *line;
    uint32_t block; /* its serial */
    uint32_t thread;
    uint32_t operand; /* the barrier's count of threads, or the mask */
} Party;

typedef struct {
    BarrierMisuse kind;
    Party party, other;
    bool has_other;
    bool is_certain;        /* an absent lane's value counts only once it is used, */
    const PtxLocation *use; /* which is here */
    uint64_t count;
    uint64_t found_at; /* by how much of the replay's work */
} Misuse;

/* For one block: the first to have come to each barrier, since that last let threads pass. */
typedef struct {
    Party first[CPU_BARRIERS];
} Arrivals;

/* Lanes of a deadlocked block. */
typedef struct {
    Party party;
    Lanes lanes, missing; /* the second, of a warp operation: those that it waits for */
} Stuck;

typedef struct {
    Watcher *watcher;
    uint32_t block_warps;
    VEC(Misuse) all;
    VEC(Stuck) stuck;
    bool is_deadlock_explained;
} Misuses;

/* Marks have this bit in their tags, and below it an index into `all`. */
#define MISUSE_TAG ((uint32_t)1 << 31)

void misuses_barrier(Misuses *misuses, Arrivals *arrivals, const BarrierEvent *event);
void misuses_meeting(Misuses *misuses, const MeetingEvent *event);
void misuses_endless_phase(Misuses *misuses, const MbarrierEvent *event);
/* A block waits at its `number`th grid sync(), which the block `absent` has ended without. */
void misuses_absent_block(Misuses *misuses, const WarpEvent *at, uint32_t number, uint32_t absent);
void misuses_value_used(Misuses *misuses, const WarpEvent *event, uint32_t tag);
/* After the replay. If it has deadlocked, this adds the misuse that says so. */
void misuses_finish(Misuses *misuses);
void misuses_free(Misuses *misuses);

#endif
