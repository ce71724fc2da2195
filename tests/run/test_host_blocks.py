"""Copies whose end in ordinary host memory is too small, or has been freed."""

from pathlib import Path

from pycumem.render.closeup import closeup

PROGRAM = Path(__file__).with_name("programs") / "host_blocks.cu"


def test_a_copy_that_overruns_a_block_is_cut_to_its_exact_size(run, marks, device_name):
    done = run(PROGRAM, "--", "overruns", device=device_name)
    assert done.found == marks(PROGRAM, "overruns"), done.report
    assert (done.stdout, done.outcome) == ("intact x x x 0\n", "finished")
    assert [(f["access"], f["buffer_size"], f["offset"], f["size"]) for f in done.findings] == [
        ("write", 13, 0, 4096),
        ("read", 21, 0, 22),
        ("write", 5000, 4990, 11),
        ("write", 9, 0, 10),
        ("write", 512, 512, 1),
        ("write", 9_000_001, 8_999_999, 3),
        ("write", 70, 0, 71),
        ("read", 10, 0, 20),
        ("write", 10, 0, 40),
        ("write", 384, 0, 528),
        ("write", 400_000, 0, 440_000),
    ]
    assert "write 4,096 bytes of its destination, but that block of host memory has only 13" in (
        done.report
    )
    assert "the host wrote bytes 4,990 to 5,000" in closeup(done.findings[2])


def test_a_freed_block_is_left_alone(run, marks, device_name):
    done = run(PROGRAM, "--", "freed", device=device_name)
    assert (done.found, done.outcome) == (marks(PROGRAM, "freed"), "finished"), done.report


def test_threads_forks_and_mappings_raise_no_alarm(run, device_name):
    done = run(PROGRAM, "--", "correct", device=device_name)
    assert (done.status, done.stdout) == (0, "x x 0\n"), done.report
