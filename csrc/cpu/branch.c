/* Branches, sleeping and traps. Every loop has a backward branch, so strands yield there. */
#include "cpu/decoder.h"
#include "cpu/observed.h"

enum { MAX_SLEEP_NANOSECONDS = 1000 * 1000 };

static bool is_spinning(Warp *warp) {
    if (!warp->polled) return false;
    bool same = warp->polled == warp->last_polled;
    warp->last_polled = warp->polled;
    warp->polled = 0;
    return same;
}

static const Op *run_branch(Warp *warp, const Op *op, Lanes lanes) {
    bool yields = op->jump <= 0 && (warp_spend(warp, 1 - op->jump) || is_spinning(warp));
    if (!yields && lanes == warp->active) return op + op->jump;
    warp_divert(warp, op, lanes);
    warp_park(warp, (Strand){op + op->jump, warp->frame, lanes,
                             .state = yields ? STRAND_YIELDED : STRAND_READY});
    return NULL;
}

static Op *emit_branch(Decoder *decoder, size_t statement) {
    Op *op = emit_op(decoder, run_branch, 0, NULL, 0);
    op->flow = FLOW_JUMP;
    op->jump = (int32_t)statement;
    return op;
}

static size_t label_statement(Decoder *decoder, const PtxOperand *operand) {
    if (operand->kind == PTX_LABEL) return operand->statement;
    decode_invalid(decoder, "expected a label of this function");
    return 0;
}

static void decode_bra(Decoder *decoder) {
    emit_branch(decoder, label_statement(decoder, operand_at(decoder, 0)));
}

static const Op *run_trap(Warp *warp, const Op *op, Lanes lanes) {
    if (warp->grid->observation) return observed_end_lanes(warp, op, lanes);
    return warp_fault(warp, op, first_lane(lanes), STATUS_LAUNCH_FAILED,
                      "the kernel ran into a trap");
}

static void decode_trap(Decoder *decoder) {
    emit_op(decoder, run_trap, 0, NULL, 0)->flow = FLOW_END;
}

static const Op *run_bad_index(Warp *warp, const Op *op, Lanes lanes) {
    return warp_fault(warp, op, first_lane(lanes), STATUS_INVALID_PC,
                      "a branch's index is past its table");
}

/* A comparison and a branch for each target. */
static void decode_brx(Decoder *decoder) {
    const PtxFunction *function = decoder->routine->function;
    const PtxStatement *body = function->body.items;
    size_t table = label_statement(decoder, operand_at(decoder, 1)) + 1;
    Slot index = operand_read(decoder, operand_at(decoder, 0), PTX_U32);
    if (table >= function->body.count || strcmp(body[table].name, "branchtargets") != 0)
        decode_invalid(decoder, "expected the label of a .branchtargets list");
    if (decoder->failed) return;
    decoder->base.guard_flip ^= ALL_LANES;
    emit_branch(decoder, (size_t)(decoder->statement - body) + 1);
    decoder->base.guard = SLOT_TRUE;
    decoder->base.guard_flip = 0;
    for (size_t at = 0; at < body[table].operands.count; at++) {
        Slot chosen = compare_equal(decoder, index, operand_literal(decoder, ROW_32, at));
        emit_branch(decoder, label_statement(decoder, &body[table].operands.items[at]))->guard =
            chosen;
    }
    emit_op(decoder, run_bad_index, 0, NULL, 0)->flow = FLOW_END;
}

static const Op *run_sleep(Warp *warp, const Op *op, Lanes lanes) {
    uint64_t duration = warp_get(warp, op->slots[0], first_lane(lanes));
    warp->grid->work += duration < MAX_SLEEP_NANOSECONDS ? duration : MAX_SLEEP_NANOSECONDS;
    return warp_yield(warp, op, lanes);
}

static void decode_nanosleep(Decoder *decoder) {
    EMIT(decoder, run_sleep, 0, operand_read(decoder, operand_at(decoder, 0), PTX_U32));
}

const Form branch_forms[] = {
    {"bra", 0, ".", NULL, "uni", .decode = decode_bra},
    {"brx", 0, "..", "idx", "uni", .decode = decode_brx},
    {"trap", 0, "", .decode = decode_trap},
    {"brkpt", 0, "", .decode = decode_trap},
    {"nanosleep", T(U32), ".", .decode = decode_nanosleep},
    {0},
};
