"""One call of pycumem-nvcc: its arguments, and what every step takes from them."""

from __future__ import annotations

import dataclasses
import functools
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from pycumem import _probe, _targets
from pycumem.errors import UsageError
from pycumem.nvcc.arguments import Argument
from pycumem.run.starter import Stamp
from pycumem.run.tools import Tools


@dataclasses.dataclass
class Job:
    arguments: list[Argument]
    tools: Tools
    scratch: Path

    def all(self, *names: str) -> list[Argument]:
        return [argument for argument in self.arguments if argument.name in names]

    def value(self, name: str) -> str | None:
        """The last one counts."""
        return next((argument.value for argument in reversed(self.all(name))), None)

    def output(self, default: str) -> Path:
        return Path(self.value("-odir") or "", self.value("-o") or default)

    def folder(self) -> Path:
        """An empty one, for a step's own files."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @functools.cached_property
    def target(self) -> _targets.Target:
        """The one architecture that is built. A GPU is asked only where there is a choice, and the
        build goes on if none of the choices suits it, as the program may be meant for the CPU."""
        words = [word for argument in self.all(*_targets.LONG_NAMES) for word in argument.words]
        asked = _targets.split(words)[0]
        has_choice = len(set(asked)) != 1 or not asked[0].startswith(("sm_", "compute_"))
        try:
            return _targets.choose(asked, _probe.gpu_capability(None) if has_choice else None)
        except UsageError:
            return _targets.choose(asked, None)

    def stamp(self, sources: dict[str, str], has_device_code: bool = False) -> Stamp:
        capability = self.target.capability if has_device_code else 0
        return Stamp(sources, self.tools.runtime_version(), capability)

    def run(self, command: list[str]) -> None:
        """A tool whose messages are the user's. Compilers name files from $PWD, so that is given
        without links, as the stamp has it."""
        if self.all("-v"):
            print("#$", shlex.join(command), file=sys.stderr, flush=True)
        variables = os.environ | {"LD_PRELOAD": "", "PWD": os.getcwd()}
        subprocess.run(command, check=True, close_fds=False, env=variables)
