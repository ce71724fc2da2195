// Processes two chunks at once, each in its own stream.
// Both streams upload into the same device buffer, so the second upload overwrites the first one's input.
#include <cstdio>

constexpr int CHUNK = 512;

__global__ void count_pairs(const int *chunk, int *pairs) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, equal = 0;
    for (int j = i + 1; j < CHUNK; ++j) equal += chunk[i] == chunk[j];
    atomicAdd(pairs, equal);
}

int main() {
    const size_t bytes = CHUNK * sizeof(int);
    int *host, *buffer, *pairs, result[2];
    cudaMallocHost(&host, 2 * bytes);
    cudaMalloc(&buffer, 2 * bytes);
    cudaMalloc(&pairs, sizeof result);
    cudaMemset(pairs, 0, sizeof result);
    for (int i = 0; i < 2 * CHUNK; ++i) host[i] = i % (i < CHUNK ? 50 : 20);
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);

    for (int k = 0; k < 2; ++k) {
#ifdef FIXED
        int *chunk = buffer + k * CHUNK;
#else
        int *chunk = buffer;
#endif
        cudaMemcpyAsync(chunk, host + k * CHUNK, bytes, cudaMemcpyHostToDevice, streams[k]); // expect: missing-sync
        count_pairs<<<CHUNK / 128, 128, 0, streams[k]>>>(chunk, pairs + k); // follows: missing-sync
    }
    cudaMemcpy(result, pairs, sizeof result, cudaMemcpyDeviceToHost);
    printf("equal pairs: %d and %d\n", result[0], result[1]);

    for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
    cudaFreeHost(host);
    cudaFree(buffer);
    cudaFree(pairs);
    return cudaGetLastError() != cudaSuccess;
}
