// Walks a chain of 60 nodes recursively, keeping a small table in each call.
// The calls need about 8 KiB, and a thread's stack has 1 KiB unless cudaLimitStackSize is raised.
// optimised only
// report lacks: Check that the indexes
#include <cstdio>

__device__ __noinline__ int descend(const int *child, int node) {
    if (node < 0) return 0;
    volatile int table[16];
    for (int k = 0; k < 16; ++k) table[k] = node + k;
    int below = descend(child, child[node]); // expect: out-of-bounds
    return below + table[node % 16];
}

__global__ void walk(const int *child, int *result) {
#ifdef FIXED
    int total = 0;
    for (int node = 0; node >= 0; node = child[node]) total += node + node % 16;
    *result = total;
#else
    *result = descend(child, 0);
#endif
}

int main() {
    const int n = 60;
    int host[n], answer = 0;
    for (int i = 0; i < n; ++i) host[i] = i + 1 < n ? i + 1 : -1;
    int *child, *result;
    cudaMalloc(&child, sizeof host);
    cudaMalloc(&result, sizeof(int));
    cudaMemcpy(child, host, sizeof host, cudaMemcpyHostToDevice);
    walk<<<1, 1>>>(child, result);
    cudaMemcpy(&answer, result, sizeof(int), cudaMemcpyDeviceToHost); // follows: unwritten-copy
    printf("total: %d\n", answer);
    cudaFree(child);
    cudaFree(result);
    return cudaGetLastError() != cudaSuccess;
}
