"""Building and running a whole CUDA program under the checker."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pycumem import _progress
from pycumem._words import plural
from pycumem.errors import UsageError
from pycumem.run import cache, notes, process, sources, stopping
from pycumem.run.options import Options
from pycumem.run.program import Program
from pycumem.run.request import Request
from pycumem.run.result import BuildError, Result

__all__ = ["Result", "run_files", "run_source"]


def run_files(
    paths: Sequence[str],
    *,
    device: str | None = None,
    check: bool = True,
    debug: bool = False,
    timeout: float | None = None,
    options: Iterable[str] = (),
    arguments: Sequence[str] = (),
    ignore: Iterable[str] = (),
    pictures: bool = False,
    history: bool = False,
    races: str = "sample",
    strict: bool = False,
    schedule: int | None = None,
    asan: bool = False,
    argv0: str | None = None,
    profile: bool = False,
    threads: int | None = None,
) -> Result:
    """Runs a program on this process's standard streams. `options` are nvcc's, such as "-DFIXED".

    `paths` are its sources; or a program that pycumem-nvcc built, and any libraries that it opens;
    or a Python script, which is run under `pycumem.checking`.
    The Result's events and memory map are kept only for `pictures`; `history` adds each buffer's
    life to its report, and `profile` each kernel's costs by line. A program that cannot be built
    gives a Result too.
    """
    if isinstance(paths, str) or not paths:
        raise UsageError(f"paths is a list of one or more source files, not {paths!r}")
    request = Request(
        device=device,
        check=check,
        timeout=timeout,
        arguments=arguments,
        ignore=frozenset(ignore),
        pictures=pictures,
        history=history,
        races=races,
        strict=strict,
        schedule=schedule,
        profile=profile,
        threads=threads,
    )
    if paths[0].endswith(".py"):
        refused = {
            "more files": paths[1:],
            "a compiler's options": list(options),
            "--debug": debug,
            "--asan": asan,
            "--history": history,
            "--argv0": argv0,
        }
        if given := [name for name, value in refused.items() if value]:
            raise UsageError(
                f"{paths[0]} is a Python script, which cannot be run with {given[0]}. Its own "
                "arguments follow --"
            )
        return _run(paths[0], request, lambda *_: Program.of_script(paths[0]))
    if sources.is_binary(paths[0]):
        if debug or list(options):
            raise UsageError(
                f"{paths[0]} is built already: give its build's options to pycumem-nvcc"
            )
        return _run(argv0 or paths[0], request, functools.partial(_open, paths, argv0, asan))
    flags = Options.parse(options, debug, device, asan)
    others = f" with {plural(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
    build = functools.partial(_build, lambda: sources.from_files(paths, flags), flags, argv0)
    return _run(paths[0] + others, request, build, flags)


def run_source(
    text: str,
    *,
    filename: str = "<cell>",
    device: str | None = None,
    check: bool = True,
    debug: bool = False,
    timeout: float | None = None,
    options: Iterable[str] = (),
    arguments: Sequence[str] = (),
    ignore: Iterable[str] = (),
    history: bool = False,
    races: str = "sample",
    strict: bool = False,
    schedule: int | None = None,
    asan: bool = False,
    profile: bool = False,
    threads: int | None = None,
) -> Result:
    """Like `run_files` for the text of one file, with no input, and the output in the Result."""
    flags = Options.parse(options, debug, device, asan)
    request = Request(
        device=device,
        check=check,
        timeout=timeout,
        arguments=arguments,
        ignore=frozenset(ignore),
        pictures=True,
        capture=True,
        history=history,
        races=races,
        strict=strict,
        schedule=schedule,
        profile=profile,
        threads=threads,
    )
    build = functools.partial(_build, lambda: sources.from_text(text, filename, flags), flags, None)
    return _run(filename, request, build, flags)


def _run(
    title: str,
    request: Request,
    prepare: Callable[[Result, contextlib.ExitStack], Program],
    options: Options | None = None,
) -> Result:
    """`options` are those of the build, if there is one."""
    if options and options.asan and not request.check:
        raise UsageError("--asan adds to the checks, so it cannot go with --no-check")
    optimised = bool(options and not options.debug)
    result = Result(title, request.device_name, request.check, optimised=optimised)
    result.skips_races, result.is_profiled = request.races == "off", request.profile
    try:
        with contextlib.ExitStack() as stack:
            with stopping.at_once(), _progress.building(title):
                program = prepare(result, stack)
            process.run(program, request, result)
        if options and result.outcome == "unsupported":
            result.notes += notes.late_target(options.target)
    except stopping.Stopped:
        result.outcome, result.signal = "build-error", stopping.received()
        result.ending = f"The build was interrupted ({result.signal_name}), so nothing was run."
    except BuildError as error:
        result.outcome = error.outcome
        result.ending = str(error)
    except OSError as error:  # a full disk, say, or a cache from which nothing may be run
        result.outcome = "build-error"
        result.ending = f"{error}\n$PYCUMEM_CACHE and $TMPDIR choose where programs are built."
    return result


def _open(
    paths: Sequence[str], name: str | None, asan: bool, _: Result, stack: contextlib.ExitStack
) -> Program:
    from pycumem.run import linked  # slow to import, and often not needed

    program = stack.enter_context(linked.ready(paths, name or paths[0]))
    if asan and not program.is_sanitized:
        flag = "-Xcompiler=-fsanitize=address"
        raise UsageError(
            f"{paths[0]} is built already: for --asan, compile and link it with {flag}"
        )
    return program


def _build(
    gather: Callable[[], sources.Project],
    options: Options,
    name: str | None,
    result: Result,
    stack: contextlib.ExitStack,
) -> Program:
    project, folder = _build_or_repair(gather(), options, result, stack)
    name = name or os.path.splitext(project.units[0].name)[0]
    return Program(folder / "program", name, folder, project, options.asan)


def _build_or_repair(
    project: sources.Project, options: Options, result: Result, stack: contextlib.ExitStack
) -> tuple[sources.Project, Path]:
    """The files as they stand or, if those do not build, repaired; and the program's folder.

    The cache holds a repaired program only if these very files have failed before.
    """
    repaired = project.repaired()
    result.notes = notes.encodings(project)
    if not (repaired and cache.holds(repaired, options)):
        try:
            folder = stack.enter_context(cache.built(project, options))
        except BuildError:
            if not repaired:
                raise
        else:
            result.notes += notes.hidden_characters(project) if repaired else []
            return project, folder
    result.notes = notes.encodings(repaired) + notes.repairs(repaired)
    return repaired, stack.enter_context(cache.built(repaired, options))
