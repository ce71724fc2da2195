"""`library_kernels.py LIBRARY [RACES]` prints each kernel's name and seconds, as JSON.

A simulator is chosen before its library is imported, so each side has a process of its own.
With a mode for races the kernels are checked. Every result is verified, and compiling is not timed.
"""

import json
import sys
from contextlib import nullcontext

import numpy as np

import pycumem as cm
from measuring import clock

IS_CHECKED = len(sys.argv) > 2
ROUNDS = 5


def triton_cases():
    import torch

    import triton_workloads as kernels

    def random(*shape, dtype=torch.float32):
        return torch.randn(shape, device="cuda" if IS_CHECKED else "cpu").to(dtype)

    x, y, out = (random(1 << 20) for _ in range(3))
    yield "addition, 2^20", lambda: kernels.add[(1024,)](x, y, out, 1 << 20, 1024), out, x + y

    x, out = random(512, 781), random(512, 781)
    yield (
        "softmax, 512 × 781",
        lambda: kernels.softmax[(512,)](x, out, 781, 1024),
        out,
        x.softmax(1),
    )

    x, weight, bias, out = random(512, 1024), random(1024), random(1024), random(512, 1024)
    yield (
        "layer norm, 512 × 1024",
        lambda: kernels.layer_norm[(512,)](x, weight, bias, out, 1024, 1024),
        out,
        torch.nn.functional.layer_norm(x, (1024,), weight, bias),
    )

    a, b, out = (random(512, 512, dtype=torch.half) for _ in range(3))
    yield (
        "product, 512^3",
        lambda: kernels.product[(8, 8)](a, b, out, 512, 64, 32),
        out,
        a.float() @ b.float(),
    )

    q, k, v, out = (random(4, 512, 64, dtype=torch.half) for _ in range(4))
    yield (
        "attention, 4 × 512 × 64",
        lambda: kernels.attention[(8, 4)](q, k, v, out, 512, 64, 64),
        out,
        (q.float() @ k.float().mT / 8).softmax(2) @ v.float(),
    )


def numba_cases():
    from numba import cuda

    import numba_workloads as kernels

    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False

    def case(name, launch, inputs, wanted):
        arrays = [cuda.to_device(each) for each in (*inputs, np.zeros_like(wanted))]
        return name, lambda: launch(*arrays), arrays[-1], wanted

    x, y = np.random.default_rng(1).random((2, 1 << 14), np.float32)
    a, b = x[:4096].reshape(64, 64), y[:4096].reshape(64, 64)
    yield case("addition, 2^14", kernels.add[64, 256], (x, y), x + y)
    yield case("block sums, 2^14", kernels.block_sums[64, 256], (x,), x.reshape(64, 256).sum(1))
    yield case("tiled product, 64^3", kernels.product[(4, 4), (16, 16)], (a, b), a @ b)


def main(library, races=None):
    seconds = {}
    block = (
        cm.checking("cpu", on_finding="raise", races=races, threads=1) if races else nullcontext()
    )
    with block as dev:
        for name, launch, out, wanted in {"triton": triton_cases, "numba": numba_cases}[library]():
            rounds = ROUNDS + 1 if IS_CHECKED or library == "triton" else 1  # it takes many seconds
            times = [clock(launch) for _ in range(rounds)]
            seconds[name] = times[1:] or times * ROUNDS
            got = out.copy_to_host() if library == "numba" else out.tolist()
            np.testing.assert_allclose(got, wanted.tolist(), rtol=1e-2, atol=1e-2)
        assert races != "all" or not dev.gaps, dev.gaps
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
