"""A second build of a Numba kernel and of the device functions that it calls, with their lines."""

from __future__ import annotations

import math
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numba
from numba import cuda
from numba.cuda import cudaimpl, dispatcher, lowering
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv import driver, nvvm

from pycumem.adapters import sources
from pycumem.adapters.entry import CannotCheckError, Code, Dialect, Signature
from pycumem.adapters.session import Session
from pycumem.run import ptx_link

OURS = "_pycumem"  # the attribute under which Numba's objects keep what was made for them
HOMES = tuple(os.path.dirname(module.__file__) + os.sep for module in (numba, cuda))
C_TYPES = {1: "unsigned char", 2: "short", 4: "int", 8: "long", 16: "double2"}  # by size

# The C declaration of each shared array, by its symbol. A device function's is used again.
_declarations: dict[str, str] = {}


def is_users(file: str) -> bool:
    return not file.startswith(HOMES) or f"{os.sep}tests{os.sep}" in file


class Compiler:
    """Makes those builds. Meanwhile Numba's dispatchers show this thread caches of our own."""

    def __init__(self, session: Session):
        self._session = session
        self._thread = threading.local()
        patches = session.patches
        patches.divert(dispatcher.CUDADispatcher, "overloads", self._overloads)
        patches.divert(dispatcher.CUDADispatcher, "targetoptions", self._options)
        patches.wrap(lowering.Lower, "lower_inst", self._lower)
        patches.wrap(cudaimpl, "_generic_array", self._declare)

    @property
    def _is_compiling(self) -> bool:
        return bool(vars(self._thread).get("is_compiling"))

    def _is_diverted(self, function: Any) -> bool:
        return self._is_compiling and bool(
            function._can_compile or vars(function)["targetoptions"].get("device")
        )

    def _overloads(self, function: Any) -> Any:
        """Numba would not compile a function again that was given its signatures."""
        if not self._is_diverted(function):
            return None
        if OURS not in vars(function):
            vars(function)[OURS] = {}
            for own in () if function._can_compile else vars(function)["overloads"].values():
                function.compile_device(own.signature.args, own.signature.return_type)
        return vars(function)[OURS]

    def _options(self, function: Any) -> Any:
        own = vars(function)["targetoptions"]
        return {**own, "lineinfo": not own.get("debug")} if self._is_diverted(function) else None

    def _lower(self, original: Callable[..., Any], lowerer: Any, instruction: Any) -> Any:
        self._thread.target = getattr(getattr(instruction, "target", None), "name", "$")
        return original(lowerer, instruction)

    def _declare(
        self, original: Callable[..., Any], context: Any, builder: Any, **array: Any
    ) -> Any:
        """Gives a shared array the name of its variable, in a namespace that keeps it unique."""
        name, space = self._thread.target.partition(".")[0], array["symbol_name"]
        is_shared = array["addrspace"] == nvvm.ADDRSPACE_SHARED
        if self._is_compiling and is_shared and name.isidentifier() and name.isascii():
            symbol = array["symbol_name"] = f"_ZN{len(space)}{space}{len(name)}{name}E"
            size = context.get_abi_sizeof(context.get_data_type(array["dtype"]))
            extents = "".join(f"[{extent}]" for extent in array["shape"])
            if size in C_TYPES and math.prod(array["shape"]):
                _declarations[symbol] = f"__shared__ {C_TYPES[size]} {name}{extents};"
        return original(context, builder, **array)

    def kernel(self, function: Any, own: Any) -> Any:
        """Ours, for one of Numba's own."""
        if OURS not in vars(own):
            options = {**function.targetoptions, "lineinfo": not own.debug}
            options["link"] = [*(options.get("link") or ())]
            # Numba's own compilation has given the warnings that are the user's concern.
            with global_compiler_lock, warnings.catch_warnings(action="ignore"):
                self._thread.is_compiling = True
                try:
                    ours = dispatcher._Kernel(function.py_func, own.argument_types, **options)
                except Exception as error:
                    raise _cannot_compile(error) from error
                finally:
                    self._thread.is_compiling = False
            setattr(own, OURS, ours)
        return getattr(own, OURS)

    def code(self, kernel: Any, parameters: Sequence[tuple[str | None, str]]) -> Code:
        """`parameters` has the name and C type of each in the PTX."""
        codes = vars(kernel).setdefault(OURS, {})
        if (capability := self._session.capability) not in codes:
            ptx, texts = sources.with_python_files(_ptx(kernel, capability), is_users)
            declared = "\n".join(text for symbol, text in _declarations.items() if symbol in ptx)
            names = tuple(name for name, _ in parameters)
            types = f"({', '.join(kind for _, kind in parameters)})"
            signature = Signature(kernel.entry_name, kernel.py_func.__name__, names, types)
            texts += (("<shared arrays>", declared),)
            codes[capability] = Code(ptx, Dialect.NUMBA, texts, signature)
        code: Code = codes[capability]
        return code


def _cannot_compile(error: Exception) -> CannotCheckError:
    cause = str(error).strip().partition("\n")[0]
    return CannotCheckError(f"Numba cannot compile it with its lines, for our target ({cause})")


def _ptx(kernel: Any, capability: tuple[int, int]) -> str:
    """One module, with any files that Numba would link to it."""
    library = kernel.library
    if kernel.cooperative:
        raise CannotCheckError("it waits for its whole grid, which takes NVIDIA's device runtime")
    needs_setup = any(not each.__module__.startswith("numba.") for each in library._setup_functions)
    if needs_setup or kernel.target_context.enable_nrt:
        raise CannotCheckError("its module has to be set up by Numba")
    linker = driver._Linker(cc=capability, lto=False)
    try:
        library._link_all(linker, capability)
    except Exception as error:
        raise _cannot_compile(error) from error
    if any(each.code_type != "ptx" for each in linker._object_codes):
        raise CannotCheckError("it is linked with code that has no PTX")
    texts = [os.fsdecode(each.code).rstrip("\0") for each in linker._object_codes]
    if len(texts) == 1:
        return texts[0]
    return ptx_link.link([ptx_link.Unit(text, False) for text in texts]).ptx
