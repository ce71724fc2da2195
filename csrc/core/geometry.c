/* CUDA's limits on a launch, and the likely cause of each refusal. */
#include "core/geometry.h"

#include <inttypes.h>

enum { MAX_BLOCK_THREADS = 1024, MAX_BLOCK_Z = 64, MAX_GRID_X = INT32_MAX, MAX_GRID_YZ = 65535 };

#define SKIP_ADVICE "there is nothing to do, so skip the launch."
#define ROUND_ADVICE "round up, as in (n + threads - 1) / threads."

/* Which values the launch's integer arguments have, as one of them is likely its size. */
typedef struct {
    bool has_zero, has_less_than_a_block;
} Sizes;

static Sizes sizes_of(const Launch *launch) {
    Dim3 block = launch->shape.block;
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    Sizes sizes = {0};
    VEC_EACH(parameter, &launch->kernel->entry->parameters) {
        CTypeKind kind = parameter->type.value.kind;
        uint64_t value = 0;
        if ((kind != CTYPE_SIGNED && kind != CTYPE_UNSIGNED) || parameter->ptx->size > sizeof value)
            continue;
        memcpy(&value, launch->arguments + parameter->ptx->offset, parameter->ptx->size);
        sizes.has_zero |= !value;
        sizes.has_less_than_a_block |= value && value < threads;
    }
    return sizes;
}

/* No blocks come of a division that rounds down, or of an empty input, for which no rounding
 * helps. */
static const char *advise_on_empty_grid(const Launch *launch) {
    Sizes sizes = sizes_of(launch);
    if (sizes.has_zero == sizes.has_less_than_a_block)
        return "If the input is empty, " SKIP_ADVICE " Otherwise " ROUND_ADVICE;
    return sizes.has_zero ? "An argument is 0. With an empty input " SKIP_ADVICE
                          : "The input seems to be smaller than one block: " ROUND_ADVICE;
}

static bool check_grid(const Launch *launch, const char **advice, Error *error) {
    Dim3 grid = launch->shape.grid;
    if (!grid.x || !grid.y || !grid.z) {
        *advice = advise_on_empty_grid(launch);
        return error_cuda(error, STATUS_INVALID_VALUE,
                          "a grid needs at least 1 block in each dimension.");
    }
    if (grid.x <= MAX_GRID_X && grid.y <= MAX_GRID_YZ && grid.z <= MAX_GRID_YZ) return true;
    if (sizes_of(launch).has_zero)
        *advice = "An argument is 0, and an unsigned 0 - 1 wraps around. With an empty "
                  "input " SKIP_ADVICE;
    return error_cuda(error, STATUS_INVALID_VALUE,
                      "a grid is limited to 2147483647 blocks in x and 65535 in y and z.");
}

static bool check_shared(const Launch *launch, Error *error) {
    const Kernel *kernel = launch->kernel;
    uint32_t limit = kernel->module->device->info.max_shared_bytes;
    uint64_t shared = (uint64_t)launch->shape.shared_bytes + kernel->plain.static_shared_bytes;
    if (shared <= limit) return true;
    return error_cuda(error, STATUS_INVALID_VALUE,
                      "it asks for %" PRIu64
                      " bytes of shared memory, and a block is limited to %u.",
                      shared, limit);
}

static bool refuse_for_kernel(const Launch *launch, uint64_t threads, Error *error) {
    const Kernel *kernel = launch->kernel;
    const uint32_t *bound = kernel->entry->function->max_threads;
    if (bound[0] && threads > (uint64_t)bound[0] * bound[1] * bound[2])
        return error_cuda(error, STATUS_INVALID_VALUE,
                          "its __launch_bounds__ limit a block to %u threads.",
                          kernel->plain.max_threads);
    return error_cuda(error,
                      launch->shape.is_cooperative ? STATUS_COOPERATIVE_LAUNCH_TOO_LARGE
                                                   : STATUS_LAUNCH_OUT_OF_RESOURCES,
                      "its registers limit a block to %u threads. Each thread needs %u.",
                      kernel->plain.max_threads, kernel->plain.registers);
}

static bool check_block(const Launch *launch, const char **advice, Error *error) {
    Dim3 block = launch->shape.block;
    uint64_t area = (uint64_t)block.x * block.y;
    uint64_t threads = area > UINT32_MAX ? area : area * block.z;
    if (!block.x || !block.y || !block.z)
        return error_cuda(error, STATUS_INVALID_VALUE,
                          "a block needs at least 1 thread in each dimension.");
    *advice = "Use smaller blocks, and more of them.";
    if (threads > MAX_BLOCK_THREADS)
        return error_cuda(error, STATUS_INVALID_VALUE,
                          "a block is limited to 1024 threads, and this one has %" PRIu64 ".",
                          threads);
    if (block.z > MAX_BLOCK_Z) {
        *advice = "Use x or y.";
        return error_cuda(error, STATUS_INVALID_VALUE, "a block is limited to 64 threads in z.");
    }
    return threads <= launch->kernel->plain.max_threads ||
           refuse_for_kernel(launch, threads, error);
}

bool geometry_is_possible(Dim3 grid, Dim3 block) {
    uint64_t area = (uint64_t)block.x * block.y;
    return grid.x && grid.y && grid.z && grid.x <= MAX_GRID_X && grid.y <= MAX_GRID_YZ &&
           grid.z <= MAX_GRID_YZ && area && area <= MAX_BLOCK_THREADS && block.z &&
           block.z <= MAX_BLOCK_Z && area * block.z <= MAX_BLOCK_THREADS;
}

bool geometry_check(const Launch *launch, const char **advice, Error *error) {
    Dim3 grid = launch->shape.grid, block = launch->shape.block;
    if (check_grid(launch, advice, error) && check_shared(launch, error) &&
        check_block(launch, advice, error))
        return true;
    return error_prefix(error, "cannot launch %s with grid (%u, %u, %u) and block (%u, %u, %u): ",
                        launch->kernel->name, grid.x, grid.y, grid.z, block.x, block.y, block.z);
}
