/* Launches, and questions about kernels. */
#include "cudart/runtime/launch.h"
#include "cudart/process.h"
#include "cudart/runtime/device.h"
#include "cudart/runtime/kernel.h"

enum { FUNCTION_MAX_DYNAMIC_SHARED = 8, FUNCTION_CARVEOUT = 9 };
enum { LAUNCH_COOPERATIVE = 2, LAUNCH_CLUSTER = 4 };
enum { MAX_NESTED_LAUNCHES = 16 };

typedef struct {
    size_t shared_bytes, constant_bytes, local_bytes;
    int max_threads, registers, ptx_version, binary_version, cache_mode;
    int max_dynamic_shared, carveout, of_clusters[6];
} FunctionAttributes;

typedef struct {
    int id;
    uint64_t value[8];
} LaunchAttribute;

typedef struct {
    Dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    const LaunchAttribute *items;
    unsigned count;
} LaunchConfiguration;

/* What stands between <<< and >>>. */
typedef struct {
    Dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    Callers callers;
} Configuration;

/* The arguments of one launch may make another. */
static _Thread_local Configuration configurations[MAX_NESTED_LAUNCHES];
static _Thread_local size_t depth;
static _Thread_local const Callers *launch_callers;

/* Where this thread's <<<...>>> stands, if it is in the middle of one; once. */
static const Callers *take_launch_callers(void) {
    const Callers *callers = launch_callers;
    launch_callers = NULL;
    return callers;
}

static RuntimeCode launch_from(const char *call, const Callers *callers, const void *kernel,
                               Dim3 grid, Dim3 block, void **arguments, size_t shared_bytes,
                               void *stream) {
    LaunchRequest request = {kernel, grid, block, shared_bytes};
    return CALL_AS(call, callers, app_launch(APP, stream, &request, arguments));
}

// NOLINTBEGIN(bugprone-reserved-identifier): the names are nvcc's

/* This call stands on the line of the <<<...>>>; the launch itself comes from a generated stub. */
EXPORT unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared_bytes,
                                            void *stream) {
    if (depth == MAX_NESTED_LAUNCHES)
        return CALL(error_set(&APP->error, ERROR_UNSUPPORTED, "launches are nested over %d deep",
                              MAX_NESTED_LAUNCHES));
    configurations[depth++] =
        (Configuration){grid, block, shared_bytes, stream, lines_callers(&APP->lines)};
    return 0;
}

EXPORT RuntimeCode __cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, size_t *shared_bytes,
                                              void **stream) {
    if (!depth)
        return CALL_AS("a launch", NULL,
                       app_fail(APP, CODE_MISSING_CONFIGURATION, "it has no <<<grid, block>>>"));
    const Configuration *configuration = &configurations[--depth];
    *grid = configuration->grid;
    *block = configuration->block;
    *shared_bytes = configuration->shared_bytes;
    *stream = configuration->stream;
    launch_callers = &configuration->callers;
    return CODE_SUCCESS;
}

EXPORT RuntimeCode __cudaGetKernel(const void **kernel, const void *host) {
    *kernel = host;
    return CODE_SUCCESS;
}

EXPORT RuntimeCode __cudaLaunchKernel(const void *kernel, Dim3 grid, Dim3 block, void **arguments,
                                      size_t shared_bytes, void *stream) {
    return launch_from("a launch", take_launch_callers(), kernel, grid, block, arguments,
                       shared_bytes, stream);
}
PTSZ(__cudaLaunchKernel);

// NOLINTEND(bugprone-reserved-identifier)

/* Before CUDA 12.8, <<<...>>> comes here too. */
EXPORT RuntimeCode cudaLaunchKernel(const void *kernel, Dim3 grid, Dim3 block, void **arguments,
                                    size_t shared_bytes, void *stream) {
    return launch_from(__func__, take_launch_callers(), kernel, grid, block, arguments,
                       shared_bytes, stream);
}

/* The other attributes are hints, or allow an overlap that need not happen. */
EXPORT RuntimeCode cudaLaunchKernelExC(const LaunchConfiguration *how, const void *kernel,
                                       void **arguments) {
    if (!how) return CALL(app_fail(APP, CODE_INVALID_VALUE, "its configuration is a null pointer"));
    VEC_EACH(attribute, how)
        if (attribute->id == LAUNCH_CLUSTER ||
            (attribute->id == LAUNCH_COOPERATIVE && (int)attribute->value[0]))
            return CALL(error_set(&APP->error, ERROR_UNSUPPORTED,
                                  "pycumem has no cooperative or cluster launches"));
    return launch_from("cudaLaunchKernelEx", NULL, kernel, how->grid, how->block, arguments,
                       how->shared_bytes, how->stream);
}

static bool describe(FunctionAttributes *attributes, const void *host) {
    uint32_t shared_limit = 0;
    const Kernel *kernel = app_kernel(APP, host, &shared_limit);
    return kernel && PUT(attributes, (FunctionAttributes){
                                         .shared_bytes = kernel->plain.static_shared_bytes,
                                         .local_bytes = kernel->plain.local_bytes,
                                         .max_threads = (int)kernel->plain.max_threads,
                                         .registers = (int)kernel->plain.registers,
                                         .ptx_version = kernel->entry->program->ptx->target,
                                         .binary_version = APP->lines.target,
                                         .max_dynamic_shared = (int)shared_limit,
                                         .carveout = -1,
                                     });
}

EXPORT RuntimeCode cudaFuncGetAttributes(FunctionAttributes *attributes, const void *kernel) {
    return CALL(describe(attributes, kernel));
}

EXPORT RuntimeCode cudaFuncSetAttribute(const void *kernel, int attribute, int value) {
    if (attribute == FUNCTION_MAX_DYNAMIC_SHARED) return CALL(app_allow_shared(APP, kernel, value));
    if (attribute == FUNCTION_CARVEOUT) return CALL(app_kernel(APP, kernel, NULL));
    return CALL(error_set(&APP->error, ERROR_UNSUPPORTED,
                          "pycumem has no cluster launches, and so no function attribute %d",
                          attribute));
}

EXPORT RuntimeCode cudaFuncSetCacheConfig(const void *kernel) {
    return CALL(app_kernel(APP, kernel, NULL));
}
ALIAS(cudaFuncSetSharedMemConfig, cudaFuncSetCacheConfig);

EXPORT RuntimeCode cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                                 int threads, size_t shared_bytes) {
    return CALL(app_occupancy(APP, kernel, threads, shared_bytes, blocks));
}
ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      cudaOccupancyMaxActiveBlocksPerMultiprocessor);

PTSZ(cudaLaunchKernel);
PTSZ(cudaLaunchKernelExC);
