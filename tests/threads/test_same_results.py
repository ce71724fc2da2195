"""A launch ends the same way on any number of host threads. tests/c/thread_sanitized.sh runs this
folder under ThreadSanitizer too."""

import contextlib
import dataclasses
import functools
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest

import pycumem as cm
from child import SANITIZED
from pycumem import _core

SLOW = SANITIZED or "libtsan" in os.environ.get("LD_PRELOAD", "")
BLOCK, ROUNDS, COUNTS = 64, 100 if SLOW else 1000, (2, 3, 8)
ATTEMPTS = 20  # on a busy machine, a short launch may end before any helper gets a core

INDEPENDENT = [
    "map", "uneven", "bytes", "tree", "calls", "rounding", "shared_atomics", "histogram", "scatter",
    "wide_sum", "greatest", "parity", "reads_own_sum", "prints",
]  # fmt: skip
ORDERED = [
    "float_sum", "tickets", "exchange", "swap", "wraps", "mixed", "mixed_signs", "mixed_sizes",
    "float_sum_in_call", "last_store", "waits_for_last", "allocates", "reads_clock",
    "reads_multiprocessor",
]  # fmt: skip


@functools.cache
def compiled(source=None):
    """It runs on the device of its arguments."""
    return _core.compile(source or Path(__file__).with_name("kernels.cu").read_text())


@dataclasses.dataclass
class Outcome:
    data: bytes | None
    findings: list
    gaps: list
    printed: str
    error: str | None
    threads: int = dataclasses.field(compare=False)


def outcome_of(launch, **options):
    """`launch` takes a device, and gives the buffer to compare."""
    options = {"races": "off", "on_finding": "collect", "timeout": 60, **options}
    data = error = None
    with cm.Device("cpu", **options) as dev, contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            data = launch(dev).to_numpy().tobytes()
        except cm.CudaError as caught:
            error = str(caught)
        findings = [(str(each), each.count, each.block, each.thread) for each in dev.findings]
        gaps = [gap.message for gap in dev.gaps]
        return Outcome(data, findings, gaps, printed.getvalue(), error, dev._threads_used)


def launcher(name, grid=(192,), rounds=ROUNDS, make="zeros"):
    def launch(dev):
        count = int(np.prod(grid)) * BLOCK
        values = np.random.default_rng(1).integers(2**32, size=count, dtype="uint32")
        out = getattr(dev, make)(count, "uint32", name="out")
        compiled()[name][grid, BLOCK](out, dev.array(values, name="in"), rounds)
        return out

    return launch


def same_on_many_threads(launch, counts=COUNTS, blur=lambda outcome: outcome, **options):
    """Gives the outcome on one thread, having seen it on each of `counts` with helpers at work."""
    alone = outcome_of(launch, threads=1, **options)
    assert alone.threads == 1
    for count in counts:
        for _ in range(ATTEMPTS):
            together = outcome_of(launch, threads=count, **options)
            assert blur(together) == blur(alone)
            assert together.threads <= count
            if together.threads > 1:
                break
        else:
            pytest.fail(f"no helper ran a block, with threads={count}")
    return alone


both_ways = pytest.mark.parametrize("check", [False, True], ids=["unchecked", "checked"])


@both_ways
@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_blocks_run_at_once_with_the_same_result(name, check):
    make = "empty" if name in ("map", "bytes") else "zeros"
    alone = same_on_many_threads(launcher(name, make=make), check=check)
    assert any(alone.data)
    assert (alone.findings, alone.error) == ([], None)


@both_ways
@pytest.mark.parametrize("name", ORDERED)
def test_a_kernel_in_which_order_shows_stays_on_one_thread(name, check):
    together = outcome_of(launcher(name), threads=8, check=check)
    assert together.threads == 1
    assert any(together.data)
    assert together == outcome_of(launcher(name), threads=1, check=check)


def test_every_block_of_a_grid_with_three_axes_runs_once():
    alone = same_on_many_threads(launcher("histogram", grid=(7, 11, 13), rounds=ROUNDS // 10))
    assert np.frombuffer(alone.data, "uint32").sum() == 4 * 7 * 11 * 13 * BLOCK


@both_ways
def test_a_few_long_blocks_run_at_once_and_print_in_their_order(check):
    launch = launcher("prints", (3,), rounds=25_000 if SLOW else 50_000)
    alone = same_on_many_threads(launch, (3,), check=check)
    blocks = [int(line.split()[0]) // BLOCK for line in alone.printed.splitlines()]
    assert blocks == [0] * 4 + [1] * 4 + [2] * 4


def test_the_default_is_what_the_process_may_run_on():
    allowed = os.sched_getaffinity(0)
    if len(allowed) > 1:
        assert any(outcome_of(launcher("map")).threads > 1 for _ in range(ATTEMPTS))
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert outcome_of(launcher("map", rounds=4 * ROUNDS)).threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_small_launch_stays_on_one_thread():
    assert outcome_of(launcher("map", (8,), rounds=1), threads=8).threads == 1


def test_a_schedule_stays_on_one_thread():
    assert outcome_of(launcher("map"), threads=8, schedule=1).threads == 1


def test_a_trace_stays_on_one_thread():
    with cm.Device("cpu", threads=8, races="off") as dev:
        out = dev.zeros(192 * BLOCK, "uint32")
        compiled().map[192, BLOCK].trace(out, out, ROUNDS)
        assert dev._threads_used == 1


@pytest.mark.parametrize(("name", "findings"), [("races", 1), ("races_in_silence", 0)])
def test_a_race_that_was_found_keeps_a_kernel_on_one_thread(name, findings):
    together = outcome_of(launcher(name), threads=8, races="sample")
    assert (together.threads, len(together.findings)) == (1, findings)
    assert together == outcome_of(launcher(name), threads=1, races="sample")


def test_a_clean_examination_does_not():
    same_on_many_threads(launcher("tree"), (2,), races="sample")


@pytest.mark.parametrize("threads", [1, 2])
def test_blocks_that_wait_through_a_race_still_end(threads):
    if SLOW:
        pytest.skip("takes long to stall")
    launch = launcher("waits_with_a_race", (6,))
    assert all(np.frombuffer(outcome_of(launch, threads=threads, check=False).data, "uint32"))


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("overruns", "zeros", "past the end"),
        ("reads_unwritten", "empty", "out"),
        ("adds_to_unwritten", "empty", "out"),
        ("faults", "zeros", "null"),
        ("asserts", "zeros", "assert"),
    ],
)
def test_findings_have_the_same_counts_and_first_threads(name, make, words):
    alone = same_on_many_threads(launcher(name, make=make))
    assert words in alone.findings[0][0].lower()


def test_an_unwritten_read_of_shared_memory_is_the_same_finding():
    launch = launcher("reads_unwritten_shared")
    alone = same_on_many_threads(launch, blur=lambda outcome: outcome.findings)
    assert [count for _, count, *_ in alone.findings] == [4 * 192]


@pytest.mark.parametrize("name", ["faults", "faults_silently", "asserts"])
def test_an_unchecked_fault_is_that_of_the_lowest_block(name):
    alone = same_on_many_threads(launcher(name), check=False)
    assert re.search(r"block:? [(\[]96,0,0", alone.error)
    assert alone.printed.split() == [str(block) for block in range(97) if name == "faults"]


def test_the_same_records_are_kept_when_there_are_too_many():
    """Each block overruns buffers of its own, and the lower of two does so later."""
    kernel = compiled("""
        __global__ void overrun_all(unsigned **rows, int rounds) {
            unsigned x = threadIdx.x;
            for (int i = 0; i < (blockIdx.x % 2 ? 0 : 8 * rounds); i++) x = x * x + 1;
            rows[blockIdx.x * blockDim.x + threadIdx.x][1] = x;
        }""").overrun_all

    def launch(dev):
        rows = [dev.zeros(1, "uint32") for _ in range(1200)]
        kernel[240, 5](dev.array([row.ptr for row in rows], "uint64"), ROUNDS)
        return rows[0]

    alone = same_on_many_threads(launch, (3,))
    assert 1024 <= len(alone.findings) < 1030  # a warp's lanes find the last room together
    assert any("more different faults" in gap for gap in alone.gaps)


def test_blocks_whose_shadows_do_not_fit_in_shared_memory_keep_them_apart():
    kernel = compiled("""
        __global__ void fill(unsigned *out, int words) {
            extern __shared__ unsigned big[];
            for (int i = threadIdx.x; i < words; i += blockDim.x) big[i] = i + blockIdx.x;
            __syncthreads();
            unsigned sum = 0;
            for (int i = threadIdx.x; i < words; i += blockDim.x) sum += big[words - 1 - i];
            out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
        }""").fill

    def launch(dev):
        out = dev.empty(24 * BLOCK, "uint32")
        kernel[24, BLOCK, 220 << 10](out, 55 << 10)
        return out

    assert same_on_many_threads(launch, (3,)).findings == []


def test_an_underrun_through_a_loaded_boundary_pointer_is_judged_in_order():
    source = """__global__ void k(unsigned **table, unsigned *out, int rounds) {
        unsigned x = threadIdx.x;
        for (int i = 0; i < rounds * (blockIdx.x % 8 ? 1 : 4); i++) x = x * 1664525 + 1;
        unsigned *row = table[blockIdx.x / 8];
        out[blockIdx.x * blockDim.x + threadIdx.x] = x + row[blockIdx.x % 8 == 1 ? 0 : -1];
    }"""

    def launch(dev):
        rows = [dev.array(np.full(128, number, "uint32")) for number in range(25)]
        table = dev.array(np.array([row.ptr for row in rows[1:]], "uint64"))
        out = dev.zeros(192 * BLOCK, "uint32")
        compiled(source).k[192, BLOCK](table.ptr, out, ROUNDS)
        return out

    assert len(same_on_many_threads(launch).findings) >= 24
