"""Scratch space belongs in memory allocated once, laid out so that a warp touches few sectors."""

from dataclasses import dataclass

import pycumem as cm
from pycumem.lessons.heap import LIST_BYTES, count_wrong
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Judged, Lesson, Report, Step

BLOCK, WARP = 64, 32
GPU_THREADS, CPU_THREADS, CHECKED_THREADS = 262144, 8192, 4096


@dataclass(frozen=True)
class Layout:
    label: str
    kernel: str
    space: str = "global"

    def arguments(self, dev: cm.Device, threads: int) -> list[cm.Buffer]:
        sums = dev.empty(threads, "int32", name="sums")
        if self.space != "global":
            return [sums]
        return [sums, dev.empty(threads * LIST_BYTES // 4, "int32", name="scratch")]


NEW = Layout("new in each thread", "scratch_new", "heap")
BY_THREAD = Layout("[thread][i].field", "scratch_by_thread")
BY_FIELD = Layout("field[i][thread]", "scratch_by_field")
LAYOUTS = [
    NEW,
    BY_THREAD,
    Layout("[i][thread].field", "scratch_by_node"),
    BY_FIELD,
    Layout("[warp][i].field[lane]", "scratch_by_warp"),
    Layout("local array", "scratch_local", "local"),
    Layout("shared memory", "scratch_shared", "shared"),
]


def profile_of_warp(dev: cm.Device, layout: Layout) -> cm.Profile:
    kernel: cm.Kernel = dev.kernels[layout.kernel]
    return kernel[1, WARP].profile(*layout.arguments(dev, WARP))


def per_request(profile: cm.Profile, space: str) -> float:
    rows = profile.rows[profile.rows.space == space]
    return float(rows.transactions.sum() / rows.requests.sum())


def seconds_per_launch(dev: cm.Device, layout: Layout, threads: int) -> float:
    launch = dev.kernels[layout.kernel][threads // BLOCK, BLOCK]
    return float(launch.time(*layout.arguments(dev, threads), repeat=3, restore=False).median)


def measure(report: Report) -> None:
    threads = CPU_THREADS if report.on_cpu else GPU_THREADS
    with report.open(check=True) as dev:
        profiles = {each: profile_of_warp(dev, each) for each in LAYOUTS}
    sectors = {
        each.kernel: per_request(profile, "global") if each.space in ("global", "heap") else None
        for each, profile in profiles.items()
    }
    passes = {
        e.kernel: per_request(p, "shared") for e, p in profiles.items() if e.space == "shared"
    }
    with report.open(check=False, heap_size=2 * threads * LIST_BYTES) as dev:
        seconds = {each.kernel: seconds_per_launch(dev, each, threads) for each in LAYOUTS}
    report.observed |= {
        "threads": threads,
        "sectors_per_request": sectors,
        "passes_per_request": passes,
        "seconds": seconds,
        "timed_by": "executor" if report.on_cpu else "gpu",
    }


def tabulate(report: Report, step: Step, layouts: list[Layout]) -> None:
    rows = []
    for layout in layouts:
        sectors = report.observed["sectors_per_request"][layout.kernel]
        milliseconds = report.observed["seconds"][layout.kernel] * 1e3
        passes = report.observed["passes_per_request"].get(layout.kernel)
        cost = f"{sectors:.1f} sectors" if sectors else f"{passes:.1f} passes" if passes else "-"
        rows.append([layout.label, cost, f"{milliseconds:.3f}"])
    unit = "executor ms" if report.on_cpu else "ms"
    step.table(["scratch space", "one request", unit], rows)


def gain(report: Report) -> float:
    """How many times dearer `new` is: in time on a GPU, in sectors where times mean nothing."""
    costs = report.observed["sectors_per_request" if report.on_cpu else "seconds"]
    return float(costs[NEW.kernel] / costs[BY_FIELD.kernel])


def surprise(report: Report) -> None:
    report.reproduced = gain(report) > 2
    step = report.step(SURPRISE)
    step.gist = (
        f"Working space from new costs {gain(report):,.1f} times the "
        f"{'sectors' if report.on_cpu else 'time'} of a buffer that is laid out well."
    )
    step.say(
        f"{report.observed['threads']:,} threads each need {LIST_BYTES} bytes for a moment, and "
        "the heap is large enough. Both rows do the same work, so you might expect the same cost."
    )
    step.show_kernel(NEW.kernel)
    tabulate(report, step, [NEW, BY_FIELD])
    if report.on_cpu:
        step.say(
            "Go by the sectors. The times are the CPU executor's, and say nothing about a GPU."
        )


def cause(report: Report) -> None:
    step = report.step(CAUSE)
    step.gist = (
        "Threads queue for one allocator, and a warp's values lie far apart, each "
        "in its own sector."
    )
    step.say(
        "On a GPU the threads queue for one allocator, which costs most of the time. The rest is "
        "layout. Memory moves in sectors of 32 bytes, and the 32 threads of a warp make each "
        "request together: 32 ints side by side fill 4 sectors, and 32 ints far apart touch 32."
    )
    tabulate(report, step, LAYOUTS)
    step.say(f"The profile of one warp, with {BY_THREAD.label}:")
    with report.open(check=True) as dev:
        step.show_profile(profile_of_warp(dev, BY_THREAD))


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = "Allocate once on the host, and make the thread the fastest-moving index."
    step.say(
        "Allocate once on the host, and make the thread the fastest-moving index. If the size is "
        "small and known, a local array or shared memory needs no allocation at all."
    )
    step.show_kernel(BY_FIELD.kernel)


def proof(report: Report) -> None:
    wrong = {}
    with report.open(check=True) as dev:
        for layout in LAYOUTS:
            arguments = layout.arguments(dev, CHECKED_THREADS)
            dev.kernels[layout.kernel][CHECKED_THREADS // BLOCK, BLOCK](*arguments)
            wrong[layout.kernel] = count_wrong(arguments[0])
    total, cheaper = sum(wrong.values()), gain(report)
    report.observed |= {"wrong_sums": wrong, "gain": cheaper}
    report.fixed = total == 0 and cheaper > 1 and not dev.findings

    step = report.step(PROOF)
    step.gist = f"In {len(LAYOUTS)} layouts, {total:,} sums are wrong."
    cost = "sectors" if report.on_cpu else "time"
    step.table(
        [f"wrong sums, {len(LAYOUTS)} layouts", f"{cost} of new, against {BY_FIELD.label}"],
        [[Judged(total, not total), Judged(f"{cheaper:,.1f} times", cheaper > 1)]],
    )
    step.show_findings(dev.findings)


LESSON = Lesson(
    "scratch",
    "Do not allocate in the kernel",
    [measure, surprise, cause, fix, proof],
    try_it="Give a node two fields instead of four. How many sectors does a request in "
    "[i][thread].field touch then?",
)
