"""The launches of the kernels in kernels/, and what NumPy says each must give.

Each kernel takes two inputs, an output and a size. Inputs are small integers, so sums are exact.
"""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

import pycumem as cm
from measuring import HERE, clock

GPU_SIDE, CPU_SIDE = 4096, 1024  # a side squared is the number of elements


def as_they_are(a, b):
    return a, b


@dataclasses.dataclass
class Workload:
    name: str
    source: str
    grid: int | tuple[int, int]
    block: int | tuple[int, int]
    n: int
    expected: Callable  # from the two inputs: the start of the output, with NaN where it is skipped
    inputs: Callable = as_they_are  # from two arrays of floats; a list stands for a table of rows
    count: int = 0  # of those floats, if not n
    accumulates: bool = False  # the output starts as zeros, and not unwritten
    tolerance: float = 0


def square(array, n):
    return array[: n * n].reshape(n, n)


def stencil(a, b):
    a = square(a, int(a.size**0.5))
    c = np.full_like(a, np.nan)
    c[1:-1, 1:-1] = a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1] - 4 * a[1:-1, 1:-1]
    return c


def convolution(a, b):
    n = int(a.size**0.5)
    padded = np.pad(square(a, n), 3)
    return sum(padded[y : y + n, x : x + n] * b[7 * y + x] for y, x in np.ndindex(7, 7))


def moved(a, b):
    particles = a.reshape(-1, 4).copy()
    particles[:, :2] += particles[:, 2:]
    return particles


def medians(a, b):
    padded = np.pad(a.astype("u1"), (0, 8), "edge")
    return np.sort(np.lib.stride_tricks.sliding_window_view(padded, 9), kind="stable")[:, 4] * 1.0


def dots(a, b):
    padded = np.pad(a, (0, 15))
    return sum(padded[k : k + a.size] * b[k] for k in range(16))


def product(a, b):
    n = int(np.size(a) ** 0.5)
    return np.reshape(a, (n, n)).astype("f4") @ np.reshape(b, (n, n)).astype("f4")


def potentials(a, b):
    """Of the first 256 bodies."""
    bodies = a.reshape(-1, 4).astype("f8")
    distances = ((bodies[:256, None, :3] - bodies[:, :3]) ** 2).sum(2)
    return (bodies[:, 3] / np.sqrt(distances + 1)).sum(1)


def histogram(a, b):
    return np.bincount(np.arange(a.size) // 4096 * 16 + a.astype(int)) * 1.0


def scan(a, b):
    return a.reshape(-1, 512).cumsum(1) - a.reshape(-1, 512)


def softmax(a, b):
    powers = np.exp(square(a, int(a.size**0.5)))
    return powers / powers.sum(1, keepdims=True)


def gather(a, b):
    return a[np.arange(a.size, dtype="u4") * np.uint32(2654435761) % a.size]


def sparse_matrix(a, b):
    """A row for each 16 values, of 0 to 15 entries near the diagonal."""
    lengths = b[: a.size // 16].astype("i4")
    starts = np.concatenate([[0], lengths.cumsum()])
    columns = np.repeat(np.arange(lengths.size), lengths) + 5 * a[: starts[-1]].astype("i4")
    return a, np.concatenate([starts, columns]).astype("i4")


def sparse(values, index):
    starts, columns = np.split(index, [values.size // 16 + 1])
    sums = np.concatenate([[0], (values[: columns.size] * values[columns]).cumsum(dtype="f8")])
    return np.diff(sums[starts])


def keys_and_sorted(a, b):
    keys = np.random.default_rng(1).integers(0, 1 << 30, (2, a.size), "i4")
    return keys[0], np.sort(keys[1])


def as_rows(a, b):
    return [list(square(array, int(array.size**0.5))) for array in (a, b)]


def traversed(a, b):
    sums = a.reshape(-1, 32).copy()
    for node in range(15, 0, -1):
        sums[:, node] += (sums[:, node] > 3) * (sums[:, 2 * node] + sums[:, 2 * node + 1])
    return np.repeat(sums[:, 1], 32)


def heap(a, b):
    rows = a.reshape(-1, 16).cumsum(1)
    return rows[np.arange(len(rows)), a[: len(rows)].astype(int)]


def sweeps(side):
    count, tiles = side * side, (side // 32, side // 8)
    work = functools.partial(Workload, source="sweeps", block=256, n=count, count=count)
    return [
        work("vecadd", grid=count // 256, expected=np.add),
        work("strided", grid=side // 2 - 3, expected=np.add),
        work("stencil", grid=tiles, block=(32, 8), n=side, expected=stencil),
        work("convolution", grid=tiles, block=(32, 8), n=side, expected=convolution),
        work(
            "swap_colours",
            grid=count // 256,
            expected=lambda a, b: a.reshape(-1, 3)[:, ::-1],
            inputs=lambda a, b: (np.tile(a.astype("u1"), 3), b),
        ),
        work(
            "threshold",
            grid=(side // 16,) * 2,
            block=(16, 16),
            n=side,
            expected=lambda a, b: (a > 7) * np.uint8(255),
            inputs=lambda a, b: (a.astype("u1"), b),
        ),
        work("move", grid=count // 1024, n=count // 4, expected=moved),
        work("median", grid=count // 256, expected=medians),
        work("calls", grid=count // 256, expected=dots),
    ]


def products(side):
    n, bodies = side // 4, side * side // 256
    work = functools.partial(Workload, source="products", n=n, count=n * n, expected=product)
    return [
        work("matmul", grid=(n // 16,) * 2, block=(16, 16)),
        work("tiled", grid=(n // 16,) * 2, block=(16, 16)),
        work("register_tiled", grid=(n // 64,) * 2, block=256, n=2 * n, count=4 * n * n),
        tensor_product(2 * n),
        work(
            "matrix_vector",
            grid=side // 8,
            block=256,
            n=side,
            count=side * side,
            expected=lambda a, b: square(a, side) @ b[:side],
        ),
        work(
            "nbody",
            grid=bodies // 256,
            block=256,
            n=bodies,
            count=4 * bodies,
            expected=potentials,
            tolerance=1e-3,
        ),
    ]


def tensor_product(n):
    def halves(a, b):
        return a.astype("f2"), b.astype("f2")

    return Workload("tensor_product", "tensor", (n // 64,) * 2, 128, n, product, halves, n * n)


def blocks(side):
    count = side * side
    work = functools.partial(Workload, source="blocks", block=256, n=side, count=count)

    def sorted_by(length):
        return lambda a, b: np.sort(a.reshape(-1, length))

    return [
        work("reduce", grid=count // 256, expected=lambda a, b: a.reshape(-1, 256).sum(1)),
        work(
            "transpose",
            grid=(side // 32,) * 2,
            block=(32, 8),
            expected=lambda a, b: square(a, side).T,
        ),
        work("histogram", grid=count // 4096, expected=histogram),
        work("scan", grid=count // 512, expected=scan),
        work("bitonic", grid=count // 512, block=512, expected=sorted_by(512)),
        work("softmax", grid=side, expected=softmax, tolerance=1e-3),
        work("cub_sort", source="cub_sort", grid=count // 1024, expected=sorted_by(1024)),
    ]


def irregular(side):
    count, n = side * side, side // 4
    work = functools.partial(Workload, source="irregular", block=256, n=count)
    return [
        work("gather", grid=count // 256, expected=gather),
        work(
            "sparse",
            grid=count // 4096,
            n=count // 16,
            count=count,
            expected=sparse,
            inputs=sparse_matrix,
        ),
        work(
            "search",
            grid=count // 1024,
            n=count // 4,
            expected=lambda keys, values: np.searchsorted(values, keys) * 1.0,
            inputs=keys_and_sorted,
        ),
        work(
            "count_keys",
            grid=count // 1024,
            n=count // 4,
            expected=lambda keys, b: np.bincount(keys % 4096).astype("i4"),
            inputs=keys_and_sorted,
            accumulates=True,
        ),
        work(
            "row_table",
            grid=(n // 16,) * 2,
            block=(16, 16),
            n=n,
            count=n * n,
            expected=product,
            inputs=as_rows,
        ),
        work(
            "add_rows",
            grid=(side // 32, side // 32),
            block=(16, 16),
            n=side // 2,
            count=count // 4,
            expected=np.add,
            inputs=as_rows,
        ),
        work("traverse", grid=count // 1024, n=count // 4, expected=traversed),
        work("heap", grid=side // 64, n=0, count=64 * side, expected=heap),
    ]


def workloads(side):
    return {w.name: w for w in sweeps(side) + products(side) + blocks(side) + irregular(side)}


@functools.cache
def source_of(name):
    return (HERE / "kernels" / f"{name}.cu").read_text()


@functools.lru_cache(1)
def random_floats(count):
    return np.random.default_rng(0).integers(0, 16, (2, count), "u1").astype("f4")


class Bench:
    """One workload, and its buffers, on one device."""

    def __init__(self, device: cm.Device, work: Workload):
        self.device, self.work, self.rows = device, work, []
        self.launch = device.compile(source_of(work.source))[work.name][work.grid, work.block]
        floats = random_floats(work.count or work.n)
        self.inputs = work.inputs(*floats)
        self.output = device.empty(floats[0].size, "f4")
        self.arguments = [*map(self.upload, self.inputs), self.output.ptr, work.n]

    def upload(self, values):
        if isinstance(values, list):
            values = np.array([self.upload(row) for row in values], "u8")
        self.rows.append(self.device.array(values))
        return self.rows[-1].ptr

    def sample(self):
        """The host's time for one launch and its wait, with the output unwritten at the start."""
        if self.work.accumulates:
            self.output.memset(0)
        elif self.device.check:
            self.output.forget()
        self.device.synchronize()
        seconds = clock(self.launch, *self.arguments)
        return seconds if self.device.check else seconds + clock(self.device.synchronize)

    def verify(self, expected=None):
        """Gives what was expected, which saves working it out again for another device."""
        if expected is None:
            expected = np.ravel(self.work.expected(*self.inputs))
        self.output.fill(np.nan)
        self.sample()
        dtype = "f4" if expected.dtype.kind == "f" else expected.dtype
        got = self.output._peek().view(dtype)[: expected.size]
        assert not self.device.findings, self.device.findings
        assert np.allclose(got, expected, self.work.tolerance, 0, equal_nan=True), self.work.name
        return expected
