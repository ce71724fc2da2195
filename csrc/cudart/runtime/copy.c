/* Which copies and memsets the runtime accepts, and the likely cause of a bad pointer in one. */
#include "cudart/runtime/copy.h"

#include "checker/checker.h"
#include "cudart/runtime/host_bounds.h"
#include "cudart/runtime/kernel.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/report.h"

enum {
    NEAR_SIZES = 8,             /* how far a stray pointer may lie from a buffer, in its sizes */
    MAX_ELEMENT_BYTES = 1024,   /* of a buffer whose index has wrapped */
    LOWEST_WRAPPED = -(1 << 16) /* and that index */
};

enum { MAX_LISTED_ROWS = 4096 };

/* An end of a copy, as the ledger knows it. */
typedef struct {
    Pitched shape;
    bool is_target;
    Span span; /* from its first byte to its last; no allocation for ordinary host memory */
} End;

static const char *role_of(const End *end) {
    return end->is_target ? "destination" : "source";
}

static bool is_on_device(const End *end) {
    return rows_are_on_device((PitchedSpan){.span = end->span});
}

/* SIZE_MAX if that overflows. */
static size_t reach_of(Pitched shape, Extent3 extent) {
    size_t rows, layers, reach;
    bool overflows = __builtin_mul_overflow(extent.height - 1, shape.row_pitch, &rows) ||
                     __builtin_mul_overflow(extent.depth - 1, shape.layer_pitch, &layers) ||
                     __builtin_add_overflow(rows, layers, &reach) ||
                     __builtin_add_overflow(reach, extent.width, &reach);
    return overflows ? SIZE_MAX : reach;
}

static End locate(const App *app, Pitched shape, Extent3 extent, bool is_target) {
    Address start = (uintptr_t)shape.start;
    Span span = {ledger_find(&app->device->ledger, start), start, reach_of(shape, extent)};
    return (End){shape, is_target, span};
}

static bool blame(App *app, MisuseCause cause, const End *end, const Allocation *allocation) {
    app->misuse.finding.access = end->is_target ? "write" : "read";
    app->misuse.finding.size = end->span.size;
    return app_blame(app, cause, allocation, end->span.start);
}

/* The buffer that ends a little before `address`, or starts a little after it; or NULL. */
static const Allocation *nearest_buffer(const App *app, Address address) {
    const Allocation *nearest = NULL;
    uint64_t least = UINT64_MAX;
    for (const Allocation *live = app->device->ledger.oldest; live; live = live->newer) {
        uint64_t distance =
            address < live->range.start ? live->range.start - address : address - live->range.end;
        if (live->kind != ALLOCATION_DEVICE || distance >= least ||
            distance / NEAR_SIZES >= allocation_size(live))
            continue;
        nearest = live;
        least = distance;
    }
    return nearest;
}

/* An unsigned 32-bit index of -k lands (2^32 - k) elements into a buffer. Gives the buffer for
 * which that leads to `address` with the smallest k, and sets `*index` to -k; or else NULL. */
static const Allocation *wrapped_buffer(const App *app, Address address, int64_t *index) {
    const Allocation *found = NULL;
    *index = LOWEST_WRAPPED;
    for (const Allocation *live = app->device->ledger.oldest; live; live = live->newer) {
        uint64_t offset = address - live->range.start, element_bytes = (offset >> 32) + 1;
        if (element_bytes > MAX_ELEMENT_BYTES || offset % element_bytes) continue;
        int64_t own = (int64_t)(offset / element_bytes) - ((int64_t)1 << 32);
        if (own <= *index) continue;
        found = live;
        *index = own;
    }
    return found;
}

/* An end that should be on the device is in no buffer. If the host can read it, the program has
 * confused the two sides; if not, its arithmetic has left the buffer that it began in. */
static bool refuse_stranger(App *app, const End *end, const End *other) {
    Address address = end->span.start;
    Misuse *misuse = &app->misuse;
    if ((misuse->other = app_variable_name(app, end->shape.start)))
        return blame(app, MISUSE_END_PLACEHOLDER, end, NULL);
    if (app_host_can_read(address)) {
        if (other && is_on_device(other)) misuse->other = other->span.allocation->name;
        return blame(app, misuse->other ? MISUSE_END_SWAPPED : MISUSE_END_STRANGER, end, NULL);
    }
    const Allocation *origin = wrapped_buffer(app, address, &misuse->index);
    if (origin) return blame(app, MISUSE_END_WRAPPED, end, origin);
    origin = nearest_buffer(app, address);
    return blame(app, origin ? MISUSE_END_OUTSIDE : MISUSE_END_STRANGER, end, origin);
}

/* The runtime trusts the address over the direction, unless it is told to find a device there. */
static bool admit(App *app, const End *end, const End *other, Extent3 extent, bool needs_device) {
    const Allocation *allocation = end->span.allocation;
    if (allocation) {
        if (end->span.size <= allocation->range.end - end->span.start) return true;
        app->misuse.is_pitched = extent.height > 1 || extent.depth > 1;
        return blame(app, MISUSE_END_OVERRUNS, end, allocation);
    }
    if (!end->span.start) return blame(app, MISUSE_END_NULL, end, NULL);
    const Allocation *freed = app_find_freed(app, end->span.start);
    if (freed) return blame(app, MISUSE_END_FREED, end, freed);
    return !needs_device || refuse_stranger(app, end, other);
}

static bool check_pitch(App *app, const End *end, Extent3 extent, RuntimeCode code) {
    if (extent.width <= end->shape.row_pitch) return true;
    app_fail(app, code, "its rows of %zu bytes are longer than the %s's pitch, %zu.", extent.width,
             role_of(end), end->shape.row_pitch);
    return app_hint(app, "A pitch is the bytes from one row to the next; for an ordinary array it "
                         "is the width.");
}

static PitchedSpan rows_of(const End *end) {
    return (PitchedSpan){end->span, end->shape.row_pitch, end->shape.layer_pitch};
}

/* Too many rows are noted as the first of them, and then as a stretch of which some bytes are. */
static void leave_footprint(App *app, const End *end, Extent3 extent) {
    TouchKind kind = end->is_target ? TOUCH_WRITES : TOUCH_READS;
    PitchedSpan rows = rows_of(end);
    size_t count = rows_are_dense(rows, extent) ? 0 : extent.height * extent.depth;
    for (size_t row = 0; row < count && row < MAX_LISTED_ROWS; row++)
        footprint_add(&app->footprint, rows_one(rows, extent, row).span, kind);
    if (!count) footprint_add(&app->footprint, end->span, kind);
    if (count > MAX_LISTED_ROWS) footprint_add(&app->footprint, end->span, kind | TOUCH_UNSURE);
}

/* Before the end is used, which may be at another address. The checker follows the host's memory
 * only where that is managed. */
static bool use_end(App *app, End *end, Extent3 extent, EventKind call) {
    Allocation *allocation = end->span.allocation;
    report_use(app, allocation, end->is_target ? USE_WRITTEN : USE_READ);
    leave_footprint(app, end, extent);
    if (end->is_target && allocation && allocation->managed && app->device->checker &&
        !checker_wrote(app->device->checker, end->span, call, app->site, &app->error))
        return false;
    end->span.start = guard_way_in(&app->guards, end->span, end->is_target);
    return true;
}

static bool admit_copy(App *app, const CopyWork *copy, End *target, End *source) {
    Extent3 extent = copy->extent;
    Direction direction = copy->direction;
    if (!device_ready(app->device, &app->error)) return false;
    if ((unsigned)direction > INFERRED) {
        app_fail(app, CODE_INVALID_DIRECTION, "%d is not a direction.", direction);
        return app_hint(app, "The size comes before the direction.");
    }
    if (extent_is_empty(extent)) return true;
    *target = locate(app, copy->target, extent, true);
    *source = locate(app, copy->source, extent, false);
    RuntimeCode bad_pitch = extent.height > 1 ? CODE_INVALID_PITCH : CODE_INVALID_VALUE;
    bool both = direction == DEVICE_TO_DEVICE;
    return check_pitch(app, target, extent, bad_pitch) &&
           check_pitch(app, source, extent, bad_pitch) &&
           admit(app, target, source, extent, both || direction == HOST_TO_DEVICE) &&
           admit(app, source, target, extent, both || direction == DEVICE_TO_HOST);
}

/* Only a graph asks this, and unlike a stream it takes no empty copy. */
static bool check_copy(App *app, const void *work) {
    End target = {0}, source = {0};
    if (extent_is_empty(((const CopyWork *)work)->extent))
        return app_fail(app, CODE_INVALID_VALUE, "a graph cannot copy 0 bytes.");
    return admit_copy(app, work, &target, &source);
}

static bool is_hosts_alone(const End *end) {
    return !end->span.allocation || (!is_on_device(end) && !end->span.allocation->managed);
}

/* An asynchronous copy blocks too, if it ends in pageable memory or is the host's work alone. */
static bool copy_blocks(const CopyWork *copy, const End *target, const End *source) {
    if (!copy->is_async) return !is_on_device(target) || !is_on_device(source);
    return !target->span.allocation || (is_hosts_alone(target) && is_hosts_alone(source));
}

/* No kernel may ever be given a pinned buffer, so messages learn its element from its copies. */
static void share_element(const End *end, const End *other) {
    Allocation *own = end->span.allocation;
    size_t size = other->span.allocation ? other->span.allocation->element.size : 0;
    if (own && size && !is_on_device(end) && !own->element.size && allocation_size(own) % size == 0)
        own->element.size = size;
}

/* Cuts a copy down to what its ends in ordinary host memory can take. False if nothing is left. */
static bool fit_host(App *app, CopyWork *copy, End *target, End *source) {
    if (!target->span.allocation) app_fit_host_end(app, rows_of(target), true, &copy->extent);
    if (!source->span.allocation) app_fit_host_end(app, rows_of(source), false, &copy->extent);
    target->span.size = reach_of(target->shape, copy->extent);
    source->span.size = reach_of(source->shape, copy->extent);
    return !extent_is_empty(copy->extent);
}

/* Unwritten managed bytes stay so on the device, and are reported on their way to the host. In
 * other managed memory the host might mend them unseen. */
static bool follow_managed(App *app, const End *target, const End *source, Extent3 extent) {
    Checker *checker = app->device->checker;
    if (!checker || !source->span.allocation || !source->span.allocation->managed ||
        !rows_are_dense(rows_of(source), extent) || !rows_are_dense(rows_of(target), extent))
        return true;
    if (is_on_device(target))
        return checker_copied(checker, target->span, source->span, app->site, &app->error);
    return !is_hosts_alone(target) || checker_read(checker, source->span, app->site, &app->error);
}

static bool run_copy(App *app, const void *work) {
    CopyWork fitted = *(const CopyWork *)work, *copy = &fitted;
    End target = {0}, source = {0};
    if (!admit_copy(app, copy, &target, &source)) return false;
    if (extent_is_empty(copy->extent) || !fit_host(app, copy, &target, &source)) return true;
    bool uses_host = !is_on_device(&target) || !is_on_device(&source);
    if (uses_host && !device_synchronize(app->device, 0, &app->error)) return false;
    share_element(&target, &source);
    share_element(&source, &target);
    app->blocks = copy_blocks(copy, &target, &source);
    End to = target, from = source;
    return use_end(app, &from, copy->extent, EVENT_COPY) &&
           use_end(app, &to, copy->extent, EVENT_COPY) &&
           rows_copy(app->device, rows_of(&to), rows_of(&from), copy->extent, app->site,
                     &app->error) &&
           follow_managed(app, &target, &source, copy->extent);
}

const TaskType copy_type = {TASK_COPY, run_copy, check_copy, NULL};

CopyWork copy_of_bytes(void *target, const void *source, size_t size, Direction direction) {
    return (CopyWork){{target, size, 0}, {source, size, 0}, {size, 1, 1}, .direction = direction};
}

bool copy_of_symbol(App *app, const SymbolCopy *request, CopyWork *copy) {
    Allocation *variable = app_variable(app, request->symbol);
    if (!variable) return false;
    size_t offset = request->offset, size = request->size;
    Direction direction = request->direction,
              usual = request->is_to_symbol ? HOST_TO_DEVICE : DEVICE_TO_HOST;
    if (direction != usual && direction != DEVICE_TO_DEVICE && direction != INFERRED) {
        app_fail(app, CODE_INVALID_DIRECTION,
                 "its direction does not suit %s, which is on the device.", variable->name);
        return app_hint(app, "Leave the direction out.");
    }
    End end = {.is_target = request->is_to_symbol,
               .span = {variable, variable->range.start + offset, size}};
    if (offset > allocation_size(variable) || size > allocation_size(variable) - offset) {
        app->misuse.is_symbol = true;
        return blame(app, MISUSE_END_OVERRUNS, &end, variable);
    }
    void *place = (void *)(uintptr_t)end.span.start, *other = (void *)request->other;
    *copy = request->is_to_symbol ? copy_of_bytes(place, other, size, direction)
                                  : copy_of_bytes(other, place, size, direction);
    return true;
}

static bool admit_set(App *app, const SetWork *set, End *target) {
    if (!device_ready(app->device, &app->error)) return false;
    if (extent_is_empty(set->extent)) return true;
    *target = locate(app, set->target, set->extent, true);
    return check_pitch(app, target, set->extent, CODE_INVALID_VALUE) &&
           admit(app, target, NULL, set->extent, true);
}

static bool check_set(App *app, const void *work) {
    End target = {0};
    return admit_set(app, work, &target);
}

static bool run_set(App *app, const void *work) {
    const SetWork *set = work;
    End target = {0};
    if (!admit_set(app, set, &target)) return false;
    if (extent_is_empty(set->extent)) return true;
    if (!is_on_device(&target) && !device_synchronize(app->device, 0, &app->error)) return false;
    app->blocks = !set->is_async && !is_on_device(&target);
    return use_end(app, &target, set->extent, EVENT_MEMSET) &&
           rows_set(app->device, rows_of(&target), set->value, set->extent, app->site, &app->error);
}

const TaskType set_type = {TASK_MEMSET, run_set, check_set, NULL};

bool app_check_managed(App *app, const void *start, size_t size) {
    Extent3 extent = {size, 1, 1};
    End end = locate(app, (Pitched){start, size, 0}, extent, false);
    if (!admit(app, &end, NULL, extent, false)) return false;
    if (app_memory_type(app, start) == MEMORY_MANAGED) return true;
    app_fail(app, CODE_INVALID_VALUE, "%p is not managed memory.", start);
    return app_hint(app, "This call is only for memory from cudaMallocManaged.");
}
