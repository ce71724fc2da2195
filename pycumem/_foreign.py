"""Reading other libraries' arrays, through DLPack or the CUDA Array Interface."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from pycumem import _dlpack, _dtypes
from pycumem._arrays import Layout, Shape, layout
from pycumem.errors import UsageError

LEGACY_STREAM = 1  # the one that pycumem launches on


class Foreign(NamedTuple):
    """Another library's array. The extension reads the fields by position."""

    layout: Layout
    pointer: int  # of its first element
    start: int  # of the bytes that its strides can reach
    end: int
    strides: Shape | None  # in bytes, unless it is in C's order
    read_only: bool
    stream: int  # one to wait for first, or 0
    keep: object  # what holds its memory


def is_device_array(value: object) -> bool:
    """Whether `value` offers memory on a GPU."""
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in (_dlpack.CUDA, _dlpack.CUDA_MANAGED)
    return hasattr(value, "__cuda_array_interface__")


def describe(array: Any, device: str) -> Foreign:
    """Describes `array` for use on the device of that name."""
    array = _dlpack.detached(array)
    on_gpu = is_device_array(array)
    if not on_gpu and (device != "cpu" or not hasattr(array, "__dlpack__")):
        raise TypeError(
            f"{type(array).__name__} is not an array in the memory of {device}: "
            "copy it there with dev.array(...)"
        )
    if on_gpu and device == "cpu":
        raise TypeError('this array is on a GPU and the device is the CPU: use Device("cuda")')
    if isinstance(array, np.ndarray):
        found = _from_interface(array, array.__array_interface__)
    elif hasattr(array, "__dlpack__"):
        found = _from_dlpack(array, device)
    else:
        found = _from_interface(array, array.__cuda_array_interface__)
    if found.read_only and not on_gpu:
        raise UsageError("a kernel could write to this read-only array: use dev.array(...)")
    return found


def _from_dlpack(array: Any, device: str) -> Foreign:
    ordinal = array.__dlpack_device__()[1]
    if device not in ("cpu", f"cuda:{ordinal}"):
        raise UsageError(f"this array is on cuda:{ordinal}, and the device is {device}")
    stream = None if device == "cpu" else LEGACY_STREAM
    try:
        loan = _dlpack.borrow(array, stream)
    except BufferError:  # DLPack has no records, for one
        if not hasattr(array, "__cuda_array_interface__"):
            raise
        return _from_interface(array, array.__cuda_array_interface__)
    held = layout(loan.shape, loan.dtype)
    return _placed(held, loan.pointer, loan.strides, loan.read_only, 0, (array, loan))


def _from_interface(array: object, interface: dict[str, Any]) -> Foreign:
    try:
        (pointer, read_only), shape, typestr = (interface[k] for k in ("data", "shape", "typestr"))
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(f"this array's interface is malformed: {error!r}") from None
    if interface.get("mask") is not None:
        raise TypeError("a masked array cannot be passed: pass its data and its mask apart")
    if interface.get("stream") == 0:
        raise UsageError("this array's interface names stream 0, which the protocol forbids")
    held = layout(shape, _element(typestr, interface.get("descr")))
    stream = interface.get("stream") or 0
    return _placed(held, pointer, interface.get("strides"), read_only, stream, array)


def _element(typestr: str, descr: Any) -> np.dtype[Any]:
    plain = _dtypes.bfloat16() if typestr == _dtypes.BFLOAT_TYPESTR else np.dtype(typestr)
    if plain.kind != "V" or descr is None:
        return plain
    record = np.lib.format.descr_to_dtype(descr)
    return plain if record.names == () else _with_bfloat_fields(record, descr)


def _with_bfloat_fields(record: np.dtype[Any], descr: Any) -> np.dtype[Any]:
    """NumPy reads a bfloat16 in a `descr` as two raw bytes."""
    if not record.fields or _dtypes.BFLOAT_TYPESTR not in repr(descr):
        return record
    formats = {}
    named = (field[1] for field in descr if field[0])  # the others are padding
    for name, inner in zip(record.names or (), named, strict=True):
        element = _element(inner, None) if isinstance(inner, str) else _element("V", inner)
        formats[name] = np.dtype((element, record[name].shape))
    offsets = [record.fields[name][1] for name in formats]
    return np.dtype(
        {
            "names": [*formats],
            "formats": [*formats.values()],
            "offsets": offsets,
            "itemsize": record.itemsize,
        }
    )


def _placed(
    held: Layout, pointer: int, strides: Shape | None, read_only: bool, stream: int, keep: object
) -> Foreign:
    return Foreign(held, pointer, *reach(held, pointer, strides), bool(read_only), stream, keep)


def reach(held: Layout, pointer: int, strides: Shape | None) -> tuple[int, int, Shape | None]:
    """Where an array's bytes start and end; and its strides, unless they are those of C's order."""
    start, end, contiguous = pointer, pointer + held.nbytes, True
    if strides is not None and held.nbytes:
        if len(strides) != len(held.shape):
            raise UsageError(f"this array has shape {held.shape} but strides {strides}")
        spans = [(n - 1) * stride for n, stride in zip(held.shape, strides, strict=True)]
        start = pointer + sum(span for span in spans if span < 0)
        end = pointer + sum(span for span in spans if span > 0) + held.itemsize
        contiguous = all(
            extent == 1 or strides[axis] == math.prod(held.shape[axis + 1 :]) * held.itemsize
            for axis, extent in enumerate(held.shape)
        )
    if not (1 if held.nbytes else 0) <= start <= end < 2**63:
        raise UsageError(f"this array's address, {pointer:#x}, is impossible")
    return start, end, None if contiguous else tuple(strides or ())


def interface(
    shape: Shape, dtype: np.dtype[Any], pointer: int, read_only: bool
) -> dict[str, object]:
    """A Buffer's `__cuda_array_interface__`."""
    return {
        "version": 3,
        "shape": shape,
        "typestr": dtype.str,
        "descr": dtype.descr,
        "data": (pointer if all(shape) else 0, read_only),
        "strides": None,
        "stream": LEGACY_STREAM,
    }
