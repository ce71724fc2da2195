"""From the addresses on a running program's stack to the user's lines."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pycumem.run.sources import Project

if TYPE_CHECKING:
    from pycumem.run.lines import Place


class Stacks:
    """It hears where each process has loaded the user's modules: see csrc/cudart/process.c."""

    def __init__(self, program: Path, project: Project):
        self.program, self.project = program, project
        self.modules: dict[int, dict[str, dict[str, Any]]] = {}  # by process, then by path

    def add_module(self, process: int, record: dict[str, Any]) -> None:
        self.modules.setdefault(process, {})[record["path"]] = record

    def places(self, process: int, addresses: Iterable[int]) -> list[Place]:
        """Those of the addresses that are in the user's files, in order."""
        from pycumem.run.lines import places  # slow to import, and seldom needed

        # A forked child says nothing, as it has its parent's.
        modules = self.modules.get(process) or next(iter(self.modules.values()), {})
        found: dict[int, Place | None] = dict.fromkeys(addresses)
        for path, module in modules.items():
            if inside := [at for at in found if module["start"] <= at < module["end"]]:
                in_file = [at - module["bias"] for at in inside]
                lines = places(Path(path or self.program), in_file, self.project.by_name)
                found.update(zip(inside, lines, strict=False))
        return list(filter(None, found.values()))
