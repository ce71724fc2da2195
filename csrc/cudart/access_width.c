/* Reads an instruction's prefixes and opcode, as chapter 2 of Intel's manual lays them out. */
#include "cudart/access_width.h"

#include <stdbool.h>

#ifdef __x86_64__
/* Numbered as the prefix's field in a VEX encoding. */
typedef enum { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 } Prefix;

static size_t of_vector_move(uint8_t opcode, Prefix prefix, size_t vector) {
    switch (opcode) {
    case 0x10: /* movups, movupd, movss and movsd */
    case 0x11: return prefix == PREFIX_F3 ? 4 : prefix == PREFIX_F2 ? 8 : vector;
    case 0x28: /* movaps and movapd */
    case 0x29: return vector;
    case 0x6f: /* movdqa and movdqu */
    case 0x7f: return prefix == PREFIX_NONE ? 8 : vector;
    default: return 1;
    }
}

static size_t of_legacy(const uint8_t *at) {
    Prefix prefix = *at == 0x66   ? PREFIX_66
                    : *at == 0xf3 ? PREFIX_F3
                    : *at == 0xf2 ? PREFIX_F2
                                  : PREFIX_NONE;
    at += prefix != PREFIX_NONE;
    bool has_rex = *at >> 4 == 4, is_wide = has_rex && *at & 8;
    at += has_rex;
    if (*at == 0x0f) return of_vector_move(at[1], prefix, 16);
    if (*at != 0x89 && *at != 0x8b && *at != 0xc7) return 1; /* mov */
    return is_wide ? 8 : prefix == PREFIX_66 ? 2 : 4;
}

size_t access_width(const uint8_t *at) {
    if (*at == 0xc5) return of_vector_move(at[2], at[1] & 3, at[1] & 4 ? 32 : 16);
    if (*at == 0xc4 && (at[1] & 31) == 1)
        return of_vector_move(at[3], at[2] & 3, at[2] & 4 ? 32 : 16);
    if (*at == 0x62 && (at[1] & 7) == 1 && !(at[3] & 7)) /* with no mask */
        return of_vector_move(at[4], at[2] & 3, (size_t)16 << (at[3] >> 5 & 3));
    return of_legacy(at);
}
#else
size_t access_width(const uint8_t *instruction) {
    (void)instruction;
    return 1;
}
#endif
