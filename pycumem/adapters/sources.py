"""From the files that another compiler's PTX names to the ones that the user knows."""

from __future__ import annotations

import ast
import codecs
import functools
import linecache
import os
import re
from collections.abc import Callable, Container, Iterator

from pycumem import _calls
from pycumem.run.sources import is_users_file, read_text

FILE = re.compile(r'^([ \t]*\.file\s+(\d+)\s+)"((?:[^"\\\n]|\\.)*)"', re.MULTILINE)
Sources = tuple[tuple[str, str], ...]


def files_in(ptx: str) -> dict[str, str]:
    """By their numbers. A path is a C string."""
    return {
        number: os.fsdecode(codecs.escape_decode(os.fsencode(quoted))[0])
        for _, number, quoted in FILE.findall(ptx)
    }


def _renamed(ptx: str, names: dict[str, str]) -> str:
    def rename(match: re.Match[str]) -> str:
        if match[2] not in names:
            return match[0]
        escaped = "".join(f"\\{byte:03o}" for byte in names[match[2]].encode())
        return f'{match[1]}"{escaped}"'

    return FILE.sub(rename, ptx)


def _label(file: str) -> str:
    return _calls.file_label(file).decode()


def with_python_files(ptx: str, is_users: Callable[[str], bool]) -> tuple[str, Sources]:
    """Names each of the user's files and cells as findings do, and gives their texts."""
    names, texts = {}, {}
    for number, path in files_in(ptx).items():
        file = path if path in linecache.cache else os.path.normpath(path)
        if is_users(file):
            names[number] = _label(file)
            texts[names[number]] = _storable("".join(linecache.getlines(file)))
    return _renamed(ptx, names), tuple(texts.items())


def cuda_files(ptx: str, besides: Container[str], library: str) -> Sources:
    """The texts of the user's own. Those in the folder `library` are not."""
    paths = (path for path in files_in(ptx).values() if path not in besides)
    own = (path for path in paths if is_users_file(path) and not path.startswith(library))
    return tuple((_storable(path), read_text(path)) for path in own if os.path.isfile(path))


def _storable(text: str) -> str:
    return text.replace("\0", " ").encode(errors="replace").decode()


class Literal:
    """CUDA C that was compiled from a Python string. If it can be, it is traced back to that."""

    def __init__(self, text: str, fallback_name: str):
        self.name, self.text, self.shift = fallback_name, text, 0
        found = (each for each in _literals_on_stack() if text.endswith(each[2]))
        if longest := max(found, key=lambda each: len(each[2]), default=None):
            file, line, value = longest
            before = text.removesuffix(value)
            if "__global__" not in before:
                self.name, self.text = _label(file), "\n" * (line - 1) + value
                self.shift = line - 1 - before.count("\n")

    def place(self, ptx: str, is_compiled_file: Callable[[str], bool]) -> tuple[str, Sources]:
        numbers = [number for number, path in files_in(ptx).items() if is_compiled_file(path)]

        def shift(match: re.Match[str]) -> str:
            return f"{match[1]}{max(int(match[2]) + self.shift, 0)}"

        if numbers and self.shift:
            place = rf"((?:\.loc|inlined_at)\s+(?:{'|'.join(numbers)})\s+)([1-9]\d*)"
            ptx = re.sub(place, shift, ptx)
        return _renamed(ptx, dict.fromkeys(numbers, self.name)), (
            (self.name, _storable(self.text)),
        )


def _literals_on_stack() -> Iterator[tuple[str, int, str]]:
    for file in dict.fromkeys(frame.f_code.co_filename for frame in _calls.user_frames()):
        if "__global__" in (text := "".join(linecache.getlines(file))):
            yield from ((file, line, value) for line, value in _literals(text))


@functools.lru_cache(maxsize=16)
def _literals(python: str) -> list[tuple[int, str]]:
    """The first line and the value of each string with a kernel, whose lines are the file's."""
    try:
        nodes = ast.walk(ast.parse(python))
    except (SyntaxError, ValueError):
        return []
    found = []
    for node in nodes:
        if isinstance(node, ast.Constant) and "__global__" in str(text := node.value):
            skipped = (node.end_lineno or 0) - node.lineno - str(text).count("\n")
            opening = python.split("\n")[node.lineno - 1]
            if skipped == opening.endswith("\\"):
                found.append((node.lineno + skipped, str(text)))
    return found
