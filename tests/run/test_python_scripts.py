"""`run` with a Python script. Those that launch other libraries' kernels are in tests/libraries."""

import pytest

from child import output_of

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def script(tmp_path):
    def write(text):
        (path := tmp_path / "my script.py").write_text(text)
        return path

    return write


def test_it_runs_as_python_would_run_it(run, script, tmp_path):
    (tmp_path / "neighbour.py").write_text("VALUE = 7")
    text = "import sys, neighbour\nprint(__name__, sys.argv[1:], neighbour.VALUE)\nsys.exit(3)"
    done = run(script(text), "--", "-x", "a b")
    assert (done.stdout, done.found, done.outcome) == ("__main__ ['-x', 'a b'] 7\n", [], "finished")
    assert "exited with status 3 after 0 launches" in done.report


def test_it_stays_the_main_module_until_the_end(run, script):
    text = "import atexit, pickle\nclass Mine: pass\n"
    done = run(script(text + "atexit.register(lambda: print(pickle.loads(pickle.dumps(Mine))))"))
    assert done.stdout == "<class '__main__.Mine'>\n"


@pytest.mark.parametrize(
    ("text", "gaps"),
    [
        ("import multiprocessing\nmultiprocessing.Process(target=int).start()", 1),
        ("import subprocess, sys\nsubprocess.run([sys.executable, '-c', ''])", 1),
        ("import subprocess\nsubprocess.run(['lib/python3.12/tool'], executable='true')", 0),
    ],
    ids=["multiprocessing", "python", "other"],
)
def test_another_python_is_a_gap(run, script, text, gaps):
    assert len(run(script(text)).gaps) == gaps


def test_an_exception_has_only_the_scripts_frames(run, script):
    done = run(script("def fail():\n    raise KeyError('mine')\nfail()"))
    assert (done.report.count('File "'), "KeyError: 'mine'" in done.report) == (2, True)
    assert done.status == 1


def test_a_missing_script_or_an_option_for_cuda_is_named(run, script, tmp_path):
    assert "No such file" in run(tmp_path / "absent.py").report
    done = run(script(""), "--asan")
    assert (done.status, "cannot be run with --asan" in done.report) == (2, True)


def test_a_block_imports_no_library_and_leaves_no_finder():
    code = """
        import sys
        finders = [*sys.meta_path]
        with cm.checking("cpu"):
            import json
        print({"torch", "triton", "numba", "cupy"} & set(sys.modules), finders == sys.meta_path)
    """
    assert output_of(code) == "set() True\n"
