/* Which of the program's buffers a library's call can reach, and how. */
#ifndef CUDART_LIBRARY_REACH_H
#define CUDART_LIBRARY_REACH_H

#include "cudart/library/objects.h"

/* A pointer into one of those buffers. Its role is one of those for pointers to data. */
typedef struct {
    Address address;
    ArgumentRole role;
    size_t element_size; /* 0 if it is not known */
    size_t entries;      /* of a table; SIZE_MAX if it ends at the first with no such pointer */
} Reach;

typedef struct {
    VEC(Reach) pointers;
    bool answers_host; /* it has a result for the host, which it must wait for */
} Reaches;

/* Gives `object` the pointers among the arguments of a call that sets it up. */
bool reach_keep(App *app, const LibraryCall *call, Object *object);

/* The pointers among the arguments of a call that computes, and those that its objects keep. */
bool reach_gather(App *app, const LibraryCall *call, Reaches *reaches);

/* Before the work: what it is sure to touch goes in the task's footprint. */
void reach_begin(App *app, const Reaches *reaches);

/* Once it is done: whatever it may have written counts as written. */
bool reach_end(App *app, const Reaches *reaches);

#endif
