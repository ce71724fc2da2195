/* Pages of host memory that kernels reach at the host's own address. */
#ifndef DEVICE_HOST_PAGES_H
#define DEVICE_HOST_PAGES_H

#include "device/device.h"

/* Zeroed, or NULL. Pages that are `shared` can be mapped a second time, and a forked child gets
 * the very same; the others may be shared too. */
void *host_pages_allocate(Device *device, size_t size, bool is_shared, Error *error);
void host_pages_release(Device *device, void *host, size_t size);

#endif
