"""Whole programs: those with one fault each, and correct ones as a student would write them.

A case is NAME.cu in tests/cases or a folder of it. Built plain it has one fault. Built with -DFIXED
it has none and prints NAME.out, as `clean_*` does either way. Its comments say what is wanted:

    // expect: KIND           this line is reported for the fault itself
    // follows: KIND, KIND    these rightly follow from it, on this line; nothing else is found
    // run with: FLAGS        for `pycumem run`
    // report has: WORDS      somewhere in the report; or with "lacks", nowhere in it
    // optimised only         a debug build does not have the fault
    // build alone            it cannot share a program with the rest of its folder
    // not on a GPU: REASON   a clean case is skipped there
    // This needs a GPU.      it is skipped on the CPU device
"""

import re
import shlex
from pathlib import Path

import pytest

from versions import skip_small_atomic_refs_under_12

HOME = Path(__file__).parents[1] / "cases"
CLEAN = sorted(HOME.rglob("clean_*.cu"))
CASES = sorted(set(HOME.rglob("*.cu")) - set(CLEAN))
STUDENTS = sorted(Path(__file__).parent.glob("students/*.cu"))
DECIMAL = re.compile(r"-?\d+\.\d+")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.stem for path in paths])


def notes(path, label):
    return re.findall(rf"^// {label}:? *(.*)", path.read_text(), re.MULTILINE)


def flags(path):
    return shlex.split(" ".join(notes(path, "run with")))


def skip_unless_possible(path, device_name="cpu"):
    if device_name == "cpu" and notes(path, "This needs a GPU"):
        pytest.skip("it computes with a library")


def followers(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    lists = ((number, re.search(r"// follows: ([\w, -]+)", line)) for number, line in lines)
    return [(kind.strip(), number) for number, mark in lists if mark for kind in mark[1].split(",")]


def lines_reported(done):
    """A line that is half of any race or misused barrier counts once."""
    paired = ("data-race", "barrier-misuse")
    halves = {
        (found["kind"], line)
        for found in done.findings
        for line in (found["line"], found["other_line"])
        if line and found["kind"] in paired
    }
    return [*halves, *(found for found in done.found if found[0] not in paired)]


def test_none_has_gone_missing():
    assert (len(list(HOME.glob("*.cu"))), len(STUDENTS)) == (28, 10)
    assert {path.with_suffix(".cu") for path in HOME.rglob("*.out")} == {*CASES, *CLEAN}


@each(CASES)
def test_the_fault_and_what_follows_from_it_are_all_that_is_found(run, marks, device_name, path):
    skip_unless_possible(path, device_name)
    done = run(path, *flags(path), device=device_name)
    assert sorted(lines_reported(done)) == sorted(marks(path) + followers(path)), done.report
    roots = [
        (found["kind"], found["line"])
        for found in done.findings
        if {(found["kind"], found["line"]), (found["kind"], found["other_line"])} & {*marks(path)}
    ]
    assert any(f"{path}:{line}: {kind}: " in done.report for kind, line in roots)
    assert (done.status, done.outcome) == (1, "finished")
    assert [words for words in notes(path, "report has") if words not in done.report] == []
    assert [words for words in notes(path, "report lacks") if words in done.report] == []


def assert_clean(done, path):
    assert (done.status, done.found) == (0, []), done.report
    assert done.stdout == path.with_suffix(".out").read_text()


@each(CLEAN)
def test_a_program_with_no_fault_is_clean(run, device_name, path):
    if device_name != "cpu" and (reasons := notes(path, "not on a GPU")):
        pytest.skip(reasons[0])
    if "atomic_ref<unsigned char" in path.read_text():
        skip_small_atomic_refs_under_12(whole_program=True)
    assert_clean(run(path, *flags(path), device=device_name), path)


@pytest.mark.usefixtures("gpu_name")
@each(CASES)
def test_the_fixed_program_is_clean(run, device_name, path):
    """These builds are left to machines with a GPU. The next test does with a few."""
    skip_unless_possible(path, device_name)
    assert_clean(run(path, "-DFIXED", *flags(path), device=device_name), path)


def companions(path):
    """The cases that are built together with this one, itself among them."""
    alike = [case for case in CASES if (case.parent, flags(case)) == (path.parent, flags(path))]
    sociable = [case for case in alike if not notes(case, "build alone")]
    return sociable if path in sociable else [path]


def one_program(paths):
    """It holds each case in a namespace, and runs the one that it is told to."""
    lines = sorted({i for path in paths for i in re.findall("#include <.*", path.read_text())})
    for path in paths:
        lines.append(f'namespace {path.stem} {{\n#include "{path}"\n}}')
        lines += [f"#undef {name}" for name in re.findall(r"#define (\w+)", path.read_text())]
    calls = [f'if (!strcmp(argv[1], "{path.stem}")) return {path.stem}::main();' for path in paths]
    return "\n".join(["#include <cstring>", *lines, "int main(int, char **argv) {", *calls, "}"])


@each(CASES)
def test_the_fixed_code_is_clean_as_part_of_one_program(run, tmp_path, monkeypatch, path):
    skip_unless_possible(path)
    monkeypatch.chdir(tmp_path)
    together = companions(path)
    Path("all.cu").write_text(one_program(together))
    program = "all.cu" if len(together) > 1 else path
    assert_clean(run(program, "-DFIXED", *flags(path), "--", path.stem), path)


@each([path for path in CASES if not flags(path) and not notes(path, "optimised only")])
def test_a_debug_build_finds_the_same(run, marks, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    together = companions(path)
    Path("all.cu").write_text(one_program(together))
    done = run("all.cu" if len(together) > 1 else path, "--debug", "--", path.stem)
    assert sorted(lines_reported(done)) == sorted(marks(path) + followers(path)), done.report


@each(STUDENTS)
def test_a_correct_program_prints_what_it_does_under_plain_nvcc(run, device_name, path):
    """The .out files are from an H200. Decimals may differ by 1e-4, or by one part in 10,000."""
    done, recorded = run(path, device=device_name), path.with_suffix(".out").read_text()
    assert (done.status, done.found) == (0, []), done.report
    assert DECIMAL.sub("#", done.stdout) == DECIMAL.sub("#", recorded)
    got, wanted = ([*map(float, DECIMAL.findall(text))] for text in (done.stdout, recorded))
    assert got == pytest.approx(wanted, rel=1e-4, abs=1e-4)


def test_barriers_hold_after_some_lanes_took_the_slow_path(run, device_name):
    done = run(Path(__file__).parent / "programs/barriers_after_slow_path.cu", device=device_name)
    assert done.stdout == "0 wrong\n"
    assert {kind for kind, _ in done.found} == {"uninitialized-read"}
