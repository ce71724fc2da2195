"""What examining launches for races costs, against `races="off"`."""

import time

import numpy as np

import pycumem as cm
from measuring import Row, clock, compare, duration, in_turns
from on_cpu import resident_bytes
from workloads import Bench, source_of, workloads

WORDS = 1 << 20
SMALL = ["vecadd", "matmul", "tiled", "reduce", "transpose", "strided"]
# Each of these takes an array and its length.
OTHER_KERNELS = source_of("races")
LARGE = ["in_place", "scatter", "sines", "long_loop", "tickets", "sort", "allocate"]


def processor_seconds(function, *arguments):
    started = time.thread_time()
    function(*arguments)
    return time.thread_time() - started


def hard_sampler(device, name, words=WORDS // 4):
    launch = device.compile(OTHER_KERNELS)[name][words // 256, 256]
    array = device.zeros(words, "i4")
    return lambda: processor_seconds(launch, array, words)


def races_all():
    """Every launch examined whole, on the checked CPU device, in the thread's own time."""
    on, off = (cm.Device("cpu", races=races, threads=1) for races in ("all", "off"))
    for work in map(workloads(1024).get, SMALL):
        benches = Bench(on, work), Bench(off, work)
        benches[0].verify()
        samplers = [lambda b=bench: processor_seconds(b.sample) for bench in benches]
        yield compare(f"all / off: {work.name}", *in_turns(11, *samplers), at_most=5)
    for name in ("in_place", "halves", "bytes", "scatter", "sort", "tickets"):
        samplers = [hard_sampler(device, name) for device in (on, off)]
        yield compare(f"all / off: {name}", *in_turns(11, *samplers), at_most=5)
    assert (on.findings, on.gaps) == ([], [])


def peak_bytes(name, races, words):
    """In a new process: how far one launch raises the peak of resident memory."""
    with cm.Device("cpu", races=races, on_finding="raise") as device:
        kernel, array = device.compile(OTHER_KERNELS)[name], device.zeros(words, "i4")
        kernel[1, 256](array, 256)
        with open("/proc/self/clear_refs", "w") as control:
            control.write("5")
        before = resident_bytes()
        kernel[words // 256, 256](array, words)
        with open("/proc/self/status") as status:
            return next(int(s.split()[1]) << 10 for s in status if s.startswith("VmHWM")) - before


def races_memory():
    """The host's bytes for each 4 that a launch touches, with every launch examined whole."""
    words = 4 * WORDS
    for name in ("in_place", "halves", "neighbours", "both_neighbours", "bytes"):
        on, off = (cm.isolated(peak_bytes, name, races, words) for races in ("all", "off"))
        yield Row(f"bytes for each 4: {name}", np.array([(on - off) / words]), "", at_most=20)


def first_launch_seconds(name, races, blocks):
    with cm.Device(races=races, on_finding="raise") as device:
        kernel, array = device.compile(OTHER_KERNELS)[name], device.zeros(blocks * 256, "i4")
        kernel[1, 256](array, 256)
        timer = clock if device.kind == "cuda" else processor_seconds
        return timer(kernel[blocks, 256], array, blocks * 256), bool(device.gaps)


def races_budget():
    """The seconds that the default adds to the first launch of a large grid, on any device."""
    with cm.Device(check=False) as device:
        blocks = 1 << 16 if device.kind == "cuda" else 1 << 12
    for name in LARGE:
        size = blocks if name != "long_loop" else 4
        modes = "off", "sample", "off"  # the first only warms up
        _, (on, is_part), (off, _) = (first_launch_seconds(name, races, size) for races in modes)
        detail = f"seconds, {'in part' if is_part else 'whole'}; off takes {duration(off)}"
        yield Row(f"sample - off: {name}", np.array([on - off]), detail, at_most=0.5)


def races_backoff():
    """10,000 launches of a kernel of about 100 us on the GPU, with the default against none."""

    def sampler(races, name, blocks, length):
        with cm.Device("cuda", races=races, on_finding="raise") as device:
            kernel, array = device.compile(OTHER_KERNELS)[name], device.zeros(1 << 25, "i4")
            kernel[1, 32](array, 32)
            launch = kernel[blocks, 256]
            return clock(lambda: [launch(array, length) for _ in range(10_000)])

    for work in [("in_place", 1 << 17, 1 << 25), ("spin", 132, 200_000), ("spin", 1, 200_000)]:
        on, off = ([sampler(races, *work)] for races in ("sample", "off"))
        yield compare(f"sample / off: {work[0]}, {work[1]} blocks", on, off, at_most=1.1)
