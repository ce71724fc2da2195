"""The replay: what it can reach, that it leaves no trace, and its budget."""

import numpy as np
import pytest

import pycumem as cm
from pycumem.records import gap_lines

SOURCE = """
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void scatter(const int *where, int *out) { out[where[I]] = I; }
__global__ void count(int *a) {
    a[I] += 1;
    if (!I) printf("once\\n");
}
__global__ void shift(const int *from, int *to, int n) { if (I + 1 < n) to[I] = from[I + 1]; }
__global__ void tail(int *a, int n) { a[I == n - 1 ? n - 40 : I] = I; }
__global__ void long_sum(int *total, int rounds) {
    unsigned x = I;
    for (int i = 0; i < rounds; i++) x = x * 3 + i;
    total[threadIdx.x] = x;
}

__device__ int stride = 1;
__constant__ int mask = -1;
__managed__ int step = 1;
__global__ void by_variables(int *out) { out[I * stride * step & mask] = I; }

__device__ int itself(int i) { return i; }
__device__ int halved(int i) { return i / 2; }
__device__ int (*chosen)(int);
__global__ void choose(int which) { chosen = which ? halved : itself; }
__global__ void by_pointer(int *out) { out[chosen(I)] = I; }

__device__ int *kept;
__global__ void keep(int divisor) {
    kept = new int[9000];
    for (int i = 0; i < 64; i++) kept[8000 + i] = i / divisor;
}
__global__ void by_heap() { kept[kept[8000 + I]] = I; }
__global__ void let_go() { delete[] kept; }

__global__ void overrun(int *a, const int *where, int *total) {
    a[I] = I;
    a[I + 128] = where[I + 32] + 1;
    *total += I;
}

__global__ void misled(const int *counts, int *a, const int *b) {
    for (int i = 0; i < counts[I]; i++) a[I] += b[i];
}

__device__ void add_to(int &sum, int term) { sum += term; }
__global__ void butterfly(int *a) {
    add_to(a[I], a[I ^ 1]);
}

__global__ void product(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void between(int *out) {
    __shared__ int tile[4][16];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = x;
    __syncthreads();
    if (y == 3 && x == 5) tile[2][7] = 1;
    if (y == 0 && x == 1) *out = tile[2][7];
    __syncthreads();
}
"""


def line_of(words):
    return SOURCE[: SOURCE.rindex(words)].count("\n") + 1


@pytest.fixture(scope="module")
def k(device_name):
    with cm.Device(device_name) as device:
        return device.compile(SOURCE, filename="k.cu")


def kinds(device):
    found = [finding.kind for finding in device.findings]
    device.findings.clear()
    return found


def test_a_finding_has_both_halves_and_the_barriers_around_them(device, k):
    k.between[1, (16, 4)](device.zeros(1, "int32"))
    (found,) = device.findings
    write, read = line_of("tile[2][7] = 1"), line_of("= tile[2][7]")
    assert (found.space, found.buffer, found.index) == ("shared", "tile", (2, 7))
    assert (found.line, found.access, found.thread) == (read, "read", (1, 0, 0))
    assert (found.other_line, found.other_access, found.other_thread) == (write, "write", (5, 3, 0))
    assert (found.block, found.other_block, found.other_file) == ((0, 0, 0), (0, 0, 0), "k.cu")
    assert found._barriers == (write - 1, read + 1) * 2


def test_the_hint_names_the_statement_that_holds_both_halves(device, k):
    k.butterfly[1, 32](device.array(np.arange(32), "int32"))
    (found,) = device.findings
    assert f"Put __syncwarp() after line {line_of('add_to(a[I]')}," in found.hint


def test_gaps_with_one_reason_share_a_line(device, k):
    a = device.zeros(1 << 21, "int32")
    k.tail[1 << 13, 256](a, 0)
    k.shift[1 << 13, 256](a, device.zeros(1 << 21, "int32"), 1 << 21)
    (line,) = gap_lines(device.gaps)
    assert line.startswith("not checked: tail was examined only in part")
    assert line.endswith("The same goes for shift.")


def test_memory_output_and_addresses_are_as_without_it(open_device, k, capsys):
    seen = []
    for races in ("off", "all"):
        device = open_device(races=races, fresh=True)
        a = device.zeros(64, "int32")
        k.count[2, 32](a)
        distance = device.zeros(64, "int32").ptr - a.ptr
        seen.append((a.to_numpy().tolist(), distance, capsys.readouterr().out, len(device.history)))
    assert seen[0] == seen[1]
    assert seen[1][:3] == ([1] * 64, 512, "once\n")


def test_it_follows_the_data(device, k):
    out = device.zeros(64, "int32", name="out")
    k.scatter[2, 32](device.array(np.arange(64), "int32"), out)
    assert kinds(device) == []
    k.scatter[2, 32](device.array([*range(63), 9], "int32"), out)
    assert [(f.buffer, f.index, f.address) for f in device.findings] == [
        ("out", (9,), out.ptr + 36)
    ]


@pytest.mark.parametrize("variable", ["stride", "mask", "step"])
def test_it_sees_module_variables_as_they_are_now(device, variable):
    k, out = device.compile(SOURCE), device.zeros(64, "int32")
    k.by_variables[2, 32](out)
    assert kinds(device) == []
    k[variable].memset(0)
    k.by_variables[2, 32](out)
    assert (kinds(device), device.gaps) == (["data-race"], [])


def test_it_follows_a_function_pointer_that_an_earlier_launch_stored(device):
    k, out = device.compile(SOURCE), device.zeros(64, "int32")
    for which, wanted in enumerate([[], ["data-race"]]):
        k.choose[1, 1](which)
        k.by_pointer[2, 32](out)
        assert (kinds(device), device.gaps) == (wanted, [])


def test_it_reads_heap_blocks_of_earlier_launches(device):
    k = device.compile(SOURCE)
    for divisor, wanted in [(1, []), (2, ["heap"])]:
        k.keep[1, 1](divisor)
        k.by_heap[2, 32]()
        k.let_go[1, 1]()
        assert ([finding.space for finding in device.findings], device.gaps) == (wanted, [])


def test_it_reaches_overlapping_views_of_another_librarys_array():
    with cm.Device("cpu", on_finding="collect") as device:
        k, host = device.compile(SOURCE), np.arange(200, dtype="int32")
        k.scatter[2, 32](device.wrap(host[1:65]), device.wrap(host[65:]))
        assert kinds(device) == []
        k.shift[2, 32](device.wrap(host[3:67]), device.wrap(host[3:90]), 64)
        assert (kinds(device), device.gaps) == (["data-race"], [])


def test_trace_and_time_examine_their_launch_once(device, k):
    where, out = device.zeros(64, "int32"), device.zeros(64, "int32")
    k.scatter[2, 32].trace(where, out)
    assert kinds(device) == ["data-race"]
    k.scatter[2, 32].time(where, out, repeat=3)
    assert kinds(device) == ["data-race"]


def test_an_invalid_access_is_the_checkers_and_hides_no_race(open_device, k):
    device = open_device(fresh=True)
    a, where, total = (device.zeros(size, "int32") for size in (128, 64, 1))
    k.overrun[2, 32](a, where, total)
    races = [finding.line for finding in device.findings if finding.kind == "data-race"]
    assert (races, device.gaps) == ([line_of("*total += I")], [])
    assert kinds(device).count("out-of-bounds") == 2


def test_an_overrun_into_a_neighbour_makes_up_no_race(open_device, k):
    device = open_device(fresh=True)
    counts, _, a, b = (device.array([2] * 128, "int32") for _ in range(4))
    k.misled[1, 256](counts, a, b)
    assert kinds(device) == ["out-of-bounds"]


def test_off_and_unchecked_examine_nothing(open_device, k):
    for options in ({"races": "off"}, {"races": "all", "check": False}):
        device = open_device(**options)
        k.scatter[2, 32](device.zeros(64, "int32"), device.zeros(64, "int32"))
        assert (device.findings, device.gaps) == ([], [])


def test_the_default_examines_a_128_by_128_product_whole(device, k):
    a, c = device.zeros((128, 128), "float32"), device.empty((128, 128), "float32")
    for _ in range(4):
        k.product[(8, 8), (16, 16)](a, a, c, 128)
    assert (device.findings, device.gaps) == ([], [])


def test_a_large_launch_is_a_gap_but_its_last_block_is_examined(open_device, k):
    n = 1 << 22
    for races, gaps in [("sample", ["tail"]), ("all", [])]:
        device = open_device(races=races)
        a = device.empty(n, "int32")
        for _ in range(2 if gaps else 1):
            k.tail[n // 256, 256](a, n)
            assert [finding.block for finding in device.findings] == [(n // 256 - 1, 0, 0)]
            device.findings.clear()
        assert [gap.kernel for gap in device.gaps] == gaps


def test_a_full_table_is_a_gap_and_barriers_are_still_examined():
    """Each of 1,100 stores races with the read, at a line of its own."""
    stores = "".join(f"if (!t) a[{n}] = 1;\n" for n in range(1100))
    reads = "if (t) for (int i = 0; i < n; i++) sum += a[i];"
    head = "__global__ void k(int *a, int n) { int t = threadIdx.x, sum = 0;"
    with cm.Device("cpu", on_finding="collect") as device:
        kernel = device.compile(f"{head}\n{stores}{reads}\na[n + t] = __any_sync(1, sum); }}").k
        kernel[1, 2](device.zeros(1102, "int32"), 1100)
        assert kinds(device).count("barrier-misuse") == 1
        assert ["filled the detector's tables" in gap.message for gap in device.gaps] == [True]


def test_two_long_blocks_may_end_past_the_budget(device, k):
    k.long_sum[2, 32](device.zeros(32, "int32"), 1_500_000)
    assert kinds(device) == ["data-race"]


def test_clean_launches_are_examined_less_often_until_their_pointers_change(device, k):
    a, b = device.zeros(64, "int32"), device.zeros(64, "int32")
    for _ in range(100):
        k.shift[2, 32](a, b, 64)
    assert device.gaps == []
    for _ in range(200):
        k.shift[2, 32](a, b, 64)
    assert ["not examined at every launch" in gap.message for gap in device.gaps] == [True]
    for _ in range(300):
        k.shift[2, 32](a, a, 64)
    assert kinds(device) == ["data-race"] * 300


def test_a_kernel_that_turns_racy_is_caught_in_the_end(device, k):
    where, out = device.array(np.arange(64), "int32"), device.zeros(64, "int32")
    for _ in range(200):
        k.scatter[2, 32](where, out)
    where.memset(0)
    for _ in range(200):
        k.scatter[2, 32](where, out)
    assert 0 < len(device.findings) < 200


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"races": "some"}, cm.UsageError, '"sample", "all" or "off", not \'some\''),
        ({"races": True}, TypeError, "must be str"),
        ({"schedule": -1}, cm.UsageError, "seed from 0"),
        ({"schedule": 1.5}, TypeError, "schedule is an int"),
        ({"schedule": True}, TypeError, "schedule is an int"),
    ],
)
def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        cm.Device("cpu", **options)


def test_a_gpu_takes_no_schedule(gpu_name):
    with pytest.raises(cm.UsageError, match="takes no schedule"):
        cm.Device(gpu_name, schedule=1)


def test_a_replay_knows_the_address_of_a_constant(device):
    module = device.compile("""
        __constant__ int fixed;
        __global__ void ask(int *out, int which) {
            const int *p = which ? &fixed : out;
            asm volatile("" : "+l"(p));
            out[__isConstant(p) ? threadIdx.x : 0] = threadIdx.x;
        }""")
    module.ask[1, 64](device.zeros(64, "int32"), 1)
    assert device.findings == []
