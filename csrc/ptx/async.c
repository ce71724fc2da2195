/* Reading cp.async and mbarrier. A modifier that is not listed here makes a form unknown. */
#include "ptx/async.h"

#include "base/vec.h"

static bool has_only(const PtxStatement *statement, const char *const *words) {
    VEC_EACH(modifier, &statement->modifiers)
        if (!ptx_is_among(*modifier, words)) return false;
    return true;
}

/* cp.async [to], [from], size [, read size or ignores] [, policy] */
bool ptx_copy(const PtxStatement *statement, PtxCopy *copy) {
    static const char *const words[] = {
        "async",    "ca",          "cg",       "shared",         "global", "L2::64B",
        "L2::128B", "shared::cta", "L2::256B", "L2::cache_hint", NULL};
    const PtxOperand *operands = statement->operands.items;
    size_t count = statement->operands.count - ptx_has_modifier(statement, "L2::cache_hint");
    if (statement->opcode != PTX_OP_CP || !has_only(statement, words) || count < 3 || count > 4)
        return false;
    int64_t size = operands[2].kind == PTX_INTEGER ? operands[2].value : 0;
    *copy = (PtxCopy){&operands[0], &operands[1], .size = (uint32_t)size};
    if (count == 4 && operands[3].kind == PTX_REGISTER && operands[3].variable->type == PTX_PRED)
        copy->ignores = &operands[3];
    else if (count == 4)
        copy->read_size = &operands[3];
    return ptx_is_plain_address(copy->to) && ptx_is_plain_address(copy->from) &&
           (size == 4 || size == 8 || size == 16);
}

bool ptx_mbarrier(const PtxStatement *statement, PtxMbarrier *barrier) {
    static const char *const words[] = {
        "init",       "inval",   "arrive",  "arrive_drop", "test_wait", "parity",
        "noComplete", "noinc",   "async",   "mbarrier",    "shared",    "shared::cta",
        "b64",        "release", "acquire", "cta",         NULL};
    /* The first that fits is taken. */
    static const struct {
        const char *modifier;
        PtxMbarrierStep step;
        size_t results, least_inputs, most_inputs;
    } forms[] = {
        {"noinc", MBARRIER_COPIES_ARRIVE, 0, 0, 0}, {"async", MBARRIER_AWAIT_COPIES, 0, 0, 0},
        {"init", MBARRIER_INIT, 0, 1, 1},           {"inval", MBARRIER_INVALIDATE, 0, 0, 0},
        {"arrive", MBARRIER_ARRIVE, 1, 0, 1},       {"arrive_drop", MBARRIER_DROP, 1, 0, 1},
        {"parity", MBARRIER_TEST_PARITY, 1, 1, 1},  {"test_wait", MBARRIER_TEST, 1, 1, 1},
    };
    if ((statement->opcode != PTX_OP_MBARRIER && !ptx_has_modifier(statement, "mbarrier")) ||
        !has_only(statement, words))
        return false;
    for (size_t at = 0; at < COUNT_OF(forms); at++) {
        if (!ptx_has_modifier(statement, forms[at].modifier)) continue;
        size_t inputs = statement->operands.count - forms[at].results - 1;
        if (inputs < forms[at].least_inputs || inputs > forms[at].most_inputs) return false;
        const PtxOperand *address = &statement->operands.items[forms[at].results];
        bool is_shared =
            ptx_has_modifier(statement, "shared") || ptx_has_modifier(statement, "shared::cta");
        *barrier =
            (PtxMbarrier){forms[at].step, is_shared ? PTX_SHARED : PTX_GENERIC, address,
                          forms[at].results ? address - 1 : NULL, inputs ? address + 1 : NULL};
        return ptx_is_plain_address(address);
    }
    return false;
}
