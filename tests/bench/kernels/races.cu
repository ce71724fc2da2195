// Race-free kernels that are hard on the detector in different ways. Each runs in blocks of 256, on
// an array of n ints with one for each thread.
#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void in_place(int *a, int n) {
    a[I] += 1;
}

// Three threads read each word of one half of the array, and one writes each of the other.
__global__ void halves(int *a, int n) {
    if (I + 2 < n / 2) a[n / 2 + I] = a[I] + a[I + 1] + a[I + 2];
}

// Each word is written, and then read by another thread.
__global__ void neighbours(int *a, int n) {
    a[I] = I;
    __syncthreads();
    if (a[I ^ 33] < 0) a[0] = 0;
}

// The same with two readers, and a word for four threads. Both need more than two records a word.
__global__ void both_neighbours(int *a, int n) {
    a[I] = I;
    __syncthreads();
    if (a[I ^ 33] + a[I ^ 66] < 0) a[0] = 0;
}

__global__ void bytes(int *a, int n) {
    for (int i = I; i < 4 * n; i += n) ((char *)a)[i] += 1;
}

__global__ void scatter(int *a, int n) {
    a[I * 2654435761u % n] = I;
}

__global__ void sines(int *a, int n) {
    float x = I;
    for (int i = 0; i < 16; i++) x = __sinf(x) + __powf(x, 0.5f);
    a[I] = x;
}

__global__ void long_loop(int *a, int n) {
    double x = I;
    for (int i = 0; i < 500 * n; i++) x = 1 / (x + i + 1);
    a[I] = x;
}

__device__ unsigned drawn;

__global__ void tickets(int *a, int n) {
    a[I] = I;
    __threadfence();
    if (atomicInc(&drawn, n - 1) < n - 1) return;
    __threadfence();
    a[0] = 0;
}

__global__ void sort(int *a, int n) {
    __shared__ int s[256];
    int t = threadIdx.x;
    s[t] = a[I] + t * 77 % 256;
    for (int size = 2; size <= 256; size *= 2)
        for (int step = size / 2; step; step /= 2) {
            __syncthreads();
            if (t & step) continue;
            int low = s[t], high = s[t + step];
            if ((low > high) != !!(t & size)) s[t] = high, s[t + step] = low;
        }
    __syncthreads();
    a[I] = s[t];
}

__global__ void allocate(int *a, int n) {
    if (threadIdx.x % 32) return;
    int *volatile cell = new int;
    if (cell) a[I] = *cell = I;
    delete cell;
}

// Here n is a number of cycles.
__global__ void spin(int *a, int n) {
    for (long long start = clock64(); clock64() - start < n;) {
    }
    a[I] = 1;
}
