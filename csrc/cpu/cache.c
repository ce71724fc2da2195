/* Advice to caches. Memory here has none, so these only check their operands.
 *
 * A policy is opaque, and all are 0 here. discard leaves bytes undefined, which they may as well be
 * with the values that they had. */
#include "cpu/decoder.h"

static void decode_prefetch(Decoder *decoder) {
    (void)decoder;
}

static void decode_line(Decoder *decoder) {
    enum { LINE_BYTES = 128 };
    const PtxOperand *size = operand_at(decoder, 1);
    load_place(decoder, operand_at(decoder, 0));
    if (size->kind != PTX_INTEGER || size->value != LINE_BYTES)
        decode_invalid(decoder, "this instruction takes a size of %d", LINE_BYTES);
}

/* The operands from `first` on are of `type`. */
static void emit_policy(Decoder *decoder, size_t first, PtxType type) {
    for (size_t index = first; index < decoder->statement->operands.count; index++)
        operand_read(decoder, operand_at(decoder, index), type);
    move_copy(decoder, operand_write(decoder, operand_at(decoder, 0), PTX_B64),
              operand_literal(decoder, ROW_64, 0));
}

static void decode_fraction(Decoder *decoder) {
    emit_policy(decoder, 1, PTX_F32);
}

static void decode_range(Decoder *decoder) {
    load_place(decoder, operand_at(decoder, 1));
    emit_policy(decoder, 2, PTX_U32);
}

static void decode_property(Decoder *decoder) {
    emit_policy(decoder, 1, PTX_B64);
}

#define PRIORITIES "L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged"

const Form cache_forms[] = {
    {"prefetch", 0, ".", NULL, "global local L1 L2 L2::*", .decode = decode_prefetch},
    {"prefetchu", 0, ".", "L1", .decode = decode_prefetch},
    {"applypriority", 0, "..", "L2::evict_normal", "global", .decode = decode_line},
    {"discard", 0, "..", "L2", "global", .decode = decode_line},
    {"createpolicy", T(B64), ".?", "fractional", PRIORITIES, .decode = decode_fraction},
    {"createpolicy", T(B64), "....", "range", "global " PRIORITIES, .decode = decode_range},
    {"createpolicy", T(B64), "..", "cvt", "L2", .decode = decode_property},
    {0},
};
