"""Why a build failed, from what the compiler and the linker said."""

from __future__ import annotations

import re

from pycumem.run import repair
from pycumem.run.result import BuildError, quote
from pycumem.run.sources import Project

MAX_LOG_LINES, MAX_PLACES = 60, 8
# NVIDIA's wheels, by how the names of their headers start.
PACKAGES = {
    "cublas": "nvidia-cublas", "cufft": "nvidia-cufft", "curand": "nvidia-curand",
    "cusparse": "nvidia-cusparse", "cusolver": "nvidia-cusolver", "npp": "nvidia-npp",
    "cudnn": "nvidia-cudnn-cu13", "nccl": "nvidia-nccl-cu13", "nvrtc": "nvidia-cuda-nvrtc",
    "cupti": "nvidia-cuda-cupti", "nvml": "nvidia-nvml-dev",
    "cuda_profiler_api": "nvidia-cuda-profiler-api",
}  # fmt: skip
REMOVED = re.compile(
    r'identifier "(cudaThread[A-Z]\w+|__shfl(?:_up|_down|_xor)?|__ballot|__any|__all)" is undefined'
    r'|class "cudaDeviceProp" has no member "(\w+)"'
    r'|from "[\w ]+" to "cudaMemLocation"'
)
TEXTURE_REFERENCE = re.compile(r"error: (?:texture is not a template|.*\bcudaBindTexture)")
NOT_A_KERNEL = re.compile(r"^(.+)\((\d+)\): error: a host function call cannot be configured", re.M)
NO_HEADER = re.compile(
    r"^(.+?):(\d+):\d+: fatal error: '?(.+?)'?(?:: No such file| file not)", re.M
)


def tidy_log(log: str, project: Project) -> str:
    for source in project.files.values():
        log = log.replace(source.copy_name, source.name)
    noise = re.compile(r"\s*$|Remark: The warnings|\d+ errors? detected|compilation terminated")
    kept = [line[:300] for line in log.splitlines() if not noise.match(line)]
    # nvcc reads each file twice, for the host and for the device, and may say the same of both.
    kept = "\n".join(dict.fromkeys(re.split(r"\n(?=\S)", "\n".join(kept)))).splitlines()
    more = [f"... and {len(kept) - MAX_LOG_LINES} more lines"] if len(kept) > MAX_LOG_LINES else []
    return "\n".join(kept[:MAX_LOG_LINES] + more)


def removed_names(log: str) -> list[str]:
    found = (m[1] or m[2] or "an int as a cudaMemLocation" for m in REMOVED.finditer(log))
    return list(dict.fromkeys(found))


def note_removed(names: list[str]) -> str:
    return f"note: this version of CUDA no longer has {', '.join(names)}; pycumem filled in."


def _at(project: Project, name: str, line: int, message: str) -> str:
    return "\n".join([f"{name}:{line}: {message}", *quote(line, project.line(name, line))])


def _at_first_use(project: Project, symbols: list[str], message: str) -> str:
    words = (re.sub(r"[<(].*", "", symbol).rpartition("::")[2] for symbol in symbols)
    uses = project.search(rf"\b({'|'.join(re.escape(word) for word in words if word)})\s*[(<]")
    first = next(uses, None)
    return _at(project, *first, message) if first else message


def starts_in(project: Project, log: str) -> bool:
    """Whether the first error is in one of the program's own files."""
    first = re.search(r"^(.+?)[(:]\d+[\d:)]* (?:\w+ )?error\b", log, re.M)
    names = {name for source in project.files.values() for name in (source.name, source.copy_name)}
    return bool(first and first[1] in names)


def compiler_failure(log: str, project: Project) -> BuildError:
    damaged = [
        _at(project, source.name, line, message)
        for source in project.files.values()
        for line, message in sorted(repair.doubts(source.code))
        if re.search(rf"{re.escape(source.name)}[(:]({line}|{line + 1})[):]", log)
    ]
    if damaged:
        return BuildError("\n".join(damaged[:MAX_PLACES]))
    if found := NO_HEADER.search(log):
        return _missing_header(project, found[1], int(found[2]), found[3])
    if found := NOT_A_KERNEL.search(log):
        message = "what is launched here is not a kernel: its definition needs __global__."
        cause = _lost_global(project, project.line(found[1], int(found[2])))
        return BuildError("\n".join([_at(project, found[1], int(found[2]), message), *cause]))
    if TEXTURE_REFERENCE.search(log):
        remedy = "CUDA 12 removed texture references: use a cudaTextureObject_t."
        return BuildError(f"{tidy_log(log, project)}\n{remedy}", "unsupported")
    return BuildError(tidy_log(log, project) or "The compiler failed, and gave no reason.")


def _lost_global(project: Project, launch: str) -> list[str]:
    name = re.search(r"(\w+)\s*(<[^<>]*>)?\s*<<\s*<", launch)
    places = list(project.search(rf"\bvoid\s+{name[1]}\s*\(")) if name else []
    return [_at(project, *place, "put __global__ before this.") for place in places[:1]]


def _missing_header(project: Project, name: str, line: int, header: str) -> BuildError:
    if package := next((p for start, p in PACKAGES.items() if header.startswith(start)), None):
        message = (
            f"{header} is part of a library that the nvcc in use lacks; `pycumem info` names that "
            f"nvcc. For a wheel's, pip install {package}. $PYCUMEM_NVCC chooses another."
        )
    elif header.lower() in ("windows.h", "conio.h", "tchar.h", "stdafx.h"):
        message = f"{header} is only on Windows: remove this line, and what needs it."
    else:
        message = f"{header} was not found: put it beside this file, or name its folder with -I."
    return BuildError(_at(project, name, line, message))


def _undefined(symbols: list[str], project: Project) -> BuildError:
    parts = [
        _at_first_use(project, [symbol], f"{symbol} is declared, but no file here defines it.")
        for symbol in symbols[:MAX_PLACES]
    ]
    advice = "Name every source file of the program, and a library as in -lname."
    return BuildError("\n".join([*parts, advice]))


def bad_symbols(undefined: list[str], repeated: list[str], project: Project) -> BuildError:
    if "main" in undefined:
        return _no_main(project)
    if undefined:
        return _undefined(undefined, project)
    names = ", ".join(name for name in repeated if "__device_stub" not in name)
    advice = "Run one program at a time, and make a header's functions inline or static."
    return BuildError(f"More than one file defines {names}.\n{advice}")


def linker_failure(log: str, project: Project) -> BuildError:
    undefined, repeated = (
        list(dict.fromkeys(re.findall(rf"{complaint} [`'](.+?)'", log)))
        for complaint in ("undefined reference to", "multiple definition of")
    )
    if undefined or repeated:
        return bad_symbols(undefined, repeated, project)
    if found := re.search(r"cannot find -l([^\s:]+)", log):
        return BuildError(f"There is no library {found[1]}: name its folder with -L.")
    if re.search(r"cannot find .*asan", log):
        return BuildError("--asan needs the compiler's libasan, which is not installed.")
    return BuildError(tidy_log(log, project))


def _no_main(project: Project) -> BuildError:
    last = project.units[-1]
    if near := list(project.search(r"\b(?i:_?t?main|mian)\s*\(")):
        message = "this is not built as main: check its spelling, and any #if around it."
        return BuildError(f"The program has no main function.\n{_at(project, *near[0], message)}")
    return BuildError(
        f"{last.name}:{max(len(last.lines) - 1, 1)}: the file ends with no main function, so there "
        "is nothing to run.\nAdd the host code, or launch the kernels from Python with dev.compile."
    )
