"""Zero-copy exchange: with NumPy on the CPU device, and with CuPy and PyTorch on a GPU."""

import gc
import weakref

import numpy as np
import pytest

import pycumem as cm
from child import output_of

SLOW_FILL = """
extern "C" __global__ void slow_fill(float *out) {
    for (long long start = clock64(); clock64() - start < 50000000;) {}
    out[threadIdx.x] = 1;
}
"""


class Borrowed:
    """An array of which only some attributes are on offer."""

    def __init__(self, array, *names):
        self.array = array
        vars(self).update({name: getattr(array, name) for name in names})


@pytest.fixture(params=[True, False], ids=["checked", "unchecked"])
def cpu(request):
    with cm.Device("cpu", check=request.param, on_finding="raise") as device:
        yield device


@pytest.fixture(params=[{}, {"check": False}, {"fresh": True}], ids=["checked", "plain", "fresh"])
def gpu(request, gpu_name):
    with cm.Device(gpu_name, on_finding="raise", **request.param) as device:
        yield device


@pytest.fixture
def cupy(gpu_name):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(gpu_name):
    return pytest.importorskip("torch")


def test_numpy_borrows_a_buffer(cpu):
    buffer = cpu.empty((3, 2), "float32", name="b")
    borrowed = np.from_dlpack(buffer[1:])
    buffer.fill(2)
    assert borrowed.tolist() == [[2, 2]] * 2
    with pytest.raises(BufferError, match="cannot free 'b' while a DLPack export"):
        buffer.free()
    del borrowed
    buffer.free()
    assert not hasattr(buffer, "__cuda_array_interface__")


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_an_unused_capsule_ends_its_loan(cpu, version):
    buffer = cpu.zeros(2, "int32")
    capsule = buffer.__dlpack__(max_version=version)
    with pytest.raises(BufferError):
        buffer.free()
    del capsule
    buffer.free()


def test_borrowed_memory_outlasts_its_buffer_and_device(cpu):
    borrowed, other = np.from_dlpack(cpu.array([1, 2, 3])), cpu.malloc(4)
    cpu.close()
    gc.collect()
    assert other.freed
    assert borrowed.tolist() == [1, 2, 3]
    del borrowed
    assert [event.kind for event in cpu.history].count("free") == 2


def test_a_copy_is_apart_from_its_buffer_and_device(cpu):
    buffer = cpu.array(np.arange(6, dtype="f4").reshape(3, 2))
    copy, empty = (np.from_dlpack(part, copy=True) for part in (buffer[1:], buffer[:0]))
    copy += 1
    assert buffer.to_numpy()[1, 0] == 2
    buffer.free()
    cpu.close()
    assert (copy.tolist(), empty.shape) == ([[3, 4], [5, 6]], (0, 2))


def test_a_copy_of_unwritten_bytes_is_found():
    with cm.Device("cpu", on_finding="collect") as device:
        np.from_dlpack(device.empty(4, "int32"), copy=True)
        assert [finding.kind for finding in device.findings] == ["unwritten-copy"]


def test_a_gpus_buffer_is_copied_to_the_host_only_if_it_may_be(gpu):
    buffer = gpu.array([1, 2, 3])
    assert np.from_dlpack(buffer, device="cpu").tolist() == [1, 2, 3]
    with pytest.raises(BufferError, match="needs a copy"):
        np.from_dlpack(buffer, device="cpu", copy=False)


def test_a_copy_on_a_gpu_stays_there(gpu, cupy):
    buffer = gpu.array([1, 2, 3])
    copy = cupy.from_dlpack(buffer, copy=True)
    buffer.memset(0)
    buffer.free()
    assert copy.tolist() == [1, 2, 3]
    del copy
    assert all(region.freed for region in gpu.memory_map())


def test_the_cpu_device_takes_no_stream(cpu):
    with pytest.raises(ValueError, match="no streams"):
        cpu.zeros(1, "i4").__dlpack__(stream=5)


def test_what_dlpack_cannot_say_is_refused(cpu):
    with pytest.raises(BufferError, match="no dtype"):
        cpu.zeros(1, "i4,i4").__dlpack__()
    with pytest.raises(BufferError, match="in place"):
        cpu.zeros(1, "i4").__dlpack__(dl_device=(2, 0))


@pytest.mark.parametrize("through_dlpack", [False, True])
def test_wrap_shares_and_keeps_a_host_array_on_the_cpu_device(cpu, through_dlpack):
    array = np.float32([1, 2, 3])
    watcher = weakref.ref(array)
    wrapped = cpu.wrap(
        Borrowed(array, "__dlpack__", "__dlpack_device__") if through_dlpack else array
    )
    del array
    cpu.kernels.vecadd[1, 3](wrapped, wrapped, wrapped, 3)
    assert watcher().tolist() == [2, 4, 6]
    del wrapped
    assert watcher() is None


def test_strided_and_read_only_arrays(cpu):
    array = np.arange(6, dtype="int32")
    backwards = cpu.wrap(array[::-2])
    cpu.kernels.atomic_counter[1, 1](backwards)
    assert array.tolist() == [0, 1, 2, 3, 4, 6]
    with pytest.raises(ValueError, match="not contiguous"):
        backwards.memset(0)
    array.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        cpu.wrap(array)


def test_the_cuda_array_interface_round_trips_through_the_driver(fake_driver):
    code = """
        import types, numpy as np, pytest
        dev = cm.Device(check=False)
        own = dev.array(np.array([(1, 2.5)], np.dtype("u1,f8", align=True)))
        offer = lambda **changes: types.SimpleNamespace(
            __cuda_array_interface__={**own.__cuda_array_interface__, **changes})
        wrapped = dev.wrap(offer())
        print(wrapped.ptr == own.ptr, wrapped.dtype == own.dtype, wrapped.to_numpy().tolist())
        for name, value in ("stream", 0), ("mask", 1), ("data", (0, 0)), ("strides", ()):
            with pytest.raises((TypeError, ValueError), match="this array|masked"):
                dev.wrap(offer(**{name: value}))
        class Tensor(types.SimpleNamespace):  # as PyTorch's, which can also pass for an int
            __index__ = __len__ = lambda self: 1
        tensor = Tensor(**vars(offer(typestr="<i4")))
        dev.kernels.atomic_counter[1, 1](tensor)
        assert dev.history[-1].buffers == ("counter",)
        with pytest.raises(TypeError, match="takes an integer"):
            dev.kernels.vecadd[1, 1](None, None, None, tensor)
        with pytest.raises(ValueError, match="read-only"):
            dev.wrap(offer(data=(own.ptr, True))).memset(0)
        with pytest.raises(TypeError, match="on a GPU and the device is the CPU"):
            cm.Device("cpu", check=False).wrap(offer())
    """
    assert output_of(code, **fake_driver) == "True True [(1, 2.5)]\n"


@pytest.mark.parametrize("door", ["asarray", "from_dlpack"])
def test_cupy_borrows_a_buffer(gpu, cupy, door):
    buffer = gpu.empty(4, "float32")
    borrowed = getattr(cupy, door)(buffer)
    borrowed[:] = 3
    cupy.cuda.runtime.deviceSynchronize()
    assert borrowed.data.ptr == buffer.ptr
    assert buffer.to_numpy().tolist() == [3] * 4


@pytest.mark.parametrize("door", ["as_tensor", "from_dlpack"])
def test_pytorch_borrows_a_buffer(gpu, torch, door):
    buffer = gpu.array([1.0, 2.0])
    borrowed = (
        torch.from_dlpack(buffer)
        if door == "from_dlpack"
        else torch.as_tensor(buffer, device="cuda")
    )
    borrowed *= 2
    torch.cuda.synchronize()
    assert borrowed.data_ptr() == buffer.ptr
    assert buffer.to_numpy().tolist() == [2, 4]


def test_foreign_arrays_are_arguments_and_copy_partners(gpu, cupy, torch):
    a, b = cupy.arange(4, dtype="float32"), torch.ones(4, device="cuda")
    c = torch.empty(4, device="cuda")
    gpu.kernels.vecadd[1, 4](a, b, c, 4)
    gpu.synchronize()
    assert c.tolist() == [1, 2, 3, 4]
    gpu.array(c).copy_to(a)
    gpu.synchronize()
    assert a.tolist() == [1, 2, 3, 4]
    with pytest.raises(TypeError, match="float64"):
        gpu.kernels.vecadd[1, 4](a, b, c.double(), 4)
    with pytest.raises(TypeError, match="device memory"):
        gpu.kernels.vecadd[1, 4](a, b.cpu(), c, 4)


@pytest.mark.parametrize(
    "names", [["__cuda_array_interface__"], ["__dlpack__", "__dlpack_device__"]]
)
def test_work_on_the_producers_stream_comes_first(gpu, cupy, names):
    array, out = cupy.zeros(4, "float32"), gpu.empty(4, "float32")
    gpu.kernels.vecadd[1, 4](array, array, out, 4)
    with cupy.cuda.Stream(non_blocking=True):
        cupy.RawKernel(SLOW_FILL, "slow_fill")((1,), (4,), (array,))
        gpu.kernels.vecadd[1, 4](Borrowed(array, *names), out, out, 4)
    assert out.to_numpy().tolist() == [1] * 4


def test_later_work_on_a_stream_that_the_producer_named_comes_after(gpu, cupy):
    slow_fill = gpu.compile(SLOW_FILL).slow_fill
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.zeros(4, "float32")
        slow_fill[1, 4](Borrowed(array, "__cuda_array_interface__"))
        assert array.tolist() == [1] * 4


def test_timing_restores_a_foreign_array(gpu, torch):
    counter = torch.zeros(1, dtype=torch.int32, device="cuda")
    gpu.kernels.atomic_counter[1, 32].time(counter, repeat=3)
    assert counter.item() == 32


def test_the_callers_context_is_left_as_it_was(cupy, gpu_name):
    array = cupy.ones(4)
    before = cupy.cuda.driver.ctxGetCurrent()
    with cm.Device(gpu_name, fresh=True) as device:
        device.zeros(4, "int32").to_numpy()
        assert cupy.cuda.driver.ctxGetCurrent() == before
    assert array.sum() == 4
