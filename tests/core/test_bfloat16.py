"""bfloat16 is a dtype like float16: in buffers, arguments, exchange, messages and pictures."""

import ctypes
import gc
import weakref

import ml_dtypes
import numpy as np
import pytest

import pycumem as cm
from child import output_of
from pycumem import _core, render

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__device__ __nv_bfloat16 weights[2][3];
__global__ void put(nv_bfloat16 *out, __nv_bfloat16 value) { out[threadIdx.x] = value; }
__global__ void put2(__nv_bfloat162 *out, __nv_bfloat162 value) { *out = value; }
__global__ void put_half2(__half2 *out, __half2 value) { *out = value; }
__global__ void widen(float *out, const __nv_bfloat16 *in, float by) { *out = float(*in) * by; }
extern "C" __global__ void plain_c(__nv_bfloat16 *out, __nv_bfloat16 value) { *out = value; }
template <typename T> __global__ void takes(T *p) {}
"""
POINTEES = {  # and the dtypes that suit them
    "__nv_bfloat16": "bfloat16 uint16 uint8 V2",
    "__half": "float16 uint8 V2",
    "__nv_bfloat162": "bfloat16 int16 uint16 uint32 uint8 V2",
    "__half2": "float16 int16 uint16 uint32 uint8 V2",
    "unsigned short": "bfloat16 int16 uint16 uint8 V2",
    "short": "int16 uint16 uint8 V2",
    "float": "float32 uint8",
}
SOURCE += "".join(f"template __global__ void takes({name} *);\n" for name in POINTEES)


@pytest.fixture(scope="module")
def kernels():
    return _core.compile(SOURCE)


class Tensor:
    """As PyTorch's: NumPy cannot read its bfloat16, and a weight lends itself only detached."""

    def __init__(self, values, requires_grad=False):
        self.values, self.requires_grad, self.dtype = values, requires_grad, values.dtype

    def detach(self):
        return Tensor(self.values)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Got unsupported ScalarType BFloat16")

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, stream=None):
        if self.requires_grad:
            raise BufferError("Can't export tensors that require gradient")
        capsule = self.values.view("uint16").__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint8.from_address(tensor + 20).value = 4  # its dtype's code is kDLBfloat
        return capsule


@pytest.mark.parametrize(
    "first_use", ['dev.array([0], "bfloat16")', 'dev.zeros(1, [("x", "bfloat16")])']
)
def test_ml_dtypes_is_imported_by_the_first_use_of_the_name(first_use):
    code = f"""
        import sys
        dev = cm.Device("cpu")
        cm.render.buffer(dev.array([1.0], "float16"))
        print("ml_dtypes" in sys.modules, "bfloat16" in str({first_use}.dtype))
    """
    assert output_of(code) == "False True\n"


def test_buffers_hold_it(either):
    buffer = either.array([[1, -2.5], [3.14159, float("inf")]], "bfloat16")
    assert buffer.dtype == buffer.to_numpy().dtype == either.array(buffer).dtype == BFLOAT16
    assert buffer.view("uint16").to_numpy().tolist() == [[0x3F80, 0xC020], [0x4049, 0x7F80]]
    buffer[:1].fill(10**30)
    buffer[1:].copy_from([7, 8])
    across = np.zeros((2, 2), BFLOAT16)
    buffer.copy_to(across.T)
    assert across.tolist() == [[202 * 2.0**92, 7], [202 * 2.0**92, 8]]
    assert either.array([1.5]).view("bfloat16").to_numpy().tolist() == [0, 1.5]
    assert either.array(across[:, 1], "float32").to_numpy().tolist() == [7, 8]


@pytest.mark.parametrize("value", [1e39, -3.4e38, np.float32(3.4e38), 10**39])
def test_a_value_that_would_become_infinite_is_refused(cpu, kernels, value):
    buffer = cpu.zeros(2, "bfloat16")
    for use in buffer.fill, lambda value: cpu.array([1, value], "bfloat16"):
        with pytest.raises(OverflowError, match="too large for bfloat16"):
            use(value)
    for kernel, argument in (kernels.put, value), (kernels.put2, (1, value)):
        with pytest.raises(OverflowError, match=r"\('value'\) of put2? cannot hold"):
            kernel[1, 1](buffer, argument)


@pytest.mark.parametrize("pointee", POINTEES)
def test_a_pointer_takes_only_the_dtypes_that_suit_it(cpu, kernels, pointee):
    accepted, launch = set(), kernels[f"takes<{pointee}>"][1, 1]
    for dtype in "bfloat16", "float16", "float32", "int16", "uint16", "uint32", "uint8", "V2":
        try:
            launch(cpu.zeros(4, dtype, name="b"))
            accepted.add(dtype)
        except TypeError as error:
            refusal = f"is {pointee}*, but 'b' holds {np.dtype(dtype)}: allocate it"
            accepted.update([] if refusal in str(error) else [str(error)])
    assert accepted == set(POINTEES[pointee].split())


def test_it_is_passed_by_value(either, kernels):
    out, scalar = either.zeros(1, "bfloat16"), BFLOAT16.type
    values = [1.5, -3, np.float32(0.1), np.float16(2), scalar(9), np.array(4, BFLOAT16), b"\x80?"]
    for value, expected in zip(values, [1.5, -3, 205 / 2048, 2, 9, 4, 1], strict=True):
        for kernel in kernels.put, kernels.plain_c:
            out.memset(0)
            kernel[1, 1](out, value)
            assert out.to_numpy()[0] == expected
    either.load_ptx(kernels.plain_c.ptx).plain_c[1, 1](out, scalar(6))
    wide = either.empty(1, "float32")
    kernels.widen[1, 1](wide, out, scalar(0.5))
    assert wide.to_numpy()[0] == 3
    with pytest.raises(TypeError, match=r"'value'.* takes a number, not str"):
        kernels.put[1, 1](out, "1")


@pytest.mark.parametrize(("name", "dtype"), [("put2", "bfloat16"), ("put_half2", "float16")])
def test_a_pair_is_two_numbers(either, kernels, name, dtype):
    own = np.array([1.5, -2], dtype)
    for value in (1.5, -2), [own[0], np.int8(-2)], own, own.astype("float64"), own.tobytes():
        out = either.zeros(2, dtype)
        kernels[name][1, 1](out, value)
        assert out.to_numpy().tolist() == [1.5, -2]
    for value in 1.5, (1, 2, 3), ("1", "2"), None:
        with pytest.raises(TypeError, match="takes two numbers or a NumPy record of 4 bytes"):
            kernels[name][1, 1](out, value)


def test_a_variable_has_it(device, kernels):
    assert (kernels.weights.dtype, kernels.weights.shape) == (BFLOAT16, (2, 3))


def test_findings_records_and_pictures_count_and_show_it(device, kernels):
    out = device.empty(3, "bfloat16", name="out")
    kernels.put[1, 4](out, 250_000)
    [finding] = device.findings
    assert "out[3], past the end of out, which has 3 elements" in str(finding)
    assert [region.dtype for region in device.memory_map() if region.name == "out"] == ["bfloat16"]
    out[:1].fill(3.14159)
    picture = render.buffer(out)
    assert all(text in picture for text in ("bfloat16[3]", ">3.1406<", ">249856<"))


def test_dlpack_exports_it(either):
    buffer = either.zeros((2, 3), "bfloat16")
    _, shape, _, dtype, _ = _core.read_dlpack(buffer.__dlpack__())
    assert (shape, dtype) == ((2, 3), (4, 16, 1))


@pytest.mark.parametrize("offer", [np.asarray, Tensor, lambda values: Tensor(values, True)])
def test_host_arrays_are_wrapped_and_copied(cpu, kernels, offer):
    values = np.array([[1, 2], [3, 4]], BFLOAT16)
    copy, wrapped = cpu.array(offer(values.T)), cpu.wrap(offer(values))
    assert copy.dtype == wrapped.dtype == BFLOAT16
    kernels.put[1, 1](wrapped, 9)
    assert (copy.to_numpy().tolist(), values.tolist()) == ([[1, 3], [2, 4]], [[9, 2], [3, 4]])
    copy[1:].copy_to(offer(values[:, 1]))
    copy[:1].copy_from(offer(values[0]))
    assert cpu.array(offer(values), "float32").to_numpy().tolist() == [[9, 2], [3, 4]]
    copy[:1].copy_to(offer(values[:, 0]))
    assert values.tolist() == [[9, 2], [2, 4]]
    assert cpu.array(offer(values[:0])).shape == (0, 2)
    watcher = weakref.ref(values)
    del values, wrapped
    gc.collect()
    assert watcher() is None


def test_records_keep_their_fields(cpu):
    inner = np.dtype([("scale", BFLOAT16), ("raw", "V2")])
    dtype = np.dtype([("tag", "u1"), ("row", BFLOAT16, 3), ("inner", inner), ("x", "f8")], True)
    assert cpu.wrap(np.zeros(2, dtype)).dtype == dtype
    for other in np.dtype("V2"), np.dtype([("a", "u1"), ("b", "u1")]), np.dtype([("a", BFLOAT16)]):
        assert cpu.wrap(np.zeros(2, other)).dtype == other


def test_the_cuda_array_interface_spells_it_as_pytorch_does(fake_driver):
    code = """
        import types
        dev = cm.Device(check=False)
        own = dev.array([1.5], "bfloat16")
        offer = own.__cuda_array_interface__
        bare = {key: value for key, value in offer.items() if key != "descr"}
        for interface in offer, bare:
            wrapped = dev.wrap(types.SimpleNamespace(__cuda_array_interface__=interface))
            print(interface["typestr"], wrapped.dtype, *wrapped.to_numpy())
    """
    assert output_of(code, **fake_driver) == "<V2 bfloat16 1.5\n" * 2


def test_pytorch_lends_and_borrows_it(device, kernels):
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(2, dtype=torch.bfloat16, device=device.kind)
    weight = torch.nn.Parameter(tensor.clone())
    for given in tensor, weight:
        kernels.put[1, 1](given if device.kind == "cuda" else device.wrap(given), 1.5)
        assert given.tolist() == device.array(given).to_numpy().tolist() == [1.5, 0]
        assert device.array(given.cpu()).dtype == device.wrap(given).dtype == BFLOAT16
    borrowed = torch.from_dlpack(device.array([2, 3], "bfloat16"))
    assert (borrowed.dtype, borrowed.tolist()) == (torch.bfloat16, [2, 3])
    device.array([4, 5], "bfloat16").copy_to(host := torch.zeros(2, dtype=torch.bfloat16))
    assert host.tolist() == [4, 5]
    floats = torch.nn.Parameter(torch.ones(2, device=device.kind))
    assert device.array(floats.cpu()).to_numpy().tolist() == [1, 1]
    with pytest.raises(TypeError, match=r"is __nv_bfloat16\*, but .* holds float32"):
        kernels.put[1, 1](device.wrap(floats), 1)


def test_cupy_lends_and_borrows_it(gpu_name, kernels):
    cupy = pytest.importorskip("cupy", minversion="14")
    with cm.Device(gpu_name, on_finding="raise") as gpu:
        array = cupy.from_dlpack(gpu.zeros(2, "bfloat16"))
        kernels.put[1, 1](array, 1.5)
        assert (array.dtype, array.get().tolist()) == (BFLOAT16, [1.5, 0])
