"""Where a program that pycumem-nvcc built comes when it is started by itself: see starter.c."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path
from typing import NoReturn

from pycumem import cli
from pycumem.run.result import CANNOT_RUN

# CMake runs this to learn the native architecture, and takes all that it prints for the answer.
CMAKE_PROBE = "CMakeDetermineCompilerABI_CUDA.bin"


def main() -> NoReturn:
    """The arguments are the program's path, and then its argv."""
    path, name, *arguments = sys.argv[1:]
    try:
        options = shlex.split(os.environ.get("PYCUMEM_OPTIONS", ""))
    except ValueError as error:
        print(f"pycumem: $PYCUMEM_OPTIONS: {error}", file=sys.stderr)
        sys.exit(CANNOT_RUN)
    if Path(path).name == CMAKE_PROBE:
        options = []
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.exit(cli.main(["run", path, f"--argv0={name}", *options, "--", *arguments]))
