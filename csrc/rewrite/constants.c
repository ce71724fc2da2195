/* Seeing through a register that only stands for a number. */
#include "rewrite/analysis.h"

bool constants_find(const Function *function, const PtxOperand *operand, uint64_t *value) {
    const Link *only =
        operand->kind == PTX_REGISTER ? function->registers[operand->reg].definitions : NULL;
    const PtxStatement *setter =
        only && !only->next ? ((const Definition *)only->item)->step->statement : NULL;
    if (setter && setter->opcode == PTX_OP_MOV && setter->operands.count == 2)
        operand = &setter->operands.items[1];
    *value = (uint64_t)operand->value;
    return operand->kind == PTX_INTEGER;
}
