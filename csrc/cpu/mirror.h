/* A private copy of another device's memory, made page by page as a kernel reaches it. Each
 * allocation that is reached becomes a mapped region of the executor's, at the same address. */
#ifndef CPU_MIRROR_H
#define CPU_MIRROR_H

#include "cpu/memory.h"
#include "cpu/replayer.h"

enum { MIRROR_PAGE_BYTES = 16 << 10 };

typedef struct {
    Memory *memory; /* all that it maps is the mirror's */
    const MemorySource *source;
    uint64_t copies; /* of pages, and regions made: each costs about the same */
} Mirror;

/* Makes a region for the allocation around `address`, which has none. Without such an allocation it
 * does nothing. */
bool mirror_reach(Mirror *mirror, Address address, Error *error);

/* Copies the page around `address` in a region, which has yet to be copied. */
bool mirror_fetch(Mirror *mirror, const Region *region, Address address, Error *error);

static inline bool mirror_lacks(const Region *region, Address address) {
    return !region->fetched[(address - region->start) / MIRROR_PAGE_BYTES];
}

/* What its copies have cost since the last call, in about the time of a simple op. A copy from a
 * GPU is a call to its driver. */
static inline uint64_t mirror_take_work(Mirror *mirror) {
    enum { WORK_OF_COPY = 2000 };
    uint64_t work = mirror->copies * WORK_OF_COPY;
    mirror->copies = 0;
    return work;
}

void mirror_clear(Mirror *mirror);

#endif
