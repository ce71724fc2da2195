/* Checking a launch as the runtime would, and running it. */
#include "cudart/runtime/launch.h"

#include "core/geometry.h"
#include "core/launch.h"
#include "cudart/runtime/cooperative.h"
#include "cudart/runtime/kernel.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/nested.h"
#include "cudart/runtime/report.h"
#include "cudart/runtime/submit.h"

/* cudaMalloc takes only bytes, so messages learn a buffer's element from the first kernel. */
static void inspect_pointer(App *app, const CType *type, const void *argument) {
    const void *pointer;
    memcpy((void *)&pointer, argument, sizeof pointer);
    Allocation *allocation = ledger_find(&app->device->ledger, (uintptr_t)pointer);
    size_t size = type->pointee.size;
    if (allocation && size && !allocation->element.size && allocation_size(allocation) % size == 0)
        allocation->element.size = size;
    const char *variable = app_variable_name(app, pointer);
    if (variable && app->device->checked)
        report_note(app,
                    "%s was given the host's placeholder for %s. Use the variable by name in the "
                    "kernel, or pass the address from cudaGetSymbolAddress.",
                    app->kernel, variable);
}

/* A pointer may be any word of the arguments, as within a struct. */
static bool check_reachable(App *app, const Launch *launch) {
    size_t size = launch->kernel->entry->function->parameter_bytes;
    if (!app->device->backend->hides_mapped) return true;
    for (size_t at = 0; at + sizeof(Address) <= size; at += sizeof(Address)) {
        Address word;
        memcpy(&word, launch->arguments + at, sizeof word);
        if (!app_check_reachable(app, ledger_find(&app->device->ledger, word))) return false;
    }
    return true;
}

/* The core would refuse it too, but with its advice as part of the message. */
static bool check_shape(App *app, const Launch *launch) {
    const char *advice = NULL;
    if (!device_ready(app->device, &app->error)) return false;
    if (geometry_check(launch, &advice, &app->error)) return true;
    if (advice) app_hint(app, "%s", advice);
    return false;
}

static BufferUse use_of(LaunchUse use) {
    if (use.writes) return use.reads ? USE_UPDATED : USE_WRITTEN;
    return use.reads ? USE_READ : USE_PASSED;
}

/* Only the checker knows what a kernel does with its pointers. */
static bool list_pointers(App *app, const Launch *launch) {
    VEC_EACH(parameter, &launch->kernel->entry->parameters) {
        Address address = 0;
        if (parameter->type.value.kind == CTYPE_POINTER)
            memcpy(&address, launch->arguments + parameter->ptx->offset, sizeof address);
        LaunchUse use = {.allocation = ledger_find(&app->device->ledger, address)};
        if (use.allocation && !launch_add_use(launch, use, &app->error)) return false;
    }
    return true;
}

static bool run_kernel(App *app, Launch *launch) {
    return (launch->shape.is_cooperative ? cooperative_run : launch_run)(launch, &app->error);
}

static bool run_and_tell_uses(App *app, Launch *launch) {
    if (!app->options.tells_uses) return run_kernel(app, launch);
    LaunchUses uses = {0};
    launch->uses = &uses;
    bool launched = run_kernel(app, launch) && (app->device->checked || list_pointers(app, launch));
    VEC_EACH(use, &uses) report_use(app, use->allocation, use_of(*use));
    VEC_FREE(&uses);
    launch->uses = NULL;
    return launched;
}

static bool refuse_shared(App *app, const LaunchRequest *request, uint32_t limit) {
    app->misuse.finding.kernel = app->kernel;
    app_fail(app, request->is_cooperative ? CODE_COOPERATIVE_TOO_LARGE : CODE_INVALID_VALUE,
             "cannot launch %s with %zu bytes of dynamic shared memory: its limit is %u.",
             app->kernel, request->shared_bytes, limit);
    return app_hint(app,
                    "Ask for less. A block gets %d KiB in all, unless cudaFuncSetAttribute "
                    "raises cudaFuncAttributeMaxDynamicSharedMemorySize.",
                    CUDA_SHARED_WITHOUT_OPT_IN >> 10);
}

/* The core's form of the work, if the runtime would accept it. */
static bool prepare(App *app, const LaunchWork *work, Launch *launch) {
    const LaunchRequest *request = &work->request;
    uint32_t limit = 0;
    Kernel *kernel = app_kernel(app, request->kernel, &limit);
    if (!kernel) return false;
    app->kernel = kernel->name;
    if (request->shared_bytes > limit) return refuse_shared(app, request, limit);
    *launch = (Launch){
        kernel,
        {request->grid, request->block, (uint32_t)request->shared_bytes, request->is_cooperative},
        (uint8_t *)work->arguments,
        .site = app->site,
        .spellings = lines_spellings(&app->lines, &app->callers),
        .footprint = &app->footprint};
    VEC_EACH(parameter, &kernel->entry->parameters)
        if (parameter->type.value.kind == CTYPE_POINTER)
            inspect_pointer(app, &parameter->type, work->arguments + parameter->ptx->offset);
    app_fit_launch(app, launch);
    return check_shape(app, launch) && check_reachable(app, launch) &&
           (!request->is_cooperative || cooperative_check(app, request->kernel, launch));
}

static bool blame_kernel(App *app) {
    if (!app->error.sticky) app->misuse.finding.kernel = app->kernel;
    return false;
}

static bool check(App *app, const void *work) {
    Launch launch = {0};
    if (!prepare(app, work, &launch)) return blame_kernel(app);
    return true;
}

static bool run(App *app, const void *work) {
    Launch launch = {0};
    if (!prepare(app, work, &launch) || !run_and_tell_uses(app, &launch)) return blame_kernel(app);
    app->publishes = launch.kernel->publishes;
    app->launches++;
    return nested_check(app, launch.kernel);
}

static const TaskType launch_type = {TASK_KERNEL, run, check, NULL};

bool launch_task(App *app, const LaunchRequest *request, void **arguments, Task *task) {
    const Kernel *kernel = app_kernel(app, request->kernel, NULL);
    if (!kernel) return false;
    const Entry *entry = kernel->entry;
    if (entry->parameters.count && !arguments) {
        app_fail(app, CODE_INVALID_VALUE, "%s was given no arguments", entry->symbol.name);
        return false;
    }
    size_t size = sizeof(LaunchWork) + entry->function->parameter_bytes;
    LaunchWork *work = calloc(size + 1, 1);
    if (!work) return error_no_memory(&app->error);
    work->request = *request;
    VEC_EACH(parameter, &entry->parameters)
        memcpy(work->arguments + parameter->ptx->offset, *arguments++, parameter->ptx->size);
    *task = (Task){&launch_type, work, size};
    return true;
}

/* CUDA 12's runtime refuses an impossible shape itself, with a code of its own, and so spoils no
 * capture. CUDA 13's leaves that to the driver. */
static bool passes_runtime(App *app, const LaunchRequest *request, const void *work) {
    if (!lines_are_of_cuda_12(&app->lines) || geometry_is_possible(request->grid, request->block) ||
        check(app, work))
        return true;
    if (app->error.status == STATUS_INVALID_VALUE)
        app->error.status = (Status)CODE_INVALID_CONFIGURATION;
    return false;
}

bool app_launch(App *app, const void *stream, const LaunchRequest *request, void **arguments) {
    Task task = {0};
    bool launched = launch_task(app, request, arguments, &task) &&
                    passes_runtime(app, request, task.work) && app_submit(app, stream, task);
    free((void *)task.work);
    return launched;
}
