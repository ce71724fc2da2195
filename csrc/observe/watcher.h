/* An Observer with the reason why it has stopped its replay. The parts of an observer share one,
 * and after a stop they only have to stay safe until the current event is over. */
#ifndef OBSERVE_WATCHER_H
#define OBSERVE_WATCHER_H

#include "cpu/replayer.h"

typedef enum {
    STOP_NONE,
    STOP_NO_MEMORY,
    STOP_TABLE_FULL, /* the detector stops, or it would forget order; the replay goes on */
    STOP_TO_RESTART, /* it has learnt something that it should have known from the start */
    STOP_DEADLOCK,   /* blocks wait for one that has ended */
} StopReason;

typedef struct {
    Observer observer;
    StopReason reason;
} Watcher;

static inline void watcher_stop(Watcher *watcher, StopReason reason) {
    if (!watcher->reason || reason == STOP_NO_MEMORY ||
        (reason == STOP_DEADLOCK && watcher->reason == STOP_TABLE_FULL))
        watcher->reason = reason;
    watcher->observer.wants_stop = watcher->reason != STOP_TABLE_FULL;
}

/* Returns `allocated`, having stopped if that is false. */
static inline bool watcher_has_memory(Watcher *watcher, bool allocated) {
    if (!allocated) watcher_stop(watcher, STOP_NO_MEMORY);
    return allocated;
}

/* A replay's outcome, made a failure if its observer lacked memory. */
static inline ReplayOutcome watcher_outcome(const Watcher *watcher, ReplayOutcome outcome,
                                            Error *error) {
    if (watcher->reason != STOP_NO_MEMORY) return outcome;
    error_no_memory(error);
    outcome.end = REPLAY_FAILED;
    return outcome;
}

#endif
