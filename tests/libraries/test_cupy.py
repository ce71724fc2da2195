"""CuPy's RawKernel and RawModule, which need a GPU."""

import cupy as cp
import numpy as np
import pytest

import pycumem as cm
from reading import found, gaps

SOURCE = r"""
__constant__ float factor = 2;
__device__ int launches;

extern "C" __global__ void scale(const float *x, float *out, int n) {
    if (threadIdx.x >= n) return;
    float value = x[threadIdx.x]; // load
    out[threadIdx.x] = factor * value; // store
    if (threadIdx.x == 0) launches++;
}

template <class T> __global__ void fill(T *out, T value) {
    extern __shared__ char room[];
    T *tile = (T *)room;
    tile[threadIdx.x] = value; // tile
    __syncthreads();
    out[threadIdx.x] = tile[0]; // fill
}

struct Job { const float *rows[2]; float *out; };
extern "C" __global__ void last(Job job, int at) {
    job.out[threadIdx.x] = job.rows[threadIdx.x][at]; // row
}
"""
SCALE = cp.RawKernel(SOURCE, "scale")  # before any block


def ramp(count):
    return cp.arange(count, dtype=cp.float32)


def scaled(x, out, n, kernel=SCALE):
    kernel((1,), (32,), (x, out, np.int32(n)))
    return out


@pytest.mark.parametrize("backend", ["nvrtc", "nvcc"])
def test_a_finding_has_the_parameter_and_the_line_in_the_python_file(on_cuda, backend):
    out = scaled(ramp(5), ramp(8), 8, cp.RawKernel(SOURCE, "scale", backend=backend))
    assert out.tolist()[:5] == [0, 2, 4, 6, 8]
    assert (found(on_cuda), gaps(on_cuda)) == ([("out-of-bounds", "load")], [])
    assert "x[5]" in on_cuda.findings[0].message


def test_a_modules_variables_are_cupys_own(on_cuda):
    module = cp.RawModule(code=SOURCE + "// CuPy shares a module among all with its text.")
    cp.ndarray(1, cp.float32, module.get_global("factor")).fill(10)
    launches = cp.ndarray(1, cp.int32, module.get_global("launches"))
    for count in (1, 2):
        out = scaled(ramp(3), cp.empty(3, cp.float32), 3, module.get_function("scale"))
        assert (out.tolist(), launches.item()) == ([0, 10, 20], count)
    assert (found(on_cuda), gaps(on_cuda)) == ([], [])


def test_a_template_with_dynamic_shared_memory(on_cuda):
    module = cp.RawModule(code=SOURCE, name_expressions=["fill<double>"])
    out = cp.empty(8)
    module.get_function("fill<double>")((1,), (8,), (out, 1.5), shared_mem=56)
    assert (out.tolist(), found(on_cuda)) == ([1.5] * 8, [("out-of-bounds", "tile")])


def test_a_template_whose_symbol_depends_on_the_target(on_cuda):
    source = "#include <cupy/complex.cuh>\ntemplate <class T> __global__ void one(T *x) { *x = 1; }"
    module = cp.RawModule(code=source, name_expressions=[name := "one<complex<double>>"])
    module.get_function(name)((1,), (1,), (out := cp.empty(1, complex),))
    assert (out.tolist(), found(on_cuda), gaps(on_cuda)) == ([1], [], [])


def test_pointers_in_a_struct_have_their_arrays_bounds(on_cuda):
    arrays = [ramp(8), ramp(7), cp.empty(2, cp.float32)]
    job = np.array([tuple(each.data.ptr for each in arrays)], "u8, u8, u8")
    cp.RawKernel(SOURCE, "last")((1,), (2,), (job, np.int32(7)))
    assert (arrays[2][0].item(), found(on_cuda)) == (7, [("out-of-bounds", "row")])


def test_a_strided_view_is_not_an_array_of_its_size(on_cuda):
    whole = cp.zeros(8, cp.float32)
    scaled(ramp(4), whole[::2], 4)
    assert (whole[1::2].sum().item(), found(on_cuda)) == (0, [("out-of-bounds", "store")])


def test_an_empty_array_is_unwritten_across_launches_views_and_copies(on_cuda):
    x = scaled(ramp(8), cp.empty(8, cp.float32), 6)
    scaled(x[2:], ramp(4), 4)
    x[:6].get()
    assert found(on_cuda) == []
    scaled(x[4:], ramp(4), 4)
    cp.asnumpy(x)  # copy
    assert found(on_cuda) == [("uninitialized-read", "load"), ("unwritten-copy", "copy")]


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.fill(0),
        lambda x: x.set(np.ones(8, np.float32)),
        lambda x: cp.add(ramp(8), 1, out=x),
        lambda x: x.__setitem__(slice(2, 3), 1),
    ],
    ids=["fill", "set", "out", "assignment"],
)
def test_cupys_own_writes_count(on_cuda, write):
    write(x := cp.empty(8, cp.float32))
    scaled(x, ramp(8), 8)
    x.get()
    assert (found(on_cuda), gaps(on_cuda)) == ([], [])


def test_cupys_own_kernels_are_left_alone(on_cuda):
    assert cp.median(cp.cumsum(cp.sort(ramp(9)[::-1]))).item() == 10
    assert (found(on_cuda), gaps(on_cuda)) == ([], [])


def test_a_kernel_that_cannot_be_checked_runs_and_is_a_gap(on_cuda):
    kernel = cp.RawKernel(SOURCE, "scale", enable_cooperative_groups=True)
    assert scaled(ramp(2), cp.empty(2, cp.float32), 2, kernel).tolist() == [0, 2]
    assert found(on_cuda) == []
    assert gaps(on_cuda) == ["scale ran unchecked: it is launched cooperatively."]


def test_a_compile_error_is_cupys_own(on_cuda):
    with pytest.raises(cp.cuda.compiler.CompileException):
        cp.RawKernel("nonsense", "scale")((1,), (1,), ())


@pytest.mark.parametrize("call", [lambda: ramp(1), lambda: scaled(None, None, 0)])
def test_with_no_gpu_it_is_a_clear_error(on_cpu, call):
    with pytest.raises(cm.UnsupportedError, match=r"CuPy.*GPU"):
        call()
