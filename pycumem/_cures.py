"""Why a line is dear, and what would help, as far as its worst request shows."""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Sequence
from itertools import pairwise

from pycumem._costs import BANK, SECTOR, WARP, Cost, Sample
from pycumem._words import brackets, plural, share

MANY_REREADS, MUCH_OF_ALL = 8, 0.4
MAX_PADDING = 8  # elements
VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


def worst_of(costs: Sequence[Cost]) -> Cost | None:
    """The line that wastes most; or else one whose traffic comes of reading the same values."""
    if wasteful := [cost for cost in costs if cost.waste]:
        return max(wasteful, key=lambda cost: cost.waste)
    repeating = (cost for cost in costs if _is_repeating(cost, costs))
    return max(repeating, key=lambda cost: cost.transactions, default=None)


def _is_repeating(cost: Cost, costs: Sequence[Cost]) -> bool:
    """A small table is read often too, but is a small part of the traffic."""
    sectors = sum(each.transactions for each in costs if each.space == "global")
    return cost.rereads >= MANY_REREADS and cost.transactions > MUCH_OF_ALL * sectors


def explain(cost: Cost, costs: Sequence[Cost]) -> str:
    """The cause and the cure, for one of a kernel's `costs`."""
    sample = cost.sample
    if cost.space == "shared":
        return _explain_conflict(cost, costs)
    if _is_repeating(cost, costs) and (not cost.waste or _usual_step(sample) == 0):
        cure = (
            "Larger tiles, or several results for each thread, would read it less often."
            if any(each.space == "shared" for each in costs)
            else "If a block's threads share them, let it copy a tile into shared memory once."
        )
        return f"Each value is read from global memory {cost.rereads:,} times or more. {cure}"
    pattern, cure = _explain_sectors(sample)
    moved = f"{cost.count(sample.transactions)} where {sample.ideal} would do"
    return f"{_request(cost)}{pattern}: that is {moved}. {cure}"


def on_idle_lanes(costs: Sequence[Cost]) -> str:
    """A sentence, if most are."""
    lanes, room = sum(cost.lanes for cost in costs), WARP * sum(cost.requests for cost in costs)
    if 2 * lanes >= room:
        return ""
    return (
        f"In the average request, {share(room - lanes, room)} of the lanes are idle. Make blocks a "
        f"multiple of {WARP} threads, and give the work to neighbouring ones."
    )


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
        return (
            f", {step:,} bytes apart",
            "Let neighbouring threads take neighbouring elements, with threadIdx.x in the last "
            "index. If reads and writes cannot both do that, turn the corner in a shared tile.",
        )
    runs = 1 + sum(b - a > sample.size for a, b in pairwise(addresses))
    if runs == 1:
        return (
            f", starting {plural(addresses[0] % SECTOR, 'byte')} into a sector",
            "That costs little, as the cache keeps the rest for the next warp. If a row or a slice "
            f"starts there, pad it to a multiple of {SECTOR} bytes.",
        )
    return (
        f", in {runs} short runs",
        f"Make each run fill whole sectors of {SECTOR} bytes. If blocks have rows, widen them.",
    )


def _explain_conflict(cost: Cost, costs: Sequence[Cost]) -> str:
    sample, is_atomic = cost.sample, cost.access == "atomic"
    takes = f"that takes {cost.count(sample.transactions)} where {sample.ideal} would do"
    if len(sample.passes(is_atomic=False)) == sample.ideal:
        return (
            f"{_request(cost)}, and its lanes at one element take turns: {takes}. Combine a warp's "
            "values first, or keep several copies of the elements."
        )
    banks = collections.Counter(bank for _, served in sample.passes(is_atomic) for bank in served)
    cause = f"{_request(cost)}, and {max(banks.values())} of those meet in one bank: {takes}."
    if _usual_step(sample) is None:
        return f"{cause} Scattered indexes always meet now and then, and no padding prevents that."
    if len(sample.array.shape) > 1:
        return f"{cause} {_padding(cost, costs)}"
    return (
        f"{cause} Let neighbouring threads take neighbouring elements. If the array holds rows, "
        f"pad each with {max(sample.size, BANK)} bytes."
    )


def _passes_with(cost: Cost, length: int) -> float:
    """About what the line would take, if its array's rows had that length."""
    sample, array = cost.sample, cost.sample.array
    pitch, step = array.shape[-1] * array.itemsize, length * array.itemsize
    places = {lane: divmod(at - array.start, pitch) for lane, at in sample.addresses.items()}
    if step % sample.size or any(column + sample.size > step for _, column in places.values()):
        return math.inf
    moved = {lane: array.start + row * step + column for lane, (row, column) in places.items()}
    passes = dataclasses.replace(sample, addresses=moved).passes(cost.access == "atomic")
    return cost.requests * len(passes)


def _padding(cost: Cost, costs: Sequence[Cost]) -> str:
    """The length of row that is best for all of the array's lines. One less may undo padding."""
    array = cost.sample.array
    users, length = [each for each in costs if each.sample.array == array], array.shape[-1]
    lengths = [length, *[length - 1] * (length % 2), *range(length + 1, length + MAX_PADDING + 1)]
    best = min(lengths, key=lambda tried: sum(_passes_with(each, tried) for each in users))
    declared = array.name + brackets([*array.shape[:-1], best])
    if best == length:
        return "No slightly longer row would do better for all lines that use the array."
    if best < length:
        return f"If the last column is only padding, take it out: declare {declared}."
    return f"Pad the rows, so that they start in different banks: declare {declared}."
