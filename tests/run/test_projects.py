"""Projects that are built by their own files, with pycumem-nvcc in nvcc's place."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pycumem
from pycumem.nvcc import arguments, driver
from pycumem.run.calls import call
from pycumem.run.tools import Tools

pytestmark = pytest.mark.unsanitized

PROJECTS = Path(__file__).with_name("projects")


@pytest.fixture
def enter(tmp_path, monkeypatch, device_name):
    """Goes into a copy of a project by way of a link, and gives the path of a pycumem-nvcc."""

    def enter_project(name, needs="make"):
        if not shutil.which(needs):
            pytest.skip(f"needs {needs}")
        monkeypatch.chdir(shutil.copytree(PROJECTS / name, tmp_path / name))
        (tmp_path / "link").symlink_to(name)
        monkeypatch.setenv("PWD", str(tmp_path / "link"))
        monkeypatch.setenv("PYCUMEM_DEVICE", device_name)
        monkeypatch.setenv("CUDA_HOME", str(Path(Tools.find().nvcc).resolve().parents[1]))
        home = shlex.quote(str(Path(pycumem.__file__).parents[1]))
        script = tmp_path / "pycumem-nvcc"
        python = f"PYTHONPATH={home}:$PYTHONPATH exec {shlex.quote(sys.executable)}"
        script.write_text(f'#!/bin/sh\n{python} -m pycumem.nvcc "$@"\n')
        script.chmod(0o755)
        return script

    return enter_project


def build(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def start(*command, **variables):
    """A program by itself, as ctest would."""
    environment = os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def places(findings):
    return sorted((f["kind"], Path(f["file"]).name, f["line"], f["buffer"]) for f in findings)


def test_the_make_project(enter, run, marks, device_name):
    nvcc = enter("make")
    build("make", f"NVCC={nvcc}")
    done = run("./app", device=device_name)
    assert (done.status, done.found) == (1, marks("histogram.cu")), done.report
    assert done.findings[0]["file"] == "histogram.cu"
    assert "some CUDA calls, as in main, are checked but have no lines" in done.report

    os.remove("bins.o")
    build("make", f"NVCC={nvcc}", "EXTRA=-DFIXED")
    alone = start("./app")
    assert (alone.returncode, alone.stdout) == (0, Path("fixed.out").read_text()), alone.stderr
    assert "pycumem: no findings; ./app exited with status 0 after 1 launch" in alone.stderr


def test_the_cmake_project_after_it_has_moved_and_its_sources_are_gone(
    enter, run, marks, device_name, tmp_path, monkeypatch
):
    nvcc = enter("cmake", needs="cmake")
    build("cmake", "-B", "checked", f"-DCMAKE_CUDA_COMPILER={nvcc}")
    build("cmake", "--build", "checked")
    [(kind, line)] = marks("weights.cu")
    moved = shutil.move("checked/app", tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("cmake")

    done = run(moved, device=device_name)
    assert places(done.findings) == [(kind, "weights.cu", line, "in")], done.report
    assert done.findings[0]["source"].startswith("return sum + samples[right];")
    assert re.search(r"Launched at \w+/smooth.cu:16, from \w+/main.cu:16", done.report)
    alone = start(moved)
    assert (alone.returncode, alone.stdout, alone.stderr) == (1, done.stdout, done.report)


def test_libraries_within_libraries_and_a_link_by_the_hosts_compiler(enter, run, device_name):
    build("make", f"NVCC={enter('mixed')}")
    assert Path("kernels.d").read_text().rstrip().endswith("shared.cuh:")
    printed = "own is 11\nown is 20\n{} got 1248\n"
    clean = start("./app")
    assert (clean.returncode, clean.stdout) == (0, printed.format("./app")), clean.stderr

    again = start("./app", "again", PYCUMEM_OPTIONS="--json 'the result.json'")
    assert (again.returncode, again.stdout) == (1, printed.format("second")), again.stderr
    assert places(json.loads(Path("the result.json").read_text())["findings"]) == [
        ("leak", "main.cpp", 14, "numbers"),
        ("out-of-bounds", "kernels.cu", 18, "own"),
        ("out-of-bounds", "parts.cu", 13, "numbers"),
    ]
    assert again.stderr.count("pycumem: 3 findings") == 1

    crashed = run("./app", "--", "crash", device=device_name)
    assert (crashed.outcome, crashed.found) == ("crashed", [("wild-pointer", 18)]), crashed.report
    lacking = run("./app", "--", "lacking", device=device_name)
    assert lacking.outcome == "unsupported"
    assert "main.cpp:19: pycumem does not support this call of the runtime" in lacking.report

    opening = ["-c", "import ctypes; ctypes.CDLL('./libkernels.so')"]
    refused = start(sys.executable, *opening)
    assert refused.returncode == 2
    assert f"pycumem run {sys.executable} ./libkernels.so" in refused.stderr


def test_a_program_built_for_gprof_links_and_writes_its_profile(enter):
    nvcc = enter("make")
    build("make", f"NVCC={nvcc} -pg", "EXTRA=-DFIXED")
    alone = start("./app")
    assert (alone.returncode, alone.stdout) == (0, Path("fixed.out").read_text()), alone.stderr
    assert Path("gmon.out").stat().st_size


def test_calls_that_another_linker_bound_to_a_library_are_taken_over(run, tmp_path):
    if not (library := Tools.find().library("libcublas.so")):
        pytest.skip("needs cuBLAS")
    (tmp_path / "blas.cpp").write_text("""#include <cublas_v2.h>
    int main() {
        cublasHandle_t blas; float *x, sum;
        if (cublasCreate(&blas) || cudaMalloc((void **)&x, 4) || cudaMemset(x, 0, 4)) return 1;
        return cublasSasum(blas, 1, x, 1, &sum);
    }""")
    home, program = library.parent, tmp_path / "blas"
    flags = [f"-I{home.parent}/include", f"-L{home}", "-lcublas", "-lcudart", "-Wl,-z,now"]
    build("g++", "-g", tmp_path / "blas.cpp", *flags, "-o", program)
    done = run(program)
    assert done.outcome == "unsupported"
    assert "blas.cpp:5: cublasSasum computes with cuBLAS" in done.report


def test_a_program_that_was_built_otherwise_is_told_how_to_be(run):
    done = run("/bin/true")
    assert (done.status, done.outcome) == (2, "unsupported")
    assert "true was not built by pycumem-nvcc" in done.report
    assert "make NVCC=pycumem-nvcc" in done.report
    assert "give its build's options to pycumem-nvcc" in run("/bin/true", "-DFIXED").report


def test_the_command_line_is_read_as_nvcc_reads_it(tmp_path):
    (tmp_path / "more").write_text("-I 'a b' --library=m,z")
    given = (
        f"-o x.cu -lineinfo -lm -MF a.o -Xcudafe -c -m64 -march=native -dc @{tmp_path}/more k.cu"
    )
    grammar = arguments.Grammar(call([Tools.find().nvcc, "--help"]).stdout)
    assert [argument[:2] for argument in grammar.read(given.split())] == [
        ("-o", "x.cu"), ("-lineinfo", ""), ("-l", "m"), ("-MF", "a.o"), ("-Xcudafe", "-c"),
        ("-m64", ""), ("unknown", "-march=native"), ("-dc", ""), ("-I", "a b"), ("-l", "m,z"),
        ("input", "k.cu"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("--version", 0, "Cuda compilation tools, release"),
        ("a.cu -o", 1, "pycumem-nvcc: -o needs a value"),
        ("gone.o", 1, "there is no file gone.o"),
        ("-optf gone", 1, "cannot read the options file gone"),
        ("-c a.cu b.cu -o c.o", 1, "-o names one object"),
        ("-c a.cu -arch=80", 1, "-arch takes an architecture"),
        ("-c a.cu -ccbin /gone", 1, "-ccbin names /gone"),
    ],
)
def test_what_builds_nothing(capfd, words, status, said):
    assert driver.main(words.split()) == status
    assert said in "".join(capfd.readouterr())
