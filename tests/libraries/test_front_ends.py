"""`pytest --cumem` and `%cumem on` with real kernels. Their other tests need no library."""

import json
import re
import runpy
from pathlib import Path

import pytest

import test_docs
from child import ROOT, run_python

KERNELS = Path(__file__).with_name("triton_kernels.py").read_text()
TESTS = """
import pytest, torch
from triton_kernels import doubled

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SHARED = torch.ones(8, device="cuda")

def test_right():
    assert doubled(SHARED, torch.empty_like(SHARED)).sum().item() == 16

def test_overrun():
    doubled(SHARED, torch.empty(9, device="cuda"), n=9)

def test_right_again():
    test_right()
"""


def test_pytest_fails_just_the_test_with_a_finding(device_name, tmp_path):
    (tmp_path / "triton_kernels.py").write_text(KERNELS)
    (tmp_path / "test_mine.py").write_text(TESTS)
    plugin = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pycumem.pytest_plugin"}
    done = run_python("-m", "pytest", "--cumem", "--cumem-device", device_name, tmp_path, **plugin)
    assert "1 failed, 2 passed" in done.stdout, done.stdout
    assert "test_mine.py::test_overrun" in done.stdout
    assert "triton_kernels.py:10" in done.stdout


def test_a_notebook_names_the_cell_of_the_kernel(device_name, tmp_path):
    pytest.importorskip("IPython")
    overrun = 'doubled(torch.ones(8, device="cuda"), torch.ones(9, device="cuda"), n=9);'
    cells = ["%load_ext pycumem", KERNELS, "%cumem on", "import torch", overrun, "%cumem off"]
    variables = {"PYCUMEM_DEVICE": device_name, "IPYTHONDIR": str(tmp_path)}
    printing = test_docs.NOTEBOOK.replace("capture_output()", "capture_output(display=False)")
    done = run_python("-c", printing, json.dumps(cells), **variables)
    assert done.returncode == 0, done.stderr
    outputs = json.loads(done.stdout)
    assert "<cell 2>:10" in outputs[4]
    assert outputs[5] == "Checking is off: 1 finding.\n"


def test_the_notebook_shows_its_three_bugs_and_their_fixes_are_clean(device_name):
    pytest.importorskip("nbclient")
    runs = runpy.run_path(ROOT / "tests/notebooks/notebook_runs.py")
    runs["execute"](notebook := runs["read"](ROOT / "notebooks/12-triton.ipynb"), device_name)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    text = "\n".join(each.get("text") or each.data["text/plain"] for each in outputs)
    kinds = re.findall(r"(?m)^([a-z]+-[a-z-]+): ", text)
    assert list(dict.fromkeys(kinds)) == ["out-of-bounds", "unwritten-copy", "data-race"]
    assert (kinds.count("out-of-bounds"), kinds.count("unwritten-copy")) == (1, 1)
    assert text.count("Right result: True") == 3


def test_the_manuals_example(device_name, tmp_path):
    test_docs.test_examples(ROOT / "docs/python-kernels.md", device_name, tmp_path)
