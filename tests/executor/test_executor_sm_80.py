"""What the opcode table cannot show of sm_80's scalar instructions, and what sm_80 lacks."""

import numpy as np
import opcode_cases
import pytest
import unusual_ptx

import pycumem as cm

MODULE = unusual_ptx.MODULE.replace("sm_75", "sm_80")
SM_80 = ["-arch=compute_80"]


def final_x(device, body):
    out = device.zeros(32, "int32")
    device.load_ptx(MODULE.format(body=body, declarations="")).k[1, 32](out)
    assert not device.findings
    return out.to_numpy().tolist()


# A body, and the value of x in lane t. They follow `t = %tid.x` and `at = &out[t]`.
VALID = {
    "lanes meet at different reductions": (
        """and.b32 r0, t, 1; setp.eq.u32 p, r0, 0; @p bra EVEN;
        mul.lo.u32 r1, t, 100; redux.sync.add.u32 x, r1, -1; add.u32 x, x, 1; bra DONE;
        EVEN: redux.sync.add.u32 x, t, -1; DONE:""",
        lambda t: 100 * 256 + 240 + t % 2,
    ),
    "lanes that have exited add nothing": (
        "setp.ge.u32 p, t, 20; @p exit; sub.s32 r0, 5, t; redux.sync.min.s32 x, r0, -1;",
        lambda t: -14 if t < 20 else 0,
    ),
    "a guarded reduction into its own operand": (
        "mov.u32 x, t; setp.lt.u32 p, t, 8; @p redux.sync.add.u32 x, x, 0xff;",
        lambda t: 28 if t < 8 else t,
    ),
    "a range reaches no memory": (
        """createpolicy.range.L2::evict_last.L2::evict_first.b64 l0, [at+4096], 4096, 8192;
        st.global.L2::cache_hint.u32 [at], t, l0; red.add.L2::cache_hint.u32 [at], 5, l0;
        atom.add.L2::cache_hint.u32 r0, [at], 1, l0; ld.L2::cache_hint.u32 x, [at], l0;
        add.u32 x, x, r0;""",
        lambda t: 2 * t + 11,
    ),
    "a line is written after advice on it": (
        """and.b64 l0, at, -128; applypriority.global.L2::evict_normal [l0], 128;
        setp.eq.u32 p, t, 0; @p discard.global.L2 [l0], 128; bar.sync 0;
        prefetch.global.L2::evict_last [at]; add.u32 x, t, 3;""",
        lambda t: t + 3,
    ),
}


@pytest.mark.parametrize(("body", "expected"), VALID.values(), ids=VALID)
def test_reductions_and_cache_advice(either, body, expected):
    assert final_x(either, body) == [expected(t) for t in range(32)]


@pytest.mark.parametrize(
    "access",
    [
        "ld.global.L2::cache_hint.u32 x, [at+4], l0",
        "st.global.L2::cache_hint.u32 [at+4], 0, l0",
        "atom.global.add.L2::cache_hint.u32 x, [at+4], 0, l0",
    ],
)
def test_an_access_with_a_policy_is_checked(device, access):
    body = f"createpolicy.fractional.L2::evict_first.b64 l0; {access}; bar.sync 0;"
    device.load_ptx(MODULE.format(body=body, declarations="")).k[1, 32](device.zeros(32, "i4"))
    assert [(f.kind, f.offset) for f in device.findings] == [("out-of-bounds", 128)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("out[t] = __reduce_add_sync(0xfffffffe, t);", "lane 0, which is not in its own mask"),
        ("out[t] = __reduce_or_sync(t & 16 ? 0xffff0000 : ~0u, t);", "comes with 0xffff0000"),
        (
            "if (t >= 16) return;\n"
            "out[t] = __reduce_max_sync(0xffff, __shfl_down_sync(0xffff, t, 1));",
            "shuffled from a lane that was not there",
        ),
    ],
)
def test_a_misused_reduction_is_a_finding(body, words):
    source = f"__global__ void k(int *out) {{ int t = threadIdx.x; {body} }}"
    with cm.Device("cpu", on_finding="collect") as device:
        device.compile(source, options=SM_80).k[1, 32](device.zeros(32, "i4"))
        (finding,) = device.findings
        assert (finding.kind, words in finding.message) == ("barrier-misuse", True), finding


def test_reductions_of_different_kinds_never_meet():
    body = """setp.lt.u32 p, t, 16; @p redux.sync.min.u32 x, t, -1;
    @!p redux.sync.min.s32 x, t, -1;"""
    with cm.Device("cpu", on_finding="collect") as device:
        with pytest.raises(cm.TimeLimitError, match="deadlock"):
            final_x(device, body)
        assert [finding.kind for finding in device.findings] == ["barrier-misuse"]


# Each of these has a loop of its own, and a modifier that leads to the code for one lane instead.
ROWS_AND_SCALARS = """
#define BOTH(type, letter, first, second, operands, ...) { type x, y; \\
    asm(first " %0, " operands ";" : letter(x) : __VA_ARGS__); \\
    asm(second " %0, " operands ";" : letter(y) : __VA_ARGS__); \\
    out[at] = x, out[at + 1] = y, at += 2; }
__global__ void k(unsigned *out, const unsigned *in) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, at = 6 * id;
    unsigned a = in[3 * id], b = in[3 * id + 1], c = in[3 * id + 2];
    BOTH(unsigned, "=r", "fma.rn.bf16x2", "fma.rn.relu.bf16x2", "%1, %2, %3",
         "r"(a), "r"(b), "r"(c))
    BOTH(unsigned, "=r", "cvt.rn.bf16x2.f32", "cvt.rn.relu.bf16x2.f32", "%1, %2", "r"(a), "r"(b))
    BOTH(unsigned, "=r", "cvt.rn.f16x2.f32", "cvt.rn.relu.f16x2.f32", "%1, %2", "r"(a), "r"(b))
}"""


def test_relu_changes_only_negative_results(unchecked):
    count, chance = 2**17, np.random.default_rng(1)
    words = chance.integers(2**32, size=(count, 3), dtype="u4")
    words[::2] &= 0xFFFFF000  # many ties
    out = unchecked.empty((count, 3, 2, 2), "u2")
    kernel = unchecked.compile(ROWS_AND_SCALARS, options=SM_80).k
    kernel[count // 128, 128](out.view("u4"), unchecked.array(words))
    plain, rectified = np.moveaxis(out.to_numpy(), 2, 0)
    np.testing.assert_array_equal(rectified, np.where(plain >= 0x8000, 0, plain))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("min.xorsign.f32 x, x, x;", "only together"),
        ("cvt.rn.bf16x2.f32 x, x;", "at least 3 operands"),
        ("redux.add.u32 x, x, -1;", "with .sync"),
        ("discard.L2 [at], 64;", "size of 128"),
        ("createpolicy.range.L2::evict_last.b64 l0, at, 1, 2;", "address in brackets"),
    ],
)
def test_wrong_forms_are_refused_with_their_cause(cpu, body, reason):
    with pytest.raises(cm.CompileError, match=reason):
        final_x(cpu, body)


# What compilers write for later GPUs, in the notation of `opcode_table`.
LATER = {
    "sm_89": ["cvt.rn.f16x2.e4m3x2 x, h", "cvt.rn.satfinite.e4m3x2.f32 h, x, x"],
    "sm_90": [
        "<add,sub,mul>.bf16 h, h, h",
        "<add,sub,mul>.bf16x2 x, x, x",
        "setp.lt.bf16 p, h, h",
        "<tanh.approx,ex2.approx.ftz>.bf16x2 x, x",
        "fma.rn.oob.f16x2 x, x, x, x",
        "min.<s16x2,relu.s32> x, x, x",
        "cvt.<rn.tf32.f32 x~ x,rn.bf16.s32 h~ x,f64.bf16 l0~ h,ftz.f32.bf16 x~ h>",
        "atom.add.noftz.bf16x2 x, [at], x",
        "atom.global.gpu.acq_rel.add.noftz.v2.<bf16,f16> {h, h}, [at], {h, h}",
        "atom.global.gpu.acq_rel.add.v4.f32 {r0, r1, r2, r3}, [at], {x, x, x, x}",
        "cp.async.bulk.<commit_group,wait_group.read 0>",
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [x], [at], 16, [t]",
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [at, {t, t}], [x]",
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [x], [at, {t, t}], [t]",
        "elect.sync x|p, -1",
        "fence.proxy.async.shared::cta",
        "fence.proxy.tensormap::generic.acquire.gpu [at], 128",
        "mbarrier.arrive.expect_tx.shared.b64 _, [x], 16",
        "mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [x], 16",
        "mbarrier.try_wait.<parity.shared.b64 p~ [x]~ t,shared.b64 p~ [x]~ l0>",
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [x], {r0, r1, r2, r3}",
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
        " [at], [x], 128",
    ],
    "sm_90a": [
        "tensormap.replace.tile.<box_dim,element_stride,global_dim>.shared::cta.b1024.b32"
        " [x], 0, t",
        "tensormap.replace.tile.<elemtype,fill_mode,interleave_layout,rank,swizzle_mode>"
        ".shared::cta.b1024.b32 [x], 1",
        "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [x], at",
        "tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [x], 0, l0",
        "wgmma.<commit_group.sync.aligned,fence.sync.aligned,wait_group.sync.aligned 0>",
        "wgmma.mma_async.sync.aligned.m64n<32,64>k16.f32.<bf16.bf16,f16.f16>"
        " {r0, r1}, l0, l1, p, 1, 1, 0, 0",
        "wgmma.mma_async.sync.aligned.m64n64<k32.f32.e4m3.e4m3,k32.s32.s8.s8,k8.f32.tf32.tf32>"
        " {r0, r1}, l0, l1, p",
    ],
}


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("target", LATER)
def test_later_instructions_are_refused_by_name(target, check):
    with cm.Device("cpu", check=check) as device:
        for text in (each for pattern in LATER[target] for each in opcode_cases.expand(pattern)):
            with pytest.raises(cm.UnsupportedError) as refusal:
                final_x(device, f".reg .b16 h; {text};")
            assert f"'{text.split()[0]}', which needs {target}\n" in str(refusal.value)
