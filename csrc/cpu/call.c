/* Calls, returns and the stack.
 *
 * Arguments and results cross in the warp's transfer rows: the sender copies its values there and
 * the receiver copies them out, by ordinary ops. Neither needs the other's signature, so a call
 * through the wrong kind of pointer yields junk and no more. */
#include <stddef.h>

#include "cpu/decoder.h"
#include "cpu/machine.h"

/* A GPU's stack has room around a kernel's arrays too, so a short overrun does not fault. */
enum { STACK_MARGIN = 256, SMALLEST_FRAME_BYTES = 16 };

/* Makes each lane's stack reach `end`. */
static bool reserve_stack(Warp *warp, const Op *op, Lanes lanes, uint64_t end) {
    if (end + STACK_MARGIN <= warp->local_bytes) return true;
    if (end > CPU_MAX_LOCAL_BYTES + STACK_MARGIN) {
        warp_fault(warp, op, first_lane(lanes), STATUS_ILLEGAL_ADDRESS,
                   "stack overflow: a thread's local memory is limited to %d bytes",
                   CPU_MAX_LOCAL_BYTES);
        return false;
    }
    size_t old = warp->local_bytes, size = round_up(end + STACK_MARGIN, ROW_ALIGNMENT);
    if (size < 2 * old) size = 2 * old;
    char *local = grid_allocate(warp->grid, size * WARP_SIZE);
    if (!local) return false;
    for (size_t lane = 0; old && lane < WARP_SIZE; lane++)
        memcpy(local + lane * size, warp->local + lane * old, old);
    warp->local = local;
    warp->local_bytes = (uint32_t)size;
    return true;
}

static bool check_depth(Warp *warp, const Op *call, Lanes lanes, uint32_t depth) {
    size_t limit = warp->grid->machine->stack_bytes / SMALLEST_FRAME_BYTES;
    if (limit < CPU_MAX_CALL_DEPTH) limit = CPU_MAX_CALL_DEPTH;
    if (depth <= limit) return true;
    warp_fault(warp, call, first_lane(lanes), STATUS_ILLEGAL_ADDRESS,
               "stack overflow: calls are limited to a depth of %zu", limit);
    return false;
}

Frame *call_enter(Warp *warp, const Op *call, const Routine *routine, Lanes lanes,
                  uint64_t local_start) {
    uint32_t depth = warp->frame ? warp->frame->depth + 1 : 0;
    local_start = round_up(local_start ? local_start : STACK_MARGIN, routine->local_alignment);
    if (!check_depth(warp, call, lanes, depth) ||
        (routine->local_bytes &&
         !reserve_stack(warp, call, lanes, local_start + routine->local_bytes)))
        return NULL;
    Frame **spare = &warp->grid->spare_frames[routine->index];
    Frame *frame =
        *spare ? *spare : grid_allocate(warp->grid, sizeof *frame + routine->register_bytes);
    if (!frame) return NULL;
    *spare = frame->caller;
    *frame = (Frame){warp->frame, routine, call, lanes, depth, (uint32_t)local_start};
    return frame;
}

/* The last lane to leave makes the frame a spare. Returns the caller's. */
static Frame *leave(Warp *warp, Frame *frame, Lanes lanes) {
    Frame *caller = frame->caller, **spare = &warp->grid->spare_frames[frame->routine->index];
    frame->lanes &= ~lanes;
    if (!frame->lanes) {
        frame->caller = *spare;
        *spare = frame;
    }
    return caller;
}

static uint64_t greatest_in(const Warp *warp, Slot slot, Lanes lanes) {
    uint64_t greatest = 0;
    EACH_BIT(lane, lanes)
        if (warp_get(warp, slot, lane) > greatest) greatest = warp_get(warp, slot, lane);
    return greatest;
}

/* Parks `lanes` inside the routine. The op's second input, if any, is the top of the stack. */
static bool start_call(Warp *warp, const Op *op, const Routine *routine, Lanes lanes) {
    const Frame *caller = warp->frame;
    uint64_t top = op->inputs > 1 ? greatest_in(warp, op->slots[1], lanes)
                                  : (uint64_t)caller->local_start + caller->routine->local_bytes;
    Frame *frame = call_enter(warp, op, routine, lanes, top);
    if (!frame) return false;
    bool yields = warp_spend(warp, (int64_t)routine->ops.count);
    warp_park(warp, (Strand){routine->ops.items, frame, lanes,
                             .state = yields ? STRAND_YIELDED : STRAND_READY});
    return true;
}

static const Op *run_call(Warp *warp, const Op *op, Lanes lanes) {
    warp_divert(warp, op, lanes);
    start_call(warp, op, op->callee, lanes);
    return NULL;
}

static const Routine *routine_at(const DecodedKernel *program, Address address) {
    uint64_t index = (address - CODE_START) / CODE_STEP;
    const Routine *routine = index < program->function_count ? program->by_function[index] : NULL;
    if (!routine || routine->address != address) {
        routine = NULL;
        VEC_EACH(placed, &program->routines)
            if (address && placed->address == address) routine = placed;
    }
    return routine && !routine->function->is_kernel ? routine : NULL;
}

/* Calls the function of the first lane. Lanes with other pointers run this op again. */
static const Op *run_indirect_call(Warp *warp, const Op *op, Lanes lanes) {
    Address target = warp_get(warp, op->slots[0], first_lane(lanes));
    const Routine *routine = routine_at(warp->grid->program, target);
    if (!routine)
        return warp_fault(warp, op, first_lane(lanes), STATUS_INVALID_PC,
                          "call through 0x%llx, which is no function's address",
                          (unsigned long long)target);
    Lanes others = 0;
    EACH_BIT(lane, lanes) others |= (Lanes)(warp_get(warp, op->slots[0], lane) != target) << lane;
    warp_park(warp, (Strand){op, warp->frame, others, .state = STRAND_READY});
    warp->active &= ~others;
    lanes &= ~others;
    if (routine->builtin) {
        if (routine->builtin(warp, op, lanes)) warp_divert(warp, op, 0);
        return NULL;
    }
    warp_divert(warp, op, lanes);
    start_call(warp, op, routine, lanes);
    return NULL;
}

static const Op *run_return(Warp *warp, const Op *op, Lanes lanes) {
    const Op *call = warp->frame->call;
    warp_divert(warp, op, lanes);
    warp_park(warp,
              (Strand){call + 1, leave(warp, warp->frame, lanes), lanes, .state = STRAND_READY});
    return NULL;
}

const Op *call_exit(Warp *warp, const Op *op, Lanes lanes) {
    warp_divert(warp, op, lanes);
    warp->live &= ~lanes;
    for (Frame *frame = warp->frame; frame;) frame = leave(warp, frame, lanes);
    return NULL;
}

/* One side of a call: which way its values go, and the next transfer row. */
typedef struct {
    Decoder *decoder;
    bool sending;
    uint32_t row;
} Transfer;

static Slot next_row(Transfer *transfer) {
    DecodedKernel *program = transfer->decoder->program;
    if (transfer->row > CUDA_MAX_ARGUMENT_BYTES / 8)
        decode_unsupported(transfer->decoder, "calls with more than %d bytes of arguments",
                           CUDA_MAX_ARGUMENT_BYTES);
    if (transfer->row == program->transfer_rows) program->transfer_rows++;
    return slot_make(BANK_WARP, ROW_64,
                     offsetof(WarpValues, transfer) + transfer->row++ * row_bytes(ROW_64));
}

static void transfer_slot(Transfer *transfer, Slot slot) {
    Decoder *decoder = transfer->decoder;
    Slot row = next_row(transfer);
    if (slot_kind(slot) == ROW_PREDICATE)
        decode_unsupported(decoder, "predicates as arguments or results");
    else if (transfer->sending)
        move_resize(decoder, row, slot, slot_kind(slot) == ROW_64 ? PTX_B64 : PTX_B32);
    else
        move_resize(decoder, slot, row, PTX_B64);
}

static void transfer_register(Transfer *transfer, const PtxVariable *variable, uint32_t number) {
    for (int half = 0; half <= (variable->type == PTX_B128); half++)
        transfer_slot(transfer, operand_register(transfer->decoder, variable, number, half));
}

static void transfer_variable(Transfer *transfer, const PtxVariable *variable) {
    Decoder *decoder = transfer->decoder;
    if (variable->space == PTX_REG) {
        for (uint32_t part = 0; part < variable->vector; part++)
            transfer_register(transfer, variable, variable->first_register + part);
    } else if (variable_home(decoder, variable)->slot) {
        transfer_slot(transfer, variable_home(decoder, variable)->slot);
    } else {
        Place place = variable_place(decoder, variable);
        for (size_t done = 0; done < variable->size && !decoder->failed;
             done += 8, place.offset += 8) {
            Slot row = next_row(transfer);
            (transfer->sending ? load_emit_read : load_emit_write)(decoder, place, 8, &row, 1);
        }
    }
}

static void transfer_operand(Transfer *transfer, const PtxOperand *operand) {
    Decoder *decoder = transfer->decoder;
    if (operand->kind == PTX_REGISTER)
        transfer_register(transfer, operand->variable, operand->reg);
    else if (operand->kind == PTX_VARIABLE && operand->variable->space == PTX_PARAM)
        transfer_variable(transfer, operand->variable);
    else if (operand->kind == PTX_VECTOR || operand->kind == PTX_GROUP)
        VEC_EACH(part, &operand->parts) transfer_operand(transfer, part);
    else
        transfer_slot(transfer, (transfer->sending ? operand_read : operand_write)(decoder, operand,
                                                                                   PTX_B64));
}

static const Op *run_stack_start(Warp *warp, const Op *op, Lanes lanes) {
    (void)lanes; /* the frame is new */
    uint32_t *row = warp_row(warp, op->slots[0]),
             start = warp->frame->local_start + (uint32_t)op->offset;
    EACH_LANE(lane) row[lane] = start;
    return op + 1;
}

void call_emit_prologue(Decoder *decoder) {
    const Routine *routine = decoder->routine;
    if (decoder->stack_start) EMIT(decoder, run_stack_start, 1, decoder->stack_start);
    if (decoder->stack_top)
        EMIT(decoder, run_stack_start, 1, decoder->stack_top)->offset = routine->local_bytes;
    if (routine->function->is_kernel) return;
    Transfer transfer = {decoder, .sending = false};
    VEC_EACH(parameter, &routine->function->parameters) transfer_variable(&transfer, *parameter);
}

static void decode_exit(Decoder *decoder) {
    emit_op(decoder, call_exit, 0, NULL, 0)->flow = FLOW_END;
}

void call_emit_return(Decoder *decoder) {
    const PtxFunction *function = decoder->routine->function;
    if (function->is_kernel) return decode_exit(decoder);
    Transfer transfer = {decoder, .sending = true};
    VEC_EACH(result, &function->results) transfer_variable(&transfer, *result);
    emit_op(decoder, run_return, 0, NULL, 0)->flow = FLOW_END;
}

static void emit_call(Decoder *decoder, const PtxOperand *target) {
    Slot slots[] = {operand_read(decoder, target, PTX_U64), decoder->stack_top};
    size_t count = decoder->stack_top ? 2 : 1;
    if (target->kind != PTX_FUNCTION) {
        emit_op(decoder, run_indirect_call, 0, slots, count)->role = OP_CALL;
        return;
    }
    const Routine *callee = decoder->program->by_function[target->function->index];
    if (!callee || callee->function->is_kernel)
        return decode_unsupported(
            decoder, "calls to '%.200s', which is not a device function of this module",
            target->function->name);
    Op *op = emit_op(decoder, callee->builtin ? callee->builtin : run_call, 0, slots, count);
    op->callee = callee;
    op->role = OP_CALL;
}

/* call := [(results),] target [, (arguments)] [, prototype] */
static void decode_call(Decoder *decoder) {
    const PtxOperand *first = operand_at(decoder, 0),
                     *end = first + decoder->statement->operands.count;
    const PtxOperand *target = first + (first->kind == PTX_GROUP);
    if (target == end) return decode_invalid(decoder, "a call needs a function");
    if (target + 1 < end && target[1].kind == PTX_GROUP)
        transfer_operand(&(Transfer){decoder, .sending = true}, &target[1]);
    emit_call(decoder, target);
    if (target != first) transfer_operand(&(Transfer){decoder, .sending = false}, first);
}

/* Outputs: the block and the new top. Inputs: the old top and the size. */
static const Op *run_alloca(Warp *warp, const Op *op, Lanes lanes) {
    EACH_BIT(lane, lanes) {
        uint64_t start = round_up(warp_get(warp, op->slots[2], lane), op->offset);
        uint64_t size = warp_get(warp, op->slots[3], lane);
        uint64_t end = start + (size < UINT32_MAX ? size : UINT32_MAX);
        if (!reserve_stack(warp, op, 1u << lane, end)) return NULL;
        warp_set(warp, op->slots[0], lane, start);
        warp_set(warp, op->slots[1], lane, end);
    }
    return op + 1;
}

static void decode_alloca(Decoder *decoder) {
    PtxType type = decoder->base.type;
    const PtxOperand *stated =
        decoder->statement->operands.count > 2 ? operand_at(decoder, 2) : NULL;
    int64_t alignment = stated ? stated->value : 8;
    if (stated && (stated->kind != PTX_INTEGER || alignment < 1 || alignment > CPU_MAX_LOCAL_BYTES))
        decode_invalid(decoder, "expected an alignment");
    Slot size = operand_read(decoder, operand_at(decoder, 1), type);
    Slot block = operand_write(decoder, operand_at(decoder, 0), type);
    EMIT(decoder, run_alloca, 2, block, decoder->stack_top, decoder->stack_top, size)->offset =
        (uint64_t)alignment;
}

static void decode_stacksave(Decoder *decoder) {
    Slot saved = operand_write(decoder, operand_at(decoder, 0), decoder->base.type);
    move_resize(decoder, saved, decoder->stack_top, PTX_U32);
}

static void decode_stackrestore(Decoder *decoder) {
    Slot saved = operand_read(decoder, operand_at(decoder, 0), decoder->base.type);
    move_resize(decoder, decoder->stack_top, saved, decoder->base.type);
}

const Form call_forms[] = {
    {"ret", 0, "", NULL, "uni", .decode = call_emit_return},
    {"exit", 0, "", .decode = decode_exit},
    {"call", 0, ".???", NULL, "uni", .decode = decode_call},
    {"alloca", T(U32) | T(U64), "..?", .decode = decode_alloca},
    {"stacksave", T(U32) | T(U64), ".", .decode = decode_stacksave},
    {"stackrestore", T(U32) | T(U64), ".", .decode = decode_stackrestore},
    {0},
};
