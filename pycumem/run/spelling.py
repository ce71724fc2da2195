"""How a launch spells its arguments, and where the program's text says that their values came from.

csrc/checker/boundary.h says what for. Names are followed through the whole program whatever their
scope, so two variables of one name look like one. That can only add doubt.
"""

from __future__ import annotations

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from pycumem.run.names import FIRST_ARGUMENT, NAME

# Provenance in csrc/device/launch.h. Of several that reach one name, the last here counts.
PROVENANCES = ALLOCATOR, UNKNOWN, ARITHMETIC = "allocator", "unknown", "arithmetic"
MAX_LAUNCH_LINES, MAX_COLUMNS, MAX_NAMES = 12, 1000, 64

# What changes a pointer's type or wrapping, but not its value.
WRAPPING = re.compile(
    r"\([\w\s:<>]+\*[\s*]*\)|(?:\w+::)*\w+_cast\s*(?:<[^()]*>)?(?=\s*\()|\.(?:data|get)\(\s*\)|\s"
)
FIRST_ELEMENT = re.compile(r"&\(?(.*)\[0\]\)?")
OFFSET = re.compile(r"[+&]|-(?!>)|(?:end|next)\(")
FUNCTION = re.compile(r"\b(?!(?:if|for|while|switch)\b)(\w+)\s*\(([^(){};]*)\)\s*(?:const\s*)?[{:]")
CALL = re.compile(r"(\w+)(?:<[^<>]*>)?\((?:[^()]|\([^()]*\))*\)")
SETTER = re.compile(r"\*\s*[*&]")  # the type of a parameter through which a pointer can be set
STEPPING_MACRO = re.compile(r"#\s*define\s+(\w+)\((?:.*\\\n)*?.*\+[+=]")
NOTHING = ("", "0", "NULL", "nullptr")


def _items(text: str) -> list[str]:
    """The list that `text` starts in, up to its closing bracket or the end of its statement."""
    items, depth = [""], 0
    for letter in text[:MAX_COLUMNS]:
        depth += (letter in "([{") - (letter in ")]}")
        if depth < 0 or letter == ";":
            break
        if letter == "," and not depth:
            items.append("")
        else:
            items[-1] += letter
    return items


def launch_arguments(lines: Sequence[str], number: int) -> list[str]:
    """Of the launch at that line; none if there is not exactly one, as in a macro."""
    if lines[number - 1 : number] and lines[number - 1].count("<<<") != 1:
        return []
    text = " ".join(lines[number - 1 : number - 1 + MAX_LAUNCH_LINES]).partition("<<<")[2]
    opening = re.match(r"[^;]*?>>>\s*\(", text)
    return _items(text[opening.end() :]) if opening else []


def _bare_name(expression: str) -> str:
    """Empty unless the expression is a mere name, such as `a`, `(int *)s.p` or `&rows[i][0]`."""
    text = WRAPPING.sub("", expression)
    while text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    if element := FIRST_ELEMENT.fullmatch(text):
        text = element[1]
    return text.removeprefix("this->") if re.fullmatch(NAME, text) else ""


def _last_word(name: str) -> str:
    return re.split(r"\.|->", re.sub(r"\[.*?\]", "", name))[-1]


def _parameter_name(declaration: str) -> str:
    return re.split(r"\W+", re.split(r"[=\[]", declaration)[0].strip())[-1]


class Reader:
    """`spell(argument)` gives the provenance and the name of a launch's argument."""

    def __init__(self, files: Iterable[str]):
        """Each file is without its comments and literals."""
        self.code = ";\n".join(files)
        self.spell = functools.cache(self._spell)  # a switch may hold a hundred like launches
        self._calls = functools.cache(self._find_calls)

    def _spell(self, argument: str) -> tuple[str, str]:
        """Its provenance, and its name if it is a mere name."""
        found = self._trace(argument, set())
        return max(found, key=PROVENANCES.index, default=UNKNOWN), _bare_name(argument)

    def _trace(self, expression: str, seen: set[str]) -> set[str]:
        """The provenances of all that may reach the expression, but by way of the names `seen`."""
        if expression.strip() in NOTHING:
            return set()
        if not (name := _bare_name(expression)):
            return self._trace_result(expression, seen)
        word = _last_word(name)
        # A member or an element may also be set in ways that are not read here.
        found = set() if name == word and len(seen) < MAX_NAMES else {UNKNOWN}
        if word in seen or len(seen) >= MAX_NAMES:
            return found
        seen.add(word)
        values = [*self._assigned(word, is_array=name.endswith("]")), *self._passed(word)]
        values += self._swapped(word)
        lent = set(self._lent(word))
        found |= lent
        if word in self._allocated:
            found.add(ALLOCATOR)
        elif not values and not lent:
            found.add(UNKNOWN)
        return found.union(*(self._trace(value, seen) for value in values))

    def _trace_result(self, expression: str, seen: set[str]) -> set[str]:
        """The same for what is no mere name. A call is followed into the function."""
        if OFFSET.search(expression):
            return {ARITHMETIC}
        call = CALL.fullmatch(WRAPPING.sub("", expression))
        found = set() if call and any(self._returned(call[1])) else {UNKNOWN}
        for function in set(re.findall(r"(\w+)\s*(?:<[^<>]*>\s*)?\(", expression)) - seen:
            seen.add(function)
            found = found.union(*(self._trace(value, seen) for value in self._returned(function)))
        return found

    def _returned(self, function: str) -> Iterator[str]:
        """A body is taken to reach to the next function's."""
        for head, following in itertools.zip_longest(self._heads, self._heads[1:]):
            if head[1] == function:
                body = self.code[head.end() : following.start() if following else None]
                yield from re.findall(r"\breturn\b([^;]*)", body)

    @functools.cached_property
    def _allocated(self) -> set[str]:
        return {_last_word(name) for _, name in FIRST_ARGUMENT.findall(self.code)}

    @functools.cached_property
    def _heads(self) -> list[re.Match[str]]:
        return list(FUNCTION.finditer(self.code))

    @functools.cached_property
    def _functions(self) -> list[tuple[str, list[str]]]:
        """Each one's name, and the declarations of its parameters."""
        return [(head[1], _items(head[2])) for head in self._heads]

    def _assigned(self, word: str, is_array: bool) -> Iterator[str]:
        """What is assigned to a variable or a member, or initialises it. A step counts as "+"."""
        subscripts = r"(?:\s*\[[^\][]*\])*" if is_array else ""
        before = rf"(\+\+|--)\s*{word}\b(?!\s*\[)"
        after = rf"\b{word}{subscripts}\s*(?:(\+\+|--|[-+]=)|=(?!=)|[({{])"
        for match in re.finditer(f"{before}|{after}", self.code):
            yield "+" if match[1] or match[2] else self._list_at(match.end())[0]

    def _list_at(self, at: int) -> list[str]:
        return _items(self.code[at : at + MAX_COLUMNS])

    def _find_calls(self, function: str) -> list[list[str]]:
        """The arguments of each."""
        calls = re.finditer(rf"\b{function}\s*(?:<[^<>();]*>\s*|\s\w+\s*)?[({{]", self.code)
        return [
            self._list_at(call.end())
            for call in calls
            if not FUNCTION.match(self.code, call.start())
        ]

    def _passed(self, word: str) -> Iterator[str]:
        """What is passed for a parameter of that name."""
        for function, parameters in self._functions:
            for position, parameter in enumerate(parameters):
                if word in parameter and _parameter_name(parameter) == word:
                    for arguments in self._calls(function):
                        yield from arguments[position : position + 1]

    def _swapped(self, word: str) -> Iterator[str]:
        for arguments in self._calls("swap"):
            if word in map(_bare_name, arguments):
                yield from arguments

    def _lent(self, word: str) -> Iterator[str]:
        """The provenances that a variable gets from code that can set it under another name."""
        alias = rf"&\s*\w+\s*=\s*{word}\s*[;,]|\*\s*\*\s*\w+\s*=\s*&\s*{word}\s*[;,]"
        library = rf"\b(?:advance|exchange)\s*\(\s*{word}\s*,|\btie\s*\([^()]*\b{word}\b"
        if re.search(f"{alias}|{library}", self.code) or word in self._given_to_stepping_macros:
            yield UNKNOWN
        for parameter in self._setters.get(word, ()):
            yield ALLOCATOR if parameter in self._allocated else UNKNOWN

    @functools.cached_property
    def _given_to_stepping_macros(self) -> set[str]:
        calls = itertools.chain(*map(self._calls, STEPPING_MACRO.findall(self.code)))
        return {_last_word(_bare_name(argument)) for argument in itertools.chain(*calls)}

    @functools.cached_property
    def _setters(self) -> dict[str, set[str]]:
        """For each variable, the parameters that get its address or a reference to it."""
        setters = collections.defaultdict(set)
        for function, parameters in self._functions:
            if not any(SETTER.search(parameter) for parameter in parameters):
                continue
            for arguments in self._calls(function):
                for parameter, argument in zip(parameters, arguments, strict=False):
                    name = _bare_name(WRAPPING.sub("", argument).removeprefix("&"))
                    if name and SETTER.search(parameter):
                        setters[_last_word(name)].add(_parameter_name(parameter))
        return setters
