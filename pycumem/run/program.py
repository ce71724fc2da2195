"""A program that is ready to run."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from pycumem.run.sources import Project


@dataclasses.dataclass(frozen=True)
class Program:
    path: Path
    name: str  # its argv[0]
    folder: Path  # in the cache: it has the "lines" and the "warnings"
    project: Project
    is_sanitized: bool  # its host code was built with AddressSanitizer
    preload: Sequence[str] = ()  # libraries that must come before its own
    library_folders: Sequence[Path] = ()  # where the loader is to look first
