"""Giving the bytes of a recorded array their types."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pycumem import _dtypes
from pycumem._memory import Array, Index


def _raw(size: int) -> np.dtype[Any]:
    return np.dtype(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")


def _numbers(name: str | None, size: int) -> np.dtype[Any]:
    """Those that fill `size` bytes."""
    number = _dtypes.resolve(name) if name else _raw(size)
    return number if number.itemsize == size else np.dtype((number, size // number.itemsize))


def declared_dtype(array: Array) -> np.dtype[Any] | None:
    if array.dtype and array.dtype != "struct":
        return _dtypes.resolve(array.dtype)
    if not array.fields:
        return None
    names, offsets, sizes, kinds = zip(*array.fields, strict=True)
    formats = list(map(_numbers, kinds, sizes))
    layout = {"names": names, "offsets": offsets, "formats": formats, "itemsize": array.itemsize}
    return np.dtype(layout) if len(set(names)) == len(names) else None  # type: ignore[call-overload]


def guessed_dtype(itemsize: int, is_real: bool, others: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    """PTX tells floats of 4 and 8 bytes from the rest. Beyond that, the launch's buffers hint."""
    if itemsize in (4, 8):
        alike = {dtype for dtype in others if dtype.itemsize == itemsize and dtype.kind in "iu"}
        kind = "f" if is_real else alike.pop().kind if len(alike) == 1 else "i"
        return np.dtype(f"{kind}{itemsize}")
    alike = {dtype for dtype in others if dtype.itemsize == itemsize}
    return alike.pop() if len(alike) == 1 else _raw(itemsize)


def as_used(array: Array, smallest_access: int) -> Array:
    """Dynamic shared memory is often declared as bytes, and then cast."""
    if (
        array.space != "shared"
        or array.itemsize != 1
        or len(array.shape) > 1
        or smallest_access < 2
    ):
        return array
    shape = (array.nbytes // smallest_access,)
    return dataclasses.replace(array, itemsize=smallest_access, shape=shape, dtype=None)


def _leaf(dtype: np.dtype[Any], offset: int) -> tuple[str, np.dtype[Any], int]:
    """The number that holds this byte of an element: its path, its type, and the byte within it."""
    if dtype.subdtype:
        place, offset = divmod(offset, dtype.base.itemsize)
        path, leaf, offset = _leaf(dtype.base, offset)
        return f"[{place}]{path}", leaf, offset
    for name, (field, start, *_) in (dtype.fields or {}).items():
        if 0 <= offset - start < field.itemsize:
            path, leaf, offset = _leaf(field, offset - start)
            return f".{name}{path}", leaf, offset
    return ("", np.dtype("u1"), 0) if dtype.names else ("", dtype, offset)


def values_in(
    array: Array, dtype: np.dtype[Any], address: int, data: bytes
) -> Iterator[tuple[Index, str, Any]]:
    """The index, field and value of each number in `data`. Part of a number comes as its bits."""
    while data:
        path, leaf, offset = _leaf(dtype, (address - array.start) % array.itemsize)
        size = min(leaf.itemsize - offset, len(data))
        if size == leaf.itemsize:
            value = np.frombuffer(data[:size], leaf)[0]
        else:
            value = int.from_bytes(data[:size], "little")
            path += f" (bytes {offset} to {offset + size - 1})"
        yield array.index(address), path, value
        address, data = address + size, data[size:]
