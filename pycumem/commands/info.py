"""`pycumem info`: what this machine has, and what to install for what it lacks."""

import argparse
import contextlib
import importlib.metadata
import os
import platform
from collections.abc import Iterator

import pycumem as cm
from pycumem import _core, _toolkit
from pycumem.run import trial
from pycumem.run.tools import Tools, host_compiler

Row = tuple[str, str]

INSTALL_JUPYTER = 'pip install "pycumem[jupyter]"'
MOVES_CUPY = (
    "CuPy for CUDA 12 loads this NVRTC too, and a driver for CUDA 12 refuses its code.\n"
    'With such a driver, use "pycumem[compiler-cu12]" in place of the extra "compiler", and '
    "remove the wheels of CUDA 13 that no other package needs."
)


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
    is_cupys_too = "/cu13/" in path and any(importlib.metadata.distributions(name="cupy-cuda12x"))
    return f"{dotted(version)}, {path}" + (f"\n{MOVES_CUPY}" if is_cupys_too else "")


def described(nvcc: str) -> str:
    try:
        return f"{dotted(trial.release(nvcc))}, {nvcc}"
    except cm.Error as error:
        return str(error)


def described_host_compiler() -> str:
    remedy = "install g++ with your system's package manager"
    try:
        return host_compiler() or missing("g++ was not found", "pycumem run", remedy)
    except cm.Error as error:
        return str(error)


def compilers() -> Iterator[Row]:
    """The nvcc that `run` takes, each other one, and the host's compiler."""
    nvccs = _toolkit.nvccs()
    if not nvccs:
        yield "nvcc", missing("nvcc was not found", "pycumem run", _toolkit.INSTALL_COMPILER)
    try:
        chosen = Tools.find()
    except cm.Error:
        yield from (("nvcc", described(nvcc)) for nvcc in nvccs)
        yield "g++", described_host_compiler()
        return
    for nvcc in sorted(nvccs, key=chosen.nvcc.__ne__):
        lines = dict.fromkeys([described(nvcc), Tools(nvcc, chosen.compiler).flaw()])
        yield "nvcc" if nvcc == chosen.nvcc else "other nvcc", "\n".join(filter(None, lines))
    yield "g++", chosen.compiler


def package(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return missing(f"{name} is not installed", "the notebooks", INSTALL_JUPYTER)


def rows() -> Iterator[Row]:
    yield "pycumem", f"{cm.__version__}, Python {platform.python_version()}, {platform.machine()}"
    yield from devices()
    yield "NVRTC", nvrtc()
    yield from compilers()
    yield "JupyterLab", package("jupyterlab")
    yield "ipywidgets", package("ipywidgets")


def execute(arguments: argparse.Namespace) -> int:
    for label, text in rows():
        for line in text.splitlines():
            print(f"{label:12}{line}")
            label = ""
    return 0
