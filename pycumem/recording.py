"""The result of `launch.record`."""

from __future__ import annotations

import dataclasses
import json
import math
import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pycumem import _ancestry, _arrays, _dtypes, _moves, _typed
from pycumem._answers import Flow, Step, Steps, Why
from pycumem._core import Buffer
from pycumem._display import Drawable
from pycumem._memory import Array, Index
from pycumem._moves import Moves, Places
from pycumem._places import Place, coordinates, index_in, number_of
from pycumem._words import brackets, for_terminal, launch_name, plural, position, shape_words, table
from pycumem.errors import UnsupportedError, UsageError
from pycumem.profile import why_not_replayed
from pycumem.records import Triple

if TYPE_CHECKING:
    from pycumem.controls import Controls

__all__ = ["Recording", "Step", "Steps", "Why"]

_MAX_ARRAYS_SHOWN = 20
_STOPS = {
    "full": "No more blocks fitted.",
    "timeout": "Recording ran past the device's timeout.",
    "fault": "Recording could not go on after a fault.",
}
_CHOOSE = "Name those that you want, as in launch.record(..., blocks=[(2, 1)])."
_TOO_LARGE = "Even one block has too many values, so blocks= cannot help: try a smaller input."
_FAULTED = "The launch met a fault, so see its findings first."


class Recording(Drawable):
    """The values that some blocks of a launch loaded and stored, in global and shared memory.

    `blocks` are their numbers, x fastest, and `complete` says whether that is all of them. A block
    or a thread may be given by its number, or by its coordinates.
    """

    def __init__(self, record: Mapping[str, Any], moves: Moves) -> None:
        self.kernel: str = record["kernel"]
        self._grid: Triple = tuple(record["grid"])
        self._block: Triple = tuple(record["block"])
        self._end, self._has_skipped = record["end"], bool(record["has_skipped"])
        self._moves, self._lines = moves, record["lines"]
        self._numbers = record["blocks"]  # by a move's block; -1 for one that did not end
        self._places = {number: at for at, number in enumerate(self._numbers) if number >= 0}
        self.blocks = sorted(self._places)
        self.complete = len(self.blocks) == math.prod(self._grid)

    @property
    def _remedy(self) -> str:
        if self._end == "full" and not self.blocks:
            return _TOO_LARGE
        return " ".join(filter(None, [_STOPS.get(self._end), _CHOOSE]))

    def _missing(self, what: str) -> UsageError:
        held = f"{plural(len(self.blocks), 'block')} of {math.prod(self._grid):,}"
        return UsageError(f"{what}: this recording has {held}. {self._remedy}")

    def _moves_of(self, block: Place) -> Places:
        number = number_of("block", block, self._grid)
        if number not in self._places:
            raise self._missing(f"block {position(coordinates(number, self._grid))} is missing")
        return np.flatnonzero(self._moves.all["block"] == self._places[number])

    def _site(self, line: int) -> dict[str, Any]:
        return {key: self._lines[line][key] for key in ("file", "line", "source")}

    def thread(self, t: Place, block: Place = 0) -> Steps:
        """That thread's loads, stores and barriers, in order."""
        own, moves, steps = self._moves_of(block), self._moves, Steps()
        own = own[moves.all["thread"][own] == number_of("thread", t, self._block)]
        for move, at in zip(moves.all[own].tolist(), moves.array_of[own].tolist(), strict=True):
            address, bits, _, _, line, _, flags, kind = move
            if kind not in _moves.STEPS:
                continue
            step = Step(_moves.STEPS[kind], **self._site(line))
            if kind == _moves.AT_BARRIER:
                steps.append(step)
                continue
            array, data = moves.arrays[at], bits.to_bytes(8, "little")[: flags & _moves.SIZE]
            for index, field, value in _typed.values_in(array, moves.dtypes[at], address, data):
                parts = {"buffer": array.name, "index": index, "field": field, "value": value}
                steps.append(dataclasses.replace(step, space=array.space, **parts))
        return steps

    def barriers(self, block: Place = 0) -> list[int]:
        """The line of each barrier that the block passed, in order."""
        moves = self._moves.all[self._moves_of(block)]
        arrivals = np.flatnonzero(moves["kind"] == _moves.AT_BARRIER)
        last = np.searchsorted(arrivals, np.flatnonzero(moves["kind"] == _moves.BARRIER_PASSED)) - 1
        return [self._lines[line]["line"] for line in moves["line"][arrivals[last]].tolist()]

    def shared(
        self,
        name: str,
        barrier: int | None = None,
        block: Place = 0,
        dtype: DTypeLike | None = None,
    ) -> NDArray[Any]:
        """A shared array as the block passed that barrier, counted from 0; or else as it ended.

        What the block had not written by then is 0 here, though on a GPU it could be anything.
        """
        arrays = {array.name: array for array in self._moves.shared}
        if name not in arrays:
            known = ", ".join(map(repr, arrays)) or "none"
            raise UsageError(f"{self.kernel} has no shared array {name!r}; it has {known}")
        values, _ = self._contents(arrays[name], barrier, block)
        return values if dtype is None else values.view(_dtypes.resolve(dtype))

    def _contents(
        self, array: Array, barrier: int | None, block: Place
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Its values; and before which barrier each was last written, or -1."""
        own, moves = self._moves_of(block), self._moves.all
        passed = own[moves["kind"][own] == _moves.BARRIER_PASSED]
        if barrier is not None:
            if not -len(passed) <= operator.index(barrier) < len(passed):
                raise UsageError(
                    f"there is no barrier {barrier}: the block passed "
                    f"{plural(len(passed), 'barrier')}, and they are counted from 0"
                )
            own = own[own < passed[barrier]]
        own = own[np.isin(moves["kind"][own], _moves.STORES)]
        own = own[moves["flags"][own] & _moves.SHARED > 0]
        data, last = self._moves.stored(own, array.start, math.prod(array.shape) * array.itemsize)
        last = last.reshape(-1, array.itemsize).max(axis=1)
        stretch = np.where(last < 0, -1, np.searchsorted(passed, last))
        values = data.view(self._moves.dtype_of(array))
        return values.reshape(array.shape), stretch.reshape(array.shape)

    def slider(self, block: Place = 0) -> Controls:
        """For a notebook: steps the block from barrier to barrier, and shows its shared arrays."""
        from pycumem import render
        from pycumem.controls import Controls

        def show(barrier: int) -> str:
            return render.shared(self, barrier if barrier < count else None, block)

        count = len(self.barriers(block))
        return Controls(show, barrier=range(count + 1))

    def _locate(self, buffer: Buffer | str, index: Place) -> tuple[Array, Index]:
        """In the whole array, if the launch reached that."""
        arrays = [array for array in self._moves.arrays if array.space == "global"]
        if isinstance(buffer, str):
            if not (found := [array for array in arrays if array.name == buffer]):
                known = ", ".join(repr(array.name) for array in arrays) or "none"
                raise UsageError(f"the recording reached no buffer {buffer!r}; it has {known}")
            return found[0], index_in(index, found[0])
        if not isinstance(buffer, Buffer):
            raise TypeError(f"expected a Buffer or its name, not {type(buffer).__name__}")
        view = Array(
            buffer.name, "global", buffer.ptr, buffer.nbytes, buffer.dtype.itemsize, buffer.shape
        )
        whole = next((a for a in arrays if a.name == view.name and a.holds(view.start)), view)
        view = whole if whole.strides else view
        return whole, whole.index(view.address(index_in(index, view)))

    def why(self, buffer: Buffer | str, index: Place) -> Why:
        """How that element got its value: its last store, and the elements that flowed into it."""
        array, index = self._locate(buffer, index)
        name, address = array.name + brackets(index), array.address(index)
        data, last, left = self._moves.in_global(address, array.itemsize)
        if array not in self._moves.arrays or last.max() < 0:
            if not self.complete:
                raise self._missing(f"no block that was recorded wrote {name}")
            return Why(array.name, index, notes=[_FAULTED] * self._has_skipped)
        store, dtype = self._moves.all[last.max()], self._moves.dtype_of(array)
        if self._numbers[store["block"]] < 0:
            raise self._missing(f"the block that wrote {name} is missing")
        if store["kind"] == _moves.ATOMIC and not self.complete:
            raise self._missing(f"other blocks may have updated {name} too")

        flows, notes = _ancestry.flows_into(self._moves, address, array.itemsize)
        is_whole = (last >= 0)[_arrays.needed_bytes(dtype)].all()
        value = data.view(dtype)[0]
        remarks = [_FAULTED] * self._has_skipped + _ancestry.disagreement(
            value, left.view(dtype)[0]
        )
        return Why(
            array.name,
            index,
            value if is_whole else None,
            coordinates(self._numbers[store["block"]], self._grid),
            coordinates(int(store["thread"]), self._block),
            **self._site(store["line"]),
            notes=remarks + notes + ["The launch wrote only part of it."] * (not is_whole),
            _own=Flow.at(array, np.array([address])),
            _flows=flows,
        )

    @property
    def _title(self) -> str:
        held = f"{len(self.blocks):,} of " * (not self.complete)
        held += plural(math.prod(self._grid), "block")
        return f"Recording of {launch_name(self.kernel, self._grid, self._block)}: {held}"

    def _table(self) -> list[list[str]]:
        """How often each array was reached."""
        moves, rows = self._moves, [["array", "memory", "shape", "loads", "stores"]]
        has_ended = (np.array(self._numbers) >= 0)[moves.all["block"]]
        counts = [
            np.bincount(
                moves.array_of[has_ended & np.isin(moves.all["kind"], kinds)],
                minlength=len(moves.arrays),
            )
            for kinds in (_moves.LOADS, _moves.STORES)
        ]
        listed = sorted(zip(moves.arrays, *counts, strict=True), key=lambda row: row[0].space)
        for array, *totals in listed[:_MAX_ARRAYS_SHOWN]:
            shape = shape_words(array.shape)
            rows.append([array.name, array.space, shape, *(f"{total:,}" for total in totals)])
        return rows

    @property
    def _hints(self) -> list[str]:
        hints = [_FAULTED] * self._has_skipped + [self._remedy] * (self._end != "whole")
        return [
            *hints,
            "Ask it why(buffer, index), thread(t, block) or shared(name, barrier, block).",
        ]

    def __repr__(self) -> str:
        return for_terminal("\n  ".join([self._title, *table(self._table(), {3, 4}), *self._hints]))


def _wanted(blocks: Any, grid: Triple) -> bytes:
    """For the core: the numbers of the blocks, ascending."""
    if blocks is None:
        return b""
    numbers = {
        number_of("block", each, grid) for each in (blocks if np.iterable(blocks) else [blocks])
    }
    if not numbers:
        raise UsageError("blocks= names no block: leave it out to record as many as fit")
    return np.array(sorted(numbers), np.uint64).tobytes()


def _from_core(
    text: bytes,
    moves: bytes,
    sources: bytes,
    joins: bytes,
    arrays: bytes,
    arguments: Sequence[object],
) -> Recording:
    record = json.loads(text.decode(errors="replace"))
    if record["end"] == "failed":
        raise UnsupportedError(
            f"{record['kernel']} ran, but has no recording. {why_not_replayed(record)}"
        )
    buffers = [each for each in arguments if isinstance(each, Buffer)]
    return Recording(record, Moves((moves, sources, joins), arrays, record["arrays"], buffers))
