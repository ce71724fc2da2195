"""A strided view is only its own elements, and every wrap of an array shares its written bytes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pycumem as cm

SOURCE = """
__global__ void put(short *x, int at) { x[at] = 1; }
__global__ void put_pair(short *x, int at) { *(short2 *)(x + at) = {1, 1}; }
__global__ void get(const short *x, int at, short *out) { *out = x[at]; }
__global__ void put_both(short *x, short *y, int at) { x[at] = 1, y[at] = 2; }
"""
SLICES = st.builds(
    slice, st.integers(0, 2) | st.none(), st.none(), st.sampled_from([1, 1, 2, 3, -1, -2])
)


@pytest.fixture(scope="module")
def dev():
    with cm.Device("cpu", on_finding="collect", races="off") as device:
        yield device


@pytest.fixture(scope="module")
def module(dev):
    return dev.compile(SOURCE)


def kinds(device):
    found = [finding.kind for finding in device.findings]
    device.findings.clear()
    return found


@settings(max_examples=25, deadline=None)
@given(st.tuples(SLICES, SLICES, SLICES), st.permutations(range(3)))
def test_just_the_elements_of_a_view_may_be_written(dev, module, slices, order):
    base = np.zeros((3, 4, 5), np.int16)
    view = base[slices].transpose(order)
    first, wrapped = (view.ctypes.data - base.ctypes.data) // 2, dev.wrap(view)
    refused = 0
    for place in range(base.size):
        module.put[1, 1](wrapped, place - first)
        refused += kinds(dev) == ["out-of-bounds"]
    wrapped.free()
    assert view.all()
    assert (base.sum(), refused) == (view.size, base.size - view.size)


def test_the_message_says_where_it_fell(dev, module):
    module.put[1, 1](dev.wrap(np.zeros((4, 6), np.int16)[:, 2:4], name="v"), 2)
    [finding] = dev.findings
    dev.findings.clear()
    assert "between" in finding.message
    assert "<svg" in finding._repr_html_()


def test_a_vector_must_lie_wholly_in_a_row(dev, module):
    view = dev.wrap(np.zeros((4, 8), np.int16)[:, :3])
    module.put_pair[1, 1](view, 8)
    assert kinds(dev) == []
    module.put_pair[1, 1](view, 10)
    assert kinds(dev) == ["out-of-bounds"]


def test_interleaved_views_each_keep_to_their_own(dev, module):
    base = np.zeros(8, np.int16)
    views = dev.wrap(base[::2]), dev.wrap(base[1::2])
    module.put_both[1, 1](*views, 2)
    assert (kinds(dev), base.tolist()) == ([], [0, 0, 1, 2, 0, 0, 0, 0])


@pytest.mark.parametrize("is_wrapped_first", [True, False])
def test_forget_holds_for_every_wrap(dev, module, is_wrapped_first):
    array, out = np.zeros(8, np.int16), dev.zeros(1, "int16")
    early = dev.wrap(array[2:]) if is_wrapped_first else None
    (first := dev.wrap(array[:6])).forget()
    second = early or dev.wrap(array[2:])
    module.get[1, 1](second, 4, out)
    assert kinds(dev) == []
    module.get[1, 1](second, 3, out)
    assert kinds(dev) == ["uninitialized-read"]
    module.put[1, 1](second, 3)
    module.get[1, 1](first, 5, out)
    assert kinds(dev) == []
