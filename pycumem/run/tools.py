"""The programs that a build needs."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

from pycumem import _toolkit
from pycumem.run.result import BuildError

OLDEST_CUDA = 12
POLL_SECONDS = 0.1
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
    def find(cls) -> Tools:
        nvcc = _toolkit.nvcc()
        if nvcc and _is_ours(nvcc):
            found = (shutil.which("nvcc", path=folder) for folder in os.get_exec_path())
            nvcc = next((path for path in found if path and not _is_ours(path)), None)
        names = [os.environ.get("NVCC_CCBIN"), "g++", os.environ.get("CXX"), "c++", "clang++"]
        compiler = next(filter(None, map(shutil.which, filter(None, names))), None)
        if nvcc and compiler:
            return cls(os.path.abspath(nvcc), os.path.abspath(compiler))
        needs = []
        if not nvcc:
            needs.append(f"run needs nvcc, which was not found: {_toolkit.INSTALL_COMPILER}.")
        if not compiler:
            needs.append(f"run needs a C++ compiler, and g++ was not found: {INSTALL_HOST_TOOLS}.")
        raise BuildError("\n".join(needs))

    def library(self, pattern: str) -> Path | None:
        """One of NVIDIA's that came with this nvcc, in a toolkit, a wheel or a package."""
        root = Path(self.nvcc).resolve().parents[1]
        folders = ("lib64", "lib", "targets/*/lib", "lib/*-linux-gnu", "../cuda_runtime/lib")
        return next((path for folder in folders for path in root.glob(f"{folder}/{pattern}")), None)

    def runtime_version(self) -> int:
        """As CUDART_VERSION gives it."""
        release = re.search(r"release (\d+)\.(\d+)", call([self.nvcc, "--version"]).stdout)
        if not release or int(release[1]) < OLDEST_CUDA:
            raise BuildError(
                f"run needs nvcc {OLDEST_CUDA} or later, and {self.nvcc} "
                f"{f'is {release[0]}' if release else 'gives no version'}: "
                f"{_toolkit.INSTALL_COMPILER}."
            )
        return 1000 * int(release[1]) + 10 * int(release[2])


def _is_ours(nvcc: str) -> bool:
    """A project that insists on the name nvcc gets a link to pycumem-nvcc, early in the PATH."""
    return Path(nvcc).resolve().name == "pycumem-nvcc"


def binutil(name: str) -> str:
    """conda gives these long names, and says which in variables such as $OBJDUMP."""
    if path := shutil.which(name) or shutil.which(os.environ.get(name.upper(), name)):
        return path
    raise BuildError(f"run needs {name}, which comes with the C++ compiler: {INSTALL_HOST_TOOLS}.")


def call(
    command: list[str],
    folder: Path | None = None,
    stdin: str = "",
    abandoned: threading.Event | None = None,
    variables: dict[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a tool in English, with its messages in `stdout` too.

    nvcc has children, so a tool gets a process group, which is killed if the wait is interrupted
    or another thread sets `abandoned`. A preloaded sanitizer, which is meant for the program,
    would crash nvcc.
    """
    scratch = {"TMPDIR": str(folder)} if folder else {}
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **(variables or {}), "LC_ALL": "C", "LD_PRELOAD": "", **scratch},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        process_group=0,
    ) as tool:
        try:
            output = _wait(tool, abandoned) if abandoned else tool.communicate(stdin)[0]
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(tool.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, tool.returncode, output)


def checked_call(command: list[str], folder: Path | None = None) -> str:
    """For a step that no mistake in the user's code should make fail."""
    done = call(command, folder)
    if done.returncode:
        raise BuildError(f"{os.path.basename(command[0])} failed: {done.stdout.strip()}")
    return done.stdout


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


def _wait(tool: subprocess.Popen[str], abandoned: threading.Event) -> str:
    """The output of a tool that takes no input."""
    while not abandoned.is_set():
        with contextlib.suppress(subprocess.TimeoutExpired):
            return tool.communicate(timeout=POLL_SECONDS)[0]
    raise BuildError("The build was abandoned.")
