"""Which CUDA the tests are compiled with, and what differs under CUDA 12."""

import functools
import re

import pytest

from pycumem import _core, _toolkit
from pycumem.run.tools import Tools

# What NVIDIA's runtime 12.8 printed on an H100 in place of the recorded lines of 13.0.
BAD_SHAPE = (
    r"nothing<<<(?:1, 1025|0, 1|1, 0|dim3.*|1, dim3.*)>>>\(\)|\(add<<<1, 2000.*\)"
    r"|cudaLaunchCooperativeKernel\(meet, (?:0, 32|1, 0|1, 1025), NULL\)"
)
UNDER_12 = {
    rf"^({BAD_SHAPE}): cudaErrorInvalidValue$": r"\1: cudaErrorInvalidConfiguration",
    r"(InvalidConfiguration\n)  status 2, .*": r"\1  status 1, end cudaSuccess, 0 nodes",
    r"^cudaMemPrefetchAsync(?=\(managed, 4, .*CaptureUnsupported)": "cudaMemPrefetchAsync_v2",
    r"^cudaMemGetDefaultMemPool(?:.*\n){7}(.*\n.*\ncurrent == pool = )1": r"\g<1>0",
    r"^over\(plain\) r.flags = 1.*\n.*\n": "",
}


@functools.cache
def nvcc_is_12():
    return Tools.find().runtime_version() < 13000


def recorded(path):
    """What NVIDIA's runtime printed for one of tests/run/programs."""
    text = path.read_text()
    for pattern, replacement in UNDER_12.items() if nvcc_is_12() else ():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def skip_small_atomic_refs_under_12(whole_program=False):
    if nvcc_is_12() if whole_program else _core.nvrtc_version(_toolkit.nvrtc())[0] == 12:
        pytest.skip("CUDA 12.8's atomic_ref of 8 or 16 bits is broken: it acts on 64, or on 128")
