"""Instructions that compute two 16-bit values at once, of which only one may be wanted."""

import functools

import pytest
from checking import kinds

from pycumem import _core

# `set` is written and `unset` is not. Of each of `pairs` and `twos`, only the first part is.
KERNEL = """__global__ void {name}(float *out, Half *halves, float *set, float *unset, Pair *pairs,
    float2 *twos) {{ int t = threadIdx.x; {body} }}
"""
PRELUDE = """#include <cuda_bf16.h>
typedef __nv_bfloat16 Half;
typedef __nv_bfloat162 Pair;
#define pack __floats2bfloat162_rn
__global__ void prepare(void *pairs, void *twos) {
    ((short *)pairs)[2 * threadIdx.x] = 1, ((float *)twos)[2 * threadIdx.x] = 1;
}
"""
CORRECT = {
    "packed": "out[t] = __low2float(pack(set[t], unset[t]));",
    "packed_above": "out[t] = __high2float(pack(unset[t], set[t]));",
    "packed_and_stored": "halves[t] = pack(set[t], unset[t]).x;",
    "vector_packed": "out[t] = __low2float(__float22bfloat162_rn(twos[t]));",
    "added": "out[t] = __low2float(__hadd2(pairs[t], pairs[t]));",
    "joined": "halves[t] = __hmax2(Pair(((Half *)set)[t], ((Half *)unset)[t]), pack(1, 2)).x;",
    "vector_added": "uint2 q = ((uint2 *)pairs)[t / 2];"
    " halves[t] = __hadd2(*(Pair *)&q.x, *(Pair *)&q.y).x;",
}
FAULTY = {
    "other_packed": "out[t] = __high2float(pack(set[t], unset[t]));",
    "other_packed_above": "halves[t] = pack(unset[t], set[t]).x;",
    "both_stored": "pairs[t] = __float22bfloat162_rn(twos[t]);",
    "other_added": "out[t] = __high2float(__hadd2(pairs[t], pairs[t]));",
    "swapped": "halves[t] = __hneg2(__lowhigh2highlow(__hadd2(pairs[t], pairs[t]))).x;",
    "compared": "out[t] = __hbgt2(__hadd2(pairs[t], pairs[t]), pack(1, 2));",
    "reduced": "out[t] = __reduce_add_sync(~0u, __float_as_int(unset[t]));",
}


@functools.cache
def module():
    kernels = [KERNEL.format(name=name, body=body) for name, body in (CORRECT | FAULTY).items()]
    return _core.compile(PRELUDE + "".join(kernels), options=["-arch=compute_80"])


@pytest.mark.parametrize("name", CORRECT | FAULTY)
def test_unwritten_bytes_count_only_in_a_half_that_is_taken(device, name):
    out, halves, written = (device.zeros(32, "f4") for _ in range(3))
    unset, pairs, twos = (device.malloc(size) for size in (128, 128, 256))
    module().prepare[1, 32](pairs, twos)
    module()[name][1, 32](out, halves.ptr, written, unset, pairs, twos)
    assert kinds(device) == ["uninitialized-read"] * (name in FAULTY)
