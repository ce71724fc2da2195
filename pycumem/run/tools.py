"""The programs that a build needs."""

from __future__ import annotations

import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pycumem import _toolkit
from pycumem.run import trial
from pycumem.run.calls import call, checked_call
from pycumem.run.result import BuildError

CCBIN = re.compile(r"\0(?:-ccbin|--compiler-bindir)[=\0]([^\0]+)")  # in words joined by NULs
STAND_IN = Path(__file__).parents[1] / "libpycumem_cudart.so"
INSTALL_HOST_TOOLS = (
    "install it with `sudo apt install g++` (Debian, Ubuntu, WSL), `sudo dnf install gcc-c++` "
    "(Fedora, Red Hat) or `conda install -c conda-forge gxx binutils`"
)


@dataclasses.dataclass(frozen=True)
class Tools:
    nvcc: str
    compiler: str

    @classmethod
    def find(cls, options: Iterable[str] = ()) -> Tools:
        """Of several nvccs, the first that works; if none does, `flaw` says why of the first.
        nvcc's `options` may name the host's compiler."""
        nvccs, compiler = _toolkit.nvccs(), host_compiler(options)
        if nvccs and not os.path.isfile(nvccs[0]):
            raise BuildError(f"$PYCUMEM_NVCC names {nvccs[0]}, where there is no program.")
        if nvccs and compiler:
            compiler = os.path.abspath(compiler)
            working = (nvcc for nvcc in nvccs if len(nvccs) == 1 or trial.works(nvcc, compiler))
            return cls(next(working, nvccs[0]), compiler)
        needs = []
        if not nvccs:
            needs.append(f"run needs nvcc, which was not found: {_toolkit.INSTALL_COMPILER}.")
        if not compiler:
            needs.append(f"run needs a C++ compiler, and g++ was not found: {INSTALL_HOST_TOOLS}.")
        raise BuildError("\n".join(needs))

    def flaw(self) -> str | None:
        """Why these two cannot build even a correct program, in one line with the cure."""
        return trial.flaw(self.nvcc, self.compiler)

    def library(self, pattern: str) -> Path | None:
        """One of NVIDIA's that came with this nvcc, in a toolkit, a wheel or a package."""
        root = Path(self.nvcc).resolve().parents[1]
        folders = ("lib64", "lib", "targets/*/lib", "lib/*-linux-gnu", "../cuda_runtime/lib")
        return next((path for folder in folders for path in root.glob(f"{folder}/{pattern}")), None)

    def runtime_version(self) -> int:
        """As CUDART_VERSION gives it."""
        return trial.runtime_version(self.nvcc)


def host_compiler(options: Iterable[str] = ()) -> str | None:
    """As for nvcc, the last -ccbin or else $NVCC_CCBIN names it, or the folder that holds it."""
    named = [("$NVCC_CCBIN", os.environ.get("NVCC_CCBIN"))]
    named += [("-ccbin", name) for name in CCBIN.findall("\0".join(["", *options]))]
    source, name = named[-1]
    if not name:
        usual = filter(None, ["g++", os.environ.get("CXX"), "c++", "clang++"])
        return next(filter(None, map(shutil.which, usual)), None)
    if path := shutil.which(os.path.join(name, "g++") if os.path.isdir(name) else name):
        return path
    raise BuildError(f"{source} names {name}, where there is no compiler.")


def ptxas() -> str | None:
    """The path of the assembler that comes with the nvcc in use."""
    try:
        nvcc = Tools.find().nvcc
    except BuildError:  # a script, for one, needs no g++
        nvcc = next(iter(_toolkit.nvccs()), "")
    return shutil.which("ptxas", path=Path(nvcc).resolve().parent) if nvcc else None


def binutil(name: str) -> str:
    """conda gives these long names, and says which in variables such as $OBJDUMP."""
    if path := shutil.which(name) or shutil.which(os.environ.get(name.upper(), name)):
        return path
    raise BuildError(f"run needs {name}, which comes with the C++ compiler: {INSTALL_HOST_TOOLS}.")


def symbols(path: Path, *which: str) -> dict[str, str]:
    """nm's letter for each. Of an archive's, a definition counts before a use, which is a U."""
    listing = call([binutil("nm"), "--portability", *which, str(path.absolute())]).stdout
    found = re.findall(r"^(\w+)(?:@\S+)? (\w)\b", listing, re.M)
    return dict(sorted(found, key=lambda symbol: symbol[1] != "U"))


def section(path: Path, name: str) -> bytes:
    """The bytes of an ELF file's section. Empty if it has none of that name, or is no ELF file."""
    if f" {name} " not in call([binutil("objdump"), "-h", str(path.absolute())]).stdout:
        return b""  # objcopy would take long to say so of a large library
    with tempfile.TemporaryDirectory(prefix="pycumem") as scratch:
        options = [f"--dump-section={name}=section", f"--only-section={name}", "--strip-all"]
        checked_call([binutil("objcopy"), *options, str(path.absolute()), "rest"], Path(scratch))
        return Path(scratch, "section").read_bytes()
