"""Asynchronous copies as NVIDIA's libraries make them: the kernels of libraries.cu."""

from pathlib import Path

import numpy as np
import pytest

import pycumem as cm

TEXT = Path(__file__).with_name("libraries.cu").read_text()


@pytest.fixture(scope="module")
def module():
    with cm.Device("cpu") as device:
        return device.compile(TEXT, filename="libraries.cu")


def launch(device, kernel, layers=1):
    assert "cp.async" in kernel.ptx
    out = device.empty(1024, "i4")
    kernel[(2, layers), 64](device.array(np.arange(1024, dtype="i4")), out)
    return out.to_numpy()


@pytest.mark.parametrize("name", ["groups", "pipeline", "barrier"])
def test_used_rightly_they_copy_with_no_finding(either, module, name):
    np.testing.assert_array_equal(launch(either, module[name]), np.arange(1024) ^ 127)
    assert (either.findings, either.gaps) == ([], [])


def test_a_stage_that_is_released_before_it_is_read_races(device, module):
    launch(device, module.pipeline_released_too_soon)
    (race,) = device.findings
    assert (race.kind, race.buffer) == ("data-race", "tiles")


def test_a_barrier_that_expects_too_many_is_a_deadlock(device, module):
    with pytest.raises(cm.TimeLimitError, match="deadlock"):
        launch(device, module.barrier_expects_too_many, layers=500)
    (misuse,) = device.findings
    assert (misuse.kind, misuse.source) == ("barrier-misuse", "barrier.arrive_and_wait();")
    assert "expects 67 arrivals and lacks 3" in str(misuse)
    assert "too few threads arrive" in misuse._repr_html_()


def test_the_unwritten_rest_of_a_struct_is_reported_only_where_it_is_used(device, module):
    records, out = device.malloc(64 * 32), device.empty(64, "i4")
    module.name_records[1, 64](records)
    module.copy_records[1, 64](records, 0, out)
    assert (out.to_numpy().tolist(), device.findings) == ([*range(64, 0, -1)], [])
    module.copy_records[1, 64](records, 20, out)
    (unwritten,) = device.findings
    assert (unwritten.kind, unwritten.buffer) == ("uninitialized-read", "tile")


def test_structs_that_are_wholly_unwritten_are_reported_at_their_copy(device, module):
    records = device.malloc(64 * 32)
    module.name_records[1, 63](records)
    module.copy_records[1, 64](records, 0, device.empty(64, "i4"))
    (unwritten,) = device.findings
    assert (unwritten.kind, unwritten.offset) == ("uninitialized-read", 63 * 32)
    assert "memcpy_async" in unwritten.source
