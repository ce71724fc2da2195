"""Choosing among several nvccs, saying why one does not work, and living beside CuPy."""

import re
import subprocess
import sys
import tomllib

import pytest

from child import ROOT, run_python
from pycumem import _core, _toolkit, cli
from pycumem.commands import info
from pycumem.run import run_source, tools
from pycumem.run.tools import Tools

pytestmark = pytest.mark.unsanitized

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
PROGRAM = "__global__ void idle() {}\nint main() { idle<<<1, 1>>>(); }"
MISMATCHED = "echo 'stub.c:13:188: error: macro \"__cudaLaunch\" passed 2 arguments'; exit 1"
TOO_NEW = """case "$*" in
*allow-unsupported*) echo '/usr/include/c++/99/type_traits(393): error: no char8_t' ;;
*) echo 'host_config.h:137:2: error: gcc versions later than 15 are not supported!' ;;
esac; exit 1"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def nvcc_in(root, building="exit 0", release="13.0"):
    """It lists its builds in `root`."""
    asking = f'[ "$1" = --version ] && echo "release {release}," && exit'
    return script(root / "bin/nvcc", f'{asking}\necho "$*" >> "{root}/builds"\n{building}')


def install(site, **versions):
    for name, version in versions.items():
        folder = site / f"{name}-{version}.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {name.replace('_', '-')}\nVersion: {version}\n")


@pytest.fixture
def wheel(monkeypatch, tmp_path):
    """A machine with g++ and no nvcc. Gives a function that adds NVIDIA's wheels."""
    folder = tmp_path / "path"
    folder.mkdir()
    (folder / "g++").symlink_to(tools.host_compiler())
    for name in "CUDA_HOME", "CUDA_PATH", "PYCUMEM_NVCC", "NVCC_CCBIN":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("PYCUMEM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(_toolkit, "USUAL_TOOLKIT", str(tmp_path / "usual/bin"))
    found = {}
    monkeypatch.setattr("cuda.pathfinder.find_nvidia_binary_utility", found.get)

    def add(building="exit 0", crt="13.0.48"):
        site = tmp_path / "site-packages"
        install(site, nvidia_cuda_nvcc="13.0.88", nvidia_nvvm="13.0.88", nvidia_cuda_crt=crt)
        found["nvcc"] = nvcc_in(site / "nvidia/cu13", building)
        return found["nvcc"]

    return add


def test_a_toolkit_is_taken_over_wheels_that_do_not_match(wheel, tmp_path, capsys):
    broken, toolkit = wheel(MISMATCHED, crt="13.4.92"), nvcc_in(tmp_path / "usual")
    ptxas = script(tmp_path / "usual/bin/ptxas", "")
    assert (Tools.find().nvcc, tools.ptxas()) == (toolkit, ptxas)
    assert len((tmp_path / "usual/builds").read_text().splitlines()) == 1
    assert not (tmp_path / "site-packages/nvidia/cu13/builds").exists()
    cli.main(["info"])
    listing = rf"\nnvcc +13.0, {toolkit}\nother nvcc +13.0, {broken}\n +nvcc builds nothing"
    assert re.search(listing, capsys.readouterr().out)


def test_with_only_those_a_launch_is_mended(tmp_path, monkeypatch):
    """They are played by the real nvcc, behind a header whose macro takes other parameters."""
    site = tmp_path / "site-packages"
    install(site, nvidia_cuda_nvcc="13.0.88", nvidia_cuda_crt="13.4.92")
    header = "#include_next <crt/host_runtime.h>\n#undef __cudaLaunch\n#define __cudaLaunch(a,b,c)"
    (site / "crt").mkdir()
    (site / "crt/host_runtime.h").write_text(header)
    nvcc = nvcc_in(site / "nvidia/cu13", f'exec {Tools.find().nvcc} "$@" -I{site}')
    monkeypatch.setenv("PYCUMEM_NVCC", nvcc)
    source = """__global__ void set(int *p, int value) { p[threadIdx.x] = value; }
    int main() {
        int *p;
        cudaMallocManaged(&p, 8);
        set<<<1, 2>>>(p, 7);
        cudaDeviceSynchronize();
        return p[1];
    }"""
    result = run_source(source, device="cpu", ignore=["leak"])
    assert (result.exit_status, result.findings) == (7, []), result.report()


def test_where_that_is_not_enough_the_cause_and_the_cure_are_named(wheel):
    wheel(MISMATCHED, crt="13.4.92")
    result = run_source(PROGRAM, device="cpu")
    assert result.outcome == "build-error"
    assert "nvidia-cuda-nvcc is 13.0, but nvidia-cuda-crt is 13.4" in result.ending
    assert 'pip install "nvidia-cuda-crt==13.0.*"' in result.ending


def test_cuda_home_comes_before_wheels_and_those_before_the_path(wheel, tmp_path, monkeypatch):
    ours, home = wheel(), nvcc_in(tmp_path / "home")
    script(tmp_path / "path/nvcc", "")
    assert Tools.find().nvcc == ours
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    assert Tools.find().nvcc == home


@pytest.mark.parametrize("flaw", [{"release": "11.8"}, {"building": TOO_NEW}])
def test_a_cuda_home_that_does_not_work_is_passed_over(wheel, tmp_path, monkeypatch, flaw):
    ours, named = wheel(), nvcc_in(tmp_path / "home", **flaw)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    assert Tools.find().nvcc == ours
    monkeypatch.setenv("PYCUMEM_NVCC", named)
    assert Tools.find().nvcc == named


def test_a_named_nvcc_that_is_not_there_is_refused(wheel, monkeypatch):
    wheel()
    monkeypatch.setenv("PYCUMEM_NVCC", "/no/such/nvcc")
    assert "$PYCUMEM_NVCC names /no/such/nvcc" in run_source(PROGRAM, device="cpu").ending


def test_the_compiler_that_is_named_is_the_one_that_is_tried(wheel, tmp_path, monkeypatch):
    wheel()
    home = nvcc_in(tmp_path / "home", f'case "$*" in *older*) exit ;; esac\n{TOO_NEW}')
    older = script(tmp_path / "older/g++", "")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    for options in ["-ccbin", older], [f"--compiler-bindir={tmp_path}/older"]:
        assert Tools.find(options) == Tools(home, older)
    monkeypatch.setenv("NVCC_CCBIN", "g++-99")
    assert "$NVCC_CCBIN names g++-99" in run_source(PROGRAM, device="cpu").ending


def test_a_compiler_that_is_too_new_gets_one_line_with_the_cure(wheel, tmp_path):
    wheel(TOO_NEW)
    [line] = run_source(PROGRAM, device="cpu").ending.splitlines()
    assert re.search(r"g\+\+ is too new for nvcc 13.0.*apt install g\+\+-15.*NVCC_CCBIN", line)
    script(tmp_path / "path/g++-13", "")
    assert run_source(PROGRAM, device="cpu").ending.count("name g++-13 in NVCC_CCBIN")


def test_the_programs_own_error_is_not_laid_on_the_compiler(wheel):
    wheel("echo 'own.cu(2): error: expected a \";\"'; exit 1")
    assert 'expected a ";"' in run_source(PROGRAM, filename="own.cu", device="cpu").ending


def test_a_projects_build_gets_that_line_too(tmp_path):
    helping = f'[ "$1" = --help ] && exec {Tools.find().nvcc} --help'
    nvcc = nvcc_in(tmp_path, f"{helping}\n{TOO_NEW}")
    (tmp_path / "a.cu").write_text(PROGRAM)
    words = ["-arch=sm_80", "-c", tmp_path / "a.cu", "-o", tmp_path / "a.o"]
    done = run_python("-m", "pycumem.nvcc", *words, PYCUMEM_NVCC=nvcc)
    assert done.returncode == 1
    assert "too new for nvcc" in done.stderr.splitlines()[-1]


def test_a_program_of_cuda_12_gets_that_runtimes_calls_and_codes(tmp_path, monkeypatch):
    nvcc = nvcc_in(tmp_path, f'exec {Tools.find().nvcc} "$@"', release="12.8")
    monkeypatch.setenv("PYCUMEM_NVCC", nvcc)
    source = """#include <cstdio>
    extern "C" cudaError_t cudaThreadSynchronize();
    __global__ void idle() {}
    int main() {
        idle<<<1, 1025>>>();
        puts(cudaGetErrorName(cudaGetLastError()));
        return cudaThreadSynchronize();
    }"""
    result = run_source(source, device="cpu")
    assert (result.stdout, result.exit_status) == ("cudaErrorInvalidConfiguration\n", 0)
    assert "a block is limited to 1024 threads" in result.report()


def test_what_newer_headers_and_the_extra_bring_works():
    """The numbers are those of CUDA 13.5: a feature, and the count and size of locality domains."""
    source = """#include <cstdio>
    #include <initializer_list>
    #include <cuda_profiler_api.h>
    int main() {
        for (int attribute : {148, 149, 157, 16}) {
            int value = -1;
            cudaDeviceGetAttribute(&value, (cudaDeviceAttr)attribute, 0);
            printf("%d ", value);
        }
        return cudaProfilerStart();
    }"""
    result = run_source(source, device="cpu")
    assert (result.status, result.stdout) == (0, "0 1 132 132 "), result.report()
    assert any("profiler-api" in name for name in EXTRAS["compiler"])


def test_the_extra_for_cupy_12_holds_nothing_of_cuda_13():
    assert {name[-5:] for name in EXTRAS["compiler-cu12"]} == {"-cu12"}


@pytest.mark.parametrize(
    ("major", "cupy", "warns"),
    [(13, "cupy_cuda12x", True), (12, "cupy_cuda12x", False), (13, "cupy_cuda13x", False)],
)
def test_info_says_when_cupy_has_been_moved(tmp_path, monkeypatch, major, cupy, warns):
    install(tmp_path, **{cupy: "14.0.1"})
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setattr(_toolkit, "nvrtc", lambda: f"nvidia/cu{major}/lib/libnvrtc.so")
    monkeypatch.setattr(_core, "nvrtc_version", lambda _: (major, 0))
    assert ("pycumem[compiler-cu12]" in info.nvrtc()) == warns


def test_a_free_threaded_python_is_told_why_it_cannot_build():
    pytest.importorskip("setuptools")
    code = (
        "import runpy, sysconfig; sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1;"
        "runpy.run_path('setup.py')"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("pycumem does not support free-threaded Python")
