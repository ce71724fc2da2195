"""How a built program is to be run, and the variables that tell csrc/cudart/process.c so."""

from __future__ import annotations

import dataclasses
import operator
import os
from collections.abc import Sequence
from pathlib import Path

from pycumem import _progress
from pycumem.errors import UsageError
from pycumem.run import sanitizer
from pycumem.run.program import Program
from pycumem.run.result import KINDS
from pycumem.run.tools import STAND_IN, ptxas

RACE_MODES = ("sample", "all", "off")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """It refuses bad values when it is made, so that no build is wasted on them."""

    device: str | None
    check: bool
    timeout: float | None
    arguments: Sequence[str]
    ignore: frozenset[str]
    pictures: bool
    capture: bool = False
    history: bool
    races: str
    strict: bool
    schedule: int | None
    profile: bool
    threads: int | None = None

    def __post_init__(self) -> None:
        if unknown := sorted(self.ignore - set(KINDS)):
            raise UsageError(f"cannot ignore {unknown[0]!r}: the kinds are {', '.join(KINDS)}")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"a timeout is a number of seconds above 0, not {self.timeout}")
        if self.races not in RACE_MODES:
            raise UsageError(f'races is "sample", "all" or "off", not {self.races!r}')
        if self.profile and not self.check:
            raise UsageError("only a checked launch is profiled: leave out --no-check")
        if self.schedule is not None:
            self._check_schedule(self.schedule)
        if self.threads is not None:
            self._check_threads(self.threads)

    def _check_schedule(self, seed: int) -> None:
        if isinstance(seed, bool) or not hasattr(seed, "__index__"):
            raise TypeError(f"schedule is an int, a seed, not {type(seed).__name__}")
        if not 0 <= operator.index(seed) < 2**64:
            raise UsageError(f"schedule is a seed from 0 to 2**64 - 1, not {seed}")
        if (self.device_name or "").startswith("cuda"):
            raise UsageError(
                "a GPU schedules its threads itself, so it takes no schedule: use --device cpu"
            )

    def _check_threads(self, count: int) -> None:
        if isinstance(count, bool) or not hasattr(count, "__index__"):
            raise TypeError(f"threads is an int, or None for all, not {type(count).__name__}")
        if not 0 < operator.index(count) < 2**31:
            raise UsageError(f"threads is a number from 1 to 2**31 - 1, not {count}")
        if (self.device_name or "").startswith("cuda"):
            raise UsageError(
                "a GPU runs kernels on none of the host's threads, so it takes no number of them: "
                "use --device cpu"
            )

    @property
    def device_name(self) -> str | None:
        """As far as it is known before the program opens it."""
        name = self.device or os.environ.get("PYCUMEM_DEVICE") or None
        return "cuda:0" if name == "cuda" else name

    def environment(self, program: Program, records: Path) -> dict[str, str]:
        ours = {
            **_for_loader(program),
            **(sanitizer.variables(records.parent) if program.is_sanitized else {}),
            "PYCUMEM_DEVICE": self.device or os.environ.get("PYCUMEM_DEVICE"),
            "PYCUMEM_RUN_LINES": str(program.folder / "lines"),
            "PYCUMEM_PTXAS": os.environ.get("PYCUMEM_PTXAS") or ptxas(),
            "PYCUMEM_RUN_RECORDS": str(records),
            "PYCUMEM_RUN_PARENT": str(os.getpid()),
            "PYCUMEM_RUN_USES": "1" if self.history else None,
            "PYCUMEM_RUN_UNCHECKED": None if self.check else "1",
            "PYCUMEM_RUN_HISTORY": "1" if self.pictures else None,
            "PYCUMEM_RUN_PROFILE": "1" if self.profile else None,
            "PYCUMEM_RUN_RACES": self.races,
            "PYCUMEM_RUN_STRICT": "1" if self.strict else None,
            "PYCUMEM_RUN_SCHEDULE": None if self.schedule is None else str(int(self.schedule)),
            "PYCUMEM_RUN_THREADS": None if self.threads is None else str(int(self.threads)),
            "PYCUMEM_RUN_PROGRESS": "1" if _progress.is_watched() else None,
        }
        return {name: value for name, value in {**os.environ, **ours}.items() if value is not None}


def _for_loader(program: Program) -> dict[str, str | None]:
    """starter.c and bridge.c read those that are ours."""
    folders = [STAND_IN.parent, *program.library_folders, os.environ.get("LD_LIBRARY_PATH")]
    usual = os.environ.get("LD_PRELOAD")
    preload = os.pathsep.join(filter(None, [usual, *program.preload])) if program.preload else None
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, filter(None, folders))),
        "LD_PRELOAD": preload or usual,
        "PYCUMEM_RUN_PROGRAM": str(program.path),
        "PYCUMEM_RUN_PRELOAD": preload,
        "PYCUMEM_RUN_USUAL_PRELOAD": usual,
    }
