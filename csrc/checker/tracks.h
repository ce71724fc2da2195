/* The host's side of a launch's footprint: it gives allocations tracks for the twin to mark
 * (rewrite/layout.h), and afterwards reads and wipes them. */
#ifndef CHECKER_TRACKS_H
#define CHECKER_TRACKS_H

#include "checker/shadow.h"

/* Zeroed but for `shadows`, it is ready. */
typedef struct {
    Shadows *shadows;
    VEC(Allocation *) followed; /* in this launch */
    uint64_t launches;

    /* GPU only, and made on first use: cukernels/checker/tracks.cu, and what it writes to. */
    BackendKernel kernel;
    DeviceBlock counters;
    struct TrackRun *runs;
    bool is_odd; /* which of the two counters is next */
} Tracker;

void tracks_begin(Tracker *tracker);
/* The launch may reach this allocation. One for which there is no room gets a gap instead. */
bool tracks_follow(Tracker *tracker, const Launch *launch, Allocation *allocation, Error *error);
/* All 0 for an allocation that has none. */
CheckTracks tracks_of(const Allocation *allocation);

/* The first goes just behind the twin, and the second comes once both have ended. */
bool tracks_enqueue(Tracker *tracker, Error *error);
void tracks_collect(Tracker *tracker, Footprint *footprint);

void tracks_close(Tracker *tracker);

#endif
