"""The Python side of each call on a device: naming the caller's file, and reporting back."""

from __future__ import annotations

import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any

from pycumem._sources import lines_of
from pycumem.errors import FindingError, FindingWarning
from pycumem.findings import Finding, Findings, silences
from pycumem.records import Gap, from_json_lines

MAX_FINDINGS = 100_000

# Packages whose frames lie between the user's line and a call on a device.
LIBRARIES = {"pycumem", "torch", "triton", "numba", "cupy", "cupyx", "contextlib"}

_labels: dict[str, str] = {}  # by the name under which `linecache` has a cell or a script
_labelled_files: dict[str, str] = {}  # the other way round


def name_file(filename: str, label: str) -> None:
    _labels[filename], _labelled_files[label] = label, filename


def package_of(frame: FrameType) -> str:
    """A library's tests count as a user's code."""
    name = str(frame.f_globals.get("__package__") or frame.f_globals.get("__name__"))
    return name if ".tests" in name else name.partition(".")[0]


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def calling_package(besides: str = "") -> str | None:
    """That of the code which has called pycumem, perhaps by way of one other."""
    packages = map(package_of, _frames())
    return next((name for name in packages if name not in ("pycumem", besides)), None)


def user_frames() -> Iterator[FrameType]:
    """Innermost first."""
    return (frame for frame in _frames() if package_of(frame) not in LIBRARIES)


def ipython_shell() -> Any:
    """The running one, or None. It imports nothing."""
    return sys.modules["IPython"].get_ipython() if "IPython.core" in sys.modules else None


def _cell_number(shell: Any, filename: str) -> int | None:
    """IPython 7 keeps no numbers for its cells' files, so there the latest of that text counts."""
    if hasattr(shell.compile, "format_code_name"):
        named = re.search(r"In\s?\[(\d+)\]", str(shell.compile.format_code_name(filename)))
        return int(named[1]) if named else None
    lines = linecache.getlines(filename) if filename in linecache.cache else []
    words, cells = "".join(lines).split(), shell.history_manager.input_hist_parsed
    numbers = range(len(cells) - 1, 0, -1) if words else ()
    return next((number for number in numbers if cells[number].split() == words), None)


def file_label(filename: str) -> bytes:
    """What messages call a file of Python code: "<cell 2>" for a notebook's temporary one."""
    if (shell := ipython_shell()) and (number := _cell_number(shell, filename)) is not None:
        name_file(filename, f"<cell {number}>")
    return _labels.get(filename, filename).encode(errors="backslashreplace")


def no_findings(gaps: list[Gap], check: bool = True, races: bool = True) -> Findings:
    """An empty list of findings, whose picture tells of the `gaps` that there are by then."""
    findings = Findings()
    findings._gaps = gaps
    if not check:
        findings._turned_off = [Gap(None, "The device was opened with check=False.")]
    elif not races:
        findings._turned_off = [Gap(None, 'Races were not looked for, since races="off".')]
    return findings


def source_of(finding: Finding) -> str:
    """The line of Python that a finding names."""
    if not finding.file or not finding.line:
        return ""
    lines = lines_of(_labelled_files.get(finding.file, finding.file))
    return "".join(lines[finding.line - 1 : finding.line])


def _is_silenced(finding: Finding) -> bool:
    return not finding.source and silences(source_of(finding), finding.kind)


def report(
    output: bytes, lines: bytes, gaps: bytes, kept: Findings, on_finding: str, preface: str
) -> None:
    """Prints what kernels printed, keeps the gaps, and keeps, warns of or raises the findings."""
    __tracebackhide__ = True
    kept._gaps.extend(from_json_lines(Gap, gaps))
    found = [finding for finding in from_json_lines(Finding, lines) if not _is_silenced(finding)]
    room = max(MAX_FINDINGS - len(kept), 0)
    kept.extend(found[:room])
    full = Gap(None, f"Findings after the first {MAX_FINDINGS:,} were not kept.")
    if len(found) > room and full not in kept._gaps:
        kept._gaps.append(full)
    if listener := getattr(kept, "_listener", None):
        listener(found)
    if output and sys.stdout:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        printable = output.decode(errors="replace").encode(encoding, errors="replace")
        sys.stdout.write(printable.decode(encoding))
    if found and on_finding == "raise":
        raise FindingError("\n".join(filter(None, [preface, *map(str, found)])), found)
    if found and on_finding == "warn":
        # `warnings.warn` shows a text only once, and a silent rerun would pass for a fix.
        caller = sys._getframe().f_back or sys._getframe()
        if caller.f_globals.get("__package__") == "pycumem.adapters":
            caller = next(user_frames(), caller)
        place = caller.f_code.co_filename, caller.f_lineno, caller.f_globals.get("__name__")
        for finding in found:
            warnings.warn_explicit(FindingWarning(str(finding), finding), FindingWarning, *place)
