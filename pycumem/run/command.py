"""The command `pycumem run`: its options, and where its report goes."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

from pycumem import _targets
from pycumem.errors import UsageError
from pycumem.run import run_files, stopping
from pycumem.run.request import RACE_MODES
from pycumem.run.result import KILLED, Result
from pycumem.run.sources import CPP_SUFFIXES, HEADER_SUFFIXES

SOURCE_SUFFIXES = (".cu", ".c", ".py", *CPP_SUFFIXES, *HEADER_SUFFIXES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (FILE.cu... | ./PROGRAM | SCRIPT.py) [options] [-- ARGS]"
    parser.epilog = (
        "ARGS go to the program. Exit status: 1 with findings, 2 if the program cannot be built or "
        "is unsupported, 124 past the timeout, else the program's own."
    )
    parser.set_defaults(passed_on=[], options=[])
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        metavar="FILE.cu",
        help="the sources, what pycumem-nvcc built, or a Python script",
    )
    for flag, metavar, meaning in [
        ("-D", "NAME[=VALUE]", "define a macro"),
        ("-I", "FOLDER", "look for headers there"),
        ("-l", "NAME", "link a library"),
        ("-L", "FOLDER", "look for libraries there"),
        ("-O", "LEVEL", "optimise the host code"),
        ("-std=", "c++NN", "choose the C++ standard"),
        ("", "OPTION", "give nvcc an option, as in --nvcc=-use_fast_math"),
    ]:
        name = flag.rstrip("=") or "--nvcc"
        add(name, dest="options", action="append", type=flag.__add__, metavar=metavar, help=meaning)
    _targets.add_arguments(parser, "options")
    add("--device", metavar="NAME", help="cuda, cuda:N or cpu (default: a GPU, else the CPU)")
    add("--no-check", action="store_true", help="run unaided, faults and all")
    add("--debug", action="store_true", help="keep accesses that the optimiser would delete")
    add("--asan", action="store_true", help="check the host's code too, with AddressSanitizer")
    add("--ignore", action="append", default=[], metavar="KIND", help="leave out such findings")
    add(
        "--races",
        choices=RACE_MODES,
        default="sample",
        help="look for races within a budget (the default), in every launch whole, or not at all",
    )
    add("--strict", action="store_true", help="also report the races that are usually harmless")
    add("--schedule", type=int, metavar="SEED", help="on the CPU, shuffle threads so races show")
    add("--threads", type=int, metavar="N", help="on the CPU, use at most so many host threads")
    add("--history", action="store_true", help="tell each buffer's life: who wrote it, how often")
    add("--profile", action="store_true", help="count each line's traffic, waste and conflicts")
    add("--timeout", type=float, metavar="S", help="stop the program after so many seconds")
    add("--json", type=Path, metavar="PATH", help="write the result there, for tools")
    add("--html", type=Path, metavar="PATH", help="write the report there, with pictures")
    add("--argv0", metavar="NAME", help="tell the program that this is its name")


def check_output(path: Path, sources: list[str]) -> None:
    """Refuses now what would waste the run, or overwrite a source."""
    is_source = os.path.realpath(path) in map(os.path.realpath, sources)
    if is_source or (path.suffix in SOURCE_SUFFIXES and path.exists()):
        raise UsageError(f"{path} is a source file: write the report somewhere else")
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")


def execute(arguments: argparse.Namespace) -> int:
    for path in filter(None, [arguments.json, arguments.html]):
        check_output(path, arguments.files)
    with stopping.deferred():
        result = _run(arguments)
        try:
            sys.stderr.write(result.report())
        finally:  # after a hangup there is no terminal to write to
            _write_files(result, arguments)
    if result.outcome == "build-error" and result.signal:
        return KILLED + result.signal
    return result.status


def _run(arguments: argparse.Namespace) -> Result:
    return run_files(
        arguments.files,
        device=arguments.device,
        check=not arguments.no_check,
        debug=arguments.debug,
        timeout=arguments.timeout,
        options=arguments.options,
        arguments=arguments.passed_on,
        ignore=[kind for kinds in arguments.ignore for kind in kinds.split(",")],
        pictures=bool(arguments.html),
        history=arguments.history,
        races=arguments.races,
        strict=arguments.strict,
        schedule=arguments.schedule,
        asan=arguments.asan,
        argv0=arguments.argv0,
        profile=arguments.profile,
        threads=arguments.threads,
    )


def _write_files(result: Result, arguments: argparse.Namespace) -> None:
    if arguments.json:
        arguments.json.write_text(json.dumps(result.to_dict(), indent=2) + "\n")
    if arguments.html:
        arguments.html.write_text(result.html(), encoding="utf-8", errors="replace")
