/* cvt: between integers, between floating-point types, and from each to the other. */
#include <math.h>

#include "cpu/decoder.h"
#include "cpu/half.h"

static uint64_t greatest(unsigned bits, bool is_signed) {
    return UINT64_MAX >> (64 - bits + is_signed);
}

/* Clamps an integer, which is `negative` or else unsigned, to a width. */
static uint64_t clamp(uint64_t value, bool negative, unsigned bits, bool is_signed) {
    uint64_t high = greatest(bits, is_signed), low = is_signed ? ~high : 0;
    if (negative) return is_signed && value > low ? value : low;
    return value < high ? value : high;
}

static bool is_negative(uint64_t value, PtxType type) {
    return type_in(type, T_SIGNED) && (int64_t)value < 0;
}

static uint64_t integer_saturated(const Scalars *in) {
    PtxType to = in->op->type, from = in->op->source_type;
    uint64_t value = extend(in->a, from);
    return clamp(value, is_negative(value, from), type_bits(to), type_in(to, T_SIGNED));
}

static uint64_t integer_to_real(const Scalars *in) {
    const Op *op = in->op;
    uint64_t value = extend(in->a, op->source_type);
    bool negative = is_negative(value, op->source_type);
    if (op->saturate) return real_from_integer(false, value && !negative, op->type, ROUND_NEAREST);
    return real_from_integer(negative, negative ? -value : value, op->type, op->rounding);
}

/* .ftz applies to f32 alone, and on a GPU not on the way to f16. */
static double source_value(const Scalars *in) {
    const Op *op = in->op;
    bool flush = op->flush && op->source_type == PTX_F32 && op->type != PTX_F16;
    return real_value(flush ? real_flush(in->a, PTX_F32) : in->a, op->source_type);
}

static double whole_number(const Scalars *in) {
    static double (*const rounders[])(double) = {rint, trunc, floor, ceil};
    return rounders[in->op->rounding](source_value(in));
}

static uint64_t real_to_integer(const Scalars *in) {
    unsigned bits = type_bits(in->op->type);
    bool is_signed = type_in(in->op->type, T_SIGNED);
    double value = whole_number(in);
    if (isnan(value))
        return bits == 64 || in->op->source_type == PTX_F64 ? (uint64_t)1 << (bits - 1) : 0;
    if (value < 0)
        return clamp((uint64_t)(value < -0x1p63 ? INT64_MIN : (int64_t)value), true, bits,
                     is_signed);
    return clamp(value < 0x1p64 ? (uint64_t)value : UINT64_MAX, false, bits, is_signed);
}

static uint64_t real_result(const Op *op, double value) {
    if (op->saturate) value = real_saturate(value);
    bool flush = op->flush && op->type == PTX_F32;
    return (flush ? real_round_flushed : real_round)(value, op->type, op->rounding);
}

static uint64_t real_to_real(const Scalars *in) {
    return real_result(in->op, source_value(in));
}

static uint64_t real_to_whole_real(const Scalars *in) {
    return real_result(in->op, whole_number(in));
}

enum { MODE_RELU = 1, MODE_FINITE = 2 };

/* From f32 to 16 bits. Of two sources, the first gives the upper half. */
static uint64_t floats_to_halves(const Scalars *in) {
    const Op *op = in->op;
    PtxType type = real_element(op->type);
    uint64_t packed = 0;
    for (unsigned index = 0; index < op->inputs; index++) {
        uint64_t bits = index ? in->b : in->a;
        double value = real_value(op->flush ? real_flush(bits, PTX_F32) : bits, PTX_F32);
        if (op->mode & MODE_RELU) value = real_rectify(value);
        if (op->mode & MODE_FINITE && fabs(value) > real_greatest(type))
            value = copysign(real_greatest(type), value);
        packed = packed << 16 | real_round(value, type, op->rounding);
    }
    return packed;
}

/* A tf32 is an f32 whose last 13 bits are 0. Ties go away from zero. */
static inline uint32_t round_to_tf32(uint32_t bits, bool stays_finite) {
    enum { LAST_PLACE = 1 << 13, EXPONENT = 0x7f800000 };
    bool is_finite = (bits & EXPONENT) != EXPONENT;
    uint32_t rounded = (bits + (is_finite ? LAST_PLACE / 2 : 0)) & -(uint32_t)LAST_PLACE;
    return stays_finite && (rounded & EXPONENT) == EXPONENT ? rounded - LAST_PLACE : rounded;
}

/* The conversions that casts and the maths library make get loops of their own. */
static inline int32_t truncate_float(float value) {
    float inside = value >= -0x1p31f && value < 0x1p31f ? value : 0;
    return value >= 0x1p31f ? INT32_MAX : value < -0x1p31f ? INT32_MIN : (int32_t)inside;
}
UNARY(s32_to_f32, float, int32_t, a)
UNARY(u32_to_f32, float, uint32_t, a)
UNARY(s32_to_f64, double, int32_t, a)
UNARY(f32_to_f64, double, float, a)
UNARY(f64_to_f32, float, double, a)
UNARY(f32_to_s32, int32_t, float, truncate_float(a))
UNARY(f32_to_nearest_s32, int32_t, float, truncate_float(rintf(a)))
UNARY(nearest_f32, uint32_t, float, float_result(rintf(a)))
UNARY(truncate_f32, uint32_t, float, float_result(truncf(a)))
UNARY(floor_f32, uint32_t, float, float_result(floorf(a)))
UNARY(clamp_f32, float, float, a > 1 ? 1 : a > 0 ? a : 0)
UNARY(f16_to_f32, uint32_t, uint32_t, float_result(f16_to_float(a)))
UNARY(bf16_to_f32, uint32_t, uint32_t, a << 16)
UNARY(f32_to_f16, uint32_t, float, float_to_f16(a))
UNARY(f32_to_bf16, uint32_t, float, float_to_bf16(a))
BINARY(f32_to_f16x2, uint32_t, float, float, float_to_f16(a) << 16 | float_to_f16(b))
BINARY(f32_to_bf16x2, uint32_t, float, float, float_to_bf16(a) << 16 | float_to_bf16(b))
UNARY(f32_to_tf32, uint32_t, uint32_t, round_to_tf32(a, false))
UNARY(f32_to_finite_tf32, uint32_t, uint32_t, round_to_tf32(a, true))

static void decode_convert(Decoder *decoder) {
    const Form *form = decoder->form;
    size_t count = decoder->statement->operands.count;
    Slot slots[3] = {0};
    for (size_t index = 1; index < count; index++)
        slots[index] =
            operand_read_narrow(decoder, operand_at(decoder, index), decoder->base.source_type);
    slots[0] = operand_write_wide(decoder, operand_at(decoder, 0), decoder->base.type);
    decoder->base.mode = (form_has(decoder, "relu") ? MODE_RELU : 0) |
                         (form_has(decoder, "satfinite") ? MODE_FINITE : 0);
    if (form->scalar) {
        emit_scalar(decoder, form->scalar, slots, count);
    } else if (form->rows[0]) {
        emit_op(decoder, NULL, 1, slots, count)->rows = form->rows[decoder->variant];
    } else {
        bool widens = ptx_type_size(decoder->base.type) > ptx_type_size(decoder->base.source_type);
        PtxType whole = slot_kind(slots[1]) == ROW_64 ? PTX_B64 : PTX_B32;
        move_resize(decoder, slots[0], slots[1], widens ? decoder->base.source_type : whole);
    }
}

static uint64_t half_to_float(const Scalars *in) {
    uint64_t bits = in->a >> 16 * in->op->mode;
    double value = real_value(in->op->flush ? real_flush(bits, PTX_F16) : bits, PTX_F16);
    return float_result((float)value);
}

Slot convert_half_to_float(Decoder *decoder, Slot value, int half) {
    Slot result = operand_temporary(decoder, ROW_32);
    emit_scalar(decoder, half_to_float, SLOT_LIST(result, value))->mode = (uint8_t)half;
    return result;
}

/* Two clamped values of `size` bits, signed in mode 1, pushed in below `c`. */
static uint64_t pack_saturated(const Scalars *in) {
    unsigned bits = in->op->size;
    uint64_t packed = in->c;
    for (int index = 0; index < 2; index++) {
        uint64_t value = extend(index ? in->b : in->a, PTX_S32);
        value = clamp(value, (int64_t)value < 0, bits, in->op->mode);
        packed = packed << bits | (value & greatest(bits, false));
    }
    return packed;
}

/* The packed type comes first, but only those of 8 and 16 bits are types elsewhere in PTX. */
static void decode_pack(Decoder *decoder) {
    int packed = form_choice(decoder, "u2 s2 u4 s4 u8 s8 u16 s16");
    size_t count = decoder->statement->operands.count;
    if (packed < 0 || (packed >= 6) != (count == 3)) {
        decode_invalid(decoder,
                       "cvt.pack needs a packed type, and a third source unless that has 16 bits");
        return;
    }
    Slot slots[4] = {operand_write(decoder, operand_at(decoder, 0), PTX_B32)};
    for (size_t index = 1; index < count; index++)
        slots[index] = operand_read(decoder, operand_at(decoder, index), PTX_B32);
    Op *op = emit_scalar(decoder, pack_saturated, slots, count);
    op->size = (uint8_t)(2 << packed / 2);
    op->mode = packed % 2;
}

#define REAL (T(F16) | T_FLOAT)
#define CVT(to, from, one_of, optional, ...)                                                       \
    { "cvt", to, "..", one_of, optional, from, .decode = decode_convert, __VA_ARGS__ }
#define CVT_PAIR(to, one_of, optional, ...)                                                        \
    { "cvt", to, "...", one_of, optional, T(F32), .decode = decode_convert, __VA_ARGS__ }

const Form convert_forms[] = {
    CVT(T_INTEGER, T_INTEGER, NULL, NULL, .scalar = NULL),
    CVT(T(F32), T(S32), "rn", NULL, .rows = VARIANTS(s32_to_f32)),
    CVT(T(F32), T(U32), "rn", NULL, .rows = VARIANTS(u32_to_f32)),
    CVT(T(F64), T(S32), "rn", NULL, .rows = VARIANTS(s32_to_f64)),
    CVT(T(F64), T(F32), NULL, NULL, .rows = VARIANTS(f32_to_f64)),
    CVT(T(F32), T(F64), "rn", NULL, .rows = VARIANTS(f64_to_f32)),
    CVT(T(S32), T(F32), "rzi", NULL, .rows = VARIANTS(f32_to_s32)),
    CVT(T(S32), T(F32), "rni", NULL, .rows = VARIANTS(f32_to_nearest_s32)),
    CVT(T(F32), T(F32), "rni", NULL, .rows = VARIANTS(nearest_f32)),
    CVT(T(F32), T(F32), "rzi", NULL, .rows = VARIANTS(truncate_f32)),
    CVT(T(F32), T(F32), "rmi", NULL, .rows = VARIANTS(floor_f32)),
    CVT(T(F32), T(F32), "sat", NULL, .rows = VARIANTS(clamp_f32)),
    CVT(T(F32), T(F16), NULL, NULL, .rows = VARIANTS(f16_to_f32)),
    CVT(T(F32), T(BF16), NULL, ROUNDINGS, .rows = VARIANTS(bf16_to_f32)),
    CVT(T(F16), T(F32), "rn", NULL, .rows = VARIANTS(f32_to_f16)),
    CVT(T(BF16), T(F32), "rn", NULL, .rows = VARIANTS(f32_to_bf16)),
    CVT_PAIR(T(F16X2), "rn", NULL, .rows = VARIANTS(f32_to_f16x2)),
    CVT_PAIR(T(BF16X2), "rn", NULL, .rows = VARIANTS(f32_to_bf16x2)),
    /* No register can be a tf32, so to the parser that is a modifier like any other. */
    {"cvt", T(F32), "tt", "rna", "tf32", .rows = VARIANTS(f32_to_tf32)},
    {"cvt", T(F32), "tt", "rna", "tf32 satfinite", .rows = VARIANTS(f32_to_finite_tf32)},
    CVT(T_INTEGER, T_INTEGER, "sat", NULL, .scalar = integer_saturated),
    CVT(REAL, T_INTEGER, ROUNDINGS, "ftz sat", .scalar = integer_to_real),
    CVT(T_INTEGER, REAL, WHOLE_ROUNDINGS, "ftz sat", .scalar = real_to_integer),
    CVT(REAL, REAL, WHOLE_ROUNDINGS, "ftz sat", .scalar = real_to_whole_real),
    CVT(REAL, REAL, NULL, ROUNDINGS " ftz sat", .scalar = real_to_real),
    CVT(T(BF16), T(F32), ROUNDINGS, "ftz", .scalar = floats_to_halves),
    CVT(T(F16) | T(BF16), T(F32), "rn rz", "relu satfinite", .scalar = floats_to_halves),
    CVT_PAIR(T(F16X2) | T(BF16X2), "rn rz", "relu satfinite", .scalar = floats_to_halves),
    {"cvt", T_INTEGER, "...?", "pack", "sat b32 u2 s2 u4 s4", T(S32) | T(B32),
     .decode = decode_pack},
    {0},
};
