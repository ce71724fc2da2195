/* Where NVIDIA's own libraries race by the letter of the memory model, and are right on its GPUs.
 * Each excuse needs both accesses to be the library's, so a race with the user's code, or one that
 * comes of reusing a library's storage without a barrier, is still found. */
#ifndef OBSERVE_LIBRARIES_H
#define OBSERVE_LIBRARIES_H

#include "messages/race_facts.h"
#include "ptx/ptx.h"

typedef enum {
    BY_USER,
    BY_HEADER, /* any other of CUDA's or the system's */
    BY_CUB,
    BY_GROUPS, /* cooperative groups */
    BY_LIBCUXX,
} Author;

/* Who wrote the instruction at this location, which may be NULL. */
Author libraries_author(const PtxLocation *location);

/* Two accesses that conflict. */
typedef struct {
    Author first, second;
    RaceReach reach;
    bool are_strong, differ_in_size;
    bool retires_barrier; /* both are to an mbarrier, and one invalidates it */
    bool has_look_back;   /* in their kernel, CUB has made a strong access to global memory */
} LibraryConflict;

bool libraries_excuse(LibraryConflict conflict);

#endif
