/* Arithmetic on f16 and bf16, alone or two to a word. */
#include "cpu/half.h"

#include <math.h>

#include "cpu/decoder.h"

/* What `sum`, which is a + b rounded, lacks. */
static inline double sum_error(double a, double b, double sum) {
    double from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
}

/* What to add to the bits of a rounded value so that they are odd if it was inexact. Such a value
 * is never taken for a tie, so it can be rounded again to fewer digits. */
static inline int step_to_odd(bool is_odd, bool is_negative, double error) {
    int up = (error > 0) - (error < 0);
    return (is_negative ? -up : up) & (is_odd - 1);
}

/* The product of two 16-bit values is exact in a double, but its sum with a third need not be. */
static double fused(double a, double b, double c) {
    double product = a * b, sum = product + c;
    uint64_t bits = double_bits(sum);
    int step = step_to_odd(bits & 1, bits >> 63, sum_error(product, c, sum));
    return bits_double(bits + (uint64_t)step);
}

static ALWAYS_INLINE uint32_t fused_bf16(uint32_t a, uint32_t b, uint32_t c) {
    double product = (double)bf16_to_float(a) * bf16_to_float(b), addend = bf16_to_float(c);
    double sum = product + addend;
    float near = (float)sum;
    uint32_t bits = float_bits(near);
    int step = step_to_odd(bits & 1, bits >> 31, (sum - near) + sum_error(product, addend, sum));
    return float_to_bf16(bits_float(bits + (uint32_t)step));
}

/* sm_80 has no other way to add or multiply bf16, so these get loops of their own. */
TERNARY(fma_bf16, uint32_t, uint32_t, fused_bf16(a, b, c))
TERNARY(fma_bf16x2, uint32_t, uint32_t,
        fused_bf16(a, b, c) | fused_bf16(a >> 16, b >> 16, c >> 16) << 16)

typedef double Operation(double a, double b, double c);
enum { MODE_RELU = 1 };

/* Applies `operation` to each half in double precision, which holds the exact sums of f16. */
static uint64_t each_half(const Scalars *in, Operation *operation) {
    const Op *op = in->op;
    PtxType type = real_element(op->type);
    uint64_t packed = 0;
    for (unsigned shift = 0; shift < type_bits(op->type); shift += 16) {
        uint64_t bits[] = {in->a >> shift, in->b >> shift, in->c >> shift};
        double values[3];
        for (int index = 0; index < 3; index++)
            values[index] =
                real_value(op->flush ? real_flush(bits[index], type) : bits[index], type);
        double value = operation(values[0], values[1], values[2]);
        if (op->saturate) value = real_saturate(value);
        if (op->mode == MODE_RELU) value = real_rectify(value);
        packed |= (op->flush ? real_round_flushed : real_round)(value, type, ROUND_NEAREST)
                  << shift;
    }
    return packed;
}

#define EACH_HALF(name, expression)                                                                \
    static double name##_double(double a, double b, double c) {                                    \
        (void)b, (void)c;                                                                          \
        return (expression);                                                                       \
    }                                                                                              \
    static uint64_t name##_halves(const Scalars *in) {                                             \
        return each_half(in, name##_double);                                                       \
    }
EACH_HALF(add, a + b)
EACH_HALF(sub, a - b)
EACH_HALF(mul, (a * b))
EACH_HALF(fma, fused(a, b, c))
EACH_HALF(neg, -a)
EACH_HALF(abs, fabs(a))
EACH_HALF(ex2, exp2(a))
EACH_HALF(tanh, tanh(a))

static void decode_fma(Decoder *decoder) {
    decoder->base.mode = form_has(decoder, "relu") ? MODE_RELU : 0;
    form_decode_plain(decoder);
}

const Form half_forms[] = {
    {"add", T_HALF, "ttt", NULL, "rn ftz sat", .scalar = add_halves},
    {"sub", T_HALF, "ttt", NULL, "rn ftz sat", .scalar = sub_halves},
    {"mul", T_HALF, "ttt", NULL, "rn ftz sat", .scalar = mul_halves},
    {"fma", T(BF16), "tttt", "rn", .rows = VARIANTS(fma_bf16)},
    {"fma", T(BF16X2), "tttt", "rn", .rows = VARIANTS(fma_bf16x2)},
    /* PTX has only .rn here. ptxas also takes the other roundings, but does not carry them out. */
    {"fma", T_BFLOAT, "tttt", "rn", "relu", .scalar = fma_halves, .decode = decode_fma},
    {"fma", T_HALF, "tttt", NULL, "rn ftz sat relu", .scalar = fma_halves, .decode = decode_fma},
    {"neg", T_HALF, "tt", NULL, "ftz", .scalar = neg_halves},
    {"abs", T_HALF, "tt", NULL, "ftz", .scalar = abs_halves},
    {"neg", T_BFLOAT, "tt", .scalar = neg_halves},
    {"abs", T_BFLOAT, "tt", .scalar = abs_halves},
    {"ex2", T_HALF, "tt", "approx", .scalar = ex2_halves},
    {"tanh", T_HALF, "tt", "approx", .scalar = tanh_halves},
    {0},
};
