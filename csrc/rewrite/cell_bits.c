/* Arithmetic on cells, for the shadow and the tracks alike. layout.h says what a cell is. */
#include "rewrite/emission.h"

uint32_t cell_bits_of(uint32_t bytes) {
    bytes = (bytes | bytes << 8) & 0x00ff00ff;
    return (bytes | bytes << 4) & 0x0f0f0f0f;
}

const char *cell_bits_address(Function *function, const char *cells, const char *address,
                              uint32_t bits) {
    const char *word = emit_value(function, bits, "shr.u", "%s, 2", address);
    return emit_value(function, bits, "add.s", "%s, %s", cells, word);
}

const char *cell_bits_low(Function *function, const char *address, uint32_t bits, int mask) {
    if (bits == 64) address = emit_value(function, 32, "cvt.u32.u64", "%s", address);
    return emit_value(function, 32, "and.b", "%s, %d", address, mask);
}

const char *cell_bits_at(Function *function, const char *address, uint32_t bits, uint32_t pattern) {
    const char *byte = cell_bits_low(function, address, bits, 15);
    const char *shift = emit_value(function, 32, "add.s", "%s, %s", byte,
                                   emit_value(function, 32, "and.b", "%s, 12", byte));
    return emit_value(function, 32, "shl.b", "%u, %s", pattern, shift);
}
