"""A trace on its matrices: what the launch touched, and within that its first block and thread."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pycumem.render import matrix, words
from pycumem.render.accesses import Accesses
from pycumem.render.canvas import BLUE, INK, LEFT, NAME, NOTE, PLAIN, SPAN, Box, Canvas, Look

_ACROSS, _GUTTER = 3, 22
_LAUNCH, _BLOCK, _THREAD = Look(BLUE, 0.22), Look(BLUE, 0.6), Look(INK, 0.9)
_VERBS = {"read": "read", "write": "written", "atomic": "updated"}
_MAX_CROSSES = 200


def draw_reach(canvas: Canvas, trace: Accesses, names: Sequence[str]) -> str:
    """Returns the same in words."""
    told, room, top = "", SPAN / _ACROSS, canvas.y + 8
    for place, name in enumerate(names):
        if place % _ACROSS == 0:
            top = canvas.y + 8
        box = Box(LEFT + place % _ACROSS * room, top, room - _GUTTER, matrix.MAP_SIDE)
        told += f" {name}: {_draw_buffer(canvas, box, trace, name)}."
    if names:
        has_faults = not trace.valid[np.isin(trace.buffer, names)].all()
        entries: list[tuple[Look | str, str]] = [(_THREAD, "by thread 0"), (_BLOCK, "by block 0")]
        entries += [(_LAUNCH, "by other blocks"), (PLAIN, "not touched")]
        canvas.legend(entries + [("fault", "invalid access")] * has_faults)
    return told


def _elements(trace: Accesses, chosen: NDArray[np.bool_], itemsize: int) -> NDArray[np.int64]:
    """All that those accesses cover."""
    first = trace.offset[chosen] // itemsize
    last = (trace.offset[chosen] + trace.size[chosen] - 1) // itemsize
    steps = range(int((last - first).max(initial=0)) + 1)
    return np.unique(np.concatenate([np.minimum(first + step, last) for step in steps]))


def _draw_buffer(canvas: Canvas, room: Box, trace: Accesses, name: str) -> str:
    extent, own = trace.extents[name], trace.buffer == name
    rows, columns = matrix.plane(extent.shape)
    verbs = [verb for access, verb in _VERBS.items() if (trace.access[own] == access).any()]
    detail = " · ".join(filter(None, [words.shape_words(extent.shape), " and ".join(verbs)]))
    canvas.text(room.x, room.y + 8, name, NAME, room=room.width)
    canvas.text(room.x, room.y + 25, detail, NOTE, room=room.width + _GUTTER)
    chart = matrix.Map(canvas, room._replace(y=room.y + 34), extent.shape)
    untouched = rows * columns
    for threads, look in (trace.threads, _LAUNCH), (trace.block_size, _BLOCK), (1, _THREAD):
        touched = _elements(trace, own & trace.valid & (trace.thread < threads), extent.itemsize)
        touched = touched[touched < rows * columns]
        chart.paint(chart.cells_of(touched), look)
        untouched = min(untouched, rows * columns - len(touched))
    chart.finish()

    faults = np.unique(trace.offset[own & ~trace.valid] // extent.itemsize)
    points = []
    for row, column in (divmod(int(number), columns) for number in faults[:_MAX_CROSSES]):
        cell = chart.area(range(row, row + 1), range(column, column + 1))
        points.append((cell.centre, min(max(cell.middle, chart.box.y - 2), chart.box.bottom + 6)))
    if points:
        canvas.marks("fault", points, 3)
    invalid = int((own & ~trace.valid).sum())
    parts = [f"{invalid:,} invalid"] * bool(invalid)
    coverage = ", ".join(parts + [f"{untouched:,} not touched"] * bool(untouched)) or "all touched"
    for line, text in enumerate(filter(None, [coverage, chart.scale])):
        canvas.text(
            room.x, chart.box.bottom + 20 + 14 * line, text, NOTE, room=room.width + _GUTTER
        )
        canvas.y = max(canvas.y, chart.box.bottom + 28 + 14 * line)
    return coverage
