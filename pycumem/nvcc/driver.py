"""What pycumem-nvcc does for each of nvcc's phases."""

from __future__ import annotations

import dataclasses
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pycumem.errors import Error, UsageError
from pycumem.nvcc import arguments, compiling
from pycumem.nvcc.arguments import INPUT, UNKNOWN, Argument
from pycumem.nvcc.job import Job
from pycumem.run import libraries, linking, starter
from pycumem.run.calls import checked_call
from pycumem.run.tools import STAND_IN, Tools, binutil, host_compiler

# These make nothing that could be checked, so they are left to nvcc.
FOR_NVCC = {
    "-V", "-h", "-code-ls", "-arch-ls", "-dryrun", "-clean", "-E", "-M", "-MM", "-cuda", "-ptx",
    "-cubin", "-fatbin", "-optix-ir", "-ltoir", "-fdevice-syntax-only",
}  # fmt: skip
# So is the program by which CMake reads nvcc's folders and link line, and which it never runs.
CMAKE_PROBE = "CMakeCUDACompilerId.cu"
NEVER_LINKED_WITH = ("-s", "-Wl,-s", "-Wl,--strip-all", "-static")
FAILED = 1


def main(argv: Sequence[str] | None = None) -> int:
    words = arguments.with_environment(sys.argv[1:] if argv is None else argv)
    try:
        tools = Tools.find(words)
        given = list(arguments.Grammar(checked_call([tools.nvcc, "--help"])).read(words))
        if _is_for_nvcc(given):
            plain = [word for argument in given for word in argument.words]
            return subprocess.run([tools.nvcc, *plain], check=False).returncode
        with tempfile.TemporaryDirectory(prefix="pycumem") as scratch:
            job = Job(given, tools, Path(scratch).resolve())
            _build(dataclasses.replace(job, tools=_with_host_compiler(job)))
    except subprocess.CalledProcessError as error:  # the tool has said why
        return error.returncode if error.returncode > 0 else FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (Error, OSError) as error:
        print(f"pycumem-nvcc: {str(error).rstrip()}", file=sys.stderr)
        return FAILED
    return 0


def _is_for_nvcc(given: list[Argument]) -> bool:
    inputs = [Path(argument.value) for argument in given if argument.name == INPUT]
    is_probe = [path.name for path in inputs] in ([CMAKE_PROBE], ["__cmake_determine_cuda"])
    names = {argument.name for argument in given}
    return is_probe or bool(names & FOR_NVCC) or not (inputs or "-l" in names)


def _with_host_compiler(job: Job) -> Tools:
    """An options file may name it too."""
    compiler = host_compiler(word for each in job.all("-ccbin") for word in each.words)
    return dataclasses.replace(job.tools, compiler=os.path.abspath(compiler or job.tools.compiler))


def _build(job: Job) -> None:
    if job.all("-c", "-dc", "-dw"):
        _compile(job)
        return
    inputs = [_object_of(job, argument.value) for argument in job.all(INPUT)]
    if job.all("-lib"):
        _archive(job, inputs)
    elif job.all("-dlink", "-r"):
        _link_device(job, inputs)
    else:
        _link(job, inputs)


def _compile(job: Job) -> None:
    sources = [each.value for each in job.all(INPUT) if compiling.is_source(job, each.value)]
    if len(sources) > 1 and job.all("-o"):
        raise UsageError("-o names one object, so it goes with one source file")
    for source in sources:
        compiling.compile_file(job, source, job.output(f"{Path(source).stem}.o"))


def _object_of(job: Job, path: str) -> Path:
    if not compiling.is_source(job, path):
        if not os.path.exists(path):
            raise UsageError(f"there is no file {path}")
        return Path(path).absolute()
    made = job.folder() / f"{Path(path).stem}.o"
    compiling.compile_file(job, path, made)
    return made


def _archive(job: Job, inputs: list[Path]) -> None:
    output = job.output("a.a")
    if output.is_file():
        output.unlink()
    job.run([job.value("-arbin") or binutil("ar"), "qcs", str(output), *map(str, inputs)])


def _link_device(job: Job, inputs: list[Path]) -> None:
    """With -r, the result holds the inputs' host code too."""
    folder = job.folder()
    own = [path for path in inputs if not libraries.NVIDIA_LIBRARY.fullmatch(str(path))]
    linked = linking.link_device([*own, *linking.archives(list(_words(job)))], job.tools, folder)
    linked += own if job.all("-r") else []
    starter.add(linked, job.stamp({}), job.tools, folder, job.output("a_dlink.o"))


def _link(job: Job, inputs: list[Path]) -> None:
    """Libraries keep their places among the options, as --whole-archive needs."""
    folder, output = job.folder(), job.output("a.out")
    starter.add([], job.stamp({}), job.tools, folder, folder / "starter.o")
    objects = [*filter(_is_object, inputs), folder / "starter.o"]
    words = [word for word in _words(job, inputs) if word not in NEVER_LINKED_WITH]
    words += ["-Xlinker", f"-rpath={STAND_IN.parent}"]
    sys.stderr.write(linking.link(objects, words, job.tools, folder, output))
    if job.all("-run"):
        job.run([str(output.absolute()), *(w for a in job.all("-run-args") for w in a.passed_on)])


def _is_object(path: Path) -> bool:
    return path.suffix in (".o", ".obj")


def _words(job: Job, inputs: Sequence[Path] = ()) -> Iterator[str]:
    """For the host's compiler, as it links. `inputs` stand for the command's own, in order."""
    files = iter(inputs)
    for argument in job.arguments:
        match argument.name:
            case "-l" | "-L":
                yield from (argument.name + item for item in argument.items)
            case "-Xcompiler":
                yield from argument.passed_on
            case "-Xlinker":
                yield from map(_for_linker, argument.passed_on)
            case "-shared" | "-pg":
                yield argument.name
            case name if name == UNKNOWN:
                yield argument.value
            case name if name == INPUT and (path := next(files, None)) and not _is_object(path):
                yield str(path)


def _for_linker(word: str) -> str:
    return word if word.startswith(("-l", "-L")) or word.endswith(".a") else f"-Wl,{word}"
