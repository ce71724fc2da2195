// Recursion as deep as the arguments say: KERNEL CALLS [STACK_BYTES | after_big_frame].
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

template <int N> __device__ __noinline__ int descend(int calls) {
    volatile int table[N];
    for (int k = 0; k < N; k++) table[k] = 1;
    if (calls == 1) return 1;
    return descend<N>(calls - 1) + table[calls % N]; // overflow
}

template <int N, int OWN> __global__ void walk(int calls, int *result) {
    volatile int own[OWN];
    for (int k = 0; k < OWN; k++) own[k] = 0;
    *result = descend<N>(calls) + own[calls % OWN];
}

// Its frame is about as small as any, and its twin's many times that.
__device__ __noinline__ int follow(int calls, const int *step) {
    return calls ? (follow(calls - 1, step) + step[1]) * step[2] : 0; // slim overflow
}
__global__ void slim(int calls, int *result) { *result = follow(calls - 1, result) + 1; }

__global__ void big_frame(int *result) {
    volatile int own[1000];
    for (int k = 0; k < 1000; k++) own[k] = 0;
    *result = own[*result];
}

int main(int count, char **words) {
    void (*kernels[])(int, int *) = {walk<16, 1>, walk<16, 100>, slim};
    int *result, calls[] = {0, 1, 1};
    size_t limit;
    cudaMalloc(&result, sizeof calls);
    cudaMemcpy(result, calls, sizeof calls, cudaMemcpyHostToDevice);
    if (count > 3 && strcmp(words[3], "after_big_frame") == 0)
        big_frame<<<1, 1>>>(result);
    else if (count > 3)
        cudaDeviceSetLimit(cudaLimitStackSize, atoi(words[3]));
    kernels[atoi(words[1])]<<<1, 1>>>(atoi(words[2]), result);
    cudaError_t code = cudaMemcpy(calls, result, sizeof(int), cudaMemcpyDeviceToHost);
    cudaDeviceGetLimit(&limit, cudaLimitStackSize);
    if (code == cudaSuccess) printf("%d calls, %zu bytes\n", calls[0], limit);
    cudaFree(result);
    return code != cudaSuccess;
}
