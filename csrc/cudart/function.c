/* Questions about kernels, and their settings. */
#include "base/numbers.h"
#include "cudart/process.h"
#include "cudart/runtime/device.h"
#include "cudart/runtime/kernel.h"
#include "cudart/runtime/occupancy.h"
#include "device/assembly.h"

enum { FUNCTION_MAX_DYNAMIC_SHARED = 8, FUNCTION_CARVEOUT = 9 };
enum { FUNCTION_FIRST_OF_CLUSTERS = 10, FUNCTION_LAST_OF_CLUSTERS = 15 };

/* The start of cudaFuncAttributes. */
typedef struct {
    size_t shared_bytes, constant_bytes, local_bytes;
    int max_threads, registers, ptx_version, binary_version, cache_mode;
    int max_dynamic_shared, carveout, of_clusters[6];
} FunctionAttributes;

/* A kernel counts all of its module's, whether or not it uses them. */
static size_t constant_bytes(const Program *program) {
    size_t bytes = 0;
    VEC_EACH(variable, &program->variables)
        if (variable->ptx->space == PTX_CONST)
            bytes = round_up(bytes, variable->ptx->alignment) + variable->ptx->size;
    return bytes;
}

static bool describe(FunctionAttributes *attributes, const void *host) {
    uint32_t shared_limit = 0;
    Kernel *kernel = app_kernel(APP, host, &shared_limit);
    if (!kernel) return false;
    assembly_count_registers(kernel);
    return PUT(attributes, (FunctionAttributes){
                               .shared_bytes = kernel->plain.static_shared_bytes,
                               .constant_bytes = constant_bytes(kernel->entry->program),
                               .local_bytes = kernel->plain.local_bytes,
                               .max_threads = (int)kernel->plain.max_threads,
                               .registers = (int)kernel->plain.registers,
                               .ptx_version = kernel->entry->program->ptx->target,
                               .binary_version = APP->lines.target,
                               .max_dynamic_shared = (int)shared_limit,
                               .carveout = app_carveout(APP, host),
                           });
}

EXPORT RuntimeCode cudaFuncGetAttributes(FunctionAttributes *attributes, const void *kernel) {
    return CALL(describe(attributes, kernel));
}

static bool set_attribute(const void *kernel, int attribute, int value) {
    if (attribute == FUNCTION_MAX_DYNAMIC_SHARED) return app_allow_shared(APP, kernel, value);
    if (attribute == FUNCTION_CARVEOUT) return app_prefer_carveout(APP, kernel, value);
    if (attribute < FUNCTION_FIRST_OF_CLUSTERS || attribute > FUNCTION_LAST_OF_CLUSTERS)
        return app_fail(APP, CODE_INVALID_VALUE, "a kernel has no attribute %d to set", attribute);
    return error_set(&APP->error, ERROR_UNSUPPORTED,
                     "pycumem has no cluster launches, and so no function attribute %d", attribute);
}

EXPORT RuntimeCode cudaFuncSetAttribute(const void *kernel, int attribute, int value) {
    return CALL(set_attribute(kernel, attribute, value));
}

EXPORT RuntimeCode cudaFuncSetCacheConfig(const void *kernel, int preference) {
    return CALL(app_kernel(APP, kernel, NULL) && app_check_cache_preference(APP, preference));
}

EXPORT RuntimeCode cudaFuncSetSharedMemConfig(const void *kernel) {
    return CALL(app_kernel(APP, kernel, NULL));
}

EXPORT RuntimeCode cudaFuncGetName(const char **name, const void *host) {
    const Kernel *kernel;
    return CALL((kernel = app_kernel(APP, host, NULL)) && PUT(name, kernel->entry->function->name));
}

static bool locate_parameter(const void *host, size_t index, size_t *offset, size_t *size) {
    const Kernel *kernel = app_kernel(APP, host, NULL);
    if (!kernel) return false;
    if (index >= kernel->entry->parameters.count)
        return app_fail(APP, CODE_INVALID_VALUE, "%s has no parameter %zu, counting from 0",
                        kernel->name, index);
    const PtxVariable *parameter = kernel->entry->parameters.items[index].ptx;
    return PUT(offset, parameter->offset) && (!size || PUT(size, parameter->size));
}

EXPORT RuntimeCode cudaFuncGetParamInfo(const void *host, size_t index, size_t *offset,
                                        size_t *size) {
    return CALL(locate_parameter(host, index, offset, size));
}

/* A kernel's handle is its host address. */
EXPORT RuntimeCode cudaGetKernel(const void **handle, const void *host) {
    return CALL(app_kernel(APP, host, NULL) && PUT(handle, host));
}

EXPORT RuntimeCode cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                                 int threads, size_t shared_bytes) {
    return CALL(app_occupancy(APP, kernel, threads, shared_bytes, blocks));
}
ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      cudaOccupancyMaxActiveBlocksPerMultiprocessor);

EXPORT RuntimeCode cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *kernel,
                                                             int blocks, int threads) {
    return CALL(app_spare_shared(APP, kernel, blocks, threads, bytes));
}
