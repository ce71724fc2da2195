"""CuPy: the source of each RawKernel is compiled a second time, as CuPy would but to PTX.

CuPy's own operations are not seen at all. What they write shows by the marker that it replaces.
"""

from __future__ import annotations

import ctypes
import functools
import gc
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import cupy
import numpy as np
from cupy.cuda import compiler
from cupy_backends.cuda.api import runtime

from pycumem import _calls, _core, _targets
from pycumem.adapters import cpu_model, entry, sources
from pycumem.adapters.entry import Array, CannotCheckError, Code, Dialect, Launch
from pycumem.adapters.session import Session
from pycumem.errors import UnsupportedError

VERSIONS = ("14.2",)
COMPILED_NAME = "pycumem_raw_kernel.cu"
# What CuPy adds to the user's options, at a later step than the one that is called here.
NVRTC_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")

# With our symbol for each of CuPy's templates: one that names thrust::complex holds the target.
Build = tuple[Code, dict[str, str]]


def install(session: Session) -> None:
    session.expect_version("CuPy", cupy.__version__, VERSIONS)
    patches, adapter = session.patches, _Adapter(session)
    own = cupy.RawKernel.kernel
    patches.on_undo(functools.partial(_set_member, cupy.RawKernel, "kernel", own))
    if not session.is_gpu:
        _set_member(cupy.RawKernel, "kernel", property(_refuse))
        patches.wrap(cupy.ndarray, "__new__", _refuse)
        patches.set(runtime, "CUDARuntimeError", NoGpuError)
        return
    _set_member(
        cupy.RawKernel, "kernel", property(lambda raw: _Function(adapter, raw, own.__get__(raw)))
    )
    session.describers.append(_describe)
    patches.wrap(cupy, "empty", adapter.allocate)
    patches.wrap(cupy, "empty_like", adapter.allocate)
    patches.wrap(cupy.ndarray, "get", adapter.download)
    patches.set(cupy.ndarray, "data", property(adapter.data))


def _set_member(kind: type, name: str, value: object) -> None:
    """RawKernel is a compiled class, which refuses setattr. A subclass in its place would miss the
    kernels that exist already."""
    gc.get_referents(vars(kind))[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _refuse(*_: object, **__: object) -> NoReturn:
    __tracebackhide__ = True
    raise cpu_model.refusal("CuPy")


class NoGpuError(UnsupportedError, runtime.CUDARuntimeError):  # type: ignore[misc]
    """Code that looks for a GPU by catching CuPy's error still can."""

    def __init__(self, status: int):
        self.status, self.args = status, cpu_model.refusal("CuPy").args


def _is_called_by_cupy() -> bool:
    return _calls.calling_package() in ("cupy", "cupyx")


_memory_of = cupy.ndarray.__base__.data.__get__


def _describe(value: object) -> Array | None:
    if not isinstance(value, cupy.ndarray):
        return None
    return entry.array(_memory_of(value).ptr, value.shape, value.strides, value.dtype)


def _place(array: Any, stream: Any = None) -> tuple[int, int]:
    ordinal = _memory_of(array).device_id
    return (stream or cupy.cuda.get_current_stream(ordinal)).ptr, ordinal


def _array(value: Any) -> Array:
    array = _describe(value)
    assert array
    return array


class _Function(cupy.cuda.Function):  # type: ignore[misc]
    """What RawKernel.kernel gives in place of CuPy's own."""

    def __init__(self, adapter: _Adapter, raw: Any, own: Any):
        self._adapter, self._raw, self._own = adapter, raw, own
        self.module, self.ptr = own.module, own.ptr

    def __call__(self, grid: Any, block: Any, args: Any, *more: Any, **options: Any) -> None:
        __tracebackhide__ = True
        natively = functools.partial(self._own, grid, block, args, *more, **options)
        if _is_called_by_cupy():
            natively()
            return
        names = ("shared_mem", "stream", "enable_cooperative_groups")
        options = dict(zip(names, more, strict=False)) | options
        stream = options.get("stream") or cupy.cuda.get_current_stream()

        def translate() -> Launch:
            if options.get("enable_cooperative_groups"):
                raise CannotCheckError("it is launched cooperatively")
            if not isinstance(grid, tuple) or not isinstance(block, tuple):
                raise CannotCheckError("its grid or its block is no tuple")
            code, symbols = self._adapter.build(self._raw, self._own.module)
            return Launch(
                code,
                symbols.get(self._raw.name, self._raw.name),
                [max(1, extent) for extent in grid[:3]],
                [max(1, extent) for extent in block[:3]],
                options.get("shared_mem", 0),
                [*map(_argument, args)],
                self._adapter.session.owners.exposed(),
            )

        ordinal = cupy.cuda.runtime.getDevice()
        name = _core.kernel_name(self._raw.name)
        self._adapter.session.launch(name, translate, natively, stream.ptr, ordinal)


def _argument(value: Any) -> bytes | Array:
    """As CuPy packs it: an int has 64 bits and a float is a double, whatever the kernel takes."""
    if isinstance(value, cupy.ndarray):
        return _array(value)
    if value is None or isinstance(value, cupy.cuda.MemoryPointer):
        return (0 if value is None else value.ptr).to_bytes(8, "little")
    if isinstance(value, int | float | complex | np.generic | np.ndarray):
        packed = np.asarray(value)
        if packed.size == 1 and not packed.dtype.hasobject:
            return packed.tobytes()
    raise CannotCheckError(f"one of its arguments is a {type(value).__name__}")


class _Adapter:
    def __init__(self, session: Session):
        self.session = session
        self._builds: dict[int, tuple[Any, Build | str]] = {}  # by CuPy's module, which each keeps

    def allocate(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        array = original(*args, **kwargs)
        if not _is_called_by_cupy():
            self.session.blank(array, _memory_of(array).ptr, array.nbytes, *_place(array))
        return array

    def download(self, original: Callable[..., Any], array: Any, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        stream = args[0] if args else kwargs.get("stream")
        self.session.download(_array(array)._replace(name="array"), *_place(array, stream))
        return original(array, *args, **kwargs)

    def data(self, array: Any) -> Any:
        if array.size and not _is_called_by_cupy():
            owner = array if array.base is None else array.base
            view = _array(array)._replace(site=entry.here())
            self.session.owners.expose(owner, view, _array(owner))
        return _memory_of(array)

    def build(self, raw: Any, module: Any) -> Build:
        if id(module) not in self._builds:
            try:
                made: Build | str = self._compile(raw.__getstate__(), module)
            except CannotCheckError as refusal:
                made = str(refusal)
            self._builds[id(module)] = module, made
        if isinstance(made := self._builds[id(module)][1], str):
            raise CannotCheckError(made)
        return made

    def _compile(self, state: dict[str, Any], module: Any) -> Build:
        def locate(name: str) -> int:
            try:
                return int(module.get_global_var(name))
            except cupy.cuda.driver.CUDADriverError:  # it was optimised away there
                return 0

        if state["code"] is None:
            data = Path(state["file_path"]).read_bytes()
            if b"\0" in data.rstrip(b"\0"):
                raise CannotCheckError("its module was loaded from machine code")
            return Code(os.fsdecode(data.rstrip(b"\0")), Dialect.CUDA, locate=locate), {}
        if state["translate_cucomplex"]:
            raise CannotCheckError("it needs translate_cucomplex")
        major, minor = self.session.capability
        try:
            ptx, lowered = _to_ptx(state, f"{major}{minor}")
        except compiler.CompileException:
            raise CannotCheckError(f"it does not compile for sm_{major}{minor}") from None
        literal = sources.Literal(state["code"], f"<source of {state['name']}>")
        ptx, texts = literal.place(ptx, lambda path: path.endswith(COMPILED_NAME))
        symbols = {module.mapping[expression]: ours for expression, ours in lowered.items()}
        return Code(ptx, Dialect.CUDA, texts, locate=locate), symbols


def _to_ptx(state: dict[str, Any], architecture: str) -> tuple[str, dict[str, str]]:
    """And the symbol of each name expression."""
    symbols = None
    _, options = _targets.split(cupy._core.core.assemble_cupy_compiler_options(state["options"]))
    options.append("-lineinfo")
    if state["backend"] == "nvcc":
        options.append(NVRTC_OPTIONS[0])
        ptx = compiler.compile_using_nvcc(
            state["code"], options, architecture, COMPILED_NAME, "ptx"
        )
    else:
        names = state["name_expressions"]
        program = compiler._NVRTCProgram(state["code"], COMPILED_NAME, name_expressions=names)
        ptx, symbols = program.compile((*options, *NVRTC_OPTIONS, f"-arch=compute_{architecture}"))
    return os.fsdecode(ptx).rstrip("\0"), symbols or {}
