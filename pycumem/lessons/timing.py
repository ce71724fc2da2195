"""Timing needs many launches, and a kernel that changes its input is right only after one."""

from collections.abc import Callable
from time import perf_counter

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Judged, Lesson, Report, Step

REPEAT = 200

# Gives the seconds for one launch, and the counter that holds the result.
Method = Callable[[cm.Device], tuple[float, cm.Buffer]]


def host_clock(dev: cm.Device) -> tuple[float, cm.Buffer]:
    launch, counter = dev.kernels.increment[1, 32], dev.zeros(1, "int32", name="counter")
    start = perf_counter()
    for _ in range(REPEAT):
        launch(counter)
        dev.synchronize()
    return (perf_counter() - start) / REPEAT, counter


def reset_inside(dev: cm.Device) -> tuple[float, cm.Buffer]:
    launch, counter = dev.kernels.increment[1, 32], dev.zeros(1, "int32", name="counter")
    start = perf_counter()
    for _ in range(REPEAT):
        counter.memset(0)
        launch(counter)
        dev.synchronize()
    return (perf_counter() - start) / REPEAT, counter


def prepared_buffers(dev: cm.Device) -> tuple[float, cm.Buffer]:
    launch = dev.kernels.increment[1, 32]
    counters = [dev.zeros(1, "int32") for _ in range(REPEAT)]
    dev.synchronize()
    start = perf_counter()
    for counter in counters:
        launch(counter)
    dev.synchronize()
    return (perf_counter() - start) / REPEAT, counters[-1]


def never_restored(dev: cm.Device) -> tuple[float, cm.Buffer]:
    counter = dev.zeros(1, "int32", name="counter")
    timing = dev.kernels.increment[1, 32].time(counter, repeat=REPEAT, restore=False)
    return timing.median, counter


def restored(dev: cm.Device) -> tuple[float, cm.Buffer]:
    counter = dev.zeros(1, "int32", name="counter")
    timing = dev.kernels.increment[1, 32].time(counter, repeat=REPEAT)  # resets between samples
    return timing.median, counter


NAIVE: dict[str, Method] = {"host clock, waiting each time": host_clock}
BETTER: dict[str, Method] = {
    "host clock, reset inside the timed part": reset_inside,
    "host clock, one prepared buffer per launch": prepared_buffers,
    "launch.time(restore=False)": never_restored,
    "launch.time(), reset outside the timed part": restored,
}


def compare(report: Report, step: Step, dev: cm.Device, methods: dict[str, Method]) -> list[int]:
    """Tabulate each method's best time of three and its result, and return the results."""
    dev.kernels.increment[1, 32](dev.zeros(1, "int32"))  # the first launch loads the kernel
    rows, results = [], []
    for label, method in methods.items():
        seconds, counter = min((method(dev) for _ in range(3)), key=lambda run: run[0])
        result = counter.to_numpy().item()
        report.observed[method.__name__] = {"seconds": seconds, "result": result}
        rows.append([label, f"{seconds * 1e6:.1f}", 1, Judged(result, result == 1)])
        results.append(result)
    unit = "executor µs" if report.on_cpu else "µs"
    step.table(["method", f"{unit} per launch", "expected", "observed"], rows)
    return results


def surprise(report: Report) -> None:
    report.observed["timed_by"] = "executor" if report.on_cpu else "gpu"
    step = report.step(SURPRISE)
    step.say(f"The kernel adds 1 to a counter. One launch is too short to time, so take {REPEAT}:")
    step.show_host(host_clock)
    with report.open(check=False) as dev:
        (result,) = compare(report, step, dev, NAIVE)
    report.reproduced = result != 1
    step.gist = f"A kernel should leave 1 in a counter. After it was timed, that holds {result:,}."
    if report.on_cpu:
        step.say("These times are the CPU executor's. They say nothing about any GPU.")


def cause(report: Report) -> None:
    step = report.step(CAUSE)
    step.gist = "Timing takes many launches, and each starts from the result of the one before."
    with report.open(check=True) as dev:
        host_clock(dev)
        kinds = [event.kind for event in dev.history]
    step.say(
        "Each launch starts from the result of the one before. The history has "
        f"{kinds.count('memset')} memset and {kinds.count('launch')} launches, all of them legal. "
        "And a host clock measures the launch and the wait as well as the kernel."
    )
    step.show_findings(dev.findings)


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = "Use launch.time(), which restores the input outside the timed part."
    step.say(
        "Give every launch the same input, and keep that work out of the timed part. Prepare one "
        "buffer per launch if they are small. If they are large, reset between launches and time "
        "each with a pair of events, as launch.time does on a GPU."
    )
    step.show_host(restored)
    with report.open(check=False) as dev:
        compare(report, step, dev, BETTER)


def proof(report: Report) -> None:
    with report.open(check=True) as dev:
        result = restored(dev)[1].to_numpy().item()
    report.observed["result_fixed"] = result
    report.fixed = result == 1 and not dev.findings

    step = report.step(PROOF)
    step.gist = f"After {REPEAT} timed launches, the counter holds {result:,}."
    step.compare(1, {f"counter after {REPEAT} timed launches": result})
    step.show_findings(dev.findings)


LESSON = Lesson(
    "timing",
    "Timing a kernel that changes its input",
    [surprise, cause, fix, proof],
    try_it="Pass cold=True to launch.time, which empties the cache before each sample. Which of "
    "the two times is closer to your real program's?",
)
