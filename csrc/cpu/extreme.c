/* min and max of floating-point values. They put -0 below +0, and ignore one NaN unless they have
 * .NaN. With .xorsign.abs they choose between magnitudes, and give the sign of the product. */
#include <math.h>

#include "cpu/decoder.h"
#include "cpu/half.h"

#define EXTREMES(Real, Bits, bits_of, result_of)                                                   \
    static inline Bits least_##Real(Real a, Real b) {                                              \
        Bits chosen = result_of(a < b || b != b ? a : b);                                          \
        return a == b ? bits_of(a) | bits_of(b) : chosen;                                          \
    }                                                                                              \
    static inline Bits greatest_##Real(Real a, Real b) {                                           \
        Bits chosen = result_of(a > b || b != b ? a : b);                                          \
        return a == b ? bits_of(a) & bits_of(b) : chosen;                                          \
    }
EXTREMES(float, uint32_t, float_bits, float_result)
EXTREMES(double, uint64_t, double_bits, double_bits)

BINARY(min_f32, uint32_t, float, float, least_float(a, b))
BINARY(max_f32, uint32_t, float, float, greatest_float(a, b))
BINARY(min_f64, uint64_t, double, double, least_double(a, b))
BINARY(max_f64, uint64_t, double, double, greatest_double(a, b))

static inline uint32_t unless_nan(float a, float b, uint32_t chosen) {
    return half_choose(isunordered(a, b), float_result(NAN), chosen);
}
BINARY(min_nan_f32, uint32_t, float, float, unless_nan(a, b, least_float(a, b)))
BINARY(max_nan_f32, uint32_t, float, float, unless_nan(a, b, greatest_float(a, b)))

enum { MODE_MAX = 1, MODE_NAN = 2, MODE_XORSIGN = 4 };

static double extreme(double a, double b, unsigned mode) {
    if (mode & MODE_NAN && isunordered(a, b)) return NAN;
    if (!(mode & MODE_XORSIGN))
        return bits_double(mode & MODE_MAX ? greatest_double(a, b) : least_double(a, b));
    double magnitude = extreme(fabs(a), fabs(b), mode & MODE_MAX);
    return !signbit(a) == !signbit(b) ? magnitude : -magnitude;
}

static uint64_t each_extreme(const Scalars *in) {
    const Op *op = in->op;
    PtxType type = real_element(op->type);
    uint64_t packed = 0;
    for (unsigned shift = 0; shift < type_bits(op->type); shift += type_bits(type)) {
        uint64_t a = in->a >> shift, b = in->b >> shift;
        if (op->flush) {
            a = real_flush(a, type);
            b = real_flush(b, type);
        }
        double value = extreme(real_value(a, type), real_value(b, type), op->mode);
        packed |= real_round(value, type, ROUND_NEAREST) << shift;
    }
    return packed;
}

static void decode_extreme(Decoder *decoder) {
    bool xorsign = form_has(decoder, "xorsign");
    if (xorsign != form_has(decoder, "abs"))
        decode_invalid(decoder, "this instruction takes .xorsign and .abs only together");
    decoder->base.mode = (decoder->statement->opcode == PTX_OP_MAX ? MODE_MAX : 0) |
                         (form_has(decoder, "NaN") ? MODE_NAN : 0) | (xorsign ? MODE_XORSIGN : 0);
    form_decode_plain(decoder);
}

#define ANY(name, types, modifiers)                                                                \
    { name, types, "ttt", NULL, modifiers, .scalar = each_extreme, .decode = decode_extreme }

const Form extreme_forms[] = {
    {"min", T(F32), "ttt", NULL, "ftz", .rows = VARIANTS(min_f32)},
    {"max", T(F32), "ttt", NULL, "ftz", .rows = VARIANTS(max_f32)},
    {"min", T(F64), "ttt", .rows = VARIANTS(min_f64)},
    {"max", T(F64), "ttt", .rows = VARIANTS(max_f64)},
    {"min", T(F32), "ttt", "NaN", "ftz", .rows = VARIANTS(min_nan_f32)},
    {"max", T(F32), "ttt", "NaN", "ftz", .rows = VARIANTS(max_nan_f32)},
    ANY("min", T(F32) | T_HALF, "ftz NaN xorsign abs"),
    ANY("max", T(F32) | T_HALF, "ftz NaN xorsign abs"),
    ANY("min", T_BFLOAT, "NaN xorsign abs"),
    ANY("max", T_BFLOAT, "NaN xorsign abs"),
    {0},
};
