/* Allocating, filling, copying and freeing: each goes to the backend, the checker and the ledger.
 *
 * A Span lies within its allocation. If that has been freed, a checked device reports a finding and
 * skips the operation (a read gives zeros), and an unchecked one fails.
 */
#ifndef CORE_MEMORY_H
#define CORE_MEMORY_H

#include "device/device.h"

typedef struct {
    AllocationKind kind;
    const char *name; /* NULL for "buffer1", "buffer2"... */
    Address address;  /* only for memory that exists already: foreign, registered or a variable */
    size_t size;
    Element element;
    bool is_managed; /* host memory that is not pinned, or a variable to be made there */
} MemoryRequest;

/* The ledger owns the result; retain it to keep it past its free. An empty one has address 0. On
 * the CPU device, foreign memory is host memory, which this makes reachable. */
Allocation *memory_allocate(Device *device, const MemoryRequest *request, Site site, Error *error);

/* The user's free: a second one is a finding, or unchecked an error. */
bool memory_free(Device *device, Allocation *allocation, Site site, Error *error);

/* Frees a live allocation, even on a lost device. It has left the ledger whatever the result. */
bool memory_discard(Device *device, Allocation *allocation, Site site, Error *error);

bool memory_write(Device *device, Span target, const void *source, Site site, Error *error);
bool memory_read(Device *device, void *target, Span source, Site site, Error *error);
/* The spans have one size, and may overlap. */
bool memory_copy(Device *device, Span target, Span source, Site site, Error *error);
bool memory_set(Device *device, Span target, uint8_t byte, Site site, Error *error);
/* Repeats `pattern`, whose size divides the span's. */
bool memory_fill(Device *device, Span target, const void *pattern, size_t pattern_size, Site site,
                 Error *error);

/* Reads for a picture: with no finding and no trace in the history. */
bool memory_peek(Device *device, void *target, Span source, Error *error);

/* Hands the bytes to another library, once all work on them has finished. */
bool memory_export(Device *device, Span span, Error *error);

/* Checked devices only. `flags` gets 1 for each element of the span that is wholly written. */
bool memory_written(Device *device, Span span, const Element *element, uint8_t *flags,
                    Error *error);
bool memory_forget(Device *device, Span span, Error *error);

/* Fails if the span's allocation has been freed. */
bool memory_require_live(Span span, Error *error);

#endif
