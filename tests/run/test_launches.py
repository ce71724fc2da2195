"""Cooperative launches, a GPU's limits on registers and the stack, pools and attributes."""

from pathlib import Path

import pytest

from versions import recorded

PROGRAMS = Path(__file__).with_name("programs")
SETTINGS, GRIDS, STACKS = (PROGRAMS / f"{name}.cu" for name in ("settings", "grids", "stacks"))
PARTS = sorted(path.name.split(".")[1] for path in PROGRAMS.glob("settings.*.out"))
WALK, WALK_WITH_FRAME, SLIM = range(3)  # the kernels of stacks.cu


def line_of(path, comment):
    lines = path.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("flags", [[], ["--no-check"]], ids=["checked", "unchecked"])
def test_calls_return_what_nvidias_runtime_returned(run, device_name, part, flags):
    done = run(SETTINGS, *flags, "--", part, device=device_name)
    assert done.stdout == recorded(PROGRAMS / f"settings.{part}.out")
    assert {kind for kind, _ in done.found} <= {"api-error", "leak"}


@pytest.mark.parametrize(
    ("part", "flags"),
    [
        ("small_grids", ["--strict"]),
        ("small_grids", ["--no-check"]),
        ("full_of_threads", []),
        ("full_of_shared", []),
        ("two_streams", []),
    ],
)
def test_a_correct_grid_runs_checked_at_any_size_that_occupancy_allows(
    run, device_name, part, flags
):
    done = run(GRIDS, *flags, "--", part, device=device_name)
    assert set(done.stdout.split()) == {"right", "cudaSuccess"}
    assert done.found == []
    assert not [gap for gap in done.gaps if "budget" not in gap["message"]]


def test_a_grid_meets_under_any_schedule(run):
    done = run(GRIDS, "--schedule", 3, "--", "small_grids")
    assert (set(done.stdout.split()), done.found) == ({"right", "cudaSuccess"}, [])


@pytest.mark.parametrize(
    ("part", "kind", "comment", "words"),
    [
        ("missing_sync", "data-race", "race", "Put grid.sync() between the read"),
        ("early_return", "barrier-misuse", "deadlock", "thread 0 of block 3 has ended before"),
        ("overrun", "out-of-bounds", "overrun", "values[256]"),
        ("plain_launch", "assertion", "trap", "Launch it with cudaLaunchCooperativeKernel"),
        ("too_large", "api-error", "launch", "cudaErrorCooperativeLaunchTooLarge"),
    ],
)
def test_a_mistake_with_a_grid_is_found(run, device_name, part, kind, comment, words):
    done = run(GRIDS, "--ignore", "leak", "--", part, device=device_name)
    assert done.found == [(kind, line_of(GRIDS, comment))]
    assert words in done.report


def test_a_plain_launch_from_python_is_explained_too(device):
    source = """#include <cooperative_groups.h>
    __global__ void meet() { cooperative_groups::this_grid().sync(); }"""
    for debug in (False, True):
        device.compile(source, debug=debug).meet[2, 32]()
    assert [f.kind for f in device.findings] == ["assertion"] * 2
    assert all("its launch is not cooperative" in f.message for f in device.findings)


def test_threads_may_leave_a_block_that_still_comes(run, device_name):
    assert run(GRIDS, "--", "partly_returned", device=device_name).found == []


def test_blocks_that_share_a_multiprocessor_have_their_own_written_bytes(run, device_name):
    (finding,) = run(GRIDS, "--", "unwritten_tile", device=device_name).findings
    assert (finding["kind"], finding["line"]) == ("uninitialized-read", line_of(GRIDS, "unwritten"))
    assert finding["block"] == [1, 0, 0]


@pytest.mark.parametrize(
    ("kernel", "calls", "setting", "limit"),
    [
        (WALK, 7, [], 1024),
        (WALK, 60, [8192], 8192),
        (WALK, 25, ["after_big_frame"], 4000),
        (SLIM, 28, [], 1024),
        (SLIM, 120, [4096], 4096),
    ],
)
def test_recursion_that_fits_is_left_alone(run, device_name, kernel, calls, setting, limit):
    done = run(STACKS, "--", kernel, calls, *setting, device=device_name)
    assert (done.stdout, done.found, done.gaps) == (f"{calls} calls, {limit} bytes\n", [], [])


@pytest.mark.parametrize(
    ("kernel", "calls", "setting", "comment"),
    [
        (WALK, 14, [], "overflow"),
        (WALK, 100, [8192], "overflow"),
        (WALK_WITH_FRAME, 8, [], "overflow"),
        (SLIM, 28, [512], "slim overflow"),
    ],
)
def test_recursion_past_the_limit_is_found(run, device_name, kernel, calls, setting, comment):
    done = run(STACKS, "--", kernel, calls, *setting, device=device_name)
    assert done.found == [("out-of-bounds", line_of(STACKS, comment))]
    assert f"a thread's stack has {(setting or [1024])[0]:,}." in done.report


def test_without_ptxas_the_limits_are_a_gap(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PYCUMEM_PTXAS", str(tmp_path / "absent"))
    done = run(STACKS, "--", WALK, 14)
    assert (done.stdout, done.found) == ("14 calls, 1024 bytes\n", [])
    (gap,) = done.gaps
    assert "limits on registers and the stack" in gap["message"]
    assert "absent could not be run" in gap["message"]
