/* Without a race, blocks can learn of each other only through the heap, through strong accesses to
 * global memory, and by asking where and when they run. So the text is searched for those.
 *
 * Addresses are not followed. A generic one may be global, and any two atomics may meet on a word:
 * an add and a max do not commute, so a kernel may have reductions of one kind only. */
#include "ptx/independence.h"

#include "base/vec.h"
#include "ptx/effects.h"

static void mark_read(bool *is_read, const PtxOperand *operand) {
    if (ptx_has_parts(operand))
        VEC_EACH(part, &operand->parts) mark_read(is_read, part);
    if (operand->kind == PTX_REGISTER) is_read[operand->reg] = true;
}

bool *ptx_read_registers(const PtxFunction *function) {
    bool *is_read = calloc(function->registers.count + 1, sizeof *is_read);
    if (!is_read) return NULL;
    VEC_EACH(result, &function->results) /* the caller reads these */
        if ((*result)->space == PTX_REG) is_read[(*result)->first_register] = true;
    VEC_EACH(statement, &function->body)
        for (size_t index = ptx_has_result(statement); index < statement->operands.count; index++)
            mark_read(is_read, &statement->operands.items[index]);
    return is_read;
}

/* Reductions are of one kind if they agree in all of this. */
typedef struct {
    const char *operation; /* NULL for any other atomic */
    size_t size;
    bool compares_signs;
} Kind;

static Kind kind_of(const PtxStatement *atomic) {
    static const char *const operations[] = {"add", "min", "max", "and", "or", "xor", NULL};
    static const char *const integers[] = {"b32", "u32", "s32", "b64", "u64", "s64", NULL};
    const char *operation = NULL, *type = NULL;
    VEC_EACH(modifier, &atomic->modifiers) {
        if (ptx_is_among(*modifier, operations)) operation = *modifier;
        if (ptx_is_among(*modifier, integers)) type = *modifier;
    }
    if (!operation || !type) return (Kind){0};
    bool compares = !strcmp(operation, "min") || !strcmp(operation, "max");
    return (Kind){operation, ptx_type_size(ptx_type_named(type)), compares && *type == 's'};
}

bool ptx_is_reduction(const PtxStatement *atomic, const bool *is_read) {
    if (!kind_of(atomic).operation) return false;
    if (!ptx_has_result(atomic)) return true;
    const PtxOperand *result = atomic->operands.items;
    return result->kind == PTX_SINK || (result->kind == PTX_REGISTER && !is_read[result->reg]);
}

/* `first` is the kind of the kernel's earlier reductions, or is zeroed. */
static bool is_like_the_others(const PtxStatement *reduction, Kind *first) {
    Kind kind = kind_of(reduction);
    if (!first->operation) *first = kind;
    return kind.operation && !strcmp(kind.operation, first->operation) &&
           kind.size == first->size && kind.compares_signs == first->compares_signs;
}

static bool may_be_global(const PtxStatement *statement) {
    PtxAccess access;
    return !ptx_access(statement, &access) || access.space == PTX_GLOBAL ||
           access.space == PTX_GENERIC;
}

static bool asks_where_or_when(const PtxOperand *operand) {
    static const char *const names[] = {
        "%smid",           "%clock",          "%clock_hi",    "%clock64",
        "%globaltimer_lo", "%globaltimer_hi", "%globaltimer", NULL};
    if (ptx_has_parts(operand))
        VEC_EACH(part, &operand->parts)
            if (asks_where_or_when(part)) return true;
    return operand->kind == PTX_NAME && ptx_is_among(operand->name, names);
}

/* A sleep or a fence across blocks changes nothing by itself, but is a sign that blocks wait. */
static bool shows_order(const PtxStatement *statement, const bool *is_read, Kind *reductions) {
    VEC_EACH(operand, &statement->operands)
        if (asks_where_or_when(operand)) return true;
    switch (ptx_effect(statement)) {
    case PTX_EFFECT_UNKNOWN: return true;
    case PTX_EFFECT_LOAD:
    case PTX_EFFECT_STORE:
        return (ptx_order(statement) != PTX_ORDER_WEAK || ptx_has_modifier(statement, "cv")) &&
               may_be_global(statement);
    case PTX_EFFECT_ATOMIC:
        return may_be_global(statement) &&
               !(ptx_is_reduction(statement, is_read) && is_like_the_others(statement, reductions));
    case PTX_EFFECT_FENCE:
        return ptx_scope(statement) != PTX_SCOPE_BLOCK && !ptx_has_modifier(statement, "proxy");
    default: return statement->opcode == PTX_OP_NANOSLEEP || statement->opcode == PTX_OP_SURED;
    }
}

static bool is_independent(const PtxFunction *function, Kind *reductions) {
    static const char *const heap[] = {"malloc", "free", NULL};
    if (!function->is_defined) return !ptx_is_among(function->name, heap);
    bool *is_read = ptx_read_registers(function);
    bool is_so = is_read != NULL;
    VEC_EACH(statement, &function->body)
        if (is_so && statement->kind == PTX_INSTRUCTION)
            is_so = !shows_order(statement, is_read, reductions);
    free(is_read);
    return is_so;
}

bool ptx_blocks_are_independent(const PtxModule *module, const bool *reached) {
    Kind reductions = {0};
    VEC_EACH(function, &module->functions)
        if (reached[(*function)->index] && !is_independent(*function, &reductions)) return false;
    return true;
}
