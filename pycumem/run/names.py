"""What the user calls a buffer, guessed from the text of the lines that allocate it.

Names only make messages easier to read, so a wrong guess changes no finding.
"""

from __future__ import annotations

import dataclasses
import re

KEEPS, RETURNS, MEMBER = "k", "r", "m"  # CallRole in csrc/cudart/runtime/lines.h
MAX_STATEMENT_LINES, MAX_FUNCTION_LINES, MAX_COLUMNS = 4, 40, 400

ALLOCATOR = r"cuda(?:Malloc|HostAlloc|HostRegister)"
NAME = r"(?<![\w.])[A-Za-z_]\w*(?:(?:\.|->)\w+|\[[^\][]*\])*"
CASTS = r"(?:\s|\([\w\s:<>]+\*[\s*]*\)|\w+_cast\s*<[^()]*>|\()*"
FIRST_ARGUMENT = re.compile(rf"{ALLOCATOR}\w*\s*(?:<[^()]*>)?\s*\({CASTS}(&?)[\s(]*({NAME})")
MACRO_ARGUMENT = re.compile(rf"\b[A-Z][A-Z_0-9]+\s*\({CASTS}(&?)\s*({NAME})")
STATUS = r"(?:err|status|ret|res|rc|code)(?:or|ult)?\b"
RECEIVERS = [
    re.compile(rf"(?!{STATUS})({NAME})\s*=(?:[^=;]*?[({{]|\s*new\b)"),
    re.compile(r"(?:(?<!return)(?<!else)(?<=[\w>])\s+|(?<=[)}]),\s*|(?<=\)) *: *)(\w+)\s*[({]"),
    re.compile(rf"[(,]{CASTS}&\s*({NAME})"),
]
CONSTRUCTOR = re.compile(r"(\w+)(<.*>)?::\1(<.*>)?\(")


@dataclasses.dataclass
class Call:
    """A call in the user's source. Its role says whose buffer it is, if it allocates one."""

    lines: list[str]  # of its file, without comments or literals
    number: int
    function: str  # that it is in, demangled
    index: int  # among the like calls on its line

    @property
    def statement(self) -> str:
        text = ""
        for line in self.lines[self.number - 1 : self.number - 1 + MAX_STATEMENT_LINES]:
            text += f" {line.strip()}"
            if text.count("(") <= text.count(")"):
                break
        return text[:MAX_COLUMNS]

    def allocated(self) -> tuple[str, str]:
        """The name and role of a call of cudaMalloc or the like."""
        found = FIRST_ARGUMENT.findall(self.statement)
        if not found and (found := MACRO_ARGUMENT.findall(self.statement)):
            found = [("&", name) for _, name in found]
        if self.index >= len(found):
            return "", RETURNS
        ampersand, name = found[self.index]
        name = name.removeprefix("this->").replace(" ", "")
        return name, self._role(name) if ampersand or "Register" in self.statement else RETURNS

    def received(self) -> tuple[str, str]:
        """The name and role of any other call, in case it allocates."""
        statement = self.statement
        found = next(filter(None, (pattern.findall(statement) for pattern in RECEIVERS)), [])
        if self.index >= len(found):
            return "", RETURNS if "return" in statement or self._constructs else KEEPS
        name = found[self.index].removeprefix("this->").replace(" ", "")
        if self._constructs and re.search(rf"\b{re.escape(name)}(<.*>)?\(", self.function):
            return "", MEMBER  # one constructor hands over to another
        return name, self._role(name)

    @property
    def _constructs(self) -> bool:
        return bool(CONSTRUCTOR.search(self.function))

    def _role(self, name: str) -> str:
        if self._constructs:
            return MEMBER
        returned = re.compile(rf"\breturn{CASTS}{re.escape(name)}[\s)]*;")
        for line in self.lines[self.number - 1 : self.number + MAX_FUNCTION_LINES]:
            if name in line and returned.search(line):
                return RETURNS
            if line.startswith("}"):
                break
        return KEEPS
