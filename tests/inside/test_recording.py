"""A Recording's threads and shared arrays."""

import pickle

import numpy as np
import pytest

import pycumem as cm
from pycumem import _core

SOURCE = """\
struct Pair { short a; float b; };
template <typename T> __global__ void typed(const T *in, T *out) {
    __shared__ T tile[2][2];
    __shared__ unsigned char flags[4];
    __shared__ Pair pairs[4];
    __shared__ float2 points[4];
    extern __shared__ char raw[];
    int t = threadIdx.x;
    tile[t / 2][t % 2] = ((T *)raw)[t] = in[t];
    flags[t] = 200 + t, pairs[t] = {(short)-t, t + 0.5f}, points[t] = {1.f * t, 2};
    __syncthreads();
    t ^= 1;
    out[t] = tile[0][t / 2] + ((T *)raw)[t] + flags[t] + pairs[t].a + pairs[t].b + points[t].x;
}
__global__ void steps(const int2 *in, int *count, int *out) {
    __shared__ int slot[3];
    int2 pair = in[threadIdx.x];
    slot[threadIdx.x] = pair.x * pair.y;
    __syncthreads();
    int before = atomicAdd(count, slot[1 - threadIdx.x]);
    out[threadIdx.x] = before;
}
template <typename T> __global__ void cast(float *out, int *other) {
    extern __shared__ char raw[];
    ((T *)raw)[threadIdx.x] = -(T)threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = ((T *)raw)[1 - threadIdx.x] * 2;
}
"""


@pytest.fixture(scope="module")
def module():
    return _core.compile(SOURCE, filename="mine.cu")


@pytest.fixture
def product(device):
    a, b = np.random.default_rng(0).integers(0, 10, (2, 32, 32)).astype("float32")
    buffers = device.array(a, name="A"), device.array(b, name="B"), device.empty((32, 32), "f4")
    return a, b, device.kernels.product_tiled[(2, 2), (16, 16)].record(*buffers, 32)


@pytest.fixture
def steps(device, module):
    pairs = device.array([[2, 3], [4, 5]], "int32", name="in").view("V8")
    buffers = device.array([100], "int32", name="count"), device.empty(2, "int32", name="out")
    return module.steps[1, 2].record(pairs, *buffers)


def test_a_threads_steps_in_order(steps):
    assert [(s.kind, s.line, s.element, s.value) for s in steps.thread(1)] == [
        ("load", 17, ("in", (1, 0)), 4),
        ("load", 17, ("in", (1, 1)), 5),
        ("store", 18, ("slot", (1,)), 20),
        ("barrier", 19, None, None),
        ("load", 20, ("slot", (0,)), 6),
        ("atomic", 20, ("count", (0,)), 126),
        ("store", 21, ("out", (1,)), 120),
    ]
    assert repr(steps.thread(1)[2:3]).split()[5:] == ["18", "store", "shared", "slot[1]", "20"]


def test_what_is_not_written_is_zero(steps):
    assert steps.shared("slot").tolist() == [6, 20, 0]


def test_tiles_at_each_barrier(product):
    a, b, recording = product
    assert (recording.complete, recording.blocks) == (True, [0, 1, 2, 3])
    first, second = recording.barriers(3)[:2]
    assert recording.barriers(3) == [first, second, first, second]
    for barrier, start in (0, 0), (1, 0), (2, 16), (-1, 16), (None, 16):
        tile = recording.shared("As", barrier=barrier, block=(0, 1))
        np.testing.assert_array_equal(tile, a[16:, start : start + 16], strict=True)
        assert (recording.shared("Bs", barrier, 1) == b[start : start + 16, 16:]).all()


def test_a_thread_by_number_or_coordinates_and_after_pickling(product):
    a, b, recording = product
    steps = recording.thread((2, 1), block=(1, 1))
    assert steps == pickle.loads(pickle.dumps(recording)).thread(18, 3)
    assert (steps[-1].index, steps[-1].value) == ((17, 18), a[17] @ b[:, 18])


@pytest.mark.parametrize(("spelt", "dtype"), [("double", "float64"), ("int", "int32")])
def test_shared_arrays_have_their_declared_types(device, module, spelt, dtype):
    values = np.array([-1, 2, -3, 4], dtype)
    launch = module[f"typed<{spelt}>"][1, 4, 32]
    recording = launch.record(device.array(values), device.empty(4, dtype))
    np.testing.assert_array_equal(recording.shared("tile"), values.reshape(2, 2), strict=True)
    np.testing.assert_array_equal(recording.shared("raw")[:4], values, strict=True)
    assert recording.shared("raw", dtype="uint8")[: values.nbytes].tobytes() == values.tobytes()
    assert recording.shared("flags").tolist() == [200, 201, 202, 203]
    assert recording.shared("pairs")[3].tolist() == (-3, 3.5)
    assert recording.shared("points")["x"].tolist() == [0, 1, 2, 3]
    assert (".b", 1.5) in [(step.field, step.value) for step in recording.thread(1)]


@pytest.mark.parametrize("spelt", ["int", "float"])
def test_bytes_that_are_cast_have_the_type_of_their_accesses(device, module, spelt):
    buffers = device.empty(2, "float32"), device.empty(2, "int32")
    values = module[f"cast<{spelt}>"][1, 2, 8].record(*buffers).shared("raw")
    assert (values.dtype, values.tolist()) == (f"{spelt}32", [0, -1])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.shared("Cs"), "no shared array 'Cs'; it has 'As', 'Bs'"),
        (lambda r: r.shared("As", barrier=4), "no barrier 4: the block passed 4 barriers"),
        (lambda r: r.thread(256), r"no thread 256 in a block of \(16, 16\)"),
        (lambda r: r.thread((16, 0)), r"no thread \(16, 0\)"),
        (lambda r: r.thread(0, block=-1), r"no block -1 in a grid of \(2, 2\)"),
    ],
)
def test_a_bad_question(product, ask, message):
    with pytest.raises(cm.UsageError, match=message):
        ask(product[2])


@pytest.mark.parametrize(
    ("blocks", "error"), [([], cm.UsageError), ([2], cm.UsageError), ("all", TypeError)]
)
def test_bad_blocks_are_refused_before_the_launch(device, blocks, error):
    counter = device.zeros(1, "int32")
    with pytest.raises(error, match="block"):
        device.kernels.atomic_counter[2, 1].record(counter, blocks=blocks)
    assert counter.to_numpy().item() == 0


def test_any_bytes_are_safe_to_trace():
    rng = np.random.default_rng(0)
    for _ in range(200):
        moves = rng.integers(0, 3, 32 * 8, np.uint8)
        moves.reshape(8, 32)[:, :24], moves[30::32] = 0, 15
        labels = (rng.integers(0, 600, 32) | rng.integers(0, 2, 32) << 31).astype(np.uint32)
        parts = moves.tobytes(), labels[:12].tobytes(), labels[12:].tobytes()
        assert len(_core.trace_lineage(*parts, 0, 16)) == 8
