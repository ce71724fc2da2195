"""The Python side of `dev.compile`: what NVRTC is asked, and what is shown of its answer."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable

from pycumem import _core, _probe, _targets, _toolkit
from pycumem._words import printable
from pycumem.errors import CompileError

UNOPTIMISED = ("-G", "--device-debug", "-Ofc", "--Ofast-compile")
# Unused variables, which `run` leaves out too, and macros that our C library has defined before.
NEEDLESS = re.compile(
    r"Remark: |.*: warning #(177|550)-D|.*: warning #47-D: .* of /pycumem-builtin/"
)


def compile_request(
    maker: _core.Device | None,
    source: str,
    options: Iterable[str] | None,
    filename: str | os.PathLike[str] | None,
    debug: bool,
) -> tuple[bytes, str, str, tuple[bytes, ...]]:
    """NVRTC's path, the file's name, its text and the options, as the core takes them."""
    if isinstance(options, str):
        raise TypeError(f"options is a list of strings, as in options=[{options!r}]")
    given = list(options or ())
    for option in given:
        if not isinstance(option, str) or "\0" in option:
            raise TypeError(f"each option is a string, such as '-DN=4', not {option!r}")
    if "\0" in source:
        raise CompileError("the source holds a NUL character: was it read with the right encoding?")
    asked, given = _targets.split(given)
    given.append(_targets.choose(asked, _oldest_gpu(maker)).option)
    debug = debug or any(option.startswith(UNOPTIMISED) for option in given)
    library = os.fsencode(_toolkit.nvrtc_for_debugging() if debug else _toolkit.nvrtc())
    if "include" in source:
        given += [_toolkit.MIXED_VERSIONS, *(f"-I{path}" for path in _toolkit.header_folders())]
    name = os.fsdecode(filename or "<source>")
    return library, name, source.removeprefix("\ufeff"), tuple(map(os.fsencode, given))


def _oldest_gpu(maker: _core.Device | None) -> int | None:
    """The capability that a module must suit. One with no maker may go to any device that is open,
    or to the default one."""
    devices = [maker] if maker else _core.open_devices()
    if gpus := [device.capability for device in devices if device.kind == "cuda"]:
        major, minor = min(gpus)
        return 10 * major + minor
    return None if maker else _probe.gpu_capability(None)


def compile_error(message: str, log: str, source: str) -> CompileError:
    """The error for code that was refused, with advice where there is more to say."""
    lines = [message, *_messages(log)]
    if re.search(r"\b(int|void)\s+main\s*\(", source):
        lines.append(
            "This is a whole program, and compile takes only kernels: run it with "
            "`python -m pycumem run FILE.cu`, or in a %%cumem cell."
        )
    elif re.fullmatch(r"[^\n;{]+\.cuh?", source):
        lines.append(
            f"compile takes a file's text, not its name: pass Path({source!r}).read_text()."
        )
    return CompileError("\n".join(filter(None, lines)), log or message)


def show_warnings(log: str, shown: set[str]) -> None:
    """Prints those that are not yet in `shown`: each use of a template compiles the source again.

    They go to stderr, as a compiler's do. As Python's warnings they would stop a correct program
    that runs under `-W error`.
    """
    for message in _messages(log):
        if message not in shown and not message.startswith(_toolkit.header_folders()):
            shown.add(message)
            print(printable(message.expandtabs(1)), file=sys.stderr)


def _messages(log: str) -> list[str]:
    """Those worth reading, each with the indented lines that belong to it."""
    messages = (message.rstrip() for message in re.split(r"\n(?=\S)", log))
    return [message for message in messages if message and not NEEDLESS.match(message)]
