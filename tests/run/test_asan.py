"""`run --asan`: AddressSanitizer's errors in host code, as findings."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized

MISTAKES = Path(__file__).with_name("programs") / "host_mistakes.cu"


def test_each_mistake_is_a_finding_at_its_line_and_nothing_else_is(run, marks, device_name):
    done = run(MISTAKES, "--asan", device=device_name)
    assert (done.status, done.exit_status, done.stdout) == (1, 0, "12\ndone\n"), done.report
    assert done.found == marks(MISTAKES)
    facts = [(f["buffer"], f["buffer_size"], f["offset"], f["access"]) for f in done.findings]
    assert facts[:4] == [
        ("heap", 40, 40, "write"),
        ("got", 16, 16, "write"),
        ("row", 16, -4, "write"),
        ("table", 40, 40, "write"),
    ]
    assert "It was allocated at line 28 and freed at line 36." in done.report
    assert "many came from new [], but was given to delete." in done.report
    assert "Shadow bytes" not in done.report


def test_it_cannot_go_unchecked(run):
    done = run(MISTAKES, "--asan", "--no-check")
    assert done.status == 2
    assert "cannot go with --no-check" in done.report
