/* The live allocations, what is left of freed ones, and the ring of recent events. */
#include "device/ledger.h"

#include <inttypes.h>
#include <stdio.h>

/* Both lists run from `oldest` to `newest` through each node's `older` and `newer`. */
#define LIST_APPEND(oldest, newest, node)                                                          \
    do {                                                                                           \
        (node)->older = (newest);                                                                  \
        (node)->newer = NULL;                                                                      \
        *((newest) ? &(newest)->newer : &(oldest)) = (node);                                       \
        (newest) = (node);                                                                         \
    } while (0)
#define LIST_UNLINK(oldest, newest, node)                                                          \
    do {                                                                                           \
        *((node)->older ? &(node)->older->newer : &(oldest)) = (node)->newer;                      \
        *((node)->newer ? &(node)->newer->older : &(newest)) = (node)->older;                      \
    } while (0)

Allocation *allocation_retain(Allocation *allocation) {
    allocation->references++;
    return allocation;
}

void allocation_release(Allocation *allocation) {
    if (!allocation || --allocation->references) return;
    VEC_EACH(leftover, &allocation->leftovers) free(leftover->name);
    VEC_FREE(&allocation->leftovers);
    free(allocation->advice);
    free(allocation);
}

/* One block holds the record, its name and its element's description. */
static Allocation *copy_of(const Allocation *model, const char *name) {
    const Element *element = &model->element;
    size_t name_bytes = strlen(name) + 1, padding_bytes = element->padding ? element->size : 0;
    size_t dtype_bytes = element->dtype ? strlen(element->dtype) + 1 : 0;
    Allocation *copy = calloc(1, sizeof *copy + name_bytes + dtype_bytes + padding_bytes);
    if (!copy) return NULL;
    char *tail = (char *)(copy + 1);
    copy->range = (Range){.start = model->range.start, .end = model->range.end};
    copy->kind = model->kind;
    copy->managed = model->managed;
    copy->has_own_pages = model->has_own_pages;
    copy->registered = model->registered;
    copy->allocated_at = model->allocated_at;
    copy->references = 1;
    copy->name = memcpy(tail, name, name_bytes);
    copy->element = (Element){element->size, .rows = element->rows};
    if (dtype_bytes) copy->element.dtype = memcpy(tail + name_bytes, element->dtype, dtype_bytes);
    if (padding_bytes)
        copy->element.padding =
            memcpy(tail + name_bytes + dtype_bytes, element->padding, padding_bytes);
    return copy;
}

static void forget_remains(Ledger *ledger, Remains *remains) {
    ranges_remove(&ledger->remains, &remains->range);
    LIST_UNLINK(ledger->oldest_remains, ledger->newest_remains, remains);
    ledger->remains_count--;
    allocation_release(remains->allocation);
    free(remains);
}

/* Remains only make messages better, so a lack of host memory just forgets them. */
static void remember_remains(Ledger *ledger, Allocation *allocation, Address start, Address end) {
    Remains *remains = start < end ? malloc(sizeof *remains) : NULL;
    if (!remains) return;
    *remains = (Remains){.range = {.start = start, .end = end},
                         .allocation = allocation_retain(allocation)};
    ranges_insert(&ledger->remains, &remains->range);
    LIST_APPEND(ledger->oldest_remains, ledger->newest_remains, remains);
    if (++ledger->remains_count > LEDGER_MAX_REMAINS)
        forget_remains(ledger, ledger->oldest_remains);
}

static void note_leftover(Allocation *heir, Range overlap, const Allocation *freed) {
    Leftover leftover = {overlap.start - heir->range.start, overlap.end - overlap.start,
                         strdup(freed->name), freed->freed_at};
    if (!leftover.name || !VEC_PUSH(&heir->leftovers, leftover)) free(leftover.name);
}

/* Turns the remains under a new allocation into its leftovers; what sticks out stays remains. */
static void inherit(Ledger *ledger, Allocation *heir) {
    Address start = heir->range.start, end = heir->range.end;
    for (Range *next; (next = ranges_from(&ledger->remains, start)) && next->start < end;) {
        Range old = *next;
        Allocation *freed = allocation_retain(((Remains *)next)->allocation);
        forget_remains(ledger, (Remains *)next);
        note_leftover(heir,
                      (Range){.start = old.start > start ? old.start : start,
                              .end = old.end < end ? old.end : end},
                      freed);
        remember_remains(ledger, freed, old.start, start);
        remember_remains(ledger, freed, end, old.end);
        allocation_release(freed);
    }
}

static bool has_own_addresses(const Allocation *allocation) {
    return allocation->kind != ALLOCATION_FOREIGN && allocation_size(allocation);
}

Allocation *ledger_add(Ledger *ledger, const Allocation *model) {
    char unnamed[32];
    if (!model->name) snprintf(unnamed, sizeof unnamed, "buffer%" PRIu64, ledger->last_unnamed + 1);
    Allocation *allocation = copy_of(model, model->name ? model->name : unnamed);
    if (!allocation) return NULL;
    ledger->last_unnamed += !model->name;
    allocation->id = ++ledger->last_id;
    LIST_APPEND(ledger->oldest, ledger->newest, allocation);
    if (has_own_addresses(allocation)) {
        inherit(ledger, allocation);
        ranges_insert(&ledger->live, &allocation->range);
    }
    return allocation;
}

void ledger_remove(Ledger *ledger, Allocation *allocation, Site site) {
    allocation->freed = true;
    allocation->freed_at = site;
    LIST_UNLINK(ledger->oldest, ledger->newest, allocation);
    if (has_own_addresses(allocation)) ranges_remove(&ledger->live, &allocation->range);
    if (allocation_is_owned(allocation))
        remember_remains(ledger, allocation, allocation->range.start, allocation->range.end);
    allocation_release(allocation);
}

static Range *range_at(const RangeSet *set, Address address) {
    Range *range = ranges_from(set, address);
    return range && range->start <= address ? range : NULL;
}

Allocation *ledger_find(const Ledger *ledger, Address address) {
    return (Allocation *)range_at(&ledger->live, address);
}

Allocation *ledger_find_freed(const Ledger *ledger, Address address) {
    Remains *remains = (Remains *)range_at(&ledger->remains, address);
    return remains ? remains->allocation : NULL;
}

static void release_buffers(const Event *event) {
    for (size_t i = 0; i < EVENT_MAX_BUFFERS && event->buffers[i]; i++)
        allocation_release(event->buffers[i]);
}

void ledger_record(Ledger *ledger, const Event *event) {
    if (ledger->events.count < LEDGER_MAX_EVENTS && !VEC_PUSH(&ledger->events, (Event){0})) return;
    Event *slot = &ledger->events.items[ledger->event_count++ % LEDGER_MAX_EVENTS];
    for (size_t i = 0; i < EVENT_MAX_BUFFERS && event->buffers[i]; i++)
        allocation_retain(event->buffers[i]);
    release_buffers(slot);
    *slot = *event;
}

void ledger_record_span(Ledger *ledger, EventKind kind, Span subject, Allocation *other,
                        Site site) {
    ledger_record(ledger, &(Event){.kind = kind,
                                   .site = site,
                                   .address = subject.start,
                                   .size = subject.size,
                                   .buffers = {subject.allocation, other}});
}

const Event *ledger_event(const Ledger *ledger, uint64_t index) {
    if (index >= ledger->event_count || ledger->event_count - index > ledger->events.count)
        return NULL;
    return &ledger->events.items[index % LEDGER_MAX_EVENTS];
}

const char *ledger_intern(Ledger *ledger, const char *string) {
    return map_intern(&ledger->interned, &ledger->strings, string);
}

void ledger_free(Ledger *ledger) {
    while (ledger->oldest) ledger_remove(ledger, ledger->oldest, (Site){0});
    while (ledger->oldest_remains) forget_remains(ledger, ledger->oldest_remains);
    VEC_EACH(event, &ledger->events) release_buffers(event);
    VEC_FREE(&ledger->events);
    map_free(&ledger->interned);
    arena_free(&ledger->strings);
    *ledger = (Ledger){0};
}
