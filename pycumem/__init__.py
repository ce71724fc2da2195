"""The memory lab for CUDA: reproduce a device-memory pitfall, see why it happens, and fix it."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pycumem._core import Buffer, Device, Kernel, Launch, Module
    from pycumem.adapters import checking
    from pycumem.errors import (
        CompileError,
        CrashError,
        CudaError,
        Error,
        FindingError,
        FindingWarning,
        TimeLimitError,
        UnsupportedError,
        UsageError,
    )
    from pycumem.findings import Finding
    from pycumem.isolation import isolated
    from pycumem.profile import Profile
    from pycumem.recording import Recording
    from pycumem.timing import Timing
    from pycumem.trace import Trace

__version__ = "0.2.0"

__all__ = [
    "Buffer",
    "CompileError",
    "CrashError",
    "CudaError",
    "Device",
    "Error",
    "Finding",
    "FindingError",
    "FindingWarning",
    "Kernel",
    "Launch",
    "Module",
    "Profile",
    "Recording",
    "TimeLimitError",
    "Timing",
    "Trace",
    "UnsupportedError",
    "UsageError",
    "checking",
    "isolated",
]

# Names load on first use, because pytest imports this package in every run for the plugin's sake.
_HOMES = (
    "errors", "findings", "timing", "_core", "isolation", "trace", "profile", "recording",
    "adapters",
)  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "render":
            return importlib.import_module("pycumem.render")
        for home in _HOMES if name in __all__ else ():
            members = vars(importlib.import_module(f"pycumem.{home}"))
            if name in members:
                return globals().setdefault(name, members[name])
        raise AttributeError(f"module 'pycumem' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "render"})


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext pycumem` calls."""
    importlib.import_module("pycumem.magic").load(shell)


def unload_ipython_extension(shell: object) -> None:
    importlib.import_module("pycumem.magic").unload(shell)
