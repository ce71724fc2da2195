// Each way out of what pycumem supports, behind a choice that is made at run time.
#include <cuda.h>

#include <cstdio>
#include <string>

// Their headers come in packages of their own.
extern "C" {
int cudaProfilerStart(), cudaProfilerStop(), nvtxRangePushA(const char *), nvtxRangePop();
int nvrtcVersion(int *, int *), ncclGetVersion(int *);
}

__global__ void child(int *value) { *value = 1; }

__global__ void parent(int *value, int launches, int makes_a_stream) {
    cudaStream_t stream = 0;
    if (makes_a_stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); // refused: stream
    if (threadIdx.x == 3 && launches) child<<<1, 1, 0, stream>>>(value);           // refused: launch
    if (threadIdx.x == 0) *value = 7;
}

int main(int, char **words) {
    std::string way = words[1];
    int *value, seen;
    nvtxRangePushA("all");
    cudaProfilerStart();
    cudaMalloc(&value, sizeof *value);
    if (way != "none") child<<<1, 1>>>(value + 1);
    parent<<<1, 8>>>(value, way == "launch", way == "stream");
    cudaMemcpy(&seen, value, sizeof seen, cudaMemcpyDeviceToHost);
    printf("%d\n", seen);

    CUdeviceptr address;
    cudaIpcMemHandle_t shared;
    if (way == "driver") cuMemAlloc(&address, 4);              // refused: driver
    if (way == "compiler") nvrtcVersion(&seen, &seen);         // refused: compiler
    if (way == "runtime") cudaIpcGetMemHandle(&shared, value); // refused: runtime
    if (way == "library") ncclGetVersion(&seen);               // refused: library
    cudaFree(value);
    cudaProfilerStop();
    nvtxRangePop();
}
