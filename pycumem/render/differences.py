"""A result beside what was expected: where the wrong values lie, and the largest error."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from pycumem._comparison import Comparison
from pycumem.errors import UsageError
from pycumem.render import matrix, words
from pycumem.render.canvas import (
    FAULT,
    GOOD,
    LEFT,
    NOTE,
    PLAIN,
    RED,
    RIGHT,
    SPAN,
    STRONG,
    Canvas,
    Look,
)
from pycumem.render.picture import Picture

_WRONG = Look(RED, 0.85)
_GUTTER = 24
_WINDOW_ROWS = 4


def draw_differences(
    arrays: Mapping[str, NDArray[Any]], rtol: float, atol: float, title: str | None, note: str = ""
) -> Picture:
    """Each array against the first."""
    (first, expected), *others = arrays.items()
    canvas = Canvas(title)
    told: list[str] = []
    if not others:
        canvas.heading(first, words.shape_words(expected.shape), STRONG)
    if not others and expected.size:
        matrix.draw_matrix(canvas, matrix.Values.of(expected, lambda *_: PLAIN), (0, 0), [])
    has_wrong = False
    for label, got in others:
        if got.shape != expected.shape:
            raise UsageError(f"{label} has the shape {got.shape}, but {first} has {expected.shape}")
        comparison = Comparison(got, expected, rtol, atol)
        canvas.y += 10 * bool(told)
        told.append(f"{label}: {comparison.extent}. {comparison.largest}".strip())
        canvas.wrapped(f"{label}: {comparison.extent}.", STRONG)
        canvas.wrapped(comparison.largest)
        if got.size:
            _draw_comparison(canvas, comparison, first, label)
        has_wrong |= comparison.count > 0
    if has_wrong:
        canvas.legend([(FAULT, f"differs from {first}"), (GOOD, "agrees")])
    canvas.wrapped(note, NOTE)
    return canvas.finish(" ".join(told) or f"{first}: {words.shape_words(expected.shape)} values.")


def _draw_comparison(canvas: Canvas, comparison: Comparison, first: str, label: str) -> None:
    shape = comparison.got.shape
    wrong = comparison.wrong.reshape(matrix.plane(shape))
    tables = [
        matrix.Values.of(comparison.expected, lambda *_: PLAIN),
        matrix.Values.of(comparison.got, lambda *place: FAULT if wrong[place] else GOOD),
    ]

    def draw(x: float, y: float, which: int, part: matrix.Window) -> float:
        canvas.text(x, y + 8, (first, label)[which], NOTE, room=min(RIGHT - x, SPAN / 2))
        return matrix.draw_table(canvas, x, y + 16, tables[which], part)

    canvas.y += 4
    if part := matrix.whole_window(tables, (SPAN - _GUTTER) / 2):
        draw(LEFT, canvas.y, 0, part)
        beside = LEFT + max(part.width(shape), min(NOTE.width(first), SPAN / 2 - _GUTTER)) + _GUTTER
        canvas.y = draw(beside, canvas.y, 1, part) + 4
        return
    overview, x = matrix.draw_overview(canvas, shape, [(~wrong, GOOD), (wrong, _WRONG)])
    part = matrix.window(tables, matrix.place_of(comparison.worst, shape), RIGHT - x, _WINDOW_ROWS)
    matrix.finish_overview(canvas, overview, part, draw(x, draw(x, canvas.y, 0, part) + 6, 1, part))
