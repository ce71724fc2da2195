/* Reading a function's statements: what each one does, writes and reads, and where it stands. */
#include "rewrite/analysis.h"

const PtxOperand *steps_operand(const Function *function, const Step *step, size_t index) {
    if (index >= step->statement->operands.count)
        rewriter_refuse(function->rewriter, step->statement, "this form of the instruction");
    return &step->statement->operands.items[index];
}

PtxOperands steps_targets(const Function *function, const Step *branch) {
    const PtxStatement *statement = branch->statement;
    bool has_table = statement->opcode == PTX_OP_BRX;
    const PtxOperand *label = steps_operand(function, branch, has_table ? 1 : 0);
    if (label->kind != PTX_LABEL || (has_table && label->statement + 1 >= function->steps.count))
        rewriter_refuse(function->rewriter, statement, "this form of the instruction");
    if (has_table) return function->steps.items[label->statement + 1].statement->operands;
    return (PtxOperands){statement->operands.items, 1};
}

uint32_t steps_width(const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER) return ptx_type_size(operand->variable->type) < 8 ? 32 : 64;
    return operand->kind == PTX_VARIABLE && operand->variable->space == PTX_SHARED ? 32 : 64;
}

bool steps_has_floats(const PtxStatement *statement) {
    VEC_EACH(modifier, &statement->modifiers)
        if (ptx_type_is_float(ptx_type_named(*modifier))) return true;
    return false;
}

bool steps_is_in_signature(const PtxVariable *variable) {
    const PtxFunction *owner = variable->function;
    return variable->index < owner->results.count + owner->parameters.count;
}

bool steps_is_frame(const PtxVariable *variable) {
    return !strncmp(variable->name, "__local_depot", strlen("__local_depot"));
}

bool steps_is_frame_pointer(const PtxOperand *operand) {
    if (operand->kind != PTX_REGISTER) return false;
    return !strcmp(operand->variable->name, "%SP") || !strcmp(operand->variable->name, "%SPL");
}

static void visit_leaves(Function *function, Step *step, const PtxOperand *operand,
                         OperandVisitor *visit) {
    if (!ptx_has_parts(operand)) return visit(function, step, operand);
    VEC_EACH(part, &operand->parts) visit_leaves(function, step, part, visit);
}

void steps_visit_inputs(Function *function, Step *step, OperandVisitor *visit) {
    const PtxStatement *statement = step->statement;
    if (statement->guard) visit_leaves(function, step, statement->guard, visit);
    for (size_t i = ptx_has_result(statement); i < statement->operands.count; i++)
        visit_leaves(function, step, &statement->operands.items[i], visit);
}

static void note_input(Function *function, Step *step, const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER)
        rewriter_link(function->rewriter, &function->registers[operand->reg].uses, step);
    if (operand->kind != PTX_LABEL) return;
    Step *label = &function->steps.items[operand->statement];
    if (step->statement->opcode == PTX_OP_CALL) return;
    label->role = ROLE_LABEL;
    if (label->index <= step->index && step->statement->opcode == PTX_OP_BRA)
        label->loop_end = step->index;
}

static void count_result(Function *function, Step *step, const PtxOperand *operand) {
    (void)function;
    step->definitions.count += operand->kind == PTX_REGISTER;
}

static void note_result(Function *function, Step *step, const PtxOperand *operand) {
    if (operand->kind != PTX_REGISTER) return;
    Definition *definition = &step->definitions.items[step->definitions.count++];
    *definition = (Definition){.step = step, .reg = operand->reg, .a = operand};
    rewriter_link(function->rewriter, &function->registers[operand->reg].definitions, definition);
}

static void read_results(Function *function, Step *step) {
    if (!ptx_has_result(step->statement)) return;
    visit_leaves(function, step, step->statement->operands.items, count_result);
    step->definitions.items =
        rewriter_new(function->rewriter, step->definitions.count, sizeof(Definition));
    step->definitions.count = 0;
    visit_leaves(function, step, step->statement->operands.items, note_result);
}

static CheckMode mode_of(PtxEffect effect) {
    if (effect == PTX_EFFECT_LOAD) return CHECK_READ;
    return effect == PTX_EFFECT_STORE ? CHECK_WRITE : CHECK_ATOMIC;
}

/* A kernel's parameters are reached by their generic address, and a function's are on its stack. */
static CheckSpace space_of(const Function *function, PtxSpace space) {
    switch (space) {
    case PTX_GLOBAL: return CHECK_GLOBAL;
    case PTX_SHARED: return CHECK_SHARED;
    case PTX_LOCAL: return CHECK_LOCAL;
    case PTX_CONST: return CHECK_CONSTANT;
    case PTX_PARAM: return function->ptx->is_kernel ? CHECK_GENERIC : CHECK_LOCAL;
    default: return CHECK_GENERIC;
    }
}

static void read_access(Function *function, Step *step) {
    const PtxStatement *statement = step->statement;
    PtxAccess ptx;
    if (!ptx_access(statement, &ptx))
        rewriter_refuse(function->rewriter, statement, "this form of memory access");
    Access *access = step->access = rewriter_new(function->rewriter, 1, sizeof *access);
    *access = (Access){.base = ptx.base,
                       .elements = ptx.elements,
                       .offset = ptx.offset,
                       .element_count = ptx.element_count,
                       .space = ptx.space,
                       .is_ordered = ptx_order(statement) != PTX_ORDER_WEAK};
    access->facts.element_size = ptx.element_size;
    access->facts.size = ptx.element_size * ptx.element_count;
    access->facts.space = space_of(function, ptx.space);
    access->facts.mode = mode_of(ptx_effect(statement));
    access->facts.is_strong = ptx_order(statement) != PTX_ORDER_WEAK;
}

/* The compiler's own slots, at constant places in its frame, need no check. */
static bool is_frame_slot(const Function *function, const Access *access) {
    if (!steps_is_frame_pointer(access->base) || access->facts.mode == CHECK_ATOMIC) return false;
    VEC_EACH(variable, &function->ptx->variables)
        if (steps_is_frame(*variable))
            return access->offset >= 0 && (uint64_t)access->offset % access->facts.size == 0 &&
                   (uint64_t)access->offset + access->facts.size <= (*variable)->size;
    return false;
}

static Role role_of_access(Function *function, Step *step) {
    read_access(function, step);
    const Access *access = step->access;
    if (access->space != PTX_PARAM || access->base->kind != PTX_VARIABLE)
        return is_frame_slot(function, access) ? ROLE_PURE : ROLE_ACCESS;
    if (access->base->variable->space != PTX_PARAM || !access->base->variable->function)
        rewriter_refuse(function->rewriter, step->statement, "this form of address");
    return access->facts.mode == CHECK_READ && steps_is_in_signature(access->base->variable)
               ? ROLE_PURE
               : ROLE_OTHER;
}

static Role role_of_instruction(Function *function, Step *step) {
    const PtxStatement *statement = step->statement;
    VEC_EACH(operand, &statement->operands)
        if (operand->kind == PTX_TEXT)
            rewriter_refuse(function->rewriter, statement, "this form of operand");
    switch (ptx_effect(statement)) {
    case PTX_EFFECT_UNKNOWN: rewriter_refuse_instruction(function->rewriter, statement);
    case PTX_EFFECT_NONE: return ROLE_PURE;
    case PTX_EFFECT_LOAD:
    case PTX_EFFECT_STORE:
    case PTX_EFFECT_ATOMIC: return role_of_access(function, step);
    case PTX_EFFECT_TILE:
    case PTX_EFFECT_COPY:
    case PTX_EFFECT_MBARRIER: step->access = compound_read(function, step); return ROLE_ACCESS;
    case PTX_EFFECT_PREFETCH: return ROLE_NONE;
    default: return ROLE_OTHER;
    }
}

/* Whether the statement is a .pragma with this text in it. */
static bool says(const PtxStatement *statement, const char *text, const char **after) {
    const char *found = memmem(statement->span.start, statement->span.length, text, strlen(text));
    if (after && found) *after = found + strlen(text);
    return found && !strcmp(statement->name, "pragma");
}

static Role role_of(Function *function, Step *step) {
    const PtxStatement *statement = step->statement;
    if (statement->kind == PTX_INSTRUCTION) return role_of_instruction(function, step);
    if (statement->kind != PTX_DIRECTIVE) return step->role;
    bool is_kept = !strcmp(statement->name, "branchtargets") || says(statement, "nounroll", NULL);
    return is_kept ? ROLE_OTHER : ROLE_NONE;
}

static uint32_t place_of(Function *function, const PtxLocation *location) {
    Rewriter *rewriter = function->rewriter;
    uint32_t key[] = {location->file_index, location->line};
    uintptr_t place = (uintptr_t)map_get(&rewriter->places, (const char *)key, sizeof key);
    if (place) return (uint32_t)place;
    place = rewriter->result->places.count;
    if (place == CHECK_MAX_PLACES) rewriter_refuse(rewriter, NULL, "kernels of a million lines");
    const char *kept = arena_copy(&rewriter->arena, key, 1, sizeof key);
    rewriter_need(rewriter, kept && map_put(&rewriter->places, kept, sizeof key, (void *)place));
    rewriter_need(rewriter, VEC_PUSH(&rewriter->result->places,
                                     (CheckPlace){location->file, location->line}));
    return (uint32_t)place;
}

/* A statement with no line of the user's takes the one before it. In a function that has none, the
 * place stays 0 and the caller's is used. */
static void find_places(Function *function) {
    const PtxLocation *previous = NULL;
    uint32_t place = 0;
    VEC_EACH(step, &function->steps) {
        const PtxLocation *location = step->statement->location;
        const PtxLocation *users = location == previous ? NULL : ptx_user_location(location);
        if (users) place = place_of(function, users);
        step->place = place;
        previous = location;
    }
}

bool steps_is_plain_access(const Step *step) {
    return step->role == ROLE_ACCESS && step->access->kind == ACCESS_PLAIN;
}

bool steps_polls(const Function *function, const Step *step) {
    return step->role == ROLE_ACCESS && step->access->is_ordered && step->definitions.count &&
           function->registers[step->definitions.items->reg].uses;
}

/* A loop is the text from a label to the last branch back to it. That is rough, and nothing but
 * speed and patience depends on it. */
static void find_loops(Function *function) {
    const Step *loop = NULL;
    uint32_t branches = 0, accesses = 0, polls_so_far = 0;
    VEC_EACH(step, &function->steps) {
        while (loop && loop->loop_end < step->index) loop = loop->loop;
        step->loop = loop;
        if (step->loop_end) loop = step;
        step->branches = branches += step->role == ROLE_LABEL || ptx_branches(step->statement);
        step->accesses = accesses += step->role == ROLE_ACCESS;
        step->polls = polls_so_far;
        polls_so_far += steps_polls(function, step) || step->statement->opcode == PTX_OP_CALL;
    }
}

/* A register outside all blocks has a name that flattening cannot confuse with another. */
static void keep_names(Function *function, PtxVariables variables, bool is_parameter) {
    VEC_EACH(item, &variables) {
        const PtxVariable *variable = *item;
        if (variable->space != PTX_REG) continue;
        if (is_parameter && (variable->vector > 1 || variable->range))
            rewriter_refuse(function->rewriter, NULL, "vector registers as parameters");
        if (variable->vector > 1) continue;
        for (uint32_t i = 0; i < (variable->range ? variable->range : 1); i++)
            function->registers[variable->first_register + i].keeps_name = true;
        if (is_parameter) function->registers[variable->first_register].origin.kind = ORIGIN_NONE;
    }
}

/* The compiler says which bytes of the next load it uses, where it has widened one. */
static void read_roles(Function *function) {
    uint32_t used_bytes = UINT32_MAX;
    int depth = 0;
    VEC_EACH(step, &function->steps) {
        const PtxStatement *statement = step->statement;
        const char *mask;
        depth += (statement->kind == PTX_OPEN_BLOCK) - (statement->kind == PTX_CLOSE_BLOCK);
        if (!depth) keep_names(function, statement->declared, false);
        step->role = role_of(function, step);
        if (step->access) step->access->used_bytes = used_bytes;
        if (statement->kind == PTX_INSTRUCTION) used_bytes = UINT32_MAX;
        if (says(statement, "used_bytes_mask", &mask)) used_bytes = strtoul(mask, NULL, 0);
        if (step->role == ROLE_NONE) continue;
        read_results(function, step);
        steps_visit_inputs(function, step, note_input);
    }
}

void steps_read(Function *function) {
    Rewriter *rewriter = function->rewriter;
    const PtxFunction *ptx = function->ptx;
    function->registers = rewriter_new(rewriter, ptx->registers.count, sizeof(Register));
    function->roots = rewriter_new(rewriter, ptx->variables.count, sizeof(Root *));
    function->steps.items = rewriter_new(rewriter, ptx->body.count, sizeof(Step));
    function->steps.count = ptx->body.count;
    for (uint32_t i = 0; i < ptx->body.count; i++)
        function->steps.items[i] = (Step){.statement = &ptx->body.items[i], .index = i};
    keep_names(function, ptx->results, true);
    keep_names(function, ptx->parameters, true);
    read_roles(function);
    find_places(function);
    find_loops(function);
}
