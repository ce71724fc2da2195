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

/* Start it zeroed, but for `wanted`. */
typedef struct {
    Watcher watcher;
    /* These start first, and the rest only if those wait for them. With none, blocks are recorded in
     * order until there is no more room. */
    Leaders wanted;
    ObserverOps operations;
    ObservedLaunch launch;
    Arena arena;
    NumberMap line_numbers; /* by line_key, from 1 */
    NumberMap sectors;      /* of global memory that was written: the labels of their bytes */
    size_t blocks_ended;

    Lineage lineage;
    VEC(RecordedBlock) blocks;
    VEC(const PtxLocation *) lines;
} Recorder;

/* Running out of room is REPLAY_OVER_BUDGET. */
ReplayOutcome recorder_run(Recorder *recorder, Replayer *replayer, CpuModule *module,
                           ReplayRequest request, Error *error);
void recorder_free(Recorder *recorder);

#endif
