"""Kernels for tensor cores whose twins are made in a way of their own."""

import numpy as np
import pytest

SUMS = """
#include <mma.h>
using namespace nvcuda::wmma;
__global__ void __maxnreg__(64) sums(const half *in, float *out, int rounds) {
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum[5];
    for (auto &one : sum) fill_fragment(one, 0);
    for (int round = 0; round < rounds; round++) {
        load_matrix_sync(left, in + 256 * round, 16);
        for (int at = 0; at < 5; at++) {
            load_matrix_sync(right, in + 256 * at, 16);
            mma_sync(sum[at], left, right, sum[at]);
        }
    }
    for (int at = 0; at < 5; at++)
        store_matrix_sync(out + 256 * (threadIdx.x / 32 * 5 + at), sum[at], 16, mem_row_major);
}
"""

RAGGED = """
namespace %s {
__global__ void k(const uint4 *in, unsigned *out, int rows) {
    __shared__ uint4 tile[8];
    unsigned at = __cvta_generic_to_shared(tile + threadIdx.x %% 8), word;
    if (threadIdx.x < rows)
        asm volatile("cp.async.cg.shared.global [%%0], [%%1], 16;"
                     :: "r"(at), "l"(in + threadIdx.x));
    asm volatile("cp.async.wait_all;");
    __syncthreads();
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%%0}, [%%1];" : "=r"(word) : "r"(at));
    if (threadIdx.x < 4 * rows) out[threadIdx.x] = word;
}
}
"""


def test_a_larger_block_launches_after_a_small_one(device):
    """The first twin has too many registers for it."""
    kernel = device.compile(SUMS).sums
    tiles = np.random.default_rng(0).integers(-3, 4, (5, 16, 16))
    for warps in (1, 32, 9, 1):
        out = device.empty((warps, 5, 16, 16), "f4")
        kernel[1, 32 * warps](device.array(tiles.astype("f2")), out, 5)
        np.testing.assert_array_equal(out.to_numpy(), [tiles.sum(axis=0) @ tiles] * warps)
    assert device.findings == []


@pytest.mark.parametrize(("namespace", "unwritten"), [("cutlass", []), ("mine", ["tile"])])
def test_only_cutlass_may_load_rows_that_it_did_not_copy(device, namespace, unwritten):
    kernel, out = device.compile(RAGGED % namespace).k, device.empty(20, "u4")
    kernel[1, 32](device.array(np.arange(20, dtype="u4")), out, 5)
    assert out.to_numpy().tolist() == [*range(20)]
    assert [finding.buffer for finding in device.findings] == unwritten
    device.findings.clear()
    kernel[1, 32](device.empty(20, "u4", name="input"), out, 5)
    assert (device.findings[0].kind, device.findings[0].buffer) == ("uninitialized-read", "input")
