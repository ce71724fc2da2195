/* The driver's sums for a multiprocessor's threads, registers and shared memory. */
#include "cudart/runtime/occupancy.h"

#include "base/numbers.h"
#include "cudart/runtime/device.h"
#include "cudart/runtime/kernel.h"
#include "device/assembly.h"
#include "gpu/gpu.h"

enum { WARP_THREADS = 32, REGISTER_STEP = 256, SHARED_STEP = 128, SCHEDULERS = 4 };

static size_t steps_in(size_t amount, size_t step) {
    return (amount + step - 1) / step;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* A multiprocessor's shared memory is the least of these sizes that meets the kernel's carveout and
 * holds one block. */
static size_t carve_out(size_t all, int percent, size_t block_bytes) {
    static const size_t kibibytes[] = {8, 16, 32, 64, 100, 132, 164, 196};
    size_t wanted = percent < 0 ? all : all * (size_t)percent / 100;
    for (size_t i = 0; i < COUNT_OF(kibibytes); i++)
        if (kibibytes[i] << 10 >= wanted && kibibytes[i] << 10 >= block_bytes)
            return smaller(kibibytes[i] << 10, all);
    return all;
}

static bool limit_by_shared(App *app, int carveout, size_t bytes, int *blocks) {
    int all = 0, reserved = 0;
    if (!app_attribute(app, ATTRIBUTE_SHARED_PER_MULTIPROCESSOR, &all) ||
        !app_attribute(app, ATTRIBUTE_RESERVED_SHARED, &reserved))
        return false;
    size_t each = round_up(bytes + (size_t)reserved, SHARED_STEP);
    if (each)
        *blocks = (int)smaller((size_t)*blocks, carve_out((size_t)all, carveout, each) / each);
    return true;
}

/* Where ptxas could not be asked, the CPU device has as many registers as a kernel likes. */
static bool limit_by_warps(App *app, const Kernel *kernel, size_t warps, int *blocks) {
    const DeviceInfo *info = &app->device->info;
    int registers = 0;
    if (!app_attribute(app, ATTRIBUTE_REGISTERS_PER_MULTIPROCESSOR, &registers)) return false;
    size_t room = info->threads_per_multiprocessor / WARP_THREADS;
    size_t warp_steps = steps_in((size_t)kernel->plain.registers * WARP_THREADS, REGISTER_STEP);
    if (warp_steps && (info->is_gpu || kernel->assembly.registers))
        room =
            smaller(room, (size_t)registers / SCHEDULERS / REGISTER_STEP / warp_steps * SCHEDULERS);
    *blocks = (int)smaller((size_t)*blocks, room / warps);
    return true;
}

bool app_occupancy(App *app, const void *host, int threads, size_t shared_bytes, int *blocks) {
    uint32_t limit = 0;
    Kernel *kernel = app_require(app, blocks) ? app_kernel(app, host, &limit) : NULL;
    if (!kernel) return false;
    if (threads <= 0) return app_fail(app, CODE_INVALID_VALUE, "a block needs at least 1 thread");
    assembly_count_registers(kernel);
    *blocks = 0;
    if ((uint32_t)threads > kernel->plain.max_threads || shared_bytes > limit) return true;
    return app_attribute(app, ATTRIBUTE_BLOCKS_PER_MULTIPROCESSOR, blocks) &&
           limit_by_warps(app, kernel, steps_in((size_t)threads, WARP_THREADS), blocks) &&
           limit_by_shared(app, app_carveout(app, host),
                           shared_bytes + kernel->plain.static_shared_bytes, blocks);
}

/* As NVIDIA's runtime does, this leaves out what the system reserves for each block. */
bool app_spare_shared(App *app, const void *host, int blocks, int threads, size_t *bytes) {
    uint32_t limit = 0;
    int held = 0, all = 0;
    const Kernel *kernel = app_require(app, bytes) ? app_kernel(app, host, &limit) : NULL;
    if (!kernel || !app_occupancy(app, host, threads, 0, &held) ||
        !app_attribute(app, ATTRIBUTE_SHARED_PER_MULTIPROCESSOR, &all))
        return false;
    if (blocks <= 0 || blocks > held)
        return app_fail(app, CODE_INVALID_VALUE,
                        "a multiprocessor holds from 1 to %d such blocks, and not %d", held,
                        blocks);
    size_t each = (size_t)(all / blocks / SHARED_STEP) * SHARED_STEP;
    *bytes = smaller(each - kernel->plain.static_shared_bytes, limit);
    return true;
}
