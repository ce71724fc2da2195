"""A read past the end of a buffer lands in its neighbour, so the result depends on the layout."""

import numpy as np

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Lesson, Report, listed

PRICES = np.arange(100, 228, dtype="int32")  # 512 bytes, and every rise is 1
LAYOUTS = {"with the unused buffer": True, "without it": False}


def allocate(dev: cm.Device, with_unused: bool) -> dict[str, cm.Buffer]:
    buffers = [dev.array(PRICES, name="prices")]  # 100, 101, ..., 227
    if with_unused:
        buffers.append(dev.zeros(128, "int32", name="unused"))
    buffers.append(dev.array([1_000_000] * 128, name="volumes"))
    buffers.append(dev.empty(32, "int32", name="rises"))
    return {buffer.name: buffer for buffer in buffers}


def unguarded_rises(dev: cm.Device, buffers: dict[str, cm.Buffer]) -> list[int]:
    dev.kernels.largest_rise_unguarded[1, 32](buffers["prices"], buffers["rises"], 4)
    return [int(rise) for rise in buffers["rises"].to_numpy()]


def guarded_rises(dev: cm.Device, buffers: dict[str, cm.Buffer]) -> list[int]:
    dev.kernels.largest_rise[1, 32](buffers["prices"], buffers["rises"], 4, len(PRICES))
    return [int(rise) for rise in buffers["rises"].to_numpy()]


def surprise(report: Report) -> None:
    step = report.step(SURPRISE)
    step.say("32 threads each find the largest rise in a chunk of 4 prices. Every rise is 1.")
    step.show_kernel("largest_rise_unguarded")
    step.show_host(allocate)
    last = {}
    for label, with_unused in LAYOUTS.items():
        with report.open(check=False) as dev:
            last[label] = unguarded_rises(dev, allocate(dev, with_unused))[-1]
    step.compare(1, {f"last thread's result, {label}": rise for label, rise in last.items()})
    padded, packed = last.values()
    report.observed |= {"last_with_unused": padded, "last_without_unused": packed}
    report.reproduced = padded != packed
    step.gist = (
        f"A result that should be 1 is {padded:,} beside an unused buffer, and "
        f"{packed:,} without it."
    )


def cause(report: Report) -> None:
    step = report.step(CAUSE)
    step.gist = "The last thread reads one past the end of its buffer, and gets whatever lies next."
    step.say(
        "The last thread reads prices[128], one past the end. Small buffers are packed side by "
        "side, so that address is valid memory and nothing faults. Both layouts have the bug."
    )
    for label, with_unused in LAYOUTS.items():
        with report.open(check=True) as dev:
            buffers = allocate(dev, with_unused)
            start = buffers["prices"].ptr
            places = ", ".join(f"{name} {b.ptr - start:+}" for name, b in buffers.items())
            unguarded_rises(dev, buffers)
        step.say(f"{label.capitalize()}, the buffers start at byte: {places}.")
        step.show_findings(dev.findings)


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = (
        "Pass the length, and guard the index that is really used: i + 1. Padding is no fix."
    )
    step.say(step.gist)
    step.show_kernel("largest_rise")


def proof(report: Report) -> None:
    runs, findings = {}, []
    for label, with_unused in LAYOUTS.items():
        with report.open(check=True) as dev:
            runs[label] = guarded_rises(dev, allocate(dev, with_unused))
        findings += list(dev.findings)
    report.observed["last_fixed"] = [rises[-1] for rises in runs.values()]
    report.fixed = all(rises == [1] * 32 for rises in runs.values()) and not findings

    step = report.step(PROOF)
    step.gist = (
        f"With and without the buffer, the result is {listed(report.observed['last_fixed'])}."
    )
    step.compare(1, {f"last thread's result, {label}": rises[-1] for label, rises in runs.items()})
    step.show_findings(findings)


LESSON = Lesson(
    "overrun",
    "Deleting an unused allocation changes the result",
    [surprise, cause, fix, proof],
    try_it="Use 96 prices in chunks of 3, so that a gap follows the buffer. Does the bug still "
    "change the result? Does the checker still see it?",
)
