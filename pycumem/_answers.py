"""What a Recording answers: a thread's steps, and why an element has its value."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycumem import _regions
from pycumem._display import Drawable, DrawableList
from pycumem._memory import Array, Index
from pycumem._numbers import number
from pycumem._words import brackets, for_terminal, plural, position, table
from pycumem.records import Triple

Element = tuple[str, Index]
MAX_STEPS_SHOWN = 100


@dataclasses.dataclass(frozen=True)
class Step:
    """A load, store or atomic of one number, or a barrier, which has no element and no value."""

    kind: str  # load, store, atomic or barrier
    file: str
    line: int
    source: str
    space: str | None = None
    buffer: str | None = None
    index: Index | None = None
    field: str = ""  # within a struct, such as ".x"
    value: Any = None  # of an atomic, what it left

    @property
    def element(self) -> Element | None:
        return None if self.buffer is None or self.index is None else (self.buffer, self.index)


class Steps(DrawableList[Step]):
    """One thread's, in order."""

    def _table(self) -> list[list[str]]:
        rows = [
            [
                str(step.line or "?"),
                step.kind,
                step.space or "",
                f"{step.buffer}{brackets(step.index)}{step.field}" if step.index else "",
                "" if step.value is None else number(step.value),
            ]
            for step in self[:MAX_STEPS_SHOWN]
        ]
        return [["line", "step", "memory", "element", "value"], *rows]

    def _rest(self) -> str:
        more = max(len(self) - MAX_STEPS_SHOWN, 0)
        return f"... and {plural(more, 'more step')}: take a slice to see them." if more else ""

    def __repr__(self) -> str:
        return "\n".join(filter(None, [*table(self._table(), {0, 4}), self._rest()]))


@dataclasses.dataclass(frozen=True, eq=False)
class Flow:
    """The elements of one array that a value came from, or through."""

    array: Array
    indexes: NDArray[np.int64]  # a row for each, by address

    @classmethod
    def at(cls, array: Array, addresses: NDArray[np.int64]) -> Flow:
        starts = np.unique(addresses - (addresses - array.start) % array.itemsize)
        axes = [np.broadcast_to(axis, starts.shape) for axis in array.index(starts)]
        return cls(array, np.stack(axes, axis=1))

    @functools.cached_property
    def told(self) -> str:
        return _regions.told(self.indexes, self.array.shape)

    def __str__(self) -> str:
        return f"{self.array.name}: {self.told}"


def _elements(flows: Iterable[Flow]) -> frozenset[Element]:
    return frozenset((f.array.name, tuple(index)) for f in flows for index in f.indexes.tolist())


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Why(Drawable):
    """How an element got its value. If the launch did not write it, `line` and such are None."""

    buffer: str
    index: Index
    value: Any = None
    block: Triple | None = None  # these five are of the last store
    thread: Triple | None = None
    file: str | None = None
    line: int | None = None
    source: str | None = None
    notes: Sequence[str] = ()  # what else flowed into it, which `inputs` cannot name
    _own: Flow | None = None
    _flows: Sequence[Flow] = ()

    def _flows_in(self, space: str) -> list[Flow]:
        return [flow for flow in self._flows if flow.array.space == space]

    @functools.cached_property
    def inputs(self) -> frozenset[Element]:
        """The elements of global memory whose values flowed into it."""
        return _elements(self._flows_in("global"))

    @property
    def through(self) -> frozenset[Element]:
        """Those of shared memory that they passed on the way."""
        return _elements(self._flows_in("shared"))

    @property
    def _headline(self) -> str:
        name = self.buffer + brackets(self.index)
        if self.line is None:
            return f"{name} was not written by this launch."
        where = f" at line {self.line}" * bool(self.line)
        thread = f"thread {position(self.thread)} of block {position(self.block)}"
        value = "" if self.value is None else f" = {number(self.value)}"
        return f"{name}{value}, stored by {thread}{where}."

    @property
    def _remarks(self) -> list[str]:
        lacks_inputs = self.line is not None and not self._flows_in("global") and not self.notes
        return ["No value from global memory flowed into it."] if lacks_inputs else [*self.notes]

    def __repr__(self) -> str:
        lines = [self._headline, *([f"{self.line} | {self.source}"] if self.source else [])]
        for verb, space in ("from", "global"), ("by way of", "shared"):
            lines += [f"{verb} {flow}" for flow in self._flows_in(space)]
        return for_terminal("\n  ".join([*lines, *self._remarks]))
