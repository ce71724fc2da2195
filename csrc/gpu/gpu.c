/* The backend's operations, each one driver call or little more. */
#include "gpu/gpu.h"

#include "gpu/context.h"
#include "gpu/textures.h"

enum { CAPTURED_IMPLICITLY = 906 };

static Gpu *gpu_of(Backend *self) {
    return (Gpu *)self;
}

static bool allocate(Backend *self, size_t size, Address *address, Error *error) {
    return GPU_CALL(gpu_of(self), error, cuMemAlloc, address, size);
}

static bool release(Backend *self, Address address, Error *error) {
    return GPU_CALL(gpu_of(self), error, cuMemFree, address);
}

static bool map(Backend *self, void *host, size_t size, Error *error) {
    return host_register(gpu_of(self), host, size, error);
}

static void unmap(Backend *self, void *host, size_t size) {
    (void)size;
    host_unregister(gpu_of(self), host);
}

static bool allocate_host(Backend *self, size_t size, void **host, Error *error) {
    return host_allocate(gpu_of(self), size, host, error);
}

static void release_host(Backend *self, void *host) {
    host_release(gpu_of(self), host);
}

static bool locate(Backend *self, Address address, Address *start, size_t *size) {
    Error ignored;
    return GPU_CALL(gpu_of(self), &ignored, cuMemGetAddressRange, start, size, address);
}

static bool memory_info(Backend *self, size_t *free_bytes, size_t *total_bytes, Error *error) {
    return GPU_CALL(gpu_of(self), error, cuMemGetInfo, free_bytes, total_bytes);
}

static bool write(Backend *self, Address target, const void *source, size_t size, Error *error) {
    Gpu *gpu = gpu_of(self);
    return IN_CONTEXT(gpu, error, staging_write(gpu, target, source, size, error));
}

static bool read(Backend *self, void *target, Address source, size_t size, Error *error) {
    Gpu *gpu = gpu_of(self);
    return IN_CONTEXT(gpu, error, staging_read(gpu, target, source, size, error));
}

static bool copy(Backend *self, Address target, Address source, size_t size, Error *error) {
    return GPU_CALL(gpu_of(self), error, cuMemcpyDtoD, target, source, size);
}

static bool fill(Backend *self, Address target, uint32_t value, size_t width, size_t size,
                 Error *error) {
    Gpu *gpu = gpu_of(self);
    if (width == 1) return GPU_CALL(gpu, error, cuMemsetD8, target, (uint8_t)value, size);
    if (width == 2) return GPU_CALL(gpu, error, cuMemsetD16, target, (uint16_t)value, size / 2);
    return GPU_CALL(gpu, error, cuMemsetD32, target, value, size / 4);
}

static bool load(Backend *self, const char *ptx, void **module, Error *error) {
    Gpu *gpu = gpu_of(self);
    return IN_CONTEXT(gpu, error, (*module = kernels_load(gpu, ptx, error)) != NULL);
}

static void unload(Backend *self, void *module) {
    kernels_unload(gpu_of(self), module);
}

static bool kernel(Backend *self, void *module, const char *name, BackendKernel *found,
                   Error *error) {
    Gpu *gpu = gpu_of(self);
    return IN_CONTEXT(gpu, error, kernels_find(gpu, module, name, found, error));
}

static bool variable(Backend *self, void *module, const char *name, Address *address,
                     Error *error) {
    const GpuModule *loaded = module;
    size_t size;
    return GPU_CALL(gpu_of(self), error, cuModuleGetGlobal, address, &size, loaded->handle, name);
}

static bool launch(Backend *self, const BackendLaunch *request, Error *error) {
    Gpu *gpu = gpu_of(self);
    return IN_CONTEXT(gpu, error, kernels_launch(gpu, request, error));
}

/* Other libraries' streams, their default one too, belong to the primary context. */
static bool synchronize_primary(const Gpu *gpu, uintptr_t stream, Error *error) {
    Gpu primary = {.driver = gpu->driver};
    if (!DRIVER_CALL(gpu->driver, error, cuDevicePrimaryCtxRetain, &primary.context, gpu->device))
        return false;
    bool waited = GPU_CALL(&primary, error, cuStreamSynchronize, (void *)stream);
    gpu->driver->cuDevicePrimaryCtxRelease(gpu->device);
    return waited;
}

static bool synchronize(Backend *self, uintptr_t stream, Error *error) {
    Gpu *gpu = gpu_of(self);
    if (stream && gpu->fresh) return synchronize_primary(gpu, stream, error);
    if (stream) return GPU_CALL(gpu, error, cuStreamSynchronize, (void *)stream);
    return IN_CONTEXT(
        gpu, error,
        driver_check(gpu->driver, gpu->driver->cuCtxSynchronize(), "cuCtxSynchronize", error));
}

/* The default stream cannot even be asked while one that it would wait for is captured. */
static bool is_captured(Backend *self, uintptr_t stream) {
    Error error;
    int status = 0;
    if (GPU_CALL(gpu_of(self), &error, cuStreamIsCapturing, (void *)stream, &status)) return status;
    return (int)error.status == CAPTURED_IMPLICITLY;
}

static bool limit(Backend *self, Limit which, bool set, size_t *value, Error *error) {
    Gpu *gpu = gpu_of(self);
    return (!set || GPU_CALL(gpu, error, cuCtxSetLimit, (int)which, *value)) &&
           GPU_CALL(gpu, error, cuCtxGetLimit, value, (int)which);
}

/* The primary context outlives us, so what we made in it goes piece by piece. */
static void close(Backend *self) {
    Gpu *gpu = gpu_of(self);
    Error ignored;
    while (gpu->modules.count) unload(self, gpu->modules.items[gpu->modules.count - 1]);
    if (gpu->start) (void)GPU_CALL(gpu, &ignored, cuEventDestroy, gpu->start);
    if (gpu->stop) (void)GPU_CALL(gpu, &ignored, cuEventDestroy, gpu->stop);
    if (gpu->staging) staging_close(gpu);
    host_close(gpu);
    if (gpu->fresh)
        gpu->driver->cuCtxDestroy(gpu->context);
    else
        gpu->driver->cuDevicePrimaryCtxRelease(gpu->device);
    VEC_FREE(&gpu->modules);
    free(gpu);
}

static const BackendOps operations = {
    .close = close,
    .allocate = allocate,
    .release = release,
    .map = map,
    .unmap = unmap,
    .allocate_host = allocate_host,
    .release_host = release_host,
    .locate = locate,
    .memory_info = memory_info,
    .write = write,
    .read = read,
    .copy = copy,
    .fill = fill,
    .load = load,
    .unload = unload,
    .kernel = kernel,
    .variable = variable,
    .launch = launch,
    .synchronize = synchronize,
    .is_captured = is_captured,
    .limit = limit,
    .textures = &gpu_texture_ops,
};

static bool open_context(Gpu *gpu, Error *error) {
    const Driver *driver = gpu->driver;
    if (!DRIVER_CALL(driver, error, cuDeviceGet, &gpu->device, gpu->backend.info.ordinal))
        return false;
    if (!gpu->fresh)
        return DRIVER_CALL(driver, error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
    /* A new context is pushed on the thread's stack. */
    return DRIVER_CALL(driver, error, cuCtxCreate, &gpu->context, 0, gpu->device) &&
           context_leave(gpu, true, true);
}

/* Some drivers call such a GPU invalid, and not unavailable. The result has the second status. */
static void explain_if_taken(const Gpu *gpu, Error *error) {
    int mode = 0;
    gpu->driver->cuDeviceGetAttribute(&mode, ATTRIBUTE_COMPUTE_MODE, gpu->device);
    bool is_exclusive = mode == COMPUTE_EXCLUSIVE_PROCESS;
    if (error->status != STATUS_DEVICE_UNAVAILABLE &&
        !(is_exclusive && error->status == STATUS_INVALID_DEVICE))
        return;
    error_cuda(error, STATUS_DEVICE_UNAVAILABLE,
               "the GPU is busy or unavailable. It %s in exclusive-process mode, which serves one "
               "process at a time; nvidia-smi shows the mode and who has it. A whole program is a "
               "process of its own, so close the Devices of the notebook or script that starts it",
               is_exclusive ? "is" : "may be");
}

Backend *gpu_open(const BackendOptions *options, Error *error) {
    DeviceInfo info;
    if (!gpu_describe(options->ordinal, &info, error)) return NULL;
    Gpu *gpu = malloc(sizeof *gpu);
    if (!gpu) {
        error_no_memory(error);
        return NULL;
    }
    *gpu = (Gpu){.backend = {&operations, info},
                 .driver = driver_get(error),
                 .fresh = options->fresh,
                 .output = options->output};
    if (!open_context(gpu, error)) {
        explain_if_taken(gpu, error);
        free(gpu);
        return NULL;
    }
    if (host_try_registering(gpu, error)) return &gpu->backend;
    close(&gpu->backend);
    return NULL;
}
