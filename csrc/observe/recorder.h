/* The observer that keeps the values of some blocks, with their lineage. */
#ifndef OBSERVE_RECORDER_H
#define OBSERVE_RECORDER_H

#include "cpu/replayer.h"
#include "observe/lineage.h"
#include "observe/watcher.h"

typedef struct {
    uint64_t number;
    bool has_ended;
} RecordedBlock;

/* Start it zeroed, but for `wanted` and `keeps_order`. */
typedef struct {
    Watcher watcher;
    /* With none, blocks are recorded in order until there is no more room. Else these start first,
     * and the rest only if they wait for them; unless blocks may see each other's work, and must
     * then keep their order. */
    Leaders wanted;
    bool keeps_order;
    Leaders leaders; /* `wanted`, or none if the order is kept */
    ObserverOps operations;
    ObservedLaunch launch;
    Arena arena;
    NumberMap line_numbers; /* by line_key, from 1 */
    NumberMap sectors;      /* of global memory that was written: the labels of their bytes */
    size_t blocks_ended;
    Lineage whole; /* only its counts, as the last block ended: the rest is dropped */

    Lineage lineage;
    VEC(RecordedBlock) blocks;
    VEC(const PtxLocation *) lines;
} Recorder;

/* Running out of room is REPLAY_OVER_BUDGET. */
ReplayOutcome recorder_run(Recorder *recorder, Replayer *replayer, CpuModule *module,
                           ReplayRequest request, Error *error);
void recorder_free(Recorder *recorder);

#endif
