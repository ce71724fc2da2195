"""Each host allocation and each driver call fails in turn: an exception, no crash and no leak."""

from pathlib import Path

import pytest

from child import SANITIZED, output_of


def run(call, **variables):
    code = (
        f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import sweeps; sweeps.{call}"
    )
    return output_of(code, timeout=400, **variables).split()


@pytest.mark.skipif(not SANITIZED, reason="needs the build of `make test-sanitized`")
@pytest.mark.parametrize(
    ("tour", "check"),
    [
        ("buffers", True),
        ("kernels", True),
        ("kernels", False),
        ("compile", False),
        ("races", True),
        ("inside", True),
    ],
)
def test_every_host_allocation_may_fail(tour, check):
    tries, errors = map(int, run(f"host_allocations({tour!r}, {check})"))
    assert tries >= errors > tries / 2 > 5  # the rest were for history and hints, or in clean-up


@pytest.mark.parametrize(
    ("tour", "check", "fresh"),
    [("API", True, False), ("API", False, True), ("large copies", False, False)],
)
def test_every_driver_call_may_fail(fake_driver, tour, check, fresh):
    tries, errors = map(int, run(f"driver_calls({tour!r}, {check}, {fresh})", **fake_driver))
    assert tries >= errors > tries / 2 > 10  # the rest were in clean-up, which never raises


@pytest.mark.parametrize("nth", [3, 25, 50])
def test_a_sticky_error_ends_the_gpu_for_the_process(fake_driver, nth):
    assert run(f"driver_fault({nth})", **fake_driver) == ["True", "True", "True", "0"]
