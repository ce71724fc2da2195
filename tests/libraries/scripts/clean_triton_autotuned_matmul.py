# Multiplies a 70 x 80 half-precision matrix by an 80 x 48 one, letting the autotuner choose among three tilings.
# It has no fault: every edge is masked, and each tiling writes the whole product.
import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"BM": 32, "BN": 32, "BK": 32}, num_warps=2, num_stages=2),
        triton.Config({"BM": 64, "BN": 32, "BK": 32}, num_warps=4, num_stages=3),
        triton.Config({"BM": 64, "BN": 64, "BK": 16}, num_warps=4, num_stages=4),
    ],
    key=["M", "N", "K"],
)
@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = (tl.program_id(0) * BM + tl.arange(0, BM))[:, None]
    cols = (tl.program_id(1) * BN + tl.arange(0, BN))[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        inner = start + tl.arange(0, BK)
        a = tl.load(
            a_ptr + rows * K + inner[None, :], mask=(rows < M) & (inner[None, :] < K), other=0.0
        )
        b = tl.load(
            b_ptr + inner[:, None] * N + cols, mask=(inner[:, None] < K) & (cols < N), other=0.0
        )
        total = tl.dot(a, b, total)
    tl.store(c_ptr + rows * N + cols, total.to(tl.float16), mask=(rows < M) & (cols < N))


M, N, K = 70, 48, 80
a = (torch.arange(M * K, device="cuda") % 7 - 2).half().reshape(M, K)
b = (torch.arange(K * N, device="cuda") % 5 - 1).half().reshape(K, N)
c = torch.empty(M, N, device="cuda", dtype=torch.float16)
matmul[lambda meta: (triton.cdiv(M, meta["BM"]), triton.cdiv(N, meta["BN"]))](a, b, c, M, N, K)

got = c.cpu().float()
assert torch.equal(got, a.cpu().float() @ b.cpu().float())
print(f"sum {got.sum().item():.0f}")
