"""A recording's raw material: the core's moves, and the arrays that they reach.

A move is one thread's load or store of at most 8 bytes, half of an atomic, or a barrier's event.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycumem import _typed
from pycumem._core import Buffer
from pycumem._memory import Array
from pycumem.errors import Error
from pycumem.records import from_json

# Move and MoveKind in csrc/observe/lineage.h
MOVE = np.dtype(
    [
        ("address", "i8"), ("bits", "u8"), ("sources", "u4"), ("block", "u4"), ("line", "u4"),
        ("thread", "u2"), ("flags", "u1"), ("kind", "u1"),
    ]
)  # fmt: skip
SIZE, SHARED, REAL = 0x0F, 0x10, 0x20  # in its flags
LOAD, STORE, BEFORE_ATOMIC, ATOMIC, AT_BARRIER, BARRIER_PASSED = range(6)
LOADS, STORES = (LOAD, BEFORE_ATOMIC), (STORE, ATOMIC)
STEPS: dict[int, str] = {LOAD: "load", STORE: "store", ATOMIC: "atomic", AT_BARRIER: "barrier"}
MAX_BYTES = 8  # of one move
STRAY = "shared memory"  # the core's name for what lies in no shared array

Places = NDArray[np.intp]


class Moves:
    """In the order of the replay. Make it as soon as the launch has ended."""

    def __init__(
        self,
        lineage: tuple[bytes, bytes, bytes],
        array_of: bytes,
        arrays: Iterable[Mapping[str, Any]],
        buffers: Sequence[Buffer],
    ) -> None:
        self.lineage, self.array_of = lineage, np.frombuffer(array_of, "u4")
        self.arrays: list[Array] = []
        for told in arrays:
            self.arrays.append(self._as_used(from_json(Array, told)))
        self.dtypes = self._find_dtypes(buffers)
        is_store = np.isin(self.all["kind"], STORES) & (self.all["flags"] & SHARED == 0)
        self._stores = np.flatnonzero(is_store)
        self._stores = self._stores[np.argsort(self.all["address"][self._stores], kind="stable")]
        self._addresses = self.all["address"][self._stores]
        self._left = self.all["bits"][self._stores]
        for buffer in buffers:
            self._read_back(buffer)

    @property
    def all(self) -> NDArray[np.void]:
        return np.frombuffer(self.lineage[0], MOVE)

    @property
    def shared(self) -> list[Array]:
        found = (each for each in self.arrays if each.space == "shared" and each.name != STRAY)
        return sorted(found, key=lambda array: array.start)

    def dtype_of(self, array: Array) -> np.dtype[Any]:
        return self.dtypes[self.arrays.index(array)]

    def _flags_of(self, place: int) -> NDArray[np.uint8]:
        flags: NDArray[np.uint8] = self.all["flags"][self.array_of == place]
        return flags

    def _as_used(self, array: Array) -> Array:
        """The next array. Two functions may each have a shared one of the same name."""
        if array.space != "shared" or array.name == STRAY:
            return array
        sizes = self._flags_of(len(self.arrays)) & SIZE
        array = _typed.as_used(array, int(sizes.min()) if len(sizes) else 1)
        namesakes = sum(each.name.partition("#")[0] == array.name for each in self.shared)
        return dataclasses.replace(array, name=array.name + f"#{namesakes + 1}" * bool(namesakes))

    def _find_dtypes(self, buffers: Sequence[Buffer]) -> list[np.dtype[Any]]:
        given = {(each.name, each.dtype.itemsize): each.dtype for each in buffers}
        found = [
            given.get((a.name, a.itemsize)) if a.dtype == "struct" else _typed.declared_dtype(a)
            for a in self.arrays
        ]
        others = [each.dtype for each in buffers]
        return [
            _typed.guessed_dtype(array.itemsize, bool((self._flags_of(at) & REAL).any()), others)
            if dtype is None
            else dtype
            for at, (array, dtype) in enumerate(zip(self.arrays, found, strict=True))
        ]

    def _read_back(self, buffer: Buffer) -> None:
        """Notes what the launch itself has left where the replay stored to this buffer."""
        own = slice(*np.searchsorted(self._addresses, [buffer.ptr, buffer.ptr + buffer.nbytes]))
        if not len(offsets := self._addresses[own] - buffer.ptr):
            return
        try:
            data = buffer._flat().view("uint8")[offsets[0] : offsets[-1] + MAX_BYTES]._peek()
        except Error:  # it is not contiguous
            return
        padded = np.concatenate([data, np.zeros(MAX_BYTES, np.uint8)])
        words = np.lib.stride_tricks.sliding_window_view(padded, MAX_BYTES)[offsets - offsets[0]]
        self._left[own] = words.view("u8")[:, 0]

    def stored(
        self, stores: Places, start: int, size: int, bits: NDArray[np.uint64] | None = None
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The bytes that these moves leave at `start`, and the last move to write each, or -1.

        `bits` are values to take in place of their own.
        """
        order = np.argsort(stores)
        moves, last = self.all[stores[order]], np.full(size, -1, np.int64)
        offsets = moves["address"] - start
        for byte in range(MAX_BYTES):
            inside = (byte < moves["flags"] & SIZE) & (offsets >= -byte) & (offsets < size - byte)
            np.maximum.at(last, offsets[inside] + byte, np.flatnonzero(inside))
        written, data = np.flatnonzero(last >= 0), np.zeros(size, np.uint8)
        values = (moves["bits"] if bits is None else bits[order])[last[written]]
        data[written] = values >> (8 * (written - offsets[last[written]])).astype(np.uint64)
        last[written] = stores[order][last[written]]
        return data, last

    def in_global(
        self, start: int, size: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.uint8]]:
        """As `stored`, for the whole replay; and then the bytes that the launch left there."""
        near = slice(*np.searchsorted(self._addresses, [start - MAX_BYTES + 1, start + size]))
        data, last = self.stored(self._stores[near], start, size)
        return data, last, self.stored(self._stores[near], start, size, self._left[near])[0]
