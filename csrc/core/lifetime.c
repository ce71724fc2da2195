/* Choosing a backend by name, and building up and taking down all that a device holds. */
#include "core/lifetime.h"

#include <stdio.h>

#include "checker/checker.h"
#include "core/memory.h"
#include "core/module.h"
#include "core/replay.h"
#include "core/textures.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "messages/phrases.h"

enum { THE_CPU = -1, ANY_DEVICE = -2, ANY_GPU = -3, MAX_ORDINAL = 9999 };

static bool parse_name(const char *name, int *ordinal, Error *error) {
    *ordinal = strcmp(name, "cpu") ? ANY_GPU : THE_CPU;
    if (*ordinal == THE_CPU || !strcmp(name, "cuda")) return true;
    if (!strncmp(name, "cuda:", 5) && name[5] >= '0' && name[5] <= '9') {
        char *end;
        long number = strtol(name + 5, &end, 10);
        *ordinal = number < MAX_ORDINAL ? (int)number : MAX_ORDINAL;
        if (!*end) return true;
    }
    return error_set(error, ERROR_VALUE,
                     "there is no device named '%.100s': use \"cuda\", \"cuda:N\" or \"cpu\"",
                     name);
}

/* Leaves `*ordinal` as it is if neither the caller nor the environment names a device. */
static bool parse_wish(const char *name, int *ordinal, Error *error) {
    if (name) return parse_name(name, ordinal, error);
    name = getenv("PYCUMEM_DEVICE");
    if (!name || !*name || parse_name(name, ordinal, error)) return true;
    return error_prefix(error, "PYCUMEM_DEVICE: ");
}

bool device_check_name(const char *name, Error *error) {
    int ordinal;
    return parse_wish(name, &ordinal, error);
}

static const char *const race_modes[] = {
    [RACES_SAMPLE] = "sample", [RACES_ALL] = "all", [RACES_OFF] = "off"};

bool device_parse_races(const char *name, RaceMode *mode, Error *error) {
    for (*mode = 0; *mode < COUNT_OF(race_modes); ++*mode)
        if (!strcmp(name, race_modes[*mode])) return true;
    return error_set(error, ERROR_VALUE, "races is \"sample\", \"all\" or \"off\", not '%.100s'",
                     name);
}

const char *device_races_name(RaceMode mode) {
    return race_modes[mode];
}

/* Of the GPUs that can be used, the first that no other process has to itself. The ordinal in
 * `options`, and the error, are left as those of the first. */
static Backend *open_any_gpu(BackendOptions *options, Error *error) {
    DeviceInfo info;
    options->ordinal = 0;
    if (!gpu_first_usable(0, &info, error)) return NULL;
    options->ordinal = info.ordinal;
    Backend *backend = gpu_open(options, error);
    if (backend || error->status != STATUS_DEVICE_UNAVAILABLE) return backend;
    BackendOptions other = *options;
    Error ignored;
    while (!backend && gpu_first_usable(other.ordinal + 1, &info, &ignored)) {
        other.ordinal = info.ordinal;
        backend = gpu_open(&other, &ignored);
    }
    return backend;
}

static bool choose(const char *name, int *ordinal, Error *error) {
    DeviceInfo info;
    *ordinal = ANY_DEVICE;
    if (!parse_wish(name, ordinal, error)) return false;
    if (*ordinal == ANY_DEVICE)
        *ordinal = device_process_loss() || gpu_first_usable(0, &info, error) ? ANY_GPU : THE_CPU;
    return true;
}

static bool check_gpu_options(const BackendOptions *options, const char *cpu, Error *error) {
    if (options->timeout)
        return error_set(error, ERROR_VALUE,
                         "a GPU cannot stop a kernel, so it takes no timeout: use Device(\"cpu\", "
                         "timeout=...), or pycumem.isolated(function, timeout=...)");
    if (options->is_scheduled)
        return error_set(error, ERROR_VALUE,
                         "a GPU schedules its threads itself, so it takes no schedule: use %s",
                         cpu);
    return !options->threads ||
           error_set(error, ERROR_VALUE,
                     "a GPU runs kernels on none of the host's threads, so it takes no number of "
                     "them: use %s",
                     cpu);
}

static Backend *open_gpu(BackendOptions *options, bool whole_program, Error *error) {
    const char *cpu = phrase_for(PHRASE_CPU_DEVICE, whole_program);
    if (device_process_loss()) {
        *error = *device_process_loss();
        return NULL;
    }
    Backend *backend =
        options->ordinal == ANY_GPU ? open_any_gpu(options, error) : gpu_open(options, error);
    if (!backend) {
        error_prefix(error, "cannot use cuda:%d: ", options->ordinal);
        if (error->sticky)
            error_append(error, ". An earlier fault has ended CUDA for this process: restart it");
        error_append(error, ". %s runs the same kernels with no GPU.", cpu);
        return NULL;
    }
    if (check_gpu_options(options, cpu, error)) return backend;
    backend->ops->close(backend);
    return NULL;
}

/* The driver takes any size, and then quietly gives less. */
static bool size_heap(Device *device, size_t bytes, Error *error) {
    size_t free_bytes, total_bytes;
    if (!device_memory_info(device, &free_bytes, &total_bytes, error)) return false;
    if (bytes > total_bytes)
        return error_cuda(error, STATUS_OUT_OF_MEMORY, "%s has %zu in all", device->name,
                          total_bytes);
    return device_limit(device, LIMIT_HEAP, true, &bytes, error);
}

static void choose_loss_advice(Device *device) {
    Phrase next_step = device->info.is_gpu ? PHRASE_GPU_LOST : PHRASE_CPU_LOST;
    device->loss_advice[0] = phrase_for(next_step, device->whole_program);
    device->loss_advice[1] =
        device->checked ? "" : phrase_for(PHRASE_SURVIVING, device->whole_program);
}

static bool start(Device *device, const DeviceOptions *options, Error *error) {
    BackendOptions backend = {.fresh = options->fresh || options->heap_size,
                              .timeout = options->timeout,
                              .is_scheduled = options->is_scheduled,
                              .schedule = options->schedule,
                              .threads = options->threads,
                              .progress = &device->progress,
                              .interrupted = options->interrupted,
                              .context = options->context,
                              .textures = options->whole_program ? &device->textures.live : NULL,
                              .output = &device->output};
    device->progress = (Progress){.listener = options->on_progress, .context = options->context};
    if (!choose(options->name, &backend.ordinal, error)) return false;
    bool on_cpu = backend.ordinal == THE_CPU;
    if (on_cpu) backend.ordinal = 0;
    device->backend =
        on_cpu ? cpu_open(&backend, error) : open_gpu(&backend, options->whole_program, error);
    if (!device->backend) return false;
    device->info = device->backend->info;
    device->fresh = backend.fresh || on_cpu;
    device->checked = options->check;
    device->races = options->races;
    device->is_strict = options->strict;
    device->is_profiled = options->is_profiled;
    device->whole_program = options->whole_program;
    choose_loss_advice(device);
    snprintf(device->name, sizeof device->name, on_cpu ? "cpu" : "cuda:%d", device->info.ordinal);

    if (options->heap_size && !size_heap(device, options->heap_size, error))
        return error_prefix(error,
                            "cannot make a heap of %zu bytes; ask for less: ", options->heap_size);
    if (!options->check) return true;
    device->checker = checker_open(device, error);
    return device->checker && replay_open(device, &backend, error);
}

Device *device_open(const DeviceOptions *options, Error *error) {
    Device *device = calloc(1, sizeof *device);
    if (!device) {
        error_no_memory(error);
        return NULL;
    }
    if (start(device, options, error)) return device;
    device_free(device);
    return NULL;
}

/* Variables go with their modules. True if nothing was spared. */
static bool discard_unless_lent(Device *device, Site site) {
    Error ignored;
    bool lent = false;
    for (Allocation *live = device->ledger.newest, *older; live; live = older) {
        older = live->older;
        if (live->borrowers)
            lent = true;
        else if (!allocation_is_variable(live))
            memory_discard(device, live, site, &ignored);
    }
    return !lent;
}

void device_close(Device *device, Site site) {
    if (!device->backend) return;
    if (device->checker && !device->closed) checker_report_leaks(device->checker);
    device->closed = true;
    textures_close(device);
    if (!discard_unless_lent(device, site)) return;
    while (device->modules.count) module_unload(device->modules.items[device->modules.count - 1]);
    replay_close(device);
    if (device->checker) checker_close(device->checker);
    device->checker = NULL;
    device->backend->ops->close(device->backend);
    device->backend = NULL;
}

void device_free(Device *device) {
    if (!device) return;
    device_close(device, (Site){0});
    textures_free(device);
    ledger_free(&device->ledger);
    VEC_FREE(&device->modules);
    text_free(&device->output);
    text_free(&device->profiles);
    text_free(&device->findings.json);
    gaps_free(&device->gaps);
    free(device);
}
