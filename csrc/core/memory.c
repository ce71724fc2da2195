/* Each operation on memory goes to the backend, then into the ledger, and then to the checker. */
#include "core/memory.h"

#include "checker/checker.h"
#include "core/rows.h"
#include "device/host_pages.h"
#include "messages/freed.h"

enum { PATTERN_BYTES = 64 << 10 };

static bool explain_shortage(Device *device, size_t size, Error *error) {
    size_t free_bytes, total_bytes;
    Error ignored;
    if (error->status != STATUS_OUT_OF_MEMORY ||
        !device_memory_info(device, &free_bytes, &total_bytes, &ignored))
        return error_prefix(error, "cannot allocate %zu bytes: ", size);
    return error_cuda(error, STATUS_OUT_OF_MEMORY,
                      "out of memory: cannot allocate %zu bytes on %s, which has %zu free of %zu. "
                      "Free some buffers, or ask for less.",
                      size, device->name, free_bytes, total_bytes);
}

static bool is_mapped(const Device *device, AllocationKind kind) {
    return kind == ALLOCATION_HOST || (kind == ALLOCATION_FOREIGN && !device->info.is_gpu);
}

static bool acquire(Device *device, const MemoryRequest *request, Address *address, Error *error) {
    AllocationKind kind = request->kind;
    size_t size = request->size;
    if (!size) return true;
    if (kind == ALLOCATION_DEVICE)
        return DEVICE_CALL(device, error, allocate, size, address) ||
               (!error->sticky && explain_shortage(device, size, error));
    if ((kind == ALLOCATION_HOST || kind == ALLOCATION_VARIABLE) && !*address) {
        /* Pinned memory is shared, as the driver's own is. */
        *address = (uintptr_t)host_pages_allocate(device, size, !request->is_managed, error);
        return *address;
    }
    return !is_mapped(device, kind) ||
           DEVICE_CALL(device, error, map, (void *)(uintptr_t)*address, size);
}

static bool relinquish(Device *device, const Allocation *allocation, Error *error) {
    AllocationKind kind = allocation->kind;
    Range range = allocation->range;
    size_t size = range.end - range.start;
    void *host = (void *)(uintptr_t)range.start;
    if (!size) return true;
    if (kind == ALLOCATION_DEVICE) return DEVICE_CALL(device, error, release, range.start);
    if (allocation_is_owned(allocation) || allocation->has_own_pages)
        host_pages_release(device, host, size);
    else if (is_mapped(device, kind))
        device->backend->ops->unmap(device->backend, host, size);
    return true;
}

static bool is_ours(const Allocation *allocation) {
    return allocation->kind == ALLOCATION_DEVICE || allocation->kind == ALLOCATION_HOST;
}

Allocation *memory_allocate(Device *device, const MemoryRequest *request, Site site, Error *error) {
    Address address = request->address;
    if (!device_ready(device, error) || !acquire(device, request, &address, error)) return NULL;
    Allocation model = {.range = {.start = address, .end = address + request->size},
                        .kind = request->kind,
                        .managed = request->is_managed,
                        .has_own_pages = request->kind == ALLOCATION_VARIABLE && !request->address,
                        .registered = request->kind == ALLOCATION_HOST && request->address,
                        .name = request->name,
                        .element = request->element,
                        .allocated_at = site};
    Allocation *allocation = ledger_add(&device->ledger, &model);
    if (!allocation) {
        error_no_memory(error);
    } else if (!device->checker || checker_allocated(device->checker, allocation, error)) {
        if (is_ours(allocation))
            ledger_record_span(&device->ledger, EVENT_ALLOC, allocation_span(allocation), NULL,
                               site);
        return allocation;
    }
    Error ignored;
    if (allocation) ledger_remove(&device->ledger, allocation, site);
    relinquish(device, &model, &ignored);
    return NULL;
}

bool memory_discard(Device *device, Allocation *allocation, Site site, Error *error) {
    bool released = relinquish(device, allocation, error);
    if (device->checker) checker_freed(device->checker, allocation);
    if (is_ours(allocation))
        ledger_record_span(&device->ledger, EVENT_FREE, allocation_span(allocation), NULL, site);
    ledger_remove(&device->ledger, allocation, site);
    return released;
}

/* Reports a host call on freed memory. `access` is NULL for a second free. */
static bool report_freed(Device *device, Span span, const char *access, Site site, Error *error) {
    Finding facts = {.kind = access ? FINDING_USE_AFTER_FREE : FINDING_INVALID_FREE,
                     .site = site,
                     .space = "global",
                     .access = access,
                     .size = span.size,
                     .count = 1};
    finding_place(&facts, span.allocation, span.start);
    return freed_report(&device->findings, facts, span.allocation->freed_at, error);
}

static bool name_free_site(const Allocation *allocation, Error *error) {
    Site site = allocation->freed_at;
    return site.file ? error_append(error, " at %s:%u", site.file, site.line) : false;
}

bool memory_free(Device *device, Allocation *allocation, Site site, Error *error) {
    if (!device_ready(device, error)) return false;
    if (allocation->borrowers)
        return error_set(error, ERROR_LOAN,
                         "cannot free '%s' while a DLPack export of it lives: delete the other "
                         "library's array first",
                         allocation->name);
    if (!allocation->freed) return memory_discard(device, allocation, site, error);
    if (device->checker)
        return report_freed(device, allocation_span(allocation), NULL, site, error);
    error_cuda(error, STATUS_INVALID_VALUE, "cannot free '%s' twice: it was freed",
               allocation->name);
    return name_free_site(allocation, error);
}

bool memory_require_live(Span span, Error *error) {
    if (!span.allocation->freed) return true;
    error_set(error, ERROR_VALUE, "'%s' has been freed", span.allocation->name);
    name_free_site(span.allocation, error);
    return error_append(error, ": allocate a new buffer, or free this one later");
}

/* True if the operation should go ahead. If not, `*result` is what it returns. */
static bool admit(Device *device, Span span, bool writes, Site site, bool *result, Error *error) {
    *result = device_ready(device, error);
    if (!*result || !span.allocation->freed) return *result && span.size;
    *result = device->checker ? report_freed(device, span, writes ? "write" : "read", site, error)
                              : memory_require_live(span, error);
    return false;
}

static bool copy_spans(Device *device, Span target, Span source, Site site, Error *error) {
    return rows_copy(device, (PitchedSpan){.span = target}, (PitchedSpan){.span = source},
                     (Extent3){target.size, 1, 1}, site, error);
}

bool memory_write(Device *device, Span target, const void *source, Site site, Error *error) {
    bool result;
    if (!admit(device, target, true, site, &result, error)) return result;
    return copy_spans(device, target, (Span){NULL, (uintptr_t)source, target.size}, site, error);
}

bool memory_read(Device *device, void *target, Span source, Site site, Error *error) {
    bool result;
    if (!admit(device, source, false, site, &result, error)) {
        if (result && source.size) memset(target, 0, source.size);
        return result;
    }
    return copy_spans(device, (Span){NULL, (uintptr_t)target, source.size}, source, site, error);
}

bool memory_copy(Device *device, Span target, Span source, Site site, Error *error) {
    bool result;
    if (!admit(device, source, false, site, &result, error) ||
        !admit(device, target, true, site, &result, error))
        return result;
    return copy_spans(device, target, source, site, error);
}

bool memory_set(Device *device, Span target, uint8_t byte, Site site, Error *error) {
    bool result;
    if (!admit(device, target, true, site, &result, error)) return result;
    return rows_set(device, (PitchedSpan){.span = target}, (Pattern){byte, 1},
                    (Extent3){target.size, 1, 1}, site, error);
}

/* Uploads a run of the pattern, then doubles it on the device until the span is full. */
static bool fill_by_doubling(Device *device, Span target, const char *pattern, size_t pattern_size,
                             Error *error) {
    size_t done =
        pattern_size < PATTERN_BYTES ? PATTERN_BYTES / pattern_size * pattern_size : pattern_size;
    if (done > target.size) done = target.size;
    char *run = malloc(done);
    if (!run) return error_no_memory(error);
    for (size_t at = 0; at < done; at += pattern_size) memcpy(run + at, pattern, pattern_size);
    bool filled = DEVICE_CALL(device, error, write, target.start, run, done);
    free(run);
    for (; filled && done < target.size; done *= 2)
        filled = DEVICE_CALL(device, error, copy, target.start + done, target.start,
                             target.size - done < done ? target.size - done : done);
    return filled;
}

/* The width, if any, at which the backend's own fill can repeat the pattern. */
static size_t fill_width(Address start, const char *pattern, size_t size) {
    for (size_t width = 1; width <= 4 && size % width == 0 && start % width == 0; width *= 2)
        if (!memcmp(pattern, pattern + width, size - width)) return width;
    return 0;
}

bool memory_fill(Device *device, Span target, const void *pattern, size_t pattern_size, Site site,
                 Error *error) {
    bool result;
    if (!admit(device, target, true, site, &result, error)) return result;
    size_t width = fill_width(target.start, pattern, pattern_size);
    uint32_t value = 0;
    memcpy(&value, pattern, width);
    if (width ? !DEVICE_CALL(device, error, fill, target.start, value, width, target.size)
              : !fill_by_doubling(device, target, pattern, pattern_size, error))
        return false;
    ledger_record_span(&device->ledger, EVENT_FILL, target, NULL, site);
    return !device->checker || checker_wrote(device->checker, target, EVENT_FILL, site, error);
}

bool memory_peek(Device *device, void *target, Span source, Error *error) {
    return device_ready(device, error) && memory_require_live(source, error) &&
           (!source.size || DEVICE_CALL(device, error, read, target, source.start, source.size));
}

bool memory_export(Device *device, Span span, Error *error) {
    if (!device_synchronize(device, 0, error) || !memory_require_live(span, error)) return false;
    return !device->checker || !span.size || checker_lent(device->checker, span, error);
}

static bool require_tracking(Device *device, Span span, Error *error) {
    return device_ready(device, error) && memory_require_live(span, error) &&
           (device->checker ||
            error_set(error, ERROR_VALUE,
                      "only a checked device tracks what is written: use Device(check=True)"));
}

bool memory_written(Device *device, Span span, const Element *element, uint8_t *flags,
                    Error *error) {
    return require_tracking(device, span, error) &&
           (!span.size || checker_written(device->checker, span, element, flags, error));
}

bool memory_forget(Device *device, Span span, Error *error) {
    return require_tracking(device, span, error) &&
           (!span.size || checker_forget(device->checker, span, error));
}
