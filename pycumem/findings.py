"""Findings: the user's memory bugs, as plain records."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from typing import Any

from pycumem._display import Drawable, DrawableList
from pycumem._words import for_terminal
from pycumem.records import Gap, Triple, gaps_beside


@dataclasses.dataclass(frozen=True, repr=False)
class Finding(Drawable):
    """One kind of bug, at one line, in one buffer. A field is None where it does not apply."""

    kind: str
    message: str
    hint: str | None = None
    kernel: str | None = None
    file: str | None = None
    line: int | None = None
    source: str | None = None  # the text of that line
    space: str | None = None
    access: str | None = None
    size: int | None = None
    block: Triple | None = None
    thread: Triple | None = None
    count: int | None = None
    buffer: str | None = None
    buffer_size: int | None = None
    element_size: int | None = None
    offset: int | None = None
    address: int | None = None
    landed_in: str | None = None
    origin: str | None = None
    run_size: int | None = None  # how many of the `size` bytes follow `offset` without a break
    heap_size: int | None = None  # one that would have been enough
    index: tuple[int, ...] | None = None  # of the element at `offset`, in...
    shape: tuple[int, ...] | None = None  # ...the buffer's own shape

    # The second party to a race, a misused barrier or a missing wait.
    other_file: str | None = None
    other_line: int | None = None
    other_source: str | None = None
    other_access: str | None = None
    other_block: Triple | None = None
    other_thread: Triple | None = None

    # For a race's picture: one word for what its hint proposes, and the lines of the block-wide
    # barriers before and after this half, then the other (0 where there is none). A missing
    # wait has a word in `_cure` if the host may be polling: see run/journal.py.
    _cure: str = dataclasses.field(default="", compare=False, kw_only=True)
    _barriers: tuple[int, ...] = dataclasses.field(default=(), compare=False, kw_only=True)

    # For the picture of a misused barrier: see MisuseSketch in device/finding.h.
    _misuse: str = dataclasses.field(default="", compare=False, kw_only=True)
    _operands: tuple[int, ...] = dataclasses.field(default=(), compare=False, kw_only=True)
    _lanes: tuple[int, ...] = dataclasses.field(default=(), compare=False, kw_only=True)

    # For the picture of an overrun at both ends: the offset at each.
    _ends: tuple[int, ...] = dataclasses.field(default=(), compare=False, kw_only=True)

    # For telling which findings follow from one mistake: see FindingCause in device/finding.h.
    _cause: str | None = dataclasses.field(default=None, compare=False, kw_only=True)
    _argument: int | None = dataclasses.field(default=None, compare=False, kw_only=True)
    _writer: str | None = dataclasses.field(default=None, compare=False, kw_only=True)
    _copied_from: str | None = dataclasses.field(default=None, compare=False, kw_only=True)

    # The message in parts, for a report that shows the file, line and source by itself.
    _headline: str = dataclasses.field(default="", compare=False, kw_only=True)
    _details: str = dataclasses.field(default="", compare=False, kw_only=True)  # a line each

    def __post_init__(self) -> None:
        """A finding that was saved, or made by hand, has only its message."""
        if not self._headline:
            headline, *details = self.message.split("\n")
            place = f"{self.file}:{self.line}"
            if details and details[0] in (place, f"{place}: {self.source}"):
                del details[0]
            vars(self).update(_headline=headline, _details="\n".join(details))

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """A pickle from an earlier version lacks the later fields."""
        vars(self).update(vars(Finding("", "")) | fields)
        self.__post_init__()

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON would hold it."""
        fields = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        return {key: list(v) if isinstance(v, tuple) else v for key, v in fields.items()}

    def __str__(self) -> str:
        text = "\n".join(filter(None, [f"{self.kind}: {self.message}", self.hint]))
        return for_terminal(text.replace("\n", "\n  "))

    def __repr__(self) -> str:
        headline = self.message.partition("\n")[0]
        return for_terminal(f"<Finding {self.kind}: {headline}>")


def silences(line: str, kind: str) -> bool:
    """Whether the line has a comment that asks to ignore this kind.

    The core applies the same rule to the lines whose text it has, which are those of kernels.
    """
    request = re.search(r"(?://|/\*|#).*pycumem: ignore +([a-z-]+(?:, *[a-z-]+)*)", line)
    return request is not None and kind in re.split(", *", request[1])


class Findings(DrawableList[Finding]):
    """A device's findings, oldest first."""

    _gaps: list[Gap]  # its device's, if it has one
    _turned_off: list[Gap]  # checks that were not asked for, which only a picture mentions
    _listener: Callable[[list[Finding]], None]  # if there is one, it hears of each call's news

    def __getitem__(self, index: Any) -> Any:
        """An empty slice draws as "No findings" too, so it keeps the gaps."""
        found = super().__getitem__(index)
        if isinstance(index, slice):
            found._gaps = gaps_beside(self)
        return found
