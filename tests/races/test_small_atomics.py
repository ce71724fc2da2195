"""An atomic on a byte or on 16 bits works on its whole word, but races only on its own bytes."""

import pytest

import pycumem as cm
from versions import skip_small_atomic_refs_under_12

SOURCE = """#include <cuda/atomic>
template <class T> __device__ void meet(T *p, int operation, int own, int other) {
    cuda::atomic_ref<T, cuda::thread_scope_device> atom(p[own]);
    if (threadIdx.x == 32) p[other] = 7;
    if (threadIdx.x) return;
    if (operation == 0) atom.fetch_add(1);
    if (operation == 1) atom.store(1);
    if (operation == 2) p[8] = atom.load();
}
__global__ void bytes(unsigned char *p, int op, int own, int other) { meet(p, op, own, other); }
__global__ void halves(unsigned short *p, int op, int own, int other) { meet(p, op, own, other); }
__global__ void in_shared(unsigned char *p, int op, int own, int other) {
    __shared__ __align__(4) unsigned char s[64];
    s[threadIdx.x] = 0;
    __syncthreads();
    meet(s, op, own, other);
    __syncthreads();
    p[threadIdx.x] = s[threadIdx.x];
}
__global__ void by_hand(unsigned char *p, int op, int own, int other) {
    if (threadIdx.x == 32) p[other] = 7;
    size_t at = (size_t)(p + own);
    if (!threadIdx.x) atomicOr((unsigned *)(at - at % 4), 1u << at % 4 * 8);
}"""


@pytest.fixture(scope="module", params=["optimised", "debug"])
def module(request, device_name):
    skip_small_atomic_refs_under_12()
    with cm.Device(device_name) as device:
        return device.compile(SOURCE, debug=request.param == "debug")


@pytest.mark.parametrize(
    ("name", "dtype"), [("bytes", "u1"), ("halves", "u2"), ("in_shared", "u1"), ("by_hand", "u1")]
)
def test_only_a_write_to_its_own_element_races(device, module, name, dtype):
    array = device.zeros(64, dtype)
    for operation in range(3):
        for own, other in [(0, 1), (1, 0), (3, 2), (1, 3), (0, 0), (3, 3)]:
            getattr(module, name)[1, 64](array, operation, own, other)
            kinds = {finding.kind for finding in device.findings}
            assert kinds == ({"data-race"} if own == other else set()), (operation, own, other)
            device.findings.clear()
    assert device.gaps == []


def test_a_kernel_that_was_examined_can_be_profiled_and_recorded(device, module):
    launch, array = module.by_hand[1, 64], device.zeros(64, "u1")
    launch(array, 0, 0, 1)
    launch.profile(array, 0, 0, 1)
    launch.record(array, 0, 0, 1)
    assert device.findings == []
