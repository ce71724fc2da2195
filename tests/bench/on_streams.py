"""What the search for missing waits costs a whole program."""

import subprocess
import sys

import numpy as np

from measuring import HERE, Row, compare, in_turns

TASKS = 100_000


def seconds_and_kib(tasks, streams):
    command = [sys.executable, "-m", "pycumem", "run", HERE / "many_tasks.cu", "--races", "off"]
    done = subprocess.run(
        [*command, "--", str(tasks), str(streams)], capture_output=True, check=True
    )
    assert b"not checked" not in done.stderr
    return [float(word) for word in done.stdout.split()]


def many_tasks():
    """Small copies and launches on 8 streams, against the default stream, which needs no search."""
    times = in_turns(5, lambda: seconds_and_kib(TASKS, 8)[0], lambda: seconds_and_kib(TASKS, 0)[0])
    yield compare("8 streams / the default one", *times)
    small, large = (seconds_and_kib(tasks, 8)[1] for tasks in (TASKS // 10, TASKS))
    yield Row(
        "peak memory, ten times the tasks", np.array([large / small]), f"{large:,.0f} KiB", 1.1
    )
