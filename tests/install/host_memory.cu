// Uses of pinned, managed and registered memory, chosen by name. Few of them launch a kernel.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define SHOW(call) printf("%s\n", cudaGetErrorName(call))

__global__ void twice(int *values) {
    values[threadIdx.x] *= 2;
}

alignas(4096) int own[1024];

// Small buffers lie side by side in the driver's memory, and each must still be watched alone.
void copies() {
    int *pinned[3], *managed, *device;
    for (int *&each : pinned) cudaMallocHost(&each, 64);
    cudaMallocManaged(&managed, 64);
    cudaMalloc(&device, 64);
    for (int i = 0; i < 16; i++) pinned[0][i] = i;
    cudaMemcpyAsync(device, pinned[0], 64, cudaMemcpyDefault);
    cudaMemcpyAsync(pinned[1], device, 64, cudaMemcpyDefault);
    pinned[2][0] = 7;
    cudaMemcpy(managed, pinned[1], 64, cudaMemcpyDefault);
    cudaDeviceSynchronize();
    printf("%d %d\n", managed[15], pinned[2][0]);
    for (int *each : pinned) cudaFreeHost(each);
    cudaFree(managed);
    cudaFree(device);
}

// In all, this is more than can be pinned at once.
void much() {
    for (size_t mebibytes : {30, 30, 100, 100}) {
        char *pinned;
        SHOW(cudaMallocHost(&pinned, mebibytes << 20));
        cudaFreeHost(pinned);
    }
}

void registers() {
    int *device;
    cudaMalloc(&device, sizeof own);
    own[5] = 9;
    cudaError_t status = cudaHostRegister(own, sizeof own, 0);
    cudaMemcpy(device, own, sizeof own, cudaMemcpyDefault);
    cudaMemcpy(own, device + 5, 4, cudaMemcpyDefault);
    printf("%s %d\n", cudaGetErrorName(status), own[0]);
    if (!status) cudaHostUnregister(own);
    cudaFree(device);
}

void asks_for_its_address() {
    int *mapped;
    cudaHostRegister(own, sizeof own, cudaHostRegisterMapped);
    cudaHostGetDevicePointer(&mapped, own, 0);
}

void launches_on_registered() {
    cudaHostRegister(own, sizeof own, cudaHostRegisterMapped);
    twice<<<1, 32>>>(own);
}

struct Rows {
    int count, *first;
};
__global__ void clear(Rows rows) {
    rows.first[0] = 0;
}

void launches_on_it_in_a_struct() {
    cudaHostRegister(own, sizeof own, cudaHostRegisterMapped);
    clear<<<1, 1>>>({1, own});
}

void manages_much() {
    void *managed;
    cudaMallocManaged(&managed, 200 << 20);
}

void launches() {
    int *pinned, *managed;
    cudaMallocHost(&pinned, 64);
    cudaMallocManaged(&managed, 64);
    for (int i = 0; i < 16; i++) pinned[i] = managed[i] = i;
    twice<<<1, 16>>>(pinned);
    twice<<<1, 17>>>(managed);
    cudaDeviceSynchronize();
    printf("%d %d\n", pinned[15], managed[15]);
    cudaFreeHost(pinned);
    cudaFree(managed);
}

void reads_early() {
    int *pinned, *device;
    cudaMallocHost(&pinned, 64);
    cudaMalloc(&device, 64);
    cudaMemset(device, 0, 64);
    cudaMemcpyAsync(pinned, device, 64, cudaMemcpyDefault);
    printf("%d\n", pinned[0]);
    cudaFreeHost(pinned);
    cudaFree(device);
}

void frees_twice() {
    int *pinned, *next;
    cudaMallocHost(&pinned, 64);
    cudaFreeHost(pinned);
    cudaMallocHost(&next, 64);
    cudaFreeHost(pinned);
    cudaFreeHost(next);
}

void reads_freed() {
    int *managed;
    cudaMallocManaged(&managed, 64);
    managed[0] = 1;
    cudaFree(managed);
    printf("%d\n", managed[0]);
}

#define CASE(name)                                                                                 \
    if (!strcmp(argv[1], #name)) name()

int main(int, char **argv) {
    CASE(copies);
    CASE(much);
    CASE(registers);
    CASE(asks_for_its_address);
    CASE(launches_on_registered);
    CASE(launches_on_it_in_a_struct);
    CASE(manages_much);
    CASE(launches);
    CASE(reads_early);
    CASE(frees_twice);
    CASE(reads_freed);
}
