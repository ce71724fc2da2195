"""Elements that no thread writes keep their old bytes, which may be the last run's answer."""

import numpy as np

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Lesson, Report, listed

A, B = [1.0, 2.0, 3.0, 4.0, 5.0], [10.0, 20.0, 30.0, 40.0, 50.0]
SUMS = [a + b for a, b in zip(A, B, strict=True)]


def add(dev: cm.Device, a: cm.Buffer, b: cm.Buffer, threads: int, name: str = "c") -> list[float]:
    with dev.empty(5, "float32", name=name) as c:  # a new output for every run
        dev.kernels.vecadd_unguarded[1, threads](a, b, c)  # c[i] = a[i] + b[i], for thread i
        return [float(x) for x in c.to_numpy()]


def add_all(dev: cm.Device, a: cm.Buffer, b: cm.Buffer, block: int) -> list[float]:
    with dev.empty(len(a), "float32", name="c") as c:
        c.fill(np.nan)  # poison: an element that no thread writes cannot pass for a sum
        grid = (len(c) + block - 1) // block  # the fix: round up, and guard the extra threads
        dev.kernels.vecadd[grid, block](a, b, c, len(c))
        return [float(x) for x in c.to_numpy()]


def inputs(dev: cm.Device) -> tuple[cm.Buffer, cm.Buffer]:
    return dev.array(A, name="a"), dev.array(B, name="b")


def written_by_one_thread(dev: cm.Device) -> int:
    c = dev.empty(5, "float32", name="c")
    c.fill(np.nan)
    dev.kernels.vecadd_unguarded[1, 1](*inputs(dev), c)
    return int(np.count_nonzero(~np.isnan(c.to_numpy())))


def count_right(sums: list[float]) -> int:
    return sum(got == wanted for got, wanted in zip(sums, SUMS, strict=True))


def surprise(report: Report) -> None:
    with report.open(check=False) as dev:
        a, b = inputs(dev)
        runs = {threads: add(dev, a, b, threads) for threads in (5, 3, 1)}
    report.observed["right_sums_by_threads"] = {n: count_right(c) for n, c in runs.items()}
    report.reproduced = runs[3] == SUMS

    step = report.step(SURPRISE)
    step.gist = (
        "To add 5 pairs of numbers, a launch of only 3 threads gave "
        f"{count_right(runs[3])} right sums."
    )
    step.say("Add two vectors of five elements: with five threads, then with three, then with one.")
    step.show_host(add)
    step.table(
        ["threads", "sums expected", "sums observed", "output"],
        ([threads, threads, count_right(c), c] for threads, c in runs.items()),
    )


def cause(report: Report) -> None:
    with report.open(check=False) as dev:
        written = written_by_one_thread(dev)
    report.observed["written_by_one_thread"] = written

    step = report.step(CAUSE)
    step.gist = "Elements that no thread writes keep old bytes, which here are the last run's sums."
    step.say(
        "A popular answer is that the launch is rounded up to a warp of 32 threads. But with the "
        f"output first filled with NaN, a launch of one thread changed {written} of 5 elements. "
        "The other sums are what the run before left at that address:"
    )
    with report.open(check=True) as dev:
        a, b = inputs(dev)
        add(dev, a, b, 5, "old_c")
        add(dev, a, b, 3)
        step.show_findings(dev.findings)
        dev.findings.clear()
        add(dev, a, b, 32)
    step.say(f"Too many threads is the mirror fault. 32 give {len(dev.findings)} findings, like:")
    step.show_findings(dev.findings[-1:])


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = "Round the grid up, so that no element is missed, and guard with i < n."
    step.say(step.gist)
    step.show_kernel("vecadd")
    step.show_host(add_all)


def proof(report: Report) -> None:
    with report.open(check=True) as dev:
        a, b = inputs(dev)
        runs = {block: add_all(dev, a, b, block) for block in (1, 3, 32)}
    report.observed["right_sums_by_block_fixed"] = {n: count_right(c) for n, c in runs.items()}
    report.fixed = all(c == SUMS for c in runs.values()) and not dev.findings

    step = report.step(PROOF)
    step.gist = (
        f"Blocks of {listed(runs)} threads give "
        f"{listed(map(count_right, runs.values()))} right sums."
    )
    step.compare(SUMS, {f"blocks of {block}": c for block, c in runs.items()})
    step.show_findings(dev.findings)


LESSON = Lesson(
    "stale",
    "Fewer threads, same answer",
    [surprise, cause, fix, proof],
    try_it="Run with three threads first, before any run with five. What is in the last two "
    "elements now?",
)
