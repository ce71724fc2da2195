"""Built programs, kept by the content of their sources and headers, the options and the tools."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from pycumem.run.cache_folder import cache_folder
from pycumem.run.options import Options
from pycumem.run.sources import Project
from pycumem.run.tools import STAND_IN, Tools

MAX_PROGRAMS = 256
SEAL = "seal"  # an entry's digest, written last: without a match it is unfinished or damaged
VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


def built(project: Project, options: Options) -> contextlib.AbstractContextManager[Path]:
    """The folder of the built program."""
    tools = Tools.find(options.compiler)

    def make(folder: Path) -> None:
        from pycumem.run.build import build  # slow to import, and often not needed

        build(project, options, tools, folder)

    return kept(_facts(project, options, tools) if project.complete else None, make)


@contextlib.contextmanager
def kept(facts: list[object] | None, make: Callable[[Path], None]) -> Iterator[Path]:
    """The folder that `make` fills, given all that its contents depend on. With no `facts`, or no
    cache, it lasts as long as this context."""
    folder = _entry(_key(facts)) if facts else None
    with contextlib.ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pycumem")))
        with _locked(folder):
            if not _is_intact(folder):
                _empty(folder)
                make(folder)
                (folder / SEAL).write_bytes(_digest(folder))
        yield folder


def holds(project: Project, options: Options) -> bool:
    """Whether the project has been built before."""
    return project.complete and _is_intact(
        _home() / _key(_facts(project, options, Tools.find(options.compiler)))
    )


def _digest(folder: Path) -> bytes:
    """Of the entry's name, and of each file's name, bytes and right to run."""
    facts = [
        (path.name, hashlib.sha256(path.read_bytes()).digest(), os.access(path, os.X_OK))
        for path in sorted(folder.iterdir())
        if path.name != SEAL
    ]
    return hashlib.sha256(ascii([folder.name, facts]).encode()).hexdigest().encode()


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / SEAL).read_bytes() == _digest(folder)
    except OSError:
        return False


def _empty(folder: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _key(facts: list[object]) -> str:
    recipe = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.*"))]
    return hashlib.sha256(b"".join([ascii(facts).encode(), *recipe])).hexdigest()[:32]


def _facts(project: Project, options: Options, tools: Tools) -> list[object]:
    used = [Path(tools.nvcc), Path(tools.compiler), STAND_IN]
    if options.linker:
        from pycumem.run.linking import archives  # slow to import, and often not needed

        used += archives(options.linker)
    return [
        [(str(path), path.stat().st_mtime_ns, path.stat().st_size) for path in used],
        _contents(project),
        project.original and _contents(project.original),
        [os.environ.get(name) for name in VARIABLES],
        options,
    ]


def _contents(project: Project) -> list[tuple[str, bool]]:
    return [(source.copy_text, source in project.units) for source in project.files.values()]


def _home() -> Path:
    return cache_folder() / "programs"


def _entry(key: str) -> Path | None:
    """None if the cache cannot be written."""
    entry = _home() / key
    try:
        is_new = not entry.exists()
        entry.parent.mkdir(0o700, parents=True, exist_ok=True)
        entry.mkdir(exist_ok=True)
        os.utime(entry)
    except OSError:
        return None
    if is_new:
        _forget_oldest(entry.parent)
    return entry.absolute()


def _forget_oldest(cache: Path) -> None:
    with contextlib.suppress(OSError):  # another run may be doing the same
        for entry in sorted(cache.iterdir(), key=os.path.getmtime)[:-MAX_PROGRAMS]:
            shutil.rmtree(entry)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
