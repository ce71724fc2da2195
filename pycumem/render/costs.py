"""A profile: the kernel's source with each line's costs in the margin, and its worst request."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from pycumem._costs import SECTOR, Cost
from pycumem._words import position
from pycumem.profile import Profile
from pycumem.render import warps
from pycumem.render.banks import draw_passes
from pycumem.render.canvas import (
    BLUE,
    BODY,
    FAULT,
    GOOD,
    LEFT,
    MONO,
    NOTE,
    RED,
    SANS,
    SPAN,
    STRONG,
    Box,
    Canvas,
)
from pycumem.render.picture import Picture, escape, frame

_MAX_LINES = 60  # of a longer kernel, only those near an access are shown
_MAX_LINE = 240
_BAR = 36  # the width of the longest
_TEXT = f"font:13px/1.45 {SANS};text-align:left;overflow-wrap:anywhere"
_CELL = "display:table-cell;vertical-align:top;padding:0 6px;"
_FIGURES = f"{_CELL}white-space:nowrap;font:12px/19px {SANS};"
_SOURCE = f"{_CELL}white-space:pre-wrap;width:100%;font:12px/19px {MONO};"
_TERMS = (
    "A warp is 32 threads, or lanes, that make each request together. Global memory moves in "
    "sectors of 32 bytes, and shared memory in passes through its 32 banks."
)


def profile(profile: Profile, title: str | None = None) -> Picture:
    """The source with each line's costs, and the request that wastes most."""
    _require(profile)
    column = _column(profile, title or profile._title, _longest([profile]), is_narrow=False)
    return frame(column + _request(profile, "One request") + _quiet([_TERMS]))


def profiles(
    profiles: Mapping[str, Profile] | Iterable[Profile], title: str | None = None
) -> Picture:
    """Their totals on one scale, and then their sources side by side."""
    if isinstance(profiles, Profile):
        raise TypeError("profiles takes a list or a dict, as in render.profiles([one, other])")
    listed = list(profiles.values() if isinstance(profiles, Mapping) else profiles)
    for each in listed:
        _require(each)
    labels = (
        list(map(str, profiles)) if isinstance(profiles, Mapping) else [p.kernel for p in listed]
    )
    columns = [
        f'<div style="{_CELL}width:50%;padding:8px 14px 8px 0">'
        f"{_column(each, label, _longest(listed), is_narrow=True)}</div>"
        for label, each in zip(labels, listed, strict=True)
    ]
    rows = "".join(
        f'<div style="display:table-row">{"".join(columns[at : at + 2])}</div>'
        for at in range(0, len(columns), 2)
    )
    table = (
        f'<div style="display:table;table-layout:fixed;width:100%;max-width:1400px">{rows}</div>'
    )
    requests = (
        _request(each, f"{label}: one request") for label, each in zip(labels, listed, strict=True)
    )
    return Picture(
        _totals(labels, listed, title) + frame(table + "".join(requests) + _quiet([_TERMS]))
    )


def _require(profile: object) -> None:
    if not isinstance(profile, Profile):
        raise TypeError(f"expected a Profile, not {type(profile).__name__}")


def _longest(profiles: Sequence[Profile]) -> int:
    return max((cost.transactions for each in profiles for cost in each._costs), default=1)


def _totals(labels: Sequence[str], profiles: Sequence[Profile], title: str | None) -> Picture:
    canvas = Canvas(
        title or "Traffic of each kernel", "Fewer is faster. Global memory is by far the slower."
    )
    label_room = min(max(map(BODY.width, labels), default=0), 200) + 12
    room = (SPAN - label_room) / 2
    spaces = {
        "sectors of global memory": [(p.sectors, p.wasted_sectors) for p in profiles],
        "passes through shared memory": [(p.passes, p.bank_conflicts) for p in profiles],
    }
    for row, label in enumerate(labels):
        canvas.text(LEFT, canvas.y + 31 + 24 * row, label, BODY, room=label_room - 8)
    for column, (head, counts) in enumerate(spaces.items()):
        x, most = LEFT + label_room + column * room, max([1, *(total for total, _ in counts)])
        canvas.text(x, canvas.y + 8, head, STRONG)
        for row, (total, waste) in enumerate(counts):
            y, scale = canvas.y + 22 + 24 * row, (room - 120) / most
            useful = (total - waste) * scale
            if total:
                canvas.box(Box(x, y, max(useful, 1), 18), GOOD, 0)
            if waste:
                canvas.box(Box(x + useful, y, max(waste * scale, 1), 18), FAULT, 0)
            part = "" if profiles[row].complete else ", in part"
            canvas.text(x + total * scale + 6 * bool(total), y + 9, f"{total:,}{part}", BODY)
    canvas.y += 20 + 24 * len(labels)
    canvas.legend(
        [(GOOD, "needed for what the lanes asked"), (FAULT, "wasted, or added by bank conflicts")]
    )
    told = (f"{label}: {each._summary}." for label, each in zip(labels, profiles, strict=True))
    return canvas.finish(" ".join(told))


def _column(profile: Profile, title: str, longest: int, is_narrow: bool) -> str:
    summary = profile._summary
    parts = [
        f'<div style="font-size:14px"><b>{escape(title)}</b></div>',
        f"<div>{escape(summary[0].upper() + summary[1:])}.</div>",
        _listing(profile, longest, is_narrow),
        f'<div style="max-width:720px">{escape(profile.advice)}</div>',
        _quiet(profile.notes),
    ]
    return f'<div style="{_TEXT};max-width:1100px">{"".join(parts)}</div>'


def _quiet(lines: Iterable[str]) -> str:
    style = f"{_TEXT};font-size:12px;opacity:.75;max-width:720px"
    return "".join(f'<div style="{style}">{escape(line)}</div>' for line in lines)


def _lines(profile: Profile) -> dict[tuple[str, int], str]:
    """The kernel's own lines in order, and then the others that made accesses."""
    own: dict[tuple[str, int], str] = {}
    if known := profile._definition:
        texts = known["text"].expandtabs(4).split("\n")
        texts[1:] = textwrap.dedent("\n".join(texts[1:])).split("\n") if texts[1:] else []
        own = {(known["file"], known["line"] + at): text.rstrip() for at, text in enumerate(texts)}
    costly = {cost.key[:2]: cost.source for cost in profile._costs}
    if len(own) > _MAX_LINES:
        near = {(file, line + step) for file, line in costly for step in (-1, 0, 1)}
        own = {place: text for place, text in own.items() if place in near}
    return own | {place: text for place, text in costly.items() if place not in own}


def _bar(cost: Cost, longest: int) -> str:
    parts = ((cost.ideal, BLUE), (cost.waste, RED))
    bars = "".join(
        f'<span style="display:inline-block;height:9px;background:{colour};'
        f'width:{max(_BAR * count / longest, 1):.1f}px"></span>'
        for count, colour in parts
        if count
    )
    return f'<span style="display:inline-block;width:{_BAR + 6}px">{bars}</span>'


def _traffic(cost: Cost, longest: int) -> str:
    return f"{_bar(cost, longest)}{cost.space} {cost.access}: {cost.count(cost.transactions)}"


def _fault(words: str) -> str:
    return f"<b>{escape(words)}</b>" if words else '<span style="opacity:.6">none</span>'


def _margin(costs: Sequence[Cost], longest: int) -> list[str]:
    """The cells, each with a line for each cost."""
    columns = [
        [_traffic(cost, longest) for cost in costs],
        [_fault(cost.waste_words) for cost in costs],
        [_fault(cost.idle_words) for cost in costs],
    ]
    return ["".join(f"<div>{text}</div>" for text in column) for column in columns]


def _under(costs: Sequence[Cost], longest: int) -> str:
    """The same under the line, where there is no room for a margin."""
    lines = []
    for cost in costs:
        faults = [cost.waste_words, cost.idle_words and f"{cost.idle_words} of lanes idle"]
        lines.append(" · ".join([_traffic(cost, longest), *map(_fault, filter(None, faults))]))
    return "".join(
        f'<div style="font:12px/19px {SANS};text-indent:0">{line}</div>' for line in lines
    )


def _row(cells: Sequence[str], number: str, source: str, style: str, under: str = "") -> str:
    """Where a line of source is wrapped, the rest hangs under its start."""
    figures = "".join(f'<div style="{_FIGURES}">{cell}</div>' for cell in cells)
    text = escape(source[:_MAX_LINE]) + "…" * (len(source) > _MAX_LINE)
    hang = min(len(source) - len(source.lstrip()), 12) + 2
    indent = f"padding-left:{hang}ch;text-indent:-{hang}ch"
    return (
        f'<div style="display:table-row;{style}">{figures}'
        f'<div style="{_FIGURES}text-align:right;opacity:.6">{escape(number)}</div>'
        f'<div style="{_SOURCE}{indent}">{text}{under}</div></div>'
    )


def _listing(profile: Profile, longest: int, is_narrow: bool) -> str:
    lines, worst = _lines(profile), profile._worst
    if not lines:
        return ""
    by_line: dict[tuple[str, int], list[Cost]] = {}
    for cost in profile._costs:
        by_line.setdefault(cost.key[:2], []).append(cost)
    blank = [] if is_narrow else _margin([], longest)
    rows = [] if is_narrow else [_row(["traffic", "waste", "idle lanes"], "", "", "opacity:.75")]
    last = None
    for (file, line), text in lines.items():
        if last and last != (file, line - 1):
            rows.append(_row(blank, "⋮", os.path.basename(file) * (file != last[0]), "opacity:.75"))
        costs = by_line.get((file, line), [])
        tint = "229,72,77,.14" if worst and worst.key[:2] == (file, line) else "128,128,128,.12"
        style = f"background:rgba({tint})" if costs else ""
        source = text if line else "(the kernel has no line information)"
        if is_narrow:
            rows.append(_row([], str(line or ""), source, style, _under(costs, longest)))
        else:
            rows.append(_row(_margin(costs, longest), str(line or ""), source, style))
        last = file, line
    border = "border:1px solid rgba(128,128,128,.35)"
    return f'<div style="display:table;width:100%;margin:6px 0;{border}">{"".join(rows)}</div>'


def _request(profile: Profile, name: str) -> str:
    """The worst, if it wastes anything."""
    if not (cost := profile._worst) or not cost.waste:
        return ""
    sample, canvas = cost.sample, Canvas()
    where = f"warp {sample.warp} of block {position(sample.block)}"
    heading = name + f" at line {profile._place(cost)}" * bool(cost.line)
    canvas.heading(heading, f"{where} · {cost.count(sample.transactions)}", STRONG)
    if cost.space == "shared":
        canvas.paragraph(
            "Words of 4 bytes lie in 32 banks in turn. A bank gives one word in each pass.", NOTE
        )
        draw_passes(canvas, sample, cost.access == "atomic")
    else:
        canvas.paragraph(f"Global memory moves in whole sectors of {SECTOR} bytes.", NOTE)
        spans = {lane: range(at, at + sample.size) for lane, at in sample.addresses.items()}
        warps.draw_alone(canvas, spans)
    return canvas.finish(f"{heading}, by {where}: {cost.count(sample.transactions)}.")
