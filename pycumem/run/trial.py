"""Whether an nvcc and a host compiler work together, found by building a small program."""

from __future__ import annotations

import contextlib
import hashlib
import re
import shutil
import tempfile
from pathlib import Path

from pycumem import _toolkit
from pycumem.run.cache_folder import cache_folder
from pycumem.run.calls import call
from pycumem.run.result import BuildError

OLDEST_CUDA = 12
ANY_HOST_COMPILER = "-allow-unsupported-compiler"  # one that is a little too new often works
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


def flaw(nvcc: str, compiler: str) -> str | None:
    """None if they work. Only that answer is remembered, so a cure takes effect at once."""
    mismatch = _toolkit.wheel_mismatch(nvcc)
    facts = [mismatch, *((path, Path(path).stat().st_mtime_ns) for path in (nvcc, compiler))]
    passed = cache_folder() / "compilers" / hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
    with contextlib.suppress(OSError):
        passed.stat()
        return None
    try:
        runtime_version(nvcc)
    except BuildError as error:
        return str(error)
    if failure := _build(nvcc, compiler, ANY_HOST_COMPILER):
        if mismatch:
            return f"nvcc builds nothing, since {mismatch}, or {CHOOSE_ANOTHER}."
        first = re.search(r".*\b(error|fatal)\b.*", failure)
        said = (first[0] if first else failure).strip()[:300]
        return _too_new(nvcc, compiler) or (
            f"{nvcc} with {compiler} cannot build even a small correct program "
            f"({said}): {CHOOSE_ANOTHER}, or NVCC_CCBIN to another g++."
        )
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
    cure = (
        f"set NVCC_CCBIN={older}"
        if older
        else f"install an older one, as with `sudo apt install g++-{newest}`, and set "
        f"NVCC_CCBIN=g++-{newest}"
    )
    return (
        f"{compiler} is too new for nvcc {major}.{minor}, which takes g++ up to {newest}: {cure}."
    )
