"""What a buffer's picture shows. Reading it makes no finding, and no event in the history."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycumem._core import Buffer
from pycumem.errors import Error

STATES = ("written", "stale", "unwritten")


class Leftover(NamedTuple):
    """Elements that lie where the freed buffer `name` was."""

    start: int
    stop: int
    name: str


@dataclass(frozen=True)
class Contents:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    address: int
    read: Callable[[int, int], NDArray[Any]]  # a range of the flattened elements
    written: NDArray[np.bool_] | None = None  # None if the device does not know
    leftovers: Sequence[Leftover] = ()
    absent: str = ""  # why there are no values, if there are none

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def origin(self, index: int) -> str | None:
        """The freed buffer whose bytes this element still has."""
        if self.written is None or self.written[index]:
            return None
        return next((name for start, stop, name in self.leftovers if start <= index < stop), None)

    def state(self, index: int) -> str:
        if self.written is None:
            return "unknown"
        return "written" if self.written[index] else "stale" if self.origin(index) else "unwritten"

    def tally(self, edges: Sequence[int]) -> NDArray[np.int64]:
        """For each range between two edges, how many elements are in each of STATES."""
        assert self.written is not None
        counts = np.zeros((len(edges) - 1, len(STATES)), np.int64)
        counts[:, 0] = [np.count_nonzero(self.written[a:b]) for a, b in pairwise(edges)]
        reached = 0
        for start, stop, _ in sorted(self.leftovers):
            start, reached = max(start, reached), max(stop, reached)
            first, last = np.searchsorted(edges, [start, stop], "right") - 1
            for index in range(first, min(last + 1, len(counts))):
                part = self.written[max(start, edges[index]) : min(stop, edges[index + 1])]
                counts[index, 1] += part.size - np.count_nonzero(part)
        counts[:, 2] = np.diff(edges) - counts[:, 0] - counts[:, 1]
        return counts

    def first_change(self) -> int | None:
        """The first element that is written if element 0 is not, or the other way round."""
        if self.written is None:
            return None
        return int(self.written.argmin() if self.written[0] else self.written.argmax()) or None


def contents_of(buffer: Buffer) -> Contents:
    if not isinstance(buffer, Buffer):
        raise TypeError(
            f"expected a Buffer, not {type(buffer).__name__}; for host values use render.values"
        )
    contents = Contents(buffer.name, buffer.dtype, buffer.shape, 0, partial(_read, buffer))
    if buffer.freed:
        return replace(contents, absent="freed")
    try:
        contents.read(0, min(contents.count, 1))
    except Error as error:
        return replace(contents, absent=f"cannot be read: {error}")
    contents = replace(contents, address=buffer.ptr)
    if not buffer.device.check or not contents.count:
        return contents
    step = buffer.dtype.itemsize
    leftovers = [
        Leftover(at // step, -(-(at + n) // step), name) for at, n, name in buffer._leftovers()
    ]
    return replace(contents, written=buffer.written().reshape(-1), leftovers=leftovers)


def _read(buffer: Buffer, start: int, stop: int) -> NDArray[Any]:
    return buffer._flat()[start:stop]._peek()
