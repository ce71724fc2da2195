"""PyTorch's device="cuda", where there is no GPU.

A tensor on that device is an ordinary one on the CPU, whose storage is on a list. So PyTorch
computes with it and differentiates it as ever, and its own code sees only the CPU. A function mode
shows the user's code the pretence. The mode of torch.py passes it on from inputs to results.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import torch
import torch.utils._device
import torch.utils.checkpoint
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from pycumem.adapters import torch_cuda
from pycumem.adapters.session import Session

Tensor = torch.Tensor
GPU = torch.device("cuda", 0)
# What the device's tensors answer, by the function that asks.
ANSWERS = {
    Tensor.is_cuda.__get__: True,
    Tensor.is_cpu.__get__: False,
    Tensor.device.__get__: GPU,
    Tensor.get_device: 0,
}
UNSEEN_BY_DISPATCH = {Tensor.new, Tensor.new_tensor, Tensor.__deepcopy__}
SHARING = {torch.as_tensor, torch.asarray}
# On the CPU these keep a running sum in 16 bits, and so are ten times less exact than on a GPU.
SUMMED_IN_HALVES = {
    torch.ops.aten.native_layer_norm_backward.default,
    torch.ops.aten.embedding_dense_backward.default,
}
HALVES = (torch.float16, torch.bfloat16)


def in_single_precision(operation: Any, args: Any, kwargs: Any) -> Any:
    """A test holds its kernel to PyTorch's result, with a tolerance that suits a GPU's."""
    dtypes = {each.dtype for each in args if isinstance(each, Tensor) and each.is_floating_point()}
    if len(dtypes) != 1 or (dtype := dtypes.pop()) not in HALVES:
        return operation(*args, **kwargs)
    wide = tree_map_only(Tensor, lambda each: each.float() if each.dtype == dtype else each, args)
    return tree_map_only(Tensor, lambda each: each.to(dtype), operation(*wide, **kwargs))


def tensors_in(values: Any) -> Iterator[Any]:
    if isinstance(values, torch.Tensor):
        yield values
    elif isinstance(values, list | tuple | dict):
        for value in values.values() if isinstance(values, dict) else values:
            yield from tensors_in(value)


def plain_storage(tensor: Any) -> Any:
    """None for a sparse or a nested tensor, or a subclass that handles operations itself."""
    if type(tensor).__torch_dispatch__ is not torch._C._disabled_torch_dispatch_impl:
        return None
    if not torch._C._has_storage(tensor) or tensor.is_nested or tensor.is_meta:
        return None
    try:
        return tensor.untyped_storage()
    except NotImplementedError:  # inside vmap, for one
        return None


class _Whereabouts(threading.local):
    destination: bool | None = None  # whether results go to the GPU, if the call has said so
    is_around_gpu = False  # whether the call's tensors are there, or in a backward pass the last


class StandIn(TorchFunctionMode):  # type: ignore[misc]
    """The function mode, with the list of the storages that count as being on the GPU."""

    # A tensor that one block has put on the device is there in the next.
    _storages: ClassVar[weakref.WeakSet[Any]] = weakref.WeakSet()
    _pinned: ClassVar[weakref.WeakSet[Any]] = weakref.WeakSet()

    def __init__(self, session: Session):
        super().__init__()
        self._thread = _Whereabouts()
        self._handlers: dict[Any, Callable[..., Any]] = {
            Tensor.cuda: self._cuda,
            Tensor.cpu: functools.partial(self._move, is_to_gpu=False),
            Tensor.to: self._to,
            Tensor.type_as: self._to,
            Tensor.tolist: lambda tensor: self._move(tensor, is_to_gpu=False).tolist(),
            Tensor.numpy: self._numpy,
            Tensor.__array__: lambda tensor, *args: self._numpy(tensor).__array__(*args),
            Tensor.pin_memory: lambda tensor, *_: self._pin(tensor.clone()),
            Tensor.is_pinned: lambda tensor, *_: self.is_pinned(tensor),
        }
        torch_cuda.install(session)
        session.patches.wrap(torch.autograd, "_engine_run_backward", self._backward)
        session.patches.wrap(torch.serialization, "location_tag", self._location)
        session.patches.wrap(torch.serialization, "default_restore_location", self._restore)
        session.patches.wrap(torch.utils.checkpoint._CheckpointFrame, "__init__", _checkpoint)
        session.patches.on_undo(self.__enter__()._leave)

    def _leave(self) -> None:
        """Modes that the user has entered since then stay."""
        modes = [torch._C._pop_torch_function_stack() for _ in range(_depth())]
        for mode in reversed(modes):
            if mode is not self:
                torch._C._push_on_torch_function_stack(mode)

    def holds(self, storage: Any) -> bool:
        return storage is not None and storage in self._storages

    def is_pinned(self, tensor: Any) -> bool:
        return (storage := plain_storage(tensor)) is not None and storage in self._pinned

    def _pin(self, tensor: Any) -> Any:
        self._pinned.add(tensor.untyped_storage())
        return tensor

    def _has(self, tensor: Any) -> bool:
        return isinstance(tensor, Tensor) and self.holds(plain_storage(tensor))

    def _put(self, tensor: Any, is_on_gpu: bool) -> Any:
        if isinstance(tensor, Tensor) and (storage := plain_storage(tensor)) is not None:
            (self._storages.add if is_on_gpu else self._storages.discard)(storage)
        return tensor

    def _location(self, original: Callable[[Any], str], storage: Any) -> str:
        is_there = self.holds(getattr(storage, "_untyped_storage", storage))
        return str(GPU) if is_there else original(storage)

    def _restore(self, original: Callable[[Any, str], Any], storage: Any, location: str) -> Any:
        if not (location.startswith("cuda") and torch_cuda.is_gpu(location)):
            return original(storage, location)
        self._storages.add(storage)
        return storage

    @property
    def is_sending_to_gpu(self) -> bool:
        return bool(self._thread.destination)

    def follow(self, inputs: list[Any], results: list[Any]) -> None:
        """An operation's new results are where it was told to put them, or where its inputs are.
        One that has neither is a step of something larger."""
        thread = self._thread
        with torch._C.DisableTorchFunction():
            is_on_gpu = any(map(self._has, inputs)) if inputs else thread.is_around_gpu
            if torch._C._current_graph_task_id() != -1:
                thread.is_around_gpu = is_on_gpu
            if thread.destination is not None:
                is_on_gpu = thread.destination
            old = {id(storage): storage for storage in map(plain_storage, inputs)}
            for result in results if is_on_gpu else ():
                if id(plain_storage(result)) not in old:
                    self._put(result, True)

    @contextlib.contextmanager
    def _meanwhile(self, **state: bool | None) -> Iterator[None]:
        outer = {name: getattr(self._thread, name) for name in state}
        vars(self._thread).update(state)
        try:
            yield
        finally:
            vars(self._thread).update(outer)

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        """A mode is off while it handles a call, and that call may come back to the user's code."""
        with self, self._meanwhile(destination=None):
            yield

    def _backward(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with self.resumed():
            return original(*args, **kwargs)

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        kwargs = kwargs or {}
        if function in ANSWERS and self._has(args[0]):
            return ANSWERS[function]
        if handler := self._handlers.get(function):
            return handler(*args, **kwargs)
        if kwargs.get("pin_memory"):
            return self._pin(function(*args, **{**kwargs, "pin_memory": False}))
        device = kwargs.get("device")
        if device is None and function in torch.utils._device._device_constructors():
            device = torch.utils._device.CURRENT_DEVICE
        if device is not None and function is not torch._C._nn._parse_to:
            return self._make(function, args, kwargs, device)
        if function in UNSEEN_BY_DISPATCH and self._has(args[0]):
            with self._meanwhile(destination=True):
                return self._put(function(*args, **kwargs), True)
        with self._meanwhile(is_around_gpu=any(map(self._has, tensors_in((args, kwargs))))):
            return function(*args, **kwargs)

    def _make(self, function: Any, args: Any, kwargs: Any, device: Any) -> Any:
        is_for_gpu = torch_cuda.is_gpu(device)
        with self._meanwhile(destination=is_for_gpu):
            result = function(*args, **{**kwargs, "device": "cpu" if is_for_gpu else device})
        if function in SHARING and self._has(result) != is_for_gpu:
            return self._move(result, is_to_gpu=is_for_gpu)
        return self._put(result, is_for_gpu)

    def _move(self, tensor: Any, *, is_to_gpu: bool, copy: bool = False, **changes: Any) -> Any:
        __tracebackhide__ = True
        is_moving = self._has(tensor) != is_to_gpu
        with self._meanwhile(destination=is_to_gpu):
            moved = tensor.to(copy=copy or is_moving, **changes)
        if is_moving and moved.grad_fn:
            moved.grad_fn.register_hook(lambda grads, _: self._move_back(grads[0], is_to_gpu))
        return moved

    def _move_back(self, grad: Any, was_to_gpu: bool) -> tuple[Any]:
        with torch._C.DisableTorchFunction():
            return (None if grad is None else self._move(grad, is_to_gpu=not was_to_gpu),)

    def _cuda(
        self, tensor: Any, device: Any = None, non_blocking: bool = False, **more: Any
    ) -> Any:
        if device is not None and not torch_cuda.is_gpu(device):
            raise RuntimeError("Invalid device, must be cuda device")
        return self._move(tensor, is_to_gpu=True, **more)

    def _to(self, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        """Its forms start with a device, a dtype, or a tensor that has both."""
        __tracebackhide__ = True
        first = args[0] if args else kwargs.get("device", kwargs.get("other"))
        if first is None or isinstance(first, torch.dtype):
            return tensor.to(*args, **kwargs)
        if isinstance(first, Tensor):
            is_to_gpu, changes = self._has(first), {"device": first.device, "dtype": first.dtype}
            names = ["other", "non_blocking", "copy"]
        else:
            is_to_gpu = torch_cuda.is_gpu(first)
            changes = {"device": "cpu" if is_to_gpu else first}
            names = ["device", "dtype", "non_blocking", "copy"]
        given = dict(zip(names, args, strict=False)) | kwargs | changes
        given.pop("other", None)
        return self._move(tensor, is_to_gpu=is_to_gpu, **given)

    def _numpy(self, tensor: Any, *, force: bool = False) -> Any:
        if self._has(tensor) and not force:
            raise TypeError(
                "can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy the "
                "tensor to host memory first."
            )
        return self._move(tensor, is_to_gpu=False).numpy(force=force)


def _checkpoint(original: Callable[..., None], frame: Any, *args: Any, **kwargs: Any) -> None:
    """It compares its tensors' devices in two passes, of which only one would see the pretence."""
    original(frame, *args, **kwargs)
    describe = frame.metadata_fn

    def truthfully(tensor: Any) -> Any:
        with torch._C.DisableTorchFunction():
            return describe(tensor)

    frame.metadata_fn = truthfully


def _depth() -> int:
    return int(torch._C._len_torch_function_stack())
