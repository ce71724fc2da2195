/* The handlers that stand in front of a replayed kernel's own, and the count of its work. */
#include "cpu/observed.h"

#include "base/shape.h"
#include "ptx/effects.h"

/* What ops cost beyond the 1 of each, in about the time of a simple one. */
enum { WORK_OF_HANDLER = 4, WORK_OF_SCALAR_LANE = 2, WORK_OF_HEAP_LANE = 16 };
enum { WORK_OF_DIVISION = 4, WORK_OF_MATHS_LIBRARY = 48 };
/* Made-up values may keep a loop going, and a thread that was ended may be waited for. */
enum { MAX_WORK_AFTER_FAULT = 1 << 26 };
enum { BLOCKS_TO_FINISH = 2, SCOUTS = 6 };

void observed_stop(Grid *grid, ReplayEnd end) {
    if (!grid->stopped) grid->observation->end = end;
    grid->stopped = true;
}

void observed_stray(Warp *warp, Lanes lanes) {
    Observation *observation = warp->grid->observation;
    warp->strayed |= lanes;
    if (!observation->work_at_first_fault) observation->work_at_first_fault = observation->work;
}

const Op *observed_end_lanes(Warp *warp, const Op *op, Lanes lanes) {
    observed_stray(warp, lanes);
    return call_exit(warp, op, lanes);
}

/* It comes out of the warp's fuel too, so that no warp has the whole budget to itself. */
bool observed_charge(Warp *warp, uint64_t work) {
    Grid *grid = warp->grid;
    Observation *observation = grid->observation;
    const ReplayRequest *request = observation->request;
    work += request->observer->work;
    request->observer->work = 0;
    observation->work += work;
    request->observer->work_done = observation->work;
    warp->fuel -= (int64_t)work;
    if (request->observer->wants_stop) observed_stop(grid, REPLAY_STOPPED);
    if (observation->work > request->budget.soft &&
        (warp->grid->blocks_ended >= BLOCKS_TO_FINISH || observation->work > request->budget.hard))
        observed_stop(grid, REPLAY_OVER_BUDGET);
    if (observation->work_at_first_fault &&
        observation->work - observation->work_at_first_fault > MAX_WORK_AFTER_FAULT)
        observed_stop(grid, REPLAY_FAULTED);
    return !grid->stopped;
}

const Op *observed_next(Warp *warp, const Op *next) {
    if (warp->grid->stopped) return NULL;
    if (!next || !warp->mark_count) return next;
    warp_park(warp, (Strand){next, warp->frame, warp->active, .state = STRAND_READY});
    return NULL;
}

static uint64_t extra_work(const Op *op) {
    switch (op->statement->opcode) {
    case PTX_OP_SIN:
    case PTX_OP_COS:
    case PTX_OP_LG2:
    case PTX_OP_EX2:
    case PTX_OP_TANH: return WORK_OF_MATHS_LIBRARY;
    default: return ptx_has_trait(op->statement, PTX_DIVIDES) ? WORK_OF_DIVISION : 0;
    }
}

static const Op *run_slow(Warp *warp, const Op *op, Lanes lanes) {
    uint64_t work =
        op->role == OP_SCALAR ? WORK_OF_SCALAR_LANE * (uint64_t)__builtin_popcount(lanes) : 0;
    if (!observed_charge(warp, WORK_OF_HANDLER + work + extra_work(op))) return NULL;
    return frame_note(warp->frame, op)->run(warp, op, lanes);
}

static const Op *run_slow_rows(Warp *warp, const Op *op, Lanes lanes) {
    return observed_charge(warp, extra_work(op)) ? warp_run_rows(warp, op, lanes) : NULL;
}

static const Op *run_call(Warp *warp, const Op *op, Lanes lanes) {
    bool may_allocate = warp->grid->program->uses_heap;
    uint64_t work = may_allocate ? WORK_OF_HEAP_LANE * (uint64_t)__builtin_popcount(lanes) : 0;
    return observed_charge(warp, work) ? run_slow(warp, op, lanes) : NULL;
}

static const Op *run_fence(Warp *warp, const Op *op, Lanes lanes) {
    Observer *observer = observer_of(warp->grid);
    WarpEvent event = observed_event(warp, op, lanes);
    observer->ops->fence(observer, &event);
    return run_slow(warp, op, lanes);
}

static void tell_barrier(Warp *warp, const Op *op, Lanes lanes, bool is_stuck) {
    Observer *observer = observer_of(warp->grid);
    BarrierEvent event = barrier_describe(warp, op, lanes);
    event.at = observed_event(warp, op, lanes);
    event.is_stuck = is_stuck;
    if (event.id < CPU_BARRIERS) observer->ops->barrier(observer, &event);
}

static const Op *run_barrier(Warp *warp, const Op *op, Lanes lanes) {
    tell_barrier(warp, op, lanes, false);
    return run_slow(warp, op, lanes);
}

void observed_deadlock(Block *block) {
    EACH_BIT(index, block->live) {
        Warp *warp = &block->warps[index];
        for (uint32_t at = 0; at < warp->strand_count; at++) {
            const Strand *strand = &warp->strands[at];
            warp_use_frame(warp, strand->frame);
            if (strand->state == STRAND_AT_BARRIER)
                tell_barrier(warp, strand->op, strand->lanes, true);
            else
                collective_tell_stuck(warp, strand->op, strand->lanes);
        }
    }
    block->warps->grid->observation->end = REPLAY_DEADLOCKED;
}

static Handler *handler_for(const Op *op) {
    if (!op->run) return extra_work(op) ? run_slow_rows : NULL;
    switch ((OpRole)op->role) {
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC: return observed_access_handler();
    case OP_FENCE: return run_fence;
    case OP_BARRIER: return run_barrier;
    case OP_SHUFFLE:
    case OP_COLLECTIVE: return collective_run_observed;
    case OP_CALL: return run_call;
    default: return op->flow == FLOW_NEXT ? run_slow : op->run;
    }
}

bool observed_interpose(DecodedKernel *program) {
    if (!program_interpose(program, handler_for)) return false;
    VEC_EACH(routine, &program->routines) {
        const PtxLocation *location = NULL, *line = NULL;
        for (size_t index = 0; index < routine->ops.count; index++) {
            const Op *op = &routine->ops.items[index];
            if (op->statement->location != location) {
                location = op->statement->location;
                const PtxLocation *users = ptx_user_location(location);
                if (users) line = users;
            }
            routine->notes[index].line = line;
            if (!op_reaches_memory(op) && op->role != OP_FETCH && op->role != OP_FENCE &&
                op->role != OP_BARRIER)
                continue;
            routine->notes[index].instruction = (uint32_t)program->instructions.count;
            if (!VEC_PUSH(&program->instructions, op->statement)) return false;
        }
    }
    return true;
}

uint64_t observed_input(const WarpEvent *event, unsigned lane) {
    return warp_get(event->running, event->op->slots[event->op->outputs], lane);
}

/* A tap stays in the decoded kernel, whose later replays may have an observer that wants none. */
static const Op *run_tapped(Warp *warp, const Op *op, Lanes lanes) {
    Observer *observer = observer_of(warp->grid);
    WarpEvent event = observed_event(warp, op, lanes);
    if (observer->taps) observer->ops->tapped(observer, &event);
    return (frame_note(warp->frame, op)->run ? run_slow : run_slow_rows)(warp, op, lanes);
}

/* Of the ops that one statement has become, the first has its inputs. */
static void place_taps(const DecodedKernel *program, const NumberMap *taps) {
    VEC_EACH(routine, &program->routines)
        VEC_EACH(op, &routine->ops) {
            bool is_first = op == routine->ops.items || op[-1].statement != op->statement;
            if (is_first && op->inputs && op->flow == FLOW_NEXT &&
                number_map_get(taps, (uintptr_t)op->statement))
                op->run = run_tapped;
        }
}

void observed_launch_began(Grid *grid) {
    Observer *observer = observer_of(grid);
    const DecodedKernel *program = grid->program;
    ObservedLaunch launch = {grid->observation->request->shape,
                             grid->block_warps,
                             grid->shared_bytes,
                             {program->instructions.items, program->instructions.count},
                             {program->shared.items, program->shared.count}};
    observer->ops->launch_began(observer, &launch);
    if (observer->taps && observer->taps->count) place_taps(program, observer->taps);
    if (observer->wants_stop) observed_stop(grid, REPLAY_STOPPED);
}

/* Stores the numbers of the blocks that start first, ascending, and returns how many they are. */
static unsigned find_scouts(Dim3 grid, uint64_t scouts[SCOUTS]) {
    uint64_t total = dim3_volume(grid);
    const uint64_t wanted[SCOUTS] = {0, 1, grid.x, (uint64_t)grid.x * grid.y, total - 2, total - 1};
    unsigned count = 0;
    for (unsigned index = 0; index < SCOUTS; index++) {
        /* In a grid of one row or plane, the next row or plane is none. */
        bool is_new = wanted[index] < total && (!count || wanted[index] > scouts[count - 1]);
        if (is_new) scouts[count++] = wanted[index];
    }
    return count;
}

/* Which block starts after `serial` others. */
static uint64_t number_after(Leaders leaders, uint64_t serial) {
    if (serial < leaders.count) return leaders.items[serial];
    uint64_t number = serial - leaders.count;
    VEC_EACH(leader, &leaders) number += *leader <= number;
    return number;
}

static uint64_t number_after_scouts(Dim3 grid, uint64_t serial) {
    uint64_t scouts[SCOUTS];
    return number_after((Leaders){scouts, find_scouts(grid, scouts)}, serial);
}

Dim3 observed_block_index(Dim3 grid, uint64_t serial) {
    return dim3_coordinates(number_after_scouts(grid, serial), grid);
}

void observed_block_began(Grid *grid, Block *block) {
    Observer *observer = observer_of(grid);
    const Leaders *leaders = grid->observation->request->leaders;
    uint64_t serial = grid->blocks_started;
    block->observed.number =
        leaders ? number_after(*leaders, serial) : number_after_scouts(grid->values->grid, serial);
    grid->next_block = dim3_coordinates(block->observed.number, grid->values->grid);
    observer->ops->block_began(observer, &block->observed);
    if (observer->wants_stop) observed_stop(grid, REPLAY_STOPPED);
}
