// Comes before NVIDIA's header of this name, when nvcc's wheels are of different releases.
//
// The stub that nvcc writes for each kernel ends with this macro, whose parameters differ between
// releases. Here it takes any, and launches with the arguments that the stub has gathered.
#include_next <crt/host_runtime.h>

#undef __cudaLaunch
#define __cudaLaunch(kernel, ...)                                                                  \
    {                                                                                              \
        dim3 __grid, __block;                                                                      \
        size_t __shared;                                                                           \
        cudaStream_t __stream;                                                                     \
        if (__cudaPopCallConfiguration(&__grid, &__block, &__shared, &__stream) == cudaSuccess)    \
            cudaLaunchKernel(kernel, __grid, __block, __args_arr, __shared, __stream);             \
    }
