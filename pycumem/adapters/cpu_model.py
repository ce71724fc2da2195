"""The GPU that libraries are told of when there is none."""

from __future__ import annotations

from typing import NamedTuple

from pycumem.errors import UnsupportedError

WARP, BLOCK_THREADS, REGISTERS = 32, 1024, 1 << 16
SHARED_WITHOUT_OPT_IN = 48 << 10


class Sizes(NamedTuple):
    """Of a device, as the core has them."""

    multiprocessors: int
    threads_per_multiprocessor: int
    shared_bytes: int  # the most that a block can have
    cache_bytes: int


def refusal(call: str) -> UnsupportedError:
    return UnsupportedError(
        f"{call} needs a GPU, and pycumem's CPU device does not stand in for it."
    )
