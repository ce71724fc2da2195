/* Marking the cells of stores that are smaller than a cell. That takes an atomic, and atomics on
 * one word take turns. But neighbouring lanes mostly store neighbouring bytes, so they find the
 * runs that they make together, and one lane marks each aligned 16 bytes of a run. */
#include "rewrite/emission.h"

/* What the next lane has in a register; anything, if that lane is not there. */
static const char *from_next_lane(Function *function, const char *value, uint32_t bits,
                                  const char *active) {
    if (bits == 32)
        return emit_value(function, 32, "shfl.sync.down.b", "%s, 1, 31, %s", value, active);
    const char *low = emit_temporary(function, 32), *high = emit_temporary(function, 32);
    emit(function, "mov.b64 {%s, %s}, %s", low, high, value);
    low = from_next_lane(function, low, 32, active);
    return emit_value(function, 64, "mov.b", "{%s, %s}", low,
                      from_next_lane(function, high, 32, active));
}

/* Two objects may abut, so lanes compare where their bytes are in the shadow. */
static const char *place_of(Function *function, ByteMarks marks) {
    if (marks.bits == 32) return marks.address;
    if (marks.is_near) return emit_value(function, 32, "cvt.u32.u64", "%s", marks.address);
    return emit_value(function, 64, "add.s", "%s, %s", marks.address,
                      emit_value(function, 64, "shl.b", "%s, 2", marks.cells));
}

/* A bit for each lane whose bytes go on in the next. */
static const char *find_links(Function *function, ByteMarks marks, const char *active) {
    uint32_t bits = marks.is_near ? 32 : marks.bits;
    const char *place = place_of(function, marks);
    const char *next = from_next_lane(function, place, bits, active);
    const char *goes_on =
        emit_value(function, 1, bits == 32 ? "setp.eq.u32" : "setp.eq.u64", "%s, %s", next,
                   emit_plus(function, bits, place, marks.length));
    const char *links = emit_value(function, 32, "vote.sync.ballot.b", "%s, %s", goes_on, active);
    return emit_value(function, 32, "and.b", "%s, %s", links,
                      emit_value(function, 32, "shr.u", "%s, 1", active));
}

/* A bit for each byte from the lane's first to the end of its run, as far as 32. */
static const char *bytes_ahead(Function *function, const char *links, uint32_t length) {
    const char *own = emit_value(function, 32, "shr.u", "%s, %s", links, values_lane(function));
    const char *run =
        emit_value(function, 32, "xor.b", "%s, %s", own, emit_plus(function, 32, own, 1));
    const char *count = emit_value(function, 32, "mul.lo.u", "%s, %u",
                                   emit_value(function, 32, "popc.b", "%s", run), length);
    return emit_value(function, 32, "not.b", "%s",
                      emit_value(function, 32, "shl.b", "-1, %s", count));
}

/* As cell_bits_of, for the low 16 bits of a register. */
static const char *spread(Function *function, const char *bytes) {
    bytes = emit_value(function, 32, "and.b", "%s, 0xffff", bytes);
    for (uint32_t shift = 8, mask = 0x00ff00ff; shift >= 4; shift /= 2, mask = 0x0f0f0f0f) {
        const char *moved = emit_value(function, 32, "shl.b", "%s, %u", bytes, shift);
        bytes = emit_value(function, 32, "and.b", "%s, %u",
                           emit_value(function, 32, "or.b", "%s, %s", bytes, moved), mask);
    }
    return bytes;
}

/* A predicate: the lane before does not go on into this one, or this one starts 16 bytes. */
static const char *leads(Function *function, const char *links, const char *offset) {
    const char *before = emit_value(function, 32, "shl.b", "%s, 1", links);
    before = emit_value(function, 32, "shr.u", "%s, %s", before, values_lane(function));
    return emit_value(function, 1, "setp.eq.or.u32", "%s, 0, %s",
                      emit_value(function, 32, "and.b", "%s, 1", before),
                      emit_value(function, 1, "setp.eq.u32", "%s, 0", offset));
}

/* The closing wait lets a lane count on the marks that another has made for it. */
void byte_marks_write(Function *function, ByteMarks marks) {
    uint32_t bits = marks.bits;
    const char *active = values_active_lanes(function),
               *links = find_links(function, marks, active);
    const char *offset = cell_bits_low(function, marks.address, bits, 15);
    const char *bytes = emit_value(function, 32, "shl.b", "%s, %s",
                                   bytes_ahead(function, links, marks.length), offset);
    const char *four = emit_value(function, bits, "and.b", "%s, -4",
                                  cell_bits_address(function, marks.cells, marks.address, bits));
    const char *is_first = leads(function, links, offset);
    emit(function, "@%s red%s.or.b32 [%s], %s", is_first, marks.space, four,
         spread(function, bytes));
    if (marks.length > marks.alignment) {
        const char *crosses =
            emit_value(function, 1, "setp.gt.u32", "%s, %u", offset, 16 - marks.length);
        emit(function, "@%s red%s.or.b32 [%s+4], %s", crosses, marks.space, four,
             spread(function, emit_value(function, 32, "shr.u", "%s, 16", bytes)));
    }
    emit(function, "bar.warp.sync %s", active);
}
