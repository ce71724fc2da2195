"""Textures, surfaces and arrays: against what a GPU gave, and the mistakes that are found."""

import re
from pathlib import Path

import pytest

from versions import recorded

PROGRAMS = Path(__file__).with_name("programs")
MISTAKES = PROGRAMS / "texture_mistakes.cu"
BOTH_WAYS = pytest.mark.parametrize("flags", [[], ["--no-check"]], ids=["checked", "unchecked"])


@BOTH_WAYS
def test_calls_return_what_nvidias_runtime_returned(run, device_name, flags):
    done = run(PROGRAMS / "texture_codes.cu", *flags, device=device_name)
    assert done.stdout == recorded(PROGRAMS / "texture_codes.out")


@BOTH_WAYS
def test_fetches_and_surfaces_give_the_bits_that_a_gpu_gave(run, device_name, flags):
    done = run(PROGRAMS / "sampling.cu", *flags, device=device_name)
    texts = [done.stdout, (PROGRAMS / "sampling.out").read_text()]
    if device_name == "cpu":  # its blend of two levels is only close, if a gradient chooses them
        texts = [re.sub(r"(?m)^(gradient.*: \w+) \w+$", r"\1", text) for text in texts]
    assert texts[0] == texts[1]
    assert (done.status, done.found) == (0, [])


@pytest.mark.parametrize("flags", [[], ["--debug"]], ids=["optimised", "debug"])
def test_each_mistake_is_found_at_its_line_and_explained(run, marks, device_name, flags):
    done = run(MISTAKES, *flags, device=device_name)
    assert sorted(done.found) == sorted(marks(MISTAKES))
    assert (done.outcome, done.stdout, done.gaps) == ("finished", "1 31\n", [])
    for words in [
        "read old through a texture, but it had been freed at line",
        "read image through a texture object that had been destroyed at line",
        "A texture and a surface cannot stand in for each other",
        "Call cudaFreeArray",
        "Free it with cudaFreeArray",
        "wrote 4 bytes at x = 32 bytes, y = 0, outside the surface over canvas",
        "A surface's x counts bytes: multiply it by 4",
        "has a race on cells[1]",
        "read small[32] through a texture that is larger than its buffer",
        "within narrow[0][2] to narrow[3][7]",
        "show read frame[0][0] to frame[3][7] while draw",
    ]:
        assert words in done.report


@BOTH_WAYS
def test_correct_uses_have_no_findings(run, device_name, flags):
    done = run(MISTAKES, *flags, "--", "correct", device=device_name)
    assert (done.status, done.stdout, done.found) == (0, "1 31\n", [])


def test_history_has_what_kernels_did_through_textures_and_surfaces(run, device_name):
    report = run(MISTAKES, "--history", device=device_name).report
    life = next(line for line in report.splitlines() if line.lstrip().startswith("frame ("))
    assert "written by 1 launch of draw" in life
    assert "read by 1 launch of show" in life
