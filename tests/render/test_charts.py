"""Timings, the heap and host values."""

import numpy as np
import pytest

from pycumem import Timing, render
from pycumem.render import canvas, words
from render.drawings import Drawing, assert_sound

pytestmark = pytest.mark.unsanitized


def boxes(picture, colour):
    return [box for box, rect in Drawing(picture).boxes() if rect.get("fill") == colour]


def test_bars_are_in_proportion_to_the_medians():
    timing = Timing([1e-6, 2e-6, 90e-6], [], "k", "cpu", "model")
    picture = render.timings({"a": timing, "b": 6e-6, "c": np.array([4e-6] * 3)}, {"b": "wrong"})
    a, b, c = (box.width for box in boxes(picture, canvas.BLUE))
    assert (b / a, c / a) == pytest.approx((3, 2), rel=1e-3)
    assert {"2 µs", "fastest", "6 µs", "3.0×", "wrong"} <= set(Drawing(picture).texts)


def test_times_far_apart_get_a_logarithmic_axis():
    picture = render.timings({"a": 2e-5, "b": 2e-3, "c": 0.2})
    a, b, c = (box.centre for box in boxes(picture, canvas.BLUE))
    assert b - a == pytest.approx(c - b, rel=1e-3)
    assert "logarithmic" in picture


def test_failed_requests_lie_beyond_the_end_of_the_heap():
    picture = render.heap({"8 MiB": (16_000, 4_000)}, 528)
    served, failed = boxes(picture, canvas.BLUE)[:-1], boxes(picture, canvas.RED)[0]
    assert served[-1].right < failed.x
    assert (served[-1].right - served[0].x) / failed.width == pytest.approx(3, rel=0.02)
    assert "full after 12,000" in Drawing(picture).texts


def test_values_that_differ_from_the_first_row_are_marked():
    rows = {"expected": [0.1, np.nan, 256], "got": np.float32([0.1, np.nan, 512])}
    picture = render.values(rows)
    assert Drawing(picture).look("512") == "FAULT"
    assert len(boxes(picture, canvas.RED)) == 2  # and the legend's


@pytest.mark.parametrize("single", [np.array(1), np.float32(1), 1])
def test_a_single_value_is_refused_by_its_label(single):
    with pytest.raises(TypeError, match=r"got is no row .* put a single value in a list"):
        render.values({"expected": [1], "got": single})


def test_long_rows_show_their_first_difference():
    got = list(range(1000))
    got[700] = -1
    assert Drawing(render.values({"expected": range(1000), "got": got})).look("-1") == "FAULT"


@pytest.mark.parametrize(
    "draw",
    [
        lambda: render.timings({}),
        lambda: render.timings({"zero": 0.0, "one": 1}),
        lambda: render.heap({}),
        lambda: render.heap(
            {"none": (0, 0), "all": (9, 9), "one": (10**6, 1), "roomy": (1, 0, 10**6)}
        ),
        lambda: render.values({}),
        lambda: render.values({"a": [1], "b": [1, 2, 3], "c": []}, ["x"]),
        lambda: render.history([]),
        lambda: render.memory_map([]),
        lambda: render.findings([]),
    ],
)
def test_edge_cases_draw(draw):
    assert_sound(draw())


@pytest.mark.parametrize(
    "draw",
    [
        lambda: render.timings({"bad": []}),
        lambda: render.timings({"bad": float("nan")}),
        lambda: render.timings({"bad": -1}),
        lambda: render.heap({"bad": (1, 2)}),
        lambda: render.heap({"bad": (1,)}),
    ],
)
def test_a_bad_row_is_named(draw):
    with pytest.raises(ValueError, match="'bad'"):
        draw()


def test_what_has_no_picture_is_refused():
    with pytest.raises(TypeError, match="no picture of a dict"):
        render._picture_of({})
    with pytest.raises(TypeError, match=r"render\.values"):
        render.buffer(np.zeros(3))


def test_numbers_read_well():
    assert [words.size(n) for n in (20, 4096, 4244, 12_000, 8 << 20)] == [
        "20 B",
        "4 KiB",
        "4,244 B",
        "11.7 KiB",
        "8 MiB",
    ]
    assert [words.duration(t) for t in (0, 9.9996e-4, 0.306, 75)] == [
        "0 ns",
        "1 ms",
        "306 ms",
        "75 s",
    ]
    assert [words.number(np.float32(x)) for x in (4, 0.1, 142857.14, 1e20)] == [
        "4",
        "0.1",
        "142857",
        "1e+20",
    ]
