"""PyTorch's tensors: where they are, which of them are unwritten, and their copies to the host.

A dispatch mode sees each of PyTorch's own operations, also those of C++ and of a backward pass. It
is on the thread that imported PyTorch or began the block, whichever came last.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from pycumem import _dtypes
from pycumem.adapters import entry, torch_cpu
from pycumem.adapters.owners import Owners
from pycumem.adapters.session import Session
from pycumem.adapters.torch_cpu import tensors_in

VERSIONS = ("2.11", "2.14", "2.16")
ALLOCATING = {
    "empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided",
}  # fmt: skip
READING_ONE = {"_local_scalar_dense", "item"}
MOVING = {"_to_copy", "to"}
BUILT_IN = {"aten", "prim", "prims", "profiler", "c10d", "_c10d_functional", "quantized"}
Key = torch._C.DispatchKey
_address = torch._C.StorageBase.data_ptr


def install(session: Session) -> None:
    session.expect_version("PyTorch", torch.__version__, VERSIONS)
    tensors = session.tensors = Tensors(session)
    session.describers.append(tensors.describe)
    session.patches.wrap(torch.Tensor, "data_ptr", tensors.data_ptr)
    session.patches.wrap(torch.UntypedStorage, "data_ptr", tensors.storage_data_ptr)
    session.patches.wrap(torch.UntypedStorage, "resize_", tensors.resize)
    operations = _Operations(tensors).__enter__()
    session.patches.on_undo(functools.partial(_leave, operations))


def _leave(mode: Any) -> None:
    """Modes that the user has entered since then stay."""
    above = []
    while mode in torch.utils._python_dispatch._get_current_dispatch_mode_stack():
        if (top := torch.utils._python_dispatch._get_current_dispatch_mode()) is mode:
            mode.__exit__(None, None, None)
        else:
            above.append(torch._C._pop_torch_dispatch_stack(getattr(top, "_mode_key", None)))
    for other in reversed(above):
        torch._C._push_on_torch_dispatch_stack(other)


@functools.cache
def _numpy_dtype(dtype: Any) -> np.dtype[Any]:
    with contextlib.suppress(TypeError):
        return _dtypes.resolve(str(dtype).removeprefix("torch."))
    return np.dtype(f"u{dtype.itemsize}")


def _whole(storage: Any) -> entry.Array:
    return entry.array(_address(storage), (storage.nbytes(),), None, np.dtype("u1"))


class Tensors:
    """Tells the session of tensors: where they are, and when they are made, copied or exposed."""

    def __init__(self, session: Session):
        self.session = session
        self.stand_in = None if session.is_gpu else torch_cpu.StandIn(session)
        self.thread = threading.local()

    def storage(self, tensor: Any) -> Any:
        """That of an ordinary tensor on the device; else None."""
        with torch._C.DisableTorchFunction():
            storage = torch_cpu.plain_storage(tensor)
            is_there = self.stand_in.holds(storage) if self.stand_in else tensor.is_cuda
        return storage if is_there else None

    def is_on_host(self, tensor: Any) -> bool:
        if self.stand_in and self.stand_in.is_sending_to_gpu:
            return False
        with torch._C.DisableTorchFunction():
            return bool(tensor.is_cpu) and self.storage(tensor) is None

    def _array(self, tensor: Any) -> entry.Array:
        with torch._C.DisableTorchFunction():
            strides = tuple(step * tensor.itemsize for step in tensor.stride())
            pointer = torch._C.TensorBase.data_ptr(tensor)
            return entry.array(pointer, tuple(tensor.shape), strides, _numpy_dtype(tensor.dtype))

    def describe(self, value: object) -> entry.Array | None:
        if not isinstance(value, torch.Tensor):
            return None
        is_pinned = self.stand_in.is_pinned if self.stand_in else torch.Tensor.is_pinned
        return self._array(value) if self.storage(value) is not None or is_pinned(value) else None

    def _place(self, tensor: Any) -> tuple[int, int]:
        """The current stream of its GPU, and that GPU's number."""
        if self.stand_in:
            return 0, 0
        return torch._C._cuda_getCurrentRawStream(tensor.device.index), tensor.device.index

    def download(self, tensor: Any) -> None:
        __tracebackhide__ = True
        if self.session.owners.is_blank(self.storage(tensor)):
            self.session.download(self._array(tensor)._replace(name="tensor"), *self._place(tensor))

    def blank(self, tensor: Any) -> None:
        if (storage := self.storage(tensor)) is not None:
            self.session.blank(storage, _address(storage), storage.nbytes(), *self._place(tensor))

    def expose(self, tensor: Any, owners: Owners) -> None:
        if (storage := self.storage(tensor)) is not None:
            owners.expose(storage, self._array(tensor)._replace(site=entry.here()), _whole(storage))

    def data_ptr(self, original: Callable[[Any], int], tensor: Any) -> int:
        if self.session.is_exposing:
            self.expose(tensor, self.session.owners)
        return original(tensor)

    def storage_data_ptr(self, original: Callable[[Any], int], storage: Any) -> int:
        is_there = self.stand_in.holds(storage) if self.stand_in else storage.is_cuda
        if is_there and self.session.is_exposing:
            whole = _whole(storage)._replace(site=entry.here())
            self.session.owners.expose(storage, whole, whole)
        return original(storage)

    def resize(self, original: Callable[..., Any], storage: Any, size: int) -> Any:
        self.session.owners.drop(storage)
        return original(storage, size)

    @property
    def in_reach(self) -> Owners | None:
        """During a call of C++ that may launch kernels, the tensors that it has."""
        return vars(self.thread).get("in_reach")

    @contextlib.contextmanager
    def calling(self, arguments: Any) -> Iterator[None]:
        __tracebackhide__ = True
        outer, self.thread.in_reach = self.in_reach, Owners()
        try:
            for tensor in tensors_in(arguments):
                self.expose(tensor, self.thread.in_reach)
            yield
        finally:
            self.thread.in_reach.clear()
            self.thread.in_reach = outer
            if error := vars(self.thread).pop("error", None):
                raise error

    def raise_later(self, error: BaseException) -> bool:
        """When that call returns. False if there is none."""
        if self.in_reach:
            vars(self.thread).setdefault("error", error)
        return bool(self.in_reach)


class _Operations(TorchDispatchMode):  # type: ignore[misc]
    """The dispatch mode."""

    supports_higher_order_operators = True

    def __init__(self, tensors: Tensors):
        super().__init__()
        self.tensors = tensors

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Asking for that would import all of torch.compile."""
        return False

    def __torch_dispatch__(self, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        kwargs = kwargs or {}
        if not isinstance(operation, torch._ops.OpOverload):
            return operation(*args, **kwargs)
        tensors = self.tensors
        changed = [(each, _address(each)) for each in self._targets(operation, args, kwargs)]
        with torch._C.DisableTorchFunction():
            result = self._call(operation, args, kwargs)
        if tensors.stand_in:
            tensors.stand_in.follow([*tensors_in((args, kwargs))], [*tensors_in(result)])
        if operation.namespace == "aten":
            self._note(operation._opname, args, result, changed)
        if in_reach := tensors.in_reach:
            for tensor in tensors_in(result):
                tensors.expose(tensor, in_reach)
        return result

    def _targets(self, operation: Any, args: Any, kwargs: Any) -> Iterator[Any]:
        """The storages that it may write."""
        for index, name in _written_arguments(operation):
            for tensor in tensors_in(args[index] if index < len(args) else kwargs.get(name)):
                if (storage := self.tensors.storage(tensor)) is not None:
                    yield storage

    def _call(self, operation: Any, args: Any, kwargs: Any) -> Any:
        """An operator of the user's may allocate and launch, so the modes stay on inside it."""
        __tracebackhide__ = True
        tensors = self.tensors
        if (
            tensors.stand_in
            and operation in torch_cpu.SUMMED_IN_HALVES
            and tensors.storage(args[0]) is not None
        ):
            return torch_cpu.in_single_precision(operation, args, kwargs)
        given = [] if operation.namespace in BUILT_IN else [*tensors_in((args, kwargs))]
        is_plain = all(torch_cpu.plain_storage(each) is not None for each in given)
        if not is_plain or all(tensors.storage(each) is None for each in given):
            return operation(*args, **kwargs)
        has_own = not tensors.stand_in or operation.has_kernel_for_dispatch_key(Key.CUDA)
        inside = tensors.stand_in.resumed() if tensors.stand_in else contextlib.nullcontext()
        with torch._C._EnableTorchFunction(), tensors.calling(given), self, inside:
            backend = torch._C.DispatchKeySet(Key.CUDA if has_own else Key.CPU)
            return operation.redispatch(backend, *args, **kwargs)

    def _note(self, name: str, args: Any, result: Any, changed: list[tuple[Any, int]]) -> None:
        __tracebackhide__ = True
        tensors = self.tensors
        for storage, address in changed:
            tensors.session.owners.end_blank(storage)
            if _address(storage) != address:
                tensors.session.owners.drop(storage)
        if name in ALLOCATING and not changed:
            tensors.blank(result)
        elif name in READING_ONE or (name in MOVING and tensors.is_on_host(result)):
            tensors.download(args[0])
        elif name == "copy_" and isinstance(args[1], torch.Tensor) and tensors.is_on_host(result):
            tensors.download(args[1])


@functools.cache
def _written_arguments(operation: Any) -> list[tuple[int, str]]:
    """Operations that only change a tensor's shape, or tell the allocator of a use, write none."""
    is_resizing = operation._opname.startswith("resize")
    if operation._opname == "record_stream" or (
        torch.Tag.inplace_view in operation.tags and not is_resizing
    ):
        return []
    arguments = enumerate(operation._schema.arguments)
    return [(i, each.name) for i, each in arguments if each.alias_info and each.alias_info.is_write]
