"""A GPU's compute capability, learnt without starting CUDA in this process.

A process that has started CUDA cannot hand it to the children that it forks, so another one asks.
"""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

_ASK = """
import sys
sys.path.insert(0, sys.argv[1])
from pycumem import _core
print("capability %d%d" % _core.describe_gpu(*map(int, sys.argv[2:]))["capability"])
"""


def gpu_capability(device: str | None) -> int | None:
    """That of the GPU which `Device(device)` would open, as 75 for 7.5.

    None for the CPU device, and for one that cannot be opened: opening it will say why.
    """
    name = device or os.environ.get("PYCUMEM_DEVICE") or "cuda"
    if not (found := re.fullmatch(r"cuda(?::([0-9]+))?", name)):
        return None
    settings = (item for item in os.environ.items() if item[0].startswith(("CUDA_", "LD_")))
    return _ask(found[1], frozenset(settings))


@functools.cache
def _ask(ordinal: str | None, _settings: frozenset[tuple[str, str]]) -> int | None:
    """An answer is kept for as long as the variables that choose the driver and its GPUs."""
    command = [sys.executable, "-S", "-P", "-c", _ASK, str(Path(__file__).parents[1])]
    command += [ordinal] if ordinal else []
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    answer = re.search(rb"capability (\d+)", done.stdout)
    return int(answer[1]) if answer else None
