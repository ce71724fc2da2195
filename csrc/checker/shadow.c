/* The cells of allocations, as the host makes, edits and reads them.
 *
 * Only a partly written allocation has cells. They cover whole groups of 64 bytes; what lies beyond
 * its ends is marked as written, and so is the padding of its dtype.
 */
#include "checker/shadow.h"

#include "base/numbers.h"

enum { GROUP_BYTES = 64, LARGE_CELL_BYTES = 256 << 10 };

static Address first_group(const Allocation *allocation) {
    return shadow_of(allocation)->range.start / GROUP_BYTES * GROUP_BYTES;
}

size_t shadow_cell_count(const Allocation *allocation) {
    return (round_up(shadow_of(allocation)->range.end, GROUP_BYTES) - first_group(allocation)) / 4;
}

static Address cell_of(const Allocation *allocation, Address address) {
    return shadow_of(allocation)->cells.address + (address - first_group(allocation)) / 4;
}

/* Whole 8-byte words are read, for the sake of cells_find and of padding. */
bool cells_read(Shadows *shadows, Span span, Cells *cells, Error *error) {
    const Shadow *shadow = shadow_of(span.allocation);
    *cells = (Cells){.first = span.start / 8 * 8, .end = span.start + span.size};
    cells->count = (round_up(cells->end, 8) - cells->first) / 4;
    if (!(cells->cells = calloc(cells->count + sizeof(uint64_t), 1))) return error_no_memory(error);
    if (shadow->state == SHADOW_WHOLE) memset(cells->cells, CHECK_CELL_FULL, cells->count);
    if (shadow->state != SHADOW_PARTIAL) return true;
    return DEVICE_CALL(shadows->device, error, read, cells->cells,
                       cell_of(span.allocation, cells->first), cells->count);
}

static bool cells_write(Shadows *shadows, const Allocation *allocation, const Cells *cells,
                        Error *error) {
    return DEVICE_CALL(shadows->device, error, write, cell_of(allocation, cells->first),
                       cells->cells, cells->count);
}

static bool cells_get(const Cells *cells, Address address) {
    return cells->cells[(address - cells->first) / 4] >> address % 4 & 1;
}

void cells_set(Cells *cells, Address address, bool is_written) {
    uint8_t *cell = &cells->cells[(address - cells->first) / 4], bit = (uint8_t)(1 << address % 4);
    *cell = is_written ? *cell | bit : *cell & ~bit;
}

Address cells_find(const Cells *cells, Address from, bool is_written) {
    uint64_t unwanted = is_written ? 0 : CHECK_CELL_FULL * 0x0101010101010101u;
    while (from < cells->end) {
        uint64_t eight;
        memcpy(&eight, cells->cells + (from - cells->first) / 4, sizeof eight);
        unsigned other = ((eight ^ unwanted) & CHECK_CELL_FULL) >> from % 4;
        if (other) {
            from += (unsigned)__builtin_ctz(other);
            break;
        }
        from += (eight == unwanted ? 4 * sizeof eight : 4) - from % 4;
    }
    return from < cells->end ? from : cells->end;
}

/* Edits a few bytes' cells on the host. */
static bool set_bytes(Shadows *shadows, Span span, bool is_written, Error *error) {
    if (!span.size) return true;
    Cells cells;
    bool done = cells_read(shadows, span, &cells, error);
    for (size_t i = 0; done && i < span.size; i++) cells_set(&cells, span.start + i, is_written);
    done = done && cells_write(shadows, span.allocation, &cells, error);
    free(cells.cells);
    return done;
}

static bool set_range(Shadows *shadows, Allocation *allocation, Address from, Address to,
                      bool is_written, Error *error) {
    Address inner = round_up(from, 4), outer = to / 4 * 4;
    if (inner >= outer)
        return set_bytes(shadows, (Span){allocation, from, to - from}, is_written, error);
    return DEVICE_CALL(shadows->device, error, fill, cell_of(allocation, inner),
                       is_written ? CHECK_CELL_FULL : 0, 1, (outer - inner) / 4) &&
           set_bytes(shadows, (Span){allocation, from, inner - from}, is_written, error) &&
           set_bytes(shadows, (Span){allocation, outer, to - outer}, is_written, error);
}

Span cells_batch(Span span, size_t offset) {
    size_t left = span.size - offset;
    return (Span){span.allocation, span.start + offset,
                  left < CELLS_BATCH_BYTES ? left : CELLS_BATCH_BYTES};
}

bool shadow_mark_padding(Shadows *shadows, Span span, Error *error) {
    const Element *element = &span.allocation->element;
    bool done = true;
    for (size_t offset = 0; done && element->padding && offset < span.size;
         offset += CELLS_BATCH_BYTES) {
        Span batch = cells_batch(span, offset);
        Cells cells;
        size_t byte = (batch.start - span.allocation->range.start) % element->size;
        done = cells_read(shadows, batch, &cells, error);
        for (size_t i = 0; done && i < batch.size;
             i++, byte = byte + 1 < element->size ? byte + 1 : 0)
            if (element->padding[byte] & ELEMENT_PADDING) cells_set(&cells, batch.start + i, true);
        done = done && cells_write(shadows, span.allocation, &cells, error);
        free(cells.cells);
    }
    return done;
}

void shadow_note_change(Shadows *shadows, Address from, Address to) {
    if (from < shadows->changed.from || !shadows->changed.to) shadows->changed.from = from;
    if (to > shadows->changed.to) shadows->changed.to = to;
}

/* Another library's arrays are not in the table. */
static void note_changed(Shadows *shadows, const Allocation *allocation) {
    if (allocation->kind != ALLOCATION_FOREIGN && allocation_size(allocation))
        shadow_note_change(shadows, allocation->range.start, allocation->range.end);
}

static void change_state(Shadows *shadows, Allocation *allocation, ShadowState state) {
    Shadow *shadow = shadow_of(allocation);
    if (state != SHADOW_PARTIAL) pool_release(shadows->pool, &shadow->cells);
    if (state != shadow->state) note_changed(shadows, allocation);
    shadow->state = state;
    shadow->launches_to_wait = shadow->next_wait = 0;
    shadow->bytes_since_scan = 0;
}

static bool mark_unowned(Shadows *shadows, Allocation *allocation, Error *error) {
    Address start = shadow_of(allocation)->range.start, end = shadow_of(allocation)->range.end;
    return set_range(shadows, allocation, first_group(allocation), start, true, error) &&
           set_range(shadows, allocation, end, round_up(end, GROUP_BYTES), true, error) &&
           shadow_mark_padding(shadows, allocation_span(allocation), error);
}

bool shadow_make_partial(Shadows *shadows, Allocation *allocation, Error *error) {
    Shadow *shadow = shadow_of(allocation);
    ShadowState state = shadow->state;
    if (state == SHADOW_PARTIAL) return true;
    if (!pool_reserve(shadows->pool, &shadow->cells, shadow_cell_count(allocation), error))
        return false;
    change_state(shadows, allocation, SHADOW_PARTIAL);
    if (DEVICE_CALL(shadows->device, error, fill, shadow->cells.address,
                    state == SHADOW_WHOLE ? CHECK_CELL_FULL : 0, 1,
                    shadow_cell_count(allocation)) &&
        (state == SHADOW_WHOLE || mark_unowned(shadows, allocation, error)))
        return true;
    change_state(shadows, allocation, state);
    return false;
}

bool shadow_cells(Shadows *shadows, Allocation *allocation, Address *cells, Error *error) {
    *cells = 0;
    if (shadow_of(allocation)->state == SHADOW_WHOLE) return true;
    if (!shadow_make_partial(shadows, allocation, error)) return false;
    *cells = shadow_of(allocation)->cells.address - first_group(allocation) / 4;
    return true;
}

/* Making a large buffer's cells would take longer than many a kernel, so it is not left to the
 * launch. That is only an economy, and is skipped where memory is scarce. */
static void prepare_cells(Shadows *shadows, Allocation *allocation) {
    size_t free_bytes, total_bytes;
    Error ignored;
    if (shadows->device->info.is_gpu && shadow_of(allocation)->state == SHADOW_BLANK &&
        shadow_cell_count(allocation) > LARGE_CELL_BYTES &&
        DEVICE_CALL(shadows->device, &ignored, memory_info, &free_bytes, &total_bytes) &&
        free_bytes > total_bytes / 2)
        shadow_make_partial(shadows, allocation, &ignored);
}

Shadow *shadow_new(Address start, Address end, ShadowState state, Error *error) {
    Shadow *shadow = malloc(sizeof *shadow);
    if (shadow)
        *shadow = (Shadow){{.start = start, .end = end}, .references = 1, .state = state};
    else
        error_no_memory(error);
    return shadow;
}

void shadow_release(Shadows *shadows, Shadow *shadow) {
    if (--shadow->references) return;
    pool_release(shadows->pool, &shadow->cells);
    pool_release(shadows->pool, &shadow->tracks);
    writes_clear(&shadow->writes);
    free(shadow);
}

void shadow_share(Shadows *shadows, Allocation *allocation, Shadow *shadow) {
    shadow->references++;
    shadow_release(shadows, shadow_of(allocation));
    allocation->checked = shadow;
}

/* Only what the device's own allocator hands out counts as unwritten, and managed memory. */
bool shadow_attach(Shadows *shadows, Allocation *allocation, Error *error) {
    bool is_blank = allocation_is_owned(allocation) &&
                    (allocation->kind == ALLOCATION_DEVICE || allocation->managed) &&
                    allocation_size(allocation);
    allocation->checked = shadow_new(allocation->range.start, allocation->range.end,
                                     is_blank ? SHADOW_BLANK : SHADOW_WHOLE, error);
    if (!allocation->checked) return false;
    note_changed(shadows, allocation);
    prepare_cells(shadows, allocation);
    return true;
}

void shadow_detach(Shadows *shadows, Allocation *allocation) {
    note_changed(shadows, allocation);
    shadow_release(shadows, shadow_of(allocation));
    allocation->checked = NULL;
}

bool shadow_set(Shadows *shadows, Span span, bool is_written, Error *error) {
    Allocation *allocation = span.allocation;
    ShadowState state = is_written ? SHADOW_WHOLE : SHADOW_BLANK;
    bool keeps_cells = !is_written && shadow_of(allocation)->state == SHADOW_PARTIAL;
    if ((span.size == shadow_span(allocation).size && !keeps_cells) ||
        shadow_of(allocation)->state == state) {
        change_state(shadows, allocation, state);
        prepare_cells(shadows, allocation);
        return true;
    }
    if (is_written) shadow_of(allocation)->bytes_since_scan += span.size;
    return shadow_make_partial(shadows, allocation, error) &&
           set_range(shadows, allocation, span.start, span.start + span.size, is_written, error) &&
           (is_written || shadow_mark_padding(shadows, span, error));
}

static bool copy_batch(Shadows *shadows, Span target, Span source, Error *error) {
    Cells from = {0}, to = {0};
    bool done =
        cells_read(shadows, source, &from, error) && cells_read(shadows, target, &to, error);
    for (size_t i = 0; done && i < source.size; i++)
        cells_set(&to, target.start + i, cells_get(&from, source.start + i));
    done = done && cells_write(shadows, target.allocation, &to, error);
    free(from.cells);
    free(to.cells);
    return done;
}

/* Cells that line up are copied on the device, and the rest bit by bit, in the safe order. */
static bool copy_cells(Shadows *shadows, Span target, Span source, Error *error) {
    if (target.allocation != source.allocation &&
        (target.start | source.start | source.size) % 4 == 0)
        return DEVICE_CALL(shadows->device, error, copy, cell_of(target.allocation, target.start),
                           cell_of(source.allocation, source.start), source.size / 4);
    size_t batches = round_up(source.size, CELLS_BATCH_BYTES) / CELLS_BATCH_BYTES;
    for (size_t i = 0; i < batches; i++) {
        size_t offset = (target.start < source.start ? i : batches - 1 - i) * CELLS_BATCH_BYTES;
        if (!copy_batch(shadows, cells_batch(target, offset), cells_batch(source, offset), error))
            return false;
    }
    return true;
}

bool shadow_copy(Shadows *shadows, Span target, Span source, Error *error) {
    const Shadow *from = shadow_of(source.allocation);
    if (from->state == SHADOW_WHOLE) return shadow_set(shadows, target, true, error);
    if (from->holds_structs)
        shadow_note_structs(shadows, target.allocation,
                            source.allocation->element.size > 1
                                ? (uint32_t)source.allocation->element.size
                                : from->stride);
    shadow_of(target.allocation)->bytes_since_scan += target.size;
    if (from->state == SHADOW_BLANK) return shadow_set(shadows, target, false, error);
    return shadow_make_partial(shadows, target.allocation, error) &&
           copy_cells(shadows, target, source, error) &&
           shadow_mark_padding(shadows, target, error);
}

void shadow_note_structs(Shadows *shadows, Allocation *allocation, uint32_t stride) {
    Shadow *shadow = shadow_of(allocation);
    if (stride > shadow->stride) shadow->stride = stride;
    if (shadow->holds_structs || (allocation->element.dtype && allocation->element.size > 1))
        return;
    shadow->holds_structs = true;
    note_changed(shadows, allocation);
}
