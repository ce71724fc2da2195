"""A recording's pictures: where a value came from, shared arrays, and a thread's steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycumem._answers import Flow, Steps, Why
from pycumem._places import Place
from pycumem.recording import Recording
from pycumem.render import matrix, words
from pycumem.render.canvas import (
    AMBER,
    BLUE,
    BODY,
    CODE,
    EMPTY,
    GOOD,
    INK,
    LEFT,
    NAME,
    NOTE,
    PLAIN,
    SOLID,
    SPAN,
    STRONG,
    Box,
    Canvas,
    Look,
)
from pycumem.render.picture import Picture

_MAX_ARRAYS = 6
_ACROSS, _AXIS, _GUTTER = 3, 110, 16  # panels in a row; the room for its name; between panels
_SIDE = 150
_LOOKS = {"new": GOOD, "old": PLAIN, "unwritten": EMPTY}


def draw_why(why: Why, title: str | None = None) -> Picture:
    canvas = Canvas(title or why._headline, why._headline if title else "")
    if why.source:
        canvas.y -= 4
        canvas.paragraph(f"{why.line} | {why.source.expandtabs(1)}", CODE)
        canvas.y += 6
    stages = [
        ("It came from", "global memory", why._flows_in("global"), SOLID),
        ("by way of", "shared memory", why._flows_in("shared"), Look(AMBER, 0.9)),
        ("and went to", "global memory", [why._own] if why._own else [], Look(INK, 0.9)),
    ]
    present = [stage for stage in stages if stage[2]]
    for stage in present:
        verb, memory, flows, look = stage
        top = canvas.y
        canvas.text(LEFT, top + 9, verb if len(present) > 1 else "It went to", STRONG)
        canvas.text(LEFT, top + 25, memory, NOTE)
        _draw_flows(canvas, flows, look)
        if stage is not present[-1]:
            x, end = LEFT + 30, canvas.y - 4
            canvas.path(f"M{x} {top + 40:.1f}V{end:.1f}m-5 -7l5 7l5 -7", INK, 1.5, opacity=0.5)
    for remark in why._remarks:
        canvas.wrapped(remark)
    return canvas.finish(" ".join(repr(why).split()))


def _draw_flows(canvas: Canvas, flows: Sequence[Flow], look: Look) -> None:
    """A vector gets a row to itself."""
    room = (SPAN - _AXIS) / min(max(len(flows), 2), _ACROSS)
    x, top = float(LEFT + _AXIS), canvas.y
    for flow in flows[:_MAX_ARRAYS]:
        width = room if len(flow.array.shape) > 1 else SPAN - _AXIS
        if x + width > LEFT + SPAN + 1:
            x, top = LEFT + _AXIS, canvas.y
        bottom = _draw_flow(canvas, Box(x, top, width - _GUTTER, _SIDE), flow, look)
        x, canvas.y = x + width, max(canvas.y, bottom + 12)
    if more := max(len(flows) - _MAX_ARRAYS, 0):
        canvas.text(LEFT + _AXIS, canvas.y, f"… and {words.plural(more, 'more array')}", NOTE)
        canvas.y += 14


def _draw_flow(canvas: Canvas, room: Box, flow: Flow, look: Look) -> float:
    """Returns where it ends."""
    shape, indexes = flow.array.shape, flow.indexes
    used = canvas.text(room.x, room.y + 9, flow.array.name, NAME, room=room.width / 2) + 8
    canvas.text(room.x + used, room.y + 9.5, words.shape_words(shape), NOTE, room=room.width - used)
    canvas.text(room.x, room.y + 26, flow.told, BODY, room=room.width)
    chart = matrix.Map(canvas, room._replace(y=room.y + 38), shape)
    numbers = np.ravel_multi_index(tuple(indexes.T), shape, "clip")
    chart.paint(chart.cells_of(numbers), look)
    places = [divmod(int(number), matrix.plane(shape)[1]) for number in (numbers[0], numbers[-1])]
    chart.finish(places)
    if len(numbers) == 1:  # so that one cell of many can be found
        row, column = places[0]
        cell = chart.area(range(row, row + 1), range(column, column + 1))
        canvas.box(cell.inset(-3), Look(look.colour, 0))
    if chart.scale:
        canvas.text(room.x, chart.box.bottom + 11, chart.scale, NOTE, room=room.width)
    return chart.box.bottom + 16 * bool(chart.scale)


def draw_shared(
    recording: Recording, barrier: int | None, block: Place, title: str | None = None
) -> Picture:
    lines, arrays = recording.barriers(block), recording._moves.shared
    contents = [recording._contents(array, barrier, block) for array in arrays[:_MAX_ARRAYS]]
    stretch = len(lines) if barrier is None else barrier % max(len(lines), 1)
    moment = "as it ends"
    if barrier is not None and lines:
        moment = f"at barrier {stretch}" + f", line {lines[stretch]}" * bool(lines[stretch])
    heading = f"Shared memory of block {block} {moment}"
    passes = f"It passes {words.plural(len(lines), 'barrier')}" + ", counted from 0" * bool(lines)
    canvas = Canvas(
        title or heading, f"{passes}." if arrays else "The kernel has no shared arrays."
    )
    seen: set[str] = set()
    tables = []
    for array, (values, stretches) in zip(arrays, contents, strict=False):
        states = np.select([stretches < 0, stretches < stretch], ["unwritten", "old"], "new")
        seen |= set(np.unique(states).tolist())
        tables += [_Shared(array.name, values, states.reshape(matrix.plane(values.shape)))] * bool(
            values.size
        )
    while tables:
        if len(tables) > 1 and _draw_pair(canvas, tables[:2]):
            del tables[:2]
        else:
            _draw_one(canvas, tables.pop(0))
        canvas.y += 8
    since = "the barrier before" if stretch else "the block began"
    meanings = {
        "new": f"written since {since}",
        "old": "written earlier",
        "unwritten": "not written yet",
    }
    canvas.legend((look, meanings[state]) for state, look in _LOOKS.items() if state in seen)
    return canvas.finish(f"{heading}: {', '.join(array.name for array in arrays) or 'none'}.")


class _Shared(NamedTuple):
    name: str
    values: NDArray[Any]
    states: NDArray[np.str_]  # by row and column

    @property
    def declaration(self) -> str:
        dtype = self.values.dtype
        return f"{'struct' if dtype.names else dtype.name}[{words.shape_words(self.values.shape)}]"

    @property
    def table(self) -> matrix.Values:
        plain = matrix.Values.of(self.values, lambda *place: _LOOKS[self.states[place]])

        def read(row: int, columns: range) -> list[str]:
            texts = zip(plain.read(row, columns), self.states[row, columns], strict=True)
            return ["?" if state == "unwritten" else text for text, state in texts]

        return plain._replace(read=read)


def _draw_pair(canvas: Canvas, pair: Sequence[_Shared]) -> bool:
    """Side by side, if both fit whole."""
    room, top = SPAN / 2, canvas.y
    parts = [matrix.whole_window([each.table], room - 4) for each in pair]
    for place, (each, part) in enumerate(zip(pair, parts, strict=True)):
        if part and all(parts):
            x = LEFT + place * room
            used = canvas.text(x, top + 9, each.name, NAME, room=room / 2) + 10
            canvas.text(x + used, top + 9.5, each.declaration, NOTE, room=room - used)
            canvas.y = max(canvas.y, matrix.draw_table(canvas, x, top + 22, each.table, part))
    return all(parts)


def _draw_one(canvas: Canvas, shared: _Shared) -> None:
    canvas.heading(shared.name, shared.declaration)
    if shared.values.ndim > 1 or not matrix.draw_wrapped(canvas, shared.table):
        is_new = shared.states == "new"
        layers = [(shared.states == "old", Look(INK, 0.2)), (is_new, Look(BLUE, 0.6))]
        matrix.draw_matrix(
            canvas, shared.table, divmod(int(is_new.argmax()), is_new.shape[1]), layers
        )


def _draw_rows(canvas: Canvas, rows: Sequence[Sequence[str]], numbers: set[int]) -> None:
    """The first row has the heads."""
    widths = [
        min(max(map(CODE.width, column)), SPAN / 3) + 18 for column in zip(*rows, strict=True)
    ]
    for row in rows:
        x: float = LEFT
        for place, (text, width) in enumerate(zip(row, widths, strict=True)):
            start, anchor = (x + width - 18, "end") if place in numbers else (x, "start")
            canvas.text(start, canvas.y + 8, text, NOTE if row is rows[0] else CODE, anchor, width)
            x += width
        canvas.y += 18


def draw_steps(steps: Steps) -> Picture:
    canvas = Canvas()
    _draw_rows(canvas, steps._table(), {0, 4})
    canvas.wrapped(steps._rest(), NOTE)
    return canvas.finish(f"{words.plural(len(steps), 'step')} of one thread.")


def draw_recording(recording: Recording) -> Picture:
    canvas = Canvas(recording._title)
    _draw_rows(canvas, recording._table(), {3, 4})
    canvas.y += 4
    for hint in recording._hints:
        canvas.wrapped(hint, NOTE)
    if recording._moves.shared:
        canvas.wrapped(
            "slider(block) steps from barrier to barrier, and shows the shared arrays.", NOTE
        )
    return canvas.finish(f"{recording._title}.")
