/* A byte for each page says what should protect it, and what does. */
#include "cudart/runtime/guard.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

enum { MAX_FIRST_WRITES = 256 };      /* faults that writing a whole allocation may take */
enum { BACK_DOOR_BYTES = 256 << 10 }; /* a longer copy is better off with the pinned pages */

typedef enum { OPEN, READ_ONLY, CLOSED } Level;

typedef struct {
    uint8_t claimed : 2, actual : 2; /* Levels */
    uint8_t is_unwritten : 1, is_given_up : 1;
} Page;

/* Pages, by their numbers. */
typedef struct {
    size_t first, end;
} Pages;

struct Guard {
    Range range;
    Allocation *allocation;
    Pages claimed, changed; /* each spans all such pages */
    size_t holders;
    char *back_door; /* a second mapping of the same pages, made on first use; or MAP_FAILED */
    Guard *next_unsettled;
    Page pages[];
};

/* Only for `Guards.all`. Everything else is used by one thread at a time, as the App is. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static _Atomic uint64_t changes;

uint64_t guard_changes(void) {
    return changes;
}

static size_t page_bytes(void) {
    return (size_t)getpagesize();
}

static Pages pages_of(const Guard *guard, Address start, Address end) {
    if (start < guard->range.start) start = guard->range.start;
    if (end > guard->range.end) end = guard->range.end;
    if (start >= end) return (Pages){0};
    return (Pages){(start - guard->range.start) / page_bytes(),
                   (end - 1 - guard->range.start) / page_bytes() + 1};
}

static Pages pages_in(Span span) {
    const Guard *guard = span.allocation ? span.allocation->guard : NULL;
    return guard ? pages_of(guard, span.start, span.start + span.size) : (Pages){0};
}

static Pages all_pages(const Guard *guard) {
    return pages_of(guard, 0, UINT64_MAX);
}

static void include(Pages *all, Pages more) {
    if (more.first < all->first || !all->end) all->first = more.first;
    if (more.end > all->end) all->end = more.end;
}

static void unsettle(Guards *guards, Guard *guard, Pages pages) {
    if (!pages.end) return;
    if (!guard->changed.end) {
        guard->next_unsettled = guards->unsettled;
        guards->unsettled = guard;
    }
    include(&guard->changed, pages);
}

static bool protect(Guard *guard, Pages pages, Level level) {
    static const int rights[] = {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE};
    for (size_t i = pages.first; i < pages.end; i++) guard->pages[i].actual = level;
    changes++;
    return !mprotect((void *)(uintptr_t)(guard->range.start + pages.first * page_bytes()),
                     (pages.end - pages.first) * page_bytes(), rights[level]);
}

/* Registered memory shares its outer pages with whatever the program keeps beside it. */
bool guard_add(Guards *guards, Allocation *allocation, bool is_unwritten) {
    Range own = allocation->range, range = {.start = round_up(own.start, page_bytes())};
    range.end = allocation->registered ? own.end / page_bytes() * page_bytes()
                                       : round_up(own.end, page_bytes());
    if (guards->is_off || range.start >= range.end) return true;
    size_t count = (range.end - range.start) / page_bytes();
    Guard *guard = calloc(sizeof *guard + count * sizeof(Page), 1);
    if (!guard) return false;
    guard->range = range;
    guard->allocation = allocation;
    allocation->guard = guard;
    for (size_t i = 0; is_unwritten && i < count; i++) guard->pages[i].is_unwritten = true;
    if (is_unwritten) unsettle(guards, guard, all_pages(guard));
    pthread_rwlock_wrlock(&lock);
    ranges_insert(&guards->all, &guard->range);
    pthread_rwlock_unlock(&lock);
    guards->count++;
    return true;
}

static void open_wholly(Guard *guard) {
    protect(guard, all_pages(guard), OPEN);
}

void guard_remove(Guards *guards, Allocation *allocation) {
    Guard *guard = allocation->guard;
    if (!guard) return;
    open_wholly(guard);
    Guard **link = &guards->unsettled;
    while (*link && *link != guard) link = &(*link)->next_unsettled;
    if (*link) *link = guard->next_unsettled;
    pthread_rwlock_wrlock(&lock);
    ranges_remove(&guards->all, &guard->range);
    pthread_rwlock_unlock(&lock);
    guards->count--;
    if (guard->back_door && guard->back_door != MAP_FAILED)
        munmap(guard->back_door, guard->range.end - guard->range.start);
    allocation->guard = NULL;
    free(guard);
}

/* It takes no lock, and so serves in a forked child. */
void guard_turn_off(Guards *guards) {
    guards->is_off = true;
    for (Range *at = ranges_from(&guards->all, 0); at; at = ranges_from(&guards->all, at->end))
        open_wholly((Guard *)at);
}

Allocation *guard_find(const Guards *guards, Address start, size_t size) {
    if (!guards->count || !size || pthread_rwlock_rdlock(&lock)) return NULL;
    const Range *next = ranges_from(&guards->all, start);
    bool meets = next && (next->start <= start || next->start - start < size);
    Allocation *found = meets ? ((const Guard *)next)->allocation : NULL;
    pthread_rwlock_unlock(&lock);
    return found;
}

bool guard_covers(Span span) {
    const Guard *guard = span.allocation->guard;
    return guard && guard->range.start <= span.start && span.start + span.size <= guard->range.end;
}

bool guard_has_claim(Span span, bool writes) {
    const Guard *guard = span.allocation->guard;
    Pages pages = pages_in(span);
    for (size_t i = pages.first; i < pages.end; i++)
        if (guard->pages[i].claimed < (writes ? CLOSED : READ_ONLY)) return false;
    return true;
}

void guard_claim(Guards *guards, Span span, bool writes) {
    Guard *guard = span.allocation->guard;
    Pages pages = pages_in(span);
    Level level = writes ? CLOSED : READ_ONLY;
    if (!pages.end) return;
    for (size_t i = pages.first; i < pages.end; i++)
        if (guard->pages[i].claimed < level) guard->pages[i].claimed = level;
    include(&guard->claimed, pages);
    unsettle(guards, guard, pages);
}

void guard_drop_claims(Guards *guards, Allocation *allocation) {
    Guard *guard = allocation->guard;
    if (!guard) return;
    for (size_t i = guard->claimed.first; i < guard->claimed.end; i++)
        guard->pages[i].claimed = OPEN;
    unsettle(guards, guard, guard->claimed);
    guard->claimed = (Pages){0};
}

void guard_give_up(Guards *guards, Span span) {
    Guard *guard = span.allocation->guard;
    Pages pages = pages_in(span);
    for (size_t i = pages.first; i < pages.end; i++) guard->pages[i].is_given_up = true;
    unsettle(guards, guard, pages);
}

Span guard_note_write(Guards *guards, Span span) {
    Guard *guard = span.allocation->guard;
    Pages pages = pages_in(span);
    while (pages.first < pages.end && !guard->pages[pages.first].is_unwritten) pages.first++;
    if (pages.first == pages.end) return (Span){0};
    size_t count = all_pages(guard).end, step = (count - 1) / MAX_FIRST_WRITES + 1;
    pages = (Pages){pages.first / step * step, round_up(pages.end, step)};
    if (pages.end > count) pages.end = count;
    for (size_t i = pages.first; i < pages.end; i++) guard->pages[i].is_unwritten = false;
    unsettle(guards, guard, pages);
    Address start = guard->range.start + pages.first * page_bytes();
    Address end = pages.end == count ? span.allocation->range.end
                                     : guard->range.start + pages.end * page_bytes();
    return (Span){span.allocation, start, end - start};
}

bool guard_open(Guards *guards, Span span, bool writes) {
    Pages pages = pages_in(span), shut = {0};
    Guard *guard = pages.end ? span.allocation->guard : NULL;
    Level level = writes ? OPEN : READ_ONLY;
    for (size_t i = pages.first; i < pages.end; i++) {
        if (guard->pages[i].actual <= level) continue;
        shut = (Pages){i, i};
        while (shut.end < pages.end && guard->pages[shut.end].actual > level) shut.end++;
        protect(guard, shut, level);
        unsettle(guards, guard, shut);
    }
    return shut.end;
}

/* A second mapping starts with the protection that the first page has. */
static char *map_again(const Guard *guard) {
    size_t size = guard->range.end - guard->range.start;
    char *pages = mremap((void *)(uintptr_t)guard->range.start, 0, size, MREMAP_MAYMOVE);
    if (pages == MAP_FAILED || !mprotect(pages, size, PROT_READ | PROT_WRITE)) return pages;
    munmap(pages, size);
    return MAP_FAILED;
}

/* The checker follows managed memory by its address, so that has no second one. */
Address guard_way_in(Guards *guards, Span span, bool writes) {
    Guard *guard = span.allocation ? span.allocation->guard : NULL;
    if (!guard) return span.start;
    bool is_short = span.size <= BACK_DOOR_BYTES;
    if (is_short && !guard->back_door && !span.allocation->registered && !span.allocation->managed)
        guard->back_door = map_again(guard);
    if (is_short && guard->back_door && guard->back_door != MAP_FAILED)
        return (uintptr_t)guard->back_door + (span.start - guard->range.start);
    guard_open(guards, span, writes);
    return span.start;
}

bool guard_allows(Span span, bool writes) {
    Pages pages = pages_in(span);
    if (!pages.end) return true;
    const Guard *guard = span.allocation->guard;
    return guard->pages[pages.first].actual <= (writes ? OPEN : READ_ONLY);
}

bool guard_is_claimed(Span span, bool writes) {
    Pages pages = pages_in(span);
    if (!pages.end) return false;
    Page page = ((const Guard *)span.allocation->guard)->pages[pages.first];
    return !page.is_given_up && page.claimed > (writes ? OPEN : READ_ONLY);
}

void guard_hold(Guards *guards, Allocation *allocation, bool holds) {
    Guard *guard = allocation->guard;
    if (!guard) return;
    guard->holders = holds ? guard->holders + 1 : guard->holders - (guard->holders > 0);
    if (!holds) unsettle(guards, guard, all_pages(guard));
}

static Level wanted(const Guard *guard, size_t index) {
    Page page = guard->pages[index];
    Level level = page.is_given_up ? OPEN : page.claimed;
    if (page.is_unwritten && level == OPEN) level = READ_ONLY;
    return guard->holders && level > page.actual ? page.actual : level;
}

static bool settle(Guard *guard) {
    bool is_settled = true;
    for (Pages run = guard->changed; run.first < guard->changed.end; run.first = run.end) {
        Level level = wanted(guard, run.first);
        run.end = run.first + 1;
        if (level == guard->pages[run.first].actual) continue;
        while (run.end < guard->changed.end && wanted(guard, run.end) == level &&
               guard->pages[run.end].actual != level)
            run.end++;
        is_settled &= protect(guard, run, level);
    }
    return is_settled;
}

void guard_relax(Guards *guards) {
    for (Guard *guard = guards->unsettled; guard; guard = guard->next_unsettled) {
        guard->holders++;
        settle(guard);
        guard->holders--;
    }
}

bool guard_settle(Guards *guards) {
    bool is_settled = true;
    for (Guard *guard; (guard = guards->unsettled); guard->changed = (Pages){0}) {
        guards->unsettled = guard->next_unsettled;
        is_settled &= guards->is_off || settle(guard);
    }
    return is_settled;
}
