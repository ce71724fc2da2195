"""The result of `launch.trace`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycumem._core import Buffer, Kernel
from pycumem._costs import SECTOR, WARP
from pycumem._display import Drawable
from pycumem.records import Triple, read_records

_MODES = np.array(["read", "write", "atomic"])

# TracedAccess in csrc/checker/checker.h
_RECORD = np.dtype(
    [
        ("thread", "i8"), ("address", "u8"), ("offset", "i8"),
        ("buffer", "u4"), ("line", "u4"), ("site", "u4"),
        ("size", "u1"), ("mode", "u1"), ("is_valid", "?"), ("unused", "u1"),
    ]
)  # fmt: skip


class Trace(Drawable):
    """One launch's accesses to global and heap memory.

    `accesses` has a record for each, by thread and then in the order of its program. `thread` is
    counted within its block and `block` within the grid, x fastest. `offset` is in bytes from the
    start of `buffer`, and lies outside it for an access that was out of bounds. The accesses that
    one warp made with one instruction share a `request`. `complete` is false if the launch made
    more accesses than a trace holds.
    """

    def __init__(
        self,
        records: NDArray[np.void],
        buffers: Sequence[Mapping[str, Any]],
        complete: bool,
        kernel: str,
        shape: tuple[Triple, Triple],
    ) -> None:
        self.complete = complete
        self._kernel, (self._grid, self._block) = kernel, shape
        self._records = records = records[np.argsort(records["thread"], kind="stable")]
        used = dict.fromkeys(records["buffer"][_first_of_each(records["buffer"])].tolist())
        self._buffers = {
            each["name"]: (each["size"], each["element_size"], tuple(each.get("rows", ())))
            for each in (buffers[i] for i in used)
        }
        block, thread = np.divmod(records["thread"], math.prod(self._block))
        columns = {
            "thread": thread,
            "block": block,
            "buffer": np.array([buffer["name"] for buffer in buffers], str)[records["buffer"]],
            "offset": records["offset"],
            "size": records["size"].astype(np.int64),
            "access": _MODES[records["mode"]],
            "line": records["line"].astype(np.int64),
            "request": _requests(records, block * WARP + thread // WARP),
        }
        layout = [(name, column.dtype) for name, column in columns.items()]
        self.accesses: np.recarray[Any, Any] = np.recarray(len(records), layout)
        for name, column in columns.items():
            self.accesses[name] = column

    def read(self, buffer: Buffer) -> NDArray[np.bool_]:
        """For each element, whether this launch read or atomically updated any of it."""
        return self._touched(buffer, self.accesses.access != "write")

    def wrote(self, buffer: Buffer) -> NDArray[np.bool_]:
        """For each element, whether this launch wrote or atomically updated any of it."""
        return self._touched(buffer, self.accesses.access != "read")

    @property
    def sectors_per_request(self) -> float:
        """How many 32-byte sectors one warp's instruction touched, on average; 0 with no access."""
        requests, sectors = self.accesses.request, self._records["address"] // SECTOR
        if not len(requests):
            return 0.0
        return int(_groups(requests, sectors).max() + 1) / int(requests.max() + 1)

    def _touched(self, buffer: Buffer, wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if not isinstance(buffer, Buffer):
            raise TypeError(f"expected a Buffer, not {type(buffer).__name__}")
        count, size = math.prod(buffer.shape), buffer.dtype.itemsize
        records = self._records[wanted & self._records["is_valid"]]
        start = records["address"].astype(np.int64) - buffer.ptr
        first, last = start // size, (start + records["size"] - 1) // size
        touched = np.zeros(count, bool)
        for step in range(int((last - first).max(initial=0)) + 1):
            index = np.minimum(first + step, last)
            touched[index[(index >= 0) & (index < count)]] = True
        return touched.reshape(buffer.shape)

    def __repr__(self) -> str:
        ending = "" if self.complete else ", incomplete"
        return (
            f"<Trace of {self._kernel}: accesses {len(self.accesses):,}, "
            f"sectors per request {self.sectors_per_request:.3g}{ending}>"
        )


def _first_of_each(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.sort(np.unique(values, return_index=True)[1])


def _groups(*columns: NDArray[Any]) -> NDArray[np.int64]:
    """Numbers the different rows from 0, in the order of the columns."""
    order = np.lexsort(columns[::-1])
    starts = np.zeros(len(order), bool)
    for column in columns:
        starts[1:] |= column[order][1:] != column[order][:-1]
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(starts)
    return numbers


def _requests(records: NDArray[np.void], warp: NDArray[np.int64]) -> NDArray[np.int64]:
    """A request is the Nth time that the threads of a warp ran one instruction."""
    visits = _groups(records["thread"], records["site"])
    order = np.argsort(visits, kind="stable")
    turn = np.empty(len(order), np.int64)
    turn[order] = np.arange(len(order)) - np.searchsorted(visits[order], visits[order])
    return _groups(warp, records["site"], turn)


def _from_core(
    records: bytes, buffers: bytes, complete: int, kernel: Kernel, grid: Triple, block: Triple
) -> Trace:
    accesses = np.frombuffer(records, _RECORD)
    return Trace(accesses, read_records(buffers), bool(complete), kernel.name, (grid, block))
