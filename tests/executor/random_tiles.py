"""What the latest random kernels may also do: use tensor cores, asynchronous copies and mbarriers.

Each statement is for a whole block, in the notation of `random_kernels`.
"""

PRELUDE = r"""
#define AT(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define FOUR(how, x) how(x[0]), how(x[1]), how(x[2]), how(x[3])
#define EIGHT(how, x) FOUR(how, x), FOUR(how, (x + 4))
#define DO(...) asm volatile(__VA_ARGS__ : "memory")
__shared__ __align__(32) uint4 stage[256];
__shared__ u64 gate;
template <typename T, int N> __device__ unsigned all_bits(const T (&values)[N]) {
    unsigned hash = 0;
    for (T value : values) hash = hash * 31 + bits(value);
    return hash;
}
#define MMA(shape, T, how, x, y, z) [](unsigned a, unsigned b, T c) { \
    T d[4] = {c, 0, 1, c}; \
    DO("mma.sync.aligned." shape " {%0, %1, %2, %3}, {%4, %5, %5, %4}, {%5, %4}, " \
       "{%0, %1, %2, %3};" : FOUR(how, d) : "r"(a), "r"(b)); \
    return all_bits(d); \
}(x, y, z)
__device__ inline unsigned doubles(double a, double b, double c) {
    double d[2] = {c, a};
    DO("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
       : "+d"(d[0]), "+d"(d[1]) : "d"(a), "d"(b));
    return all_bits(d);
}
__device__ inline unsigned transposed(unsigned x) {
    DO("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(x) :);
    return x;
}
#define ROWS(how, row) [](const uint4 *at) { \
    unsigned d[4]; \
    DO("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
       : FOUR("=r", d) : AT(at)); \
    return all_bits(d); \
}(row)
__device__ inline void copy(uint4 *to, const unsigned *from, unsigned size) {
    DO("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: AT(to), "l"(from), "r"(size));
}
__device__ inline void pass_gate() {
    DO("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: AT(&gate));
    for (unsigned tries = 0, done = 0; !done && tries < 1 << 22; tries++)
        DO("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
           : "=r"(done) : AT(&gate));
}
#define FRAGMENTS(a_order, b_order, from, stride) [](const unsigned *at, unsigned step) { \
    unsigned a[2], b[2], d[8] = {}; \
    DO("wmma.load.a.sync.aligned." a_order ".m16n16k16.s8 {%0, %1}, [%2], %3;" \
       : "=r"(a[0]), "=r"(a[1]) : "l"(at), "r"(step)); \
    DO("wmma.load.b.sync.aligned." b_order ".m16n16k16.s8 {%0, %1}, [%2];" \
       : "=r"(b[0]), "=r"(b[1]) : "l"(at + 8)); \
    DO("wmma.mma.sync.aligned." a_order "." b_order ".m16n16k16.s32.s8.s8.s32 " \
       "{%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9}, {%10, %11}, {%0, %1, %2, %3, %4, %5, %6, %7};" \
       : EIGHT("+r", d) : "r"(a[0]), "r"(a[1]), "r"(b[0]), "r"(b[1])); \
    DO("wmma.store.d.sync.aligned." b_order ".m16n16k16.shared.s32 [%8], " \
       "{%0, %1, %2, %3, %4, %5, %6, %7};" :: EIGHT("r", d), AT(stage + threadIdx.x / 32 * 64)); \
}(from, stride)
"""

_READ = "__syncthreads(); h += ((unsigned *)stage)[$u % (4 * blockDim.x)]; __syncthreads();"
_FILL = "stage[t] = make_uint4($u, $b, $h, h); __syncthreads();"
_COPY = "copy(stage + t, in + $u % 64 * 4, $u % 17);"
_WARPS = "__shfl_sync(~0u, $u, 0)"  # the same in a whole warp

STATEMENTS = [
    'h += MMA("m16n8k16.row.col.f32.f16.f16.f32", float, "+f", $h, $h, $f);',
    'h += MMA("m16n8k16.row.col.f32.bf16.bf16.f32", float, "+f", $b, $b, $f);',
    'h += MMA("m16n8k8.row.col.f32.tf32.tf32.f32", float, "+f", bits($f), bits($f), $f);',
    'h += MMA("m16n8k32.row.col.satfinite.s32.s8.u8.s32", unsigned, "+r", $u, $u, $u);',
    f"if ({_WARPS} % 2) h += doubles($d, $d, $d); else h ^= transposed($u);",
    f'{_FILL} h += ROWS("", stage + $u % blockDim.x); __syncthreads();',
    f'{_FILL} h += ROWS(".trans", stage + $u % blockDim.x); __syncthreads();',
    f'{_COPY} DO("cp.async.commit_group;" ::);\n$S DO("cp.async.wait_group 0;" ::); {_READ}',
    'if (!t) DO("mbarrier.init.shared.b64 [%0], %1;" :: AT(&gate), "r"(blockDim.x));\n'
    f"__syncthreads(); {_COPY} pass_gate(); h += stage[$u % blockDim.x].y; __syncthreads();\n"
    'if (!t) DO("mbarrier.inval.shared.b64 [%0];" :: AT(&gate));',
    f'FRAGMENTS("row", "col", in + {_WARPS} % 8 * 8, 16 + {_WARPS} % 3 * 16); {_READ}',
    f'FRAGMENTS("col", "row", in + {_WARPS} % 8 * 8, 32); {_READ}',
]
