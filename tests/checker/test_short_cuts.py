"""The fast path's ways of doing less: marking bytes by runs, skipping the cells of a shared array
that is whole, testing four cells at once, and looking a pointer up by itself."""

import numpy as np
import pytest
from checking import compiled, only

SOURCE = """
template <class T, int Run> __device__ void store(T *out, const int *at, int step, int skip) {
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    if (t % 7 == skip) return;
    T *mine = out + (at ? at[t] : threadIdx.y * 200 + threadIdx.x * step);
    for (int k = 0; k < Run; k++) mine[k] = 1;
}
#define STORE(name, T, Run) \\
    __global__ void name(T *out, int step, int skip) { store<T, Run>(out, 0, step, skip); } \\
    __global__ void name##_at(T *out, const int *at) { store<T, Run>(out, at, 0, -1); }
STORE(bytes1, char, 1) STORE(bytes3, char, 3) STORE(bytes19, char, 19)
STORE(shorts1, short, 1) STORE(shorts3, short, 3)

__global__ void two_targets(char *a, char *b, int split) {
    int t = threadIdx.x;
    char *mine = t < split ? a + 512 - split + t : b + t - split;
    *mine = 1;
}
__global__ void shared_bytes(char *out, int first, int count) {
    __shared__ char s[128];
    if (threadIdx.x < count) s[first + threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x];
}

template <class T> __device__ void fill_and_add(T *s, int count, int hole, int *out) {
    int sum = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        if (i != hole) s[i] = 1;
    for (int turn = 0; turn < 3; turn++) {
        __syncthreads();
        for (int i = threadIdx.x; i < count; i += blockDim.x) sum += s[(i + turn) % count];
    }
    out[threadIdx.x] = sum;
}
#define WHOLE(name, Before, Count) \\
    __global__ void name(int hole, int *out) { \\
        __shared__ int before[Before], s[Count]; \\
        fill_and_add(before, Before, -1, out); \\
        fill_and_add(s, Count, hole, out); \\
    }
WHOLE(whole_1040, 16, 1040) WHOLE(whole_132, 4, 132) WHOLE(whole_37, 3, 37)
__global__ void whole_dynamic(int hole, int *out, int count) {
    extern __shared__ int dynamic[];
    fill_and_add(dynamic, count, hole, out);
}

__global__ void quads(int hole, int *out) {
    __shared__ int s[32 * 8 + 1];
    int *mine = s + threadIdx.x * 8, sum = 0;
    if (threadIdx.x != 5)
        for (int k = 0; k < 7; k++) mine[k] = k;
    else
        for (int k = 0; k < 7; k++)
            if (k != hole) mine[k] = k;
    __syncthreads();
    for (int k = 0; k < 7; k++) sum += k == 2 ? 0 : mine[k];
    out[threadIdx.x] = sum + (hole == 7 ? s[7] : 0);
}

__global__ void follow(int **pointers, const int *at, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = pointers[i][at[i]];
}
"""


@pytest.fixture(params=["on", "off"], ids=["proofs", "no proofs"])
def device(request, open_device, monkeypatch):
    monkeypatch.setenv("PYCUMEM_PROOFS", request.param)
    return open_device(races="off")


@pytest.fixture
def module():
    return compiled(SOURCE)


def check_marks(device, dtype, launch):
    """The bytes that count as written are those that have changed."""
    out = device.zeros(1200, dtype)
    out.forget()
    launch(out)
    assert device.findings == []
    assert out._peek().any()
    assert np.array_equal(out.written(), out._peek() != 0)


@pytest.mark.parametrize("name", ["bytes1", "bytes3", "bytes19", "shorts1", "shorts3"])
def test_stores_of_less_than_a_word_mark_just_their_bytes(device, module, name):
    dtype, run = "i1" if "bytes" in name else "i2", int(name.split("s")[-1])
    for first, block, step, skip in [
        (0, 32, run, -1),
        (5, 45, run, -1),
        (15, (5, 3), run, -1),
        (14, 32, run, 3),
        (1, 32, run + 1, -1),
        (3, 32, 0, -1),
    ]:
        launch = module[name][1, block]
        check_marks(device, dtype, lambda out: launch(out[first:], step, skip))  # noqa: B023
    steps = np.random.default_rng(run).choice([run, run, run, 0, 1, run + 1, -run], 40)
    at = device.array((100 + steps.cumsum()).astype("i4"))
    check_marks(device, dtype, lambda out: module[f"{name}_at"][1, 40](out, at))


def test_a_run_ends_with_its_buffer(device, module):
    kept = [device.empty(512, "i1") for _ in range(8)]
    a, b = next((a, b) for a in kept for b in kept if a.ptr + 512 == b.ptr)
    module.two_targets[1, 32](a, b, 11)
    assert np.flatnonzero(a.written()).tolist() == list(range(501, 512))
    assert np.flatnonzero(b.written()).tolist() == list(range(21))


def test_runs_in_shared_memory(device, module):
    module.shared_bytes[1, 128](device.empty(128, "i1"), 13, 70)
    assert only(device).count == 128 - 70


@pytest.mark.parametrize("threads", [64, 40])
@pytest.mark.parametrize("count", [1040, 132, 37])
def test_an_array_with_one_hole_is_never_whole(device, module, count, threads):
    out = device.empty(threads, "i4")
    for hole in -1, 0, 1, 15, count // 2, count - 33, count - 4, count - 1:
        module[f"whole_{count}"][1, threads](hole, out)
        module.whole_dynamic[1, threads, 4 * count](hole, out, count)
        found = [(f.kind, f.offset, f.count) for f in device.findings]
        assert found == [("uninitialized-read", 4 * hole, 3)] * (2 * (hole >= 0))
        device.findings.clear()


def test_dynamic_shared_memory_that_was_not_asked_for(device, module):
    out = device.empty(64, "i4")
    module.whole_dynamic[1, 64](-1, out, 0)
    assert device.findings == []
    module.whole_dynamic[1, 64](-1, out, 64)
    assert {finding.kind for finding in device.findings} == {"out-of-bounds"}


COPIES = """
#include <cuda_pipeline.h>
struct __align__(16) Record { int a, b, c, d; };
__global__ void begin(Record *records) { records[threadIdx.x].a = 1; }
__global__ void twice(const Record *first, const Record *second, int *out, int mends) {
    __shared__ Record s[64];
    int t = threadIdx.x, sum = 0;
    for (int i = t; i < 64; i += blockDim.x) s[i] = first[i];
    #pragma unroll 1
    for (int turn = 0; turn < 2; turn++) {
        __syncthreads();
        for (int i = 0; i < blockDim.x; i++) sum += s[(t + i) % 64].b;
        __syncthreads();
        __pipeline_memcpy_async(s + t, second + t, sizeof(Record));
        __pipeline_commit();
        __pipeline_wait_prior(0);
        if (mends) s[t].b = 7;
    }
    out[t] = sum;
}
"""


@pytest.mark.parametrize(("threads", "mends"), [(64, False), (48, True)])
def test_an_asynchronous_copy_spoils_an_array_that_was_whole(device, threads, mends):
    module, whole, begun = device.compile(COPIES), device.zeros(256, "i4"), device.empty(256, "i4")
    module.begin[1, 64](begun.ptr)
    module.twice[1, threads](whole.ptr, begun.ptr, device.empty(64, "i4"), mends)
    assert [(f.kind, f.count) for f in device.findings] == [("uninitialized-read", 64 * 64)][mends:]


def test_each_of_four_cells_counts(device, module):
    out = device.empty(32, "i4")
    for hole, offsets in enumerate([[160], [164], [], [172], [176], [180], [184], [28]]):
        module.quads[1, 32](hole, out)
        assert [finding.offset for finding in device.findings] == offsets
        device.findings.clear()


def test_loaded_pointers_find_their_buffers_among_many(device, module):
    random = np.random.default_rng(0)
    sizes = random.choice([1, 3, 128, 129, 256, 5000, 600_000], 96, p=[0.16] * 6 + [0.04])
    buffers = [device.zeros(int(size), "i4", name=f"n{i}") for i, size in enumerate(sizes)]
    starts = np.array([random.choice([0, size // 2, size - 1]) for size in sizes])
    pointers = device.array(np.array([b.ptr for b in buffers], "u8") + 4 * starts.astype("u8"))
    out = device.empty(96, "i4")
    module.follow[3, 32](pointers.ptr, device.array((sizes - 1 - starts).astype("i4")), out)
    assert device.findings == []
    module.follow[3, 32](pointers.ptr, device.array((sizes - starts).astype("i4")), out)
    assert sorted((f.buffer, f.offset) for f in device.findings) == sorted(
        (buffer.name, buffer.nbytes) for buffer in buffers
    )
