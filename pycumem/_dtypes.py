"""bfloat16, which NumPy lacks. ml_dtypes has it, and is imported only once it is needed."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

BFLOAT_KIND = "E"  # its `dtype.char`. Its `dtype.kind` is "V", as for raw bytes
BFLOAT_TYPESTR = "<V2"  # in an array interface, where raw bytes are "|V2"


def bfloat16() -> np.dtype[Any]:
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.type.__name__ == "bfloat16"


def resolve(dtype: DTypeLike) -> np.dtype[Any]:
    """As `np.dtype`, which knows the name "bfloat16" once ml_dtypes has been imported."""
    try:
        return np.dtype(dtype)
    except TypeError:
        if "bfloat16" not in repr(dtype):
            raise
    bfloat16()
    return np.dtype(dtype)


def kind_of(dtype: np.dtype[Any]) -> str:
    """NumPy's letter, or BFLOAT_KIND."""
    return BFLOAT_KIND if is_bfloat16(dtype) else dtype.kind


def of_kind(kind: str, itemsize: int) -> np.dtype[Any]:
    return bfloat16() if kind == BFLOAT_KIND else np.dtype(f"{kind}{itemsize}")


def convert(data: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    """A contiguous array. A finite value that would become infinite is an OverflowError."""
    if dtype is not None and is_bfloat16(dtype) and isinstance(data, int | list | tuple | range):
        found = np.asarray(data)  # older versions of ml_dtypes take no int of 64 bits or more
        data = found.astype(np.float64) if found.dtype.kind in "uO" else data
    try:
        with np.errstate(over="raise"):
            array = np.asarray(data, dtype, order="C")
        if dtype is None or not is_bfloat16(dtype) or not _has_overflowed(data, array):
            return array
    except FloatingPointError:
        pass
    raise OverflowError(f"a value is too large for {dtype}")


def _has_overflowed(data: Any, array: NDArray[Any]) -> bool:
    """ml_dtypes rounds to infinity without a word."""
    if array is data or not (infinite := np.isinf(array)).any():
        return False
    return bool(np.isfinite(np.asarray(data)[infinite].astype(np.float64)).any())
