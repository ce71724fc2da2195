"""Triton kernels that several tests launch. A comment names each line that a finding may have."""

import triton
import triton.language as tl


@triton.jit
def double(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)  # load
    tl.store(out_ptr + offsets, 2 * x, mask=offsets < n)  # store


def doubled(x, out, n=None):
    n = x.numel() if n is None else n
    double[(triton.cdiv(n, 64),)](x, out, n, BLOCK=64)
    return out


@triton.jit
def fill_rows(out_ptr, stride, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    tl.store(out_ptr + tl.program_id(0) * stride + columns, 1.0, mask=columns < width)  # row


@triton.jit
def product(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + rows * K + k[None, :], mask=(rows < M) & (k[None, :] < K), other=0)
        right = tl.load(
            b + k[:, None] * N + columns, mask=(k[:, None] < K) & (columns < N), other=0
        )
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total, mask=(rows < M) & (columns < N))
