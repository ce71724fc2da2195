/* Arithmetic on f32 and f64. The host's IEEE 754 operations give the exact results, in its own
 * rounding modes. The .approx instructions give more digits than a GPU does. */
#include <math.h>

#include "cpu/decoder.h"
#include "cpu/machine.h"
#include "cpu/real.h"

#define SIGN_32 0x80000000u
#define SIGN_64 0x8000000000000000u

BINARY(add_f32, uint32_t, float, float, float_result(a + b))
BINARY(sub_f32, uint32_t, float, float, float_result(a - b))
BINARY(mul_f32, uint32_t, float, float, float_result(a *b))
BINARY(div_f32, uint32_t, float, float, float_result(a / b))
TERNARY(fma_f32, uint32_t, float, float_result(fmaf(a, b, bits_float(c))))
UNARY(rcp_f32, uint32_t, float, float_result(1 / a))
UNARY(sqrt_f32, uint32_t, float, float_result(sqrtf(a)))
UNARY(neg_f32, uint32_t, float, float_result(-a))
UNARY(abs_f32, uint32_t, float, float_result(fabsf(a)))
BINARY(copysign_f32, uint32_t, uint32_t, uint32_t, (a & SIGN_32) | (b & ~SIGN_32))
UNARY(flush_f32, uint32_t, uint32_t, a & 0x7f800000 ? a : a & SIGN_32)
UNARY(saturate_f32, float, float, a > 1 ? 1 : a > 0 ? a : 0)

BINARY(add_f64, double, double, double, a + b)
BINARY(sub_f64, double, double, double, a - b)
BINARY(mul_f64, double, double, double, (a * b))
BINARY(div_f64, double, double, double, a / b)
TERNARY(fma_f64, double, double, fma(a, b, c))
UNARY(rcp_f64, double, double, 1 / a)
UNARY(sqrt_f64, double, double, sqrt(a))
UNARY(neg_f64, double, double, -a)
UNARY(abs_f64, double, double, fabs(a))
BINARY(copysign_f64, uint64_t, uint64_t, uint64_t, (a & SIGN_64) | (b & ~SIGN_64))

/* .ftz also flushes what only the coarse steps of denormals round up to the least normal number.
 * Twice the result has digits enough to tell. */
static inline uint32_t unless_tiny(float value, float doubled) {
    bool tiny = (fabsf(value) == 0x1p-126f) & (fabsf(doubled) < 0x1p-125f);
    return float_result(value) & (tiny ? SIGN_32 : UINT32_MAX);
}
BINARY(mul_ftz, uint32_t, float, float, unless_tiny((a * b), (2 * a * b)))
BINARY(div_ftz, uint32_t, float, float, unless_tiny(a / b, 2 * a / b))
UNARY(rcp_ftz, uint32_t, float, unless_tiny(1 / a, 2 / a))
TERNARY(fma_ftz, uint32_t, float,
        unless_tiny(fmaf(a, b, bits_float(c)), fmaf(2 * a, b, 2 * bits_float(c))))

UNARY(rsqrt_f32, uint32_t, float, float_result(1 / sqrtf(a)))
UNARY(sin_f32, uint32_t, float, float_result(sinf(a)))
UNARY(cos_f32, uint32_t, float, float_result(cosf(a)))
UNARY(lg2_f32, uint32_t, float, float_result(log2f(a)))
UNARY(ex2_f32, uint32_t, float, float_result(exp2f(a)))

/* A product with the reciprocal, which a GPU flushes: a huge divisor gives 0. */
BINARY(div_approx_f32, uint32_t, float, float,
       float_result(fabsf(b) > 0x1p126f ? a * copysignf(0, b) : a / b))

static const Op *run_rounded(Warp *warp, const Op *op, Lanes lanes) {
    real_set_rounding(op->rounding);
    warp_run_rows(warp, op, lanes);
    real_set_rounding(ROUND_NEAREST);
    return op + 1;
}

static RowFunction *const flush_rows[VECTOR_VARIANTS] = VARIANTS(flush_f32);
static RowFunction *const saturate_rows[VECTOR_VARIANTS] = VARIANTS(saturate_f32);

Slot floating_flushed(Decoder *decoder, Slot value) {
    Slot flushed = operand_temporary(decoder, ROW_32);
    EMIT_ROWS(decoder, flush_rows, flushed, value);
    return flushed;
}

void floating_emit(Decoder *decoder, RowFunction *rows, Slot *slots, size_t count) {
    const Op *base = &decoder->base;
    emit_op(decoder, base->rounding ? run_rounded : NULL, 1, slots, count)->rows = rows;
    if (base->type != PTX_F32) return;
    if (base->flush) EMIT_ROWS(decoder, flush_rows, slots[0], slots[0]);
    if (base->saturate) EMIT_ROWS(decoder, saturate_rows, slots[0], slots[0]);
}

#define THROUGH_DOUBLE(name, expression)                                                           \
    static uint64_t name(const Scalars *in) {                                                      \
        const Op *op = in->op;                                                                     \
        double a = real_value(op->flush ? real_flush(in->a, op->type) : in->a, op->type);          \
        return (op->flush ? real_round_flushed : real_round)(expression, op->type, ROUND_NEAREST); \
    }
THROUGH_DOUBLE(rcp_any, 1 / a)
THROUGH_DOUBLE(rsqrt_any, 1 / sqrt(a))
THROUGH_DOUBLE(tanh_any, tanh(a))

/* The .approx.ftz.f64 instructions look at, and give, only the upper 32 bits. */
static uint64_t upper_word(const Scalars *in, ScalarFunction *function) {
    uint64_t upper = (uint64_t)UINT32_MAX << 32;
    uint64_t bits = function(&(Scalars){.a = in->a & upper, .op = in->op});
    return isnan(bits_double(bits)) ? upper & ~SIGN_64 : bits & upper;
}

static uint64_t rcp_coarse(const Scalars *in) {
    return upper_word(in, rcp_any);
}

static uint64_t rsqrt_coarse(const Scalars *in) {
    return upper_word(in, rsqrt_any);
}

#define CLASSES "finite infinite number notanumber normal subnormal"
static uint64_t test_class(const Scalars *in) {
    double value = real_value(in->a, in->op->type);
    bool subnormal = real_flush(in->a, in->op->type) != in->a;
    bool answers[] = {
        isfinite(value), isinf(value), !isnan(value), isnan(value), isfinite(value) && !subnormal,
        subnormal};
    return answers[in->op->mode];
}

#define ARITHMETIC(name, function, operands)                                                       \
    {name, T(F32), operands, NULL, ROUNDINGS " ftz sat", .rows = VARIANTS(function##_f32)}, {      \
        name, T(F64), operands, NULL, ROUNDINGS, .rows = VARIANTS(function##_f64)                  \
    }
#define EXACT(name, operands)                                                                      \
    {#name, T(F32), operands, NULL, "ftz", .rows = VARIANTS(name##_f32)}, {                        \
#name, T(F64), operands, .rows = VARIANTS(name##_f64)                                      \
    }
#define ROUNDED(name, operands, rough)                                                             \
    {#name, T(F32), operands, ROUNDINGS rough, "ftz", .rows = VARIANTS(name##_f32)}, {             \
#name, T(F64), operands, ROUNDINGS, .rows = VARIANTS(name##_f64)                           \
    }

#define FLUSHED(name, function, operands)                                                          \
    { name, T(F32), operands, "ftz", ROUNDINGS " sat", .rows = VARIANTS(function##_ftz) }

const Form floating_forms[] = {
    FLUSHED("mul", mul, "ttt"),
    FLUSHED("fma", fma, "tttt"),
    FLUSHED("mad", fma, "tttt"),
    FLUSHED("div", div, "ttt"),
    FLUSHED("rcp", rcp, "tt"),
    ARITHMETIC("add", add, "ttt"),
    ARITHMETIC("sub", sub, "ttt"),
    ARITHMETIC("mul", mul, "ttt"),
    ARITHMETIC("fma", fma, "tttt"),
    ARITHMETIC("mad", fma, "tttt"),
    ROUNDED(div, "ttt", " full"),
    ROUNDED(rcp, "tt", " approx"),
    ROUNDED(sqrt, "tt", " approx"),
    EXACT(neg, "tt"),
    EXACT(abs, "tt"),
    EXACT(copysign, "ttt"),
    {"rcp", T(F64), "tt", ROUNDINGS, "ftz", .rows = VARIANTS(rcp_f64)}, /* ptxas ignores .ftz */
    {"div", T(F32), "ttt", "approx", "ftz", .rows = VARIANTS(div_approx_f32)},
    {"rsqrt", T(F64), "tt", "approx", .scalar = rsqrt_any},
    {"rsqrt", T(F64), "tt", "approx", "ftz", .scalar = rsqrt_coarse},
    {"rcp", T(F64), "tt", "approx", "ftz", .scalar = rcp_coarse},
    {"rsqrt", T(F32), "tt", "approx", "ftz", .rows = VARIANTS(rsqrt_f32)},
    {"sin", T(F32), "tt", "approx", "ftz", .rows = VARIANTS(sin_f32)},
    {"cos", T(F32), "tt", "approx", "ftz", .rows = VARIANTS(cos_f32)},
    {"lg2", T(F32), "tt", "approx", "ftz", .rows = VARIANTS(lg2_f32)},
    {"ex2", T(F32), "tt", "approx", "ftz", .rows = VARIANTS(ex2_f32)},
    {"tanh", T(F32), "tt", "approx", .scalar = tanh_any},
    {"testp", T_FLOAT, "pt", CLASSES, .scalar = test_class},
    {0},
};
