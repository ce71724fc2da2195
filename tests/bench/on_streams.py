"""What the search for missing waits costs a whole program."""

import numpy as np

from measuring import HERE, Row, compare, in_turns
from pycumem.run import run_source

TASKS = 100_000


def seconds_and_kib(tasks, streams):
    source = (HERE / "many_tasks.cu").read_text()
    result = run_source(source, races="off", arguments=[str(tasks), str(streams)])
    assert (result.status, result.gaps) == (0, []), result.report()
    return [float(word) for word in result.stdout.split()]


def many_tasks():
    """Small copies and launches on 8 streams, against the default stream, which needs no search."""
    times = in_turns(3, lambda: seconds_and_kib(TASKS, 8)[0], lambda: seconds_and_kib(TASKS, 0)[0])
    yield compare("8 streams / the default one", *times)
    small, large = (seconds_and_kib(tasks, 8)[1] for tasks in (TASKS // 10, TASKS))
    yield Row(
        "peak memory, ten times the tasks", np.array([large / small]), f"{large:,.0f} KiB", 1.1
    )
