"""From the moves that flowed into a value to the elements that a user knows."""

from __future__ import annotations

from typing import Any

import numpy as np

from pycumem import _core
from pycumem._answers import Flow
from pycumem._comparison import Comparison
from pycumem._moves import LOADS, MAX_BYTES, Moves
from pycumem._numbers import number

ROUNDING = 1e-2  # what a GPU's other rounding may come to, even in half precision


def flows_into(moves: Moves, address: int, size: int) -> tuple[list[Flow], list[str]]:
    """The elements that those bytes of global memory came from or through; and remarks on them."""
    reached = np.frombuffer(_core.trace_lineage(*moves.lineage, address, size), np.uint8)
    loads = np.flatnonzero(reached)
    loads = loads[np.isin(moves.all["kind"][loads], LOADS)]
    bits = np.unpackbits(reached[loads], bitorder="little")
    which, byte = np.divmod(np.flatnonzero(bits), MAX_BYTES)
    arrays, addresses = moves.array_of[loads][which], moves.all["address"][loads][which] + byte
    sources = np.frombuffer(moves.lineage[1], "u4")[moves.all["sources"][loads][which] + byte]

    flows, notes = [], []
    for place in np.unique(moves.array_of[loads]).tolist():
        array, own = moves.arrays[place], arrays == place
        flows.append(Flow.at(array, addresses[own]))
        is_shared = array.space == "shared"
        if len(odd := addresses[own & ((sources == 0) if is_shared else (sources != 0))]):
            first = array.element(int(odd.min()))
            notes.append(
                f"It read {first} before the block had written it."
                if is_shared
                else f"This launch had written {first} itself: ask why of that too."
            )
    return flows, notes


def disagreement(replayed: Any, left: Any) -> list[str]:
    """A remark, if the launch itself did not leave what its replay did."""
    pairs = [(replayed, left)]
    if replayed.dtype.names:
        pairs = [(replayed[name], left[name]) for name in replayed.dtype.names]
    if not any(Comparison(np.asarray(a), np.asarray(b), ROUNDING, 1e-5).count for a, b in pairs):
        return []
    return [
        f"The launch itself left {number(left)} there, so this is only one way that it could have "
        "gone. The value may depend on the order of threads, or on a block that was not recorded."
    ]
