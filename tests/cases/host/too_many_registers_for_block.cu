// Mixes 96 values for each thread, all of which stay in registers.
// A block of 1,024 threads may use 64 registers a thread, so the launch is refused, and nobody checks.
// optimised only
#include <cstdio>
#include <vector>

constexpr int held = 96;

__global__ void mix(unsigned *data, int n, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned value[held];
#pragma unroll
    for (int k = 0; k < held; ++k) value[k] = data[k * n + i];
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int k = 0; k < held; ++k) value[k] = value[k] * 3 + value[(k + 37) % held];
    }
#pragma unroll
    for (int k = 0; k < held; ++k) data[k * n + i] = value[k];
}

int main() {
    const int n = 1024;
    std::vector<unsigned> host(held * n, 1);
    unsigned *data;
    cudaMalloc(&data, host.size() * sizeof(unsigned));
    cudaMemcpy(data, host.data(), host.size() * sizeof(unsigned), cudaMemcpyHostToDevice);
#ifdef FIXED
    const int threads = 128;
#else
    const int threads = 1024;
#endif
    mix<<<n / threads, threads>>>(data, n, 3); // expect: api-error
    cudaMemcpy(host.data(), data, host.size() * sizeof(unsigned), cudaMemcpyDeviceToHost);
    printf("first %u, last %u\n", host.front(), host.back());
    cudaFree(data);
    return cudaGetLastError() != cudaSuccess;
}
