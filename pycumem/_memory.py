"""An array that a replayed launch reached, as csrc/core/arrays_reached.c describes it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from pycumem._words import brackets

Index = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Array:
    """A buffer, a variable or a shared array: where it lies, and how it is indexed."""

    name: str
    space: str  # global or shared
    start: int
    nbytes: int
    itemsize: int
    shape: Index
    strides: Index = ()  # in bytes, if it is not in C's order
    dtype: str | None = None  # NumPy's name, if it is known to hold numbers
    fields: Sequence[tuple[str, int, int, str | None]] = ()  # each one's name, offset, size, dtype

    @property
    def _steps(self) -> Index:
        steps = [self.itemsize]
        for extent in self.shape[:0:-1]:
            steps.insert(0, steps[0] * extent)
        return self.strides or tuple(steps[: len(self.shape)])

    def index(self, address: Any) -> Index:
        """Of the element that holds this byte; or for many addresses, an array for each axis.

        Each axis takes as many whole steps as fit.
        """
        offset, index, steps = address - self.start, [0] * len(self.shape), self._steps
        for axis in sorted(range(len(steps)), key=lambda axis: -abs(steps[axis])):
            if steps[axis] and self.shape[axis] > 1:
                count, offset = divmod(offset, abs(steps[axis]))
                index[axis] = count if steps[axis] > 0 else self.shape[axis] - 1 - count
        return tuple(index)

    def address(self, index: Index) -> int:
        places = zip(index, self.shape, self._steps, strict=True)
        return self.start + sum(
            step * (at if step > 0 else at - extent + 1) for at, extent, step in places
        )

    def holds(self, address: int) -> bool:
        return 0 <= address - self.start < self.nbytes

    def element(self, address: int) -> str:
        return self.name + brackets(self.index(address))
