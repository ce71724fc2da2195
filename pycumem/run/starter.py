"""What pycumem-nvcc adds to each object, so that the program is checked however it is linked.

That is starter.c, which tells the whole story; a definition of each of the runtime's calls; and a
stamp, which holds the sources as they were compiled.
"""

from __future__ import annotations

import json
import os
import platform
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pycumem.run.calls import checked_call
from pycumem.run.linking import STAMPS
from pycumem.run.result import BuildError
from pycumem.run.tools import STAND_IN, Tools, section, symbols

NO_EXECUTABLE_STACK = '.section .note.GNU-stack,"",%progbits\n'
JUMPS = {
    "x86_64": "jmp *{slot}(%rip)",
    "aarch64": "adrp x16, {slot}; ldr x16, [x16, :lo12:{slot}]; br x16",
}
START = "import sys; sys.path.insert(0, sys.argv.pop(1)); import pycumem.run.started as s; s.main()"


class Stamp(NamedTuple):
    """What an object records of how it was compiled."""

    sources: dict[str, str]  # the user's files, by their whole paths as the compiler spells them
    runtime: int  # as CUDART_VERSION gives it
    capability: int  # that the device code is for


def stamps(binary: Path) -> list[Stamp]:
    """Of the objects in a program or library. Empty if pycumem-nvcc made none of them."""
    data, found = section(binary, STAMPS), []
    try:
        while data:
            reader = zlib.decompressobj()
            found.append(Stamp(**json.loads(reader.decompress(data))))
            data = reader.unused_data
    except (zlib.error, ValueError, TypeError):
        cause = "is damaged, or another version of pycumem-nvcc built it"
        raise BuildError(f"{binary.name} {cause}: build it again.", "unsupported") from None
    return found


def add(objects: Sequence[Path], stamp: Stamp, tools: Tools, folder: Path, output: Path) -> None:
    """Makes one object of these and the starter. `folder` is scratch."""
    (folder / "stamp").write_bytes(zlib.compress(json.dumps(stamp._asdict()).encode()))
    (folder / "calls.s").write_text("\n".join(_assembly(runtime_calls(tools))))
    source = str(Path(__file__).with_name("starter.c"))
    inputs = [*map(str, objects), "calls.s", "-x", "c", source]
    flags = ["-r", "-nostdlib", "-fPIC", "-o", str(output.absolute())]
    checked_call([tools.compiler, *flags, *inputs], folder)


def runtime_calls(tools: Tools) -> list[str]:
    """All that NVIDIA's runtime has, so that the linker takes nothing from it; and the stand-in."""
    runtimes = filter(None, [STAND_IN, tools.library("libcudart.so*")])
    names = {name for path in runtimes for name in symbols(path, "--dynamic", "--defined-only")}
    return sorted(name for name in names if re.match(r"_*cuda[A-Z]", name))


def _assembly(calls: list[str]) -> Iterator[str]:
    """All but the stamp is in one group, of which the linker keeps one copy."""
    if not (jump := JUMPS.get(platform.machine())):
        raise BuildError(f"pycumem-nvcc works on {' and '.join(JUMPS)}, not {platform.machine()}")
    yield '.section .text.pycumem,"axG",%progbits,pycumem_calls,comdat\n.balign 4'
    for index, name in enumerate(calls):
        yield f".weak {name}; .type {name},%function"
        yield f"{name}: {jump.format(slot=f'pycumem_slots+{8 * index}')}"
    yield '.section .bss.pycumem,"awG",%nobits,pycumem_calls,comdat\n.balign 8'
    yield f"{_label('pycumem_slots')} .zero {8 * len(calls)}"
    yield '.section .rodata.pycumem,"aG",%progbits,pycumem_calls,comdat'
    yield f"{_label('pycumem_names')} {strings(calls)}"
    command = [sys.executable, "-P", "-c", START, str(STAND_IN.parents[1])]
    yield f"{_label('pycumem_command')} {strings(command)}"
    yield f'.section {STAMPS},"",%progbits\n.incbin "stamp"'
    yield NO_EXECUTABLE_STACK


def _label(name: str) -> str:
    return f".weak {name}; .hidden {name}\n{name}:"


def strings(texts: Iterable[str]) -> str:
    """The assembler's directive for these C strings in a row, and then an empty one."""
    data = b"".join(os.fsencode(text) + b"\0" for text in texts) + b"\0"
    return f".byte {','.join(map(str, data))}"
