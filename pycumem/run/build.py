"""From sources to a program that is linked against the stand-in for libcudart."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import shutil
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pycumem import _toolkit
from pycumem.run import diagnose, lines, linking, sanitizer, trial
from pycumem.run.calls import call
from pycumem.run.options import Options
from pycumem.run.result import BuildError
from pycumem.run.sources import Project, Source
from pycumem.run.tools import Tools

# Line tables in a form that every addr2line reads, with each call left on the stack. Functions get
# sections of their own so that a header's unused ones may call what no file defines.
HOST_FLAGS = ["-gdwarf-4", "-g1", "-fno-optimize-sibling-calls", "-ffunction-sections"]
PLAIN_PTX = "-Xfatbin=-compress=false"
NVCC_FLAGS = [
    "-c", PLAIN_PTX, "--extended-lambda", "--expt-relaxed-constexpr",
    "-Wno-deprecated-declarations",
    "-diag-suppress=177,550",  # unused variables
]  # fmt: skip
EXTERN_VARIABLE = r"\bextern\b[^;(){}]*__(device|constant|managed)__[^;(){}]*;"
EXTERN_FUNCTION = re.compile(rb"\n\.extern \.func\s+(?:\([^)]*\)\s*)?([\w$]+)")
LAUNCH_IN_KERNEL = re.compile(r"requires separate compilation|calling a __global__ function.*from")


def build(project: Project, options: Options, tools: Tools, target: Path) -> None:
    """Leaves "program", its "lines" and the compiler's "warnings" in `target`."""
    version = tools.runtime_version()
    with tempfile.TemporaryDirectory(prefix="pycumem") as scratch:
        job = Job(project, options, tools, Path(scratch).resolve())
        job.copy_sources()
        job.link(job.compile_all())
        program = job.folder / "program"
        table = lines.table([program], project, job.folder, version, options.target.capability)
        (target / "lines").write_bytes(table)
        (target / "warnings").write_text("\n".join(job.warnings), encoding="utf-8")
        shutil.copy(program, target / "unfinished")
        (target / "unfinished").replace(target / "program")


class NeedsDeviceLinkError(Exception):
    """A file's device code cannot stand alone."""


@dataclasses.dataclass
class Job:
    project: Project
    options: Options
    tools: Tools
    folder: Path
    warnings: list[str] = dataclasses.field(default_factory=list)
    search: list[str] = dataclasses.field(default_factory=list)
    abandoned: threading.Event = dataclasses.field(default_factory=threading.Event)
    is_relocatable: bool = False  # its device code is compiled to be linked

    def copy_sources(self) -> None:
        for source in self.project.files.values():
            self.write(source.copy_name, source.copy_text)
        self.write("pycumem_options.h", self.options.preamble)
        shutil.copyfile(Path(__file__).with_name("removed.h"), self.folder / "pycumem_removed.h")
        homes = dict.fromkeys(os.path.dirname(path) for path in self.project.files)
        folders = [("-I", folder) for folder in self.project.include_folders]
        folders += [("-iquote", home) for home in homes if not self.project.complete]
        for index, (flag, folder) in enumerate(folders):
            (self.folder / f"folder{index}").symlink_to(os.path.abspath(folder))
            self.search.append(f"{flag}folder{index}")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8", errors="replace")

    @property
    def host_flags(self) -> list[str]:
        return [*HOST_FLAGS, *self.search, *self.shared_flags]

    @property
    def shared_flags(self) -> list[str]:
        """Those that the host's compiler needs to link as well."""
        uses_openmp = any(self.project.search(r"#\s*pragma\s+omp\b|\bomp_[gs]et_"))
        return ["-fopenmp"] * uses_openmp + sanitizer.FLAGS * self.options.asan

    def compile_all(self) -> list[str]:
        """Each file's device code stands alone, as it is then optimised best, unless it cannot."""
        in_c = [self.compile_c(unit) for unit in self.project.units if unit.is_c]
        units = [unit for unit in self.project.units if not unit.is_c]
        if not any(self.project.search(EXTERN_VARIABLE)):
            with contextlib.suppress(NeedsDeviceLinkError):
                return self.compile_each(units) + in_c
        self.warnings.clear()
        self.abandoned.clear()
        self.is_relocatable = True
        return self.compile_each(units) + in_c

    def compile_each(self, units: list[Source]) -> list[str]:
        """On every core. A failure or an interruption stops the compilers that are at work."""
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                return list(pool.map(self.compile, units))
            except BaseException:
                self.abandoned.set()
                raise

    def compile_c(self, unit: Source) -> str:
        output = f"{unit.copy_name}.o"
        chosen = [flag for flag in self.options.compiler if flag[:2] in ("-D", "-U", "-O")]
        flags = [*self.host_flags, *chosen, "-include", "pycumem_options.h", "-o", output]
        done = call([self.tools.compiler, "-x", "c", "-c", unit.copy_name, *flags], self.folder)
        if done.returncode:
            raise diagnose.compiler_failure(done.stdout, self.project)
        return output

    def compile(self, unit: Source) -> str:
        """C++ is the host's, as for nvcc, unless that fails: its headers may hold the CUDA."""
        name = unit.copy_name
        is_beside_cuda = not all(other.is_c or other.is_cpp for other in self.project.units)
        done = self.nvcc(name, "-x=c++") if unit.is_cpp and is_beside_cuda else None
        if done is None or done.returncode:
            done = self.compile_cuda(name)
        self.warnings += filter(None, [diagnose.tidy_log(done.stdout, self.project)])
        return f"{name}.o"

    def compile_cuda(self, name: str) -> subprocess.CompletedProcess[str]:
        """Code that needs what newer CUDAs have removed gets a second try, with that put back."""
        flags = ["-rdc=true"] * self.is_relocatable
        done = self.nvcc(name, *flags)
        if done.returncode and (removed := diagnose.removed_names(done.stdout)):
            self.warnings.append(diagnose.note_removed(removed))
            done = self.nvcc(name, *flags, "-include=pycumem_removed.h")
        if not self.is_relocatable and self.reaches_outside(name, done):
            raise NeedsDeviceLinkError
        if not done.returncode:
            return done
        if not diagnose.starts_in(self.project, done.stdout) and (flaw := self.tools.flaw()):
            raise BuildError(flaw)
        raise diagnose.compiler_failure(done.stdout, self.project)

    def reaches_outside(self, name: str, done: subprocess.CompletedProcess[str]) -> bool:
        """Whether the file's device code launches a kernel, or calls what it does not define."""
        if done.returncode:
            return bool(LAUNCH_IN_KERNEL.search(done.stdout))
        called = EXTERN_FUNCTION.findall((self.folder / f"{name}.o").read_bytes())
        return not all(linking.PROVIDED.fullmatch(function.decode()) for function in called)

    def nvcc(self, name: str, *extra: str) -> subprocess.CompletedProcess[str]:
        command = [
            *(self.tools.nvcc, name, "-o", f"{name}.o", f"-ccbin={self.tools.compiler}"),
            *NVCC_FLAGS,
            *trial.options_for(self.tools.nvcc),
            _toolkit.MIXED_VERSIONS,
            self.options.target.option,
            "-G" if self.options.debug else "-lineinfo",
            f"-Xcompiler={','.join(self.host_flags)}",
            "-include=pycumem_options.h",
            *self.options.compiler,
            *extra,
        ]
        return call(
            command, self.folder, abandoned=self.abandoned, variables=self.options.variables
        )

    def link(self, names: list[str]) -> None:
        flags = ["-no-pie", "-Wl,--gc-sections", *self.shared_flags, *self.options.linker]
        objects = [self.folder / name for name in names]
        try:
            linking.link(objects, flags, self.tools, self.folder, self.folder / "program")
        except linking.DeviceLinkError as error:
            raise diagnose.bad_symbols(error.undefined, error.repeated, self.project) from None
        except linking.LinkError as error:
            raise diagnose.linker_failure(str(error), self.project) from None
