// An extension for `load`: a template, a constant, a stream, and a kernel that needs its grid.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

__constant__ float factor;

template <class T> __global__ void scale_kernel(const T *x, T *out, int n) {
    if (threadIdx.x >= n) return;
    T value = x[threadIdx.x];          // load
    out[threadIdx.x] = factor * value; // store
}

static at::Tensor scale(const at::Tensor &x, double by, int64_t count, bool is_cooperative) {
    at::Tensor result = at::empty_like(x);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    float value = by, *from = x.data_ptr<float>(), *to = result.data_ptr<float>();
    int n = count;
    void *arguments[] = {&from, &to, &n};
    cudaMemcpyToSymbolAsync(factor, &value, sizeof value, 0, cudaMemcpyHostToDevice, stream);
    if (is_cooperative)
        cudaLaunchCooperativeKernel((void *)scale_kernel<float>, 1, 32, arguments, 0, stream);
    else
        scale_kernel<<<1, 32, 0, stream>>>(from, to, n);
    return result;
}

TORCH_LIBRARY(pycumem_tests, library) {
    library.def("scale(Tensor x, float by, int count, bool is_cooperative=False) -> Tensor");
    library.impl("scale", c10::kCUDA, scale);
}
