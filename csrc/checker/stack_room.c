/* Sizing the twin's stack, and the limit that it holds the kernel to. */
#include "checker/stack_room.h"

#include "base/numbers.h"
#include "device/assembly.h"

enum {
    USUAL_GROWTH = 8,
    RUNTIME_BYTES = 2048, /* below the last frame */
    STACK_ALIGNMENT = 8,
    SMALLEST_FRAME_BYTES = 16,
    CPU_EXTRA_BYTES = 16 << 10,
    MOST_BYTES = 448 << 10,
};

/* Frames that are not optimised are several times larger, so a program that fits would not. */
static const Assembly *plain_frames(const Launch *launch) {
    Kernel *kernel = launch->kernel;
    if (!launch->stack_bytes) return NULL;
    if (!kernel->entry->program->ptx->is_debug) return assembly_of(kernel);
    gap_report(&kernel->module->device->gaps, kernel->name,
               "%s was not held to a GPU's limit on the stack, since it is not optimised.",
               kernel->name);
    return NULL;
}

/* The driver raises the limit to as much as a kernel is known to need. */
StackRoom stack_room_of(const Launch *launch) {
    const Assembly *plain = plain_frames(launch);
    if (!plain) return (StackRoom){0};
    return (StackRoom){launch->stack_bytes > plain->stack_bytes ? launch->stack_bytes
                                                                : plain->stack_bytes,
                       ptxas_frame(plain, launch->kernel->entry->function->name)};
}

/* ptxas counts what aligning a frame's arrays may waste, which a GPU need not lose. */
static uint32_t least_frame(const Assembly *plain, const PtxFunction *function) {
    uint32_t bytes = ptxas_frame(plain, function->name), waste = 0;
    VEC_EACH(variable, &function->variables)
        if ((*variable)->space == PTX_LOCAL && (*variable)->alignment > STACK_ALIGNMENT + waste)
            waste = (*variable)->alignment - STACK_ALIGNMENT;
    return bytes > waste ? bytes - waste : bytes;
}

uint32_t stack_size_frame(const void *launch, const PtxFunction *function) {
    const Assembly *plain = plain_frames(launch);
    return plain ? least_frame(plain, function) : 1;
}

static uint32_t greatest_growth(const PtxModule *module, const Assembly *plain,
                                const Assembly *twin) {
    uint32_t greatest = 1;
    VEC_EACH(function, &module->functions) {
        uint32_t before = (*function)->is_kernel ? 0 : least_frame(plain, *function);
        uint32_t growth = before ? ptxas_frame(twin, (*function)->name) / before + 1 : 0;
        if (growth > greatest) greatest = growth;
    }
    return greatest;
}

/* The executor keeps registers off the stack, so the usual growth is enough there. */
TwinStack stack_of_twin(const Launch *launch, const CheckedPtx *code, const BackendKernel *twin) {
    const Kernel *kernel = launch->kernel;
    TwinStack stack = {USUAL_GROWTH, RUNTIME_BYTES + twin->local_bytes + 2 * code->largest_frame};
    if (!code->has_unbounded_stack || !kernel->module->device->info.is_gpu) return stack;
    const Assembly *plain = plain_frames(launch);
    Assembly checked = {0};
    Error ignored;
    if (plain && assembly_of_text(kernel, code->ptx.data, &checked, &ignored)) {
        uint32_t growth = greatest_growth(kernel->entry->program->ptx, plain, &checked);
        if (growth > stack.growth) stack.growth = growth;
    }
    ptxas_free(&checked);
    return stack;
}

bool stack_raise(Device *device, StackRoom room, size_t limit, TwinStack twin, CheckLaunch *staged,
                 Error *error) {
    if (room.limit) limit = room.limit;
    size_t usable = limit * twin.growth + (device->info.is_gpu ? 0 : CPU_EXTRA_BYTES);
    for (usable = usable < MOST_BYTES ? usable : MOST_BYTES;; usable /= 2) {
        size_t wanted = round_up(usable + twin.reserve, SMALLEST_FRAME_BYTES);
        if (DEVICE_CALL(device, error, limit, LIMIT_STACK, true, &wanted)) break;
        if (error->sticky || usable <= limit) return false;
    }
    staged->counts_bytes = room.limit != 0;
    staged->max_depth =
        (uint32_t)(room.limit ? room.limit - room.kernel_frame : usable / SMALLEST_FRAME_BYTES);
    staged->stack_bytes = (uint32_t)(device->info.is_gpu ? usable : MOST_BYTES);
    return true;
}

bool stack_has_overflowed(const Launch *launch, StackRoom room, uint64_t depth) {
    const Kernel *kernel = launch->kernel;
    if (!room.limit || depth > room.limit - room.kernel_frame) return true;
    gap_report(&kernel->module->device->gaps, kernel->name,
               "%s recursed deeper than its checked form has room for, though it fits its own "
               "stack. Its results are incomplete.",
               kernel->name);
    return false;
}
