"""A product of 512 x 512 halves with mma, ldmatrix and cp.async, on each device."""

import numpy as np

import pycumem as cm
from measuring import compare, in_turns
from workloads import Bench, Workload, product

SIDE = 512


def work(name, tile, block, side=SIDE):
    return Workload(name, (side // tile,) * 2, block, side, lambda a, b: product(a, b, side))


def prepared(device, side=SIDE):
    bench = Bench(device, side * side, "tensor_kernels.cu", "f2")
    tensor = work("tensor_product", 64, 128, side)
    bench.verify(tensor)
    return bench, tensor


def sampler(bench, chosen):
    return lambda: bench.sample(chosen)


def tensor_cpu():
    """The checked product on tensor cores against the checked tiled one of floats."""
    for races in ("off", "sample"):
        floats, tiled = Bench(cm.Device("cpu", races=races), SIDE**2), work("tiled", 16, (16, 16))
        floats.verify(tiled)
        times = in_turns(
            7, sampler(*prepared(cm.Device("cpu", races=races))), sampler(floats, tiled)
        )
        yield compare(f"halves / floats, races={races}", *times, at_most=1)


def tensor_gpu():
    """The checked product on tensor cores against its plain form, with no search for races."""
    for side in (SIDE, 8 * SIDE):
        checked = prepared(cm.Device("cuda", races="off"), side)
        plain, tensor = prepared(cm.Device("cuda", check=False), side)
        on, off = in_turns(41, sampler(*checked), sampler(plain, tensor))
        alone = plain.launch(tensor).time(*plain.buffers, side, repeat=41, restore=False).samples
        yield compare(f"checked / plain: {side}", on, off, at_most=4 if side == SIDE else None)
        yield compare("  over the kernel alone", on, np.array(alone))
