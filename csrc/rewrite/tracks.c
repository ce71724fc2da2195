/* Marking the bytes that a launch reaches, for a whole program's missing waits. layout.h says what
 * the tracks are. Nothing here branches, so no lanes are parted. */
#include "rewrite/emission.h"

typedef struct {
    Function *function;
    const char *object, *guard, *flags;
    const char *cells[2]; /* loaded on first use */
} Tracks;

static const char *load_field(Function *function, const char *object, size_t offset) {
    return emit_value(function, 64, "ld.global.nc.u", "[%s+%zu]", object,
                      offsetof(CheckObject, tracks) + offset);
}

/* `table` plus `address` / `step` */
static const char *entry_for(Function *function, const char *table, const char *address,
                             unsigned step) {
    const char *index = emit_value(function, 64, "shr.u", "%s, %d", address, __builtin_ctz(step));
    return emit_value(function, 64, "add.s", "%s, %s", table, index);
}

/* Any other access shares its cells, and so takes an atomic on the aligned four around them. */
static void mark_cells(const Tracks *tracks, const char *cell, const char *address,
                       CheckAccess facts) {
    Function *function = tracks->function;
    uint32_t bytes = CHECK_TRACKED_BYTES(facts), bits = cell_bits_of(bytes);
    if (!facts.is_strong && facts.size >= 4 && bytes == (1u << facts.size) - 1)
        return emit(function, "@%s st.global.u%u [%s], %u", tracks->guard, 2 * facts.size, cell,
                    bits);
    const char *mask =
        cell_bits_at(function, address, 64, bits << facts.is_strong * CHECK_STRONG_SHIFT);
    emit(function, "@%s red.global.or.b32 [%s], %s", tracks->guard,
         emit_value(function, 64, "and.b", "%s, -4", cell), mask);
}

static void mark_access(Tracks *tracks, const Access *access, const char *anchor) {
    Function *function = tracks->function;
    bool writes = access->facts.mode != CHECK_READ;
    if (!tracks->cells[writes])
        tracks->cells[writes] = load_field(
            function, tracks->object, offsetof(CheckTracks, cells) + writes * sizeof(uint64_t));
    const char *address = emit_plus(function, 64, anchor, access->displacement);
    emit(function, "@%s st.global.u8 [%s], 1", tracks->guard,
         entry_for(function, tracks->flags, address, CHECK_PATCH_BYTES));
    mark_cells(tracks, entry_for(function, tracks->cells[writes], address, 4), address,
               access->facts);
}

void tracks_leave(Function *function, const Group *group, const char *anchor, const char *object,
                  const char *is_due) {
    Tracks tracks = {function, object,
                     .flags = load_field(function, object, offsetof(CheckTracks, flags))};
    tracks.guard =
        is_due ? emit_value(function, 1, "setp.ne.and.u64", "%s, 0, %s", tracks.flags, is_due)
               : emit_value(function, 1, "setp.ne.u64", "%s, 0", tracks.flags);
    EACH_LINK(link, group->accesses) {
        const Access *access = link->item;
        if (CHECK_TRACKED_BYTES(access->facts)) mark_access(&tracks, access, anchor);
    }
}
