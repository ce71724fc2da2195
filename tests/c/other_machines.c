/* A driver that passes every call on to another, the fake or NVIDIA's, but answers a few as the
 * machine in $MACHINE would. Each answer is one that cuda.h allows.
 *
 *   wsl          registered memory has another address on the GPU, and pinned memory is scarce
 *   no_register  host memory cannot be registered
 *   old_first    a card that is too old comes before the GPU
 *   prohibited   so does one that runs no kernels
 *   taken_first  so does one that another process has to itself
 *   exclusive    one process at a time has the GPU, by locking the file $MACHINE_LOCK
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "base/status.h"

enum { EXTRA_CARD = 1000 }; /* its handle; the others' are the inner driver's */
enum { COMPUTE_MODE = 20, MAJOR = 75, PROHIBITED = 2, EXCLUSIVE_PROCESS = 3 };
enum { MOST_PINNED = 4096, PINNED_BYTES = 128 << 20 };

#define INNER(name, ...) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

static bool is(const char *machine) {
    const char *chosen = getenv("MACHINE");
    return chosen && !strcmp(chosen, machine);
}

static bool has_extra_card(void) {
    return is("old_first") || is("prohibited") || is("taken_first");
}

Status cuDeviceGetCount(int *count) {
    Status status = INNER(cuDeviceGetCount, count);
    *count += has_extra_card();
    return status;
}

Status cuDeviceGet(int *device, int ordinal) {
    if (ordinal || !has_extra_card()) return INNER(cuDeviceGet, device, ordinal - has_extra_card());
    *device = EXTRA_CARD;
    return STATUS_SUCCESS;
}

Status cuDeviceGetName(char *name, int capacity, int device) {
    return INNER(cuDeviceGetName, name, capacity, device % EXTRA_CARD);
}

Status cuDeviceGetAttribute(int *value, int attribute, int device) {
    Status status = INNER(cuDeviceGetAttribute, value, attribute, device % EXTRA_CARD);
    if (attribute == COMPUTE_MODE && is("exclusive")) *value = EXCLUSIVE_PROCESS;
    if (device != EXTRA_CARD) return status;
    if (attribute == MAJOR && is("old_first")) *value = 6;
    if (attribute == COMPUTE_MODE && is("prohibited")) *value = PROHIBITED;
    return status;
}

static int lock = -1, contexts;

static bool take(int device) {
    const char *path = getenv("MACHINE_LOCK");
    if (!is("exclusive") || !path) return device != EXTRA_CARD;
    if (lock < 0) lock = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    if (flock(lock, LOCK_EX | LOCK_NB)) return false;
    contexts++;
    return true;
}

static void let_go(void) {
    if (contexts && !--contexts) flock(lock, LOCK_UN);
}

Status cuDevicePrimaryCtxRetain(void **context, int device) {
    if (!take(device)) return STATUS_DEVICE_UNAVAILABLE;
    return INNER(cuDevicePrimaryCtxRetain, context, device);
}

Status cuCtxCreate_v2(void **context, unsigned flags, int device) {
    if (!take(device)) return STATUS_DEVICE_UNAVAILABLE;
    return INNER(cuCtxCreate_v2, context, flags, device);
}

Status cuDevicePrimaryCtxRelease_v2(int device) {
    let_go();
    return INNER(cuDevicePrimaryCtxRelease_v2, device);
}

Status cuCtxDestroy_v2(void *context) {
    let_go();
    return INNER(cuCtxDestroy_v2, context);
}

Status cuMemHostRegister_v2(void *host, size_t size, unsigned flags) {
    if (is("no_register")) return STATUS_NOT_SUPPORTED;
    return INNER(cuMemHostRegister_v2, host, size, flags);
}

Status cuMemHostGetDevicePointer_v2(uint64_t *address, void *host, unsigned flags) {
    Status status = INNER(cuMemHostGetDevicePointer_v2, address, host, flags);
    if (is("wsl")) *address = 0x204c00000;
    return status;
}

static struct {
    void *host;
    size_t size;
} pinned[MOST_PINNED];
static size_t pinned_bytes;

/* A null pointer finds a free place. */
static size_t place_of(const void *host) {
    size_t at = 0;
    while (at < MOST_PINNED - 1 && pinned[at].host != host) at++;
    return at;
}

Status cuMemHostAlloc(void **host, size_t size, unsigned flags) {
    if (is("wsl") && size > PINNED_BYTES - pinned_bytes) return STATUS_OUT_OF_MEMORY;
    Status status = INNER(cuMemHostAlloc, host, size, flags);
    if (status) return status;
    size_t at = place_of(NULL);
    pinned[at].host = *host;
    pinned_bytes += pinned[at].size = size;
    return status;
}

Status cuMemFreeHost(void *host) {
    size_t at = place_of(host);
    pinned_bytes -= pinned[at].size;
    memset(&pinned[at], 0, sizeof pinned[at]);
    return INNER(cuMemFreeHost, host);
}
