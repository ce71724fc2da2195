/* Admitting a cooperative launch, and lending it its workspace. */
#include "cudart/runtime/cooperative.h"

#include <inttypes.h>

#include "base/shape.h"
#include "checker/checker.h"
#include "code/grid_workspace.h"
#include "core/launch.h"
#include "cudart/runtime/occupancy.h"

/* The limit is the plain kernel's, as in the occupancy calls. The checker fits the twin to it. */
bool cooperative_check(App *app, const void *host, const Launch *launch) {
    LaunchShape shape = launch->shape;
    uint32_t multiprocessors = app->device->info.multiprocessors;
    int threads = (int)dim3_volume(shape.block), each = 0;
    if (!app_occupancy(app, host, threads, shape.shared_bytes, &each)) return false;
    if (dim3_volume(shape.grid) <= (uint64_t)each * multiprocessors) return true;
    app_fail(app, CODE_COOPERATIVE_TOO_LARGE,
             "cannot launch %s cooperatively with %" PRIu64 " blocks of %d threads: the device "
             "holds %u at once, %d on each of its %u multiprocessors.",
             app->kernel, dim3_volume(shape.grid), threads, (uint32_t)each * multiprocessors, each,
             multiprocessors);
    return app_hint(app, "Size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor, and "
                         "let each thread loop over the data.");
}

/* For a twin that takes more room than the checker foresaw. The kernel may write anything. */
static bool run_unchecked(Launch *launch, Error *error) {
    const Kernel *kernel = launch->kernel;
    Device *device = kernel->module->device;
    gap_report(&device->gaps, kernel->name,
               "%s ran unchecked, since the device cannot hold all blocks of its checked form at "
               "once. All buffers count as written from then on.",
               kernel->name);
    for (Allocation *live = device->ledger.oldest; live; live = live->newer)
        if (allocation_size(live) && !checker_lent(device->checker, allocation_span(live), error))
            return false;
    return launch_unrecorded(launch, launch_plain, NULL, error) &&
           device_synchronize(device, 0, error);
}

static bool run(Launch *launch, Error *error) {
    if (launch_run(launch, error)) return true;
    return launch->kernel->module->device->checker && error->kind == ERROR_CUDA &&
           error->status == STATUS_COOPERATIVE_LAUNCH_TOO_LARGE && run_unchecked(launch, error);
}

/* 0 if no kernel of the module asks for its grid. */
static Address find_workspace(const Module *module) {
    const Program *program = module->program;
    for (size_t i = 0; i < program->variables.count; i++)
        if (module->variables[i] && !strcmp(program->variables.items[i].ptx->name, GRID_WORKSPACE))
            return module->variables[i]->range.start;
    return 0;
}

bool cooperative_run(Launch *launch, Error *error) {
    Device *device = launch->kernel->module->device;
    Address start = find_workspace(launch->kernel->module);
    if (!start) return run(launch, error);
    GridWorkspace workspace = {start + offsetof(GridWorkspace, size), .size = 2 * sizeof(uint32_t)};
    launch->grid_barrier = start + offsetof(GridWorkspace, barrier);
    if (!DEVICE_CALL(device, error, write, start, &workspace, sizeof workspace)) return false;
    bool ran = run(launch, error);
    /* Only a fault of the kernel's makes this fail, and the next call reports that. */
    Error ignored;
    (void)DEVICE_CALL(device, &ignored, fill, start, 0, sizeof(uint32_t), sizeof workspace.address);
    return ran;
}
