"""Lessons in a terminal. Every string goes through `plain`, so none is read as markup."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from pycumem._folding import Card, fold
from pycumem._words import printable
from pycumem.findings import Finding
from pycumem.lessons import record
from pycumem.profile import Profile
from pycumem.records import but_gaps, gap_lines

MAX_WIDTH = 104  # a line of code and its indent; longer lines of prose are hard to read
_OUR_LINE = re.compile(rf"(at )?{re.escape(os.path.dirname(record.__file__))}/\w+\.py:\d+")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, which here means that a fix was not proved."""
        self.quiet = True
        raise BrokenPipeError


def open_console() -> Console:
    console = _Console(markup=False, emoji=False, highlight=False)
    if hasattr(console.file, "reconfigure"):
        console.file.reconfigure(errors="replace")  # "µs" must not end the run in an ASCII locale
    console.width = min(console.width, MAX_WIDTH) if console.is_terminal else MAX_WIDTH
    return console


def plain(text: str, style: str = "") -> Text:
    """A line of a lesson's own file would mean nothing to its reader."""
    return Text(printable(_OUR_LINE.sub("in this lesson", text)), style)


def spell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(spell, value))
    if isinstance(value, float):
        return f"{value:g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def cell(value: object) -> Text:
    """A wrong value says so in words, for those who cannot see the colour."""
    if not isinstance(value, record.Judged):
        return plain(spell(value))
    if value.right:
        return plain(spell(value.value), "green")
    return plain(f"{spell(value.value)}  (wrong)", "bold red")


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        grid.add_column(plain(column), overflow="fold")
    for row in rows:
        grid.add_row(*map(cell, row))
    return grid


def finding(card: Card) -> Panel:
    found: Finding = card.finding
    text = plain(found.message)
    if found.hint:
        text.append("\n").append(plain(found.hint, "bold"))
    if card.followers:
        text.append("\n").append(plain("\n  ".join(card.follower_lines()), "dim"))
    title = plain(found.kind, "bold")
    return Panel(text, title=title, title_align="left", border_style="yellow", expand=False)


def block(part: record.Block) -> RenderableType:
    match part:
        case record.Prose(text):
            return plain(text)
        case record.Code(text, language):
            code = Syntax(printable(text), language, theme="ansi_dark", word_wrap=True)
            return Padding(code, (0, 0, 0, 2), expand=False)
        case record.Table(columns, rows):
            return Padding(table(columns, rows), (0, 0, 0, 2), expand=False)
        case Profile():
            heads, *rows = ([*row[:2], *row[3:5], row[6]] for row in part._table())
            costs = Padding(table(heads, rows), (0, 0, 1, 2), expand=False)
            return Group(costs, *map(plain, [part.advice, *part.notes]))
        case record.Findings([], gaps):
            clean = plain(f"No findings{but_gaps(gaps)}.", "green")
            return Group(clean, *map(plain, gap_lines(gaps)))
        case record.Findings(found):
            cards, leaks = fold(found)
            return Group(*map(finding, cards), *(plain(str(leak)) for leak in leaks))


def verdict(report: record.Report) -> Iterator[Text]:
    if report.error:
        yield plain(f"The lesson stopped early. {report.error}", "bold red")
        return
    if not report.reproduced:
        yield plain(
            "The pitfall did not show on this device in this run. CUDA does not promise that, so "
            "the code still needs its fix.",
            "bold yellow",
        )
    if not report.fixed:
        yield plain("The fix was not proved: see the proof above.", "bold red")


def lesson(report: record.Report, model: str) -> Group:
    heading = plain(f"{report.name}: {report.title}", "bold")
    parts: list[RenderableType] = [
        Rule(heading, align="left"),
        plain(f"on {report.device} ({model})\n", "dim"),
    ]
    for step in report.steps:
        parts.append(plain(step.title, "bold cyan"))
        for part in step.blocks:
            parts += [Padding(block(part), (0, 0, 0, 2), expand=False), Text()]
    for line in verdict(report):
        parts += [line, Text()]
    return Group(*parts)


def gist(step: record.Step) -> str:
    """With what the checker said in that step."""
    said = [part for part in step.blocks if isinstance(part, record.Findings)]
    kinds = dict.fromkeys(found.kind for part in said for found in part.findings)
    gaps = [gap for part in said for gap in part.gaps]
    if kinds:
        return f"{step.gist} The checker reports {' and '.join(kinds)}."
    return step.gist + f" No findings{but_gaps(gaps)}." * bool(said)


def brief(report: record.Report) -> Group:
    steps = Table.grid(padding=(0, 2))
    steps.add_column(no_wrap=True)
    steps.add_column(overflow="fold")
    for step in report.steps:
        if step.gist:
            steps.add_row(plain(step.title, "bold cyan"), plain(gist(step)))
    heading = plain(f"{report.name}: {report.title}", "bold")
    return Group(Rule(heading, align="left"), steps, *verdict(report), Text())


def summary(reports: Sequence[record.Report], device: str, model: str) -> Group:
    rows = (
        [
            report.name,
            "reproduced" if report.reproduced else "did not show",
            "proved" if report.fixed else "NOT PROVED",
            ", ".join(dict.fromkeys(found.kind for found in report.findings)) or "none",
        ]
        for report in reports
    )
    heading = plain(f"Summary, on {device} ({model})", "bold")
    return Group(Rule(heading, align="left"), table(["lesson", "pitfall", "fix", "findings"], rows))
