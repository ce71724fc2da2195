"""PyTorch's `load_inline` and `load`: an extension is built with readable PTX, and with a hook.

That build has a folder of its own, inside the usual one. It also has the machine code that it
would have had, which runs whenever the hook lets a launch go: see extension_hook.cpp.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import inspect
import os
import re
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

from pycumem import _core, _fat_binary
from pycumem.adapters import cpu_model, sources
from pycumem.adapters.entry import CannotCheckError, Code, Dialect, Launch
from pycumem.adapters.patches import Patches
from pycumem.adapters.session import Session

HOOK = Path(__file__).with_name("extension_hook.cpp")
WRAPPED = re.compile(r"^WRAP\w*\((?:[\w *]+, )??(\w*cuda\w+)", re.MULTILINE)
FOLDER = "pycumem"

# A process can load an extension only once, so these outlast a session.
_versioner = cpp_extension.ExtensionVersioner()
_extensions: dict[str, _Extension] = {}  # by path


class _Request(ctypes.Structure):
    """`Request` in extension_hook.cpp, with its `Config` spelt out."""

    _fields_ = (
        ("binary", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_size_t),
        ("stream", ctypes.c_size_t),
        ("attributes", ctypes.c_void_p),
        ("attribute_count", ctypes.c_uint),
        ("padding", ctypes.c_uint),
        ("arguments", ctypes.POINTER(ctypes.c_void_p)),
        ("is_cooperative", ctypes.c_int),
        ("was_taken", ctypes.c_int),
    )


_Hook = ctypes.CFUNCTYPE(None, ctypes.POINTER(_Request))


def install(session: Session) -> None:
    session.patches.wrap(cpp_extension, "_jit_compile", functools.partial(_build, session))
    for name in cpp_extension.JIT_EXTENSION_VERSIONER.entries if session.is_gpu else ():
        session.lasting_gap(
            f"The extension {name!r} was built before checking began, so any kernels that this "
            "build of it launched were not checked."
        )
    for extension in _extensions.values():
        extension.attach(session)


def _build(session: Session, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    call = inspect.signature(original).bind(*args, **kwargs)
    given = call.arguments
    has_kernels = any(map(cpp_extension._is_cuda_file, given["sources"]))
    if not has_kernels or given["is_standalone"]:
        return original(*args, **kwargs)
    if not session.is_gpu:
        raise cpu_model.refusal(f"The CUDA extension {given['name']!r}")
    generated = os.path.join(given["build_directory"], "cuda.cu")
    literal = None
    if generated in given["sources"]:
        literal = sources.Literal(Path(generated).read_text(errors="replace"), generated)
    given["build_directory"] = os.path.join(given["build_directory"], FOLDER)
    os.makedirs(given["build_directory"], exist_ok=True)
    given["sources"] = [*given["sources"], str(HOOK)]
    wraps = (f"-Wl,--wrap={name}" for name in WRAPPED.findall(HOOK.read_text()))
    given["extra_ldflags"] = [*(given["extra_ldflags"] or ()), *wraps]
    own = given["extra_cuda_cflags"] or []
    flags = [*own, *cpp_extension._get_cuda_arch_flags(own), "-Xfatbin=-compress=false"]
    flags += [] if "-G" in own else ["-lineinfo"]
    target = "compute_{}{}".format(*session.capability)
    load = functools.partial(_load, session, generated, literal)
    with contextlib.ExitStack() as stack:
        stack.callback((patches := Patches()).undo)
        patches.set(cpp_extension, "JIT_EXTENSION_VERSIONER", _versioner)
        patches.wrap(cpp_extension, "_import_module_from_library", load)
        try:
            given["extra_cuda_cflags"] = [*flags, f"-gencode=arch={target},code={target}"]
            return original(*call.args, **call.kwargs)
        except RuntimeError as error:
            if "Error building extension" not in str(error):
                raise
        given["extra_cuda_cflags"] = flags  # its code may need more than our target has
        return original(*call.args, **call.kwargs)


def _load(
    session: Session,
    generated: str,
    literal: sources.Literal | None,
    original: Callable[..., Any],
    name: str,
    folder: str,
    is_python_module: bool,
) -> Any:
    """pybind11 keeps a module by its name, which the usual build may have taken."""
    path = os.path.join(folder, name + cpp_extension.LIB_EXT)
    if path not in _extensions:
        if is_python_module:
            spec = importlib.util.spec_from_file_location(f"{FOLDER}_checked.{name}", path)
            assert spec
            assert spec.loader
            spec.loader.exec_module(loaded := importlib.util.module_from_spec(spec))
        else:
            loaded = original(name, folder, is_python_module)
        _extensions[path] = _Extension(path, loaded, generated, literal)
        _extensions[path].attach(session)
    return _extensions[path].loaded


class _Extension:
    """A loaded extension, whose hook sends its launches to the session that is attached."""

    def __init__(self, path: str, loaded: Any, generated: str, literal: sources.Literal | None):
        self.loaded = loaded
        self._library = ctypes.CDLL(path)
        self._library.pycumem_locate.argtypes = ctypes.c_void_p, ctypes.c_char_p
        self._library.pycumem_locate.restype = ctypes.c_size_t
        self._generated, self._literal = generated, literal
        self._codes: dict[int, Code] = {}  # by fat binary
        self._session: Session | None = None
        self._hook = _Hook(self._launch)
        if isinstance(loaded, types.ModuleType):
            for name, member in [*vars(loaded).items()]:
                if isinstance(member, types.BuiltinFunctionType):
                    setattr(loaded, name, self._watched(member))

    def attach(self, session: Session | None) -> None:
        self._session = session
        hook = ctypes.cast(self._hook, ctypes.c_void_p).value if session else None
        ctypes.c_void_p.in_dll(self._library, "pycumem_hook").value = hook
        if session:
            session.patches.on_undo(lambda: self.attach(None))

    def _watched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A kernel's pointers are bare. They are traced to the tensors that the call has."""

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if not self._session:
                return function(*args, **kwargs)
            with self._session.tensors.calling((args, kwargs)):
                return function(*args, **kwargs)

        return watched

    def _launch(self, pointer: Any) -> None:
        """C++ calls this, so an exception has to wait until that has returned."""
        request, session = pointer.contents, self._session
        assert session
        request.was_taken = True
        try:
            session.launch(
                _core.kernel_name(request.name.decode()),
                functools.partial(self._translate, session, request),
                lambda: setattr(request, "was_taken", False),
                request.stream,
                torch.cuda.current_device(),
            )
        except BaseException as error:
            if not session.tensors.raise_later(error):
                raise

    def _translate(self, session: Session, request: Any) -> Launch:
        if request.is_cooperative or request.attribute_count:
            raise CannotCheckError("it is launched cooperatively, or with attributes")
        if request.binary not in self._codes:
            self._codes[request.binary] = self._code(request.binary)
        code, symbol = self._codes[request.binary], request.name.decode()
        sizes = session.kernel(code, symbol)._parameter_sizes
        values = [ctypes.string_at(request.arguments[i], size) for i, size in enumerate(sizes)]
        in_reach = session.tensors.in_reach
        others = [*(in_reach.exposed() if in_reach else ()), *session.owners.exposed()]
        return Launch(
            code, symbol, request.grid, request.block, request.shared_bytes, values, others
        )

    def _code(self, wrapper: int) -> Code:
        """Of several texts of PTX, the one for the oldest GPU has the least that is unknown."""
        texts = _fat_binary.loaded_ptx(wrapper)
        if not texts:
            raise CannotCheckError("its extension has no PTX")
        ptx = min(texts, key=lambda text: int(re.findall(r"\.target\s+sm_(\d+)", text)[0]))
        given: sources.Sources = ()
        if self._literal:
            ptx, given = self._literal.place(ptx, self._generated.__eq__)
        given += sources.cuda_files(ptx, dict(given), os.path.dirname(torch.__file__) + os.sep)

        def locate(name: str) -> int:
            return int(self._library.pycumem_locate(wrapper, name.encode()))

        return Code(ptx, Dialect.CUDA, given, locate=locate)
