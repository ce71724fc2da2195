"""The module torch.cuda, where there is no GPU: a few answers, and a refusal of the rest by name.

PyTorch's own modules still get the truth, since to them every tensor is on the CPU.
"""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from pycumem import _calls
from pycumem.adapters import cpu_model
from pycumem.adapters.session import Session

# They need no GPU, or do nothing without one.
HARMLESS = {"empty_cache", "is_initialized", "get_arch_list", "get_gencode_flags", "check_error"}
CLASSES = ("Stream", "ExternalStream", "Event", "CUDAGraph")


def is_gpu(device: Any) -> bool:
    """Whether a `device` argument names the GPU, of which there is one."""
    kind, index = ("cuda", device) if isinstance(device, int) else _parts(torch.device(device))
    if kind == "cuda" and index:
        raise cpu_model.refusal(f'The device "cuda:{index}"')
    return bool(kind == "cuda")


def _parts(device: Any) -> tuple[str, int | None]:
    return device.type, device.index


def install(session: Session) -> None:
    patches, answers = session.patches, _answers(session)
    for name in torch.cuda.__all__:
        if name not in HARMLESS and inspect.isroutine(getattr(torch.cuda, name)):
            answer = answers.get(name) or functools.partial(_refuse, f"torch.cuda.{name}")
            patches.wrap(torch.cuda, name, functools.partial(_for_users, answer))
    for name in CLASSES:
        refusal = functools.partial(_refuse, f"torch.cuda.{name}")
        patches.wrap(getattr(torch.cuda, name), "__new__", functools.partial(_for_users, refusal))
    patches.wrap(torch.cuda, "_lazy_init", _refuse_starting)
    patches.wrap(torch.cuda.device, "__init__", _choose_device)
    patches.wrap(torch.amp.autocast, "__init__", _refuse_autocast)
    patches.set(torch, "Generator", _generator_class(torch.Generator))


def _answers(session: Session) -> dict[str, Callable[..., object]]:
    major, minor = session.capability
    sizes = session.sizes
    properties = types.SimpleNamespace(
        name=session.device.model,
        major=major,
        minor=minor,
        total_memory=session.device.mem_info()[1],
        multi_processor_count=sizes.multiprocessors,
        max_threads_per_multi_processor=sizes.threads_per_multiprocessor,
        max_threads_per_block=cpu_model.BLOCK_THREADS,
        regs_per_multiprocessor=cpu_model.REGISTERS,
        warp_size=cpu_model.WARP,
        shared_memory_per_block=cpu_model.SHARED_WITHOUT_OPT_IN,
        shared_memory_per_block_optin=sizes.shared_bytes,
        shared_memory_per_multiprocessor=sizes.shared_bytes + 1024,
        L2_cache_size=sizes.cache_bytes,
        is_integrated=0,
        is_multi_gpu_board=0,
    )

    def about_device(answer: object) -> Callable[..., object]:
        def give(device: Any = None) -> object:
            if device is not None and not is_gpu(device):
                raise ValueError(f"Expected a cuda device, but got: {device}")
            return answer

        return give

    def seed(seed: int) -> None:
        torch.default_generator.manual_seed(seed)

    return {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "init": lambda: None,
        "is_bf16_supported": lambda including_emulation=True: True,
        "is_current_stream_capturing": lambda: False,
        "set_device": about_device(None),
        "synchronize": about_device(None),
        "get_device_capability": about_device((major, minor)),
        "get_device_name": about_device(properties.name),
        "get_device_properties": about_device(properties),
        "manual_seed": seed,
        "manual_seed_all": seed,
        "initial_seed": torch.initial_seed,
        "get_rng_state": lambda device="cuda": torch.get_rng_state(),
        "set_rng_state": lambda new_state, device="cuda": torch.set_rng_state(new_state),
    }


def _for_users(
    answer: Callable[..., Any], original: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    __tracebackhide__ = True
    return (original if _calls.calling_package() == "torch" else answer)(*args, **kwargs)


def _refuse(call: str, *_: object, **__: object) -> NoReturn:
    __tracebackhide__ = True
    raise cpu_model.refusal(call)


def _refuse_starting(_: object) -> NoReturn:
    """Whatever else needs CUDA comes here. It is named by the user's line."""
    __tracebackhide__ = True
    frame = next(_calls.user_frames(), None)
    lines = frame and inspect.getframeinfo(frame).code_context
    raise cpu_model.refusal(f"The call in `{lines[0].strip()}`" if lines else "This call")


def _choose_device(original: Callable[..., None], context: Any, device: Any) -> None:
    """PyTorch takes a negative number for "leave it as it is"."""
    is_ours = device is None or (isinstance(device, int) and device < 0) or is_gpu(device)
    original(context, -1 if is_ours else device)


def _refuse_autocast(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """PyTorch would only warn, and go on in other dtypes than on a GPU."""
    __tracebackhide__ = True
    given = inspect.signature(original).bind(*args, **kwargs).arguments
    if given["device_type"] == "cuda" and given.get("enabled", True):
        raise cpu_model.refusal('torch.autocast("cuda")')
    original(*args, **kwargs)


def _generator_class(original: Any) -> type:
    class Kind(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, original)

        def __call__(cls, device: Any = "cpu") -> Any:
            return original("cpu" if is_gpu(device) else device)

    return Kind("Generator", (), {"__doc__": original.__doc__, "__module__": "torch._C"})
