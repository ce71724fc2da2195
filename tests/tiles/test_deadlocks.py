"""Which waits for an mbarrier are taken for deadlocks, and which are not."""

import pytest

import pycumem as cm

SOURCE = """
#define DO(...) asm volatile(__VA_ARGS__ : "memory")
#define GATE "r"((unsigned)__cvta_generic_to_shared(words))
extern __shared__ __align__(8) unsigned words[];
__device__ bool is_over(int parity) {
    int done;
    DO("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
       : "=r"(done) : GATE, "r"(parity));
    return done;
}
__global__ void k(int *out, int count) {
    if (!threadIdx.x) DO("mbarrier.init.shared.b64 [%0], %1;" :: GATE, "r"(count));
    __syncthreads();
    BODY
}
"""
PASS = """__syncthreads(); DO("mbarrier.arrive.shared.b64 _, [%0];" :: GATE);
for (int tries = 0; !is_over(0) && tries < 1 << 20;) tries++;"""
INVALIDATE = 'if (!threadIdx.x) DO("mbarrier.inval.shared.b64 [%0];" :: GATE);'


def launch(device, body, count, threads=64, blocks=1):
    out = device.zeros(1, "i4")
    device.compile(SOURCE.replace("BODY", body)).k[blocks, threads, 8 + 4 * threads](out, count)
    return out.to_numpy()[0]


@pytest.mark.parametrize(
    ("body", "count", "words"),
    [
        (f"words[threadIdx.x] = 0; {PASS}", 64, "overwritten"),
        (f"if (!threadIdx.x) words[0] = 64; {PASS}", 64, "overwritten"),
        (INVALIDATE + PASS, 64, "invalidated"),
        (PASS, 0, "count of 0"),
        (PASS, 65, "number of threads that arrive"),
        (PASS + PASS.partition("\n")[2].replace("(0)", "(1)"), 64, "Check the parity"),
    ],
    ids=["zeroed", "half overwritten", "invalidated", "count of 0", "count too high", "parity"],
)
@pytest.mark.parametrize("blocks", [1, 1000])
def test_a_launch_that_would_hang_is_refused_with_the_cause(device, body, count, words, blocks):
    with pytest.raises(cm.TimeLimitError, match="deadlock"):
        launch(device, body, count, blocks=blocks)
    (misuse,) = device.findings
    assert misuse.kind == "barrier-misuse"
    assert words in str(misuse)
    assert "hangs" in misuse._repr_html_()
    assert ("do not all come here" in misuse._repr_html_()) == ("never ends" in misuse.message)


@pytest.mark.parametrize(
    ("work", "total"),
    [
        ("atomicAdd(out, 1);", 400 * 1024),
        ("((volatile unsigned *)words)[2 + threadIdx.x] = turn;", 0),
        ("if (*(volatile int *)out) break;", 0),
    ],
    ids=["atomic", "store", "flag"],
)
def test_a_block_that_works_between_its_tests_is_not(open_device, work, total):
    device = open_device(races="all")
    body = f"for (int turn = 0; turn < 400 && !is_over(0); turn++) {{ {work} }}"
    assert launch(device, body, 1, threads=1024) == total
    assert (device.findings, device.gaps) == ([], [])


def test_a_block_may_wait_at_its_mbarrier_for_news_from_a_later_block(device):
    body = f"""volatile int *flag = out;
    if (blockIdx.x && !threadIdx.x) atomicAdd(out, 7);
    for (int tries = 0; !threadIdx.x && !*flag && tries < 1 << 20;) tries++;
    if (!threadIdx.x && !*flag) atomicAdd(out, 100);
    {PASS.removeprefix("__syncthreads();")}"""
    assert launch(device, body, 64, blocks=2) == 7
    assert (device.findings, device.gaps) == ([], [])
