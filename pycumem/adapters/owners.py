"""What is known of other libraries' memory, for as long as the objects that own it live."""

from __future__ import annotations

import collections
import dataclasses
import weakref

from pycumem.adapters.entry import Array

MAX_VIEWS = 256  # of one owner; past that, only `whole` is kept


@dataclasses.dataclass
class _Record:
    owner: weakref.ref[object]
    blank: int = 0  # the address of its memory, while that may have unwritten bytes
    views: dict[object, Array] = dataclasses.field(default_factory=dict)


class Owners:
    """An owner may die on any thread, and at a moment when the device must not be called."""

    def __init__(self) -> None:
        self._records: dict[int, _Record] = {}
        self._exposed: dict[int, _Record] = {}  # those that have views
        self.ended_blanks: collections.deque[int] = collections.deque()

    def _record(self, owner: object) -> _Record:
        if (key := id(owner)) not in self._records:
            self._records[key] = _Record(weakref.ref(owner, lambda _: self._drop(key)))
        return self._records[key]

    def _drop(self, key: int) -> None:
        self._exposed.pop(key, None)
        if (record := self._records.pop(key, None)) and record.blank:
            self.ended_blanks.append(record.blank)

    def drop(self, owner: object) -> None:
        """Its memory has moved."""
        self._drop(id(owner))

    def add_blank(self, owner: object, address: int) -> None:
        self._record(owner).blank = address

    def is_blank(self, owner: object) -> bool:
        return bool((record := self._records.get(id(owner))) and record.blank)

    def end_blank(self, owner: object) -> None:
        if (record := self._records.get(id(owner))) and record.blank:
            self.ended_blanks.append(record.blank)
            record.blank = 0

    def expose(self, owner: object, view: Array, whole: Array) -> None:
        """The view's address has been taken, so a kernel may get that as a bare number."""
        record = self._exposed[id(owner)] = self._record(owner)
        if len(record.views) >= MAX_VIEWS or "whole" in record.views:
            record.views = {"whole": whole}
        else:
            record.views.setdefault((view.pointer, view.layout.shape, view.strides), view)

    def exposed(self) -> list[Array]:
        records = [*self._exposed.values()]
        return [view for record in records for view in [*record.views.values()]]

    def clear(self) -> None:
        self._records.clear()
        self._exposed.clear()
