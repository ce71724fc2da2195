// A shared library: kernels that use parts.cu, and a global that frees its buffer at the very end.
#define OWN 10
#include "shared.cuh"

static struct Pool {
    int *spare;
    Pool() { cudaMalloc(&spare, 8); }
    ~Pool() { cudaFree(spare); }
} pool;

static __device__ int twice(int x) { return x + x + 1000; }
static __managed__ int launches;

static __global__ void gather(int *values, int i) {
    total += steps[1] + operations[0](3) + twice(0) + greet(1) + operations[1](0);
    total += first_staged(5) + corners_of(Shape()) + element(values, i);
    launches++;
    own[i / 2] = 0; // expect: out-of-bounds
}

extern "C" int gathered(int *values, int i) {
    int sum, eleven = 11;
    cudaMemcpyToSymbol(own, &eleven, sizeof eleven, sizeof eleven);
    gather<<<1, 1, 4>>>(values, i);
    cudaMemcpy(&sum, values, sizeof sum, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    return sum + launches;
}
