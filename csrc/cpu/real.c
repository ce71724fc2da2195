/* Converting between floating-point formats, through a double and with explicit rounding. */
#include "cpu/real.h"

#include <fenv.h>
#include <math.h>

#include "cpu/half.h"

typedef struct {
    int fraction_bits, exponent_bits;
} Format;

static Format format_of(PtxType type) {
    switch (type) {
    case PTX_F64: return (Format){52, 11};
    case PTX_F32: return (Format){23, 8};
    case PTX_BF16: return (Format){7, 8};
    default: return (Format){10, 5};
    }
}

static uint64_t sign_bit(Format format) {
    return (uint64_t)1 << (format.fraction_bits + format.exponent_bits);
}

static uint64_t infinity(Format format) {
    return sign_bit(format) - ((uint64_t)1 << format.fraction_bits);
}

double real_value(uint64_t bits, PtxType type) {
    if (type == PTX_F64) return bits_double(bits);
    if (type == PTX_F32) return bits_float((uint32_t)bits);
    return type == PTX_BF16 ? bf16_to_float((uint32_t)bits) : f16_to_float((uint32_t)bits);
}

double real_greatest(PtxType type) {
    return real_value(infinity(format_of(type)) - 1, type);
}

uint64_t real_flush(uint64_t bits, PtxType type) {
    Format format = format_of(type);
    return bits & infinity(format) ? bits : bits & sign_bit(format);
}

/* The nearest in `rounding` to digits * 2^exponent. */
static uint64_t compose(bool negative, uint64_t digits, int exponent, Format format,
                        Rounding rounding) {
    uint64_t sign = negative ? sign_bit(format) : 0;
    if (!digits) return sign;
    bool away = rounding == (negative ? ROUND_DOWN : ROUND_UP);
    int zeros = __builtin_clzll(digits), bias = (1 << (format.exponent_bits - 1)) - 1;
    int biased = exponent + 63 - zeros + bias, dropped = 63 - format.fraction_bits;
    if (biased < 1) {
        dropped += 1 - biased;
        biased = 1;
    }
    digits <<= zeros;
    /* `rest` is what does not fit, as a fraction of the last place. */
    uint64_t kept = dropped < 64 ? digits >> dropped : 0, half = (uint64_t)1 << 63;
    uint64_t rest = dropped <= 64 ? digits << (64 - dropped) : 1;
    kept += rounding == ROUND_NEAREST ? rest > half || (rest == half && kept % 2) : away && rest;
    uint64_t bits = ((uint64_t)(biased - 1) << format.fraction_bits) + kept;
    if (bits >= infinity(format)) bits = infinity(format) - !(away || rounding == ROUND_NEAREST);
    return sign | bits;
}

uint64_t real_round(double value, PtxType type, Rounding rounding) {
    Format format = format_of(type);
    uint64_t bits = double_bits(value), unit = (uint64_t)1 << 52;
    if (type == PTX_F64) return isnan(value) ? bits | unit / 2 : bits;
    if (isnan(value)) return sign_bit(format) - 1;
    if (isinf(value)) return (value < 0 ? sign_bit(format) : 0) | infinity(format);
    int field = (int)(bits >> 52 & 0x7ff);
    uint64_t digits = bits % unit + (field ? unit : 0);
    return compose(bits >> 63, digits, (field ? field : 1) - 1075, format, rounding);
}

uint64_t real_round_flushed(double value, PtxType type, Rounding rounding) {
    Format format = format_of(type);
    uint64_t doubled = real_round(2 * value, type, rounding), sign = doubled & sign_bit(format);
    return (doubled ^ sign) >> format.fraction_bits < 2 ? sign : real_round(value, type, rounding);
}

uint64_t real_from_integer(bool negative, uint64_t magnitude, PtxType type, Rounding rounding) {
    return compose(negative, magnitude, 0, format_of(type), rounding);
}

void real_set_rounding(Rounding rounding) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(modes[rounding]);
}
