/* The slow path of an access. The runtime judges it, and records any fault. An invalid access is
 * then skipped, and its results are 0. */
#include "rewrite/emission.h"

void slow_path_note_subword(Function *function, const Subword *subword) {
    const char *address = spell_operand(function, subword->pointer);
    if (steps_width(subword->pointer) == 64)
        address = emit_value(function, 32, "cvt.u32.u64", "%s", address);
    const char *rest =
        emit_value(function, 32, "mov.b", "%u", subword->size | subword->is_read << 16);
    runtime_wake(function);
    emit(function, "st.v2.u32 [%s+%zu], {%s, %s}", values_thread(function),
         offsetof(CheckThread, subword), address, rest);
}

static void ask_about_extent(Function *function, const Step *step, const char *address,
                             const char *verdict) {
    const Access *access = step->access;
    Root *root = access->origin.root;
    const char *begin = values_address(function, root, access->space, 64),
               *place = values_place(function, step);
    runtime_call(function, verdict, "extent", "%s, %s, %" PRIu64 ", %d, 0x%" PRIx64 ", %s", address,
                 begin, root->size, roots_extent_space(root), access->facts.bits, place);
    if (!access->slot_size) return;
    uint32_t size = access->facts.size;
    const char *offset = emit_value(function, 64, "sub.s", "%s, %s", address, begin);
    const char *is_aligned =
        emit_value(function, 1, "setp.eq.u64", "%s, 0",
                   emit_value(function, 64, "and.b", "%s, %u", address, size - 1));
    emit(function, "@%s mov.b32 %s, %d",
         emit_value(function, 1, "setp.le.and.u64", "%s, %" PRIu64 ", %s", offset,
                    access->slot_size - size, is_aligned),
         verdict, CHECK_VERDICT_VALID);
}

CheckAccess slow_path_number(Function *function, const Step *step, Access *access) {
    CheckedPtx *result = function->rewriter->result;
    rewriter_need(function->rewriter, VEC_PUSH(&result->sites, step->statement));
    access->facts.site = result->sites.count;
    return access->facts;
}

static const char *origin_to_judge(Function *function, const Access *access) {
    function->rewriter->result->searches |= access->origin.kind != ORIGIN_STATIC;
    return companions_origin(function, access->origin);
}

const char *slow_path_ask(Function *function, const Step *step, const Access *access,
                          const char *judge, const char *facts) {
    const char *verdict = emit_temporary(function, 32),
               *address = spell_access_address(function, access),
               *origin = origin_to_judge(function, access), *place = values_place(function, step);
    runtime_call(function, verdict, judge, "%s, %s, %s, %s", address, origin, facts, place);
    return verdict;
}

static void ask(Function *function, const Step *step, const char *verdict) {
    Access *access = step->access;
    const char *address = spell_access_address(function, access);
    slow_path_number(function, step, access);
    if (step->segment->has_fast_path && access->origin.root &&
        access->origin.root->kind == ROOT_EXTENT && !step->moves_taint)
        return ask_about_extent(function, step, address, verdict);
    if (access->space == PTX_PARAM && function->ptx->is_kernel)
        address = emit_value(function, 64, "cvta.param.u", "%s", address);
    const char *origin = origin_to_judge(function, access), *place = values_place(function, step);
    if (access->subword) slow_path_note_subword(function, access->subword);
    runtime_call(function, verdict, runtime_judge(function), "%s, %s, 0x%" PRIx64 ", %s", address,
                 origin, access->facts.bits, place);
    deferred_keep(function, step, verdict, address, origin);
}

void slow_path_clear(Function *function, uint32_t reg) {
    const char *name = emit_register(function, reg);
    PtxType type = function->ptx->registers.items[reg]->type;
    if (type == PTX_PRED) return emit(function, "mov.pred %s, 0", name);
    size_t size = ptx_type_size(type);
    const char *zero = size == 1 || size == 16 ? emit_value(function, 64, "mov.b", "0") : NULL;
    if (size == 1)
        emit(function, "cvt.u8.u64 %s, %s", name, zero);
    else if (size == 16)
        emit(function, "mov.b128 %s, {%s, %s}", name, zero, zero);
    else
        emit(function, "mov.b%zu %s, 0", 8 * size, name);
}

void slow_path_access(Function *function, const Step *step) {
    const char *verdict = emit_temporary(function, 32), *done = emit_new_label(function);
    const char *invalid = step->definitions.count ? emit_new_label(function) : done;
    carrying_before_access(function, step);
    ask(function, step, verdict);
    carrying_after_access(function, step);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.eq.u32", "%s, 0", verdict), invalid);
    spell_instruction(function, step, false);
    if (step->definitions.count) {
        emit(function, "bra %s", done);
        emit_label(function, invalid);
        VEC_EACH(definition, &step->definitions) slow_path_clear(function, definition->reg);
    }
    emit_label(function, done);
}
