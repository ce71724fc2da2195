"""`pycumem info`: what this machine has, and what to install for what it lacks."""

import argparse
import contextlib
import importlib.metadata
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator

import pycumem as cm
from pycumem import _core, _toolkit

Row = tuple[str, str]

INSTALL_JUPYTER = 'pip install "pycumem[jupyter]"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def missing(what: str, needed_by: str, remedy: str) -> str:
    return f"missing: {what}\nneeded by {needed_by}\nto get it: {remedy}"


def dotted(version: tuple[int, int]) -> str:
    return ".".join(map(str, version))


def gpus() -> Iterator[Row]:
    try:
        count = _core.count_gpus()
    except cm.Error as error:
        yield "GPU", f"missing: {error}\nEverything runs on the cpu device without one."
        return
    with contextlib.suppress(cm.Error):
        yield "driver", f"CUDA {dotted(_core.describe_gpu()['driver'])}"
    for ordinal in range(count):
        try:
            gpu = _core.describe_gpu(ordinal)
            text = f"{gpu['model']}, compute capability {dotted(gpu['capability'])}"
        except cm.Error as error:
            text = f"cannot be used: {error}"
        yield f"cuda:{ordinal}", text


def devices() -> Iterator[Row]:
    yield from gpus()
    with cm.Device("cpu", check=False) as cpu:
        yield "cpu", cpu.model
    chosen = " (from $PYCUMEM_DEVICE)" if os.environ.get("PYCUMEM_DEVICE") else ""
    try:
        with cm.Device(check=False) as default:
            yield "default", default.name + chosen
    except cm.Error as error:
        yield "default", f"none{chosen}: {error}"


def nvrtc() -> str:
    try:
        path = _toolkit.nvrtc()
        version = _core.nvrtc_version(path)
    except cm.Error:
        return missing("NVRTC was not found", "dev.compile and %%cumem", _toolkit.INSTALL_COMPILER)
    return f"{dotted(version)}, {path}"


def nvcc() -> str:
    path = _toolkit.nvcc()
    if path is None:
        return missing("nvcc was not found", "pycumem run", _toolkit.INSTALL_COMPILER)
    try:
        banner = subprocess.run([path, "--version"], capture_output=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{path} does not run: {error}"
    release = re.search(rb"release (\d+\.\d+)", banner)
    return f"{release[1].decode() if release else 'unknown version'}, {path}"


def host_compiler() -> str:
    remedy = "install g++ with your system's package manager"
    return shutil.which("g++") or missing("g++ was not found", "pycumem run", remedy)


def package(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return missing(f"{name} is not installed", "the notebooks", INSTALL_JUPYTER)


def rows() -> Iterator[Row]:
    yield "pycumem", f"{cm.__version__}, Python {platform.python_version()}, {platform.machine()}"
    yield from devices()
    yield "NVRTC", nvrtc()
    yield "nvcc", nvcc()
    yield "g++", host_compiler()
    yield "JupyterLab", package("jupyterlab")
    yield "ipywidgets", package("ipywidgets")


def execute(arguments: argparse.Namespace) -> int:
    for label, text in rows():
        for line in text.splitlines():
            print(f"{label:12}{line}")
            label = ""
    return 0
