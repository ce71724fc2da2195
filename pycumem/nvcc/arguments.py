"""nvcc's command line, read as nvcc reads it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pycumem import _toolkit
from pycumem.errors import UsageError

# A row of `nvcc --help`: the long name, what stands for its value if it has one, the short name.
HELP_ROW = re.compile(r"^(--[\w-]+) +(.*?) *\(?(--?[\w-]+)\)? *$", re.M)
ALSO_WITH_VALUE = re.compile(r"-MF|-X[a-z]+")  # its help does not say so of these
JOINED = ("-D", "-U", "-I", "-L", "-l", "-O", "-t", "-m")  # their values may follow directly
LIST_ITEM = re.compile(r'(?:\\.|"[^"]*"|[^,])+')
MAX_FILE_DEPTH = 15

INPUT, UNKNOWN = "input", "unknown"  # an Argument's name, if it is no option of nvcc's


class Argument(NamedTuple):
    name: str  # the short one
    value: str
    words: list[str]  # as they were given

    @property
    def items(self) -> list[str]:
        """The value, as a list with commas."""
        return [item.replace("\\,", ",") for item in LIST_ITEM.findall(self.value)]

    @property
    def passed_on(self) -> list[str]:
        """The words that a -Xcompiler or -Xlinker stands for. nvcc gives them to a shell."""
        return [word for item in self.items for word in _split(item, self.name)]


class Grammar:
    def __init__(self, help_text: str):
        rows = HELP_ROW.findall(help_text)
        self.short = {name: short for long, _, short in rows for name in (long, short)}
        self.with_value = {short for _, value, short in rows if value}

    def read(self, given: Iterable[str], depth: int = 0) -> Iterator[Argument]:
        """Files of options are read in their place."""
        words = iter(given)
        for word in words:
            argument = self._argument(word, words)
            if argument.name != "-optf":
                yield argument
            elif depth == MAX_FILE_DEPTH:
                raise UsageError(f"the options file {argument.value} includes itself")
            else:
                for path in argument.items:
                    yield from self.read(_options_in(path), depth + 1)

    def _argument(self, word: str, later: Iterator[str]) -> Argument:
        if word.startswith("@"):
            return Argument("-optf", word[1:], [word])
        if not word.startswith("-") or word == "-":
            return Argument(INPUT, word, [word])
        spelled, equals, value = word.partition("=")
        name = self.short.get(spelled, spelled)
        if name in self.with_value or ALSO_WITH_VALUE.fullmatch(name):
            if equals:
                return Argument(name, value, [word])
            if (separate := next(later, None)) is None:
                raise UsageError(f"{word} needs a value")
            return Argument(name, separate, [word, separate])
        if spelled in self.short:
            return Argument(name, value, [word])
        if word.startswith(JOINED) and (word[1] not in "mt" or word[2:].isdigit()):
            return Argument(word[:2], word[2:], [word])
        return Argument(UNKNOWN, word, [word])


def with_environment(words: Iterable[str]) -> list[str]:
    """Adds the flags of nvcc's two variables, and removes those so that nvcc does not add them."""
    before, after = (
        _split(os.environ.pop(name, ""), f"${name}") for name in _toolkit.FLAG_VARIABLES
    )
    return [*before, *words, *after]


def _options_in(path: str) -> list[str]:
    try:
        return _split(os.fsdecode(Path(path).read_bytes()), path)
    except OSError as error:
        raise UsageError(f"cannot read the options file {path}: {error.strerror}") from None


def _split(text: str, origin: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError(f"cannot read {origin}: {str(error).lower()}") from None
