"""Checking the kernels that other libraries launch.

`checking` opens a Device and makes it the current one of the process's one Session. The session
waits for each library to be imported, and then has its adapter patch it. An adapter only translates
that library's launches, allocations and copies into the calls of `entry`.
"""

from __future__ import annotations

import contextlib
import importlib
import threading
from collections.abc import Iterator
from typing import Any

from pycumem import _core
from pycumem.adapters import processes
from pycumem.adapters.imports import ImportWatcher
from pycumem.adapters.session import Session
from pycumem.errors import UsageError

# By the module that it patches.
ADAPTERS = {
    "torch": "pycumem.adapters.torch",
    "torch._dynamo": "pycumem.adapters.torch_compile",
    "torch.utils.cpp_extension": "pycumem.adapters.extensions",
    "triton": "pycumem.adapters.triton",
    "numba.cuda": "pycumem.adapters.numba",
    "cupy": "pycumem.adapters.cupy",
}

_lock = threading.RLock()
_sessions: list[Session] = []  # at most one


@contextlib.contextmanager
def checking(name: str | None = None, **options: Any) -> Iterator[_core.Device]:
    """Checks every Triton, Numba and CuPy kernel, and PyTorch extension, inside the block.

    It takes the options of a Device, and gives that device. Blocks may nest, on one device.
    """
    with _lock:
        outer = _sessions[0].device.name if _sessions else None
    with _core.Device(name or outer, **options) as device:
        session = _join(device)
        try:
            yield device
        finally:
            _leave(session, device)


def session() -> Session:
    """Inside a block."""
    return _sessions[0]


def _join(device: _core.Device) -> Session:
    with _lock:
        if _sessions:
            if (outer := _sessions[0].device.name) != device.name:
                raise UsageError(
                    f"kernels are already being checked on {outer}, so this block cannot use "
                    f"{device.name}: the libraries have one idea of where their arrays are"
                )
            _sessions[0].push(device)
            return _sessions[0]
        session = Session(device)
        _sessions.append(session)
        try:
            processes.install(session)
            watcher = ImportWatcher(ADAPTERS, lambda module: _adapt(session, module))
            session.patches.on_undo(watcher.stop)
            watcher.start()
        except BaseException:
            _leave(session, device)
            raise
        return session


def _leave(session: Session, device: _core.Device) -> None:
    with _lock:
        if session.pop(device):
            _sessions.clear()


def _adapt(session: Session, module: str) -> None:
    """A version that cannot be patched is left as it was, so that the user's import succeeds."""
    try:
        with session.patches.all_or_none():
            importlib.import_module(ADAPTERS[module]).install(session)
    except (AttributeError, ImportError) as error:
        session.lasting_gap(f"Nothing of this version of {module} was checked: {error}.")
