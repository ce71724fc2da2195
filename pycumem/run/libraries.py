"""Links a program without NVIDIA's libraries, by defining whatever it imports from them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pycumem.run.result import BuildError
from pycumem.run.tools import STAND_IN, Tools, binutil, call

# As a linker is told of them: -lcublas, -l:libcublas.so.13 or /usr/lib/libcublas_static.a.
NVIDIA_LIBRARY = re.compile(
    r"(-l|-l:lib|(.*/)?lib)"
    r"(cuda|cudart|cudadevrt|culibos|cublas(Lt)?|cufft|curand|cusparse|cusolver(Mg|_lapack|_metis)?"
    r"|cudnn(_\w+)?|npp(c|s|i[a-z]{1,3})|nvjpeg|nccl|cupti|nvidia-ml|nvrtc(-builtins)?|nvJitLink"
    r"|nvptxcompiler|nvfatbin|nvToolsExt|nvtx3interop)"
    r"(_static(_nocallback)?)?(\.a|\.so[.\d]*)?"
)
REFUSED = {
    r"cu(blas|fft|rand|sparse|solver|dnn)[A-Z]": "this library",
    r"nvrtc[A-Z]|_*nvJitLink": "run-time compilation",
    r"cu[A-Z]": "the CUDA driver API",
    r"_*cuda[A-Z]": "this call of the runtime",
}


def link_inputs(
    objects: Sequence[Path], asked: Sequence[str], tools: Tools, folder: Path
) -> list[str]:
    """The linker's words to put after `objects`, in place of the -l and -L words in `asked`.

    They may name an object that is made in `folder`, which suits a program or a shared library.
    """
    kept = [word for word in asked if not NVIDIA_LIBRARY.fullmatch(word)]
    inputs = [Path(folder, path) for path in objects if not NVIDIA_LIBRARY.fullmatch(str(path))]
    lines = [
        f'void {name}() {{ pycumem_refuse("{name}", "{what}"); }}'
        for name in _imports([*inputs, *_named_libraries(kept)])
        if (what := next((w for pattern, w in REFUSED.items() if re.match(pattern, name)), None))
    ]
    if not lines:
        return kept
    source, made = folder / "pycumem_imports.cpp", folder / "pycumem_imports.o"
    head = 'extern "C" {\nvoid pycumem_refuse(const char *, const char *);'
    source.write_text("\n".join([head, *lines, "}\n"]))
    flags = ["-c", "-fPIC", "-ffunction-sections", "-fvisibility=hidden"]
    done = call([tools.compiler, *flags, str(source), "-o", str(made)], folder)
    if done.returncode:
        raise BuildError(done.stdout)
    return [*kept, str(made), str(STAND_IN)]


def _named_libraries(words: Sequence[str]) -> Iterable[Path]:
    """The user's own: those given by path, or by -l and found in a folder of a -L."""
    folders = [Path(word[2:]) for word in words if word.startswith("-L")]
    for word in words:
        if word.startswith("-l"):
            names = [word[3:]] if word[2:3] == ":" else [f"lib{word[2:]}.so", f"lib{word[2:]}.a"]
            found = (folder / name for folder in folders for name in names)
            yield from [path.absolute() for path in found if path.is_file()][:1]
        elif os.path.isfile(word):
            yield Path(word).absolute()


def _imports(inputs: Sequence[Path]) -> list[str]:
    """What the objects and archives use, and no input defines, nor the stand-in."""
    shared = [path for path in inputs if re.search(r"\.so[.\d]*$", path.name)]
    static = _symbols([path for path in inputs if path not in shared], "--extern-only")
    exported = _symbols([*shared, STAND_IN], "--dynamic")
    defined = {name for name, kind in static + exported if kind not in "Uvw"}
    return sorted({name for name, kind in static if kind == "U"} - defined)


def _symbols(paths: Sequence[Path], which: str) -> list[tuple[str, str]]:
    """Names and nm's letters for them. A file that nm cannot read is left to the linker."""
    listing = (
        call([binutil("nm"), "--portability", which, *map(str, paths)]).stdout if paths else ""
    )
    return re.findall(r"^(\w+)(?:@\S+)? (\w)\b", listing, re.M)
