"""The record of one run of a lesson: plain data, from which the terminal and JSON are made."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pycumem as cm
from pycumem._words import series
from pycumem.records import Gap, gaps_beside

SURPRISE, CAUSE, FIX, PROOF, TRY_IT = "The surprise", "The cause", "The fix", "The proof", "Try it"
SEEDS = (1, 2, 3)


def listed(values: Iterable[float]) -> str:
    """As in "256, 512 and 768"."""
    return series([f"{value:,}" for value in values])


@dataclass(frozen=True)
class Prose:
    text: str


@dataclass(frozen=True)
class Code:
    text: str
    language: str


@dataclass(frozen=True)
class Judged:
    """A table cell that was compared with what a reader would expect."""

    value: object
    right: bool


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Findings:
    """What the checker said about one experiment. Saying nothing is a result too."""

    findings: Sequence[cm.Finding]
    gaps: Sequence[Gap] = ()


Block = Prose | Code | Table | Findings | cm.Profile


@dataclass
class Step:
    title: str
    blocks: list[Block] = field(default_factory=list)
    gist: str = ""  # a line or two that stand for all of it, with what was observed

    def say(self, text: str) -> None:
        self.blocks.append(Prose(text))

    def show_host(self, function: Callable[..., object]) -> None:
        """Quote the very function that the lesson runs, so that the two cannot drift apart."""
        self.blocks.append(Code(textwrap.dedent(inspect.getsource(function)).rstrip(), "python"))

    def show_kernel(self, name: str) -> None:
        """Quote a kernel of the catalog, from the device that is cheapest to open."""
        with cm.Device("cpu", check=False) as cpu:
            self.blocks.append(Code(cpu.kernels[name].definition, "cuda"))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.blocks.append(Table(columns, list(rows)))

    def compare(self, expected: object, observed: Mapping[str, object]) -> None:
        """Put each labelled result beside the one that a reader would expect."""
        self.table(
            ["", "expected", "observed"],
            ([label, expected, Judged(got, got == expected)] for label, got in observed.items()),
        )

    def show_findings(self, findings: Iterable[cm.Finding]) -> None:
        self.blocks.append(Findings(list(findings), gaps_beside(findings)))

    def show_profile(self, profile: cm.Profile) -> None:
        self.blocks.append(profile)

    def show_history(self, dev: cm.Device) -> None:
        self.table(
            ["event", "buffer", "kernel"],
            ([e.kind, e.buffer or ", ".join(e.buffers), e.kernel or ""] for e in dev.history),
        )


@dataclass
class Report:
    """What one lesson observed on one device."""

    name: str
    title: str
    device: str
    reproduced: bool = False
    fixed: bool = False
    error: str | None = None  # why the lesson could not finish
    observed: dict[str, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)

    def open(self, *, check: bool, heap_size: int | None = None) -> cm.Device:
        """A device with an empty allocator, so that no experiment inherits another's leftovers."""
        return cm.Device(
            self.device, check=check, on_finding="collect", fresh=True, heap_size=heap_size
        )

    def interleavings(self, *, check: bool) -> Iterator[tuple[str, cm.Device]]:
        """A label and an open device for each of a few runs, whose threads may meet differently.

        A GPU varies by itself, and the CPU device gets another schedule each time.
        """
        options: dict[str, Any] = {"check": check, "on_finding": "collect", "races": "all"}
        for seed in SEEDS:
            with cm.Device(self.device, schedule=seed if self.on_cpu else None, **options) as dev:
                yield f"{'schedule' if self.on_cpu else 'run'} {seed}", dev

    def explain_schedules(self, step: Step) -> None:
        if self.on_cpu:
            step.say(
                "A GPU may run threads in another order each time. Here a schedule, which is a "
                "seed, shuffles them."
            )

    def step(self, title: str) -> Step:
        self.steps.append(Step(title))
        return self.steps[-1]

    @property
    def on_cpu(self) -> bool:
        return self.device == "cpu"

    @property
    def findings(self) -> list[cm.Finding]:
        blocks = (block for step in self.steps for block in step.blocks)
        return [f for block in blocks if isinstance(block, Findings) for f in block.findings]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "title": self.title,
            "reproduced": self.reproduced,
            "fixed": self.fixed,
            "error": self.error,
            "observed": self.observed,
            "findings": [finding.to_dict() for finding in self.findings],
        }


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    steps: Sequence[Callable[[Report], None]]
    try_it: str

    def run(self, device: str) -> Report:
        """Take the steps on the named device. A failed call ends this lesson and no other."""
        report = Report(self.name, self.title, device)
        try:
            for step in self.steps:
                step(report)
        except (cm.Error, MemoryError) as error:
            report.fixed, report.error = False, f"{type(error).__name__}: {error}"
        else:
            report.step(TRY_IT).say(self.try_it)
        return report
