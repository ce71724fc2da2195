"""Pictures of memory, as HTML and SVG with no script, style sheet or network.

A "record" is an object such as a `Finding`, `Event` or `Region`, or a dict with the same fields.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pycumem._answers import Steps, Why
from pycumem._comparison import ATOL, RTOL, check_tolerance
from pycumem._core import Buffer
from pycumem._places import Place
from pycumem.findings import Finding, Findings
from pycumem.profile import Profile
from pycumem.recording import Recording
from pycumem.records import Event, History, MemoryMap, Region
from pycumem.render.accesses import Extent, accesses_of
from pycumem.render.addresses import memory_map
from pycumem.render.cells import draw_contents, values
from pycumem.render.charts import heap, timings
from pycumem.render.contents import contents_of
from pycumem.render.costs import profile, profiles
from pycumem.render.differences import draw_differences
from pycumem.render.flow import draw_recording, draw_shared, draw_steps, draw_why
from pycumem.render.picture import Picture, portable, svg_files
from pycumem.render.report import finding, findings, page
from pycumem.render.threads import draw_threads
from pycumem.render.timeline import history
from pycumem.render.warps import draw_warps
from pycumem.timing import Timing
from pycumem.trace import Trace

__all__ = [
    "Picture",
    "buffer",
    "compare",
    "finding",
    "findings",
    "heap",
    "history",
    "memory_map",
    "page",
    "portable",
    "profile",
    "profiles",
    "sectors",
    "shared",
    "svg_files",
    "timings",
    "trace",
    "values",
    "why",
]


def buffer(*buffers: Buffer, title: str | None = None) -> Picture:
    """The values of each buffer, and which are written, stale or never written."""
    return draw_contents([contents_of(each) for each in buffers], title)


def trace(trace: Trace, *buffers: Buffer | str, title: str | None = None) -> Picture:
    """Threads against the elements of `buffers`, or of every buffer in the trace."""
    accesses = accesses_of(trace)
    untouched = {
        b.name: Extent(b.nbytes, b.dtype.itemsize, b.shape[1:])
        for b in buffers
        if isinstance(b, Buffer)
    }
    accesses = replace(accesses, extents={**untouched, **accesses.extents})
    names = [_name(each) for each in buffers]
    if unknown := [name for name in names if name not in accesses.extents]:
        known = ", ".join(map(repr, accesses.extents)) or "none"
        raise ValueError(f"the trace has no buffer {unknown[0]!r}; it has {known}")
    return draw_threads(accesses, names, title)


def sectors(
    traces: Mapping[str, Trace], buffer: Buffer | str | None = None, title: str | None = None
) -> Picture:
    """For each trace, the sectors that one warp's request to `buffer` (or the busiest) moves."""
    accesses = {str(label): accesses_of(each) for label, each in traces.items()}
    return draw_warps(accesses, None if buffer is None else _name(buffer), title)


def compare(
    got: Buffer | ArrayLike,
    expected: Buffer | ArrayLike,
    *,
    rtol: float = RTOL,
    atol: float = ATOL,
    title: str | None = None,
) -> Picture:
    """Where a result differs from NumPy's by more than the tolerance, and the largest error."""
    check_tolerance(rtol, atol)
    name = got.name if isinstance(got, Buffer) and got.name != "expected" else "got"
    arrays = {
        label: each._peek() if isinstance(each, Buffer) else np.asarray(each)
        for label, each in (("expected", expected), (name, got))
    }
    is_exact = all(array.dtype.kind in "biu" for array in arrays.values())
    notes = [] if is_exact else [f"The tolerance is rtol={rtol:g} and atol={atol:g}."]
    if isinstance(got, Buffer) and got.device.check and (blank := int((~got.written()).sum())):
        notes.append(f"{blank:,} of these values were never written.")
    return draw_differences(arrays, rtol, atol, title, " ".join(notes))


def why(why: Why, title: str | None = None) -> Picture:
    """The elements that a value came from, marked on each array, by way of shared memory."""
    if not isinstance(why, Why):
        raise TypeError(f"expected what Recording.why returns, not {type(why).__name__}")
    return draw_why(why, title)


def shared(
    recording: Recording, barrier: int | None = None, block: Place = 0, title: str | None = None
) -> Picture:
    """A block's shared arrays as it passed that barrier, counted from 0; or else as it ended."""
    if not isinstance(recording, Recording):
        raise TypeError(f"expected a Recording, not {type(recording).__name__}")
    return draw_shared(recording, barrier, block, title)


def _picture_of(subject: object) -> Picture:
    """The picture that a notebook shows for `subject`."""
    for kind, draw_one in _RECORDS.items():
        if isinstance(subject, kind):
            return draw_one(subject)
    if isinstance(subject, Timing):
        return timings({subject.kernel: subject}, {subject.kernel: subject.model})
    if isinstance(subject, list):
        for whole, part, draw in _LISTS:
            if isinstance(subject, whole) or (subject and isinstance(subject[0], part)):
                return draw(subject)
    raise TypeError(f"there is no picture of a {type(subject).__name__}")


_RECORDS: dict[type, Callable[[Any], Picture]] = {
    Buffer: buffer,
    Finding: finding,
    Trace: trace,
    Profile: profile,
    Recording: draw_recording,
    Steps: draw_steps,
    Why: why,
}
_LISTS = ((Findings, Finding, findings), (History, Event, history), (MemoryMap, Region, memory_map))


def _name(buffer: Buffer | str) -> str:
    return buffer if isinstance(buffer, str) else buffer.name
