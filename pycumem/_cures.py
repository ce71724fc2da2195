"""Why a line is dear, and what would help, as far as its worst request shows."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Sequence
from itertools import pairwise

from pycumem._costs import BANK, BANKS, SECTOR, Cost, Sample
from pycumem._words import brackets, plural

MANY_REREADS = 8
MAX_PADDING = 16  # elements
VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


def worst_of(costs: Sequence[Cost]) -> Cost | None:
    """The line that wastes most; with no waste, the busiest that reads the same bytes often."""
    if wasteful := [cost for cost in costs if cost.waste]:
        return max(wasteful, key=lambda cost: cost.waste)
    repeating = (cost for cost in costs if cost.rereads >= MANY_REREADS)
    return max(repeating, key=lambda cost: cost.transactions, default=None)


def explain(cost: Cost, uses_shared: bool) -> tuple[str, str]:
    """The cause and the cure, a sentence each."""
    if cost.space == "shared":
        return _explain_conflict(cost)
    sample = cost.sample
    if cost.rereads >= MANY_REREADS and (not cost.waste or _usual_step(sample) == 0):
        cure = (
            "Larger tiles, or several results for each thread, would read it less often."
            if uses_shared
            else "Let each block copy a tile into shared memory once, and read it from there."
        )
        return f"Each value is read from global memory {cost.rereads:,} times or more.", cure
    pattern, cure = _explain_sectors(sample)
    moved = f"{cost.count(sample.transactions)} where {sample.ideal} would do"
    return f"{_request(cost)}{pattern}: that is {moved}.", cure


def _request(cost: Cost) -> str:
    sample = cost.sample
    inside = filter(sample.array.holds, sample.addresses.values())
    names = list(dict.fromkeys(map(sample.array.element, inside)))
    listed = ", ".join(names[:3]) + " and so on" * (len(names) > 3)
    return f"A warp {VERBS[cost.access]} {listed}"


def _usual_step(sample: Sample) -> int | None:
    """The bytes from an active lane to the next, if most agree."""
    steps = collections.Counter(abs(b - a) for a, b in pairwise(sample.addresses.values()))
    return next((step for step, count in steps.items() if 2 * count >= steps.total()), None)


def _explain_sectors(sample: Sample) -> tuple[str, str]:
    array, step = sample.array, _usual_step(sample)
    lanes, addresses = list(sample.addresses), sorted(set(sample.addresses.values()))
    if step is None:
        return ", scattered", "Sort or group the indexes, so that a warp's lie close together."
    if step > sample.size and step == (lanes[1] - lanes[0]) * sample.size:
        return ", with idle lanes between them", "Give the work to neighbouring threads."
    if step > sample.size and step == array.itemsize:
        return (
            f", {sample.size} bytes of each",
            "Keep one array for each field, or align the struct so that it moves in one piece.",
        )
    if step > sample.size:
        cure = (
            "Let threadIdx.x choose the last index. If reads and writes cannot both do that, turn "
            "the corner in a shared tile."
            if len(array.shape) > 1
            else "Let neighbouring threads take neighbouring elements."
        )
        return f", {step:,} bytes apart", cure
    runs = 1 + sum(b - a > sample.size for a, b in pairwise(addresses))
    if runs == 1:
        return (
            f", starting {plural(addresses[0] % SECTOR, 'byte')} into a sector",
            f"Start each row or slice at a multiple of {SECTOR} bytes, with padding if need be.",
        )
    return (
        f", in {runs} short runs",
        f"Make blocks wider in x, so that each run fills whole sectors of {SECTOR} bytes.",
    )


def _explain_conflict(cost: Cost) -> tuple[str, str]:
    sample = cost.sample
    takes = f"that takes {cost.count(sample.transactions)} where {sample.ideal} would do"
    if len(sample.passes(is_atomic=False)) == sample.ideal:
        return (
            f"{_request(cost)}, and its lanes at one element take turns: {takes}.",
            "Combine a warp's values first, or keep several copies of the elements.",
        )
    banks = collections.Counter(
        word % BANKS for word in {a // BANK for a in sample.addresses.values()}
    )
    words = max(banks.values())
    cause = f"{_request(cost)}, and {words} of those lie in the same bank: {takes}."
    return cause, _padding(sample) or (
        "Let neighbouring threads take neighbouring elements. If the array holds rows, pad each "
        f"with {max(sample.size, BANK)} bytes."
    )


def _padding(sample: Sample) -> str | None:
    """A length of row with which this request has no conflict. One less may undo bad padding."""
    array = sample.array
    if len(array.shape) < 2 or not all(map(array.holds, sample.addresses.values())):
        return None
    length, pitch = array.shape[-1], array.shape[-1] * array.itemsize
    places = {lane: divmod(at - array.start, pitch) for lane, at in sample.addresses.items()}
    reach = max(column for _, column in places.values()) + sample.size
    shorter = [length - 1] * (length % 2 and reach <= pitch - array.itemsize)
    for tried in [*shorter, *range(length + 1, length + MAX_PADDING + 1)]:
        step = tried * array.itemsize
        moved = {lane: array.start + row * step + column for lane, (row, column) in places.items()}
        passes = dataclasses.replace(sample, addresses=moved).passes(is_atomic=False)
        if step % sample.size == 0 and len(passes) == sample.ideal:
            declared = array.name + brackets([*array.shape[:-1], tried])
            if tried < length:
                return f"If the last column is only padding, take it out: declare {declared}."
            return f"Pad the rows, so that they start in different banks: declare {declared}."
    return None
