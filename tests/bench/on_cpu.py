"""The benchmarks that need no GPU."""

import functools
import resource
import shutil
import subprocess
import sys
import tempfile

import numpy as np

import pycumem as cm
from measuring import Row, build_c, clock, compare, in_turns
from workloads import Bench, workloads


def executor():
    """The checked CPU device on one core, against Oclgrind on one thread. Neither seeks races."""
    if not shutil.which("oclgrind"):
        yield "Oclgrind is not installed: apt install oclgrind ocl-icd-opencl-dev"
        return
    with tempfile.TemporaryDirectory() as folder:
        peer = build_c("opencl_peer", folder, "-lOpenCL")
        for work in workloads(1024)["vecadd"], workloads(512)["matmul"]:
            bench = Bench(cm.Device("cpu", races="off", threads=1), work)
            bench.verify()
            options = ["--uninitialized", "--num-threads", "1"]
            command = ["oclgrind", *options, peer, work.name, str(work.n)]
            theirs = [float(subprocess.check_output(command)) for _ in range(3)]
            ours = [np.median([bench.sample() for _ in range(5)]) for _ in range(3)]
            yield compare(f"Oclgrind / checked: {work.name}", theirs, ours, at_least=50)


def profiles():
    """A whole profile of a product of 512 x 512 matrices against the unchecked launch."""
    with cm.Device("cpu", threads=1) as checked, cm.Device("cpu", check=False, threads=1) as plain:
        for name in "product_tiled", "product_naive":
            launch = checked.kernels[name][(32, 32), (16, 16)]
            ours, theirs = ([d.zeros((512, 512), "f4") for _ in "ABC"] for d in (checked, plain))
            samplers = (
                functools.partial(clock, launch.profile, *ours, 512),
                functools.partial(clock, launch, *theirs, 512),
            )
            yield compare(f"profile / unchecked: {name}", *in_turns(5, *samplers), at_most=5)


def imports():
    """`import pycumem` against `import numpy`, each in a new process."""

    def sampler(statement):
        code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        return lambda: float(subprocess.check_output([sys.executable, "-c", code]))

    statements = "import pycumem", "from pycumem import Device", "import numpy"
    bare, loaded, numpy = in_turns(9, *map(sampler, statements))
    yield compare("import pycumem / import numpy", bare, numpy, at_most=1.2)
    yield compare("  with the extension loaded", loaded, numpy, at_most=1.2)


def more_threads(device, n):
    a, c = device.zeros(n, "f4"), device.empty(n, "f4")
    device.kernels.vecadd[n // 250, 250](a, a, c, n)
    assert not c.to_numpy().any()


def more_buffers(device, n):
    buffers = [device.zeros(1, "i4") for _ in range(n)]
    for buffer in buffers:
        device.kernels.atomic_counter[1, 1](buffer)
    assert all(buffer.to_numpy()[0] == 1 for buffer in buffers)


def more_launches(device, n):
    counter = device.zeros(1, "i4")
    for _ in range(n):
        device.kernels.atomic_counter[1, 1](counter)
    assert counter.to_numpy()[0] == n


def more_findings(device, n):
    a, c = device.zeros(2, "f4"), device.zeros(1, "f4")
    for _ in range(n):
        device.kernels.vecadd_unguarded[1, 2](a, a, c)
    assert len(device.findings) == n


def resident_bytes():
    with open("/proc/self/statm") as statistics:
        return int(statistics.read().split()[1]) * resource.getpagesize()


def seconds_and_bytes(job, n):
    """In a new process: the time of a job, and how far it raised the peak of resident memory."""
    with cm.Device("cpu", on_finding="collect") as device:
        job(device, 250)
    before = resident_bytes()
    with cm.Device("cpu", on_finding="collect") as device:
        seconds = clock(job, device, n)
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))
    return seconds, max(peak - before, 1 << 20)


def scaling():
    """Ten times the work, on the checked CPU device."""
    sizes = {more_threads: 10**6, more_buffers: 5000, more_launches: 20_000, more_findings: 5000}
    for job, n in sizes.items():
        runs = [[cm.isolated(seconds_and_bytes, job, k) for k in (n, 10 * n)] for _ in range(3)]
        (time, peak), (more_time, more_peak) = np.transpose(runs, (1, 2, 0))
        name = f"10 x {n} {job.__name__.removeprefix('more_')}"
        yield compare(f"{name}: time", more_time, time, at_most=12)
        detail = f"{np.median(more_peak) / 2**20:.0f} MiB / {np.median(peak) / 2**20:.0f} MiB"
        yield Row(f"{name}: memory", more_peak / peak, detail, at_most=12)
