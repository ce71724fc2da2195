"""Finding NVIDIA's compilers and headers, in wheels, conda environments and toolkits."""

from __future__ import annotations

import functools
import os

from pycumem.errors import UnsupportedError

INSTALL_COMPILER = 'pip install "pycumem[compiler]", or install the CUDA Toolkit'
# PyTorch pins NVRTC and the runtime's headers but not nvcc, so their minor versions may differ.
# They work together, but CUB, Thrust and cooperative groups refuse to try.
MIXED_VERSIONS = "-DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK"
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")  # nvcc adds these to its own
USUAL_TOOLKIT = "/usr/local/cuda/bin"
NVCC_WHEELS = ("nvidia-cuda-nvcc", "nvidia-cuda-crt", "nvidia-nvvm")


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


def nvccs() -> list[str]:
    """The path of each nvcc, the most wanted first. $PYCUMEM_NVCC names the only one."""
    import shutil

    from cuda import pathfinder

    homes = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    found = [
        *(shutil.which("nvcc", path=os.path.join(home, "bin")) for home in homes),
        pathfinder.find_nvidia_binary_utility("nvcc"),
        *(shutil.which("nvcc", path=folder) for folder in (*os.get_exec_path(), USUAL_TOOLKIT)),
    ]
    if named := os.environ.get("PYCUMEM_NVCC"):
        found = [shutil.which(named) or named]
    by_file: dict[str, str] = {}
    for path in filter(None, found):
        by_file.setdefault(os.path.realpath(path), os.path.abspath(path))
    # A project that insists on the name nvcc gets a link to pycumem-nvcc, early in the PATH.
    theirs = [path for file, path in by_file.items() if os.path.basename(file) != "pycumem-nvcc"]
    return sorted(theirs, key=lambda path: bool(wheel_mismatch(path)))


def wheel_mismatch(nvcc: str) -> str | None:
    """If nvcc's wheels are of different releases, says so with the cure. They pin no versions."""
    site, in_wheel, _ = os.path.realpath(nvcc).rpartition("/nvidia/cu")
    if not in_wheel:
        return None
    from importlib import metadata  # slow to import, and a toolkit needs none

    releases = {
        name: ".".join(wheel.version.split(".")[:2])
        for name in NVCC_WHEELS
        for wheel in metadata.distributions(name=name, path=[site])
    }
    own = releases.get(NVCC_WHEELS[0])
    if not own or not (odd := {name: its for name, its in releases.items() if its != own}):
        return None
    listing = " and ".join(f"{name} is {release}" for name, release in odd.items())
    pins = " ".join(f'"{name}=={own}.*"' for name in odd)
    return f"the wheel {NVCC_WHEELS[0]} is {own}, but {listing}: pip install {pins}"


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
