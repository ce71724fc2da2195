/* Looks for an unwritten byte among an allocation's cells: on a GPU itself, if they are many. */
#include "checker/scan.h"

enum { SMALL_CELL_BYTES = 16 << 10, SCAN_THREADS = 256, SCAN_BLOCKS_PER_MULTIPROCESSOR = 8 };
enum { SHARE = 8 }; /* the host's calls bring a scan forward each time they cover an eighth */

extern const char embedded_scan_ptx[];

static bool load_kernel(Scanner *scanner, Error *error) {
    Device *device = scanner->shadows->device;
    void *module;
    BackendKernel kernel = {0};
    if (scanner->kernel.handle) return true;
    if (!DEVICE_CALL(device, error, load, embedded_scan_ptx, &module) ||
        !DEVICE_CALL(device, error, kernel, module, "find_gap", &kernel))
        return false;
    scanner->kernel = kernel;
    return true;
}

static bool scan_on_device(Scanner *scanner, Allocation *allocation, uint32_t *has_unwritten,
                           Error *error) {
    Device *device = scanner->shadows->device;
    if (!load_kernel(scanner, error) ||
        !pool_reserve(scanner->shadows->pool, &scanner->flag, sizeof *has_unwritten, error))
        return false;
    uint64_t arguments[] = {shadow_of(allocation)->cells.address,
                            shadow_cell_count(allocation) / 16, scanner->flag.address};
    LaunchShape shape = {{device->info.multiprocessors * SCAN_BLOCKS_PER_MULTIPROCESSOR, 1, 1},
                         .block = {SCAN_THREADS, 1, 1}};
    BackendLaunch launch = {&scanner->kernel, shape, arguments, sizeof arguments, NULL};
    return DEVICE_CALL(device, error, fill, scanner->flag.address, 0, 4, sizeof *has_unwritten) &&
           DEVICE_CALL(device, error, launch, &launch) &&
           DEVICE_CALL(device, error, read, has_unwritten, scanner->flag.address,
                       sizeof *has_unwritten);
}

static bool scan_on_host(Scanner *scanner, Allocation *allocation, uint32_t *has_unwritten,
                         Error *error) {
    Span span = allocation_span(allocation);
    bool done = true;
    for (size_t offset = 0; done && !*has_unwritten && offset < span.size;
         offset += CELLS_BATCH_BYTES) {
        Cells cells;
        done = cells_read(scanner->shadows, cells_batch(span, offset), &cells, error);
        *has_unwritten = done && cells_find(&cells, span.start + offset, false) < cells.end;
        free(cells.cells);
    }
    return done;
}

bool scan_now(Scanner *scanner, Allocation *allocation, Error *error) {
    uint32_t has_unwritten = false;
    if (shadow_of(allocation)->state != SHADOW_PARTIAL) return true;
    bool is_far =
        scanner->shadows->device->info.is_gpu && shadow_cell_count(allocation) > SMALL_CELL_BYTES;
    if (!(is_far ? scan_on_device : scan_on_host)(scanner, allocation, &has_unwritten, error))
        return false;
    return has_unwritten || shadow_set(scanner->shadows, allocation_span(allocation), true, error);
}

/* One that stays partial is looked at half as often each time, and also once the host has written
 * a good share of it. A scan after each of many small uploads would take quadratic time. */
bool scan_if_due(Scanner *scanner, Allocation *allocation, Error *error) {
    Shadow *shadow = shadow_of(allocation);
    if (shadow->state != SHADOW_PARTIAL) return true;
    if (shadow->launches_to_wait &&
        shadow->bytes_since_scan < allocation_size(allocation) / SHARE) {
        shadow->launches_to_wait--;
        return true;
    }
    shadow->bytes_since_scan = 0;
    shadow->launches_to_wait = shadow->next_wait;
    shadow->next_wait = 2 * shadow->next_wait + 1;
    return scan_now(scanner, allocation, error);
}
