"""Where a result differs from what was expected, and by how much."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycumem import _regions
from pycumem._dtypes import is_bfloat16
from pycumem._numbers import number
from pycumem._words import brackets
from pycumem.errors import UsageError

RTOL, ATOL = 1e-4, 1e-5  # enough for a sum of some thousand float32 values, in any order


def _is_real(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "fc" or is_bfloat16(array.dtype)


def _is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "biu" or _is_real(array)


def check_tolerance(rtol: float, atol: float) -> None:
    if not (rtol >= 0 and atol >= 0):
        raise UsageError(f"a tolerance is 0 or more, not rtol={rtol!r} and atol={atol!r}")


class Comparison:
    """Of two arrays of one shape. NaN matches NaN, and `rtol` does not apply between integers."""

    def __init__(self, got: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float):
        self.got, self.expected = got, expected
        self.errors: NDArray[np.float64] | None = None
        if not (_is_numeric(got) and _is_numeric(expected)):
            self.wrong = np.asarray(got.astype(object) != expected.astype(object))
            return
        wide = complex if "c" in got.dtype.kind + expected.dtype.kind else float
        a, b = got.astype(wide), expected.astype(wide)
        with np.errstate(all="ignore"):
            if _is_real(got) or _is_real(expected):
                self.wrong = np.asarray(~np.isclose(a, b, rtol, atol, equal_nan=True))
            else:
                self.wrong = np.asarray(
                    (got != expected) & (np.abs(a - b) > atol if atol >= 1 else True)
                )
            errors = np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf)
        self.errors = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, errors)

    @functools.cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.wrong))

    @functools.cached_property
    def worst(self) -> tuple[int, ...]:
        """The index of the largest error: among the wrong values, if there are any."""
        errors = self.wrong if self.errors is None else self.errors
        ranked = np.where(self.wrong, errors + 1.0, 0) if self.count else errors
        return tuple(map(int, np.unravel_index(ranked.argmax(), ranked.shape)))

    @property
    def extent(self) -> str:
        """How many values are wrong, and where if that is simple to say."""
        if not self.count:
            return f"all {self.wrong.size:,} values are right"
        verb = "is" if self.count == 1 else "are"
        told = f"{self.count:,} of {self.wrong.size:,} values {verb} wrong"
        is_part = 1 < self.count < self.wrong.size
        block = _regions.as_block(np.argwhere(self.wrong), self.wrong.shape) if is_part else None
        return f"{told} ({block})" if block else told

    @property
    def largest(self) -> str:
        """A sentence on the largest error, or nothing if there is none."""
        if not self.wrong.size or not (
            self.count or (self.errors is not None and self.errors.any())
        ):
            return ""
        got, expected = self.got[self.worst], self.expected[self.worst]
        texts = number(got), number(expected)
        if texts[0] == texts[1]:
            texts = str(got), str(expected)
        verb = "should be" if self.count else "the reference has"
        value = f"{brackets(self.worst) or 'the value'} is {texts[0]}, and {verb} {texts[1]}."
        if self.errors is None or not np.isfinite(self.errors[self.worst]):
            return f"For one, {value}"
        return f"The largest error is {self.errors[self.worst]:.3g}: {value}"
