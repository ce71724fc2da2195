/* Host memory that kernels reach.
 *
 * Most GPUs reach registered memory at the host's own address, so any pages will do. Under WSL2
 * they reach it at another, and some cannot register at all. Those get the driver's own pinned
 * memory, which has one address everywhere. It is cut here to behave as pages of our own do: no
 * two blocks share a page, and a freed one cannot be touched.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "gpu/context.h"

enum { REGISTER_DEVICE_MAP = 2 };

/* The driver would hand a freed block out again at once, so the latest are held back. Pinned
 * memory is scarce under WSL2. */
enum { MOST_HELD_BLOCKS = 256, MOST_HELD_BYTES = 64 << 20 };

bool host_register(Gpu *gpu, void *host, size_t size, Error *error) {
    return GPU_CALL(gpu, error, cuMemHostRegister, host, size, REGISTER_DEVICE_MAP);
}

void host_unregister(Gpu *gpu, void *host) {
    Error ignored;
    (void)GPU_CALL(gpu, &ignored, cuMemHostUnregister, host);
}

/* No attribute settles it: the address also depends on the machine's other GPUs. */
bool host_try_registering(Gpu *gpu, Error *error) {
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return error_no_memory(error);
    Address seen = 0;
    Error refusal = {0};
    if (host_register(gpu, page, size, &refusal)) {
        (void)GPU_CALL(gpu, &refusal, cuMemHostGetDevicePointer, &seen, page, 0);
        host_unregister(gpu, page);
    }
    munmap(page, size);
    gpu->backend.hides_mapped = seen != (uintptr_t)page;
    if (refusal.sticky) *error = refusal;
    return !refusal.sticky;
}

static void give_back(Gpu *gpu, PinnedBlock block) {
    Error ignored;
    mprotect(block.pages, block.size, PROT_READ | PROT_WRITE);
    (void)GPU_CALL(gpu, &ignored, cuMemFreeHost, block.whole);
}

/* Oldest first, until at most so much is held back. */
static void give_back_held(Gpu *gpu, size_t most_blocks, size_t most_bytes) {
    size_t bytes = 0;
    VEC_EACH(block, &gpu->held_back) bytes += block->size;
    while (gpu->held_back.count > most_blocks || bytes > most_bytes) {
        bytes -= gpu->held_back.items[0].size;
        give_back(gpu, gpu->held_back.items[0]);
        VEC_REMOVE(&gpu->held_back, 0);
    }
}

static bool pin(Gpu *gpu, size_t size, void **whole, Error *error) {
    if (GPU_CALL(gpu, error, cuMemHostAlloc, whole, size, 0)) return true;
    if (error->status != STATUS_OUT_OF_MEMORY || !gpu->held_back.count) return false;
    give_back_held(gpu, 0, 0);
    return GPU_CALL(gpu, error, cuMemHostAlloc, whole, size, 0);
}

bool host_allocate(Gpu *gpu, size_t size, void **host, Error *error) {
    size_t page = (size_t)getpagesize();
    PinnedBlock block = {.size = round_up(size, page)};
    if (!VEC_RESERVE(&gpu->pinned, gpu->pinned.count + 1)) return error_no_memory(error);
    if (!pin(gpu, block.size + page, &block.whole, error)) return false;
    block.pages = (void *)(uintptr_t)round_up((uintptr_t)block.whole, page);
    *host = memset(block.pages, 0, block.size);
    return VEC_PUSH(&gpu->pinned, block);
}

void host_release(Gpu *gpu, void *host) {
    size_t at = gpu->pinned.count - 1;
    while (gpu->pinned.items[at].pages != host) at--;
    PinnedBlock block = gpu->pinned.items[at];
    VEC_REMOVE(&gpu->pinned, at);
    if (block.size > MOST_HELD_BYTES || !VEC_PUSH(&gpu->held_back, block))
        return give_back(gpu, block);
    mprotect(block.pages, block.size, PROT_NONE);
    give_back_held(gpu, MOST_HELD_BLOCKS, MOST_HELD_BYTES);
}

void host_close(Gpu *gpu) {
    give_back_held(gpu, 0, 0);
    VEC_FREE(&gpu->held_back);
    VEC_FREE(&gpu->pinned);
}
