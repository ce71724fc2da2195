"""What Triton is told about the device while its kernels are checked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import triton
from triton.backends.nvidia import driver as nvidia

from pycumem.adapters import cpu_model
from pycumem.adapters.session import Session


def make(session: Session, target: Callable[[], Any]) -> Any:
    """`target` gives the one to build for, or None for the GPU's own."""
    return _OnGpu(target) if session.is_gpu else _OnCpu(session, target)


class _OnGpu:
    """Triton's own driver, but for the target. That driver is started only once it is needed."""

    def __init__(self, target: Callable[[], Any]):
        self._target = target
        self._own = triton.runtime.driver._active

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own or triton.runtime.driver.default, name)

    def get_current_target(self) -> Any:
        return self._target() or self.__getattr__("get_current_target")()


class _OnCpu:
    def __init__(self, session: Session, target: Callable[[], Any]):
        self._session = session
        self.get_current_target = target
        self.utils = self

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise cpu_model.refusal(f"triton.runtime.driver.active.{name}")

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return self._session.capability

    def get_device_properties(self, device: object) -> dict[str, int]:
        return {
            "max_shared_mem": self._session.sizes.shared_bytes,
            "max_num_regs": cpu_model.REGISTERS,
            "multiprocessor_count": self._session.sizes.multiprocessors,
            "warpSize": cpu_model.WARP,
        }

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def map_python_to_cpp_type(self, kind: str) -> str:
        return str(nvidia.ty_to_cpp(kind))

    def set_printf_fifo_size(self, size: int) -> None:
        """The checker has its own room for what kernels print."""
