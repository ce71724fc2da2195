/* Atomics on a byte or on 16 bits. The hardware has none, so libcu++ and hand-written code round
 * the pointer down, and work on the whole word in a way that leaves its other bytes as they were.
 * Those may be unwritten, or outside the buffer. So such an access is judged by its own bytes. */
#include "rewrite/analysis.h"

enum { NEARBY_STEPS = 48, MAX_VISITS = 32 };

/* What is done with one rounded pointer. */
typedef struct {
    Function *function;
    uint32_t word_size;
    Link *accesses; /* of Step */
    int visits;
    bool is_atomic, is_passed;
} Rounding;

static bool is_operation(const Step *step, PtxOpcode opcode) {
    return step && step->statement->opcode == opcode && step->statement->operands.count == 3;
}

static bool is_copy(const Step *step) {
    PtxOpcode opcode = step->statement->opcode;
    return (opcode == PTX_OP_MOV || opcode == PTX_OP_CVTA) && step->definitions.count == 1 &&
           step->statement->operands.count == 2;
}

/* The constant of an `and`, or else 0. A debug build leaves "p % 4" as it is written. */
static int64_t mask_of(const Function *function, const Step *step) {
    uint64_t mask;
    bool is_remainder = is_operation(step, PTX_OP_REM);
    if ((!is_remainder && !is_operation(step, PTX_OP_AND)) ||
        !registers_constant(function, &step->statement->operands.items[2], &mask))
        return 0;
    if (is_remainder) return mask == 4 ? 3 : 0;
    return ptx_has_modifier(step->statement, "b64") ? (int64_t)mask : (int32_t)mask;
}

/* Whether the step's result is a pointer less the low bits that `low` has taken of it. */
static bool subtracts(const Function *function, const Step *step, const Step *low) {
    const PtxOperand *operands = low->statement->operands.items;
    Sum result = neighbours_sum(function, step->statement->operands.items),
        bits = neighbours_sum(function, &operands[0]),
        pointer = neighbours_sum(function, &operands[1]);
    return result.terms + bits.terms == pointer.terms && result.constant == pointer.constant;
}

/* The `and` of "p & ~3" or of "p - (p & 3)", if the step gives one of those; or else NULL. */
static const Step *rounding_mask(const Function *function, const Step *step) {
    if (step->definitions.count != 1 || !function->registers[step->definitions.items->reg].rank)
        return NULL;
    int64_t mask = mask_of(function, step);
    if (mask >= -4 && mask <= -2) return step;
    if (!is_operation(step, PTX_OP_SUB) && !is_operation(step, PTX_OP_ADD)) return NULL;
    for (uint32_t back = 1; back <= step->index && back <= NEARBY_STEPS; back++) {
        mask = mask_of(function, step - back);
        if ((mask == 2 || mask == 3) && subtracts(function, step, step - back)) return step - back;
    }
    return NULL;
}

static void follow(Rounding *rounding, uint32_t reg) {
    EACH_LINK(link, rounding->function->registers[reg].uses) {
        Step *step = link->item;
        const Access *access = step->access;
        if (++rounding->visits > MAX_VISITS) return;
        if (is_copy(step)) follow(rounding, step->definitions.items->reg);
        rounding->is_passed |= step->call != NULL;
        if (!steps_is_plain_access(step) || !registers_is(access->base, reg) || access->offset ||
            access->facts.mode == CHECK_WRITE || access->facts.size != rounding->word_size)
            continue;
        rounding->is_atomic |= access->is_ordered;
        rewriter_link(rounding->function->rewriter, &rounding->accesses, step);
    }
}

/* How wide the value is, by the nearest mask that is shifted into its place. Code that only aligns
 * a pointer never asks where in the word it was, and gets 0. */
static uint32_t width_near(const Function *function, const Step *step) {
    uint32_t width = 0;
    for (int64_t turn = 0; turn < 2 * NEARBY_STEPS; turn++) {
        int64_t index = step->index + (turn % 2 ? (turn + 1) / 2 : -turn / 2);
        if (index < 0 || index >= (int64_t)function->steps.count) continue;
        const Step *other = &function->steps.items[index];
        uint64_t shifted;
        if (index > step->index && is_operation(other, PTX_OP_SHL) &&
            registers_constant(function, &other->statement->operands.items[1], &shifted) &&
            (shifted == 0xff || shifted == 0xffff))
            return shifted == 0xff ? 1 : 2;
        int64_t mask = mask_of(function, other);
        if (!width && (mask == 1 || mask == 3 || mask == 8 || mask == 24)) width = 1;
        if (!width && (mask == 2 || mask == 16)) width = 2;
    }
    return width;
}

/* Whether anything is done with a loaded word but to keep the bytes around the value, or to offer
 * it to a compare-and-swap and see whether that has succeeded. */
static bool takes_value(const Function *function, uint32_t reg, int *visits) {
    EACH_LINK(link, function->registers[reg].uses) {
        const Step *step = link->item;
        PtxOpcode opcode = step->statement->opcode;
        if (++*visits > MAX_VISITS) return false;
        if (is_copy(step)) {
            if (takes_value(function, step->definitions.items->reg, visits)) return true;
        } else if (is_operation(step, PTX_OP_AND)) {
            const PtxOperand *a = &step->statement->operands.items[1];
            const PtxOperand *other = registers_is(a, reg) ? a + 1 : a;
            if (is_operation(registers_only_setter(function, other), PTX_OP_SHL)) return true;
        } else if (opcode != PTX_OP_ATOM && opcode != PTX_OP_SETP && opcode != PTX_OP_NOT &&
                   !step->call) {
            return true;
        }
    }
    return false;
}

/* A store is a loop of compare-and-swap too. In a debug build, only its name tells so. */
static bool reads_value(const Rounding *rounding) {
    const Function *function = rounding->function;
    bool has_load = false;
    EACH_LINK(link, rounding->accesses) {
        const Step *step = link->item;
        int visits = 0;
        if (step->access->facts.mode != CHECK_READ || !step->definitions.count) continue;
        if (takes_value(function, step->definitions.items->reg, &visits)) return true;
        has_load = true;
    }
    return !has_load && !strstr(function->ptx->name, "__cuda_atomic_store") &&
           !strstr(function->ptx->name, "__cuda_atomic_exchange");
}

static void mark_access(const Function *function, const Step *step, const PtxStatement *rounding) {
    step->access->facts.is_subword = true;
    rewriter_list_use(function->rewriter,
                      (CheckUse){step->statement, .kind = USE_OF_SUBWORD, .rounding = rounding});
}

void subwords_find(Function *function) {
    VEC_EACH(step, &function->steps) {
        const Step *mask = rounding_mask(function, step);
        if (!mask) continue;
        Rounding rounding = {function, .word_size = mask_of(function, mask) == -2 ? 2 : 4};
        follow(&rounding, step->definitions.items->reg);
        uint32_t width = rounding.is_atomic || rounding.is_passed ? width_near(function, step) : 0;
        const PtxOperand *pointer = &mask->statement->operands.items[1];
        if (!width || pointer->kind != PTX_REGISTER) continue;
        Subword *subword = rewriter_new(function->rewriter, 1, sizeof *subword);
        *subword = (Subword){pointer, rounding.word_size == 2 ? 1 : width, reads_value(&rounding)};
        rewriter_list_use(function->rewriter, (CheckUse){mask->statement, .kind = USE_OF_POINTER,
                                                         .subword_size = subword->size});
        EACH_LINK(link, rounding.accesses) {
            Access *access = ((Step *)link->item)->access;
            access->subword = subword;
            mark_access(function, link->item, mask->statement);
        }
        if (rounding.is_passed) step->passed_subword = subword;
        function->rewriter->passes_subwords |= rounding.is_passed;
    }
}

void subwords_find_passed(Function *function) {
    if (!function->rewriter->passes_subwords || function->ptx->is_kernel) return;
    VEC_EACH(step, &function->steps) {
        Access *access = steps_is_plain_access(step) ? step->access : NULL;
        if (access && !access->subword && access->is_ordered && !access->origin.root &&
            access->facts.mode != CHECK_WRITE && access->facts.size <= 4)
            mark_access(function, step, NULL);
    }
}
