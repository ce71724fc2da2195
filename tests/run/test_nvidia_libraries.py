"""Programs that use NVIDIA's libraries, or something that pycumem refuses."""

import re
import subprocess
from pathlib import Path

import pytest

from pycumem.run import libraries, wrappers
from pycumem.run.prototypes import Header
from pycumem.run.tools import STAND_IN, Tools

HERE = Path(__file__).with_name("libraries")
SET_UP, REFUSED = HERE / "set_up.cu", Path(__file__).with_name("programs") / "refused.cu"
REACH = HERE / "reach.cu"
SET_UP_OUTPUT = """\
modes 3 0, streams 1 1, version 1
algorithms 1, state 0
row 2 4 6, refused 7
failures 0
"""


@pytest.fixture(scope="module")
def toolkit():
    """nvcc's own folder, if that has the libraries."""
    root = Path(Tools.find().nvcc).resolve().parents[1]
    if not all((root / "include" / f"{n}.h").exists() for n in ("cufft", "curand", "cusolverDn")):
        pytest.skip("needs NVIDIA's libraries")
    return root


@pytest.fixture(scope="module")
def idle_libraries(toolkit, fake_driver, tmp_path_factory):
    """A search path with the tests' driver, and with libraries that compute nothing."""
    folder, drivers = tmp_path_factory.mktemp("libraries"), fake_driver["LD_LIBRARY_PATH"]
    for name, header in (("cublas", "cublas_api.h"), ("cusparse", "cusparse.h")):
        major = re.search(r"_VER_MAJOR (\d+)", (toolkit / "include" / header).read_text())[1]
        command = ["gcc", "-shared", "-fPIC", HERE / "idle_library.c", f"{drivers}/libcuda.so.1"]
        subprocess.run([*command, "-o", folder / f"lib{name}.so.{major}"], check=True)
    return f"{folder}:{drivers}"


def line_with(path, words):
    [number] = (n for n, line in enumerate(path.read_text().splitlines(), 1) if words in line)
    return number


def gaps_of(done):
    return [gap["message"].partition("'")[0] for gap in done.gaps]


@pytest.mark.usefixtures("toolkit")
class TestWithTheLibraries:
    def test_calls_that_only_set_up_succeed_and_leave_no_gap(self, run, device_name):
        done = run(SET_UP, "--", "host_generator", device=device_name)
        assert done.stdout == SET_UP_OUTPUT + "2898200796\n", done.report
        assert (done.status, done.found, done.gaps) == (0, [], [])

    def test_copies_are_checked_and_computing_needs_a_gpu(self, run, marks, device_name):
        done = run(SET_UP, "--", "mistakes", device=device_name)
        assert (done.stdout, done.found) == (SET_UP_OUTPUT, marks(SET_UP)), done.report
        if device_name == "cpu":
            assert done.outcome == "unsupported"
            assert f"set_up.cu:{line_with(SET_UP, '// refused')}: cublasSasum " in done.report
        else:
            assert (done.outcome, gaps_of(done)) == ("finished", ["cuBLAS"])

    def test_a_free_takes_null_and_waits(self, run, device_name):
        done = run(HERE / "frees.cu", device=device_name)
        assert (done.stdout, done.found) == ("result 42, failures 0\n", []), done.report

    @pytest.mark.parametrize("part", ["written", "waits"])
    @pytest.mark.parametrize("libraries", ["idle", "real"])
    def test_a_call_reaches_what_it_is_given(
        self, request, run, marks, monkeypatch, libraries, part
    ):
        if libraries == "idle":
            monkeypatch.setenv("LD_LIBRARY_PATH", request.getfixturevalue("idle_libraries"))
        device = "cuda" if libraries == "idle" else request.getfixturevalue("gpu_name")
        done = run(REACH, "--", part, device=device)
        assert (done.stdout, done.found) == ("failures 0\n", marks(REACH, part)), done.report

    @pytest.mark.parametrize(
        ("name", "untouched", "used"),
        [
            ("dense", "spare", ["cuBLAS", "cuBLASLt"]),
            ("others", "replaced", ["cuRAND", "cuFFT", "cuSPARSE", "cuSOLVER"]),
            ("images", "signal", ["NPP"]),
            ("captured", "y", ["cuBLAS"]),
        ],
    )
    def test_only_what_a_library_was_given_counts_as_written(
        self, run, toolkit, gpu_name, name, untouched, used
    ):
        """The output is what nvcc's own build printed."""
        if used == ["NPP"] and not (toolkit / "include/npp.h").exists():
            pytest.skip("needs NPP")
        program = HERE / f"{name}.cu"
        done = run(program, device=gpu_name)
        assert done.stdout == program.with_suffix(".out").read_text(), done.report
        assert [kind for kind, _ in done.found] == ["uninitialized-read"], done.report
        assert f"peek read {untouched}[0]" in done.report
        assert gaps_of(done) == used


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ("launch", "launches from a kernel, and parent has come to one."),
        ("stream", "calls of the runtime from a kernel: parent calls cudaStreamCreateWithFlags."),
        ("driver", "the CUDA driver API: cuMemAlloc."),
        ("compiler", "run-time compilation: nvrtcVersion."),
        ("runtime", "this call of the runtime: cudaIpcGetMemHandle."),
        ("library", "NCCL: ncclGetVersion."),
    ],
)
def test_what_is_not_supported_is_refused_when_it_is_reached(run, device_name, way, words):
    done = run(REFUSED, "--", way, device=device_name)
    line = line_with(REFUSED, f"// refused: {way}")
    assert f"refused.cu:{line}: pycumem does not support {words}" in done.report
    assert (done.outcome, [kind for kind, _ in done.found]) == ("unsupported", ["out-of-bounds"])


def test_a_program_that_reaches_none_of_that_runs(run, device_name):
    done = run(REFUSED, "--", "none", device=device_name)
    assert (done.status, done.stdout, done.gaps) == (0, "7\n", []), done.report


def test_the_users_own_libraries_and_names_are_left_to_the_linker(tmp_path):
    tools = Tools.find()
    sources = {
        "main": "int cuHelp(), cudaTidy(), cuInit(); int main() { cuHelp(); cudaTidy(); }",
        "helper": "int cuInit(); int cuHelp() { return cuInit(); }",
    }
    for name, text in sources.items():
        command = [tools.compiler, "-xc", "-c", "-", "-o", tmp_path / f"{name}.o"]
        subprocess.run(command, input=text, text=True, check=True)
    subprocess.run(["ar", "rc", tmp_path / "libcustom.a", tmp_path / "helper.o"], check=True)
    own = [f"-L{tmp_path}", "-lcustom", "-lcurl"]
    nvidias = ["-lcuda", "-lcublas_static", "/opt/cuda/lib64/libcudart.so.13"]
    *kept, made, last = libraries.link_inputs([tmp_path / "main.o"], own + nvidias, tools, tmp_path)
    assert (kept, last) == (own, str(STAND_IN))
    listing = subprocess.check_output(["nm", "--defined-only", "--extern-only", made], text=True)
    assert listing.split()[2::3] == ["cuInit"]


HEADER = """
typedef struct Context *handle_t; typedef struct Vector const *cusparseConstDnVecDescr_t;
__attribute__((deprecated("see (the) manual"))) status_t
cublasSgemmBatched(handle_t handle, unsigned n, const float *alpha, const float *const A[],
                   float *const C[], int batchCount);
status_t cublasSdot_v2(handle_t, const float *x, float *result, void *workspace = 0);
status_t cufftExecC2R(handle_t plan, float *idata, float *odata);
status_t cusparseSpSV_analysis(handle_t handle, cusparseConstDnVecDescr_t x, void *externalBuffer);
status_t cusparseCreateDnVec(handle_t *made, long size, void *values);
status_t cublasLtMatmulDescSetAttribute(handle_t d, int attr, const void *buf, size_t sizeInBytes);
status_t cusolverDnSgetrf_bufferSize(handle_t handle, float *A, int *Lwork);
status_t cublasGetStream_v2(handle_t handle, cudaStream_t *stream);
status_t cublasDestroy_v2(handle_t handle);
typedef struct { void *pData; int nStep; } Image;
status_t nppiSet_Batch(const float m[3][4], const Image *list, int nBatchSize, NppStreamContext c);
status_t cudnnSetTensor(handle_t handle, void *y);
"""


@pytest.mark.parametrize(
    "expected",
    [
        "cublasSgemmBatched COMPUTES OBJECT PLAIN PLAIN INPUT TABLE COUNT",
        "cublasSdot_v2 COMPUTES OBJECT INPUT RESULT SCRATCH",
        "cufftExecC2R COMPUTES OBJECT UPDATE OUTPUT",
        "cusparseSpSV_analysis COMPUTES waits OBJECT CONST_OBJECT SCRATCH",
        "cusparseCreateDnVec CREATES NEW_OBJECT PLAIN OUTPUT",
        "cublasLtMatmulDescSetAttribute SETS_UP OBJECT ATTRIBUTE TABLE BYTES",
        "cusolverDnSgetrf_bufferSize SIZES OBJECT PLAIN ANSWER",
        "cublasGetStream_v2 SIZES OBJECT STREAM_PLACE",
        "cublasDestroy_v2 DESTROYS waits OBJECT",
        "nppiSet_Batch COMPUTES INPUT TABLE COUNT STREAM",
        "cudnnSetTensor COMPUTES OBJECT OUTPUT",
    ],
    ids=lambda expected: expected.split()[0],
)
def test_a_prototype_says_what_a_function_does_with_its_arguments(expected):
    header, symbol = Header(HEADER), expected.split()[0]
    parameters = header.prototypes([symbol])[symbol].parameters
    roles = [wrappers.role_of(symbol, parameter, header) for parameter in parameters]
    waits = ["waits"] * wrappers.may_wait(symbol)
    assert [symbol, wrappers.kind_of(symbol), *waits, *roles] == expected.split()
