"""What the ledger remembers, as plain records that need no live device."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from pycumem._display import DrawableList
from pycumem._words import for_terminal, plural

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

MAX_GAPS_SHOWN = 10
MAX_GAP_KERNELS = 3

Triple = tuple[int, int, int]
Record = TypeVar("Record", bound="DataclassInstance")


def field(record: object, name: str) -> Any:
    """A field of a dict or of an object; None if it has none."""
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def from_json(record: type[Record], fields: Mapping[str, Any]) -> Record:
    """Builds a record from the fields that it knows, with tuples for lists."""
    known = record.__dataclass_fields__
    return record(
        **{key: tuple(v) if isinstance(v, list) else v for key, v in fields.items() if key in known}
    )


def read_records(lines: bytes) -> list[dict[str, Any]]:
    """The fields of each line of JSON that the core wrote."""
    return [json.loads(line.decode(errors="replace")) for line in lines.splitlines()]


def from_json_lines(record: type[Record], lines: bytes) -> list[Record]:
    """Builds a record from each line that the core wrote."""
    return [from_json(record, fields) for fields in read_records(lines)]


@dataclasses.dataclass(frozen=True)
class Event:
    """One call on a device."""

    index: int  # from 0 when the device opened
    kind: str  # alloc, free, memset, fill, copy or launch
    direction: str | None = None  # of a copy: host-to-device, device-to-host or device-to-device
    buffer: str | None = None
    kernel: str | None = None
    file: str | None = None
    line: int | None = None
    address: int | None = None
    nbytes: int | None = None
    grid: Triple | None = None
    block: Triple | None = None
    buffers: tuple[str, ...] = ()  # a copy's target and source, or a launch's first arguments


@dataclasses.dataclass(frozen=True)
class Region:
    """A live buffer, or the hole that a freed one left."""

    name: str
    address: int
    nbytes: int
    freed: bool = False
    kind: str = "device"  # or host, or foreign
    dtype: str | None = None
    file: str | None = None  # where it was allocated, or freed if it was
    line: int | None = None


@dataclasses.dataclass(frozen=True)
class Gap:
    """Something that was not checked. It is no finding, and fails nothing."""

    kernel: str | None
    message: str

    def __str__(self) -> str:
        return for_terminal(f"not checked: {self.message}")


def gaps_beside(findings: object) -> list[Gap]:
    """The gaps of the device or the run whose list of findings this is."""
    return [*getattr(findings, "_turned_off", ()), *getattr(findings, "_gaps", ())]


def _gap_line(alike: list[Gap]) -> str:
    first, *rest = alike
    names = [str(gap.kernel) for gap in rest[:MAX_GAP_KERNELS]]
    if more := len(rest) - len(names):
        names.append(plural(more, "more kernel"))
    return f"{first} The same goes for {', '.join(names)}." if rest else str(first)


def gap_lines(gaps: Sequence[Gap]) -> list[str]:
    """A line for each of the first few. Those that say the same of different kernels share one."""
    by_reason: dict[str, list[Gap]] = {}
    for gap in gaps:
        by_reason.setdefault(gap.message.removeprefix(gap.kernel or ""), []).append(gap)
    groups = list(by_reason.values())
    lines = [_gap_line(alike) for alike in groups[:MAX_GAPS_SHOWN]]
    if more := sum(map(len, groups[MAX_GAPS_SHOWN:])):
        lines.append(f"... and {plural(more, 'more gap')}.")
    return lines


def but_gaps(gaps: Sequence[Gap]) -> str:
    """What must follow the words "no findings"."""
    return f", but {plural(len(gaps), 'gap')} in what was checked" if gaps else ""


class History(DrawableList[Event]):
    """A device's latest events, oldest first."""


class MemoryMap(DrawableList[Region]):
    """A device's buffers and holes, lowest address first."""

    _findings: tuple[object, ...] = ()  # the device's at the time: its picture shows the overruns


def read_history(lines: bytes) -> History:
    return History(from_json_lines(Event, lines))


def read_memory_map(lines: bytes) -> MemoryMap:
    return MemoryMap(sorted(from_json_lines(Region, lines), key=lambda region: region.address))
