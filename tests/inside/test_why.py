"""Recording.why: which elements flowed into a value."""

import re
from pathlib import Path

import numpy as np
import pytest

import pycumem as cm
from pycumem import _core

FLOWS = Path(__file__).with_name("flows.cu").read_text()
DTYPES = {"int": "int32", "double": "float64", "short": "int16", "unsigned char": "uint8"}
DTYPES |= {"__half": "float16", "__nv_bfloat16": "bfloat16"}
SOURCE = """
#include <mma.h>
#define KERNEL(name) __global__ void name(int *in, int *other, int *out)
#define T threadIdx.x
__constant__ int weights[2][2] = {{1, 2}, {3, 4}};
KERNEL(gather) { out[T] = other[in[T]]; }
KERNEL(choice) { int a = other[0], b = other[1]; out[T] = in[T] > 3 ? a : b; }
KERNEL(vote) { out[T] = __ballot_sync(~0u, in[T] > 3); }
KERNEL(times_zero) { out[T] = in[T] * other[0] + (in[0] & other[0]); }
KERNEL(total) { atomicAdd(out, in[blockIdx.x * blockDim.x + T]); }
KERNEL(exchange) { if (!T) { atomicExch(out, in[1]); atomicCAS(out, -5, in[2]); } }
KERNEL(in_place) { for (int i = 0; i < 3; i++) ((volatile int *)out)[T] += in[i]; }
KERNEL(two_stages) { other[T] = in[T]; __syncthreads(); out[T] = other[T ^ 1]; }
KERNEL(weighted) { out[T] = in[T] * weights[T / 2 % 2][T % 2]; }
KERNEL(unfilled) { __shared__ int s[64]; s[T] = in[T]; __syncthreads(); out[T] = s[T + 1]; }
KERNEL(ticket) { out[atomicAdd(other, 1)] = in[blockIdx.x]; }
KERNEL(overwritten) { out[0] = in[blockIdx.x + 1]; }
KERNEL(shifted) { out[T] = in[5] >> in[3]; }
struct Padded { float x; char c; };
__global__ void padded(Padded *out) { out[0].x = 1, out[0].c = 2, out[1].x = 3; }
__global__ void pixels(const uchar4 *in, uchar4 *out) { out[T] = in[T]; }
KERNEL(few) { if (T < 2) out[T] = 7; }
KERNEL(relay) {
    volatile int *flags = other;
    if (blockIdx.x) while (!flags[blockIdx.x - 1]) {}
    __threadfence();
    out[blockIdx.x] = in[blockIdx.x];
    __threadfence();
    flags[blockIdx.x] = 1;
}
__global__ void tensor(const half *A, const half *B, float *C) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    load_matrix_sync(a, A, 16);
    load_matrix_sync(b, B, 16);
    load_matrix_sync(c, C, 16, mem_row_major);
    mma_sync(c, a, b, c);
    store_matrix_sync(C, c, 16, mem_row_major);
}
"""


@pytest.fixture(scope="module")
def module():
    return _core.compile(SOURCE)


@pytest.fixture
def record(device, module):
    def record_of(name, grid=1, block=32, **options):
        buffers = [device.array(np.arange(64), "int32", name="in")]
        buffers += [device.zeros(64, "int32", name=each) for each in ("other", "out")]
        return module[name][grid, block].record(*buffers, **options)

    return record_of


def of(name, *indexes):
    return {(name, index if isinstance(index, tuple) else (index,)) for index in indexes}


@pytest.mark.parametrize("debug", [False, True], ids=["optimised", "debug"])
def test_inputs_are_what_changes_the_result(open_device, debug):
    """The device itself is the oracle: it runs each kernel with one input changed at a time."""
    device, plain = open_device(races="off"), open_device(check=False)
    module = _core.compile(FLOWS, debug=debug)
    for name, spelt in re.findall(r"^KERNEL\((\w+), ([\w ]+)\)", FLOWS, re.MULTILINE):
        launch, dtype, values = module[name][1, 64], DTYPES[spelt], np.arange(1, 65)
        source, target = plain.zeros(64, dtype), plain.zeros(64, dtype)
        results = []
        for changed in [values, *(values + 32 * np.eye(64, dtype=int))]:
            source.copy_from(changed.astype(source.dtype))
            launch(source, target)
            results.append(target.to_numpy())
        matters = np.array(results[1:]) != results[0]

        out = device.empty(64, dtype, name="out")
        recording = launch.record(device.array(values, dtype, name="in"), out)
        for index in range(64):
            why = recording.why(out, index)
            assert why.inputs == of("in", *np.flatnonzero(matters[:, index])), (name, index)
            assert why.value == pytest.approx(float(results[0][index])), (name, index)


@pytest.mark.parametrize("debug", [False, True], ids=["optimised", "debug"])
@pytest.mark.parametrize("n", [32, 20])
def test_a_tiled_product_takes_one_row_and_one_column(device, debug, n):
    right = "enum { TILE = 16 };" + device.kernels.product_tiled.definition
    a, b, c = (device.zeros((n, n), "float32", name=name) for name in "ABC")
    row, column = of("A", *((1, k) for k in range(n))), of("B", *((k, 2) for k in range(n)))

    def why(source):
        launch = device.compile(source, debug=debug).product_tiled[(2, 2), (16, 16)]
        return launch.record(a, b, c, n).why(c, (1, 2))

    good, bad = why(right), why(right.replace("Bs[k][tx]", "Bs[tx][k]"))
    assert good.inputs == row | column
    assert good.through == of("As", *((1, k) for k in range(16))) | of(
        "Bs", *((k, 2) for k in range(16))
    )
    assert (good.block, good.thread, good.line) == ((0, 0, 0), (2, 1, 0), 13)
    assert bad.inputs == row | of("B", *((r, k) for r in (2, 18) for k in range(16)))
    assert "from B: rows 2 and 18, columns 0 to 15" in repr(bad)
    assert not device.findings


def test_tensor_cores(device, module):
    a, b = (device.zeros((16, 16), "float16", name=name) for name in "AB")
    c = device.zeros((16, 16), "float32", name="C")
    recording = module.tensor[1, 32].record(a, b, c)
    for i, j in (1, 2), (15, 0), (8, 9):
        line = [of(name, *((at, k) for k in range(16))) for name, at in (("A", i), ("B", j))]
        assert recording.why(c, (i, j)).inputs == line[0] | line[1] | of("C", (i, j))


@pytest.mark.parametrize(
    ("name", "index", "inputs"),
    [
        ("gather", 5, of("other", 5)),
        ("choice", 5, of("other", 0)),
        ("choice", 2, of("other", 1)),
        ("vote", 0, set()),
        ("times_zero", 5, of("in", 0, 5) | of("other", 0)),
        ("shifted", 0, of("in", 3, 5)),
        ("total", 0, of("in", *range(32)) | of("out", 0)),
        ("exchange", 0, of("in", 1)),
        ("in_place", 5, of("in", 0, 1, 2) | of("out", 5)),
        ("two_stages", 5, of("other", 4)),
        ("weighted", 6, of("in", 6) | of("weights", (1, 0))),
    ],
)
def test_what_counts_as_an_input(record, name, index, inputs):
    assert record(name).why("out", index).inputs == inputs


def test_what_inputs_cannot_say_is_told(record):
    assert "had written other[4] itself" in repr(record("two_stages").why("out", 5))
    assert "read s[32] before the block had written it" in repr(record("unfilled").why("out", 31))
    few = record("few")
    assert "No value from global memory" in repr(few.why("out", 1))
    assert (few.why("out", 2).line, few.why("out", 2).inputs) == (None, set())
    assert repr(few.why("out", -1)) == "out[63] was not written by this launch."


def test_a_view_is_asked_by_its_own_index_and_answered_by_its_buffers(device):
    a, c = device.array(np.arange(64), "float32", name="a"), device.zeros(64, "float32", name="c")
    view = c[30:]
    recording = device.kernels.vecadd[1, 8].record(a[10:], a[20:], view, 8)
    device.close()
    why = recording.why(view, 1)
    assert (why.index, why.inputs, why.value) == ((31,), of("a", 11, 21), 32)


def test_elements_are_the_buffers_own(device, module):
    source, target = (device.zeros(128, "uint8", name=name) for name in ("in", "out"))
    assert module.pixels[1, 32].record(source, target).why(target, 41).inputs == of("in", 41)
    scalar = device.zeros((), "int32")
    assert device.kernels.atomic_counter[1, 5].record(scalar).why(scalar, ()).value == 5
    structs = device.empty(2, np.dtype([("x", "f4"), ("c", "i1")], align=True))
    recording = module.padded[1, 1].record(structs)
    assert recording.why(structs, 0).value.tolist() == (1, 2)
    assert recording.why(structs, 1).notes == ["The launch wrote only part of it."]


def test_a_transposed_array_of_another_library():
    with cm.Device("cpu") as device:
        a = device.wrap(np.arange(6, dtype="float32").reshape(2, 3).T, name="a")
        c = device.wrap(np.zeros((2, 3), "float32").T, name="c")
        why = device.kernels.vecadd[1, 6].record(a, a, c, 6).why(c, (2, 1))
    assert (why.inputs, why.value) == (of("a", (2, 1)), 10)


def test_only_the_blocks_that_are_asked_for(device):
    a, b, c = (device.array(np.ones((64, 64)), "float32", name=name) for name in "ABC")
    recording = device.kernels.product_tiled[(4, 4), (16, 16)].record(
        a, b, c, 64, blocks=[(1, 2), 3]
    )
    assert (recording.blocks, recording.complete) == ([3, 9], False)
    assert (c.to_numpy() == 64).all()
    assert recording.why(c, (33, 17)).block == (1, 2, 0)
    for ask in (
        lambda: recording.why(c, (1, 2)),
        lambda: recording.thread(0),
        lambda: recording.shared("As", barrier=0, block=(1, 1)),
    ):
        with pytest.raises(cm.UsageError, match="blocks="):
            ask()


def test_an_atomics_inputs_need_all_blocks(record):
    assert record("total", 2).why("out", 0).value == sum(range(64))
    with pytest.raises(cm.UsageError, match=r"other blocks may have updated out\[0\].*blocks="):
        record("total", 2, blocks=0).why("out", 0)


def test_the_cpu_device_keeps_the_order_of_blocks_that_share_a_counter(record, device):
    if device.kind == "cuda":
        pytest.skip("a GPU has no order")
    why = record("ticket", 8, 1, blocks=[5]).why("out", 5)
    assert (why.inputs, why.notes) == (of("in", 5), [])


def test_an_answer_that_the_launch_contradicts_says_so(record):
    notes = [record("overwritten", 2, 1, blocks=each).why("out", 0).notes for each in ([0], [1])]
    assert any("The launch itself left" in "".join(each) for each in notes)


def test_a_block_that_waits_for_others_gets_them(record):
    assert record("relay", 8, 1, blocks=[5]).why("out", 5).inputs == of("in", 5)


@pytest.mark.unsanitized
def test_a_large_launch_is_recorded_as_far_as_fits(open_device):
    device = open_device(races="off")
    a, b, c = (device.zeros((256, 256), "float32", name=name) for name in "ABC")
    recording = device.kernels.product_tiled[(16, 16), (16, 16)].record(a, b, c, 256)
    assert not recording.complete
    assert 16 < len(recording.blocks) < 256
    assert len(recording.why(c, (0, 255)).inputs) == 512
    with pytest.raises(cm.UsageError, match=r"No more blocks fitted.*blocks="):
        recording.why(c, (255, 255))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("out", 64), IndexError, r"shape \(64,\), has no element \[64\]"),
        (("out", (1, 2)), IndexError, r"no element \[1\]\[2\]"),
        (("out", 1.5), TypeError, "an index is an int"),
        (("out", slice(2)), TypeError, "an index is an int"),
        (("uot", 1), cm.UsageError, "no buffer 'uot'; it has 'out'"),
        ((np.zeros(3), 1), TypeError, "Buffer or its name"),
    ],
)
def test_a_bad_question(record, arguments, error, message):
    with pytest.raises(error, match=message):
        record("few").why(*arguments)
