"""A tile that is reused needs two barriers: one after it is filled, and one after it is read."""

import numpy as np

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Lesson, Report, listed

COLUMNS, ROWS = 512, 4


def count_wrong(dev: cm.Device, kernel: str, rows: int) -> int:
    """The first row of the table is all 1, the second all 2, and so on."""
    values = np.repeat(np.arange(1, rows + 1), COLUMNS).reshape(rows, COLUMNS)
    table = dev.array(values, "int32", name="table")
    totals = dev.empty(values.shape, "int32", name="totals")
    dev.kernels[kernel][1, COLUMNS](table, totals, rows)
    return int(np.count_nonzero(totals.to_numpy() != values.cumsum(axis=1)))


def surprise(report: Report) -> None:
    runs = {
        label: [count_wrong(dev, "running_totals_racy", rows) for rows in (1, ROWS)]
        for label, dev in report.interleavings(check=False)
    }
    one, several = map(list, zip(*runs.values(), strict=True))
    report.observed |= {"wrong_in_1_row": one, "wrong_in_4_rows": several}
    report.reproduced = any(several)

    step = report.step(SURPRISE)
    step.gist = (
        f"Three runs that reuse a shared tile for {ROWS} rows had {listed(several)} wrong totals."
    )
    step.say(
        f"{COLUMNS} threads load a row of a table into shared memory, wait until it is all there, "
        "and each add it up as far as their own column. Then they take the next row."
    )
    step.show_kernel("running_totals_racy")
    wrong = {f"wrong totals, {ROWS} rows, {label}": run[1] for label, run in runs.items()}
    step.compare(0, {"wrong totals, 1 row": max(one), **wrong})
    report.explain_schedules(step)


def cause(report: Report) -> None:
    step = report.step(CAUSE)
    step.gist = (
        "Fast threads store the next row in the tile while slow ones still read the old one."
    )
    step.say(
        "The barrier keeps the readers from starting early, but nothing keeps the writers from "
        "coming back early. The first threads have few numbers to add. They store the next row "
        "in the tile while the last, with hundreds to add, are still reading the old one."
    )
    with report.open(check=True) as dev:
        count_wrong(dev, "running_totals_racy", 2)
    step.show_findings(dev.findings)


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = "Call __syncthreads() a second time, after the last read."
    step.say("Wait a second time, after the last read. Every thread must reach both barriers.")
    step.show_kernel("running_totals")


def proof(report: Report) -> None:
    runs: dict[str, int] = {}
    findings: list[cm.Finding] = []
    for label, dev in report.interleavings(check=True):
        runs[f"wrong totals, {ROWS} rows, {label}"] = count_wrong(dev, "running_totals", ROWS)
        findings += dev.findings
    report.observed["wrong_fixed"] = list(runs.values())
    report.fixed = not any(runs.values()) and not findings

    step = report.step(PROOF)
    step.gist = f"The three now have {listed(runs.values())} wrong totals."
    step.compare(0, runs)
    step.show_findings(findings)


LESSON = Lesson(
    "barrier",
    "A tile is overwritten while it is read",
    [surprise, cause, fix, proof],
    try_it="Use two tiles, one for the even rows and one for the odd. Is one barrier in the loop "
    "enough then?",
)
