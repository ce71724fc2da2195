/* Logic, shifts, and instructions that count, find and move bits. */
#include "cpu/decoder.h"

/* A shift by the width or more gives what shifting one place at a time would. */
#define LOGIC(bits, Unsigned, Signed)                                                              \
    BINARY(and_##bits, Unsigned, Unsigned, Unsigned, (a & b))                                      \
    BINARY(or_##bits, Unsigned, Unsigned, Unsigned, a | b)                                         \
    BINARY(xor_##bits, Unsigned, Unsigned, Unsigned, a ^ b)                                        \
    UNARY(not_##bits, Unsigned, Unsigned, ~a)                                                      \
    BINARY(shl_##bits, Unsigned, Unsigned, uint32_t,                                               \
           (a << (Unsigned)b % (bits)) & -(Unsigned)(b < (bits)))                                  \
    BINARY(shr_u##bits, Unsigned, Unsigned, uint32_t,                                              \
           (a >> (Unsigned)b % (bits)) & -(Unsigned)(b < (bits)))                                  \
    BINARY(shr_s##bits, Signed, Signed, uint32_t, a >> (b < (bits) ? b : (bits)-1))

LOGIC(32, uint32_t, int32_t)
LOGIC(64, uint64_t, int64_t)

#define PREDICATE(row) (*(const Lanes *)(row))
DEFINE_ROW_FUNCTION(and_predicate, *(Lanes *)result = PREDICATE(row_a) & PREDICATE(row_b);)
DEFINE_ROW_FUNCTION(or_predicate, *(Lanes *)result = PREDICATE(row_a) | PREDICATE(row_b);)
DEFINE_ROW_FUNCTION(xor_predicate, *(Lanes *)result = PREDICATE(row_a) ^ PREDICATE(row_b);)
DEFINE_ROW_FUNCTION(not_predicate, *(Lanes *)result = ~PREDICATE(row_a);)

/* Funnel shifts, which is how rotations are written. */
static inline uint64_t funnel(uint32_t low, uint32_t high) {
    return (uint64_t)high << 32 | low;
}
TERNARY(left_wrap, uint32_t, uint32_t, funnel(a, b) << c % 32 >> 32)
TERNARY(left_clamp, uint32_t, uint32_t, funnel(a, b) << (c < 32 ? c : 32) >> 32)
TERNARY(right_wrap, uint32_t, uint32_t, funnel(a, b) >> c % 32)
TERNARY(right_clamp, uint32_t, uint32_t, funnel(a, b) >> (c < 32 ? c : 32))

static uint64_t low_bits(uint64_t count) {
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

static uint64_t logical_not(const Scalars *in) {
    return !extend(in->a, in->op->type);
}

static ALWAYS_INLINE uint32_t count_ones(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}
UNARY(population_32, uint32_t, uint32_t, count_ones(a))

static uint64_t population(const Scalars *in) {
    return (uint64_t)__builtin_popcountll(in->a);
}

static unsigned bit_length(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static uint64_t leading_zeros(const Scalars *in) {
    return type_bits(in->op->type) - bit_length(in->a);
}

/* The highest bit that differs from the sign. */
static uint64_t find_highest(const Scalars *in) {
    uint64_t value = extend(in->a, in->op->type);
    bool negative = type_in(in->op->type, T_SIGNED) && (int64_t)value < 0;
    return (uint64_t)bit_length(negative ? ~value : value) - 1;
}

static uint64_t find_shift(const Scalars *in) {
    uint64_t place = find_highest(in);
    return place == UINT64_MAX ? place : type_bits(in->op->type) - 1 - place;
}

/* The c-th set bit of `a`, counting from bit `b`: upwards, or downwards if `c` is negative. */
static uint64_t find_nth(const Scalars *in) {
    int64_t wanted = (int32_t)in->c, step = wanted < 0 ? -1 : 1;
    if (!wanted) return in->b < 32 && in->a >> in->b & 1 ? in->b : UINT32_MAX;
    for (uint64_t place = in->b; place < 32; place += (uint64_t)step)
        if (in->a >> place & 1 && !(wanted -= step)) return place;
    return UINT32_MAX;
}

static uint64_t reverse(const Scalars *in) {
    uint64_t bits = __builtin_bswap64(in->a);
    bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0f);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    bits = (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
    return bits >> (64 - type_bits(in->op->type));
}

/* The low `length` bits, with the highest of them repeated above if `is_signed`. */
static uint64_t extend_field(uint64_t value, uint64_t length, bool is_signed) {
    bool negative = is_signed && length && value >> (length < 64 ? length - 1 : 63) & 1;
    return negative ? value | ~low_bits(length) : value & low_bits(length);
}

/* Of a field's start or length, a GPU reads one byte for 32-bit types and all for 64-bit ones. */
static uint64_t field_bound(const Scalars *in, uint64_t operand) {
    return type_bits(in->op->type) == 32 ? operand & 0xff : operand;
}

static uint64_t extract_field(const Scalars *in) {
    bool is_signed = type_in(in->op->type, T_SIGNED);
    uint64_t value = extend(in->a, in->op->type), start = field_bound(in, in->b);
    if (is_signed)
        value = (uint64_t)((int64_t)value >> (start < 64 ? start : 63));
    else
        value = start < 64 ? value >> start : 0;
    return extend_field(value, field_bound(in, in->c), is_signed);
}

static uint64_t insert_field(const Scalars *in) {
    uint64_t start = field_bound(in, in->c);
    if (start >= 64) return in->b;
    uint64_t field = low_bits(field_bound(in, in->d)) << start;
    return (in->b & ~field) | (in->a << start & field);
}

/* Mode 0 is .clamp and mode 1 is .wrap. */
static uint64_t bit_count(const Scalars *in, uint64_t count) {
    return in->op->mode ? count % 32 : count < 32 ? count : 32;
}

static uint64_t extend_from(const Scalars *in) {
    return extend_field(in->a, bit_count(in, in->b), in->op->type == PTX_S32);
}

static uint64_t bit_mask(const Scalars *in) {
    return low_bits(bit_count(in, in->b)) << bit_count(in, in->a);
}

/* Each nibble of `selector` picks a byte, or with its top bit that byte's sign. */
static uint64_t pick_bytes(const Scalars *in, uint64_t selector) {
    uint64_t bytes = funnel((uint32_t)in->a, (uint32_t)in->b), result = 0;
    for (unsigned index = 0; index < 4; index++, selector >>= 4) {
        uint64_t byte = bytes >> (selector & 7) * 8 & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << index * 8;
    }
    return result;
}

static uint64_t permute(const Scalars *in) {
    return pick_bytes(in, in->c);
}

#define PERMUTE_MODES "f4e b4e rc8 ecl ecr rc16"
static uint64_t permute_by_mode(const Scalars *in) {
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
    return pick_bytes(in, selectors[in->op->mode][in->c & 3]);
}

static uint64_t look_up_table(const Scalars *in) {
    uint64_t result = 0;
    EACH_BIT(row, (uint32_t)in->d & 0xff)
        result |=
            (row & 4 ? in->a : ~in->a) & (row & 2 ? in->b : ~in->b) & (row & 1 ? in->c : ~in->c);
    return result;
}

static uint64_t nonzero_with(const Scalars *in) {
    return in->op->mode ? in->a || in->b : in->a && in->b;
}

/* lop3.and and lop3.or also say whether the result is not zero. */
static void decode_lop3_with_predicate(Decoder *decoder) {
    const PtxOperand *results[2];
    operand_split(operand_at(decoder, 0), results);
    Slot slots[5] = {operand_write(decoder, results[0], PTX_B32)};
    for (size_t index = 1; index < COUNT_OF(slots); index++)
        slots[index] = operand_read(decoder, operand_at(decoder, index), PTX_B32);
    emit_scalar(decoder, look_up_table, slots, COUNT_OF(slots));
    Slot other = operand_read(decoder, operand_at(decoder, 5), PTX_PRED);
    Slot predicate = operand_write(decoder, results[1], PTX_PRED);
    emit_scalar(decoder, nonzero_with, SLOT_LIST(predicate, slots[0], other));
}

#define SHORT (T(B16) | T(B32))
#define WIDE (T(B32) | T(B64))
#define NUMBER (T(U32) | T(S32) | T(U64) | T(S64))
#define BY_WIDTH(name, operands)                                                                   \
    {#name, SHORT, operands, .rows = VARIANTS(name##_32)},                                         \
        {#name, T(B64), operands, .rows = VARIANTS(name##_64)}, {                                  \
#name, T(PRED), operands, .rows = VARIANTS(name##_predicate)                               \
    }

const Form bits_forms[] = {
    BY_WIDTH(and, "ttt"),
    BY_WIDTH(or, "ttt"),
    BY_WIDTH(xor, "ttt"),
    BY_WIDTH(not, "tt"),
    {"shl", SHORT, "ttu", .rows = VARIANTS(shl_32)},
    {"shl", T(B64), "ttu", .rows = VARIANTS(shl_64)},
    {"shr", SHORT | T(U16) | T(U32), "txu", .rows = VARIANTS(shr_u32)},
    {"shr", T(S16) | T(S32), "txu", .rows = VARIANTS(shr_s32)},
    {"shr", T(B64) | T(U64), "ttu", .rows = VARIANTS(shr_u64)},
    {"shr", T(S64), "ttu", .rows = VARIANTS(shr_s64)},
    {"shf", T(B32), "tttu", "wrap", "l", .rows = VARIANTS(left_wrap)},
    {"shf", T(B32), "tttu", "clamp", "l", .rows = VARIANTS(left_clamp)},
    {"shf", T(B32), "tttu", "wrap", "r", .rows = VARIANTS(right_wrap)},
    {"shf", T(B32), "tttu", "clamp", "r", .rows = VARIANTS(right_clamp)},
    {"cnot", T_BITS, "tt", .scalar = logical_not},
    {"popc", T(B32), "ut", .rows = VARIANTS(population_32)},
    {"popc", T(B64), "ut", .scalar = population},
    {"clz", WIDE, "ut", .scalar = leading_zeros},
    {"bfind", NUMBER, "ut", .scalar = find_highest},
    {"bfind", NUMBER, "ut", "shiftamt", .scalar = find_shift},
    {"fns", T(B32), "tttt", .scalar = find_nth},
    {"brev", WIDE, "tt", .scalar = reverse},
    {"bfe", NUMBER, "ttuu", .scalar = extract_field},
    {"bfi", WIDE, "tttuu", .scalar = insert_field},
    {"szext", T(U32) | T(S32), "ttu", "clamp wrap", .scalar = extend_from},
    {"bmsk", T(B32), "ttt", "clamp wrap", .scalar = bit_mask},
    {"prmt", T(B32), "tttt", .scalar = permute},
    {"prmt", T(B32), "tttt", PERMUTE_MODES, .scalar = permute_by_mode},
    {"lop3", T(B32), "ttttt", .scalar = look_up_table},
    {"lop3", T(B32), "......", "and or", .decode = decode_lop3_with_predicate},
    {0},
};
