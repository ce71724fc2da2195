"""Records what Nsight Compute's hardware counters give for the launches of counted.py.

python tests/inside/record_ncu.py [FILE]     on a GPU, in about a minute (default: ncu.txt)

A launch takes the profiler a sixth of a second, so each carries several requests. The nth is made
BASE ** n times, which makes its cost the nth digit of the count.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import counted

import pycumem as cm

GLOBAL = "l1tex__t_{}_pipe_lsu_mem_global_op_{}.sum"
PASSES = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum"
SHARED_REQUESTS = "smsp__inst_executed_op_{}.sum"
# By space and access, the metrics that add up to its requests, and to its transactions.
METRICS = {
    ("global", "read"): ([GLOBAL.format("requests", "ld")], [GLOBAL.format("sectors", "ld")]),
    ("global", "write"): ([GLOBAL.format("requests", "st")], [GLOBAL.format("sectors", "st")]),
    ("global", "atomic"): tuple(
        [GLOBAL.format(unit, op) for op in ("atom", "red")] for unit in ("requests", "sectors")
    ),
    ("shared", "read"): (
        [SHARED_REQUESTS.format(op) for op in ("shared_ld_pred_on_any", "ldsm")],
        [PASSES.format("ld")],
    ),
    ("shared", "write"): ([SHARED_REQUESTS.format("shared_st_pred_on_any")], [PASSES.format("st")]),
    ("shared", "atomic"): ([SHARED_REQUESTS.format("shared_atom")], [PASSES.format("atom")]),
}
REQUESTS = counted.random_requests(seed=1, scale=20)
BATCHES = [REQUESTS[at : at + counted.BATCH] for at in range(0, len(REQUESTS), counted.BATCH)]


def launch_all(part):
    with cm.Device("cuda", check=False) as device:
        if part == "kernels":
            for _, launch, arguments in counted.kernel_launches(device):
                launch(*arguments)
        else:
            requester = counted.Requester(device)
            for batch in BATCHES:
                launch, arguments = requester.prepare(batch)
                launch(*arguments)
        device.synchronize()


def measure(part, metrics):
    """The name and the counts of each launch."""
    with tempfile.NamedTemporaryFile("r") as log:
        options = (
            f"--clock-control none --cache-control none --csv --page raw --log-file {log.name}"
        )
        command = ["ncu", *options.split(), "--metrics", ",".join(metrics)]
        subprocess.run([*command, sys.executable, __file__, "--launch", part], check=True)
        rows = list(csv.DictReader(line for line in log if line.startswith('"')))[1:]
    return [
        (row["Kernel Name"].partition("(")[0], {m: int(row[m].replace(",", "")) for m in metrics})
        for row in rows
    ]


def lines():
    with cm.Device("cuda", check=False) as device:
        version = subprocess.check_output(["ncu", "--version"], text=True).splitlines()[-1]
        yield f"# {device.model}, Nsight Compute {version.split()[1]}; see record_ncu.py"
    for name, counts in measure("kernels", [m for p in METRICS.values() for s in p for m in s]):
        for (space, access), parts in METRICS.items():
            requests, transactions = (sum(counts[metric] for metric in part) for part in parts)
            if requests:
                yield f"kernel {name} {space} {access} {requests} {transactions}"
    measured = measure("requests", [m for _, metrics in METRICS.values() for m in metrics])
    for batch, (_, counts) in zip(BATCHES, measured, strict=True):
        total = sum(counts.values())
        for place, (space, access, size, offsets) in enumerate(batch):
            total, cost = divmod(total, counted.BASE) if place < counted.BATCH - 1 else (0, total)
            spelt = ",".join("" if at == counted.IDLE else str(at // size) for at in offsets)
            yield f"request {space} {access} {size} {spelt} {cost}"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--launch"]:
        launch_all(sys.argv[2])
    else:
        with Path(*sys.argv[1:] or [counted.HERE / "ncu.txt"]).open("w", buffering=1) as file:
            file.writelines(f"{line}\n" for line in lines())
