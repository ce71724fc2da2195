// A library's free is cudaFree: it takes a null pointer, and waits for the device.
#include <cublas.h>

#include <cstdio>

__global__ void answer(int *result) { *result = 42; }

int main() {
    void *data;
    int *result;
    cudaMallocHost(&result, sizeof *result);
    int failures = cublasAlloc(4, sizeof(float), &data) + cublasFree(NULL);
    answer<<<1, 1>>>(result);
    failures += cublasFree(data);
    printf("result %d, failures %d\n", *result, failures);
    cudaFreeHost(result);
}
