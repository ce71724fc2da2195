"""From addresses in a built program to the user's lines. See csrc/cudart/runtime/lines.h."""

from __future__ import annotations

import collections
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pycumem.run import names, spelling
from pycumem.run.sources import Project
from pycumem.run.tools import binutil, call

# A call, its target if that is known, and the address of the next instruction.
CALL = re.compile(r"^ *([0-9a-f]+):\s+(?:call|bl)\w*\s[^<\n]*(?:<(.+)>)?.*\n *([0-9a-f]+):", re.M)
# The build's folder, which the compiler puts before relative names.
SCRATCH = re.compile(r"^.*?/pycumem\w{8}/")
LAUNCH = "__cudaPushCallConfiguration"  # the call that stands on the line of a <<<...>>>


class Place(NamedTuple):
    file: str
    line: int
    function: str


def places(program: Path, addresses: Sequence[int], own: Container[str]) -> list[Place | None]:
    """For each address, the innermost line that is in one of the files `own`."""
    command = [binutil("addr2line"), "-aifC", "-e", str(program)]
    answer = call(command, stdin="".join(f"{address:#x}\n" for address in addresses)).stdout
    blocks = re.split(r"^0x[0-9a-f]+\n", answer, flags=re.MULTILINE)[1:]
    return [next(_own_frames(block, own), None) for block in blocks]


def _own_frames(block: str, own: Container[str]) -> Iterator[Place]:
    for function, path, line in re.findall(r"(.*)\n(.*):(\d+)(?: \(discr.*)?\n", block):
        for name in (path, SCRATCH.sub("", path), f"./{SCRATCH.sub('', path)}"):
            if name in own and int(line):
                yield Place(name, int(line), function)


def _calls(program: Path) -> Iterator[tuple[int, int, str]]:
    """Each call's address, the address that it returns to, and what it calls."""
    listing = call([binutil("objdump"), "-d", "--no-show-raw-insn", str(program)]).stdout
    at = 0
    while match := CALL.search(listing, at):
        yield int(match[1], 16), int(match[3], 16), match[2] or ""
        at = listing.rfind("\n", 0, match.start(3))


def table(program: Path, project: Project, runtime_version: int, capability: int) -> bytes:
    fields: list[object] = ["runtime", runtime_version, "target", capability]
    for source in project.files.values():
        fields += "source", source.name, source.text
    code = {name: source.code.split("\n") for name, source in project.by_name.items()}
    reader = spelling.Reader(source.code for source in project.by_name.values())
    calls = sorted(_calls(program))
    seen: collections.Counter[tuple[Place, str]] = collections.Counter()
    found = places(program, [address for address, _, _ in calls], code)
    for (_, returns_to, target), place in zip(calls, found, strict=False):
        if place:
            allocates = bool(re.search(names.ALLOCATOR, target))
            alike = (place, "" if allocates else target)
            around = names.Call(code[place.file], place.line, place.function, seen[alike])
            seen[alike] += 1
            name, role = around.allocated() if allocates else around.received()
            fields += "call", returns_to, place.file, place.line, name, role
            if target.startswith(LAUNCH):
                for argument in spelling.launch_arguments(code[place.file], place.line):
                    fields += "argument", *reader.spell(argument)
    folder = b"folder\0%b\0" % bytes(program.parent)
    return folder + "".join(f"{field}\0" for field in fields).encode(errors="replace")
