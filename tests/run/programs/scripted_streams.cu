// Does what its arguments say, five to a step: a letter, a stream, and three numbers.
// Stream 0 is the default one, 1 and 2 are blocking, and 3 and 4 are not.
#include <stdlib.h>

const int SIZE = 3 * 4096;
__global__ void put(char *p, int n) { for (int i = threadIdx.x; i < n; i += 32) p[i] = 1; }
__global__ void get(const char *p, int n) { for (int i = threadIdx.x; i < n; i += 32) if (p[i] == 9) __trap(); }

int main(int count, char **words) {
    char *buffers[2], source[SIZE] = {};
    cudaMalloc(&buffers[0], SIZE);
    cudaMallocManaged(&buffers[1], SIZE);
    cudaStream_t streams[5] = {};
    cudaEvent_t events[3];
    for (int i = 1; i < 5; i++) cudaStreamCreateWithFlags(&streams[i], i > 2);
    for (cudaEvent_t &event : events) cudaEventCreate(&event);
    for (char *buffer : buffers) cudaMemset(buffer, 0, SIZE);
    cudaDeviceSynchronize();
    for (char **step = words + 1; step < words + count; step += 5) {
        cudaStream_t stream = streams[atoi(step[1])];
        int which = atoi(step[2]), n = atoi(step[4]);
        char *p = buffers[which % 2] + atoi(step[3]);
        switch (*step[0]) {
        case 'P': put<<<1, 32, 0, stream>>>(p, n); break;
        case 'G': get<<<1, 32, 0, stream>>>(p, n); break;
        case 'M': cudaMemsetAsync(p, 0, n, stream); break;
        case 'U': cudaMemcpyAsync(p, source, n, cudaMemcpyDefault, stream); break;
        case 'D': cudaMemcpyAsync(source, p, n, cudaMemcpyDefault, stream); break;
        case 'R': cudaEventRecord(events[which], stream); break;
        case 'W': cudaStreamWaitEvent(stream, events[which]); break;
        case 'E': cudaEventSynchronize(events[which]); break;
        case 'S': cudaStreamSynchronize(stream); break;
        case 'r': source[0] = *(volatile char *)p; break;
        case 'w': *(volatile char *)p = 0; break;
        }
    }
    for (char *buffer : buffers) cudaFree(buffer);
}
