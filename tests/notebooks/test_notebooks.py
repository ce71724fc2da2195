"""Every notebook runs, runs again, answers its controls and judges its exercise."""

import re

import pytest

pytest.importorskip("nbclient", reason='needs pip install "pycumem[jupyter]"')

from nbformat.v4 import new_code_cell
from notebook_answers import ANSWERS
from notebook_runs import NOTEBOOKS, WIDGET, execute, read, tagged

from pycumem.lessons import LESSONS

pytestmark = pytest.mark.unsanitized
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

# The kinds of finding that a reader must be shown before the exercise.
SHOWN = {
    "0-tour": {"unwritten-copy", "out-of-bounds"},
    "1-reuse": {"uninitialized-read"},
    "4-stale": {"unwritten-copy"},
    "5-overrun": {"out-of-bounds"},
    "6-heap": {"null-pointer"},
    "8-your-own-kernel": {"out-of-bounds", "uninitialized-read"},
    "9-race": {"data-race"},
    "10-barrier": {"data-race"},
    "11-waits": {"missing-sync"},
}

# Moves each control to its far end. A callback's exception would be shown, not raised.
MOVE_CONTROLS = """
controls, pictures = _, {_.picture.value}
for control in controls.inputs.values():
    control.value = control.options[-1] if hasattr(control, "options") else not control.value
    assert "Error" not in controls.picture.value, controls.picture.value
    pictures.add(controls.picture.value)
assert len(pictures) > 1
"""


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def text_of(cells):
    outputs = (output for cell in cells for output in cell.outputs)
    return "\n".join(each.get("text") or each.data.get("text/plain", "") for each in outputs)


def html_of(cells):
    outputs = (output for cell in cells for output in cell.outputs)
    return "".join(each.get("data", {}).get("text/html", "") for each in outputs)


def edited(source, replacements):
    for old, new in replacements.items():
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


@every_notebook
def test_notebook(path, device_name):
    """One kernel does it all, because starting one costs more than the cells do."""
    if path.stem == "12-triton":
        pytest.skip("tests/libraries runs it")
    notebook = read(path)
    original = code_cells(notebook)
    lesson = [cell for cell in original if cell not in tagged(notebook, "check")]

    def add(source):
        notebook.cells.append(new_code_cell(source))
        return notebook.cells[-1]

    for cell in reversed(original):
        add(cell.source)
        if cell in tagged(notebook, "controls"):
            add(MOVE_CONTROLS)
    verdicts = []
    for start, phrase, replacements in ANSWERS.get(path.stem, ()):
        add(edited(tagged(notebook, "answer")[0].source, replacements))
        verdicts.append((start, phrase, add(tagged(notebook, "check")[0].source)))
    execute(notebook, device_name)

    assert f"These outputs come from {device_name}" in text_of(original[:1])
    assert not [out for cell in original for out in cell.outputs if out.get("name") == "stderr"]
    shown = {kind for kind in set().union(*SHOWN.values()) if kind in html_of(lesson)}
    assert shown == SHOWN.get(path.stem, set())
    for start, phrase, cell in verdicts:
        assert text_of([cell]).startswith(start)
        assert phrase in text_of([cell])
        assert "exercises.py" not in text_of([cell]) + html_of([cell])


@every_notebook
def test_saved_outputs_are_one_clean_run_on_a_named_device(path):
    cells = code_cells(read(path))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert re.fullmatch(r"These outputs come from \S+ \(.+\)\.\n", text_of(cells[:1]))
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error"
        assert WIDGET not in output.get("data", {})
    assert "<svg" not in html_of(cells)
    assert not re.search(r"\w\.py:\d", text_of(cells))  # a path on the machine that ran it


@every_notebook
def test_the_first_cell_says_what_to_install(path):
    notebook = read(path)
    code = "\n".join(cell.source for cell in code_cells(notebook))
    needs = notebook.cells[0].source.partition("**To install:**")[2]
    assert "%pip install" in needs
    assert ("[compiler]" in needs) == ("%%cumem" in code)
    assert ("ipywidgets" in needs) == ("Controls" in code)
    assert ("g++" in needs) == ("main(" in code)


@every_notebook
def test_links_lead_to_notebooks(path):
    prose = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    assert set(re.findall(r"\]\(([^ )]+)\)", prose)) <= {each.name for each in NOTEBOOKS}


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=list(LESSONS))
def test_each_lesson_has_a_notebook_with_the_five_steps(lesson):
    [path] = [each for each in NOTEBOOKS if each.stem.endswith(f"-{lesson.name}")]
    text = "\n".join(cell.source for cell in read(path).cells)
    assert text.startswith(f"# {lesson.name}: {lesson.title}\n")
    steps = ["The surprise", "The cause", "The fix", "The proof", "Try it", "Exercise"]
    assert re.findall(r"^## (.+)", text, re.MULTILINE) == steps
    assert "**Predict.**" in text
    assert path.stem in ANSWERS
