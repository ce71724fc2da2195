"""Fields of records, sizes and times as people read them.

It passes on the wording that pictures share with plain text, so that they need one import.
"""

from __future__ import annotations

import os

from pycumem._numbers import number as number
from pycumem._words import brackets as brackets
from pycumem._words import dimensions as dimensions
from pycumem._words import plural as plural
from pycumem._words import position as position
from pycumem._words import shape_words as shape_words
from pycumem.records import field as field


def size(nbytes: int) -> str:
    for shift, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        whole = nbytes % (1 << shift) == 0
        if nbytes >= 1 << shift and (whole or nbytes >= 10_000):
            return f"{nbytes / (1 << shift):,.{0 if whole else 1}f} {unit}"
    return f"{nbytes:,} B"


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    for scale, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")):
        if rounded >= scale:
            return f"{rounded / scale:g} {unit}"
    return f"{rounded * 1e9:g} ns"


def site(record: object, longest: int = 200) -> str:
    """``file:line`` without the folders, or nothing. Of a name that is too long, the end."""
    file, line = field(record, "file"), field(record, "line")
    if not file:
        return f"line {line}" if line else ""
    text = os.path.basename(str(file)) + (f":{line}" if line else "")
    return text if len(text) <= longest else "…" + text[1 - longest :]


def element(finding: object) -> str:
    """The place that a finding touched, as the user would index it."""
    name, offset = field(finding, "buffer"), field(finding, "offset")
    step, index = field(finding, "element_size") or 1, field(finding, "index")
    if step == 1 and len(index or ()) < 2:
        return f"byte {offset:,}" + (f" of {name}" if name else "")
    return name + brackets(index or [offset // step]) if name else f"element {offset // step}"


def verb(finding: object) -> str:
    verbs = {"read": "read", "write": "wrote", "atomic": "updated"}
    return verbs.get(field(finding, "access"), "touched")
