"""The pictures of profiles and recordings."""

import numpy as np
import pytest

from pycumem import render
from render.drawings import Drawing, Markup, assert_sound

HOSTILE = "<img src=x onerror=1>\x1b[2J"


def transpose(dev, kind):
    buffers = [dev.zeros((32, 32), "float32", name=name) for name in ("in", "out")]
    return dev.kernels[f"transpose_{kind}"][1, (32, 32)].profile(*buffers, 32)


@pytest.fixture
def recording(dev):
    buffers = [dev.array(np.arange(1024).reshape(32, 32), "float32", name=name) for name in "ABC"]
    return dev.kernels.product_tiled[(2, 2), (16, 16)].record(*buffers, 32)


def test_the_source_has_its_costs_in_the_margin_and_the_worst_request_below(dev):
    picture = transpose(dev, "naive")._repr_html_()
    assert_sound(picture)
    assert "global write: 1,024 sectors88% wastednone12    out[x * n + y]" in Markup(picture).text
    assert "if (x >= n || y >= n) return;" in Markup(picture).text
    assert "line 12, by warp 0 of block 0: 32 sectors" in Drawing(picture).description


def test_a_conflict_is_a_queue_at_one_bank(dev):
    drawing = Drawing(render.profile(transpose(dev, "tiled")))
    waiting = [box for box, rect in drawing.boxes() if rect.get("stroke-dasharray")][:-1]
    assert (len({box.x for box in waiting}), len({box.y for box in waiting})) == (1, 5)
    assert "… and 26 more passes" in drawing.texts


def test_profiles_side_by_side_share_one_scale(dev):
    picture = render.profiles({kind: transpose(dev, kind) for kind in ("naive", "padded")})
    assert_sound(picture)
    useful, wasted, needed = (box.width for box, _ in list(Drawing(picture).boxes())[:3])
    assert (useful, wasted / useful) == (needed, pytest.approx(3.5, 0.01))
    with pytest.raises(TypeError, match="expected a Profile, not int"):
        render.profiles([1])


def test_why_marks_a_row_and_a_column(recording):
    drawing = Drawing(recording.why("C", (1, 2))._repr_html_())
    paths = [each for each in drawing.root if each.get("fill") == render.canvas.BLUE]
    assert [path.get("d").count("z") for path in paths] == [1, 32]
    assert drawing.place("A")[1] < drawing.place("As")[1] < drawing.place("C")[1]


def test_the_slider_goes_from_barrier_to_barrier(recording):
    pytest.importorskip("ipywidgets")
    controls = recording.slider(block=(1, 0))
    seen = []
    for barrier in controls.inputs["barrier"].options:
        controls.inputs["barrier"].value = barrier
        drawing = Drawing(controls.picture.value)
        seen.append(drawing.look("500" if "500" in drawing.texts else "32"))
    assert seen == ["GOOD", "PLAIN", "GOOD", "PLAIN", "PLAIN"]
    assert "as it ends" in drawing.description


def test_names_and_source_stay_text(dev):
    source = """__global__ void k(int *a, int *b) { __shared__ int s[2048]; // NAME
        s[threadIdx.x * 32] = a[threadIdx.x * 9]; __syncthreads();
        b[threadIdx.x] = s[0]; } // NAME"""
    launch = dev.compile(source.replace("NAME", HOSTILE)).k[1, 32]
    a, b = dev.zeros(512, "int32", name=HOSTILE), dev.zeros((4, 8), "int32", name=HOSTILE + "2")
    profile, recording = launch.profile(a, b), launch.record(a, b)
    for each in profile, recording, recording.why(b, (1, 1)), recording.thread(0):
        assert_sound(each._repr_html_())
        assert "\x1b" not in repr(each)
    assert_sound(render.profiles({HOSTILE: profile}) + render.shared(recording, title=HOSTILE))
