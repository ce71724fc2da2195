"""`pycumem demos`: the real run, and what it says when a lesson goes differently."""

import io
import json
import os
import time

import pytest
from rich.console import Console

import pycumem as cm
from child import output_of, run_python
from pycumem.cli import main
from pycumem.lessons import LESSONS, record, reuse, stale
from pycumem.render import terminal

pytestmark = pytest.mark.unsanitized

NAMES = ["reuse", "persist", "timing", "stale", "overrun", "heap", "scratch", "race", "barrier"]
NAMES += ["tiles"]
KINDS = {
    "reuse": {"uninitialized-read"},
    "stale": {"unwritten-copy", "out-of-bounds"},
    "overrun": {"out-of-bounds"},
    "heap": {"null-pointer"},
    "race": {"data-race"},
    "barrier": {"data-race"},
}


@pytest.fixture
def demos(tmp_path, capsys):
    """Runs lessons on the CPU device, and gives the exit status, the text and their JSON."""

    def run(*names):
        status = main(["demos", *names, "--device", "cpu", "--json", str(tmp_path / "out.json")])
        text = " ".join(capsys.readouterr().out.split())
        return status, text, json.loads((tmp_path / "out.json").read_text())["lessons"]

    return run


def test_all_are_reproduced_and_fixed(device_name, tmp_path):
    started = time.monotonic()
    options = ["--full", "--device", device_name, "--json", tmp_path / "out.json"]
    done = run_python("-m", "pycumem", "demos", *options, PATH="")
    text = done.stdout
    assert (done.returncode, done.stderr) == (0, ""), text
    shares_a_card = device_name != "cpu" and "PYTEST_XDIST_WORKER" in os.environ
    assert shares_a_card or time.monotonic() - started < 30

    document = json.loads((tmp_path / "out.json").read_text())
    assert document["schema"] == 1
    assert document["device"].startswith(device_name)
    assert [lesson["name"] for lesson in document["lessons"]] == NAMES
    for lesson in document["lessons"]:
        assert (lesson["reproduced"], lesson["fixed"]) == (True, True), lesson
        assert {found["kind"] for found in lesson["findings"]} == KINDS.get(lesson["name"], set())
    assert document["lessons"][0]["observed"]["counts"] == [256, 512, 768]

    for step in "The surprise", "The cause", "The fix", "The proof", "Try it":
        assert text.splitlines().count(step) == len(NAMES)
    assert text.count(f"on {document['device']} ({document['model']})") == len(NAMES) + 1
    assert ("executor µs" in text) == ("executor ms" in text) == (device_name == "cpu")
    assert ".py" not in text


def test_with_no_names_each_lesson_gets_about_ten_lines_of_what_it_observed(capsys):
    assert main(["demos", "--device", "cpu"]) == 0
    text = capsys.readouterr().out
    *lessons, _, more = text.split("\n\n")
    assert [lesson.partition(":")[0] for lesson in lessons] == NAMES
    for lesson in lessons:
        lines = lesson.splitlines()
        assert len(lines) <= 10
        steps = [line[:12].strip() for line in lines if line.startswith("The ")]
        assert steps == ["The surprise", "The cause", "The fix", "The proof"]
    assert "256, 512 and 768" in lessons[0]
    assert "pycumem demos --full" in more
    assert ".py" not in text


def test_named_lessons_run_once_each_in_the_order_given(demos):
    status, _, lessons = demos("stale", "reuse", "stale")
    assert (status, [lesson["name"] for lesson in lessons]) == (0, ["stale", "reuse"])


def test_a_pitfall_that_does_not_show_is_said_so_and_is_no_failure(demos, monkeypatch):
    monkeypatch.setattr(reuse, "count_threads", reuse.count_from_zero)  # as if memory were cleared
    status, text, (lesson,) = demos("reuse")
    assert (status, lesson["reproduced"], lesson["fixed"]) == (0, False, True)
    assert "did not show on this device" in text
    assert "768" not in text


def test_a_fix_with_wrong_values_fails(demos, monkeypatch):
    monkeypatch.setattr(reuse, "count_from_zero", reuse.count_threads)
    status, text, (lesson,) = demos("reuse")
    assert (status, lesson["fixed"]) == (1, False)
    assert "NOT PROVED" in text


def test_a_fix_with_right_values_and_a_finding_fails(demos, monkeypatch):
    monkeypatch.setattr(stale, "add_all", lambda dev, a, b, block: stale.add(dev, a, b, 32))
    status, _, (lesson,) = demos("stale")
    assert set(lesson["observed"]["right_sums_by_block_fixed"].values()) == {5}
    assert (status, lesson["fixed"]) == (1, False)


def test_a_failed_call_ends_one_lesson_only(demos, monkeypatch):
    monkeypatch.setattr(reuse, "count_threads", lambda dev, name: dev.malloc(1 << 50))
    status, text, (broken, sound) = demos("reuse", "persist")
    assert (status, broken["fixed"], sound["fixed"]) == (1, False, True)
    assert "memory" in broken["error"]
    assert "stopped early" in text


def test_list_names_every_lesson(capsys):
    assert main(["demos", "--list"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(None, 1) for line in lines] == [[n, LESSONS[n].title] for n in NAMES]


def test_an_unknown_lesson_is_refused_with_the_known_ones(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["demos", "reuse", "resue"])
    assert "no lesson 'resue'; there are: reuse, persist" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["tpu", "cuda:99"])
def test_a_bad_device_keeps_the_old_json(name, tmp_path, capsys):
    (tmp_path / "out.json").write_text("old")
    assert main(["demos", "--device", name, "--json", str(tmp_path / "out.json")]) == 2
    assert capsys.readouterr().err.startswith("pycumem demos: ")
    assert (tmp_path / "out.json").read_text() == "old"


def test_a_bad_json_path_is_refused_before_any_lesson(tmp_path, capsys):
    assert main(["demos", "--device", "cpu", "--json", str(tmp_path / "no" / "out.json")]) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "out.json" in printed.err


def test_an_ascii_terminal_works():
    code = "from pycumem.cli import main; main(['demos', 'timing', '--device', 'cpu'])"
    assert "proved" in output_of(code, PYTHONIOENCODING="ascii")


def test_a_reader_that_leaves_causes_no_traceback():
    code = """
        import os
        from pycumem.cli import main
        reader, writer = os.pipe()
        os.dup2(writer, 1)
        os.close(reader)
        assert main(["demos", "reuse", "--device", "cpu"]) == 141
    """
    assert output_of(code) == ""


@pytest.mark.parametrize("width", [40, 100])
def test_names_and_source_stay_text(width):
    hostile = "[red]:smile:\x1b[2J\x9b"
    report = record.Report("name", hostile, "cpu", error=hostile)
    step = report.step(hostile)
    step.say(hostile)
    step.table([hostile], [[hostile], [record.Judged(hostile, True)]])
    step.blocks.append(record.Code(hostile, "cuda"))
    step.show_findings([cm.Finding("leak", hostile, hint=hostile)])
    console = Console(file=io.StringIO(), width=width, color_system=None)
    console.print(terminal.lesson(report, "model"))
    text = console.file.getvalue()
    assert text.count(r"[red]:smile:\x1b[2J\x9b") == 10
    assert "\x1b" not in text
