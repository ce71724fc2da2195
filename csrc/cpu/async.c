/* cp.async. The copy is made at once, as a load and a store, so its waits only matter to observers.
 */
#include "ptx/async.h"
#include "cpu/decoder.h"
#include "cpu/observed.h"

/* A lane that reads only its first few bytes, as many as its last input says. The op passes for a
 * load of the first, since the rest of the whole size may lie outside memory. */
static const Op *run_short_read(Warp *warp, const Op *op, Lanes lanes) {
    RowKind kind = slot_kind(op->slots[0]);
    size_t whole = op->outputs * row_bytes(kind) / WARP_SIZE;
    EACH_BIT(lane, lanes) {
        uint64_t words[2] = {0}, size = warp_get(warp, op->slots[op->outputs + 1], lane);
        Address address = access_address(warp, op, lane);
        if (address % whole && !warp->grid->observation)
            return warp_fault(warp, op, lane, STATUS_MISALIGNED_ADDRESS,
                              "misaligned %zu-byte copy from address 0x%llx", whole,
                              (unsigned long long)address);
        if (!access_read(warp, op, lane, address, size, words)) return NULL;
        for (unsigned index = 0; index < op->outputs; index++)
            warp_set(warp, op->slots[index], lane, words[index]);
    }
    return op + 1;
}

/* The bytes of one lane, in one or two rows. */
typedef struct {
    Slot rows[3];
    unsigned count;
    size_t size; /* of each */
} Cargo;

static void emit_read_if(Decoder *decoder, Slot condition, Place from, const Cargo *cargo) {
    Op base = decode_narrow_guard(decoder, condition);
    load_emit_read(decoder, from, cargo->size, cargo->rows, cargo->count);
    decoder->base = base;
}

static Slot is_not(Decoder *decoder, Slot predicate) {
    return form_apply(decoder, "not", PTX_PRED, predicate, 0);
}

/* A size of more than the whole is undefined, and counts as the whole. */
static void emit_sized_read(Decoder *decoder, const PtxCopy *copy, Place from, Cargo cargo) {
    Slot whole = operand_literal(decoder, ROW_32, copy->size);
    Slot size =
        form_apply(decoder, "min", PTX_U32, operand_read(decoder, copy->read_size, PTX_U32), whole);
    Slot is_whole = compare_equal(decoder, size, whole);
    Slot is_none = compare_equal(decoder, size, operand_literal(decoder, ROW_32, 0));
    emit_read_if(decoder, is_whole, from, &cargo);
    Op base = decode_narrow_guard(
        decoder, is_not(decoder, form_apply(decoder, "or", PTX_PRED, is_whole, is_none)));
    cargo.rows[cargo.count] = size;
    load_emit(decoder, run_short_read, from, 1, cargo.count, cargo.rows, cargo.count + 1);
    decoder->base = base;
}

static void decode_copy(Decoder *decoder) {
    PtxCopy copy;
    if (!ptx_copy(decoder->statement, &copy)) return refusal_name(decoder);
    Cargo cargo = {.count = copy.size == 16 ? 2 : 1, .size = copy.size == 4 ? 4 : 8};
    RowKind kind = cargo.size == 8 ? ROW_64 : ROW_32;
    bool may_fill = copy.read_size || copy.ignores;
    for (unsigned index = 0; index < cargo.count; index++) {
        cargo.rows[index] = operand_temporary(decoder, kind);
        if (may_fill) move_copy(decoder, cargo.rows[index], operand_literal(decoder, kind, 0));
    }
    decoder->base.space = PTX_GLOBAL;
    Place from = load_place(decoder, copy.from);
    if (copy.read_size)
        emit_sized_read(decoder, &copy, from, cargo);
    else if (copy.ignores)
        emit_read_if(decoder, is_not(decoder, operand_read(decoder, copy.ignores, PTX_PRED)), from,
                     &cargo);
    else
        load_emit_read(decoder, from, cargo.size, cargo.rows, cargo.count);
    decoder->base.space = PTX_SHARED;
    load_emit_write(decoder, load_place(decoder, copy.to), cargo.size, cargo.rows, cargo.count);
}

static const Op *run_group(Warp *warp, const Op *op, Lanes lanes) {
    Observer *observer = observer_of(warp->grid);
    CopiesEvent event = {observed_event(warp, op, lanes), op->mode, .groups_left = op->offset};
    observer->ops->copies(observer, &event);
    return op + 1;
}

/* Its `mode` is already the kind of its event. */
static void decode_group(Decoder *decoder) {
    const PtxOperands *operands = &decoder->statement->operands;
    bool takes_count = decoder->base.mode == COPIES_AWAITED;
    if (operands->count != takes_count || (takes_count && operands->items->kind != PTX_INTEGER))
        decode_invalid(decoder, "cp.async.wait_group takes a number of groups, and only that does");
    else if (module_is_replayed(decoder->module))
        emit_op(decoder, run_group, 0, NULL, 0)->offset =
            takes_count ? (uint64_t)operands->items->value : 0;
}

const Form async_forms[] = {
    {"cp", 0, "...??", "ca cg", "async shared shared::cta global L2::*", .decode = decode_copy},
    {"cp", 0, "?", "commit_group wait_group wait_all", "async", .decode = decode_group},
    {0},
};
