"""Builds the C core once, and links it into the extension and into the stand-in for libcudart.

Device code is compiled to PTX here, with NVRTC, and embedded in the core, so that users need no
compiler. Only what has changed is built again.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import CompileError

CSRC, KERNELS = Path("csrc"), Path("cukernels")
CORE_FOLDERS = [
    "base", "ptx", "gpu", "cpu", "reach", "rewrite", "code", "device", "messages", "checker",
    "observe", "core",
]  # fmt: skip
CUDART = "pycumem.libpycumem_cudart"
LIBRARIES = ["stdc++", "dl", "pthread", "m"]  # libstdc++ is for its demangler

# The executor must round each operation by itself, and reads one register as several types.
C_FLAGS = [
    "-std=c11", "-D_GNU_SOURCE", f"-I{CSRC}", "-fvisibility=hidden", "-g1", "-Wall", "-Wextra",
    "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno", "-fno-plt",
]  # fmt: skip


class Nvrtc:
    """NVRTC from its wheel, which is a build requirement, or else from the CUDA Toolkit."""

    def __init__(self) -> None:
        self.path = self.find()
        for builtins in self.path.parent.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(str(builtins))  # NVRTC will ask for it by its bare name
        self.library = ctypes.CDLL(str(self.path))

    @staticmethod
    def find() -> Path:
        wheels = ["nvidia/cuda_nvrtc/lib", "nvidia/cu13/lib"]
        toolkits = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
        if nvcc := shutil.which("nvcc"):
            toolkits.append(str(Path(nvcc).resolve().parents[1]))
        libs = ["lib64", "lib", f"lib/{platform.machine()}-linux-gnu"]
        folders = [Path(entry, wheel) for wheel in wheels for entry in sys.path]
        folders += [Path(t, lib) for t in [*toolkits, "/usr/local/cuda"] if t for lib in libs]
        for folder in folders:
            if found := sorted(folder.glob("libnvrtc.so.1[2-9]")):
                return found[0]
        raise CompileError(
            "building pycumem needs NVRTC: build with isolation, as `pip install .` does, "
            "or install the CUDA Toolkit"
        )

    def ptx(self, source: Path, *options: str) -> bytes:
        program = ctypes.c_void_p()
        name = source.name.encode()
        self.library.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), name, 0, 0, 0)
        flags = ["-arch=compute_75", f"-I{CSRC}", f"-I{source.parent}", *options]
        array = (ctypes.c_char_p * len(flags))(*map(os.fsencode, flags))
        if self.library.nvrtcCompileProgram(program, len(flags), array):
            raise CompileError(self.read(program, "ProgramLog").decode(errors="replace"))
        return self.without_folder(self.read(program, "PTX"), name)

    def read(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(self.library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(self.library, f"nvrtcGet{what}")(program, text)
        return text.value

    @staticmethod
    def without_folder(ptx: bytes, name: bytes) -> bytes:
        """Line information names the source by its path on the machine that built it."""
        lines = ptx.split(b"\n")
        for i, line in enumerate(lines):
            if line.lstrip().startswith(b".file") and b"/" + name + b'"' in line:
                lines[i] = line.partition(b'"')[0] + b'"' + name + b'"'
        return b"\n".join(lines)


def c_string(text: bytes) -> str:
    def escape(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"?\\' else f"\\{byte:03o}"

    return "\n".join(f'"{"".join(map(escape, line))}"' for line in text.splitlines(keepends=True))


def embedded_source(nvrtc: Nvrtc) -> str:
    """The C file that holds the catalog, and each supporting kernel and header as `embedded_*`."""
    texts = {f"{path.stem}_h": path.read_bytes() for path in sorted(KERNELS.glob("support/*.h"))}
    for path in sorted(KERNELS.glob("support/*.cu")):
        texts[f"{path.stem}_ptx"] = nvrtc.ptx(path)
    for path in sorted(KERNELS.glob("checker/*.cu")):
        texts[f"{path.stem}_ptx"] = nvrtc.ptx(path, "-rdc=true")
    catalog = [
        c_string(text)
        for path in sorted(KERNELS.glob("*.cu"))
        for text in (path.name.encode(), path.read_bytes(), nvrtc.ptx(path, "-lineinfo"))
    ]
    parts = [f"const char embedded_{name}[] =\n{c_string(text)};\n" for name, text in texts.items()]
    listing = ",".join([*catalog, "0"])
    return "".join(parts) + f"const char *const embedded_catalog[] = {{{listing}}};"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def run(command: list[str]) -> None:
    try:
        subprocess.run(command, check=True)
    except FileNotFoundError:
        raise CompileError(f"building pycumem needs {command[0]}: install gcc and g++") from None
    except subprocess.CalledProcessError as error:
        raise CompileError(str(error)) from None


def is_stale(target: Path, sources: list[Path]) -> bool:
    if not target.exists() or not all(source.exists() for source in sources):
        return True
    return any(source.stat().st_mtime > target.stat().st_mtime for source in sources)


class BuildExt(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        """The stand-in is a plain library. Python 3.15's own suffix is one that 3.11 ignores."""
        return fullname.replace(".", os.sep) + (".so" if CUDART.endswith(fullname) else ".abi3.so")

    def build_extensions(self) -> None:
        # Objects made with other flags, such as a sanitizer's, go in a folder of their own.
        command = " ".join([*self.compiler.compiler_so, *C_FLAGS])
        self.objects = Path("build", "objects", digest(command))
        self.objects.mkdir(parents=True, exist_ok=True)
        core = [path for folder in CORE_FOLDERS for path in sorted(CSRC.glob(f"{folder}/*.c"))]
        core.append(self.embed())
        own = [Path(source) for extension in self.extensions for source in extension.sources]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            built = dict(zip(core + own, pool.map(self.compile, core + own), strict=True))
        for extension in self.extensions:
            objects = [str(built[Path(source)]) for source in [*extension.sources, *core]]
            self.link(objects, Path(self.get_ext_fullpath(extension.name)))

    def embed(self) -> Path:
        listing = f"{Nvrtc.find().name} {sorted(map(str, KERNELS.rglob('*')))}"
        target = self.objects / f"embedded_{digest(listing)}.c"
        if is_stale(target, [Path(__file__), *KERNELS.rglob("*"), *CSRC.glob("rewrite/*.h")]):
            target.write_text(embedded_source(Nvrtc()))
        return target

    def compile(self, source: Path) -> Path:
        target = self.objects / f"{source.parent.name}-{source.stem}.o"
        rule = target.with_suffix(".d")
        needs = rule.read_text().partition(":")[2].replace("\\\n", "") if rule.exists() else ""
        if self.force or is_stale(target, [source, *map(Path, needs.split())]):
            flags = [*C_FLAGS, *(f"-isystem{folder}" for folder in self.include_dirs)]
            if "-O" not in os.environ.get("CFLAGS", ""):
                flags.append("-O3" if source.parent.name in ("cpu", "observe") else "-O2")
            output = ["-MMD", "-c", str(source), "-o", str(target)]
            run([*self.compiler.compiler_so, *flags, *output])
        return target

    def link(self, objects: list[str], target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Python's own command may carry a search path that means nothing on another machine. It may
        # also bind a library's calls to its own functions, though the stand-in's malloc, say, must
        # give way to one that is loaded before it.
        linker = [word for word in self.compiler.linker_so if not re.search("-rpath|-Bsym", word)]
        libraries = [f"-l{library}" for library in LIBRARIES]
        soname = f"-Wl,-soname,{target.name}"
        run([*linker, *objects, *libraries, soname, "-o", str(target)])


class BuildPy(build_py):
    """Ships the notebooks inside the package, for `pycumem notebooks`."""

    def run(self) -> None:
        super().run()
        shipped = Path(self.build_lib, "pycumem", "notebooks")
        shipped.mkdir(parents=True, exist_ok=True)
        for notebook in Path("notebooks").glob("*.ipynb"):
            shutil.copyfile(notebook, shipped / notebook.name)


def sources_in(folder: str) -> list[str]:
    return sorted(map(str, CSRC.glob(f"{folder}/**/*.c")))


if sysconfig.get_config_var("Py_GIL_DISABLED"):
    sys.exit(
        "pycumem does not support free-threaded Python: its extension relies on the global "
        f"interpreter lock. Use the ordinary build of Python {platform.python_version()}."
    )

extensions = [
    Extension("pycumem._core", sources_in("python"), py_limited_api=True),
    Extension(CUDART, sources_in("cudart")),
]

setup(
    ext_modules=extensions,
    cmdclass={"build_ext": BuildExt, "build_py": BuildPy},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
