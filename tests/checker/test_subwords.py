"""An atomic on a byte or on 16 bits works on the whole word, and is judged by its own bytes."""

import pytest
from checking import BUILDS, compiled, only

from versions import skip_small_atomic_refs_under_12

SOURCE = """#include <cuda/atomic>
template <typename T> __device__ void work(T *bins, int index, int how) {
    cuda::atomic_ref<T, cuda::thread_scope_device> bin(bins[index]);
    T expected = 32;
    if (how == 0) bin.store(0);
    if (how == 1) bin.fetch_add(1);
    if (how == 2) bin.compare_exchange_strong(expected, bin.load() > 0 ? 33 : 0);
    if (how == 3) bin.exchange(0);
}
__global__ void bytes(unsigned char *bins, int index, int how) { work(bins, index, how); }
__global__ void shorts(unsigned short *bins, int index, int how) { work(bins, index, how); }
__device__ __noinline__ void add_one(unsigned char *bin) {
    atomicAdd((unsigned *)((size_t)bin & ~(size_t)3), 1u << (size_t)bin % 4 * 8);
}
__global__ void by_hand(unsigned char *bins, int index, int how) {
    unsigned char *bin = bins + index;
    if (how == 1) return add_one(bin);
    unsigned *word = (unsigned *)(bin - ((size_t)bin & 3)), shift = ((size_t)bin & 3) * 8;
    for (unsigned old = *word, seen = ~old; seen != old;)
        seen = old, old = atomicCAS(word, seen, seen & ~(0xffu << shift));
}
__global__ void whole_word(unsigned char *bins) { atomicCAS((unsigned *)bins + 2, 0, 1); }
"""
STORE, ADD, SWAP, EXCHANGE = range(4)
KERNELS = pytest.mark.parametrize(
    ("name", "dtype"), [("bytes", "u1"), ("shorts", "u2"), ("by_hand", "u1")]
)


@pytest.fixture(autouse=True)
def _working_library():
    skip_small_atomic_refs_under_12()


@BUILDS
@KERNELS
@pytest.mark.parametrize("index", [0, 1], ids=["first", "last"])
def test_it_is_carried_out_in_a_view_among_unwritten_bytes(device, name, dtype, index, debug):
    kernel, whole = compiled(SOURCE, debug)[name], device.empty(8, dtype)
    view = whole[3:5]
    for how in [STORE, ADD] + [SWAP] * (name != "by_hand"):
        kernel[1, 32](view, index, how)
    assert view[index : index + 1].to_numpy().tolist() == [32 if name == "by_hand" else 33]
    assert whole.written().tolist() == [i == 3 + index for i in range(8)]
    assert not device.findings


@BUILDS
@KERNELS
def test_its_own_faults_are_found(device, name, dtype, debug):
    kernel, whole = compiled(SOURCE, debug)[name], device.zeros(12, dtype)
    kernel[1, 1](whole[0:9], 9, ADD)
    found = only(device)
    assert (found.kind, found.offset) == ("out-of-bounds", 9 * whole.dtype.itemsize)
    assert not whole.to_numpy().any()
    whole[5:7].forget()
    kernel[1, 1](whole, 6, EXCHANGE)
    assert not device.findings
    kernel[1, 1](whole, 5, ADD)
    assert only(device).kind == "uninitialized-read"


@BUILDS
def test_an_atomic_on_a_whole_word_may_not_hang_over_the_end(device, debug):
    compiled(SOURCE, debug).whole_word[1, 1](device.zeros(10, "u1"))
    found = only(device)
    assert (found.kind, found.offset, found.size) == ("out-of-bounds", 8, 4)
