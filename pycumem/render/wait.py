"""A missing wait: the earlier work on the left, and what came too soon on the right."""

from __future__ import annotations

import re

from pycumem._folding import headline
from pycumem.render.canvas import NOTE, STRONG, Canvas
from pycumem.render.picture import Picture
from pycumem.render.tracks import CULPRIT, MISSING, Tracks, place_of
from pycumem.render.words import field

# See csrc/messages/missing_wait.c.
_HEADLINE = re.compile(
    r"(?P<later>.+?) (?P<deed>(?:read|wrote|freed|allocated) .+) while .+ been (?P<doing>\w+) it\."
)
_CALL = re.compile(r"cuda(?:\w+Synchronize|StreamWaitEvent)")


def draw_wait(finding: object) -> Picture | None:
    if not (story := _HEADLINE.fullmatch(headline(finding))):
        return None
    hint, canvas = field(finding, "hint") or "", Canvas()
    if story["later"] == "The host":
        tracks = Tracks(canvas, "the device", "the host")
    elif "cudaGraphAddDependencies" in hint:
        tracks = Tracks(canvas, "one branch of the graph", "another branch")
    else:
        tracks = Tracks(canvas, "one stream", "another stream")

    def step(side: int, prefix: str, text: str) -> None:
        label = ": ".join(filter(None, [place_of(finding, prefix), text]))
        tracks.step(side, CULPRIT, label, field(finding, f"{prefix}source") or "")

    step(0, "other_", f"may still be {story['doing']} it")
    call = _CALL.search(hint)
    tracks.bar(MISSING, f"missing: {call[0] if call else 'a wait'}, for that work to end", STRONG)
    step(1, "", story["deed"])
    tracks.finish()
    canvas.paragraph("Nothing holds the right side back, so it may just as well be first.", NOTE)
    return canvas.finish(headline(finding))
