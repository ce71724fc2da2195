"""The one architecture that code is built for, from nvcc's options and the device."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pycumem.errors import UsageError

# Compute capabilities, as in sm_75.
OLDEST = 75  # that of the checker's device runtime, which every twin includes
NEWEST = 80  # whose instructions the checker and the CPU device all know
FIRST_WITH_FP8 = 89  # those between add next to nothing to NEWEST

LONG_NAMES = {"-arch": "--gpu-architecture", "-code": "--gpu-code", "-gencode": "--generate-code"}
_SHORT_NAMES = {name: short for short, long in LONG_NAMES.items() for name in (short, long)}
_FOR_ANOTHER_TOOL = re.compile(r"-X[a-z]+|--[a-z]+-options")  # the next word is not nvcc's
_ARCHITECTURE = re.compile(r"(?:sm|compute|lto)_([1-9][0-9]{1,2})([af]?)")
_GENCODE_KEY = re.compile(r"(?:^|,)(\w+)=")
_SETS = ("native", "all", "all-major")


class Target(NamedTuple):
    capability: int
    suffix: str = ""  # "a" for that GPU alone, "f" for its family

    def __str__(self) -> str:
        return f"sm_{self.capability}{self.suffix}"

    @property
    def option(self) -> str:
        """Asks nvcc or NVRTC for its PTX, and for no machine code."""
        return f"-arch=compute_{self.capability}{self.suffix}"

    def loads_on(self, gpu: int) -> bool:
        if self.suffix == "a":
            return gpu == self.capability
        return gpu >= self.capability and (not self.suffix or gpu // 10 == self.capability // 10)


def add_arguments(parser: argparse.ArgumentParser, dest: str) -> None:
    """nvcc's three options, which are appended to the list `dest` as nvcc takes them."""
    for short, metavar, meaning in [
        ("-arch", "sm_NN", "build for this GPU (default: the device's own, up to sm_80)"),
        ("-gencode", "SPEC", "as for nvcc; of several, the highest that can be checked is built"),
        ("-code", "sm_NN", "as for nvcc"),
    ]:
        parser.add_argument(
            short, LONG_NAMES[short], dest=dest, action="append", default=[],
            type=f"{short}=".__add__, metavar=metavar, help=meaning,
        )  # fmt: skip


def split(options: Iterable[str]) -> tuple[list[str], list[str]]:
    """The architectures whose PTX these options would make, and the other options."""
    values: dict[str, list[str]] = {short: [] for short in LONG_NAMES}
    others, words = [], iter(options)
    for word in words:
        name, *attached = re.split(r"=|\s+", word.strip(), maxsplit=1)
        if short := _SHORT_NAMES.get(name):
            value = attached[0] if attached else next(words, "")
            values[short].append(re.sub(r"""[][\s"'\\]""", "", value))
        else:
            others.append(word)
            if _FOR_ANOTHER_TOOL.fullmatch(word) and (passed_on := next(words, None)):
                others.append(passed_on)
    asked = [name if name in _SETS else _checked(name, "-arch") for name in values["-arch"]]
    codes = [_checked(name, "-code") for value in values["-code"] for name in value.split(",")]
    generated = [name for value in values["-gencode"] for name in _generated(value)]
    return (asked or codes) + generated, others


def _checked(name: str, option: str) -> str:
    if not _ARCHITECTURE.fullmatch(name):
        sets = f", or {', '.join(_SETS)}" if option == "-arch" else ""
        raise UsageError(
            f"{option} takes an architecture such as sm_80 or compute_80{sets}, not {name!r}"
        )
    return name


def _generated(value: str) -> list[str]:
    """Each `arch` in the value of a -gencode. Its `code` says only what is made from that PTX."""
    before, *parts = _GENCODE_KEY.split(value)
    keys, lists = parts[::2], parts[1::2]
    if before or set(keys) != {"arch", "code"}:
        raise UsageError(f"-gencode is written as in arch=compute_80,code=sm_80, not {value!r}")
    named = [
        (key, _checked(name, "-gencode"))
        for key, names in zip(keys, lists, strict=True)
        for name in names.split(",")
    ]
    return [name for key, name in named if key == "arch"]


def choose(asked: Sequence[str], gpu: int | None) -> Target:
    """`asked` is from `split`. `gpu` is a capability, or None for the CPU device, which loads any
    PTX and refuses an instruction that it lacks at the launch."""
    targets = sorted({_named(name, gpu or NEWEST) for name in asked or ["all"]})
    loadable = [target for target in targets if gpu is None or target.loads_on(gpu)]
    if gpu and not loadable:
        raise UsageError(
            f"code for {' or '.join(map(str, targets))} cannot run on this GPU, which has compute "
            f"capability {gpu // 10}.{gpu % 10}: leave out -arch and -gencode, or run on the CPU"
        )
    newer = [target for target in loadable if NEWEST <= target.capability < FIRST_WITH_FP8]
    older = [target for target in loadable if target.capability < NEWEST]
    return newer[0] if newer else older[-1] if older else loadable[0]


def _named(name: str, device: int) -> Target:
    if found := _ARCHITECTURE.fullmatch(name):
        return max(Target(int(found[1]), found[2]), Target(OLDEST))
    return Target(device if name == "native" else min(device, NEWEST))
