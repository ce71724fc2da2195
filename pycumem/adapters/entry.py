"""What adapters hand to the core: see csrc/core/guest.h.

The extension reads the fields of Site, Array and Signature by position.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from pycumem import _calls, _foreign
from pycumem._arrays import Layout, Shape, layout


class Dialect(enum.IntEnum):
    """As in csrc/code/program.h."""

    CUDA = 1
    NUMBA = 2
    TRITON = 3


class Site(NamedTuple):
    """A line of the user's Python."""

    file: bytes
    line: int


def site_of(frame: FrameType) -> Site:
    return Site(_calls.file_label(frame.f_code.co_filename), frame.f_lineno or 0)


def here() -> Site | None:
    """The user's line that has led to this call."""
    return next(map(site_of, _calls.user_frames()), None)


class Array(NamedTuple):
    """Another library's array, or a view of one, that a kernel may reach."""

    layout: Layout
    pointer: int  # of its first element
    start: int  # of the bytes that its strides can reach
    end: int
    strides: Shape | None  # in bytes, unless it is in C's order
    name: str | None = None  # the core names it after the argument that points into it
    site: Site | None = None  # where its address was taken


def array(pointer: int, shape: Shape, strides: Shape | None, dtype: np.dtype[Any]) -> Array:
    held = _layout(shape, dtype)
    return Array(held, pointer, *_foreign.reach(held, pointer, strides))


_layout = functools.lru_cache(maxsize=1024)(layout)


# A type that the core cannot resolve, so it allows that the parameter may hold a pointer.
POINTER_OR_NUMBER = "pointer_or_number"


class Signature(NamedTuple):
    """What a symbol in C++ would say, for a kernel that was written in Python."""

    symbol: str
    name: str
    parameters: tuple[str | None, ...]
    types: str  # "(float*, int)"


@dataclasses.dataclass(eq=False)
class Code:
    """A module of PTX. Each device that is given one loads it once."""

    ptx: str
    dialect: Dialect
    sources: tuple[tuple[str, str], ...] = ()  # the name and text of the user's files
    signature: Signature | None = None
    locate: Callable[[str], int] | None = None  # the library's own copy of a variable, or 0


@dataclasses.dataclass
class Launch:
    """A library's launch, translated. An argument is an array, or its parameter's bytes."""

    code: Code
    symbol: str
    grid: Sequence[int]
    block: Sequence[int]
    shared_bytes: int
    arguments: Sequence[bytes | Array]
    # Arrays that it may reach through pointers of which only the values are known.
    others: Sequence[Array] = ()
    is_cooperative: bool = False


class CannotCheckError(Exception):
    """A kernel has not run. The message says why, as a clause: "it is launched in clusters"."""
