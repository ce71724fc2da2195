"""The result of `launch.record`."""

from __future__ import annotations

import dataclasses
import functools
import json
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pycumem import _core, _dtypes, _typed
from pycumem._answers import Flow, Step, Steps, Why
from pycumem._core import Buffer
from pycumem._display import Drawable
from pycumem._memory import Array, Index
from pycumem._places import Place, coordinates, index_in, number_of
from pycumem._words import brackets, for_terminal, launch_name, plural, position, table
from pycumem.errors import UnsupportedError, UsageError
from pycumem.profile import why_not_replayed
from pycumem.records import Triple, from_json

if TYPE_CHECKING:
    from pycumem.controls import Controls

__all__ = ["Recording", "Step", "Steps", "Why"]

# Move and MoveKind in csrc/observe/lineage.h
_MOVE = np.dtype(
    [
        ("address", "u8"), ("bits", "u8"), ("sources", "u4"), ("block", "u4"), ("line", "u4"),
        ("thread", "u2"), ("size", "u1"), ("kind", "u1"),
    ]
)  # fmt: skip
_SHARED, _SIZE = 0x10, 0xF
_MAX_ARRAYS_SHOWN = 20
_LOAD, _STORE, _BEFORE_ATOMIC, _ATOMIC, _AT_BARRIER, _BARRIER_PASSED = range(6)
_KINDS = {_LOAD: "load", _STORE: "store", _ATOMIC: "atomic", _AT_BARRIER: "barrier"}
_STOPS = {
    "full": "No more blocks fitted.",
    "timeout": "Recording ran past the device's timeout.",
    "fault": "Recording could not go on after a fault.",
}


class Recording(Drawable):
    """The values that some blocks of a launch loaded and stored, in global and shared memory.

    `blocks` are their numbers, x fastest, and `complete` says whether that is all of them. A block
    or a thread may be given by its number, or by its coordinates.
    """

    def __init__(
        self,
        record: Mapping[str, Any],
        lineage: tuple[bytes, bytes, bytes],
        array_of: bytes,
        arguments: Iterable[object],
    ) -> None:
        self.kernel: str = record["kernel"]
        self._grid: Triple = tuple(record["grid"])
        self._block: Triple = tuple(record["block"])
        self._stop = _STOPS.get(record["end"], "")
        self._has_skipped = bool(record["has_skipped"])
        self._places = {number: at for at, number in enumerate(record["blocks"]) if number >= 0}
        self._numbers, self._lines = record["blocks"], record["lines"]
        self.blocks = sorted(self._places)
        self.complete = len(self.blocks) == math.prod(self._grid)
        self._lineage, self._array_of = lineage, np.frombuffer(array_of, "u4")
        self._arrays: list[Array] = []
        for array in (from_json(Array, told) for told in record["arrays"]):
            self._add_array(array)
        self._dtypes = self._find_dtypes([each for each in arguments if isinstance(each, Buffer)])

    @property
    def _moves(self) -> NDArray[np.void]:
        return np.frombuffer(self._lineage[0], _MOVE)

    def _add_array(self, array: Array) -> None:
        if array.space == "shared":
            sizes = self._moves["size"][self._array_of == len(self._arrays)] & _SIZE
            array = _typed.as_used(array, int(sizes.min()) if len(sizes) else 1)
            namesakes = sum(each.name.partition("#")[0] == array.name for each in self._shared)
            if namesakes:
                array = dataclasses.replace(array, name=f"{array.name}#{namesakes + 1}")
        self._arrays.append(array)

    @property
    def _shared(self) -> list[Array]:
        return sorted((a for a in self._arrays if a.space == "shared"), key=lambda a: a.start)

    def _find_dtypes(self, buffers: Sequence[Buffer]) -> list[np.dtype[Any]]:
        given = {(each.name, each.dtype.itemsize): each.dtype for each in buffers}
        found = [
            given.get((a.name, a.itemsize)) if a.dtype == "struct" else _typed.declared_dtype(a)
            for a in self._arrays
        ]
        pairs = zip(self._arrays, found, strict=True)
        known = [dtype for a, dtype in pairs if dtype is not None and a.space == "global"]
        return [
            _typed.guessed_dtype(array.itemsize, known) if dtype is None else dtype
            for array, dtype in zip(self._arrays, found, strict=True)
        ]

    def _missing(self, what: str) -> UsageError:
        held = plural(len(self.blocks), "block")
        return UsageError(
            f"{what}: this recording has {held} of {math.prod(self._grid):,}. {self._stop} Name "
            "those that you want, as in launch.record(..., blocks=[(2, 1)]).".replace(".  ", ". ")
        )

    def _moves_of(self, block: Place) -> NDArray[np.intp]:
        number = number_of("block", block, self._grid)
        if number not in self._places:
            raise self._missing(f"block {position(coordinates(number, self._grid))} is missing")
        return np.flatnonzero(self._moves["block"] == self._places[number])

    def thread(self, t: Place, block: Place = 0) -> Steps:
        """That thread's loads, stores and barriers, in order."""
        own = self._moves_of(block)
        own = own[self._moves["thread"][own] == number_of("thread", t, self._block)]
        steps = Steps()
        for move, at in zip(self._moves[own].tolist(), self._array_of[own].tolist(), strict=True):
            address, bits, _, _, line, _, size, kind = move
            if kind not in _KINDS:
                continue
            step = Step(_KINDS[kind], *(self._lines[line][k] for k in ("file", "line", "source")))
            if kind == _AT_BARRIER:
                steps.append(step)
                continue
            array, data = self._arrays[at], bits.to_bytes(8, "little")[: size & _SIZE]
            for index, field, value in _typed.values_in(array, self._dtypes[at], address, data):
                parts = {"buffer": array.name, "index": index, "field": field, "value": value}
                steps.append(dataclasses.replace(step, space=array.space, **parts))
        return steps

    def barriers(self, block: Place = 0) -> list[int]:
        """The line of each barrier that the block passed, in order."""
        moves = self._moves[self._moves_of(block)]
        arrivals = np.flatnonzero(moves["kind"] == _AT_BARRIER)
        last = np.searchsorted(arrivals, np.flatnonzero(moves["kind"] == _BARRIER_PASSED)) - 1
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
        found = [array for array in self._shared if array.name == name]
        if not found:
            known = ", ".join(repr(array.name) for array in self._shared) or "none"
            raise UsageError(f"{self.kernel} has no shared array {name!r}; it has {known}")
        values, _ = self._contents(found[0], barrier, block)
        return values if dtype is None else values.view(_dtypes.resolve(dtype))

    def _contents(
        self, array: Array, barrier: int | None, block: Place
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Its values; and before which barrier each was last written, or -1."""
        own = self._moves_of(block)
        passed = own[self._moves["kind"][own] == _BARRIER_PASSED]
        if barrier is not None:
            if not -len(passed) <= operator.index(barrier) < len(passed):
                raise UsageError(
                    f"there is no barrier {barrier}: the block passed "
                    f"{plural(len(passed), 'barrier')}, and they are counted from 0"
                )
            own = own[own < passed[barrier]]
        own = own[np.isin(self._moves["kind"][own], (_STORE, _ATOMIC))]
        own = own[self._moves["size"][own] & _SHARED > 0]
        data, last = self._replay_stores(own, array.start, math.prod(array.shape) * array.itemsize)
        last = last.reshape(-1, array.itemsize).max(axis=1)
        stretch = np.where(last < 0, -1, np.searchsorted(passed, last))
        values = data.view(self._dtypes[self._arrays.index(array)])
        return values.reshape(array.shape), stretch.reshape(array.shape)

    def _replay_stores(
        self, stores: NDArray[np.intp], start: int, size: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The bytes that these moves leave at `start`, and the last move to write each, or -1."""
        moves, last = self._moves[stores], np.full(size, -1, np.int64)
        offsets = moves["address"].astype(np.int64) - start
        for byte in range(8):
            inside = (
                (byte < moves["size"] & _SIZE) & (offsets + byte >= 0) & (offsets + byte < size)
            )
            np.maximum.at(last, offsets[inside] + byte, stores[inside])
        written, data = np.flatnonzero(last >= 0), np.zeros(size, np.uint8)
        final = self._moves[last[written]]
        shifts = 8 * ((start + written).astype(np.uint64) - final["address"])
        data[written] = (final["bits"] >> shifts).astype(np.uint8)
        return data, last

    def slider(self, block: Place = 0) -> Controls:
        """For a notebook: steps the block from barrier to barrier, and shows its shared arrays."""
        from pycumem import render
        from pycumem.controls import Controls

        def show(barrier: int) -> str:
            return render.shared(self, barrier if barrier < count else None, block)

        count = len(self.barriers(block))
        return Controls(show, barrier=range(count + 1))

    @functools.cached_property
    def _global_stores(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Their places among the moves, and their addresses; sorted by address."""
        moves = self._moves
        found = np.flatnonzero(
            np.isin(moves["kind"], (_STORE, _ATOMIC)) & (moves["size"] < _SHARED)
        )
        found = found[np.argsort(moves["address"][found], kind="stable")]
        return found, moves["address"][found].astype(np.int64)

    def _locate(self, buffer: Buffer | str, index: Place) -> tuple[Array | None, Index, int, int]:
        """The array if the launch reached it, the index in full, and the element's bytes."""
        if not isinstance(buffer, Buffer | str):
            raise TypeError(f"expected a Buffer or its name, not {type(buffer).__name__}")
        name = buffer if isinstance(buffer, str) else buffer.name
        named = [a for a in self._arrays if a.name == name and a.space == "global"]
        if isinstance(buffer, str) or buffer.freed:
            if not named:
                known = ", ".join(repr(a.name) for a in self._arrays if a.space == "global")
                raise UsageError(f"the recorded blocks reached no buffer {name!r}, only {known}")
            array: Array | None = named[0]
            view = named[0]
        else:
            array = next((each for each in named if each.holds(buffer.ptr)), None)
            view = Array(
                name, "global", buffer.ptr, buffer.nbytes, buffer.dtype.itemsize, buffer.shape
            )
            view = array if array and array.strides else view
        full = index_in(index, view)
        return array, full, view.address(full), view.itemsize

    def why(self, buffer: Buffer | str, index: Place) -> Why:
        """How that element got its value: its last store, and the elements that flowed into it."""
        array, index, address, size = self._locate(buffer, index)
        name = buffer if isinstance(buffer, str) else buffer.name
        places, addresses = self._global_stores
        near = places[slice(*np.searchsorted(addresses, [address - 7, address + size]))]
        data, last = self._replay_stores(near, address, size)
        store = self._moves[last.max()] if array and last.max() >= 0 else None
        if store is None and self.complete:
            return Why(name, index)
        if store is None or not array or self._numbers[store["block"]] < 0:
            raise self._missing(f"no block that was recorded wrote {name}{brackets(index)}")
        if store["kind"] == _ATOMIC and not self.complete:
            raise self._missing(f"other blocks may have updated {name}{brackets(index)} too")

        reached, has_texture = _core.trace_lineage(*self._lineage, address, size)
        flows, notes = self._flows(np.frombuffer(reached, np.uint8))
        is_own_type = isinstance(buffer, str) or buffer.freed or size == array.itemsize
        dtype = self._dtypes[self._arrays.index(array)] if is_own_type else buffer.dtype  # type: ignore[union-attr]
        line = self._lines[store["line"]]
        notes += ["It also came from a texture, whose texels are not listed."] * has_texture
        notes += ["The launch wrote only part of it."] * bool(last.min() < 0)
        notes += [
            "The launch made invalid accesses, so see its findings first."
        ] * self._has_skipped
        return Why(
            name,
            index,
            data.view(dtype)[0] if last.min() >= 0 else None,
            coordinates(self._numbers[store["block"]], self._grid),
            coordinates(int(store["thread"]), self._block),
            line["file"],
            line["line"],
            line["source"],
            notes,
            Flow(array, frozenset([array.index(address)])),
            flows,
        )

    def _flows(self, reached: NDArray[np.uint8]) -> tuple[dict[str, list[Flow]], list[str]]:
        """From the bytes that flowed in, of each move, to elements; and remarks on those."""
        found = np.flatnonzero(reached)
        found = found[np.isin(self._moves["kind"][found], (_LOAD, _BEFORE_ATOMIC))]
        which, byte = np.nonzero(reached[found, None] >> np.arange(8) & 1)
        moves, arrays = self._moves[found[which]], self._array_of[found[which]]
        addresses = moves["address"].astype(np.int64) + byte
        was_stored = np.frombuffer(self._lineage[1], "u4")[moves["sources"] + byte] != 0
        flows: dict[str, list[Flow]] = {}
        notes = []
        for at in np.unique(arrays).tolist():
            array, own = self._arrays[at], arrays == at
            starts = np.unique(addresses[own] - (addresses[own] - array.start) % array.itemsize)
            flow = Flow(array, frozenset(map(array.index, starts.tolist())))
            flows.setdefault(array.space, []).append(flow)
            if array.space == "shared" and not was_stored[own].all():
                first = array.element(int(addresses[own & ~was_stored].min()))
                notes.append(f"It read {first} before the block had written it.")
            if array.space == "global" and was_stored[own].any():
                first = array.element(int(addresses[own & was_stored].min()))
                notes.append(f"This launch had written {first} itself: ask why of that too.")
        return flows, notes

    @property
    def _title(self) -> str:
        total = math.prod(self._grid)
        held = (
            plural(total, "block") if self.complete else f"{len(self.blocks):,} of {total:,} blocks"
        )
        return f"Recording of {launch_name(self.kernel, self._grid, self._block)}: {held}"

    def _table(self) -> list[list[str]]:
        """How often each array was reached."""
        rows = [["array", "memory", "shape", "loads", "stores"]]
        is_whole = np.array([number >= 0 for number in self._numbers], bool)[self._moves["block"]]
        counts = [
            np.bincount(
                self._array_of[is_whole & np.isin(self._moves["kind"], kinds)],
                minlength=len(self._arrays),
            )
            for kinds in ((_LOAD, _BEFORE_ATOMIC), (_STORE, _ATOMIC))
        ]
        listed = sorted(zip(self._arrays, *counts, strict=True), key=lambda row: row[0].space)
        for array, *totals in listed[:_MAX_ARRAYS_SHOWN]:
            shape = " × ".join(f"{extent:,}" for extent in array.shape)
            rows.append([array.name, array.space, shape, *(f"{total:,}" for total in totals)])
        return rows

    @property
    def _hint(self) -> str:
        questions = "Ask it why(buffer, index), thread(t, block) or shared(name, barrier, block)."
        return f"{self._stop} Choose others with blocks=. {questions}" if self._stop else questions

    def __repr__(self) -> str:
        return for_terminal("\n  ".join([self._title, *table(self._table(), {3, 4}), self._hint]))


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
    return Recording(record, (moves, sources, joins), arrays, arguments)
