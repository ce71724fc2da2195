/* Running a launch's blocks on several host threads. This is the one account of it.
 *
 * A launch gets a crew if its blocks are independent (ptx/independence.h). Whatever the number of
 * threads, it must then end as if its blocks had run one after another, each to its end.
 *
 * Each worker has a Grid of its own, and takes a *batch* of consecutive blocks at a time. The
 * launching thread is the *leader*. It starts alone, calls in *helpers* once the rest of the launch
 * looks long enough to pay for them, and is the only one to watch for a timeout or an interrupt.
 * Helpers end with their launch, so that a fork finds none. Order could show in four ways:
 *
 *   - Reductions on global memory commute, so they need only be atomic (atomic.c, sums.h).
 *   - Anything else waits for its *turn*, which comes when all lower blocks have ended. That is
 *     printf, and any atomic whose result is read. Only a twin has one of those here, and so the
 *     checker's runtime claims its records and its room to print in the order of the blocks.
 *   - A block that fails ends the higher ones. Lower ones go on, and the lowest failure stands.
 *   - A kernel with a race may wait for a later block after all. Once a block has *stalled*
 *     (stall.c), blocks that yield make way for others as they do with no crew, and order is lost.
 */
#ifndef CPU_CREW_H
#define CPU_CREW_H

#include "cpu/machine.h"

/* Runs the blocks of a grid that has its values, and leaves the outcome there. */
void crew_run(Grid *launch);

/* The rest are for a worker's grid. */

/* Calls in helpers, if the launch is long enough. It is due at `grid->next_review`. */
void crew_review(Grid *grid);
/* Ends its batch and takes another. False if none is left. */
bool crew_take_batch(Grid *grid);
/* Stops it if its block is no longer wanted. */
void crew_watch(Grid *grid);
/* Whether a block that has yielded is to make way for others. */
bool crew_sets_aside(Grid *grid, const Block *block);

/* These two do nothing for a grid with no company. The first gives false if the grid was stopped
 * before its turn came. Between them, no other worker is between them. */
bool crew_begin_turn(Grid *grid);
void crew_end_turn(Grid *grid);

#endif
