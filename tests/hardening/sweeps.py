"""A tour of the API, and two sweeps that run it with one failure after another.

Each sweep changes the whole process, so test_sweeps.py runs it in a child.
"""

import ctypes
import gc
import itertools

import numpy as np

import pycumem as cm
from pycumem import _core

OUT_OF_MEMORY, ILLEGAL_ADDRESS = 2, 700
SOURCE = """
__device__ int calls[2] = {1, 2};
__global__ void work(int *out, int n) {
    __shared__ int slots[2];
    int *block = (int *)malloc(8);
    slots[threadIdx.x] = *block = calls[threadIdx.x];
    out[threadIdx.x * n] = slots[threadIdx.x];
    if (threadIdx.x) free(block); else printf("%.0s", "quiet");
}
"""
RACY_SOURCE = """
__device__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
__global__ void racy(int *out) {
    __shared__ int slots[2];
    int t = threadIdx.x, *block = new int(slots[0]);
    slots[t] = *block;
    __syncwarp(1 << t);
    out[1] = chosen(t);
    __threadfence();
    out[2 + t] = __shfl_down_sync(3, atomicCAS(out, *out, 1), 1);
    delete block;
}
"""
PROVEN_SOURCE = """
__device__ int calls[2] = {1, 2};
__global__ void copy(int *out) { out[threadIdx.x] = calls[threadIdx.x]; }
__global__ void gather(int **rows, int *out) { out[threadIdx.x] = rows[threadIdx.x % 2][1]; }
"""
SMALL_SOURCE = (
    'template <int> __global__ void pattern() {} extern "C" __global__ void plain(int) {}'
)


def buffer_tour(device):
    a = device.array(np.arange(6, dtype="int32"), name="a")
    with device.empty(3, "float64") as wide:
        wide.fill(0.1)
        wide.copy_to(a)
    a[1:].copy_from(a[:-1])
    reused = device.malloc(24)
    reused.memset(1)
    a.to_numpy()
    a.__dlpack__()
    return device.history, device.memory_map(), device.mem_info(), device.heap_size


def kernel_tour(device, ptx):
    module = device.load_ptx(ptx)
    out = device.empty(2, "int32")
    module.work[1, 2](out, 1)
    module.work[1, 2].time(out, 1, repeat=1, cold=device.kind == "cuda")
    if device.check:
        module.work[1, 2](out, 2)
        module.work[1, 2].trace(out, 1)
        out.written()
        out.forget()
        out.to_numpy()
    return dir(module), repr(module.work)


def race_tour(device, ptx):
    device.findings.clear()
    device.load_ptx(ptx).racy[2, 2](device.zeros(4, "int32"))
    if device.check:
        kinds = {finding.kind for finding in device.findings}
        assert {"data-race", "barrier-misuse"} <= kinds or device.gaps  # no room for its heap


def inside_tour(device, ptx):
    module, out = device.load_ptx(ptx), device.empty(1024, "int32", name="out")
    assert len(module.copy[1, 2].profile(out).rows) == 2
    assert module.copy[1, 2].record(out).why(out, 1).inputs == {("calls", (1,))}
    row = device.zeros(2, "int32")
    module.gather[1, 1024](device.array(np.full(2, row.ptr, "uint64")), out)


def compile_tour(device):
    module = device.compile(SMALL_SOURCE, options=["-DUNUSED"])
    return module["pattern<2>"], module.plain


def attempt(tour, arm, expected, **options):
    """Runs a tour on a new device, with `arm(True)` before it and `arm(False)` after.

    Returns the error, if any. Unless that is sticky, the device must still work.
    """
    device = error = None
    arm(True)
    try:
        device = cm.Device(on_finding="collect", **options)
        tour(device)
        device.close()
    except expected as caught:
        error = caught.with_traceback(None)
    arm(False)
    if device and not device.closed:
        if not getattr(error, "sticky", False):
            tour(device)
        device.close()
    return error


def sweep(tour, fail, expected, after=lambda: None, **options):
    """Fails call 1, 2, 3... until the tour makes no more. Returns the tries and the errors."""
    errors = 0
    for nth in itertools.count(1):
        made = []
        error = attempt(tour, lambda on, n=nth: made.append(fail(n * on)), expected, **options)  # noqa: B023
        after()
        errors += error is not None
        if made[1] < nth:
            assert error is None, error
            return nth - 1, errors


def host_allocations(tour_name, check):
    fail = ctypes.CDLL(_core.__file__).pycumem_fail_allocation
    ptx = _core.compile(SOURCE).work.ptx
    racy_ptx = _core.compile(RACY_SOURCE).racy.ptx
    proven_ptx = _core.compile(PROVEN_SOURCE).copy.ptx
    tours = {
        "races": lambda d: race_tour(d, racy_ptx),
        "buffers": buffer_tour,
        "kernels": lambda d: kernel_tour(d, ptx),
        "inside": lambda d: inside_tour(d, proven_ptx),
        "compile": compile_tour,
    }

    def tour(device):
        try:
            tours[tour_name](device)
        except cm.CudaError as error:  # the CPU device's memory is the host's
            if error.name != "CUDA_ERROR_OUT_OF_MEMORY":
                raise
            raise MemoryError from error
        except cm.UnsupportedError as error:  # and so is a replay's
            if "the host has no room" not in str(error):
                raise
            raise MemoryError from error

    print(*sweep(tour, fail, (MemoryError, cm.CudaError), name="cpu", check=check))


def large_copy_tour(device):
    data = np.arange((4 << 20) + 1, dtype="int32")
    assert np.array_equal(device.array(data).to_numpy(), data)


def driver_calls(tour_name, check, fresh):
    driver = ctypes.CDLL("libcuda.so.1")
    ptx = _core.compile(SOURCE).work.ptx

    def nothing_is_held():
        gc.collect(0)
        assert driver.fake_resources() == 0

    def tour(device):
        if tour_name == "large copies":
            large_copy_tour(device)
        else:
            buffer_tour(device)
            kernel_tour(device, ptx)

    def fail(nth):
        return driver.fake_fail(nth, OUT_OF_MEMORY)

    print(*sweep(tour, fail, cm.CudaError, nothing_is_held, name="cuda", check=check, fresh=fresh))


def driver_fault(nth):
    driver = ctypes.CDLL("libcuda.so.1")
    ptx = _core.compile(SOURCE).work.ptx

    def arm(on):
        driver.fake_fail(nth * on, ILLEGAL_ADDRESS)

    def tour(device):
        buffer_tour(device)
        kernel_tour(device, ptx)

    error = attempt(tour, arm, cm.CudaError, name="cuda")
    try:
        cm.Device("cuda")
    except cm.CudaError as later:
        print(error.sticky, later.sticky, "restart" in str(error), driver.fake_resources())
