"""The lessons. Each reproduces one pitfall with real kernels, then proves its fix."""

from pycumem.lessons import (
    barrier,
    heap,
    overrun,
    persist,
    race,
    reuse,
    scratch,
    stale,
    tiles,
    timing,
)
from pycumem.lessons.record import Lesson

LESSONS: dict[str, Lesson] = {
    module.LESSON.name: module.LESSON
    for module in (reuse, persist, timing, stale, overrun, heap, scratch, race, barrier, tiles)
}
