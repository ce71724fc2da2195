"""Running a reader's answer on a checked device, and saying what came of it."""

from __future__ import annotations

import html
import inspect
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NoReturn

import numpy as np

import pycumem as cm
from pycumem import _watchdog
from pycumem._comparison import ATOL, RTOL, Comparison, check_tolerance
from pycumem._words import for_terminal, plural, shape_words
from pycumem.profile import Profile, Profiles
from pycumem.records import but_gaps, read_records

SECONDS = 5  # of computing, for one answer
_OUR_LINE = re.compile(rf"at {re.escape(os.path.dirname(__file__) + os.sep)}\w+\.py:\d+")

Limit = float | Callable[..., float] | None


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer passed, so that a grader can `assert` it."""

    passed: bool
    reason: str
    findings: Sequence[cm.Finding] = ()
    _picture: str = ""  # of the wrong values, or of the profile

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
            f"{render.findings(self.findings) if self.findings else self._picture}"
        )


class WrongAnswerError(Exception):
    """Ends a check, with what to tell the reader."""

    def __init__(self, reason: str, picture: str = ""):
        super().__init__(reason)
        self.picture = picture


def judge(
    check: Callable[[cm.Device], str], seconds: float, heap_size: int | None = None
) -> Verdict:
    """`check` returns its praise, or raises."""
    with cm.Device(
        fresh=True, on_finding="collect", heap_size=heap_size, races="all", strict=True
    ) as dev:
        try:
            with _watchdog.limit(dev, seconds):
                praise = check(dev)
        except _watchdog.Endless:
            reason = f"It was stopped after {seconds:g} s. Look for a loop that never ends."
            return Verdict(False, reason, [*map(_without_our_lines, dev.findings[:1])])
        except (WrongAnswerError, cm.Error) as error:
            findings = [*map(_without_our_lines, dev.findings[:1])]
            return Verdict(False, str(error), findings, getattr(error, "picture", ""))
    clean = f"Its launches on {dev.name} had no findings{but_gaps(dev.gaps)}."
    return Verdict(True, " ".join([praise, clean, *(gap.message for gap in dev.gaps)]))


def _without_our_lines(finding: cm.Finding) -> cm.Finding:
    """The reader cannot change our files, so a finding must not point into them."""
    message = _OUR_LINE.sub("by this check", finding.message)
    if _OUR_LINE.fullmatch(f"at {finding.file}:{finding.line}"):
        return replace(finding, message=message, file=None, line=None, source=None)
    return replace(finding, message=message)


def expect(case: str, got: object, expected: object, rtol: float = 0, atol: float = 0) -> None:
    """Raises unless a Buffer or host values are as expected."""
    try:
        values = got.to_numpy() if isinstance(got, cm.Buffer) else np.asarray(got)
    except ValueError as error:
        if isinstance(error, cm.Error):
            raise
        raise WrongAnswerError(f"{case}, the result's rows differ in length.") from None
    wanted = np.asarray(expected)
    if not wanted.ndim and values.size == 1:
        values = values.reshape(())
    if values.shape != wanted.shape:
        told = f"shape {values.shape}, not {wanted.shape}" if values.ndim else f"the value {values}"
        raise WrongAnswerError(f"{case}, the result has {told}.")
    if (comparison := Comparison(values, wanted, rtol, atol)).count:
        from pycumem import render

        picture = render.compare(values, wanted, rtol=rtol, atol=atol) if values.ndim > 1 else ""
        raise WrongAnswerError(f"{case}, {comparison.extent}. {comparison.largest}", picture)


def require_no_findings(dev: cm.Device, case: str) -> None:
    if dev.findings:
        raise WrongAnswerError(f"{case}, the values are right, but only by luck.")


def make_check(
    launch: Callable[..., object],
    reference: Callable[..., object],
    inputs: Iterable[object],
    *,
    rtol: float = RTOL,
    atol: float = ATOL,
    timeout: float = SECONDS,
    max_sectors: Limit = None,
    max_passes: Limit = None,
    praise: str | None = None,
    advice: str = "",
) -> Callable[[Any], Verdict]:
    """Makes `check(answer)`, which tries an answer on each of `inputs` and returns a Verdict.

    An input is a tuple of arguments. `reference(*arguments)` gives the right result with NumPy.
    `launch(answer, dev, *arguments)` gets each array as a Buffer, runs the answer, and returns its
    result as a Buffer or as host values. Several results go in a tuple, or in a dict by name.
    `timeout` is the seconds of computing for all inputs together. `max_sectors` and `max_passes`
    limit one input's traffic in global and in shared memory: each is a number, or a function of
    the arguments. `advice` is added when an answer exceeds one of them.
    """
    check_tolerance(rtol, atol)
    if not timeout > 0:
        raise cm.UsageError(f"a timeout is a number of seconds above 0, not {timeout!r}")
    cases = [_Case(each if isinstance(each, tuple) else (each,), reference) for each in inputs]
    if not cases:
        raise cm.UsageError("a check needs at least one input")
    for case in cases if len({case.label for case in cases}) < len(cases) else ():
        case.label = case.spelt(with_arrays=True)
    limits = {"global": max_sectors, "shared": max_passes}
    for limit in limits.values():
        if not (limit is None or callable(limit) or (isinstance(limit, Real) and limit >= 0)):
            raise cm.UsageError(f"a limit on traffic is 0 or more, or a function, not {limit!r}")
    is_limited = max_sectors is not None or max_passes is not None

    def try_all(dev: cm.Device, answer: object) -> str:
        for case in cases:
            if is_limited:
                dev._take_profiles()
            case.compare(launch(answer, dev, *case.upload(dev)), rtol, atol)
            require_no_findings(dev, case.label)
            if is_limited:
                case.limit_traffic(dev, limits, advice)
        within = ", within the limit on traffic" * is_limited
        return praise or f"The results are right for {plural(len(cases), 'input')}{within}."

    def check(answer: object, /) -> Verdict:
        return judge(lambda dev: try_all(dev, answer), timeout)

    return check


class _Case:
    """One input. The reference runs at once, so that its own errors reach whoever wrote it."""

    def __init__(self, arguments: tuple[object, ...], reference: Callable[..., object]):
        self.arguments = _copies(arguments)
        self.names = _names(reference, len(arguments))
        self.label = self.spelt(with_arrays=False)
        self.expected = _named(reference(*_copies(arguments)))
        if any(each is None for each in self.expected.values()):
            raise cm.UsageError("the reference returned None: it must return the right result")

    def spelt(self, with_arrays: bool) -> str:
        """By its numbers, and by the shapes of its arrays if it has none or that is asked."""
        named = list(zip(self.names, self.arguments, strict=True))
        told = [f"{name} = {value}" for name, value in named if not isinstance(value, np.ndarray)]
        sizes = [f"{name} of {_size(a.shape)}" for name, a in named if isinstance(a, np.ndarray)]
        shapes = [each.shape for each in self.arguments if isinstance(each, np.ndarray)]
        if len(shapes) > 1 and len(set(shapes)) == 1:
            sizes = [_size(shapes[0]) + " each"]
        return (
            f"With {' and '.join(told + sizes if with_arrays else told or sizes) or 'no arguments'}"
        )

    def upload(self, dev: cm.Device) -> list[object]:
        return [
            dev.array(value, name=name) if isinstance(value, np.ndarray) else value
            for name, value in zip(self.names, self.arguments, strict=True)
        ]

    def compare(self, results: object, rtol: float, atol: float) -> None:
        got = {"": results} if "" in self.expected else _named(results)
        if got.keys() != self.expected.keys():
            raise WrongAnswerError(
                f"{self.label}, the results should be {', '.join(self.expected)}."
            )
        for name, expected in self.expected.items():
            case = f"{self.label}, a result differs. In {name}" if name else self.label
            expect(case, got[name], expected, rtol, atol)

    def limit_traffic(self, dev: cm.Device, limits: dict[str, Limit], advice: str) -> None:
        profiles = Profiles()
        for record in read_records(dev._take_profiles()):
            profiles.add(record)
        for each in profiles.values():
            if not each.complete:
                raise WrongAnswerError(f"{self.label}, its traffic is not known. {each.notes[0]}")
        for space, limit in limits.items():
            if limit is None:
                continue
            most = limit(*_copies(self.arguments)) if callable(limit) else limit
            counts = {p: p.sectors if space == "global" else p.passes for p in profiles.values()}
            if (total := sum(counts.values())) > most:
                self._refuse(space, total, most, max(counts, key=counts.__getitem__), advice)

    def _refuse(
        self, space: str, total: int, most: float, busiest: Profile, advice: str
    ) -> NoReturn:
        from pycumem import render

        unit = "sectors of global" if space == "global" else "passes through shared"
        raise WrongAnswerError(
            f"{self.label}, the values are right, but they took {total:,} {unit} memory, and "
            f"{int(most):,} would do. {advice}".rstrip(),
            render.profile(busiest),
        )


def _copies(arguments: Iterable[object]) -> list[object]:
    return [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]


def _size(shape: Sequence[int]) -> str:
    return "1 element" if tuple(shape) in ((), (1,)) else f"{shape_words(shape)} elements"


def _names(reference: Callable[..., object], count: int) -> list[str]:
    """Of its parameters. One of NumPy's own functions may not tell them."""
    parameters = inspect.signature(reference).parameters if inspect.isfunction(reference) else {}
    names = [name for name, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return [names[at] if at < len(names) else f"input{at + 1}" for at in range(count)]


def _named(results: object) -> dict[str, object]:
    if isinstance(results, tuple):
        return {f"result {number}": each for number, each in enumerate(results, start=1)}
    return results if isinstance(results, dict) else {"": results}
