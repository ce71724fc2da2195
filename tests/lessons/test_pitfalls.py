"""Each pitfall and each fix, through the public API alone and without the lessons' code."""

import numpy as np
import pytest

import pycumem as cm

MIB = 1 << 20
SUMS = [11, 22, 33, 44, 55]


@pytest.fixture
def plain(open_device):
    return open_device(check=False, fresh=True)


@pytest.fixture
def checked(open_device):
    return open_device(fresh=True)


def kinds(dev):
    return [finding.kind for finding in dev.findings]


def count(dev, name="counter", nbytes=1024, clear=False):
    with dev.empty(nbytes // 4, "int32", name=name) as counter:
        if clear:
            counter.memset(0)
        dev.kernels.atomic_counter[1, 256](counter)
        return counter[:1].to_numpy().item()


class TestReuse:
    def test_hides_when_nothing_else_is_allocated(self, plain):
        assert [count(plain) for _ in range(3)] == [256, 256, 256]

    @pytest.mark.parametrize("nbytes", [4, 1024, MIB])
    def test_shows_beside_another_buffer(self, plain, nbytes):
        with plain.malloc(4):
            assert [count(plain, nbytes=nbytes) for _ in range(3)] == [256, 512, 768]

    def test_hides_in_a_block_of_its_own(self, plain):
        with plain.malloc(4):
            assert [count(plain, nbytes=2 * MIB) for _ in range(3)] == [256, 256, 256]

    def test_the_finding_names_the_old_buffer(self, checked):
        with checked.malloc(4):
            assert [count(checked, "old"), count(checked, "new")] == [256, 512]
        assert [(f.kind, f.buffer, f.origin) for f in checked.findings] == [
            ("uninitialized-read", "old", None),
            ("uninitialized-read", "new", "old"),
        ]

    def test_memset_fixes_it(self, checked):
        with checked.malloc(4):
            assert [count(checked, clear=True) for _ in range(3)] == [256, 256, 256]
        assert not checked.findings


class TestPersist:
    @pytest.mark.parametrize(("reset", "expected"), [(False, [1, 2, 3, 4]), (True, [1, 1, 1, 1])])
    def test_only_a_reset_gives_each_launch_the_same_start(self, either, reset, expected):
        counter, seen = either.zeros(1, "int32"), []
        for _ in range(4):
            if reset:
                counter.memset(0)
            either.kernels.increment[2, 32](counter)
            seen.append(counter.to_numpy().item())
        assert seen == expected
        assert not either.findings

    def test_a_separate_output_needs_no_reset(self, checked):
        before, after = checked.array([41]), checked.empty(1, "int32")
        for _ in range(4):
            checked.kernels.increment_into[2, 32](before, after)
        assert after.to_numpy().item() == 42
        assert not checked.findings


class TestTiming:
    @pytest.mark.parametrize(("restore", "expected"), [(False, 21), (True, 1)])
    def test_only_restoring_leaves_the_result_of_one_launch(self, either, restore, expected):
        counter = either.zeros(1, "int32", name="counter")
        timing = either.kernels.increment[1, 32].time(counter, repeat=20, restore=restore)
        assert counter.to_numpy().item() == expected
        assert timing.restored == ["counter"] * restore
        assert 0 < timing.min <= timing.median


class TestStale:
    @staticmethod
    def run(dev, *thread_counts):
        a, b = dev.array([1.0, 2, 3, 4, 5]), dev.array([10.0, 20, 30, 40, 50])
        for threads in thread_counts:
            with dev.empty(5, "float32", name=f"c{threads}") as c:
                dev.kernels.vecadd_unguarded[1, threads](a, b, c)
                result = c.to_numpy().tolist()
        return result

    @pytest.mark.parametrize("threads", [3, 1])
    def test_fewer_threads_show_the_last_answer(self, plain, threads):
        assert self.run(plain, 5, threads) == SUMS

    def test_one_thread_writes_one_element_and_not_a_warps_worth(self, plain):
        a, c = plain.array([1.0] * 32), plain.array([np.nan] * 32)
        plain.kernels.vecadd_unguarded[1, 1](a, a, c)
        assert np.isnan(c.to_numpy()).tolist() == [False] + [True] * 31

    def test_the_finding_names_the_tail_and_who_left_it(self, checked):
        assert self.run(checked, 5, 3) == SUMS
        (found,) = checked.findings
        assert (found.kind, found.buffer, found.offset) == ("unwritten-copy", "c3", 12)
        assert found.origin == "c5"

    def test_too_many_threads_is_the_mirror_fault(self, checked):
        self.run(checked, 32)
        assert kinds(checked) == ["out-of-bounds"] * 3
        assert {found.count for found in checked.findings} == {27}

    @pytest.mark.parametrize(("n", "block"), [(5, 1), (5, 3), (5, 32), (1000, 256)])
    def test_rounding_up_and_a_guard_fix_it(self, checked, n, block):
        a, c = checked.array(np.arange(n), "float32"), checked.empty(n, "float32")
        checked.kernels.vecadd[-(-n // block), block](a, a, c, n)
        assert (c.to_numpy() == 2 * np.arange(n)).all()
        assert not checked.findings


@pytest.mark.parametrize("neighbour", ["unused", "volumes"])
class TestOverrun:
    @staticmethod
    def run(dev, neighbour, kernel, *more):
        prices = dev.array(range(100, 228), "int32", name="prices")
        behind = dev.array([0 if neighbour == "unused" else 1_000_000] * 128, name=neighbour)
        assert behind.ptr == prices.ptr + prices.nbytes
        rises = dev.empty(32, "int32")
        dev.kernels[kernel][1, 32](prices, rises, 4, *more)
        return rises.to_numpy().tolist()

    def test_the_neighbour_decides_the_result(self, plain, neighbour):
        last = 1 if neighbour == "unused" else 1_000_000 - 227
        assert self.run(plain, neighbour, "largest_rise_unguarded") == [1] * 31 + [last]

    def test_both_layouts_have_the_finding(self, checked, neighbour):
        self.run(checked, neighbour, "largest_rise_unguarded")
        (found,) = checked.findings
        assert (found.kind, found.buffer, found.offset) == ("out-of-bounds", "prices", 512)
        assert (found.landed_in, found.thread, found.count) == (neighbour, (31, 0, 0), 1)

    def test_the_guard_fixes_it(self, checked, neighbour):
        assert self.run(checked, neighbour, "largest_rise", 128) == [1] * 32
        assert not checked.findings


def list_sums(threads):
    return 528 + 33 * np.arange(1, threads + 1)


class TestHeap:
    THREADS = 32768

    def test_a_full_heap_crashes_the_unguarded_kernel(self, device_name):
        def crash():
            dev = cm.Device(device_name, check=False)
            dev.kernels.list_sums_unguarded[128, 256](dev.empty(128 * 256, "int32"))
            dev.synchronize()

        with pytest.raises(cm.CudaError) as caught:
            cm.isolated(crash, timeout=60)
        assert (caught.value.name, caught.value.sticky) == ("CUDA_ERROR_ILLEGAL_ADDRESS", True)

    def test_it_holds_fewer_blocks_than_their_size_suggests(self, plain):
        failures = plain.zeros(1, "int32")
        plain.kernels.heap_alloc[128, 256](failures, 528, 1)
        assert plain.heap_size == 8 * MIB
        assert self.THREADS - failures.to_numpy().item() == pytest.approx(11334, rel=0.15)

    def test_what_is_kept_is_missing_from_the_next_launch(self, plain):
        failures = plain.zeros(1, "int32")
        plain.kernels.heap_alloc[128, 256](failures, 528, 1)
        failures.memset(0)
        plain.kernels.heap_alloc[1, 32](failures, 528, 0)
        assert failures.to_numpy().item() == 32

    def test_the_guard_turns_the_crash_into_a_count(self, plain):
        sums, failures = plain.empty(self.THREADS, "int32"), plain.zeros(1, "int32")
        plain.kernels.list_sums[128, 256](sums, failures)
        failed = sums.to_numpy() == -1
        assert failures.to_numpy().item() == failed.sum() > 0
        assert (sums.to_numpy() == list_sums(self.THREADS))[~failed].all()

    def test_the_size_in_the_finding_fixes_it(self, checked, open_device):
        checked.kernels.list_sums_unguarded[128, 256](checked.empty(self.THREADS, "int32"))
        assert set(kinds(checked)) == {"null-pointer"}

        larger = open_device(heap_size=checked.findings[0].heap_size)
        sums, failures = larger.empty(self.THREADS, "int32"), larger.zeros(1, "int32")
        larger.kernels.list_sums[128, 256](sums, failures)
        assert (sums.to_numpy() == list_sums(self.THREADS)).all()
        larger.close()
        assert not larger.findings


class TestScratch:
    @staticmethod
    def arguments(dev, layout, threads):
        sums = dev.empty(threads, "int32")
        return [sums, dev.empty(threads * 132, "int32")] if layout.startswith("by_") else [sums]

    @pytest.mark.parametrize(
        "layout", ["new", "by_thread", "by_node", "by_field", "by_warp", "local", "shared"]
    )
    def test_every_layout_gives_the_same_sums(self, device, layout):
        arguments = self.arguments(device, layout, 192)
        device.kernels[f"scratch_{layout}"][3, 64](*arguments)
        assert (arguments[0].to_numpy() == list_sums(192)).all()
        assert not device.findings

    @pytest.mark.parametrize(
        ("layout", "sectors"),
        [("new", 32), ("by_thread", 32), ("by_node", 16), ("by_field", 4), ("by_warp", 4)],
    )
    def test_sectors_per_request(self, device, layout, sectors):
        launch = device.kernels[f"scratch_{layout}"][1, 64]
        trace = launch.trace(*self.arguments(device, layout, 64))
        assert trace.sectors_per_request == pytest.approx(sectors, rel=0.01)  # sums takes 4

    def test_on_a_gpu_new_is_slowest_and_sectors_order_the_rest(self, gpu_name):
        threads, seconds = 262144, []
        with cm.Device(gpu_name, check=False, heap_size=256 * MIB) as dev:
            for layout in "new", "by_thread", "by_field":
                launch = dev.kernels[f"scratch_{layout}"][threads // 64, 64]
                arguments = self.arguments(dev, layout, threads)
                seconds.append(launch.time(*arguments, repeat=3, restore=False).min)
        assert seconds[0] > 2 * seconds[1] > 4 * seconds[2]


@pytest.fixture
def shuffled(open_device, device_name):
    """Unchecked, with threads that interleave: on a GPU by themselves, on the CPU by a seed."""
    return open_device(check=False, schedule=7 if device_name == "cpu" else None)


class TestRace:
    def counts(self, dev, kernel, n):
        digits, bins = dev.array(np.arange(n) % 10, "int32"), dev.zeros(10, "int32", name="bins")
        dev.kernels[kernel][(n + 255) // 256, 256](digits, bins, n)
        return bins.to_numpy().tolist()

    def test_counts_are_lost_once_threads_share_a_bin(self, shuffled):
        assert self.counts(shuffled, "histogram_racy", 10) == [1] * 10
        assert max(self.counts(shuffled, "histogram_racy", 10_000)) < 1000

    def test_two_threads_are_enough_for_the_finding(self, device):
        self.counts(device, "histogram_racy", 10)
        assert not device.findings
        self.counts(device, "histogram_racy", 11)
        [race] = device.findings
        assert (race.kind, race.buffer, race.index) == ("data-race", "bins", (0,))
        assert {race.thread, race.other_thread} == {(0, 0, 0), (10, 0, 0)}
        assert "atomicAdd" in race.hint

    def test_an_atomic_fixes_it(self, shuffled, device):
        for dev in shuffled, device:
            assert self.counts(dev, "histogram", 10_000) == [1000] * 10
        assert not device.findings


class TestBarrier:
    def errors(self, dev, kernel, rows):
        values = np.repeat(np.arange(rows), 512).reshape(rows, 512)
        totals = dev.empty(values.shape, "int32")
        dev.kernels[kernel][1, 512](dev.array(values, "int32"), totals, rows)
        return totals.to_numpy() - values.cumsum(axis=1)

    def test_the_next_row_leaks_into_each_row_but_the_last(self, shuffled):
        errors = self.errors(shuffled, "running_totals_racy", 4)
        assert errors.min() == 0
        assert errors.any(axis=1).tolist() == [True, True, True, False]

    def test_the_finding_needs_a_second_row(self, device):
        self.errors(device, "running_totals_racy", 1)
        assert not device.findings
        self.errors(device, "running_totals_racy", 2)
        [race] = device.findings
        assert (race.kind, race.buffer, race.space) == ("data-race", "tile", "shared")
        assert (race.other_access, race.access) == ("read", "write")
        assert "__syncthreads()" in race.hint

    def test_a_second_barrier_fixes_it(self, shuffled, device):
        for dev in shuffled, device:
            assert not self.errors(dev, "running_totals", 4).any()
        assert not device.findings
        assert not device.gaps


class TestTiles:
    def transposed(self, dev, kernel, n=70):
        values = np.arange(n * n, dtype="float32").reshape(n, n)
        out = dev.empty((n, n), "float32")
        profile = dev.kernels[kernel][(3, 3), (32, 32)].profile(dev.array(values), out, n)
        assert (out.to_numpy() == values.T).all()
        assert not dev.findings
        return profile

    def test_a_column_costs_eight_times_a_row(self, device):
        reads, writes = self.transposed(device, "transpose_naive", 96).rows.transactions
        assert writes == 8 * reads

    def test_a_tile_ends_the_waste_and_padding_its_conflicts(self, device):
        tiled, padded = (self.transposed(device, f"transpose_{k}", 96) for k in ("tiled", "padded"))
        assert (tiled.wasted_sectors, tiled.bank_conflicts) == (0, 31 * 96 * 3)
        assert (padded.wasted_sectors, padded.bank_conflicts) == (0, 0)

    @pytest.mark.parametrize("kind", ["naive", "tiled", "padded"])
    def test_each_is_right_at_a_ragged_size(self, device, kind):
        self.transposed(device, f"transpose_{kind}")
        a, b = np.random.default_rng(0).integers(0, 10, (2, 21, 21)).astype("float32")
        c = device.empty((21, 21), "float32")
        device.kernels[f"product_{kind}"][(2, 2), (16, 16)](device.array(a), device.array(b), c, 21)
        assert (c.to_numpy() == a @ b).all()
        assert not device.findings
