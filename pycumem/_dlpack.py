"""Taking an array from its library through DLPack."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycumem import _core, _dtypes

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
BFLOAT = 4


class Loan(NamedTuple):
    """An array's memory, as its library has lent it."""

    pointer: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes
    dtype: np.dtype[Any]
    read_only: bool
    capsule: object  # kept and not consumed, so its own destructor ends the loan


def detached(array: Any) -> Any:
    """PyTorch lends no tensor that needs gradients, such as a weight, but will lend its memory."""
    return array.detach() if getattr(array, "requires_grad", False) else array


def borrow(array: Any, stream: int | None) -> Loan:
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        capsule = array.__dlpack__(stream=stream)
    pointer, shape, strides, element, read_only = _core.read_dlpack(capsule)
    dtype = _dtype(*element)
    in_bytes = None if strides is None else tuple(stride * dtype.itemsize for stride in strides)
    return Loan(pointer, shape, in_bytes, dtype, read_only, capsule)


def _dtype(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    size, spare_bits = divmod(bits * lanes, 8)
    if spare_bits:
        raise TypeError(f"elements of {bits * lanes} bits are not whole bytes")
    if (code, bits, lanes) == (BFLOAT, 16, 1):
        return _dtypes.bfloat16()
    return _dtypes.of_kind(KINDS.get(code, "V") if lanes == 1 else "V", size)


def for_numpy(data: Any) -> Any:
    """`data`, or a view of it if it is a host array that NumPy cannot read by itself."""
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack_device__"):
        return data
    data = detached(data)
    if data.__dlpack_device__()[0] not in (CPU, CUDA_HOST):
        return data
    try:
        return np.asarray(data) if hasattr(data, "__array__") else _view(data)
    except TypeError:
        if "bfloat16" not in str(getattr(data, "dtype", "")):
            raise
    return _view(data)


def _view(array: Any) -> NDArray[Any]:
    loan = borrow(array, None)
    if not all(loan.shape):  # its pointer may be null
        return np.empty(loan.shape, loan.dtype)
    interface = {
        "version": 3,
        "data": (loan.pointer, loan.read_only),
        "shape": loan.shape,
        "strides": loan.strides,
        "typestr": f"|V{loan.dtype.itemsize}",
    }
    owner = SimpleNamespace(__array_interface__=interface, keep=(array, loan))
    return np.asarray(owner).view(loan.dtype)
