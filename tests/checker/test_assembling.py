"""NVIDIA's assembler takes what the rewrite writes. The CPU device is more lenient than it is."""

import re
import subprocess

import pytest
from checking import HERE

from child import output_of
from pycumem.run import tools
from versions import nvcc_is_12

LAUNCH_ALL = f"""
import sys
sys.path += [{str(HERE)!r}, {str(HERE.parent / "executor")!r}]
import tile_table
from checking import kernels_in, module_of
from unusual_ptx import MODULE, VALID

device = cm.Device("cuda", races="off")
buffer = device.malloc(8)
for body, declarations, _ in VALID.values():
    device.load_ptx(MODULE.format(body=body, declarations=declarations)).k[1, 1](buffer)
for number, name in enumerate(kernels_in("correct.cu")):
    module_of("correct.cu", debug=number % 2)[name][1, 1](*[buffer] * 5, 0)
for number, name in enumerate(["optional", "large", "used_by_reference", "through_a_local_array"]):
    module_of("copies.cu", debug=number % 2)[name][1, 1](*[buffer] * 3, 0)
for family in tile_table.FAMILIES:
    for case in tile_table.cases(family)[::37]:
        device.load_ptx(tile_table.module_text([case])).case_0[1, 32](buffer, buffer)
module_of("correct.cu", False).carve_dynamic_shared[1, 1, 48000](*[buffer] * 5, 0)
"""


@pytest.mark.unsanitized
def test_twins_assemble(device_name, fake_driver, tmp_path):
    ptxas = tools.ptxas()
    if device_name != "cpu" or not ptxas:
        pytest.skip("needs ptxas, and a GPU assembles them anyway")
    log, twin = tmp_path / "modules", tmp_path / "twin.ptx"
    output_of(LAUNCH_ALL, FAKE_CUDA_LOG=str(log), **fake_driver)
    twins = [text for text in log.read_text().split("\0") if "$_extra" in text]
    assert len(twins) > 40
    for text in twins:
        # The device runtime may be from a newer NVRTC. An older driver is given this version too.
        twin.write_text(re.sub(r"\.version 9\.\d+", ".version 8.7", text) if nvcc_is_12() else text)
        command = [ptxas, "-O0", "-arch=sm_90", twin, "-o", tmp_path / "twin.cubin"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
