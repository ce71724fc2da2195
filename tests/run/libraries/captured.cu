// cuBLAS's calls in a graph, which is launched after their factor and their handle have changed.
#include <cublas_v2.h>

#include "results.h"

constexpr int N = 8;

__global__ void add_one(float *values) { values[threadIdx.x] += 1; }

int main() {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cublasHandle_t handle;
    float *x = upload(std::vector<float>(N, 1)), factor = 2;
    float *y = blank<float>(N);
    cudaStreamCreate(&stream);
    OK(cublasCreate(&handle));
    OK(cublasSetStream(handle, stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cublasSscal(handle, N, &factor, x, 1));
    add_one<<<1, N, 0, stream>>>(x);
    OK(cublasScopy(handle, N, x, 1, y, 1));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&ready, graph, 0));
    OK(cudaGraphDestroy(graph));
    factor = 100;
    OK(cublasSetStream(handle, 0));
    show("before", x, N);
    peek<<<1, 1>>>(y, blank<float>(1));
    for (int launch = 0; launch < 3; launch++) OK(cudaGraphLaunch(ready, stream));
    show("after", y, N);
    OK(cudaGraphExecDestroy(ready));
    OK(cublasDestroy(handle));
    cudaStreamDestroy(stream);
    free_all();
}
