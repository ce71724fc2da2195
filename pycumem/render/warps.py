"""One warp's request: which 32-byte sectors its lanes make the memory system move."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pycumem._costs import SECTOR, WARP
from pycumem.render import words
from pycumem.render.accesses import Accesses
from pycumem.render.canvas import BLUE, LEFT, PLAIN, SOLID, SPAN, STRONG, TICK, Box, Canvas
from pycumem.render.picture import Picture

_AXIS = 52  # the room for the names of the two rows
_ROOM = SPAN - _AXIS
_JUMP = 0.3  # the space, in sectors, that stands for any that are skipped
_LEGEND = (
    (SOLID, "bytes that a lane asked for"),
    (PLAIN, "the rest of the sector, moved for nothing"),
)


class _Request(NamedTuple):
    buffer: str
    line: int
    spans: dict[int, range]  # the bytes of each lane

    @property
    def used(self) -> set[int]:
        return {byte for span in self.spans.values() for byte in span}

    @property
    def sectors(self) -> list[int]:
        return sorted({byte // SECTOR for byte in self.used})


def draw_warps(
    traces: Mapping[str, Accesses], buffer: str | None = None, title: str | None = None
) -> Picture:
    canvas = Canvas(
        title or "One request of one warp",
        f"Memory moves in whole sectors of {SECTOR} bytes: fewer is faster.",
    )
    requests = {label: _typical_request(trace, buffer) for label, trace in traces.items()}
    longest = max([8, *(max(_places(r.sectors).values()) + 1 for r in requests.values() if r)])
    told = []
    for label, request in requests.items():
        told.append(f"{label}: {_cost(request, buffer)}.")
        canvas.heading(label, _cost(request, buffer), STRONG)
        if request:
            _draw_request(canvas, request, _ROOM / longest)
        canvas.y += 8
    if any(requests.values()):
        canvas.legend(_LEGEND)
    return canvas.finish(f"Sectors in one request of one warp. {' '.join(told)}")


def draw_alone(canvas: Canvas, spans: dict[int, range]) -> None:
    """A request, from the bytes of each lane."""
    request = _Request("", 0, spans)
    _draw_request(canvas, request, _ROOM / max(8, max(_places(request.sectors).values()) + 1))
    canvas.legend(_LEGEND)


def _typical_request(trace: Accesses, buffer: str | None) -> _Request | None:
    """The first of the fullest requests to the buffer, or to the busiest buffer."""
    if buffer is None:
        buffer = max(trace.extents, key=lambda name: int((trace.buffer == name).sum()), default="")
    own = np.flatnonzero(trace.buffer == buffer)
    if not own.size:
        return None
    requests, lanes = np.unique(trace.request[own], return_counts=True)
    own = own[trace.request[own] == requests[lanes.argmax()]]
    columns = (trace.thread[own] % trace.block_size % WARP, trace.address[own], trace.size[own])
    rows = zip(*(column.tolist() for column in columns), strict=True)
    spans = {lane: range(address, address + size) for lane, address, size in rows}
    return _Request(buffer, int(trace.line[own[0]]), spans)


def _cost(request: _Request | None, buffer: str | None) -> str:
    if request is None:
        return f"no request to {buffer or 'a buffer'}"
    used, moved = len(request.used), len(request.sectors) * SECTOR
    where = request.buffer + f", line {request.line}" * bool(request.line)
    sectors = words.plural(len(request.sectors), "sector")
    return f"{sectors} · {used:,} of {moved:,} bytes used ({used / moved:.0%}) · {where}"


def _places(sectors: list[int]) -> dict[int, float]:
    """Where each sector goes along the row, in sectors."""
    places = {sectors[0]: 0.0}
    for previous, sector in pairwise(sectors):
        places[sector] = places[previous] + 1 + _JUMP * (sector > previous + 1)
    return places


def _draw_request(canvas: Canvas, request: _Request, width: float) -> None:
    top, bottom = canvas.y + 7, canvas.y + 44
    places = _places(request.sectors)
    left = LEFT + _AXIS + (_ROOM - (max(places.values()) + 1) * width) / 2

    def x_of(byte: int) -> float:
        return left + places[byte // SECTOR] * width + 1 + byte % SECTOR * (width - 2) / SECTOR

    canvas.text(LEFT, top, "lanes", TICK)
    canvas.text(LEFT, bottom + 11, "sectors", TICK)
    for sector in request.sectors:
        canvas.box(Box(x_of(sector * SECTOR), bottom, width - 2, 22), PLAIN, 1)
    lines, byte_width = [], (width - 2) / SECTOR
    for lane, span in request.spans.items():
        x = LEFT + _AXIS + (lane + 0.5) * _ROOM / WARP
        canvas.text(x, top, str(lane), TICK, "middle")
        length = min(len(span), SECTOR - span.start % SECTOR) * byte_width
        bytes_used = Box(x_of(span.start), bottom, max(length - 1, 2), 22)
        canvas.box(bytes_used, SOLID._replace(outline=0), 0)
        lines.append(f"M{x:.1f} {top + 8}L{bytes_used.centre:.1f} {bottom}")
    canvas.path("".join(lines), BLUE, opacity=0.7)
    canvas.y = bottom + 26
