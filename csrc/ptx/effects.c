/* Reading the table of opcodes, and the modifiers that qualify a row. */
#include "ptx/effects.h"

#include "base/vec.h"

static const struct {
    const char *name;
    PtxEffect effect;
    unsigned traits;
} opcodes[] = {{"", PTX_EFFECT_UNKNOWN, 0},
#define X(enumerator, spelling, effect, traits) {spelling, PTX_EFFECT_##effect, traits},
               PTX_OPCODES(X)
#undef X
};

PtxOpcode ptx_opcode_named(const char *name) {
    for (size_t i = 1; i < COUNT_OF(opcodes); i++)
        if (opcodes[i].name[0] == name[0] && !strcmp(opcodes[i].name, name)) return (PtxOpcode)i;
    return PTX_OP_UNKNOWN;
}

bool ptx_takes_address(PtxOpcode opcode) {
    PtxEffect effect = opcodes[opcode].effect;
    return effect == PTX_EFFECT_LOAD || effect == PTX_EFFECT_STORE || effect == PTX_EFFECT_ATOMIC ||
           effect == PTX_EFFECT_PREFETCH;
}

/* Some opcodes are families, of which only the members with an address reach memory. */
static PtxEffect effect_with_address(const PtxStatement *statement) {
    if (opcodes[statement->opcode].effect == PTX_EFFECT_TEXTURE) return PTX_EFFECT_TEXTURE;
    switch (statement->opcode) {
    case PTX_OP_LDMATRIX:
    case PTX_OP_WMMA: return PTX_EFFECT_TILE;
    case PTX_OP_MBARRIER: return PTX_EFFECT_MBARRIER;
    case PTX_OP_CP:
        return ptx_has_modifier(statement, "mbarrier") ? PTX_EFFECT_MBARRIER : PTX_EFFECT_COPY;
    default: return PTX_EFFECT_UNKNOWN;
    }
}

PtxEffect ptx_effect(const PtxStatement *statement) {
    VEC_EACH(operand, &statement->operands)
        if (operand->kind == PTX_ADDRESS && !ptx_takes_address(statement->opcode) &&
            !ptx_has_trait(statement, PTX_QUOTES))
            return effect_with_address(statement);
    return opcodes[statement->opcode].effect;
}

bool ptx_has_trait(const PtxStatement *statement, PtxTrait trait) {
    return opcodes[statement->opcode].traits & trait;
}

bool ptx_has_result(const PtxStatement *statement) {
    if (statement->kind != PTX_INSTRUCTION || !statement->operands.count) return false;
    if (statement->opcode == PTX_OP_CALL) return statement->operands.items->kind == PTX_GROUP;
    if (opcodes[statement->opcode].effect == PTX_EFFECT_BARRIER)
        return ptx_has_modifier(statement, "red");
    return statement->operands.items->kind != PTX_ADDRESS &&
           !ptx_has_trait(statement, PTX_NO_RESULT);
}

bool ptx_has_rounding(const PtxStatement *statement) {
    return ptx_has_modifier(statement, "rn") || ptx_has_modifier(statement, "rz") ||
           ptx_has_modifier(statement, "rm") || ptx_has_modifier(statement, "rp");
}

/* A 64-bit division by a constant becomes a multiplication. */
bool ptx_branches(const PtxStatement *statement) {
    if (opcodes[statement->opcode].effect == PTX_EFFECT_CONTROL) return true;
    if (!ptx_has_trait(statement, PTX_DIVIDES)) return false;
    if (ptx_has_modifier(statement, "u64") || ptx_has_modifier(statement, "s64"))
        return statement->operands.count == 3 && statement->operands.items[2].kind != PTX_INTEGER;
    return ptx_has_rounding(statement);
}

static bool is_syncwarp(const PtxStatement *statement) {
    return statement->opcode == PTX_OP_BAR && ptx_has_modifier(statement, "warp");
}

const PtxOperand *ptx_member_mask(const PtxStatement *statement) {
    bool is_masked = ptx_has_trait(statement, PTX_MASKED) || is_syncwarp(statement);
    if (!is_masked || !ptx_has_modifier(statement, "sync") || !statement->operands.count)
        return NULL;
    return &statement->operands.items[statement->operands.count - 1];
}

bool ptx_is_aligned(const PtxStatement *statement) {
    if (statement->opcode == PTX_OP_BAR) return !is_syncwarp(statement);
    return ptx_has_modifier(statement, "aligned");
}

typedef struct {
    const char *modifier;
    int value;
} Qualifier;

static int qualifier_of(const PtxStatement *statement, const Qualifier *table, int otherwise) {
    for (; table->modifier; table++)
        if (ptx_has_modifier(statement, table->modifier)) return table->value;
    return otherwise;
}

PtxOrder ptx_order(const PtxStatement *statement) {
    static const Qualifier orders[] = {{"volatile", PTX_ORDER_VOLATILE},
                                       {"relaxed", PTX_ORDER_RELAXED},
                                       {"acquire", PTX_ORDER_ACQUIRE},
                                       {"release", PTX_ORDER_RELEASE},
                                       {"acq_rel", PTX_ORDER_ACQ_REL},
                                       {"sc", PTX_ORDER_SC},
                                       {0}};
    PtxOrder plain = PTX_ORDER_WEAK;
    if (opcodes[statement->opcode].effect == PTX_EFFECT_ATOMIC) plain = PTX_ORDER_RELAXED;
    if (ptx_effect(statement) == PTX_EFFECT_MBARRIER && !ptx_has_modifier(statement, "init") &&
        !ptx_has_modifier(statement, "inval"))
        plain = ptx_has_modifier(statement, "test_wait") ? PTX_ORDER_ACQUIRE : PTX_ORDER_RELEASE;
    if (statement->opcode == PTX_OP_FENCE) plain = PTX_ORDER_ACQ_REL;
    if (statement->opcode == PTX_OP_MEMBAR) plain = PTX_ORDER_SC;
    return (PtxOrder)qualifier_of(statement, orders, (int)plain);
}

PtxScope ptx_scope(const PtxStatement *statement) {
    static const Qualifier scopes[] = {{"cta", PTX_SCOPE_BLOCK},  {"cluster", PTX_SCOPE_CLUSTER},
                                       {"gpu", PTX_SCOPE_DEVICE}, {"gl", PTX_SCOPE_DEVICE},
                                       {"sys", PTX_SCOPE_SYSTEM}, {0}};
    PtxOrder order = ptx_order(statement);
    if (order == PTX_ORDER_WEAK) return PTX_SCOPE_NONE;
    if (order == PTX_ORDER_VOLATILE) return PTX_SCOPE_SYSTEM;
    return (PtxScope)qualifier_of(statement, scopes, PTX_SCOPE_DEVICE);
}

static bool read_modifiers(const PtxStatement *statement, PtxAccess *access) {
    static const Qualifier counts[] = {{"v2", 2}, {"v4", 4}, {"v8", 8}, {0}};
    static const Qualifier unusual[] = {{"async", 1}, {"bulk", 1}, {"shared::cluster", 1}, {0}};
    *access = (PtxAccess){.element_count = (uint32_t)qualifier_of(statement, counts, 1)};
    VEC_EACH(modifier, &statement->modifiers) {
        PtxType type = ptx_type_named(*modifier);
        if (type) access->element_size = (uint32_t)ptx_type_size(type);
        if (ptx_space_named(*modifier)) access->space = ptx_space_named(*modifier);
    }
    uint32_t size = access->element_size * access->element_count;
    return size && size <= PTX_MAX_ACCESS_BYTES && access->element_count <= 4 &&
           access->space != PTX_REG && !qualifier_of(statement, unusual, 0);
}

bool ptx_access(const PtxStatement *statement, PtxAccess *access) {
    if (statement->operands.count < 2 || !read_modifiers(statement, access)) return false;
    bool loads = ptx_has_result(statement);
    if (!loads && ptx_effect(statement) == PTX_EFFECT_LOAD) return false;
    const PtxOperand *address = &statement->operands.items[loads ? 1 : 0];
    const PtxOperand *values = &statement->operands.items[loads ? 0 : 1];
    bool is_vector = values->kind == PTX_VECTOR;
    if (!ptx_is_plain_address(address) || values->kind == PTX_ADDRESS ||
        (is_vector ? values->parts.count : 1) != access->element_count)
        return false;
    access->base = address->parts.items;
    access->offset = address->value;
    access->elements = is_vector ? values->parts.items : values;
    return true;
}
