/* Writing a function's body, step by step and segment by segment. */
#include "rewrite/emission.h"

/* Skips what follows unless the step's guard holds. Returns the label to close that with. */
static const char *open_guard(Function *function, const Step *step) {
    const PtxOperand *guard = step->statement->guard;
    if (!guard) return NULL;
    if (guard->kind != PTX_REGISTER)
        rewriter_refuse(function->rewriter, step->statement, "this guard");
    const char *skip = emit_new_label(function);
    emit(function, "@%s%s bra %s", guard->negated ? "" : "!", emit_register(function, guard->reg),
         skip);
    return skip;
}

static void close_guard(Function *function, const char *skip) {
    if (skip) emit_label(function, skip);
}

static const char *factor(Function *function, Step *product, size_t index) {
    uint32_t bits = ptx_has_modifier(product->statement, "f64") ? 64 : 32;
    const PtxOperand *operand = &product->statement->operands.items[index];
    if (operand->kind != PTX_REGISTER) return spell_operand(function, operand);
    return emit_zeroed(function, bits, &product->factors[index - 1]);
}

static void keep_factors(Function *function, Step *product) {
    for (size_t i = 1; i <= 2; i++) {
        const PtxOperand *operand = &product->statement->operands.items[i];
        if (operand->kind == PTX_REGISTER)
            emit(function, "mov.b%u %s, %s", steps_width(operand), factor(function, product, i),
                 spell_operand(function, operand));
    }
}

static void repeat_product(Function *function, Step *sum, const PtxOperand *operand) {
    const Link *definitions = registers_definitions(function, operand);
    Step *product = definitions ? ((const Definition *)definitions->item)->step : NULL;
    (void)sum;
    if (!product || !product->is_repeated) return;
    const char *a = factor(function, product, 1), *b = factor(function, product, 2);
    emit(function, "mul%s.f%u %s, %s, %s",
         ptx_has_modifier(product->statement, "ftz") ? ".ftz" : "", steps_width(operand),
         spell_operand(function, operand), a, b);
}

/* A thread that the checker has ended can no longer release those that wait for it. */
static void limit_waiting(Function *function, const Step *branch) {
    const PtxOperand *target = steps_operand(function, branch, 0);
    if (target->kind != PTX_LABEL || target->statement > branch->index ||
        function->steps.items[target->statement].polls == branch->polls)
        return;
    const char *turns = emit_zeroed(function, 32, &function->output->kept.turns),
               *patient = emit_new_label(function);
    emit(function, "add.u32 %s, %s, 1", turns, turns);
    const char *phase = emit_value(function, 32, "and.b", "%s, %d", turns, CHECK_PATIENCE - 1);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.ne.u32", "%s, 0", phase), patient);
    runtime_call(function, NULL, "waiting", "%s", values_place(function, branch));
    emit_label(function, patient);
}

static void check_branch_index(Function *function, const Step *step) {
    size_t count = steps_targets(function, step).count;
    const char *index = spell_operand(function, steps_operand(function, step, 0)),
               *good = emit_new_label(function);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.lt.u32", "%s, %zu", index, count),
         good);
    runtime_stop(function, step, CHECK_BAD_CALL, "0");
    emit_label(function, good);
}

static const char *companion_of_result(Function *function, const Step *step) {
    if (!step->definitions.count || steps_width(step->statement->operands.items) != 64)
        rewriter_refuse(function->rewriter, step->statement, "this form of the instruction");
    return emit_companion(function, step->definitions.items->reg);
}

/* The block's record goes on the stack with it. */
static void write_alloca(Function *function, const Step *step) {
    const char *origin = companion_of_result(function, step), *place = values_place(function, step);
    const char *size = emit_value(function, 64, "mov.b", "%s",
                                  spell_operand(function, steps_operand(function, step, 1)));
    runtime_call(function, NULL, "descend", "0, %s, %s", size, place);
    const char *record = emit_value(function, 64, "alloca.u", "%zu, 8", sizeof(CheckExtent));
    record = emit_value(function, 64, "cvta.local.u", "%s", record);
    spell_instruction(function, step, false);
    const char *begin = emit_value(function, 64, "cvta.local.u", "%s",
                                   emit_register(function, step->definitions.items->reg));
    stack_list_extent(function, record, begin, emit_value(function, 32, "cvt.u32.u64", "%s", size),
                      CHECK_LOCAL);
    emit(function, "or.b64 %s, %s, 0x%" PRIx64, origin, record, CHECK_TAGGED(CHECK_TAG_EXTENT, 0));
}

/* The companion of a saved stack pointer holds the list of extents as it then was. */
static void write_stack_mark(Function *function, const Step *step) {
    const char *thread = values_thread(function);
    size_t offset = offsetof(CheckThread, extents);
    spell_instruction(function, step, false);
    if (step->statement->opcode == PTX_OP_STACKSAVE)
        emit(function, "ld.u64 %s, [%s+%zu]", companion_of_result(function, step), thread, offset);
    else
        emit(function, "st.u64 [%s+%zu], %s", thread, offset,
             companions_operand(function, steps_operand(function, step, 0)));
}

static void write_unguarded(Function *function, const Step *step) {
    if (ptx_effect(step->statement) == PTX_EFFECT_TEXTURE)
        return texture_path_write(function, step);
    switch (step->statement->opcode) {
    case PTX_OP_CALL: passing_write_call(function, step); return carrying_after_call(function);
    case PTX_OP_TRAP:
    case PTX_OP_BRKPT: return runtime_stop(function, step, CHECK_ASSERTION, "0");
    case PTX_OP_ALLOCA: return write_alloca(function, step);
    case PTX_OP_STACKSAVE:
    case PTX_OP_STACKRESTORE: return write_stack_mark(function, step);
    case PTX_OP_RET: frame_leave(function); break;
    case PTX_OP_BRX: check_branch_index(function, step); break;
    default: break;
    }
    if (step->access) passing_gather(function, step);
    if (!passing_goes_with_call(function, step)) spell_instruction(function, step, false);
}

/* A register's new value spoils the memos that rest on it, ends the question of a deferred load
 * into it, and has an origin of its own. */
static void note_results(Function *function, const Step *step) {
    VEC_EACH(definition, &step->definitions) {
        const Register *reg = &function->registers[definition->reg];
        EACH_LINK(link, reg->memos) {
            Segment *segment = link->item;
            emit(function, "mov.pred %s, 0", emit_zeroed(function, 1, &segment->memo));
        }
        EACH_LINK(load, reg->deferred_loads)
            if (load->item != step) deferred_dismiss(function, load->item);
        companions_update(function, definition);
    }
}

/* Whether the step needs nothing added, and so can keep its guard. */
static bool stands_as_it_is(const Function *function, const Step *step) {
    VEC_EACH(definition, &step->definitions) {
        const Register *reg = &function->registers[definition->reg];
        if (reg->is_followed || reg->memos || reg->deferred_loads) return false;
    }
    PtxOpcode opcode = step->statement->opcode;
    PtxEffect effect = ptx_effect(step->statement);
    if (effect == PTX_EFFECT_CONTROL) return opcode == PTX_OP_BRA || opcode == PTX_OP_EXIT;
    return !step->access && effect != PTX_EFFECT_STACK && effect != PTX_EFFECT_TEXTURE;
}

/* Anything but an access. `passed` is the segment whose fast test it comes after, if any. */
static void write_step(Function *function, Step *step, const Segment *passed) {
    const PtxStatement *statement = step->statement;
    if (step->role == ROLE_NONE || step->role == ROLE_LABEL) return;
    if (statement->kind == PTX_DIRECTIVE && !strcmp(statement->name, "pragma"))
        return emit(function, ".pragma \"nounroll\"");
    if (statement->opcode == PTX_OP_BRA) limit_waiting(function, step);
    if (step->is_repeated) keep_factors(function, step);
    steps_visit_inputs(function, step, repeat_product);
    deferred_check_uses(function, step, passed);
    reconverge_barrier(function, step);
    if (!passed) carrying_move(function, step);
    if (step->passed_subword) slow_path_note_subword(function, step->passed_subword);
    reconverge_warp(function, step);
    if (stands_as_it_is(function, step)) return spell_instruction(function, step, true);
    const char *skip = open_guard(function, step);
    companions_note_stores(function, step);
    write_unguarded(function, step);
    note_results(function, step);
    companions_look_up(function, step);
    close_guard(function, skip);
}

static void write_copy(Function *function, const Segment *segment, bool has_passed) {
    for (Step *step = segment->first; step <= segment->last; step++) {
        if (step->role != ROLE_ACCESS) {
            write_step(function, step, has_passed ? segment : NULL);
            continue;
        }
        deferred_check_uses(function, step, has_passed ? segment : NULL);
        companions_note_stores(function, step);
        if (origins_has_lookup(function, step))
            emit(function, "mov.b64 %s, %s", companions_source(function),
                 spell_access_address(function, step->access));
        if (has_passed || (step->access->is_free && !step->moves_taint)) {
            reconverge_warp(function, step);
            spell_instruction(function, step, false);
            deferred_dismiss(function, step);
        } else if (steps_is_plain_access(step)) {
            slow_path_access(function, step);
        } else {
            compound_path_write(function, step);
        }
        note_results(function, step);
    }
}

/* Each lane makes the test alone, and if any fails they all take the slow path. */
static void test_as_one(Function *function, Segment *segment, const char *slow) {
    const char *has_passed = emit_value(function, 1, "mov.pred", "1"),
               *failed = emit_new_label(function), *tested = emit_new_label(function);
    spell_skip_unless_lane(function, segment->lanes, tested);
    fast_path_test(function, segment, failed);
    emit_label(function, tested);
    emit(function, "@!%s bra %s", reconverge_all_agree(function, has_passed), slow);
    emit_into(function, &function->output->tail);
    emit_label(function, failed);
    emit(function, "mov.pred %s, 0", has_passed);
    emit(function, "bra %s", tested);
    emit_into(function, &function->output->body);
}

static void write_both_copies(Function *function, Segment *segment) {
    const char *slow = emit_new_label(function), *joined = emit_new_label(function);
    (segment->lanes ? test_as_one : fast_path_test)(function, segment, slow);
    write_copy(function, segment, true);
    emit_label(function, joined);
    emit_into(function, &function->output->tail);
    emit_label(function, slow);
    write_copy(function, segment, false);
    emit(function, "bra %s", joined);
    emit_into(function, &function->output->body);
}

/* A test that cannot fail still marks cells. */
static void mark_only(Function *function, Segment *segment) {
    const char *done = segment->lanes ? emit_new_label(function) : NULL;
    if (done) spell_skip_unless_lane(function, segment->lanes, done);
    fast_path_test(function, segment, NULL);
    if (done) emit_label(function, done);
}

/* Only a segment's first step can have a guard on an access, and only its last a lookup. */
static void write_segment(Function *function, Segment *segment) {
    const char *skip = open_guard(function, segment->first);
    if (segment->has_fast_path && segment->has_slow_path) {
        write_both_copies(function, segment);
    } else {
        if (segment->has_fast_path) mark_only(function, segment);
        write_copy(function, segment, segment->has_fast_path);
    }
    if (segment->last->role == ROLE_ACCESS) companions_look_up(function, segment->last);
    close_guard(function, skip);
}

/* The twin keeps the user's lines, so that the CPU device can say where it has stopped one. */
static void write_line(Function *function, const Step *step) {
    const PtxLocation *line = ptx_user_location(step->statement->location);
    if (line) text_format(function->output->to, "\t.loc %u %u 0\n", line->file_index, line->line);
}

void body_write(Function *function) {
    uint32_t place = 0;
    frame_enter(function);
    VEC_EACH(step, &function->steps) {
        if (step->place != place) write_line(function, step);
        place = step->place;
        if (step->segment && step != step->segment->first) continue;
        if (step->role == ROLE_LABEL)
            emit_label(function, emit_name(function, "$_L%u", step->index));
        reconverge_before(function, step);
        if (step->segment)
            write_segment(function, step->segment);
        else
            write_step(function, step, NULL);
        reconverge_after(function, step);
        whole_arrays_look(function, step);
    }
    frame_leave(function);
    emit(function, "ret");
}
