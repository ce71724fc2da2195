// What the programs that use a library share: buffers, and a kernel that reads a result.
#include <cstdio>
#include <vector>

#define OK(call) \
    do { \
        if (int status = (call)) printf("line %d: status %d\n", __LINE__, status); \
    } while (0)

static std::vector<void *> buffers;

template <class T> T *blank(size_t count) {
    T *buffer;
    cudaMalloc(&buffer, count * sizeof(T));
    buffers.push_back(buffer);
    return buffer;
}

template <class T> T *upload(const std::vector<T> &values) {
    T *buffer = blank<T>(values.size());
    cudaMemcpy(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    return buffer;
}

inline void free_all() {
    for (void *buffer : buffers) cudaFree(buffer);
}

template <class T> __global__ void add_up(const T *values, int count, double *sum) {
    *sum = 0;
    for (int i = 0; i < count; i++) *sum += values[i];
}

template <class T> void show(const char *what, const T *values, int count) {
    double *sum = blank<double>(1), seen;
    add_up<<<1, 1>>>(values, count, sum);
    cudaMemcpy(&seen, sum, sizeof seen, cudaMemcpyDeviceToHost);
    printf("%s %.5g\n", what, seen);
}

__global__ void peek(const float *never_written, float *out) { *out = *never_written + 1; }
