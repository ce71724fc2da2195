// Mistakes in host code that only --asan can see, among CUDA calls that are all correct.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

int table[10];
volatile int one = 1;

__global__ void fill(int *out) { out[threadIdx.x] = threadIdx.x; }

int *escaped() {
    int local[2] = {}, *volatile pointer = local;
    return pointer;
}

int main() {
    int *device, *managed, *pinned, row[4];
    cudaMalloc(&device, sizeof row);
    cudaMallocManaged(&managed, sizeof row);
    cudaMallocHost(&pinned, sizeof row);
    std::vector<int> got(4);
    for (int *out : {device, managed, pinned}) fill<<<1, 4>>>(out);
    cudaMemcpy(row, device, sizeof row, cudaMemcpyDeviceToHost);
    cudaMemcpy(got.data(), device, sizeof row, cudaMemcpyDeviceToHost);
    printf("%d\n", row[3] + got[3] + managed[3] + pinned[3]);

    int *heap = (int *)malloc(10 * sizeof(int));
    heap[9 + one] = 1;          // expect: out-of-bounds
    got[3 + one] = 1;           // expect: out-of-bounds
    row[-one] = 1;              // expect: out-of-bounds
    table[9 + one] = 1;         // expect: out-of-bounds
    memset(heap, 0, 43 + one);  // expect: out-of-bounds
    memcpy(heap, heap + 1, 8 + one);  // expect: api-error
    free(heap + one);           // expect: invalid-free
    free(heap);
    one = heap[2] != 7;         // expect: use-after-free
    free(heap);                 // expect: invalid-free
    *escaped() = 1;             // expect: use-after-free
    int *many = new int[3];
    delete many;                // expect: invalid-free
    table[10 + one] = 1;        // pycumem: ignore out-of-bounds

    cudaFree(device);
    cudaFree(managed);
    cudaFreeHost(pinned);
    puts("done");
}
