"""The prototypes of a library's functions, from its preprocessed headers."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable

ATTRIBUTE = re.compile(
    r'__attribute__\s*\(\((?:"[^"]*"|[^()"]|\((?:"[^"]*"|[^()"])*\))*\)\)|\[\[.*?\]\]|^#.*$', re.M
)
# typedef struct cublasContext *cublasHandle_t;
POINTER_TYPE = re.compile(r"\btypedef\s[\w\s]+\*\s*(\w+)\s*;")
# typedef struct { unsigned char *channel[4]; size_t pitch[4]; } nvjpegImage_t;
STRUCT_WITH_POINTER = re.compile(r"\btypedef\s+struct\s*\w*\s*\{[^{}*]*\*[^{}]*\}\s*(\w+)\s*;")
PARAMETER = re.compile(r"(?P<type>.*[\s*])(?P<name>\w+)\s*(?P<array>(\[[^]]*\]\s*)*)", re.S)


@dataclasses.dataclass(frozen=True)
class Parameter:
    declaration: str
    type: str  # with a * for an array
    name: str

    @property
    def base(self) -> str:
        """What is left without stars and qualifiers."""
        return " ".join(re.sub(r"\*|\b(const|struct|enum)\b", " ", self.type).split())

    @property
    def stars(self) -> int:
        return self.type.count("*")

    @property
    def is_const(self) -> bool:
        """Whether that is true of what it points to in the end."""
        return "const" in self.type.partition("*")[0].split()


@dataclasses.dataclass(frozen=True)
class Prototype:
    result: str
    symbol: str
    parameters: tuple[Parameter, ...]


class Header:
    def __init__(self, preprocessed: str):
        self.text = ATTRIBUTE.sub(" ", preprocessed)
        self.pointer_types = frozenset(POINTER_TYPE.findall(self.text))
        self.structs_with_pointers = frozenset(STRUCT_WITH_POINTER.findall(self.text))

    def prototypes(self, symbols: Iterable[str]) -> dict[str, Prototype]:
        """Of those that are declared, and with no function spelled out among their parameters."""
        names = "|".join(symbols)
        declaration = rf"[;{{}}]\s*(?:extern\s+)?(\w[\w\s*]*[\s*])({names})\s*\(([^()]*)\)\s*(?=;)"
        return {
            symbol: Prototype(" ".join(result.split()), symbol, _parameters(listed))
            for result, symbol, listed in re.findall(declaration, self.text)
            if result.strip() != "return"
        }


def _parameters(listed: str) -> tuple[Parameter, ...]:
    texts = [" ".join(text.partition("=")[0].split()) for text in listed.split(",")]
    return tuple(_parameter(text, at) for at, text in enumerate(texts) if text not in ("", "void"))


def _parameter(text: str, at: int) -> Parameter:
    parts = PARAMETER.fullmatch(text)
    if not parts or parts["type"].strip() == "const" or parts["name"] in ("int", "long"):
        return Parameter(f"{text} unnamed{at}", text, f"unnamed{at}")
    return Parameter(text, parts["type"].strip() + ("*" if parts["array"] else ""), parts["name"])
