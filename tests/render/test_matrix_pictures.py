"""Buffers, traces and host values in two dimensions, and comparisons with NumPy."""

import numpy as np
import pytest

import pycumem as cm
from pycumem import render
from render.drawings import Drawing, assert_sound


def test_values_draws_matrices():
    drawing = Drawing(render.values({"expected": np.eye(2), "got": [[1, 7], [0, 1]]}))
    assert drawing.look("7") == "FAULT"
    assert "1 of 4 values is wrong. The largest error is 7: [0][1] is 7" in drawing.description


def test_a_large_matrix_shows_where_the_wrong_values_lie_and_the_worst():
    expected = np.arange(300 * 200.0).reshape(300, 200)
    got = expected.copy()
    got[288:] += 100
    got[290, 150] = -77
    picture = render.compare(got, expected)
    assert_sound(picture)
    drawing = Drawing(picture)
    assert (
        "2,400 of 60,000 values are wrong (rows 288 to 299, all 200 columns)" in drawing.description
    )
    assert "[290][150] is -77, and should be 58150" in drawing.description
    assert drawing.look("-77") == "FAULT"
    assert len(picture) < 50_000


@pytest.mark.parametrize(
    ("got", "expected", "options", "told"),
    [
        ([1.00001, np.nan, np.inf], [1, np.nan, np.inf], {}, "all 3 values are right"),
        ([1.00001], [1], {"rtol": 0, "atol": 0}, "is 1.00001, and should be 1."),
        ([5.0, np.nan], [1, 2], {}, "For one, [1] is nan"),
        ([2**62 + 1], [2**62], {}, "1 of 1 values is wrong"),
        (np.uint8([3]), np.uint8([4]), {"atol": 1}, "all 1 values are right"),
        (np.uint8([3]), np.uint8([5]), {}, "largest error is 2"),
    ],
)
def test_the_tolerance(got, expected, options, told):
    assert told in Drawing(render.compare(got, expected, **options)).description


def test_comparing_a_buffer_makes_no_finding_and_tells_what_is_unwritten(dev):
    buffer = dev.empty((2, 3), "float32", name="C")
    buffer[:1].fill(1)
    assert "3 of these values were never written" in render.compare(buffer, np.ones((2, 3)))
    assert not dev.findings


def test_shapes_that_differ_are_named():
    with pytest.raises(cm.UsageError, match=r"got has the shape \(2,\), but expected has \(1, 2\)"):
        render.compare([1, 2], [[1, 2]])
    with pytest.raises(cm.UsageError, match="rows of b differ in length"):
        render.values({"a": np.eye(2), "b": [[1], [2, 3]]})


@pytest.mark.parametrize(
    "shape", [(), (0,), (3, 0), (1, 1), (5000,), (999, 2), (2, 999), (3, 4, 70)]
)
def test_every_shape_compares(shape):
    for dtype in ("bool", "int64", "float32", "complex64", [("a", "i1"), ("b", "f8", 3)]):
        assert_sound(render.compare(np.zeros(shape, dtype), np.ones(shape, dtype)))


def test_a_large_buffer_shows_its_first_unwritten_element(dev):
    source, target = dev.array(np.full((100, 100), 5), "float32"), dev.empty((100, 100), "float32")
    dev.kernels.transpose_naive[(3, 3), (32, 32)](source, target, 100)
    drawing = Drawing(render.buffer(target))
    assert "784 never written" in drawing.description
    assert (drawing.look("5"), "95" in drawing.texts, "96" in drawing.texts) == ("GOOD", True, True)


def test_a_trace_marks_each_matrix(dev):
    source, target = (dev.zeros((40, 40), "float32", name=name) for name in ("in", "out"))
    short = render.trace(dev.kernels.transpose_naive[(1, 1), (32, 32)].trace(source, target, 40))
    assert "in: 576 not touched. out: 576 not touched." in Drawing(short).description
    assert "40 × 40 · written" in Drawing(short).texts
    long = render.trace(dev.kernels.transpose_naive[(2, 2), (32, 32)].trace(source, target, 41))
    assert "in: 81 invalid" in Drawing(long).description
    assert_sound(short + long)
