/* Looks through an allocation's cells, for an unwritten byte or for one that has lost its marker:
 * on a GPU itself, if they are many. */
#include "checker/scan.h"

enum { SMALL_CELL_BYTES = 16 << 10, SCAN_THREADS = 256, SCAN_BLOCKS_PER_MULTIPROCESSOR = 8 };
enum { SHARE = 8 }; /* the host's calls bring a scan forward each time they cover an eighth */

extern const char embedded_scan_ptx[];

static bool load_kernels(Scanner *scanner, Error *error) {
    Device *device = scanner->shadows->device;
    void *module;
    BackendKernel gap = {0}, change = {0};
    if (scanner->find_gap.handle) return true;
    if (!DEVICE_CALL(device, error, load, embedded_scan_ptx, &module) ||
        !DEVICE_CALL(device, error, kernel, module, "find_gap", &gap) ||
        !DEVICE_CALL(device, error, kernel, module, "find_change", &change))
        return false;
    scanner->find_gap = gap;
    scanner->find_change = change;
    return true;
}

static bool is_for_device(const Scanner *scanner, Span span) {
    return scanner->shadows->device->info.is_gpu && span.size / 4 > SMALL_CELL_BYTES;
}

/* Of the kernel's `count` arguments, the first is filled in here: where it leaves its answer. */
static bool ask_device(Scanner *scanner, BackendKernel *kernel, uint64_t *arguments, size_t count,
                       uint32_t *found, Error *error) {
    Device *device = scanner->shadows->device;
    if (!load_kernels(scanner, error) ||
        !pool_reserve(scanner->shadows->pool, &scanner->flag, sizeof *found, error))
        return false;
    arguments[0] = scanner->flag.address;
    LaunchShape shape = {{device->info.multiprocessors * SCAN_BLOCKS_PER_MULTIPROCESSOR, 1, 1},
                         .block = {SCAN_THREADS, 1, 1}};
    BackendLaunch launch = {kernel, shape, arguments, count * sizeof *arguments, NULL};
    return DEVICE_CALL(device, error, fill, scanner->flag.address, 0, 4, sizeof *found) &&
           DEVICE_CALL(device, error, launch, &launch) &&
           DEVICE_CALL(device, error, read, found, scanner->flag.address, sizeof *found);
}

/* The same on the host, for one batch of a span and its cells. */
typedef bool Search(Device *device, Span batch, const Cells *cells, uint32_t *found, Error *error);

static bool ask_host(Scanner *scanner, Search *search, Span span, uint32_t *found, Error *error) {
    bool done = true;
    for (size_t offset = 0; done && !*found && offset < span.size; offset += CELLS_BATCH_BYTES) {
        Span batch = cells_batch(span, offset);
        Cells cells;
        done = cells_read(scanner->shadows, batch, &cells, error) &&
               search(scanner->shadows->device, batch, &cells, found, error);
        free(cells.cells);
    }
    return done;
}

static bool find_gap(Device *device, Span batch, const Cells *cells, uint32_t *found,
                     Error *error) {
    (void)device;
    (void)error;
    *found = cells_find(cells, batch.start, false) < cells->end;
    return true;
}

/* On the CPU device, only the arrays of a call are mapped, and the host can read the rest. */
static bool find_change(Device *device, Span batch, const Cells *cells, uint32_t *found,
                        Error *error) {
    const uint8_t *bytes = (const uint8_t *)(uintptr_t)batch.start;
    uint8_t *copy = NULL;
    if (device->info.is_gpu && !(bytes = copy = malloc(batch.size))) return error_no_memory(error);
    bool was_read = !copy || DEVICE_CALL(device, error, read, copy, batch.start, batch.size);
    for (Address at = batch.start; was_read && !*found && at < cells->end;) {
        at = cells_find(cells, at, false);
        for (Address to = cells_find(cells, at, true); at < to; at++)
            *found |= bytes[at - batch.start] ^ CHECK_MARKER_BYTE(at);
    }
    free(copy);
    return was_read;
}

bool scan_now(Scanner *scanner, Allocation *allocation, Error *error) {
    const Shadow *shadow = shadow_of(allocation);
    if (shadow->state != SHADOW_PARTIAL) return true;
    Span span = shadow_span(allocation);
    uint64_t arguments[] = {0, shadow->cells.address, shadow_cell_count(allocation) / 16};
    uint32_t found = false;
    bool done = is_for_device(scanner, span) ? ask_device(scanner, &scanner->find_gap, arguments,
                                                          COUNT_OF(arguments), &found, error)
                                             : ask_host(scanner, find_gap, span, &found, error);
    if (!done || found) return done;
    return shadow_set(scanner->shadows, span, true, error);
}

bool scan_markers(Scanner *scanner, Span span, Error *error) {
    uint64_t arguments[] = {0, span.start, span.start + span.size, 0};
    uint32_t found = false;
    if (shadow_of(span.allocation)->state == SHADOW_PARTIAL &&
        !shadow_cells(scanner->shadows, span.allocation, &arguments[3], error))
        return false;
    bool done = is_for_device(scanner, span) ? ask_device(scanner, &scanner->find_change, arguments,
                                                          COUNT_OF(arguments), &found, error)
                                             : ask_host(scanner, find_change, span, &found, error);
    if (!done || !found) return done;
    return shadow_set(scanner->shadows, shadow_span(span.allocation), true, error);
}

/* One that stays partial is looked at half as often each time, and also once the host has written
 * a good share of it. A scan after each of many small uploads would take quadratic time. */
bool scan_if_due(Scanner *scanner, Allocation *allocation, Error *error) {
    Shadow *shadow = shadow_of(allocation);
    if (shadow->state != SHADOW_PARTIAL) return true;
    if (shadow->launches_to_wait &&
        shadow->bytes_since_scan < shadow_span(allocation).size / SHARE) {
        shadow->launches_to_wait--;
        return true;
    }
    shadow->bytes_since_scan = 0;
    shadow->launches_to_wait = shadow->next_wait;
    shadow->next_wait = 2 * shadow->next_wait + 1;
    return scan_now(scanner, allocation, error);
}
