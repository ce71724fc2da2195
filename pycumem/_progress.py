"""The bar of a long launch or build, in a notebook or on a terminal, and nowhere else.

The core says when a launch has taken long (csrc/base/progress.h). A build is timed here.
"""

from __future__ import annotations

import contextlib
import html
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from pycumem._calls import ipython_shell
from pycumem._words import printable

QUIET_SECONDS, STEP_SECONDS = 2.0, 0.25
BAR_CELLS, MAX_TITLE = 20, 36


class _Status(NamedTuple):
    title: str
    figures: str
    share: float | None = None  # of the work that is done, if that is known


class _Terminal:
    """The bar lies just past the cursor, which never moves. So it spares a line that the program
    has begun, and leaves the terminal in order if the process is killed. Rich's does neither."""

    ERASE = "\x1b[K"  # to the end of the line
    BEGIN, END = "\x1b7\x1b[?7l", "\x1b[?7h\x1b8"  # keep the cursor's place, and do not wrap

    @staticmethod
    def is_there() -> bool:
        try:
            descriptor = sys.stderr.fileno()
        except (AttributeError, OSError, ValueError):
            return False
        with contextlib.suppress(OSError):
            if os.tcgetpgrp(descriptor) != os.getpgrp():  # a job in the background
                return False
        return os.isatty(descriptor) and os.environ.get("TERM") != "dumb"

    def show(self, status: _Status) -> None:
        bar = ""
        if status.share is not None:
            bar = f" [{'#' * int(status.share * BAR_CELLS):.<{BAR_CELLS}}]"
        self._write(f"{self.BEGIN}{self.ERASE}{status.title}{bar} {status.figures}{self.END}")

    def hide(self) -> None:
        self._write(self.ERASE)

    def _write(self, text: str) -> None:
        """Past the stream's buffer, where a begun line of the program's may be waiting."""
        with contextlib.suppress(AttributeError, OSError, ValueError):
            os.write(sys.stderr.fileno(), text.encode(sys.stderr.encoding, "backslashreplace"))


class _Notebook:
    """An output cannot be taken back, so it is emptied."""

    def __init__(self, shell: Any) -> None:
        self._publisher = shell.display_pub
        self._id, self._is_shown = os.urandom(16).hex(), False

    def show(self, status: _Status) -> None:
        value = "" if status.share is None else f' value="{status.share:.4f}"'
        markup = f"{html.escape(status.title)} <progress{value}></progress> {status.figures}"
        # In <code>, dollar signs are not taken for mathematics.
        text = f"{status.title} {status.figures}"
        self._publish({"text/html": f"<code>{markup}</code>", "text/plain": text})

    def hide(self) -> None:
        self._publish({})

    def _publish(self, data: dict[str, str]) -> None:
        self._publisher.publish(data, transient={"display_id": self._id}, update=self._is_shown)
        self._is_shown = True


class _Own(threading.local):
    """Each thread launches and builds by itself."""

    screen: _Terminal | _Notebook | None = None  # while it shows a bar
    build: tuple[threading.Thread, threading.Event] | None = None


_own = _Own()


def _find_screen() -> _Terminal | _Notebook | None:
    shell = ipython_shell()
    if getattr(shell, "kernel", None):
        return _Notebook(shell)
    return _Terminal() if _Terminal.is_there() else None


def is_watched() -> bool:
    return _find_screen() is not None


def _show(verb: str, name: str, figures: str, share: float | None = None) -> None:
    name = printable(name, spared="")
    title = verb + (name if len(name) <= MAX_TITLE else f"{name[: MAX_TITLE - 3]}...")
    _own.screen = _own.screen or _find_screen()
    if _own.screen:
        _own.screen.show(_Status(title, figures, share))


def hide() -> None:
    screen, _own.screen = _own.screen, None
    if screen:
        screen.hide()


def show_launch(kernel: str, is_replay: bool, done: int, blocks: int, seconds: float) -> None:
    figures = f"{done:,}/{blocks:,} blocks, {int(seconds)} s"
    _show("replaying " if is_replay else "", kernel, figures, done / blocks)


def _time_build(name: str, ended: threading.Event) -> None:
    began, pause = time.monotonic(), QUIET_SECONDS
    while not ended.wait(pause):
        _show("building ", name, f"{int(time.monotonic() - began)} s")
        pause = STEP_SECONDS
    hide()


def begin_build(name: str) -> None:
    if not is_watched():
        return
    ended = threading.Event()
    timer = threading.Thread(target=_time_build, args=(name, ended), daemon=True)
    with contextlib.suppress(RuntimeError):  # no thread can be had
        timer.start()
        _own.build = timer, ended


def end_build() -> None:
    build, _own.build = _own.build, None
    if build:
        timer, ended = build
        ended.set()
        timer.join()


@contextlib.contextmanager
def building(name: str) -> Iterator[None]:
    try:
        begin_build(name)
        yield
    finally:
        end_build()
