"""Building and running a whole CUDA program under the checker."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pycumem._words import plural
from pycumem.errors import UsageError
from pycumem.run import cache, notes, process, sources, stopping
from pycumem.run.options import Options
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
) -> Result:
    """Runs a program on this process's standard streams. `options` are nvcc's, such as "-DFIXED".

    The Result's events and memory map are kept only for `pictures`; `history` adds each buffer's
    life to its report. A program that cannot be built gives a Result too.
    """
    if isinstance(paths, str) or not paths:
        raise UsageError(f"paths is a list of one or more source files, not {paths!r}")
    flags = Options.parse(options, debug, device)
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
    )
    others = f" with {plural(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
    return _run(paths[0] + others, lambda: sources.from_files(paths, flags), flags, request)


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
) -> Result:
    """Like `run_files` for the text of one file, with no input, and the output in the Result."""
    flags = Options.parse(options, debug, device)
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
    )
    return _run(filename, lambda: sources.from_text(text, filename, flags), flags, request)


def _run(
    title: str, gather: Callable[[], sources.Project], options: Options, request: Request
) -> Result:
    result = Result(title, request.device_name, request.check, optimised=not options.debug)
    result.skips_races = request.races == "off"
    try:
        with contextlib.ExitStack() as stack:
            with stopping.at_once():
                project, folder = _build(gather(), options, result, stack)
            process.run(folder, project, request, result)
        if result.outcome == "unsupported":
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


def _build(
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
