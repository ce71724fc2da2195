/* Which root the pointers in each register come from.
 *
 * Nearly every register has one answer for the whole function. One that has several is dynamic,
 * and if an access depends on it, it is followed: a companion register holds its origin.
 */
#include "rewrite/analysis.h"

static Rank rank_of(Function *function, const PtxOperand *operand) {
    if (!operand) return RANK_NUMBER;
    if (operand->kind == PTX_REGISTER) return function->registers[operand->reg].rank;
    bool is_root = operand->kind == PTX_VARIABLE && roots_of_variable(function, operand->variable);
    return is_root ? RANK_POINTER : RANK_NUMBER;
}

static Rank rank_of_b(Function *function, const Definition *definition) {
    Rank rank = rank_of(function, definition->b);
    return definition->scales_b && rank != RANK_DISTANCE ? RANK_NUMBER : rank;
}

static Rank higher(Rank a, Rank b) {
    return a > b ? a : b;
}

static Rank rank_of_root(const Function *function, const Root *root) {
    if (root->kind != ROOT_ARGUMENT) return RANK_POINTER;
    CheckParameter parameter = rewriter_parameter(function->rewriter, root->variable);
    return parameter == CHECK_MAYBE_POINTER ? RANK_MAYBE : RANK_POINTER;
}

static bool comes_from_outside(Flow flow) {
    return flow == FLOW_PARAMETER || flow == FLOW_RESULT || flow == FLOW_LOOKUP;
}

static bool inherits_origin(Flow flow) {
    return flow == FLOW_COPY || flow == FLOW_CAST || flow == FLOW_NARROWING || flow == FLOW_SUM ||
           flow == FLOW_DIFFERENCE || flow == FLOW_CHOICE;
}

static Rank rank_given_by(Function *function, const Definition *definition) {
    if (definition->flow == FLOW_NUMBER) return RANK_NUMBER;
    if (definition->flow == FLOW_ROOT) return rank_of_root(function, definition->root);
    if (definition->flow == FLOW_STACK) return RANK_POINTER;
    if (comes_from_outside(definition->flow))
        return shared_addresses_cross(function, definition->step) ? RANK_POINTER : RANK_MAYBE;
    Rank a = rank_of(function, definition->a), b = rank_of_b(function, definition);
    switch (definition->flow) {
    case FLOW_COPY: return a;
    case FLOW_CAST: return higher(a, RANK_POINTER);
    case FLOW_NARROWING: return a == RANK_MAYBE ? RANK_NUMBER : a;
    case FLOW_DIFFERENCE:
        return !b                                       ? a
               : a >= RANK_POINTER && b >= RANK_POINTER ? RANK_DISTANCE
                                                        : higher(a, RANK_DIFFERENCE);
    case FLOW_MIXTURE: return a || b ? RANK_MAYBE : RANK_NUMBER;
    default: return higher(a, b);
    }
}

static bool raise_rank(Function *function, const Definition *definition) {
    Rank *rank = &function->registers[definition->reg].rank, old = *rank;
    *rank = higher(old, rank_given_by(function, definition));
    return *rank != old;
}

Origin origins_of(Function *function, const PtxOperand *operand) {
    if (!rank_of(function, operand)) return (Origin){.kind = ORIGIN_NONE};
    if (operand->kind == PTX_REGISTER) return function->registers[operand->reg].origin;
    return (Origin){ORIGIN_STATIC, .root = roots_of_variable(function, operand->variable)};
}

bool origins_is_looked_up(Function *function, const Definition *definition) {
    return definition->flow == FLOW_LOOKUP ||
           (definition->flow == FLOW_MIXTURE && rank_given_by(function, definition));
}

bool origins_needs_lookup(Function *function, const Definition *definition) {
    return function->registers[definition->reg].is_followed &&
           origins_is_looked_up(function, definition);
}

bool origins_has_lookup(Function *function, const Step *step) {
    VEC_EACH(definition, &step->definitions)
        if (origins_needs_lookup(function, definition)) return true;
    return false;
}

/* Unoptimised code keeps structs in memory, so there the mere chance of a pointer is enough. */
const PtxOperand *origins_stored(Function *function, const Step *step, uint32_t element) {
    const Access *access = step->access;
    const PtxOperand *value = &access->elements[element];
    if (access->facts.mode != CHECK_WRITE || access->facts.element_size != 8 ||
        access->space == PTX_PARAM || value->kind != PTX_REGISTER)
        return NULL;
    const Register *reg = &function->registers[value->reg];
    if (!reg->definitions || origins_is_looked_up(function, reg->definitions->item)) return NULL;
    if (reg->origin.kind == ORIGIN_STATIC)
        return reg->origin.root->kind == ROOT_EXTENT ? NULL : value;
    bool is_likely = reg->rank == RANK_POINTER || function->rewriter->is_debug;
    return reg->origin.kind == ORIGIN_DYNAMIC && is_likely ? value : NULL;
}

bool origins_are_noted(const Function *function, const Step *step) {
    const Access *access = step->access;
    if (!function->rewriter->is_debug || !access || access->kind != ACCESS_PLAIN ||
        access->facts.element_size != 8 || access->facts.mode == CHECK_ATOMIC ||
        (access->space != PTX_GENERIC && access->space != PTX_LOCAL))
        return false;
    if (step->role != ROLE_ACCESS)
        return function->planes.frame && function->planes.frame->size >= 8;
    return !access->origin.root || access->origin.root->kind == ROOT_EXTENT;
}

const PtxOperand *origins_noted(Function *function, const Step *step, uint32_t element) {
    const PtxOperand *value = &step->access->elements[element];
    bool is_pointer =
        value->kind == PTX_REGISTER && origins_of(function, value).kind != ORIGIN_NONE;
    bool stores = step->access->facts.mode == CHECK_WRITE;
    return stores && is_pointer && origins_are_noted(function, step) ? value : NULL;
}

/* What may be a pointer counts as a number when it is added to what surely is one. */
static bool counts_in_sum(Rank rank, Rank other) {
    return rank && !(rank == RANK_MAYBE && other == RANK_POINTER);
}

int origins_sources(Function *function, const Definition *definition, const PtxOperand **sources) {
    Flow flow = definition->flow;
    if (!inherits_origin(flow) || !rank_given_by(function, definition)) return 0;
    Rank a = rank_of(function, definition->a), b = rank_of_b(function, definition);
    sources[0] = definition->a;
    sources[1] = definition->b;
    if (flow == FLOW_CHOICE) return 2;
    if (flow == FLOW_DIFFERENCE) return b ? 2 : 1;
    if (flow != FLOW_SUM || !counts_in_sum(b, a)) return 1;
    if (counts_in_sum(a, b)) return 2;
    sources[0] = definition->b;
    return 1;
}

static Origin join(Origin a, Origin b) {
    if (a.kind == ORIGIN_UNSET) return b;
    if (b.kind == ORIGIN_UNSET || (a.kind == b.kind && a.root == b.root)) return a;
    return (Origin){.kind = ORIGIN_DYNAMIC};
}

static Origin combine(Flow flow, Origin a, Origin b) {
    if (flow == FLOW_CHOICE) return join(a, b);
    if (a.kind == ORIGIN_UNSET || b.kind == ORIGIN_UNSET) return (Origin){.kind = ORIGIN_UNSET};
    if (b.kind == ORIGIN_NONE) return a;
    if (flow == FLOW_SUM) return a.kind == ORIGIN_NONE ? b : (Origin){.kind = ORIGIN_DYNAMIC};
    return (Origin){.kind = a.root && a.root == b.root ? ORIGIN_NONE : ORIGIN_DYNAMIC};
}

static Origin origin_given_by(Function *function, const Definition *definition) {
    const PtxOperand *sources[2];
    int count = origins_sources(function, definition, sources);
    if (count == 1) return origins_of(function, sources[0]);
    if (count == 2)
        return combine(definition->flow, origins_of(function, sources[0]),
                       origins_of(function, sources[1]));
    if (definition->flow == FLOW_ROOT) return (Origin){ORIGIN_STATIC, .root = definition->root};
    return (Origin){.kind = rank_given_by(function, definition) ? ORIGIN_DYNAMIC : ORIGIN_NONE};
}

static bool widen_origin(Function *function, const Definition *definition) {
    Origin *origin = &function->registers[definition->reg].origin, old = *origin;
    *origin = join(old, origin_given_by(function, definition));
    origin->reg = definition->reg;
    return origin->kind != old.kind;
}

/* Applies `update` to every definition, and again whenever one of its inputs has changed. */
static void solve(Function *function, bool (*update)(Function *, const Definition *)) {
    Link *pending = NULL;
    for (size_t i = function->steps.count; i-- > 0;)
        rewriter_link(function->rewriter, &pending, &function->steps.items[i]);
    while (pending) {
        const Step *step = pending->item;
        pending = pending->next;
        VEC_EACH(definition, &step->definitions)
            if (update(function, definition))
                EACH_LINK(use, function->registers[definition->reg].uses)
                    rewriter_link(function->rewriter, &pending, use->item);
    }
}

/* Tiles are often swizzled, with arithmetic that hides where an address came from. But in shared
 * memory that has only one array, it can be nowhere else. */
static Origin origin_of_access(Function *function, const Access *access) {
    const CheckedPtx *result = function->rewriter->result;
    Origin origin = origins_of(function, access->base);
    bool has_one_choice = access->space == PTX_SHARED && result->shared_count == 1;
    if (origin.kind != ORIGIN_NONE || access->kind == ACCESS_PLAIN || !has_one_choice)
        return origin;
    return (Origin){ORIGIN_STATIC, .root = result->objects.items[0]};
}

void origins_solve(Function *function) {
    solve(function, raise_rank);
    solve(function, widen_origin);
    for (size_t reg = 0; reg < function->ptx->registers.count; reg++) {
        Origin *origin = &function->registers[reg].origin;
        if (origin->kind == ORIGIN_UNSET) origin->kind = ORIGIN_NONE;
    }
    VEC_EACH(step, &function->steps)
        EACH_ACCESS(access, step)
            if (step->role == ROLE_ACCESS) access->origin = origin_of_access(function, access);
}

static void want(Function *function, const PtxOperand *operand, Link **pending) {
    if (origins_of(function, operand).kind != ORIGIN_DYNAMIC) return;
    Register *reg = &function->registers[operand->reg];
    if (!reg->is_followed) rewriter_link(function->rewriter, pending, reg);
    reg->is_followed = function->lists_extents = true;
}

/* True if this asks something new of the other side of a call. */
static bool want_sources(Function *function, const Definition *definition, Link **pending) {
    const PtxOperand *sources[2];
    for (int i = origins_sources(function, definition, sources); i-- > 0;)
        want(function, sources[i], pending);
    if (definition->flow != FLOW_PARAMETER && definition->flow != FLOW_RESULT) return false;
    uint32_t *words = definition->flow == FLOW_PARAMETER
                          ? &function->interface->arguments
                          : &calls_interface(function, definition->step->call)->results;
    uint32_t old = *words;
    *words |= 1u << definition->word;
    return *words != old;
}

bool origins_follow(Function *function) {
    Link *pending = NULL;
    VEC_EACH(step, &function->steps) {
        EACH_ACCESS(access, step)
            if (step->role == ROLE_ACCESS && !(access->proven & PROVEN_INSIDE))
                want(function, access->base, &pending);
        if (step->statement->opcode == PTX_OP_STACKRESTORE)
            want(function, steps_operand(function, step, 0), &pending);
        for (uint32_t element = 0; step->access && element < step->access->element_count;
             element++) {
            const PtxOperand *passed = calls_passed(function, step, element);
            const PtxOperand *noted = origins_noted(function, step, element);
            function->lists_extents |= passed || noted;
            want(function, noted, &pending);
            want(function, passed, &pending);
            const PtxOperand *stored = origins_stored(function, step, element);
            function->rewriter->stores_pointers |= stored != NULL;
            want(function, stored, &pending);
        }
    }
    bool asks_more = false;
    while (pending) {
        const Register *reg = pending->item;
        pending = pending->next;
        EACH_LINK(definition, reg->definitions)
            asks_more |= want_sources(function, definition->item, &pending);
    }
    return asks_more;
}
