// Kernels whose addresses depend on their data.

__global__ void gather(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[(i * 2654435761u) % n];
}

// Compressed rows: `index` holds where each row starts, and then the columns.
__global__ void sparse(const float *values, const int *index, float *y, int n) {
    const int *starts = index, *columns = index + n + 1;
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * values[columns[k]];
    y[row] = sum;
}

__global__ void search(const int *keys, const int *sorted, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    c[i] = low;
}

__global__ void count_keys(const int *keys, const float *, int *bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[keys[i] % 4096], 1);
}

// Each row of both matrices is an allocation of its own.
__global__ void row_table(float **a, float **b, float *c, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y][k] * b[k][x];
    c[y * n + x] = sum;
}

__global__ void add_rows(float **a, float **b, float *c, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    c[y * n + x] = a[y][x] + b[y][x];
}

// Walks a binary tree of 31 values with a stack, and goes down only from those above 3.
__global__ void traverse(const float *a, const float *, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, stack[16], depth = 1;
    const float *tree = a + i / 32 * 32;
    float sum = 0;
    stack[0] = 1;
    while (depth) {
        int node = stack[--depth];
        sum += tree[node];
        if (node >= 16 || tree[node] <= 3) continue;
        stack[depth++] = 2 * node;
        stack[depth++] = 2 * node + 1;
    }
    c[i] = sum;
}

__global__ void heap(const float *a, const float *, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float *sums = new float[16], total = 0;
    for (int k = 0; k < 16; k++) sums[k] = total += a[16 * i + k];
    c[i] = sums[(int)a[i]];
    delete[] sums;
}
