/* One checked launch, as launch.c hands it from step to step. */
#ifndef CHECKER_CHECKED_LAUNCH_H
#define CHECKER_CHECKED_LAUNCH_H

#include "checker/checker.h"
#include "checker/parts.h"

typedef struct {
    Checker *checker;
    const Launch *launch;
    const Twin *twin;
    Trace *trace;       /* or NULL */
    DeviceBlock traced; /* where the twin lists its accesses for that */
    StackRoom stack;
    bool needs_table, has_boundary, has_full_heap;
    bool has_loose_bounds; /* an argument has those of a whole allocation of another library's */
    bool deserves_better;  /* more is proven of it than its twin takes for granted */
    uint64_t started;      /* once it has its twin, in nanoseconds */
    CheckSummary summary;
    uint64_t dynamic_reach; /* how far its faults went into dynamic shared memory */
} CheckedLaunch;

#endif
