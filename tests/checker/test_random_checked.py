"""Generated kernels: correct ones give no finding, and a planted fault is found where it is.

PYCUMEM_SEEDS says how many of each to try.
"""

import os
import random
import sys

import numpy as np
import pytest
from checking import BUILDS, HERE, compiled, only

sys.path.append(str(HERE.parent / "executor"))
import random_kernels

SEEDS = int(os.environ.get("PYCUMEM_SEEDS", "20"))
BATCHES = [range(start, min(start + 5, SEEDS)) for start in range(0, SEEDS, 5)]
NEWER = [
    range(first, first + SEEDS // 7)
    for first in (random_kernels.FIRST_SM_80, random_kernels.FIRST_WITH_TILES)
]
FAULTS_UNCHECKED = {685}  # when optimised, on a GPU

# Steps that are correct as long as $ is 0. Each reaches element (t + $) of `row`, which has 64.
ROUTES = [
    "{{ {use} }}",
    "{{ int *p = row; for (int i = 1; i < n; i++) p = p == row ? other : row; row = p; {use} }}",
    "{{ int *p = t < 64 * n ? row : other; int *row = p; {use} }}",
    "{{ int *row = table[{index}]; {use} }}",
    "{{ int *p = same(row + 3) - 3; int *row = p; {use} }}",
    "{{ Cursor c = Cursor{{row}} + 150; c.skip(-150); int *row = c.at; {use} }}",
    "for (int i = 0; i < n; i++) if ((t + i) % 3 == 0) {{ {use} }}",
]
USES = {
    "read": "sum += row[t + $];",
    "write": "row[t + $] = sum;",
    "atomic": "sum += atomicAdd(&row[t + $], 1);",
}
PRELUDE = """__device__ __noinline__ int *same(int *p) { return p; }
struct Cursor {
    int *at;
    __device__ void skip(int count) { at += count; }
    __device__ Cursor operator+(int count) const { return {at + count}; }
};
"""
PLANTED = """__global__ void k{seed}(int *a, int *b, int *c, int **table, int n) {{
    __shared__ int tile[64]; int t = threadIdx.x, sum = tile[t] = t; __syncthreads();
{steps}
    c[t] = sum + tile[t];
}}
"""


@BUILDS
@pytest.mark.parametrize("seeds", BATCHES + NEWER, ids=lambda seeds: f"from{seeds.start}")
def test_correct_kernels_give_the_same_bytes_and_no_finding(device, unchecked, seeds, debug):
    kernels = [random_kernels.generate(seed) for seed in seeds if seed not in FAULTS_UNCHECKED]
    module = random_kernels.build(unchecked, kernels, debug)
    for kernel in kernels:
        assert kernel.run(device, module) == kernel.run(unchecked, module), kernel.seed
        assert not device.findings, f"{kernel.seed}: {device.findings[0]}"


def plant(seed, first_line, length):
    """A kernel in which one thread of one step goes astray, and what should be said of it."""
    chance, steps = random.Random(seed), []
    place, thread = chance.randrange(8), chance.randrange(64)
    element = chance.choice([-9, length, 130])
    for number in range(8):
        row, other = chance.sample(["a", "b", "tile"], 2)
        route = chance.choice([r for r in ROUTES if row != "tile" or "table" not in r])
        access = chance.choice(list(USES))
        slip = f"(t == {thread} ? {element - thread} * n / 3 : 0)" if number == place else "0"
        step = route.format(use=USES[access].replace("$", slip), index=int(row == "b"))
        steps.append(f"{{ int *row = {row}, *other = {other}; {step} }} __syncthreads();")
        if number == place:
            line = first_line + 2 + number
            expected = ("out-of-bounds", line, row, 4 * element, access, (thread, 0, 0), 1)
    return PLANTED.format(seed=seed, steps="\n".join(steps)), expected


def planted(seeds, debug, length):
    """A module of such kernels, for buffers of that length, and what is expected of each seed."""
    source, expected = PRELUDE, {}
    for seed in seeds:
        text, expected[seed] = plant(seed, source.count("\n") + 1, length)
        source += text
    return compiled(source, debug), expected


@BUILDS
@pytest.mark.parametrize("seeds", BATCHES, ids=lambda seeds: f"from{seeds.start}")
def test_a_planted_fault_is_found_at_its_place(device, seeds, debug):
    module, expected = planted(seeds, debug, length=64)
    a, b, c = (device.zeros(64, "i4", name=name) for name in "abc")
    table = device.array(np.array([a.ptr, b.ptr], "u8"))
    for seed in seeds:
        module[f"k{seed}"][1, 64](a, b, c, table, 3)
        f = only(device)
        assert (f.kind, f.line, f.buffer, f.offset, f.access, f.thread, f.count) == expected[seed]


@BUILDS
@pytest.mark.parametrize("raw", [False, True], ids=["buffers", "pointers"])
@pytest.mark.parametrize("seeds", BATCHES, ids=lambda seeds: f"from{seeds.start}")
def test_so_it_is_when_the_allocations_abut(open_device, seeds, debug, raw):
    """Each row starts where another ends, so that every stray access lands in a live buffer."""
    device = open_device(fresh=True)
    module, expected = planted(seeds, debug, length=128)
    row = [device.zeros(128, "i4", name=name) for name in ("before", "a", "b", "c", "after")]
    assert [each.ptr - row[0].ptr for each in row] == list(range(0, 5 * 512, 512))
    arguments = [each.ptr if raw else each for each in row[1:4]]
    table = device.array(np.array([row[1].ptr, row[2].ptr], "u8"))
    for seed in seeds:
        module[f"k{seed}"][1, 64](*arguments, table, 3)
        f = only(device)
        assert (f.kind, f.line, f.buffer, f.offset, f.access, f.thread, f.count) == expected[seed]
