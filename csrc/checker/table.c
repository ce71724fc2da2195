/* Only kernels that load pointers need the table, and it is made again only where something has
 * changed. */
#include "checker/table.h"

#include "checker/tracks.h"
#include "checker/views.h"

static bool shadows_overlap(const Allocation *array, Range range) {
    const Shadow *shadow = shadow_of(array);
    return !shadow->is_marked && shadow->range.start < range.end && range.start < shadow->range.end;
}

static bool inherit(Table *table, Shadow *united, Allocation *array, Error *error) {
    Shadow *own = shadow_of(array);
    if (own->state == SHADOW_WHOLE) return true;
    Allocation heir = {own->range, .kind = ALLOCATION_FOREIGN, .checked = united};
    united->writes.is_forgotten = true;
    return shadow_copy(table->shadows, allocation_span(&heir), shadow_span(array), error);
}

bool table_unite_foreign(Table *table, Allocation *allocation, Error *error) {
    Range own = shadow_of(allocation)->range, all = own;
    Shadow *united = NULL;
    table->has_united = true;
    VEC_EACH(other, &table->foreign) {
        if (!shadows_overlap(*other, own)) continue;
        Shadow *shadow = shadow_of(*other);
        if (shadow->range.start < all.start) all.start = shadow->range.start;
        if (shadow->range.end > all.end) all.end = shadow->range.end;
        if (!united && shadow->state != SHADOW_WHOLE) united = shadow;
    }
    bool is_wide_enough =
        united && united->range.start == all.start && united->range.end == all.end;
    if (is_wide_enough)
        united->references++;
    else if (!(united = shadow_new(all.start, all.end, SHADOW_WHOLE, error)))
        return false;
    bool done = true;
    VEC_EACH(other, &table->foreign)
        if (done && shadows_overlap(*other, own) && shadow_of(*other) != united)
            done = inherit(table, united, *other, error);
    VEC_EACH(other, &table->foreign)
        if (done && shadows_overlap(*other, own)) shadow_share(table->shadows, *other, united);
    shadow_release(table->shadows, united);
    return done;
}

/* Until one has been forgotten, all are wholly written, and there is nothing to share. */
bool table_add_foreign(Table *table, Allocation *allocation, Error *error) {
    if (!VEC_PUSH(&table->foreign, allocation)) return error_no_memory(error);
    if (!table->has_united || table_unite_foreign(table, allocation, error)) return true;
    table->foreign.count--;
    return false;
}

void table_remove_foreign(Table *table, const Allocation *allocation) {
    size_t at = table->foreign.count - 1;
    while (table->foreign.items[at] != allocation) at--;
    VEC_REMOVE(&table->foreign, at);
}

Allocation *table_allocation_at(const Table *table, Address address) {
    Allocation *found = ledger_find(&table->shadows->device->ledger, address);
    if (found) return found;
    VEC_EACH(foreign, &table->foreign)
        if (views_hold(*foreign, address) &&
            (!found || allocation_size(*foreign) > allocation_size(found)))
            found = *foreign;
    return found;
}

/* As is_ambiguous in cukernels/checker/origins.cuh. */
bool table_is_ambiguous(const Table *table, const Allocation *found, Address pointer) {
    CheckView view;
    bool skips = views_describe(found, &view);
    VEC_EACH(foreign, &table->foreign) {
        Range own = found->range, other = (*foreign)->range;
        if (found->kind != ALLOCATION_FOREIGN || !views_hold(*foreign, pointer)) continue;
        bool is_same = other.start == own.start && other.end == own.end &&
                       views_describe(*foreign, &view) == skips;
        if (!is_same && (skips || other.start < own.start || other.end > own.end)) return true;
    }
    return false;
}

bool table_describe(Table *table, Span span, bool is_closed, CheckObject *object, Error *error) {
    Allocation *allocation = span.allocation;
    bool is_constant = allocation && allocation->kind == ALLOCATION_CONSTANT;
    *object = (CheckObject){.bounds.begin = span.start,
                            .size = span.size,
                            .space = is_constant ? CHECK_CONSTANT : CHECK_GLOBAL,
                            .is_freed = allocation && allocation->freed};
    if (object->is_freed) return true;
    if (!is_closed && !is_constant) object->bounds.end = span.start + span.size;
    if (allocation) object->tracks = tracks_of(allocation);
    if (!allocation || is_constant) return true;
    object->holds_structs = shadow_of(allocation)->holds_structs;
    return shadow_cells(table->shadows, allocation, &object->bounds.cells, error);
}

/* The lowest live allocation or freed remains that ends after `address`. */
static Span next_span(const Ledger *ledger, Address address) {
    Range *live = ranges_from(&ledger->live, address),
          *freed = ranges_from(&ledger->remains, address);
    if (freed && (!live || freed->start < live->start))
        return (Span){((Remains *)freed)->allocation, freed->start, freed->end - freed->start};
    return live ? allocation_span((Allocation *)live) : (Span){0};
}

static Address end_of(const CheckObject *object) {
    return object->bounds.begin + object->size;
}

static size_t count_ending_by(const Table *table, Address address) {
    size_t low = 0, high = table->objects.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (end_of(&table->objects.items[middle]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const Table *table, size_t at, Address address) {
    return at < table->objects.count &&
           address - table->objects.items[at].bounds.begin < table->objects.items[at].size;
}

const CheckObject *table_object_at(const Table *table, Address address, const CheckObject *last) {
    size_t at = last ? (size_t)(last - table->objects.items) + (address >= end_of(last)) : 0;
    if (!holds(table, at, address)) at = count_ending_by(table, address);
    return holds(table, at, address) ? &table->objects.items[at] : NULL;
}

/* Making cells is a change as well, but only where it is being made anyway. */
static bool describe_stale(Table *table, Error *error) {
    const Ledger *ledger = &table->shadows->device->ledger;
    table->fresh.count = 0;
    for (Span span = next_span(ledger, table->shadows->changed.from);
         span.allocation && span.start < table->shadows->changed.to;
         span = next_span(ledger, span.start + span.size)) {
        CheckObject object;
        if (!table_describe(table, span, table->is_closed, &object, error)) return false;
        if (!VEC_PUSH(&table->fresh, object)) return error_no_memory(error);
    }
    return true;
}

/* Replaces the stale objects. Those from `*first` to `*last` then differ from the device's. */
static bool rebuild(Table *table, size_t *first, size_t *last, Error *error) {
    size_t from = count_ending_by(table, table->shadows->changed.from),
           to = count_ending_by(table, table->shadows->changed.to);
    to += to < table->objects.count &&
          table->objects.items[to].bounds.begin < table->shadows->changed.to;
    if (from < to)
        shadow_note_change(table->shadows, table->objects.items[from].bounds.begin,
                           end_of(&table->objects.items[to - 1]));
    if (!describe_stale(table, error)) return false;
    size_t added = table->fresh.count, count = table->objects.count - (to - from) + added;
    if (count > CHECK_MAX_OBJECTS / 2)
        return error_set(error, ERROR_UNSUPPORTED, "the checker is limited to %d allocations",
                         CHECK_MAX_OBJECTS / 2);
    if (!VEC_RESERVE(&table->objects, count + 1)) return error_no_memory(error);
    if (to != from + added) VEC_SHIFT(&table->objects, to, from + added);
    if (added) memcpy(table->objects.items + from, table->fresh.items, added * sizeof(CheckObject));
    table->objects.count = count;
    *first = from;
    *last = to == from + added ? to : count;
    return true;
}

static bool upload(Table *table, size_t first, size_t last, Error *error) {
    size_t step = sizeof(CheckObject), bytes = table->objects.count * step;
    if (bytes > table->on_device.size) {
        first = 0;
        last = table->objects.count;
        if (!pool_reserve(table->shadows->pool, &table->on_device, 2 * bytes, error)) return false;
    }
    for (size_t i = first; i < last; i++)
        table->objects.items[i].bounds.origin = table->on_device.address + i * step;
    if (first == last) return true;
    return DEVICE_CALL(table->shadows->device, error, write,
                       table->on_device.address + first * step, table->objects.items + first,
                       (last - first) * step);
}

bool table_update(Table *table, bool is_closed, Error *error) {
    if (is_closed != table->is_closed) shadow_note_change(table->shadows, 0, UINT64_MAX);
    table->is_closed = is_closed;
    if (!table->shadows->changed.to) return true;
    size_t first = 0, last = 0;
    table->updates++;
    bool is_updated = rebuild(table, &first, &last, error) && upload(table, first, last, error);
    table->shadows->changed.from = 0;
    table->shadows->changed.to = is_updated ? 0 : UINT64_MAX;
    return is_updated;
}

void table_free(Table *table) {
    VEC_FREE(&table->objects);
    VEC_FREE(&table->fresh);
    VEC_FREE(&table->foreign);
}
