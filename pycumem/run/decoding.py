"""From the bytes of a source file to its text."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

# Those that the manual promises. Given all that it knows, charset-normalizer misreads short files.
# Latin-1 stands for Windows-1252 too, which only adds to it: offered that, the library often finds
# UTF-8 more like prose when it is read so.
NAMES = {"utf_8": "UTF-8", "latin_1": "Windows-1252"} | {
    f"utf_{bits}{order}": f"UTF-{bits}" for bits in (16, 32) for order in ("", "_le", "_be")
}


class Decoded(NamedTuple):
    text: str
    encoding: str = "UTF-8"


def decode(data: bytes) -> Decoded:
    """No reading is refused for looking unlike prose, so Latin-1 at least always fits."""
    from charset_normalizer import from_bytes  # slow to import, and a cell needs none

    best = from_bytes(
        data, cp_isolation=list(NAMES), threshold=math.inf, preemptive_behaviour=False
    )[0]
    text = data.decode("cp1252", "replace") if best.encoding == "latin_1" else str(best)
    return Decoded(text, NAMES[best.encoding])


def plain_lines(text: str) -> str:
    """With a newline at the end of every line, and no byte-order mark or padding around them."""
    text = re.sub(r"\r+\n|\r", "\n", text).removeprefix("\ufeff").rstrip("\0")
    return text if text.endswith("\n") else text + "\n"
