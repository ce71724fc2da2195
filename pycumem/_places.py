"""Reading which block, thread or element a user means."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycumem._memory import Array, Index
from pycumem._words import brackets, dimensions
from pycumem.errors import UsageError
from pycumem.records import Triple

Place = int | Sequence[int]  # a number, x fastest; or coordinates


def coordinates(number: int, size: Triple) -> Triple:
    return number % size[0], number // size[0] % size[1], number // size[0] // size[1]


def _whole_numbers(place: Any, what: str) -> Index:
    try:
        return tuple(map(operator.index, place if np.iterable(place) else [place]))
    except TypeError:
        raise TypeError(f"{what} is an int or a tuple of them, not {place!r}") from None


def number_of(noun: str, place: Place, size: Triple) -> int:
    """Of a block in its grid, or a thread in its block."""
    given = _whole_numbers(place, f"a {noun}")
    limits = size if np.iterable(place) else (math.prod(size),)
    if not 0 < len(given) <= 3 or not all(0 <= a < b for a, b in zip(given, limits, strict=False)):
        whole = "grid" if noun == "block" else "block"
        raise UsageError(f"there is no {noun} {place} in a {whole} of {dimensions(size)}")
    x, y, z = (*given, 0, 0)[:3]
    return x + size[0] * (y + size[1] * z)


def index_in(place: Place, array: Array) -> Index:
    """As in NumPy, but of one element."""
    given, shape = _whole_numbers(place, "an index"), array.shape
    if len(given) != len(shape) or not all(-n <= i < n for i, n in zip(given, shape, strict=True)):
        raise IndexError(f"{array.name}, of shape {shape}, has no element {brackets(given)}")
    return tuple(i % n for i, n in zip(given, shape, strict=True))
