"""What all adapters share while kernels are being checked, and their way into the core."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pycumem import _core, _targets
from pycumem.adapters.cpu_model import Sizes
from pycumem.adapters.entry import Array, CannotCheckError, Code, Launch, here
from pycumem.adapters.owners import Owners
from pycumem.adapters.patches import Patches
from pycumem.errors import CompileError, CudaError, Error, UnsupportedError, UsageError
from pycumem.records import Gap


class _Block:
    """One `checking`, with what its device has loaded."""

    def __init__(self, device: _core.Device):
        self.device = device
        self.modules: weakref.WeakKeyDictionary[Code, _core.Module | str] = (
            weakref.WeakKeyDictionary()  # or why it was refused
        )
        self.refusals: weakref.WeakKeyDictionary[Code, dict[str, str]] = (
            weakref.WeakKeyDictionary()  # by symbol
        )
        self.notes: dict[object, Any] = {}


class Session:
    """It lasts from the outermost block's start to its end. The innermost gets the findings."""

    def __init__(self, device: _core.Device):
        self.is_gpu = device.kind == "cuda"
        self.ordinal = int(device.name.partition(":")[2] or 0)
        self.capability = min(device.capability, divmod(_targets.NEWEST, 10))  # to build for
        self.sizes = Sizes(*device._sizes)
        self.patches = Patches()
        self.describers: list[Callable[[object], Array | None]] = []
        self.tensors: Any = None  # PyTorch's adapter, for that of its extensions
        self.owners = Owners()
        self.launches = 0  # that were checked
        self.after_launch: Callable[[], None] = lambda: None
        self._blocks = [_Block(device)]
        self._lasting_gaps: list[str] = []
        self._thread = threading.local()

    @property
    def device(self) -> _core.Device:
        return self._blocks[-1].device

    @property
    def notes(self) -> dict[object, Any]:
        """For whatever an adapter keeps until the innermost block ends."""
        return self._blocks[-1].notes

    def push(self, device: _core.Device) -> None:
        self._blocks.append(_Block(device))
        for message in self._lasting_gaps:
            self.gap(None, message)

    def pop(self, device: _core.Device) -> bool:
        """True if that has ended the session."""
        if len(self._blocks) > 1:
            self._blocks = [block for block in self._blocks if block.device is not device]
            return False
        self.patches.undo()
        self.owners.clear()
        return True

    def gap(self, kernel: str | None, message: str) -> None:
        if self.device.check and Gap(kernel, message) not in self.device.gaps:
            self.device.gaps.append(Gap(kernel, message))

    def lasting_gap(self, message: str) -> None:
        """One that holds for later blocks as well."""
        self._lasting_gaps.append(message)
        self.gap(None, message)

    def expect_version(self, package: str, version: str, known: Sequence[str]) -> None:
        """An adapter leans on its library's insides, so a version that it has not met is told."""
        if ".".join(version.split(".")[:2]) not in known:
            self.lasting_gap(
                f"pycumem knows {package} {', '.join(known)}, and this is {version}: some of its "
                "launches may have gone unseen."
            )

    def describe(self, value: object) -> Array | None:
        """One library's kernel may be given another's array."""
        return next(filter(None, (describe(value) for describe in self.describers)), None)

    @property
    def is_exposing(self) -> bool:
        """Whether an array's address that is taken now may reach a kernel as a bare number."""
        return not vars(self._thread).get("is_launching")

    @contextlib.contextmanager
    def not_exposing(self) -> Iterator[None]:
        """A library takes the addresses of a launch's arguments, which are described anyway."""
        outer, self._thread.is_launching = not self.is_exposing, True
        try:
            yield
        finally:
            self._thread.is_launching = outer

    def _is_usable(self, stream: int, ordinal: int) -> bool:
        """Whether the device may be called now. If so, it hears of the blanks that have ended."""
        if self.device.closed or ordinal != self.ordinal:
            return False
        if self.is_gpu and self.device._guest_is_captured(stream):
            return False
        while self.owners.ended_blanks:
            address = self.owners.ended_blanks.popleft()
            for block in self._blocks:
                block.device._guest_unblank(address)
        return True

    def blank(self, owner: object, start: int, size: int, stream: int, ordinal: int) -> None:
        """The library has allocated this memory for `owner`, and left it unwritten."""
        if size and self.device.check and self._is_usable(stream, ordinal):
            self.device._guest_blank(start, size, stream)
            self.owners.add_blank(owner, start)

    def download(self, array: Array, stream: int, ordinal: int) -> None:
        """The library copies this array to the host."""
        __tracebackhide__ = True
        if self._is_usable(stream, ordinal):
            self.device._guest_download(array, stream, here())

    def launch(
        self,
        name: str,
        translate: Callable[[], Launch],
        natively: Callable[[], object],
        stream: int,
        ordinal: int,
    ) -> _core.Module | None:
        """Runs a kernel under the checker, and gives its module. One that cannot be checked is a
        gap, and runs `natively` on a GPU, or else as it was written."""
        __tracebackhide__ = True
        if self.is_gpu and (self.device.closed or not self.device.check):
            natively()
            return None
        launch = None
        try:
            if not self._is_usable(stream, ordinal):
                elsewhere = f"it ran on another GPU than {self.device.name}"
                is_captured = ordinal == self.ordinal
                raise CannotCheckError("it was captured in a graph" if is_captured else elsewhere)
            module = self._run_checked(launch := translate(), stream)
            self.launches += 1
            self.after_launch()
            return module
        except CannotCheckError as refusal:
            reason = str(refusal)
        if self.is_gpu:
            natively()
            plain = None
        else:
            plain = self.run_plain(name, launch, reason)
        self.unchecked(name, reason)
        return plain

    def unchecked(self, name: str, reason: str) -> None:
        self.gap(name, f"{name} ran unchecked: {reason.rstrip('.')}.")

    def run_plain(self, name: str, launch: Launch | None, reason: str = "") -> _core.Module:
        """On the CPU device, with no checks."""
        __tracebackhide__ = True
        try:
            if launch:
                return self._run(launch, 0, is_plain=True)
        except (CannotCheckError, UnsupportedError, CompileError) as error:
            reason = str(error)
        raise UnsupportedError(f"{name} cannot run without a GPU: {reason}")

    def _run_checked(self, launch: Launch, stream: int) -> _core.Module:
        """On a GPU, a launch that the core refuses is left to the library, and to its errors."""
        __tracebackhide__ = True
        refusals = self._blocks[-1].refusals.setdefault(launch.code, {})
        if launch.symbol in refusals:
            raise CannotCheckError(refusals[launch.symbol])
        try:
            return self._run(launch, stream, is_plain=False)
        except (UnsupportedError, CompileError) as error:
            refusals[launch.symbol] = _reason(error)
            raise CannotCheckError(_reason(error)) from None
        except (CudaError, UsageError) as error:
            if not self.is_gpu or getattr(error, "sticky", False):
                raise
            raise CannotCheckError(_reason(error)) from None

    def module(self, code: Code) -> _core.Module:
        modules = self._blocks[-1].modules
        if code not in modules:
            try:
                modules[code] = self.device._guest_load(
                    code.ptx, code.dialect, code.sources, code.signature, code.locate
                )
            except (UnsupportedError, CompileError) as error:
                modules[code] = _reason(error)
        if isinstance(module := modules[code], str):
            raise CannotCheckError(module)
        return module

    def kernel(self, code: Code, symbol: str) -> Any:
        try:
            return self.module(code)[symbol]
        except KeyError:
            raise CannotCheckError("it is missing from its module, as built for checking") from None

    def _run(self, launch: Launch, stream: int, is_plain: bool) -> _core.Module:
        __tracebackhide__ = True
        kernel = self.kernel(launch.code, launch.symbol)
        given = [(each, n) for n, each in enumerate(launch.arguments, 1) if isinstance(each, Array)]
        values = (
            each.pointer.to_bytes(8, "little") if isinstance(each, Array) else each
            for each in launch.arguments
        )
        shaped = kernel[tuple(launch.grid), tuple(launch.block), launch.shared_bytes]
        arrays = (*given, *((other, 0) for other in launch.others))
        shaped._as_guest(tuple(values), arrays, stream, here(), launch.is_cooperative, is_plain)
        return self.module(launch.code)


def _reason(error: Error) -> str:
    """The rest of a message quotes PTX, or gives advice for pycumem's own kernels."""
    return str(error).partition("\n")[0]
