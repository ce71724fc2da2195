"""The place that a finding points at, element by element, drawn from the finding alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pycumem.render import words
from pycumem.render.canvas import (
    BODY,
    CODE,
    EMPTY,
    FAULT,
    GOOD,
    LEFT,
    NAME,
    NOTE,
    PLAIN,
    SPAN,
    STALE,
    STRONG,
    Box,
    Canvas,
    Look,
)
from pycumem.render.misuse import draw_misuse
from pycumem.render.picture import Picture
from pycumem.render.race import draw_race
from pycumem.render.wait import draw_wait
from pycumem.render.words import field

_HEIGHT = 34
_SKIP = 24  # the width of an ellipsis
_BETWEEN = 8  # the space between stretches


_Cell = tuple[str | None, Look]


class _Stretch(NamedTuple):
    """Consecutive cells of one look, under one name. A text of None stands for many cells."""

    name: str
    detail: str
    cells: list[_Cell]


def closeup(finding: object, regions: Iterable[object] = ()) -> Picture | None:
    """None if the finding has no place to show."""
    kind = field(finding, "kind")
    placed = field(finding, "buffer_size") is not None and field(finding, "offset") is not None
    if kind == "data-race":
        return draw_race(finding)
    if kind == "barrier-misuse":
        return draw_misuse(finding)
    if kind == "missing-sync":
        return draw_wait(finding)
    if kind == "misaligned" and _address(finding) is not None and field(finding, "size"):
        return _misaligned(finding)
    if kind in ("null-pointer", "wild-pointer"):
        return _nowhere(finding)
    if kind == "out-of-bounds" and placed:
        return _both_ends(finding) if field(finding, "_ends") else _overrun(finding, regions)
    if kind in ("uninitialized-read", "unwritten-copy") and placed:
        return _unwritten(finding)
    if kind == "use-after-free" and placed and field(finding, "access"):
        return _freed(finding)
    return None


def _address(finding: object) -> int | None:
    address: int | None = field(finding, "address") or field(finding, "offset")
    return address


def _indexes(finding: object) -> tuple[int, int, int]:
    """The buffer's length, and the first and last elements that the finding covers."""
    step, offset = field(finding, "element_size") or 1, field(finding, "offset")
    last = offset + (field(finding, "run_size") or field(finding, "size") or 1) - 1
    return field(finding, "buffer_size") // step, offset // step, last // step


def _label(finding: object, element: int) -> str:
    """An element's index in the buffer's own shape."""
    index = []
    for extent in reversed((field(finding, "shape") or ())[1:]):
        element, inner = divmod(element, extent)
        index.append(inner)
    return words.brackets([element, *reversed(index)])


def _run(finding: object, indexes: range, look: Look, head: int, tail: int) -> list[_Cell]:
    """Cells for a range of elements, with all but `head` and `tail` of them left out."""
    if not indexes[head + tail + 1 :]:
        return [(_label(finding, element), look) for element in indexes]
    first = _run(finding, indexes[:head], look, head, 0)
    last = _run(finding, range(indexes.stop - tail, indexes.stop), look, 0, tail)
    return [*first, (None, look), *last]


def _around_fault(finding: object, look: Look) -> list[_Cell]:
    """Cells for the whole buffer, of which all but the one at fault have that look."""
    length, first, _ = _indexes(finding)
    return [
        *_run(finding, range(first), look, 1, 2),
        (_label(finding, first), FAULT),
        *_run(finding, range(first + 1, length), look, 2, 1),
    ]


def _own(finding: object, cells: list[_Cell], note: str = "") -> _Stretch:
    unit = "element" if (field(finding, "element_size") or 1) > 1 else "byte"
    unnamed = "heap block" if field(finding, "space") in ("heap", "host") else "array"
    shape = field(finding, "shape") or ()
    size = f"shape {tuple(shape)}" if len(shape) > 1 else words.plural(_indexes(finding)[0], unit)
    detail = note or size
    return _Stretch(field(finding, "buffer") or unnamed, detail, cells)


def _actor(finding: object) -> str:
    thread, block = field(finding, "thread"), field(finding, "block")
    if thread is None:
        return "the host"
    return f"thread {words.position(thread)}" + (
        f" of block {words.position(block)}" if block and any(block) else ""
    )


def _caption(finding: object) -> str:
    if field(finding, "space") == "host" and (field(finding, "size") or 0) > 1:
        first, size = field(finding, "offset"), field(finding, "size")
        return f"the host {words.verb(finding)} bytes {first:,} to {first + size - 1:,}"
    return f"{_actor(finding)} {words.verb(finding)} {words.element(finding)}"


def _overrun(finding: object, regions: Iterable[object]) -> Picture:
    length, first, last = _indexes(finding)
    if 0 <= first <= last < length:  # outside a view, yet inside its owner
        cells = _around_fault(finding, PLAIN)
        return _draw(
            [_own(finding, cells, "outside the view that the kernel was given")], _caption(finding)
        )
    landed = field(finding, "landed_in")
    name, detail = (landed, _landing(finding, regions)) if landed else ("", "in no buffer")
    if first < 0:
        between = _run(finding, range(first + 1, 0), EMPTY, 0, 1)
        own = _own(finding, _run(finding, range(length), GOOD, 3, 1))
        stretches = [
            _Stretch(name, detail, [(_label(finding, first), FAULT)]),
            _Stretch("", "", between),
            own,
        ]
    else:
        hit = max(first, length)
        own = _own(finding, _run(finding, range(length), GOOD, 2, 3))
        beyond = [(_label(finding, hit), FAULT), ("", PLAIN if landed else EMPTY), (None, PLAIN)]
        stretches = [
            own,
            _Stretch("", "", _run(finding, range(length, hit), EMPTY, 1, 0)),
            _Stretch(name, detail, beyond),
        ]
    return _draw(stretches, _caption(finding), source=own)


def _both_ends(finding: object) -> Picture:
    length, step = _indexes(finding)[0], field(finding, "element_size") or 1
    before, past = (offset // step for offset in field(finding, "_ends"))
    left = _run(finding, range(before + 1, 0), EMPTY, 0, 1)
    right = _run(finding, range(length, past), EMPTY, 1, 0)
    stretches = [
        _Stretch("", "before the start", [(_label(finding, before), FAULT), *left]),
        _own(finding, _run(finding, range(length), GOOD, 2, 2)),
        _Stretch("", "past the end", [*right, (_label(finding, past), FAULT)]),
    ]
    return _draw(stretches, f"the kernel {words.verb(finding)} beyond both ends", is_split=True)


def _landing(finding: object, regions: Iterable[object]) -> str:
    """Where in the other buffer the access fell, if the regions tell."""
    for region in regions:
        offset = (field(finding, "address") or 0) - field(region, "address")
        is_named = field(region, "name") == field(finding, "landed_in")
        if is_named and 0 <= offset < field(region, "nbytes"):
            return f"at its byte {offset:,}" if offset else "at its first byte"
    return "another buffer"


def _unwritten(finding: object) -> Picture:
    length, first, last = _indexes(finding)
    origin = field(finding, "origin")
    look = STALE if origin else EMPTY
    last = min(last, length - 1)
    note = f"left by {origin}" if origin else "never written"
    before, after = (
        _run(finding, range(first), PLAIN, 1, 2),
        _run(finding, range(last + 1, length), PLAIN, 1, 1),
    )
    own = _own(finding, [*before, *_run(finding, range(first, last + 1), look, 2, 1), *after])
    copied = field(finding, "kind") == "unwritten-copy"
    caption = (
        "copied to the host, but never written"
        if copied
        else f"{_caption(finding)}, which nothing wrote"
    )
    if 0 < (field(finding, "run_size") or 0) < (field(finding, "size") or 0):
        caption = f"the first of several parts {caption}"
    return _draw([own], caption, target=look, legend=[(look, note)])


def _freed(finding: object) -> Picture:
    cells = _around_fault(finding, EMPTY)
    return _draw([_own(finding, cells, "already freed")], _caption(finding))


def _nowhere(finding: object) -> Picture:
    address = field(finding, "address") or 0
    null = field(finding, "kind") == "null-pointer"
    cells: list[_Cell] = [(None, EMPTY), (f"{address:#x}", FAULT), (None, EMPTY)]
    detail = "no memory is here" if null else "in no allocation of this device"
    stretch = _Stretch("null" if null else "", detail, cells[null and not address :])
    return _draw([stretch], f"{_actor(finding)} {words.verb(finding)} address {address:#x}")


def _misaligned(finding: object) -> Picture:
    size = min(field(finding, "size"), 16)
    skew = (_address(finding) or 0) % size
    base = (field(finding, "offset") or skew) - skew
    stretches = [
        _Stretch(
            "",
            f"{size} aligned bytes",
            [
                ("" if size > 8 else str(base + i), FAULT if skew <= i < skew + size else PLAIN)
                for i in range(start, start + size)
            ],
        )
        for start in (0, size)
    ]
    caption = f"{_actor(finding)} {words.verb(finding)} {size} bytes across a {size}-byte boundary"
    return _draw(stretches, caption)


def _draw(
    stretches: Sequence[_Stretch],
    caption: str,
    target: Look = FAULT,
    source: _Stretch | None = None,
    legend: Sequence[tuple[Look, str]] = (),
    is_split: bool = False,
) -> Picture:
    """An arrow points at the cells that look like `target`, from `source` or from the caption.

    If they are split, each gets an arrow of its own.
    """
    canvas = Canvas()
    stretches = [stretch for stretch in stretches if stretch.cells]
    width = _cell_width(stretches)
    x, y = float(LEFT), canvas.y + (58 if source else 42)
    hits, start = [], None
    for stretch in stretches:
        boxes = _draw_stretch(canvas, stretch, Box(x, y, width, _HEIGHT))
        hits += [box for box, (_, look) in zip(boxes, stretch.cells, strict=True) if look == target]
        start = boxes[0].centre if stretch is source else start
        x = boxes[-1].right + _BETWEEN
    end = (hits[0].x + hits[-1].right) / 2 if hits else LEFT
    if start is None:
        for tip in [hit.centre for hit in hits] if is_split else [end]:
            canvas.pointer(tip, y)
    else:
        canvas.arrow(start, end, y, 36)
    canvas.label(end if start is None else (start + end) / 2, canvas.y + 8, caption, STRONG)
    canvas.y = y + _HEIGHT + 12 + 16 * max(bool(s.name) + bool(s.detail) for s in stretches)
    if legend:
        canvas.legend(legend)
    return canvas.finish(caption + ".")


def _cell_width(stretches: Sequence[_Stretch]) -> float:
    texts = [text for stretch in stretches for text, _ in stretch.cells]
    shown = [text for text in texts if text is not None]
    room = SPAN - _SKIP * (len(texts) - len(shown)) - _BETWEEN * len(stretches)
    return min(max(max(map(CODE.width, shown), default=0) + 16, 56), room / max(len(shown), 1))


def _draw_stretch(canvas: Canvas, stretch: _Stretch, cell: Box) -> list[Box]:
    boxes: list[Box] = []
    for text, look in stretch.cells:
        box = cell._replace(x=boxes[-1].right if boxes else cell.x)
        if text is None:
            box = box._replace(width=_SKIP)
            canvas.text(box.centre, box.middle, "…", BODY, "middle")
        else:
            canvas.cell(box.inset(1.5), look, text)
        boxes.append(box)
    left, right, y = boxes[0].x + 2, boxes[-1].right - 2, cell.bottom + 20
    if stretch.name or stretch.detail:
        canvas.bracket(left, right, cell.bottom + 3)
    if stretch.name:
        canvas.label((left + right) / 2, y, NAME.fit(stretch.name, max(right - left, 110)), NAME)
    if stretch.detail:
        canvas.label((left + right) / 2, y + 16 * bool(stretch.name), stretch.detail, NOTE)
    return boxes
