/* A replay's loads, stores and atomics. Before the op's own handler runs, this sorts its lanes by
 * buffer, mirrors what they reach, tells the observer, and takes out those that would fault. */
#include "cpu/observed.h"
#include "cpu/vector.h"

enum { WORK_OF_BUFFER = 6, WORK_OF_SKIP = 64 }; /* in about the time of a simple op */
enum { WATCHED_TESTS = 128 };                   /* of an mbarrier, in vain: see is_stale_test */

static bool fail(Grid *grid) {
    observed_stop(grid, REPLAY_FAILED);
    return false;
}

/* The window around a lane's address, which may be the first that reaches its allocation. */
static ALWAYS_INLINE bool find_window(Warp *warp, const Op *op, Address address,
                                      AccessWindow *window) {
    Grid *grid = warp->grid;
    Region *recent = &grid->observation->recent[(uintptr_t)op / 16 % RECENT_REGIONS];
    if (op->space == PTX_GLOBAL && address - recent->start < recent->size) {
        *window = (AccessWindow){PTX_GLOBAL, recent->start, recent->size, recent->host, recent};
        return true;
    }
    *window = access_window(warp, op, address);
    if (window->region && window->region->fetched) *recent = *window->region;
    if (window->space != PTX_GLOBAL || window->region) return true;
    if (!mirror_reach(&grid->observation->mirror, address, grid->error)) return fail(grid);
    *window = access_window(warp, op, address);
    return true;
}

/* The rest of `measure`, for a warp that is not whole or does not all fit. */
static ALWAYS_INLINE Lanes measure_some(Lanes lanes, uint32_t last, AccessEvent *event) {
    static const Lanes bits[] = LANE_BITS;
    const uint32_t *offsets = event->offsets;
    uint32_t odd = event->size - 1, lowest = UINT32_MAX, highest = 0;
    Lanes inside = 0;
    EACH_LANE(lane) {
        uint32_t offset = offsets[lane];
        uint32_t fits = -(uint32_t)((offset <= last) & !(offset & odd) & !!(lanes & bits[lane]));
        inside |= bits[lane] & fits;
        lowest = (offset | ~fits) < lowest ? offset | ~fits : lowest;
        highest = (offset & fits) > highest ? offset & fits : highest;
    }
    event->lowest = lowest;
    event->highest = highest;
    return inside;
}

/* Fills in the offsets from `base` and their range, and returns the lanes whose access is aligned
 * and starts no later than `last`. */
static ALWAYS_INLINE Lanes measure(const Warp *warp, const Op *op, Lanes lanes, Address base,
                                   uint32_t last, AccessEvent *event) {
    Slot slot = op->slots[op->outputs];
    const void *row = warp_row(warp, slot);
    uint64_t shift = op->offset - base;
    uint32_t *offsets = event->offsets, odd = event->size - 1, lowest = UINT32_MAX, highest = 0;
    uint64_t any_bits = 0;
    if (slot_kind(slot) == ROW_32) {
        uint32_t any_low_bits = 0;
        EACH_LANE(lane)
            any_low_bits |= offsets[lane] = LANE_OF(const uint32_t, row) + (uint32_t)shift;
        any_bits = any_low_bits;
    } else {
        EACH_LANE(lane) {
            any_bits |= LANE_OF(const uint64_t, row) + shift;
            offsets[lane] = (uint32_t)LANE_OF(const uint64_t, row) + (uint32_t)shift;
        }
        if (any_bits >> 32)
            EACH_LANE(lane)
                offsets[lane] |= -(uint32_t)((LANE_OF(const uint64_t, row) + shift) >> 32 != 0);
    }
    if (lanes != ALL_LANES || any_bits >> 32 || any_bits & odd)
        return measure_some(lanes, last, event);
    EACH_LANE(lane) {
        lowest = offsets[lane] < lowest ? offsets[lane] : lowest;
        highest = offsets[lane] > highest ? offsets[lane] : highest;
    }
    event->lowest = lowest;
    event->highest = highest;
    return highest <= last ? lanes : measure_some(lanes, last, event);
}

static bool fetch_pages(Grid *grid, const Region *region, const AccessEvent *event, Lanes lanes) {
    Address lowest = event->base + event->lowest, highest = event->base + event->highest;
    if (highest - lowest < MIRROR_PAGE_BYTES && !mirror_lacks(region, lowest) &&
        !mirror_lacks(region, highest))
        return true;
    EACH_BIT(lane, lanes) {
        Address address = event->base + event->offsets[lane];
        if (mirror_lacks(region, address) &&
            !mirror_fetch(&grid->observation->mirror, region, address, grid->error))
            return fail(grid);
    }
    return true;
}

/* A long wait at an mbarrier shows an observer nothing new, and would use up the budget. */
static bool is_stale_test(const Warp *warp, const Op *op) {
    return warp->block->vain_tests > WATCHED_TESTS && op->role == OP_LOAD &&
           op->statement->opcode == PTX_OP_MBARRIER;
}

static bool is_carried_out(const Warp *warp, const Op *op) {
    return !warp->grid->observation->request->moves_nothing || op->space == PTX_PARAM;
}

/* Serves those of `lanes` that are in the same window as the first, and returns them. */
static ALWAYS_INLINE Lanes serve(Warp *warp, const Op *op, Lanes lanes, Lanes asked) {
    Address address = access_address(warp, op, first_lane(lanes));
    AccessWindow window;
    AccessEvent event;
    event.size = (uint32_t)op->size * op->count;
    if (!find_window(warp, op, address, &window) || address - window.start >= window.size) return 0;
    uint64_t skipped = (address - window.start) & -MAX_WINDOW_BYTES, room = window.size - skipped;
    if (room > MAX_WINDOW_BYTES) room = MAX_WINDOW_BYTES;
    if (room < event.size) return 0;
    Address base = window.start + skipped;
    Lanes inside = measure(warp, op, lanes, base, (uint32_t)(room - event.size), &event);
    if (!inside || (window.space != PTX_SHARED && window.space != PTX_GLOBAL)) return inside;

    if (is_stale_test(warp, op)) return inside;

    event.space = window.space;
    event.writes = op->role != OP_LOAD;
    event.is_constant = memory_in_zone(&warp->grid->machine->memory, address, ZONE_CONSTANTS);
    event.request = warp->grid->observation->requests;
    event.asked = asked;
    if (event.writes || window.space == PTX_GLOBAL) warp->block->vain_tests = 0;
    event.buffer = window.region ? window.start : 0;
    event.base = window.region ? base : 0;
    event.memory = window.host + skipped;
    if (window.region && window.region->fetched && is_carried_out(warp, op) &&
        !fetch_pages(warp->grid, window.region, &event, inside))
        return 0;
    event.at = observed_event(warp, op, inside);
    Observer *observer = observer_of(warp->grid);
    observer->ops->access(observer, &event);
    return inside;
}

/* What they would have read is zero. */
static void skip(Warp *warp, const Op *op, Lanes lanes) {
    for (unsigned index = 0; index < op->outputs; index++)
        warp_set_lanes(warp, op->slots[index], lanes, 0);
    observed_stray(warp, lanes);
}

static ALWAYS_INLINE const Op *run_access(Warp *warp, const Op *op, Lanes lanes) {
    Mirror *mirror = &warp->grid->observation->mirror;
    Lanes valid = 0;
    uint64_t work = 0;
    warp->grid->observation->requests++;
    for (Lanes left = lanes; left && !warp->grid->stopped;) {
        Lanes served = serve(warp, op, left, lanes);
        work += served ? WORK_OF_BUFFER : WORK_OF_SKIP;
        valid |= served;
        left &= (left - 1) & ~served;
    }
    work += mirror_take_work(mirror);
    if (!observed_charge(warp, work)) return NULL;
    if (valid && is_carried_out(warp, op) && !frame_note(warp->frame, op)->run(warp, op, valid))
        return NULL;
    if (valid != lanes) skip(warp, op, lanes & ~valid);
    return observed_next(warp, op + 1);
}

DEFINE_VARIANTS(const Op *, run_observed, (Warp * warp, const Op *op, Lanes lanes),
                return run_access(warp, op, lanes);)

Handler *observed_access_handler(void) {
    static Handler *const handlers[VECTOR_VARIANTS] = VARIANTS(run_observed);
    return handlers[vector_variant()];
}

void observed_operand(const AccessEvent *event, unsigned lane, void *bytes) {
    const Op *op = event->at.op;
    for (unsigned index = 0; index < op->count; index++) {
        uint64_t value = warp_get(event->at.running, op->slots[op->outputs + 1 + index], lane);
        memcpy((char *)bytes + (size_t)index * op->size, &value, op->size);
    }
}
