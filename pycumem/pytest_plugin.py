"""The fixture `cumem_device` and the option --cumem, whose findings fail the test.

pytest loads this module in every run, so it imports nothing else of pycumem until one of them is
asked for, and needs nothing that an old pytest lacks, such as its stash.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import pytest

if TYPE_CHECKING:
    from pycumem import Device, Finding

_MAX_SHOWN = 10
_GAPS = "pycumem gaps"  # a section of the report of a test's teardown
_FINDINGS = "pycumem findings"  # likewise, of a test that has failed or skipped by itself


class _Watch:
    """A test's device. It is kept for as long as the fixture lasts."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.shared = False  # another fixture may still use the device in its teardown


_watches: WeakKeyDictionary[object, _Watch] = WeakKeyDictionary()  # by the test
# With --cumem: the device of the whole run, and the block around one test.
_outside_tests: WeakKeyDictionary[pytest.Config, Device] = WeakKeyDictionary()
_blocks: WeakKeyDictionary[pytest.Item, tuple[contextlib.ExitStack, Device]] = WeakKeyDictionary()

Opened = TypeVar("Opened")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pycumem").addoption
    add(
        "--cumem",
        action="store_true",
        help="check every Triton, Numba and CuPy kernel, and PyTorch extension, in each test",
    )
    add(
        "--cumem-device",
        metavar="NAME",
        help="device for --cumem and the cumem_device fixture: cpu, cuda or cuda:N "
        "(default: $PYCUMEM_DEVICE, else the first usable GPU, else the CPU)",
    )
    add(
        "--cumem-races",
        choices=("sample", "all", "off"),
        default="sample",
        help="look for races within a budget (the default), in every launch whole, or not at all",
    )
    add("--cumem-strict", action="store_true", help="also fail on races that are usually harmless")
    add(
        "--cumem-schedule",
        type=int,
        metavar="SEED",
        help="on the CPU device, shuffle threads by this seed, so that races show as wrong results",
    )
    add(
        "--cumem-threads",
        type=int,
        metavar="N",
        help="on the CPU device, the host threads that a launch may use (default: all)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """With no GPU, even a conftest.py that asks for one must find the stand-in."""
    _start_checking(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "cumem(**options): options for the test's device")
    _start_checking(config, config.option)


def _start_checking(config: pytest.Config, given: object) -> None:
    if not getattr(given, "cumem", False) or config in _outside_tests:
        return
    import pycumem

    block = contextlib.ExitStack()
    config.add_cleanup(block.close)
    block.callback(_outside_tests.pop, config, None)
    try:
        _outside_tests[config] = block.enter_context(pycumem.checking(**_options(given)))
    except (pycumem.Error, TypeError, ValueError) as error:
        raise pytest.UsageError(f"--cumem: {error}") from None


def _options(given: object) -> dict[str, Any]:
    names = {"name": "device"} | {name: name for name in ("races", "strict", "schedule", "threads")}
    options = {name: getattr(given, f"cumem_{flag}") for name, flag in names.items()}
    return {**options, "on_finding": "collect"}


def _open(item: pytest.Item, title: str, opener: Callable[..., Opened]) -> Opened:
    import pycumem

    options = _options(item.config.option)
    for marker in reversed(list(item.iter_markers("cumem"))):
        if marker.args:
            pytest.fail('the cumem marker takes only keywords, as in cumem(name="cpu")', False)
        options.update(marker.kwargs)
    try:
        return opener(**options)
    except (pycumem.Error, TypeError, ValueError, OverflowError) as error:
        problem = f"{title}: {error}"
    pytest.fail(problem, pytrace=False)


def _conclude(item: pytest.Item, device: Device) -> None:
    if device.gaps:
        item.add_report_section("teardown", _GAPS, "\n".join(map(str, device.gaps)))
    if device.findings:
        pytest.fail(_describe(device.findings), pytrace=False)


def _fail(outcome: Any, failure: BaseException) -> None:
    """Of a hook that this one wraps. Before pluggy 1.1, as in Debian 12, no method does it."""
    if hasattr(outcome, "force_exception"):
        outcome.force_exception(failure)
    else:
        outcome._excinfo = type(failure), failure, failure.__traceback__


@pytest.fixture
def cumem_device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """A new pycumem Device. Any finding still in its `findings` makes the test fail."""
    import pycumem

    item = request.node
    if item in _blocks:
        yield _blocks[item][1]
        return
    device = _open(item, "cumem_device", pycumem.Device)
    _watches[item] = _Watch(device)
    yield device
    del _watches[item]
    device.close()
    _conclude(item, device)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """The block takes in the test's fixtures, of any scope."""
    if item.config not in _outside_tests:
        return
    import pycumem

    block = contextlib.ExitStack()
    device = _open(item, "--cumem", lambda **given: block.enter_context(pycumem.checking(**given)))
    _blocks[item], _watches[item] = (block, device), _Watch(device)
    _watches[item].shared = True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    if item not in _blocks:
        return
    block, device = _blocks[item]
    del _blocks[item], _watches[item]
    block.close()
    try:
        _conclude(item, device)
    except pytest.fail.Exception as failure:
        failure.__context__ = outcome.excinfo and outcome.excinfo[1]
        _fail(outcome, failure)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    """A module may launch kernels while it is imported."""
    outcome = yield
    device = _outside_tests.get(collector.config)
    if device and device.findings and not (report := outcome.get_result()).failed:
        report.outcome, report.longrepr = "failed", _describe(device.findings)
        device.findings.clear()


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Iterator[None]:
    yield
    watch = _watches.get(request.node)
    if watch and "cumem_device" in fixturedef.argnames:
        watch.shared = True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    watch = _watches.get(item)
    if watch is None:
        return
    if not outcome.excinfo and not watch.shared:
        watch.device.close()  # which finds the leaks
    findings = list(watch.device.findings)
    watch.device.findings.clear()
    if findings and outcome.excinfo:
        item.add_report_section("call", _FINDINGS, _describe(findings))
    elif findings:
        _fail(outcome, pytest.fail.Exception(_describe(findings), pytrace=False))


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    device = _outside_tests.get(session.config)
    if device and device.findings and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _sections(terminalreporter: Any, name: str, *outcomes: str) -> Iterator[tuple[str, str]]:
    for outcome in outcomes or terminalreporter.stats:
        for report in terminalreporter.stats.get(outcome, ()):
            sections = getattr(report, "sections", ())
            yield from ((report.nodeid, text) for title, text in sections if name in title)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """A test that does not fail claims that there were no findings, so the rest is told here."""
    device = _outside_tests.get(terminalreporter.config)
    untold = [*_sections(terminalreporter, _FINDINGS, "skipped", "xfailed")]
    if device and device.findings:
        untold.append(("outside the tests", _describe(device.findings)))
    for place, text in untold:
        terminalreporter.section(f"{_FINDINGS}: {place}", red=True)
        terminalreporter.line(text)
    gaps = _sections(terminalreporter, _GAPS)
    lines = [f"{test}: {line}" for test, text in gaps for line in text.split("\n")]
    if device:
        said = [str(gap) for gap in device.gaps]  # of a library's version, each test says it too
        lines = said + [line for line in lines if not line.endswith(tuple(said))]
    if lines:
        terminalreporter.section(_GAPS)
        terminalreporter.line("\n".join(lines[:_MAX_SHOWN]))
    if len(lines) > _MAX_SHOWN:
        terminalreporter.line(f"... and {len(lines) - _MAX_SHOWN:,} more")


def _describe(findings: Sequence[Finding]) -> str:
    from pycumem._words import for_terminal

    texts = [f"{finding}{_place(finding)}" for finding in findings[:_MAX_SHOWN]]
    if len(findings) > _MAX_SHOWN:
        texts.append(f"... and {len(findings) - _MAX_SHOWN:,} more")
    return for_terminal("\n\n".join(texts))


def _place(finding: Finding) -> str:
    if not finding.file:
        return ""
    kernel = f" in {finding.kernel}" if finding.kernel else ""
    place = f"\n{finding.file}:{finding.line}: {finding.kind}{kernel}"
    other = finding.other_file, finding.other_line
    if finding.other_line and other != (finding.file, finding.line):
        place += f"\n{finding.other_file}:{finding.other_line}: its other half"
    return place
