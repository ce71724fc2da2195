// One kernel, launched with two strides. The second wastes sectors.
#include <cstdio>

__global__ void spread(int *out, int stride) {
    out[threadIdx.x * stride] = 1;
}

int main() {
    int *out;
    cudaMalloc(&out, 32 * 8 * sizeof(int));
    spread<<<1, 32>>>(out, 1);
    spread<<<1, 32>>>(out, 8);
    cudaFree(out);
    puts("done");
}
