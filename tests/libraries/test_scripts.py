"""Whole scripts under `pycumem run`, marked as the cases in tests/run/test_cases.py are."""

import json
import re
from pathlib import Path

import pytest

from child import run_python

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
FAULTY = [path for path in SCRIPTS if not path.name.startswith("clean_")]
MARK = re.compile(r" (?:expect|follows): ([\w-]+)")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.stem for path in paths])


def needs_gpu(path):
    return path.read_text().startswith("# This needs a GPU.")


def run(path, device_name, folder, *words, flags=()):
    options = ["--device", device_name, "--json", folder / "result.json", *flags]
    built = {"TORCH_EXTENSIONS_DIR": str(folder)}
    done = run_python("-m", "pycumem", "run", path, *options, "--", *words, timeout=300, **built)
    return done, json.loads((folder / "result.json").read_text())


def test_none_has_gone_missing():
    assert (len(SCRIPTS), len(FAULTY)) == (14, 11)


@each(FAULTY)
def test_the_fault_is_all_that_is_found(path, device_name, tmp_path):
    done, result = run(path, device_name, tmp_path)
    if device_name == "cpu" and needs_gpu(path):
        assert (done.returncode, result["outcome"]) == (2, "unsupported")
        assert re.search(rf"{path.name}:\d+: .*needs a GPU", done.stderr)
        return
    lines = enumerate(path.read_text().splitlines(), 1)
    marks = {(mark[1], n) for n, line in lines if (mark := MARK.search(line))}
    for finding in result["findings"]:
        assert finding["file"] == str(path)
        assert marks & {(finding["kind"], finding[key]) for key in ("line", "other_line")}, finding
    assert {each["kind"] for each in result["findings"]} == {kind for kind, _ in marks}
    assert (done.returncode, result["outcome"], result["gaps"]) == (1, "finished", [])


@each(SCRIPTS)
def test_with_no_fault_it_is_clean(path, device_name, tmp_path):
    if device_name == "cpu" and needs_gpu(path):
        pytest.skip("it needs a GPU")
    done, result = run(path, device_name, tmp_path, "--fixed")
    assert (done.returncode, result["findings"], result["gaps"]) == (0, [], []), done.stderr
    assert done.stdout == path.with_suffix(".out").read_text()


def test_a_scripts_kernels_are_profiled(device_name, tmp_path):
    [path] = [each for each in SCRIPTS if each.stem == "numba_missing_syncthreads"]
    _, result = run(path, device_name, tmp_path, "--fixed", flags=["--profile"])
    [profile] = result["profiles"]
    assert {row["space"] for row in profile["rows"]} == {"global", "shared"}
    assert {row["file"] for row in profile["rows"]} == {str(path)}
