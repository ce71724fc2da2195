"""The core is built with no CUDA headers. This holds its copies of their facts to the originals."""

import re
import subprocess
from pathlib import Path

import pytest

from child import ROOT
from pycumem import _toolkit
from pycumem.run.calls import call
from pycumem.run.tools import STAND_IN

pytestmark = pytest.mark.unsanitized

# A parameter is passed alike if it is a pointer on both sides, or has the same size.
PREAMBLE = """
#define __CUDA_API_VERSION_INTERNAL  // declares each version under its exported name
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL
#include <cuda_runtime_api.h>
#include <nvrtc.h>

using Address = CUdeviceptr;  using Status = CUresult;  using Direction = cudaMemcpyKind;
using Dim3 = dim3;  using Extent3 = cudaExtent;  using PitchedPointer = cudaPitchedPtr;
using Location = cudaMemLocation;  using Advice = cudaMemoryAdvise;
using CaptureMode = cudaStreamCaptureMode;  using PoolType = cudaMemAllocationType;

template <class T> constexpr int shape = sizeof(T);
template <class T> constexpr int shape<T *> = -1;
template <class R, class... Ours, class S, class... Theirs>
constexpr bool fits(R (*)(Ours...), S (*)(Theirs...), bool whole) {
    int ours[] = {sizeof(R), shape<Ours>...}, theirs[] = {sizeof(S), shape<Theirs>...};
    if (whole ? sizeof ours != sizeof theirs : sizeof ours > sizeof theirs) return false;
    for (unsigned i = 0; i <= sizeof...(Ours); i++)
        if (ours[i] != theirs[i]) return false;
    return true;
}
#define FITS(ours, name, whole) static_assert(fits((int (*)ours)0, (decltype(&name))0, whole));
"""

# These take whole registers, whose meaning differs between CUDA 12 and 13.
TWO_SIGNATURES = {"cudaMemPrefetchAsync", "cudaStreamUpdateCaptureDependencies"}

DRIVER_CONSTANTS = {
    "ATTRIBUTE_MULTIPROCESSORS": "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT",
    "ATTRIBUTE_L2_BYTES": "CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE",
    "ATTRIBUTE_THREADS_PER_MULTIPROCESSOR": "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR",
    "ATTRIBUTE_MAJOR": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
    "ATTRIBUTE_MINOR": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
    "ATTRIBUTE_SHARED_OPT_IN": "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
    "REGISTER_DEVICE_MAP": "CU_MEMHOSTREGISTER_DEVICEMAP",
    "STREAM_NON_BLOCKING": "CU_STREAM_NON_BLOCKING",
    "JIT_ERROR_LOG": "CU_JIT_ERROR_LOG_BUFFER",
    "JIT_ERROR_LOG_SIZE": "CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES",
    "FUNCTION_MAX_THREADS": "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK",
    "FUNCTION_SHARED_BYTES": "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES",
    "FUNCTION_LOCAL_BYTES": "CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES",
    "FUNCTION_REGISTERS": "CU_FUNC_ATTRIBUTE_NUM_REGS",
    "FUNCTION_MAX_DYNAMIC_SHARED": "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
}


def source(pattern):
    return "".join(path.read_text() for path in sorted(ROOT.glob(f"csrc/{pattern}")))


def header(name):
    paths = [Path(folder, name) for folder in _toolkit.header_folders()]
    return next((path.read_text() for path in paths if path.exists()), None) or pytest.skip(name)


def statuses():
    rows = re.findall(r"X\((\w+), (\d+), (true|false)", source("base/status.h"))
    return {f"CUDA_ERROR_{name}": (int(code), sticky == "true") for name, code, sticky in rows}


def with_plain_pointers(parameters):
    parameters = re.sub(r"void \(\*\w+\)\(.*?\)", "void *", " ".join(parameters.split()))
    return ", ".join("void *" if "*" in one else one for one in parameters.split(","))


def test_signatures_and_numbers_are_those_of_the_headers():
    if not re.search(r"define CUDA_VERSION 130\d\d", header("cuda.h")) or not header("nvrtc.h"):
        pytest.skip("needs the headers of CUDA 13.0")
    driver = source("gpu/driver.h").replace("\\\n", "")
    driver = re.findall(r'X\(cu\w+, "(\w+)",\s+(\(.*?\))\)', driver)
    nvrtc = re.findall(r"X\((nvrtc\w+),[\s\\]+(\(.*?\))\)", source("code/nvrtc.c"))
    runtime = re.findall(r"(?s)EXPORT RuntimeCode (cuda[^\W_]+)\((.*?)\) \{", source("cudart/*.c"))
    runtime = [(name, ours) for name, ours in runtime if name not in TWO_SIGNATURES]
    assert min(len(driver) - 40, len(nvrtc) - 9, len(runtime) - 60) > 0
    numbers = dict(re.findall(r"(\w+) = (\d+)\b", source("gpu/*.[ch]")))
    lines = [
        *(f"FITS({ours}, {name}, true)" for name, ours in driver + nvrtc),
        *(f"FITS(({with_plain_pointers(ours)}), {name}, false)" for name, ours in runtime),
        *(f"static_assert({name} == {numbers[ours]});" for ours, name in DRIVER_CONSTANTS.items()),
        *(f"static_assert({name} == {code});" for name, (code, _) in statuses().items()),
    ]
    folders = [f"-I{folder}" for folder in _toolkit.header_folders()]
    command = ["g++", "-std=c++17", "-w", "-fsyntax-only", *folders, "-xc++", "-"]
    done = call(command, stdin=PREAMBLE + "\n".join(lines))
    program = (PREAMBLE + "\n".join(lines)).split("\n")
    wrong = {program[int(n) - 1] for n in re.findall(r"<stdin>:(\d+):1: ", done.stdout)}
    assert done.returncode == 0, wrong or done.stdout


def test_each_error_that_needs_a_new_process_is_sticky():
    rows = re.findall(r"(?s)/\*\*((?:(?!\*/).)*)\*/\s+(CUDA_ERROR_\w+) +=", header("cuda.h"))
    fatal = {name for comment, name in rows if "relaunched" in comment}
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in fatal
    assert fatal <= {name for name, (_, sticky) in statuses().items() if sticky}


def test_each_call_is_there_under_its_name_for_per_thread_streams():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", STAND_IN], text=True)
    exports = set(re.findall(r" T (\w+)", listing))
    renamed = re.findall(r"__CUDART_API_(PT..)\((cuda\w+)\)", header("cuda_runtime_api.h"))
    wanted = {f"{name}_{suffix.lower()}" for suffix, name in renamed if name in exports}
    assert "cudaMemcpy_ptds" in wanted
    assert wanted | {"__cudaLaunchKernel_ptsz"} <= exports
