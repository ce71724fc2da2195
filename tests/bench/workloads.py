"""The launches of kernels.cu, and what NumPy says each must give."""

import dataclasses
from collections.abc import Callable

import numpy as np

from measuring import HERE, clock

COUNT, SIDE, PRODUCT_SIDE = 1 << 24, 4096, 1024


@dataclasses.dataclass
class Workload:
    name: str
    grid: int | tuple[int, int]
    block: int | tuple[int, int]
    n: int
    expected: Callable  # from the two inputs: the start of the output, with NaN where it is skipped


def stencil(a, b):
    a, c = a.reshape(SIDE, SIDE), np.full((SIDE, SIDE), np.nan, "f4")
    c[1:-1, 1:-1] = a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1] - 4 * a[1:-1, 1:-1]
    return c


def product(a, b, n=PRODUCT_SIDE):
    return a[: n * n].reshape(n, n) @ b[: n * n].reshape(n, n)


def gather(a, b):
    return a[np.arange(COUNT, dtype="u4") * np.uint32(2654435761) % COUNT]


def histogram(a, b):
    return np.bincount(np.arange(COUNT) // 4096 * 16 + a.astype(int))


SIX = [
    Workload("vecadd", COUNT // 256, 256, COUNT, np.add),
    Workload("stencil", (128, 512), (32, 8), SIDE, stencil),
    Workload("matmul", (64, 64), (16, 16), PRODUCT_SIDE, product),
    Workload("tiled", (64, 64), (16, 16), PRODUCT_SIDE, product),
    Workload("reduce", COUNT // 256, 256, COUNT, lambda a, b: a.reshape(-1, 256).sum(1)),
    Workload("gather", COUNT // 256, 256, COUNT, gather),
]
OTHERS = [
    Workload("transpose", (128, 128), (32, 8), SIDE, lambda a, b: a.reshape(SIDE, SIDE).T),
    Workload("strided", 2048, 256, COUNT, np.add),
    Workload("histogram", COUNT // 4096, 256, COUNT, histogram),
]


class Bench:
    """The kernels and their buffers on one device. Inputs are small integers, so sums are exact."""

    def __init__(self, device, count=COUNT, source="kernels.cu", dtype="f4"):
        self.device = device
        self.module = device.compile((HERE / source).read_text())
        self.inputs = np.random.default_rng(0).integers(0, 16, (2, count), "u1").astype("f4")
        self.buffers = [*map(device.array, self.inputs.astype(dtype)), device.empty(count, "f4")]

    def launch(self, work):
        return self.module[work.name][work.grid, work.block]

    def sample(self, work):
        """The host's time for one launch and its wait, with the output unwritten at the start."""
        launch = self.launch(work)
        if self.device.check:
            self.buffers[2].forget()
        self.device.synchronize()
        seconds = clock(launch, *self.buffers, work.n)
        return seconds if self.device.check else seconds + clock(self.device.synchronize)

    def verify(self, work):
        self.buffers[2].fill(np.nan)
        self.sample(work)
        expected = work.expected(*self.inputs).ravel()
        assert not self.device.findings, self.device.findings
        assert np.array_equal(self.buffers[2][: expected.size]._peek(), expected, equal_nan=True)
