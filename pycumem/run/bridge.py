"""Builds the bridge, for calls that another linker bound to NVIDIA's libraries. See bridge.c."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pycumem.run import libraries, linking, starter
from pycumem.run.calls import checked_call
from pycumem.run.tools import Tools, symbols

NAME = "libpycumem_bridge.so"
PERHAPS_NVIDIAS = re.compile(r"_*(cu|nv|npp|nccl)")


def build(modules: Sequence[Path], tools: Tools, target: Path) -> None:
    """`modules` are the program, and then every library that it loads."""
    nvidias = [str(path) for path in modules if libraries.NVIDIA_LIBRARY.fullmatch(str(path))]
    wanted = imports(modules)
    names = sorted(set(starter.runtime_calls(tools)).union(*wanted.values()))
    importers = [path.resolve() for path in modules[1:] if wanted.get(path)]
    with tempfile.TemporaryDirectory(prefix="pycumem") as scratch:
        folder = Path(scratch)
        (folder / "wanted.s").write_text("".join(f".globl {name}\n" for name in names))
        (folder / "tables.s").write_text("\n".join(_tables(names, importers)))
        sources = ["wanted.s", "tables.s", "-x", "c", str(Path(__file__).with_name("bridge.c"))]
        checked_call([tools.compiler, "-c", "-fPIC", *sources], folder)
        definitions = libraries.link_inputs([folder / "wanted.o"], nvidias, tools, folder)
        words = [*definitions, "-shared", f"-Wl,-soname,{NAME}"]
        linking.link(
            [folder / "bridge.o", folder / "tables.o"], words, tools, folder, target / NAME
        )


def imports(modules: Sequence[Path]) -> dict[Path, set[str]]:
    """What each module that is not NVIDIA's may take from one that is."""
    return {
        path: set(filter(PERHAPS_NVIDIAS.match, symbols(path, "--dynamic", "--undefined-only")))
        for path in modules
        if not libraries.NVIDIA_LIBRARY.fullmatch(str(path))
    }


def _tables(names: list[str], importers: list[Path]) -> Iterator[str]:
    """A weak and hidden name is null unless the bridge itself defines it."""
    yield ".data\n.balign 8\n.globl pycumem_definitions\npycumem_definitions:"
    yield from (f".weak {name}; .hidden {name}; .quad .L{name}, {name}" for name in names)
    yield ".quad 0, 0\n.globl pycumem_importers\npycumem_importers:"
    yield from (f".quad .L{index}" for index in range(len(importers)))
    yield ".quad 0"
    yield from (f".L{name}: {starter.strings([name])}" for name in names)
    yield from (
        f".L{index}: {starter.strings([str(path)])}" for index, path in enumerate(importers)
    )
    yield starter.NO_EXECUTABLE_STACK
