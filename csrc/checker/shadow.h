/* Which bytes of each allocation have been written. rewrite/layout.h says what a cell is. */
#ifndef CHECKER_SHADOW_H
#define CHECKER_SHADOW_H

#include "checker/pool.h"
#include "checker/writes.h"
#include "rewrite/layout.h"

typedef enum { SHADOW_BLANK, SHADOW_PARTIAL, SHADOW_WHOLE } ShadowState;

/* What has been written of one allocation. It hangs off Allocation.checked while that is live.
 * Foreign arrays that overlap may share one, which then covers them all. */
typedef struct {
    Range range;
    size_t references;
    ShadowState state;
    DeviceBlock cells;  /* only while partial */
    bool holds_structs; /* of unknown layout */
    uint32_t stride;    /* their size, going by how kernels index them; or 0 */
    bool is_lent;       /* another library may write to it unseen */
    bool is_marked;     /* it is a blank: see blanks.h */
    const char *name;   /* of a blank: what the last launch called it, or NULL */
    /* When to look again whether it has become whole: see scan.c. */
    uint32_t launches_to_wait, next_wait;
    size_t bytes_since_scan; /* that the host's calls have covered */
    LastWrites writes;
    DeviceBlock tracks;   /* see tracks.c, */
    uint64_t followed_in; /* whose latest launch this is */
} Shadow;

/* What all of a device's shadows share. */
typedef struct {
    Device *device;
    Pool *pool;
    /* The addresses between which an allocation has come, gone or changed its state, since the
     * table last looked. None has if `to` is 0. */
    struct {
        Address from, to;
    } changed;
} Shadows;

static inline Shadow *shadow_of(const Allocation *allocation) {
    return allocation->checked;
}

/* All that the allocation's shadow covers. */
static inline Span shadow_span(Allocation *allocation) {
    Range range = shadow_of(allocation)->range;
    return (Span){allocation, range.start, range.end - range.start};
}

Shadow *shadow_new(Address start, Address end, ShadowState state, Error *error);
void shadow_release(Shadows *shadows, Shadow *shadow);
/* A foreign array gives up its shadow, for one that covers it. */
void shadow_share(Shadows *shadows, Allocation *allocation, Shadow *shadow);
/* Marks the padding of its dtype as written. */
bool shadow_mark_padding(Shadows *shadows, Span span, Error *error);

bool shadow_attach(Shadows *shadows, Allocation *allocation, Error *error);
void shadow_detach(Shadows *shadows, Allocation *allocation);
void shadow_note_change(Shadows *shadows, Address from, Address to);

/* Marks a span as written or unwritten; or gives each of its bytes the state of another's. */
bool shadow_set(Shadows *shadows, Span span, bool is_written, Error *error);
bool shadow_copy(Shadows *shadows, Span target, Span source, Error *error);
/* A kernel has taken the allocation as a pointer to a struct. */
void shadow_note_structs(Shadows *shadows, Allocation *allocation, uint32_t stride);

/* Gives it cells, even if it is wholly written. */
bool shadow_make_partial(Shadows *shadows, Allocation *allocation, Error *error);
/* Gives what CheckBounds.cells should be, making the cells if there are none yet. */
bool shadow_cells(Shadows *shadows, Allocation *allocation, Address *cells, Error *error);
size_t shadow_cell_count(const Allocation *allocation);

/* The host's copy of the cells of a span. */
typedef struct {
    uint8_t *cells;
    Address first, end; /* the address of the first cell's word, and the end of the span */
    size_t count;
} Cells;

/* Free `cells->cells` afterwards, whether or not this succeeds. */
bool cells_read(Shadows *shadows, Span span, Cells *cells, Error *error);
void cells_set(Cells *cells, Address address, bool is_written);
/* The first address from `from` on whose byte is, or is not, written; or else the span's end. */
Address cells_find(const Cells *cells, Address from, bool is_written);

/* A large span's cells come to the host in batches. This gives the one at `offset`. */
enum { CELLS_BATCH_BYTES = 4 << 20 };
Span cells_batch(Span span, size_t offset);

#endif
