/* The registers, instructions and arguments that an address or a branch depends on. */
#include "reach/plan.h"

typedef struct Setter {
    uint32_t statement;
    struct Setter *next;
} Setter;

typedef struct {
    ReachPlan *plan;
    Setter **setters;         /* by register */
    uint32_t *due, due_count; /* needed registers whose setters have not been looked at */
    bool has_failed;
} Slicer;

typedef void Visitor(Slicer *slicer, uint32_t statement, uint32_t reg);

static void visit(Slicer *slicer, uint32_t statement, const PtxOperand *operand, Visitor *visitor) {
    if (!operand) return;
    if (operand->kind == PTX_REGISTER) visitor(slicer, statement, operand->reg);
    if (ptx_has_parts(operand))
        VEC_EACH(part, &operand->parts) visit(slicer, statement, part, visitor);
}

static void note_setter(Slicer *slicer, uint32_t statement, uint32_t reg) {
    Setter setter = {statement, slicer->setters[reg]};
    Setter *kept = arena_copy(slicer->plan->arena, &setter, 1, sizeof setter);
    if (kept) slicer->setters[reg] = kept;
    slicer->has_failed |= !kept;
}

/* Whether every way to `use` runs the one statement that sets the register. */
static bool is_set_before(const Slicer *slicer, uint32_t reg, uint32_t use) {
    const ReachPlan *plan = slicer->plan;
    const Setter *setter = slicer->setters[reg];
    if (!setter || setter->next || plan->kernel->body.items[setter->statement].guard) return false;
    const Node *from = plan->node_of[setter->statement], *to = plan->node_of[use];
    return from == to ? setter->statement < use : graph_dominates(from, to);
}

static void need(Slicer *slicer, uint32_t statement, uint32_t reg) {
    ReachPlan *plan = slicer->plan;
    RegisterUse *use = &plan->registers[reg];
    if (!use->is_needed) slicer->due[slicer->due_count++] = reg;
    use->is_needed = true;
    if (use->slot || is_set_before(slicer, reg, statement)) return;
    plan->slot_registers[plan->slot_count++] = reg;
    use->slot = plan->slot_count;
}

static void need_arguments(ReachPlan *plan, const PtxStatement *statement) {
    PtxAccess access;
    size_t at;
    if (!decode_argument_load(plan->kernel, statement, &access, &at)) return;
    for (uint32_t element = 0; element < access.element_count; element++, at += access.element_size)
        if (access.element_size != sizeof(Address) || !plan->is_anchor[at])
            memset(plan->is_read + at, true, access.element_size);
}

static void need_instruction(Slicer *slicer, uint32_t index) {
    Instruction *instruction = &slicer->plan->instructions[index];
    const PtxStatement *statement = instruction->statement;
    if (instruction->is_needed) return;
    instruction->is_needed = true;
    visit(slicer, index, statement->guard, need);
    if (instruction->result_bits) need_arguments(slicer->plan, statement);
    for (size_t i = 1; instruction->is_understood && i < statement->operands.count; i++)
        visit(slicer, index, &statement->operands.items[i], need);
}

static void need_question(Slicer *slicer, const ReachQuestion *question) {
    ReachPlan *plan = slicer->plan;
    Instruction *instruction = &plan->instructions[question->statement];
    if (!instruction->questions) instruction->questions = question;
    if (question->anchor == REACH_FROM_ARGUMENT) plan->is_anchor[question->argument] = true;
    if (!plan->node_of[question->statement]->order) return;
    visit(slicer, question->statement, question->base, need);
    visit(slicer, question->statement, instruction->statement->guard, need);
}

static bool note_changes(const Slicer *slicer) {
    const ReachPlan *plan = slicer->plan;
    VEC_EACH(node, &plan->nodes)
        if ((*node)->loop == *node &&
            !((*node)->changes = arena_alloc(plan->arena, plan->slot_count + 1, sizeof(bool))))
            return false;
    for (uint32_t slot = 0; slot < plan->slot_count; slot++)
        for (const Setter *at = slicer->setters[plan->slot_registers[slot]]; at; at = at->next)
            for (Node *head = plan->node_of[at->statement]->loop; head; head = head->outer)
                head->changes[slot] = true;
    return true;
}

static bool make_room(Slicer *slicer) {
    ReachPlan *plan = slicer->plan;
    size_t registers = plan->kernel->registers.count + 1, bytes = plan->kernel->parameter_bytes + 1;
    plan->instructions = arena_alloc(plan->arena, plan->kernel->body.count, sizeof(Instruction));
    plan->registers = arena_alloc(plan->arena, registers, sizeof(RegisterUse));
    plan->slot_registers = arena_alloc(plan->arena, registers, sizeof(uint32_t));
    plan->is_anchor = arena_alloc(plan->arena, bytes, sizeof(bool));
    plan->is_read = arena_alloc(plan->arena, bytes, sizeof(bool));
    slicer->setters = arena_alloc(plan->arena, registers, sizeof(Setter *));
    slicer->due = arena_alloc(plan->arena, registers, sizeof(uint32_t));
    return plan->instructions && plan->registers && plan->slot_registers && plan->is_anchor &&
           plan->is_read && slicer->setters && slicer->due;
}

bool slice_find(ReachPlan *plan) {
    Slicer slicer = {.plan = plan};
    if (!make_room(&slicer)) return false;
    for (uint32_t i = 0; i < plan->kernel->body.count; i++) {
        const PtxStatement *statement = &plan->kernel->body.items[i];
        plan->instructions[i] = decode_instruction(plan->kernel, statement);
        if (statement->kind == PTX_INSTRUCTION && ptx_has_result(statement) &&
            plan->node_of[i]->order)
            visit(&slicer, i, statement->operands.items, note_setter);
    }
    for (size_t i = 0; i < plan->question_count; i++) need_question(&slicer, &plan->questions[i]);
    VEC_EACH(node, &plan->nodes)
        if ((*node)->out_count) visit(&slicer, (*node)->end - 1, (*node)->out->guard, need);
    while (slicer.due_count)
        for (const Setter *at = slicer.setters[slicer.due[--slicer.due_count]]; at; at = at->next)
            need_instruction(&slicer, at->statement);
    return !slicer.has_failed && note_changes(&slicer);
}
