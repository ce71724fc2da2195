// tiles: read and write along rows, and turn the corner in shared memory.
// Matrices have n rows of n floats. A transpose takes blocks of 32 x 32 threads, and a product
// blocks of 16 x 16, with a thread for each element.

enum { SIDE = 32, TILE = 16 };

// A warp reads along a row, but writes down a column.
__global__ void transpose_naive(const float *in, float *out, int n) {
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
    if (x >= n || y >= n) return;
    float value = in[y * n + x];
    out[x * n + y] = value;
}

// Both go along rows. But now a warp reads down a column of the tile, which lies in one bank.
__global__ void transpose_tiled(const float *in, float *out, int n) {
    __shared__ float tile[SIDE][SIDE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * SIDE + tx, y = blockIdx.y * SIDE + ty;
    if (x < n && y < n) tile[ty][tx] = in[y * n + x];
    __syncthreads();
    x = blockIdx.y * SIDE + tx, y = blockIdx.x * SIDE + ty;
    if (x < n && y < n) out[y * n + x] = tile[tx][ty];
}

// One spare float in each row starts the next row one bank further on.
__global__ void transpose_padded(const float *in, float *out, int n) {
    __shared__ float tile[SIDE][SIDE + 1];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * SIDE + tx, y = blockIdx.y * SIDE + ty;
    if (x < n && y < n) tile[ty][tx] = in[y * n + x];
    __syncthreads();
    x = blockIdx.y * SIDE + tx, y = blockIdx.x * SIDE + ty;
    if (x < n && y < n) out[y * n + x] = tile[tx][ty];
}

// Each thread reads a whole row of A and a whole column of B from global memory.
__global__ void product_naive(const float *A, const float *B, float *C, int n) {
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    if (row >= n || column >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += A[row * n + k] * B[k * n + column];
    C[row * n + column] = sum;
}

// A block reads each tile once, and its threads use every value 16 times.
__global__ void product_tiled(const float *A, const float *B, float *C, int n) {
    __shared__ float As[TILE][TILE], Bs[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        As[ty][tx] = row < n && start + tx < n ? A[row * n + start + tx] : 0;
        Bs[ty][tx] = start + ty < n && column < n ? B[(start + ty) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < n && column < n) C[row * n + column] = sum;
}

// Padding is no charm. No warp reads down a column here, and a warp's two rows now share a bank.
__global__ void product_padded(const float *A, const float *B, float *C, int n) {
    __shared__ float As[TILE][TILE + 1], Bs[TILE][TILE + 1];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        As[ty][tx] = row < n && start + tx < n ? A[row * n + start + tx] : 0;
        Bs[ty][tx] = start + ty < n && column < n ? B[(start + ty) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < n && column < n) C[row * n + column] = sum;
}
