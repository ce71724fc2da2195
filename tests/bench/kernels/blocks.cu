// Kernels whose blocks work together in shared memory.

__global__ void reduce(const float *a, const float *b, float *c, int n) {
    __shared__ float s[256];
    int t = threadIdx.x;
    s[t] = a[blockIdx.x * 256 + t];
    __syncthreads();
    for (int half = 128; half; half /= 2) {
        if (t < half) s[t] += s[t + half];
        __syncthreads();
    }
    if (!t) c[blockIdx.x] = s[0];
}

__global__ void transpose(const float *a, const float *b, float *c, int n) {
    __shared__ float tile[32][33];
    int x = blockIdx.x * 32, y = blockIdx.y * 32, tx = threadIdx.x;
    for (int row = threadIdx.y; row < 32; row += 8) tile[row][tx] = a[(y + row) * n + x + tx];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += 8) c[(x + row) * n + y + tx] = tile[tx][row];
}

__global__ void histogram(const float *a, const float *b, float *c, int n) {
    __shared__ int bins[16];
    if (threadIdx.x < 16) bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < 4096; i += 256)
        atomicAdd(&bins[(int)a[blockIdx.x * 4096 + i]], 1);
    __syncthreads();
    if (threadIdx.x < 16) c[blockIdx.x * 16 + threadIdx.x] = bins[threadIdx.x];
}

// Blelloch's exclusive scan, of 512 values for each block.
__global__ void scan(const float *a, const float *, float *c, int n) {
    __shared__ float s[512];
    int t = threadIdx.x, first = blockIdx.x * 512, offset = 1;
    s[2 * t] = a[first + 2 * t];
    s[2 * t + 1] = a[first + 2 * t + 1];
    for (int d = blockDim.x; d > 0; d >>= 1, offset *= 2) {
        __syncthreads();
        if (t < d) s[offset * (2 * t + 2) - 1] += s[offset * (2 * t + 1) - 1];
    }
    if (!t) s[511] = 0;
    for (int d = 1; d <= blockDim.x; d *= 2) {
        offset >>= 1;
        __syncthreads();
        if (t >= d) continue;
        int left = offset * (2 * t + 1) - 1, right = offset * (2 * t + 2) - 1;
        float value = s[left];
        s[left] = s[right];
        s[right] += value;
    }
    __syncthreads();
    c[first + 2 * t] = s[2 * t];
    c[first + 2 * t + 1] = s[2 * t + 1];
}

__global__ void bitonic(const float *a, const float *, float *c, int n) {
    __shared__ float s[512];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s[t] = a[i];
    __syncthreads();
    for (int k = 2; k <= blockDim.x; k *= 2)
        for (int j = k / 2; j > 0; j /= 2) {
            int other = t ^ j;
            if (other > t && (s[t] > s[other]) == !(t & k)) {
                float value = s[t];
                s[t] = s[other];
                s[other] = value;
            }
            __syncthreads();
        }
    c[i] = s[t];
}

template <class Combine> __device__ float over_block(float value, float *s, Combine combine) {
    s[threadIdx.x] = value;
    __syncthreads();
    for (int half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half) s[threadIdx.x] = combine(s[threadIdx.x], s[threadIdx.x + half]);
        __syncthreads();
    }
    value = s[0];
    __syncthreads();
    return value;
}

// A block for each row.
__global__ void softmax(const float *a, const float *, float *c, int n) {
    __shared__ float s[256];
    const float *in = a + (size_t)blockIdx.x * n;
    float *out = c + (size_t)blockIdx.x * n, most = -1e30f, sum = 0;
    for (int k = threadIdx.x; k < n; k += blockDim.x) most = fmaxf(most, in[k]);
    most = over_block(most, s, [](float p, float q) { return fmaxf(p, q); });
    for (int k = threadIdx.x; k < n; k += blockDim.x) sum += out[k] = expf(in[k] - most);
    sum = over_block(sum, s, [](float p, float q) { return p + q; });
    for (int k = threadIdx.x; k < n; k += blockDim.x) out[k] /= sum;
}
