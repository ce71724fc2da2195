"""What one line's accesses cost, as csrc/core/profile.c reports it."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Mapping
from typing import Any

from pycumem._memory import Array
from pycumem._words import plural, share
from pycumem.records import Triple, from_json

WARP, SECTOR, BANKS, BANK = 32, 32, 32, 4  # threads; bytes; banks; bytes
COUNTS = ("requests", "lanes", "bytes", "transactions", "ideal")


@dataclasses.dataclass(frozen=True)
class Sample:
    """One request of one warp."""

    array: Array  # that its first lane reached
    addresses: Mapping[int, int]  # by lane
    size: int
    group: int  # neighbouring lanes that can share a pass through the banks
    transactions: int
    ideal: int
    block: Triple
    warp: int

    def passes(self, is_atomic: bool) -> list[tuple[bool, dict[int, list[int]]]]:
        """For each pass, whether a conflict caused it, and its lanes by their first bank."""
        passes = []
        for first in range(0, WARP, self.group):
            queues: dict[int, dict[int, list[int]]] = collections.defaultdict(dict)
            for lane, address in self.addresses.items():
                if first <= lane < first + self.group:
                    word = address // BANK
                    queues[word % BANKS].setdefault(lane if is_atomic else word, []).append(lane)
            waiting = {bank: list(queue.values()) for bank, queue in queues.items()}
            for turn in range(max(map(len, waiting.values()), default=0)):
                served = {bank: queue[turn] for bank, queue in waiting.items() if turn < len(queue)}
                passes.append((turn > 0, served))
        return passes


@dataclasses.dataclass(frozen=True)
class Cost:
    """The sums for one line, space and kind of access. `Profile` says what each count is."""

    file: str
    line: int
    space: str
    access: str
    requests: int
    lanes: int
    bytes: int
    transactions: int
    ideal: int
    source: str
    in_reach: int  # the bytes of the buffers that it reached, or 0 if that is not known
    sample: Sample  # the request that wasted most

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Cost:
        told = record["sample"]
        addresses = {int(lane): address for lane, address in told["addresses"].items()}
        parts = {"array": from_json(Array, told["array"]), "addresses": addresses}
        return from_json(cls, {**record, "sample": from_json(Sample, told | parts)})

    def __add__(self, other: Cost) -> Cost:
        """Of two launches."""
        sums: dict[str, Any] = {name: getattr(self, name) + getattr(other, name) for name in COUNTS}
        sample = max(self.sample, other.sample, key=lambda each: each.transactions - each.ideal)
        in_reach = self.in_reach and other.in_reach and self.in_reach + other.in_reach
        return dataclasses.replace(self, **sums, sample=sample, in_reach=in_reach)

    @property
    def key(self) -> tuple[str, int, str, str]:
        return self.file, self.line, self.space, self.access

    @property
    def waste(self) -> int:
        return self.transactions - self.ideal

    @property
    def rereads(self) -> int:
        """How often it read each byte of its buffers, at least."""
        return self.bytes // self.in_reach if self.in_reach and self.access == "read" else 0

    def count(self, transactions: int) -> str:
        return plural(transactions, "pass" if self.space == "shared" else "sector")

    @property
    def waste_words(self) -> str:
        if not self.waste:
            return ""
        if self.space == "global":
            return f"{share(self.waste, self.transactions)} wasted"
        ways = self.transactions / self.ideal
        return f"{ways:.2g}-way conflict" if ways >= 1.05 else "rare conflicts"

    @property
    def idle_words(self) -> str:
        idle = WARP * self.requests - self.lanes
        return share(idle, WARP * self.requests) if idle else ""
