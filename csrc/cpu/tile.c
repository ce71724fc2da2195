/* ldmatrix, movmatrix, wmma.load and wmma.store. Each lane loads or stores its share of the tile's
 * lines with ordinary ops, and on the stage the elements are dealt from shares to fragments, or
 * back. */
#include "cpu/observed.h"
#include "cpu/stage.h"

/* The plan of an instruction that only rearranges elements. */
typedef struct {
    StagePlan base;
    uint32_t element_size, count;
    uint16_t sources[PTX_MAX_TILE_ELEMENTS]; /* for each position in the result */
} Deal;

static ALWAYS_INLINE void deal_each(const Deal *deal, Stage *stage, size_t size) {
    for (size_t at = 0, count = deal->count; at < count; at++)
        memcpy(stage->result + at * size, stage->inputs[0] + deal->sources[at] * size, size);
}

static void compute_deal(const StagePlan *plan, Stage *stage) {
    const Deal *deal = (const Deal *)plan;
    switch (deal->element_size) {
    case 1: return deal_each(deal, stage, 1);
    case 2: return deal_each(deal, stage, 2);
    case 4: return deal_each(deal, stage, 4);
    default: return deal_each(deal, stage, 8);
    }
}

static void follow_deal(const StagePlan *plan, Warp *warp, StageLabels *labels) {
    const Deal *deal = (const Deal *)plan;
    size_t size = deal->element_size;
    (void)warp;
    for (size_t at = 0; at < deal->count; at++)
        memcpy(labels->result + at * size, labels->inputs[0] + deal->sources[at] * size,
               size * sizeof(Label));
}

/* Neighbours that stay together are dealt as one. */
static void finish_deal(Deal *deal, uint32_t element_size, uint32_t count) {
    for (; element_size < sizeof(uint64_t); element_size *= 2, count /= 2) {
        uint32_t strays = 0;
        for (uint32_t at = 0; at < count; at += 2)
            strays |= deal->sources[at] % 2 | (deal->sources[at + 1] != deal->sources[at] + 1);
        if (strays) break;
        for (size_t at = 0; at < count / 2; at++) deal->sources[at] = deal->sources[2 * at] / 2;
    }
    deal->base = (StagePlan){compute_deal, follow_deal, .work = count / 8};
    deal->element_size = element_size;
    deal->count = count;
}

/* A lane's share is in registers of the fragment's size. */
static uint32_t share_registers(const PtxTile *tile) {
    return tile->lane_bytes / tile->fragment.register_size;
}

static const StagePlan *plan_tile(Decoder *decoder, const PtxTile *tile) {
    const PtxFragment *fragment = &tile->fragment;
    Deal *deal = stage_plan(decoder, sizeof *deal);
    if (!deal || deal->base.compute) return (StagePlan *)deal;
    uint32_t share = tile->lane_bytes / fragment->element_size;
    uint32_t length = ptx_fragment_length(fragment);
    for (uint32_t number = length; number--;) {
        uint32_t place = ptx_fragment_place(fragment, number, tile->by_columns);
        uint16_t held = stage_position(fragment, number),
                 shared = stage_position(fragment, place % share * WARP_SIZE + place / share);
        deal->sources[tile->is_store ? shared : held] = tile->is_store ? held : shared;
    }
    finish_deal(deal, fragment->element_size, tile->is_store ? share * WARP_SIZE : length);
    return &deal->base;
}

static Slot read_stride(Decoder *decoder, const PtxTile *tile) {
    if (!tile->stride) return operand_literal(decoder, ROW_64, tile->line_bytes);
    Slot elements =
        move_resized(decoder, ROW_64, operand_read(decoder, tile->stride, PTX_S32), PTX_S32);
    return form_apply(decoder, "mul.lo", PTX_S64, elements,
                      operand_literal(decoder, ROW_64, tile->fragment.element_size));
}

/* The op's slots are a fragment's address and stride, which all lanes must agree on. */
static const Op *run_agreement(Warp *warp, const Op *op, Lanes lanes) {
    Lanes sound = lanes & ~warp->strayed, masks[WARP_SIZE];
    if (!sound) return op + 1;
    MeetingEvent event = {.at = observed_event(warp, op, sound), .masks = masks};
    for (unsigned index = 0; index < op->inputs; index++) {
        uint64_t first = warp_get(warp, op->slots[index], first_lane(sound));
        EACH_BIT(lane, sound)
            event.dissenting |= (Lanes)(warp_get(warp, op->slots[index], lane) != first) << lane;
    }
    memset(masks, 0xff, sizeof masks);
    Observer *observer = observer_of(warp->grid);
    if (event.dissenting) observer->ops->meeting(observer, &event);
    return observed_next(warp, op + 1);
}

static Place place_of_share(Decoder *decoder, const PtxTile *tile) {
    Place place = load_place(decoder, tile->address);
    if (tile->lanes_name_lines) return place;
    uint32_t lines[WARP_SIZE], starts[WARP_SIZE];
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        lines[lane] = lane * tile->lane_bytes / tile->line_bytes;
        starts[lane] = lane * tile->lane_bytes % tile->line_bytes;
    }
    Slot line = move_resized(decoder, ROW_64, operand_literal_row(decoder, lines), PTX_U32);
    Slot start = move_resized(decoder, ROW_64, operand_literal_row(decoder, starts), PTX_U32);
    Slot stride = read_stride(decoder, tile);
    if (module_is_replayed(decoder->module))
        emit_op(decoder, run_agreement, 0, SLOT_LIST(place.base ? place.base : stride, stride));
    Slot offset = form_apply(decoder, "mul.lo", PTX_S64, line, stride);
    offset = form_apply(decoder, "add", PTX_S64, offset, start);
    if (!place.base) return (Place){place.space, offset, place.offset};
    PtxType type = slot_kind(place.base) == ROW_64 ? PTX_U64 : PTX_U32;
    place.base = form_apply(decoder, "add", PTX_S64, offset,
                            move_resized(decoder, ROW_64, place.base, type));
    return place;
}

/* A row of ldmatrix is aligned as a whole. A GPU asks less of wmma than the manual does, and so
 * does this. */
static void emit_share(Decoder *decoder, const PtxTile *tile, const Slot *share) {
    Place place = place_of_share(decoder, tile);
    Op base = decoder->base;
    if (tile->lanes < WARP_SIZE) {
        Slot high_bits = form_apply(decoder, "and", PTX_B32, special_read(decoder, "%laneid"),
                                    operand_literal(decoder, ROW_32, -tile->lanes));
        decode_narrow_guard(decoder,
                            compare_equal(decoder, high_bits, operand_literal(decoder, ROW_32, 0)));
    }
    uint32_t size = tile->fragment.register_size, count = share_registers(tile);
    uint32_t at_once = tile->lanes_name_lines ? count : 1;
    for (uint32_t index = 0; index < count; index += at_once, place.offset += size)
        (tile->is_store ? load_emit_write : load_emit_read)(decoder, place, size, share + index,
                                                            at_once);
    decoder->base = base;
}

static void decode_tile(Decoder *decoder) {
    PtxTile tile;
    if (!ptx_tile(decoder->statement, &tile)) return refusal_name(decoder);
    const PtxFragment *fragment = &tile.fragment;
    Slot held[PTX_MAX_FRAGMENT_REGISTERS], share[PTX_MAX_FRAGMENT_REGISTERS];
    for (uint32_t index = 0; index < share_registers(&tile); index++)
        share[index] = operand_temporary(decoder, fragment->register_size == 8 ? ROW_64 : ROW_32);
    if (tile.is_store) {
        stage_read_fragment(decoder, fragment, held);
        stage_emit_input(decoder, 0, held, fragment->register_count);
        stage_emit_result(decoder, plan_tile(decoder, &tile), share, share_registers(&tile));
        emit_share(decoder, &tile, share);
    } else {
        emit_share(decoder, &tile, share);
        stage_emit_input(decoder, 0, share, share_registers(&tile));
        stage_write_fragment(decoder, fragment, held);
        stage_emit_result(decoder, plan_tile(decoder, &tile), held, fragment->register_count);
    }
}

static void decode_movmatrix(Decoder *decoder) {
    PtxFragment to, from;
    if (!ptx_transposition(decoder->statement, &to, &from)) return refusal_name(decoder);
    Deal *deal = stage_plan(decoder, sizeof *deal);
    if (!deal) return;
    uint16_t positions[PTX_MAX_TILE_ELEMENTS] = {0}; /* in the input, by place in the matrix */
    uint32_t length = ptx_fragment_length(&from);
    for (uint32_t number = 0; number < length; number++)
        positions[ptx_fragment_place(&from, number, false)] = stage_position(&from, number);
    for (uint32_t number = 0; number < length; number++)
        deal->sources[stage_position(&to, number)] =
            positions[ptx_fragment_place(&to, number, false)];
    finish_deal(deal, to.element_size, length);
    Slot row;
    stage_read_fragment(decoder, &from, &row);
    stage_emit_input(decoder, 0, &row, 1);
    stage_write_fragment(decoder, &to, &row);
    stage_emit_result(decoder, &deal->base, &row, 1);
}

/* ptx/tiles.c judges the modifiers. */
const Form tile_forms[] = {
    {"ldmatrix", T(B16), "..", NULL, "*", .decode = decode_tile},
    {"wmma", T_ANY, "..?", "load store", "*", .decode = decode_tile},
    {"movmatrix", T(B16), "..", "trans", "sync aligned m8n8", .decode = decode_movmatrix},
    {0},
};
