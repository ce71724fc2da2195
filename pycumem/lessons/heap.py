"""In-kernel `new` draws on a small heap of fixed size, and returns null when that is full."""

import numpy as np

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Judged, Lesson, Report

FEW, MANY, BLOCK = 1024, 32768, 256
LIST_BYTES = 33 * 16
MIB = 1 << 20
RIGHT = "right sums"


def count_wrong(sums: cm.Buffer) -> int:
    """Compare with what the list of thread t adds up to, in heap.cu and scratch.cu alike."""
    return int(np.count_nonzero(sums.to_numpy() != 528 + 33 * np.arange(1, len(sums) + 1)))


def run_unguarded(dev: cm.Device, threads: int) -> cm.Buffer:
    sums = dev.zeros(threads, "int32", name="sums")
    dev.kernels.list_sums_unguarded[threads // BLOCK, BLOCK](sums)
    return sums


def run_guarded(dev: cm.Device, threads: int) -> tuple[int, int]:
    """Return how many threads got null, and how many sums are wrong."""
    sums, failures = dev.empty(threads, "int32", name="sums"), dev.zeros(1, "int32")
    dev.kernels.list_sums[threads // BLOCK, BLOCK](sums, failures)
    return failures.to_numpy().item(), count_wrong(sums)


def grow_until_it_crashes(device: str) -> list[str]:
    """Runs in a child process, since a fault ends CUDA for the whole process."""
    dev, outcomes = cm.Device(device, check=False), []
    for threads in (FEW, MANY, FEW):
        try:
            wrong = count_wrong(run_unguarded(dev, threads))
            outcomes.append(f"{wrong:,} wrong sums" if wrong else RIGHT)
        except cm.CudaError as error:
            outcomes.append(error.name)
    return outcomes


def capacity(dev: cm.Device) -> int:
    """Count the lists that fit in the heap, by filling it."""
    failures = dev.zeros(1, "int32", name="failures")
    dev.kernels.heap_alloc[MANY // BLOCK, BLOCK](failures, LIST_BYTES, 1)
    return MANY - int(failures.to_numpy().item())


def surprise(report: Report) -> None:
    few, many, again = cm.isolated(grow_until_it_crashes, report.device, timeout=60)
    report.observed |= {"few_threads": few, "many_threads": many, "few_threads_again": again}
    report.reproduced = few == RIGHT and many != RIGHT

    step = report.step(SURPRISE)
    step.gist = f"Each thread calls new. {FEW:,} threads give {few}, and {MANY:,} give {many}."
    step.say(f"Each thread builds a list in {LIST_BYTES} bytes of its own. No index is too large.")
    step.show_kernel("list_sums_unguarded")
    step.compare(
        RIGHT, {f"{FEW:,} threads": few, f"{MANY:,} threads": many, f"{FEW:,} again": again}
    )
    if report.reproduced:
        step.say(
            "That ran in a child process: on a GPU, one fault ends CUDA for the whole process."
        )


def cause(report: Report) -> None:
    with report.open(check=False) as dev:
        heap_size, fits = dev.heap_size, capacity(dev)
    report.observed |= {"heap_size": heap_size, "capacity": fits}

    step = report.step(CAUSE)
    step.gist = (
        f"All threads share a heap of {heap_size / MIB:g} MiB, which held {fits:,} of their lists. "
        "After that, new returns null."
    )
    step.say(
        f"All threads share one heap. Its {heap_size / MIB:g} MiB held {fits:,} of these lists, "
        f"where size alone would allow {heap_size // LIST_BYTES:,}. After that, new returns null. "
        "Deleting at the end of the thread is too late, because the threads run together."
    )
    with report.open(check=True) as dev:
        run_unguarded(dev, MANY)
    step.show_findings(dev.findings)


def fix(report: Report) -> None:
    step = report.step(FIX)
    step.gist = (
        "Test the pointer, and size the heap before the first launch: cm.Device(heap_size=...)."
    )
    step.say(
        "Test the pointer, pair each new with a delete, and size the heap before the first launch: "
        "cm.Device(heap_size=...), which is cudaLimitMallocHeapSize. Size it by the capacity that "
        "you measure. Better still, do not allocate in the kernel: see the lesson scratch."
    )
    step.show_kernel("list_sums")
    with report.open(check=False) as dev:
        nulls, _ = run_guarded(dev, MANY)
    report.observed["nulls_in_default_heap"] = nulls
    step.say(f"The test alone stops the crash: in the default heap, {nulls:,} threads report null.")


def proof(report: Report) -> None:
    with report.open(check=True, heap_size=2 * MANY * LIST_BYTES) as dev:
        heap_size, (nulls, wrong) = dev.heap_size, run_guarded(dev, MANY)
    report.observed |= {"heap_size_fixed": heap_size, "nulls_fixed": nulls, "wrong_fixed": wrong}
    report.fixed = nulls == wrong == 0 and not dev.findings

    step = report.step(PROOF)
    step.gist = (
        f"In {heap_size / MIB:g} MiB, {nulls:,} threads get null and {wrong:,} sums are wrong."
    )
    step.table(
        ["threads", "heap", "threads that got null", "wrong sums"],
        [[MANY, f"{heap_size / MIB:g} MiB", Judged(nulls, not nulls), Judged(wrong, not wrong)]],
    )
    step.show_findings(dev.findings)


LESSON = Lesson(
    "heap",
    "new in a kernel returns null",
    [surprise, cause, fix, proof],
    try_it="Fill the heap with heap_alloc(failures, bytes, keep=1) for 4, 64 and 65 bytes. What "
    "does a small allocation really cost?",
)
