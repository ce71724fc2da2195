/* The code that keeps a warp's lanes together, by the rules in meetings.c. While none has strayed,
 * a meeting costs one look at the active lanes and a branch that is not taken. */
#include "rewrite/emission.h"

static const char *peers(Function *function) {
    const char **kept = &function->output->kept.peers;
    EMIT_ONCE(function, kept, emit_temporary(function, 32));
    return *kept;
}

/* The lanes that parted on their way to a join, or 0 if none did. */
static const char *parted(Function *function, Block *join) {
    return emit_zeroed(function, 32, &join->parted);
}

/* A predicate: some of `lanes` are not among `others`. */
static const char *has_more(Function *function, const char *lanes, const char *others) {
    const char *more = emit_value(function, 32, "and.b", "%s, %s", lanes,
                                  emit_value(function, 32, "not.b", "%s", others));
    return emit_value(function, 1, "setp.ne.u32", "%s, 0", more);
}

static void return_together(Function *function, Aside aside) {
    emit_return(function, aside);
    function->output->is_together = true;
}

/* A roll call of `lanes`, which waits for them all. Gives those that say they are staying. */
static const char *call_roll(Function *function, const char *lanes, bool is_staying) {
    const char *answer = emit_value(function, 1, "mov.pred", "%d", is_staying);
    return emit_value(function, 32, "vote.sync.ballot.b", "%s, %s", answer, lanes);
}

/* Those that have ended, or that answer from elsewhere, are peers no more. The second wait orders
 * memory, and mostly merges the rest into one piece again. Nothing counts on the merging. */
static void meet_peers(Function *function) {
    if (function->output->is_together) return;
    Aside aside =
        emit_aside(function, has_more(function, peers(function), values_active_lanes(function)));
    emit(function, "mov.b32 %s, %s", peers(function), call_roll(function, peers(function), true));
    emit(function, "bar.warp.sync %s", peers(function));
    return_together(function, aside);
}

/* The lanes that are here as the plain kernel would see them. The hardware joins some ways that we
 * do not, so that is the active ones if they lack none of their peers, and otherwise the peers. */
static const char *present_lanes(Function *function) {
    const char *active = values_active_lanes(function), *callers = function->output->kept.callers;
    if (callers) emit(function, "and.b32 %s, %s, %s", active, active, callers);
    const char *is_split = emit_value(function, 1, "vote.sync.any.pred", "%s, %s",
                                      has_more(function, peers(function), active), active);
    return emit_value(function, 32, "selp.b", "%s, %s, %s", peers(function), active, is_split);
}

static void take_present_as_peers(Function *function) {
    emit(function, "mov.b32 %s, %s", peers(function), present_lanes(function));
}

static bool has_awaited_join(const Block *block) {
    EACH_LINK(join, block->pending)
        if (((const Block *)join->item)->is_awaited) return true;
    return false;
}

/* Where the join is not awaited, the hardware may still have brought lanes together. */
static void meet_at_join(Function *function, Block *join) {
    if (join->is_awaited) {
        const char *due = parted(function, join);
        emit(function, "@%s mov.b32 %s, %s", emit_value(function, 1, "setp.ne.u32", "%s, 0", due),
             peers(function), due);
        emit(function, "mov.b32 %s, 0", due);
    }
    function->output->is_together = false;
    meet_peers(function);
    if (!join->is_awaited && !has_awaited_join(join)) take_present_as_peers(function);
}

/* Of `lanes`, those for which a step's guard and target are the same as for this one. */
static const char *lanes_alike(Function *function, const Step *step, const char *lanes) {
    const PtxStatement *statement = step->statement;
    if (statement->guard && statement->guard->kind == PTX_REGISTER) {
        const char *guard = emit_register(function, statement->guard->reg);
        const char *alike = emit_value(function, 32, "vote.sync.ballot.b", "%s, %s", guard, lanes);
        emit(function, "@!%s not.b32 %s, %s", guard, alike, alike);
        lanes = emit_value(function, 32, "and.b", "%s, %s", lanes, alike);
    }
    const PtxOperand *target = NULL;
    if (statement->opcode == PTX_OP_BRX) target = steps_operand(function, step, 0);
    if (statement->opcode == PTX_OP_CALL) target = calls_parts(function, step).target;
    if (!target || target->kind != PTX_REGISTER) return lanes;
    return emit_value(function, 32,
                      steps_width(target) == 64 ? "match.any.sync.b64" : "match.any.sync.b32",
                      "%s, %s", spell_operand(function, target), lanes);
}

static void narrow_peers(Function *function, const Step *step) {
    emit(function, "mov.b32 %s, %s", peers(function), lanes_alike(function, step, peers(function)));
}

static void narrow_at_fork(Function *function, const Step *branch) {
    const char *before = emit_value(function, 32, "mov.b", "%s", peers(function));
    narrow_peers(function, branch);
    if (!branch->block->join->is_awaited) return;
    const char *due = parted(function, branch->block->join);
    const char *is_first = emit_value(function, 1, "setp.eq.u32", "%s, 0", due);
    emit(
        function, "@%s mov.b32 %s, %s",
        emit_value(function, 1, "setp.ne.and.u32", "%s, %s, %s", peers(function), before, is_first),
        due, before);
}

/* Lets go the lanes that wait at joins, if the step's mask names more than its peers. */
static void release_others(Function *function, const Step *step) {
    const char *due = NULL;
    EACH_LINK(link, step->block->pending) {
        Block *join = link->item;
        if (!join->is_awaited) continue;
        due = due ? emit_value(function, 32, "or.b", "%s, %s", due, parted(function, join))
                  : parted(function, join);
    }
    if (!due) return;
    Aside aside = emit_aside(function, emit_value(function, 1, "setp.ne.u32", "%s, 0", due));
    const char *mask = spell_operand(function, ptx_member_mask(step->statement));
    const char *needs_others = has_more(function, mask, peers(function));
    emit(function, "@!%s bra %s",
         emit_value(function, 1, "vote.sync.any.pred", "%s, %s", needs_others, peers(function)),
         aside.back);
    EACH_LINK(link, step->block->pending) {
        Block *join = link->item;
        if (!join->is_awaited) continue;
        const char *done = emit_new_label(function);
        emit(function, "@%s bra %s", emit_value(function, 1, "setp.eq.u32", "%s, 0", join->parted),
             done);
        call_roll(function, join->parted, false);
        emit(function, "mov.b32 %s, 0", join->parted);
        emit_label(function, done);
    }
    return_together(function, aside);
}

/* `guard` may be NULL. */
static void wait_for_warp(Function *function, const PtxOperand *guard) {
    if (guard)
        emit(function, "@%s bar.warp.sync 0xffffffff", spell_operand(function, guard));
    else
        emit(function, "bar.warp.sync 0xffffffff");
}

/* On sm_90, ptxas's code for a barrier that is not aligned lets part of a warp run on, if that part
 * arrives while the rest is still inside a function that has yielded. (Such a function seems to
 * reuse the register that holds the parts together.) It happens in plain CUDA C too. A first wait
 * gets every lane out of the runtime, and changes nothing else: any barrier waits for the warp. */
void reconverge_barrier(Function *function, const Step *step) {
    const PtxStatement *statement = step->statement;
    if (statement->opcode != PTX_OP_BARRIER || ptx_is_aligned(statement) ||
        ptx_has_modifier(statement, "cluster"))
        return;
    wait_for_warp(function, statement->guard);
}

/* ptxas trusts an aligned instruction to find its warp in one piece. */
void reconverge_warp(Function *function, const Step *step) {
    const PtxStatement *statement = step->statement;
    PtxEffect effect = ptx_effect(statement);
    if ((effect != PTX_EFFECT_WARP && effect != PTX_EFFECT_TILE) || !ptx_is_aligned(statement) ||
        function->output->is_whole)
        return;
    const PtxOperand *guard = effect == PTX_EFFECT_WARP ? statement->guard : NULL;
    wait_for_warp(function, guard);
    function->output->is_whole = !guard;
}

const char *reconverge_all_agree(Function *function, const char *holds) {
    const char *ayes = emit_value(function, 32, "vote.sync.ballot.b", "%s, 0xffffffff", holds);
    return emit_value(function, 1, "setp.eq.u32", "%s, 0xffffffff", ayes);
}

/* Peers go into a function, and come back out, by way of the CheckThread. */
static void pass_peers(Function *function, const char *lanes) {
    emit(function, "st.u32 [%s+%zu], %s", values_thread(function), offsetof(CheckThread, peers),
         lanes);
}

static void receive_peers(Function *function) {
    emit(function, "ld.u32 %s, [%s+%zu]", peers(function), values_thread(function),
         offsetof(CheckThread, peers));
}

void reconverge_enter(Function *function) {
    if (!function->blocks.count) return;
    if (function->ptx->is_kernel) return emit(function, "activemask.b32 %s", peers(function));
    receive_peers(function);
    function->output->kept.callers = emit_value(function, 32, "mov.b", "%s", peers(function));
}

void reconverge_before(Function *function, const Step *step) {
    Block *block = step->block;
    if (!block) return;
    if (step == block->first && block->forks) meet_at_join(function, block);
    bool forks = block->is_fork && step == block->last;
    if (step->company || forks) meet_peers(function);
    if (step->company == COMPANY_NAMED) release_others(function, step);
    if (forks)
        narrow_at_fork(function, step);
    else if (step->company && step->statement->opcode == PTX_OP_CALL)
        pass_peers(function, lanes_alike(function, step, present_lanes(function)));
    else if (step->company == COMPANY_ANY && ptx_effect(step->statement) != PTX_EFFECT_CONTROL)
        narrow_peers(function, step);
}

/* No join is awaited around a step that may wait for anyone, so all here may become peers. */
void reconverge_after(Function *function, const Step *step) {
    const PtxStatement *statement = step->statement;
    if (statement->opcode == PTX_OP_CALL)
        function->output->is_together = function->output->is_whole = false;
    if (!step->block) return;
    if (statement->opcode == PTX_OP_ACTIVEMASK && !statement->guard && step->definitions.count)
        emit(function, "mov.b32 %s, %s", emit_register(function, step->definitions.items->reg),
             present_lanes(function));
    if (step->company != COMPANY_ANY) return;
    if (statement->opcode == PTX_OP_CALL) receive_peers(function);
    take_present_as_peers(function);
}

void reconverge_leave(Function *function) {
    if (!function->blocks.count) return;
    meet_at_join(function, &function->blocks.items[function->blocks.count - 1]);
    pass_peers(function, peers(function));
}
