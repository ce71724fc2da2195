"""Seeded random kernels that are correct: no races, no invalid accesses, no undefined results.

Each mixes integer and floating-point arithmetic, divergent branches and loops, calls, a local
array, shared memory, shuffles and atomics. After every statement a thread folds the new value into
a hash, so that one wrong bit anywhere changes the output. Seeds from FIRST_SM_80 on also use what
is new in sm_80: bfloat16, its conversions, minima and maxima, warp reductions and cache policies.
Those from FIRST_WITH_TILES on add the statements of `random_tiles`.

The recorded GPU results depend on this file: after a change here, run `record_gpu.py` again.
"""

import random
import re
from dataclasses import dataclass

import numpy as np
import random_tiles

INPUT_WORDS = 256
WORDS_PER_THREAD = 2
COUNTERS = 4  # words after the threads' own, which only atomics update
FIRST_SM_80 = 1020
FIRST_WITH_TILES = 1320

PRELUDE = """\
typedef unsigned long long u64;
__device__ inline unsigned bits(unsigned x) { return x; }
__device__ inline unsigned bits(u64 x) { return (unsigned)x ^ (unsigned)(x >> 32) * 7u; }
__device__ inline unsigned bits(float x) { return x != x ? 1u : __float_as_uint(x); }
__device__ inline unsigned bits(double x) {
    return x != x ? 1u : bits((u64)__double_as_longlong(x));
}
__device__ __noinline__ unsigned collatz(unsigned x) {
    unsigned steps = 0;
    for (x = x % 27 + 1; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
    return steps;
}
__device__ __noinline__ float blend(float a, double b, unsigned *count) {
    return ++*count & 1 ? a * 0.5f : (float)b - a;
}
"""

# Each macro is one instruction. A pair of 16-bit values is kept in an unsigned.
PRELUDE_SM_80 = r"""
#define OF_PAIRS(text, operands, ...) [](unsigned a, unsigned b = 0, unsigned c = 0) { \
    unsigned d; asm(text " %0, " operands ";" : "=r"(d) : "r"(a), "r"(b), "r"(c)); return d; \
}(__VA_ARGS__)
#define PAIR1(text, a) OF_PAIRS(text, "%1", a)
#define PAIR2(text, a, b) OF_PAIRS(text, "%1, %2", a, b)
#define PAIR3(text, a, b, c) OF_PAIRS(text, "%1, %2, %3", a, b, c)
#define OF_FLOATS(Type, letter, text, x, y) [](float a, float b) { \
    Type d; asm(text ";" : letter(d) : "f"(a), "f"(b)); return d; \
}(x, y)
#define PACK(text, a, b) OF_FLOATS(unsigned, "=r", text " %0, %1, %2", a, b)
#define NARROW(text, a) (unsigned)OF_FLOATS(unsigned short, "=h", text " %0, %1", a, 0)
#define EXTREME(text, a, b) OF_FLOATS(float, "=f", text " %0, %1, %2", a, b)
#define TF32(a) __uint_as_float(OF_FLOATS(unsigned, "=r", "cvt.rna.tf32.f32 %0, %1", a, 0))
#define WIDEN(text, x) [](unsigned short a) { \
    float d; asm(text " %0, %1;" : "=f"(d) : "h"(a)); return d; \
}(x)
__device__ inline float quiet(float x) { return x != x ? __uint_as_float(0x7fffffff) : x; }
__device__ inline unsigned hinted(const unsigned *from) {
    u64 policy; unsigned word;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 0.5;" : "=l"(policy));
    asm("ld.L2::cache_hint.u32 %0, [%1], %2;" : "=r"(word) : "l"(from), "l"(policy));
    return word;
}
"""

# $u is an unsigned, $l a u64, $f a float, $d a double and $c a condition.
# fmt: off
EXPRESSIONS = {
    "u": [
        "$u + $u", "$u - $u", "$u * $u", "$u * $u + $u", "$u & $u", "$u | $u", "$u ^ $u", "~$u",
        "$u << ($u & 31)", "$u >> ($u & 31)", "(unsigned)((int)$u >> ($u & 31))", "$u / ($u | 1)",
        "$u % ($u >> 20 | 1)", "(unsigned)((int)$u / (int)($u << 2 | 2))", "$u / 7", "$u % 10",
        "(unsigned)((int)$u % 13)", "min($u, $u)", "(unsigned)max((int)$u, (int)$u)",
        "__umulhi($u, $u)", "(unsigned)__mulhi($u, $u)", "(unsigned)__popc($u)",
        "(unsigned)__clz($u)", "(unsigned)__ffs($u)", "__brev($u)", "__usad($u, $u, $u)",
        "__byte_perm($u, $u, $u & 0x7777)", "__funnelshift_l($u, $u, $u)", "__umul24($u, $u)",
        "(unsigned)(short)$u", "(unsigned)(signed char)$u", "(unsigned)(unsigned char)$u",
        "(unsigned)$l", "(unsigned)($l >> 32)", "(unsigned)__float2int_rz($f)",
        "__float2uint_rn($f)", "bits($f)", "bits($d)", "$c ? $u : $u", "(unsigned)$c",
        "in[$u % 256]", "(unsigned)((const unsigned char *)in)[$u % 1024]", "own[$u % 8]",
        "collatz($u)",
    ],
    "l": [
        "$l + $l", "$l - $l", "$l * $l", "$l ^ $l", "$l & $l", "$l << ($u & 63)", "$l >> ($u & 63)",
        "(u64)((long long)$l >> ($u & 63))", "$l / ($l >> 24 | 1)", "$l % ($u | 1)", "(u64)$u * $u",
        "(u64)((long long)(int)$u * (int)$u)", "__umul64hi($l, $l)", "min($l, $l)", "$c ? $l : $l",
        "(u64)__double2ll_rd($d)", "((const u64 *)in)[$u % 128]",
    ],
    "f": [
        "$f + $f", "$f - $f", "$f * $f", "$f / $f", "fmaf($f, $f, $f)", "sqrtf(fabsf($f))", "-$f",
        "fminf($f, 1e9f)", "fmaxf($f, -3.5f)", "floorf($f)", "rintf($f)", "__fadd_rd($f, $f)",
        "__fmul_ru($f, $f)", "__saturatef($f)", "(float)$d", "(float)(int)$u * 0x1p-20f",
        "(float)($u % 1000)", "(float)$l", "__uint_as_float($u)", "$c ? $f : $f",
    ],
    "d": [
        "$d + $d", "$d - $d", "$d * $d", "$d / $d", "fma($d, $d, $d)", "sqrt(fabs($d))",
        "trunc($d)", "__dmul_rz($d, $d)", "(double)$f", "(double)(int)$u", "(double)$l * 0x1p-50",
        "$c ? $d : $d",
    ],
    "c": [
        "$u < $u", "(int)$u >= (int)$u", "($u & 1) != 0", "$u % 3 == 0", "$l > $l", "$f < $f",
        "!($f >= $f)", "$d <= $d", "$c && $c", "$c || $c", "t % 32 < ($u & 31)",
    ],
}
LEAVES = {
    "u": ["u0", "u1", "u2", "u3", "u0", "u1", "h", "t", "blockIdx.x", "5u", "0x80000001u"],
    "l": ["l0", "l1", "l0", "l1", "0x123456789abcdefull"],
    "f": ["f0", "f1", "f2", "f0", "f1", "f2", "0.1f", "-3.0f"],
    "d": ["d0", "d1", "d0", "d1", "0.3"],
    "c": ["u0 < u1", "(h & 8) != 0", "f0 > f1", "t % 2 == 0"],
}
# $A is an assignment, $S statements for any lanes, $B statements for a whole block, and # a number
# that keeps the names of nested statements apart.
ANYWHERE = [
    "$A", "$A", "$A", "$A", "$A", "$A",
    "own[$u % 8] = $u;",
    "f1 = blend($f, $d, &own[3]);",
    "atomicAdd(counters + $u % 2, $u);",
    "atomicMax(counters + 2, $u); atomicXor(counters + 3, $u);",
]
NESTING = [
    "if ($c) {\n$S}",
    "if ($c) {\n$S} else {\n$S}",
    "for (unsigned i# = $u % 5; i#; i#--) {\n$S}",
    "for (int i# = 0; i# < 6; i#++) {\n$S if ($c) break;\nif ($c) continue;\n$S}",
    "switch ($u % 5) {\ncase 0:\n$S case 1:\n$S break;\ncase 3:\n$S break;\ndefault: h++;\n}",
]
TOGETHER = [
    "tile[t] = $u; __syncthreads(); u2 = tile[$u % blockDim.x]; h += u2; __syncthreads();",
    "tile[t] = $u; __syncthreads();\nfor (unsigned s# = 64; s#; s# /= 2) {\n"
    "if (t < s# && t + s# < blockDim.x) tile[t] += tile[t + s#];\n__syncthreads();\n}\n"
    "h += tile[0]; __syncthreads();",
    "u3 = __shfl_sync(~0u, $u, $u & 31); h += u3;",
    "f2 = __shfl_down_sync(~0u, $f, $u & 7, 16); h += bits(f2);",
    "l1 = __shfl_up_sync(~0u, $l, 3); h += bits(l1);",
    "d1 = __shfl_xor_sync(~0u, $d, 5, 8); h += bits(d1);",
    "h += __syncthreads_count($c);",
    "h += __any_sync(~0u, $c); h ^= __match_any_sync(~0u, $u % 4);",
    "bool c# = $c; unsigned m# = __ballot_sync(~0u, c#);\n"
    "if (c#) {\n$S h += __shfl_sync(m#, $u, __ffs(m#) - 1);\n}",
    "for (unsigned r# = 0; r# < 2 + blockIdx.x; r#++) {\n$B}",
]
# $b is two bf16 and $h two f16.
EXPRESSIONS_SM_80 = EXPRESSIONS | {
    "u": EXPRESSIONS["u"] + ["$b", "$h", "hinted(in + $u % 256)"] * 4 + ["$b", "$h"] * 4,
    "f": EXPRESSIONS["f"] + [
        'WIDEN("cvt.f32.bf16", $b)', 'WIDEN("cvt.f32.bf16", $b >> 16)', 'WIDEN("cvt.f32.f16", $h)',
        'EXTREME("min.NaN.f32", $f, $f)', 'EXTREME("max.ftz.NaN.f32", $f, $f)', "TF32(quiet($f))",
    ] * 2,
    "b": [
        'PAIR3("fma.rn.bf16x2", $b, $b, $b)', 'PAIR3("fma.rn.bf16x2", $b, 0x3f803f80, $b)',
        'PAIR3("fma.rn.relu.bf16x2", $b, $b, $b)', 'PAIR3("fma.rn.bf16x2", $b, $b, $b)',
        'PAIR1("neg.bf16x2", $b)', 'PAIR1("abs.bf16x2", $b)', 'PAIR2("min.bf16x2", $b, $b)',
        'PAIR2("max.NaN.bf16x2", $b, $b)', 'PACK("cvt.rn.bf16x2.f32", $f, $f)',
        'PACK("cvt.rz.relu.bf16x2.f32", $f, $f)', 'NARROW("cvt.rn.bf16.f32", $f)',
        'NARROW("cvt.rn.satfinite.bf16.f32", $f)',
    ],
    "h": [
        'PAIR3("fma.rn.relu.f16x2", $h, $h, $h)', 'PAIR2("max.f16x2", $h, $h)',
        'PAIR2("min.ftz.NaN.f16x2", $h, $h)', 'PACK("cvt.rn.f16x2.f32", $f, $f)',
        'PACK("cvt.rz.satfinite.f16x2.f32", $f, $f)', 'NARROW("cvt.rn.f16.f32", $f)',
        'NARROW("cvt.rn.relu.f16.f32", $f)',
    ],
}
LEAVES |= {
    "b": ["u0", "h & 0x83ff83ff | 0x3c003c00", "u1 & 0x81ff81ff | 0x40004000"],
    "h": ["u1", "h & 0x9fff9fff | 0x20002000", "u0 & 0x8fff8fff | 0x40004000"],
}
TOGETHER_SM_80 = [
    *TOGETHER,
    "u3 = __reduce_add_sync(~0u, $u); h += u3;",
    "h += __reduce_min_sync(~0u, (int)$u); h ^= __reduce_max_sync(~0u, (unsigned)$u);",
    "h += __reduce_xor_sync(0xffu << (t & 24), $u); h ^= __reduce_and_sync(3u << (t & 30), $u);",
    "bool c# = $c; unsigned m# = __ballot_sync(~0u, c#);\n"
    "if (c#) {\n$S h += __reduce_max_sync(m#, (int)$u);\n} else h ^= __reduce_or_sync(~m#, $u);",
    "h += __reduce_min_sync(__match_any_sync(~0u, $u % 3), (unsigned)$u);",
]
# fmt: on

KERNEL = """\
extern "C" __global__ void {name}(const unsigned *in, unsigned *out, unsigned *counters) {{
__shared__ unsigned tile[128];
unsigned t = threadIdx.x, id = blockIdx.x * blockDim.x + t, h = id, own[8];
for (int i = 0; i < 8; i++) own[i] = in[(id + 9 * i) % 256];
unsigned u0 = own[0], u1 = own[1], u2 = own[2] % 100, u3 = id;
u64 l0 = (u64)own[3] << 32 | own[4], l1 = own[5];
float f0 = (int)own[6] * 0x1p-24f, f1 = own[7] % 1000 * 0.01f, f2 = t;
double d0 = (int)own[0] * 1e-6, d1 = id + 0.5;
{body}out[2 * id] = h;
out[2 * id + 1] = u0 + u1 + u2 + u3 + bits(l0 ^ l1) + bits(f0 + f1 + f2) + bits(d0 + d1) +
    own[h % 8];
}}
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0
        self.expressions = EXPRESSIONS if seed < FIRST_SM_80 else EXPRESSIONS_SM_80
        self.together = TOGETHER if seed < FIRST_SM_80 else TOGETHER_SM_80
        if seed >= FIRST_WITH_TILES:
            self.together = self.together + random_tiles.STATEMENTS * 3

    def pick(self, choices):
        """Only `random()` is promised to give the same numbers in every version of Python."""
        return choices[int(self.random.random() * len(choices))]

    def expression(self, kind, depth):
        if depth == 0 or self.random.random() < 0.2:
            return f"({self.pick(LEAVES[kind])})"
        template = self.pick(self.expressions[kind])
        return "(" + re.sub(r"\$(.)", lambda m: self.expression(m[1], depth - 1), template) + ")"

    def assignment(self):
        name = self.pick(["u0", "u1", "u2", "u3", "l0", "l1", "f0", "f1", "f2", "d0", "d1"])
        return f"{name} = {self.expression(name[0], 3)}; h = h * 31 + bits({name});"

    def fill(self, hole, depth):
        if hole == "A":
            return self.assignment()
        if hole in "SB":
            return self.statements(self.pick([1, 2, 3]), depth - 1, together=hole == "B")
        return self.expression(hole, 2)

    def statement(self, depth, together):
        choices = ANYWHERE + (NESTING + self.together * together if depth > 0 else [])
        self.names += 1
        template = self.pick(choices).replace("#", str(self.names))
        return re.sub(r"\$(.)", lambda m: self.fill(m[1], depth), template) + "\n"

    def statements(self, count, depth, together):
        return "".join(self.statement(depth, together) for _ in range(count))


@dataclass(frozen=True)
class RandomKernel:
    seed: int
    name: str
    source: str  # compiles after the preludes
    grid: int
    block: int

    def run(self, device, module):
        """Launches it on inputs of its own and returns the bytes of its output."""
        words = np.random.RandomState(self.seed).randint(0, 2**32, INPUT_WORDS, dtype=np.uint32)
        with (
            device.array(words) as inputs,
            device.empty(WORDS_PER_THREAD * self.grid * self.block, "uint32") as out,
            device.zeros(COUNTERS, "uint32") as counters,
        ):
            module[self.name][self.grid, self.block](inputs, out, counters)
            return out.to_numpy().tobytes() + counters.to_numpy().tobytes()


def generate(seed):
    writer, name = Writer(seed), f"random_{seed}"
    source = KERNEL.format(name=name, body=writer.statements(10, depth=3, together=True))
    return RandomKernel(seed, name, source, writer.pick([1, 2, 3]), writer.pick([32, 64, 96, 128]))


def build(device, kernels, debug=False):
    """One module that holds all of `kernels`, for the first target that has what they use."""
    is_newer = any(kernel.seed >= FIRST_SM_80 for kernel in kernels)
    has_tiles = any(kernel.seed >= FIRST_WITH_TILES for kernel in kernels)
    source = PRELUDE + PRELUDE_SM_80 * is_newer + random_tiles.PRELUDE * has_tiles
    source += "".join(kernel.source for kernel in kernels)
    options = ["--fmad=false", "-arch=compute_80" if is_newer else "-arch=compute_75"]
    return device.compile(source, options=options, debug=debug)


def outputs(device, seeds, debug=False):
    """The bytes that the kernel of each seed writes."""
    kernels = [generate(seed) for seed in seeds]
    module = build(device, kernels, debug)
    return [kernel.run(device, module) for kernel in kernels]
