/* Each row goes to the backend and then to the checker. The history gets one event for them all. */
#include "core/rows.h"

#include "checker/checker.h"
#include "core/textures.h"

enum { BOUNCE_BYTES = 4 << 20 };

/* The driver leaves overlapping copies undefined, so they go through the host in a safe order. */
static bool move_overlapping(Device *device, Address target, Address source, size_t size,
                             Error *error) {
    char *bounce = malloc(size < BOUNCE_BYTES ? size : BOUNCE_BYTES);
    bool moved = bounce || error_no_memory(error);
    for (size_t done = 0; moved && done < size; done += BOUNCE_BYTES) {
        size_t piece = size - done < BOUNCE_BYTES ? size - done : BOUNCE_BYTES;
        size_t offset = target < source ? done : size - done - piece;
        moved = DEVICE_CALL(device, error, read, bounce, source + offset, piece) &&
                DEVICE_CALL(device, error, write, target + offset, bounce, piece);
    }
    free(bounce);
    return moved;
}

static void *host_pointer(Span span) {
    return (void *)(uintptr_t)span.start;
}

static bool upload(Device *device, Span target, Span source, Site site, Error *error) {
    return DEVICE_CALL(device, error, write, target.start, host_pointer(source), target.size) &&
           (!device->checker || checker_wrote(device->checker, target, EVENT_UPLOAD, site, error));
}

/* Of the rows that one copy finds unwritten, only the first is reported. */
static bool download(Device *device, Span target, Span source, Site site, Error *error) {
    if (!DEVICE_CALL(device, error, read, host_pointer(target), source.start, source.size))
        return false;
    device->first_unawaited = device->ledger.event_count;
    if (!device->checker || device->findings.json.length) return true;
    return checker_read(device->checker, source, site, error);
}

static bool copy_on_device(Device *device, Span target, Span source, Site site, Error *error) {
    bool overlap =
        target.start < source.start + source.size && source.start < target.start + target.size;
    if (overlap ? !move_overlapping(device, target.start, source.start, target.size, error)
                : !DEVICE_CALL(device, error, copy, target.start, source.start, target.size))
        return false;
    return !device->checker || checker_copied(device->checker, target, source, site, error);
}

static bool copy_row(Device *device, PitchedSpan target, PitchedSpan source, Site site,
                     Error *error) {
    if (rows_are_on_device(target) && rows_are_on_device(source))
        return copy_on_device(device, target.span, source.span, site, error);
    if (rows_are_on_device(target)) return upload(device, target.span, source.span, site, error);
    if (rows_are_on_device(source)) return download(device, target.span, source.span, site, error);
    memmove(host_pointer(target.span), host_pointer(source.span), target.span.size);
    return true;
}

static bool set_row(Device *device, PitchedSpan row, Pattern value, Site site, Error *error) {
    if (!rows_are_on_device(row)) {
        if (value.width == 1) memset(host_pointer(row.span), (int)value.bits, row.span.size);
        for (size_t at = 0; value.width > 1 && at < row.span.size; at += value.width)
            memcpy((char *)host_pointer(row.span) + at, &value.bits, value.width);
        return true;
    }
    return DEVICE_CALL(device, error, fill, row.span.start, value.bits, value.width,
                       row.span.size) &&
           (!device->checker ||
            checker_wrote(device->checker, row.span, EVENT_MEMSET, site, error));
}

bool rows_are_dense(PitchedSpan rows, Extent3 extent) {
    return (extent.height == 1 || rows.row_pitch == extent.width) &&
           (extent.depth == 1 || rows.layer_pitch == extent.width * extent.height);
}

PitchedSpan rows_one(PitchedSpan rows, Extent3 extent, size_t row) {
    size_t offset = row / extent.height * rows.layer_pitch + row % extent.height * rows.row_pitch;
    return (PitchedSpan){.span = {rows.span.allocation, rows.span.start + offset, extent.width}};
}

static void record_copy(Ledger *ledger, PitchedSpan target, PitchedSpan source, Site site) {
    if (rows_are_on_device(target) && rows_are_on_device(source))
        ledger_record_span(ledger, EVENT_COPY, target.span, source.span.allocation, site);
    else if (rows_are_on_device(target))
        ledger_record_span(ledger, EVENT_UPLOAD, target.span, NULL, site);
    else if (rows_are_on_device(source))
        ledger_record_span(ledger, EVENT_DOWNLOAD, source.span, NULL, site);
}

bool rows_copy(Device *device, PitchedSpan target, PitchedSpan source, Extent3 extent, Site site,
               Error *error) {
    if (!textures_before_copy(device, source.span.allocation, false, error) ||
        !textures_before_copy(device, target.span.allocation, true, error))
        return false;
    if (rows_are_dense(target, extent) && rows_are_dense(source, extent)) {
        if (!copy_row(device, target, source, site, error)) return false;
    } else {
        for (size_t row = 0; row < extent.height * extent.depth; row++)
            if (!copy_row(device, rows_one(target, extent, row), rows_one(source, extent, row),
                          site, error))
                return false;
    }
    record_copy(&device->ledger, target, source, site);
    return true;
}

bool rows_set(Device *device, PitchedSpan target, Pattern value, Extent3 extent, Site site,
              Error *error) {
    if (rows_are_dense(target, extent)) {
        if (!set_row(device, target, value, site, error)) return false;
    } else {
        for (size_t row = 0; row < extent.height * extent.depth; row++)
            if (!set_row(device, rows_one(target, extent, row), value, site, error)) return false;
    }
    ledger_record_span(&device->ledger, EVENT_MEMSET, target.span, NULL, site);
    return true;
}
