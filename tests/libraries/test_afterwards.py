"""A block leaves each library as it found it."""

import contextlib
import sys

import cupy
import numpy as np
import pytest
import torch
import torch._dynamo
import torch.utils.cpp_extension
import triton

import pycumem as cm
import test_cupy
import test_numba
from pycumem.adapters import ADAPTERS
from reading import found
from triton_kernels import double, doubled

pytestmark = test_numba.pytestmark
LIBRARIES = ("torch", "triton", "numba", "cupy", "cupy_backends", "cuda")


def launch_all(device):
    """Each library makes an overrun of one element, which its allocator hides."""
    doubled(torch.ones(4, device="cuda"), torch.ones(8, device="cuda"), n=5)
    test_numba.double[1, 32](test_numba.ramp(4), test_numba.ramp(8), 5)
    if device.kind == "cuda":
        test_cupy.scaled(test_cupy.ramp(4), cupy.ones(8, np.float32), 5)
    return [("out-of-bounds", "load")] * (3 if device.kind == "cuda" else 2)


def members():
    """Every name in the libraries' modules and classes, with the object that it has."""
    modules = [each for name, each in [*sys.modules.items()] if name.split(".")[0] in LIBRARIES]
    values = [value for each in filter(None, modules) for value in [*vars(each).values()]]
    owners = [*filter(None, modules), *(each for each in values if issubclass(type(each), type))]
    table = {(id(each), name): value for each in owners for name, value in vars(each).items()}
    return {key: value for key, value in table.items() if key[1] != "__warningregistry__"}


def hooks():
    modes = torch._C._len_torch_function_stack(), torch._C._len_torch_dispatch_stack()
    return modes, [*sys.meta_path], triton.runtime.driver._active


@pytest.mark.parametrize("error", [None, KeyboardInterrupt()], ids=["ended", "interrupted"])
def test_nothing_stays_patched(device_name, error):
    assert set(ADAPTERS) <= set(sys.modules)

    def block():
        with (
            contextlib.suppress(KeyboardInterrupt),
            cm.checking(device_name, on_finding="collect") as device,
        ):
            assert launch_all(device) == found(device)
            if error:
                raise error

    clean, first_hooks = members(), hooks()
    block()
    ours = [
        key[1]
        for key, value in members().items()
        if clean.get(key) is not value and "pycumem" in origin(value)
    ]
    assert (ours, hooks()) == ([], first_hooks)
    before = members()  # the libraries have now loaded what they put off
    block()
    after = members()
    changed = {key[1] for key in before | after if before.get(key) is not after.get(key)}
    assert not [name for name in changed if not name.startswith("_")]


def origin(value):
    code = getattr(value.fget if type(value) is property else value, "__code__", None)
    return getattr(code, "co_filename", "") if code else str(type(value).__module__)


def test_with_no_gpu_the_pretence_ends():
    was_available = torch.cuda.is_available()
    with cm.checking("cpu"):
        from torch.cuda import is_available

        x = torch.ones(2, device="cuda")
    assert torch.cuda.is_available() == is_available() == was_available
    assert (x.is_cuda, x.tolist()) == (False, [1, 1])


def test_kernels_run_natively_before_and_after(gpu_name):
    def native():
        x = torch.ones(64, device="cuda")
        kernel = double[(1,)](x, x, 64, BLOCK=64)
        assert x.sum().item() == 128
        return kernel

    before = native()
    with cm.checking(gpu_name, on_finding="collect") as device:
        assert native() is not before
        wanted = launch_all(device)
    assert native() is before
    launch_all(device)
    assert found(device) == wanted


def test_an_autotuner_forgets_what_it_chose_inside(gpu_name):
    tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (32, 64)], key=[])(double)
    with cm.checking(gpu_name):
        tuned[(1,)](x := torch.ones(32, device="cuda"), torch.empty_like(x), 32)
    assert not tuned.cache


def test_the_innermost_block_gets_the_findings(checked):
    with cm.checking(on_finding="collect") as inner:
        wanted = launch_all(inner)
    assert (found(inner), found(checked)) == (wanted, [])
    assert launch_all(checked) == found(checked)


def test_a_users_mode_outlasts_the_block(device_name):
    with contextlib.ExitStack() as later:
        with cm.checking(device_name):
            later.enter_context(torch.device("meta"))
        assert torch.ones(1).is_meta
    assert torch.ones(1).is_cpu
