"""A program that is ready to run."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pycumem.run.result import BuildError
from pycumem.run.sources import Project, Source

NO_BUILD = Path(__file__).with_name("no-such-folder")
# It finds this pycumem even if that is not installed, and leaves no trace of that in sys.path.
# Its name keeps it from passing for the user's code.
START_SCRIPT = """
import sys
__name__ = "pycumem.run"
sys.path.append(sys.argv.pop(1))
from pycumem.adapters import script
sys.path.pop()
script.main()
"""


@dataclasses.dataclass(frozen=True)
class Program:
    path: Path
    name: str  # its argv[0]
    folder: Path  # in the cache: it has the "lines" and the "warnings"
    project: Project
    is_sanitized: bool  # its host code was built with AddressSanitizer
    preload: Sequence[str] = ()  # libraries that must come before its own
    library_folders: Sequence[Path] = ()  # where the loader is to look first
    leading: Sequence[str] = ()  # arguments that come before the user's

    @classmethod
    def of_script(cls, script: str) -> Program:
        """This very Python, which gives the lines of its findings itself."""
        try:
            open(script, "rb").close()
        except OSError as error:
            raise BuildError(f"cannot read {script}: {error.strerror}.") from None
        project = Project([script], [], {}, units=[Source(script, "", "", {}, "")])
        package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        leading = ["-P", "-c", START_SCRIPT, package, script]
        return cls(Path(sys.executable), sys.executable, NO_BUILD, project, False, leading=leading)
