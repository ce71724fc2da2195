/* A grid's sync(): the order that it gives, and the rule that every block comes to each one.
 *
 * A block arrives with a releasing atomic on a counter, and waits with acquiring loads. Taken as
 * such, they would give too much order: a block that is slow to look at the counter would follow
 * all that a quick one has done up to its next sync(). So here a block follows only the arrivals
 * that it has waited for.
 *
 * Unlike at __syncthreads(), those that have exited do not count as arrived. */
#ifndef OBSERVE_GRID_BARRIER_H
#define OBSERVE_GRID_BARRIER_H

#include "observe/barriers.h"
#include "observe/detector.h"

typedef struct {
    Address address; /* of its counter; 0 if the launch has none */
    uint64_t blocks, arrivals;
    /* Of the blocks that have ended, the one that came least often, and how often that was. */
    uint32_t absent_block, absent_arrivals;
} GridBarrier;

/* Before each replay. It keeps the `address`. */
void grid_barrier_begin(GridBarrier *barrier, LaunchShape shape);

static inline bool grid_barrier_is_reached(const GridBarrier *barrier, const AccessEvent *event) {
    return barrier->address && event->base + event->lowest == barrier->address;
}

/* For an access to the counter. `arrivals` is the block's own count, from 0. A block that waits in
 * vain stops the replay. */
GridEvent grid_barrier_access(GridBarrier *barrier, uint32_t *arrivals, const AccessEvent *event,
                              Misuses *misuses);
void grid_barrier_block_ended(GridBarrier *barrier, uint32_t serial, uint32_t arrivals);

#endif
