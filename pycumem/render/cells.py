"""Values in cells: a buffer with the state of each element, and host values to compare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycumem._comparison import Comparison
from pycumem.errors import UsageError
from pycumem.render import matrix, words
from pycumem.render.canvas import (
    AMBER,
    BLUE,
    BODY,
    CODE,
    EMPTY,
    FAULT,
    GOOD,
    LEFT,
    NOTE,
    PLAIN,
    RIGHT,
    SPAN,
    STALE,
    TICK,
    Box,
    Canvas,
    Font,
    Look,
)
from pycumem.render.contents import STATES, Contents
from pycumem.render.differences import draw_differences
from pycumem.render.picture import Picture

_MAX_CELLS = 128  # a longer buffer is summarised
_MAX_ROWS = 16
_HEIGHT = 30
_PRINTS_ALIKE = 1e-5  # as a relative tolerance
_BINS = 352
_ELLIPSIS = 26  # its width
_LOOKS = {"written": GOOD, "stale": STALE, "unwritten": EMPTY, "unknown": PLAIN}
_WORDS = {"written": "written", "stale": "stale", "unwritten": "never written"}
_MEANINGS = {**_WORDS, "stale": "stale: never written, and where a freed buffer was"}


def draw_contents(buffers: Sequence[Contents], title: str | None = None) -> Picture:
    canvas = Canvas(title)
    texts = [
        _texts(b, 0, b.count) if b.count <= _MAX_CELLS and not b.absent else [] for b in buffers
    ]
    width = _cell_width(text for row in texts for text in row)
    seen: set[str] = set()
    descriptions: list[str] = []
    for contents, row in zip(buffers, texts, strict=True):
        canvas.y += 8 * bool(descriptions)
        totals = _draw_buffer(canvas, contents, row, width)
        seen |= set(totals)
        values = f" Values: {' '.join(row)}." if row else ""
        descriptions.append(f"{contents.name}: {_detail(contents, totals)}.{values}")
    if seen - {"written"}:
        canvas.legend((_LOOKS[state], _MEANINGS[state]) for state in STATES if state in seen)
    return canvas.finish(" ".join(descriptions))


def _texts(contents: Contents, start: int, stop: int) -> list[str]:
    return [words.number(value) for value in contents.read(start, stop)] if stop > start else []


def _cell_width(texts: Iterable[str]) -> float:
    return min(max(max(map(CODE.width, texts), default=0) + 12, 44), SPAN / 4)


def _detail(contents: Contents, totals: Mapping[str, int]) -> str:
    dtype = "struct" if contents.dtype.names else contents.dtype.name
    text = f"{dtype}[{words.shape_words(contents.shape)}]"
    text += f" at {contents.address:#x}" if contents.address else ""
    states = ", ".join(
        f"{'all' if count == contents.count else format(count, ',')} {_WORDS[state]}"
        for state, count in totals.items()
    )
    return " · ".join(filter(None, [text, contents.absent or states]))


def _draw_buffer(
    canvas: Canvas, contents: Contents, texts: list[str], width: float
) -> dict[str, int]:
    """Returns the number of elements in each state that occurs."""
    if contents.absent or not contents.count:
        canvas.heading(contents.name, _detail(contents, {}))
        return {}
    edges = np.linspace(0, contents.count, min(_BINS, contents.count) + 1).astype(np.int64).tolist()
    tally = None if contents.written is None else contents.tally(edges)
    sums = [] if tally is None else tally.sum(axis=0).tolist()
    totals = {state: count for state, count in zip(STATES, sums, strict=False) if count}
    canvas.heading(contents.name, _detail(contents, totals))
    columns = 1 << (int(SPAN // width).bit_length() - 1)  # a vector wraps at a power of two
    if len(contents.shape) > 1:
        _draw_matrix(canvas, contents)
    elif texts and len(texts) <= columns * _MAX_ROWS:
        _draw_grid(canvas, contents, texts, columns, width)
    else:
        _draw_summary(canvas, contents, tally)
    return totals


def _draw_matrix(canvas: Canvas, contents: Contents) -> None:
    length = contents.shape[-1]

    def read(row: int, columns: range) -> list[str]:
        return _texts(contents, row * length + columns.start, row * length + columns.stop)

    def look(row: int, column: int) -> Look:
        return _LOOKS[contents.state(row * length + column)]

    layers = []
    origins: list[str] = []
    if (written := contents.written) is not None:
        stale = np.zeros_like(written)
        for start, stop, name in contents.leftovers:
            stale[start:stop] = ~written[start:stop]
            origins += [name] * bool(stale[start:stop].any() and name not in origins)
        layers = [(written, Look(BLUE, 0.45)), (~written, EMPTY), (stale, Look(AMBER, 0.8))]
    focus = divmod(contents.first_change() or 0, length)
    matrix.draw_matrix(canvas, matrix.Values(contents.shape, read, look), focus, layers)
    if origins:
        canvas.paragraph(f"The stale values were left by {', '.join(origins)}.", NOTE)


def _draw_grid(
    canvas: Canvas, contents: Contents, texts: list[str], columns: int, width: float
) -> None:
    for start in range(0, len(texts), columns):
        row = texts[start : start + columns]
        noted = _draw_run(canvas, contents, start, row, Box(LEFT, canvas.y, width, _HEIGHT))
        canvas.y += _HEIGHT + (40 if noted else 18)


def _draw_run(
    canvas: Canvas, contents: Contents, start: int, texts: Sequence[str], first: Box
) -> bool:
    """Draws consecutive elements. Returns whether a note under them names a freed buffer."""
    every = 1 + int(TICK.width(str(start + len(texts))) // (first.width - 4))
    for i, text in enumerate(texts):
        box, state = first._replace(x=first.x + i * first.width), contents.state(start + i)
        canvas.cell(
            box.inset(1.5), _LOOKS[state], text, Font(mono=True, faint=state == "unwritten")
        )
        if i % every == 0:
            canvas.label(box.centre, box.bottom + 7, str(start + i), TICK)
    x, noted = first.x, False
    for origin, run in groupby(map(contents.origin, range(start, start + len(texts)))):
        room = len(list(run)) * first.width
        if origin:
            canvas.bracket(x + 2, x + room - 2, first.bottom + 13, STALE.colour)
            note = f"left by {origin}" if NOTE.width(f"left by {origin}") < room else origin
            canvas.text(x + room / 2, first.bottom + 27, note, NOTE, "middle", room)
        x, noted = x + room, noted or bool(origin)
    return noted


def _draw_summary(canvas: Canvas, contents: Contents, tally: Any) -> None:
    """A bar for the whole buffer, and under it the elements at its ends and first boundary."""
    bar = Box(LEFT, canvas.y, SPAN, 18)
    _draw_bar(canvas, bar, tally)
    runs, width = _excerpts(contents)
    x, y, noted = float(LEFT), bar.bottom + 16, False
    spare = (SPAN - width * sum(len(texts) for _, texts in runs)) / max(len(runs) - 1, 1)
    for start, texts in runs:
        end = x + len(texts) * width
        left, right = (
            LEFT + SPAN * index / contents.count for index in (start, start + len(texts))
        )
        canvas.path(
            f"M{left:.1f} {bar.bottom}L{x + 2:.1f} {y}M{right:.1f} {bar.bottom}L{end - 2:.1f} {y}",
            opacity=0.3,
        )
        noted |= _draw_run(canvas, contents, start, texts, Box(x, y, width, _HEIGHT))
        if start + len(texts) < contents.count:
            canvas.text(end + spare / 2, y + _HEIGHT / 2, "…", BODY, "middle")
        x = end + spare
    canvas.y = y + _HEIGHT + (40 if noted else 18)


def _draw_bar(canvas: Canvas, bar: Box, tally: Any) -> None:
    """A stretch with mixed states is split in height, so one unwritten element still shows."""
    if tally is None:
        canvas.box(bar, PLAIN)
        return
    x, step = bar.x, bar.width / len(tally)
    for present, run in groupby(tuple(counts) for counts in (tally > 0).tolist()):
        width = len(list(run)) * step
        states = [state for state, here in zip(STATES, present, strict=True) if here]
        height = bar.height / len(states)
        for level, state in enumerate(states):
            canvas.box(Box(x, bar.y + level * height, width, height), _LOOKS[state], 0)
        x += width


def _excerpts(contents: Contents) -> tuple[list[tuple[int, list[str]]], float]:
    """The longest runs that fit in one row, and the width of their cells."""
    count, change = contents.count, contents.first_change()
    for length in (6, 5, 4, 3, 2, 1):
        length = min(length, count // 2)
        starts = [0, count - length]
        if change and length < change < count - length:
            starts.insert(1, min(max(change - length // 2, length), count - 2 * length))
        runs = [(start, _texts(contents, start, start + length)) for start in starts]
        width = _cell_width(text for _, texts in runs for text in texts)
        width = max(width, TICK.width(str(count)) + 8)
        if len(runs) * (length * width + _ELLIPSIS) <= SPAN + _ELLIPSIS:
            break
    return runs, width


def values(
    rows: Mapping[str, Iterable[Any]],
    columns: Iterable[str] | None = None,
    title: str | None = None,
) -> Picture:
    """Rows or matrices of host values. Those that differ from the first are marked."""
    for label, given in rows.items():
        if not np.iterable(given):
            raise TypeError(
                f"{label} is no row or matrix of host values: put a single value in a list, and "
                "take a Buffer's with to_numpy()"
            )
    table = {str(label): list(row) for label, row in rows.items()}
    if any(row and isinstance(row[0], np.ndarray | list) for row in table.values()):
        arrays = {label: _matrix_of(label, row) for label, row in table.items()}
        return draw_differences(arrays, _PRINTS_ALIKE, 0, title)
    canvas = Canvas(title)
    reference = next(iter(table.values()), [])
    longest = max(map(len, table.values()), default=0)
    heads = [str(head) for head in (range(longest) if columns is None else columns)]
    x = LEFT + min(max(map(BODY.width, table), default=0), SPAN / 3) + 12
    wrong = {label: _differences(row, reference) for label, row in table.items()}
    shown, width = _window(table, heads, min(set().union(*wrong.values()), default=0), RIGHT - x)
    for i, index in enumerate(shown):
        head = heads[index] if index < len(heads) else ""
        canvas.text(x + (i + 0.5) * width, canvas.y + 6, head, NOTE, "middle", width)
    canvas.y += 16
    for label, row in table.items():
        canvas.text(x - 10, canvas.y + _HEIGHT / 2, label, BODY, "end", x - LEFT - 10)
        for i, index in enumerate(shown[: max(0, len(row) - shown.start)]):
            look = PLAIN if row is reference else FAULT if index in wrong[label] else GOOD
            canvas.cell(
                Box(x + i * width, canvas.y, width, _HEIGHT).inset(1.5),
                look,
                words.number(row[index]),
            )
        canvas.y += _HEIGHT + 2
    if len(shown) < longest:
        canvas.paragraph(f"Columns {shown.start:,} to {shown.stop - 1:,} of {longest:,}", NOTE)
    for label, row in table.items():
        if wrong[label] and len(shown) < longest == len(row) == len(reference):
            comparison = Comparison(np.array(row), np.array(reference), _PRINTS_ALIKE, 0)
            canvas.wrapped(f"{label}: {comparison.extent}. {comparison.largest}", NOTE)
    if any(wrong.values()):
        canvas.legend([(FAULT, f"differs from {next(iter(table))}")])
    listed = (
        f"{label}: {' '.join(map(words.number, row[shown.start : shown.stop]))}."
        for label, row in table.items()
    )
    return canvas.finish(" ".join(listed))


def _matrix_of(label: str, rows: list[Any]) -> NDArray[Any]:
    try:
        return np.array(rows)
    except ValueError:
        raise UsageError(f"the rows of {label} differ in length") from None


def _differences(row: Sequence[Any], reference: Sequence[Any]) -> set[int]:
    """Values that print alike are alike, so NaN matches NaN and float32 matches its literal."""
    pairs = enumerate(zip(row, reference, strict=False))
    return {i for i, (a, b) in pairs if a != b and words.number(a) != words.number(b)}


def _window(
    table: Mapping[str, list[Any]], heads: Sequence[str], focus: int, room: float
) -> tuple[range, float]:
    """The columns that fit, with `focus` among them, and their width."""
    longest = max(map(len, table.values()), default=0)
    near = slice(max(0, focus - 16), focus + 16)
    width = _cell_width(
        [*heads[near], *(words.number(v) for row in table.values() for v in row[near])]
    )
    return matrix.around(focus, int(room // width), longest), width
