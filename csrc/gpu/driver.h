/* The CUDA driver, loaded on first use so that pycumem imports where there is none. */
#ifndef GPU_DRIVER_H
#define GPU_DRIVER_H

#include "base/backend.h"

/* X(name, exported symbol, parameters). Symbols are versioned: a bare cuMemAlloc is the 32-bit
 * form. Contexts, modules, functions, streams and events are all `void *`. */
#define DRIVER_CALLS(X)                                                                            \
    X(cuInit, "cuInit", (unsigned))                                                                \
    X(cuDriverGetVersion, "cuDriverGetVersion", (int *))                                           \
    X(cuGetErrorName, "cuGetErrorName", (Status, const char **))                                   \
    X(cuDeviceGetCount, "cuDeviceGetCount", (int *))                                               \
    X(cuDeviceGet, "cuDeviceGet", (int *, int))                                                    \
    X(cuDeviceGetName, "cuDeviceGetName", (char *, int, int))                                      \
    X(cuDeviceGetAttribute, "cuDeviceGetAttribute", (int *, int, int))                             \
    X(cuDeviceGetTexture1DLinearMaxWidth, "cuDeviceGetTexture1DLinearMaxWidth",                    \
      (size_t *, unsigned, unsigned, int))                                                         \
    X(cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain", (void **, int))                        \
    X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2", (int))                            \
    X(cuCtxCreate, "cuCtxCreate_v2", (void **, unsigned, int))                                     \
    X(cuCtxDestroy, "cuCtxDestroy_v2", (void *))                                                   \
    X(cuCtxGetCurrent, "cuCtxGetCurrent", (void **))                                               \
    X(cuCtxPushCurrent, "cuCtxPushCurrent_v2", (void *))                                           \
    X(cuCtxPopCurrent, "cuCtxPopCurrent_v2", (void **))                                            \
    X(cuCtxSynchronize, "cuCtxSynchronize", (void))                                                \
    X(cuCtxGetLimit, "cuCtxGetLimit", (size_t *, int))                                             \
    X(cuCtxSetLimit, "cuCtxSetLimit", (int, size_t))                                               \
    X(cuMemAlloc, "cuMemAlloc_v2", (Address *, size_t))                                            \
    X(cuMemFree, "cuMemFree_v2", (Address))                                                        \
    X(cuMemGetInfo, "cuMemGetInfo_v2", (size_t *, size_t *))                                       \
    X(cuMemGetAddressRange, "cuMemGetAddressRange_v2", (Address *, size_t *, Address))             \
    X(cuMemHostAlloc, "cuMemHostAlloc", (void **, size_t, unsigned))                               \
    X(cuMemFreeHost, "cuMemFreeHost", (void *))                                                    \
    X(cuMemHostRegister, "cuMemHostRegister_v2", (void *, size_t, unsigned))                       \
    X(cuMemHostUnregister, "cuMemHostUnregister", (void *))                                        \
    X(cuMemHostGetDevicePointer, "cuMemHostGetDevicePointer_v2", (Address *, void *, unsigned))    \
    X(cuMemcpyHtoD, "cuMemcpyHtoD_v2", (Address, const void *, size_t))                            \
    X(cuMemcpyDtoH, "cuMemcpyDtoH_v2", (void *, Address, size_t))                                  \
    X(cuMemcpyHtoDAsync, "cuMemcpyHtoDAsync_v2", (Address, const void *, size_t, void *))          \
    X(cuMemcpyDtoHAsync, "cuMemcpyDtoHAsync_v2", (void *, Address, size_t, void *))                \
    X(cuMemcpyDtoD, "cuMemcpyDtoD_v2", (Address, Address, size_t))                                 \
    X(cuMemsetD8, "cuMemsetD8_v2", (Address, unsigned char, size_t))                               \
    X(cuMemsetD16, "cuMemsetD16_v2", (Address, unsigned short, size_t))                            \
    X(cuMemsetD32, "cuMemsetD32_v2", (Address, unsigned, size_t))                                  \
    X(cuMemcpy3D, "cuMemcpy3D_v2", (const void *))                                                 \
    X(cuArray3DCreate, "cuArray3DCreate_v2", (void **, const void *))                              \
    X(cuArrayDestroy, "cuArrayDestroy", (void *))                                                  \
    X(cuMipmappedArrayCreate, "cuMipmappedArrayCreate", (void **, const void *, unsigned))         \
    X(cuMipmappedArrayGetLevel, "cuMipmappedArrayGetLevel", (void **, void *, unsigned))           \
    X(cuMipmappedArrayDestroy, "cuMipmappedArrayDestroy", (void *))                                \
    X(cuTexObjectCreate, "cuTexObjectCreate",                                                      \
      (uint64_t *, const void *, const void *, const void *))                                      \
    X(cuTexObjectDestroy, "cuTexObjectDestroy", (uint64_t))                                        \
    X(cuSurfObjectCreate, "cuSurfObjectCreate", (uint64_t *, const void *))                        \
    X(cuSurfObjectDestroy, "cuSurfObjectDestroy", (uint64_t))                                      \
    X(cuModuleLoadDataEx, "cuModuleLoadDataEx", (void **, const void *, unsigned, int *, void **)) \
    X(cuModuleUnload, "cuModuleUnload", (void *))                                                  \
    X(cuModuleGetFunction, "cuModuleGetFunction", (void **, void *, const char *))                 \
    X(cuModuleGetGlobal, "cuModuleGetGlobal_v2", (Address *, size_t *, void *, const char *))      \
    X(cuFuncGetAttribute, "cuFuncGetAttribute", (int *, int, void *))                              \
    X(cuFuncSetAttribute, "cuFuncSetAttribute", (void *, int, int))                                \
    X(cuLaunchKernel, "cuLaunchKernel",                                                            \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,       \
       void **, void **))                                                                          \
    X(cuLaunchKernelEx, "cuLaunchKernelEx", (const void *, void *, void **, void **))              \
    X(cuStreamCreate, "cuStreamCreate", (void **, unsigned))                                       \
    X(cuStreamDestroy, "cuStreamDestroy_v2", (void *))                                             \
    X(cuStreamSynchronize, "cuStreamSynchronize", (void *))                                        \
    X(cuStreamIsCapturing, "cuStreamIsCapturing", (void *, int *))                                 \
    X(cuEventCreate, "cuEventCreate", (void **, unsigned))                                         \
    X(cuEventDestroy, "cuEventDestroy_v2", (void *))                                               \
    X(cuEventRecord, "cuEventRecord", (void *, void *))                                            \
    X(cuEventSynchronize, "cuEventSynchronize", (void *))                                          \
    X(cuEventElapsedTime, "cuEventElapsedTime", (float *, void *, void *))

typedef struct {
#define X(name, symbol, parameters) Status(*name) parameters;
    DRIVER_CALLS(X)
#undef X
    int version; /* 13000 for CUDA 13.0 */
} Driver;

/* The one driver of this process, initialised; or NULL, with the reason. */
const Driver *driver_get(Error *error);

/* True for success; otherwise sets an error that names `call`. */
bool driver_check(const Driver *driver, Status status, const char *call, Error *error);

#define DRIVER_CALL(driver, error, name, ...)                                                      \
    driver_check(driver, (driver)->name(__VA_ARGS__), #name, error)

#endif
