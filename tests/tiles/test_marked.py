"""The kernels of marked.cu, whose first comment says how they are launched and marked."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import pycumem as cm

TEXT = Path(__file__).with_name("marked.cu").read_text()
HEAD = re.compile(r"^KERNEL\((\w+)\)(?: /\* (.*) \*/)? \{(?: //= (\d+))?$", re.MULTILINE)
KERNELS = {name: (words, total) for name, words, total in HEAD.findall(TEXT)}


def marked(name):
    kernel, lines = None, set()
    for number, line in enumerate(TEXT.splitlines(), 1):
        kernel = head[1] if (head := HEAD.match(line)) else kernel
        mark = re.search(r"; +// ([a-z-]+)(?: in (\w+))?$", line)
        if mark and (mark[2] or kernel) == name:
            lines.add((mark[1], number))
    return lines


@functools.cache
def module_of(debug):
    with cm.Device("cpu") as device:
        return device.compile(TEXT, debug=debug, filename="marked.cu")


def launch(device, name, debug=False):
    a = device.array(np.arange(1024) % 64, "f2", name="a")
    raw, c = device.empty(1024, "f2", name="raw"), device.zeros(1024, "f4", name="c")
    raw[:512].fill(1)
    module_of(debug)[name][2, 64, 1024](a, raw, c)
    return c.to_numpy()


def test_every_kernel_is_run():
    assert len(KERNELS) == TEXT.count("\nKERNEL(")


@pytest.mark.parametrize("debug", [False, True], ids=["optimised", "debug"])
@pytest.mark.parametrize("name", KERNELS)
def test_the_marked_lines_and_no_others_are_reported(device, name, debug):
    words, total = KERNELS[name]
    result = launch(device, name, debug)
    findings, report = device.findings, "\n".join(map(str, device.findings))
    lines = {(f.kind, line) for f in findings for line in (f.line, f.other_line) if line}
    assert lines == marked(name), report
    assert words in report
    assert not total or result.sum() == int(total)
    assert ["were ended" in gap.message for gap in device.gaps] == [True] * (" ended" in report)
    assert all("<svg" in finding._repr_html_() for finding in findings if finding.other_line)


@pytest.mark.parametrize("name", [name for name in KERNELS if not marked(name)])
def test_a_correct_kernel_gives_the_same_unchecked(device, unchecked, name):
    np.testing.assert_array_equal(launch(unchecked, name), launch(device, name))


def test_a_part_of_a_warp_is_drawn(device):
    launch(device, "half_a_warp")
    (finding,) = device.findings
    assert "only 20 of the 32 lanes come" in finding._repr_html_()


def test_a_lane_that_names_another_tile_is_drawn(device):
    launch(device, "half_warps_name_two_tiles")
    (finding,) = device.findings
    assert "lane 16 names another tile than lane 0" in finding._repr_html_()
