"""From the stand-in's records to a Result.

Each is a line of JSON. One with a "section" is a header: it is news in itself, or says what the
records after it are. See csrc/cudart/runtime/report.c, and process.c and signals.c in csrc/cudart.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import json
import signal
from collections.abc import Iterator
from typing import Any

from pycumem import _progress
from pycumem._words import plural
from pycumem.findings import Finding, silences
from pycumem.records import Event, Gap, Region, from_json
from pycumem.run import sanitizer, stopping
from pycumem.run.family import Family
from pycumem.run.lives import Lives
from pycumem.run.polling import is_polling
from pycumem.run.program import Program
from pycumem.run.result import Result, Sighting, quote
from pycumem.run.stacks import Stacks

MAX_EVENTS, MAX_SIGHTINGS, MAX_UNPRINTED_LINES = 10_000, 1000, 3
HALVES = ("", "other_")  # what the fields for each half of a race start with
NEAR_NULL = NEAR_STACK = 1 << 16

Record = dict[str, Any]


class Journal:
    def __init__(self, result: Result, program: Program, ignore: frozenset[str]):
        self.result, self.program, self.ignore = result, program, ignore
        self.project = program.project
        self.stacks = Stacks(program.path, program.project)
        self.has_heard_sanitizer = False
        self.unfinished = b""
        self.header: Record = {"section": None}
        self.process = 0  # that sent the latest records
        self.family = Family(program.path)
        self.lives = Lives(self.project.units[0].name)
        self.signals: dict[int, Record] = {}  # the first of each process
        self.running: dict[int, str] = {}  # the "file:line" at which its kernel was stopped
        self.sightings: dict[object, Sighting] = {}
        # By process, a finding that explains its crash: that comes without the line of the crash.
        self.unplaced: dict[int, Sighting] = {}
        self.events: collections.deque[Record] = collections.deque(maxlen=MAX_EVENTS)
        self.regions: list[Record] = []

    def feed(self, data: bytes) -> None:
        *lines, self.unfinished = (self.unfinished + data).split(b"\n")
        for line in lines:
            try:
                record = json.loads(line.decode(errors="replace"))
            except ValueError:  # a signal's record may cut into another thread's
                continue
            if isinstance(record, dict):
                self._begin(record) if "section" in record else self._add(record)

    def _begin(self, header: Record) -> None:
        self.header, text = header, header.get("text") or ""
        self.family.hear(self.process, header["section"], header.get("launches", 0))
        match header["section"]:
            case "process":
                self.process = header["id"]
            case "module":
                self.stacks.add_module(self.process, header)
            case "sanitizer" if self.program.is_sanitized:
                self._add_sanitizers(text)
            case "use":
                self.lives.add_use(self.process, header)
            case "reuse":
                self.lives.add_reuse(header)
            case "device":
                self.result.device = text
            case "map":
                self.regions = []
            case "signal":
                self.signals.setdefault(self.process, header)
            case "progress" if "launch" in header:
                _progress.show_launch(*header["launch"])
            case "progress":
                _progress.hide()
            case "running":
                self.running[self.process] = text
            case "build-error" | "unsupported" as outcome:
                self.result.outcome, self.result.ending = outcome, text
            case "note" if f"note: {text}" not in self.result.notes:
                self.result.notes.append(f"note: {text}")
            case "fault":
                self.result.notes.append(f"The device faulted: {text}")
            case "unprinted":
                self.result.notes.append(_unprinted(text.splitlines()))

    def _add(self, record: Record) -> None:
        match self.header["section"]:
            case "history":
                self.events.append(record)
            case "map":
                self.regions.append(record)
            case "gaps" if "message" in record:
                self._add_gap(record["message"], record["kernel"])
            case "profiles" if "rows" in record:
                self.result.profiles.add(record)
            case "findings" if "kind" in record:
                self._add_finding(record)

    def _add_sanitizers(self, text: str) -> None:
        self.has_heard_sanitizer = True
        locate = functools.partial(self.stacks.places, self.process)
        if (report := sanitizer.Report(text, locate, self.project)).is_users:
            self.header |= {"kernel": None, "callers": [place[:2] for place in report.stack]}
            self._add_finding(report.record())

    def _add_gap(self, message: str, kernel: str | None = None) -> None:
        if self.result.checked and Gap(kernel, message) not in self.result.gaps:
            self.result.gaps.append(Gap(kernel, message))

    def _is_silenced(self, record: Record) -> bool:
        """The core heeds the comment on a kernel's lines. It does not quote those of the host."""
        places = (
            [(record["file"], record["line"])] if record["file"] else self.header["callers"][:1]
        )
        places += [(record["other_file"], record["other_line"])] if record.get("other_file") else []
        return any(silences(self.project.line(f, n or 0), record["kind"]) for f, n in places)

    def _is_waiting(self, record: Record) -> bool:
        """Whether the host has touched what a kernel writes strongly, perhaps to wait for it."""
        if record["kind"] != "missing-sync" or not record.get("_cure"):
            return False
        callers = self.header["callers"]
        is_in_helper = bool(callers) and "return" in self.project.line(*callers[0])
        places = callers[: 1 + is_in_helper]
        if any(is_polling(self.project.by_name[file].code, line) for file, line in places):
            return True
        if record["_cure"] == "flag":
            self._add_gap(
                f"The host used {record['buffer']}, which the kernel launched at line "
                f"{record['other_line']} may write as a flag, with no wait. That counted as one."
            )
        return bool(record["_cure"] == "flag")

    def _add_finding(self, record: Record) -> None:
        """One that repeats an earlier finding only adds to its counts."""
        if frames := self.header.get("frames"):
            stack = self.stacks.places(self.process, frames)
            self.header["callers"] = [place[:2] for place in stack]
        if self._is_silenced(record) or self._is_waiting(record):
            return
        if record["kind"] in self.ignore:
            self.result.ignored += 1
            return
        callers = [(file, line) for file, line in self.header["callers"]]
        if callers and not record["file"]:  # as in a kernel that is all a library's
            record["file"], record["line"] = callers[0]
            record["_details"] = record["_details"].replace(f" at {record['file']}:", " at line ")
        if record["file"] and not record["source"]:
            record["source"] = self.project.line(record["file"], record["line"] or 0) or None
        if frames and record["file"]:
            place = f"\n{record['file']}:{record['line']}: {record['source']}\n"
            record["message"] = record["message"].replace("\n", place, 1)
        buffer = (record["buffer"] or "").partition("#")[0]
        buffer = "buffer" if buffer.removeprefix("buffer").isdigit() else buffer
        lines = frozenset((record.get(f"{half}file"), record.get(f"{half}line")) for half in HALVES)
        key = (record["kind"], lines, record["kernel"], buffer)
        if earlier := self.sightings.get(key):
            earlier.repeats += 1
            earlier.later_count += record.get("count", 0)
        elif len(self.sightings) < MAX_SIGHTINGS:
            launched = bool(self.header["kernel"])
            self.sightings[key] = Sighting(from_json(Finding, record), callers, launched)
            if not record["file"]:
                self.unplaced[self.process] = self.sightings[key]
        else:
            self._add_gap(
                f"Findings after the first {MAX_SIGHTINGS:,} different ones were dropped."
            )

    def close(self, returncode: int, timeout: float | None) -> None:
        """`timeout` is given if the program ran past it."""
        result = self.result
        result.sightings = sorted(self.sightings.values(), key=lambda s: s.finding.kind == "leak")
        result.history += (
            from_json(Event, {**event, "index": index}) for index, event in enumerate(self.events)
        )
        regions = (from_json(Region, region) for region in self.regions)
        result.memory_map += sorted(regions, key=lambda region: region.address)
        result.launches = self.family.all_launches
        result.notes += filter(None, [self.lives.reuse_note(), *self._crashes_of_children()])
        if result.outcome != "finished":
            return
        for gap in self.family.gaps(has_exited=not timeout and returncode >= 0):
            self._add_gap(gap)
        first = self.family.first
        last = self.signals.get(first, {})
        if timeout:
            result.outcome = "timeout"
            advice = "Look for a loop that never ends, or allow more time with --timeout."
            result.ending = self._ending(first, f"was stopped after {timeout:g} s", advice)
        elif returncode < 0:
            result.outcome, result.signal = "crashed", last.get("number", -returncode)
            if returncode == -signal.SIGKILL:  # it may have paid no heed to a gentler signal
                result.signal = stopping.received() or result.signal
            verb = "was interrupted" if result.signal in stopping.SIGNALS else "crashed"
            result.ending = self._ending(
                first, f"{verb} ({result.signal_name})", _crash_advice(last)
            )
        else:
            result.exit_status = returncode

    def _crashes_of_children(self) -> Iterator[str]:
        """Of those that used CUDA. Any other child's end is its parent's affair."""
        for process, last in self.signals.items():
            if process != self.family.first and self.family.open_devices[process] > 0:
                name = (signal.strsignal(last["number"]) or "").lower()
                yield self._ending(process, f"died ({name})", _crash_advice(last))

    def _ending(self, process: int, what: str, advice: str) -> str:
        """Where the process was at its signal. Empty if a finding tells that."""
        last = self.signals.get(process, {})
        stack = self.stacks.places(process, last.get("frames", []))
        kernel, call = last.get("kernel"), last.get("call")
        inside = f" in the kernel {kernel}" if kernel else f" in {call}" if call else ""
        event = f"{'the program' if process == self.family.first else 'a child'} {what}{inside}."
        if running := self.running.get(process):
            file, _, number = running.rpartition(":")
            text = self.project.line(file, int(number))
            place = f"The kernel was at {running}{f': {text}' if text else '.'}"
            advice = "\n  ".join(filter(None, [place, advice]))
        if not stack:
            return "\n  ".join(filter(None, [event[0].upper() + event[1:], advice]))
        file, line, _ = stack[0]
        source = self.project.line(file, line)
        if last["address"] and (cause := self.unplaced.get(process)):
            cause.callers = [(place.file, place.line) for place in stack]
            cause.finding = dataclasses.replace(cause.finding, file=file, line=line, source=source)
            return ""
        return "\n".join(
            [f"{file}:{line}: {event}", *quote(line, source), *([f"  {advice}"] if advice else [])]
        )


def _crash_advice(last: Record) -> str:
    if last.get("number") not in (signal.SIGSEGV, signal.SIGBUS):
        return ""
    if abs(last["address"] - last["stack"]) < NEAR_STACK:
        return "The host's stack ran out: make large arrays static, or put them on the heap."
    if "Memcpy" in last["call"]:
        return "Its host buffer is too small, or was never allocated."
    if "alloc" in last["call"].lower():
        return "Its first argument is the address of a pointer, as in (void **)&pointer."
    if last["address"] < NEAR_NULL:
        return "The host seems to have followed a null pointer."
    return "This is the host's own memory, which --asan checks."


def _unprinted(lines: list[str]) -> str:
    shown = [f"    {line[:200]}" for line in lines[:MAX_UNPRINTED_LINES]]
    return "\n".join(
        [
            f"note: kernels printed {plural(len(lines), 'line')} that never appeared, as on a GPU:",
            *shown,
            *(["    ..."] if len(lines) > len(shown) else []),
            "  Call cudaDeviceSynchronize() before the program ends.",
        ]
    )
