/* Where labels are kept: in rows that are made when first needed, and found by their values' place.
 * Most registers only ever hold indexes, and so never get one. */
#include "cpu/labels.h"
#include "cpu/observed.h"

const LabelRow labels_none;

LabelPlace labels_of_slot(const Warp *warp, Slot slot) {
    return (LabelPlace){&warp->grid->observation->row_labels, (uintptr_t)warp_row(warp, slot)};
}

LabelPlace labels_of_offers(const Warp *warp) {
    return (LabelPlace){&warp->grid->observation->row_labels, (uintptr_t)warp};
}

/* A stack moves as it grows. Two warps are further apart than the low bits that are lost here. */
LabelPlace labels_of_stack(const Warp *warp, uint64_t offset) {
    return (LabelPlace){&warp->grid->observation->stack_labels,
                        (uint64_t)(uintptr_t)warp / 256 << 20 | offset / LABELS_OF_LANE};
}

static LabelRow *row_at(LabelPlace place) {
    return (LabelRow *)(uintptr_t)number_map_get(place.map, place.key);
}

const LabelRow *labels_find(LabelPlace place) {
    const LabelRow *row = row_at(place);
    return row ? row : &labels_none;
}

const Label *labels_in(const LabelRow *row, unsigned lane) {
    return row->lanes >> lane & 1 ? row->of[lane] : labels_none.of[0];
}

Label *labels_open(Warp *warp, LabelPlace place, unsigned lane) {
    uint64_t *kept = number_map_at(place.map, place.key);
    if (!kept) {
        grid_lack_memory(warp->grid);
        return NULL;
    }
    if (!*kept) *kept = (uintptr_t)grid_allocate(warp->grid, sizeof(LabelRow));
    LabelRow *row = (LabelRow *)(uintptr_t)*kept;
    if (!row) return NULL;
    if (!(row->lanes >> lane & 1)) memset(row->of[lane], 0, sizeof row->of[lane]);
    row->lanes |= 1u << lane;
    return row->of[lane];
}

void labels_clear(LabelPlace place, Lanes lanes) {
    LabelRow *row = row_at(place);
    if (row) row->lanes &= ~lanes;
}

const Label *labels_get(const Warp *warp, Slot slot, unsigned lane) {
    return labels_in(labels_find(labels_of_slot(warp, slot)), lane);
}

void labels_set(Warp *warp, Slot slot, unsigned lane, const Label *labels, size_t count) {
    Label given[LABELS_OF_LANE] = {0};
    memcpy(given, labels, count * sizeof(Label));
    LabelPlace place = labels_of_slot(warp, slot);
    if (!memcmp(given, labels_none.of[0], sizeof given)) return labels_clear(place, 1u << lane);
    Label *kept = labels_open(warp, place, lane);
    if (kept) memcpy(kept, given, sizeof given);
}

Label labels_join(Warp *warp, Label a, Label b) {
    if (!a || !b || a == b) return a | b;
    Observer *observer = observer_of(warp->grid);
    return observer->ops->join(observer, a, b);
}

Label labels_join_all(Warp *warp, Label first, const Label *others, size_t count) {
    Label all = 0;
    for (size_t at = 0; at < count; at++)
        if (!at || others[at] != others[at - 1]) all = labels_join(warp, all, others[at]);
    return labels_join(warp, first, all);
}
