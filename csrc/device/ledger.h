/* The one record of a device's memory: who allocated, copied, launched and freed what, and where.
 * It only keeps books; core/memory.h does the work. */
#ifndef DEVICE_LEDGER_H
#define DEVICE_LEDGER_H

#include "base/arena.h"
#include "base/backend.h"
#include "base/map.h"
#include "base/ranges.h"
#include "base/shape.h"
#include "base/vec.h"

enum {
    LEDGER_MAX_EVENTS = 10000, /* older history is forgotten */
    LEDGER_MAX_REMAINS = 4096, /* and so are older freed ranges */
    EVENT_MAX_BUFFERS = 8,
};

/* A line of the caller's program. `file` is NULL if unknown, and otherwise outlives the device. */
typedef struct {
    const char *file;
    uint32_t line;
} Site;

typedef enum {
    ALLOCATION_DEVICE,   /* ours, from the device's allocator */
    ALLOCATION_HOST,     /* ours: host memory that the device can reach */
    ALLOCATION_FOREIGN,  /* another library's; it may overlap any other allocation */
    ALLOCATION_VARIABLE, /* a module's __device__ variable */
    ALLOCATION_CONSTANT, /* a module's __constant__ variable */
} AllocationKind;

/* A byte that is in no field, and one that need not be written: padding, or a string's tail. */
typedef enum { ELEMENT_PADDING = 1, ELEMENT_OPTIONAL = 2 } ElementFlags;

/* What a buffer holds. A zeroed Element is untyped bytes. */
typedef struct {
    size_t size;
    const char *dtype;
    const uint8_t *padding; /* NULL, or ElementFlags for each of its bytes */
    Rows rows;              /* how the elements are arranged */
} Element;

/* Part of an allocation that a freed buffer had before it. */
typedef struct {
    size_t offset, size;
    char *name;
    Site freed_at;
} Leftover;

/* Counted by references: the ledger holds one while it is live or remembered, and so may anyone who
 * wants to name it after it is freed. */
typedef struct Allocation {
    Range range; /* its addresses */
    uint64_t id; /* from 1, never reused */
    AllocationKind kind;
    const char *name;
    Element element;
    Site allocated_at, freed_at;
    bool freed;
    _Atomic size_t borrowers; /* while there are any, its memory stays, even past a close */
    bool managed;             /* a __managed__ variable, or host memory that is not pinned */
    bool registered;          /* host memory that the caller owns, and has only made reachable */
    bool has_own_pages; /* a __managed__ variable that has been moved to host memory of ours */
    VEC(Leftover) leftovers;
    void *checked;                /* the checker's */
    unsigned host_flags;          /* that a whole program gave for pinned memory */
    void *advice;                 /* likewise on managed memory; it is freed with the allocation */
    void *pool, *pending, *guard; /* a whole program's: see cudart/runtime/ */
    struct Allocation *older, *newer; /* among the live */
    size_t references;
} Allocation;

/* A freed range that has not been allocated again. */
typedef struct Remains {
    Range range;
    Allocation *allocation;
    struct Remains *older, *newer;
} Remains;

/* Bytes of an allocation, such as a view. */
typedef struct {
    Allocation *allocation;
    Address start;
    size_t size;
} Span;

typedef enum {
    EVENT_ALLOC,
    EVENT_FREE,
    EVENT_MEMSET,
    EVENT_FILL,
    EVENT_UPLOAD,
    EVENT_DOWNLOAD,
    EVENT_COPY,
    EVENT_LAUNCH,
} EventKind;

typedef struct {
    EventKind kind;
    Site site;
    Address address;
    size_t size;
    /* The subject, a copy's target and source, or a launch's first arguments; then NULL. */
    Allocation *buffers[EVENT_MAX_BUFFERS];
    const char *kernel; /* from ledger_intern */
    LaunchShape shape;
} Event;

/* A zeroed Ledger is empty. */
typedef struct {
    Allocation *oldest, *newest; /* every live allocation */
    RangeSet live;               /* those with addresses of their own: not empty, not foreign */
    RangeSet remains;
    Remains *oldest_remains, *newest_remains;
    size_t remains_count;
    uint64_t last_id, last_unnamed;

    VEC(Event) events; /* a ring once it is full */
    uint64_t event_count;

    Arena strings;
    Map interned;
} Ledger;

/* Records a live allocation like `model`, whose range, kind, flags, name, element and site are
 * used. With no name it is "buffer1", "buffer2"... The ledger owns the result. NULL if the host is
 * out of memory. */
Allocation *ledger_add(Ledger *ledger, const Allocation *model);
void ledger_remove(Ledger *ledger, Allocation *allocation, Site site);

/* The live allocation that holds `address`, foreign ones aside; and the freed one that last did. */
Allocation *ledger_find(const Ledger *ledger, Address address);
Allocation *ledger_find_freed(const Ledger *ledger, Address address);

/* Adds to the history. If the host is out of memory, the event is dropped. */
void ledger_record(Ledger *ledger, const Event *event);
void ledger_record_span(Ledger *ledger, EventKind kind, Span subject, Allocation *other, Site site);

/* Event number `index`, from 0 when the device opened; NULL if forgotten or yet to come. */
const Event *ledger_event(const Ledger *ledger, uint64_t index);

/* A copy of `string` that lasts as long as the ledger, or NULL. */
const char *ledger_intern(Ledger *ledger, const char *string);

void ledger_free(Ledger *ledger);

Allocation *allocation_retain(Allocation *allocation);
void allocation_release(Allocation *allocation); /* takes NULL */

static inline size_t allocation_size(const Allocation *allocation) {
    return allocation->range.end - allocation->range.start;
}

static inline bool allocation_is_variable(const Allocation *allocation) {
    return allocation->kind == ALLOCATION_VARIABLE || allocation->kind == ALLOCATION_CONSTANT;
}

/* Whether the device obtained the memory, and so will give it back. */
static inline bool allocation_is_owned(const Allocation *allocation) {
    return allocation->kind == ALLOCATION_DEVICE ||
           (allocation->kind == ALLOCATION_HOST && !allocation->registered);
}

/* Whether host code can use it at its own address. */
static inline bool allocation_is_on_host(const Allocation *allocation) {
    return allocation->kind == ALLOCATION_HOST || allocation->managed;
}

static inline Span allocation_span(Allocation *allocation) {
    return (Span){allocation, allocation->range.start, allocation_size(allocation)};
}

#endif
