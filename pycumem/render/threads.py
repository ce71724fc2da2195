"""A trace as threads against elements: one panel for each buffer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycumem.render import words
from pycumem.render.accesses import Accesses
from pycumem.render.canvas import (
    EMPTY,
    FAULT,
    GOOD,
    LEFT,
    NAME,
    NOTE,
    RED,
    SHADE,
    SPAN,
    TICK,
    Box,
    Canvas,
    Look,
)
from pycumem.render.picture import Picture
from pycumem.render.reach import draw_reach

_MAX_PANELS = 6
_MAX_ROWS = 32
_AXIS = 58  # the room for thread numbers
_GUTTER = 22
_SMALLEST, _LARGEST = 6, 26  # sides of a cell
_MEANINGS = {"read": "read", "write": "write", "atomic": "atomic", "fault": "invalid access"}


class _Axis(NamedTuple):
    """`length` things in cells of `step` each, after `before` cells and ahead of `after` more."""

    length: int
    step: int
    before: int = 0
    after: int = 0

    @property
    def inside(self) -> int:
        return math.ceil(self.length / self.step)

    @property
    def cells(self) -> int:
        return self.before + self.inside + self.after

    def cell(self, index: NDArray[np.int64]) -> NDArray[np.int64]:
        """Whatever is too far outside goes in the outermost cell."""
        beyond = self.inside + (index - self.length) // self.step
        cell = np.where(index < self.length, index // self.step, beyond) + self.before
        clipped: NDArray[np.int64] = np.clip(cell, 0, self.cells - 1)
        return clipped


class _Panel(NamedTuple):
    name: str
    unit: str
    columns: _Axis
    thread: NDArray[np.int64]  # these four have an entry for each access
    first: NDArray[np.int64]
    last: NDArray[np.int64]
    mark: NDArray[np.str_]

    def untouched(self) -> int:
        inside = self.mark != "fault"
        order = np.argsort(self.first[inside], kind="stable")
        starts, stops = self.first[inside][order], self.last[inside][order] + 1
        reached = np.maximum.accumulate(np.concatenate([[0], stops]))[:-1]
        return self.columns.length - int(np.maximum(stops - np.maximum(starts, reached), 0).sum())


def draw_threads(trace: Accesses, names: Sequence[str] = (), title: str | None = None) -> Picture:
    wanted = list(names or trace.extents)
    matrices = [name for name in wanted[:_MAX_PANELS] if trace.extents[name].is_matrix]
    vectors = [name for name in wanted[:_MAX_PANELS] if name not in matrices]
    across = min(len(vectors), 2 if len(vectors) == 4 else 3) or 1
    room = (SPAN - _AXIS - _GUTTER * (across - 1)) / across
    panels = [_panel(trace, name, int(room // _SMALLEST)) for name in vectors]
    rows = _Axis(trace.threads, _step(trace.threads, _MAX_ROWS))
    subtitle = _subtitle(trace, rows.step if vectors else 1, len(wanted))
    canvas = Canvas(title or f"What each thread of {trace.launch} touched", subtitle)
    for start in range(0, len(panels), across):
        _draw_row(canvas, panels[start : start + across], rows, room)
    marks = [mark for mark in _MEANINGS if any((panel.mark == mark).any() for panel in panels)]
    if panels:
        canvas.legend(
            [
                *((mark, _MEANINGS[mark]) for mark in marks),
                (GOOD, "touched"),
                (EMPTY, "not touched"),
            ]
        )
    told = "".join(f" {panel.name}: {_coverage(panel)}." for panel in panels)
    told += draw_reach(canvas, trace, matrices)
    return canvas.finish(f"Threads against elements for {trace.launch}.{told}")


def _subtitle(trace: Accesses, row_step: int, buffers: int) -> str:
    parts = [words.plural(trace.threads, "thread"), words.plural(len(trace.thread), "access")]
    parts += [f"a row is {row_step:,} threads"] * (row_step > 1)
    parts += [f"the first {_MAX_PANELS} of {buffers} buffers"] * (buffers > _MAX_PANELS)
    parts += ["incomplete: later accesses were not recorded"] * (not trace.complete)
    return " · ".join(parts)


def _step(count: int, most: int) -> int:
    """The smallest power of two that puts `count` things in `most` cells."""
    return 1 << max(math.ceil(count / most) - 1, 0).bit_length()


def _panel(trace: Accesses, name: str, most: int) -> _Panel:
    nbytes, itemsize, _ = trace.extents[name]
    own = trace.buffer == name
    offset, end = trace.offset[own], trace.offset[own] + trace.size[own]
    first, last, count = offset // itemsize, (end - 1) // itemsize, nbytes // itemsize
    step = _step(count, min(most, 64))
    spill = -int(first.min(initial=0)), int(last.max(initial=-1)) + 1 - count
    before, after = (min(math.ceil(max(side, 0) / step), 8) for side in spill)
    mark = np.where(trace.valid[own], trace.access[own], "fault")
    unit = "element" if itemsize > 1 else "byte"
    return _Panel(
        name, unit, _Axis(count, step, before, after), trace.thread[own], first, last, mark
    )


def _coverage(panel: _Panel) -> str:
    faults, untouched = int((panel.mark == "fault").sum()), panel.untouched()
    parts = [f"{faults:,} invalid"] * bool(faults)
    parts += [f"{untouched:,} not touched"] * bool(untouched)
    return ", ".join(parts) or "all touched"


def _draw_row(canvas: Canvas, panels: Sequence[_Panel], rows: _Axis, room: float) -> None:
    height = min(max(260 / rows.cells, 8), _LARGEST)
    top = canvas.y + 54
    _draw_thread_axis(canvas, Box(LEFT, top, _AXIS - 6, height), rows)
    for i, panel in enumerate(panels):
        x = LEFT + _AXIS + i * (room + _GUTTER)
        cell = Box(x, top, min(room / max(panel.columns.cells, 1), _LARGEST), height)
        canvas.text(x, canvas.y + 8, panel.name, NAME, room=room)
        detail = words.plural(panel.columns.length, panel.unit)
        detail += f", {panel.columns.step:,} a column" * (panel.columns.step > 1)
        canvas.text(x, canvas.y + 25, detail, NOTE, room=room + _GUTTER)
        _draw_grid(canvas, cell, panel.columns, rows)
        _draw_marks(canvas, cell, panel, rows)
        canvas.text(x, top + rows.cells * height + 30, _coverage(panel), NOTE, room=room + _GUTTER)
    canvas.y = top + rows.cells * height + 42


def _draw_thread_axis(canvas: Canvas, cell: Box, rows: _Axis) -> None:
    canvas.text(cell.right, cell.y - 9, "thread", NOTE, "end")
    for row in range(0, rows.cells, _step(13, int(cell.height))):
        canvas.text(
            cell.right, cell.middle + row * cell.height, str(row * rows.step), TICK, "end", _AXIS
        )


def _draw_grid(canvas: Canvas, cell: Box, columns: _Axis, rows: _Axis) -> None:
    height = rows.cells * cell.height
    inside = Box(cell.x + columns.before * cell.width, cell.y, columns.inside * cell.width, height)
    canvas.box(inside, SHADE, 0)
    for x, cells in ((cell.x, columns.before), (inside.right, columns.after)):
        if cells:
            canvas.box(Box(x, cell.y, cells * cell.width, height), Look(RED, 0.1, dashed=True), 0)
    lines = [
        f"M{inside.x + i * cell.width:.1f} {cell.y}v{height:.1f}" for i in range(columns.inside + 1)
    ]
    lines += [
        f"M{inside.x:.1f} {cell.y + i * cell.height:.1f}h{inside.width:.1f}"
        for i in range(rows.cells + 1)
    ]
    canvas.path("".join(lines), opacity=0.1 if cell.width > 10 else 0.05)
    every = _step(int(TICK.width(str(columns.length - 1))) + 12, max(int(cell.width), 1))
    for column in range(0, columns.inside, every):
        canvas.text(
            inside.x + (column + 0.5) * cell.width,
            cell.y - 9,
            str(column * columns.step),
            TICK,
            "middle",
        )


def _draw_marks(canvas: Canvas, cell: Box, panel: _Panel, rows: _Axis) -> None:
    """Then, under the grid, a strip of the columns that any thread touched."""
    radius = min(min(cell.width, cell.height) * 0.36, 7)
    grids = {mark: _hits(panel, rows, mark) for mark in ("write", "atomic", "read", "fault")}
    for mark, grid in grids.items():
        points = [
            (cell.centre + x * cell.width, cell.middle + y * cell.height)
            for y, x in np.argwhere(grid)
        ]
        if points:
            canvas.marks(mark, points, max(radius, 3.5) if mark == "fault" else radius)
    columns, y = panel.columns, cell.y + rows.cells * cell.height + 5
    faults = grids.pop("fault").max(axis=0)
    for column, touched in enumerate(np.any(list(grids.values()), axis=(0, 1))):
        if faults[column] or 0 <= column - columns.before < columns.inside:
            look = FAULT if faults[column] else GOOD if touched else EMPTY
            canvas.box(Box(cell.x + column * cell.width, y, cell.width, 14).inset(1), look, 1)


def _hits(panel: _Panel, rows: _Axis, mark: str) -> NDArray[np.bool_]:
    """By row and column. An access wider than an element covers several columns."""
    own = panel.mark == mark
    row = rows.cell(panel.thread[own])
    edges = np.zeros((rows.cells, panel.columns.cells + 1), np.int64)
    np.add.at(edges, (row, panel.columns.cell(panel.first[own])), 1)
    np.add.at(edges, (row, panel.columns.cell(panel.last[own]) + 1), -1)
    return edges.cumsum(axis=1)[:, :-1] > 0
