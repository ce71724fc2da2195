"""Links a program without NVIDIA's libraries, by defining whatever it imports from them.

A function of a library that pycumem can work with gets a wrapper, which loads the library when it
is first needed. Any other of NVIDIA's refuses when it is reached. See docs/libraries.md.
"""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pycumem.run import wrappers
from pycumem.run.calls import call
from pycumem.run.prototypes import Header, Prototype
from pycumem.run.result import BuildError
from pycumem.run.tools import STAND_IN, Tools, binutil


@dataclasses.dataclass(frozen=True)
class Library:
    name: str
    prefix: str  # a pattern for the start of its functions' names
    stems: str  # the * of each lib*.so.N
    headers: str
    # In the words of those: the N, its version, and the status of a call that has failed.
    major: str
    version: str
    failure: str

    @property
    def package(self) -> str:
        return re.sub(r"[lx]t$", "", self.name.lower())


BLAS_WORDS = ("CUBLAS_VER_MAJOR", "CUBLAS_VERSION", "CUBLAS_STATUS_EXECUTION_FAILED")
LIBRARIES = [
    Library("cuBLAS", "cublas(?!Lt|Xt)[A-Z]", "cublas", "cublas.h", *BLAS_WORDS),
    Library("cuBLASLt", "cublasLt", "cublasLt", "cublasLt.h", *BLAS_WORDS),
    Library("cuBLASXt", "cublasXt", "cublas", "cublasXt.h", *BLAS_WORDS),
    Library("cuRAND", "curand(?!CreatePoisson)[A-Z]", "curand", "curand.h",
            "CURAND_VER_MAJOR", "CURAND_VERSION", "CURAND_STATUS_LAUNCH_FAILURE"),
    Library("cuSPARSE", "cusparse(?!Lt)[A-Z]", "cusparse", "cusparse.h",
            "CUSPARSE_VER_MAJOR", "CUSPARSE_VERSION", "CUSPARSE_STATUS_EXECUTION_FAILED"),
    Library("cuSOLVER", "cusolver(?!M[gp]|RfAccess)[A-Z]", "cusolver",
            "cusolverDn.h cusolverSp.h cusolverRf.h cusolverSp_LOWLEVEL_PREVIEW.h",
            "CUSOLVER_VER_MAJOR", "CUSOLVER_VERSION", "CUSOLVER_STATUS_EXECUTION_FAILED"),
    Library("cuFFT", "cufft(?!Xt.*(GPUs|Malloc|Memcpy|Free|Descriptor|Callback))[A-Z]", "cufft",
            "cufftXt.h", "CUFFT_VER_MAJOR", "CUFFT_VERSION", "CUFFT_EXEC_FAILED"),
    Library("cuDNN", "cudnn(?!.*CudaGraph)[A-Z]", "cudnn", "cudnn.h",
            "CUDNN_MAJOR", "CUDNN_VERSION", "CUDNN_STATUS_EXECUTION_FAILED"),
    Library("NPP", "npp[is]?[A-Z]",
            "nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps", "npp.h",
            "NPP_VER_MAJOR", "NPP_VERSION", "NPP_CUDA_KERNEL_EXECUTION_ERROR"),
    Library("nvJPEG", "nvjpeg(?!BufferDeviceRetrieve)[A-Z]", "nvjpeg", "nvjpeg.h",
            "NVJPEG_VER_MAJOR", "0", "NVJPEG_STATUS_EXECUTION_FAILED"),
]  # fmt: skip

# What the rest of NVIDIA's functions are part of, and the header that tells them from a user's own.
REFUSED = [
    (r"cusolverM[gp]", "cuSOLVER on several GPUs", ""),
    (r"cufftXt", "cuFFT's callbacks or its use of several GPUs", ""),
    (r"cudnn.*CudaGraph", "graphs that cuDNN fills", ""),
    (
        r"curandCreatePoisson|cusolverRfAccess|nvjpegBufferDeviceRetrieve",
        "device memory that a library lends to the program",
        "",
    ),
    (r"cu(sparseLt|tensor|dss|File|pti)[A-Z]", "this library", ""),
    (
        r"(cu(blas|fft|rand|sparse|solver|dnn)|npp[is]?|nvjpeg)[A-Z]",
        "a library with no headers in nvcc's toolkit or beside a -L folder",
        "",
    ),
    (r"nccl[A-Z]", "NCCL", ""),
    (r"nvml[A-Z]", "NVML", ""),
    (r"nvrtc[A-Z]|_*nvJitLink|nvPTXCompiler|nvFatbin|nvvm[A-Z]", "run-time compilation", ""),
    (r"cuda(Graphics|GL|EGL|VDPAU)", "graphics interoperation", ""),
    (r"cu(GL|EGL|Graphics|Profiler)", "the CUDA driver API", ""),
    (r"cu[A-Z]", "the CUDA driver API", "cuda.h"),
    (r"cuda[A-Z]", "this call of the runtime", "cuda_runtime_api.h"),
    (r"__cuda(?!RegisterLinked)[A-Z]", "this call of the runtime", ""),
]
IDLE = r"nvtx[A-Z]|cuProfiler(Start|Stop)$"  # they only mark a profiler's timeline

# As a linker is told of them: -lcublas, -l:libcublas.so.13 or /usr/lib/libcublas_static.a.
NVIDIA_LIBRARY = re.compile(
    r"(-l|-l:lib|(.*/)?lib)"
    r"(cuda|cudart|cudadevrt|culibos|cublas(Lt)?|cufft|curand|cusparse|cusolver(Mg|_lapack|_metis)?"
    r"|cudnn(_\w+)?|npp(c|s|i[a-z]{1,3})|nvjpeg|nccl|cupti|cufile|cutensor|cudss|nvidia-ml|nvvm"
    r"|nvrtc(-builtins)?|nvJitLink|nvptxcompiler|nvfatbin|nvToolsExt|nvtx3interop)"
    r"(_static(_nocallback)?)?(\.a|\.so[.\d]*)?"
)
CALL_HEADER = Path(__file__).with_name("library_call.h")
COMPILE = ["-c", "-w", "-fPIC", "-ffunction-sections", "-fdata-sections"]


def link_inputs(
    objects: Sequence[Path], asked: Sequence[str], tools: Tools, folder: Path
) -> list[str]:
    """The linker's words to put after `objects`, in place of the -l and -L words in `asked`.

    They may name objects that are made in `folder`, which suit a program or a shared library.
    """
    kept = [word for word in asked if not NVIDIA_LIBRARY.fullmatch(word)]
    inputs = [Path(folder, path) for path in objects if not NVIDIA_LIBRARY.fullmatch(str(path))]
    exported = {name for name, kind in _symbols([STAND_IN], "--dynamic") if kind != "U"}
    wanted = _imports([*inputs, *_named_libraries(kept)]) - exported
    maker = Maker(tools, folder.absolute(), _search_folders(asked), wanted, exported)
    made = [*filter(None, map(maker.wrap, LIBRARIES)), *filter(None, [maker.refuse_rest()])]
    return [*kept, *map(str, made), *([str(STAND_IN)] if made else [])]


@dataclasses.dataclass
class Maker:
    """Makes the objects that define the `wanted` symbols, which it takes out as it goes."""

    tools: Tools
    folder: Path
    search: list[Path]  # where the user has said that libraries are
    wanted: set[str]
    exported: set[str]  # by the stand-in

    def wrap(self, library: Library) -> Path | None:
        """A symbol that the headers do not declare is the user's own, and is left to the linker."""
        symbols = {name for name in self.wanted if re.match(library.prefix, name)}
        home = self.find_header(library.headers.split()[0], library.package) if symbols else None
        if not home:
            return None
        self.wanted -= symbols
        flags = [f"-I{folder}" for folder in [home, *self.toolkit_headers()]]
        includes = "".join(f"#include <{name}>\n" for name in library.headers.split())
        preprocessed = self.compile(library.name, includes, ["-E", "-P", *flags])
        header = Header(preprocessed.read_text(encoding="latin-1"))
        definitions = {
            symbol: self.definition(prototype, library, header)
            for symbol, prototype in header.prototypes(symbols).items()
        }
        folders = [*self.search, home.parent / "lib64", home.parent / "lib"]
        return self.define(library.name, includes + _describe(library, folders), definitions, flags)

    def definition(self, prototype: Prototype, library: Library, header: Header) -> str:
        own = f"pycumem_{prototype.symbol.removesuffix('_64')}"
        if own in self.exported:
            return wrappers.replacement(prototype, own)
        if re.match("npp[is]Malloc", prototype.symbol):
            return wrappers.npp_allocator(prototype)
        return wrappers.wrapper(prototype, "library_", library.failure, header)

    def refuse_rest(self) -> Path | None:
        idle = {name: wrappers.nothing(name) for name in self.wanted if re.match(IDLE, name)}
        refused = {
            name: wrappers.refusal(name, what) for name in self.wanted if (what := self.lack(name))
        }
        parts = dict(sorted((refused | idle).items()))
        return self.define("refused", "", parts, []) if parts else None

    def lack(self, symbol: str) -> str | None:
        """What the symbol is part of, if it is NVIDIA's."""
        for pattern, what, header in REFUSED:
            if re.match(pattern, symbol):
                home = self.find_header(header, "cudart") if header else None
                text = (home / header).read_text(errors="replace") if home else symbol
                return what if re.search(rf"\b{wrappers.plain_name(symbol)}(\b|_v)", text) else None
        return None

    def define(self, name: str, head: str, definitions: dict[str, str], flags: list[str]) -> Path:
        """The symbols are hidden, so that one library's calls of another stay between the two."""
        hidden = [f'asm(".hidden {symbol}");' for symbol in definitions]
        source = "\n".join([head, 'extern "C" {', *definitions.values(), "}", *hidden, ""])
        return self.compile(name, source, [*COMPILE, "-include", str(CALL_HEADER), *flags])

    def compile(self, name: str, source: str, flags: list[str]) -> Path:
        path, made = (self.folder / f"pycumem_{name}{suffix}" for suffix in (".cpp", ".o"))
        path.write_text(source, encoding="utf-8")
        done = call([self.tools.compiler, *flags, str(path), "-o", str(made)], self.folder)
        if done.returncode:
            raise BuildError(f"pycumem could not wrap the calls of {name}:\n{done.stdout}")
        return made

    def toolkit_headers(self) -> list[Path]:
        root = Path(self.tools.nvcc).resolve().parents[1]
        return [
            path for path in (root / "include", *root.glob("targets/*/include")) if path.is_dir()
        ]

    def find_header(self, name: str, package: str) -> Path | None:
        """Its folder: beside a library folder of the user's, in nvcc's toolkit, or installed."""
        beside = [folder.parent / "include" for folder in self.search]
        for folder in [*beside, *self.toolkit_headers(), Path("/usr/include")]:
            if (folder / name).is_file():
                return folder
        return _installed_headers(package)


def _installed_headers(package: str) -> Path | None:
    from cuda import pathfinder

    try:
        found = pathfinder.find_nvidia_header_directory(package)
    except RuntimeError:  # a package that this version does not know
        return None
    return Path(found) if found else None


def _describe(library: Library, folders: Sequence[Path]) -> str:
    files = "".join(f'"lib{s}.so." VERSION_({library.major}), ' for s in library.stems.split())
    homes = "".join(f"{_c_string(folder)}, " for folder in folders)
    return (
        "#define SPELL_(number) #number\n#define VERSION_(macro) SPELL_(macro)\n"
        f"static const char *const files_[] = {{{files}0}}, *const folders_[] = {{{homes}0}};\n"
        f'static const Library library_{{"{library.name}", files_, folders_, {library.version}}};'
    )


def _c_string(path: Path) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in bytes(path)) + '"'


def _search_folders(words: Sequence[str]) -> list[Path]:
    """Those of -L, and of NVIDIA's libraries that are given by path."""
    named = [os.path.dirname(word) for word in words if NVIDIA_LIBRARY.fullmatch(word)]
    folders = [*(word[2:] for word in words if word.startswith("-L")), *named]
    return [Path(os.path.abspath(f)) for f in folders if f and Path(f).name != "stubs"]


def _named_libraries(words: Sequence[str]) -> Iterator[Path]:
    """The user's own: those given by path, or by -l and found in a folder of a -L."""
    folders = _search_folders(words)
    for word in words:
        if word.startswith("-l"):
            names = [word[3:]] if word[2:3] == ":" else [f"lib{word[2:]}.so", f"lib{word[2:]}.a"]
            found = (folder / name for folder in folders for name in names)
            yield from [path for path in found if path.is_file()][:1]
        elif os.path.isfile(word):
            yield Path(word).absolute()


def _imports(inputs: Sequence[Path]) -> set[str]:
    """What the objects and archives use, and no input defines."""
    shared = [path for path in inputs if re.search(r"\.so[.\d]*$", path.name)]
    static = _symbols([path for path in inputs if path not in shared], "--extern-only")
    defined = {name for name, kind in static + _symbols(shared, "--dynamic") if kind not in "Uvw"}
    return {name for name, kind in static if kind == "U"} - defined


def _symbols(paths: Sequence[Path], which: str) -> list[tuple[str, str]]:
    """Names and nm's letters for them. A file that nm cannot read is left to the linker."""
    if not paths:
        return []
    listing = call([binutil("nm"), "--portability", which, *map(str, paths)]).stdout
    return re.findall(r"^(\w+)(?:@\S+)? (\w)\b", listing, re.M)
