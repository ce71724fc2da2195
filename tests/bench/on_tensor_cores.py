"""A product of halves with mma, ldmatrix and cp.async, against one of floats."""

import pycumem as cm
from measuring import compare, in_turns
from workloads import Bench, tensor_product, workloads

SIDE = 512


def tensor_cpu():
    """The checked product on tensor cores against the checked tiled one of floats."""
    for races in ("off", "sample"):
        device = cm.Device("cpu", races=races, threads=1)
        benches = Bench(device, tensor_product(SIDE)), Bench(device, workloads(4 * SIDE)["tiled"])
        for bench in benches:
            bench.verify()
        times = in_turns(7, *(bench.sample for bench in benches))
        yield compare(f"halves / floats, races={races}", *times, at_most=1)
