/* Shared addresses that pass for numbers. Inline PTX wants them in 32 bits, and a debug build hands
 * them from function to function like any other integer. This follows them from where they are
 * made, so that they keep their origins across calls. */
#include "rewrite/analysis.h"

static bool is_address(const Function *function, const PtxOperand *operand) {
    if (operand->kind == PTX_VARIABLE) return operand->variable->space == PTX_SHARED;
    return operand->kind == PTX_REGISTER && function->registers[operand->reg].is_shared_address;
}

/* The set that an ld.param or st.param has its word in, and in `*word` that word. Or else NULL. */
static uint32_t *words_of(Function *function, const Step *step, uint32_t *word) {
    const Access *access = step->access;
    if (!access || access->space != PTX_PARAM || access->element_count != 1) return NULL;
    *word = calls_word(function, step, 0);
    if (*word == CHECK_PASSED_WORDS) return NULL;
    Interface *interface = calls_interface_crossed(function, step);
    bool is_argument = (access->facts.mode == CHECK_READ) == !step->call;
    return is_argument ? &interface->shared_arguments : &interface->shared_results;
}

bool shared_addresses_cross(Function *function, const Step *step) {
    uint32_t word, *words = words_of(function, step, &word);
    return words && *words >> word & 1;
}

static bool gives_address(Function *function, const Step *step) {
    const PtxStatement *statement = step->statement;
    const PtxOperand *operands = statement->operands.items;
    size_t count = statement->operands.count;
    switch (statement->opcode) {
    case PTX_OP_LD: return shared_addresses_cross(function, step);
    case PTX_OP_CVTA:
        return ptx_has_modifier(statement, "to") && ptx_has_modifier(statement, "shared");
    case PTX_OP_MOV:
    case PTX_OP_CVT: return count == 2 && is_address(function, &operands[1]);
    case PTX_OP_ADD:
    case PTX_OP_XOR:
    case PTX_OP_SELP:
        return count > 2 &&
               (is_address(function, &operands[1]) || is_address(function, &operands[2]));
    default: return false;
    }
}

bool shared_addresses_spread(Function *function) {
    bool has_news = false;
    VEC_EACH(step, &function->steps) {
        if (step->definitions.count == 1 && gives_address(function, step)) {
            Register *reg = &function->registers[step->definitions.items->reg];
            has_news |= !reg->is_shared_address;
            reg->is_shared_address = true;
        }
        if (step->statement->opcode != PTX_OP_ST || !is_address(function, step->access->elements))
            continue;
        uint32_t word, *words = words_of(function, step, &word);
        has_news |= words && !(*words >> word & 1);
        if (words) *words |= 1u << word;
    }
    return has_news;
}
