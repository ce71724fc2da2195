/* Testing and marking the cells of one group, on the fast path. */
#include "rewrite/emission.h"

enum { QUAD_BYTES = 16, NO_QUAD = INT32_MIN };

/* Accesses of whole words have their cells at constant distances from this one. */
static const char *first_cell(Function *function, const Subject *subject) {
    const char *low = emit_plus(function, subject->bits, subject->anchor, subject->group->low);
    return cell_bits_address(function, subject->cells, low, subject->bits);
}

/* The displacement of the aligned 16 bytes that hold another, if an access is proven to start them.
 * Their four cells can be loaded or stored as one. */
static int64_t quad_around(const Group *group, int64_t displacement) {
    EACH_LINK(link, group->accesses) {
        const Access *access = link->item;
        if (access->proven & PROVEN_QUAD &&
            (uint64_t)(displacement - access->displacement) < QUAD_BYTES)
            return access->displacement;
    }
    return NO_QUAD;
}

static void require(Function *function, const char *cells, uint32_t bytes, bool has_others,
                    const char **failed) {
    uint32_t wanted = cell_bits_of(bytes);
    if (has_others) cells = emit_value(function, 32, "and.b", "%s, %u", cells, wanted);
    emit_condition(function, failed, "ne", 'u', 32, cells, emit_name(function, "%u", wanted));
}

static void test_bytes(Function *function, const Subject *subject, const Access *load,
                       const char **failed) {
    const char *address = emit_plus(function, subject->bits, subject->anchor, load->displacement);
    const char *cell = emit_temporary(function, 32);
    emit(function, "ld%s.u8 %s, [%s]", subject->space, cell,
         cell_bits_address(function, subject->cells, address, subject->bits));
    cell = emit_value(function, 32, "shr.u", "%s, %s", cell,
                      cell_bits_low(function, address, subject->bits, 3));
    require(function, cell, load->facts.needed, true, failed);
}

/* The bytes that loads need among the `size` from `start`; 0 unless `load` is the first one. */
static uint32_t needed_from(const Group *group, const Access *load, int64_t start, uint32_t size) {
    uint32_t bytes = 0;
    EACH_LINK(link, group->accesses) {
        const Access *other = link->item;
        if ((uint64_t)(other->displacement - start) >= size) continue;
        if (other->facts.needed && !bytes && other != load) return 0;
        bytes |= (uint32_t)other->facts.needed << (other->displacement - start);
    }
    return bytes;
}

static void test_words(Function *function, const Subject *subject, const Access *load,
                       const char *first, const char **failed) {
    const Group *group = subject->group;
    int64_t quad = quad_around(group, load->displacement);
    int64_t start = quad == NO_QUAD ? load->displacement : quad;
    uint32_t size = quad == NO_QUAD ? group->size : QUAD_BYTES;
    uint32_t bytes = needed_from(group, load, start, size);
    if (!bytes) return;
    const char *cells = emit_temporary(function, 32);
    emit(function, "ld%s.u%u %s, [%s+%" PRId64 "]", subject->space, 2 * size, cells, first,
         (start - group->low) / 4);
    require(function, cells, bytes, bytes != (1u << size) - 1, failed);
}

void cells_test(Function *function, const Subject *subject, const char **failed) {
    const char *first = subject->group->size < 4 ? NULL : first_cell(function, subject);
    EACH_LINK(link, subject->group->accesses) {
        const Access *access = link->item;
        if (access->facts.needed && first) test_words(function, subject, access, first, failed);
        if (access->facts.needed && !first) test_bytes(function, subject, access, failed);
    }
}

/* Bytes that the segment also loads have just been seen to be written. */
static bool needs_mark(const Group *group, const Access *store) {
    if (store->facts.mode == CHECK_READ) return false;
    EACH_LINK(link, group->accesses) {
        const Access *other = link->item;
        if (other->displacement == store->displacement &&
            other->facts.needed == (1u << group->size) - 1)
            return false;
    }
    return true;
}

/* A predicate: its object has no cells, or is known to be whole. NULL if it never is. */
static const char *needs_no_marks(Function *function, const Subject *subject) {
    if (subject->may_lack_cells)
        return emit_value(function, 1, "setp.eq.u64", "%s, 0", subject->cells);
    return subject->scan_bit ? whole_arrays_include(function, subject->scan_bit) : NULL;
}

static bool marks_at(const Group *group, int64_t displacement) {
    EACH_LINK(link, group->accesses) {
        const Access *store = link->item;
        if (store->displacement == displacement && needs_mark(group, store)) return true;
    }
    return false;
}

static void mark_words(Function *function, const Subject *subject, const char *spared) {
    const Group *group = subject->group;
    const char *first = first_cell(function, subject);
    const char *guard = spared ? emit_name(function, "@!%s ", spared) : "";
    EACH_LINK(link, group->accesses) {
        const Access *store = link->item;
        if (!needs_mark(group, store)) continue;
        int64_t at = store->displacement, start = quad_around(group, at);
        bool fills_quad = start != NO_QUAD;
        for (int64_t each = 0; each < QUAD_BYTES && fills_quad; each += group->size)
            fills_quad = marks_at(group, start + each);
        uint32_t size = fills_quad ? QUAD_BYTES : group->size;
        if (!fills_quad || at == start)
            emit(function, "%sst%s.u%u [%s+%" PRId64 "], %u", guard, subject->space, 2 * size,
                 first, (at - group->low) / 4, cell_bits_of((1u << size) - 1));
    }
}

/* Stores that follow each other are marked as one, for up to 16 bytes. */
static void mark_bytes(Function *function, const Subject *subject, const char *spared) {
    const Group *group = subject->group;
    const char *done = emit_new_label(function);
    if (spared) emit(function, "@%s bra %s", spared, done);
    EACH_LINK(link, group->accesses) {
        const Access *store = link->item;
        if (!needs_mark(group, store) || marks_at(group, store->displacement - group->size))
            continue;
        for (int64_t at = store->displacement; marks_at(group, at);) {
            ByteMarks marks = {emit_plus(function, subject->bits, subject->anchor, at),
                               subject->cells,
                               subject->space,
                               subject->bits,
                               .alignment = group->size,
                               store->proven & PROVEN_NEAR};
            for (; marks.length < 16 && marks_at(group, at); at += group->size)
                marks.length += group->size;
            byte_marks_write(function, marks);
        }
    }
    emit_label(function, done);
}

void cells_mark(Function *function, const Subject *subject) {
    bool has_stores = false;
    EACH_LINK(link, subject->group->accesses) has_stores |= needs_mark(subject->group, link->item);
    if (has_stores)
        (subject->group->size < 4 ? mark_bytes : mark_words)(function, subject,
                                                             needs_no_marks(function, subject));
}
