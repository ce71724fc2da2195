/* The way of every launch: its shape is validated, it enters the history, and it runs. */
#include "core/launch.h"

#include "checker/checker.h"
#include "core/examine.h"
#include "core/geometry.h"
#include "core/memory.h"
#include "core/profile.h"
#include "core/textures.h"

static bool check_launch(const Launch *launch, Error *error) {
    const Kernel *kernel = launch->kernel;
    const char *advice = NULL;
    if (!geometry_check(launch, &advice, error)) {
        if (advice) error_append(error, " %s", advice);
        return false;
    }
    if (kernel->module->device->checker || !launch->buffers) return true;
    for (size_t i = 0; i < kernel->entry->parameters.count; i++) {
        const char *name = kernel->entry->parameters.items[i].name;
        Span span = launch->buffers[i].span;
        if (span.allocation && !memory_require_live(span, error))
            return error_prefix(error, "%s, argument %zu (%s): ", kernel->name, i + 1,
                                name ? name : "unnamed");
    }
    return true;
}

static Allocation *buffer_of(const Launch *launch, size_t index) {
    if (launch->buffers) return launch->buffers[index].span.allocation;
    const PtxVariable *parameter = launch->kernel->entry->parameters.items[index].ptx;
    Address address = 0;
    if (parameter->size == sizeof address)
        memcpy(&address, launch->arguments + parameter->offset, sizeof address);
    return ledger_find(&launch->kernel->module->device->ledger, address);
}

static void record(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    Event event = {
        .kind = EVENT_LAUNCH, .site = launch->site, .kernel = kernel->name, .shape = launch->shape};
    size_t count = 0;
    for (size_t i = 0; i < kernel->entry->parameters.count && count < EVENT_MAX_BUFFERS; i++)
        if ((event.buffers[count] = buffer_of(launch, i))) count++;
    ledger_record(&kernel->module->device->ledger, &event);
}

/* A template's instantiation is a module of its own, with copies of its parent's variables, which
 * are kept equal around each launch. Tables of addresses belong to their own module. */
static Allocation *original_of(const Module *module, size_t index) {
    const Variable *variable = &module->program->variables.items[index];
    const Program *parent = module->parent->program;
    if (!variable->is_users || variable->ptx->relocations.count || !module->variables[index])
        return NULL;
    for (size_t i = 0; i < parent->variables.count; i++)
        if (!strcmp(parent->variables.items[i].symbol.name, variable->symbol.name) &&
            parent->variables.items[i].ptx->size == variable->ptx->size)
            return module->parent->variables[i];
    return NULL;
}

static void redirect_arguments(Launch *launch, const Allocation *from, Allocation *to) {
    const Entry *entry = launch->kernel->entry;
    for (size_t i = 0; launch->buffers && i < entry->parameters.count; i++) {
        Span *span = &launch->buffers[i].span;
        if (span->allocation != from) continue;
        *span = (Span){to, span->start - from->range.start + to->range.start, span->size};
        memcpy(launch->arguments + entry->parameters.items[i].ptx->offset, &span->start,
               sizeof(Address));
    }
}

static bool share_variables(Launch *launch, bool inward, Error *error) {
    const Module *module = launch->kernel->module;
    for (size_t i = 0; module->parent && i < module->program->variables.count; i++) {
        Allocation *own = module->variables[i], *original = original_of(module, i);
        if (!original || !allocation_size(own) || (!inward && own->kind == ALLOCATION_CONSTANT))
            continue;
        if (inward) redirect_arguments(launch, original, own);
        if (!DEVICE_CALL(module->device, error, copy, (inward ? own : original)->range.start,
                         (inward ? original : own)->range.start, allocation_size(own)))
            return false;
    }
    return true;
}

bool launch_unrecorded(Launch *launch, LaunchRunner *run, void *context, Error *error) {
    Progress *progress = &launch->kernel->module->device->progress;
    progress_begin(progress, launch->kernel->name);
    bool ran = share_variables(launch, true, error) && run(launch, context, error) &&
               share_variables(launch, false, error);
    progress_end(progress);
    return ran;
}

/* On a checked device, the caller's way to run a launch comes after its examination and profile. */
typedef struct {
    LaunchRunner *run;
    void *context;
} Runner;

static bool launch_profiled(const Launch *launch, void *runner, Error *error) {
    Device *device = launch->kernel->module->device;
    const Runner *inner = runner;
    return (!device->is_profiled || profile_launch(launch, true, &device->profiles, error)) &&
           inner->run(launch, inner->context, error);
}

static bool launch_watched(const Launch *launch, void *runner, Error *error) {
    if (launch->kernel->module->device->races == RACES_OFF)
        return launch_profiled(launch, runner, error);
    return examine_launch(launch, launch_profiled, runner, error);
}

static bool admit(const Launch *launch, Error *error) {
    Device *device = launch->kernel->module->device;
    if (!device_ready(device, error) || !check_launch(launch, error) ||
        !textures_before_launch(device, error))
        return false;
    record(launch);
    return true;
}

bool launch_unchecked(Launch *launch, Error *error) {
    return admit(launch, error) && launch_unrecorded(launch, launch_plain, NULL, error);
}

bool launch_with(Launch *launch, LaunchRunner *run, void *context, Error *error) {
    if (!admit(launch, error)) return false;
    const Device *device = launch->kernel->module->device;
    Runner runner = {run, context};
    bool ran = device->checker ? launch_unrecorded(launch, launch_watched, &runner, error)
                               : launch_unrecorded(launch, run, context, error);
    if (!ran && error->kind == ERROR_TIME_LIMIT) error_prefix(error, "%s: ", launch->kernel->name);
    return ran;
}

static bool launch_checked(const Launch *launch, void *checker, Error *error) {
    return checker_launch(checker, launch, error);
}

bool launch_run(Launch *launch, Error *error) {
    Device *device = launch->kernel->module->device;
    if (device->checker) return launch_with(launch, launch_checked, device->checker, error);
    /* The CPU device knows of a fault at once, but keeps it for the next call as a GPU would. */
    bool may_defer = !device->info.is_gpu && !device->lost.kind;
    return launch_with(launch, launch_plain, NULL, error) || (may_defer && error->sticky);
}
