"""Running one of a build's tools, and stopping it with all its children."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
from pathlib import Path

from pycumem.run.result import BuildError

POLL_SECONDS = 0.1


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


def _wait(tool: subprocess.Popen[str], abandoned: threading.Event) -> str:
    """The output of a tool that takes no input."""
    while not abandoned.is_set():
        with contextlib.suppress(subprocess.TimeoutExpired):
            return tool.communicate(timeout=POLL_SECONDS)[0]
    raise BuildError("The build was abandoned.")
