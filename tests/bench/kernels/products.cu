// Kernels that read each value many times.

__global__ void matmul(const float *a, const float *b, float *c, int n) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

__global__ void tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float u[256], v[256];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        u[ty * 16 + tx] = a[y * n + t + tx];
        v[ty * 16 + tx] = b[(t + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += u[ty * 16 + k] * v[k * 16 + tx];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

// A block makes 128 x 128 of the product, and a thread 8 x 8.
__global__ void register_tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float left[8][128 + 4], right[8][128];
    int t = threadIdx.x, row = t / 16 * 8, column = t % 16 * 8;
    float sums[8][8] = {}, u[8], v[8];
    a += blockIdx.y * 128 * n;
    b += blockIdx.x * 128;
    for (int step = 0; step < n; step += 8) {
        for (int i = t; i < 1024; i += 256) {
            left[i % 8][i / 8] = a[i / 8 * n + step + i % 8];
            right[i / 128][i % 128] = b[(step + i / 128) * n + i % 128];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++) {
            for (int i = 0; i < 8; i++) u[i] = left[k][row + i];
            for (int j = 0; j < 8; j++) v[j] = right[k][column + j];
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++) sums[i][j] += u[i] * v[j];
        }
        __syncthreads();
    }
    c += (blockIdx.y * 128 + row) * n + blockIdx.x * 128 + column;
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) c[i * n + j] = sums[i][j];
}

// A warp for each row.
__global__ void matrix_vector(const float *a, const float *x, float *y, int n) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= n) return;
    float sum = 0;
    for (int k = lane; k < n; k += 32) sum += a[(size_t)row * n + k] * x[k];
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (!lane) y[row] = sum;
}

__global__ void nbody(const float4 *bodies, const float *, float *potential, int n) {
    __shared__ float4 tile[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 self = bodies[i];
    float sum = 0;
    for (int first = 0; first < n; first += blockDim.x) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float dx = tile[j].x - self.x, dy = tile[j].y - self.y, dz = tile[j].z - self.z;
            sum += tile[j].w * rsqrtf(dx * dx + dy * dy + dz * dz + 1);
        }
        __syncthreads();
    }
    potential[i] = sum;
}
