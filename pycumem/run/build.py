"""From sources to a program that is linked against the stand-in for libcudart."""

from __future__ import annotations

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
from pycumem.run import diagnose, lines
from pycumem.run.options import Options
from pycumem.run.sources import Project, Source
from pycumem.run.tools import STAND_IN, Tools, binutil, call

# Line tables in a form that every addr2line reads, with each call left on the stack. Functions get
# sections of their own so that a header's unused ones may call what the stand-in lacks.
HOST_FLAGS = ["-gdwarf-4", "-g1", "-fno-optimize-sibling-calls", "-ffunction-sections"]
NVCC_FLAGS = [
    "-c", "-Xfatbin=-compress=false", "--extended-lambda", "--expt-relaxed-constexpr",
    "-allow-unsupported-compiler", "-Wno-deprecated-declarations",
    "-diag-suppress=177,550",  # unused variables
]  # fmt: skip
EXTERN_VARIABLE = r"\bextern\b[^;(){}]*__(device|constant|managed)__[^;(){}]*;"
DEVICE_BUILTINS = {"vprintf", "malloc", "free", "__assertfail", "__cuda_syscall_aligned_malloc"}


def build(project: Project, options: Options, tools: Tools, target: Path) -> None:
    """Leaves "program", its "lines" and the compiler's "warnings" in `target`."""
    version = tools.runtime_version()
    with tempfile.TemporaryDirectory(prefix="pycumem") as scratch:
        job = Job(project, options, tools, Path(scratch).resolve())
        job.copy_sources()
        job.link(job.compile_all())
        program = job.folder / "program"
        table = lines.table(program, project, version, options.target.capability)
        (target / "lines").write_bytes(table)
        (target / "warnings").write_text("\n".join(job.warnings), encoding="utf-8")
        shutil.copy(program, target / "unfinished")
        (target / "unfinished").replace(target / "program")


@dataclasses.dataclass
class Job:
    project: Project
    options: Options
    tools: Tools
    folder: Path
    warnings: list[str] = dataclasses.field(default_factory=list)
    search: list[str] = dataclasses.field(default_factory=list)
    abandoned: threading.Event = dataclasses.field(default_factory=threading.Event)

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
        uses_openmp = any(self.project.search(r"#\s*pragma\s+omp\b|\bomp_[gs]et_"))
        return [*HOST_FLAGS, *self.search, *(["-fopenmp"] if uses_openmp else [])]

    def compile_all(self) -> list[str]:
        in_c = [self.compile_c(unit) for unit in self.project.units if unit.is_c]
        names = [unit.copy_name for unit in self.project.units if not unit.is_c]
        if any(self.project.search(EXTERN_VARIABLE)):
            objects = [self.compile_together(names)]
        else:
            objects = self.compile_apart(names)
        if len(objects) > 1 and self.missing_device_code(objects):
            objects = [self.compile_together(names)]
        if missing := self.missing_device_code(objects):
            raise diagnose.undefined_on_device(missing, self.project)
        return objects + in_c

    def compile_apart(self, names: list[str]) -> list[str]:
        """On every core. A failure or an interruption stops the compilers that are at work."""
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                return list(pool.map(self.compile, names))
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

    def compile(self, name: str, *extra: str) -> str:
        """Code that needs what newer CUDAs have removed gets a second try, with that put back."""
        done = self.nvcc(name, *extra)
        if done.returncode and (removed := diagnose.removed_names(done.stdout)):
            self.warnings.append(diagnose.note_removed(removed))
            done = self.nvcc(name, *extra, "-include=pycumem_removed.h")
        if done.returncode:
            raise diagnose.compiler_failure(done.stdout, self.project)
        self.warnings += filter(None, [diagnose.tidy_log(done.stdout, self.project)])
        return f"{name}.o"

    def nvcc(self, name: str, *extra: str) -> subprocess.CompletedProcess[str]:
        command = [
            *(self.tools.nvcc, name, "-o", f"{name}.o", f"-ccbin={self.tools.compiler}"),
            *NVCC_FLAGS,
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

    def missing_device_code(self, objects: list[str]) -> list[str]:
        data = b"".join((self.folder / name).read_bytes() for name in objects)
        declared = re.findall(rb"\n\.extern \.func\s+(?:\([^)]*\)\s*)?([\w$]+)", data)
        return sorted({name.decode() for name in declared} - DEVICE_BUILTINS)

    def compile_together(self, names: list[str]) -> str:
        """Device code that spans files becomes one PTX module, since nothing here can link two."""
        self.write("pycumem_all.cu", "".join(f'#include "{name}"\n' for name in names))
        self.warnings.clear()
        name = self.compile("pycumem_all.cu", "-rdc=true")
        hook = b"__cudaRegisterLinkedBinary"
        if own := re.search(hook + rb"\w+", (self.folder / name).read_bytes()):
            rename = f"--redefine-sym={own[0].decode()}={hook.decode()}"
            call([binutil("objcopy"), rename, name], self.folder)
        return name

    def link(self, objects: list[str]) -> None:
        """At fixed addresses, so that a table made now still names the lines when it runs."""
        flags = ["-no-pie", "-Wl,--gc-sections,--allow-shlib-undefined", "-pthread"]
        flags += [flag for flag in self.host_flags if flag == "-fopenmp"]
        libraries = [str(STAND_IN), *self.options.linker, "-ldl"]
        done = call([self.tools.compiler, *objects, *flags, *libraries, "-oprogram"], self.folder)
        if done.returncode:
            raise diagnose.linker_failure(done.stdout, self.project)
