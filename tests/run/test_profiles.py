"""run --profile."""

from pathlib import Path

PROGRAM = Path(__file__).with_name("programs") / "costly.cu"


def test_each_kernel_gets_the_sums_of_its_launches(run, device_name, tmp_path):
    done = run(PROGRAM, "--profile", "--html", tmp_path / "page.html", device=device_name)
    assert (done.status, done.stdout, done.schema) == (0, "done\n", 1)
    assert "profile of spread<<<1, 32>>>, 2 launches: 36 sectors of global memory" in done.report
    assert "Line 5 is the worst. A warp writes out[0], out[8], out[16] and so on" in done.report
    (profile,) = done.profiles
    assert (profile["kernel"], profile["launches"], profile["complete"]) == ("spread", 2, True)
    (row,) = profile["rows"]
    assert [row[key] for key in ("line", "requests", "transactions", "ideal")] == [5, 2, 36, 8]
    assert "__global__ void spread" in (tmp_path / "page.html").read_text()


def test_without_the_flag_nothing_changes(run):
    done = run(PROGRAM)
    assert "profile" not in done.report
    assert not hasattr(done, "profiles")


def test_it_needs_the_checker(run):
    done = run(PROGRAM, "--profile", "--no-check")
    assert done.status == 2
    assert "leave out --no-check" in done.report
