"""Triton: its kernels are built for pycumem's target, and their launches come here.

Those builds have caches of their own, and so have the autotuner's choices. On a GPU, a kernel that
cannot be built so or checked is left to Triton.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, CompiledKernel
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources
from triton.runtime.jit import JITFunction

from pycumem import _dtypes
from pycumem.adapters import sources, triton_driver
from pycumem.adapters.cpu_model import BLOCK_THREADS, WARP
from pycumem.adapters.entry import (
    POINTER_OR_NUMBER,
    Array,
    CannotCheckError,
    Code,
    Dialect,
    Launch,
    Signature,
)
from pycumem.adapters.session import Session

VERSIONS = ("3.6", "3.8", "3.9")
HOME = os.path.dirname(triton.__file__) + os.sep
OURS = "_pycumem"  # the attribute under which Triton's objects keep what was made for them

# The NumPy type and the C type of each of Triton's. Any other takes one byte.
SCALARS = {
    "i1": ("i1", "signed char"), "i8": ("i1", "signed char"), "i16": ("i2", "short"),
    "i32": ("i4", "int"), "i64": ("i8", "long"),
    "u1": ("u1", "unsigned char"), "u8": ("u1", "unsigned char"), "u16": ("u2", "unsigned short"),
    "u32": ("u4", "unsigned int"), "u64": ("u8", "unsigned long"),
    "fp16": ("f2", "__half"), "bf16": ("bfloat16", "__nv_bfloat16"),
    "fp32": ("f4", "float"), "f32": ("f4", "float"), "fp64": ("f8", "double"),
}  # fmt: skip
BYTE = SCALARS["u8"]
INLINED = re.compile(r"^(\s*\.loc\s+)(\d+) \d+ \d+\s*// [^@\n]*(@\[.*)$", re.MULTILINE)
ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)


def install(session: Session) -> None:
    session.expect_version("Triton", triton.__version__, VERSIONS)
    if triton.knobs.runtime.interpret:
        session.lasting_gap("TRITON_INTERPRET is set, so Triton's kernels were only interpreted.")
    _Adapter(session).install()


class _Adapter:
    def __init__(self, session: Session):
        self.session = session
        major, minor = session.capability
        self.target = GPUTarget("cuda", 10 * major + minor, WARP)
        self.thread = threading.local()

    def install(self) -> None:
        patches = self.session.patches
        driver = triton_driver.make(self.session, self._current_target)
        patches.set(triton.runtime.driver, "_active", driver)
        patches.divert(JITFunction, "device_caches", self._kernel_caches)
        patches.wrap(JITFunction, "run", self._run)
        patches.wrap(JITFunction, "_pack_args", self._build)
        patches.wrap(JITFunction, "_do_compile", self._compile)
        patches.wrap(ASTSource, "hash", self._hash)
        patches.wrap(CompiledKernel, "_init_handles", self._prepare)
        patches.set(CompiledKernel, "run", property(self._launcher(CompiledKernel.run.fget)))
        patches.set(CompiledKernel, "__getattr__", _resource)
        patches.divert(Autotuner, "cache", self._choices)
        patches.divert(Autotuner, "do_bench", lambda _: _run_once)
        patches.wrap(Autotuner, "check_disk_cache", lambda _, *args: bool(args[-1]()))

    @property
    def _is_native(self) -> bool:
        return bool(vars(self.thread).get("is_native"))

    @contextlib.contextmanager
    def _natively(self) -> Iterator[None]:
        """Meanwhile Triton is its own self on this thread."""
        was_native, self.thread.is_native = self._is_native, True
        try:
            yield
        finally:
            self.thread.is_native = was_native

    def _current_target(self) -> Any:
        return None if self._is_native else self.target

    def _kernel_caches(self, function: Any) -> Any:
        if self._is_native:
            return None
        caches = vars(function).setdefault(OURS, {})
        key = self.session.is_gpu, self.target.arch
        return caches.setdefault(key, defaultdict(function.create_binder))

    def _choices(self, tuner: Any) -> Any:
        """Each block tries every configuration afresh, and so has all their findings."""
        return self.session.notes.setdefault(id(tuner), (tuner, {}))[1]

    def _hash(self, original: Callable[..., str], source: Any) -> str:
        """Triton's cache would give a copy of a kernel the PTX that names the first one's file."""
        file = "" if self._is_native else source.fn.fn.__code__.co_filename
        own = original(source)
        return hashlib.sha256(os.fsencode(own + file)).hexdigest() if file else own

    def _run(self, original: Callable[..., Any], function: Any, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        session, reason = self.session, None
        is_pytorchs = function.module.startswith("torch.")
        if not session.is_gpu or (session.device.check and not is_pytorchs):
            try:
                with session.not_exposing():
                    return original(function, *args, **kwargs)
            except (CannotCheckError, OutOfResources) as refusal:
                if not session.is_gpu:
                    raise
                reason = str(refusal).partition("\n")[0]
        with self._natively():
            kernel = original(function, *args, **kwargs)
        if reason and not kwargs.get("warmup"):
            session.unchecked(function.__name__, reason)
        return kernel

    def _build(self, step: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """On a GPU, a kernel may need more than our target has. If not, Triton fails again."""
        try:
            return step(*args, **kwargs)
        except Exception:
            if not self.session.is_gpu or self._is_native:
                raise
        raise self._too_new()

    def _too_new(self) -> CannotCheckError:
        return CannotCheckError(f"Triton cannot build it for sm_{self.target.arch}")

    def _compile(
        self, original: Callable[..., Any], function: Any, key: str, *args: Any, **kwargs: Any
    ) -> Any:
        """A failure takes long, so it is remembered."""
        failures = vars(function).setdefault(OURS, {}).setdefault("failures", set())
        if key in failures and self.session.is_gpu and not self._is_native:
            raise self._too_new()
        try:
            return self._build(original, function, key, *args, **kwargs)
        except CannotCheckError:
            failures.add(key)
            raise

    def _prepare(self, original: Callable[..., None], kernel: Any) -> None:
        """Triton would load the kernel here. It still can, later: a newer GPU takes its PTX."""
        if self._is_native:
            return original(kernel)
        if kernel.metadata.target == self.target and self.session.is_gpu:
            kernel.kernel = kernel.asm["ptx"].encode()
        room = self.session.sizes.shared_bytes
        if kernel.metadata.shared > room:
            raise OutOfResources(kernel.metadata.shared, room, "shared memory")
        if WARP * kernel.metadata.num_warps > BLOCK_THREADS:
            raise OutOfResources(WARP * kernel.metadata.num_warps, BLOCK_THREADS, "threads")

    def _launcher(self, native: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def launcher(kernel: Any) -> Any:
            if self._is_native:
                return native(kernel)
            return functools.partial(self._launch, native, kernel)

        return launcher

    def _launch(self, native: Callable[[Any], Any], kernel: Any, *call: Any) -> None:
        __tracebackhide__ = True
        grid, (stream, _, _, description, on_enter, on_exit), values = call[:3], call[3:9], call[9:]

        def natively() -> None:
            with self._natively():
                native(kernel)(*grid, stream, kernel.function, call[5], None, None, None, *values)

        if on_enter:
            on_enter(description)
        if all(grid):
            translate = functools.partial(self._translate, kernel, grid, stream, values)
            ordinal = triton.runtime.driver.active.get_current_device()
            self.session.launch(kernel.name, translate, natively, stream, ordinal)
        if on_exit:
            on_exit(description)

    def _translate(self, kernel: Any, grid: Any, stream: int, values: Any) -> Launch:
        facts = kernel.metadata
        if facts.num_ctas > 1:
            raise CannotCheckError("it is launched in clusters")
        if any(getattr(facts, "tensordesc_meta", None) or ()):
            raise CannotCheckError("it takes tensor maps")
        if facts.global_scratch_size or facts.profile_scratch_size:
            raise CannotCheckError("it takes scratch memory from Triton's allocator")
        flat = [
            part
            for (name, kind), value in zip(kernel.src.signature.items(), values, strict=False)
            for part in _flattened(str(name), kind, value)
        ]
        arguments = [self._argument(*part) for part in flat]
        if OURS not in vars(kernel):
            setattr(kernel, OURS, _code(kernel, flat))
        has_bare_pointers = _makes_pointers(kernel) or any(
            kind[0] == "*" and isinstance(value, int) for _, kind, value in flat
        )
        return Launch(
            getattr(kernel, OURS),
            kernel.name,
            grid,
            (WARP * facts.num_warps,),
            facts.shared,
            [*arguments, b"", b""],  # the two kinds of scratch memory
            self.session.owners.exposed() if has_bare_pointers else (),
            facts.launch_cooperative_grid,
        )

    def _argument(self, name: str, kind: str, value: Any) -> bytes | Array:
        if kind[0] != "*":
            with np.errstate(all="ignore"):
                return bytes(np.array(value).astype(_dtypes.resolve(SCALARS[kind][0])).tobytes())
        if value is None or isinstance(value, int):
            return (value or 0).to_bytes(8, "little")
        if isinstance(value, triton.runtime.jit.TensorWrapper):
            value = value.base
        if array := self.session.describe(value):
            return array
        if not self.session.is_gpu:
            raise ValueError(
                f"Pointer argument ({name}) cannot be accessed from Triton (cpu tensor?)"
            )
        raise CannotCheckError(f"its argument {name} is no tensor that pycumem can describe")


def _run_once(call: Callable[[], object], quantiles: tuple[float, ...]) -> list[float]:
    """A checked kernel's time says nothing. So all tie, and the first that can run is chosen."""
    __tracebackhide__ = True
    call()
    return [1.0] * len(quantiles)


def _flattened(name: str, kind: Any, value: Any) -> Iterator[tuple[str, str, Any]]:
    """The parameters in the PTX that one of Python's becomes."""
    if isinstance(kind, tuple):
        for index, (inner, item) in enumerate(zip(kind, value, strict=True)):
            field = f".{value._fields[index]}" if hasattr(value, "_fields") else f"[{index}]"
            yield from _flattened(name + field, inner, item)
    elif kind.startswith("tensordesc"):
        yield name, "*" + re.split(r"[<[]", kind)[1], value.base
        yield from ((name, "i64", number) for number in (*value.shape, *value.strides))
        yield name, "i1", value.padding == "nan"
        yield from ((name, "i32", number) for number in value.shape)
        yield from ((name, "i64", number) for number in value.strides)
    elif kind != "constexpr":
        yield name, kind, value


def _makes_pointers(kernel: Any) -> bool:
    """Whether it turns numbers into pointers, as from a table of addresses."""
    text = kernel.asm.get("ttir") or kernel.asm["ttgir"]
    return "tt.int_to_ptr" in text or "!tt.ptr<!tt.ptr" in text


def _code(kernel: Any, flat: list[tuple[str, str, Any]]) -> Code:
    makes_pointers = _makes_pointers(kernel)

    def c_type(kind: str) -> str:
        if makes_pointers and kind in ("i64", "u64"):
            return POINTER_OR_NUMBER
        return SCALARS.get(kind.lstrip("*k"), BYTE)[1] + "*" * (kind[0] == "*")

    types = ", ".join([*(c_type(kind) for _, kind, _ in flat), "void*", "void*"])
    names = tuple(name for name, _, _ in flat)
    ptx, texts = sources.with_python_files(_at_users_lines(kernel.asm["ptx"]), _is_users)
    return Code(
        ptx, Dialect.TRITON, texts, Signature(kernel.name, kernel.name, names, f"({types})")
    )


def _is_users(file: str) -> bool:
    return not file.startswith(HOME)


def _at_users_lines(ptx: str) -> str:
    """Code of tl.sum and its like is at Triton's own lines. Only a comment names its callers.

    And a newer Triton counts the lines of an access's inline assembly as if they were the user's.
    """
    ptx = ASSEMBLY.sub(lambda match: re.sub(r"(?m)^\s*\.loc\s.*\n", "", match[0]), ptx)
    files = {number: file for number, file in sources.files_in(ptx).items() if _is_users(file)}
    numbers = {os.path.basename(file): number for number, file in files.items()}

    def move(match: re.Match[str]) -> str:
        callers = re.findall(r"@\[ (.+?):(\d+):(\d+)", match[3]) if match[2] not in files else []
        places = (
            f"{numbers[file]} {line} {column}" for file, line, column in callers if file in numbers
        )
        return next((match[1] + place for place in places), match[0])

    return INLINED.sub(move, ptx)


def _resource(kernel: Any, name: str) -> int:
    """What Triton would have learnt from loading the kernel."""
    if name not in ("n_regs", "n_spills", "n_max_threads"):
        raise AttributeError(f"'CompiledKernel' object has no attribute {name!r}")
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = dict(re.findall(r"(REG|STACK):(\d+)", subprocess.check_output(command, text=True)))
    kernel.n_regs, kernel.n_spills = int(usage["REG"]), int(usage["STACK"]) // 4
    kernel.n_max_threads = WARP * kernel.metadata.num_warps
    return int(vars(kernel)[name])
