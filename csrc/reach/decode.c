/* Which instructions a survey understands: plain arithmetic on integers and predicates. One with
 * any modifier that is not named here, such as .sat or .cc, is not among them. */
#include "reach/plan.h"

uint32_t decode_register_bits(const PtxFunction *kernel, uint32_t reg) {
    PtxType type = kernel->registers.items[reg]->type;
    return type == PTX_PRED ? 1 : 8 * (uint32_t)ptx_type_size(type);
}

/* With its result. */
static size_t operand_count(PtxOpcode opcode) {
    switch (opcode) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA:
    case PTX_OP_NEG:
    case PTX_OP_NOT: return 2;
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_DIV:
    case PTX_OP_REM:
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SHL:
    case PTX_OP_SHR:
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR:
    case PTX_OP_SETP: return 3;
    case PTX_OP_MAD:
    case PTX_OP_BFE:
    case PTX_OP_SELP: return 4;
    case PTX_OP_BFI: return 5;
    default: return 0;
    }
}

static bool is_allowed(PtxOpcode opcode, const char *modifier) {
    static const char *const halves[] = {"lo", "hi", "wide", NULL};
    static const char *const spaces[] = {"to", "global", "shared", "local", "const", "param", NULL};
    static const char *const comparisons[] = {"eq", "ne", "lt", "le", "gt", "ge", NULL};
    if (opcode == PTX_OP_MUL || opcode == PTX_OP_MAD) return ptx_is_among(modifier, halves);
    if (opcode == PTX_OP_CVTA) return ptx_is_among(modifier, spaces);
    return opcode == PTX_OP_SETP && ptx_is_among(modifier, comparisons);
}

/* A conversion names its result's type first. */
static bool read_modifiers(Instruction *instruction) {
    const PtxStatement *statement = instruction->statement;
    bool is_plain = true;
    VEC_EACH(modifier, &statement->modifiers) {
        PtxType type = ptx_type_named(*modifier);
        if (!type) {
            is_plain &= is_allowed(statement->opcode, *modifier);
            continue;
        }
        if (ptx_type_is_float(type) || ptx_type_is_opaque(type) || type == PTX_B128) {
            instruction->result_bits = 0;
            return false;
        }
        instruction->bits = type == PTX_PRED ? 1 : 8 * ptx_type_size(type);
        instruction->is_signed = **modifier == 's';
        if (instruction->result_bits) continue;
        instruction->result_bits = instruction->bits;
        instruction->is_result_signed = instruction->is_signed;
    }
    return is_plain && instruction->bits;
}

/* Only a conversion may leave its result in a wider register. */
static bool has_plain_result(const PtxFunction *kernel, const Instruction *instruction) {
    const PtxStatement *statement = instruction->statement;
    const PtxOperand *result = statement->operands.items;
    if (result->kind != PTX_REGISTER) return false;
    uint32_t bits = decode_register_bits(kernel, result->reg);
    if (statement->opcode == PTX_OP_SETP) return bits == 1 && instruction->bits > 1;
    if (statement->opcode == PTX_OP_CVT) return bits >= instruction->result_bits && bits <= 64;
    return bits == instruction->bits * (instruction->is_wide ? 2u : 1u) && bits <= 64;
}

Instruction decode_instruction(const PtxFunction *kernel, const PtxStatement *statement) {
    Instruction instruction = {.statement = statement};
    if (statement->kind != PTX_INSTRUCTION) return instruction;
    size_t operands = operand_count(statement->opcode);
    instruction.is_wide = ptx_has_modifier(statement, "wide");
    instruction.is_high = ptx_has_modifier(statement, "hi");
    instruction.is_understood = read_modifiers(&instruction) && operands &&
                                operands == statement->operands.count &&
                                has_plain_result(kernel, &instruction);
    return instruction;
}

bool decode_argument_load(const PtxFunction *kernel, const PtxStatement *statement,
                          PtxAccess *access, size_t *offset) {
    if (statement->opcode != PTX_OP_LD || !ptx_access(statement, access) ||
        access->space != PTX_PARAM || access->base->kind != PTX_VARIABLE || access->offset < 0)
        return false;
    const PtxVariable *parameter = access->base->variable;
    uint64_t end =
        (uint64_t)access->offset + (uint64_t)access->element_count * access->element_size;
    *offset = parameter->offset + (size_t)access->offset;
    return parameter->function == kernel && parameter->space == PTX_PARAM &&
           parameter->index < kernel->parameters.count && !kernel->results.count &&
           end <= parameter->size;
}
