/* Marking a blank, finding it again, and noticing that its marker is gone. */
#include "checker/blanks.h"

#include "base/numbers.h"

enum { PAGE_BYTES = 4096 };

static bool mark(Device *device, Address start, size_t size, Error *error) {
    size_t words = size / 4 * 4;
    const uint32_t marker = CHECK_MARKER;
    if (words && !DEVICE_CALL(device, error, fill, start, marker, 4, words)) return false;
    if (words == size) return true;
    return DEVICE_CALL(device, error, write, start + words, &marker, size - words);
}

/* Work on any stream may have used this memory, or be about to. */
bool blanks_add(Blanks *blanks, Address start, size_t size, Error *error) {
    Device *device = blanks->scanner->shadows->device;
    blanks_remove(blanks, start, start + size);
    if (!size || start % 4) return true;
    if (!device_synchronize(device, 0, error) || !mark(device, start, size, error) ||
        !device_synchronize(device, 0, error))
        return false;
    Shadow *blank = shadow_new(start, start + size, SHADOW_BLANK, error);
    if (!blank) return false;
    blank->is_marked = true;
    ranges_insert(&blanks->all, &blank->range);
    return true;
}

void blanks_remove(Blanks *blanks, Address from, Address to) {
    for (Range *next; (next = ranges_from(&blanks->all, from)) && next->start < to;) {
        ranges_remove(&blanks->all, next);
        shadow_release(blanks->scanner->shadows, (Shadow *)next);
    }
}

Shadow *blanks_around(const Blanks *blanks, Range range) {
    Range *next = ranges_from(&blanks->all, range.start);
    return next && next->start <= range.start && range.end <= next->end ? (Shadow *)next : NULL;
}

/* Only the array's own pages are sure to exist. All of them are looked at, since a single byte may
 * well have been given the marker's value. */
bool blanks_review(Blanks *blanks, Allocation *array, Error *error) {
    const Shadow *blank = shadow_of(array);
    if (!blank->is_marked || blank->state == SHADOW_WHOLE) return true;
    Address from = array->range.start / PAGE_BYTES * PAGE_BYTES;
    Address to = round_up(array->range.end, PAGE_BYTES);
    if (from < blank->range.start) from = blank->range.start;
    if (to > blank->range.end) to = blank->range.end;
    return scan_markers(blanks->scanner, (Span){array, from, to - from}, error);
}
