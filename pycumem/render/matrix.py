"""An array in two dimensions: as a map of its elements, and as a table of some of their values.

A vector is one row. With more dimensions, all but the last count as rows.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycumem.render import words
from pycumem.render.canvas import INK, LEFT, NOTE, RIGHT, SHADE, TICK, Box, Canvas, Font, Look

Cells = NDArray[np.bool_]
Place = tuple[int, int]

_MAX_CELLS = 64  # along a side of a map
_LARGEST, _THINNEST = 22, 12  # a cell of a map; a whole map
_TOP = 14  # the room for the numbers of columns
_ROW = 21  # the height of a table's row
_VALUE = Font(11, mono=True)
_MAX_ROWS, _WINDOW_ROWS = 16, 8
MAP_SIDE = 192


def plane(shape: Sequence[int]) -> Place:
    """Its rows and columns."""
    return math.prod(shape[:-1]), math.prod(shape[-1:])


def place_of(index: Sequence[int], shape: Sequence[int]) -> Place:
    row, column = divmod(int(np.ravel_multi_index(index, shape)) if shape else 0, plane(shape)[1])
    return row, column


def _row_label(row: int, shape: Sequence[int]) -> str:
    return ",".join(map(str, np.unravel_index(row, shape[:-1]))) if len(shape) > 1 else ""


def _margin(shape: Sequence[int]) -> float:
    return TICK.width(_row_label(plane(shape)[0] - 1, shape)) + 6


class Map:
    """A cell for each element; or for several, in a large array."""

    def __init__(self, canvas: Canvas, room: Box, shape: Sequence[int]) -> None:
        self._canvas, self._shape, self._size = canvas, shape, plane(shape)
        self._steps = [1 << (-(-n // _MAX_CELLS) - 1).bit_length() for n in self._size]
        self._cells = rows, columns = [
            -(-n // s) for n, s in zip(self._size, self._steps, strict=True)
        ]
        x, y = room.x + _margin(shape), room.y + _TOP
        side = min((room.right - x) / columns, (room.bottom - y) / rows, _LARGEST)
        self.box = Box(x, y, max(side * columns, _THINNEST), max(side * rows, _THINNEST))
        self._cell = self.box.width / columns, self.box.height / rows
        canvas.box(self.box, SHADE, 0)

    @property
    def scale(self) -> str:
        """What to tell the reader if a cell is no element."""
        steps = self._steps if len(self._shape) > 1 else self._steps[1:]
        return f"a cell is {words.shape_words(steps)} elements" if max(steps) > 1 else ""

    def cells_of_mask(self, mask: Cells) -> Cells:
        """Those in which any element is set."""
        cells = mask.reshape(self._size)
        for axis, step in enumerate(self._steps):
            cells = np.logical_or.reduceat(cells, range(0, self._size[axis], step), axis)
        return cells

    def cells_of(self, numbers: NDArray[Any]) -> Cells:
        """Those of the elements that have these places in C's order."""
        rows, columns = np.divmod(numbers, self._size[1])
        cells = np.zeros(self._cells, bool)
        cells[rows // self._steps[0], columns // self._steps[1]] = True
        return cells

    def paint(self, cells: Cells, look: Look) -> None:
        """One outline for all, which keeps the drawing small."""
        width, height = self._cell
        steps = []
        for row, line in enumerate(cells.tolist()):
            x = self.box.x
            for is_set, run in itertools.groupby(line):
                length = len(list(run)) * width
                if is_set:
                    y = self.box.y + row * height
                    steps.append(f"M{x:.2f} {y:.2f}h{length:.2f}v{height:.2f}h{-length:.2f}z")
                x += length
        self._canvas.shape("".join(steps), look.colour, look.tint)

    def area(self, rows: range, columns: range) -> Box:
        down, across = (c / s for c, s in zip(self._cell[::-1], self._steps, strict=True))
        x, y = self.box.x + columns.start * across, self.box.y + rows.start * down
        return Box(x, y, max(len(columns) * across, 3), max(len(rows) * down, 3))

    def finish(self, named: Iterable[Place] = ()) -> None:
        """Draws the lines, and numbers the `named` rows and columns and then the outermost."""
        box, (width, height) = self.box, self._cell
        if min(width, height) >= 5:
            lines = [
                f"M{box.x + i * width:.1f} {box.y:.1f}v{box.height:.1f}"
                for i in range(self._cells[1])
            ]
            lines += [
                f"M{box.x:.1f} {box.y + i * height:.1f}h{box.width:.1f}"
                for i in range(self._cells[0])
            ]
            self._canvas.path("".join(lines), opacity=0.12)
        self._canvas.box(box, Look(INK, 0, outline=0.4), 0)
        places = [*named, (0, 0), (self._size[0] - 1, self._size[1] - 1)]
        xs: list[tuple[float, float]] = []
        ys: list[float] = []
        for row, column in places:
            x = box.x + (column // self._steps[1] + 0.5) * width
            y = box.y + (row // self._steps[0] + 0.5) * height
            half = TICK.width(str(column)) / 2 + 1.5
            if all(abs(x - other) > half + reach for other, reach in xs):
                xs.append((x, half))
                self._canvas.label(x, box.y - 7, str(column), TICK)
            if len(self._shape) > 1 and all(abs(y - other) >= 10 for other in ys):
                ys.append(y)
                self._canvas.text(box.x - 4, y, _row_label(row, self._shape), TICK, "end")


class Values(NamedTuple):
    """What a table shows."""

    shape: Sequence[int]
    read: Callable[[int, range], Sequence[str]]  # some columns of a row
    look: Callable[[int, int], Look]

    @classmethod
    def of(cls, array: NDArray[Any], look: Callable[[int, int], Look]) -> Values:
        rows = array.reshape(plane(array.shape))
        return cls(array.shape, lambda row, at: [words.number(rows[row, i]) for i in at], look)


class Window(NamedTuple):
    """The part of an array that a table shows."""

    rows: range
    columns: range
    cell: float  # its width

    def width(self, shape: Sequence[int]) -> float:
        return _margin(shape) + len(self.columns) * self.cell


def around(focus: int, count: int, total: int) -> range:
    """At most `count` of `total` places, with `focus` among them: the first ones, if that does."""
    start = 0 if focus < count else max(0, min(focus - count // 2, total - count))
    return range(start, min(start + count, total))


def window(tables: Sequence[Values], focus: Place, room: float, most_rows: int) -> Window:
    """As much around `focus` as fits, the same for all the tables."""
    shape = tables[0].shape
    height, width = plane(shape)
    rows, near = around(focus[0], most_rows, height), around(focus[1], 64, width)
    texts = [text for table in tables for row in rows for text in table.read(row, near)]
    cell = max(max(map(_VALUE.width, texts)) + 7, TICK.width(str(near[-1])) + 5, 21)
    cell = min(cell, room / 2)
    fit = min(max(int((room - _margin(shape)) // cell), 1), 32)
    return Window(rows, around(focus[1], fit, width), cell)


def whole_window(tables: Sequence[Values], room: float) -> Window | None:
    found = window(tables, (0, 0), room, _MAX_ROWS)
    return found if (len(found.rows), len(found.columns)) == plane(tables[0].shape) else None


def draw_table(canvas: Canvas, x: float, y: float, values: Values, part: Window) -> float:
    """Returns where it ends."""
    x, y = x + _margin(values.shape), y + _TOP
    for i, column in enumerate(part.columns):
        canvas.label(x + (i + 0.5) * part.cell, y - 7, str(column), TICK)
    for row in part.rows:
        canvas.text(x - 4, y + _ROW / 2, _row_label(row, values.shape), TICK, "end")
        for i, text in enumerate(values.read(row, part.columns)):
            look = values.look(row, part.columns[i])
            box = Box(x + i * part.cell, y, part.cell, _ROW).inset(1)
            canvas.cell(box, look, text, _VALUE._replace(faint=look.dashed))
        y += _ROW
    return y


def draw_matrix(
    canvas: Canvas, values: Values, focus: Place, layers: Iterable[tuple[Cells, Look]]
) -> None:
    """The whole table if it fits. Else a map, painted with masks, and the values around `focus`."""
    if whole := whole_window([values], RIGHT - LEFT):
        canvas.y = draw_table(canvas, LEFT, canvas.y, values, whole) + 4
        return
    overview, x = draw_overview(canvas, values.shape, layers)
    part = window([values], focus, RIGHT - x, _WINDOW_ROWS)
    bottom = draw_table(canvas, x, canvas.y, values, part)
    finish_overview(canvas, overview, part, bottom)


def draw_overview(
    canvas: Canvas, shape: Sequence[int], layers: Iterable[tuple[Cells, Look]]
) -> tuple[Map, float]:
    """A map at the left, in which later layers win a cell; and where the room beside it starts."""
    overview = Map(canvas, Box(LEFT, canvas.y, MAP_SIDE + _margin(shape), MAP_SIDE + _TOP), shape)
    taken: Cells | np.bool_ = np.False_
    for mask, look in reversed(list(layers)):
        cells = overview.cells_of_mask(mask)
        overview.paint(cells & ~taken, look)
        taken = taken | cells
    return overview, overview.box.right + 24


def finish_overview(canvas: Canvas, overview: Map, part: Window, bottom: float) -> None:
    """Frames the part that is shown beside it, down to `bottom`."""
    overview.finish([(part.rows.start, part.columns.start)])
    canvas.box(overview.area(part.rows, part.columns), Look(INK, 0), 0)
    canvas.y = max(overview.box.bottom, bottom) + 4
    scale = f" ({overview.scale})" * bool(overview.scale)
    canvas.paragraph(f"Left: the whole array{scale}. Right: the values in its frame.", NOTE)


def draw_wrapped(canvas: Canvas, vector: Values) -> bool:
    """In rows whose length is a power of two. False if those would be too many."""
    (length,) = vector.shape
    if length > 32 * _WINDOW_ROWS:
        return False
    cell = max(
        max(map(_VALUE.width, vector.read(0, range(length)))) + 7, TICK.width(str(length)) + 3, 21
    )
    across = (
        1 << (int((RIGHT - LEFT - _margin(vector.shape)) // cell).bit_length() - 1)
        if cell < 300
        else 1
    )
    if length > across * _MAX_ROWS:
        return False
    for start in range(0, length, across):
        part = Window(range(1), range(start, min(start + across, length)), cell)
        canvas.y = draw_table(canvas, LEFT, canvas.y, vector, part) + 2
    return True
