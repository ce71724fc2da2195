/* Shared arrays that have been wholly written. Most are filled before one barrier and read many
 * times after it. So after a barrier, each warp looks through the cells of such an array, and once
 * it has found them all full it neither tests nor marks them again. */
#include "rewrite/emission.h"

enum { ALL_FULL = CHECK_CELL_FULL * 0x01010101, WARP_LANES = 32 };

/* A bit for each array that the warp has not yet seen whole. It is the same in all its lanes. */
static const char *partial_arrays(Function *function) {
    const char **kept = &function->output->kept.partial_arrays;
    EMIT_ONCE(function, kept, emit_value(function, 32, "mov.b", "%u", function->scanned_arrays));
    return *kept;
}

const char *whole_arrays_include(Function *function, uint32_t bits) {
    const char *partial =
        emit_value(function, 32, "and.b", "%s, %u", partial_arrays(function), bits);
    return emit_value(function, 1, "setp.eq.u32", "%s, 0", partial);
}

/* How many cells a lane can load at once. Dynamic memory has cells up to a multiple of 16 bytes. */
static uint32_t cells_at_once(const Root *array) {
    uint64_t ends = array->offset | (array->size ? array->size : 16);
    return ends % 64 == 0 ? 16 : ends % 16 == 0 ? 4 : 1;
}

static const char *count_cells(Function *function, const Root *array) {
    if (array->size) return emit_value(function, 32, "mov.b", "%" PRIu64, array->size / 4);
    const char *bytes = emit_plus(function, 32, VALUES_HEADER(function, dynamic_bytes), 15);
    return emit_value(function, 32, "and.b", "%s, -4",
                      emit_value(function, 32, "shr.u", "%s, 2", bytes));
}

static const char *are_full(Function *function, const char *address, uint32_t count) {
    const char *cells = emit_temporary(function, 32);
    if (count == 16) {
        const char *more[] = {emit_temporary(function, 32), emit_temporary(function, 32),
                              emit_temporary(function, 32)};
        emit(function, "ld.shared.v4.u32 {%s, %s, %s, %s}, [%s]", cells, more[0], more[1], more[2],
             address);
        for (size_t i = 0; i < COUNT_OF(more); i++)
            cells = emit_value(function, 32, "and.b", "%s, %s", cells, more[i]);
    } else {
        emit(function, "ld.shared.u%u %s, [%s]", 8 * count, cells, address);
    }
    return emit_value(function, 1, "setp.eq.u32", "%s, %d", cells,
                      count == 1 ? CHECK_CELL_FULL : ALL_FULL);
}

/* From the end, which is where an array that is not whole mostly shows it. Lanes that would pass
 * its start look at its first cells again. */
static void scan(Function *function, const Root *array) {
    uint32_t count = cells_at_once(array);
    const char *again = emit_new_label(function), *done = emit_new_label(function);
    emit(function, "@%s bra %s", whole_arrays_include(function, array->scan_bit), done);
    const char *first =
        emit_plus(function, 32, values_first_shared_cell(function, 32), (int64_t)array->offset / 4);
    const char *left = count_cells(function, array);
    if (!array->size)
        emit(function, "@%s bra %s", emit_value(function, 1, "setp.eq.u32", "%s, 0", left), done);
    emit_label(function, again);
    emit(function, ".pragma \"nounroll\"");
    emit(function, "sub.s32 %s, %s, %u", left, left, WARP_LANES * count);
    const char *at =
        emit_value(function, 32, "mad.lo.s", "%s, %u, %s", values_lane(function), count, left);
    at = emit_value(function, 32, "add.s", "%s, %s", first,
                    emit_value(function, 32, "max.s", "%s, 0", at));
    emit(function, "@!%s bra %s",
         emit_value(function, 1, "vote.sync.all.pred", "%s, 0xffffffff",
                    are_full(function, at, count)),
         done);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.gt.s32", "%s, 0", left), again);
    emit(function, "and.b32 %s, %s, %u", partial_arrays(function), partial_arrays(function),
         ~array->scan_bit);
    emit_label(function, done);
}

/* Some arrays never become whole, so only the first, second, fourth and so on of a thread's
 * barriers are followed by a look, and only where all 32 lanes are there to share it. */
void whole_arrays_look(Function *function, const Step *step) {
    const PtxStatement *statement = step->statement;
    if (!function->scanned_arrays || ptx_effect(statement) != PTX_EFFECT_BARRIER ||
        ptx_has_modifier(statement, "warp"))
        return;
    const char *barriers = emit_zeroed(function, 32, &function->output->kept.barriers);
    Aside aside = emit_aside(
        function, emit_value(function, 1, "setp.ne.u32", "%s, 0", partial_arrays(function)));
    const char *next = emit_plus(function, 32, barriers, 1);
    const char *common = emit_value(function, 32, "and.b", "%s, %s", barriers, next);
    emit(function, "mov.b32 %s, %s", barriers, next);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.ne.u32", "%s, 0", common),
         aside.back);
    emit(function, "@%s bra %s",
         emit_value(function, 1, "setp.ne.u32", "%s, 0xffffffff", values_active_lanes(function)),
         aside.back);
    const CheckedPtx *result = function->rewriter->result;
    for (uint32_t id = 0; id < result->shared_count; id++)
        if (result->objects.items[id]->scan_bit) scan(function, result->objects.items[id]);
    emit_return(function, aside);
}
