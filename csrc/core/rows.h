/* Copying and setting bytes, in any direction and with any pitch. Every copy comes this way. */
#ifndef CORE_ROWS_H
#define CORE_ROWS_H

#include "device/device.h"

/* The size of a pitched copy or fill. `width` is in bytes; the others count rows and layers. */
typedef struct {
    size_t width, height, depth;
} Extent3;

static inline bool extent_is_empty(Extent3 extent) {
    return !extent.width || !extent.height || !extent.depth;
}

/* One end of it. The span runs from its first byte to its last, and has no allocation in ordinary
 * host memory. The pitches are the bytes from a row, or a layer, to the next. */
typedef struct {
    Span span;
    size_t row_pitch, layer_pitch;
} PitchedSpan;

/* What a fill repeats: the low 1, 2 or 4 bytes of `bits`. Rows are whole, aligned repeats. */
typedef struct {
    uint32_t bits, width;
} Pattern;

/* Both ends are live, and may overlap. The host reaches its own memory at once, so the caller must
 * first wait for any kernel that uses that. */
bool rows_copy(Device *device, PitchedSpan target, PitchedSpan source, Extent3 extent, Site site,
               Error *error);
bool rows_set(Device *device, PitchedSpan target, Pattern value, Extent3 extent, Site site,
              Error *error);

/* With nothing between them, all the rows can go as one. */
bool rows_are_dense(PitchedSpan rows, Extent3 extent);
PitchedSpan rows_one(PitchedSpan rows, Extent3 extent, size_t row); /* counted through all layers */

static inline bool rows_are_on_device(PitchedSpan rows) {
    return rows.span.allocation && !allocation_is_on_host(rows.span.allocation);
}

#endif
