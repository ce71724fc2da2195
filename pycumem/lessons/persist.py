"""A launch passes a pointer, not a copy, so the next launch sees what this one wrote."""

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Lesson, Report, listed

EXPECTED = [1, 1, 1, 1]


def launch_four_times(dev: cm.Device) -> list[int]:
    counter, seen = dev.zeros(1, "int32", name="counter"), []
    for _ in range(4):
        dev.kernels.increment[1, 32](counter)
        seen.append(counter.to_numpy().item())
    return seen


def reset_and_launch_four_times(dev: cm.Device) -> list[int]:
    counter, seen = dev.empty(1, "int32", name="counter"), []
    for _ in range(4):
        counter.memset(0)  # the fix
        dev.kernels.increment[1, 32](counter)
        seen.append(counter.to_numpy().item())
    return seen


def surprise(report: Report) -> None:
    step = report.step(SURPRISE)
    step.say("The counter is given 0 once, and the same kernel is launched four times.")
    step.show_kernel("increment")
    with report.open(check=False) as dev:
        values = launch_four_times(dev)
    report.observed["values"] = values
    report.reproduced = values != EXPECTED
    step.gist = f"The same launch, four times over, leaves {listed(values)} in its counter."
    step.show_host(launch_four_times)
    step.compare(EXPECTED, {"after each launch": values})


def cause(report: Report) -> None:
    step = report.step(CAUSE)
    step.gist = "A launch passes the buffer's address, so each starts from what the last one left."
    step.say(
        "A launch passes the buffer's address, not a copy of its contents, and device memory "
        "lasts until it is freed. The history has one memset, and four launches that build on it:"
    )
    with report.open(check=True) as dev:
        launch_four_times(dev)
        step.show_history(dev)
    step.say("The program is legal, so no checker can know that you meant something else.")
    step.show_findings(dev.findings)


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = "Reset the buffer before each launch, or write the result to another buffer."
    step.say(step.gist)
    step.show_host(reset_and_launch_four_times)


def proof(report: Report) -> None:
    with report.open(check=True) as dev:
        values = reset_and_launch_four_times(dev)
    report.observed["values_fixed"] = values
    report.fixed = values == EXPECTED and not dev.findings

    step = report.step(PROOF)
    step.gist = f"With a reset, the four launches leave {listed(values)}."
    step.compare(EXPECTED, {"after each launch": values})
    step.show_findings(dev.findings)


LESSON = Lesson(
    "persist",
    "A buffer keeps its state between launches",
    [surprise, cause, fix, proof],
    try_it="Use increment_into(before, after), which leaves its input alone. Does it need a reset?",
)
