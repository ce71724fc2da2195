/* The executor's side of a replay: where the rest of it tells the observer, and counts the work. */
#ifndef CPU_OBSERVED_H
#define CPU_OBSERVED_H

#include "cpu/machine.h"
#include "cpu/mirror.h"

enum { RECENT_REGIONS = 32 };
/* An AccessEvent's offsets have 32 bits, so a larger buffer is told of in parts. */
#define MAX_WINDOW_BYTES ((uint64_t)1 << 31)

/* The state of one replay. */
struct Observation {
    const ReplayRequest *request;
    Mirror mirror;
    Region recent[RECENT_REGIONS]; /* of the mirror, each where the op that reached it will look */
    uint64_t work;                 /* so far: see ReplayBudget */
    uint64_t requests; /* the accesses of warps so far, which numbers AccessEvent.request */
    NumberMap row_labels, stack_labels; /* see label_rows.c */
    uint64_t work_at_first_fault;       /* 0 until a lane has strayed */
    ReplayEnd end; /* REPLAY_WHOLE until the replay itself finds a reason to stop */
};

static inline Observer *observer_of(const Grid *grid) {
    return grid->observation->request->observer;
}

/* For the running call of `warp`. */
static inline WarpEvent observed_event(Warp *warp, const Op *op, Lanes lanes) {
    const OpNote *note = frame_note(warp->frame, op);
    const PtxLocation *line = note->line;
    for (const Frame *frame = warp->frame; !line && frame->caller; frame = frame->caller)
        line = frame_note(frame->caller, frame->call)->line;
    return (WarpEvent){&warp->block->observed, warp->index,   lanes, warp->live, warp->strayed,
                       note->instruction,      op->statement, line,  warp,       op};
}

/* observed.c */
/* Puts handlers that tell the observer in front of a decoded kernel's own. */
bool observed_interpose(DecodedKernel *program);
/* Counts `work` and the observer's own. False if the replay must stop, or has. */
bool observed_charge(Warp *warp, uint64_t work);
/* Where a handler goes on once an observer may have marked a value: see marks.c. */
const Op *observed_next(Warp *warp, const Op *next);
/* Notes lanes whose fault is passed over, as the checker will pass over it. */
void observed_stray(Warp *warp, Lanes lanes);
/* For a trap or a failed assertion: the lanes stray, and exit. */
const Op *observed_end_lanes(Warp *warp, const Op *op, Lanes lanes);
void observed_launch_began(Grid *grid);
/* Chooses which of the grid's blocks this is. */
void observed_block_began(Grid *grid, Block *block);
void observed_deadlock(Block *block);
void observed_stop(Grid *grid, ReplayEnd end);

/* observed_access.c: the handler in front of a load, a store or an atomic. */
Handler *observed_access_handler(void);

/* marks.c */
/* Moves the warp's marks as `op` is about to move values, and tells of those that it uses. */
void marks_step(Warp *warp, const Op *op, Lanes lanes);
/* Brings the marks of what was offered to a shuffle to the lanes that have read it. */
void marks_shuffle(Warp *warp, const Op *op, Lanes lanes, const uint8_t *sources);

#endif
