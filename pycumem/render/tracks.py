"""Two threads side by side, with time running down: what races and their like are drawn on.

A finding has two halves. The fields of one have plain names, and the other's start with "other_".
"""

from __future__ import annotations

import os
import textwrap
from typing import NamedTuple

from pycumem.render import words
from pycumem.render.canvas import (
    AMBER,
    BODY,
    EMPTY,
    INK,
    LEFT,
    NOTE,
    RED,
    RIGHT,
    STRONG,
    Box,
    Canvas,
    Font,
    Look,
)
from pycumem.render.words import field

CULPRIT = Look(RED, 0.12)  # the fault's stripes would make its code hard to read
MISSING = Look(AMBER, 0.16, dashed=True)  # what the code lacks
BOTH = (0, 1)
_AXIS = 26  # the room for the arrow of time
_WIDTH, _GAP = 256, 10  # of a track, and between its rows
_SOURCE, _COLUMNS = Font(11, mono=True), 36


class Half(NamedTuple):
    """One thread's part in a finding."""

    thread: str
    block: str
    line: int
    place: str
    source: str
    access: str

    @property
    def name(self) -> str:
        return f"{self.thread} of block {self.block}"


def place_of(finding: object, prefix: str) -> str:
    file, line = field(finding, f"{prefix}file"), field(finding, f"{prefix}line")
    if line and file and file != field(finding, "file"):
        return f"{os.path.basename(file)}:{line}"
    return f"line {line}" if line else ""


def half_of(finding: object, prefix: str = "") -> Half | None:
    """None if the finding names no such thread."""
    thread, block, line, source, access = (
        field(finding, prefix + name) for name in ("thread", "block", "line", "source", "access")
    )
    if thread is None:
        return None
    place = place_of(finding, prefix)
    position = words.position(block or (0,))
    return Half(
        f"thread {words.position(thread)}", position, line or 0, place, source or "", access or ""
    )


class Tracks:
    """Rows are added from the top down, to the left track (0), the right one (1) or both."""

    def __init__(self, canvas: Canvas, left: str, right: str) -> None:
        self.canvas = canvas
        for side, name in enumerate((left, right)):
            canvas.text(self.box(side).centre, canvas.y + 8, name, STRONG, "middle", _WIDTH)
        self._top = canvas.y + 20
        self._ends = [self._top, self._top]  # how far each thread's line has been drawn
        canvas.y = self._top + _GAP

    def box(self, side: int, height: float = 0) -> Box:
        """The place of the next row."""
        return Box(RIGHT - _WIDTH if side else LEFT + _AXIS, self.canvas.y, _WIDTH, height)

    def step(self, side: int, look: Look, text: str, source: str = "", stay: bool = False) -> Box:
        """What one thread does. With `stay`, the next row goes beside this one."""
        code = textwrap.wrap(source.partition("//")[0], _COLUMNS, max_lines=2, placeholder=" …")
        box = self._enter((side,), 26 + 16 * len(code), look)
        self.canvas.text(box.centre, box.y + 13, text, BODY, "middle", _WIDTH - 12)
        for row, part in enumerate(code):
            self.canvas.text(box.centre, box.y + 30 + 15 * row, part, _SOURCE, "middle", _WIDTH - 8)
        self.canvas.y = box.y if stay else box.bottom + _GAP
        return box

    def absence(self, side: int, beside: Box, text: str) -> None:
        """An empty place, beside a step that the other thread takes alone."""
        box = self._enter((side,), beside.height, EMPTY)
        self.canvas.text(box.centre, box.middle, text, NOTE, "middle")
        self.canvas.y = box.bottom + _GAP

    def bar(self, look: Look, text: str, font: Font = BODY) -> None:
        """What both threads meet at."""
        box = self._enter(BOTH, 26, look)
        self.canvas.text(box.centre, box.middle, text, font, "middle", box.width - 12)
        self.canvas.y = box.bottom + _GAP

    def _enter(self, sides: tuple[int, ...], height: float, look: Look) -> Box:
        box = self.box(sides[0], height)
        box = box._replace(width=self.box(sides[-1]).right - box.x)
        for side in sides:
            self._run_to(side, box.y)
            self._ends[side] = box.bottom
        self.canvas.box(box, look)
        return box

    def _run_to(self, side: int, y: float) -> None:
        self.canvas.path(f"M{self.box(side).centre} {self._ends[side]}V{y}", opacity=0.45)

    def finish(self, going_on: tuple[int, ...] = BOTH) -> None:
        """Draws the arrow of time, and to its end the line of each thread that goes on."""
        canvas, x = self.canvas, LEFT + 11
        for side in going_on:
            self._run_to(side, canvas.y)
        canvas.text(x + 1, self._top - 12, "time", NOTE, "middle")
        canvas.path(f"M{x} {self._top}V{canvas.y}m-4 -7l4 7l4 -7", INK, opacity=0.45)
        canvas.y += _GAP
