"""The checks behind the notebooks' exercises, and `make_check` for exercises of your own.

Each runs the reader's answer on a new checked device, with several inputs, and returns a Verdict.
An answer passes only with the right values and no findings, so luck does not pass. Every launch is
examined whole and strictly for races, and an answer that never ends is stopped.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import pycumem as cm
from pycumem import _judging
from pycumem._judging import Verdict, WrongAnswerError, make_check

if TYPE_CHECKING:
    from pycumem.run import Result

__all__ = [
    "Verdict",
    "barrier",
    "block_sums",
    "heap",
    "make_check",
    "overrun",
    "persist",
    "race",
    "reuse",
    "scratch",
    "stale",
    "tiles",
    "timing",
    "waits",
    "why",
]

Function = Callable[..., Any]
Check = Callable[[Any], Verdict]
MIB = 1 << 20
MAX_SECONDS = _judging.SECONDS


def _exercise(
    reference: Function, inputs: Iterable[object], praise: str, **limits: Any
) -> Callable[[Function], Check]:
    """Turns a launch into the check of the same name. All values here are exact."""

    def decorate(launch: Function) -> Check:
        def check(answer: object, /) -> Verdict:
            options = {"rtol": 0, "atol": 0, "timeout": MAX_SECONDS, "praise": praise, **limits}
            return make_check(launch, reference, inputs, **options)(answer)

        check.__name__, check.__doc__ = launch.__name__, launch.__doc__
        return check

    return decorate


def _counting(n: int, dtype: str) -> NDArray[Any]:
    return np.arange(1, n + 1, dtype=dtype)


def _matrix(n: int, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).integers(0, 10, (n, n)).astype(np.float32)


@_exercise(
    lambda digits: np.bincount(digits, minlength=10),
    [np.arange(n, dtype="int32") ** 2 % 10 for n in (100, 1000, 7)],
    "Three calls in a row each counted from zero.",
)
def reuse(histogram: Function, dev: cm.Device, digits: cm.Buffer) -> object:
    """`histogram(dev, digits)` returns how often each of 0 to 9 occurs in a buffer of ints."""
    return histogram(dev, digits)


@_exercise(
    lambda data, factors: {"the rows": np.outer(factors, data), "data, after the call": data},
    [(_counting(4, "float32"), [2, 3, 10]), (_counting(100, "float32"), [5, 0, 7, 1])],
    "Every launch started from the same data.",
)
def persist(try_factors: Function, dev: cm.Device, data: cm.Buffer, factors: list[int]) -> object:
    """`try_factors(dev, data, factors)` returns data times each factor, and leaves data alone."""
    return {"the rows": try_factors(dev, data, [*factors]), "data, after the call": data}


@_exercise(
    lambda data: {"data, after the timing": 2 * data},
    [_counting(256, "float32")],
    "It took 20 samples or more, and data was doubled once.",
)
def timing(time_doubling: Function, dev: cm.Device, data: cm.Buffer) -> object:
    """`time_doubling(dev, data)` returns a Timing of 20 samples or more, and doubles data once."""
    doubled = 2 * data.to_numpy()
    result = time_doubling(dev, data)
    if not isinstance(result, cm.Timing) or len(result.samples) < 20:
        raise WrongAnswerError("Return what launch.time returns, with at least 20 samples.")
    if (wrong := np.flatnonzero((after := data.to_numpy()) != doubled)).size:
        at = wrong[0]
        raise WrongAnswerError(
            f"After the timing, {wrong.size} of {len(after)} values are wrong. For one, data[{at}] "
            f"is {after[at]}, and should be {doubled[at]}."
        )
    if not result.restored and np.array_equal(data.to_numpy(), doubled):
        raise WrongAnswerError("data ends up right, but each sample started from different data.")
    return {"data, after the timing": data}


@_exercise(
    lambda a, b: a + b,
    [(_counting(n, "float32"), _counting(n, "float32") + n) for n in (512, 1000, 5, 2049)],
    "Every element was written, and nothing beyond, at four lengths.",
)
def stale(add: Function, dev: cm.Device, a: cm.Buffer, b: cm.Buffer) -> object:
    """`add(dev, a, b, c)` sets c to a + b, whatever their length."""
    c = dev.empty(len(a), "float32", name="c")
    add(dev, a, b, c)
    return c


@_exercise(
    lambda x, n: np.convolve(x, [1, 1, 1])[1:-1],
    [(_counting(n, "float32"), n) for n in (128, 100, 1)],
    "Both ends are guarded, at three lengths.",
)
def overrun(smooth: cm.Kernel, dev: cm.Device, x: cm.Buffer, n: int) -> object:
    """`smooth(x, y, n)` sets y[i] to x[i - 1] + x[i] + x[i + 1], leaving out what x lacks."""
    y = dev.empty(n, "float32", name="y")
    smooth[(n + 63) // 64, 64](x, y, n)
    return y


def heap(heap_size: int, /) -> Verdict:
    """A heap of at most 32 MiB in which 10,000 threads can each hold 1,024 bytes at once."""

    def check(dev: cm.Device) -> str:
        failures = dev.zeros(1, "int32", name="failures")
        dev.kernels.heap_alloc[100, 100](failures, 1024, 1)
        size = f"{dev.heap_size / MIB:.1f} MiB"
        if nulls := failures.to_numpy().item():
            dev.findings.clear()  # one would give the answer away
            raise WrongAnswerError(f"In {size}, {nulls:,} of 10,000 threads got null.")
        return f"All 10,000 allocations fit in {size}."

    if not 0 < heap_size <= 32 * MIB:
        return Verdict(False, f"Give a size in bytes up to 32 MiB, not {heap_size:,}.")
    return _judging.judge(check, MAX_SECONDS, math.ceil(heap_size))


@_exercise(
    lambda grid, block, n: (np.arange(grid * block)[:, None] + np.arange(n)[::-1]) @ np.arange(n),
    [(2, 64, 16), (3, 32, 40)],
    "The sums are right, at 4 sectors per request.",
    max_sectors=lambda grid, block, n: grid * block // 8 * (2 * n + 1),
    advice="A warp's request for 32 ints can take 32 sectors, and 4 are enough.",
)
def scratch(weigh: cm.Kernel, dev: cm.Device, grid: int, block: int, n: int) -> object:
    """`weigh(sums, scratch, n)` keeps n ints a thread in scratch, at 4 sectors per request."""
    sums = dev.empty(grid * block, "int32", name="sums")
    space = dev.empty(grid * block * n, "int32", name="scratch")
    trace = weigh[grid, block].trace(sums, space, n)
    if not dev.findings and not (trace.wrote(space).all() and trace.read(space).any()):
        raise WrongAnswerError("Each thread must keep its n values in its own part of scratch.")
    return sums


@_exercise(
    lambda x, n: np.add.reduceat(x, range(0, n, 64)),
    [(_counting(n, "int32"), n) for n in (128, 100, 1)],
    "The sums are right, with full and partial blocks.",
)
def block_sums(kernel: cm.Kernel, dev: cm.Device, x: cm.Buffer, n: int) -> object:
    """`kernel(x, sums, n)`, in blocks of 64 threads, sets sums[b] to the sum of block b's x."""
    sums = dev.empty((n + 63) // 64, "int32", name="sums")
    kernel[len(sums), 64](x, sums, n)
    return sums


@_exercise(
    lambda x, n: {"count": np.count_nonzero(x > 0), "kept, sorted": x[x > 0]},
    [((np.arange(n) * np.resize([1, 1, -1], n)).astype("int32"), n) for n in (3, 100, 1000)],
    "Every positive value got a place of its own.",
)
def race(keep_positive: cm.Kernel, dev: cm.Device, x: cm.Buffer, n: int) -> object:
    """`keep_positive(x, kept, count, n)` packs x's positive values into kept, in any order."""
    kept, count = dev.zeros(n, "int32", name="kept"), dev.zeros(1, "int32", name="count")
    keep_positive[(n + 63) // 64, 64](x, kept, count, n)
    return {"count": count, "kept, sorted": np.sort(kept.to_numpy()[: count.to_numpy().item()])}


@_exercise(
    lambda x, steps: np.roll(x, -steps),
    [(np.arange(64, dtype="int32"), steps) for steps in (1, 5, 0)],
    "No thread wrote the ring while another was reading it.",
)
def barrier(rotate: cm.Kernel, dev: cm.Device, x: cm.Buffer, steps: int) -> object:
    """`rotate(x, steps)`, in one block of 64 threads, moves x left by one place `steps` times."""
    rotate[1, 64](x, steps)
    return x


@_exercise(
    lambda A, n: A + A.T,  # noqa: N803
    [(_matrix(n), n) for n in (32, 96)],
    "The sums are right, with no wasted sector and no bank conflict.",
    max_sectors=lambda A, n: 3 * n * n // 8,  # noqa: N803
    max_passes=lambda A, n: 4 * n * n // 32,  # noqa: N803
)
def tiles(kernel: cm.Kernel, dev: cm.Device, a: cm.Buffer, n: int) -> object:
    """`kernel(A, S, n)`, in blocks of 32 × 32 threads, sets S to A plus its transpose."""
    s = dev.empty((n, n), "float32", name="S")
    kernel[(n // 32, n // 32), (32, 32)](a, s, n)
    return s


@_exercise(
    lambda A, B, n: A @ B,  # noqa: N803
    [(_matrix(n), _matrix(n, seed=1), n) for n in (32, 16, 48)],
    "The products are right, with one, two and three tiles to a side.",
)
def why(product: cm.Kernel, dev: cm.Device, a: cm.Buffer, b: cm.Buffer, n: int) -> object:
    """`product(A, B, C, n)`, in blocks of 16 × 16 threads, sets C to A times B."""
    c = dev.empty((n, n), "float32", name="C")
    product[(n // 16, n // 16), (16, 16)](a, b, c, n)
    return c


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
