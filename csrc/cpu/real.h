/* Floating-point values as bits, with rounding done by hand and so the same on every host. Types
 * here are f16, bf16, f32 and f64. */
#ifndef CPU_REAL_H
#define CPU_REAL_H

#include "cpu/program.h"

/* The type of each half of an f16x2 or a bf16x2. Any other type is its own. */
static inline PtxType real_element(PtxType type) {
    return type == PTX_F16X2 ? PTX_F16 : type == PTX_BF16X2 ? PTX_BF16 : type;
}

/* Exact: a double holds every value of every type. */
double real_value(uint64_t bits, PtxType type);

/* A NaN becomes the one that a GPU gives. */
uint64_t real_round(double value, PtxType type, Rounding rounding);
uint64_t real_from_integer(bool negative, uint64_t magnitude, PtxType type, Rounding rounding);

/* The greatest finite value. */
double real_greatest(PtxType type);

/* A denormal becomes a zero of the same sign. */
uint64_t real_flush(uint64_t bits, PtxType type);

/* For .ftz: zero if the value would be below the normal range even with all its digits. */
uint64_t real_round_flushed(double value, PtxType type, Rounding rounding);

/* Clamps to [+0, 1], with NaN as 0. */
static inline double real_saturate(double value) {
    return value > 1 ? 1 : value > 0 ? value : 0;
}

/* For .relu: +0 in place of anything below it. A NaN stays. */
static inline double real_rectify(double value) {
    return value <= 0 ? 0 : value;
}

static inline uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double bits_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The bits of an f32 result. A GPU has one NaN for them all. */
static inline uint32_t float_result(float value) {
    return value == value ? float_bits(value) : 0x7fffffff;
}

#endif
