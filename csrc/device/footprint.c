/* Gathering a footprint, and putting it in order. */
#include "device/footprint.h"

void footprint_add(Footprint *footprint, Span span, TouchKind kind) {
    if (!span.size || !footprint_wants(footprint, span.allocation)) return;
    Touch touch = {span.allocation, span.start, span.start + span.size, kind};
    footprint->failed |= !VEC_PUSH(&footprint->touches, touch);
}

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int in_order(const void *first, const void *second) {
    const Touch *a = first, *b = second;
    if (a->allocation != b->allocation) return compare(a->allocation->id, b->allocation->id);
    return a->kind != b->kind ? compare(a->kind, b->kind) : compare(a->start, b->start);
}

void footprint_tidy(Footprint *footprint) {
    if (footprint->touches.count < 2) return;
    qsort(footprint->touches.items, footprint->touches.count, sizeof(Touch), in_order);
    Touch *last = footprint->touches.items;
    VEC_EACH(touch, &footprint->touches) {
        if (touch->allocation != last->allocation || touch->kind != last->kind ||
            touch->start > last->end)
            *++last = *touch;
        else if (touch->end > last->end)
            last->end = touch->end;
    }
    footprint->touches.count = (size_t)(last - footprint->touches.items) + 1;
}
