"""Built programs, kept by the content of their sources and headers, the options and the tools."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pycumem.run.options import Options
from pycumem.run.sources import Project
from pycumem.run.tools import Tools

MAX_PROGRAMS = 256
SEAL = "seal"  # an entry's digest, written last: without a match it is unfinished or damaged
RECIPE = ("build.py", "lines.py", "names.py", "spelling.py", "removed.h")
VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")


@contextlib.contextmanager
def built(project: Project, options: Options) -> Iterator[Path]:
    """The folder of the built program. One that cannot be kept lasts as long as this context."""
    tools = Tools.find()
    folder = _entry(_key(project, options, tools)) if project.complete else None
    with contextlib.ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pycumem")))
        with _locked(folder):
            if not _is_intact(folder):
                from pycumem.run.build import build  # slow to import, and often not needed

                _empty(folder)
                build(project, options, tools, folder)
                (folder / SEAL).write_bytes(_digest(folder))
        yield folder


def holds(project: Project, options: Options) -> bool:
    """Whether the project has been built before."""
    return project.complete and _is_intact(_home() / _key(project, options, Tools.find()))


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


def _key(project: Project, options: Options, tools: Tools) -> str:
    compilers = [Path(tools.nvcc), Path(tools.compiler)]
    facts = [
        [(str(path), path.stat().st_mtime_ns, path.stat().st_size) for path in compilers],
        [Path(__file__).with_name(name).read_bytes() for name in RECIPE],
        _contents(project),
        project.original and _contents(project.original),
        [os.environ.get(name) for name in VARIABLES],
        options,
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _contents(project: Project) -> list[tuple[str, bool]]:
    return [(source.copy_text, source in project.units) for source in project.files.values()]


def _home() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PYCUMEM_CACHE") or Path(caches, "pycumem"), "programs")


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
