/* What can be told of an operand's register from its type, and from the steps that set it. */
#include "rewrite/analysis.h"

bool registers_is(const PtxOperand *operand, uint32_t reg) {
    return operand->kind == PTX_REGISTER && operand->reg == reg;
}

uint32_t registers_size(const PtxOperand *operand) {
    return operand->kind == PTX_REGISTER ? (uint32_t)ptx_type_size(operand->variable->type) : 0;
}

const Link *registers_definitions(const Function *function, const PtxOperand *operand) {
    return operand->kind == PTX_REGISTER ? function->registers[operand->reg].definitions : NULL;
}

const Step *registers_only_setter(const Function *function, const PtxOperand *operand) {
    const Link *only = registers_definitions(function, operand);
    return only && !only->next ? ((const Definition *)only->item)->step : NULL;
}

bool registers_constant(const Function *function, const PtxOperand *operand, uint64_t *value) {
    const Step *setter = registers_only_setter(function, operand);
    if (setter && setter->statement->opcode == PTX_OP_MOV && setter->statement->operands.count == 2)
        operand = &setter->statement->operands.items[1];
    *value = (uint64_t)operand->value;
    return operand->kind == PTX_INTEGER;
}
