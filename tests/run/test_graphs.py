"""Graphs and captures against NVIDIA's runtime, and the findings in their nodes."""

from pathlib import Path

import pytest

from versions import recorded

PROGRAMS = Path(__file__).with_name("programs")
CODES, MISTAKES = PROGRAMS / "graph_codes.cu", PROGRAMS / "graph_mistakes.cu"
PARTS = sorted(path.name.split(".")[1] for path in PROGRAMS.glob("graph_codes.*.out"))


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("flags", [[], ["--no-check"]], ids=["checked", "unchecked"])
def test_calls_return_what_nvidias_runtime_returned(run, device_name, part, flags):
    done = run(CODES, *flags, "--", part, device=device_name)
    assert done.stdout == recorded(PROGRAMS / f"graph_codes.{part}.out")
    assert {kind for kind, _ in done.found} <= {"api-error", "invalid-free", "leak"}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("buffer_is_freed_between_launches", "d was the destination of cudaMemsetAsync after"),
        ("update_makes_it_overrun", "from line"),
        ("graph_memory_is_not_kept_between_launches", "nothing had written it"),
        ("graph_memory_is_never_freed", "scratch"),
        ("allocates_in_a_capture", "The capture began at line"),
        ("fork_is_not_joined", "has not waited for the work at line"),
        ("capture_ends_on_another_graphs_node", "belongs to another graph"),
        ("child_lacks_an_edge", "neither depends on the other"),
    ],
)
def test_a_node_is_checked_at_every_launch(run, marks, device_name, mistake, words):
    done = run(MISTAKES, "--", mistake, device=device_name)
    assert (done.status, done.found) == (1, marks(MISTAKES, mistake)), done.report
    assert words in done.report


def test_more_forks_than_branches_are_all_checked_if_they_join(run, device_name):
    done = run(MISTAKES, "--races", "off", "--", "clean_many_forks", device=device_name)
    assert (done.status, done.found, done.gaps) == (0, [], [])


def test_a_graph_that_is_too_wide_leaves_a_gap(run, device_name):
    done = run(MISTAKES, "--", "clean_but_wide", device=device_name)
    assert (done.found, ["side by side" in gap["message"] for gap in done.gaps]) == ([], [True])
