/* What each page of managed memory has been told. */
#include "cudart/runtime/advice.h"

enum { PAGE_BYTES = 4096, ID_OF_HOST = -1, ID_OF_NONE = -2 };

/* Numbered as cudaMemRangeAttribute. */
enum {
    READ_MOSTLY = 1,
    PREFERRED,
    ACCESSED_BY,
    PREFETCHED,
    PREFERRED_TYPE,
    PREFERRED_ID,
    PREFETCHED_TYPE,
    PREFETCHED_ID,
};

/* Allocation.advice has one for each of its pages, once there is any. */
typedef struct {
    uint8_t is_read_mostly;
    uint8_t accessors;             /* a bit for each LocationType */
    uint8_t preferred, prefetched; /* each a LocationType */
} Page;

static size_t page_of(const Allocation *allocation, Address address) {
    return address / PAGE_BYTES - allocation->range.start / PAGE_BYTES;
}

static void advise_page(Page *page, Advice advice, LocationType place) {
    switch (advice) {
    case ADVICE_READ_MOSTLY: page->is_read_mostly = true; break;
    case ADVICE_NOT_READ_MOSTLY: page->is_read_mostly = false; break;
    case ADVICE_PREFER: page->preferred = place; break;
    case ADVICE_PREFER_NONE: page->preferred = LOCATION_NONE; break;
    case ADVICE_ACCESSED_BY: page->accessors |= 1 << place; break;
    case ADVICE_NOT_ACCESSED_BY: page->accessors &= ~(1 << place); break;
    case ADVICE_PREFETCHED: page->prefetched = place; break;
    }
}

bool advice_give(App *app, const void *start, size_t size, Advice advice, LocationType place) {
    Address first = (uintptr_t)start;
    Allocation *allocation = ledger_find(&app->device->ledger, first);
    if (!allocation->advice)
        allocation->advice = calloc(page_of(allocation, allocation->range.end) + 1, sizeof(Page));
    Page *pages = allocation->advice;
    if (!pages) return error_no_memory(&app->error);
    for (size_t i = page_of(allocation, first); i <= page_of(allocation, first + size - 1); i++)
        advise_page(&pages[i], advice, place);
    return true;
}

static Page common_to(const Allocation *allocation, Address first, size_t size) {
    const Page *pages = allocation->advice;
    if (!pages) return (Page){0};
    Page common = pages[page_of(allocation, first)];
    for (size_t i = page_of(allocation, first); i <= page_of(allocation, first + size - 1); i++) {
        common.is_read_mostly &= pages[i].is_read_mostly;
        common.accessors &= pages[i].accessors;
        if (common.preferred != pages[i].preferred) common.preferred = LOCATION_NONE;
        if (common.prefetched != pages[i].prefetched) common.prefetched = LOCATION_NONE;
    }
    return common;
}

static int id_of(LocationType place) {
    return place == LOCATION_DEVICE ? 0 : place == LOCATION_NONE ? ID_OF_NONE : ID_OF_HOST;
}

static void list_accessors(Page page, int *values, size_t count) {
    size_t at = 0;
    for (LocationType place = LOCATION_DEVICE; place <= LOCATION_HOST && at < count; place++)
        if (page.accessors >> place & 1) values[at++] = id_of(place);
    while (at < count) values[at++] = ID_OF_NONE;
}

bool advice_recall(App *app, const void *start, size_t size, int attribute, int *values,
                   size_t room) {
    if (!app_require(app, values)) return false;
    if (!size) return app_fail(app, CODE_INVALID_VALUE, "its range is empty");
    if (attribute == ACCESSED_BY ? !room || room % sizeof(int) : room != sizeof(int))
        return app_fail(app, CODE_INVALID_VALUE, "attribute %d does not have %zu bytes", attribute,
                        room);
    Address first = (uintptr_t)start;
    Page page = common_to(ledger_find(&app->device->ledger, first), first, size);
    switch (attribute) {
    case READ_MOSTLY: *values = page.is_read_mostly; return true;
    case ACCESSED_BY: list_accessors(page, values, room / sizeof(int)); return true;
    case PREFERRED:
    case PREFERRED_ID: *values = id_of(page.preferred); return true;
    case PREFETCHED:
    case PREFETCHED_ID: *values = id_of(page.prefetched); return true;
    case PREFERRED_TYPE: *values = page.preferred; return true;
    case PREFETCHED_TYPE: *values = page.prefetched; return true;
    default: return app_fail(app, CODE_INVALID_VALUE, "a range has no attribute %d", attribute);
    }
}
