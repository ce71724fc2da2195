/* From an array's strides to the runs of bytes that it is made of. */
#include "checker/views.h"

_Static_assert((int)CHECK_VIEW_AXES == STRIDES_MAX_AXES, "a view has room for every axis");

/* From the shortest step up: an axis lengthens the run, or repeats all that is inside it. */
bool views_describe(const Allocation *allocation, CheckView *view) {
    const Strides *strides = &allocation->element.rows.strides;
    if (!strides->count) return false;
    size_t axes[STRIDES_MAX_AXES];
    uint64_t reach = allocation->element.size;
    *view = (CheckView){.run = reach};
    for (size_t left = strides_order(strides, axes); left-- > 0;) {
        uint64_t step = (uint64_t)llabs(strides->steps[axes[left]]);
        uint64_t last = strides->extents[axes[left]] - 1;
        if (step < reach && view->count) return false;
        bool is_apart = view->count || step > reach;
        reach += step * last;
        if (is_apart)
            view->axes[view->count++] = (CheckAxis){step, last};
        else
            view->run = reach;
    }
    return view->count;
}

bool views_hold(const Allocation *allocation, Address address) {
    CheckView view;
    uint64_t offset = address - allocation->range.start;
    return offset < allocation_size(allocation) &&
           (!views_describe(allocation, &view) || check_view_room(&view, offset) > 0);
}

void views_excuse(const Allocation *allocation, Cells *cells) {
    CheckView view;
    if (!views_describe(allocation, &view)) return;
    for (Address at = allocation->range.start; (at = cells_find(cells, at, false)) < cells->end;) {
        int64_t room = check_view_room(&view, at - allocation->range.start);
        if (room > 0)
            at += (Address)room;
        else
            cells_set(cells, at++, true);
    }
}
