"""From a source file to an object that holds PTX, lines, its own sources and the starter."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from pycumem import _targets, _toolkit
from pycumem.nvcc.arguments import INPUT
from pycumem.nvcc.job import Job
from pycumem.run import sanitizer, starter, trial
from pycumem.run.build import HOST_FLAGS, PLAIN_PTX
from pycumem.run.result import BuildError
from pycumem.run.sources import CPP_SUFFIXES, is_users_file, read_text

SUFFIXES = (".cu", ".c", *CPP_SUFFIXES)
# What is chosen here, what would hide the PTX, and what only a link takes.
LEFT_OUT = {
    INPUT, "-o", "-odir", "-c", "-dc", "-dw", "-link", "-dlink", "-r", "-lib", "-run", "-run-args",
    *_targets.LONG_NAMES, "-lineinfo", "-dlto", "-lto", "-gen-opt-lto", "-Xfatbin",
    "-compress-mode", "-shared", "-l", "-L", "-Xlinker", "-Xnvlink",
}  # fmt: skip
BINARY = re.compile(r"\.(o|obj|a|so[.\d]*)$")
RULE_WORD = re.compile(r"(?:\\[ #]|[^\s\\]|\\(?!\n))+")


def is_source(job: Job, path: str) -> bool:
    """With -x, it may have any name."""
    return path.endswith(SUFFIXES) or bool(job.value("-x") and not BINARY.search(path))


def compile_file(job: Job, source: str, output: Path) -> None:
    folder = job.folder()
    is_cuda = (job.value("-x") or Path(source).suffix[1:]) == "cu"
    if job.all("-MD", "-MMD"):
        rule, asking = Path(job.value("-MF") or output.with_suffix(".d")), []
    else:
        rule, asking = folder / "rule", ["-MMD", "-MF", str(folder / "rule")]
    flags = [*_flags(job), *(_device_flags(job) if is_cuda else []), *asking]
    try:
        job.run([job.tools.nvcc, *flags, "-c", source, "-o", str(output)])
    except subprocess.CalledProcessError:
        if is_cuda and (flaw := job.tools.flaw()):
            raise BuildError(flaw) from None
        raise
    if not output.is_file():  # as /dev/null, when a build only tries the compiler
        return
    plain = folder / "plain.o"
    shutil.move(output, plain)  # so that a failure leaves nothing that make would take for finished
    sources = {path: read_text(path) for path in _prerequisites(rule) if is_users_file(path)}
    starter.add([plain], job.stamp(sources, is_cuda), job.tools, folder, output)


def _flags(job: Job) -> list[str]:
    """The user's come between ours, since a later -g adds to an earlier, and a later -f wins."""
    kept = [word for each in job.arguments if each.name not in LEFT_OUT for word in each.words]
    last = ["-fno-lto", *[sanitizer.RECOVER] * any("-fsanitize=address" in word for word in kept)]
    compiler = [] if job.all("-ccbin") else [f"-ccbin={job.tools.compiler}"]
    first = [*compiler, *trial.options_for(job.tools.nvcc), f"-Xcompiler={','.join(HOST_FLAGS)}"]
    return [*first, *kept, f"-Xcompiler={','.join(last)}"]


def _device_flags(job: Job) -> list[str]:
    lines = [] if job.all("-G") else ["-lineinfo"]
    separately = ["-rdc=true"] if job.all("-dc") and not job.all("-rdc") else []
    return [job.target.option, PLAIN_PTX, _toolkit.MIXED_VERSIONS, *lines, *separately]


def _prerequisites(rule: Path) -> list[str]:
    """Of the first rule in a file for make, as whole paths."""
    text = re.split(r":\s", os.fsdecode(rule.read_bytes()), maxsplit=1)[-1]
    words = RULE_WORD.findall(re.split(r"(?<!\\)\n", text)[0])
    paths = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words)
    return [os.path.join(os.getcwd(), path) for path in paths if os.path.isfile(path)]
