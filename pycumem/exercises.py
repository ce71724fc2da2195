"""The checks behind the notebooks' exercises.

Each runs the reader's answer on a new checked device, with several inputs, and returns a Verdict.
An answer passes only with the right values and no findings, so luck does not pass. Every launch is
examined whole and strictly for races, and an answer that never ends is stopped.
"""

from __future__ import annotations

import html
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

import pycumem as cm
from pycumem import _watchdog
from pycumem._words import for_terminal
from pycumem.records import but_gaps

if TYPE_CHECKING:
    from pycumem.run import Result

__all__ = [
    "Verdict",
    "barrier",
    "block_sums",
    "heap",
    "overrun",
    "persist",
    "race",
    "reuse",
    "scratch",
    "stale",
    "timing",
    "waits",
]

Answer = TypeVar("Answer")
Function = Callable[..., Any]
MIB = 1 << 20
MAX_SECONDS = 5  # of computing, for one answer


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer passed, so that a grader can `assert` it."""

    passed: bool
    reason: str
    findings: Sequence[cm.Finding] = ()

    def __bool__(self) -> bool:
        return self.passed

    @property
    def _label(self) -> str:
        return "Passed." if self.passed else "Not yet."

    def __repr__(self) -> str:
        return for_terminal("\n".join([f"{self._label} {self.reason}", *map(str, self.findings)]))

    def _repr_html_(self) -> str:
        from pycumem import render

        colour = "#0072b2" if self.passed else "#d55e00"
        return (
            f'<p style="border-left:4px solid {colour};padding:.4em .8em">'
            f"<strong>{self._label}</strong> {html.escape(self.reason)}</p>"
            f"{render.findings(self.findings) if self.findings else ''}"
        )


class _WrongAnswerError(Exception):
    """Ends a check, with what to tell the reader."""


def _judge(check: Callable[[cm.Device], str], heap_size: int | None = None) -> Verdict:
    with cm.Device(
        fresh=True, on_finding="collect", heap_size=heap_size, races="all", strict=True
    ) as dev:
        try:
            with _watchdog.limit(dev, MAX_SECONDS):
                praise = check(dev)
        except _watchdog.Endless:
            reason = f"It was stopped after {MAX_SECONDS:g} s. Look for a loop that never ends."
            return Verdict(False, reason, [*map(_without_our_lines, dev.findings[:1])])
        except (_WrongAnswerError, cm.Error) as error:
            return Verdict(False, str(error), [*map(_without_our_lines, dev.findings[:1])])
    clean = f"Its launches on {dev.name} had no findings{but_gaps(dev.gaps)}."
    return Verdict(True, " ".join([praise, clean, *(gap.message for gap in dev.gaps)]))


def _without_our_lines(finding: cm.Finding) -> cm.Finding:
    """The reader cannot change this file, so a finding must not point into it."""
    message = re.sub(rf"at {re.escape(__file__)}:\d+", "by this check", finding.message)
    if finding.file == __file__:
        return replace(finding, message=message, file=None, line=None, source=None)
    return replace(finding, message=message)


def _exercise(check: Callable[[cm.Device, Answer], str]) -> Callable[[Answer], Verdict]:
    def judge(answer: Answer, /) -> Verdict:
        return _judge(lambda dev: check(dev, answer))

    judge.__name__, judge.__doc__ = check.__name__, check.__doc__
    return judge


def _expect(dev: cm.Device, case: str, got: ArrayLike, expected: ArrayLike) -> None:
    try:
        got, expected = np.asarray(got), np.asarray(expected)
    except ValueError:
        raise _WrongAnswerError(f"{case}, the result's rows differ in length.") from None
    if got.shape != expected.shape:
        shapes = f"shape {got.shape}, not {expected.shape}" if got.ndim else f"the value {got}"
        raise _WrongAnswerError(f"{case}, the result has {shapes}.")
    if len(wrong := np.argwhere(got != expected)):
        first = tuple(wrong[0])
        raise _WrongAnswerError(
            f"{case}, {len(wrong):,} of {expected.size:,} values are wrong: the one at "
            f"[{', '.join(map(str, first))}] is {got[first]}, and should be {expected[first]}."
        )
    if dev.findings:
        raise _WrongAnswerError(f"{case}, the values are right, but only by luck.")


@_exercise
def reuse(dev: cm.Device, histogram: Function) -> str:
    """`histogram(dev, digits)` returns how often each of 0 to 9 occurs in a buffer of ints."""
    for call, n in enumerate((100, 1000, 7), start=1):
        digits = np.arange(n, dtype="int32") ** 2 % 10
        counts = histogram(dev, dev.array(digits, name="digits"))
        _expect(dev, f"In call {call}", counts, np.bincount(digits, minlength=10))
    return "Three calls in a row each counted from zero."


@_exercise
def persist(dev: cm.Device, try_factors: Function) -> str:
    """`try_factors(dev, data, factors)` returns data times each factor, and leaves data alone."""
    for n, factors in (4, [2, 3, 10]), (100, [5, 0, 7, 1]):
        values = np.arange(1, n + 1, dtype="float32")
        data = dev.array(values, name="data")
        rows = try_factors(dev, data, factors)
        _expect(dev, f"With factors {factors}", rows, np.outer(factors, values))
        _expect(dev, "In data, after the call", data.to_numpy(), values)
    return "Every launch started from the same data."


@_exercise
def timing(dev: cm.Device, time_doubling: Function) -> str:
    """`time_doubling(dev, data)` returns a Timing of 20 samples or more, and doubles data once."""
    values = np.arange(1, 257, dtype="float32")
    data = dev.array(values, name="data")
    result = time_doubling(dev, data)
    if not isinstance(result, cm.Timing) or len(result.samples) < 20:
        raise _WrongAnswerError("Return what launch.time returns, with at least 20 samples.")
    _expect(dev, "In data, after the timing", data.to_numpy(), 2 * values)
    if not result.restored:
        raise _WrongAnswerError("data ends up right, but each sample started from different data.")
    return f"{len(result.samples)} samples, and data was doubled once."


@_exercise
def stale(dev: cm.Device, add: Function) -> str:
    """`add(dev, a, b, c)` sets c to a + b, whatever their length."""
    for n in 512, 1000, 5, 2049:
        values = np.arange(n, dtype="float32")
        a, b = dev.array(values, name="a"), dev.array(values + n, name="b")
        c = dev.empty(n, "float32", name="c")
        add(dev, a, b, c)
        _expect(dev, f"With {n:,} elements", c.to_numpy(), 2 * values + n)
    return "Every element was written, and nothing beyond, at four lengths."


@_exercise
def overrun(dev: cm.Device, smooth: cm.Kernel) -> str:
    """`smooth(x, y, n)` sets y[i] to x[i - 1] + x[i] + x[i + 1], leaving out what x lacks."""
    for n in 128, 100, 1:
        values = np.arange(1, n + 1, dtype="float32")
        x, y = dev.array(values, name="x"), dev.empty(n, "float32", name="y")
        smooth[(n + 63) // 64, 64](x, y, n)
        _expect(dev, f"With n = {n}", y.to_numpy(), np.convolve(values, [1, 1, 1])[1:-1])
    return "Both ends are guarded, at three lengths."


def heap(heap_size: int, /) -> Verdict:
    """A heap of at most 32 MiB in which 10,000 threads can each hold 1,024 bytes at once."""

    def check(dev: cm.Device) -> str:
        failures = dev.zeros(1, "int32", name="failures")
        dev.kernels.heap_alloc[100, 100](failures, 1024, 1)
        size = f"{dev.heap_size / MIB:.1f} MiB"
        if nulls := failures.to_numpy().item():
            dev.findings.clear()  # one would give the answer away
            raise _WrongAnswerError(f"In {size}, {nulls:,} of 10,000 threads got null.")
        return f"All 10,000 allocations fit in {size}."

    if not 0 < heap_size <= 32 * MIB:
        return Verdict(False, f"Give a size in bytes up to 32 MiB, not {heap_size:,}.")
    return _judge(check, math.ceil(heap_size))


@_exercise
def scratch(dev: cm.Device, weigh: cm.Kernel) -> str:
    """`weigh(sums, scratch, n)` keeps n ints a thread in scratch, at 4 sectors per request."""
    for grid, block, n in (2, 64, 16), (3, 32, 40):
        threads = grid * block
        sums = dev.empty(threads, "int32", name="sums")
        space = dev.empty(threads * n, "int32", name="scratch")
        trace = weigh[grid, block].trace(sums, space, n)
        expected = (np.arange(threads)[:, None] + np.arange(n)[::-1]) @ np.arange(n)
        _expect(dev, f"With {threads} threads and n = {n}", sums.to_numpy(), expected)
        if not (trace.wrote(space).all() and trace.read(space).any()):
            raise _WrongAnswerError(
                "Each thread must keep its n values in its own part of scratch."
            )
        if trace.sectors_per_request > 4:
            raise _WrongAnswerError(
                f"The sums are right, but a request touches {trace.sectors_per_request:.1f} "
                "sectors. 4 are enough."
            )
    return "The sums are right, at 4 sectors per request."


@_exercise
def block_sums(dev: cm.Device, kernel: cm.Kernel) -> str:
    """`kernel(x, sums, n)`, in blocks of 64 threads, sets sums[b] to the sum of block b's x."""
    for n in 128, 100, 1:
        values, blocks = np.arange(1, n + 1, dtype="int32"), (n + 63) // 64
        x, sums = dev.array(values, name="x"), dev.empty(blocks, "int32", name="sums")
        kernel[blocks, 64](x, sums, n)
        _expect(dev, f"With n = {n}", sums.to_numpy(), np.add.reduceat(values, range(0, n, 64)))
    return "The sums are right, with full and partial blocks."


@_exercise
def race(dev: cm.Device, keep_positive: cm.Kernel) -> str:
    """`keep_positive(x, kept, count, n)` packs x's positive values into kept, in any order."""
    for n in 3, 100, 1000:
        values = (np.arange(n) * np.resize([1, 1, -1], n)).astype("int32")
        x, kept = dev.array(values, name="x"), dev.zeros(n, "int32", name="kept")
        count, positive = dev.zeros(1, "int32", name="count"), values[values > 0]
        keep_positive[(n + 63) // 64, 64](x, kept, count, n)
        if (counted := count.to_numpy().item()) != len(positive):
            raise _WrongAnswerError(f"With n = {n:,}, count is {counted}, not {len(positive)}.")
        packed = np.sort(kept.to_numpy()[: len(positive)])
        _expect(dev, f"In kept, sorted, with n = {n:,}", packed, positive)
    return "Every positive value got a place of its own."


@_exercise
def barrier(dev: cm.Device, rotate: cm.Kernel) -> str:
    """`rotate(x, steps)`, in one block of 64 threads, moves x left by one place `steps` times."""
    for steps in 1, 5, 0:
        values = np.arange(64, dtype="int32")
        x = dev.array(values, name="x")
        rotate[1, 64](x, steps)
        _expect(dev, f"With steps = {steps}", x.to_numpy(), np.roll(values, -steps))
    return "No thread wrote the ring while another was reading it."


def waits(result: Result) -> Verdict:
    """`result` is of a checked run of a program that should print the totals of four batches."""
    if not result.checked or result.ignored:
        return Verdict(False, "Run it with every check on.")
    if result.findings:
        return Verdict(
            False, "It has findings, though it may print the right totals.", result.findings
        )
    totals = [str(256 * batch) for batch in range(1, 5)]
    if (printed := result.stdout.split()) != totals or result.status:
        return Verdict(False, f"It should print {' '.join(totals)}, not {' '.join(printed)}.")
    return Verdict(True, "Each batch is waited for before its memory is used again.")
