"""From addresses in a built program to the user's lines. See csrc/cudart/runtime/lines.h."""

from __future__ import annotations

import collections
import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pycumem.run import names, spelling
from pycumem.run.calls import call
from pycumem.run.sources import Project
from pycumem.run.tools import binutil

# A call, its target if that is known, and the address of the next instruction.
CALL = re.compile(r"^ *([0-9a-f]+):\s+(?:call|bl)\w*\s[^<\n]*(?:<(.+)>)?.*\n *([0-9a-f]+):", re.M)
RUNTIME_USE = re.compile(r"^ +[0-9a-f]+:.*<(_*cuda[A-Z]\w*)(?:@[^>]*)?>$", re.M)
FRAME = re.compile(r"(.*)\n(.*):([1-9]\d*)(?: \(discr.*)?\n")
# The build's folder, which the compiler puts before relative names.
SCRATCH = re.compile(r"^.*?/pycumem\w{8}/")
LAUNCH = "__cudaPushCallConfiguration"  # the call that stands on the line of a <<<...>>>


class Place(NamedTuple):
    file: str
    line: int
    function: str


class Survey(NamedTuple):
    """What a binary's own code says of it."""

    files: set[str]  # that have calls in it
    unplaced: list[str]  # the functions that call CUDA and have no lines
    imports: set[str]  # the runtime's calls that it uses


def stacks(binary: Path, addresses: Sequence[int]) -> list[list[Place]]:
    """For each address, its line and those at which it was inlined. Files are as DWARF has them."""
    command = [binutil("addr2line"), "-aifC", "-e", str(binary)]
    answer = call(command, stdin="".join(f"{address:#x}\n" for address in addresses)).stdout
    return [
        [Place(path, int(line), function) for function, path, line in FRAME.findall(block)]
        for block in re.split(r"^0x[0-9a-f]+\n", answer, flags=re.MULTILINE)[1:]
    ]


def places(binary: Path, addresses: Sequence[int], own: Iterable[str]) -> list[Place | None]:
    """For each address, the innermost line that is in one of the files `own`."""
    known = {os.path.realpath(name): name for name in own} | {name: name for name in own}

    @functools.cache
    def name_of(path: str) -> str | None:
        relative = SCRATCH.sub("", path)
        spellings = (path, relative, f"./{relative}", os.path.realpath(path))
        return next(filter(None, map(known.get, spellings)), None)

    def innermost(stack: list[Place]) -> Place | None:
        return next((p._replace(file=name) for p in stack if (name := name_of(p.file))), None)

    return list(map(innermost, stacks(binary, addresses)))


def _listing(binary: Path) -> str:
    return call([binutil("objdump"), "-d", "--no-show-raw-insn", str(binary)]).stdout


def _calls(listing: str) -> Iterator[tuple[int, int, str]]:
    """Each call's address, the address that it returns to, and what it calls."""
    at = 0
    while match := CALL.search(listing, at):
        yield int(match[1], 16), int(match[3], 16), match[2] or ""
        at = listing.rfind("\n", 0, match.start(3))


def survey(binary: Path) -> Survey:
    listing = _listing(binary)
    calls = sorted(_calls(listing))
    found = stacks(binary, [address for address, _, _ in calls])
    files = set(map(os.path.realpath, {place.file for stack in found for place in stack}))
    unplaced = (
        f"{address:#x}\n"
        for (address, _, target), stack in zip(calls, found, strict=False)
        if not stack and re.match(r"cuda[A-Z]", target)
    )
    answer = call([binutil("addr2line"), "-fC", "-e", str(binary)], stdin="".join(unplaced)).stdout
    return Survey(files, answer.splitlines()[::2], set(RUNTIME_USE.findall(listing)))


def table(
    binaries: Sequence[Path], project: Project, folder: Path, runtime_version: int, capability: int
) -> bytes:
    """`binaries` are the program and then its libraries. The sources' names start from `folder`."""
    fields: list[object] = ["runtime", runtime_version, "target", capability]
    for source in project.files.values():
        fields += "source", source.name, source.text
    code = {name: source.code.split("\n") for name, source in project.by_name.items()}
    reader = spelling.Reader(source.code for source in project.by_name.values())
    data = b"folder\0%b\0" % bytes(folder) + _encoded(fields)
    for index, binary in enumerate(binaries):
        data += b"module\0%b\0" % (bytes(binary) if index else b"")
        data += _encoded(_call_fields(binary, code, reader))
    return data


def imports(calls: Iterable[str]) -> bytes:
    """More of a table, for a program whose objects define all the runtime's calls, used or not."""
    return _encoded(field for name in sorted(calls) for field in ("import", name))


def _encoded(fields: Iterable[object]) -> bytes:
    return "".join(f"{field}\0" for field in fields).encode(errors="replace")


def _call_fields(
    binary: Path, code: dict[str, list[str]], reader: spelling.Reader
) -> Iterator[object]:
    calls = sorted(_calls(_listing(binary)))
    seen: collections.Counter[tuple[Place, str]] = collections.Counter()
    found = places(binary, [address for address, _, _ in calls], code)
    for (_, returns_to, target), place in zip(calls, found, strict=False):
        if place:
            allocates = bool(re.search(names.ALLOCATOR, target))
            alike = (place, "" if allocates else target)
            around = names.Call(code[place.file], place.line, place.function, seen[alike])
            seen[alike] += 1
            name, role = around.allocated() if allocates else around.received()
            yield from ("call", returns_to, place.file, place.line, name, role)
            if target.startswith(LAUNCH):
                for argument in spelling.launch_arguments(code[place.file], place.line):
                    yield from ("argument", *reader.spell(argument))
