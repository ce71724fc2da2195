"""A twin that leaves tests out serves only launches of which as much is proven."""

import re
from pathlib import Path

import numpy as np
import pytest
from checking import HERE, compiled, kinds, neighbours, only

from child import output_of

SOURCE = """
__global__ void copy(const int *a, int *b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) b[i] = a[i];
}
__global__ void through_shared(int *b) {
    extern __shared__ int s[];
    s[threadIdx.x] = threadIdx.x;
    __syncthreads();
    b[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}
__global__ void sometimes(const int *a, int *b, int n, int at) {
    if (n > 5) b[threadIdx.x] = a[a[at]];
}
__global__ void both_ways(const int *p, const int *at, int *b) {
    b[threadIdx.x] = p[threadIdx.x] + p[at[threadIdx.x]];
}
__global__ void add_rows(int **rows, int *sums, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int y = 0; y < n; y++) sum += rows[y][x];
    sums[x] = sum;
}
__global__ void row_as_shared(int **rows, int *sums, int n) {
    int sum = 0, value;
    for (int y = 0; y < n; y++, sum += value)
        asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "l"(rows[y] + threadIdx.x));
    __shared__ volatile int s[1024];
    s[threadIdx.x] = sum;
    sums[threadIdx.x] = s[threadIdx.x];
}
__global__ void replace_row(int **rows, long long *table, long long with, int n) {
    int x = threadIdx.x;
    if (!x) table[1] = with;
    __syncthreads();
    for (int y = 0; y < n; y++) rows[y][x] = y;
}
__global__ void replace_through_row(long long **rows, long long with, int n) {
    for (int y = 0; y < n; y++) {
        rows[y][y ? threadIdx.x : 1] = with;
        __syncthreads();
    }
}
"""
WIDTH = 1024


@pytest.fixture
def device(open_device):
    return open_device(races="off")


@pytest.fixture
def module():
    return compiled(SOURCE)


def ints(device, count, name=None):
    return device.array(np.arange(count, dtype="i4"), name=name)


def freed(buffer):
    pointer = buffer.ptr
    buffer.free()
    return pointer


def partly_written(device):
    buffer = device.empty(64, "i4")
    buffer[:63].fill(1)
    return buffer


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("out-of-bounds", lambda d, a, b: (ints(d, 63), b, 64)),
        ("out-of-bounds", lambda d, a, b: (a, b[1:], 64)),
        ("out-of-bounds", lambda d, a, b: (a, ints(d, 128), 65)),
        ("out-of-bounds", lambda d, a, b: (a.ptr + 4, b, 64)),
        ("uninitialized-read", lambda d, a, b: (partly_written(d), b, 64)),
        ("use-after-free", lambda d, a, b: (freed(a), b, 64)),
        ("misaligned", lambda d, a, b: (a.ptr + 2, b, 8)),
        ("null-pointer", lambda d, a, b: (0, b, 64)),
    ],
)
def test_a_fault_after_a_proven_launch(device, module, kind, change):
    a, b = ints(device, 64), device.empty(64, "i4")
    module.copy[3, 32](a, b, 64)
    assert b.written().all()
    module.copy[3, 32](*change(device, a, b))
    assert only(device).kind == kind


def test_another_shape_or_less_shared_memory(device, module):
    b = device.empty(64, "i4")
    module.through_shared[1, 64, 256](b)
    module.through_shared[1, 64, 252](b)
    assert kinds(device) == ["out-of-bounds"] * 2
    device.findings.clear()
    module.through_shared[1, 65, 512](b)
    assert only(device).offset == 256


def test_code_that_did_not_run_the_last_time(device, module):
    a, b = ints(device, 8), device.empty(32, "i4")
    a[7:].fill(8)
    module.sometimes[1, 32](a, b, 5, 7)
    module.sometimes[1, 32](a, b, 6, 7)
    assert only(device).offset == 32


def test_a_proven_access_still_shows_that_a_boundary_is_a_start(device, module):
    _, later = neighbours(device)
    at = device.array(np.full(32, -1, "i4"))
    module.both_ways[1, 32](later.ptr, at, device.empty(32, "i4"))
    finding = only(device)
    assert (finding.kind, finding.buffer, finding.offset) == ("out-of-bounds", "b", -4)


def test_numbers_that_change_with_every_launch(device, module):
    a, b = ints(device, 40), device.empty(64, "i4")
    for n in range(1, 64):
        module.copy[2, 32](a, b, n)
    assert [finding.count for finding in device.findings] == list(range(1, 24))


def table_of(device, rows):
    return device.array(np.array([getattr(row, "ptr", row) for row in rows], "u8"))


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("out-of-bounds", lambda device: ints(device, WIDTH - 1)),
        ("out-of-bounds", lambda device: ints(device, WIDTH)[1:]),
        ("misaligned", lambda device: ints(device, WIDTH + 1).view("u1")[2:]),
        ("uninitialized-read", lambda device: device.empty(WIDTH, "i4")),
        ("use-after-free", lambda device: freed(ints(device, WIDTH))),
        ("null-pointer", lambda device: 0),
    ],
)
@pytest.mark.parametrize("place", [0, 5, 8])
def test_one_bad_row_after_a_proven_launch(device, module, kind, spoil, place):
    rows = [ints(device, WIDTH) for _ in range(9)]
    table, sums = table_of(device, rows), device.empty(WIDTH, "i4")
    module.add_rows[4, WIDTH // 4](table.ptr, sums, 9)
    assert np.array_equal(sums.to_numpy(), 9 * np.arange(WIDTH))
    bad = spoil(device)
    table[place : place + 1].fill(getattr(bad, "ptr", bad))
    module.add_rows[4, WIDTH // 4](table.ptr, sums, 9)
    assert only(device).kind == kind


def test_a_proven_row_is_still_out_of_reach_of_another_space(device, module):
    row = ints(device, WIDTH)
    table = table_of(device, [row] * 4)
    module.row_as_shared[1, WIDTH](table.ptr, device.empty(WIDTH, "i4"), 4)
    assert kinds(device) == ["out-of-bounds"]


@pytest.mark.parametrize("converts", [False, True])
def test_an_arguments_address_is_generic_only_once_converted(device, converts):
    kernel = device.load_ptx(f"""
        .version 8.0 .target sm_75 .address_size 64
        .visible .entry k(.param .u64 out, .param .u32 n) {{
            .reg .b64 %to, %from; .reg .b32 %n;
            ld.param.u64 %to, [out];
            mov.u64 %from, n;
            {"cvta.param.u64 %from, %from;" * converts}
            ld.u32 %n, [%from];
            st.global.u32 [%to], %n;
            ret;
        }}""").k
    out = device.empty(1, "i4")
    kernel[1, 1](out, 7)
    assert (kinds(device), out.to_numpy()[0]) == (([], 7) if converts else (["out-of-bounds"], 0))


def test_a_table_that_the_launch_itself_changes(device, module):
    rows, short = [ints(device, WIDTH) for _ in range(2)], ints(device, WIDTH - 1, "short")
    table = table_of(device, rows)
    module.replace_row[1, WIDTH](table.ptr, table.ptr, short.ptr, 2)
    assert only(device).buffer == "short"


def test_a_table_that_is_one_of_its_own_rows(device, module):
    row, short = ints(device, 2 * WIDTH), ints(device, 2 * WIDTH - 2, "short")
    table = device.zeros(WIDTH, "u8")
    table[:2].copy_from(np.array([table.ptr, row.ptr], "u8"))
    module.replace_through_row[1, WIDTH](table.ptr, short.ptr, 2)
    assert "short" in [finding.buffer for finding in device.findings]


LAUNCH = f"""
import sys
sys.path.append({str(HERE.parent / "bench")!r})
from workloads import Bench, workloads
for name in NAMES:
    Bench(cm.Device("cuda", races="off"), workloads(512)[name]).sample()
"""
PROVEN = "vecadd strided stencil convolution swap_colours move median matmul matrix_vector"
PROVEN += " gather row_table"


def twins_of(code, fake_driver, folder, **variables):
    log = Path(folder, "modules")
    output_of(code, FAKE_CUDA_LOG=str(log), **fake_driver, **variables)
    return [text for text in log.read_text().split("\0") if "$_extra" in text]


@pytest.mark.unsanitized
@pytest.mark.parametrize("proofs", ["on", "off"])
def test_plain_indexing_needs_no_test_at_all(fake_driver, tmp_path, proofs):
    code = LAUNCH.replace("NAMES", repr(PROVEN.split()))
    twins = twins_of(code, fake_driver, tmp_path, PYCUMEM_PROOFS=proofs)
    tested = [bool(re.search(r"\bcall\b", text)) for text in twins]
    assert tested == [proofs == "off"] * len(PROVEN.split())


@pytest.mark.unsanitized
def test_launches_share_a_twin_where_they_can(fake_driver, tmp_path):
    code = f"""
device = cm.Device("cuda", races="off")
kernel = device.compile({SOURCE!r}).copy
for n in 64, 1000, 7, 64:
    for make in device.empty, device.zeros:
        kernel[n // 32 + 1, 32](device.zeros(n, "i4"), make(n, "i4"), n)
"""
    assert len(twins_of(code, fake_driver, tmp_path)) == 1
