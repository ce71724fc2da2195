"""What checking costs on each kind of kernel, and what more cores give.

As a script, it is the child that compute-sanitizer watches.
"""

import json
import os
import shutil
import subprocess
import sys

import numpy as np

import pycumem as cm
from measuring import Row, compare, duration, in_turns
from workloads import CPU_SIDE, GPU_SIDE, Bench, workloads


def geometric_mean(columns):
    return np.exp(np.mean(np.log(list(columns)), axis=0))


def measure(work, rounds, *devices):
    """The seconds of each round on each device, after its result has been verified there."""
    benches, expected = [Bench(device, work) for device in devices], None
    for bench in benches:
        expected = bench.verify(expected)
    samples = in_turns(rounds, *(bench.sample for bench in benches))
    for device in devices:
        device.close()
    return samples


def compare_all(kind, side, rounds, target, **options):
    """Yields the rows, and returns the checked seconds by name."""
    ratios, seconds = {}, {}
    for name, work in workloads(side).items():
        checked = cm.Device(kind, races="off", **options)
        on, off = measure(work, rounds, checked, cm.Device(kind, check=False, **options))
        ratios[name], seconds[name] = on / off, np.median(on)
        yield compare(f"checked / plain: {name}", on, off)
    mean = geometric_mean(ratios.values())
    yield Row(f"geometric mean of {len(ratios)}", mean, "", at_most=target)
    worst = max(set(ratios) - {"heap"}, key=lambda name: np.median(ratios[name]))
    yield Row("worst but for the heap", ratios[worst], worst, at_most=4)
    return seconds


def checks():
    """All checks but that for races, against the plain kernel and against compute-sanitizer."""
    ours = yield from compare_all("cuda", GPU_SIDE, 15, 1.7)
    if not shutil.which("compute-sanitizer"):
        yield "compute-sanitizer is not installed"
        return
    command = ["compute-sanitizer", "--tool", "memcheck", sys.executable, __file__]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    theirs = json.loads(next(line for line in lines if line.startswith("{")))
    ratios = [np.divide(theirs[name], seconds) for name, seconds in ours.items()]
    detail = ", ".join(f"{name} {duration(np.median(theirs[name]))}" for name in ours)
    yield Row("memcheck / checked: geometric mean", geometric_mean(ratios), detail, at_least=35)


def checks_cpu():
    """The same checks on one core of the CPU device, against its unchecked launch."""
    yield from compare_all("cpu", CPU_SIDE, 5, 2, threads=1)


def large_workloads():
    """Each at the first size that keeps one core busy for a tenth of a second, or the GPU's."""
    for name in workloads(CPU_SIDE):
        for side in CPU_SIDE, 2 * CPU_SIDE, GPU_SIDE:
            work = workloads(side)[name]
            with cm.Device("cpu", check=False, threads=1) as device:
                if side == GPU_SIDE or Bench(device, work).sample() > 0.1:
                    break
        yield work


def on_one_and_all(work, check):
    options = {"check": check, "races": "off"}
    with cm.Device("cpu", threads=1, **options) as one, cm.Device("cpu", **options) as every:
        benches = Bench(one, work), Bench(every, work)
        for bench in benches:
            bench.output.memset(0)
        samples = in_turns(3, *(bench.sample for bench in benches))
        assert len({bench.output._peek().tobytes() for bench in benches}) == 1, work.name
        return samples


def cores():
    """Large launches on every core of the CPU device against one, with checks and without."""
    count = len(os.sched_getaffinity(0))
    checked, plain = [], []
    for work in large_workloads():
        checked.append(np.divide(*on_one_and_all(work, True)))
        plain.append(np.divide(*on_one_and_all(work, False)))
        yield Row(
            f"1 core / {count}: {work.name}", checked[-1], f"{np.median(plain[-1]):.2f}x unchecked"
        )
    for mode, ratios in ("checked", checked), ("unchecked", plain):
        target = {2: 1.7, 16: 9}.get(count)
        yield Row(f"geometric mean, {mode}", geometric_mean(ratios), "", at_least=target)


def under_sanitizer(work):
    with cm.Device("cuda", check=False) as device:
        bench = Bench(device, work)
        return [bench.sample() for _ in range(3)][1:]


if __name__ == "__main__":
    print(json.dumps({name: under_sanitizer(work) for name, work in workloads(GPU_SIDE).items()}))
