"""nvcc's container of device code, as csrc/cudart/nvcc.c reads it."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Iterator
from typing import NamedTuple

WRAPPER, FAT_BINARY, IMAGE = struct.Struct("<IIQ"), struct.Struct("<IHHQ"), struct.Struct("<HHIQ")
FAT_MAGIC, WRAPPER_MAGIC, IMAGE_PTX = 0xBA55ED50, 0x466243B1, 1


class Image(NamedTuple):
    kind: int
    header: bytes  # with the options for ptxas in it
    code: bytes

    @property
    def ptx(self) -> str | None:
        """None for machine code, and for compressed PTX, which has NULs before its end."""
        text = self.code.rstrip(b"\0")
        return text.decode("latin-1") if self.kind == IMAGE_PTX and b"\0" not in text else None


def read(data: bytes) -> Iterator[list[Image]]:
    """The images of each fat binary in the data."""
    at = 0
    while (at := data.find(struct.pack("<I", FAT_MAGIC), at)) >= 0:
        _, _, header_bytes, size = FAT_BINARY.unpack_from(data, at)
        at, end, images = at + header_bytes, at + header_bytes + size, []
        while at < end:
            kind, _, header_bytes, size = IMAGE.unpack_from(data, at)
            start = at + header_bytes
            images.append(Image(kind, data[at:start], data[start : start + size]))
            at = start + size
        yield images


def loaded_ptx(wrapper: int) -> list[str]:
    """The texts in one that this process has registered, by the address of its wrapper."""
    _, _, address = WRAPPER.unpack(ctypes.string_at(wrapper, WRAPPER.size))
    _, _, header_bytes, size = FAT_BINARY.unpack(ctypes.string_at(address, FAT_BINARY.size))
    binaries = read(ctypes.string_at(address, header_bytes + size))
    return [text for images in binaries for image in images if (text := image.ptx)]


def of_ptx(ptx: str, register_limit: int) -> bytes:
    text, options = ptx.encode("latin-1") + b"\0", b"-maxrregcount=%d\0" % register_limit
    image = IMAGE.pack(IMAGE_PTX, 1, IMAGE.size + len(options), len(text)) + options + text
    return FAT_BINARY.pack(FAT_MAGIC, 1, FAT_BINARY.size, len(image)) + image
