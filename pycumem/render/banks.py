"""One warp's request to shared memory: the passes in which the banks serve its lanes."""

from __future__ import annotations

from pycumem._costs import BANK, BANKS, Sample
from pycumem.render import words
from pycumem.render.canvas import FAULT, GOOD, LEFT, NOTE, SHADE, SPAN, TICK, Box, Canvas, Font

_AXIS = 52
_ROW = 20
_MAX_PASSES = 8
_LANE = Font(10, mono=True)
_WAITED = FAULT._replace(hatch=0, dashed=True)


def draw_passes(canvas: Canvas, sample: Sample, is_atomic: bool) -> None:
    """A row for each pass. A cell has the number of the lane that its bank serves then."""
    width, left = (SPAN - _AXIS) / BANKS, LEFT + _AXIS
    passes = sample.passes(is_atomic)
    canvas.text(LEFT, canvas.y + 7, "bank", TICK)
    for bank in range(BANKS):
        canvas.text(left + (bank + 0.5) * width, canvas.y + 7, str(bank), TICK, "middle")
    canvas.y += 15
    shown = passes if len(passes) <= _MAX_PASSES else passes[: _MAX_PASSES - 2]
    for number, (is_conflict, served) in enumerate(shown, start=1):
        canvas.text(LEFT, canvas.y + _ROW / 2, f"pass {number}", TICK)
        for bank in range(BANKS):
            canvas.box(Box(left + bank * width, canvas.y, width, _ROW).inset(1), SHADE, 1)
        for bank, lanes in served.items():
            box = Box(left + bank * width, canvas.y, width * max(sample.size // BANK, 1), _ROW)
            text = str(lanes[0]) + "+" * (len(lanes) > 1)
            canvas.cell(box.inset(1), _WAITED if is_conflict else GOOD, text, _LANE)
        canvas.y += _ROW
    if more := len(passes) - len(shown):
        canvas.text(left, canvas.y + 10, f"… and {words.plural(more, 'more pass')}", NOTE)
        canvas.y += 16
    shares = any(len(lanes) > 1 for _, served in shown for lanes in served.values())
    canvas.legend(
        [
            (GOOD, "a lane that is served at once" + " (+ with others at that word)" * shares),
            (_WAITED, "a lane that had to wait for its bank"),
        ]
    )
