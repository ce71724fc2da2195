"""The user's files: those named, and the headers that they include.

nvcc sees copies in UTF-8 under plain names of our own, so no path can upset it, and a #line
directive gives each its real name back.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pycumem.run import repair
from pycumem.run.decoding import Decoded, decode, plain_lines
from pycumem.run.options import Options
from pycumem.run.result import BuildError

MAX_FILE_BYTES = 16 << 20
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl")
SYSTEM_FOLDERS = ("/usr/include", "/usr/local/include")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*("[^"\n]+"|<[^>\n]+>|\w)', re.MULTILINE)
CUDA_SYNTAX = re.compile(r"__global__|__device__|<<\s*<|\bcuda[A-Z]")
CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C")
DEVICE_CODE = re.compile(r"__(global|device|constant|managed)__|<<\s*<|\b(thrust|cub)::")


@dataclasses.dataclass
class Source:
    """One file of a program."""

    name: str  # as the user would write it
    text: str
    encoding: str  # that it was read in
    changes: dict[str, list[int]]  # the repairs that `text` has had, and their lines
    copy_name: str
    copy_text: str = ""  # its includes name the other copies

    @functools.cached_property
    def code(self) -> str:
        return repair.without_comments(self.text, or_literals=True)

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def is_c(self) -> bool:
        return self.name.endswith(".c") and not CUDA_SYNTAX.search(self.code)

    @property
    def is_cpp(self) -> bool:
        """Whether it is for the host alone, though it may call the runtime."""
        return self.name.endswith(CPP_SUFFIXES) and not DEVICE_CODE.search(self.code)


@dataclasses.dataclass
class Project:
    """All the files of a program, either as they stand or repaired."""

    named: Sequence[str]  # the paths that the user gave
    include_folders: list[str]
    read: dict[str, Decoded]  # by real path: each file is read once, since it may be a pipe
    original: Project | None = None  # of a repaired project: the one that it mends
    units: list[Source] = dataclasses.field(default_factory=list)
    files: dict[str, Source] = dataclasses.field(default_factory=dict)  # all, by their real path
    complete: bool = True  # not if a macro names a header, which only the compiler can follow

    @functools.cached_property
    def by_name(self) -> dict[str, Source]:
        return {source.name: source for source in self.files.values()}

    def line(self, name: str, number: int) -> str:
        lines = self.by_name[name].lines if name in self.by_name else []
        return lines[number - 1].strip() if 0 < number <= len(lines) else ""

    def search(self, pattern: str) -> Iterator[tuple[str, int]]:
        """The file and line of each match in the code."""
        for source in self.files.values():
            for match in re.finditer(pattern, source.code):
                yield source.name, source.code.count("\n", 0, match.start()) + 1

    def repaired(self) -> Project | None:
        """None if there is nothing to repair. A repaired #include may bring in more files."""
        if not any(repair.repair(source.text).changes for source in self.files.values()):
            return None
        return Project(self.named, self.include_folders, self.read, original=self).gather()

    def gather(self) -> Project:
        """A file that another one includes is not also built by itself, so `*.cu *.h` works."""
        paths = [path for path in self.named if not path.endswith(HEADER_SUFFIXES)] or self.named
        units = {source.copy_name: source for source in map(self._add, paths)}
        for name, unit in units.items():
            others = (source for source in self.files.values() if source is not unit)
            if len(units) == 1 or not any(f'"{name}"' in other.copy_text for other in others):
                self.units.append(unit)
        self.units = self.units or [next(iter(units.values()))]  # they include one another
        return self

    def _add(self, name: str) -> Source:
        """Adds a file, and then the headers of the user's that it includes."""
        path = os.path.realpath(name)
        if path in self.files:
            return self.files[path]
        if path not in self.read:
            self.read[path] = _read(name)
        text, encoding = plain_lines(self.read[path].text), self.read[path].encoding
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise BuildError(f"{name}:{line}: this has a NUL byte, so it is not source text.")
        text, changes = repair.repair(text) if self.original else (text, {})
        printable = re.sub("[\0-\x1f\ud800-\udfff]", "?", name)
        source = Source(printable, text, encoding, changes, f"pycumem_{len(self.files)}.cu")
        self.files[path] = source
        quoted = printable.replace("\\", "\\\\").replace('"', '\\"')
        source.copy_text = f'#line 1 "{quoted}"\n{self._redirect(source, os.path.dirname(name))}'
        return source

    def _redirect(self, source: Source, folder: str) -> str:
        pieces: list[str] = []
        at = 0
        for match in INCLUDE.finditer(repair.without_comments(source.text)):
            self.complete &= len(match[1]) > 1
            if path := self._find(match[1], folder):
                pieces += source.text[at : match.start(1)], f'"{self._add(path).copy_name}"'
                at = match.end(1)
        return "".join(pieces) + source.text[at:]

    def _find(self, spelling: str, folder: str) -> str | None:
        name = spelling[1:-1].replace("\\", "/")
        folders = [folder] if spelling.startswith('"') else []
        folders += [f for f in self.include_folders if not is_system_folder(f)]
        paths = (os.path.join(folder, name) for folder in folders)
        return next((_tidy(path) for path in paths if os.path.isfile(path)), None)


def _tidy(path: str) -> str:
    short = os.path.normpath(path)
    return short if os.path.realpath(short) == os.path.realpath(path) else path


def is_system_folder(folder: str) -> bool:
    marks = ("cuda_runtime.h", "thrust/version.h")
    return os.path.realpath(folder) in SYSTEM_FOLDERS or any(
        Path(folder, mark).exists() for mark in marks
    )


def is_users_file(path: str) -> bool:
    """Whether a file that the compiler has read is no part of the system or of CUDA."""
    return not any(map(_is_among_system_folders, Path(os.path.realpath(path)).parents))


@functools.cache
def _is_among_system_folders(folder: Path) -> bool:
    is_compilers = re.search(r"/(lib(64)?/(gcc|clang)|include/c\+\+|sysroot)$", str(folder))
    return bool(is_compilers) or is_system_folder(str(folder))


def read_text(path: str) -> str:
    """Of a file that has been compiled as it stands."""
    data = Path(path).read_bytes()[:MAX_FILE_BYTES]
    return plain_lines(data.decode(errors="replace").replace("\0", ""))


def is_binary(path: str) -> bool:
    """Whether it is a program or a library. A pipe is not opened, as it can be read only once."""
    if path.endswith((".cu", *CPP_SUFFIXES)) or not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"
    return False


def _read(name: str) -> Decoded:
    try:
        with open(name, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BuildError(f"cannot read {name}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BuildError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB, the limit for a source file.")
    return decode(data)


def from_files(paths: Sequence[str], options: Options) -> Project:
    return Project(paths, options.include_folders, {}).gather()


def from_text(text: str, name: str, options: Options) -> Project:
    read = {os.path.realpath(name): Decoded(text)}
    return Project([name], options.include_folders, read).gather()
