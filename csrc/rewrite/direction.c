/* Which way a kernel can index from each of its arguments. checker/boundary.h says what for. */
#include "rewrite/analysis.h"

enum { MAX_DEPTH = 6 };

static bool is_negative_literal(const PtxOperand *operand) {
    return operand && operand->kind == PTX_INTEGER && operand->value < 0;
}

static bool is_negated(Function *function, const PtxOperand *operand, int depth);

static bool gives_negated(Function *function, const PtxStatement *statement, int depth) {
    if (statement->operands.count < 2) return false;
    const PtxOperand *a = &statement->operands.items[1];
    const PtxOperand *b = statement->operands.count > 2 ? a + 1 : NULL;
    switch (statement->opcode) {
    case PTX_OP_NEG:
    case PTX_OP_NOT: return !is_negated(function, a, depth);
    case PTX_OP_XOR: return is_negative_literal(b);
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_SHL: return is_negated(function, a, depth);
    case PTX_OP_MUL: return is_negated(function, a, depth) != is_negated(function, b, depth);
    case PTX_OP_ADD: return is_negated(function, a, depth) && is_negated(function, b, depth);
    case PTX_OP_SUB: return is_negated(function, a, depth) || (a->kind == PTX_INTEGER && !a->value);
    default: return false;
    }
}

/* Whether a number is written as a negative one, like -1 or -1 - i, taking variables to be
 * positive. */
static bool is_negated(Function *function, const PtxOperand *operand, int depth) {
    if (!operand || operand->kind != PTX_REGISTER) return is_negative_literal(operand);
    const Step *setter = registers_only_setter(function, operand);
    return setter && depth < MAX_DEPTH && gives_negated(function, setter->statement, depth + 1);
}

/* A constant step back says nothing: a start's p[i - 1] makes one, as an end's p[-1] does. */
static void note_step(Function *function, Origin origin, const PtxOperand *step, bool subtracts) {
    if (origin.kind != ORIGIN_STATIC || !step) return;
    if (is_negated(function, step, 0) == subtracts)
        origin.root->goes_forwards = true;
    else if (step->kind == PTX_REGISTER)
        origin.root->goes_backwards = true;
}

static void note_arithmetic(Function *function, const Definition *definition) {
    Origin origin = function->registers[definition->reg].origin;
    if (definition->flow == FLOW_DIFFERENCE) {
        note_step(function, origin, definition->b, true);
    } else if (definition->flow == FLOW_SUM) {
        bool is_first = origins_of(function, definition->a).kind == ORIGIN_STATIC;
        note_step(function, origin, is_first ? definition->b : definition->a, false);
    }
}

void direction_read(Function *function) {
    VEC_EACH(step, &function->steps)
        VEC_EACH(definition, &step->definitions) note_arithmetic(function, definition);
}
