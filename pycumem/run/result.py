"""How a run went, and its report as text, JSON and HTML."""

from __future__ import annotations

import dataclasses
import itertools
import signal
import textwrap
from typing import Any

from pycumem._folding import (
    MAX_LEAKS_SHOWN,
    Card,
    fold,
    has_second_line,
    lesson_command,
    without_other_source,
)
from pycumem._words import for_terminal, plural, printable
from pycumem.errors import Error
from pycumem.findings import Finding, Findings
from pycumem.profile import Profiles
from pycumem.records import Gap, History, MemoryMap, but_gaps, gap_lines

KINDS = (
    "out-of-bounds", "use-after-free", "invalid-free", "leak", "uninitialized-read",
    "unwritten-copy", "null-pointer", "wild-pointer", "misaligned", "assertion", "api-error",
    "data-race", "barrier-misuse", "missing-sync",
)  # fmt: skip
HAS_FINDINGS, CANNOT_RUN, TIMED_OUT, KILLED = 1, 2, 124, 128
MAX_SHOWN, MAX_CALLERS_SHOWN = 20, 3


class BuildError(Error):
    """There is no program to run, for the reason in the message."""

    def __init__(self, message: str, outcome: str = "build-error"):
        super().__init__(message)
        self.outcome = outcome


def quote(line: int | None, source: str | None) -> list[str]:
    return [f"  {line:4} | {source[:200]}"] if line and source else []


@dataclasses.dataclass
class Sighting:
    """A finding, the host's call that first met it, and how often it came again."""

    finding: Finding
    callers: list[tuple[str, int]]  # innermost first
    in_launch: bool
    repeats: int = 0
    later_count: int = 0

    @property
    def total(self) -> Finding:
        count = self.finding.count
        return dataclasses.replace(self.finding, count=count and count + self.later_count)

    @property
    def described(self) -> Finding:
        """The total, with the context among its details."""
        finding, context = self.total, self.context()
        return dataclasses.replace(
            finding,
            message="\n".join([finding.message, *context]),
            _details="\n".join(filter(None, [finding._details, *context])),
        )

    def context(self) -> list[str]:
        """What only the whole run knows: the calls that led here, and the repeats."""
        here = (self.finding.file, self.finding.line)
        outer = [site for site, _ in itertools.groupby(self.callers) if site != here]
        path = ", from ".join(
            f"line {line}" if file == self.finding.file else f"{file}:{line}"
            for file, line in outer[:MAX_CALLERS_SHOWN]
        )
        verb = "Launched at" if self.in_launch and here not in self.callers else "Called from"
        unit = "launch" if self.in_launch else "call"
        again = f"The same happened in {plural(self.repeats, f'later {unit}')}."
        return [*([f"{verb} {path}."] if path else []), *([again] if self.repeats else [])]


def _headline(finding: Finding) -> str:
    place = f"{printable(finding.file, '')}:{finding.line}: " if finding.file else ""
    return f"{place}{finding.kind}: {finding._headline}"


def _quotes(finding: Finding) -> tuple[list[str], str]:
    """The finding's line and its other half's, in order; and the details, less what those show."""
    own = quote(finding.line, finding.source)
    if not has_second_line(finding):
        return own, finding._details
    other = quote(finding.other_line, finding.other_source)
    details = without_other_source(finding, finding._details)
    is_later = (finding.other_line or 0) > (finding.line or 0)
    return own + other if is_later else other + own, details


def _card(card: Card) -> str:
    finding: Finding = card.finding
    lesson = lesson_command(finding)
    quotes, details = _quotes(finding)
    body = [
        details,
        finding.hint and f"Hint: {finding.hint}",
        lesson and f"Lesson: {lesson}",
        "\n  ".join(card.follower_lines()),
    ]
    indented = textwrap.indent("\n".join(filter(None, body)), "  ")
    lines = [_headline(finding), *quotes, indented]
    return "\n".join(filter(None, lines))


def _leak_list(leaks: list[Finding]) -> str:
    lines = [_headline(leak) for leak in leaks[:MAX_LEAKS_SHOWN]]
    if more := len(leaks) - len(lines):
        lines.append(f"... and {plural(more, 'more leak')}.")
    hints = dict.fromkeys(leak.hint for leak in leaks if leak.hint)
    advice = f"  {' '.join(hints)} --ignore leak hides leaks."
    return "\n".join([*lines, advice]) if leaks else ""


@dataclasses.dataclass
class Result:
    """How a run went. docs/run.md lists the members that are public."""

    title: str
    device: str | None
    checked: bool
    outcome: str = "finished"  # or crashed, timeout, build-error, unsupported
    exit_status: int | None = None  # the program's own
    signal: int | None = None  # that ended it
    stdout: str = ""  # these two are empty unless they were captured
    stderr: str = ""
    history: History = dataclasses.field(default_factory=History, repr=False)
    memory_map: MemoryMap = dataclasses.field(default_factory=MemoryMap, repr=False)
    sightings: list[Sighting] = dataclasses.field(default_factory=list, repr=False)
    ignored: int = 0
    launches: int | None = None
    warnings: str = ""  # the compiler's
    notes: list[str] = dataclasses.field(default_factory=list)
    ending: str = ""  # why it did not finish
    gaps: list[Gap] = dataclasses.field(default_factory=list)
    optimised: bool = False  # its kernels were built without --debug
    skips_races: bool = False
    is_profiled: bool = False
    profiles: Profiles = dataclasses.field(default_factory=Profiles, repr=False)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """A pickle from an earlier version has no gaps and no profiles."""
        vars(self).update({"gaps": [], "profiles": Profiles(), **fields})

    @property
    def findings(self) -> Findings:
        """In the order in which they first occurred, but leaks last."""
        findings = Findings(sighting.total for sighting in self.sightings)
        findings._gaps = self.gaps
        return findings

    @property
    def status(self) -> int:
        """What the command exits with."""
        if self.outcome in ("build-error", "unsupported"):
            return CANNOT_RUN
        if self.outcome == "timeout":
            return TIMED_OUT
        if self.sightings:
            return HAS_FINDINGS
        return KILLED + self.signal if self.signal else self.exit_status or 0

    @property
    def signal_name(self) -> str:
        return (signal.strsignal(self.signal or 0) or f"signal {self.signal}").lower()

    @property
    def summary(self) -> str:
        if self.outcome == "build-error":
            return f"pycumem: {self.title} could not be built."
        if self.outcome == "unsupported" and not self.sightings:
            return f"pycumem: {self.title} cannot be run here."
        end = {
            "finished": f"exited with status {self.exit_status}",
            "crashed": f"died ({self.signal_name})" if self.signal else "",
            "timeout": "timed out",
            "unsupported": "was stopped at something unsupported",
        }[self.outcome]
        after = "" if self.launches is None else f" after {plural(self.launches, 'launch')}"
        where = f" on {self.device}" if self.device else ""  # it ended before its first call
        summary = f"pycumem: {self._tally()}; {self.title} {end}{after}{where}."
        if self.checked and self.optimised and self.launches and not self.sightings:
            summary += " --debug also checks accesses that the optimiser deleted."
        return summary

    def _tally(self) -> str:
        if not self.checked:
            return "not checked"
        kinds = ", ".join(dict.fromkeys(sighting.finding.kind for sighting in self.sightings))
        tally = f"{plural(len(self.sightings), 'finding')} ({kinds})" if kinds else "no findings"
        tally += f", {self.ignored:,} ignored" if self.ignored else ""
        tally += " (races were not looked for)" if self.skips_races and not kinds else ""
        if kinds and self.gaps:
            return f"{tally} and {plural(len(self.gaps), 'gap')}"
        return tally + but_gaps(self.gaps)

    @property
    def _described(self) -> list[Finding]:
        return [sighting.described for sighting in self.sightings]

    def report(self) -> str:
        """Everything that there is to say, ending with the summary's one line."""
        cards, leaks = fold(self._described)
        faults = [_card(card) for card in cards[:MAX_SHOWN]]
        if more := sum(1 + len(card.followers) for card in cards[MAX_SHOWN:]):
            faults.append(f"... and {plural(more, 'more finding')}; --json has them all.")
        profiles = [f"profile of {profile}" for profile in self.profiles.values()]
        if self.is_profiled and not profiles and self.outcome == "finished":
            profiles = ["profile: no kernel was launched under the checker."]
        parts = [self.warnings, *profiles, *faults, *self.notes, self.ending, _leak_list(leaks)]
        parts += ["\n".join(gap_lines(self.gaps)), self.summary]
        return for_terminal("\n\n".join(filter(None, parts)) + "\n")

    def to_dict(self) -> dict[str, Any]:
        profiles = [profile.to_dict() for profile in self.profiles.values()]
        return {
            "schema": 1,
            "device": self.device,
            "outcome": self.outcome,
            "exit_status": self.exit_status,
            "findings": [finding.to_dict() for finding in self.findings],
            "gaps": [dataclasses.asdict(gap) for gap in self.gaps],
            **({"profiles": profiles} if self.is_profiled else {}),
        }

    def html(self) -> str:
        """One page that needs no other file."""
        from pycumem import render

        remarks = [self.summary, *map(str, self.gaps), *self.notes, self.ending]
        summary = "\n".join(filter(None, remarks))
        records = self._described, self.history, self.memory_map
        return render.page(self.title, *records, summary, profiles=self.profiles.values())

    def __repr__(self) -> str:
        return for_terminal(f"<{self.summary}>")
