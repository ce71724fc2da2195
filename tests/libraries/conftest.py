"""These tests need PyTorch, Triton, numba-cuda and CuPy: see `make test-libraries`."""

import pytest

import pycumem as cm


@pytest.fixture
def checked(device_name):
    """The test runs inside a block, which collects its findings."""
    with cm.checking(device_name, on_finding="collect") as device:
        yield device


@pytest.fixture
def on_cpu():
    with cm.checking("cpu", on_finding="collect") as device:
        yield device


@pytest.fixture
def on_cuda(gpu_name):
    with cm.checking(gpu_name, on_finding="collect") as device:
        yield device
