"""Tensor cores, asynchronous copies and mbarriers: against a GPU's records, and against NumPy."""

import ml_dtypes
import numpy as np
import pytest
import tile_table
import unusual_ptx
from record_gpu import digest, recorded_tiles, tile_key

import pycumem as cm

MODULE = unusual_ptx.MODULE.replace("sm_75", "sm_80")
PRODUCT = """
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;
template <typename T> __global__ void k(const T *a, const T *b, float *c) {
    fragment<matrix_a, 16, 16, 16, T, row_major> left;
    fragment<matrix_b, 16, 16, 16, T, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    int at = 256 * blockIdx.x;
    load_matrix_sync(left, a + at, 16);
    load_matrix_sync(right, b + at, 16);
    load_matrix_sync(sum, c + at, 16, mem_row_major);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c + at, sum, 16, mem_row_major);
}
template __global__ void k(const half *, const half *, float *);
template __global__ void k(const __nv_bfloat16 *, const __nv_bfloat16 *, float *);
"""


def assert_recorded(device, cases):
    """Only where all is exact do GPUs of all kinds agree."""
    is_as_recorded = device.kind == "cpu" or device.capability == (9, 0)
    wrong = []
    for case, pages in zip(cases, tile_table.run(device, cases), strict=True):
        recorded = recorded_tiles()[tile_key(case)]
        for values, page, due in zip(tile_table.VALUES, pages, recorded, strict=True):
            is_exact = values == "whole" or not case.operands
            if (is_exact or is_as_recorded) and digest(page.tobytes()) != due:
                wrong.append(f"{case.spelling} on {values} values")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("family", tile_table.FAMILIES)
def test_each_spelling_gives_the_recorded_bits(unchecked, family):
    assert_recorded(unchecked, tile_table.cases(family))


@pytest.mark.parametrize("family", tile_table.FAMILIES)
def test_so_it_does_when_it_is_checked(device, family):
    """A GPU must compile each twin, so it gets only some."""
    assert_recorded(device, tile_table.cases(family)[:: 1 if device.kind == "cpu" else 7])
    assert (device.findings, device.gaps) == ([], [])


@pytest.mark.parametrize("family", tile_table.FAMILIES)
def test_and_when_lanes_come_apart(family):
    with cm.Device("cpu", schedule=5, timeout=20) as device:
        assert_recorded(device, tile_table.cases(family)[::5])


@pytest.mark.parametrize(
    ("name", "dtype"), [("__half", np.float16), ("__nv_bfloat16", ml_dtypes.bfloat16)]
)
def test_a_product_is_within_the_stated_bound(unchecked, name, dtype):
    chance = np.random.default_rng(0)
    a, b, c = chance.normal(size=(3, 64, 16, 16)) * 2.0 ** chance.integers(-6, 6, (3, 64, 16, 16))
    a, b, c = a.astype(dtype), b.astype(dtype), c.astype("f4")
    found = unchecked.array(c)
    unchecked.compile(PRODUCT)[f"k<{name}>"][64, 32](unchecked.array(a), unchecked.array(b), found)
    a, b = a.astype("f8"), b.astype("f8")
    error, size = abs(found.to_numpy() - (a @ b + c)), abs(a) @ abs(b) + abs(c)
    assert 0 < (error / size).max() <= 2**-20


def test_a_product_whose_guard_fails_leaves_its_result(either):
    body = """mov.u32 x, 7; mov.u32 r0, 0x01010101; mov.u32 r1, %ctaid.x; setp.eq.u32 p, r1, 1;
    @p mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {x, r1}, {r0}, {r0}, {x, x};"""
    kernel = either.load_ptx(MODULE.format(body=body, declarations="")).k
    out = either.zeros(32, "i4")
    kernel[1, 32](out)
    assert out.to_numpy().tolist() == [7] * 32
    either.load_ptx(MODULE.format(body=body.replace("@p", "@!p"), declarations="")).k[1, 32](out)
    assert out.to_numpy().tolist() == [7 + 16] * 32


@pytest.mark.parametrize(
    "instruction",
    [
        "mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {r0, r1}, {r0}, {r0}, {r0, r1}",
        "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {r0, r1}, {r0}, {r0}, {r0, r1}",
        "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r0, r1}, {r0, r1}, {r0, r1},"
        " {r0, r1}, r0, 0",
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {l0, l0, l0, l0}, {l0, l0}, {l0},"
        " {l0, l0, l0, l0}",
        "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r0, r1}, {r0}, {r0, r1}, {r0, r1}",
        "wmma.load.a.sync.aligned.row.m8n8k32.s4 {r0}, [at]",
        "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {r0, r1}, [r0]",
        "cp.async.ca.shared.global [r0], [at], 12",
    ],
    ids=lambda text: text.split()[0],
)
def test_other_forms_are_refused_by_name(cpu, instruction):
    module = cpu.load_ptx(MODULE.format(body=f"{instruction};", declarations=""))
    with pytest.raises(cm.UnsupportedError, match=f"'{instruction.split()[0]}'"):
        module.k[1, 32](cpu.zeros(32, "i4"))
