"""These tests need PyTorch, Triton, numba-cuda and CuPy: see `make test-libraries`."""

import importlib.util
import os

import pytest

import pycumem as cm

MISSING = [
    name for name in ("torch", "triton", "numba_cuda", "cupy") if not importlib.util.find_spec(name)
]
# With the folder named on the command line, their absence is an error.
collect_ignore_glob = ["scripts/*"]


def pytest_ignore_collect(collection_path, config):
    is_asked_for = any("libraries" in os.path.normpath(word).split(os.sep) for word in config.args)
    return True if MISSING and not is_asked_for else None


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
