"""Makes a program that pycumem-nvcc compiled ready to run.

Any compiler may have linked it, so all that needs the whole program is done here: the table of its
lines, and the bridge that takes its calls of NVIDIA's libraries.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pycumem._targets import NEWEST
from pycumem.run import bridge, cache, lines, starter
from pycumem.run.calls import call
from pycumem.run.libraries import NVIDIA_LIBRARY
from pycumem.run.program import Program
from pycumem.run.result import BuildError
from pycumem.run.sources import Project, Source, is_users_file, read_text
from pycumem.run.starter import Stamp
from pycumem.run.tools import STAND_IN, Tools, binutil, section, symbols

REBUILD = """{name} was not built by pycumem-nvcc, so it cannot be checked. Clean the project, then:
    make NVCC=pycumem-nvcc
    cmake -B checked -DCMAKE_CUDA_COMPILER={nvcc} -DCMAKE_CXX_FLAGS=-g
If its CMakeLists.txt has find_package(CUDA), set CUDA_NVCC_EXECUTABLE in that option's place.
Or name its source files to `pycumem run`."""
# Files with lines that no user wrote: nvcc's own, and the static parts of the system's libraries.
MADE = re.compile(r"\.cudafe1\.|/tmpxft_|\.S$|/(csu|sysdeps|libgcc|libstdc\+\+-v3|libsanitizer)/")
NEEDED = re.compile(r"^\t(\S+) => (not found|.*(?= \(0x))", re.M)


@contextlib.contextmanager
def ready(paths: Sequence[str], name: str) -> Iterator[Program]:
    """`paths` are the program, and the libraries that it will open. `name` is its argv[0]."""
    path, *plugins = (Path(path).resolve() for path in paths)
    if not os.access(path, os.X_OK):
        raise BuildError(f"{paths[0]} is not a program that may be run.", "unsupported")
    needed = _needed(path)
    stamps = {other: starter.stamps(other) for other in (path, *needed.values(), *plugins)}
    stamps = {other: found for other, found in stamps.items() if found or other == path}
    unbuilt = [other for other in plugins if other not in stamps]
    if unbuilt or not (any(stamps.values()) or _only_calls_cuda(path, needed)):
        nvcc = shutil.which("pycumem-nvcc") or "pycumem-nvcc"
        raise BuildError(REBUILD.format(name=[*unbuilt, path][0].name, nvcc=nvcc), "unsupported")
    sanitizers = [str(library) for soname, library in needed.items() if "libasan" in soname]
    tools, loaded = Tools.find(), [other for other in needed.values() if other.is_absolute()]
    prepare = functools.partial(_prepare, stamps, loaded, tools)
    with cache.kept(_facts(list(stamps), loaded), prepare) as folder:
        project = _project(json.loads((folder / "sources").read_text()))
        preload = [*sanitizers, STAND_IN.name, bridge.NAME]
        folders = [folder, *_toolkit_folders(needed, tools)]
        is_sanitized = bool(sanitizers) or "__asan_init" in symbols(path, "--dynamic")
        yield Program(path, name, folder, project, is_sanitized, preload, folders)


def _needed(program: Path) -> dict[str, Path]:
    """The shared libraries that it loads, by soname. One that is not found is a bare name."""
    listing = NEEDED.findall(call([binutil("ldd"), str(program)]).stdout)
    return {soname: Path(soname if path == "not found" else path) for soname, path in listing}


def _only_calls_cuda(program: Path, needed: dict[str, Path]) -> bool:
    """Such a program has no kernels, so its build may have had no use for nvcc at all."""
    own = [path for path in needed.values() if not NVIDIA_LIBRARY.fullmatch(str(path))]
    calls = any(name.startswith("cuda") for name in symbols(program, "-D", "--undefined-only"))
    return calls and not any(section(path, ".nvFatBinSegment") for path in (program, *own))


def _toolkit_folders(needed: dict[str, Path], tools: Tools) -> set[Path]:
    """Where those of NVIDIA's libraries are that the loader would not find by itself."""
    lost = [soname for soname, path in needed.items() if not path.is_absolute()]
    return {path.parent for soname in lost if (path := tools.library(soname))}


def _facts(binaries: list[Path], needed: list[Path]) -> list[object]:
    digests = [hashlib.sha256(path.read_bytes()).digest() for path in binaries]
    times = [(path, path.stat().st_mtime_ns) for path in (STAND_IN, *binaries[1:], *needed)]
    return [digests, times, os.getcwd()]


def _prepare(
    stamps: dict[Path, list[Stamp]], needed: list[Path], tools: Tools, folder: Path
) -> None:
    """Leaves the "sources", their "lines", the "warnings" and the bridge in `folder`."""
    binaries, every = list(stamps), [stamp for found in stamps.values() for stamp in found]
    for binary in binaries:
        _refuse_static_runtime(binary)
    surveys = {binary: lines.survey(binary) for binary in binaries}
    here = os.path.join(os.getcwd(), "")
    texts = {path.removeprefix(here): text for path, text in _sources(every, surveys).items()}
    version = max((stamp.runtime for stamp in every), default=0) or tools.runtime_version()
    capability = max((stamp.capability for stamp in every), default=0) or NEWEST
    table = lines.table(binaries, _project(texts), Path(here), version, capability)
    others = [path for path in needed if path not in stamps]
    used = [*(survey.imports for survey in surveys.values()), *bridge.imports(others).values()]
    (folder / "lines").write_bytes(table + lines.imports(set().union(*used)))
    (folder / "sources").write_text(json.dumps(texts))
    unplaced = [function for survey in surveys.values() for function in survey.unplaced]
    (folder / "warnings").write_text(_note_unplaced(unplaced), encoding="utf-8")
    bridge.build([*binaries, *others], tools, folder)


def _sources(stamps: list[Stamp], surveys: dict[Path, lines.Survey]) -> dict[str, str]:
    """Those that pycumem-nvcc has kept, and those that another compiler has only named."""
    texts = {path: text for stamp in stamps for path, text in stamp.sources.items()}
    known = set(map(os.path.realpath, texts))
    for binary, survey in surveys.items():
        for path in sorted(survey.files - known):
            if is_users_file(path) and not MADE.search(path):
                texts[path] = _text_at_build(path, binary)
    return texts


def _refuse_static_runtime(binary: Path) -> None:
    if symbols(binary, "--extern-only").get("__cudaRegisterFatBinary") == "T":
        raise BuildError(
            f"{binary.name} has NVIDIA's own runtime linked into it, so it cannot be checked. Link "
            "it with pycumem-nvcc, or with -lcudart in place of -lcudart_static.",
            "unsupported",
        )


def _text_at_build(path: str, binary: Path) -> str:
    """Of a file that another compiler built. Empty if it is gone, or may have changed since."""
    with contextlib.suppress(OSError):
        if os.path.getmtime(path) <= binary.stat().st_mtime:
            return read_text(path)
    return ""


def _project(texts: dict[str, str]) -> Project:
    """Its one unit is the file with main, if that is known."""
    files = {name: Source(name, text, "UTF-8", {}, "") for name, text in texts.items()}
    with_main = (source for source in files.values() if re.search(r"\bint\s+main\b", source.text))
    unit = next(with_main, Source("", "", "UTF-8", {}, ""))
    return Project([], [], {}, units=[unit], files=files)


def _note_unplaced(functions: list[str]) -> str:
    if not functions:
        return ""
    names = dict.fromkeys(function.partition("(")[0] for function in functions)
    known = [name for name in names if not re.match(r"\?|_*cuda", name)]  # not so if it is stripped
    where = f", as in {'main' if 'main' in known else known[0]}," if known else ""
    return (
        f"note: some CUDA calls{where} are checked but have no lines, and their buffers no names. "
        "Compile the host's files with -g, and do not strip the program."
    )
