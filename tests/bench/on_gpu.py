"""The benchmarks that need a GPU."""

import ctypes
import tempfile

import numpy as np

import pycumem as cm
from measuring import Row, build_c, clock, compare, in_turns

LAUNCHES = 500  # fewer than fill the driver's queue, so the host's cost is what is measured
ACCUMULATE = """
extern "C" __global__ void accumulate(const float *a, const float *b, float *c, int n) {
    if (threadIdx.x < n) c[threadIdx.x] += a[threadIdx.x] * b[threadIdx.x];
}
"""


def repeated(launch, wait):
    """A sampler of the seconds for each of many launches."""

    def sample():
        wait()
        return clock(launch) / LAUNCHES

    return sample


def our_launches(device, buffers, wait_each):
    kernel, (a, b, c) = device.compile(ACCUMULATE).accumulate, buffers

    def plain():
        for _ in range(LAUNCHES):
            kernel[1, 32](a, b, c, 32)

    def waiting():
        for _ in range(LAUNCHES):
            kernel[1, 32](a, b, c, 32)
            device.synchronize()

    return repeated(waiting if wait_each else plain, device.synchronize)


def ones(device):
    return [device.array(np.ones(32, "f4")) for _ in range(2)] + [device.zeros(32, "f4")]


def tiny():
    """A checked launch of one warp, against an unchecked one and its wait."""
    devices = cm.Device("cuda"), cm.Device("cuda", check=False)
    buffers = [ones(device) for device in devices]
    samplers = (our_launches(d, b, not d.check) for d, b in zip(devices, buffers, strict=True))
    checked, plain = in_turns(15, *samplers)
    assert all((own[2].to_numpy() == 16 * LAUNCHES).all() for own in buffers)
    yield compare("tiny launch: checked / unchecked + wait", checked, plain, at_most=3)


def c_launches(device, buffers, folder):
    library = ctypes.CDLL(build_c("launch_loop", folder, "-shared", "-fPIC", "-l:libcuda.so.1"))
    assert not library.load(device.compile(ACCUMULATE).accumulate.ptx.encode(), b"accumulate")
    pointers = [ctypes.c_void_p(buffer.ptr) for buffer in buffers]
    return repeated(lambda: library.launch(LAUNCHES, *pointers, 32), device.synchronize)


def cupy_launches(device, buffers):
    import cupy

    kernel, n = cupy.RawKernel(ACCUMULATE, "accumulate"), np.int32(32)
    a, b, c = map(cupy.asarray, buffers)

    def loop():
        for _ in range(LAUNCHES):
            kernel((1,), (32,), (a, b, c, n))

    return repeated(loop, device.synchronize)


def core_launches(device, buffers):
    from cuda import core

    gpu = core.Device()
    gpu.set_current()
    program = core.Program(ACCUMULATE, "c++", core.ProgramOptions(arch=f"sm_{gpu.arch}"))
    kernel, stream = program.compile("cubin").get_kernel("accumulate"), gpu.default_stream
    config, n = core.LaunchConfig(grid=1, block=32), np.int32(32)
    a, b, c = (buffer.ptr for buffer in buffers)

    def loop():
        for _ in range(LAUNCHES):
            core.launch(stream, config, kernel, a, b, c, n)

    return repeated(loop, device.synchronize)


def launches():
    """An unchecked launch from Python, against C, cuda.core and CuPy."""
    device = cm.Device("cuda", check=False)
    buffers = ones(device)
    peers = [core_launches(device, buffers), cupy_launches(device, buffers)]
    with tempfile.TemporaryDirectory() as folder:
        in_c = c_launches(device, buffers, folder)  # cuda.core has made the context current
    ours, c, core, cupy = in_turns(41, our_launches(device, buffers, False), in_c, *peers)
    assert (buffers[2].to_numpy() == 4 * 42 * LAUNCHES).all()
    yield compare("launch: ours / C", ours, c, at_most=1.15)
    yield compare("launch: cuda.core / ours", core, ours, at_least=1)
    yield compare("launch: CuPy / ours", cupy, ours, at_least=1)


def copies():
    """256 MiB from and to a NumPy array, against CuPy."""
    import cupy

    host = np.random.default_rng(0).integers(0, 1 << 31, 1 << 26, "i4")
    back = np.zeros_like(host)
    ours, theirs = cm.Device("cuda").array(host), cupy.asarray(host)

    def waited(copy, *arguments):
        return lambda: clock(copy, *arguments) + clock(ours.device.synchronize)

    for name, mine, peer, target in [
        ("up", waited(ours.copy_from, host), waited(theirs.set, host), 3),
        ("down", waited(ours.copy_to, back), waited(lambda: theirs.get(out=back)), 2),
        ("up, new buffer", waited(ours.device.array, host), waited(cupy.asarray, host), 3),
        ("down, new array", waited(ours.to_numpy), waited(theirs.get), 2),
    ]:
        yield compare(f"256 MiB {name}: CuPy / ours", *in_turns(7, peer, mine), at_least=target)
    assert np.array_equal(ours.to_numpy(), host)
    assert np.array_equal(theirs.get(), host)


def memory():
    """The checker's device memory, over the 30% of the user's and 32 MiB that it may take."""
    for count, nbytes in (1, 4096), (4, 256 << 20), (2000, 100_000):
        taken = []
        for check in True, False:
            with cm.Device("cuda", check=False) as watcher:
                before = watcher.mem_info()[0]
                with cm.Device("cuda", check=check, fresh=True) as device:
                    buffers = [device.empty(nbytes // 4, "f4") for _ in range(count)]
                    for buffer in buffers:
                        buffer[:1].fill(1)
                        device.kernels.vecadd[1, 1](buffer, buffer, buffer, 1)
                    taken.append(before - watcher.mem_info()[0])
        extra, allowed = taken[0] - taken[1], 0.3 * count * nbytes + (32 << 20)
        name = f"memory / allowance: {count} x {nbytes} B"
        yield Row(name, [extra / allowed], f"{extra / 2**20:.0f} MiB", at_most=1)
