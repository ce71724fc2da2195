"""The process in which `run` runs a Python script. It sends what run/journal.py reads."""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import json
import os
import sys
import traceback
import types
from pathlib import Path
from typing import Any

import pycumem as cm
from pycumem import _calls, adapters
from pycumem.adapters.entry import site_of
from pycumem.adapters.session import Session
from pycumem.findings import Finding
from pycumem.records import read_records
from pycumem.run.result import CANNOT_RUN


class Reporter:
    """A finding is sent as soon as it is made, since the script may crash or be stopped later."""

    def __init__(self) -> None:
        self._pipe = os.open(os.environ.pop("PYCUMEM_RUN_RECORDS"), os.O_WRONLY)
        self._process = os.getpid()
        self._gaps_sent = 0
        self.send("process", id=self._process)

    def send(self, section: str, *records: dict[str, Any], **fields: Any) -> None:
        lines = "".join(
            f"{json.dumps(each)}\n" for each in ({"section": section, **fields}, *records)
        )
        with open(self._pipe, "w", closefd=False) as pipe:
            pipe.write(lines)

    def hear(self, device: cm.Device, findings: list[Finding]) -> None:
        callers = [(site.file.decode(), site.line) for site in map(site_of, _calls.user_frames())]
        for finding in findings:
            record = dataclasses.asdict(finding)
            record["source"] = finding.source or _calls.source_of(finding).strip() or None
            self.send("findings", record, kernel=finding.kernel, callers=callers)
        self.send_gaps(device)
        if findings and os.environ.get("PYCUMEM_RUN_HISTORY"):
            self.send("map", *map(dataclasses.asdict, device.memory_map()))

    def send_gaps(self, device: cm.Device) -> None:
        if gaps := device.gaps[self._gaps_sent :]:
            self._gaps_sent += len(gaps)
            self.send("gaps", *map(dataclasses.asdict, gaps))

    def send_profiles(self, device: cm.Device) -> None:
        """The first call has the device begin to make them."""
        self.send("profiles", *read_records(device._take_profiles()))

    def end(self, block: contextlib.ExitStack, device: cm.Device, session: Session) -> None:
        if os.getpid() != self._process:
            return
        block.close()
        self.send_gaps(device)
        if os.environ.get("PYCUMEM_RUN_HISTORY"):
            self.send("history", *map(dataclasses.asdict, device.history))
        self.send("end", launches=session.launches)


def _options() -> dict[str, Any]:
    schedule = os.environ.get("PYCUMEM_RUN_SCHEDULE")
    threads = os.environ.get("PYCUMEM_RUN_THREADS")
    return {
        "check": not os.environ.get("PYCUMEM_RUN_UNCHECKED"),
        "races": os.environ["PYCUMEM_RUN_RACES"],
        "strict": bool(os.environ.get("PYCUMEM_RUN_STRICT")),
        "schedule": None if schedule is None else int(schedule),
        "threads": None if threads is None else int(threads),
        "on_finding": "collect",
    }


def _run(path: str, reporter: Reporter) -> None:
    """As Python would, but for a call that cannot be made here."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = path
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        if not (isinstance(error, cm.UnsupportedError) and frames):
            sys.excepthook(type(error), error.with_traceback(frames), frames)
            sys.exit(1)
        place = [each for each in traceback.extract_tb(frames) if each.filename == path][-1]
        reporter.send("unsupported", text=f"{sys.argv[0]}:{place.lineno}: {error}")
        sys.exit(CANNOT_RUN)


def main() -> None:
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    _calls.name_file(path, sys.argv[0])
    reporter, block = Reporter(), contextlib.ExitStack()
    try:
        device = block.enter_context(cm.checking(**_options()))
    except cm.Error as error:
        reporter.send("unsupported", text=str(error))
        sys.exit(CANNOT_RUN)
    session = adapters.session()
    reporter.send("device", text=device.name)
    device.findings._listener = lambda findings: reporter.hear(device, findings)
    if os.environ.get("PYCUMEM_RUN_PROFILE"):
        reporter.send_profiles(device)
        session.after_launch = lambda: reporter.send_profiles(device)
    atexit.register(reporter.end, block, device, session)  # after its threads and its own handlers
    _run(path, reporter)
