/* Counting each block's arrivals at the grid's barrier. */
#include "observe/grid_barrier.h"

#include "base/shape.h"

void grid_barrier_begin(GridBarrier *barrier, LaunchShape shape) {
    *barrier =
        (GridBarrier){barrier->address, dim3_volume(shape.grid), .absent_arrivals = UINT32_MAX};
}

GridEvent grid_barrier_access(GridBarrier *barrier, uint32_t *arrivals, const AccessEvent *event,
                              Misuses *misuses) {
    if (event->writes) {
        ++*arrivals;
        return ++barrier->arrivals % barrier->blocks ? GRID_ARRIVES : GRID_ARRIVES_LAST;
    }
    if (*arrivals > barrier->absent_arrivals)
        misuses_absent_block(misuses, &event->at, *arrivals, barrier->absent_block);
    return barrier->arrivals / barrier->blocks >= *arrivals ? GRID_PASSES : GRID_WAITS;
}

void grid_barrier_block_ended(GridBarrier *barrier, uint32_t serial, uint32_t arrivals) {
    if (arrivals >= barrier->absent_arrivals) return;
    barrier->absent_block = serial;
    barrier->absent_arrivals = arrivals;
}
