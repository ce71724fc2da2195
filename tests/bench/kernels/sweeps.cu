// Kernels that sweep through global memory once.

__global__ void vecadd(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

__global__ void strided(const float *a, const float *b, float *c, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 4; i += gridDim.x * blockDim.x) {
        float4 p = ((const float4 *)a)[i], q = ((const float4 *)b)[i];
        ((float4 *)c)[i] = make_float4(p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w);
    }
}

__global__ void stencil(const float *a, const float *b, float *c, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    size_t i = (size_t)y * n + x;
    c[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n] - 4 * a[i];
}

__global__ void convolution(const float *image, const float *mask, float *c, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int dy = -3; dy <= 3; dy++)
        for (int dx = -3; dx <= 3; dx++)
            if (y + dy >= 0 && y + dy < n && x + dx >= 0 && x + dx < n)
                sum += image[(y + dy) * n + x + dx] * mask[(dy + 3) * 7 + dx + 3];
    c[y * n + x] = sum;
}

__global__ void swap_colours(const unsigned char *in, const float *, unsigned char *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[3 * i] = in[3 * i + 2];
    out[3 * i + 1] = in[3 * i + 1];
    out[3 * i + 2] = in[3 * i];
}

__global__ void threshold(const unsigned char *in, const float *, unsigned char *out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) out[y * n + x] = in[y * n + x] > 7 ? 255 : 0;
}

struct Particle {
    float x, y, dx, dy;
};

__global__ void move(const Particle *in, const float *, Particle *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Particle p = in[i];
    p.x += p.dx;
    p.y += p.dy;
    out[i] = p;
}

// A local array with a variable index.
__global__ void median(const float *a, const float *, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float window[9];
    for (int k = 0; k < 9; k++) {
        float value = a[min(i + k, n - 1)];
        int at = k;
        for (; at > 0 && window[at - 1] > value; at--) window[at] = window[at - 1];
        window[at] = value;
    }
    c[i] = window[4];
}

__device__ __noinline__ float dot(const float *a, const float *b, int length) {
    float sum = 0;
    for (int k = 0; k < length; k++) sum += a[k] * b[k];
    return sum;
}

__global__ void calls(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = dot(a + i, b, min(16, n - i));
}
