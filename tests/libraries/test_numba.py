"""numba-cuda's kernels and arrays, on both devices."""

import numba
import numpy as np
import pytest
import torch
from numba import cuda

import pycumem as cm
from reading import found, gaps

pytestmark = pytest.mark.filterwarnings("ignore:.*(Grid size|Host array used)")


@cuda.jit
def double(x, out, n):
    i = cuda.grid(1)
    if i < n:
        value = x[i]  # load
        out[i] = 2 * value  # store


def ramp(count):
    return cuda.to_device(np.arange(count, dtype=np.float32))


def test_a_correct_kernel_gives_its_result_and_nothing_else(checked):
    double[2, 32](ramp(40), out := cuda.device_array(40, np.float32), 40)
    assert out.copy_to_host().tolist() == [*range(0, 80, 2)]
    assert (found(checked), gaps(checked)) == ([], [])


def test_a_finding_has_the_parameter_the_shape_and_the_line(checked):
    double[1, 32](ramp(8), ramp(5), 8)
    assert found(checked) == [("out-of-bounds", "store")]
    assert (checked.findings[0].kernel, checked.findings[0].count) == ("double", 3)
    assert "out[5], past the end of out, which has 5 elements" in checked.findings[0].message


def test_arrays_of_the_host_go_there_and_back(checked):
    double[1, 32](np.ones(4, np.float32), out := np.zeros(5, np.float32), 5)
    assert (out[:4].tolist(), found(checked)) == ([2] * 4, [("out-of-bounds", "load")])


def test_tensors_serve_as_arrays(checked):
    out = torch.empty(8, device="cuda")
    double[1, 32](torch.ones(8, device="cuda"), out, 6)
    assert (out[:6].tolist(), found(checked)) == ([2] * 6, [])
    out.cpu()  # copy
    assert found(checked) == [("unwritten-copy", "copy")]


def test_a_device_array_is_unwritten_across_launches_views_and_copies(checked):
    double[1, 32](ramp(8), x := cuda.device_array(8, np.float32), 6)
    double[1, 32](x[2:6], ramp(4), 4)
    x[:6].copy_to_host()
    assert found(checked) == []
    double[1, 32](x[4:], ramp(4), 4)
    x.copy_to_host()  # copy
    assert found(checked) == [("uninitialized-read", "load"), ("unwritten-copy", "copy")]


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.copy_to_device(np.ones(8, np.float32)),
        lambda x: x.copy_to_device(ramp(8)),
        lambda x: x.__setitem__(slice(None), 1),
        lambda x: cuda.to_device(np.ones(8, np.float32), to=x),
    ],
    ids=["upload", "copy", "assignment", "to"],
)
def test_numbas_own_writes_count(checked, write):
    write(x := cuda.device_array(8, np.float32))
    double[1, 32](x, ramp(8), 8)
    assert (x.copy_to_host().min() >= 0, found(checked)) == (True, [])


def test_a_column_too_far_in_a_view_is_outside_it(checked):
    @cuda.jit
    def fill(view):
        view[cuda.threadIdx.y, cuda.threadIdx.x] = 1  # fill

    whole = cuda.to_device(np.zeros((4, 6), np.int32))
    fill[1, (3, 3)](whole[:, 2:4])
    assert (found(checked), whole.copy_to_host().sum()) == ([("out-of-bounds", "fill")], 6)


@cuda.jit(device=True)
def neighbour(tile, i):
    return tile[i + 1]  # neighbour


def test_a_shared_array_has_its_name_and_a_device_function_its_line(checked):
    @cuda.jit
    def shift(out):
        tile = cuda.shared.array(32, np.float32)
        tile[cuda.threadIdx.x] = 1
        cuda.syncthreads()
        out[cuda.threadIdx.x] = neighbour(tile, cuda.threadIdx.x)

    shift[1, 32](ramp(32))
    assert found(checked) == [("out-of-bounds", "neighbour")]
    assert "tile[32]" in checked.findings[0].message


def test_arguments_of_every_kind_arrive(checked):
    @cuda.jit
    def mix(out, pair, record, flag, z):
        out[0] = pair[0] + pair[1][2] + record.weight + flag + z.imag

    record = np.array([(1, 0.25)], [("id", "i8"), ("weight", "f8")])[0]
    mix[1, 1](out := np.zeros(1), (np.int8(-7), ramp(3)), record, True, 3 + 8j)
    assert (out[0], found(checked), gaps(checked)) == (4.25, [], [])


def test_streams_forall_and_signatures(checked):
    @cuda.jit("void(float32[:])")
    def increment(x):
        if cuda.grid(1) < x.size:
            cuda.atomic.add(x, cuda.grid(1), 1)

    stream = cuda.stream()
    x = cuda.to_device(np.zeros(300, np.float32), stream=stream)
    increment.forall(300, stream=stream)(x)
    got = x.copy_to_host(stream=stream)
    stream.synchronize()
    assert (got.sum(), found(checked), gaps(checked)) == (300, [], [])


def test_a_debug_kernel_raises_its_exception(checked):
    @cuda.jit(debug=True, opt=False)
    def insist(x):
        if x[0] == 0:
            raise ValueError("zero")

    with pytest.raises(ValueError, match=r"tid=\[0, 0, 0\].*zero"):
        insist[1, 1](ramp(1))


def test_the_users_function_inside_a_ufunc_is_checked(checked):
    @numba.guvectorize(["void(float32[:], float32[:])"], "(n)->(n)", target="cuda")
    def shifted(row, out):
        for i in range(row.size):
            out[i] = row[i + 1]  # shift

    @numba.vectorize(["float32(float32)"], target="cuda")
    def twice(x):
        return 2 * x

    assert shifted(twice(np.ones((1, 4), np.float32)))[0, :3].tolist() == [2, 2, 2]
    assert (found(checked), gaps(checked)) == ([("out-of-bounds", "shift")], [])


def test_a_kernel_that_numba_cannot_compile_with_lines_runs_and_is_a_gap(on_cuda):
    @cuda.jit
    def count(out, tuples):
        out[0] = len(tuples)

    count[1, 1](out := np.zeros(1), ((), ()))
    assert (out[0], [gap.split(":")[0] for gap in gaps(on_cuda)]) == (2, ["count ran unchecked"])


def test_with_no_gpu_the_rest_is_refused_by_name(on_cpu):
    with pytest.raises(cm.UnsupportedError, match="get_ipc_handle"):
        ramp(1).get_ipc_handle()


def test_a_kernel_that_waits_for_its_grid_runs_and_is_a_gap(on_cuda):
    @cuda.jit
    def meet(x):
        x[cuda.grid(1)] = 1
        cuda.cg.this_grid().sync()

    meet[2, 32](x := cuda.device_array(64, np.float32))
    assert (x.copy_to_host().sum(), found(on_cuda)) == (64, [])
    assert [gap.split(":")[0] for gap in gaps(on_cuda)] == ["meet ran unchecked"]
