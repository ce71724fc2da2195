"""`bins[x]++` is a read and then a write, and another thread can come between the two."""

import numpy as np

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Lesson, Report, listed

BLOCK, FEW, MANY = 256, 10, 10_000


def count_digits(dev: cm.Device, kernel: str, n: int) -> int:
    """The sum of the bins, for the digits 0, 1, ..., 9, 0, 1, ..."""
    digits = dev.array(np.arange(n) % 10, "int32", name="digits")
    bins = dev.zeros(10, "int32", name="bins")
    dev.kernels[kernel][(n + BLOCK - 1) // BLOCK, BLOCK](digits, bins, n)
    return int(bins.to_numpy().sum())


def surprise(report: Report) -> None:
    runs = {
        label: [count_digits(dev, "histogram_racy", n) for n in (FEW, MANY)]
        for label, dev in report.interleavings(check=False)
    }
    few, many = map(list, zip(*runs.values(), strict=True))
    report.observed |= {"counted_of_10": few, "counted_of_10000": many}
    report.reproduced = any(counted < MANY for counted in many)

    step = report.step(SURPRISE)
    step.gist = f"Three histograms of {MANY:,} digits counted {listed(many)} of them."
    step.say("Each thread adds 1 to its digit's bin, so the bins should add up to the digits.")
    step.show_kernel("histogram_racy")
    step.compare(FEW, {f"{FEW} different digits": min(few)})
    step.compare(MANY, {f"{MANY:,} digits, {label}": run[1] for label, run in runs.items()})
    report.explain_schedules(step)


def cause(report: Report) -> None:
    step = report.step(CAUSE)
    step.gist = "bins[x]++ is a read and then a write, and another thread can come between the two."
    step.say(
        "++ is three steps: read the count, add 1, write it back. Threads that read the same old "
        "count write the same new one, so all but one of them go uncounted. That takes only two "
        f"threads with the same digit, as with {FEW + 1} digits:"
    )
    with report.open(check=True) as dev:
        count_digits(dev, "histogram_racy", FEW + 1)
    step.show_findings(dev.findings)


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = "Use atomicAdd, which reads and writes in one step."
    step.say("atomicAdd reads and writes in one step, which no other thread can come into.")
    step.show_kernel("histogram")


def proof(report: Report) -> None:
    runs: dict[str, int] = {}
    findings: list[cm.Finding] = []
    for label, dev in report.interleavings(check=True):
        runs[f"{MANY:,} digits, {label}"] = count_digits(dev, "histogram", MANY)
        findings += dev.findings
    report.observed["counted_fixed"] = list(runs.values())
    report.fixed = set(runs.values()) == {MANY} and not findings

    step = report.step(PROOF)
    step.gist = f"The three now count {listed(runs.values())}."
    step.compare(MANY, runs)
    step.show_findings(findings)


LESSON = Lesson(
    "race",
    "A histogram that loses counts",
    [surprise, cause, fix, proof],
    try_it="Put __syncthreads() between the read and the write. Does that save any counts? Why "
    "can no barrier cure this race?",
)
