"""Records what a GPU gives for the tables of opcodes and tiles, and the random kernels.

python tests/executor/record_gpu.py [FOLDER]            write the records (default: recorded/)
python tests/executor/record_gpu.py [FOLDER] --add      the same, running only what they lack
python tests/executor/record_gpu.py --compare DEVICE    run all the random kernels against them
"""

import argparse
import functools
import hashlib
import json
import lzma
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import opcode_cases
import random_kernels
import tile_table
from opcode_table import FAMILIES

import pycumem as cm

RECORDED = Path(__file__).parent / "recorded"
RANDOM_KERNELS = 1470
BATCH = 10
MAX_WORKERS = 14


def digest(data):
    return hashlib.sha256(data).hexdigest()[:8]


def opcode_key(case):
    """Changes with the case's inputs, so that a stale record is never compared."""
    return f"{case.spelling} #{digest(case.inputs.tobytes())}"


def write_opcodes(folder, device, kept):
    """A line of JSON, then each result that it lists as little-endian uint64."""
    sizes, data = {}, b""
    for family in FAMILIES:
        cases = {opcode_key(case): case for case in opcode_cases.cases(family)}
        new = [key for key in cases if key not in kept]
        found = opcode_cases.run(device, [cases[key] for key in new]) if new else []
        results = kept | dict(zip(new, found, strict=True))
        for key in cases:
            sizes[key] = results[key].size
            data += results[key].astype("<u8").tobytes()
    index = json.dumps({"model": device.model, "sizes": sizes}).encode()
    (folder / "opcodes.xz").write_bytes(lzma.compress(index + b"\n" + data))


@functools.cache
def recorded_opcodes():
    index, data = lzma.decompress((RECORDED / "opcodes.xz").read_bytes()).split(b"\n", 1)
    sizes = json.loads(index)["sizes"]
    results = np.split(np.frombuffer(data, "<u8"), np.cumsum(list(sizes.values()))[:-1])
    return dict(zip(sizes, results, strict=True))


def tile_key(case):
    return digest(case.ptx("k").encode() + case.inputs().tobytes())


def write_tiles(folder, device):
    """A line for each case: its key, the digest of each page, and its first instruction."""
    lines = [f"# SHA-256 prefixes of the results on an {device.model}"]
    for family in tile_table.FAMILIES:
        cases = tile_table.cases(family)
        for case, pages in zip(cases, tile_table.run(device, cases), strict=True):
            digests = " ".join(digest(page.tobytes()) for page in pages)
            lines.append(f"{tile_key(case)} {digests} {case.spelling.split(';')[0]}")
    (folder / "tiles.txt").write_text("\n".join(lines) + "\n")


@functools.cache
def recorded_tiles():
    rows = map(str.split, (RECORDED / "tiles.txt").read_text().splitlines()[1:])
    return {key: rest[: len(tile_table.VALUES)] for key, *rest in rows}


def recorded_digests():
    """Of each random kernel's output, by seed."""
    return (RECORDED / "random_kernels.txt").read_text().split("\n", 1)[1].split()


def _run_until_fault(device_name, seeds):
    """A fault is recorded as such. It ends CUDA for this process, so later seeds must wait."""
    device, digests = cm.Device(device_name, check=False), {}
    for first in range(0, len(seeds), BATCH):
        kernels = [random_kernels.generate(seed) for seed in seeds[first : first + BATCH]]
        module = random_kernels.build(device, kernels)
        for kernel in kernels:
            try:
                digests[kernel.seed] = digest(kernel.run(device, module))
            except cm.CudaError as error:
                return digests | {kernel.seed: error.name}
    return digests


def random_digests(device_name, kept=()):
    digests, context = dict(enumerate(kept)), multiprocessing.get_context("spawn")
    while seeds := [seed for seed in range(RANDOM_KERNELS) if seed not in digests]:
        workers = min(len(os.sched_getaffinity(0)), -(-len(seeds) // BATCH), MAX_WORKERS)
        shares = [seeds[at::workers] for at in range(workers)]
        with ProcessPoolExecutor(workers, context, max_tasks_per_child=1) as pool:
            for found in pool.map(_run_until_fault, [device_name] * workers, shares):
                digests |= found
    return [digests[seed] for seed in range(RANDOM_KERNELS)]


def record(folder, adds):
    folder.mkdir(parents=True, exist_ok=True)
    with cm.Device("cuda", check=False) as device:
        write_opcodes(folder, device, recorded_opcodes() if adds else {})
        write_tiles(folder, device)
        major, minor = device.capability
    lines = [
        f"# SHA-256 prefixes of the outputs at compute capability {major}.{minor}, from seed 0"
    ]
    digests = random_digests("cuda", recorded_digests() if adds else ())
    lines += [" ".join(digests[at : at + 10]) for at in range(0, len(digests), 10)]
    (folder / "random_kernels.txt").write_text("\n".join(lines) + "\n")


def compare(device_name):
    """Passes over a seed for which the GPU gave an error and no bytes."""
    pairs = enumerate(zip(random_digests(device_name), recorded_digests(), strict=True))
    same = {seed: found == due for seed, (found, due) in pairs if not due.startswith("CUDA_")}
    print(f"{sum(same.values())} of {len(same)} random kernels give the recorded bytes")
    wrong = [seed for seed in same if not same[seed]]
    sys.exit(f"these seeds differ: {wrong}" if wrong else 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=RECORDED)
    parser.add_argument("--compare", metavar="DEVICE")
    parser.add_argument("--add", action="store_true")
    options = parser.parse_args()
    compare(options.compare) if options.compare else record(options.folder, options.add)
