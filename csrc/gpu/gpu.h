/* The backend over the CUDA driver. */
#ifndef GPU_GPU_H
#define GPU_GPU_H

#include "base/backend.h"

/* How many the driver sees, usable or not. It fails if there is no driver, or none. */
bool gpu_count(int *count, Error *error);

/* Describes GPU `ordinal` without making a context. Fails, with the reason, if there is no such GPU
 * or it cannot be used. */
bool gpu_describe(int ordinal, DeviceInfo *info, Error *error);

/* The first GPU from number `from` on that can be used. The error says what is wrong with each. */
bool gpu_first_usable(int from, DeviceInfo *info, Error *error);

/* The values of CUdevice_attribute that have a use here. `gpu_attribute` takes any. */
enum {
    ATTRIBUTE_MULTIPROCESSORS = 16,
    ATTRIBUTE_COMPUTE_MODE = 20,
    ATTRIBUTE_PCI_BUS = 33,
    ATTRIBUTE_PCI_DEVICE = 34,
    ATTRIBUTE_L2_BYTES = 38,
    ATTRIBUTE_THREADS_PER_MULTIPROCESSOR = 39,
    ATTRIBUTE_PCI_DOMAIN = 50,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    ATTRIBUTE_SHARED_PER_MULTIPROCESSOR = 81,
    ATTRIBUTE_REGISTERS_PER_MULTIPROCESSOR = 82,
    ATTRIBUTE_PAGEABLE_ACCESS = 88,
    ATTRIBUTE_COOPERATIVE_LAUNCH = 95,
    ATTRIBUTE_SHARED_OPT_IN = 97,
    ATTRIBUTE_BLOCKS_PER_MULTIPROCESSOR = 106,
    ATTRIBUTE_MOST_PERSISTING = 108,
    ATTRIBUTE_WIDEST_WINDOW = 109,
    ATTRIBUTE_RESERVED_SHARED = 111,
    ATTRIBUTE_MEMORY_POOLS = 115,
    ATTRIBUTE_POOL_HANDLE_TYPES = 119,
    ATTRIBUTE_CLUSTER_LAUNCH = 120,
    ATTRIBUTE_NODE_POOLS = 142,
    ATTRIBUTE_HOST_POOLS = 144,
    ATTRIBUTE_LOCALITY_DOMAINS = 149,
    ATTRIBUTE_DOMAIN_MULTIPROCESSORS = 157,
};
enum { COMPUTE_PROHIBITED = 2, COMPUTE_EXCLUSIVE_PROCESS = 3 };
bool gpu_attribute(int ordinal, int attribute, int *value, Error *error);

/* Fails with STATUS_DEVICE_UNAVAILABLE if another process has the GPU to itself. */
Backend *gpu_open(const BackendOptions *options, Error *error);

/* guest.c. A guest is another library, which works in whichever context is current. */
typedef void GuestWork(void *argument);
bool gpu_host_guest(Backend *backend, GuestWork *work, void *argument, Error *error);

/* A stream for guests, which is in order with the backend's own work. It lasts as long as the
 * context, which must be a fresh one. */
bool gpu_guest_stream(Backend *backend, void **stream, Error *error);

/* What `work` puts on that stream is not run but recorded, and can be played any number of times.
 * A recording belongs to the context, and ends with it at the latest. */
bool gpu_record_guest(Backend *backend, GuestWork *work, void *argument, void **recording,
                      Error *error);
bool gpu_play_recording(Backend *backend, void *recording, Error *error);
void gpu_drop_recording(Backend *backend, void *recording);

#endif
