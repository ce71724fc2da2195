/* The slow paths of the instructions in compound.c. Each carries out what it can. */
#include "rewrite/emission.h"

static const char *is_valid(Function *function, const char *verdict) {
    return emit_value(function, 1, "setp.ne.u32", "%s, 0", verdict);
}

/* A bit for each of the lane's pieces that is valid. A lane with no share has them all. */
static const char *judge_share(Function *function, const Step *step, uint32_t all) {
    const PtxTile *tile = step->access->tile;
    const char *valid = emit_value(function, 32, "mov.b", "%u", all),
               *done = emit_new_label(function);
    uint32_t idle = compound_idle_lanes(function, tile), bit = 1;
    spell_skip_unless_lane(function, tile->lanes, done);
    EACH_ACCESS(piece, step) {
        CheckAccess unread = slow_path_number(function, step, piece);
        unread.needed = 0;
        const char *facts = emit_value(function, 64, "mov.b", "0x%" PRIx64, piece->facts.bits);
        if (idle) {
            const char *own =
                emit_value(function, 32, "bfe.u", "%u, %s, 1", idle, values_lane(function));
            emit(function, "@%s mov.b64 %s, 0x%" PRIx64, is_valid(function, own), facts,
                 unread.bits);
        }
        const char *verdict = slow_path_ask(function, step, piece, "access", facts);
        emit(function, "@!%s xor.b32 %s, %s, %u", is_valid(function, verdict), valid, valid, bit);
        bit *= 2;
    }
    emit_label(function, done);
    return valid;
}

static CheckTile describe_tile(const Access *access) {
    const PtxTile *tile = access->tile;
    const PtxFragment *fragment = &tile->fragment;
    CheckTile facts = {0};
    for (uint32_t bit = 0; fragment->layout[bit]; bit++)
        facts.places |=
            (uint64_t)__builtin_ffs((int)ptx_fragment_place(fragment, 1u << bit, tile->by_columns))
            << 4 * bit;
    facts.element_size = fragment->element_size;
    facts.fragment_bytes = fragment->register_count * fragment->register_size;
    facts.lane_bytes = tile->lane_bytes;
    facts.space = access->facts.space;
    facts.is_store = tile->is_store;
    return facts;
}

/* The runtime moves the valid part byte by byte, from or to a copy of the fragment on the stack. */
static void move_valid_part(Function *function, const Access *access, const char *valid) {
    const PtxTile *tile = access->tile;
    const PtxFragment *fragment = &tile->fragment;
    uint32_t size = fragment->register_size;
    const char **copy = &function->output->kept.fragment;
    if (!*copy) {
        *copy = "$_fragment";
        text_format(&function->output->declarations, ".local .align 8 .b8 %s[%d];\n", *copy,
                    CHECK_FRAGMENT_BYTES);
    }
    for (uint32_t at = 0; tile->is_store && at < fragment->register_count; at++)
        emit(function, "st.local.%c%u [%s+%u], %s",
             fragment->element == ELEMENT_F32 || size == 8 ? 'f' : 'b', 8 * size, *copy, at * size,
             spell_operand(function, &fragment->registers[at]));
    const char *address = spell_access_address(function, access);
    const char *stack = emit_local_address(function, *copy);
    runtime_call(function, NULL, "tile", "%s, %s, 0x%" PRIx64 ", %s", address, valid,
                 describe_tile(access).bits, stack);
    for (uint32_t at = 0; !tile->is_store && at < fragment->register_count; at++)
        if (fragment->registers[at].kind == PTX_REGISTER)
            emit(function, "ld.local.b%u %s, [%s+%u]", 8 * size,
                 spell_operand(function, &fragment->registers[at]), *copy, at * size);
}

/* The whole warp takes one way or the other. */
static void write_tile(Function *function, const Step *step) {
    uint32_t all = step->access->next ? 3 : 1;
    const char *valid = judge_share(function, step, all), *whole = emit_new_label(function),
               *done = emit_new_label(function);
    const char *is_fine = emit_value(function, 1, "setp.eq.u32", "%s, %u", valid, all);
    emit(function, "@%s bra %s", reconverge_all_agree(function, is_fine), whole);
    move_valid_part(function, step->access, valid);
    emit(function, "bra %s", done);
    emit_label(function, whole);
    reconverge_warp(function, step);
    spell_instruction(function, step, false);
    emit_label(function, done);
}

/* The verdict on a copy's source. One of which nothing is read is valid wherever it points. */
static const char *judge_source(Function *function, const Step *step) {
    Access *read = step->access;
    const char *verdict = emit_value(function, 32, "mov.b", "%d", CHECK_VERDICT_VALID),
               *reads = spell_copy_reads(function, read), *done = emit_new_label(function);
    if (reads) emit(function, "@!%s bra %s", reads, done);
    const PtxOperand *size = read->copy->read_size;
    const char *rest = emit_name(
        function, "0x%" PRIx64 ", %s", slow_path_number(function, step, read).bits,
        size ? spell_operand(function, size) : emit_name(function, "%u", read->copy->size));
    emit(function, "mov.b32 %s, %s", verdict, slow_path_ask(function, step, read, "source", rest));
    emit_label(function, done);
    return verdict;
}

static void fill_with_zeros(Function *function, const Access *write) {
    const char *address = spell_access_address(function, write),
               *zero = emit_value(function, 32, "mov.b", "0");
    for (uint32_t at = 0; at < write->facts.size; at += sizeof(uint32_t))
        emit(function, "st.shared.b32 [%s+%u], %s", address, at, zero);
}

/* A copy to an invalid place is dropped, and one from an invalid place brings zeros. */
static void write_copy(Function *function, const Step *step) {
    Access *write = step->access->next;
    const char *source = judge_source(function, step), *zeros = emit_new_label(function),
               *done = emit_new_label(function);
    const char *facts = emit_name(function, "0x%" PRIx64 ", %s",
                                  slow_path_number(function, step, write).bits, source);
    const char *target = slow_path_ask(function, step, write, "target", facts);
    emit(function, "@!%s bra %s", is_valid(function, target), done);
    emit(function, "@!%s bra %s", is_valid(function, source), zeros);
    spell_instruction(function, step, false);
    emit(function, "bra %s", done);
    emit_label(function, zeros);
    fill_with_zeros(function, write);
    emit_label(function, done);
}

/* The runtime ends a thread whose barrier is invalid or was never set up. */
static void write_mbarrier(Function *function, const Step *step) {
    CheckAccess facts = slow_path_number(function, step, step->access);
    slow_path_ask(function, step, step->access, "mbarrier",
                  emit_name(function, "0x%" PRIx64, facts.bits));
    spell_instruction(function, step, false);
}

void compound_path_write(Function *function, const Step *step) {
    carrying_move(function, step);
    if (step->access->kind == ACCESS_TILE) return write_tile(function, step);
    if (step->access->kind == ACCESS_COPY) return write_copy(function, step);
    write_mbarrier(function, step);
}
