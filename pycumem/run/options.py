"""nvcc's options, sorted by the step that takes them."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterable

from pycumem import _probe, _targets, _toolkit
from pycumem.errors import UsageError

# nvcc splits its arguments at commas and passes them through a shell.
PLAIN_DEFINE = re.compile(r"\w+(=[\w.+-]*)?", re.ASCII)


@dataclasses.dataclass
class Options:
    debug: bool
    target: _targets.Target
    variables: dict[str, str]  # FLAG_VARIABLES, less the options that went into `target`
    asan: bool = False
    include_folders: list[str] = dataclasses.field(default_factory=list)
    compiler: list[str] = dataclasses.field(default_factory=list)
    linker: list[str] = dataclasses.field(default_factory=list)
    preamble: str = ""  # the definitions that would not survive nvcc's command line

    @classmethod
    def parse(
        cls, given: Iterable[str], debug: bool, device: str | None, asan: bool = False
    ) -> Options:
        asked, others = _targets.split(given)
        variables = {}
        for name in _toolkit.FLAG_VARIABLES:
            more, rest = _targets.split(os.environ.get(name, "").split())
            asked += more
            variables[name] = " ".join(rest)
        target = _targets.choose(asked, _probe.gpu_capability(device))
        options, words = cls(debug, target, variables, asan), iter(others)
        for word in words:
            options._add(word + next(words, "") if word in ("-D", "-I", "-L", "-l") else word)
        return options

    def _add(self, word: str) -> None:
        flag, value = word[:2], word[2:]
        if flag == "-I":
            self.include_folders.append(value)
        elif flag == "-L":
            folder = os.path.abspath(value)
            self.linker += f"-L{folder}", "-Xlinker", f"-rpath={folder}"
        elif flag == "-l":
            self.linker.append(word)
        elif flag == "-D" and not PLAIN_DEFINE.fullmatch(value):
            name, equals, body = value.partition("=")
            if not re.fullmatch(r"[A-Za-z_]\w*(\(.*\))?", name):
                raise UsageError(f"{word!r} defines no macro: write -DNAME or -DNAME=VALUE")
            self.preamble += f"#define {name} {body if equals else 1}\n"
        elif word == "-G":
            self.debug = True
        elif word not in ("-rdc=true", "-lineinfo"):  # each is given when it is needed
            self.compiler.append(word)
