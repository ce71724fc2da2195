/* An allocation's tracks are one block: the cells of reads, those of writes, then the flags. They
 * are all 0 between launches. */
#include "checker/tracks.h"

#include "base/numbers.h"
#include "device/host_pages.h"
#include "rewrite/track_runs.h"

enum { PATCH_CELLS = CHECK_PATCH_BYTES / 4, BLOCK_WARPS = 8 };
enum { EXACT_RUNS = 4096, FEWEST_EXACT_RUNS = 8 }; /* for an allocation, and for a stretch */
enum { MAX_FOLLOWED = 1024, SMALL_BYTES = 1 << 20, RUNS_BYTES = TRACK_MAX_RUNS * sizeof(TrackRun) };

_Static_assert((int)TRACK_UNSURE == TOUCH_UNSURE && TOUCH_WRITES == 1 && TOUCH_STRONG == 2,
               "a run's kind is a touch's");

extern const char embedded_tracks_ptx[];

static uint64_t first_patch(const Allocation *allocation) {
    return allocation->range.start / CHECK_PATCH_BYTES;
}

static uint64_t patch_count(const Allocation *allocation) {
    return round_up(allocation->range.end, CHECK_PATCH_BYTES) / CHECK_PATCH_BYTES -
           first_patch(allocation);
}

static TrackSheet sheet_of(const Allocation *allocation, size_t number) {
    uint64_t patches = patch_count(allocation), cells = patches * PATCH_CELLS;
    uint64_t stretch = round_up(patches, TRACK_MAX_STRETCHES) / TRACK_MAX_STRETCHES;
    uint64_t allowance = EXACT_RUNS * stretch / patches;
    Address block = shadow_of(allocation)->tracks.address;
    return (TrackSheet){{block, block + cells},
                        block + 2 * cells,
                        first_patch(allocation) * CHECK_PATCH_BYTES,
                        (uint32_t)patches,
                        (uint32_t)stretch,
                        allowance > FEWEST_EXACT_RUNS ? (uint32_t)allowance : FEWEST_EXACT_RUNS,
                        (uint32_t)number};
}

CheckTracks tracks_of(const Allocation *allocation) {
    if (!shadow_of(allocation)->tracks.size) return (CheckTracks){0};
    TrackSheet sheet = sheet_of(allocation, 0);
    return (CheckTracks){{sheet.words[0] - sheet.begin / 4, sheet.words[1] - sheet.begin / 4},
                         .flags = sheet.flags - first_patch(allocation)};
}

static bool prepare_gpu(Tracker *tracker, Error *error) {
    Device *device = tracker->shadows->device;
    void *module;
    if (tracker->runs || !device->info.is_gpu) return true;
    if (!DEVICE_CALL(device, error, load, embedded_tracks_ptx, &module) ||
        !DEVICE_CALL(device, error, kernel, module, "list_runs", &tracker->kernel) ||
        !pool_reserve(tracker->shadows->pool, &tracker->counters, 2 * sizeof(uint32_t), error) ||
        !DEVICE_CALL(device, error, fill, tracker->counters.address, 0, 4, 2 * sizeof(uint32_t)))
        return false;
    tracker->runs = host_pages_allocate(device, RUNS_BYTES, false, error);
    return tracker->runs;
}

/* Large tracks must not take what the program may yet ask for. */
static bool has_room(Device *device, size_t size, Error *error) {
    size_t free_bytes, total_bytes;
    return size <= SMALL_BYTES ||
           (DEVICE_CALL(device, error, memory_info, &free_bytes, &total_bytes) &&
            free_bytes > size + total_bytes / 2);
}

static bool make_tracks(Tracker *tracker, Allocation *allocation, Error *error) {
    Shadows *shadows = tracker->shadows;
    DeviceBlock *block = &shadow_of(allocation)->tracks;
    size_t size = patch_count(allocation) * (2 * PATCH_CELLS + 1);
    if (!prepare_gpu(tracker, error) || !has_room(shadows->device, size, error) ||
        !pool_reserve(shadows->pool, block, size, error))
        return false;
    shadow_note_change(shadows, allocation->range.start, allocation->range.end);
    return DEVICE_CALL(shadows->device, error, fill, block->address, 0, 1, size);
}

void tracks_begin(Tracker *tracker) {
    tracker->followed.count = 0;
    tracker->launches++;
}

bool tracks_follow(Tracker *tracker, const Launch *launch, Allocation *allocation, Error *error) {
    Shadow *shadow = allocation && allocation_size(allocation) ? shadow_of(allocation) : NULL;
    if (!shadow || shadow->followed_in == tracker->launches) return true;
    shadow->followed_in = tracker->launches;
    if (!shadow->tracks.size && !footprint_wants(launch->footprint, allocation)) return true;
    Error failure = {0};
    if (shadow->tracks.size ||
        (tracker->followed.count < MAX_FOLLOWED && make_tracks(tracker, allocation, &failure))) {
        if (!VEC_PUSH(&tracker->followed, allocation)) return error_no_memory(error);
        return true;
    }
    if (failure.sticky || failure.kind == ERROR_HOST_MEMORY) {
        *error = failure;
        return false;
    }
    gap_report(&tracker->shadows->device->gaps, launch->kernel->name,
               "%s was checked for missing waits only in part: it can reach too much memory to "
               "note which bytes it uses.",
               launch->kernel->name);
    return true;
}

bool tracks_enqueue(Tracker *tracker, Error *error) {
    Device *device = tracker->shadows->device;
    if (!device->info.is_gpu || !tracker->followed.count) return true;
    Address counters = tracker->counters.address;
    TrackBatch batch = {.runs = (uintptr_t)tracker->runs,
                        .count = counters + tracker->is_odd * sizeof(uint32_t),
                        .next_count = counters + !tracker->is_odd * sizeof(uint32_t)};
    tracker->is_odd = !tracker->is_odd;
    for (size_t number = 0; number < tracker->followed.count;) {
        LaunchShape shape = {{TRACK_MAX_STRETCHES / BLOCK_WARPS, 0, 1},
                             .block = {32, BLOCK_WARPS, 1}};
        for (; shape.grid.y < TRACK_BATCH && number < tracker->followed.count; number++)
            batch.sheets[shape.grid.y++] = sheet_of(tracker->followed.items[number], number);
        BackendLaunch launch = {.kernel = &tracker->kernel,
                                .shape = shape,
                                .arguments = &batch,
                                .argument_bytes = sizeof batch};
        if (!DEVICE_CALL(device, error, launch, &launch)) return false;
    }
    return true;
}

typedef struct {
    const Tracker *tracker;
    Footprint *footprint;
} Sink;

static inline void track_emit(void *sink, TrackRun run) {
    const Sink *to = sink;
    Span span = {to->tracker->followed.items[run.number], run.start, run.end - run.start};
    footprint_add(to->footprint, span, (TouchKind)run.kind);
}

/* If the list is full, runs of any of the allocations may be missing from it. */
static void take_listed(Tracker *tracker, Sink *sink) {
    size_t count = 0;
    for (; count < TRACK_MAX_RUNS && tracker->runs[count].end; count++)
        track_emit(sink, tracker->runs[count]);
    memset(tracker->runs, 0, count * sizeof(TrackRun));
    if (count < TRACK_MAX_RUNS) return;
    VEC_EACH(allocation, &tracker->followed)
        footprint_add(sink->footprint, allocation_span(*allocation), TOUCH_WRITES | TOUCH_UNSURE);
}

static void take_patch(const TrackSheet *sheet, uint8_t *block, size_t patch, TrackCursor *cursors,
                       Sink *sink) {
    for (uint32_t writes = 0; writes < 2; writes++) {
        uint64_t *words = (uint64_t *)(block + (sheet->words[writes] - sheet->words[0])) +
                          patch * TRACK_PATCH_WORDS;
        for (size_t at = 0; at < TRACK_PATCH_WORDS; at++) {
            Address address = sheet->begin + patch * CHECK_PATCH_BYTES + at * TRACK_WORD_BYTES;
            for (uint32_t kind = writes; words[at] && kind < TRACK_KINDS; kind += 2)
                track_add_bytes(cursors + kind, address, track_bytes(words[at], kind), sheet, kind,
                                sink);
            words[at] = 0;
        }
    }
}

/* As list_runs does on a GPU. */
static void take_in_place(Backend *backend, const TrackSheet *sheet, Sink *sink) {
    size_t cells = sheet->flags - sheet->words[0];
    uint8_t *block = backend->ops->host_view(backend, sheet->words[0], cells + sheet->patches);
    uint8_t *flags = block + cells, *end = flags + sheet->patches;
    for (uint8_t *flag = memchr(flags, 1, sheet->patches); flag;) {
        TrackCursor cursors[TRACK_KINDS] = {0};
        size_t limit = round_up((size_t)(flag - flags) + 1, sheet->stretch_patches);
        for (; flag && (size_t)(flag - flags) < limit;
             flag = memchr(flag, 1, (size_t)(end - flag))) {
            *flag = 0;
            take_patch(sheet, block, (size_t)(flag - flags), cursors, sink);
        }
        for (uint32_t kind = 0; kind < TRACK_KINDS; kind++)
            track_flush(cursors + kind, sheet, kind, sink);
    }
}

void tracks_collect(Tracker *tracker, Footprint *footprint) {
    Backend *backend = tracker->shadows->device->backend;
    Sink sink = {tracker, footprint};
    if (tracker->runs) return take_listed(tracker, &sink);
    for (size_t number = 0; number < tracker->followed.count; number++) {
        TrackSheet sheet = sheet_of(tracker->followed.items[number], number);
        take_in_place(backend, &sheet, &sink);
    }
}

void tracks_close(Tracker *tracker) {
    host_pages_release(tracker->shadows->device, tracker->runs, RUNS_BYTES);
    VEC_FREE(&tracker->followed);
}
