"""A profile's counts are Nsight Compute's, as record_ncu.py has recorded them."""

import collections

import counted
import pytest

RECORDED = [line.split() for line in (counted.HERE / "ncu.txt").read_text().splitlines()]

# Where the manual says that the two differ: our requests and transactions, and then the GPU's.
DIFFERENCES = {
    ("product_tiled", "shared", "read"): ((55296, 55296), (34560, 41472)),  # four loads become one
    ("atomic_bins", "global", "atomic"): ((16, 48), (16, 312)),  # a sector for each turn
    ("asynchronous_copy", "shared", "write"): ((16, 64), None),  # it has counters of its own
    ("wmma_global", "global", "read"): ((32, 512), (128, 1024)),
    **{
        (f"wmma_{kind}", "global", "write"): ((32, 512), (64, 512))
        for kind in ("global", "shared_16", "shared_64", "shared_72")
    },
}


def test_whole_kernels(open_device):
    theirs = {tuple(w[1:4]): (int(w[4]), int(w[5])) for w in RECORDED if w[0] == "kernel"}
    ours = collections.defaultdict(lambda: (0, 0))
    for name, launch, arguments in counted.kernel_launches(open_device(races="off")):
        for row in launch.profile(*arguments).rows:
            key = name, row.space, row.access
            ours[key] = ours[key][0] + row.requests, ours[key][1] + row.transactions
            assert 0 < row.ideal <= row.transactions
    pairs = {key: (ours.get(key), theirs.get(key)) for key in {*ours, *theirs}}
    assert {key: pair for key, pair in pairs.items() if pair[0] != pair[1]} == DIFFERENCES
    assert len({name for name, _, _ in ours} - {name for name, _, _ in DIFFERENCES}) >= 50


@pytest.mark.parametrize("space", ["global", "shared"])
def test_single_requests(open_device, space):
    requester, wrong = counted.Requester(open_device(races="off")), []
    requests = [words[2:] for words in RECORDED if words[:2] == ["request", space]]
    for access, size, spelt, cost in requests:
        offsets = [int(at) * int(size) if at else counted.IDLE for at in spelt.split(",")]
        launch, arguments = requester.prepare([(space, access, int(size), offsets)])
        profile = launch.profile(*arguments)
        (row,) = profile.rows
        assert row.lanes == row.bytes // int(size) == 32 - offsets.count(counted.IDLE)
        if row.transactions != int(cost):
            wrong.append((access, size, spelt, cost, row.transactions))
        if space == "shared":  # the picture has the same passes
            passes = profile._costs[0].sample.passes(access == "atomic")
            assert sum(is_conflict for is_conflict, _ in passes) == row.transactions - row.ideal
    assert len(requests) >= 200
    assert not wrong
