// What newer CUDAs have removed and old posts still use. Included only if a build fails without it.
#pragma once

#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __ballot(...) __ballot_sync(__activemask(), __VA_ARGS__)
#define __any(...) __any_sync(__activemask(), __VA_ARGS__)
#define __all(...) __all_sync(__activemask(), __VA_ARGS__)

#if CUDART_VERSION >= 13000

#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetLimit cudaDeviceGetLimit
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig
#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig

inline cudaMemLocation pycumem_location(int device) {
    return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

inline cudaError_t cudaMemPrefetchAsync(const void *start, size_t size, int device,
                                        cudaStream_t in = 0) {
    return cudaMemPrefetchAsync(start, size, pycumem_location(device), 0, in);
}

inline cudaError_t cudaMemAdvise(const void *start, size_t size, cudaMemoryAdvise advice,
                                 int device) {
    return cudaMemAdvise(start, size, advice, pycumem_location(device));
}

struct pycumem_DeviceProp : cudaDeviceProp {
    int clockRate, memoryClockRate, deviceOverlap, kernelExecTimeoutEnabled, computeMode;
    int maxTexture1DLinear, singleToDoublePrecisionPerfRatio, cooperativeMultiDeviceLaunch;
};

inline cudaError_t cudaGetDeviceProperties(pycumem_DeviceProp *p, int device) {
    *p = pycumem_DeviceProp();
    cudaError_t code = cudaGetDeviceProperties(static_cast<cudaDeviceProp *>(p), device);
    if (code != cudaSuccess) return code;
    cudaDeviceGetAttribute(&p->clockRate, cudaDevAttrClockRate, device);
    cudaDeviceGetAttribute(&p->memoryClockRate, cudaDevAttrMemoryClockRate, device);
    cudaDeviceGetAttribute(&p->deviceOverlap, cudaDevAttrGpuOverlap, device);
    cudaDeviceGetAttribute(&p->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, device);
    cudaDeviceGetAttribute(&p->computeMode, cudaDevAttrComputeMode, device);
    cudaDeviceGetAttribute(&p->maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth, device);
    return cudaDeviceGetAttribute(&p->singleToDoublePrecisionPerfRatio,
                                  cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
}

#define cudaDeviceProp pycumem_DeviceProp

#endif
