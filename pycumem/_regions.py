"""Some elements of an array, in words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycumem._words import brackets, series

MAX_RUNS = 4


def as_block(indexes: NDArray[Any], shape: Sequence[int]) -> str | None:
    """As in "row 1, columns 0 to 15", if they are all the crossings of some rows and columns.

    `indexes` has a row for each element, and no element twice.
    """
    axes = [np.unique(axis) for axis in indexes.T]
    if not 0 < len(axes) <= 2 or math.prod(map(len, axes)) != len(indexes):
        return None
    nouns = ("row", "column") if len(axes) == 2 else ("element",)
    return ", ".join(map(_told_axis, nouns, axes, shape))


def told(indexes: NDArray[Any], shape: Sequence[int]) -> str:
    """As a block, or else by the first few."""
    more = len(indexes) - MAX_RUNS
    first = ", ".join(map(brackets, indexes[:MAX_RUNS].tolist()))
    return as_block(indexes, shape) or first + f" and {more:,} more" * (more > 0)


def _told_axis(noun: str, places: NDArray[Any], extent: int) -> str:
    if len(places) == extent > 1:
        return f"all {extent:,} {noun}s"
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1)[:MAX_RUNS] + 1)
    words = [
        word
        for run in runs[:MAX_RUNS]
        for word in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run))
    ]
    if len(runs) > MAX_RUNS:
        words.append(f"{len(runs[-1]):,} more")
    return f"{noun}{'s' * (len(places) > 1)} {series(words)}"
