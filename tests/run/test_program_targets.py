"""A whole program is built for one architecture, and is told that it has that one."""

import pytest

import pycumem as cm
from child import output_of
from pycumem.run.options import Options

PROGRAM = r"""
#include <cstdio>
__global__ void which(int *out) {
#ifdef __CUDA_ARCH__
    *out = __CUDA_ARCH__;
#endif
}
__global__ void late() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive;");
#endif
}
int main(int count, char **) {
    cudaDeviceProp prop;
    cudaFuncAttributes about;
    int major, minor, *built;
    cudaGetDeviceProperties(&prop, 0);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0);
    cudaFuncGetAttributes(&about, which);
    cudaMallocManaged(&built, sizeof *built);
    which<<<1, 1>>>(built);
    cudaDeviceSynchronize();
    printf("%d%d %d%d %d %d %d\n", prop.major, prop.minor, major, minor, about.ptxVersion,
           about.binaryVersion, *built / 10);
    cudaFree(built);
    if (count > 1) late<<<1, 1>>>();
}"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "which.cu").write_text(PROGRAM)
    return "which.cu"


def test_host_code_and_kernels_agree(run, program, device_name):
    with cm.Device(device_name, check=False) as device:
        default = "{}{}".format(*min(device.capability, (8, 0)))
    assert run(program, device=device_name).stdout.split() == [default] * 5
    machine_code_alone = "-gencode", "arch=compute_75,code=sm_75"
    assert run(program, *machine_code_alone, device=device_name).stdout.split() == ["75"] * 5


def test_a_later_target_runs_until_an_instruction_is_refused(run, program):
    done = run(program, "--nvcc=-arch", "--nvcc=sm_90", "--", "late")
    assert (done.stdout.split(), done.outcome) == (["90"] * 5, "unsupported")
    assert "barrier.cluster" in done.report
    assert "note: the program was built for sm_90" in done.report


def test_nvccs_variables_count_as_options(monkeypatch):
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DA -arch sm_86 -w")
    options = Options.parse([], False, "cpu")
    assert (str(options.target), options.variables["NVCC_APPEND_FLAGS"]) == ("sm_86", "-DA -w")


def test_an_older_gpu_gets_its_own_build_and_the_caller_never_loads_the_driver(fake_driver):
    code = """
        from pathlib import Path
        from pycumem.run import cache, run_source, sources
        from pycumem.run.options import Options
        from pycumem.run.tools import Tools
        keys = set()
        for device in None, "cuda:0", "cpu":
            options = Options.parse([], False, device)
            project = sources.from_text("", "a.cu", options)
            keys.add(ascii(cache._facts(project, options, Tools.find())))
            print(options.target)
        print(len(keys), "libcuda" in Path("/proc/self/maps").read_text())
        try:
            run_source("", options=["-arch=sm_80"])
        except cm.UsageError as error:
            print(error)
    """
    card = {"FAKE_CUDA_MAJOR": "7", "FAKE_CUDA_MINOR": "5"}
    *facts, refusal = output_of(code, **fake_driver, **card).splitlines()
    assert facts == ["sm_75", "sm_75", "sm_80", "2 False"]
    assert "sm_80 cannot run on this GPU, which has compute capability 7.5" in refusal
