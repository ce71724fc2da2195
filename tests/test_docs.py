"""The manual's examples run, and print what it says they print.

A page's `python` blocks are the cells of one notebook. A `text` block straight after one is what
that cell prints or warns, where `...` stands for anything. Blocks that define tests go to pytest.
"""

import doctest
import importlib.util
import json
import re

import pytest

from child import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
NOTEBOOK = """
import json, os, sys, warnings
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

os.chdir(os.environ["IPYTHONDIR"])
shell, outputs = InteractiveShell.instance(), []
warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
for cell in json.loads(sys.argv[1]):
    with capture_output() as captured:
        result = shell.run_cell(cell, store_history=True)
    result.raise_error()
    outputs.append(captured.stdout)
print(json.dumps(outputs))
"""


def examples(page):
    return EXAMPLE.findall(page.read_text())


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples(page, device_name, tmp_path):
    cells, promised = zip(*examples(page), strict=True)
    if "import triton" in cells[0] and not importlib.util.find_spec("triton"):
        pytest.skip("tests/libraries runs it")
    if any("def test_" in cell for cell in cells):
        (tests := tmp_path / "test_page.py").write_text("\n".join(cells))
        plugin = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pycumem.pytest_plugin"}
        done = run_python("-m", "pytest", tests, PYCUMEM_DEVICE=device_name, **plugin)
        assert done.returncode == 0, done.stdout
        return
    pytest.importorskip("IPython")
    variables = {"PYCUMEM_DEVICE": device_name, "IPYTHONDIR": str(tmp_path)}
    done = run_python("-c", NOTEBOOK, json.dumps(cells), **variables)
    assert done.returncode == 0, done.stderr
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for want, got in zip(promised, json.loads(done.stdout), strict=True):
        assert not want or doctest.OutputChecker().check_output(want, got, flags), f"{want}\n{got}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
