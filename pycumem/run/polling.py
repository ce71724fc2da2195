"""Whether a line of the host's is part of a loop that only waits."""

from __future__ import annotations

import re

MAX_LOOP_LINES = 8
_HEAD = re.compile(r"\b(?:while|for|do)\b")
_BEFORE_TAIL = re.compile(r"\bdo\b[^{}]*(\{[^{}]*\})?\s*$")  # the `while` that ends a `do`
_ENDLESS_FOR = re.compile(r"for\s*\([^;]*;\s*;")
# A loop that starts work of its own reads a result, and does not wait for a flag.
_WORK = re.compile(r"<<<|\bcuda\w+\s*\(")


def _end_of(code: str, start: int) -> int:
    """Of the statement at `start`: its first semicolon or closing brace outside all brackets."""
    depth = 0
    for at in range(start, len(code)):
        depth += (code[at] in "({") - (code[at] in ")}")
        if depth <= 0 and code[at] in ";}":
            is_do = code.startswith("do", start)
            return _end_of(code, at + 1) if is_do else at
    return len(code)


def _only_waits(code: str, head: re.Match[str], line_start: int) -> bool:
    """Whether the loop at `head` reaches the line, counts no turns, and starts no work."""
    loop = code[head.start() : _end_of(code, head.start()) + 1]
    if head.start() + len(loop) <= line_start or _WORK.search(loop):
        return False
    if head[0] == "while":
        return not _BEFORE_TAIL.search(code, 0, head.start())
    return head[0] == "do" or bool(_ENDLESS_FOR.match(loop))


def is_polling(code: str, line: int) -> bool:
    """`code` is a file without its comments and literals."""
    lines = [f"{text}\n" for text in code.split("\n")]  # splitlines would count form feeds
    before = "".join(lines[max(line - MAX_LOOP_LINES, 0) : line - 1])
    nearby = before + "".join(lines[line - 1 : line + MAX_LOOP_LINES])
    heads = _HEAD.finditer(before + "".join(lines[line - 1 : line]))
    return any(_only_waits(nearby, head, len(before)) for head in heads)
