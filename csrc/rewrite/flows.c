/* How each instruction passes a pointer's origin from its operands to its result. */
#include "rewrite/analysis.h"

static bool is_integer(const PtxStatement *statement) {
    return !steps_has_floats(statement) && !ptx_has_modifier(statement, "hi");
}

static Flow flow_of_argument(Function *function, Definition *definition, uint32_t element) {
    const Access *access = definition->step->access;
    const PtxVariable *parameter = access->base->variable;
    int64_t offset = (int64_t)((uint64_t)access->offset + 8 * (uint64_t)element);
    if (rewriter_parameter(function->rewriter, parameter) == CHECK_NUMBER) return FLOW_NUMBER;
    definition->root = roots_of_argument(function->rewriter, parameter, offset);
    return definition->root ? FLOW_ROOT : FLOW_LOOKUP;
}

/* Until now, `a` is the operand that names the register. */
static Flow flow_of_load(Function *function, Definition *definition) {
    const Step *step = definition->step;
    const Access *access = step->access;
    uint32_t element = (uint32_t)(definition->a - access->elements);
    if (access->facts.element_size != 8 || !is_integer(step->statement)) return FLOW_NUMBER;
    if (access->space != PTX_PARAM || step->role == ROLE_ACCESS ||
        element >= access->element_count || access->base->kind != PTX_VARIABLE)
        return FLOW_LOOKUP;
    if (function->ptx->is_kernel && step->role == ROLE_PURE &&
        access->base->variable->index >= function->ptx->results.count)
        return flow_of_argument(function, definition, element);
    definition->word = calls_word(function, step, element);
    if (definition->word == CHECK_PASSED_WORDS || function->roots[access->base->variable->index])
        return FLOW_LOOKUP;
    return step->call ? FLOW_RESULT : FLOW_PARAMETER;
}

/* A mask that keeps the top bits aligns a pointer. Any other leaves a number. */
static Flow flow_of_and(const Definition *definition, uint32_t bits) {
    if (definition->b->kind != PTX_INTEGER) return bits == 64 ? FLOW_MIXTURE : FLOW_NUMBER;
    uint64_t dropped = ~(uint64_t)definition->b->value;
    if ((bits == 64 ? dropped : (uint32_t)dropped) < 4096) return FLOW_COPY;
    return bits == 64 && (uint64_t)definition->b->value > UINT32_MAX ? FLOW_MIXTURE : FLOW_NUMBER;
}

static Flow flow_of_conversion(const Definition *definition, uint32_t bits) {
    const PtxStatement *statement = definition->step->statement;
    VEC_EACH(modifier, &statement->modifiers)
        if (ptx_type_size(ptx_type_named(*modifier)) < 4) return FLOW_NUMBER;
    return bits < steps_width(definition->a) ? FLOW_NARROWING : FLOW_COPY;
}

static Flow flow_of_pair(const Definition *definition, uint32_t bits) {
    Flow mixture = bits == 64 ? FLOW_MIXTURE : FLOW_NUMBER;
    switch (definition->step->statement->opcode) {
    case PTX_OP_ADD: return FLOW_SUM;
    case PTX_OP_SUB: return FLOW_DIFFERENCE;
    case PTX_OP_SELP: return FLOW_CHOICE;
    case PTX_OP_AND: return flow_of_and(definition, bits);
    case PTX_OP_OR: /* the compiler's way to add a small constant to an aligned pointer */
        if (definition->b->kind != PTX_INTEGER) return mixture;
        return (uint64_t)definition->b->value < 4096 ? FLOW_COPY : FLOW_NUMBER;
    case PTX_OP_XOR: /* a swizzle moves a shared address about within its tile */
        if (bits == 32 && definition->b->kind == PTX_INTEGER &&
            (uint64_t)definition->b->value < 256)
            return FLOW_COPY;
        return mixture;
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SLCT: return mixture;
    default: return FLOW_NUMBER;
    }
}

static Flow flow_of_arithmetic(Function *function, Definition *definition, uint32_t bits) {
    const Step *step = definition->step;
    const PtxStatement *statement = step->statement;
    const PtxOperand *operands = statement->operands.items;
    if ((definition->root = roots_of_frame_slot(function, step))) return FLOW_ROOT;
    definition->a = &operands[1];
    if (ptx_has_parts(&operands[1])) return bits == 64 ? FLOW_LOOKUP : FLOW_NUMBER;
    switch (statement->opcode) {
    case PTX_OP_MOV: return FLOW_COPY;
    case PTX_OP_CVTA: return FLOW_CAST;
    case PTX_OP_CVT: return flow_of_conversion(definition, bits);
    case PTX_OP_NEG:
    case PTX_OP_NOT:
        definition->b = definition->a;
        definition->a = NULL;
        return FLOW_DIFFERENCE;
    case PTX_OP_MAD:
    case PTX_OP_MUL:
    case PTX_OP_SHL:
    case PTX_OP_SHR:
    case PTX_OP_DIV:
        definition->b = definition->a;
        definition->a = statement->opcode == PTX_OP_MAD ? steps_operand(function, step, 3) : NULL;
        definition->scales_b = true;
        return FLOW_SUM;
    default:
        if (statement->operands.count < 3) return FLOW_NUMBER;
        definition->b = &operands[2];
        return flow_of_pair(definition, bits);
    }
}

static Flow flow_of(Function *function, Definition *definition) {
    const Step *step = definition->step;
    const PtxStatement *statement = step->statement;
    PtxType type = function->ptx->registers.items[definition->reg]->type;
    uint32_t bits = 8 * (uint32_t)ptx_type_size(type);
    if (ptx_type_is_float(type) || (bits != 32 && bits != 64)) return FLOW_NUMBER;
    if (step->access && step->access->kind != ACCESS_PLAIN) return FLOW_NUMBER;
    if (bits == 32 && step->access && shared_addresses_cross(function, step)) {
        definition->word = calls_word(function, step, 0);
        if (function->roots[step->access->base->variable->index]) return FLOW_NUMBER;
        return step->call ? FLOW_RESULT : FLOW_PARAMETER;
    }
    if (step->access) return bits == 64 ? flow_of_load(function, definition) : FLOW_NUMBER;
    if (ptx_effect(statement) == PTX_EFFECT_STACK) return FLOW_STACK;
    if (!is_integer(statement) || statement->operands.count < 2) return FLOW_NUMBER;
    if (step->role != ROLE_PURE || statement->operands.items->kind != PTX_REGISTER)
        return bits == 64 ? FLOW_LOOKUP : FLOW_NUMBER;
    return flow_of_arithmetic(function, definition, bits);
}

void flows_read(Function *function) {
    VEC_EACH(step, &function->steps)
        VEC_EACH(definition, &step->definitions) definition->flow = flow_of(function, definition);
}
