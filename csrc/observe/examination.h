/* Examining one launch for races and misused barriers: the observer that feeds the detector and the
 * rules for barriers, and the replays that it takes. */
#ifndef OBSERVE_EXAMINATION_H
#define OBSERVE_EXAMINATION_H

#include "cpu/replayer.h"
#include "observe/detector.h"
#include "observe/grid_barrier.h"

/* Zero it, and set `uses`, `detector.is_strict`, `detector.sites.is_tritons` and
 * `grid_barrier.address`. */
typedef struct {
    Watcher watcher;
    const CheckUse *uses; /* what the rewrite knows of the kernel's loads */
    Detector detector;
    Misuses misuses;
    GridBarrier grid_barrier;

    uint64_t most_blocks; /* that the budget could pay for */
    Arena arena;
} Examination;

/* Replays the launch, more than once if the detector asks for that. It sets the request's observer.
 * The outcome is the last replay's, with the work of all; REPLAY_STOPPED means that a table was
 * full. Whatever the outcome, `detector.races` and `misuses` hold what was found. */
ReplayOutcome examination_run(Examination *examination, Replayer *replayer, CpuModule *module,
                              ReplayRequest request, Error *error);

void examination_free(Examination *examination);

#endif
