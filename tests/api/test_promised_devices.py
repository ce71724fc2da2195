"""What the API promises of devices and buffers, through public names alone."""

import gc
import inspect

import numpy as np
import pytest

import pycumem as cm


def test_every_public_name_loads_and_is_listed():
    assert all(getattr(cm, name) for name in cm.__all__)
    assert {*cm.__all__, "render"} <= set(dir(cm))
    assert not hasattr(cm, "Drawable")
    errors = [getattr(cm, name) for name in cm.__all__ if name.endswith("Error")]
    assert all(issubclass(error, cm.Error) for error in errors)


def test_the_signature_of_a_device_is_visible():
    assert str(inspect.signature(cm.Device)) == (
        "(name=None, *, check=True, on_finding='warn', fresh=False, heap_size=None, timeout=None, "
        "races='sample', strict=False, schedule=None, threads=None)"
    )


def test_the_environment_picks_the_device_and_a_missing_gpu_never_falls_back(monkeypatch):
    monkeypatch.setenv("PYCUMEM_DEVICE", "cpu")
    with cm.Device() as dev:
        assert (dev.kind, dev.name) == ("cpu", "cpu")
    monkeypatch.setenv("PYCUMEM_DEVICE", "cuda:99")
    with pytest.raises(cm.Error, match="cuda:99"):
        cm.Device()


def test_history_gives_each_call_with_its_line(either):
    line = inspect.currentframe().f_lineno
    counter = either.array([0], name="counter")
    either.kernels.atomic_counter[1, 2](counter)
    counter.free()
    assert [(e.kind, e.buffer, e.kernel, e.file, e.line - line) for e in either.history] == [
        ("alloc", "counter", None, __file__, 1),
        ("copy", "counter", None, __file__, 1),
        ("launch", None, "atomic_counter", __file__, 2),
        ("free", "counter", None, __file__, 3),
    ]


def test_buffers_take_their_dtypes_and_names_as_promised(either):
    buffers = [
        either.malloc(3),
        either.array([1.5]),
        either.array([[1, 2]], name="mine"),
        either.array(np.zeros(2)),
    ]
    assert [(b.name, b.dtype, b.shape, b.nbytes, len(b)) for b in buffers] == [
        ("buffer1", np.uint8, (3,), 3, 3),
        ("buffer2", np.float32, (1,), 4, 1),
        ("mine", np.int32, (1, 2), 8, 1),
        ("buffer3", np.float64, (2,), 16, 2),
    ]
    assert either.buffers == buffers
    assert " at 0x0 on " in repr(either.malloc(0))


def test_a_view_keeps_its_owner_alive_and_cannot_be_freed(either):
    view = either.array([1, 2, 3, 4])[1:3].view("uint32")
    gc.collect()
    assert view.to_numpy().tolist() == [2, 3]
    with pytest.raises(cm.Error, match="owner"):
        view.free()
    del view
    assert either.buffers == []


def test_with_collection_and_close_all_free_and_none_leaks(device):
    with device.malloc(4) as scoped:
        assert not scoped.freed
    device.malloc(4)
    kept = device.malloc(4)
    device.close()
    assert scoped.freed
    assert kept.freed
    assert [event.kind for event in device.history].count("free") == 3
    assert device.findings == []


def test_a_second_free_is_a_finding_or_an_error(device, unchecked):
    checked, plain = device.malloc(4, name="twice"), unchecked.malloc(4)
    for buffer in (checked, checked, plain):
        buffer.free()
    assert [(f.kind, f.buffer) for f in device.findings] == [("invalid-free", "twice")]
    with pytest.raises(cm.CudaError) as raised:
        plain.free()
    assert (raised.value.name, raised.value.sticky) == ("CUDA_ERROR_INVALID_VALUE", False)


def test_an_export_counts_as_written_and_blocks_free(device):
    buffer = device.empty(4, "float32")
    capsule = buffer.__dlpack__()
    assert buffer.written().all()
    with pytest.raises(cm.Error, match="DLPack"):
        buffer.free()
    del capsule
    buffer.free()
    assert hasattr(device.malloc(4), "__cuda_array_interface__") == (device.kind == "cuda")


def test_written_follows_every_kind_of_write_until_forget(device):
    source, target = device.empty(6, "int32"), device.empty(6, "int32")
    source[0:1].memset(1)
    source[2:3].fill(7)
    source[4:5].copy_from(np.int32([9]))
    source.copy_to(target)
    assert target.written().tolist() == [True, False] * 3
    target[:3].forget()
    assert target.written().tolist() == [False] * 4 + [True, False]
    assert device.findings == []


def test_a_wrapped_array_is_kept_alive_and_never_freed(device, unchecked):
    owner = unchecked.array([1.0, 2.0])
    with device.wrap(owner, name="theirs") as wrapped:
        device.kernels.vecadd[1, 3](wrapped, wrapped, wrapped, 3)
    assert owner.to_numpy().tolist() == [2, 4]
    assert {(f.kind, f.buffer) for f in device.findings} == {("out-of-bounds", "theirs")}


def test_a_time_limit_leaves_the_cpu_device_usable():
    with cm.Device("cpu", timeout=0.05) as dev:
        flag = dev.zeros(1, "int32")
        with pytest.raises(cm.TimeLimitError):
            dev.compile("__global__ void wait(volatile int *p) { while (!*p); }").wait[1, 1](flag)
        dev.kernels.atomic_counter[1, 3](flag)
        assert flag.to_numpy()[0] == 3
