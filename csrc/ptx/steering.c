/* Works back from addresses and guards to the registers that they depend on, in no order of time.
 */
#include "ptx/steering.h"

#include <stdlib.h>

#include "base/vec.h"
#include "ptx/effects.h"

typedef struct {
    bool *steers; /* by register */
    bool has_grown, is_steered;
} Search;

static void mark(Search *search, const PtxOperand *operand) {
    if (ptx_has_parts(operand))
        VEC_EACH(part, &operand->parts) mark(search, part);
    if (operand->kind != PTX_REGISTER || search->steers[operand->reg]) return;
    search->steers[operand->reg] = search->has_grown = true;
    search->is_steered |= operand->variable->vector > 1; /* which may be named in other ways */
}

static bool steers(const Search *search, const PtxOperand *operand) {
    if (ptx_has_parts(operand))
        VEC_EACH(part, &operand->parts)
            if (steers(search, part)) return true;
    return operand->kind == PTX_REGISTER && search->steers[operand->reg];
}

/* A carry comes from an instruction that this one does not name. */
static bool takes_hidden_input(const PtxStatement *statement) {
    PtxOpcode opcode = statement->opcode;
    return opcode == PTX_OP_ADDC || opcode == PTX_OP_SUBC || opcode == PTX_OP_MADC;
}

static bool gives_memory(const PtxStatement *statement, PtxEffect effect) {
    if (effect == PTX_EFFECT_LOAD) return !ptx_has_modifier(statement, "param");
    return effect == PTX_EFFECT_ATOMIC || effect == PTX_EFFECT_TILE;
}

static bool is_mere_value(const PtxOperand *operand, PtxEffect effect) {
    if (effect == PTX_EFFECT_TILE) return operand->kind == PTX_VECTOR;
    return (effect == PTX_EFFECT_STORE || effect == PTX_EFFECT_ATOMIC) &&
           operand->kind != PTX_ADDRESS;
}

static void visit(Search *search, const PtxStatement *statement) {
    PtxEffect effect = ptx_effect(statement);
    const PtxOperand *result = ptx_has_result(statement) ? statement->operands.items : NULL;
    bool is_wanted = result && steers(search, result);
    search->is_steered |=
        statement->opcode == PTX_OP_CALL || effect == PTX_EFFECT_UNKNOWN ||
        effect == PTX_EFFECT_TEXTURE || effect == PTX_EFFECT_MBARRIER ||
        (is_wanted && (gives_memory(statement, effect) || takes_hidden_input(statement)));
    if (ptx_member_mask(statement)) mark(search, ptx_member_mask(statement));
    if (statement->guard && (is_wanted || effect != PTX_EFFECT_NONE))
        mark(search, statement->guard);
    if (!is_wanted && (effect == PTX_EFFECT_NONE || effect == PTX_EFFECT_WARP)) return;
    VEC_EACH(operand, &statement->operands)
        if (operand != result && !is_mere_value(operand, effect)) mark(search, operand);
}

bool ptx_is_steered_by_memory(const PtxFunction *kernel) {
    Search search = {calloc(kernel->registers.count + 1, sizeof(bool)), .has_grown = true};
    search.is_steered = !search.steers;
    while (search.has_grown && !search.is_steered) {
        search.has_grown = false;
        for (size_t index = kernel->body.count; index--;)
            if (kernel->body.items[index].kind == PTX_INSTRUCTION)
                visit(&search, &kernel->body.items[index]);
    }
    free(search.steers);
    return search.is_steered;
}
