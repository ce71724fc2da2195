/* The code that carries taints along, by the rules in taints.c. */
#include "rewrite/emission.h"

const char *carrying_is_on(Function *function) {
    return emit_zeroed(function, 1, &function->output->kept.is_carrying);
}

static void clear(Function *function, const char *variable, uint32_t offset, uint32_t bytes) {
    if (!bytes) return;
    const char *start = emit_local_address(function, variable);
    runtime_call(function, NULL, "clear", "%s, %u", emit_plus(function, 64, start, offset), bytes);
}

/* The runtime clears the planes of all frames when a thread meets its first taint. Those of later
 * frames, and the slots of registers, are left to their function. */
static void notice_taint(Function *function, bool is_on_entry) {
    const Planes *planes = &function->planes;
    const char *flag = emit_value(function, 32, "ld.u16", "[%s+%zu]", values_thread(function),
                                  offsetof(CheckThread, has_taint));
    Aside aside = emit_aside(function, emit_value(function, 1, "setp.ne.and.u32", "%s, 0, !%s",
                                                  flag, carrying_is_on(function)));
    emit(function, "mov.pred %s, 1", carrying_is_on(function));
    clear(function, "$_taints", 0, 8 * function->taint_slots);
    if (is_on_entry && planes->taints)
        clear(function, emit_variable(function, planes->frame), planes->taints,
              planes->bytes - planes->taints);
    emit_return(function, aside);
}

void carrying_enter(Function *function) {
    if (function->taint_slots)
        text_format(&function->output->declarations, ".local .align 8 .b8 $_taints[%u];\n",
                    8 * function->taint_slots);
    if (function->has_taints && !function->ptx->is_kernel) notice_taint(function, true);
}

void carrying_after_call(Function *function) {
    if (function->has_taints) notice_taint(function, false);
}

/* What follows "ld" or "st" for the taint of a holder: its space and type, and its address. */
typedef struct {
    const char *type, *address;
} Slot;

static Slot slot_of(Function *function, Holder holder) {
    size_t offset = holder.index * sizeof(uint64_t);
    if (holder.kind == HOLDER_REGISTER)
        return (Slot){".local.u64", emit_name(function, "[$_taints+%u]",
                                              8 * function->registers[holder.index].taint_slot)};
    if (holder.kind == HOLDER_FRAME)
        return (Slot){".local.u64", emit_name(function, "[%s+%zu]",
                                              emit_variable(function, function->planes.frame),
                                              function->planes.taints + offset)};
    offset += holder.kind == HOLDER_MEMORY ? offsetof(CheckThread, element_taints)
                                           : offsetof(CheckThread, passed_taints);
    return (Slot){".u64", emit_name(function, "[%s+%zu]", values_thread(function), offset)};
}

static const char *load(Function *function, Holder holder) {
    Slot slot = slot_of(function, holder);
    const char *taint = emit_temporary(function, 64);
    emit(function, "ld%s %s, %s", slot.type, taint, slot.address);
    return taint;
}

static void store(Function *function, Holder holder, const char *taint) {
    Slot slot = slot_of(function, holder);
    emit(function, "st%s %s, %s", slot.type, slot.address, taint);
}

/* The taint that a move brings, or NULL if it never brings one. A condition that is itself tainted
 * discards nothing, or two unwritten values would excuse each other. */
static const char *brought_by(Function *function, const Step *step, const Move *move) {
    if (!taints_reach(function, step, move->from)) return NULL;
    const char *taint = load(function, move->from);
    if (!move->condition) return taint;
    Holder condition = {HOLDER_REGISTER, move->condition->reg};
    const char *condition_taint = taints_reach(function, step, condition)
                                      ? load(function, condition)
                                      : emit_value(function, 64, "mov.b", "0");
    const char *holds = emit_value(function, 1, "setp.ne.or.u64", "%s, 0, %s%s", condition_taint,
                                   move->when_true == move->condition->negated ? "!" : "",
                                   emit_register(function, condition.index));
    return emit_value(function, 64, "selp.b", "%s, 0, %s", taint, holds);
}

static void report_use(Function *function, const Step *step, const char *taint) {
    const char *fine = emit_new_label(function);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.eq.u64", "%s, 0", taint), fine);
    runtime_call(function, NULL, "use", "%s, %s", taint, values_place(function, step));
    emit_label(function, fine);
}

/* Whether all that its source can hold arrives where it was. */
static bool is_plain_copy(const Function *function, const Step *step, const Move *move) {
    size_t size = 8;
    if (move->from.kind == HOLDER_REGISTER)
        size = ptx_type_size(function->ptx->registers.items[move->from.index]->type);
    if (move->from.kind == HOLDER_MEMORY) size = step->access->facts.element_size;
    return size <= 8 &&
           (move->map == CHECK_BYTE_MAP(0, 0, size) || move->map == CHECK_BYTE_MAP(0, 0, 8));
}

static void deliver(Function *function, const Step *step, const Move *move, const char *taint) {
    if (!taint && move->kept == UINT8_MAX) return;
    bool is_copy = !move->kept && (!taint || is_plain_copy(function, step, move));
    if (!taint) taint = emit_value(function, 64, "mov.b", "0");
    if (is_copy) return store(function, move->to, taint);
    const char *old =
        move->kept ? load(function, move->to) : emit_value(function, 64, "mov.b", "0");
    const char *both = emit_value(function, 64, "or.b", "%s, %s", old, taint),
               *done = emit_new_label(function);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.eq.u64", "%s, 0", both), done);
    runtime_call(function, both, "blend", "%s, %s, 0x%x, 0x%x", old, taint, move->map, move->kept);
    emit_label(function, done);
    store(function, move->to, both);
}

static bool is_moved_to(const Step *step, uint32_t reg) {
    VEC_EACH(move, &step->moves)
        if (move->to.kind == HOLDER_REGISTER && move->to.index == reg) return true;
    return false;
}

/* All sources are read first, since a step's result may be one of its operands. */
static void write_moves(Function *function, const Step *step) {
    const char **taints = rewriter_new(function->rewriter, step->moves.count, sizeof *taints);
    for (size_t i = 0; i < step->moves.count; i++)
        taints[i] = brought_by(function, step, &step->moves.items[i]);
    for (size_t i = 0; i < step->moves.count; i++) {
        const Move *move = &step->moves.items[i];
        if (move->to.kind == HOLDER_USE && taints[i]) report_use(function, step, taints[i]);
        if (taints_reach(function, step, move->to)) deliver(function, step, move, taints[i]);
    }
    VEC_EACH(definition, &step->definitions)
        if (function->registers[definition->reg].is_tainted && !is_moved_to(step, definition->reg))
            store(function, (Holder){HOLDER_REGISTER, definition->reg},
                  emit_value(function, 64, "mov.b", "0"));
}

void carrying_move(Function *function, const Step *step) {
    if (!step->moves_taint) return;
    const PtxOperand *guard = step->role == ROLE_ACCESS ? NULL : step->statement->guard;
    const char *is_due = carrying_is_on(function);
    if (guard)
        is_due = emit_value(function, 1, "and.pred", "%s, %s", is_due,
                            guard->negated ? emit_value(function, 1, "not.pred", "%s",
                                                        emit_register(function, guard->reg))
                                           : spell_operand(function, guard));
    Aside aside = emit_aside(function, is_due);
    write_moves(function, step);
    emit_return(function, aside);
}

/* Tells the runtime where the struct may lie. A store's is of interest once it is complete. */
static void describe_struct(Function *function, const Step *step) {
    const Access *access = step->access;
    const Around *around = &access->around;
    bool is_incomplete = access->facts.mode == CHECK_WRITE && (!around->is_last || around->counter);
    const char *before = emit_value(function, 32, "mov.b", "%" PRId64, -around->from);
    if (around->counter) {
        const char *turn = spell_operand(function, around->counter);
        if (ptx_type_size(around->counter->variable->type) != 4)
            turn = emit_value(function, 32,
                              steps_width(around->counter) == 64 ? "cvt.u32.u64" : "cvt.u32.u16",
                              "%s", turn);
        before = emit_value(function, 32, "mul.lo.u", "%s, %u", turn, access->facts.size);
    }
    const char *size =
        around->to ? emit_value(function, 32, "mov.b", "%" PRId64, around->to - around->from)
                   : emit_plus(function, 32, before, (int64_t)access->facts.size);
    if (around->is_split || is_incomplete) size = emit_value(function, 32, "mov.b", "0");
    emit(function, "st.v2.u32 [%s+%zu], {%s, %s}", values_thread(function),
         offsetof(CheckThread, struct_before), before, size);
}

void carrying_before_access(Function *function, const Step *step) {
    if (step->access->facts.tainted) describe_struct(function, step);
    if (step->access->facts.mode != CHECK_READ) carrying_move(function, step);
}

void carrying_after_access(Function *function, const Step *step) {
    if (step->access->facts.mode != CHECK_READ) return;
    if (step->access->facts.tainted) notice_taint(function, false);
    carrying_move(function, step);
}
