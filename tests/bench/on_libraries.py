"""Checking Triton, Numba, CuPy and PyTorch, against their simulators and compute-sanitizer."""

import concurrent.futures
import contextlib
import importlib
import json
import os
import subprocess
import sys

import numpy as np

import pycumem as cm
from measuring import HERE, Row, clock, compare

SIMULATORS = {"triton": {"TRITON_INTERPRET": "1"}, "numba": {"NUMBA_ENABLE_CUDASIM": "1"}}
SCRIPTS = sorted((HERE.parent / "libraries/scripts").glob("*.py"))
FLAGGED = 86


def simulators():
    """Each library's simulator over the CPU device, with races sampled and with all examined."""

    def seconds(*words, **variables):
        command = [sys.executable, HERE / "library_kernels.py", *words]
        return json.loads(subprocess.check_output(command, env=os.environ | variables))

    for library, aim in (("triton", 20), ("numba", 500)):
        importlib.import_module(library)
        theirs = seconds(library, **SIMULATORS[library])
        for races in ("sample", "all"):
            ours = seconds(library, races)
            rows = [compare(f"{library}: {name}", theirs[name], ours[name]) for name in ours]
            yield from rows
            mean = np.exp(np.log([row.ratios for row in rows]).mean(0))
            yield Row(f'{library}: geometric mean, races="{races}"', mean, "", at_least=aim)


def afterwards():
    """A small launch inside a block, and after one that an exception has ended, over one before."""
    import cupy
    import torch
    from numba import cuda

    import numba_workloads
    import triton_workloads

    x = torch.zeros(1 << 16, device="cuda")
    y, z = cuda.to_device(np.zeros(1 << 16, np.float32)), cupy.zeros(1 << 16, np.float32)
    source = 'extern "C" __global__ void set(float *x) { x[blockIdx.x * 256 + threadIdx.x] = 1; }'
    raw = cupy.RawKernel(source, "set")
    launches = {
        "Triton": lambda: triton_workloads.add[(64,)](x, x, x, 1 << 16, 1024),
        "Numba": lambda: numba_workloads.add[256, 256](y, y, y),
        "CuPy": lambda: raw((256,), (256,), (z,)),
        "PyTorch's own": lambda: x + 1,
    }

    def medians(count):
        times = [[clock(launch) for _ in range(count)] for launch in launches.values()]
        torch.cuda.synchronize()
        return np.median(times, axis=1)

    medians(2000)
    before, inside, after = [medians(2000) for _ in range(5)], [], []
    for _ in range(5):
        with contextlib.suppress(KeyboardInterrupt), cm.checking(on_finding="raise"):
            inside.append(medians(50))
            raise KeyboardInterrupt
        after.append(medians(2000))
    for when, times in (("inside", inside), ("afterwards", after)):
        for name, top, bottom in zip(
            launches, np.transpose(times), np.transpose(before), strict=True
        ):
            yield compare(f"{name}, {when}", top, bottom)


def who_finds():
    """Which tools flag each faulty script, and not its fixed form."""
    sanitizer = ["compute-sanitizer", f"--error-exitcode={FLAGGED}", "--tool"]
    uncached = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    tools = {"pycumem": ([sys.executable, "-m", "pycumem", "run"], {})}
    for tool in ("memcheck", "initcheck", "racecheck"):
        tools[tool] = [*sanitizer, tool, sys.executable], {}
    for tool in ("memcheck", "initcheck"):
        tools[f"{tool}, uncached"] = [*sanitizer, tool, sys.executable], uncached

    def verdict(script, name, command, variables):
        def run(*words):
            options = {"env": os.environ | variables, "capture_output": True, "timeout": 300}
            return subprocess.run([*command, script, *words], text=True, check=False, **options)

        if not (faulty := run()).returncode:
            return None
        if run(*["--"] * (name == "pycumem"), "--fixed").returncode:
            return f"{name} (fails when fixed too)"
        if name != "simulator":
            return name
        return f"{name} ({faulty.stderr.strip().splitlines()[-1:] or faulty.returncode})"

    def verdicts(pool, script):
        library = script.name.partition("_")[0]
        own = (
            {"simulator": ([sys.executable], SIMULATORS[library])} if library in SIMULATORS else {}
        )
        return [pool.submit(verdict, script, name, *how) for name, how in (tools | own).items()]

    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faulty = [script for script in SCRIPTS if not script.name.startswith("clean_")]
        for script, futures in [(script, verdicts(pool, script)) for script in faulty]:
            yield f"{script.stem:<36}{'; '.join(filter(None, (each.result() for each in futures)))}"
