/* Deferred loads. The compiler loads some values ahead of the condition that asks for them, so
 * their being unwritten is no fault yet. The slow path keeps what it saw of such a load, and at
 * each of its deferred uses (used_bytes.c finds them) that is reported if the value is really
 * taken. */
#include "rewrite/emission.h"

/* A bit for each element that was unwritten and has not been reported. */
static const char *kept_elements(Function *function, const Step *load) {
    return emit_zeroed(function, 32, &load->access->kept.elements);
}

static const char *kept_address(Function *function, const Step *load) {
    return emit_zeroed(function, 64, &load->access->kept.address);
}

static const char *kept_origin(Function *function, const Step *load) {
    return emit_zeroed(function, 64, &load->access->kept.origin);
}

static bool is_in_question(const Step *load) {
    return load->access->facts.deferred && !(load->access->proven & PROVEN_WRITTEN);
}

void deferred_keep(Function *function, const Step *load, const char *verdict, const char *address,
                   const char *origin) {
    if (!is_in_question(load)) return;
    emit(function, "mov.b32 %s, %s", kept_elements(function, load), verdict);
    emit(function, "mov.b64 %s, %s", kept_address(function, load), address);
    if (load->access->origin.kind == ORIGIN_DYNAMIC)
        emit(function, "mov.b64 %s, %s", kept_origin(function, load), origin);
}

void deferred_dismiss(Function *function, const Step *load) {
    if (is_in_question(load)) emit(function, "mov.b32 %s, 0", kept_elements(function, load));
}

/* Puts one element of the load to the runtime again, now that it is known to matter. */
static void ask_again(Function *function, const DeferredUse *use) {
    const Step *load = use->load;
    CheckAccess facts = load->access->facts;
    facts.needed &= ((1u << facts.element_size) - 1) << use->element * facts.element_size;
    facts.deferred = facts.tainted = facts.site = 0;
    const char *origin = load->access->origin.kind == ORIGIN_DYNAMIC
                             ? kept_origin(function, load)
                             : companions_origin(function, load->access->origin);
    const char *address = kept_address(function, load), *place = values_place(function, load);
    runtime_call(function, emit_temporary(function, 32), runtime_judge(function),
                 "%s, %s, 0x%" PRIx64 ", %s", address, origin, facts.bits, place);
}

static const char *is_harmless(Function *function, const DeferredUse *use, const char *element) {
    const PtxOperand *condition = use->condition;
    if (!condition) return emit_value(function, 1, "setp.eq.u32", "%s, 0", element);
    return emit_value(function, 1, "setp.eq.or.u32", "%s, 0, %s%s", element,
                      use->when_true != condition->negated ? "!" : "",
                      emit_register(function, condition->reg));
}

void deferred_check_uses(Function *function, const Step *step, const Segment *passed) {
    EACH_LINK(link, step->deferred_uses) {
        const DeferredUse *use = link->item;
        if (!is_in_question(use->load) || (use->load->segment == passed && use->load < step))
            continue;
        const char *elements = kept_elements(function, use->load), *fine = emit_new_label(function);
        const char *element =
            emit_value(function, 32, "and.b", "%s, %u", elements, 1u << use->element);
        emit(function, "@%s bra %s", is_harmless(function, use, element), fine);
        emit(function, "xor.b32 %s, %s, %s", elements, elements, element);
        ask_again(function, use);
        emit_label(function, fine);
    }
}
