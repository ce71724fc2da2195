"""A misused barrier: threads that wait apart, or the lanes of a warp operation against its mask.

`_misuse` is the word for its kind (see csrc/messages/barrier.c). A finding that was saved has none,
and is drawn only if it has two lines.
"""

from __future__ import annotations

from pycumem.render.canvas import (
    EMPTY,
    FAULT,
    GOOD,
    LEFT,
    NOTE,
    SPAN,
    STRONG,
    TICK,
    Box,
    Canvas,
)
from pycumem.render.picture import Picture
from pycumem.render.tracks import CULPRIT, MISSING, Half, Tracks, half_of
from pycumem.render.words import field

_LANES = 32
_OUTCOMES = {
    "different-barriers": "missing: one __syncthreads() that every thread of the block reaches",
    "deadlock": "the barrier never completes, so the kernel hangs",
    "endless-phase": "too few threads arrive, so the kernel hangs",
    "broken-mbarrier": "the barrier is not set up, so the kernel hangs",
    "lane-never-comes": "the mask names a lane that never comes, so the kernel hangs",
    "block-never-comes": "a block has ended without this sync(), so the kernel hangs",
    "counts-disagree": "missing: one count that all who use this barrier agree on",
    "odd-count": "a barrier counts whole warps, of 32 threads each",
}


def draw_misuse(finding: object) -> Picture | None:
    own, other = half_of(finding), half_of(finding, "other_")
    kind = field(finding, "_misuse")
    if own and kind == "part-of-warp":
        return _draw_part(field(finding, "_operands")[0])
    if own and kind == "tiles-disagree":
        return _draw_dissent(field(finding, "_lanes")[0], field(finding, "_operands")[0])
    if own and kind in ("mask-lacks-caller", "masks-disagree", "absent-source"):
        return _draw_lanes(kind, own, field(finding, "_lanes"), field(finding, "_operands"))
    if own and (kind or (other and other.place)):
        return _draw_waits(kind, own, other, field(finding, "_operands"))
    return None


def _draw_waits(kind: str | None, own: Half, other: Half | None, counts: list[int]) -> Picture:
    canvas, halves = Canvas(), [own, other] if other and kind != "block-never-comes" else [own]
    tracks = Tracks(canvas, own.name, other.name if other else "the other threads")
    deeds = ["waits here", "waits here"]
    if is_counted := kind in ("counts-disagree", "odd-count"):
        deeds = [f"waits for {f'{n:,} threads' if n else 'the whole block'}" for n in counts]
    others_stay_away = not is_counted and kind != "broken-mbarrier"
    for side, half in sorted(enumerate(halves), key=lambda each: each[1].line):
        text = ": ".join(filter(None, [half.place, deeds[side]]))
        box = tracks.step(side, CULPRIT, text, half.source, stay=others_stay_away)
        if others_stay_away:
            tracks.absence(1 - side, box, "does not come here" if other else "do not all come here")
    outcome = _OUTCOMES.get(kind or "", "the two do not meet")
    tracks.bar(MISSING, outcome, STRONG)
    tracks.finish(going_on=())
    waits = (f"{half.name} waits" + (half.place and f" at {half.place}") for half in halves)
    return canvas.finish(f"{', and '.join(waits)}; {outcome}.")


def _draw_lanes(kind: str, own: Half, lanes: list[int], masks: list[int]) -> Picture:
    """A row of the warp's lanes for each mask, in which the lane at fault is marked."""
    canvas, (lane, other_lane) = Canvas(), lanes
    if kind == "mask-lacks-caller":
        caption, fault = f"{own.thread} is lane {lane}, which its own mask leaves out", "the caller"
        _draw_mask(canvas, masks[0], "", (None, lane), caption)
    elif kind == "absent-source":
        caption, fault = f"lane {lane} takes a value from lane {other_lane}", "not there"
        _draw_mask(canvas, masks[0], "", (lane, other_lane), caption)
    else:
        caption = f"lane {lane} names lane {other_lane}, which comes with another mask"
        fault = "the lane with another mask"
        _draw_mask(canvas, masks[0], f" of lane {lane}", (lane, other_lane), caption)
        _draw_mask(canvas, masks[1], f" of lane {other_lane}")
    canvas.legend([(GOOD, "in the mask"), (EMPTY, "not in the mask"), (FAULT, fault)])
    return canvas.finish(f"{caption}.")


def _draw_part(present: int) -> Picture:
    canvas = Canvas()
    caption = f"only {present.bit_count()} of the 32 lanes come, and a fragment takes them all"
    _draw_mask(
        canvas, present, " of those that come", (None, f"{present:032b}"[::-1].find("0")), caption
    )
    canvas.legend([(GOOD, "there"), (EMPTY, "not there"), (FAULT, "the first that is missing")])
    return canvas.finish(f"{caption}.")


def _draw_dissent(lane: int, first: int) -> Picture:
    canvas = Canvas()
    caption = f"lane {lane} names another tile than lane {first}"
    _draw_mask(canvas, 2**_LANES - 1, " of those that must agree", (None, lane), caption)
    canvas.legend([(GOOD, "must name one tile"), (FAULT, "the first that names another")])
    return canvas.finish(f"{caption}.")


def _draw_mask(
    canvas: Canvas,
    mask: int,
    whose: str,
    arrow: tuple[int | None, int] | None = None,
    caption: str = "",
) -> None:
    """`arrow` runs from a lane, or with None from the caption, to the lane at fault."""
    width = SPAN / _LANES
    y = canvas.y + (46 if arrow else 6)
    cells = [Box(LEFT + lane * width, y, width, 26).inset(1) for lane in range(_LANES)]
    for lane, cell in enumerate(cells):
        look = FAULT if arrow and lane == arrow[1] else GOOD if mask >> lane & 1 else EMPTY
        canvas.cell(cell, look, str(lane), TICK._replace(faint=False))
    if arrow:
        start, tip = arrow[0], cells[arrow[1]].centre
        if start is None:
            canvas.pointer(tip, y)
        else:
            canvas.arrow(cells[start].centre, tip, y, 24)
        canvas.label(tip, canvas.y + 8, caption, STRONG)
    canvas.y = y + 30
    canvas.paragraph(f"The warp's 32 lanes, and the mask{whose}, {mask:#010x}", NOTE)
