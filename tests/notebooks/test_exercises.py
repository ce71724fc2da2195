"""Answers that the notebooks' own cells do not lead to."""

import pytest

from child import output_of
from pycumem import _core, exercises

pytestmark = pytest.mark.unsanitized


@pytest.fixture(autouse=True)
def _on_each_device(device_name, monkeypatch):
    monkeypatch.setenv("PYCUMEM_DEVICE", device_name)


def test_a_refused_launch_is_a_verdict():
    verdict = exercises.stale(lambda dev, a, b, c: dev.kernels.vecadd[1, 2000](a, b, c, len(c)))
    assert not verdict
    assert "1024" in verdict.reason.replace(",", "")


def test_an_error_in_the_answers_own_code_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        exercises.reuse(lambda dev, digits: 1 / 0)


def test_a_memorised_result_fails_the_next_input():
    verdict = exercises.reuse(lambda dev, digits: [10, 20, 0, 0, 20, 10, 20, 0, 0, 20])
    assert verdict.reason.startswith("With digits of 1,000 elements")


@pytest.mark.parametrize("result", [None, "ten", [1, 2], [[1], [2, 3]], ["a"] * 10])
def test_a_result_of_the_wrong_shape_or_type_is_a_verdict(result):
    assert not exercises.reuse(lambda dev, digits: result)


@pytest.mark.parametrize("size", [0, -1, float("nan"), 2**40])
def test_a_heap_size_out_of_range_is_a_verdict(size):
    assert "up to 32 MiB" in exercises.heap(size).reason


def test_a_reason_stays_text():
    assert "&lt;b&gt;" in exercises.Verdict(False, "<b>")._repr_html_()


BLOCK_SUMS = """__global__ void block_sums(const int *x, int *sums, int n) {
    __shared__ QUALIFIER int part[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    part[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int half = 32; half >= LAST; half /= 2) {
        if (t < half) part[t] += part[t + half];
        BARRIER;
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}"""


def block_sums(qualifier="", last=1, barrier="__syncthreads()"):
    options = [f"-DQUALIFIER={qualifier}", f"-DLAST={last}", f"-DBARRIER={barrier}"]
    return _core.compile(BLOCK_SUMS, options=options).block_sums


@pytest.mark.parametrize("qualifier", ["", "volatile"])
def test_a_reduction_fails_without_its_barrier(qualifier):
    assert exercises.block_sums(block_sums(qualifier))
    verdict = exercises.block_sums(block_sums(qualifier, barrier=""))
    assert not verdict
    assert [finding.kind for finding in verdict.findings] == ["data-race"]


def spin(dev, digits):
    while True:
        pass


def launch_for_ever(dev, digits):
    while True:
        dev.kernels.increment[1, 1](digits)


def test_an_answer_that_never_ends_is_stopped(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(exercises, "MAX_SECONDS", 0.3)
        verdicts = [
            exercises.block_sums(block_sums(last=0)),
            exercises.reuse(spin),
            exercises.reuse(launch_for_ever),
        ]
    for verdict in verdicts:
        assert not verdict
        assert "a loop that never ends" in verdict.reason
    assert exercises.block_sums(block_sums())


def test_an_endless_kernel_is_stopped_before_it_reaches_the_driver(fake_driver):
    """The fake driver ends every kernel at once, so only the replay can have been stopped."""
    code = """
        from pycumem import _core, exercises
        exercises.MAX_SECONDS = 0.5
        source = "__global__ void k(int *x, int steps) { while (steps) atomicAdd(x, 1); }"
        print(exercises.barrier(_core.compile(source).k).reason)
    """
    assert "a loop that never ends" in output_of(code, **fake_driver)
