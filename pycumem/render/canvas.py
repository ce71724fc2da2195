"""The SVG that every picture is drawn on.

It uses presentation attributes only, with no style sheet and no ids, so a sanitizer has nothing to
take away. Text has the page's own colour and fills are translucent, so one drawing suits every
theme. No meaning rests on hue alone: each look also has its own outline or texture.
"""

from __future__ import annotations

import math
import textwrap
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from pycumem._words import printable
from pycumem.render.picture import Picture, escape, frame

WIDTH = 720
LEFT, RIGHT = 8, WIDTH - 8
SPAN = RIGHT - LEFT

INK = "currentColor"
BLUE, AMBER, RED = "#2f8fd8", "#d99000", "#e5484d"
SANS = "system-ui,Segoe UI,Helvetica,Arial,sans-serif"
MONO = "ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace"


class Look(NamedTuple):
    """How a box is painted. `tint` and `outline` are the opacities of its fill and its edge."""

    colour: str
    tint: float
    outline: float = 1
    dashed: bool = False
    hatch: int = 0  # the slope of its stripes, if it has any


GOOD = Look(BLUE, 0.28)
SOLID = Look(BLUE, 0.9)
STALE = Look(AMBER, 0.16, hatch=1)
EMPTY = Look(INK, 0, outline=0.5, dashed=True)
PLAIN = Look(INK, 0.06, outline=0.35)
SHADE = Look(INK, 0.06, outline=0)
FAULT = Look(RED, 0.22, hatch=-1)


class Font(NamedTuple):
    size: float = 12
    mono: bool = False
    bold: bool = False
    faint: bool = False

    def width(self, text: str) -> float:
        """An estimate that errs on the wide side: the reader's fonts are unknown."""
        columns = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
        return columns * self.size * (0.61 if self.mono else 0.66 if self.bold else 0.56)

    def fit(self, text: str, room: float) -> str:
        text = printable(text[:400]).replace("\n", " ")
        if self.width(text) <= room:
            return text
        while text and self.width(text + "…") > room:
            text = text[:-1]
        return text + "…"


BODY = Font()
TITLE = Font(14, bold=True)
STRONG = Font(bold=True)
NOTE = Font(11, faint=True)
CODE = Font(mono=True)
NAME = Font(13, mono=True, bold=True)
TICK = Font(10, mono=True, faint=True)


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> float:
        return self.x + self.width / 2

    @property
    def middle(self) -> float:
        return self.y + self.height / 2

    def inset(self, margin: float) -> Box:
        return Box(
            self.x + margin, self.y + margin, self.width - 2 * margin, self.height - 2 * margin
        )


class Canvas:
    """Drawn from the top down: `y` is where the next row goes."""

    def __init__(self, title: str | None = None, subtitle: str = "") -> None:
        self.y: float = 6
        self._parts: list[str] = []
        if title:
            self.paragraph(title, TITLE)
        if subtitle:
            self.paragraph(subtitle, NOTE)
        if title or subtitle:
            self.y += 6

    def finish(self, description: str) -> Picture:
        """`description` stands in for the drawing where it cannot be seen."""
        height = math.ceil(self.y + 6)
        return frame(
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(description)}"'
            f' data-pycumem="" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
            f' font-family="{SANS}" fill="{INK}" style="max-width:100%;height:auto">'
            f"{''.join(self._parts)}</svg>"
        )

    def _add(self, tag: str, content: str = "", **attributes: str | float | None) -> None:
        listed = "".join(
            f' {key.replace("_", "-")}="{value:{"" if isinstance(value, str) else ".5g"}}"'
            for key, value in attributes.items()
            if value is not None
        )
        self._parts.append(f"<{tag}{listed}>{content}</{tag}>")

    def text(
        self,
        x: float,
        y: float,
        text: str,
        font: Font = BODY,
        anchor: str = "start",
        room: float = SPAN,
    ) -> float:
        """Writes one line, centred on `y` and cut to fit `room`. Returns its width."""
        shown = font.fit(text, room)
        self._add(
            "text",
            escape(shown) + (f"<title>{escape(text[:400])}</title>" if shown != text else ""),
            x=x,
            y=y + 0.35 * font.size,
            font_size=font.size,
            font_family=MONO if font.mono else None,
            font_weight="600" if font.bold else None,
            opacity=0.75 if font.faint else None,
            text_anchor=None if anchor == "start" else anchor,
        )
        return font.width(shown)

    def label(self, x: float, y: float, text: str, font: Font = BODY) -> None:
        """Centres text on `x`, as nearly as the edges allow."""
        half = min(font.width(text), SPAN) / 2
        self.text(min(max(x, LEFT + half), RIGHT - half), y, text, font, "middle")

    def paragraph(self, text: str, font: Font = BODY) -> None:
        self.text(LEFT, self.y + font.size * 0.75, text, font)
        self.y += font.size * 1.5

    def wrapped(self, text: str, font: Font = BODY) -> None:
        """A paragraph of as many lines as it takes, which may be none."""
        for line in textwrap.wrap(text[:2000], int(SPAN / font.width("n"))):
            self.paragraph(line, font)

    def heading(self, name: str, detail: str, font: Font = NAME) -> None:
        used = self.text(LEFT, self.y + 9, name, font, room=SPAN / 2) + 10
        self.text(LEFT + used, self.y + 9.5, detail, NOTE, room=SPAN - used)
        self.y += 22

    def box(self, box: Box, look: Look, radius: float = 3) -> None:
        self._add(
            "rect",
            x=box.x,
            y=box.y,
            width=box.width,
            height=box.height,
            rx=radius or None,
            fill=look.colour,
            fill_opacity=look.tint,
            stroke=look.colour if look.outline else None,
            stroke_opacity=look.outline if 0 < look.outline < 1 else None,
            stroke_dasharray="3 3" if look.dashed else None,
        )
        if look.hatch:
            self.path(_stripes(box, look.hatch), look.colour, opacity=0.45)

    def cell(self, box: Box, look: Look, text: str, font: Font = CODE) -> None:
        self.box(box, look)
        self.text(box.centre, box.middle, text, font, "middle", box.width)

    def path(
        self,
        steps: str,
        colour: str = INK,
        width: float = 1,
        opacity: float | None = None,
        dashed: bool = False,
    ) -> None:
        self._add(
            "path",
            d=steps,
            fill="none",
            stroke=colour,
            stroke_width=None if width == 1 else width,
            opacity=opacity,
            stroke_dasharray="3 3" if dashed else None,
        )

    def shape(self, steps: str, colour: str, tint: float | None = None) -> None:
        self._add("path", d=steps, fill=colour, fill_opacity=tint)

    def marks(self, kind: str, points: Iterable[tuple[float, float]], radius: float = 4) -> None:
        """Marks points as a read (ring), write (square), atomic (diamond) or fault (cross)."""
        r, d = f"{radius:.3g}", f"{2 * radius:.3g}"
        outline = {
            "read": f"m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0",
            "write": f"m-{r} -{r}h{d}v{d}h-{d}z",
            "atomic": f"m0 -{r}l{r} {r}l-{r} {r}l-{r} -{r}z",
            "fault": f"m-{r} -{r}l{d} {d}m0 -{d}l-{d} {d}",
        }[kind]
        steps = "".join(f"M{x:.1f} {y:.1f}{outline}" for x, y in points)
        if kind == "read":
            self.path(steps, INK, min(1.4, radius / 2.5), opacity=0.8)
        elif kind == "fault":
            self.path(steps, RED, 2.2)
        else:
            self.shape(steps, BLUE if kind == "write" else AMBER)

    def arrow(self, start: float, end: float, y: float, rise: float) -> None:
        """An arc over the line `y`, from one x to another."""
        top = y - rise * 4 / 3
        steps = f"M{start:.1f} {y:.1f}C{start:.1f} {top:.1f} {end:.1f} {top:.1f} {end:.1f} {y - 8}"
        self.path(steps, RED, 2)
        self.shape(f"M{start - 3.5:.1f} {y:.1f}a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0", RED)
        self._arrowhead(end, y)

    def pointer(self, x: float, y: float) -> None:
        """A short arrow straight down to that point."""
        self.path(f"M{x:.1f} {y - 24}V{y - 8}", RED, 2)
        self._arrowhead(x, y)

    def _arrowhead(self, x: float, y: float) -> None:
        self.shape(f"M{x:.1f} {y:.1f}l-5.5 -10h11z", RED)

    def bracket(self, start: float, end: float, y: float, colour: str = INK) -> None:
        self.path(f"M{start:.1f} {y:.1f}v5H{end:.1f}v-5", colour, opacity=0.6)

    def legend(self, entries: Iterable[tuple[Look | str, str]]) -> None:
        """Each entry is a look or a kind of mark, with its meaning."""
        x: float = LEFT
        self.y += 14
        for key, meaning in entries:
            if x > LEFT and x + 20 + NOTE.width(meaning) > RIGHT:
                x, self.y = LEFT, self.y + 20
            if isinstance(key, str):
                self.marks(key, [(x + 7, self.y)])
            else:
                self.box(Box(x, self.y - 6, 14, 12), key, 2)
            x += 34 + self.text(x + 20, self.y, meaning, NOTE, room=RIGHT - x - 20)
        self.y += 8


def _stripes(box: Box, slope: int) -> str:
    """Diagonals cut to the box by hand, since a pattern or a clip path would need an id."""
    steps = []
    for reach in range(4, int(box.width + box.height), 7):
        first, last = max(0, reach - box.height), min(reach, box.width)
        y = box.y + reach - first if slope > 0 else box.bottom - reach + first
        run = last - first
        steps.append(f"M{box.x + first:.1f} {y:.1f}l{run:.1f} {-slope * run:.1f}")
    return "".join(steps)
