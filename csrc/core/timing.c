/* Sampling a kernel's time, with its inputs put back before each sample. */
#include "core/timing.h"

#include <inttypes.h>

#include "base/clock.h"
#include "core/snapshot.h"

enum { FEWEST_SAMPLES = 3, MOST_SAMPLES = 100 };
static const double sampling_seconds = 0.25;

/* The state of one timing_run. */
typedef struct {
    Device *device;
    Launch *launch;
    const TimingOptions *options;
    Snapshot before, after; /* the first launch */
    Address flush;          /* memory to fill, so that the cache holds nothing else */
    size_t flush_bytes;
} Bench;

static double now(void) {
    return (double)clock_nanoseconds(CLOCK_MONOTONIC) / SECOND;
}

static bool is_saved(const Snapshot *snapshot, Address address) {
    VEC_EACH(part, &snapshot->parts)
        if (address - part->span.start < part->span.size) return true;
    return false;
}

/* A kernel can reach any buffer through a stored pointer, so all are saved; and so is another
 * library's memory, where a word of the arguments points into it. */
static bool save_everything(Bench *bench, Error *error) {
    Backend *backend = bench->device->backend;
    for (Allocation *live = bench->device->ledger.oldest; live; live = live->newer)
        if (live->kind != ALLOCATION_CONSTANT &&
            !snapshot_add(&bench->before, allocation_span(live), error))
            return false;
    size_t bytes = bench->launch->kernel->entry->function->parameter_bytes;
    for (size_t at = 0; backend->info.is_gpu && at + sizeof(Address) <= bytes;
         at += sizeof(Address)) {
        Address word;
        Span foreign = {0};
        memcpy(&word, bench->launch->arguments + at, sizeof word);
        if (word && !is_saved(&bench->before, word) && !ledger_find(&bench->device->ledger, word) &&
            backend->ops->locate(backend, word, &foreign.start, &foreign.size) &&
            !snapshot_add(&bench->before, foreign, error))
            return false;
    }
    return snapshot_take(&bench->before, error);
}

/* The checker knows the heap blocks of the first launch and not those of the samples, so pointers
 * to the first launch's are what must be left behind. */
static bool save_result(Bench *bench, Error *error) {
    if (!bench->device->checker || !bench->launch->kernel->uses_heap) return true;
    VEC_EACH(part, &bench->before.parts)
        if (!snapshot_add(&bench->after, part->span, error)) return false;
    return snapshot_take(&bench->after, error);
}

static bool first_launch(Bench *bench, Error *error) {
    Launch *launch = bench->launch;
    Device *device = bench->device;
    uint64_t invalid = device->findings.invalid_count;
    if (!launch_run(launch, error) || !device_synchronize(device, 0, error)) return false;
    if (device->findings.invalid_count != invalid)
        return error_set(error, ERROR_FINDING, "%s was not timed, since it makes an invalid access",
                         launch->kernel->name);
    return snapshot_drop_unchanged(&bench->before, error) && save_result(bench, error);
}

static bool prepare_flush(Bench *bench, Error *error) {
    size_t bytes = 2 * bench->device->info.cache_bytes;
    if (bytes < BACKEND_BLOCK_BYTES) bytes = BACKEND_BLOCK_BYTES;
    if (!DEVICE_CALL(bench->device, error, allocate, bytes, &bench->flush)) return false;
    bench->flush_bytes = bytes;
    return true;
}

static bool wants_more(const TimingOptions *options, size_t count, double started) {
    if (options->repeat) return count < options->repeat;
    return count < FEWEST_SAMPLES || (count < MOST_SAMPLES && now() - started < sampling_seconds);
}

static bool take_sample(Bench *bench, Timing *timing, Error *error) {
    Device *device = bench->device;
    const TimingOptions *options = bench->options;
    if (options->interrupted && options->interrupted(options->context))
        return error_set(error, ERROR_INTERRUPTED, "timing was interrupted");
    if (!VEC_RESERVE(&timing->samples, timing->samples.count + 1)) return error_no_memory(error);
    size_t printed = device->output.length;
    double seconds = 0;
    bool taken = snapshot_restore(&bench->before, error) &&
                 (!bench->flush_bytes ||
                  DEVICE_CALL(device, error, fill, bench->flush, 1, 1, bench->flush_bytes)) &&
                 launch_unrecorded(bench->launch, launch_plain, &seconds, error);
    text_truncate(&device->output, printed);
    return taken && VEC_PUSH(&timing->samples, seconds);
}

static bool name_restored(const Bench *bench, Text *names, Error *error) {
    VEC_EACH(part, &bench->before.parts) {
        if (part->span.allocation)
            text_add(names, part->span.allocation->name);
        else
            text_format(names, "0x%" PRIx64, part->span.start);
        text_append(names, "", 1);
    }
    return text_check(names, error);
}

bool timing_run(Launch *launch, const TimingOptions *options, Timing *timing, Error *error) {
    Device *device = launch->kernel->module->device;
    Bench bench = {device, launch, options, .before = {.device = device},
                   .after = {.device = device}};
    bool timed = device_synchronize(device, 0, error) &&
                 (!options->restore || save_everything(&bench, error)) &&
                 (!options->cold || prepare_flush(&bench, error)) && first_launch(&bench, error);
    for (double started = now(); timed && wants_more(options, timing->samples.count, started);)
        timed = take_sample(&bench, timing, error);
    timed = timed && snapshot_restore(&bench.after, error) &&
            device_synchronize(device, 0, error) && name_restored(&bench, &timing->restored, error);
    Error ignored;
    if (bench.flush_bytes) (void)DEVICE_CALL(device, &ignored, release, bench.flush);
    snapshot_free(&bench.before);
    snapshot_free(&bench.after);
    return timed;
}

void timing_free(Timing *timing) {
    VEC_FREE(&timing->samples);
    text_free(&timing->restored);
}
