"""What must hold of an installed package. wheel.sh runs this in a clean environment."""

import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path

import pycumem
from pycumem import cli

home = Path(pycumem.__file__).parent
assert home.is_relative_to(sys.prefix), home
for name in "py.typed", "_core.pyi", "libpycumem_cudart.so", "run/starter.c":
    assert (home / name).exists(), name
assert Path(sys.prefix, "bin/pycumem-nvcc").exists()

with contextlib.redirect_stdout(io.StringIO()):
    assert cli.main(["demos", "--json", "demos.json"]) == 0
lessons = json.loads(Path("demos.json").read_text())["lessons"]
assert [(lesson["reproduced"], lesson["fixed"]) for lesson in lessons] == [(True, True)] * 10
assert "nvrtc" not in Path("/proc/self/maps").read_text(), "the lessons loaded a compiler"

subprocess.run(["pycumem", "notebooks", "copied"], check=True, capture_output=True)
assert len(list(Path("copied").glob("*.ipynb"))) == 15
print("The installed package reproduced and fixed 10 lessons, and copied out 15 notebooks.")
