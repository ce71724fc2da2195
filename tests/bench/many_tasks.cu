// Uploads, doubles and downloads 256 bytes at a time, and prints the seconds and the peak KiB.
// Its arguments are the number of tasks, and of streams. With no streams the host's side is
// pageable, so that nothing can be out of order.
#include <chrono>
#include <cstdio>
#include <cstdlib>

const int LENGTH = 64, BYTES = LENGTH * sizeof(int), SLOTS = 8, STEP = 1024;

__global__ void twice(int *values) {
    values[threadIdx.x] *= 2;
}

// getrusage would count the parent's too.
long peak_kib() {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kib = 0;
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kib);
    fclose(status);
    return kib;
}

int main(int, char **argv) {
    int tasks = atoi(argv[1]), count = atoi(argv[2]), pageable[SLOTS * STEP] = {};
    int *host = pageable, *device;
    cudaStream_t streams[SLOTS] = {};
    for (int i = 0; i < count; i++) cudaStreamCreate(&streams[i]);
    if (count) cudaMallocHost(&host, sizeof pageable);
    cudaMalloc(&device, sizeof pageable);
    cudaMemcpy(device, pageable, sizeof pageable, cudaMemcpyDefault);
    twice<<<1, LENGTH, 0, streams[0]>>>(device);
    cudaMemcpy(host, device, sizeof pageable, cudaMemcpyDefault);

    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < tasks / 3; i++) {
        int at = i % SLOTS * STEP;
        cudaStream_t stream = streams[i % SLOTS];
        cudaMemcpyAsync(device + at, host + at, BYTES, cudaMemcpyDefault, stream);
        twice<<<1, LENGTH, 0, stream>>>(device + at);
        cudaMemcpyAsync(host + at, device + at, BYTES, cudaMemcpyDefault, stream);
    }
    cudaDeviceSynchronize();
    std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    printf("%f %ld\n", time.count(), peak_kib());
    return cudaDeviceReset();
}
