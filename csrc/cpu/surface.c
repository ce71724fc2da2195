/* suld and sust. One op finds each lane's address, and an ordinary load or store does the rest. */
#include "cpu/observed.h"
#include "cpu/texture.h"

enum { SLOT_ADDRESS, SLOT_REACHES, SLOT_HANDLE, SLOT_X };

static int64_t clamp_to(int64_t value, int64_t last) {
    return value < 0 ? 0 : value > last ? last : value;
}

static Address fail(Warp *warp, const Op *op, unsigned lane, Status status, const int64_t *at) {
    if (warp->grid->observation)
        observed_stray(warp, 1u << lane);
    else
        warp_fault(warp, op, lane, status, "%s %u-byte access to a surface at (%d, %d, %d)",
                   status == STATUS_MISALIGNED_ADDRESS ? "misaligned" : "invalid", op->size,
                   (int)at[0], (int)at[1], (int)at[2]);
    return 0;
}

/* 0 if the lane reaches nothing. The op's `mode` is its SurfaceEdge, and its `offset` its geometry.
 */
static Address locate(Warp *warp, const Op *op, unsigned lane, const TexelImage *image) {
    const int64_t last[] = {(int64_t)image->pitch - op->size, image->height - 1, image->depth - 1};
    int64_t at[3], nearest[3];
    for (unsigned axis = 0; axis < 3; axis++) {
        at[axis] = (int32_t)warp_get(warp, op->slots[SLOT_X + axis], lane);
        if (axis == 2 && op->offset & GEOMETRY_LAYERED) at[axis] = (uint32_t)at[axis];
        nearest[axis] = clamp_to(at[axis], last[axis]);
    }
    bool is_inside = !memcmp(at, nearest, sizeof at) && last[0] >= 0;
    if (at[0] % op->size) return fail(warp, op, lane, STATUS_MISALIGNED_ADDRESS, at);
    if (!is_inside && op->mode == SURFACE_TRAP)
        return fail(warp, op, lane, STATUS_ILLEGAL_ADDRESS, at);
    if (!is_inside && (op->mode == SURFACE_ZERO || last[0] < 0)) return 0;
    return image->start + nearest[2] * image_layer_bytes(image) + nearest[1] * image->pitch +
           nearest[0] / op->size * op->size;
}

static const Op *run_locate(Warp *warp, const Op *op, Lanes lanes) {
    EACH_BIT(lane, lanes) {
        const Texture *surface = texture_of_lane(warp, op, lane, true);
        Address address = surface ? locate(warp, op, lane, surface->levels) : 0;
        if (warp->grid->stopped) return NULL;
        warp_set(warp, op->slots[SLOT_ADDRESS], lane, address);
        warp_set(warp, op->slots[SLOT_REACHES], lane, address != 0);
    }
    return op + 1;
}

static Slot emit_locate(Decoder *decoder, const PtxTexture *form, Slot *reaches) {
    const PtxOperand *at[] = {form->coordinates[0], form->coordinates[1],
                              form->layer ? form->layer : form->coordinates[2]};
    Slot slots[OP_MAX_SLOTS] = {operand_temporary(decoder, ROW_64),
                                *reaches = operand_temporary(decoder, ROW_PREDICATE),
                                operand_read(decoder, form->handle, PTX_U64)};
    for (unsigned axis = 0; axis < 3; axis++)
        slots[SLOT_X + axis] = at[axis] ? operand_read(decoder, at[axis], PTX_S32)
                                        : operand_literal(decoder, ROW_32, 0);
    Op *op = emit_op(decoder, run_locate, 2, slots, COUNT_OF(slots));
    op->size = (uint8_t)(form->value_count * form->value_size);
    op->mode = form->edge;
    op->offset = form->geometry;
    return slots[SLOT_ADDRESS];
}

/* An access that is wider than a texel is aligned within its row, but the row need not be. The op
 * passes for an access to its first byte, and its `mode` is the size of each value. */
static const Op *run_unaligned(Warp *warp, const Op *op, Lanes lanes) {
    const Slot *values = op->outputs ? op->slots : op->slots + 1;
    unsigned count = op->outputs + op->inputs - 1u;
    EACH_BIT(lane, lanes) {
        Address address = access_address(warp, op, lane);
        const Region *region = texture_region(warp, op, lane, address, (size_t)count * op->mode);
        if (warp->grid->stopped) return NULL;
        char *host = region ? region->host + (address - region->start) : NULL;
        for (unsigned index = 0; host && index < count; index++, host += op->mode) {
            uint64_t value = op->outputs ? 0 : warp_get(warp, values[index], lane);
            memcpy(op->outputs ? (char *)&value : host, op->outputs ? host : (char *)&value,
                   op->mode);
            if (op->outputs) warp_set(warp, values[index], lane, value);
        }
    }
    return op + 1;
}

static void emit_access(Decoder *decoder, const PtxTexture *form, const Slot *values, bool loads) {
    Slot reaches, zero = operand_literal(decoder, ROW_32, 0);
    Place place = {PTX_GLOBAL, emit_locate(decoder, form, &reaches), 0};
    uint32_t size = form->value_size, count = form->value_count;
    for (unsigned index = 0; loads && index < count; index++)
        move_copy(decoder, values[index], operand_literal(decoder, slot_kind(values[index]), 0));
    Slot low = move_resized(decoder, ROW_32, place.base, PTX_U64);
    Slot odd = form_apply(decoder, "and", PTX_B32, low,
                          operand_literal(decoder, ROW_32, size * count - 1));
    Slot is_aligned = compare_equal(decoder, odd, zero);
    Op base =
        decode_narrow_guard(decoder, form_apply(decoder, "and", PTX_PRED, reaches, is_aligned));
    (loads ? load_emit_read : load_emit_write)(decoder, place, size, values, count);
    decoder->base = base;
    decode_narrow_guard(decoder, form_apply(decoder, "not", PTX_PRED, is_aligned, 0));
    load_emit(decoder, run_unaligned, place, 1, loads ? count : 0, values, count)->mode =
        (uint8_t)size;
    decoder->base = base;
}

static void decode_surface(Decoder *decoder) {
    PtxTexture form;
    if (!texture_read_form(decoder, &form)) return;
    bool loads = decoder->statement->opcode == PTX_OP_SULD;
    Slot values[4] = {0};
    for (unsigned index = 0; index < form.value_count; index++)
        values[index] = (loads ? operand_write_wide : operand_read_narrow)(
            decoder, &form.values[index], decoder->base.type);
    emit_access(decoder, &form, values, loads);
}

#define GEOMETRIES "1d 2d 3d a1d a2d"
#define MODIFIERS "b v2 v4 trap clamp zero cg cs "

const Form surface_forms[] = {
    {"suld", T_BITS | T(B8), "..", GEOMETRIES, MODIFIERS "ca cv", .decode = decode_surface},
    {"sust", T_BITS | T(B8), "..", GEOMETRIES, MODIFIERS "wb wt", .decode = decode_surface},
    {0},
};
