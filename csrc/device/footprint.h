/* The bytes that one launch or copy has read and written. */
#ifndef DEVICE_FOOTPRINT_H
#define DEVICE_FOOTPRINT_H

#include "device/ledger.h"

/* Bits, of which a plain read has none. */
typedef enum {
    TOUCH_READS = 0,
    TOUCH_WRITES = 1,
    TOUCH_STRONG = 2, /* by atomics or volatile accesses, which are made to meet their like */
    TOUCH_UNSURE = 4, /* only some of these bytes, which are too scattered to list */
} TouchKind;

/* A run of bytes that were all used in one way. */
typedef struct {
    Allocation *allocation;
    Address start, end;
    TouchKind kind;
} Touch;

static inline Span touch_span(const Touch *touch) {
    return (Span){touch->allocation, touch->start, touch->end - touch->start};
}

/* A zeroed Footprint is empty, and wants only memory that the host can reach too. */
typedef struct {
    bool wants_device_memory;
    bool has_host_memory; /* some of that has been allocated */
    VEC(Touch) touches;
    bool failed; /* the host ran out of memory */
} Footprint;

static inline bool footprint_wants(const Footprint *footprint, const Allocation *allocation) {
    return allocation && !allocation->freed && allocation->kind != ALLOCATION_FOREIGN &&
           (footprint->wants_device_memory || allocation_is_on_host(allocation));
}

/* Leaves out a span that is not wanted, such as one in ordinary host memory. */
void footprint_add(Footprint *footprint, Span span, TouchKind kind);

/* Sorts the touches by allocation, kind and address, and joins those that meet. */
void footprint_tidy(Footprint *footprint);

#endif
