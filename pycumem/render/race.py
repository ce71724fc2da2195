"""A race: two threads' accesses to one element, and what is missing between them.

The finding's other half goes on the left, and comes first. `_cure` is the word for what the hint
proposes (see csrc/messages/race.c); a finding that was saved has none, and gets the plain picture.
"""

from __future__ import annotations

from pycumem.render import words
from pycumem.render.canvas import BODY, CODE, GOOD, NOTE, PLAIN, RED, STRONG, Box, Canvas
from pycumem.render.picture import Picture
from pycumem.render.tracks import CULPRIT, MISSING, Half, Tracks, half_of
from pycumem.render.words import field

_VERBS = {"read": "reads", "write": "writes", "atomic": "atomically updates"}

# For each cure that makes one thread wait for the other, the bar that is not between them.
_WAITS = {
    "barrier": "missing: __syncthreads(), so that the whole block waits here",
    "syncwarp": "missing: __syncwarp(), so that the warp's lanes wait here",
    "wait": "missing: a wait for the copy, and then a barrier",
    "grid-sync": "missing: grid.sync(), so that all blocks wait here",
    "second-launch": "missing: the end of the launch, the only place where all blocks wait",
}
# For each cure that changes the accesses: why they clash, and what a writer or a reader should do.
_CHANGES = {
    "atomic": (
        "an update is a read and then a write, and this may come between the two",
        "updates it in one atomic step",
        "reads it after the updates",
    ),
    "atomic-result": (
        "the atomic may come before the plain read, or after it",
        "keeps what its atomic returns",
        "uses its own atomic's result",
    ),
    "wider-scope": (
        "a block's scope does not reach a thread of another block",
        "uses the device's scope",
        "uses the device's scope",
    ),
    "same-size": (
        "accesses of different sizes are not atomic together",
        "uses the same type",
        "uses the same type",
    ),
    "second-buffer": (
        "blocks run in any order, so the read may get the old value or the new",
        "writes to a second buffer",
        "reads the old value, which stays",
    ),
    "block-index": (
        "the index has no blockIdx, so both blocks pick this element",
        "uses blockIdx in its index",
        "uses blockIdx in its index",
    ),
    "own-element": (
        "either write may come last, and only that one is kept",
        "writes an element of its own",
        "reads an element of its own",
    ),
}


def draw_race(finding: object) -> Picture | None:
    first, second = half_of(finding, "other_"), half_of(finding)
    if not first or not second:
        return None
    cure, canvas = field(finding, "_cure") or "", Canvas()
    race = _Race(Tracks(canvas, first.name, second.name), first, second, _element(finding))
    if cure == "atomic" and _are_one_update(first, second):
        why = race.lose_update()
    elif cure in ("fence", "reader-fence"):
        why = race.pass_flag(has_writer_fenced=cure == "reader-fence")
    else:
        why = race.clash(cure, field(finding, "_barriers") or (0, 0, 0, 0))
    story = ", and ".join(
        f"{half.name} {_verb(half)} {race.element}" + (half.place and f" at {half.place}")
        for half in (first, second)
    )
    return canvas.finish(f"{story}; {why}.")


def _are_one_update(first: Half, second: Half) -> bool:
    """Whether both threads run the same read and write, rather than one meeting another's."""
    if "atomic" in (first.access, second.access):
        return False
    return first.line == second.line or (first.access == "read" and first.line < second.line)


def _verb(half: Half) -> str:
    return _VERBS.get(half.access, "touches")


def _element(finding: object) -> str:
    if field(finding, "offset") is None:
        return f"{field(finding, 'space') or 'the same'} memory"
    is_scalar = field(finding, "buffer_size") == field(finding, "element_size")
    if is_scalar and field(finding, "space") == "shared" and field(finding, "buffer"):
        return str(field(finding, "buffer"))
    return words.element(finding)


class _Race:
    """Each public method draws one kind of race whole, and returns what is wrong, in words."""

    def __init__(self, tracks: Tracks, first: Half, second: Half, element: str) -> None:
        self.element = element
        self._tracks, self._canvas, self._halves = tracks, tracks.canvas, (first, second)

    def clash(self, cure: str, barriers: tuple[int, ...]) -> str:
        self._barriers(barriers[2], barriers[0])
        self._access(0)
        why = _CHANGES[cure][0] if cure in _CHANGES else _WAITS.get(cure, "nothing orders the two")
        self._tracks.bar(MISSING, why, STRONG)
        self._access(1)
        self._barriers(barriers[3], barriers[1])
        self._tracks.finish()
        if cure in _CHANGES:
            self._cure(*(_CHANGES[cure][1 + (half.access == "read")] for half in self._halves))
        else:
            late = self._halves[1].name
            self._canvas.paragraph(
                f"Nothing holds {late} back, so it may just as well be first.", NOTE
            )
        return why

    def lose_update(self) -> str:
        """Both threads read before either writes. The finding knows two of these four accesses."""
        for side, half in enumerate(self._halves):
            self._access(side, "reads the old value", is_quoted=half.access == "read")
        for side, text in enumerate(["writes its result", "writes over that result"]):
            self._access(side, text, is_quoted=self._halves[side].access != "read")
        why = "in this order, which nothing prevents, the first update is lost"
        self._tracks.bar(MISSING, why, STRONG)
        self._tracks.finish(going_on=())
        self._cure(*["reads and writes in one atomic step"] * 2)
        return why

    def pass_flag(self, has_writer_fenced: bool) -> str:
        tracks, (first, second) = self._tracks, self._halves
        fence = "__threadfence_block()" if first.block == second.block else "__threadfence()"
        self._access(0)
        if has_writer_fenced:
            tracks.step(0, GOOD, "makes a fence")
        else:
            tracks.step(0, MISSING, f"missing: {fence}")
        raised = tracks.step(0, PLAIN, "raises a flag", stay=True)
        seen = tracks.step(1, PLAIN, "sees the flag")
        self._canvas.path(f"M{raised.right} {raised.middle}H{seen.x}m-7 -4l7 4l-7 4", opacity=0.6)
        tracks.step(1, MISSING, f"{'missing' if has_writer_fenced else 'needed too'}: {fence}")
        self._access(1)
        tracks.finish()
        why = "without a fence on each side, the flag may overtake the data"
        self._canvas.paragraph(f"{why.capitalize()}.", NOTE)
        return why

    def _access(self, side: int, deed: str = "", is_quoted: bool = True) -> None:
        """A step, with an arrow to or from the element, which lies between the tracks."""
        half = self._halves[side]
        text = deed or _verb(half)
        if is_quoted and half.place:
            text = f"{half.place}: {text}"
        box = self._tracks.step(side, CULPRIT, text, half.source if is_quoted else "")
        left, right = self._tracks.box(0).right, self._tracks.box(1).x
        cell = Box(left + 26, box.middle - 12, right - left - 52, 24)
        self._canvas.cell(cell, PLAIN, self.element, CODE)
        start, tip = (box.x, cell.right) if side else (box.right, cell.x)
        if (deed or _verb(half)).startswith("reads"):
            start, tip = tip, start
        back = 9 if tip < start else -9
        self._canvas.path(f"M{start} {box.middle}H{tip + back}", RED, 2)
        self._canvas.shape(f"M{tip} {box.middle}l{back} -5v10z", RED)

    def _barriers(self, left: int, right: int) -> None:
        """Those that the threads do pass, by their lines. Blocks do not share theirs."""
        first, second = self._halves
        if left == right and first.block == second.block:
            if left:
                self._tracks.bar(GOOD, f"line {left}: a barrier, where the whole block waits")
            return
        for side, line in enumerate((left, right)):
            if line:
                text = f"line {line}: barrier of block {self._halves[side].block}"
                self._tracks.step(side, GOOD, text, stay=side == 0 and bool(right))

    def _cure(self, left: str, right: str) -> None:
        self._canvas.paragraph("With the cure, the same two threads:", STRONG)
        self._canvas.y += 2
        for side, text in enumerate((left, right)):
            self._canvas.cell(self._tracks.box(side, 26), GOOD, text, BODY)
        self._canvas.y += 28
