/* Loading PTX on a GPU, and launching and timing its kernels.
 *
 * Arguments reach us as one block, each aligned from the block's start. The assembler aligns them
 * in the constant bank instead, where the block starts at 0x160 for sm_75 and at 0x210 for sm_90.
 * The two layouts agree up to an alignment of 16, and the driver then copies the block whole. A
 * kernel with an over-aligned parameter gets a pointer to each argument, and the driver places it.
 */
#include "gpu/context.h"

enum { BLOCK_ALIGNMENT = 16, LAUNCH_COOPERATIVE = 2 };
enum { JIT_ERROR_LOG = 5, JIT_ERROR_LOG_SIZE = 6 };
enum {
    FUNCTION_MAX_THREADS = 0,
    FUNCTION_SHARED_BYTES = 1,
    FUNCTION_LOCAL_BYTES = 3,
    FUNCTION_REGISTERS = 4,
    FUNCTION_MAX_DYNAMIC_SHARED = 8,
};

/* The keys of cuLaunchKernel's `extra`. */
#define EXTRA_BLOCK ((void *)1)
#define EXTRA_BLOCK_SIZE ((void *)2)

extern const char embedded_hold_ptx[];

static bool load_text(Gpu *gpu, const char *ptx, void **module, Error *error) {
    char log[1536] = "";
    int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE};
    void *values[] = {log, (void *)(sizeof log - 1)};
    if (DRIVER_CALL(gpu->driver, error, cuModuleLoadDataEx, module, ptx, 2, options, values))
        return true;
    if (error->status == STATUS_INVALID_PTX) error->kind = ERROR_COMPILE;
    return *log ? error_append(error, "\n%s", log) : false;
}

/* A compiler stamps its own PTX version on code that needs nothing new, and an older driver then
 * refuses it. Under the driver's version it loads, or the driver names what it really lacks. */
static bool load_restamped(Gpu *gpu, const char *ptx, void **module, Error *error) {
    int major = gpu->driver->version / 1000, minor = gpu->driver->version % 1000 / 10;
    if (major == 12 && minor > 5) minor--; /* CUDA 12.5 and 12.6 share PTX 8.5 */
    const char *stamp = strstr(ptx, ".version");
    if (!stamp) return false;
    Text older = {0};
    text_append(&older, ptx, (size_t)(stamp - ptx));
    text_format(&older, ".version %d.%d", major - 4, minor);
    stamp += strlen(".version");
    text_add(&older, stamp + strspn(stamp, " \t0123456789."));
    bool loaded = text_check(&older, error) && load_text(gpu, older.data, module, error);
    text_free(&older);
    return loaded || error_append(error, "\nThis PTX is newer than the NVIDIA driver: update the "
                                         "driver, or use an older compiler.");
}

/* A quick look at the text, which spares nearly every module a second parse. */
static bool mentions_wide_alignment(const char *ptx) {
    while ((ptx = strstr(ptx, ".align"))) {
        ptx += strlen(".align");
        if (strtoul(ptx, NULL, 0) > BLOCK_ALIGNMENT) return true;
    }
    return false;
}

static bool fill_module(Gpu *gpu, const char *ptx, GpuModule *module, Error *error) {
    if (mentions_wide_alignment(ptx) && !(module->ptx = ptx_parse(ptx, error))) return false;
    if (load_text(gpu, ptx, &module->handle, error)) return true;
    return error->status == STATUS_UNSUPPORTED_PTX_VERSION &&
           load_restamped(gpu, ptx, &module->handle, error);
}

GpuModule *kernels_load(Gpu *gpu, const char *ptx, Error *error) {
    GpuModule *module = calloc(1, sizeof *module);
    if (!module || !VEC_PUSH(&gpu->modules, module)) {
        free(module);
        error_no_memory(error);
        return NULL;
    }
    if (fill_module(gpu, ptx, module, error)) return module;
    kernels_unload(gpu, module);
    return NULL;
}

void kernels_unload(Gpu *gpu, GpuModule *module) {
    Error ignored;
    size_t at = gpu->modules.count - 1;
    while (gpu->modules.items[at] != module) at--;
    VEC_REMOVE(&gpu->modules, at);
    if (module->handle) (void)GPU_CALL(gpu, &ignored, cuModuleUnload, module->handle);
    ptx_free(module->ptx);
    free(module);
}

/* The kernel, if one of its parameters is over-aligned; else NULL. */
static const PtxFunction *if_over_aligned(const GpuModule *module, const char *name) {
    const PtxFunction *function = module->ptx ? ptx_function(module->ptx, name) : NULL;
    if (!function) return NULL;
    VEC_EACH(parameter, &function->parameters)
        if ((*parameter)->alignment > BLOCK_ALIGNMENT) return function;
    return NULL;
}

static bool attribute(Gpu *gpu, void *function, int which, uint32_t *value, Error *error) {
    return DRIVER_CALL(gpu->driver, error, cuFuncGetAttribute, (int *)value, which, function);
}

bool kernels_find(Gpu *gpu, const GpuModule *module, const char *name, BackendKernel *kernel,
                  Error *error) {
    kernel->layout = if_over_aligned(module, name);
    return DRIVER_CALL(gpu->driver, error, cuModuleGetFunction, &kernel->handle, module->handle,
                       name) &&
           attribute(gpu, kernel->handle, FUNCTION_MAX_THREADS, &kernel->max_threads, error) &&
           attribute(gpu, kernel->handle, FUNCTION_REGISTERS, &kernel->registers, error) &&
           attribute(gpu, kernel->handle, FUNCTION_LOCAL_BYTES, &kernel->local_bytes, error) &&
           attribute(gpu, kernel->handle, FUNCTION_SHARED_BYTES, &kernel->static_shared_bytes,
                     error);
}

/* cuLaunchCooperativeKernel cannot take the arguments as one block. */
static bool submit_cooperative(Gpu *gpu, const BackendLaunch *launch, void **pointers, void **extra,
                               Error *error) {
    const struct {
        int id;
        uint64_t value[8];
    } attribute = {LAUNCH_COOPERATIVE, {1}};
    const struct {
        Dim3 grid, block;
        unsigned shared_bytes;
        const void *stream, *attributes;
        unsigned count;
    } how = {
        launch->shape.grid, launch->shape.block, launch->shape.shared_bytes, NULL, &attribute, 1};
    return DRIVER_CALL(gpu->driver, error, cuLaunchKernelEx, &how, launch->kernel->handle, pointers,
                       extra);
}

/* The driver takes the arguments in `pointers` or in `extra`. */
static bool submit(Gpu *gpu, const BackendLaunch *launch, void **pointers, void **extra,
                   Error *error) {
    const LaunchShape *shape = &launch->shape;
    if (shape->is_cooperative) return submit_cooperative(gpu, launch, pointers, extra, error);
    return DRIVER_CALL(gpu->driver, error, cuLaunchKernel, launch->kernel->handle, shape->grid.x,
                       shape->grid.y, shape->grid.z, shape->block.x, shape->block.y, shape->block.z,
                       shape->shared_bytes, NULL, pointers, extra);
}

static bool submit_one_by_one(Gpu *gpu, const BackendLaunch *launch, Error *error) {
    const PtxFunction *function = launch->kernel->layout;
    void **pointers = calloc(function->parameters.count, sizeof *pointers);
    if (!pointers) return error_no_memory(error);
    for (size_t i = 0; i < function->parameters.count; i++)
        pointers[i] = (char *)launch->arguments + function->parameters.items[i]->offset;
    bool submitted = submit(gpu, launch, pointers, NULL, error);
    free(pointers);
    return submitted;
}

static bool enqueue(Gpu *gpu, const BackendLaunch *launch, Error *error) {
    const LaunchShape *shape = &launch->shape;
    void *function = launch->kernel->handle;
    if (shape->shared_bytes + launch->kernel->static_shared_bytes > CUDA_SHARED_WITHOUT_OPT_IN &&
        !DRIVER_CALL(gpu->driver, error, cuFuncSetAttribute, function, FUNCTION_MAX_DYNAMIC_SHARED,
                     (int)shape->shared_bytes))
        return false;
    if (launch->kernel->layout) return submit_one_by_one(gpu, launch, error);
    size_t size = launch->argument_bytes;
    void *extra[] = {EXTRA_BLOCK, (void *)launch->arguments, EXTRA_BLOCK_SIZE, &size, NULL};
    return submit(gpu, launch, NULL, size ? extra : NULL, error);
}

static bool prepare_timing(Gpu *gpu, Error *error) {
    const Driver *driver = gpu->driver;
    GpuModule *module = NULL;
    return (gpu->start || DRIVER_CALL(driver, error, cuEventCreate, &gpu->start, 0)) &&
           (gpu->stop || DRIVER_CALL(driver, error, cuEventCreate, &gpu->stop, 0)) &&
           (gpu->hold ||
            ((module = kernels_load(gpu, embedded_hold_ptx, error)) &&
             DRIVER_CALL(driver, error, cuModuleGetFunction, &gpu->hold, module->handle, "hold")));
}

/* The events and the kernel are queued behind one that holds the stream for a moment, so the time
 * that the host takes to submit them is not measured. */
static bool run_timed(Gpu *gpu, const BackendLaunch *launch, Error *error) {
    const Driver *driver = gpu->driver;
    float milliseconds = 0;
    bool timed =
        prepare_timing(gpu, error) &&
        DRIVER_CALL(driver, error, cuLaunchKernel, gpu->hold, 1, 1, 1, 1, 1, 1, 0, NULL, NULL,
                    NULL) &&
        DRIVER_CALL(driver, error, cuEventRecord, gpu->start, NULL) &&
        enqueue(gpu, launch, error) && DRIVER_CALL(driver, error, cuEventRecord, gpu->stop, NULL) &&
        DRIVER_CALL(driver, error, cuEventSynchronize, gpu->stop) &&
        DRIVER_CALL(driver, error, cuEventElapsedTime, &milliseconds, gpu->start, gpu->stop);
    *launch->seconds = milliseconds / 1e3;
    return timed;
}

static bool run(Gpu *gpu, const BackendLaunch *launch, Error *error) {
    return launch->seconds ? run_timed(gpu, launch, error) : enqueue(gpu, launch, error);
}

/* The driver prints at the next wait, whichever library waits; so a kernel that can print is waited
 * for here. A fault is sticky, and is left for the next call to report as after any launch. */
bool kernels_launch(Gpu *gpu, const BackendLaunch *launch, Error *error) {
    if (!launch->kernel->prints) return run(gpu, launch, error);
    Capture capture;
    if (!capture_begin(&capture, error)) return false;
    bool launched = run(gpu, launch, error);
    gpu->driver->cuCtxSynchronize();
    capture_end(&capture, gpu->output);
    return launched;
}
