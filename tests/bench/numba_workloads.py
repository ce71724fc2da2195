"""Three common kernels in Numba."""

from numba import cuda, float32


@cuda.jit
def add(x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[i] + y[i]


@cuda.jit
def block_sums(x, out):
    sums, i = cuda.shared.array(256, float32), cuda.threadIdx.x
    sums[i] = x[cuda.grid(1)]
    for level in range(7, -1, -1):
        cuda.syncthreads()
        if i < 1 << level:
            sums[i] += sums[i + (1 << level)]
    if i == 0:
        out[cuda.blockIdx.x] = sums[0]


@cuda.jit
def product(a, b, out):
    left = cuda.shared.array((16, 16), float32)
    right = cuda.shared.array((16, 16), float32)
    column, row = cuda.grid(2)
    x, y, total = cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for start in range(0, a.shape[1], 16):
        left[y, x], right[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    out[row, column] = total
