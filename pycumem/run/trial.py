"""Whether an nvcc and a host compiler work together, found by building a small program."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from pycumem import _toolkit
from pycumem.run.cache_folder import cache_folder
from pycumem.run.calls import call
from pycumem.run.result import BuildError

OLDEST_CUDA = 12
ANY_HOST_COMPILER = "-allow-unsupported-compiler"
MIXED_WHEELS = Path(__file__).with_name("mixed_wheels")
CHOOSE_ANOTHER = "set CUDA_HOME to another toolkit"
PROGRAM = """
#include <iostream>
__global__ void set(int *value) { *value = 1; }
int main() { set<<<1, 1>>>(nullptr); }
"""


def release(nvcc: str) -> tuple[int, int]:
    """Its version. A BuildError says why it has none."""
    try:
        found = re.search(r"release (\d+)\.(\d+)", call([nvcc, "--version"]).stdout)
    except OSError as error:
        raise BuildError(f"{nvcc} does not run: {error.strerror}.") from None
    if not found:
        raise BuildError(f"{nvcc} gives no version: {_toolkit.INSTALL_COMPILER}.")
    return int(found[1]), int(found[2])


def runtime_version(nvcc: str) -> int:
    """As CUDART_VERSION gives it. An nvcc that is too old is refused."""
    major, minor = release(nvcc)
    if major < OLDEST_CUDA:
        raise BuildError(
            f"run needs nvcc {OLDEST_CUDA} or later, and {nvcc} is release {major}.{minor}: "
            f"{_toolkit.INSTALL_COMPILER}."
        )
    return 1000 * major + 10 * minor


def options_for(nvcc: str) -> list[str]:
    """What lets it work with a g++ that is a little too new, or with wheels of mixed releases."""
    mending = [f"-I{MIXED_WHEELS}"] if _toolkit.wheel_mismatch(nvcc) else []
    return [ANY_HOST_COMPILER, *mending]


def works(nvcc: str, compiler: str) -> bool:
    try:
        return not _failure(nvcc, compiler)
    except BuildError:
        return False


def flaw(nvcc: str, compiler: str) -> str | None:
    """Why they cannot build even a correct program, in one line with the cure; or None."""
    try:
        failure = _failure(nvcc, compiler)
    except BuildError as error:
        return str(error)
    if not failure:
        return None
    if too_new := _too_new(nvcc, compiler):
        return too_new
    if mismatch := _toolkit.wheel_mismatch(nvcc):
        return f"nvcc builds nothing, since {mismatch}, or {CHOOSE_ANOTHER}."
    first = re.search(r".*\b(error|fatal)\b.*", failure)
    said = (first[0] if first else failure).strip()[:300]
    return (
        f"{nvcc} with {compiler} cannot build even a small correct program ({said}): "
        f"{CHOOSE_ANOTHER}, or NVCC_CCBIN to another g++."
    )


def _failure(nvcc: str, compiler: str) -> str | None:
    """Only a success is remembered, so that a cure takes effect at once."""
    stamps = [(path, Path(path).stat().st_mtime_ns) for path in (nvcc, compiler)]
    key = hashlib.sha256(ascii([stamps, _toolkit.wheel_mismatch(nvcc)]).encode()).hexdigest()
    passed = cache_folder() / "compilers" / key[:32]
    if os.path.exists(passed):
        return None
    runtime_version(nvcc)
    if failure := _build(nvcc, compiler, *options_for(nvcc)):
        return failure
    with contextlib.suppress(OSError):
        passed.parent.mkdir(0o700, parents=True, exist_ok=True)
        passed.touch()
    return None


def _build(nvcc: str, compiler: str, *options: str) -> str | None:
    """What the compilers said, if they failed."""
    with tempfile.TemporaryDirectory(prefix="pycumem") as scratch:
        Path(scratch, "trial.cu").write_text(PROGRAM)
        command = [nvcc, "-c", "trial.cu", "-arch=compute_75", f"-ccbin={compiler}", *options]
        no_flags = dict.fromkeys(_toolkit.FLAG_VARIABLES, "")
        done = call(command, Path(scratch), variables=no_flags)
    return (done.stdout or "it gave no reason") if done.returncode else None


def _too_new(nvcc: str, compiler: str) -> str | None:
    """CUDA's headers name the newest g++ that they take, unless they are told to take any."""
    limit = re.search(r"gcc versions later than (\d+)", _build(nvcc, compiler) or "")
    if not limit:
        return None
    major, minor = release(nvcc)
    newest = int(limit[1])
    older = next(filter(shutil.which, (f"g++-{number}" for number in range(newest, 0, -1))), None)
    cure = older or f"an older one (`sudo apt install g++-{newest}`)"
    return (
        f"{compiler} is too new for nvcc {major}.{minor}, which takes g++ up to {newest}: name "
        f"{cure} in NVCC_CCBIN, or in the build's -ccbin if it has one."
    )
