"""What the extension asks of NumPy: shapes, dtypes and host data."""

from __future__ import annotations

import math
import operator
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pycumem import _dlpack, _dtypes
from pycumem.errors import UsageError

Shape = tuple[int, ...]
MAX_DIMENSIONS = 32  # the fewest that any NumPy allows

_PADDING, _OPTIONAL = 1, 2  # ElementFlags in csrc/device/ledger.h


class Layout(NamedTuple):
    """What a buffer holds. The extension reads the fields by position."""

    shape: Shape
    dtype: np.dtype[Any]
    nbytes: int
    itemsize: int
    kind: str  # NumPy's letter, or `_dtypes.BFLOAT_KIND`
    dtype_name: str
    padding: bytes | None  # the core's ElementFlags for each byte of an element


def layout(shape: Any, dtype: DTypeLike) -> Layout:
    """Checks a shape and a dtype as the user gave them."""
    if dtype is None:
        raise TypeError('a dtype is needed, such as "float32"')
    element = _dtypes.resolve(dtype)
    extents = _extents(shape) + element.shape
    element = _storable(element.base)
    if len(extents) > MAX_DIMENSIONS:
        raise UsageError(f"a shape is limited to {MAX_DIMENSIONS} dimensions")
    if math.prod(filter(None, extents)) * element.itemsize > sys.maxsize:
        raise UsageError(f"shape {extents} of {element} is too large for 64-bit addresses")
    nbytes = math.prod(extents) * element.itemsize
    padding = _padding(element) if element.names else b""
    name = "struct" if element.names else element.name
    return Layout(
        extents, element, nbytes, element.itemsize, _dtypes.kind_of(element), name,
        padding if any(padding) else None,
    )  # fmt: skip


def _extents(shape: Any) -> Shape:
    try:
        extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise TypeError(f"a size is an int and a shape is a tuple of them, not {shape!r}") from None
    if any(extent < 0 for extent in extents):
        raise UsageError(f"a size cannot be negative: {shape!r}")
    return extents


def _storable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.hasobject or not dtype.itemsize:
        raise TypeError(
            f"a device cannot hold dtype {dtype}: use numbers or records of a fixed size, "
            'such as "float32"'
        )
    if not dtype.isnative:
        raise TypeError(f"devices are little-endian: use dtype.newbyteorder('<') for {dtype}")
    return dtype


def _padding(dtype: np.dtype[Any]) -> bytes:
    """For each byte of an element, whether it is in no field, and whether it may stay unwritten."""
    if dtype.subdtype:
        return _padding(dtype.base) * math.prod(dtype.shape)
    if dtype.kind == "S":  # a string may end after any byte
        return bytes([0, *[_OPTIONAL] * (dtype.itemsize - 1)])[: dtype.itemsize]
    if not dtype.fields:
        return bytes(dtype.itemsize)
    flags = np.full(dtype.itemsize, _PADDING | _OPTIONAL, np.uint8)
    for field, offset, *_ in dtype.fields.values():
        flags[offset : offset + field.itemsize] &= np.frombuffer(_padding(field), np.uint8)
    return flags.tobytes()


def needed_bytes(dtype: np.dtype[Any]) -> NDArray[np.bool_]:
    """Which of an element's bytes must be written before it counts as written."""
    return np.equal(np.frombuffer(_padding(dtype), np.uint8), 0)


def sliced(shape: Shape, dtype: np.dtype[Any], index: object) -> tuple[int, Layout]:
    """The byte offset and the layout of `buffer[index]`."""
    if not isinstance(index, slice) or not shape:
        raise TypeError(
            "a buffer takes one slice, as in buf[2:5], which gives a view; "
            "to read elements, index buf.to_numpy()"
        )
    start, stop, step = index.indices(shape[0])
    if step != 1:
        raise UsageError("a view is contiguous, so its slice cannot have a step")
    row_bytes = math.prod(shape[1:]) * dtype.itemsize
    return start * row_bytes, layout((max(stop - start, 0), *shape[1:]), dtype)


def viewed(shape: Shape, dtype: np.dtype[Any], new_dtype: DTypeLike) -> tuple[int, Layout]:
    """The same for `buffer.view(new_dtype)`. As in NumPy, the last axis takes up the change."""
    size = layout((), new_dtype).nbytes
    if size == dtype.itemsize:
        return 0, layout(shape, new_dtype)
    row_bytes = math.prod(shape[-1:]) * dtype.itemsize
    if not size or row_bytes % size:
        raise UsageError(
            f"cannot view {row_bytes} bytes as {np.dtype(new_dtype)}, which has {size} to an "
            "element: slice the buffer first"
        )
    return 0, layout((*shape[:-1], row_bytes // size), new_dtype)


def flattened(shape: Shape, dtype: np.dtype[Any], _: None) -> tuple[int, Layout]:
    return 0, layout(math.prod(shape), dtype)


def variable_layout(nbytes: int, extents: Shape, kind: str, itemsize: int) -> Layout:
    """A module's variable as an array: of one element if it is a scalar, of bytes if a struct."""
    if itemsize > 8 or nbytes % itemsize:
        kind, itemsize = "u", 1
    count = nbytes // itemsize
    return layout(
        extents if extents and math.prod(extents) == count else count,
        _dtypes.of_kind(kind, itemsize),
    )


def empty(shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    return np.empty(shape, dtype)


def size_mismatch(target: Any, source: Any) -> str:
    """The message for a copy between two Buffers or arrays whose sizes differ."""

    def describe(side: Any) -> str:
        name = f"'{side.name}'" if hasattr(side, "name") else "the host array"
        return f"{name} ({side.nbytes} bytes: {side.dtype}, shape {side.shape})"

    return (
        f"cannot copy {describe(source)} to {describe(target)}: the sizes must match, "
        "so convert the dtype or take a slice"
    )


def new_array(data: Any, dtype: DTypeLike | None) -> tuple[NDArray[Any], Layout]:
    """The host array and the layout for `dev.array(data, dtype)`."""
    dtype = None if dtype is None else _dtypes.resolve(dtype)
    if isinstance(data, bytes):
        data = np.frombuffer(data, np.uint8 if dtype is None else dtype)
    if dtype is None and _is_plain_python(data):
        dtype = _narrowed(data)
    array = _contiguous(data, dtype)
    return array, layout(array.shape, array.dtype)


def _is_plain_python(data: Any) -> bool:
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return isinstance(data, int | float | complex | list | tuple | range) and not isinstance(
        data, np.generic
    )


def _narrowed(data: Any) -> DTypeLike | None:
    """CUDA's everyday types, where NumPy would choose 64 bits."""
    found = np.asarray(data)
    if found.dtype.kind in "iu" and np.any(found != found.astype(np.int32)):
        raise OverflowError('these ints do not fit int32: give a dtype, such as "int64"')
    return {"i": "int32", "f": "float32", "c": "complex64"}.get(found.dtype.kind)


def _contiguous(data: Any, dtype: DTypeLike | None) -> NDArray[Any]:
    array = _dtypes.convert(_dlpack.for_numpy(data), None if dtype is None else np.dtype(dtype))
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    _storable(array.dtype)
    return array


def source_array(source: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The bytes for `copy_from`: an array's own, or Python values converted to `dtype`."""
    if isinstance(source, bytes):
        return np.frombuffer(source, np.uint8)
    if source is None or isinstance(source, str):
        raise TypeError(f"copy_from takes an array or a Buffer, not {type(source).__name__}")
    return _contiguous(source, dtype if _is_plain_python(source) else None)


def target_array(target: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Where `copy_to` writes; and `target` as an array, if that has yet to be assigned from it."""
    target = _dlpack.for_numpy(target)
    try:
        array = np.asarray(target if hasattr(target, "__array__") else memoryview(target))
    except TypeError:
        raise TypeError(
            f"copy_to takes an array, a bytearray or a Buffer, not {type(target).__name__}"
        ) from None
    native = _storable(array.dtype.newbyteorder("="))
    if not array.flags.writeable:
        raise UsageError("the target of this copy is read-only")
    if array.flags.c_contiguous and array.dtype.isnative:
        return array, None
    return np.empty(array.shape, native), array


def element_bytes(value: Any, dtype: np.dtype[Any]) -> bytes:
    """One element for `fill`."""
    if value is None or isinstance(value, str):
        raise TypeError(f"cannot fill {dtype} with {value!r}: give a number")
    if dtype.kind in "iu":
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not value.is_integer():
            raise TypeError(f"cannot fill {dtype} with {value!r}: give a whole number")
        limits = np.iinfo(dtype)
        if np.ndim(value) == 0 and not limits.min <= value <= limits.max:
            raise OverflowError(f"{value!r} is out of range for {dtype}")
    converted = _contiguous(value, dtype)
    if converted.size != 1:
        raise UsageError("fill takes one element; copy_from takes an array")
    element = np.zeros((), dtype)  # so that padding is not left to chance
    element[()] = converted.reshape(())
    return element.tobytes()


def argument(value: Any, for_struct: bool) -> int | float | bytes | None:
    """A NumPy scalar as a number and a record as its bytes, for a launch. Anything else is None.

    A bfloat16 is either, since PTX alone shows its parameter as a struct of two bytes.
    """
    if isinstance(value, np.ndarray) and value.size == 1 and (value.dtype.names or not value.ndim):
        value = value.reshape(())[()]
    if isinstance(value, np.generic):
        if _dtypes.is_bfloat16(value.dtype) and not for_struct:
            return float(value.item())
        if value.dtype.kind in "biuf":
            return float(value.item()) if value.dtype.kind == "f" else int(value.item())
        return value.tobytes() if value.dtype.kind in "Vc" and not value.dtype.hasobject else None
    return bytes(value) if isinstance(value, bytes) or hasattr(value, "_fields_") else None


def half_bytes(value: Any, kind: str, count: int) -> bytes | None:
    """`count` real numbers as the 16-bit floats of that kind. Anything else is None."""
    numbers = [argument(x, False) if isinstance(x, np.generic) else x for x in _items(value)]
    if len(numbers) != count or not all(isinstance(x, int | float) for x in numbers):
        return None
    return _contiguous(numbers, _dtypes.of_kind(kind, 2)).tobytes()


def _items(value: Any) -> list[Any]:
    is_row = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return list(value) if is_row else [value]
