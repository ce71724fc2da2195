/* Atomic additions that a worker holds back. Were each made at once, the workers would spend their
 * time passing a histogram's few cache lines around. Other blocks cannot tell, unless they race.
 * The worker's own can, so a word's sum is added before they reach that word in any other way. */
#ifndef CPU_SUMS_H
#define CPU_SUMS_H

#include "cpu/machine.h"

/* Adds `amount` to the integer of 4 or 8 bytes at a global address, sooner or later. */
void sums_add(Grid *grid, Address address, char *host, size_t size, uint64_t amount);

/* Adds what is held for these bytes, or for those that a memory op is about to reach. They are for
 * a grid that has `sums`. */
void sums_flush_bytes(Grid *grid, Address address, size_t size);
void sums_flush_reached(const Warp *warp, const Op *op, Lanes lanes);

/* Adds all that is held, if anything. */
void sums_flush(Grid *grid);

#endif
