"""Deadlocks, and comments that silence a finding, in whole programs."""

from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")


def test_a_mask_without_its_own_thread_is_a_finding_at_its_line(run, marks, device_name):
    path = PROGRAMS / "vote_mask_without_own_thread.cu"
    done = run(path, "--timeout", 30, device=device_name)
    # A GPU may then fault on the vote, as an H200 does, which fails the wait in main.
    followers = [[]] if device_name == "cpu" else [[], [("api-error", 14)]]
    assert done.found in [marks(path) + more for more in followers]
    assert (done.status, done.outcome) == (1, "finished")
    assert "is lane 1, which is not in its own mask" in done.report


def test_a_deadlock_is_a_finding_and_its_launch_fails(run, marks, device_name):
    path = PROGRAMS / "deadlock.cu"
    done = run(path, device=device_name)
    assert (done.found, done.status, done.outcome) == (marks(path), 1, "finished")
    assert done.stdout == "cudaErrorLaunchTimeout\n"


def test_a_timeout_names_the_line_of_the_kernel_that_was_running(run):
    path = PROGRAMS / "deadlock.cu"
    for flags in ([], ["--no-check"]):
        done = run(path, "--timeout", 0.5, *flags, "--", "spin")
        assert f"The kernel was at {path}:10: while (!*flag) continue;" in done.report


def test_a_comment_silences_its_kind_on_the_host_and_in_a_kernel(run, marks, device_name):
    path = PROGRAMS / "silenced.cu"
    assert run(path, device=device_name).found == marks(path)
