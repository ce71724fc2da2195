"""Building: several files, the cache, and what is said when it cannot be done."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pycumem import _toolkit
from pycumem.run import build, cache
from pycumem.run.result import BuildError

pytestmark = pytest.mark.unsanitized

GUARD = Path(__file__).parents[1] / "cases/missing_tail_guard.cu"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file under the working folder, and gives its name."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write_file


def test_several_files_share_device_code_and_keep_their_own_lines(run, write):
    header = "#pragma once\nextern __constant__ int step;\n__device__ int next(int *);\n"
    write("my include/lib.h", (header + 'extern "C" int twice(int);\n').encode("utf-16"))
    write(
        "../lib.cu",
        "#include <lib.h>\n__constant__ int step;\n"
        "__device__ int next(int *p) { return step + p[step]; }\nstatic __device__ int own;\n",
    )
    write("plain.c", "int twice(int new) { return 2 * new; }\n")
    write(
        "./main.cpp",
        """#include <stdio.h>
        #include "lib.h"
        static __device__ int own;
        __global__ void show(int *p) { printf("%d\\n", next(p)); }
        int main() {
            int *p, four = twice(2);
            cudaMalloc(&p, 16);
            cudaMemcpyToSymbol(step, &four, 4);
            show<<<1, 1>>>(p);
            cudaFree(p);
            puts(GREETING " from " __FILE__);
        }""",
    )
    done = run("./main.cpp", "-I", "my include", "../lib.cu", '-DGREETING="hi, $you"', "plain.c")
    assert done.stdout == "4\nhi, $you from ./main.cpp\n", done.report
    assert [(f["kind"], f["file"], f["line"]) for f in done.findings] == [
        ("out-of-bounds", "../lib.cu", 3)
    ]


def test_cpp_beside_cuda_is_the_hosts_and_a_library_is_linked(run, write):
    write("own/three.c", "int three(void) { return 3; }")
    subprocess.run(["gcc", "-shared", "own/three.c", "-o", "own/libthree.so"], check=True)
    part = """#include <cuda_runtime.h>
    #ifdef __CUDACC__
    #error this is for the host's compiler
    #endif
    extern "C" int three();
    static unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
    int smaller(int a) { int *kept; cudaMalloc(&kept, 4); return umin(a, three()); }"""
    main = "int smaller(int);\nint main() { return smaller(7); }"
    done = run(write("main.cu", main), write("part.cpp", part), "-Lown", "-l", "three", "-lcudart")
    assert (done.exit_status, done.found) == (3, [("leak", 7)]), done.report
    assert (done.findings[0]["file"], done.findings[0]["buffer"]) == ("part.cpp", "kept")


def test_a_file_from_windows_and_a_forum_in_an_awkward_place(run, write):
    text = (
        GUARD.read_text().replace("  ", "\u00a0 ").replace('("', "(\u201c").replace('",', "\u201d,")
    )
    data = text.replace("\n", "\r\n").rstrip().encode("utf-16")
    name = write('mes données/l\'été, $1 "v2".txt', data)
    done = run(name, "--debug")
    assert (done.stdout, done.found) == ("first 32, last 6323\n", [("out-of-bounds", 14)])
    assert done.findings[0]["file"] == name
    assert done.findings[0]["source"].startswith("table[i] = degrees;")
    assert "was read as UTF-16" in done.report
    assert "curly quotes were made straight (line 25)" in done.report
    assert Path(name).read_bytes() == data
    assert os.listdir("mes données") == [Path(name).name]


def test_a_valid_program_is_built_as_it_stands(run, write):
    source = """#include <stdio.h>
    #define SPELLED(words) #words
    #define FAST
    int main() {
    #ifndef FAST\u200b
        puts("k&lt;&lt;&lt;1&gt;&gt;&gt; " SPELLED(1 &lt;&lt; 2));
    #endif
    }"""
    done = run(write("valid.cu", source))
    assert done.stdout == "k&lt;&lt;&lt;1&gt;&gt;&gt; 1 &lt;&lt; 2\n", done.report
    assert "valid.cu:5 has U+200B (zero width space)" in done.report
    assert "repaired" not in done.report


def test_headers_may_be_of_another_minor_version_than_nvcc(run, write):
    rules = (Path(f, "cuda/std/__cccl/cuda_toolkit.h") for f in _toolkit.header_folders())
    if not any(path.exists() and _toolkit.MIXED_VERSIONS[2:] in path.read_text() for path in rules):
        pytest.skip("needs the headers of the compiler extra: those of CUDA 13.0 cannot be mixed")
    mixed = """#undef CUDART_VERSION
    #define CUDART_VERSION 13990
    #include <cuda/std/version>
    int main() {}
    """
    done = run(write("mixed.cu", mixed))
    assert done.status == 0, done.report


def test_an_old_post_gets_what_cuda_has_removed(run, write):
    old = """#include <stdio.h>
    __global__ void sum(int *p) { int next = __shfl_down(threadIdx.x, 1); atomicAdd(p, next); }
    int main() {
        cudaDeviceProp prop;
        int *p, clockRate = 1; char *name = "old";
        cudaGetDeviceProperties(&prop, 0);
        cudaMallocManaged(&p, 4);
        *p = 0;
        cudaMemPrefetchAsync(p, 4, 0);
        sum<<<1, 32>>>(p);
        cudaThreadSynchronize();
        printf("%d %d\\n", *p, prop.clockRate > clockRate);
        return cudaThreadExit();
    }
    void never_called() { cudaDestroyTextureObject(0); }"""
    done = run(write("old.cu", old))
    assert (done.status, done.stdout) == (0, "527 1\n"), done.report
    assert "this version of CUDA no longer has" in done.report
    assert done.report.count("old.cu(5): warning") == 1


@pytest.mark.parametrize(
    ("source", "outcome", "words"),
    [
        ("int main() {\n  return x;\n}", "build-error", ['bad.cu(2): error: identifier "x"']),
        (
            "// a forum took them\nglobal void k() {}\nint main() { k<<<1, 1>>>(); }",
            "build-error",
            ["bad.cu:2: 'global' seems to have lost its underscores"],
        ),
        (
            "void k() {}\nint main() { k<<<1, 1>>>(); }",
            "build-error",
            ["bad.cu:2: what is launched here is not a kernel", "bad.cu:1: put __global__"],
        ),
        ("\n__global__ void k() {}\n", "build-error", ["bad.cu:2: the file ends with no main"]),
        ("\n#include\nint main() {}", "build-error", ["bad.cu:2: this #include names no header"]),
        ('#include "book.h"', "build-error", ["bad.cu:1: book.h was not found"]),
        (b"\x7fELF\2\1\1\0\0\0\xff", "build-error", ["bad.cu:1: this has a NUL byte"]),
        ("\n#include <cufft_old.h>", "build-error", ["bad.cu:2: cufft_old.h is part of a library"]),
        (
            "void elsewhere(int);\nint main() { elsewhere(1); }",
            "build-error",
            ["bad.cu:1: elsewhere(int) is declared, but no file here defines it"],
        ),
        (
            "extern __device__ int away;\n__global__ void k() { away++; }\nint main() {}",
            "build-error",
            ["away is declared, but no file here defines it"],
        ),
    ],
    ids=lambda value: value[0][-24:] if isinstance(value, list) else "",
)
def test_what_cannot_be_built_is_explained(run, write, source, outcome, words):
    done = run(write("bad.cu", source))
    assert (done.status, done.outcome, done.exit_status) == (2, outcome, None)
    assert all(phrase in done.report for phrase in words), done.report
    assert not any(noise in done.report for noise in ("undefined ref", "collect2", "pycumem_"))


def test_a_missing_file_still_gives_json(run):
    done = run("no such.cu")
    assert (done.status, done.outcome, done.device) == (2, "build-error", "cpu")
    assert "cannot read no such.cu: No such file or directory" in done.report


def test_missing_compilers_are_named_with_what_to_install(run, monkeypatch, tmp_path):
    monkeypatch.setattr(_toolkit, "nvccs", list)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.delenv("NVCC_CCBIN", raising=False)
    done = run(GUARD)
    assert done.status == 2
    assert 'pip install "pycumem[compiler]"' in done.report
    assert "sudo apt install g++" in done.report


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Counts builds, in an empty cache. Each makes an idle program, or fails at a curly quote."""
    made = []

    def pretend(project, options, tools, target):
        made.append(target)
        if "\u201c" in project.units[0].text:
            raise BuildError("stray quote")
        (target / "lines").write_text("runtime")
        (target / "warnings").write_text("a warning")
        shutil.copy("/bin/true", target / "program")

    monkeypatch.setenv("PYCUMEM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(build, "build", pretend)
    return made


def test_the_cache_goes_by_content(run, write, builds):
    def rebuilds(*flags):
        before = len(builds)
        assert run("a.cu", "-Ifirst", "-Isecond", *flags).status == 0
        return len(builds) > before

    write("a.cu", '#include "outer.h"\n// #include "unused.h"\n')
    write("outer.h", '#include <inner.h>\n#include "outer.h"\n')
    write("second/inner.h", "int one;")
    assert rebuilds()
    write("unused.h", "int unused;")
    write("second/inner.h", "int one;\r\n")
    assert not rebuilds("--no-check", "--", "arguments")
    write("second/inner.h", "int two;")
    assert rebuilds()
    write("first/inner.h", "int two;")
    assert rebuilds()
    assert all(rebuilds(flag) for flag in ["-DA", "-DA=b c", "--debug", "-O2", "-std=c++20"])
    assert not rebuilds("-DA")


def test_a_guessed_encoding_is_named(run, write, builds):
    write("gbk.cu", '#include <cstdio>\nint main() { puts("结果正确"); }\n'.encode("gbk"))
    for _ in range(2):
        assert "note: gbk.cu is not UTF-8, and was read as Windows-1252" in run("gbk.cu").report
    assert "note" not in run(write("plain.cu", 'int main() { puts("结果正确"); }')).report


def test_a_repaired_program_is_cached_with_its_note_and_its_headers(run, write, builds):
    write("a.cu", "\n#include \u201cmine.h\u201d\n")
    write("mine.h", "int one;")
    first, again = run("a.cu"), run("a.cu")
    assert (first.status, len(builds), first.report) == (0, 2, again.report)
    assert "a.cu: curly quotes were made straight (line 2)" in first.report
    write("mine.h", "int two;")
    assert (run("a.cu").status, len(builds)) == (0, 4)


def test_a_header_named_by_a_macro_is_never_cached(run, write, builds):
    write("a.cu", "#include HEADER\n")
    run("a.cu"), run("a.cu")
    assert len(builds) == 2
    assert not any(folder.exists() for folder in builds)


def test_the_cache_is_bounded_and_may_be_unwritable(run, write, builds, monkeypatch):
    monkeypatch.setattr(cache, "MAX_PROGRAMS", 2)
    for number in range(3):
        run(write("a.cu", f"int a{number};"))
        os.utime(builds[-1], (number, number))
    assert [folder.exists() for folder in builds] == [False, True, True]
    monkeypatch.setenv("PYCUMEM_CACHE", "a.cu")
    assert run("a.cu").status == 0


DAMAGE = {
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: path.write_bytes(b""),
    "changed": lambda path: path.write_bytes(path.read_bytes()[:-1] + b"?"),
    "missing": Path.unlink,
    "a folder": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["program", "lines", "warnings", cache.SEAL])
def test_a_damaged_entry_is_built_again(run, write, builds, part, damage):
    run(write("a.cu", "int a;"))
    DAMAGE[damage](builds[0] / part)
    assert [run("a.cu").status, run("a.cu").status, len(builds)] == [0, 0, 2]


def test_a_program_that_may_not_be_run_is_built_again(run, write, builds):
    run(write("a.cu", "int a;"))
    (builds[0] / "program").chmod(0o644)
    assert (run("a.cu").status, len(builds)) == (0, 2)
