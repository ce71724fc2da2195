/* What the core needs from a device. `gpu/` and `cpu/` each implement it.
 *
 * One thread uses a backend at a time. Operations take effect in the order they were called, though
 * on a GPU they may return first. Once one has failed with a sticky error, only `release`, `unmap`,
 * `release_host`, `unload` and `close` are called.
 */
#ifndef BASE_BACKEND_H
#define BASE_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#include "base/cuda_limits.h"
#include "base/error.h"
#include "base/number_map.h"
#include "base/progress.h"
#include "base/text.h"

typedef uint64_t Address; /* a generic device address */

/* Allocations of this size and more get blocks of their own, and so never move a smaller one. */
#define BACKEND_BLOCK_BYTES ((size_t)2 << 20)

typedef struct {
    uint32_t x, y, z;
} Dim3;

typedef struct {
    Dim3 grid, block;
    uint32_t shared_bytes; /* dynamic shared memory */
    bool is_cooperative;   /* all blocks run at once, or else the launch is refused */
} LaunchShape;

typedef struct {
    bool is_gpu;
    int ordinal;
    char model[128];
    int major, minor;   /* compute capability */
    int driver_version; /* 13000 for CUDA 13.0; 0 on the CPU */
    uint32_t multiprocessors, threads_per_multiprocessor;
    uint32_t max_shared_bytes; /* per block, static and dynamic together, with opt-in */
    size_t cache_bytes;        /* of the last level */
} DeviceInfo;

typedef struct {
    void *handle;
    const void *layout;   /* the backend's own, if it cannot take the arguments as one block */
    uint32_t max_threads; /* per block, given its registers and launch bounds */
    uint32_t registers, static_shared_bytes, local_bytes;
    bool prints; /* set by the caller: the kernel can reach the device's own printf */
    /* Likewise: its blocks may run in any order, or at once. cpu/crew.h says what a twin gets. */
    bool is_independent;
} BackendKernel;

typedef struct {
    BackendKernel *kernel;
    LaunchShape shape;     /* within CUDA's limits on grids and blocks, and `max_shared_bytes` */
    const void *arguments; /* laid out as PtxVariable.offset says */
    size_t argument_bytes;
    double *seconds; /* if set, wait for the kernel and store how long it ran */
} BackendLaunch;

typedef enum { LIMIT_STACK, LIMIT_PRINTF, LIMIT_HEAP } Limit; /* numbered as in CUDA */

typedef struct {
    int ordinal;
    bool fresh;        /* GPU: a private context instead of the primary one */
    double timeout;    /* CPU: seconds for one launch, or 0 for no limit */
    bool is_scheduled; /* CPU: threads are interleaved, */
    uint64_t schedule; /* as this seed decides */
    uint32_t threads;  /* CPU: the host's that a launch may use, or 0 for all that it may run on */
    /* CPU: polled on the launching thread every few tens of milliseconds; true stops the launch. */
    bool (*interrupted)(void *context);
    void *context;
    Progress *progress;        /* CPU: is told of the blocks that have ended; or NULL */
    Text *output;              /* receives what kernels print */
    const NumberMap *textures; /* CPU: the live Textures by texture_key; NULL if none can be made */
} BackendOptions;

typedef struct Backend Backend;

typedef struct {
    void (*close)(Backend *self); /* unloads modules; the caller has released its memory */

    /* `size` is not 0. `release` takes what `allocate` gave. */
    bool (*allocate)(Backend *self, size_t size, Address *address, Error *error);
    bool (*release)(Backend *self, Address address, Error *error);
    /* Makes host memory reachable from kernels at its own address, until `unmap`; but see
     * `hides_mapped`. On the CPU, ranges may overlap or repeat; a GPU wants pages not yet mapped.
     */
    bool (*map)(Backend *self, void *host, size_t size, Error *error);
    void (*unmap)(Backend *self, void *host, size_t size);
    /* GPU only, else NULL: zeroed pages of the host's, which kernels reach in any case. */
    bool (*allocate_host)(Backend *self, size_t size, void **host, Error *error);
    void (*release_host)(Backend *self, void *host);
    /* The allocation around `address`, whoever made it. False if there is none. */
    bool (*locate)(Backend *self, Address address, Address *start, size_t *size);
    /* CPU only, else NULL: where the host can reach a range of device memory. */
    void *(*host_view)(Backend *self, Address address, size_t size);
    bool (*memory_info)(Backend *self, size_t *free_bytes, size_t *total_bytes, Error *error);

    /* These reach allocations, mapped memory and module variables. `size` is not 0. */
    bool (*write)(Backend *self, Address target, const void *source, size_t size, Error *error);
    bool (*read)(Backend *self, void *target, Address source, size_t size, Error *error);
    bool (*copy)(Backend *self, Address target, Address source, size_t size, Error *error);
    /* Repeats the low `width` (1, 2 or 4) bytes of `value`; `width` divides `target` and `size`. */
    bool (*fill)(Backend *self, Address target, uint32_t value, size_t width, size_t size,
                 Error *error);

    /* `ptx` is copied. Kernels and variables go by their PTX names and last until `unload`. */
    bool (*load)(Backend *self, const char *ptx, void **module, Error *error);
    void (*unload)(Backend *self, void *module);
    bool (*kernel)(Backend *self, void *module, const char *name, BackendKernel *kernel,
                   Error *error);
    bool (*variable)(Backend *self, void *module, const char *name, Address *address, Error *error);

    bool (*launch)(Backend *self, const BackendLaunch *launch, Error *error);
    /* Waits for another library's `stream`, or with 0 for all work in the context. */
    bool (*synchronize)(Backend *self, uintptr_t stream, Error *error);
    /* GPU only, else NULL: whether that stream's work is going into a graph. */
    bool (*is_captured)(Backend *self, uintptr_t stream);
    /* Sets the limit to `*value` if `set`, then stores the value in force. */
    bool (*limit)(Backend *self, Limit limit, bool set, size_t *value, Error *error);

    const struct TextureOps *textures; /* GPU only, else NULL */
} BackendOps;

struct Backend {
    const BackendOps *ops;
    DeviceInfo info;
    uint32_t threads_used; /* CPU: the host's that ran blocks of the last launch */
    bool hides_mapped;     /* GPU: `map` fails or only pins, so kernels need `allocate_host` */
};

#endif
