/* The two 16-bit floating-point formats, f16 and bf16, to and from f32. These have no branches, so
 * that row functions made of them vectorise. A 16-bit value is in the low bits of a word, and the
 * bits above it are ignored. */
#ifndef CPU_HALF_H
#define CPU_HALF_H

#include "cpu/real.h"

enum { HALF_NAN = 0x7fff }; /* the one that a GPU gives, in both formats */

/* `a` if the condition holds, else `b`. A compiler keeps `?:` as a branch where a side might trap.
 */
static inline uint32_t half_choose(bool condition, uint32_t a, uint32_t b) {
    return b ^ ((a ^ b) & -(uint32_t)condition);
}

static inline float bf16_to_float(uint32_t bits) {
    return bits_float(bits << 16);
}

/* To nearest, with ties to even. */
static inline uint32_t float_to_bf16(float value) {
    uint32_t bits = float_bits(value);
    return value == value ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : HALF_NAN;
}

static inline float f16_to_float(uint32_t bits) {
    enum { REBIAS = (127 - 15) << 23 };
    uint32_t field = bits & 0x7c00, fields = (bits & 0x7fff) << 13;
    uint32_t denormal = float_bits((float)(int32_t)(bits & 0x3ff) * 0x1p-24f);
    uint32_t other = fields + (field == 0x7c00 ? 2 * REBIAS : REBIAS);
    return bits_float(half_choose(field, other, denormal) | (bits & 0x8000) << 16);
}

/* To nearest, with ties to even. The last place of 0.5f is that of a denormal f16, so adding it
 * rounds one. */
static inline uint32_t float_to_f16(float value) {
    enum {
        REBIAS = (127 - 15) << 23,
        LEAST_NORMAL = (127 - 14) << 23,
        TOO_LARGE = (127 + 16) << 23
    };
    uint32_t bits = float_bits(value), magnitude = bits & 0x7fffffff;
    uint32_t denormal = float_bits(bits_float(magnitude) + 0.5f) - float_bits(0.5f);
    uint32_t normal = (magnitude - REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t finite = half_choose(magnitude < LEAST_NORMAL, denormal, normal);
    uint32_t number = half_choose(magnitude < TOO_LARGE, finite, 0x7c00) | (bits >> 16 & 0x8000);
    return half_choose(value == value, number, HALF_NAN);
}

#endif
