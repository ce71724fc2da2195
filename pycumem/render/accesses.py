"""A trace as plain columns, for the pictures of threads and of warps."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycumem._words import launch_name
from pycumem.trace import Trace


class Extent(NamedTuple):
    """A buffer's size and shape."""

    nbytes: int
    itemsize: int
    rows: tuple[int, ...] = ()  # its extents after the first

    @property
    def is_matrix(self) -> bool:
        return bool(self.rows and self.nbytes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.nbytes // self.itemsize // math.prod(self.rows), *self.rows


@dataclass(frozen=True)
class Accesses:
    """Each array has an entry for each access."""

    launch: str  # such as "vecadd<<<1, 3>>>"
    threads: int  # in the whole grid
    block_size: int
    extents: Mapping[str, Extent]  # by buffer
    complete: bool
    valid: NDArray[np.bool_]
    address: NDArray[np.uint64]
    thread: NDArray[np.int64]  # counted across the grid
    request: NDArray[np.int64]  # the same for the lanes of one warp's instruction
    buffer: NDArray[np.str_]
    offset: NDArray[np.int64]
    size: NDArray[np.int64]
    access: NDArray[np.str_]
    line: NDArray[np.int64]


def accesses_of(trace: Trace) -> Accesses:
    if not isinstance(trace, Trace):
        raise TypeError(f"expected a Trace, not {type(trace).__name__}")
    rows, block_size = trace.accesses, math.prod(trace._block)
    return Accesses(
        launch_name(trace._kernel, trace._grid, trace._block),
        math.prod(trace._grid) * block_size,
        block_size,
        {name: Extent(*sizes) for name, sizes in trace._buffers.items()},
        trace.complete,
        trace._records["is_valid"],
        trace._records["address"],
        rows["block"] * block_size + rows["thread"],
        *(rows[column] for column in ("request", "buffer", "offset", "size", "access", "line")),
    )
