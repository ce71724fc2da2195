"""Checking does not follow a program into other Pythons, so starting one is a gap."""

from __future__ import annotations

import multiprocessing.process
import os
import re
import subprocess
from collections.abc import Callable
from typing import Any

from pycumem import _calls
from pycumem.adapters.session import Session

GAP = "Other Python processes were started, and any kernels of theirs were not checked."
PYTHON = re.compile(r"\bpython[\d.]*(\s|$)")  # as a program, or in a line for the shell
NOT_THE_USER = {*_calls.LIBRARIES, "execnet"}  # pytest-xdist's workers check for themselves


def install(session: Session) -> None:
    def start(original: Callable[[Any], None], process: Any) -> None:
        session.gap(None, GAP)
        original(process)

    def spawn(original: Callable[..., None], process: Any, *args: Any, **kwargs: Any) -> None:
        original(process, *args, **kwargs)
        command = process.args
        first = (
            command if isinstance(command, str | bytes | os.PathLike) else next(iter(command), "")
        )
        is_python = PYTHON.search(os.fsdecode(first))
        if is_python and _calls.calling_package(besides="subprocess") not in NOT_THE_USER:
            session.gap(None, GAP)

    session.patches.wrap(multiprocessing.process.BaseProcess, "start", start)
    session.patches.wrap(subprocess.Popen, "__init__", spawn)
