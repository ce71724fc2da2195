"""One mistake is one card: which findings follow from which, and the lesson that explains each.

Only reports fold. `dev.findings` and the JSON keep every finding. A "record" is a `Finding` or a
dict of its fields, which lacks the private ones and so folds less.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from pycumem._words import plural
from pycumem.records import field

MAX_FOLLOWERS_SHOWN, MAX_LEAKS_SHOWN = 5, 8
POINTER_BYTES = 8
_INVALID = ("out-of-bounds", "use-after-free", "wild-pointer")
_UNWRITTEN = ("uninitialized-read", "unwritten-copy")
_CURED_BY_WAITING = ("barrier", "syncwarp", "wait", "second-launch", "grid-sync")

# A fact that ties findings together, such as ("freed", a buffer).
Tie = tuple[Any, ...]


@dataclasses.dataclass
class Card:
    """The first finding of a mistake, and the later ones that it explains."""

    finding: Any
    followers: list[Any] = dataclasses.field(default_factory=list)

    def follower_lines(self) -> list[str]:
        """An introduction, then a line for each follower that says something new."""
        if not self.followers:
            return []
        lines = dict.fromkeys(follower_line(each, self.finding) for each in self.followers)
        lines.pop(follower_line(self.finding, self.finding), None)
        shown = list(lines)[:MAX_FOLLOWERS_SHOWN]
        count = plural(len(self.followers), "more finding")
        more = ["..."] if len(lines) > len(shown) else []
        return [f"The same mistake explains {count}{':' if shown else ' like it.'}", *shown, *more]


class Folder:
    """Gives each finding, as it comes, the card of the earliest finding that explains it."""

    def __init__(self) -> None:
        self._cards: dict[Tie, Card] = {}

    def add(self, finding: object) -> Card:
        shared = list(_shared_ties(finding))
        earlier = (self._cards.get(tie) for tie in (*shared, *_explained_by(finding)))
        if card := next(filter(None, earlier), None):
            card.followers.append(finding)
        else:
            card = Card(finding)
        for tie in (*shared, *_explains(finding)):
            self._cards.setdefault(tie, card)
        return card


def fold(findings: Iterable[object]) -> tuple[list[Card], list[Any]]:
    """The cards in order, and the leaks, which get only a list."""
    folder, cards, leaks = Folder(), [], []
    for finding in _causes_first(findings):
        if field(finding, "kind") == "leak":
            leaks.append(finding)
        elif not (card := folder.add(finding)).followers:
            cards.append(card)
    return cards, leaks


def _causes_first(findings: Iterable[object]) -> Iterator[object]:
    """In `p = p->next`, a null pointer may come from another finding of the same line."""
    for _, on_line in itertools.groupby(findings, lambda each: _fields(each, "kernel", "line")):
        yield from sorted(on_line, key=lambda each: field(each, "kind") == "null-pointer")


def _memory(finding: object) -> Tie:
    """Tells buffers of one name apart. A shared or local array's address varies."""
    if field(finding, "space") in ("shared", "local"):
        return field(finding, "kernel"), field(finding, "buffer"), field(finding, "buffer_size")
    start = (field(finding, "address") or 0) - (field(finding, "offset") or 0)
    return field(finding, "buffer"), start


def _fields(finding: object, *names: str) -> Tie:
    values = (field(finding, name) for name in names)
    return tuple(tuple(value) if isinstance(value, list) else value for value in values)


def _shared_ties(finding: object) -> Iterator[Tie]:
    """Two findings with one of these in common are one mistake, whichever comes first."""
    kind, cause = _fields(finding, "kind", "_cause")
    if field(finding, "line"):
        yield "again", *_fields(finding, "kind", "file", "line", "kernel", "buffer", "other_line")
    if cause in ("spare threads", "grid index", "host pointer"):
        yield cause, field(finding, "kernel")
    elif cause == "full heap":
        yield (cause,)
    elif cause == "too small":
        yield cause, _memory(finding)
    elif kind == "out-of-bounds" and field(finding, "index") and field(finding, "kernel"):
        yield "same index", *_fields(finding, "kernel", "block", "thread", "index", "hint")
    elif kind == "use-after-free" and field(finding, "offset") is not None:
        yield "freed", _memory(finding)
    elif kind in ("null-pointer", "wild-pointer") and field(finding, "_argument"):
        yield "argument", *_fields(finding, "kernel", "_argument")
    elif field(finding, "_cure") == "syncwarp":
        yield "lanes in step", field(finding, "kernel"), _memory(finding)
    elif kind in ("data-race", "barrier-misuse"):
        yield "same cure", *_fields(finding, "kernel", "hint")
    elif kind == "missing-sync":
        yield "same streams", *_fields(finding, "buffer", "hint")
        yield "same work", *_fields(finding, "file", "line", "other_line")
    elif kind in _UNWRITTEN:
        yield "unwritten", _memory(finding)
        if field(finding, "_writer"):
            yield "short launch", *_fields(finding, "_writer", "index")


def _explains(finding: object) -> Iterator[Tie]:
    """What a finding did that may cause later ones."""
    kind, kernel = _fields(finding, "kind", "kernel")
    if kind in _UNWRITTEN:
        yield "unwritten source", field(finding, "buffer")
    elif kind == "assertion" or "overflowed its stack" in headline(finding):
        yield "ended threads", kernel
    elif kind == "api-error" and kernel:
        yield ("failed launch",)
    elif field(finding, "access") == "write" and kind not in ("data-race", "missing-sync"):
        yield "lost write", _memory(finding)
    elif kind in _INVALID and _fields(finding, "access", "size") == ("read", POINTER_BYTES):
        yield "pointer read as 0", *_fields(finding, "kernel", "block", "thread")
    if kind == "api-error" and field(finding, "buffer"):
        yield "too small", _memory(finding)


def _explained_by(finding: object) -> Iterator[Tie]:
    """Which of the ties from `_explains` would account for this finding."""
    kind = field(finding, "kind")
    if kind == "null-pointer" and not field(finding, "_argument"):
        yield "pointer read as 0", *_fields(finding, "kernel", "block", "thread")
    if kind in ("out-of-bounds", "api-error"):
        yield "too small", _memory(finding)
    if kind in _UNWRITTEN:
        yield "lost write", _memory(finding)
        yield "ended threads", field(finding, "_writer")
    if kind in _UNWRITTEN and field(finding, "_copied_from"):
        yield "unwritten source", field(finding, "_copied_from")
    if kind == "unwritten-copy" and field(finding, "_cause") == "no writer":
        yield ("failed launch",)


def headline(finding: object) -> str:
    return str(field(finding, "_headline") or (field(finding, "message") or "").partition("\n")[0])


def has_second_line(finding: object) -> bool:
    """Whether its other half is elsewhere in the same file, so that one listing can show both."""
    file, line, other_file, other_line = _fields(
        finding, "file", "line", "other_file", "other_line"
    )
    return bool(line and other_line and line != other_line and file == other_file)


def without_other_source(finding: object, text: str) -> str:
    """For a report with such a listing, whose text need not quote that line again."""
    quoted = f"{field(finding, 'other_line')}: {field(finding, 'other_source')}"
    return text.replace(quoted, f"{field(finding, 'other_line')}.")


def follower_line(finding: object, first: object) -> str:
    """The place, the kind and the headline, without what `first` has said already."""
    file, line, kind = _fields(finding, "file", "line", "kind")
    place = f"line {line}" if file == field(first, "file") else f"{file}:{line}"
    parts = [place if line else "", "" if kind == field(first, "kind") else kind]
    return ": ".join(filter(None, [*parts, headline(finding)]))


def lesson_command(finding: object) -> str | None:
    """The command that shows the pitfall behind a finding, if there is such a lesson."""
    kind, space = _fields(finding, "kind", "space")
    lesson = None
    if kind == "out-of-bounds" and field(finding, "offset") is not None:
        lesson = "overrun"
    elif kind == "unwritten-copy" or (kind in _UNWRITTEN and field(finding, "_writer")):
        lesson = "stale"
    elif kind == "uninitialized-read":
        lesson = "reuse"
    elif kind in ("null-pointer", "leak") and space == "heap":
        lesson = "heap"
    elif kind == "barrier-misuse" or field(finding, "_cure") in _CURED_BY_WAITING:
        lesson = "barrier"
    elif kind == "data-race":
        lesson = "race"
    return lesson and f"pycumem demos {lesson}"
