/* Where the lanes of a warp must meet. This is the one account of that; reconverge.c writes it.
 *
 * A GPU brings lanes that have branched apart together again where their ways join, unless one of
 * them yields meanwhile. ptxas makes any function with an atomic or a volatile load yield, and so
 * the runtime does. After a slow path, then, a warp may stay in pieces: those that took it, those
 * that did not, and those that an `if` of the user's had sent around it. That shows in
 * __activemask(), and in old code that counts on a warp moving in step through volatile shared
 * memory. A kernel with neither needs no meetings: a shuffle or a barrier gathers its own lanes.
 *
 * In any other, each thread of the twin knows its peers: the lanes that would be with it in the
 * plain kernel.
 *
 * - Before a step that has company, it waits for any of its peers that are missing. They are what
 *   __activemask() then gives, even if the hardware still keeps them in pieces.
 * - A fork is a branch that decides who comes to such a step. There its peers narrow to those that
 *   go its way. They widen again at the fork's join, where it waits for all that had parted.
 * - The twin must never wait where the plain kernel would go on, and lanes that wait at a join may
 *   be the very ones that a lane still inside needs. So a join is not awaited if a barrier or a
 *   waiting loop lies before it. A shuffle or a vote says whom it needs, and if that is more
 *   than its peers, they first let the others go: a vote pairs with any other of the same mask,
 *   wherever that stands, so they answer the join's roll call from where they are.
 */
#include "rewrite/analysis.h"

static Company company_of_warp_operation(const PtxStatement *statement) {
    const PtxOperand *mask = ptx_member_mask(statement);
    if (!mask) return statement->opcode == PTX_OP_ACTIVEMASK ? COMPANY_SEEN : COMPANY_ANY;
    bool names_all = mask->kind == PTX_INTEGER && (uint32_t)mask->value == UINT32_MAX;
    return names_all || statement->guard ? COMPANY_ANY : COMPANY_NAMED;
}

static bool repeats(const Function *function, const Step *branch, const Step *earlier) {
    PtxOperands targets = steps_targets(function, branch);
    VEC_EACH(label, &targets)
        if (label->kind == PTX_LABEL && label->statement <= earlier->index) return true;
    return false;
}

static Company company_of(Function *function, const Step *step, const Step *last_poll) {
    const PtxStatement *statement = step->statement;
    PtxEffect effect = ptx_effect(statement);
    if (step->role == ROLE_ACCESS && ptx_order(statement) == PTX_ORDER_VOLATILE)
        return COMPANY_SEEN;
    if (effect == PTX_EFFECT_WARP || effect == PTX_EFFECT_TILE || effect == PTX_EFFECT_BARRIER)
        return company_of_warp_operation(statement);
    if (statement->opcode == PTX_OP_CALL) return calls_interface(function, step)->company;
    bool is_branch = statement->opcode == PTX_OP_BRA || statement->opcode == PTX_OP_BRX;
    return is_branch && last_poll && repeats(function, step, last_poll) ? COMPANY_ANY
                                                                        : COMPANY_NONE;
}

static bool could_tell(const Step *step) {
    if (step->access)
        return step->company == COMPANY_SEEN && step->access->space != PTX_GLOBAL &&
               step->access->space != PTX_LOCAL;
    return step->statement->opcode == PTX_OP_ACTIVEMASK;
}

static bool polls(Function *function, const Step *step) {
    if (step->statement->opcode == PTX_OP_CALL) return calls_interface(function, step)->polls;
    return steps_polls(function, step);
}

/* A caller cannot see the masks of its callee, so to it they may name anyone. */
bool meetings_find_company(Function *function) {
    Interface *own = function->interface, before = *own;
    const Step *last_poll = NULL;
    VEC_EACH(step, &function->steps) {
        if (polls(function, step)) last_poll = step;
        step->company = company_of(function, step, last_poll);
        function->rewriter->needs_meetings |= could_tell(step);
        if (step->company == COMPANY_NAMED || step->company == COMPANY_ANY)
            own->company = COMPANY_ANY;
        if (step->company == COMPANY_SEEN && !own->company) own->company = COMPANY_SEEN;
    }
    own->polls |= last_poll != NULL;
    return own->company != before.company || own->polls != before.polls;
}

/* What a branch decides lies on the way from each of its successors to its join. */
static bool decides_meeting(const Block *block) {
    if (!block->successors || !block->successors->next) return false;
    EACH_LINK(link, block->successors)
        for (const Block *next = link->item; next != block->join; next = next->join)
            if (next->has_meeting) return true;
    return false;
}

/* A fork and its join are meetings themselves, and so may make forks of further branches. */
static void find_forks(Function *function) {
    for (bool again = true; again;) {
        again = false;
        for (size_t i = function->blocks.count; i-- > 0;) {
            Block *block = &function->blocks.items[i];
            if (block->is_fork || !decides_meeting(block)) continue;
            block->is_fork = block->has_meeting = block->join->has_meeting = again = true;
            rewriter_link(function->rewriter, &block->join->forks, block);
        }
    }
}

static bool may_wait_for_anyone(const Block *block) {
    for (const Step *step = block->first; step && step <= block->last; step++)
        if (step->company == COMPANY_ANY) return true;
    return false;
}

/* Tells each block between a join and its forks that lanes may be waiting there. */
static void spread_pending(Function *function, Block *join) {
    Link *unvisited = join->forks;
    while (unvisited) {
        const Block *block = unvisited->item;
        unvisited = unvisited->next;
        EACH_LINK(link, block->successors) {
            Block *next = link->item;
            if (next == join || (next->pending && next->pending->item == join)) continue;
            rewriter_link(function->rewriter, &next->pending, join);
            rewriter_link(function->rewriter, &unvisited, next);
        }
    }
}

void meetings_plan(Function *function) {
    if (!function->rewriter->needs_meetings || !function->interface->company) return;
    Block **sorted = blocks_find(function);
    VEC_EACH(step, &function->steps) step->block->has_meeting |= step->company != COMPANY_NONE;
    find_forks(function);
    for (size_t i = function->blocks.count; i-- > 0;) spread_pending(function, sorted[i]);
    VEC_EACH(block, &function->blocks) /* nothing waits for the end of a kernel */
        block->is_awaited = block->forks && (block->first || !function->ptx->is_kernel);
    VEC_EACH(block, &function->blocks)
        if (may_wait_for_anyone(block))
            EACH_LINK(join, block->pending) ((Block *)join->item)->is_awaited = false;
}
