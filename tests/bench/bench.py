"""`bench.py [NAME...]` measures pycumem and its peers in one run, and verifies every result.

Each row is the median of a ratio, with its 10th and 90th percentiles. A miss is printed and is no
failure; a wrong result is one.
"""

import sys

import on_checks
import on_cpu
import on_gpu
import on_libraries
import on_races
import on_streams
import on_tensor_cores
import pycumem as cm

ON_GPU = [on_checks.checks, on_gpu.tiny, on_gpu.launches, on_gpu.copies, on_gpu.memory]
ON_CPU = [
    on_checks.checks_cpu,
    on_checks.cores,
    on_cpu.executor,
    on_cpu.profiles,
    on_cpu.imports,
    on_cpu.scaling,
]
ON_GPU += [on_races.races_backoff]
ON_CPU += [on_tensor_cores.tensor_cpu, on_streams.many_tasks]
ON_CPU += [on_races.races_all, on_races.races_memory, on_races.races_budget]
ON_CPU += [on_libraries.simulators]
ON_GPU += [on_libraries.afterwards, on_libraries.who_finds]


def main(names):
    known = {benchmark.__name__: benchmark for benchmark in ON_GPU + ON_CPU}
    if not set(names) <= set(known):
        sys.exit(f"choose among: {' '.join(known)}")
    with cm.Device(check=False) as device:
        print(device.name, device.model)
    for benchmark in map(known.get, names or known):
        print(f"\n{benchmark.__name__}: {benchmark.__doc__}")
        try:
            for row in benchmark() if benchmark in ON_CPU or device.kind == "cuda" else ["no GPU"]:
                print(f"  {row}", flush=True)
        except ModuleNotFoundError as error:
            print(f"  {error.name} is not installed")


if __name__ == "__main__":
    main(sys.argv[1:])
