"""Running a built program, and reading the records that the stand-in sends back."""

from __future__ import annotations

import contextlib
import math
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from pycumem import _progress
from pycumem.run import sanitizer, stopping
from pycumem.run.journal import Journal
from pycumem.run.program import Program
from pycumem.run.request import Request
from pycumem.run.result import Result

GRACE_SECONDS = 1.0  # for a stopped program to say where it was
LINGER_SECONDS = 3.0  # for children that outlive it
POLL_SECONDS = 0.005
MAX_CAPTURED_BYTES = 16 << 20


def run(program: Program, request: Request, result: Result) -> None:
    """Fills in `result`."""
    journal = Journal(result, program, request.ignore)
    with contextlib.suppress(FileNotFoundError):
        result.warnings = (program.folder / "warnings").read_text(encoding="utf-8")
    with contextlib.ExitStack() as stack:
        stack.callback(_progress.hide)  # the program may end in the middle of a launch
        outputs = [
            stack.enter_context(tempfile.TemporaryFile()) for _ in range(2 * request.capture)
        ]
        pipe = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pycumem")), "records")
        child = stack.enter_context(Child(program, request, outputs, pipe))
        journal.family.first = child.process.pid
        timed_out = False
        try:
            if child.follow(journal, request.timeout or math.inf, stopping.received):
                child.follow_family(journal)
            else:
                timed_out = not stopping.received()
                child.stop(journal, stopping.received() or signal.SIGXCPU)
        except KeyboardInterrupt:
            child.stop(journal, signal.SIGINT)
        journal.close(child.process.returncode, request.timeout if timed_out else None)
        if not journal.has_heard_sanitizer:
            result.notes += filter(None, [sanitizer.last_words(pipe.parent)])
        if request.history:
            result.notes.append(journal.lives.history())
        if outputs:
            result.stdout, result.stderr = map(_captured, outputs)


def _captured(file: IO[bytes]) -> str:
    file.seek(0)
    text = file.read(MAX_CAPTURED_BYTES).decode(errors="replace")
    return text + (f"\n[cut after {MAX_CAPTURED_BYTES >> 20} MiB]\n" if file.read(1) else "")


class Child:
    """The program. Unless it needs the terminal it gets a process group, to be stopped with it."""

    def __init__(
        self, program: Program, request: Request, outputs: Sequence[IO[bytes]], pipe: Path
    ):
        self.has_group = request.capture or not any(map(os.isatty, range(3)))
        os.mkfifo(pipe, 0o600)
        self.records = os.open(pipe, os.O_RDWR)  # as a writer too, so that it never ends
        try:
            self.process = subprocess.Popen(
                [program.name, *program.leading, *request.arguments],
                executable=program.path,
                env=request.environment(program, pipe),
                close_fds=request.capture,  # a launcher such as mpirun hands some down
                stdin=subprocess.DEVNULL if request.capture else None,
                stdout=outputs[0] if outputs else None,
                stderr=outputs[1] if outputs else None,
                process_group=0 if self.has_group else None,
            )
        except OSError:
            os.close(self.records)
            raise

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *details: object) -> None:
        if self.process.returncode is None:
            self._kill()
        os.close(self.records)

    def follow(self, journal: Journal, seconds: float, give_up: Callable[[], object]) -> bool:
        """Reads records until the program has ended. False if time ran out or it gave up first."""
        return self._read_while(journal, lambda: self.process.poll() is None, seconds, give_up)

    def follow_family(self, journal: Journal) -> None:
        """Children that outlive the program get a little time to end."""
        self._read_while(journal, journal.family.is_running, LINGER_SECONDS, stopping.received)

    def _read_while(
        self,
        journal: Journal,
        is_running: Callable[[], bool],
        seconds: float,
        give_up: Callable[[], object],
    ) -> bool:
        deadline = time.monotonic() + seconds
        waiter = select.poll()
        waiter.register(self.records, select.POLLIN)
        while time.monotonic() < deadline and not give_up():
            has_ended = not is_running()
            if waiter.poll(0 if has_ended else 1000 * POLL_SECONDS):
                journal.feed(os.read(self.records, 1 << 16))
            elif has_ended:
                return True
        return False

    def stop(self, journal: Journal, number: int) -> None:
        self.process.send_signal(number)
        self.follow(journal, GRACE_SECONDS, lambda: False)
        self._kill()

    def _kill(self) -> None:
        if self.has_group:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
