"""The fixture `cumem_device`, as someone else's test suite meets it."""

import tomllib
from pathlib import Path

import numpy  # noqa: F401  (pytester forgets what an inner run imports, and NumPy loads only once)
import pytest

import pycumem as cm

pytestmark = pytest.mark.unsanitized

PREAMBLE = """
import pytest

def overrun(dev):
    a = dev.array([1.0, 2.0, 3.0], name="a")
    dev.kernels.vecadd_unguarded[1, 4](dev.zeros(4, "float32"), dev.zeros(4, "float32"), a)

def leak(dev):
    dev.kernels.heap_alloc[1, 2](dev.zeros(1, "int32"), 64, 1)
"""
PLUGIN = ("-p", "pycumem.pytest_plugin", "-p", "no:cacheprovider", "--strict-markers")


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYCUMEM_DEVICE", "cpu")
    for name in cm.__all__:  # pytester unloads the modules that a run was first to import
        getattr(cm, name)

    def run(tests, *options):
        pytester.makepyfile(test_user=PREAMBLE + tests)
        return pytester.runpytest_inprocess(*PLUGIN, *options)

    return run


def test_each_test_gets_a_new_device_that_is_closed_afterwards(run):
    result = run("""
seen = []

def test_first(cumem_device):
    seen.append(cumem_device)
    assert cumem_device.array([1, 2]).to_numpy().tolist() == [1, 2]

def test_second(cumem_device):
    assert seen[0].closed and not cumem_device.closed
    assert cumem_device.check and not cumem_device.history
""")
    result.assert_outcomes(passed=2)


def test_a_finding_fails_the_test_itself_and_reads_like_the_finding(run):
    result = run("def test_it(cumem_device): overrun(cumem_device)")
    assert result.parseoutcomes() == {"failed": 1}
    result.stdout.fnmatch_lines(
        ["*_ test_it _*", "out-of-bounds: *a[[]3[]]*", "*.cu:*: out-of-bounds in vecadd_unguarded"]
    )
    assert "pytest_plugin" not in result.stdout.str()


def test_a_test_may_expect_a_finding_and_clear_it(run):
    result = run("""
def test_it(cumem_device):
    overrun(cumem_device)
    assert [finding.kind for finding in cumem_device.findings] == ["out-of-bounds"]
    cumem_device.findings.clear()

@pytest.mark.xfail(strict=True)
def test_known_bug(cumem_device):
    overrun(cumem_device)

def test_skipped(cumem_device):
    overrun(cumem_device)
    pytest.skip()
""")
    result.assert_outcomes(passed=1, xfailed=1, skipped=1)


def test_a_failed_assertion_is_kept_and_the_findings_follow_it(run):
    result = run("def test_it(cumem_device): overrun(cumem_device); assert 1 == 2")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E * assert 1 == 2", "*pycumem findings*", "out-of-bounds: *"])


def test_a_leak_fails_the_test_itself(run):
    result = run("def test_it(cumem_device): leak(cumem_device)")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["leak: *"])


def test_another_fixture_can_use_the_device_in_its_teardown(run):
    result = run("""
@pytest.fixture
def data(cumem_device):
    buffer = cumem_device.array([7])
    yield buffer
    assert buffer.to_numpy()[0] == 7

def test_clean(data): pass
def test_faulty(data): overrun(data.device)
def test_leaky(data): leak(data.device)
""")
    result.assert_outcomes(passed=2, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*teardown of test_leaky*", "leak: *"])


def test_markers_pass_options_and_the_closest_wins(run):
    result = run("""
pytestmark = pytest.mark.cumem(heap_size=16 << 20, check=False)

@pytest.mark.cumem(check=True)
def test_both(cumem_device):
    assert cumem_device.check and cumem_device.heap_size == 16 << 20

def test_module(cumem_device):
    assert not cumem_device.check
""")
    result.assert_outcomes(passed=2)


def test_a_raised_finding_shows_no_frame_of_ours(run):
    result = run("""
@pytest.mark.cumem(on_finding="raise")
def test_it(cumem_device): overrun(cumem_device)
""")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *FindingError: out-of-bounds*"])
    assert "_calls.py" not in result.stdout.str()


def test_the_option_outranks_the_environment_and_a_marker_outranks_both(run, monkeypatch):
    monkeypatch.setenv("PYCUMEM_DEVICE", "cuda:99")
    tests = """
def test_plain(cumem_device): assert cumem_device.name == "cpu"

@pytest.mark.cumem(name="cpu")
def test_marked(cumem_device): assert cumem_device.name == "cpu"
"""
    run(tests, "--cumem-device", "cpu").assert_outcomes(passed=2)
    run(tests, "--cumem-device", "cuda:98").assert_outcomes(passed=1, errors=1)


@pytest.mark.parametrize(
    ("marker", "cause"), [('"cpu"', "only keywords"), ("heap=1", "heap"), ('name="tpu"', "tpu")]
)
def test_a_bad_marker_names_the_cause(run, marker, cause):
    result = run(f"@pytest.mark.cumem({marker})\ndef test_it(cumem_device): pass")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*setup of test_it*", f"*{cause}*"])
    assert "pytest_plugin" not in result.stdout.str()


def test_many_findings_are_cut_short(run):
    result = run("def test_it(cumem_device): [overrun(cumem_device) for _ in range(25)]")
    result.stdout.fnmatch_lines(["... and 15 more"])


def test_a_run_that_does_not_use_the_fixture_loads_nothing(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(cm.__file__).parents[1]))
    pytester.makepyfile("""
        import sys

        def test_it():
            loaded = {name for name in sys.modules if name.startswith(("pycumem", "numpy"))}
            assert loaded == {"pycumem", "pycumem.pytest_plugin"}
    """)
    pytester.runpytest_subprocess(*PLUGIN).assert_outcomes(passed=1)


def test_the_entry_point_names_the_plugin():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["pytest11"] == {"pycumem": PLUGIN[1]}


RACY = """
def test_racy(cumem_device):
    table, totals = cumem_device.zeros(128, "int32"), cumem_device.empty(128, "int32")
    cumem_device.kernels.running_totals_racy[1, 64](table, totals, 2)
"""


def test_a_race_fails_the_test_at_both_its_lines(run):
    result = run(RACY)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["barrier.cu:9: data-race in *", "barrier.cu:12: its other half"])
    run(RACY, "--cumem-races=off").assert_outcomes(passed=1)


def test_the_race_options_reach_the_device_and_a_marker_overrides_them(run):
    tests = """
def options(dev):
    return dev.races, dev.strict, dev.schedule

def test_options(cumem_device):
    assert options(cumem_device) == ("all", True, 0)

@pytest.mark.cumem(races="off", strict=False, schedule=None)
def test_marker(cumem_device):
    assert options(cumem_device) == ("off", False, None)
"""
    result = run(tests, "--cumem-races=all", "--cumem-strict", "--cumem-schedule=0")
    result.assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--cumem-races=some", "invalid choice: 'some'"),
        ("--cumem-schedule=x", "invalid int value: 'x'"),
        ("--cumem-schedule=-1", "schedule is a seed from 0"),
    ],
)
def test_a_bad_race_option_is_named(run, option, words):
    result = run(RACY, option)
    assert result.ret
    assert words in result.stdout.str() + result.stderr.str()


def test_with_the_option_each_test_has_a_block_of_its_own(run):
    tests = """
from pycumem import adapters
outside = adapters.session().device

@pytest.fixture
def overrun_at_the_end():
    yield
    overrun(adapters.session().device)

def test_finding():
    overrun(adapters.session().device)

@pytest.mark.cumem(races="all")
def test_clean(cumem_device):
    assert cumem_device is adapters.session().device is not outside
    assert (cumem_device.races, outside.races) == ("all", "off")

def test_teardown(overrun_at_the_end):
    pass
"""
    run(tests, "--cumem", "--cumem-races=off").assert_outcomes(passed=2, failed=1, errors=1)


def test_with_the_option_a_finding_at_import_fails_the_collection(run):
    result = run("from pycumem import adapters\noverrun(adapters.session().device)", "--cumem")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["out-of-bounds: *"])


def test_findings_that_fail_no_test_are_still_shown(run, pytester):
    pytester.makeconftest("""
def pytest_sessionfinish():
    from pycumem import adapters
    import test_user
    test_user.overrun(adapters.session().device)
""")
    result = run("def test_it(cumem_device):\n overrun(cumem_device)\n pytest.skip()", "--cumem")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    titles = ["*findings: test_user.py::test_it*", "*findings: outside the tests*"]
    result.stdout.fnmatch_lines([titles[0], "out-of-bounds: *", titles[1], "out-of-bounds: *"])
