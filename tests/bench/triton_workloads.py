"""Five common kernels in Triton. Under NumPy 2.4, its interpreter needs constant loops."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    inside = tl.arange(0, BLOCK) < width
    at = tl.program_id(0) * width + tl.arange(0, BLOCK)
    row = tl.load(x + at, inside, other=float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), inside)


@triton.jit
def layer_norm(x, weight, bias, out, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside, at = columns < width, tl.program_id(0) * width + columns
    row = tl.load(x + at, inside, other=0)
    centred = tl.where(inside, row - tl.sum(row) / width, 0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    result = scaled * tl.load(weight + columns, inside) + tl.load(bias + columns, inside)
    tl.store(out + at, result, inside)


@triton.jit
def product(a, b, out, n: tl.constexpr, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, STEP):
        k = start + tl.arange(0, STEP)
        left, right = tl.load(a + rows * n + k[None, :]), tl.load(b + k[:, None] * n + columns)
        total = tl.dot(left, right, total)
    tl.store(out + rows * n + columns, total)


@triton.jit
def attention(q, k, v, out, length: tl.constexpr, DEPTH: tl.constexpr, TILE: tl.constexpr):
    tile = tl.arange(0, TILE)[:, None] * DEPTH + tl.arange(0, DEPTH)[None, :]
    head = tl.program_id(1) * length * DEPTH + tile
    own = head + tl.program_id(0) * TILE * DEPTH
    queries = tl.load(q + own)
    largest, weight = tl.full((TILE,), float("-inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, DEPTH), tl.float32)
    for start in range(0, length * DEPTH, TILE * DEPTH):
        scores = tl.dot(queries, tl.trans(tl.load(k + head + start))) * DEPTH**-0.5
        larger = tl.maximum(largest, tl.max(scores, 1))
        powers, fade = tl.exp(scores - larger[:, None]), tl.exp(largest - larger)
        largest, weight = larger, weight * fade + tl.sum(powers, 1)
        total = tl.dot(powers.to(tl.float16), tl.load(v + head + start), total * fade[:, None])
    tl.store(out + own, total / weight[:, None])
