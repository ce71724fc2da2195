"""launch.profile: its rows, its advice and its limits."""

import pickle

import numpy as np
import pytest

import pycumem as cm
from child import output_of

SOURCE = """\
struct Particle { float x, y, z; };
__constant__ float weights[4];
__device__ __noinline__ float get(const float *a, int i) { return a[i]; }
#define KERNEL(name) __global__ void name(float *a, float *out, int n)
#define T threadIdx.x
KERNEL(strided) {
    float value = a[T * n];
    if (T < 8) out[T] = value;
    atomicAdd(&out[32], value);
}
KERNEL(shifted) { out[T] = a[T + n]; }
KERNEL(odd_lanes) { if (T % 2) out[T] = 1; }
KERNEL(scattered) { out[T] = a[T * T * T % 1021]; }
KERNEL(gather) { out[T] = a[(int)a[T]]; }
KERNEL(chase) { int i = T; while (a[i] > 0) i++; out[T] = i; }
KERNEL(shuffled) { out[T] = a[(int)__shfl_xor_sync(~0u, a[T], 1)]; }
KERNEL(called) { out[T] = a[(int)get(a, T)]; }
KERNEL(staged) { __shared__ int s[32]; s[T] = a[T]; __syncthreads(); out[T] = a[s[31 - T]]; }
KERNEL(hot) { __shared__ int s; s = 0; __syncthreads(); atomicMax(&s, T); __syncthreads(); out[T] = s; }
KERNEL(spread) { __shared__ float s[256]; s[8 * T] = T; __syncthreads(); out[T] = s[8 * (T ^ 1)]; }
KERNEL(others) { float own[64]; for (int i = 0; i < 64; i++) own[i] = weights[i % 4]; out[T] = own[n + T]; }
KERNEL(heap) { float *p = new float[32]; p[0] = T; out[T] = *(volatile float *)p; delete[] p; }
template <int N> __global__ void turn(float *out) {
    __shared__ float t[16][N];
    t[threadIdx.y][T] = T;
    __syncthreads();
    out[threadIdx.y * 16 + T] = t[T][threadIdx.y];
}
KERNEL(nothing) {}
KERNEL(deadlock) { if (T < 32) asm volatile("bar.sync 1, 64;"); else asm volatile("bar.sync 2, 64;"); out[T] = 1; }
__global__ void xs(Particle *a, float *out, int n) { out[T] = a[T].x; }
"""  # noqa: E501


@pytest.fixture(scope="module")
def module():
    return cm._core.compile(SOURCE, filename="mine.cu")


@pytest.fixture
def profile(device, module):
    def profile_of(name, n=0, a=None, threads=32):
        a = device.array(np.zeros(1024) if a is None else a, "float32", name="a")
        return module[name][1, threads].profile(a, device.zeros(64, "float32", name="out"), n)

    return profile_of


def matrices(device, count, n):
    return [device.array(np.ones((n, n)), "float32", name=name) for name in "ABC"[:count]]


def test_a_row_for_each_line_space_and_access(profile):
    result = profile("strided", 2)
    assert result.rows.tolist() == [
        ("mine.cu", 7, "global", "read", 1, 32, 128, 8, 4),
        ("mine.cu", 8, "global", "write", 1, 8, 32, 1, 1),
        ("mine.cu", 9, "global", "atomic", 1, 32, 128, 1, 1),
    ]
    assert result.rows.dtype.names[4:] == ("requests", "lanes", "bytes", "transactions", "ideal")
    assert (result.complete, result.notes, result.sectors, result.wasted_sectors) == (
        True,
        [],
        10,
        4,
    )
    assert "50% wasted" in repr(result)
    assert "75%" in repr(result)  # of line 8's lanes are idle
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_it_runs_the_launch_once_and_checks_it(device):
    counter = device.zeros(1, "int32")
    device.kernels.increment[1, 32].profile(counter)
    assert counter.to_numpy().item() == 1
    assert [event.kind for event in device.history].count("launch") == 1
    short = device.zeros(5, "float32")
    result = device.kernels.vecadd_unguarded[1, 32].profile(short, short, short)
    assert {finding.kind for finding in device.findings} == {"out-of-bounds"}
    assert result.notes == ["Some accesses were invalid, and are left out."]


@pytest.mark.parametrize("method", ["profile", "record"])
def test_an_unchecked_device_refuses(unchecked, method):
    with pytest.raises(cm.UsageError, match=f"only a checked device can {method}"):
        getattr(unchecked.kernels.increment[1, 1], method)(unchecked.zeros(1, "int32"))


@pytest.mark.parametrize("method", ["profile", "record"])
def test_a_deadlock_is_not_launched(open_device, module, method):
    device = open_device(races="off")
    out = device.zeros(64, "float32")
    with pytest.raises(cm.TimeLimitError, match="deadlock"):
        getattr(module.deadlock[1, 64], method)(out, out, 0)


@pytest.mark.parametrize(
    ("name", "spread", "sectors"),
    [
        ("gather", 8, 36),
        ("shuffled", 8, 36),
        ("called", 8, 36),
        ("staged", 8, 36),
        ("gather", 0, 5),
    ],
)
def test_addresses_that_come_from_memory_are_the_real_ones(profile, name, spread, sectors):
    rows = profile(name, a=np.arange(1024) * spread).rows
    assert rows[(rows.space == "global") & (rows.access == "read")].transactions.sum() == sectors


def test_so_are_branches(profile):
    rows = profile("chase", a=np.arange(1024) < 40).rows
    assert rows[rows.access == "read"].lanes.sum() == sum(41 - t for t in range(32))


def test_a_request_to_many_heap_blocks_is_one(profile):
    assert profile("heap").rows[0].tolist()[2:] == ("global", "read", 1, 32, 128, 32, 4)


def test_tiles_rank_above_the_naive_product(device):
    naive, tiled = (
        device.kernels[name][(4, 4), (16, 16)].profile(*matrices(device, 3, 64), 64)
        for name in ("product_naive", "product_tiled")
    )
    assert (naive.sectors, tiled.sectors, tiled.bank_conflicts) == (33280, 4608, 0)
    assert "64 times or more. If a block's threads share them, let it copy a tile" in naive.advice
    assert tiled.advice == "No sector is wasted, and no bank has a conflict."


@pytest.mark.parametrize(
    ("name", "n", "advice"),
    [
        ("strided", 8, "a[0], a[8], a[16] and so on, 32 bytes apart: that is 32 sectors where 4"),
        ("shifted", 3, "starting 12 bytes into a sector"),
        ("odd_lanes", 0, "Give the work to neighbouring threads."),
        ("scattered", 0, "scattered"),
        ("hot", 0, "take turns: that takes 32 passes where 1 would do"),
        ("spread", 0, "8 of those meet in one bank"),
    ],
)
def test_the_advice_names_the_pattern(profile, name, n, advice):
    assert advice in profile(name, n).advice


def test_a_field_of_each_struct(device, module):
    a = device.zeros(32, [(axis, "f4") for axis in "xyz"], name="a")
    advice = module.xs[1, 32].profile(a, device.empty(32, "float32"), 0).advice
    assert "4 bytes of each" in advice
    assert "one array for each field" in advice


@pytest.mark.parametrize(
    ("kernel", "side", "count", "declared"),
    [("transpose_tiled", 32, 2, "tile[32][33]"), ("product_padded", 16, 3, "As[16][16]")],
)
def test_the_advised_length_of_row_ends_the_conflict(device, kernel, side, count, declared):
    launch = device.kernels[kernel][(1, 1), (side, side)]
    assert launch.profile(*matrices(device, count, side), side).advice.endswith(f"{declared}.")


def test_advice_on_padding_weighs_all_lines_and_ends(device, module):
    out = device.empty(256, "float32")
    plain, odd, best = (module[f"turn<{n}>"][1, (16, 16)].profile(out) for n in (16, 17, 18))
    assert plain.passes > odd.passes > best.passes
    assert plain.advice.endswith("declare t[16][18].")
    assert odd.advice.endswith("declare t[16][18].")
    assert "No slightly longer row" in best.advice


def test_a_scalar_that_all_read_is_not_blamed_and_idle_lanes_are(device):
    source = "__global__ void k(float *a, float *c) { float f = c[0];\n a[threadIdx.x] *= f; }"
    kernel, buffers = device.compile(source).k, (device.zeros(256, "f4"), device.zeros(1, "f4"))
    assert kernel[1, 256].profile(*buffers).advice.startswith("No sector is wasted")
    assert "97% of the lanes are idle" in kernel[1, 1].profile(*buffers).advice


def test_other_memory_is_said_to_be_left_out(profile):
    result = profile("others")
    assert result.rows.access.tolist() == ["write"]
    assert result.notes == ["Not counted: local memory, constant memory."]


def test_no_access_and_no_lines(device, profile, module):
    assert len(profile("nothing").rows) == 0
    lines = [line for line in module.shifted.ptx.splitlines() if ".loc" not in line.split()[:1]]
    bare = device.load_ptx("\n".join(lines)).shifted
    result = bare[1, 32].profile(*[device.zeros(64, "float32") for _ in "ab"], 1)
    assert result.rows.line.tolist() == [0, 0]
    assert result.advice.startswith("A warp reads")
    assert "no line information" in result._repr_html_()


def test_a_gpu_stops_counting_and_says_so(gpu_name):
    with cm.Device(gpu_name, races="off") as device:
        buffers = [device.zeros((2048, 2048), "float32") for _ in range(3)]
        result = device.kernels.product_naive[(128, 128), (16, 16)].profile(*buffers, 2048)
    assert not result.complete
    assert "of 16,384 blocks were counted" in result.notes[0]


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_launch():
    code = """
        import resource
        import pycumem as cm

        def peak(work):
            work(a, a, c, len(a))
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        device = cm.Device("cpu", races="off")
        a, c = (device.zeros(1 << 23, "float32") for _ in "ac")
        a.fill(1)
        launch = device.kernels.vecadd[len(a) // 256, 256]
        print(-peak(launch) + peak(launch.profile))
    """
    assert int(output_of(code)) < 8 << 10  # KiB; the buffers have 64 MiB
