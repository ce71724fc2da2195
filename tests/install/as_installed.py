"""What must hold of an installed package. wheel.sh runs this in a clean environment."""

import contextlib
import io
import json
import platform
import subprocess
import sys
from pathlib import Path

import pycumem
from pycumem import cli

home = Path(pycumem.__file__).parent
assert home.is_relative_to(sys.prefix), home
shipped = ["py.typed", "_core.pyi", "libpycumem_cudart.so", "run/starter.c"]
for name in [*shipped, "run/mixed_wheels/crt/host_runtime.h"]:
    assert (home / name).exists(), name
assert Path(sys.prefix, "bin/pycumem-nvcc").exists()

with contextlib.redirect_stdout(io.StringIO()):
    assert cli.main(["demos", "--json", "demos.json"]) == 0
lessons = json.loads(Path("demos.json").read_text())["lessons"]
assert [(lesson["reproduced"], lesson["fixed"]) for lesson in lessons] == [(True, True)] * 10
assert "nvrtc" not in Path("/proc/self/maps").read_text(), "the lessons loaded a compiler"

# Python 3.11 counts the references to None, and dies when there are none left.
with pycumem.Device("cpu") as device:
    counter, references = device.zeros(4, "int32"), sys.getrefcount(None)
    for _ in range(2000):
        device.kernels.atomic_counter[1, 1](counter)
        device.synchronize()
        device.empty(1, "int32").free()
    assert sys.getrefcount(None) > references - 1000

version = platform.python_version()
subprocess.run(["pycumem", "notebooks", version], check=True, capture_output=True)
assert len(list(Path(version).glob("*.ipynb"))) == 15
print(f"On Python {version}, it reproduced and fixed 10 lessons, and copied out 15 notebooks.")
