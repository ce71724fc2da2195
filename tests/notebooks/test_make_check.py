"""exercises.make_check, as an instructor uses it."""

import numpy as np
import pytest

import pycumem as cm
from pycumem import _core, exercises

pytestmark = pytest.mark.unsanitized
INPUTS = [(np.linspace(1, 2, n, dtype="float32"), n) for n in (64, 256)]


@pytest.fixture(autouse=True)
def _on_each_device(device_name, lasting_context, monkeypatch):
    monkeypatch.setenv("PYCUMEM_DEVICE", device_name)


def launch(kernel, dev, x, n):
    y = dev.empty(n, "float32", name="y")
    kernel[n // 64, 64](x, y, n)
    return y


def check(body, **options):
    source = f"""__global__ void k(const float *x, float *y, int n) {{
        int i = blockIdx.x * 64 + threadIdx.x; {body} }}"""
    judge = exercises.make_check(launch, lambda x, n: x / 3, INPUTS, **options)
    return judge(_core.compile(source).k)


def test_rounding_passes_unless_the_tolerance_forbids_it():
    assert check("y[i] = x[i] * 0.33333f;").reason.startswith("The results are right for 2 inputs.")
    assert not check("y[i] = x[i] * 0.33333f;", rtol=1e-7, atol=0)


def test_a_wrong_result_names_the_input_the_place_and_the_largest_error():
    assert check("y[i] = i < 250 ? x[i] / 3 : 0;").reason == (
        "With n = 256, 6 of 256 values are wrong (elements 250 to 255). "
        "The largest error is 0.667: [255] is 0, and should be 0.66667."
    )


def test_right_values_with_a_finding_fail():
    verdict = check("y[i] = x[i] / 3; y[n] = 0;")
    assert "only by luck" in verdict.reason
    assert verdict.findings[0].kind == "out-of-bounds"


def test_a_limit_on_traffic():
    scattered, limit = "i = i * 9 % n; y[i] = x[i] / 3;", lambda x, n: n // 4
    assert check(scattered)
    assert check("y[i] = x[i] / 3;", max_sectors=limit)
    verdict = check(scattered, max_sectors=limit)
    assert verdict.reason.endswith("they took 32 sectors of global memory, and 16 would do.")
    assert "wasted" in verdict._repr_html_()


@pytest.mark.parametrize("way", ["profile", "record", "trace", "time"])
def test_the_limit_holds_however_the_kernel_is_launched(way):
    def look(name, dev, x):
        getattr(dev.kernels[name][1, 1], way)(x)
        return x

    judge = exercises.make_check(look, lambda x: x + 1, [np.int32([4])], max_sectors=1)
    assert "they took 2 sectors" in judge("increment").reason


def test_the_timeout():
    assert "stopped after 0.3 s" in check("while (n) atomicAdd(y, 1);", timeout=0.3).reason


def test_several_results_and_an_input_that_is_changed_in_place():
    def both(answer, dev, x):
        dev.kernels.increment[1, 1](x)
        return x, answer

    judge = exercises.make_check(both, lambda x: (x + 1, 7), [np.int32([4])])
    assert judge(7)
    assert "In result 2, 1 of 1 values is wrong" in judge(8).reason
    assert judge(7)


@pytest.mark.parametrize(
    ("reference", "inputs", "options", "message"),
    [
        (np.sqrt, [], {}, "at least one input"),
        (lambda x: None, [1], {}, "returned None"),
        (np.sqrt, [1], {"timeout": 0}, "timeout"),
        (np.sqrt, [1], {"max_sectors": "a"}, "limit on traffic"),
        (np.sqrt, [1], {"rtol": -1}, "tolerance"),
    ],
)
def test_the_instructors_own_mistakes_raise_at_once(reference, inputs, options, message):
    with pytest.raises(cm.UsageError, match=message):
        exercises.make_check(launch, reference, inputs, **options)
