"""Finding NVIDIA's compilers and headers, in wheels, conda environments and toolkits."""

from __future__ import annotations

import functools
import os

from pycumem.errors import UnsupportedError

INSTALL_COMPILER = 'pip install "pycumem[compiler]", or install the CUDA Toolkit'
# PyTorch pins NVRTC and the runtime's headers but not nvcc, so their minor versions may differ.
# They work together, but CUB, Thrust and cooperative groups refuse to try.
MIXED_VERSIONS = "-DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK"


@functools.cache
def nvrtc() -> str:
    """The path of NVRTC, which is now loaded along with its builtins."""
    from cuda import pathfinder

    try:
        path = pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path
    except (pathfinder.DynamicLibNotFoundError, OSError):
        path = None
    if path is None:
        raise UnsupportedError(
            f"compiling a kernel needs NVRTC, which was not found: {INSTALL_COMPILER}. "
            "dev.kernels and dev.load_ptx need no compiler."
        )
    return str(path)


def nvcc() -> str | None:
    """The path of nvcc, if there is one."""
    import shutil

    from cuda import pathfinder

    return pathfinder.find_nvidia_binary_utility("nvcc") or shutil.which("nvcc")


def ptxas() -> str | None:
    """The path of the assembler that comes with that nvcc."""
    import shutil

    compiler = nvcc()
    return compiler and shutil.which("ptxas", path=os.path.dirname(os.path.realpath(compiler)))


@functools.cache
def header_folders() -> tuple[str, ...]:
    """Where CUDA's own headers are, such as cuda_fp16.h and cooperative_groups.h."""
    from cuda import pathfinder

    found = (pathfinder.find_nvidia_header_directory(part) for part in ("cudart", "nvcc", "cccl"))
    return tuple(dict.fromkeys(filter(None, found)))


@functools.cache
def nvrtc_for_debugging() -> str:
    """The path of a second NVRTC, for builds that are not optimised.

    Such a build changes settings that last as long as the library, and later optimised builds then
    give other PTX: with NVRTC 13.5 for compute_100 and up, wrong PTX for a __grid_constant__. The
    loader shares a library by its file, so the second is a copy, held in memory.
    """
    import ctypes
    import shutil
    from pathlib import Path

    original = Path(nvrtc())
    for builtins in original.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))  # NVRTC looks for it beside itself, unless it is loaded
    descriptor = os.memfd_create("libnvrtc")  # never closed, so that its path stays ours
    with original.open("rb") as source, open(descriptor, "wb", closefd=False) as copy:
        shutil.copyfileobj(source, copy)
    return f"/proc/self/fd/{descriptor}"
