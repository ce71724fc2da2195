/* The walk through a kernel: each block after those that lead to it, and each loop as a whole. A
 * question is answered whenever the walk passes it, and the last time is under guesses that stand.
 */
#include "reach/survey.h"

static const Reach NEVER = {1, 0, 1, REACH_NO_LOAD};

static const Unknown *loaded_pointer(const Linear *address) {
    EACH_TERM(term, address)
        if (term->unknown->load && term->factor == 1) return term->unknown;
    return NULL;
}

static Linear anchor_of(Survey *survey, const ReachQuestion *question, const Linear *address) {
    if (question->anchor == REACH_FROM_ARGUMENT)
        return operands_argument(survey, question->argument, sizeof(Address));
    if (question->anchor == REACH_FROM_VARIABLE)
        return linear_add(operands_variable(survey, question->variable), question->is_generic,
                          operands_window(survey, question->variable->space));
    return loaded_pointer(address) ? linear_of(loaded_pointer(address)) : LOST;
}

static size_t question_of_load(const Survey *survey, const Linear *address) {
    const Instruction *load = loaded_pointer(address) ? loaded_pointer(address)->load : NULL;
    return load && load->questions ? (size_t)(load->questions - survey->plan->questions)
                                   : REACH_NO_LOAD;
}

static Reach answer(Survey *survey, const ReachQuestion *question, const PtxOperand *guard) {
    const PtxOperand *base = question->base;
    if (guard && !conditions_assume(survey, operands_condition(survey, guard), true)) return NEVER;
    uint32_t bits =
        base->kind == PTX_REGISTER ? decode_register_bits(survey->plan->kernel, base->reg) : 64;
    Linear address = bits == 32 || bits == 64 ? operands_number(survey, base, bits) : LOST;
    Linear distance = linear_add(linear_plus(address, question->offset), -1,
                                 anchor_of(survey, question, &address));
    Interval bounds = elimination_bounds(survey, &distance);
    if (bounds.low > bounds.high) return NEVER;
    return (Reach){bounds.low, bounds.high, linear_step(&distance),
                   question_of_load(survey, &address)};
}

static void answer_all(Survey *survey, const Instruction *instruction) {
    const ReachPlan *plan = survey->plan;
    const ReachQuestion *first = instruction->questions;
    const Fact *facts = survey->state.facts;
    for (size_t i = (size_t)(first - plan->questions);
         i < plan->question_count && plan->questions[i].statement == first->statement; i++) {
        survey->answers[i] =
            survey->state.slots ? answer(survey, &plan->questions[i], instruction->statement->guard)
                                : NEVER;
        survey->state.facts = facts;
    }
}

/* Runs a block from the present state, and leaves on each of its edges what holds there. */
static void walk_node(Survey *survey, const Node *node) {
    survey_charge(survey, node->end - node->first);
    for (uint32_t i = node->first; i < node->end; i++) {
        const Instruction *instruction = &survey->plan->instructions[i];
        if (instruction->questions && !survey->is_probing) answer_all(survey, instruction);
        if (instruction->is_needed && survey->state.slots) instructions_run(survey, instruction);
    }
    const Fact *facts = survey->state.facts;
    for (const Edge *edge = node->out; edge < node->out + node->out_count; edge++) {
        bool is_taken =
            survey->state.slots &&
            (!edge->guard ||
             conditions_assume(survey, operands_condition(survey, edge->guard), edge->when));
        survey->edges[edge->index] = is_taken ? survey->state : (State){0};
        survey->state.facts = facts;
    }
}

static const Fact *common_facts(const Fact *a, const Fact *b) {
    while (a && b && a != b)
        if (a->depth > b->depth)
            a = a->older;
        else
            b = b->older;
    return a == b ? a : NULL;
}

static Content merge_slot(Survey *survey, const State *ways, size_t count, uint32_t slot) {
    Content first = ways->slots[slot];
    bool is_same = true;
    for (size_t i = 1; i < count; i++) {
        Content own = ways[i].slots[slot];
        if (own.condition != first.condition || !own.number != !first.number) return (Content){0};
        is_same &= own.number == first.number || linear_equal(own.number, first.number);
    }
    if (is_same) return first;
    Alternative *alternatives = survey_new(survey, count, sizeof *alternatives);
    for (size_t i = 0; i < count; i++)
        alternatives[i] = (Alternative){ways[i].slots[slot].number, ways[i].facts};
    return (Content){.number = survey_keep(survey, numbers_merge(survey, alternatives, count))};
}

/* Sets the state to what holds on all the ways that lead forward to a block. */
static void arrive(Survey *survey, const Node *node) {
    size_t count = 0;
    EACH_EDGE_INTO(edge, node) count++;
    State *ways = survey_new(survey, count + 1, sizeof *ways);
    count = 0;
    if (node->order == 1)
        ways[count++].slots = survey_new(survey, survey->plan->slot_count, sizeof(Content));
    EACH_EDGE_INTO(edge, node)
        if (!edge_goes_back(edge) && survey->edges[edge->index].slots)
            ways[count++] = survey->edges[edge->index];
    survey->state = count ? survey_copy(survey, *ways) : (State){0};
    for (size_t i = 1; i < count; i++)
        survey->state.facts = common_facts(survey->state.facts, ways[i].facts);
    for (uint32_t slot = 0; count > 1 && slot < survey->plan->slot_count; slot++)
        survey->state.slots[slot] = merge_slot(survey, ways, count, slot);
}

static void walk_loop(Survey *survey, const Node *head);

/* The blocks and loops that are directly in a loop, but for its head; or in no loop. */
static void walk_inside(Survey *survey, const Node *head) {
    size_t end = head ? head->last : survey->plan->nodes.count;
    for (size_t i = head ? head->order : 0; i < end; i++) {
        const Node *node = survey->plan->nodes.items[i];
        bool is_head = node->loop == node;
        if ((is_head ? node->outer : node->loop) != head) continue;
        arrive(survey, node);
        (is_head ? walk_loop : walk_node)(survey, node);
    }
}

static void walk_turn(Survey *survey, const Node *head, Guess *guess) {
    if (guess) loops_enter(survey, guess);
    walk_node(survey, head);
    walk_inside(survey, head);
}

static void walk_loop(Survey *survey, const Node *head) {
    if (!survey->state.slots) return walk_turn(survey, head, NULL);
    Guess *guess = loops_begin(survey, head);
    bool was_probing = survey->is_probing;
    survey->is_probing = true;
    walk_turn(survey, head, guess);
    survey->is_probing = was_probing;
    if (was_probing) return;
    loops_guess(survey, guess);
    do walk_turn(survey, head, guess);
    while (!loops_confirm(survey, guess));
}

void walk_kernel(Survey *survey) {
    const ReachPlan *plan = survey->plan;
    survey->registers = survey_new(survey, plan->kernel->registers.count, sizeof(Content));
    survey->edges = survey_new(survey, plan->edge_count, sizeof(State));
    for (size_t i = 0; i < plan->question_count; i++) survey->answers[i] = NEVER;
    walk_inside(survey, NULL);
}
