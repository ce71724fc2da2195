/* Integer arithmetic. Where only a result's low bits matter, 16-bit types use the 32-bit code. */
#include "cpu/decoder.h"

/* PTX leaves division by zero open; these give what a GPU does. */
#define DIVISION(bits)                                                                             \
    BINARY(div_u##bits, uint##bits##_t, uint##bits##_t, uint##bits##_t, b ? a / b : ~b)            \
    BINARY(rem_u##bits, uint##bits##_t, uint##bits##_t, uint##bits##_t, b ? a % b : ~b)            \
    BINARY(div_s##bits, uint##bits##_t, int##bits##_t, int##bits##_t,                              \
           b == -1 ? -(uint##bits##_t)a : (uint##bits##_t)(b ? a / b : -1))                        \
    BINARY(rem_s##bits, int##bits##_t, int##bits##_t, int##bits##_t, b == -1 ? 0 : b ? a % b : -1)

#define ARITHMETIC(bits, Unsigned, Signed)                                                         \
    BINARY(add_##bits, Unsigned, Unsigned, Unsigned, a + b)                                        \
    BINARY(sub_##bits, Unsigned, Unsigned, Unsigned, a - b)                                        \
    BINARY(mul_##bits, Unsigned, Unsigned, Unsigned, (a * b))                                      \
    TERNARY(mad_##bits, Unsigned, Unsigned, (a * b) + c)                                           \
    UNARY(neg_##bits, Unsigned, Unsigned, -a)                                                      \
    UNARY(abs_##bits, Unsigned, Unsigned, (Signed)a < 0 ? -a : a)                                  \
    BINARY(min_u##bits, Unsigned, Unsigned, Unsigned, a < b ? a : b)                               \
    BINARY(max_u##bits, Unsigned, Unsigned, Unsigned, a > b ? a : b)                               \
    BINARY(min_s##bits, Signed, Signed, Signed, a < b ? a : b)                                     \
    BINARY(max_s##bits, Signed, Signed, Signed, a > b ? a : b)                                     \
    DIVISION(bits)

ARITHMETIC(32, uint32_t, int32_t)
ARITHMETIC(64, uint64_t, int64_t)
BINARY(mul_wide_u32, uint64_t, uint32_t, uint32_t, ((uint64_t)a * b))
BINARY(mul_wide_s32, int64_t, int32_t, int32_t, ((int64_t)a * b))
TERNARY(mad_wide_u32, uint64_t, uint32_t, ((uint64_t)a * b) + c)
TERNARY(mad_wide_s32, uint64_t, int32_t, (uint64_t)((int64_t)a *b) + c)
BINARY(mul_high_u32, uint32_t, uint32_t, uint32_t, ((uint64_t)a * b) >> 32)
BINARY(mul_high_s32, int32_t, int32_t, int32_t, ((int64_t)a * b) >> 32)

static uint64_t clamp_s32(int64_t value) {
    return (uint64_t)(value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value);
}

static uint64_t add_saturated(const Scalars *in) {
    return clamp_s32((int64_t)(int32_t)in->a + (int32_t)in->b);
}

static uint64_t sub_saturated(const Scalars *in) {
    return clamp_s32((int64_t)(int32_t)in->a - (int32_t)in->b);
}

static uint64_t accumulate(const Scalars *in, uint64_t product) {
    return in->op->saturate ? clamp_s32((int64_t)(int32_t)product + (int32_t)in->c)
                            : product + in->c;
}

/* The upper half of a product, plus `c`, which is 0 for mul. */
static uint64_t mad_high(const Scalars *in) {
    PtxType type = in->op->type;
    uint64_t a = extend(in->a, type), b = extend(in->b, type);
    __uint128_t product = type_in(type, T_SIGNED)
                              ? (__uint128_t)((__int128_t)(int64_t)a * (int64_t)b)
                              : (__uint128_t)a * b;
    return accumulate(in, (uint64_t)(product >> type_bits(type)));
}

/* Mode 0 takes the low 32 bits of the 48-bit product, and mode 1 the high 32. */
static uint64_t mad_24(const Scalars *in) {
    uint64_t a = extend(in->a << 8, in->op->type), b = extend(in->b << 8, in->op->type);
    return accumulate(in, a * b >> (in->op->mode ? 32 : 16));
}

static uint64_t absolute_difference(const Scalars *in) {
    PtxType type = in->op->type;
    uint64_t a = extend(in->a, type), b = extend(in->b, type);
    bool less = type_in(type, T_SIGNED) ? (int64_t)a < (int64_t)b : a < b;
    return in->c + (less ? b - a : a - b);
}

/* Of each byte, or each half, of two unsigned words; or with .add, all of those and c summed. */
static uint64_t packed_difference(const Scalars *in) {
    const PtxStatement *statement = in->op->statement;
    unsigned bits = statement->opcode == PTX_OP_VABSDIFF4 ? 8 : 16, mask = (1u << bits) - 1;
    uint32_t packed = 0, sum = (uint32_t)in->c;
    for (unsigned at = 0; at < 32; at += bits) {
        uint32_t difference = (uint32_t)abs((int)(in->a >> at & mask) - (int)(in->b >> at & mask));
        packed |= difference << at;
        sum += difference;
    }
    return statement->modifiers.count > 3 ? sum : packed;
}

/* `count` parts of `a`, each times a byte of `b` from `first_byte` on. */
static uint64_t dot_product(const Scalars *in, unsigned count, unsigned first_byte) {
    static const PtxType parts[2][2] = {{PTX_U16, PTX_S16}, {PTX_U8, PTX_S8}};
    PtxType a_type = parts[count == 4][in->op->type == PTX_S32];
    PtxType b_type = parts[1][in->op->source_type == PTX_S32];
    uint64_t sum = in->c;
    for (unsigned index = 0; index < count; index++)
        sum += extend(in->a >> index * 32 / count, a_type) *
               extend(in->b >> (first_byte + index) * 8, b_type);
    return sum;
}

static uint64_t dot_4(const Scalars *in) {
    return dot_product(in, 4, 0);
}

static uint64_t dot_2(const Scalars *in) {
    return dot_product(in, 2, 2u * in->op->mode);
}

static uint64_t carried_sum(const Scalars *in) {
    return in->a + in->b + (in->c & 1);
}

static uint64_t carry_out(const Scalars *in) {
    return (uint64_t)(((__uint128_t)in->a + in->b + (in->c & 1)) >> type_bits(in->op->type));
}

/* add.cc, addc, sub.cc, subc, mad.cc and madc. As in the hardware, a subtraction adds the
 * complement, so its flag is set when nothing was borrowed. */
static void decode_with_carry(Decoder *decoder) {
    PtxType type = decoder->base.type;
    const char *name = decoder->form->name;
    bool subtracts = *name == 's', takes_carry = name[3] == 'c';
    Slot a = operand_read(decoder, operand_at(decoder, 1), type);
    Slot b = operand_read(decoder, operand_at(decoder, 2), type);
    if (*name == 'm') {
        a = form_apply(decoder, decoder->base.mode ? "mul.hi" : "mul.lo", type, a, b);
        b = operand_read(decoder, operand_at(decoder, 3), type);
    }
    if (subtracts)
        b = form_apply(decoder, "not", row_kind(type) == ROW_64 ? PTX_B64 : PTX_B32, b, 0);
    if (!decoder->carry) decoder->carry = operand_new_register(decoder, ROW_32);
    Slot carry = takes_carry ? decoder->carry : operand_literal(decoder, ROW_32, subtracts);
    Slot sum = operand_temporary(decoder, row_kind(type));
    emit_scalar(decoder, carried_sum, SLOT_LIST(sum, a, b, carry));
    if (form_has(decoder, "cc"))
        emit_scalar(decoder, carry_out, SLOT_LIST(decoder->carry, a, b, carry));
    move_copy(decoder, operand_write(decoder, operand_at(decoder, 0), type), sum);
}

#define U_SHORT (T(U16) | T(U32))
#define S_SHORT (T(S16) | T(S32))
#define SHORT (U_SHORT | S_SHORT)
#define WORD (T(U32) | T(S32))
#define LONG (T(U64) | T(S64))

/* One form for each signedness and kind of row. */
#define BY_SIGN(name)                                                                              \
    {#name, U_SHORT, "txx", .rows = VARIANTS(name##_u32)},                                         \
        {#name, S_SHORT, "txx", .rows = VARIANTS(name##_s32)},                                     \
        {#name, T(U64), "ttt", .rows = VARIANTS(name##_u64)}, {                                    \
#name, T(S64), "ttt", .rows = VARIANTS(name##_s64)                                         \
    }

const Form integer_forms[] = {
    {"add", SHORT, "ttt", .rows = VARIANTS(add_32)},
    {"add", LONG, "ttt", .rows = VARIANTS(add_64)},
    {"add", T(S32), "ttt", "sat", .scalar = add_saturated},
    {"sub", SHORT, "ttt", .rows = VARIANTS(sub_32)},
    {"sub", LONG, "ttt", .rows = VARIANTS(sub_64)},
    {"sub", T(S32), "ttt", "sat", .scalar = sub_saturated},
    {"mul", SHORT, "ttt", "lo", .rows = VARIANTS(mul_32)},
    {"mul", LONG, "ttt", "lo", .rows = VARIANTS(mul_64)},
    {"mul", T(U32), "wtt", "wide", .rows = VARIANTS(mul_wide_u32)},
    {"mul", T(S32), "wtt", "wide", .rows = VARIANTS(mul_wide_s32)},
    {"mul", T(U16) | T(S16), "wxx", "wide", .rows = VARIANTS(mul_32)},
    {"mul", T(U32), "ttt", "hi", .rows = VARIANTS(mul_high_u32)},
    {"mul", T(S32), "ttt", "hi", .rows = VARIANTS(mul_high_s32)},
    {"mul", SHORT | LONG, "ttt", "hi", .scalar = mad_high},
    {"mad", SHORT, "tttt", "lo", .rows = VARIANTS(mad_32)},
    {"mad", LONG, "tttt", "lo", .rows = VARIANTS(mad_64)},
    {"mad", T(U32), "wttw", "wide", .rows = VARIANTS(mad_wide_u32)},
    {"mad", T(S32), "wttw", "wide", .rows = VARIANTS(mad_wide_s32)},
    {"mad", T(U16) | T(S16), "wxxw", "wide", .rows = VARIANTS(mad_32)},
    {"mad", T(S32), "tttt", "hi", "sat", .scalar = mad_high},
    {"mad", SHORT | LONG, "tttt", "hi", .scalar = mad_high},
    {"mul24", WORD, "ttt", "lo hi", .scalar = mad_24},
    {"mad24", WORD, "tttt", "lo hi", "sat", .scalar = mad_24},
    {"sad", SHORT | LONG, "tttt", .scalar = absolute_difference},
    {"neg", S_SHORT, "tt", .rows = VARIANTS(neg_32)},
    {"neg", T(S64), "tt", .rows = VARIANTS(neg_64)},
    {"abs", S_SHORT, "tx", .rows = VARIANTS(abs_32)},
    {"abs", T(S64), "tt", .rows = VARIANTS(abs_64)},
    BY_SIGN(min),
    BY_SIGN(max),
    BY_SIGN(div),
    BY_SIGN(rem),
    {"vabsdiff2", T(U32), "tttt", "u32", "add", T(U32), .scalar = packed_difference},
    {"vabsdiff4", T(U32), "tttt", "u32", "add", T(U32), .scalar = packed_difference},
    {"dp4a", WORD, "tttt", .source_types = WORD, .scalar = dot_4},
    {"dp2a", WORD, "tttt", "lo hi", .source_types = WORD, .scalar = dot_2},
    {"add", WORD | LONG, "...", "cc", .decode = decode_with_carry},
    {"sub", WORD | LONG, "...", "cc", .decode = decode_with_carry},
    {"addc", WORD | LONG, "...", NULL, "cc", .decode = decode_with_carry},
    {"subc", WORD | LONG, "...", NULL, "cc", .decode = decode_with_carry},
    {"mad", WORD | LONG, "....", "lo hi", "cc", .decode = decode_with_carry},
    {"madc", WORD | LONG, "....", "lo hi", "cc", .decode = decode_with_carry},
    {0},
};
