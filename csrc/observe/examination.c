/* Handing each event of a replay to those that want it. */
#include "observe/examination.h"

/* Starting again is cheap while this little work has been done. */
enum { CHEAP_WORK = 1 << 19, LEAST_WORK_OF_BLOCK = 16 };

typedef struct {
    DetectedBlock *detected;
    Arrivals arrivals;
    uint32_t grid_arrivals;
} BlockState;

static Examination *examination_of(Observer *observer) {
    return (Examination *)observer;
}

static BlockState *state_of(const ObservedBlock *block) {
    return block->state;
}

static void launch_began(Observer *observer, const ObservedLaunch *launch) {
    Examination *self = examination_of(observer);
    detector_begin(&self->detector, launch, self->uses, self->most_blocks);
    observer->taps = &self->detector.sites.uses[USE_OF_POINTER];
    misuses_free(&self->misuses);
    self->misuses.block_warps = launch->block_warps;
    grid_barrier_begin(&self->grid_barrier, launch->shape);
}

/* The detector's part of a block, or NULL once it has stopped. */
static DetectedBlock *detected(Observer *observer, const ObservedBlock *block) {
    return examination_of(observer)->watcher.reason ? NULL : state_of(block)->detected;
}

static Detector *detector_of(Observer *observer) {
    return &examination_of(observer)->detector;
}

static void block_began(Observer *observer, ObservedBlock *block) {
    Examination *self = examination_of(observer);
    if (!block->state) {
        block->state = arena_alloc(&self->arena, 1, sizeof(BlockState));
        if (!watcher_has_memory(&self->watcher, block->state)) return;
        state_of(block)->detected = detector_new_block(&self->detector);
    }
    state_of(block)->arrivals = (Arrivals){0};
    state_of(block)->grid_arrivals = 0;
    DetectedBlock *part = detected(observer, block);
    if (part) detector_begin_block(&self->detector, part, block->serial);
}

static void block_ended(Observer *observer, ObservedBlock *block) {
    DetectedBlock *part = detected(observer, block);
    grid_barrier_block_ended(&examination_of(observer)->grid_barrier, block->serial,
                             state_of(block)->grid_arrivals);
    if (part) detector_end_block(detector_of(observer), part);
}

static void access(Observer *observer, const AccessEvent *event) {
    DetectedBlock *part = detected(observer, event->at.block);
    Examination *self = examination_of(observer);
    self->detector.may_restart = observer->work_done < CHEAP_WORK;
    if (grid_barrier_is_reached(&self->grid_barrier, event)) {
        GridEvent deed = grid_barrier_access(
            &self->grid_barrier, &state_of(event->at.block)->grid_arrivals, event, &self->misuses);
        if (part) detector_grid(&self->detector, part, &event->at, deed);
    } else if (part) {
        detector_access(&self->detector, part, event);
    }
}

static void fence(Observer *observer, const WarpEvent *event) {
    DetectedBlock *part = detected(observer, event->block);
    if (part) detector_fence(detector_of(observer), part, event);
}

static void barrier(Observer *observer, const BarrierEvent *event) {
    DetectedBlock *part = detected(observer, event->at.block);
    misuses_barrier(&examination_of(observer)->misuses, &state_of(event->at.block)->arrivals,
                    event);
    if (part && !event->is_stuck) detector_barrier(detector_of(observer), part, event);
}

static void barrier_passed(Observer *observer, ObservedBlock *block, uint32_t id, uint32_t waiting,
                           uint32_t live) {
    DetectedBlock *part = detected(observer, block);
    state_of(block)->arrivals.first[id] = (Party){0};
    if (part) detector_barrier_passed(detector_of(observer), part, id, waiting, live);
}

static void meeting(Observer *observer, const MeetingEvent *event) {
    DetectedBlock *part = detected(observer, event->at.block);
    misuses_meeting(&examination_of(observer)->misuses, event);
    if (part && event->synchronises && !event->is_stuck)
        detector_syncwarp(detector_of(observer), part, event);
}

static void copies(Observer *observer, const CopiesEvent *event) {
    DetectedBlock *part = detected(observer, event->at.block);
    if (part) copies_group(detector_of(observer), part, event);
}

static void mbarrier(Observer *observer, const MbarrierEvent *event) {
    DetectedBlock *part = detected(observer, event->at.block);
    if (event->missing || event->is_broken)
        misuses_endless_phase(&examination_of(observer)->misuses, event);
    if (part) detector_mbarrier(detector_of(observer), part, event);
}

static void allocated(Observer *observer, Address start, size_t size) {
    if (!examination_of(observer)->watcher.reason)
        detector_allocated(detector_of(observer), start, size);
}

static void freeing(Observer *observer, const WarpEvent *event) {
    DetectedBlock *part = detected(observer, event->block);
    if (part) detector_freeing(detector_of(observer), part, event);
}

static void mark_used(Observer *observer, const WarpEvent *event, uint32_t tag) {
    DetectedBlock *part = detected(observer, event->block);
    if (tag & MISUSE_TAG)
        misuses_value_used(&examination_of(observer)->misuses, event, tag);
    else if (part)
        detector_load_used(detector_of(observer), part, event, tag);
}

static void tapped(Observer *observer, const WarpEvent *event) {
    DetectedBlock *part = detected(observer, event->block);
    if (part) narrowing_note_pointer(detector_of(observer), part, event);
}

/* It gives no labels, so none are joined. */
static const ObserverOps operations = {
    .launch_began = launch_began,
    .block_began = block_began,
    .block_ended = block_ended,
    .access = access,
    .fence = fence,
    .barrier = barrier,
    .barrier_passed = barrier_passed,
    .meeting = meeting,
    .copies = copies,
    .mbarrier = mbarrier,
    .allocated = allocated,
    .freeing = freeing,
    .mark_used = mark_used,
    .tapped = tapped,
};

static bool wants_another(Examination *self, ReplayEnd end) {
    Detector *detector = &self->detector;
    if (end == REPLAY_FAILED || self->watcher.reason == STOP_NO_MEMORY) return false;
    if (self->watcher.reason == STOP_TO_RESTART) return true;
    if (detector->doubts != DOUBTS_LEARNING) return false;
    detector->doubts = DOUBTS_SETTLED;
    return detector->used_lanes.count > 0;
}

ReplayOutcome examination_run(Examination *self, Replayer *replayer, CpuModule *module,
                              ReplayRequest request, Error *error) {
    self->detector.watcher = self->misuses.watcher = &self->watcher;
    self->most_blocks = request.budget.hard / LEAST_WORK_OF_BLOCK + 1;
    request.observer = &self->watcher.observer;
    ReplayOutcome outcome = {0};
    uint64_t work = 0;
    do {
        self->watcher = (Watcher){.observer.ops = &operations};
        self->detector.watches_all = work > CHEAP_WORK;
        outcome = replayer_run(replayer, module, &request, error);
        work += outcome.work;
        ReplayBudget *budget = &request.budget; /* only one replay may stretch it */
        budget->hard =
            budget->hard - budget->soft > outcome.work ? budget->hard - outcome.work : budget->soft;
    } while (wants_another(self, outcome.end));
    misuses_finish(&self->misuses);
    outcome.work = work;
    if (self->watcher.reason == STOP_TABLE_FULL && outcome.end == REPLAY_WHOLE)
        outcome.end = REPLAY_STOPPED;
    if (self->watcher.reason == STOP_DEADLOCK) {
        error_set(error, ERROR_TIME_LIMIT,
                  "deadlock: a block has ended without the grid's sync(), "
                  "at which the others wait");
        outcome.end = REPLAY_DEADLOCKED;
    }
    return watcher_outcome(&self->watcher, outcome, error);
}

void examination_free(Examination *self) {
    detector_free(&self->detector);
    misuses_free(&self->misuses);
    arena_free(&self->arena);
}
