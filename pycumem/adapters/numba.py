"""numba-cuda: each kernel is compiled a second time, with its lines and for pycumem's target.

Numba still types the arguments and chooses the kernel, so its errors and conversions stay. On a
GPU its own kernels run as ever. With none they run unchecked on the CPU device.
"""

from __future__ import annotations

import functools
import importlib.metadata
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda import dispatcher, types
from numba.cuda.args import In, Out, wrap_arg
from numba.cuda.cudadrv import devicearray, driver

from pycumem import _core
from pycumem.adapters import entry, numba_code, numba_cpu
from pycumem.adapters.entry import POINTER_OR_NUMBER, Array, Launch
from pycumem.adapters.numba_code import C_TYPES
from pycumem.adapters.session import Session

VERSIONS = ("0.30",)

# A parameter in the PTX: its name, its C type and its value.
Parameter = tuple[str | None, str, bytes | Array]


def install(session: Session) -> None:
    if cuda.implementation != "NVIDIA" or cuda.config.ENABLE_CUDASIM:
        raise ImportError("only numba-cuda is known, and not its simulator")
    session.expect_version("numba-cuda", importlib.metadata.version("numba-cuda"), VERSIONS)
    if not session.is_gpu:
        numba_cpu.install(session)
    _Adapter(session).install()


def _array(device_array: Any) -> Array:
    pointer = device_array.device_ctypes_pointer.value or 0
    return entry.array(pointer, device_array.shape, device_array.strides, device_array.dtype)


def _handle(stream: Any) -> int:
    return int(getattr(stream, "handle", stream) or 0)


def _ordinal() -> int:
    return int(cuda.get_current_device().id)


def _is_numbas(function: Any) -> bool:
    """The kernel around a user's ufunc is made from text, and so counts as the user's."""
    return not numba_code.is_users(function.__code__.co_filename)


class _Adapter:
    def __init__(self, session: Session):
        self.session = session
        self.compiler = numba_code.Compiler(session)
        self.thread = threading.local()

    def install(self) -> None:
        patches, base = self.session.patches, devicearray.DeviceNDArrayBase
        patches.wrap(dispatcher.CUDADispatcher, "call", self._call)
        patches.wrap(dispatcher._Kernel, "launch", self._launch)
        patches.wrap(base, "__init__", self._allocate)
        patches.wrap(base, "copy_to_device", self._upload)
        patches.wrap(driver, "device_to_host", self._download)

    def _allocate(
        self, original: Callable[..., None], array: Any, *args: Any, **kwargs: Any
    ) -> None:
        original(array, *args, **kwargs)
        is_new = len(args) < 5 and kwargs.get("gpu_data") is None
        if is_new and array.alloc_size and isinstance(array.gpu_data.owner, driver.MemoryPointer):
            owner, whole = array.gpu_data.owner, _array(array)._replace(site=entry.here())
            self.session.blank(
                owner, whole.start, array.alloc_size, _handle(array.stream), _ordinal()
            )
            self.session.owners.expose(owner, whole, whole)  # there are many ways to its address

    def _upload(self, original: Callable[..., None], array: Any, *args: Any, **kwargs: Any) -> None:
        """First, since Numba may look at one of its elements on the way."""
        self.session.owners.end_blank(getattr(array.gpu_data, "owner", None))
        original(array, *args, **kwargs)

    def _download(
        self, original: Callable[..., None], dst: Any, src: Any, size: int, stream: Any = 0
    ) -> None:
        """Every copy to the host comes here: of an array, or of the memory of one element."""
        __tracebackhide__ = True
        original(dst, src, size, stream)
        if isinstance(src, devicearray.DeviceNDArrayBase):
            copied = _array(src)
        elif isinstance(dst, np.ndarray):
            copied = entry.array(driver.device_pointer(src), dst.shape, None, dst.dtype)
        else:
            return
        self.session.download(copied._replace(name="array"), _handle(stream), _ordinal())

    def _call(self, original: Callable[..., None], function: Any, *args: Any) -> None:
        """A kernel from Numba's cache does not know its own function."""
        __tracebackhide__ = True
        self.thread.function = function
        with self.session.not_exposing():
            original(function, *args)

    def _launch(
        self,
        original: Callable[..., None],
        kernel: Any,
        args: Any,
        grid: Any,
        block: Any,
        stream: Any = 0,
        shared_bytes: int = 0,
    ) -> None:
        __tracebackhide__ = True
        session, function = self.session, self.thread.function
        natively = functools.partial(original, kernel, args, grid, block, stream, shared_bytes)
        is_numbas = _is_numbas(function.py_func)
        if is_numbas and session.is_gpu:
            return natively()
        afterwards: list[Callable[[], object]] = []

        def translate() -> Launch:
            compiled = self.compiler.kernel(function, kernel)
            names = inspect.signature(function.py_func).parameters
            flat = [
                parameter
                for name, kind, value in zip(names, kernel.argument_types, args, strict=False)
                for parameter in self._flattened(kernel, name, kind, value, stream, afterwards)
            ]
            code = self.compiler.code(compiled, [(name, kind) for name, kind, _ in flat])
            others = [*map(_array, map(_on_device, compiled.library.referenced_objects.values()))]
            if any(kind == POINTER_OR_NUMBER for _, kind, _ in flat):
                others += session.owners.exposed()
            values = [value for _, _, value in flat]
            return Launch(code, compiled.entry_name, grid, block, shared_bytes, values, others)

        name = function.py_func.__name__
        if is_numbas:
            module: _core.Module | None = session.run_plain(name, translate())
        else:
            module = session.launch(name, translate, natively, _handle(stream), _ordinal())
        if module is None:
            return None
        if kernel.debug:
            _raise_its_exception(module, self.compiler.kernel(function, kernel))
        for step in afterwards:
            step()

    def _flattened(
        self, kernel: Any, name: str, kind: Any, value: Any, stream: Any, afterwards: list[Any]
    ) -> Iterator[Parameter]:
        for extension in reversed(kernel.extensions):
            kind, value = extension.prepare_args(kind, value, stream=stream, retr=afterwards)
        if isinstance(kind, types.BaseTuple):
            for index, (inner, item) in enumerate(zip(kind, value, strict=True)):
                field = f".{value._fields[index]}" if hasattr(value, "_fields") else f"[{index}]"
                yield from self._flattened(kernel, name + field, inner, item, stream, afterwards)
        elif isinstance(kind, types.Array | types.Record):
            yield from self._array_parameters(name, kind, value, afterwards)
        else:
            parts: list[Any] = []
            _unextended(kernel)._prepare_args(kind, value, stream, afterwards, parts)
            for part in parts:
                packed = part.to_bytes(8, "little") if isinstance(part, int) else bytes(part)
                is_pointer = isinstance(kind, types.CPointer)
                yield name, POINTER_OR_NUMBER if is_pointer else C_TYPES[len(packed)], packed

    def _array_parameters(
        self, name: str, kind: Any, value: Any, afterwards: list[Any]
    ) -> Iterator[Parameter]:
        hint = wrap_arg(value)
        array = self.session.describe(hint.value)
        if array is None:
            copies_in = not isinstance(hint, Out) or hint.copy_input
            on_device, is_copy = devicearray.auto_device(hint.value, copy=copies_in)
            afterwards.append(lambda: on_device)  # which keeps it alive
            if is_copy and not isinstance(hint, In) and _is_writable(hint.value):
                afterwards.append(functools.partial(on_device.copy_to_host, hint.value))
            array = _array(on_device)
        held = array.layout
        is_struct = held.dtype.names or held.itemsize not in C_TYPES
        data: Parameter = name, f"{'record' if is_struct else C_TYPES[held.itemsize]}*", array
        if isinstance(kind, types.Record):
            yield data
            return
        strides = array.strides or _c_strides(held.shape, held.itemsize)
        yield from map(_number, (0, 0, held.nbytes // held.itemsize, held.itemsize))
        yield data
        yield from map(_number, (*held.shape, *strides))


def _c_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape)))


def _number(value: int) -> Parameter:
    return None, "long", int(value).to_bytes(8, "little", signed=True)


def _on_device(array: Any) -> Any:
    return devicearray.auto_device(array)[0]


def _is_writable(value: object) -> bool:
    return isinstance(value, np.void) or (isinstance(value, np.ndarray) and value.flags.writeable)


def _unextended(kernel: Any) -> Any:
    """For packing a number as Numba does, once its extensions have been applied."""
    bare = object.__new__(type(kernel))
    bare.extensions = []
    return bare


def _raise_its_exception(module: _core.Module, kernel: Any) -> None:
    """With debug=True, a kernel that raises leaves the exception's number in a variable."""
    __tracebackhide__ = True

    def variable(name: str) -> Any:
        return module[f"{kernel.entry_name}__{name}__"]

    if number := variable("errcode").to_numpy().item():
        variable("errcode").fill(0)
        kind, arguments, place = kernel.call_helper.get_exception(number)
        thread, block = (
            [variable(of + axis).to_numpy().item() for axis in "zyx"] for of in ("tid", "ctaid")
        )
        where = f"tid={thread} ctaid={block}"
        if place:
            function, file, line = place
            where = f"In function {function!r}, file {os.path.abspath(file)}, line {line}, {where}"
        raise kind(*((f"{where}: {arguments[0]}", *arguments[1:]) if arguments else (where,)))
