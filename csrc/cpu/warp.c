/* Running one warp. Of its ready strands, the one in the deepest call and then at the lowest rank
 * runs, until it catches up with another and joins it. A strand that runs for long yields to the
 * others, so every lane makes progress whatever the rest wait for. */
#include <stdarg.h>
#include <stdio.h>

#include "cpu/labels.h"
#include "cpu/observed.h"
#include "cpu/vector.h"

enum { FULL_FUEL = 1 << 18 };

void warp_start(Warp *warp) {
    const Routine *kernel = warp->grid->program->routines.items;
    uint32_t threads = warp->grid->block_threads - warp->index * WARP_SIZE;
    warp->live = threads >= WARP_SIZE ? ALL_LANES : (1u << threads) - 1;
    warp->fuel = FULL_FUEL;
    warp->polled = warp->last_polled = 0;
    warp->frame = NULL;
    warp->strayed = warp->mark_count = 0;
    if (warp->grid->observation) warp->grid->observation->work += kernel->ops.count;
    warp->grid->work += kernel->ops.count;
    Frame *frame = call_enter(warp, kernel->ops.items, kernel, warp->live, 0);
    if (frame)
        warp_park(warp, (Strand){kernel->ops.items, frame, warp->live, .state = STRAND_READY});
}

const Op *warp_yield(Warp *warp, const Op *op, Lanes lanes) {
    warp_divert(warp, op, lanes);
    warp_park(warp, (Strand){op + 1, warp->frame, lanes, .state = STRAND_YIELDED});
    return NULL;
}

bool warp_spend(Warp *warp, int64_t ops) {
    warp->grid->work += (uint64_t)ops;
    if (warp->grid->observation) warp->grid->observation->work += (uint64_t)ops;
    warp->fuel -= ops;
    if (warp->fuel > 0) return false;
    warp->fuel = FULL_FUEL;
    grid_watch_clock(warp->grid);
    return true;
}

const Op *warp_fault(Warp *warp, const Op *op, unsigned lane, Status status, const char *format,
                     ...) {
    Grid *grid = warp->grid;
    const WarpValues *values = warp_values(warp);
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    ptx_error(grid->error, ERROR_CUDA, op->statement,
              "%s, in thread (%u,%u,%u) of block (%u,%u,%u)", cause, values->thread[0][lane],
              values->thread[1][lane], values->thread[2][lane], values->block[0], values->block[1],
              values->block[2]);
    grid->error->status = status;
    grid->error->sticky = status_is_sticky(status);
    grid->stopped = true;
    return NULL;
}

/* An op with no line of the user's takes that of the one before it, or else its caller's. */
static const PtxLocation *user_line(const Frame *frame, const Op *op) {
    for (; frame; op = frame->call, frame = frame->caller) {
        const Op *ops = frame->routine->ops.items;
        for (ptrdiff_t index = op - ops; index >= 0; index--) {
            const PtxLocation *line = ptx_user_location(ops[index].statement->location);
            if (line) return line;
        }
    }
    return NULL;
}

void warp_name_line(const Warp *warp, Error *error) {
    if (!warp->strand_count) return;
    const Strand *last = &warp->strands[warp->strand_count - 1];
    const PtxLocation *line = user_line(last->frame, last->op);
    if (!line) return;
    error->file = line->file;
    error->line = line->line;
    error_append(error, ", while it was at %s:%u", line->file, line->line);
}

/* Lanes that have exited may be written freely. The rest keep their values unless in `lanes`. */
static inline void compute_rows(const Warp *warp, const Op *op, Lanes lanes) {
    void *result = warp_row(warp, op->slots[0]);
    const void *a = warp_row(warp, op->slots[1]), *b = warp_row(warp, op->slots[2]),
               *c = warp_row(warp, op->slots[3]);
    if (lanes == warp->live) {
        op->rows(result, a, b, c);
    } else {
        Grid *grid = warp->grid;
        Lanes chosen = lanes;
        op->rows(grid->scratch, a, b, c);
        grid->program->select[slot_kind(op->slots[0])](result, grid->scratch, result, &chosen);
    }
}

const Op *warp_run_rows(Warp *warp, const Op *op, Lanes lanes) {
    compute_rows(warp, op, lanes);
    return op + 1;
}

/* What a replay does before each op, to follow values. */
typedef void Follower(Warp *warp, const Op *op, Lanes lanes);

/* The executor's inner loop. Runs the active lanes until they park or reach `stop_rank`. */
static ALWAYS_INLINE void run_strand(Warp *warp, const Op *op, uint32_t stop_rank,
                                     Follower *follow) {
    do {
        Lanes holds = op->guard == SLOT_TRUE ? ALL_LANES : *(Lanes *)warp_row(warp, op->guard);
        Lanes lanes = warp->active & (holds ^ op->guard_flip);
        if (follow) follow(warp, op, lanes);
        if (!lanes)
            op++;
        else if (!op->run)
            compute_rows(warp, op++, lanes);
        else if (!(op = op->run(warp, op, lanes)))
            return;
    } while (op->rank < stop_rank);
    warp_park(warp, (Strand){op, warp->frame, warp->active, .state = STRAND_READY});
}

static bool runs_before(const Strand *a, const Strand *b) {
    if (a->frame->depth != b->frame->depth) return a->frame->depth > b->frame->depth;
    return a->op->rank < b->op->rank;
}

static const Strand *first_ready(const Warp *warp) {
    const Strand *best = NULL;
    for (const Strand *strand = warp->strands; strand < warp->strands + warp->strand_count;
         strand++)
        if (strand->state == STRAND_READY && (!best || runs_before(strand, best))) best = strand;
    return best;
}

/* Takes all ready lanes at `op` off the list. Returns the rank of the next ones in that call. */
static uint32_t activate(Warp *warp, const Op *op, Frame *frame) {
    uint32_t stop_rank = UINT32_MAX, kept = 0;
    warp->active = 0;
    warp_use_frame(warp, frame);
    for (uint32_t index = 0; index < warp->strand_count; index++) {
        const Strand *strand = &warp->strands[index];
        bool near = strand->state == STRAND_READY && strand->frame == frame;
        if (near && strand->op == op) {
            warp->active |= strand->lanes;
            continue;
        }
        if (near && strand->op->rank < stop_rank) stop_rank = strand->op->rank;
        if (kept++ != index) warp->strands[kept - 1] = *strand;
    }
    warp->strand_count = kept;
    return stop_rank;
}

static bool wake_yielded(Warp *warp) {
    bool any = false;
    for (Strand *strand = warp->strands; strand < warp->strands + warp->strand_count; strand++) {
        if (strand->state != STRAND_YIELDED) continue;
        strand->state = STRAND_READY;
        any = true;
    }
    return any;
}

bool warp_take_turn(Warp *warp) {
    for (const Strand *strand; !warp->grid->stopped && (strand = first_ready(warp));) {
        const Op *op = strand->op;
        uint32_t stop_rank = activate(warp, op, strand->frame);
        if (warp->mark_count || labels_are_on(warp))
            run_strand(warp, op, stop_rank, warp->mark_count ? marks_step : labels_step);
        else
            run_strand(warp, op, stop_rank, NULL);
        if (warp->at_collective) collective_release(warp);
    }
    return wake_yielded(warp);
}
