/* Decoding ld and st, and the address operand of any memory instruction. Memory here is always
 * coherent and in order, so hints about caches change nothing, and fences only matter to observers.
 */
#include <stddef.h>

#include "cpu/decoder.h"
#include "cpu/machine.h"

static Place base_place(Decoder *decoder, const PtxOperand *base) {
    PtxSpace space = decoder->base.space;
    if (base->kind == PTX_VARIABLE) {
        Place place = variable_place(decoder, base->variable);
        if (space && space != base->variable->space && space != place.space)
            decode_invalid(decoder, "'%.200s' is in another state space", base->variable->name);
        return place;
    }
    /* A function's own parameters are on its stack. */
    if (space == PTX_PARAM && !decoder->routine->function->is_kernel &&
        !form_has(decoder, "param::entry"))
        space = PTX_LOCAL;
    if (base->kind == PTX_INTEGER) return (Place){space, 0, (uint64_t)base->value};
    bool narrow = base->kind == PTX_REGISTER && ptx_type_size(base->variable->type) == 4;
    return (Place){space, operand_read(decoder, base, narrow ? PTX_U32 : PTX_U64), 0};
}

Place load_place(Decoder *decoder, const PtxOperand *operand) {
    if (operand->kind != PTX_ADDRESS || operand->parts.count != 1) {
        decode_invalid(decoder, "expected an address in brackets");
        return (Place){0};
    }
    Place place = base_place(decoder, operand->parts.items);
    place.offset += (uint64_t)operand->value;
    return place;
}

Op *load_emit(Decoder *decoder, Handler *run, Place place, size_t size, unsigned outputs,
              const Slot *values, size_t count) {
    if (place.space == PTX_CONST)
        place = (Place){PTX_GLOBAL, place.base, place.offset + variable_window(decoder, PTX_CONST)};
    RowKind kind = place.space == PTX_GLOBAL || place.space == PTX_GENERIC ? ROW_64 : ROW_32;
    PtxType base_type = slot_kind(place.base) == ROW_64 ? PTX_U64 : PTX_U32;
    Slot slots[OP_MAX_SLOTS];
    for (size_t index = 0; index < count; index++)
        slots[index + (index >= outputs)] = values[index];
    slots[outputs] = place.base ? move_resized(decoder, kind, place.base, base_type)
                                : operand_literal(decoder, kind, 0);
    Op *op = emit_op(decoder, run, outputs, slots, count + 1);
    op->role = outputs ? OP_LOAD : OP_STORE;
    op->space = place.space;
    op->offset = place.offset;
    op->size = (uint8_t)size;
    op->count = 1;
    return op;
}

/* A load that another thread's store is meant to reach. In a crew, only the checker's runtime has
 * one for global memory. It waits for nobody, and what it finds must not steer the block's warps.
 */
static const Op *run_polling_load(Warp *warp, const Op *op, Lanes lanes) {
    unsigned lane = first_lane(lanes);
    Address address = access_address(warp, op, lane);
    const Op *next = access_handler(op, op->mode)(warp, op, lanes);
    if (!warp->grid->worker || !access_is_global(op, address))
        warp_note_poll(warp, address, warp_get(warp, op->slots[0], lane));
    return next;
}

void load_emit_read(Decoder *decoder, Place place, size_t size, const Slot *values, size_t count) {
    size_t total = size * count,
           limit = decoder->program->routines.items->function->parameter_bytes;
    if (place.space == PTX_PARAM && !place.base && !(place.offset & (total - 1)) &&
        total <= limit && place.offset <= limit - total) {
        size_t offset = offsetof(LaunchValues, arguments) + place.offset;
        for (size_t index = 0; index < count; index++)
            move_broadcast(decoder, values[index], BANK_LAUNCH, offset + index * size, size);
        return;
    }
    bool polls = form_choice(decoder, "volatile relaxed acquire cv") >= 0;
    Op *op = load_emit(decoder, run_polling_load, place, size, (unsigned)count, values, count);
    if (!polls) op->run = access_handler(op, decoder->variant);
    op->count = (uint8_t)count;
    op->mode = (uint8_t)decoder->variant;
}

void load_emit_write(Decoder *decoder, Place place, size_t size, const Slot *values, size_t count) {
    Op *op = load_emit(decoder, NULL, place, size, 0, values, count);
    op->run = access_handler(op, decoder->variant);
    op->count = (uint8_t)count;
}

/* The register that stands for the .param at `address`, or 0. */
static Slot parameter_register(const Decoder *decoder, const PtxOperand *address) {
    if (address->kind != PTX_ADDRESS || address->parts.items->kind != PTX_VARIABLE) return 0;
    const PtxVariable *variable = address->parts.items->variable;
    return variable->space == PTX_PARAM ? variable_home(decoder, variable)->slot : 0;
}

/* A load fills a 32-bit row with zeros by itself, so that needs no op to widen it. */
static Slot loaded_slot(Decoder *decoder, const PtxOperand *operand) {
    PtxType type = decoder->base.type;
    if (operand->kind == PTX_REGISTER && ptx_type_size(type) < 4 && !type_in(type, T_SIGNED) &&
        row_kind(operand->variable->type) == ROW_32 &&
        ptx_type_size(operand->variable->type) >= ptx_type_size(type))
        type = operand->variable->type;
    return operand_write_wide(decoder, operand, type);
}

/* The operands that the instruction moves, or NULL. */
static const PtxOperand *moved_operands(Decoder *decoder, size_t index) {
    if (decoder->vector * ptx_type_size(decoder->base.type) <= 16)
        return operand_elements(decoder, operand_at(decoder, index), decoder->vector);
    decode_unsupported(decoder, "accesses of more than 16 bytes");
    return NULL;
}

static void decode_ld(Decoder *decoder) {
    PtxType type = decoder->base.type;
    const PtxOperand *address = operand_at(decoder, 1), *targets = moved_operands(decoder, 0);
    Slot values[4] = {0}, parameter = parameter_register(decoder, address);
    if (!targets) return;
    if (type == PTX_B128) {
        operand_halves(decoder, targets, values);
        load_emit_read(decoder, load_place(decoder, address), 8, values, 2);
        return;
    }
    for (unsigned index = 0; index < decoder->vector; index++)
        values[index] = loaded_slot(decoder, &targets[index]);
    if (parameter)
        move_resize(decoder, values[0], parameter, type);
    else
        load_emit_read(decoder, load_place(decoder, address), ptx_type_size(type), values,
                       decoder->vector);
}

static void decode_st(Decoder *decoder) {
    PtxType type = decoder->base.type;
    const PtxOperand *address = operand_at(decoder, 0), *sources = moved_operands(decoder, 1);
    Slot values[4] = {0}, parameter = parameter_register(decoder, address);
    if (!sources) return;
    if (type == PTX_B128) {
        operand_halves(decoder, sources, values);
        load_emit_write(decoder, load_place(decoder, address), 8, values, 2);
        return;
    }
    for (unsigned index = 0; index < decoder->vector; index++)
        values[index] = operand_read_narrow(decoder, &sources[index], type);
    if (parameter)
        move_copy(decoder, parameter, values[0]);
    else
        load_emit_write(decoder, load_place(decoder, address), ptx_type_size(type), values,
                        decoder->vector);
}

static const Op *run_fence(Warp *warp, const Op *op, Lanes lanes) {
    (void)warp;
    (void)lanes;
    return op + 1;
}

/* A proxy fence orders one thread's different ways of reaching memory, and no threads. */
static void decode_fence(Decoder *decoder) {
    if (module_is_replayed(decoder->module) && !form_has(decoder, "proxy"))
        emit_op(decoder, run_fence, 0, NULL, 0)->role = OP_FENCE;
}

#define MOVABLE (T_VALUE | T_HALF | T(B8) | T(U8) | T(S8) | T(B128))
#define SCOPES "cta gpu sys"
#define ANY_ACCESS                                                                                 \
    "global shared local param v2 v4 shared::cta param::func volatile relaxed weak mmio cg cs "    \
    "L1::* L2::* " SCOPES

const Form load_forms[] = {
    {"ld", MOVABLE, "..?", NULL, ANY_ACCESS " const param::entry acquire nc ca lu cv",
     .decode = decode_ld},
    {"st", MOVABLE, "..?", NULL, ANY_ACCESS " release wb wt", .decode = decode_st},
    {"ldu", MOVABLE, "..", NULL, "global v2 v4", .decode = decode_ld},
    {"membar", 0, "", "cta gl sys proxy", "alias", .decode = decode_fence},
    {"fence", 0, "", SCOPES " proxy", "sc acq_rel acquire release alias", .decode = decode_fence},
    {0},
};
