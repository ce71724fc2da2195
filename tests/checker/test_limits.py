"""What launches unchecked launches checked, findings stay bounded, and gaps are not silent."""

import numpy as np
import pytest
from checking import BUILDS, compiled, kinds, only

import pycumem as cm

FULL_SHARED = """
__global__ void k(int *out, int words, int extra) {
    __shared__ int fixed[4];
    extern __shared__ int room[];
    for (int i = threadIdx.x + blockIdx.x % 2; i < words + extra; i += blockDim.x) room[i] = i;
    fixed[threadIdx.x % 4] = 1;
    __syncthreads();
    if (threadIdx.x) return;
    out[blockIdx.x] = room[words - 1] + fixed[extra] + 0 * ((volatile int *)room)[1 - extra];
}"""

MANY_REGISTERS = """
__global__ void k(float *data, int turns) {
    float r[%d];
    constexpr int count = sizeof r / 4;
    _Pragma("unroll") for (int i = 0; i < count; i++) r[i] = data[i * 1024 + threadIdx.x];
    for (int turn = 0; turn < turns; turn++) {
        _Pragma("unroll") for (int i = 0; i < count; i++) r[i] += r[(i + 1) %% count];
        data[threadIdx.x] = r[0];
    }
    _Pragma("unroll") for (int i = 0; i < count; i++) data[i * 1024 + threadIdx.x] = r[i];
}"""


def largest_shared(device):
    """The most dynamic shared memory that FULL_SHARED launches with, in KiB less its own."""
    for kib in (227, 163, 99, 64, 48):
        try:
            compiled(FULL_SHARED).k[1, 1, kib * 1024 - 16](device.empty(1, "i4"), 2, 0)
        except cm.CudaError:
            continue
        return kib * 1024 - 16
    raise AssertionError("no size launches")


def test_full_shared_memory_is_still_checked(device, unchecked):
    size, out = largest_shared(unchecked), device.empty(6, "i4")
    launch = compiled(FULL_SHARED).k[6, 256, size]
    launch(out, size // 4, 0)
    assert out.to_numpy().tolist() == [size // 4] * 6
    assert not device.findings
    launch(out, size // 4, 1)
    found = [(f.kind, f.offset, f.count, f.block[0]) for f in device.findings]
    assert found == [("out-of-bounds", size, 6, 0), ("uninitialized-read", 0, 3, 1)]


def test_a_full_block_of_64_registers_launches(device, unchecked):
    start, results = np.arange(56 * 1024, dtype="f4") % 7, []
    for each in (unchecked, device):
        data = each.array(start)
        each.compile(MANY_REGISTERS % 56, options=["--maxrregcount=64"]).k[1, 1024](data, 3)
        results.append(data.to_numpy())
    assert (results[0] == results[1]).all()
    assert not device.findings


@pytest.mark.parametrize("count", [40, 510])
def test_many_pointer_parameters(device, count):
    parameters = ", ".join(f"int *p{i}" for i in range(count))
    body = "\n".join(f"p{i}[threadIdx.x] += {i};" for i in range(0, count, count // 40))
    buffers = [device.zeros(2, "i4", name=f"b{i}") for i in range(count)]
    last = 39 * (count // 40)
    buffers[last] = device.zeros(1, "i4", name="short")
    compiled(f"__global__ void k({parameters}) {{ {body} }}").k[1, 2](*buffers)
    assert only(device).buffer == "short"
    assert buffers[last].to_numpy().tolist() == [last]


def test_a_million_threads_give_one_finding(device):
    few = device.zeros(8, "f4")
    device.kernels.vecadd_unguarded[1024, 1024](few, few, few)
    found = only(device)
    assert (found.count, found.block, found.thread) == (3 * ((1 << 20) - 8), (0, 0, 0), (8, 0, 0))


def test_too_many_different_faults_are_said_to_be_so(device):
    kernel = compiled("__global__ void k(int **rows) { rows[blockIdx.x][1] = 1; }").k
    rows = [device.malloc(4) for _ in range(1500)]
    kernel[1500, 1](device.array(np.array([row.ptr for row in rows], "u8")))
    assert 1024 <= len(device.findings) <= 1500
    assert len(device.findings) == 1500 or "not recorded" in device.findings[-1].message


def test_the_lowest_thread_is_named_in_three_dimensions(device):
    source = """__global__ void k(int *a) {
        if (threadIdx.y + blockIdx.z > 2 && threadIdx.z) a[threadIdx.x + 1] = 0;
    }"""
    compiled(source).k[(2, 2, 2), (4, 3, 2)](device.zeros(2, "i4"))
    found = only(device)
    assert (found.block, found.thread, found.count) == ((0, 0, 1), (1, 2, 1), 12)


@BUILDS
def test_output_survives_a_fault(device, debug, capsys):
    source = r"""__global__ void k(int *a, const char *text) {
        printf("%d %5.2f %s %.2s %lld%c\n", threadIdx.x, 0.5, text, "abc", 1ll << 40, '!');
        a[1 << 28] = 0;
        assert(!a);
    }"""
    compiled(source, debug).k[1, 100](device.malloc(4), device.array(np.frombuffer(b"hi\0", "u1")))
    lines = sorted(capsys.readouterr().out.splitlines(), key=lambda line: int(line.split()[0]))
    assert lines == [f"{i}  0.50 hi ab {1 << 40}!" for i in range(100)]
    assert kinds(device) == ["out-of-bounds", "assertion"]
    assert "assert(!a) failed" in device.findings[1].message


def test_a_string_with_no_end_is_cut_at_its_buffer(device, capsys):
    text = device.array(np.frombuffer(b"abc", "u1"), name="text")
    compiled('__global__ void k(char *text) { printf("%s.", text); }').k[1, 1](text)
    assert capsys.readouterr().out == "abc."
    found = only(device)
    assert (found.kind, found.buffer, found.offset) == ("out-of-bounds", "text", 3)


@BUILDS
def test_the_line_is_the_users_inside_a_header(device, debug):
    source = """#include <cuda_fp16.h>
    __global__ void k(__half2 *pairs, double *sums) {
        atomicAdd(&sums[1], 1.0);
        sums[0] = __low2float(__ldg(&pairs[1]));
    }"""
    compiled(source, debug).k[1, 1](device.zeros(4, "u1"), device.zeros(1, "f8"))
    assert [(f.file, f.line) for f in device.findings] == [("k.cu", 3), ("k.cu", 4)]


def test_a_launch_that_times_out_still_reports(device_name):
    if device_name != "cpu":
        pytest.skip("a GPU cannot stop a kernel")
    with cm.Device("cpu", timeout=0.05, on_finding="collect") as device:
        kernel = device.compile("__global__ void k(volatile int *a) { a[1] = 0; while (!*a); }").k
        with pytest.raises(cm.TimeLimitError):
            kernel[1, 1](device.zeros(1, "i4"))
        assert only(device).kind == "out-of-bounds"
        kernel[1, 1](device.array([1, 1]))
        assert not device.findings


def test_an_access_that_is_not_understood_is_refused(device):
    source = """__global__ void k(unsigned long long texture, float *out) {
        *out = tex1Dfetch<float>(texture, 0);
    }"""
    with pytest.raises(cm.UnsupportedError, match=r"(?s)'tex['.].*k\.cu:2") as refusal:
        compiled(source).k[1, 1](0, device.empty(1, "f4"))
    assert device.kind == "cpu" or "check=False" in str(refusal.value)


def test_the_heap_size_in_the_finding_is_enough(open_device):
    source = """__global__ void k(int *out, int bytes) {
        int *block = (int *)malloc(bytes);
        *block = 1;
        out[blockIdx.x * blockDim.x + threadIdx.x] = (size_t)block >> 4;
    }"""
    for size, threads in [(65, 65536), (950, 8192), (2200, 2048), (60000, 128)]:
        small = open_device(heap_size=4 << 20)
        compiled(source).k[threads // 128, 128](small.empty(threads, "i4"), size)
        found = only(small)
        assert f"{found.count:,} requests of {size:,} bytes failed" in found.message
        assert f"heap_size={found.heap_size}" in found.hint
        large = open_device(heap_size=found.heap_size)
        compiled(source).k[threads // 128, 128](large.empty(threads, "i4"), size)
        assert not large.findings
        assert found.heap_size < 4 * size * threads + (16 << 20)
        small.close(), large.close()
