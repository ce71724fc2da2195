"""Joins the PTX of separately compiled files into one module, as nvlink does with machine code.

The checker follows a pointer into a function only within one module. The rules are any linker's: a
strong definition beats a weak one, and a private name is changed if another file has it too.
"""

from __future__ import annotations

import dataclasses
import graphlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|("(?:\\.|[^"\\\n])*")')
ONE_LINE = re.compile(r"^[ \t]*\.(version|target|address_size|file)\s+(.*)", re.M)
PUNCTUATION = re.compile(r'\.pragma\s[^;]*;|"(?:\\.|[^"\\\n])*"|[{};=]')
NAME = re.compile(r"(?<![\w$.%])[A-Za-z_$][\w$]*")
FUNCTION_NAME = re.compile(r"\.(?:entry|func)\s*(?:(?:\.attribute\s*)?\([^)]*\)+\s*)*([\w$]+)")
FILE_NUMBER = re.compile(r"(\.loc\s+|\binlined_at\s+)(\d+)")
STRING_LABEL = "$L__info_string"  # of an inlined function's name, in the section .debug_str
# ptxas wants these of a module that is not to be optimised, and lets them be empty.
DEBUG_SECTIONS = ".section .debug_abbrev {\n}\n.section .debug_info {\n}"


class Unit(NamedTuple):
    """One file's PTX."""

    ptx: str
    in_archive: bool = False  # then its definitions give way to earlier ones


class Linked(NamedTuple):
    ptx: str
    undefined: list[str]  # functions and variables that are used
    repeated: list[str]  # those with two strong definitions


@dataclasses.dataclass
class Item:
    """A declaration or definition at the top of a module."""

    head: str  # all that comes before its body or its initial value
    rest: str

    @property
    def text(self) -> str:
        return self.head + self.rest

    def has(self, *directives: str) -> bool:
        return any(re.search(rf"\.{directive}\b", self.head) for directive in directives)

    @property
    def name(self) -> str:
        found = FUNCTION_NAME.search(self.head)
        return found[1] if found else next(iter(NAME.findall(self.head)), "")

    @property
    def is_function(self) -> bool:
        return self.has("entry", "func")

    @property
    def is_definition(self) -> bool:
        return self.rest != ";" if self.is_function else not self.has("extern")

    @property
    def is_private(self) -> bool:
        return not self.has("visible", "weak", "common", "extern", "alias", "section")


def link(units: Sequence[Unit]) -> Linked:
    linker = Linker()
    for unit in units:
        linker.add(unit)
    return linker.finish()


def _items(text: str) -> Iterator[Item]:
    start, depth, head_end = 0, 0, None
    for mark in PUNCTUATION.finditer(text):
        if head_end is None and mark[0] in ("{", "=", ";"):
            head_end = mark.start()
        depth += (mark[0] == "{") - (mark[0] == "}")
        if head_end is None or depth:
            continue
        if mark[0] == ";" or (mark[0] == "}" and text[head_end] == "{"):
            yield Item(text[start:head_end].lstrip(), text[head_end : mark.end()])
            start, head_end = mark.end(), None


def _alignment(item: Item) -> int:
    found = re.search(r"\.align\s+(\d+)", item.head)
    return int(found[1]) if found else 0


class Linker:
    def __init__(self) -> None:
        self.versions: list[tuple[int, ...]] = []
        self.targets: list[str] = []
        self.files: dict[str, int] = {}
        self.strings: list[str] = []  # each unit's part of .debug_str
        self.declared: dict[str, Item] = {}
        self.defined: dict[str, Item] = {}
        self.repeated: list[str] = []
        self.units: list[tuple[list[Item], bool]] = []

    def add(self, unit: Unit) -> None:
        text = COMMENT_OR_STRING.sub(lambda found: found[1] or "", unit.ptx)
        numbers = self._read_directives(text)
        text = FILE_NUMBER.sub(lambda m: f"{m[1]}{numbers.get(m[2], 0)}", ONE_LINE.sub("", text))
        text = text.replace(STRING_LABEL, f"{STRING_LABEL}{len(self.units)}_")
        items = list(_items(text))
        self.strings += (item.rest[1:-1] for item in items if item.has("debug_str"))
        self.units.append(([item for item in items if not item.has("section")], unit.in_archive))

    def _read_directives(self, text: str) -> dict[str, int]:
        """Gives the new number of each of the unit's files."""
        numbers = {}
        for directive, value in ONE_LINE.findall(text):
            if directive == "version":
                self.versions.append(tuple(map(int, value.split("."))))
            elif directive == "target":
                self.targets.append(value)
            elif directive == "file":
                number, path = value.split(maxsplit=1)
                numbers[number] = self.files.setdefault(path, len(self.files) + 1)
        return numbers

    def finish(self) -> Linked:
        taken = {item.name for items, _ in self.units for item in items if not item.is_private}
        for number, (items, in_archive) in enumerate(self.units):
            private = {item.name for item in items if item.is_private}
            for item in _renamed(items, private & taken, f"$unit{number}"):
                self._resolve(item, in_archive)
            taken |= private
        uses = self._reachable()
        undefined = [
            name
            for name in uses
            if name not in self.defined and not self.declared[name].has("shared")
        ]
        return Linked("\n".join(self._lines(uses)) + "\n", undefined, self.repeated)

    def _resolve(self, item: Item, in_archive: bool) -> None:
        name = item.name
        if not item.is_definition:
            self.declared[name] = max(self.declared.get(name, item), item, key=_alignment)
        elif name not in self.defined:
            self.defined[name] = item
        elif not item.has("weak", "common"):
            if self.defined[name].has("weak", "common"):
                self.defined[name] = item
            elif not in_archive:
                self.repeated.append(name)

    def _reachable(self) -> dict[str, list[str]]:
        """The kernels, the variables that the host may name, and all that those use: each with
        the names in it."""
        known = self.defined.keys() | self.declared.keys()
        waiting = [name for name, item in self.defined.items() if _is_root(name, item)]
        uses: dict[str, list[str]] = {}
        while waiting:
            if (name := waiting.pop()) not in uses:
                text = self.defined[name].text if name in self.defined else ""
                uses[name] = sorted(known.intersection(NAME.findall(text)) - {name})
                waiting += uses[name]
        return uses

    def _lines(self, uses: dict[str, list[str]]) -> Iterator[str]:
        """A name must be declared before its use: so prototypes, variables, and then bodies."""
        is_debug = all("debug" in target for target in self.targets)
        targets = (target.partition(",")[0].strip() for target in self.targets)
        newest = max(targets, key=lambda target: (int(re.sub(r"\D", "", target)), target))
        yield ".version {}.{}".format(*max(self.versions))
        yield f".target {newest}{', debug' * is_debug}\n.address_size 64"
        items = {
            name: item for name, item in (self.declared | self.defined).items() if name in uses
        }
        yield from self._prototypes(items, {name for names in uses.values() for name in names})
        variables = {name for name, item in items.items() if not item.has("entry", "func", "alias")}
        needs = {name: variables.intersection(uses[name]) for name in items if name in variables}
        yield from (items[name].text for name in graphlib.TopologicalSorter(needs).static_order())
        yield from (item.text for item in items.values() if item.is_function and item.is_definition)
        yield from (item.text for item in items.values() if item.has("alias"))
        yield from (f".file {number} {path}" for path, number in self.files.items())
        yield from [f".section .debug_str {{{''.join(self.strings)}}}"] if self.strings else []
        yield from [DEBUG_SECTIONS] if is_debug else []

    def _prototypes(self, items: dict[str, Item], used: set[str]) -> Iterator[str]:
        for name, item in items.items():
            if name in used and item.has("entry", "func", "alias"):
                head = (item if item.is_function else self.declared[name]).head
                yield re.sub(r"\.pragma\s[^;]*;", "", head) + ";"


def _is_root(name: str, item: Item) -> bool:
    is_table = name.startswith("_ZT")  # of a class's virtual functions
    return item.has("entry", "global", "const") and not item.has("func") and not is_table


def _renamed(items: list[Item], names: set[str], suffix: str) -> Iterable[Item]:
    """The host's names for private kernels and variables stay, as nvcc has made them unique."""

    def rename(text: str) -> str:
        return NAME.sub(lambda found: found[0] + suffix * (found[0] in names), text)

    return (Item(rename(item.head), rename(item.rest)) for item in items) if names else items
