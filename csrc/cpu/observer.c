/* The operations of an observer that cares for nothing. */
#include "cpu/observer.h"

#define IGNORE(name, Subject)                                                                      \
    static void ignore_##name(Observer *self, Subject subject) {                                   \
        (void)self, (void)subject;                                                                 \
    }
IGNORE(launch, const ObservedLaunch *)
IGNORE(block, ObservedBlock *)
IGNORE(access, const AccessEvent *)
IGNORE(warp, const WarpEvent *)
IGNORE(barrier, const BarrierEvent *)
IGNORE(meeting, const MeetingEvent *)
IGNORE(copies, const CopiesEvent *)
IGNORE(mbarrier, const MbarrierEvent *)

static void ignore_passing(Observer *self, ObservedBlock *block, uint32_t id, uint32_t waiting,
                           uint32_t live) {
    (void)self, (void)block, (void)id, (void)waiting, (void)live;
}

static void ignore_allocation(Observer *self, Address start, size_t size) {
    (void)self, (void)start, (void)size;
}

/* The rest are only called for marks, taps and labels, which an observer has to ask for. */
const ObserverOps observer_idle = {
    .launch_began = ignore_launch,
    .block_began = ignore_block,
    .block_ended = ignore_block,
    .access = ignore_access,
    .fence = ignore_warp,
    .barrier = ignore_barrier,
    .barrier_passed = ignore_passing,
    .meeting = ignore_meeting,
    .copies = ignore_copies,
    .mbarrier = ignore_mbarrier,
    .allocated = ignore_allocation,
    .freeing = ignore_warp,
};
