"""The result of `launch.profile`. A report of `run` has these too, so NumPy is loaded late."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from pycumem import _cures
from pycumem._costs import COUNTS, Cost
from pycumem._display import Drawable
from pycumem._words import for_terminal, launch_name, plural, share, table
from pycumem.errors import UnsupportedError
from pycumem.records import read_records

if TYPE_CHECKING:
    import numpy as np

_KEYS = ("file", "line", "space", "access")
_UNCOUNTED = ("local memory", "constant memory", "textures")  # the bits of the core's Uncounted
_STOPS = {
    "full": "On a GPU, counting stops after some seconds. The CPU device counts every block.",
    "timeout": "Counting ran past the device's timeout.",
    "fault": "Counting could not go on after a fault.",
}
_MAX_SOURCE = 60


class Profile(Drawable):
    """What each line's accesses to global and shared memory cost.

    `rows` has a record for each `file`, `line`, `space` and `access`: the `requests` that warps
    made, their active `lanes`, those lanes' `bytes`, the `transactions` that this took, and the
    `ideal` number. A transaction is a sector of global memory, or a pass through the banks of
    shared memory. `complete` is false if some blocks were not counted, and `notes` says why.
    """

    def __init__(self, record: Mapping[str, Any]) -> None:
        self.kernel: str = record["kernel"]
        self.launches = 0
        self._name = launch_name(self.kernel, record["grid"], record["block"])
        self._definition: Mapping[str, Any] | None = None
        self._by_key: dict[object, Cost] = {}
        self._blocks = self._blocks_counted = self._uncounted = 0
        self._stops: dict[str, None] = {}
        self._remarks: dict[str, None] = {}
        self._add(record)

    def _add(self, record: Mapping[str, Any]) -> None:
        """Counts in another launch of the kernel."""
        self.launches += 1
        if self._name != launch_name(self.kernel, record["grid"], record["block"]):
            self._name = self.kernel
        self._definition = self._definition or record.get("definition")
        self._blocks += math.prod(record["grid"])
        self._blocks_counted += record["blocks"]
        self._uncounted |= record["uncounted"]
        if record["end"] != "whole":
            self._stops[_STOPS.get(record["end"]) or why_not_replayed(record)] = None
        if record["has_skipped"]:
            self._remarks["Some accesses were invalid, and are left out."] = None
        if record["is_debug"]:
            self._remarks["This is a debug build, which may make more accesses."] = None
        for cost in map(Cost.read, record["rows"]):
            known = self._by_key.get(cost.key)
            self._by_key[cost.key] = known + cost if known else cost

    @property
    def complete(self) -> bool:
        return not self._stops

    @functools.cached_property
    def rows(self) -> np.recarray[Any, Any]:
        import numpy as np

        width = max([1, *(len(cost.file) for cost in self._costs)])
        kinds = [f"U{width}", "i8", "U6", "U6", *["i8"] * len(COUNTS)]
        values = [tuple(getattr(cost, name) for name in _KEYS + COUNTS) for cost in self._costs]
        return np.array(values, list(zip(_KEYS + COUNTS, kinds, strict=True))).view(np.recarray)

    @property
    def sectors(self) -> int:
        """All transactions in global memory."""
        return sum(cost.transactions for cost in self._in("global"))

    @property
    def wasted_sectors(self) -> int:
        return sum(cost.waste for cost in self._in("global"))

    @property
    def passes(self) -> int:
        """All transactions in shared memory."""
        return sum(cost.transactions for cost in self._in("shared"))

    @property
    def bank_conflicts(self) -> int:
        """The passes that conflicts added."""
        return sum(cost.waste for cost in self._in("shared"))

    @property
    def advice(self) -> str:
        """What is wrong with the worst line, and its cure."""
        costs = self._costs
        said = "No sector is wasted, and no bank has a conflict." * bool(costs)
        if worst := self._worst:
            said = f"Line {self._place(worst)} is the worst. " * bool(worst.line)
            said += _cures.explain(worst, costs)
        return f"{said} {_cures.on_idle_lanes(costs)}".strip()

    @property
    def notes(self) -> list[str]:
        """What the counts leave out."""
        counted = f"Only {self._blocks_counted:,} of {plural(self._blocks, 'block')} were counted."
        notes = [" ".join([counted, *self._stops])] if self._stops else []
        if others := [name for bit, name in enumerate(_UNCOUNTED) if self._uncounted >> bit & 1]:
            notes.append(f"Not counted: {', '.join(others)}.")
        return [*notes, *self._remarks]

    def to_dict(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel,
            "launches": self.launches,
            "complete": self.complete,
            "notes": self.notes,
            "rows": [{name: getattr(c, name) for name in _KEYS + COUNTS} for c in self._costs],
        }

    @property
    def _costs(self) -> list[Cost]:
        """By line, and there reads first, as they mostly happen."""
        return sorted(
            self._by_key.values(), key=lambda c: (c.file, c.line, c.access != "read", c.space)
        )

    def _in(self, space: str) -> Iterable[Cost]:
        return (cost for cost in self._by_key.values() if cost.space == space)

    @property
    def _worst(self) -> Cost | None:
        return _cures.worst_of(self._costs)

    def _place(self, cost: Cost) -> str:
        """A line of another file than the kernel's says so."""
        own = self._definition["file"] if self._definition else self._costs[0].file
        return str(cost.line) + f" of {os.path.basename(cost.file)}" * (cost.file != own)

    @property
    def _title(self) -> str:
        return self._name + f", {self.launches:,} launches" * (self.launches > 1)

    @property
    def _summary(self) -> str:
        parts = []
        if self.sectors:
            wasted = share(self.wasted_sectors, self.sectors) if self.wasted_sectors else "none"
            parts.append(f"{plural(self.sectors, 'sector')} of global memory, {wasted} wasted")
        if self.passes:
            added = share(self.bank_conflicts, self.passes) if self.bank_conflicts else "none"
            passes = plural(self.passes, "pass")
            parts.append(f"{passes} through shared memory, {added} due to bank conflicts")
        return "; ".join(parts) or "no access to global or shared memory was counted"

    def _table(self) -> list[list[str]]:
        heads = ["line", "access", "requests", "traffic", "waste", "idle lanes", "source"]
        rows = [
            [
                self._place(cost) if cost.line else "?",
                f"{cost.space} {cost.access}",
                f"{cost.requests:,}",
                cost.count(cost.transactions),
                cost.waste_words,
                cost.idle_words,
                cost.source[:_MAX_SOURCE].expandtabs(1) + "..." * (len(cost.source) > _MAX_SOURCE),
            ]
            for cost in self._costs
        ]
        return [heads, *rows]

    def __repr__(self) -> str:
        lines = table(self._table(), {0, 2, 3, 5}) if self._by_key else []
        body = [*lines, self.advice, *self.notes]
        return for_terminal("\n  ".join([f"{self._title}: {self._summary}.", *filter(None, body)]))


def why_not_replayed(record: Mapping[str, Any]) -> str:
    return f"The executor cannot replay it, since {record['error'].splitlines()[0]}."


class Profiles(dict[str, Profile]):
    """By kernel, each with the sums of all its launches."""

    def add(self, record: Mapping[str, Any]) -> None:
        if record["kernel"] in self:
            self[record["kernel"]]._add(record)
        else:
            self[record["kernel"]] = Profile(record)


def _from_core(line: bytes) -> Profile:
    (record,) = read_records(line)
    if record["end"] == "failed":
        raise UnsupportedError(
            f"{record['kernel']} ran, but has no profile. {why_not_replayed(record)}"
        )
    return Profile(record)
