/* Moving values between rows: mov, selp, changes of width, and conversions of addresses. */
#include <stdio.h>

#include "cpu/decoder.h"

UNARY(copy_32, uint32_t, uint32_t, a)
UNARY(copy_64, uint64_t, uint64_t, a)
UNARY(narrow_64, uint32_t, uint64_t, a)
UNARY(widen_u32, uint64_t, uint32_t, a)
UNARY(widen_s32, int64_t, int32_t, a)
UNARY(extend_u8, uint32_t, uint32_t, (uint8_t)a)
UNARY(extend_s8, int32_t, uint32_t, (int32_t)(a << 24) >> 24)
UNARY(extend_u16, uint32_t, uint32_t, (uint16_t)a)
UNARY(extend_s16, int32_t, uint32_t, (int32_t)(a << 16) >> 16)
DEFINE_ROW_FUNCTION(copy_predicate, *(Lanes *)result = *(const Lanes *)row_a;)

#define BROADCAST(name, Result, Value)                                                             \
    DEFINE_ROW_FUNCTION(name, Value value = *(const Value *)row_a;                                 \
                        EACH_LANE(lane) LANE_OF(Result, result) = value;)
BROADCAST(broadcast_8, uint32_t, uint8_t)
BROADCAST(broadcast_16, uint32_t, uint16_t)
BROADCAST(broadcast_32, uint32_t, uint32_t)
BROADCAST(broadcast_64, uint64_t, uint64_t)

#define SELECT(name, Type)                                                                         \
    DEFINE_ROW_FUNCTION(                                                                           \
        name, static const Type bits[] = LANE_BITS; Type chosen = *(const Lanes *)row_c;           \
        EACH_LANE(lane) {                                                                          \
            Type a = LANE_OF(const Type, row_a);                                                   \
            Type b = LANE_OF(const Type, row_b);                                                   \
            LANE_OF(Type, result) = chosen & bits[lane] ? a : b;                                   \
        })
SELECT(select_32, uint32_t)
SELECT(select_64, uint64_t)
DEFINE_ROW_FUNCTION(select_predicate, Lanes chosen = *(const Lanes *)row_c;
                    *(Lanes *)result = (*(const Lanes *)row_a & chosen) |
                                       (*(const Lanes *)row_b & ~chosen);)

typedef RowFunction *const Variants[VECTOR_VARIANTS];

RowFunction *move_select_function(const Decoder *decoder, RowKind kind) {
    static Variants selects[] = {VARIANTS(select_32), VARIANTS(select_64),
                                 VARIANTS(select_predicate)};
    return selects[kind][decoder->variant];
}

static Variants copies[] = {VARIANTS(copy_32), VARIANTS(copy_64), VARIANTS(copy_predicate)};

void move_copy(Decoder *decoder, Slot to, Slot from) {
    EMIT_ROWS(decoder, copies[slot_kind(to)], to, from);
}

bool move_is_copy(const Decoder *decoder, const Op *op) {
    return !op->run && op->rows == copies[slot_kind(op->slots[0])][decoder->variant];
}

void move_broadcast(Decoder *decoder, Slot to, Bank bank, size_t offset, size_t size) {
    static Variants broadcasts[] = {VARIANTS(broadcast_8), VARIANTS(broadcast_16),
                                    VARIANTS(broadcast_32), VARIANTS(broadcast_64)};
    EMIT_ROWS(decoder, broadcasts[__builtin_ctzll(size)], to, slot_make(bank, ROW_32, offset));
}

static Variants narrow = VARIANTS(narrow_64), widen[] = {VARIANTS(widen_u32), VARIANTS(widen_s32)};
static Variants extensions[][2] = {{VARIANTS(extend_u8), VARIANTS(extend_s8)},
                                   {VARIANTS(extend_u16), VARIANTS(extend_s16)}};

bool move_only_resizes(const Op *op) {
    int variant = vector_variant();
    bool found = op->rows == narrow[variant];
    for (unsigned i = 0; i < 2; i++)
        found |= op->rows == copies[i][variant] || op->rows == widen[i][variant] ||
                 op->rows == extensions[0][i][variant] || op->rows == extensions[1][i][variant];
    return found;
}

/* Goes by the kinds of the two rows, so that it is safe whatever `type` says. */
void move_resize(Decoder *decoder, Slot to, Slot from, PtxType type) {
    size_t size = ptx_type_size(type);
    bool is_signed = type_in(type, T_SIGNED), to_wide = slot_kind(to) == ROW_64;
    if (decoder->failed) return;
    if (slot_kind(from) == ROW_64 && size < 8 && (to_wide || size < 4))
        from = move_resized(decoder, ROW_32, from, PTX_B64);
    if (size < 4 && to_wide)
        EMIT_ROWS(decoder, widen[is_signed], to, move_resized(decoder, ROW_32, from, type));
    else if (size < 4)
        EMIT_ROWS(decoder, extensions[size - 1][is_signed], to, from);
    else if (slot_kind(from) == slot_kind(to))
        move_copy(decoder, to, from);
    else
        EMIT_ROWS(decoder, to_wide ? widen[is_signed] : narrow, to, from);
}

Slot move_resized(Decoder *decoder, RowKind kind, Slot from, PtxType type) {
    if (slot_kind(from) == kind && ptx_type_size(type) >= (kind == ROW_64 ? 8 : 4)) return from;
    Slot to = operand_temporary(decoder, kind);
    move_resize(decoder, to, from, type);
    return to;
}

static PtxType bits_type(size_t size) {
    return size == 1 ? PTX_B8 : size == 2 ? PTX_B16 : size == 4 ? PTX_B32 : PTX_B64;
}

/* Joins `count` operands, lowest first, into `to`, a value of `type`. */
static void pack(Decoder *decoder, Slot to, PtxType type, const PtxOperand *parts, size_t count) {
    PtxType part_type = bits_type(ptx_type_size(type) / count);
    Slot whole = 0;
    for (size_t index = 0; index < count; index++) {
        Slot part = operand_read(decoder, &parts[index], part_type);
        part = move_resized(decoder, row_kind(type), part, part_type);
        Slot shift = operand_literal(decoder, ROW_32, index * type_bits(part_type));
        whole = index ? form_apply(decoder, "or", type, whole,
                                   form_apply(decoder, "shl", type, part, shift))
                      : part;
    }
    move_copy(decoder, to, whole);
}

static void unpack(Decoder *decoder, const PtxOperand *parts, size_t count, Slot from,
                   PtxType type) {
    PtxType part_type = bits_type(ptx_type_size(type) / count);
    for (size_t index = 0; index < count; index++) {
        Slot shift = operand_literal(decoder, ROW_32, index * type_bits(part_type));
        Slot part = index ? form_apply(decoder, "shr", type, from, shift) : from;
        move_resize(decoder, operand_write(decoder, &parts[index], part_type), part,
                    slot_kind(from) == ROW_64 ? PTX_B64 : PTX_B32);
    }
}

/* The parts of `operand` if the instruction's type splits into that many, else NULL. */
static const PtxOperand *packed_parts(Decoder *decoder, const PtxOperand *operand, size_t *count) {
    PtxType type = decoder->base.type;
    *count = operand->parts.count;
    if ((*count == 2 || *count == 4) && *count <= ptx_type_size(type) &&
        type_in(type, T_BITS | T(B128)))
        return operand->parts.items;
    decode_invalid(decoder, "mov packs two or four parts into one value of a bit type");
    return NULL;
}

static void decode_mov_128(Decoder *decoder) {
    const PtxOperand *to = operand_at(decoder, 0), *from = operand_at(decoder, 1), *parts = NULL;
    Slot targets[2] = {0}, sources[2] = {0};
    size_t count = 0;
    if (to->kind == PTX_VECTOR)
        parts = packed_parts(decoder, to, &count);
    else
        operand_halves(decoder, to, targets);
    if (from->kind == PTX_VECTOR && to->kind != PTX_VECTOR)
        parts = packed_parts(decoder, from, &count);
    else
        operand_halves(decoder, from, sources);
    for (size_t half = 0; half < 2 && !decoder->failed; half++) {
        if (!parts)
            move_copy(decoder, targets[half], sources[half]);
        else if (to->kind == PTX_VECTOR)
            unpack(decoder, parts + half * count / 2, count / 2, sources[half], PTX_B64);
        else
            pack(decoder, targets[half], PTX_B64, parts + half * count / 2, count / 2);
    }
}

/* The source may be a special register with four parts, such as %tid. */
static Slot read_element(Decoder *decoder, const PtxOperand *vector, unsigned index) {
    if (vector->kind == PTX_NAME) {
        char name[32];
        snprintf(name, sizeof name, "%.20s.%c", vector->name, "xyzw"[index]);
        return operand_read(decoder, &(PtxOperand){PTX_NAME, .name = name}, decoder->base.type);
    }
    const PtxOperand *elements = operand_elements(decoder, vector, decoder->vector);
    return elements ? operand_read(decoder, &elements[index], decoder->base.type) : 0;
}

/* All are read before any is written. */
static void decode_mov_vector(Decoder *decoder) {
    PtxType type = decoder->base.type;
    const PtxOperand *to = operand_elements(decoder, operand_at(decoder, 0), decoder->vector);

    Slot values[4] = {0};
    if (!to) return;
    for (unsigned index = 0; index < decoder->vector; index++) {
        values[index] = operand_temporary(decoder, row_kind(type));
        move_copy(decoder, values[index], read_element(decoder, operand_at(decoder, 1), index));
    }
    for (unsigned index = 0; index < decoder->vector; index++)
        move_copy(decoder, operand_write(decoder, &to[index], type), values[index]);
}

static const PtxOperand *unwrapped(const PtxOperand *operand) {
    return operand->kind == PTX_VECTOR && operand->parts.count == 1 ? operand->parts.items
                                                                    : operand;
}

static void decode_mov(Decoder *decoder) {
    const PtxOperand *to = unwrapped(operand_at(decoder, 0)), *parts;
    const PtxOperand *from = unwrapped(operand_at(decoder, 1));
    PtxType type = decoder->base.type, row_type = row_kind(type) == ROW_64 ? PTX_B64 : PTX_B32;
    size_t count;
    if (to->kind == PTX_VECTOR) {
        Slot whole = operand_read(decoder, from, type);
        if ((parts = packed_parts(decoder, to, &count)))
            unpack(decoder, parts, count, whole, type == PTX_B16 ? type : row_type);
        return;
    }
    Slot target = operand_write(decoder, to, type);
    if (from->kind != PTX_VECTOR)
        move_copy(decoder, target, operand_read(decoder, from, type));
    else if ((parts = packed_parts(decoder, from, &count)))
        pack(decoder, target, type, parts, count);
}

static void decode_cvta(Decoder *decoder) {
    const PtxOperand *from = operand_at(decoder, 1);
    PtxSpace space = decoder->base.space;
    if (from->kind == PTX_VARIABLE && space == PTX_PARAM)
        space = variable_place(decoder, from->variable).space;
    Address window = variable_window(decoder, space);
    Slot to = operand_write(decoder, operand_at(decoder, 0), PTX_U64);
    Slot address = operand_read(decoder, from, PTX_U64);
    if (window)
        address = form_apply(decoder, form_has(decoder, "to") ? "sub" : "add", PTX_U64, address,
                             operand_literal(decoder, ROW_64, window));
    move_copy(decoder, to, address);
}

DEFINE_ROW_FUNCTION(in_window, static const uint64_t bits[] = LANE_BITS; uint64_t found = 0;
                    uint64_t start = *(const uint64_t *)row_b, size = *(const uint64_t *)row_c;
                    EACH_LANE(lane) found |=
                    bits[lane] & -(uint64_t)(LANE_OF(const uint64_t, row_a) - start < size);
                    *(Lanes *)result = (Lanes)found;)

static Slot emit_in_range(Decoder *decoder, Slot address, Address start, uint64_t size) {
    static Variants test = VARIANTS(in_window);
    Slot inside = operand_temporary(decoder, ROW_PREDICATE);
    EMIT_ROWS(decoder, test, inside, address, operand_literal(decoder, ROW_64, start),
              operand_literal(decoder, ROW_64, size));
    return inside;
}

/* A replay has constants of its own, and may also be handed the address of the CPU device's. */
static Slot emit_in_window(Decoder *decoder, Slot address, PtxSpace space) {
    if (space != PTX_CONST)
        return emit_in_range(decoder, address, variable_window(decoder, space), CPU_WINDOW_BYTES);
    Address zone = ZONE_CONSTANTS * MEMORY_ZONE_BYTES;
    Slot inside = emit_in_range(decoder, address, CPU_GLOBAL_WINDOW + zone, MEMORY_ZONE_BYTES);
    if (!module_is_replayed(decoder->module)) return inside;
    Slot in_own = emit_in_range(decoder, address, CPU_REPLAY_WINDOW + zone, MEMORY_ZONE_BYTES);
    return form_apply(decoder, "or", PTX_PRED, inside, in_own);
}

/* As the manual has it, the global window holds the constants and the kernel's parameters. */
static void decode_isspacep(Decoder *decoder) {
    PtxSpace space = decoder->base.space;
    Slot address = operand_read(decoder, operand_at(decoder, 1), PTX_U64);
    Slot inside = emit_in_window(decoder, address, space == PTX_GLOBAL ? PTX_SHARED : space);
    if (space == PTX_GLOBAL) {
        Slot local = emit_in_window(decoder, address, PTX_LOCAL);
        inside = form_apply(decoder, "not", PTX_PRED,
                            form_apply(decoder, "or", PTX_PRED, inside, local), 0);
    }
    move_copy(decoder, operand_write(decoder, operand_at(decoder, 0), PTX_PRED), inside);
}

#define SPACES "global shared shared::cta local const param param::entry"

const Form move_forms[] = {
    {"mov", T_VALUE | T_HALF | T(PRED), "..", .decode = decode_mov},
    {"mov", T(B128), "..", .decode = decode_mov_128},
    {"mov", T_VALUE, "..", "v2 v4", .decode = decode_mov_vector},
    {"selp", T_16 | T_32 | T(F32), "tttp", .rows = VARIANTS(select_32)},
    {"selp", T_64 | T(F64), "tttp", .rows = VARIANTS(select_64)},
    {"cvta", T(U64), "..", SPACES, "to", .decode = decode_cvta},
    {"isspacep", 0, "..", SPACES, .decode = decode_isspacep},
    {0},
};
