"""numba-cuda's driver and context, where there is no GPU. Device memory is the host's."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import time
from typing import Any, NoReturn

import numpy as np
from cuda.core import _program
from numba.cuda import dispatcher
from numba.cuda.cudadrv import devices, driver

from pycumem.adapters import cpu_model
from pycumem.adapters.session import Session

ALIGNMENT = 256
FORALL_THREADS = 256
ANY_VERSION = (99, 0, 0)
RELEASING = (
    "cuMemFree", "cuMemFreeHost", "cuMemHostUnregister", "cuStreamDestroy", "cuEventDestroy",
    "cuLibraryUnload",
)  # fmt: skip


def install(session: Session) -> None:
    patches, context = session.patches, _Context(session)
    patches.set(driver, "driver", _Driver(context.device, driver.driver))
    patches.set(devices._Runtime, "ensure_context", lambda _: contextlib.nullcontext())
    patches.set(devices._Runtime, "get_or_create_context", context.select)
    patches.set(devices._Runtime, "reset", lambda _: None)
    patches.set(devices._DeviceList, "lst", [context.device])
    patches.set(devices._DeviceList, "current", context.device)
    patches.set(driver, "_to_core_stream", lambda stream: stream)
    patches.set(dispatcher._Kernel, "bind", lambda _: None)
    patches.set(dispatcher.CUDACache, "load_overload", lambda *_: None)
    patches.set(dispatcher.CUDACache, "save_overload", lambda *_: None)
    patches.set(
        dispatcher.ForAll,
        "_compute_thread_per_block",
        lambda launch, _: launch.thread_per_block or FORALL_THREADS,
    )
    patches.set(_program, "driver_version", lambda: ANY_VERSION)  # asked before compiling CUDA C
    # A launch's configuration is cached with its stream.
    dispatcher.CUDADispatcher.configure.cache_clear()
    patches.on_undo(dispatcher.CUDADispatcher.configure.cache_clear)


class _Partial:
    """What it lacks is refused by name."""

    title = ""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise cpu_model.refusal(f"{self.title}.{name}")


class _Driver(_Partial):
    """Every call finishes its work, so streams and events have nothing to wait for."""

    title = "Numba's call of driver"
    is_available = True

    def __init__(self, device: _Device, real: Any):
        for name in RELEASING:  # what was made on a real GPU before the block may die inside it
            vars(self)[name] = functools.partial(_call_by_name, real, name)
        self.get_device = lambda number=0: device
        times: dict[int, float] = {}
        for name in ("HtoD", "DtoH", "DtoD"):
            vars(self)[f"cuMemcpy{name}"] = vars(self)[f"cuMemcpy{name}Async"] = _copy
        for name in ("StreamSynchronize", "StreamWaitEvent", "EventSynchronize", "EventQuery"):
            vars(self)[f"cu{name}"] = lambda *_: None
        self.cuMemsetD8 = self.cuMemsetD8Async = _set
        self.cuEventRecord = lambda event, _: times.update({event: time.perf_counter()})
        self.cuEventElapsedTime = lambda start, end: 1000 * (times[end] - times[start])


def _call_by_name(real: Any, name: str, *args: object) -> Any:
    return getattr(real, name)(*args)


def _copy(target: Any, source: Any, size: int, *_: object) -> None:
    ctypes.memmove(int(target), int(source), size)


def _set(target: Any, byte: int, size: int, *_: object) -> None:
    ctypes.memset(int(target), byte, size)


class _Device(_Partial):
    title = "Numba's device"

    def __init__(self, session: Session):
        sizes = session.sizes
        vars(self).update(
            id=0,
            name=session.device.model,
            compute_capability=session.capability,
            supports_float16=True,
            supports_bfloat16=True,
            supports_fp8=False,
            WARP_SIZE=cpu_model.WARP,
            MULTIPROCESSOR_COUNT=sizes.multiprocessors,
            MAX_THREADS_PER_BLOCK=cpu_model.BLOCK_THREADS,
            MAX_THREADS_PER_MULTIPROCESSOR=sizes.threads_per_multiprocessor,
            MAX_SHARED_MEMORY_PER_BLOCK=cpu_model.SHARED_WITHOUT_OPT_IN,
            MAX_BLOCK_DIM_X=cpu_model.BLOCK_THREADS,
            MAX_BLOCK_DIM_Y=cpu_model.BLOCK_THREADS,
            MAX_BLOCK_DIM_Z=64,
            MAX_GRID_DIM_X=2**31 - 1,
            MAX_GRID_DIM_Y=65535,
            MAX_GRID_DIM_Z=65535,
        )

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass


class _Shared(driver.mviewbuf.MemAlloc):  # type: ignore[misc]
    """Mapped or managed memory, which NumPy takes as a buffer."""

    def __init__(self, memory: Any):
        self._memory = memory
        self._bufptr_, self._buflen_ = memory.device_pointer_value, memory.size

    def __getattr__(self, name: str) -> Any:
        return getattr(self._memory, name)


class _Context(_Partial):
    title = "Numba's call of context"

    def __init__(self, session: Session):
        self._session = session
        self._handles = 2  # after those of the default streams
        self.device = _Device(session)

    def select(self, number: Any) -> _Context:
        if number is not None and int(number):
            raise cpu_model.refusal(f"Numba's device {number}")
        return self

    def _allocate(self, size: int) -> Any:
        room = np.empty(size + ALIGNMENT, np.uint8)
        return room[-room.ctypes.data % ALIGNMENT :][:size]

    def memalloc(self, size: int) -> Any:
        memory = self._allocate(size)
        return self.mempin(memory, memory.ctypes.data, size)

    def memhostalloc(self, size: int, mapped: bool = False, **_: bool) -> Any:
        return _Shared(self.memalloc(size)) if mapped else self._allocate(size)

    def memallocmanaged(self, size: int, **_: bool) -> Any:
        return _Shared(self.memalloc(size))

    def mempin(self, owner: Any, pointer: int, size: int, mapped: bool = False) -> Any:
        memory = driver.MemoryPointer(self, driver.binding.CUdeviceptr(pointer), size)
        memory.memory = owner
        return memory

    def _new_handle(self) -> int:
        self._handles += 1
        return self._handles

    def create_external_stream(self, handle: int) -> Any:
        return driver.Stream(driver.binding.CUstream(handle), external=True)

    def get_default_stream(self) -> Any:
        return driver.Stream(driver.binding.CUstream(0))

    get_legacy_default_stream = get_per_thread_default_stream = get_default_stream

    def create_stream(self) -> Any:
        return driver.Stream(driver.binding.CUstream(self._new_handle()))

    def create_event(self, timing: bool = True) -> Any:
        return driver.Event(self._new_handle())

    def get_memory_info(self) -> Any:
        return driver.MemoryInfo(*self._session.device.mem_info())

    def synchronize(self) -> None:
        pass

    def defer_cleanup(self) -> Any:
        return contextlib.nullcontext()
