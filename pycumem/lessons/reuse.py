"""An allocation is not cleared, and often lands where the last one was freed."""

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Lesson, Report, listed

CALLS = 3
EXPECTED = [256] * CALLS


def count_threads(dev: cm.Device, name: str) -> tuple[int, int]:
    with dev.empty(256, "int32", name=name) as counter:  # cudaMalloc, and cudaFree at the end
        dev.kernels.atomic_counter[1, 256](counter)  # each thread adds 1 to counter[0]
        return counter[:1].to_numpy().item(), counter.ptr


def count_from_zero(dev: cm.Device, name: str) -> tuple[int, int]:
    with dev.empty(256, "int32", name=name) as counter:
        counter.memset(0)  # the fix
        dev.kernels.atomic_counter[1, 256](counter)
        return counter[:1].to_numpy().item(), counter.ptr


def surprise(report: Report) -> None:
    with report.open(check=False) as dev:
        alone = [count_threads(dev, "counter")[0] for _ in range(CALLS)]
    with report.open(check=False) as dev, dev.malloc(4, name="bystander"):
        calls = [count_threads(dev, "counter") for _ in range(CALLS)]
    counts, addresses = [count for count, _ in calls], [hex(address) for _, address in calls]
    report.observed |= {"counts_alone": alone, "counts": counts, "addresses": addresses}
    report.reproduced = counts != EXPECTED

    step = report.step(SURPRISE)
    step.gist = (
        f"{CALLS} calls that each allocate a counter and count 256 threads got {listed(counts)}."
    )
    step.say(f"This function allocates a counter, counts 256 threads, and frees. {CALLS} calls:")
    step.show_host(count_threads)
    step.compare(EXPECTED, {"nothing else allocated": alone, "one other buffer alive": counts})
    step.say(f"In the second row the counters were at {', '.join(addresses)}.")
    if report.reproduced and alone == EXPECTED:
        step.say("So the bug hides in a small test, and appears in the real program.")


def cause(report: Report) -> None:
    step = report.step(CAUSE)
    step.gist = "An allocation is not cleared, and often lands where the last one was freed."
    step.say(
        "An allocation is not cleared. Small buffers share a block, and while any of them is alive "
        "a freed one keeps its bytes for the next taker. Only an emptied block goes back to the "
        "driver, which clears it. The checker, on the second call:"
    )
    with report.open(check=True) as dev, dev.malloc(4, name="bystander"):
        count_threads(dev, "old_counter")
        dev.findings.clear()
        count_threads(dev, "counter")
    step.show_findings(dev.findings)


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = "Clear a buffer before a kernel reads it or adds to it: counter.memset(0)."
    step.say("Clear every buffer that a kernel reads or adds to before it writes it.")
    step.show_host(count_from_zero)


def proof(report: Report) -> None:
    with report.open(check=True) as dev, dev.malloc(4, name="bystander"):
        counts = [count_from_zero(dev, "counter")[0] for _ in range(CALLS)]
    report.observed["counts_fixed"] = counts
    report.fixed = counts == EXPECTED and not dev.findings

    step = report.step(PROOF)
    step.gist = f"The {CALLS} calls now get {listed(counts)}."
    step.compare(EXPECTED, {"one other buffer alive": counts})
    step.show_findings(dev.findings)


LESSON = Lesson(
    "reuse",
    "A new buffer remembers the old one",
    [surprise, cause, fix, proof],
    try_it="Make the counter 2 MiB, so that it has a block to itself. Is the code right then, or "
    "only lucky?",
)
