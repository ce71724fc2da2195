// Prints what runtime calls return, right and wrong. Each part is chosen by its name, and
// codes.PART.out holds what it printed with NVIDIA's own runtime on an H200 (CUDA 13.0, compute_80).
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "as_cuda_13.h"

#define TRY(...) (printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__)), cudaGetLastError())
#define LAUNCH(...) __VA_ARGS__, printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))
#define SHOW(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

const cudaMemcpyKind H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost,
                     D2D = cudaMemcpyDeviceToDevice, ANY = cudaMemcpyDefault;

__device__ int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__constant__ int factor;

__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void store(int *p) { *p = table[1] * factor; }
__global__ void say(int n) { printf("device %d\n", n); }
__global__ void use_heap(void **p) { *p = malloc(16); }
__global__ void tiled(int *p) {
    __shared__ int tile[1024];
    tile[threadIdx.x] = 1;
    __syncthreads();
    *p = tile[blockDim.x - 1 - threadIdx.x];
}

int host[1024], other[1024], *d, *e, *pinned, number;
size_t size;

void allocations() {
    int *p = host;
    TRY(cudaMalloc(&p, 0));
    SHOW(p == NULL);
    p = host;
    TRY(cudaMalloc(&p, (size_t)1 << 50));
    SHOW(p == NULL);
    TRY(cudaMalloc(&p, (size_t)-4));
    TRY(cudaMalloc((void **)NULL, 4));
    p = host;
    TRY(cudaMallocHost(&p, 0));
    SHOW(p == NULL);
    TRY(cudaHostAlloc(&p, 4, 0x100));
    TRY(cudaFree(NULL));
    TRY(cudaFreeHost(NULL));
    TRY(cudaFree(host));
    TRY(cudaFree(d + 1));
    TRY(cudaFree(pinned));
    TRY(cudaFreeHost(d));
    TRY(cudaFreeHost(host));
    TRY(cudaFree(e));
    TRY(cudaFree(e));
    TRY(cudaMallocPitch(&p, &size, 513, 3));
    SHOW(size);
    TRY(cudaFree(p));
    TRY(cudaMallocPitch(&p, &size, 0, 3));
    SHOW(size);
    TRY(cudaMallocAsync(&p, 64, 0));
    TRY(cudaFreeAsync(p, 0));
    TRY(cudaHostGetDevicePointer(&p, pinned + 1, 0));
    SHOW(p - pinned);
    TRY(cudaHostGetDevicePointer(&p, host, 0));
    TRY(cudaHostUnregister(host));
    TRY(cudaHostRegister(host, sizeof host, 0));
    TRY(cudaHostRegister(host, sizeof host, 0));
    TRY(cudaHostUnregister(host));
    cudaPointerAttributes about;
    void *pointers[] = {d + 1, pinned, other, NULL};
    for (void *pointer : pointers) {
        TRY(cudaPointerGetAttributes(&about, pointer));
        printf("%d %d %d %d\n", about.type, about.device, !!about.devicePointer, !!about.hostPointer);
    }
    TRY(cudaFreeHost(pinned + 1));
    TRY(cudaDeviceReset());
    TRY(cudaMemcpy(host, d, 4, D2H));
    TRY(cudaFree(d));
}

void directions() {
    const char *names[] = {"host", "device", "pinned"};
    int *targets[] = {host, d, pinned}, *sources[] = {other, e, pinned + 8};
    for (int kind = 0; kind <= 4; kind++)
        for (int from = 0; from < 3; from++)
            for (int to = 0; to < 3; to++)
                printf("kind %d, %s to %s: %s\n", kind, names[from], names[to],
                       cudaGetErrorName(cudaMemcpy(targets[to], sources[from], 4, (cudaMemcpyKind)kind)));
}

void copies() {
    TRY(cudaMemcpy(d, host, 4, (cudaMemcpyKind)9));
    TRY(cudaMemcpy(d, host, 2001, H2D));
    TRY(cudaMemcpy(host, d + 499, 8, D2H));
    TRY(cudaMemcpy(pinned, d, 404, D2H));
    TRY(cudaMemcpy(d, pinned, 404, H2D));
    TRY(cudaMemcpy(NULL, NULL, 0, H2D));
    TRY(cudaMemcpy(NULL, host, 4, H2D));
    TRY(cudaMemcpy(d, NULL, 4, H2D));
    TRY(cudaMemcpy(NULL, d, 4, D2H));
    TRY(cudaMemcpy(table, host, 4, H2D));
    TRY(cudaMemset(d, 0, 2001));
    TRY(cudaMemset(host, 0, 4));
    TRY(cudaMemset(NULL, 0, 0));
    TRY(cudaMemset(NULL, 0, 4));
    TRY(cudaMemset(pinned, 0x101, 4));
    SHOW(pinned[0]);
    TRY(cudaMemcpy2D(d, 16, host, 32, 20, 2, H2D));
    TRY(cudaMemcpy2D(d, 32, host, 16, 20, 2, H2D));
    TRY(cudaMemcpy2D(d, 16, host, 16, 20, 1, H2D));
    TRY(cudaMemcpy2D(d, 512, host, 16, 16, 5, H2D));
    TRY(cudaMemcpy2D(d, 0, host, 0, 0, 0, H2D));
    TRY(cudaMemset2D(d, 16, 0, 20, 2));
    TRY(cudaMemset2D(d, 512, 0, 464, 4));
    TRY(cudaMemset2D(d, 512, 0, 465, 4));
    TRY(cudaMemcpyToSymbol(table, host, 36));
    TRY(cudaMemcpyToSymbol(table, host, 8, 28));
    TRY(cudaMemcpyToSymbol(table, host, 4, 0, D2H));
    TRY(cudaMemcpyToSymbol(table, d, 4, 0, D2D));
    TRY(cudaMemcpyToSymbol(table, d, 4, 0, ANY));
    TRY(cudaMemcpyToSymbol("table", host, 4));
    TRY(cudaMemcpyToSymbol(d, host, 4));
    TRY(cudaMemcpyFromSymbol(host, table, 4, 0, H2D));
    TRY(cudaMemcpyFromSymbol(host, table, 8, 12));
    SHOW(host[1]);
    TRY(cudaGetSymbolSize(&size, table));
    SHOW(size);
    int *p;
    TRY(cudaGetSymbolAddress((void **)&p, factor));
    TRY(cudaMemcpy(p, host, 4, H2D));
    LAUNCH(store<<<1, 1>>>(d));
    TRY(cudaMemcpy(host, d, 4, D2H));
    SHOW(host[0]);
    TRY(cudaFree(p));
    TRY(cudaFree(e));
    TRY(cudaMemcpy(host, e, 4, D2H));
    TRY(cudaMemset(e, 0, 4));

    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(3 * sizeof(int), 4, 5);
    TRY(cudaMalloc3D(&copy.dstPtr, copy.extent));
    printf("%zu %zu %zu\n", copy.dstPtr.pitch, copy.dstPtr.xsize, copy.dstPtr.ysize);
    TRY(cudaMemset3D(copy.dstPtr, 0, copy.extent));
    for (int i = 0; i < 60; i++) host[i] = i;
    copy.srcPtr = make_cudaPitchedPtr(host, 3 * sizeof(int), 3, 4);
    copy.kind = H2D;
    TRY(cudaMemcpy3D(&copy));
    copy.srcPtr = copy.dstPtr;
    copy.dstPtr = make_cudaPitchedPtr(other, 2 * sizeof(int), 2, 2);
    copy.srcPos = make_cudaPos(sizeof(int), 1, 2);
    copy.extent = make_cudaExtent(2 * sizeof(int), 2, 2);
    copy.kind = D2H;
    TRY(cudaMemcpy3D(&copy));
    for (int i = 0; i < 8; i++) SHOW(other[i]);
}

void launches() {
    LAUNCH(nothing<<<1, 1025>>>());
    LAUNCH(nothing<<<0, 1>>>());
    LAUNCH(nothing<<<1, 0>>>());
    LAUNCH(nothing<<<dim3(1, 65536), 1>>>());
    LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
    LAUNCH(bounded<<<1, 65>>>());
    LAUNCH(nothing<<<1, 1, 49152>>>());
    LAUNCH(nothing<<<1, 1, 49153>>>());
    LAUNCH(tiled<<<1, 1, 49152>>>(d));
    TRY(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    LAUNCH(nothing<<<1, 1, 60000>>>());
    LAUNCH(nothing<<<1, 1, 60001>>>());
    TRY(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    TRY(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
    TRY(cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferL1));
    TRY(cudaLaunchKernel((void *)launches, 1, 1, NULL, 0, 0));
    TRY(cudaLaunchKernel((void *)nothing, 1, 1, NULL, 0, 0));
    cudaFuncAttributes about;
    TRY(cudaFuncGetAttributes(&about, tiled));
    printf("%zu %d %d %d\n", about.sharedSizeBytes, about.maxThreadsPerBlock, about.ptxVersion,
           about.maxDynamicSharedSizeBytes);
    int blocks[] = {32, 96, 256, 1000, 1025, 0};
    for (int block : blocks) {
        number = -1;
        TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, tiled, block, 0));
        SHOW(number);
    }
    TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, tiled, 64, 30000));
    SHOW(number);
    nothing<<<0, 0>>>();
    cudaDeviceSynchronize();
    SHOW(cudaPeekAtLastError() != cudaSuccess);
    SHOW(cudaGetLastError() != cudaSuccess);
    SHOW(cudaGetLastError());
}

void devices() {
    cudaDeviceProp p;
    TRY(cudaSetDevice(7));
    TRY(cudaSetDevice(-1));
    TRY(cudaGetDeviceProperties(&p, 7));
    TRY(cudaGetDeviceProperties(&p, 0));
    printf("%zu %d %d %d %d %zu %d %d %d\n", p.sharedMemPerBlock, p.regsPerBlock, p.warpSize,
           p.maxThreadsDim[2], p.maxGridSize[0], p.totalConstMem, p.unifiedAddressing,
           p.canMapHostMemory, p.managedMemory);
    TRY(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 7));
    TRY(cudaDeviceGetAttribute(&number, (cudaDeviceAttr)9999, 0));
    TRY(cudaGetDeviceCount(NULL));
    TRY(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    TRY(cudaDeviceCanAccessPeer(&number, 0, 0));
    SHOW(number);
    TRY(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
    SHOW(size);
    TRY(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    SHOW(size);
    TRY(cudaDeviceGetLimit(&size, (cudaLimit)99));
    TRY(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    TRY(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20));
    TRY(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32));
    LAUNCH(use_heap<<<1, 1>>>((void **)d));
    TRY(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
    void *block;
    TRY(cudaMemcpy(&block, d, sizeof block, D2H));
    TRY(cudaMemcpy(host, block, 4, D2H));
    TRY(cudaFree(block));
}

void streams() {
    cudaStream_t stream;
    cudaEvent_t first, second, untimed;
    float ms;
    unsigned flags;
    TRY(cudaStreamCreateWithFlags(&stream, 8));
    TRY(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1));
    TRY(cudaStreamGetFlags(stream, &flags));
    SHOW(flags);
    TRY(cudaStreamGetPriority(stream, &number));
    SHOW(number);
    TRY(cudaStreamSynchronize(cudaStreamPerThread));
    TRY(cudaStreamQuery(stream));
    TRY(cudaStreamDestroy(0));
    TRY(cudaEventCreateWithFlags(&first, 0x80));
    TRY(cudaEventCreate(&first));
    TRY(cudaEventCreate(&second));
    TRY(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    TRY(cudaEventQuery(first));
    TRY(cudaEventSynchronize(first));
    TRY(cudaStreamWaitEvent(stream, first));
    TRY(cudaEventElapsedTime(&ms, first, second));
    TRY(cudaEventRecord(first, stream));
    TRY(cudaEventRecord(untimed, stream));
    TRY(cudaStreamSynchronize(stream));
    TRY(cudaEventElapsedTime(&ms, first, untimed));
    TRY(cudaEventElapsedTime(&ms, first, first));
    TRY(cudaEventRecord(NULL, stream));
    TRY(cudaEventDestroy(NULL));
    TRY(cudaMemPrefetchAsync(NULL, 4, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
    TRY(cudaStreamDestroy(stream));
}

// The device's lines appear at the next call that waits for it.
void printing() {
    cudaEvent_t event;
    cudaEventCreate(&event);
#define AFTER(...) say<<<1, 1>>>(++number), __VA_ARGS__, puts(#__VA_ARGS__), cudaDeviceSynchronize()
    AFTER(cudaGetLastError());
    AFTER(cudaMemcpy(host, d, 4, D2H));
    AFTER(cudaMemcpy(d, host, 4, H2D));
    AFTER(cudaMemcpy(d, e, 4, D2D));
    AFTER(cudaMemcpyAsync(pinned, d, 4, D2H));
    AFTER(cudaMemcpyFromSymbol(host, table, 4));
    AFTER(cudaMemset(d, 0, 4));
    AFTER(cudaStreamSynchronize(0));
    AFTER(cudaEventRecord(event));
    AFTER(cudaEventRecord(event), cudaEventSynchronize(event));
    AFTER(cudaFree(e));
    AFTER(cudaFreeHost(pinned));
    AFTER(cudaMalloc(&e, 4));
    AFTER(say<<<1, 1>>>(0));
    AFTER(cudaDeviceReset());
    say<<<1, 1>>>(99);
    puts("the end");
}

void fault() {
    store<<<1, 1>>>(NULL);
    TRY(cudaDeviceSynchronize());
    TRY(cudaGetLastError());
    TRY(cudaPeekAtLastError());
    TRY(cudaMalloc(&e, 4));
    TRY(cudaMemcpy(host, d, 4, D2H));
    TRY(cudaGetDeviceCount(&number));
    TRY(cudaFree(d));
    LAUNCH(nothing<<<1, 1>>>());
}

void strings() {
    for (int code = 0; code < 1000; code++)
        if (code == 10 || strncmp(cudaGetErrorName((cudaError_t)code), "cuda", 4) == 0)
            printf("%d %s: %s\n", code, cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
}

int main(int, char **argv) {
    cudaMalloc(&d, 2000);
    cudaMalloc(&e, 2000);
    cudaMallocHost(&pinned, 400);
    cudaMemset(d, 0, 2000);
    cudaMemset(e, 0, 2000);
#define PART(name) if (strcmp(argv[1], #name) == 0) name()
    PART(allocations);
    PART(directions);
    PART(copies);
    PART(launches);
    PART(devices);
    PART(streams);
    PART(printing);
    PART(fault);
    PART(strings);
}
