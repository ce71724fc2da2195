"""Findings as HTML, alone or on a page. The tags carry the meaning, should styles be stripped."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence

from pycumem._folding import (
    MAX_LEAKS_SHOWN,
    Card,
    fold,
    has_second_line,
    headline,
    lesson_command,
    without_other_source,
)
from pycumem._sources import lines_of
from pycumem.profile import Profile
from pycumem.records import but_gaps, gap_lines, gaps_beside
from pycumem.render import words
from pycumem.render.addresses import memory_map
from pycumem.render.canvas import MONO, RED, SANS, WIDTH
from pycumem.render.closeup import closeup
from pycumem.render.costs import profile
from pycumem.render.picture import Picture, escape, frame
from pycumem.render.timeline import history as draw_history
from pycumem.render.words import field

_MAX_CARDS = 20  # in a notebook; a page has them all
_CONTEXT = 2  # source lines on each side
_MAX_LINE = 240
_CARD = (
    f"max-width:{WIDTH + 32}px;box-sizing:border-box;margin:8px 0;padding:10px 14px;"
    f"border:1px solid rgba(128,128,128,.35);border-left:4px solid {RED};border-radius:6px;"
    f"font:14px/1.45 {SANS};overflow-wrap:anywhere;text-align:left"
)
_LISTING = (
    "margin:8px 0;padding:6px 0;border-radius:4px;background:rgba(128,128,128,.1);color:inherit;"
    f"font:12.5px/1.5 {MONO};white-space:pre-wrap"
)
_QUIET = (
    f"max-width:{WIDTH + 32}px;margin:6px 0;font:13px/1.45 {SANS};opacity:.8;"
    "overflow-wrap:anywhere;text-align:left"
)
_COMMAND = f"font:13px {MONO}"
_MARKED = "display:inline-block;width:100%;background:rgba(229,72,77,.2)"
_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
</head>
<body style="max-width:{width}px;margin:24px auto;padding:0 12px;font:15px/1.45 {font}">
<h1 style="font-size:22px;overflow-wrap:anywhere">{title}</h1>
<p style="white-space:pre-wrap">{summary}</p>
{body}
</body>
</html>
"""


def finding(finding: object, regions: Iterable[object] = ()) -> Picture:
    """The message, the source with its line marked, a picture of the place, and the hint."""
    return card(Card(finding), regions)


def card(card: Card, regions: Iterable[object] = ()) -> Picture:
    """A finding, with the lesson that explains it and the findings that follow from it."""
    finding, lesson = card.finding, lesson_command(card.finding)
    first, *details = (field(finding, "message") or "").split("\n")
    source, marks = _source(finding), {field(finding, "line")}
    if has_second_line(finding):
        source = _source(finding, "other_") | source
        marks.add(field(finding, "other_line"))
        details = [without_other_source(finding, line) for line in details]
    marked = source.get(field(finding, "line"), "").strip()
    details = [line.strip() for line in details if not (marked and line.endswith(marked))]
    where = " in ".join(filter(None, [words.site(finding), field(finding, "kernel")]))
    hint = field(finding, "hint")
    parts = [
        f"<div><b>{escape(field(finding, 'kind'))}</b>",
        f' <span style="opacity:.75">at {escape(where)}</span></div>' if where else "</div>",
        *(f"<div>{escape(line)}</div>" for line in [first, *details]),
        _listing(source, marks),
        closeup(finding, regions) or "",
        f'<div style="margin-top:6px"><b>Hint:</b> {escape(hint)}</div>' if hint else "",
        f'<div><b>Lesson:</b> <span style="{_COMMAND}">{lesson}</span></div>' if lesson else "",
        quiet_list(card.follower_lines()),
    ]
    return frame(f'<div style="{_CARD}">{"".join(parts)}</div>')


def quiet_list(lines: Sequence[str]) -> str:
    """The first line introduces the rest."""
    if not lines:
        return ""
    items = "".join(f'<div style="padding-left:16px">{escape(line)}</div>' for line in lines[1:])
    return f'<div style="{_QUIET}"><div>{escape(lines[0])}</div>{items}</div>'


def leak_lines(leaks: Sequence[object], most: int = MAX_LEAKS_SHOWN) -> list[str]:
    if not leaks:
        return []
    hints = dict.fromkeys(filter(None, (field(leak, "hint") for leak in leaks)))
    lessons = {f"Lesson: {lesson}" for lesson in map(lesson_command, leaks) if lesson}
    lines = [": ".join(filter(None, [words.site(leak), headline(leak)])) for leak in leaks[:most]]
    more = [f"… and {len(leaks) - most:,} more."] if len(leaks) > most else []
    return [" ".join([f"{words.plural(len(leaks), 'leak')}.", *hints, *lessons]), *lines, *more]


def findings(findings: Iterable[object], regions: Iterable[object] = ()) -> Picture:
    records, regions = list(findings), list(regions)
    gaps = gaps_beside(findings)
    unchecked = "".join(f"<div>{escape(line)}</div>" for line in gap_lines(gaps))
    if not records:
        return frame(f"<div>{'' if gaps else '✓ '}No findings{but_gaps(gaps)}.</div>{unchecked}")
    cards, leaks = fold(records)
    parts: list[str] = [card(each, regions) for each in cards[:_MAX_CARDS]]
    if more := sum(1 + len(each.followers) for each in cards[_MAX_CARDS:]):
        parts.append(f"<div>… and {more:,} more.</div>")
    return frame("".join([*parts, quiet_list(leak_lines(leaks)), unchecked]))


def page(
    title: str,
    findings: Iterable[object],
    history: Iterable[object] = (),
    regions: Iterable[object] = (),
    summary: str = "",
    profiles: Iterable[Profile] = (),
) -> str:
    """One HTML document that needs no other file."""
    records, events, regions = list(findings), list(history), list(regions)
    if not summary:
        gaps = gaps_beside(findings)
        tally = (
            words.plural(len(records), "finding") if records else f"No findings{but_gaps(gaps)}."
        )
        summary = "\n".join([tally, *gap_lines(gaps)])
    cards, leaks = fold(records)
    parts = [card(each, regions) for each in cards]
    if leaks:
        parts.append(frame(quiet_list(leak_lines(leaks, len(leaks)))))
    parts += map(profile, profiles)
    if regions:
        parts.append(memory_map(regions, records))
    if events:
        parts.append(draw_history(events))
    return _PAGE.format(
        title=escape(title),
        summary=escape(summary),
        body="\n".join(f'<section style="margin:20px 0">{part}</section>' for part in parts),
        width=WIDTH + 32,
        font=SANS,
    )


def _source(finding: object, half: str = "") -> dict[int, str]:
    """Lines by number. The file gives context only while it agrees with the line recorded."""
    line, recorded = field(finding, f"{half}line"), field(finding, f"{half}source")
    if not line:
        return {}
    lines = lines_of(field(finding, "file") or "")
    if line <= len(lines) and recorded in (None, lines[line - 1].strip()):
        near = range(max(1, line - _CONTEXT), min(len(lines), line + _CONTEXT) + 1)
        numbered = ((number, lines[number - 1].rstrip().expandtabs(4)) for number in near)
        return {number: text for number, text in numbered if text or number == line}
    return {line: recorded.expandtabs(4)} if recorded else {}


def _listing(source: dict[int, str], marks: set[int]) -> str:
    if not source:
        return ""
    numbers, digits = sorted(source), len(str(max(source)))
    texts = textwrap.dedent("\n".join(source[number] for number in numbers)).split("\n")
    rows = []
    for previous, number, whole in zip([numbers[0], *numbers], numbers, texts, strict=False):
        text = escape(whole[:_MAX_LINE]) + "…" * (len(whole) > _MAX_LINE)
        if min(marks) <= previous < number - 1 < max(marks):
            rows.append(f'<span style="opacity:.75">   {"⋮":>{digits}}</span>')
        if number in marks:
            rows.append(f'<b style="{_MARKED}"> &gt; {number:{digits}} | {text}</b>')
        else:
            rows.append(f'<span style="opacity:.75">   {number:{digits}} | {text}</span>')
    listing = "\n".join(rows)
    return f'<pre style="{_LISTING}">{listing}</pre>'
