/* They are the system's, mapped for the device; or the backend's, where it hides what is mapped. */
#include "device/host_pages.h"

#include <sys/mman.h>

void *host_pages_allocate(Device *device, size_t size, bool is_shared, Error *error) {
    void *host = NULL;
    if (device->backend->hides_mapped)
        return DEVICE_CALL(device, error, allocate_host, size, &host) ? host : NULL;
    int sharing = is_shared ? MAP_SHARED : MAP_PRIVATE;
    host = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED) {
        error_cuda(error, STATUS_OUT_OF_MEMORY, "cannot allocate %zu bytes of host memory", size);
        return NULL;
    }
    if (DEVICE_CALL(device, error, map, host, size)) return host;
    munmap(host, size);
    return NULL;
}

void host_pages_release(Device *device, void *host, size_t size) {
    Backend *backend = device->backend;
    if (!host) return;
    if (backend->hides_mapped) return backend->ops->release_host(backend, host);
    backend->ops->unmap(backend, host, size);
    munmap(host, size);
}
