/* Instructions that reach memory otherwise than a load, a store or an atomic does. For the checks,
 * each is one or two accesses of up to 16 bytes by each lane, whose values nobody follows.
 *
 *   ldmatrix, wmma   the lane's share of the tile (ptx/tiles.h), in one piece or two
 *   cp.async         a read, which may be cut short or left out, and then a write
 *   mbarrier         a write if it sets the barrier up, and otherwise a read
 */
#include "rewrite/analysis.h"

static _Noreturn void refuse(const Function *function, const Step *step) {
    rewriter_refuse_instruction(function->rewriter, step->statement);
}

static Access *new_access(const Function *function, AccessKind kind, const PtxOperand *address,
                          PtxSpace space, CheckMode mode, uint32_t size) {
    Access *access = rewriter_new(function->rewriter, 1, sizeof *access);
    *access =
        (Access){kind, .base = address->parts.items, .offset = address->value, .space = space};
    access->facts.mode = mode;
    access->facts.size = access->facts.element_size = size;
    access->facts.needed = mode == CHECK_READ ? (1u << size) - 1 : 0;
    access->facts.space = space == PTX_GLOBAL   ? CHECK_GLOBAL
                          : space == PTX_SHARED ? CHECK_SHARED
                                                : CHECK_GENERIC_SHARED;
    return access;
}

static Access *read_tile(const Function *function, const Step *step) {
    PtxTile *tile = rewriter_new(function->rewriter, 1, sizeof *tile);
    if (!ptx_tile(step->statement, tile)) refuse(function, step);
    Access *first = NULL;
    uint32_t size =
        tile->lane_bytes < PTX_MAX_ACCESS_BYTES ? tile->lane_bytes : PTX_MAX_ACCESS_BYTES;
    for (uint32_t end = tile->lane_bytes; end; end -= size) {
        Access *piece = new_access(function, ACCESS_TILE, tile->address, tile->space,
                                   tile->is_store ? CHECK_WRITE : CHECK_READ, size);
        if (!tile->space && !tile->lanes_name_lines) piece->facts.space = CHECK_GENERIC_PUBLIC;
        piece->facts.element_size = tile->fragment.element_size;
        piece->offset = (int64_t)((uint64_t)piece->offset + end - size);
        piece->tile = tile;
        piece->next = first;
        first = piece;
    }
    return first;
}

static Access *read_copy(const Function *function, const Step *step) {
    PtxCopy *copy = rewriter_new(function->rewriter, 1, sizeof *copy);
    if (!ptx_copy(step->statement, copy)) refuse(function, step);
    Access *read =
        new_access(function, ACCESS_COPY, copy->from, PTX_GLOBAL, CHECK_READ, copy->size);
    function->rewriter->result->has_copies = true;
    read->copy = copy;
    read->next = new_access(function, ACCESS_COPY, copy->to, PTX_SHARED, CHECK_WRITE, copy->size);
    read->facts.element_size = 1; /* so that just the bytes at fault are named */
    return read;
}

static Access *read_mbarrier(const Function *function, const Step *step) {
    PtxMbarrier barrier;
    if (!ptx_mbarrier(step->statement, &barrier)) refuse(function, step);
    Access *access =
        new_access(function, ACCESS_MBARRIER, barrier.address, barrier.space,
                   barrier.step == MBARRIER_INIT ? CHECK_WRITE : CHECK_READ, PTX_MBARRIER_BYTES);
    access->is_ordered = true;
    return access;
}

Access *compound_read(const Function *function, const Step *step) {
    PtxEffect effect = ptx_effect(step->statement);
    if (effect == PTX_EFFECT_TILE) return read_tile(function, step);
    return effect == PTX_EFFECT_COPY ? read_copy(function, step) : read_mbarrier(function, step);
}

const PtxOperand *compound_condition(const Function *function, const Access *access) {
    uint64_t size;
    if (!access->copy) return NULL;
    const PtxOperand *read_size = access->copy->read_size;
    if (!read_size) return access->copy->ignores;
    return registers_constant(function, read_size, &size) && (uint32_t)size ? NULL : read_size;
}

const PtxOperand *compound_stride(const Function *function, const PtxTile *tile, int64_t *bytes) {
    uint64_t elements;
    *bytes = tile->line_bytes;
    if (!tile->stride) return NULL;
    if (!registers_constant(function, tile->stride, &elements)) return tile->stride;
    *bytes = (int64_t)(int32_t)elements * tile->fragment.element_size;
    return NULL;
}

/* A debug build moves each result into a variable of its own, whether or not that is read. */
static bool is_used(const Function *function, uint32_t reg, int moves) {
    EACH_LINK(link, function->registers[reg].uses) {
        const Step *use = link->item;
        if (!moves || use->statement->opcode != PTX_OP_MOV || use->definitions.count != 1 ||
            is_used(function, use->definitions.items->reg, moves - 1))
            return true;
    }
    return false;
}

uint32_t compound_idle_lanes(const Function *function, const PtxTile *tile) {
    uint32_t idle = 0, all = 0;
    for (uint32_t at = 0; tile->lanes_name_lines && at < tile->fragment.register_count; at++) {
        const PtxOperand *result = &tile->fragment.registers[at];
        all |= 0xffu << 8 * at;
        if (result->kind != PTX_REGISTER || !is_used(function, result->reg, 2))
            idle |= 0xffu << 8 * at;
    }
    return idle == all ? 0 : idle;
}
