"""Fixtures that run a test on both devices."""

import functools
import os
import subprocess

import pytest

import pycumem as cm
from child import ROOT
from pycumem import _core

pytest_plugins = ["pytester"]
collect_ignore = ["libraries"]  # unless the command line names it

# Programs that `run` builds stay out of the user's own cache, and serve the sanitized run too.
os.environ["PYCUMEM_CACHE"] = str(ROOT / "build/cache")


@functools.cache
def why_no_gpu():
    try:
        _core.describe_gpu()
    except cm.CudaError as error:
        return str(error)
    return None


def pytest_report_header():
    return f"GPU tests cannot run: {why_no_gpu()}" if why_no_gpu() else None


@pytest.fixture(scope="session")
def gpu_name():
    """A GPU. With none the test is skipped, or fails if PYCUMEM_DEVICE asks for one."""
    asked = os.environ.get("PYCUMEM_DEVICE", "")
    if why_no_gpu():
        give_up = pytest.fail if asked.startswith("cuda") else pytest.skip
        give_up(f"needs a GPU: {why_no_gpu()}")
    return asked if asked.startswith("cuda") else "cuda"


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device_name(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu_name")


@pytest.fixture(scope="module")
def lasting_context(device_name):
    """Closing the last device ends a GPU's primary context, which is slow to start again."""
    with cm.Device(device_name, check=False):
        yield


@pytest.fixture
def open_device(device_name, lasting_context):
    """Opens devices with Device's options, collecting findings, and closes them after the test."""
    opened = []

    def open_one(**options):
        opened.append(cm.Device(device_name, **{"on_finding": "collect", **options}))
        return opened[-1]

    yield open_one
    for device in opened:
        device.close()


@pytest.fixture
def device(open_device):
    """A checked device that collects its findings."""
    return open_device()


@pytest.fixture
def unchecked(open_device):
    return open_device(check=False)


@pytest.fixture
def cpu():
    """The CPU device alone, unchecked, for what a GPU would do otherwise or not survive."""
    with cm.Device("cpu", check=False, timeout=20) as device:
        yield device


@pytest.fixture(params=["checked", "unchecked"])
def either(request, open_device):
    """A device in each mode, for behaviour that checking must not change."""
    return open_device(check=request.param == "checked")


@pytest.fixture(scope="session")
def fake_driver(tmp_path_factory):
    """The variables under which a child process finds tests/c/fake_libcuda.c as its driver."""
    folder = tmp_path_factory.mktemp("driver")
    source = ROOT / "tests/c/fake_libcuda.c"
    flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'csrc'}"]
    subprocess.run(["gcc", *flags, source, "-o", folder / "libcuda.so.1"], check=True)
    return {"LD_LIBRARY_PATH": str(folder), "PYCUMEM_DEVICE": "cuda"}
