/* The ops that move rows to a warp's stage and back, and the one between them. */
#include "cpu/stage.h"

#include "cpu/observed.h"

static ALWAYS_INLINE void copy_row(const Warp *warp, void *to, const void *from, RowKind kind,
                                   Lanes lanes) {
    if (lanes != ALL_LANES)
        warp->grid->program->select[kind](to, from, to, &lanes);
    else if (kind == ROW_32)
        memcpy(to, from, row_bytes(ROW_32));
    else
        memcpy(to, from, row_bytes(ROW_64));
}

/* Moves the labels of the rows that an op puts on the stage, or takes off. */
static bool move_labels(Warp *warp, const Op *op, Lanes lanes) {
    Stage *stage = warp->stage;
    if (op->offset >= offsetof(Stage, fetch)) return true;
    if (!stage->labels && !(stage->labels = grid_allocate(warp->grid, sizeof(StageLabels))))
        return false;
    size_t size = row_bytes(slot_kind(op->slots[0])) / WARP_SIZE;
    for (size_t index = 0; index < op->outputs + op->inputs; index++) {
        Label *row = (Label *)stage->labels + op->offset + index * WARP_SIZE * size;
        EACH_BIT(lane, lanes) {
            if (op->outputs)
                labels_set(warp, op->slots[index], lane, row + lane * size, size);
            else
                memcpy(row + lane * size, labels_get(warp, op->slots[index], lane),
                       size * sizeof(Label));
        }
    }
    return !warp->grid->stopped;
}

/* The op's `offset` is that of its first row on the stage. */
static const Op *run_put(Warp *warp, const Op *op, Lanes lanes) {
    if (!warp->stage && !(warp->stage = grid_allocate(warp->grid, sizeof(Stage)))) return NULL;
    RowKind kind = slot_kind(op->slots[0]);
    char *row = (char *)warp->stage + op->offset;
    for (unsigned index = 0; index < op->inputs; index++, row += row_bytes(kind))
        copy_row(warp, row, warp_row(warp, op->slots[index]), kind, lanes);
    return !labels_are_on(warp) || move_labels(warp, op, lanes) ? op + 1 : NULL;
}

static const Op *run_take(Warp *warp, const Op *op, Lanes lanes) {
    RowKind kind = slot_kind(op->slots[0]);
    const char *row = (char *)warp->stage + op->offset;
    for (unsigned index = 0; index < op->outputs; index++, row += row_bytes(kind))
        copy_row(warp, warp_row(warp, op->slots[index]), row, kind, lanes);
    return !labels_are_on(warp) || move_labels(warp, op, lanes) ? op + 1 : NULL;
}

/* Lanes that have gathered may still go on in several strands. The first computes for all. */
static const Op *run_compute(Warp *warp, const Op *op, Lanes lanes) {
    const StagePlan *plan = op->plan;
    Stage *stage = warp->stage;
    if (!(stage->due & lanes)) {
        if (warp->grid->observation && !observed_charge(warp, plan->work)) return NULL;
        plan->compute(plan, stage);
        if (labels_are_on(warp)) plan->follow(plan, warp, stage->labels);
        stage->due = warp->live;
    }
    stage->due &= ~lanes;
    return op + 1;
}

void *stage_plan(Decoder *decoder, size_t size) {
    size_t length = ptx_spell(decoder->statement, NULL, 0);
    char *spelling = decode_allocate(decoder, length + 1, 1);
    if (!spelling) return NULL;
    ptx_spell(decoder->statement, spelling, length + 1);
    void *plan = map_get(&decoder->plans, spelling, length);
    if (plan) return plan;
    plan = arena_alloc(&decoder->program->plans, 1, size);
    bool is_kept = plan && map_put(&decoder->plans, spelling, length, plan);
    return decode_check_memory(decoder, is_kept) ? plan : NULL;
}

uint16_t stage_position(const PtxFragment *fragment, uint32_t number) {
    uint32_t lane = number % WARP_SIZE, element = number / WARP_SIZE;
    uint32_t packed = fragment->register_size / fragment->element_size;
    return (uint16_t)((element / packed * WARP_SIZE + lane) * packed + element % packed);
}

static PtxType register_type(const PtxFragment *fragment) {
    if (fragment->element == ELEMENT_F64) return PTX_F64;
    return fragment->element == ELEMENT_F32 ? PTX_F32 : PTX_B32;
}

void stage_read_fragment(Decoder *decoder, const PtxFragment *fragment, Slot *slots) {
    for (uint32_t index = 0; index < fragment->register_count; index++)
        slots[index] = operand_read(decoder, &fragment->registers[index], register_type(fragment));
}

void stage_write_fragment(Decoder *decoder, const PtxFragment *fragment, Slot *slots) {
    for (uint32_t index = 0; index < fragment->register_count; index++)
        slots[index] = operand_write(decoder, &fragment->registers[index], register_type(fragment));
}

static void emit_moves(Decoder *decoder, Handler *run, size_t offset, const Slot *rows,
                       size_t count) {
    for (size_t first = 0; first < count; first += OP_MAX_SLOTS) {
        size_t some = count - first < OP_MAX_SLOTS ? count - first : OP_MAX_SLOTS;
        emit_op(decoder, run, run == run_take ? (unsigned)some : 0, rows + first, some)->offset =
            offset + first * row_bytes(slot_kind(*rows));
    }
}

void stage_emit_input(Decoder *decoder, unsigned input, const Slot *rows, size_t count) {
    emit_moves(decoder, run_put, offsetof(Stage, inputs) + (size_t)input * STAGE_FRAGMENT_BYTES,
               rows, count);
}

void stage_emit_result(Decoder *decoder, const StagePlan *plan, const Slot *rows, size_t count) {
    collective_emit_gathering(decoder);
    emit_op(decoder, run_compute, 0, NULL, 0)->plan = plan;
    emit_moves(decoder, run_take, offsetof(Stage, result), rows, count);
}

void stage_emit_fetch(Decoder *decoder, const Slot *rows, size_t count) {
    emit_moves(decoder, run_put, offsetof(Stage, fetch), rows, count);
}
