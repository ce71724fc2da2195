/* An open GPU, shared by the files of this folder. */
#ifndef GPU_CONTEXT_H
#define GPU_CONTEXT_H

#include "base/vec.h"
#include "gpu/driver.h"
#include "ptx/ptx.h"

typedef struct {
    void *handle;
    PtxModule *ptx; /* only if a kernel may have an over-aligned parameter: see kernels.c */
} GpuModule;

/* Whole pages within one piece of the driver's pinned memory. */
typedef struct {
    void *whole, *pages;
    size_t size;
} PinnedBlock;

typedef struct {
    Backend backend;
    const Driver *driver;
    int device;
    void *context;
    bool fresh;
    Text *output;

    VEC(GpuModule *) modules;
    VEC(PinnedBlock) pinned, held_back; /* the live ones, and the freed; each oldest first */
    struct Staging *staging;            /* for large copies, made on first use */
    void *hold, *start, *stop;          /* a kernel and two events for timing, made on first use */
    void *guest_stream;                 /* likewise */
} Gpu;

/* context.c. Brackets every driver call: makes the GPU's context current, and then leaves the
 * thread's own as it was. `*pushed` carries what context_leave must undo. */
bool context_enter(const Gpu *gpu, bool *pushed, Error *error);
bool context_leave(const Gpu *gpu, bool pushed, bool result); /* returns `result` */

/* Evaluates `action`, a bool, in the GPU's context. */
#define IN_CONTEXT(gpu, error, action)                                                             \
    __extension__({                                                                                \
        bool pushed_ = false;                                                                      \
        context_enter(gpu, &pushed_, error) && context_leave(gpu, pushed_, (action));              \
    })
#define GPU_CALL(gpu, error, ...)                                                                  \
    IN_CONTEXT(gpu, error, DRIVER_CALL((gpu)->driver, error, __VA_ARGS__))

/* host_memory.c. The first finds out whether the backend `hides_mapped`. */
bool host_try_registering(Gpu *gpu, Error *error);
bool host_register(Gpu *gpu, void *host, size_t size, Error *error);
void host_unregister(Gpu *gpu, void *host);
bool host_allocate(Gpu *gpu, size_t size, void **host, Error *error);
void host_release(Gpu *gpu, void *host);
void host_close(Gpu *gpu);

void staging_close(Gpu *gpu);
void kernels_unload(Gpu *gpu, GpuModule *module);

/* The rest expect the context to be current. */

/* staging.c */
bool staging_write(Gpu *gpu, Address target, const void *source, size_t size, Error *error);
bool staging_read(Gpu *gpu, void *target, Address source, size_t size, Error *error);

/* kernels.c */
GpuModule *kernels_load(Gpu *gpu, const char *ptx, Error *error); /* adds it to `modules` */
bool kernels_find(Gpu *gpu, const GpuModule *module, const char *name, BackendKernel *kernel,
                  Error *error);
bool kernels_launch(Gpu *gpu, const BackendLaunch *launch, Error *error);

/* capture.c: the driver prints to descriptor 1. Between these two calls, that goes to a Text. */
typedef struct {
    int original, file;
} Capture;
bool capture_begin(Capture *capture, Error *error);
void capture_end(Capture *capture, Text *output);

#endif
