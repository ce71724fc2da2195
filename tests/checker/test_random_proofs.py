"""Nothing is proven that is false. Generated kernels get buffers that are one byte too short, at
either end, for what they really reach, and must give the findings that they give without proofs.

PYCUMEM_SEEDS says how many to try.
"""

import os

import numpy as np
import pytest
import random_indexes
from checking import compiled

SEEDS = int(os.environ.get("PYCUMEM_SEEDS", "20"))
HALF = 1 << 14


def run(device, ptx, launch, spans):
    """Each span is the first index that its buffer holds, and the one after its last. A kernel's
    first launch always gets a twin of its own."""
    grid, block, data, n, m = launch
    buffers = [
        device.array(np.zeros(end - first, "i1"), name=f"p{number}")
        for number, (first, end) in enumerate(spans)
    ]
    pairs = [(buffer, -first) for buffer, (first, _) in zip(buffers, spans, strict=True)]
    kernel = device.load_ptx(ptx).k
    kernel[grid, block](device.array(np.array(data, "i4")), n, m, *sum(pairs, ()))
    found = [(f.kind, f.line, f.count, f.offset, f.block, f.thread) for f in device.findings]
    device.findings.clear()
    return found, [np.flatnonzero(buffer.to_numpy()).tolist() for buffer in buffers]


@pytest.mark.parametrize("first", range(0, SEEDS, 5))
def test_a_buffer_that_is_just_too_short_is_found(open_device, monkeypatch, first):
    proving = open_device(races="off")
    monkeypatch.setenv("PYCUMEM_PROOFS", "off")
    testing = open_device(races="off")
    for seed in range(first, first + 5):
        ptx, launch = compiled(random_indexes.source(seed)).k.ptx, random_indexes.launch(seed)
        _, reached = run(testing, ptx, launch, [(-HALF, HALF)] * random_indexes.TARGETS)
        late = [(at[0] + 1 - HALF if at else 0, 2 * HALF) for at in reached]
        short = [(-2 * HALF, at[-1] - HALF if at else 0) for at in reached]
        for spans in late, short:
            expected = run(testing, ptx, launch, spans)
            assert len(expected[0]) >= sum(map(bool, reached)), seed
            assert run(proving, ptx, launch, spans) == expected, seed
