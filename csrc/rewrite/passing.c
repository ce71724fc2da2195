/* Writing calls. Origins cross them in CheckThread.passed, one for each 8-byte word that the other
 * side wants, so every function's signature grows alike and any may be called through a pointer. */
#include "rewrite/emission.h"

static const char *outgoing(Function *function, uint32_t word) {
    return emit_zeroed(function, 64, &function->output->kept.outgoing[word]);
}

void passing_gather(Function *function, const Step *step) {
    for (uint32_t element = 0; element < step->access->element_count; element++) {
        const PtxOperand *value = calls_passed(function, step, element);
        if (value)
            emit(function, "mov.b64 %s, %s",
                 outgoing(function, calls_word(function, step, element)),
                 companions_operand(function, value));
    }
}

void passing_hand_over(Function *function, uint32_t words) {
    for (uint32_t word = 0; words >> word; word++) {
        if (!(words >> word & 1)) continue;
        emit(function, "st.u64 [%s+%zu], %s", values_thread(function),
             offsetof(CheckThread, passed) + word * sizeof(uint64_t), outgoing(function, word));
        emit(function, "mov.b64 %s, 0", outgoing(function, word));
    }
}

static const char *twin_of(Function *function, const PtxFunction *callee) {
    return callee->is_defined ? callee->name : runtime_function(function, callee->name);
}

/* Turns a pointer to a plain function into one to its twin, and ends the thread if it is neither.
 * Leaves in `*targets` the label of the list of twins, or NULL if that is empty. */
static const char *translate(Function *function, const Step *call, const char **targets) {
    CallParts parts = calls_parts(function, call);
    const char *pointer = spell_operand(function, parts.target), *good = emit_new_label(function);
    const char *twin = emit_value(function, 64, "mov.b", "0"),
               *is_known = emit_value(function, 1, "mov.pred", "0");
    Text *list = &function->output->declarations;
    *targets = NULL;
    VEC_EACH(callee, &function->rewriter->request->module->functions) {
        if (!calls_may_reach(function, parts, *callee)) continue;
        const char *is_it = emit_value(function, 1, "setp.eq.u64", "%s, %s", pointer,
                                       values_function_address(function, *callee));
        emit(function, "@%s mov.u64 %s, %s", is_it, twin, twin_of(function, *callee));
        emit(function, "or.pred %s, %s, %s", is_known, is_known, is_it);
        if (*targets) {
            text_add(list, ", ");
        } else {
            *targets = emit_new_label(function);
            text_format(list, "%s: .calltargets ", *targets);
        }
        text_add(list, twin_of(function, *callee));
    }
    if (*targets) text_add(list, ";\n");
    emit(function, "@%s bra %s", is_known, good);
    runtime_stop(function, call, CHECK_BAD_CALL, pointer);
    emit_label(function, good);
    return twin;
}

/* NULL for a group that is missing or empty. */
static const char *spell_group(Function *function, const PtxOperand *group) {
    return group && group->parts.count ? spell_operand(function, group) : NULL;
}

bool passing_goes_with_call(const Function *function, const Step *step) {
    const Access *access = step->access;
    if (!step->call || step->statement->guard || step->call->statement->guard ||
        step->branches + (step < step->call) != step->call->branches)
        return false;
    for (uint32_t element = 0; element < access->element_count; element++) {
        const Link *last = registers_definitions(function, &access->elements[element]);
        if (last && last->next) return false;
    }
    return true;
}

/* PTX wants a call's st.param and ld.param next to it, with no branch between. So they are written
 * here, and what the twin adds to each stays at its old place. */
static void write_parameters(Function *function, const Step *call, bool are_results) {
    const Step *step = call + 1, *end = function->steps.items + function->steps.count;
    if (!are_results) {
        end = step = call;
        while (step->index && step[-1].branches + 1 == call->branches) step--;
    }
    for (; step < end && step->branches <= call->branches; step++)
        if (step->call == call && passing_goes_with_call(function, step))
            spell_instruction(function, step, false);
}

void passing_write_call(Function *function, const Step *call) {
    CallParts parts = calls_parts(function, call);
    bool is_direct = parts.target->kind == PTX_FUNCTION;
    const char *targets = NULL;
    const char *target =
        is_direct ? twin_of(function, parts.target->function) : translate(function, call, &targets);
    if (!is_direct && !targets) return;
    const char *results = spell_group(function, parts.results);
    const char *arguments = spell_group(function, parts.arguments);
    const char *thread = values_thread(function), *place = values_place(function, call);
    runtime_wake(function);
    passing_hand_over(function, calls_interface(function, call)->arguments);
    write_parameters(function, call, false);
    emit(function, "call %s%s, (%s%s, %s)%s", results ? emit_name(function, "(%s), ", results) : "",
         target, arguments ? emit_name(function, "%s, ", arguments) : "", thread, place,
         targets ? emit_name(function, ", %s", targets) : "");
    write_parameters(function, call, true);
}
