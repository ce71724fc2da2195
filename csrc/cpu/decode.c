/* Decoding one function, statement by statement, and emitting its ops. */
#include <stdarg.h>
#include <stdio.h>

#include "cpu/decoder.h"
#include "cpu/machine.h"

static void fail(Decoder *decoder, ErrorKind kind, const char *format, va_list arguments) {
    if (decoder->failed) return;
    decoder->failed = true;
    char reason[512];
    vsnprintf(reason, sizeof reason, format, arguments);
    const char *lead = kind == ERROR_UNSUPPORTED ? "the CPU device does not support " : "";
    if (decoder->statement)
        ptx_error(decoder->error, kind, decoder->statement, "%s%s", lead, reason);
    else
        error_set(decoder->error, kind, "%s%s", lead, reason);
}

void decode_invalid(Decoder *decoder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail(decoder, ERROR_COMPILE, format, arguments);
    va_end(arguments);
}

void decode_unsupported(Decoder *decoder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail(decoder, ERROR_UNSUPPORTED, format, arguments);
    va_end(arguments);
}

void *decode_allocate(Decoder *decoder, size_t count, size_t size) {
    void *memory = arena_alloc(&decoder->arena, count, size);
    decode_check_memory(decoder, memory);
    return memory;
}

Op *emit_op(Decoder *decoder, Handler *run, unsigned outputs, const Slot *slots, size_t count) {
    Op op = decoder->base;
    op.run = run;
    op.outputs = (uint8_t)outputs;
    op.inputs = (uint8_t)(count - outputs);
    for (size_t index = 0; index < count; index++) op.slots[index] = slots[index];
    if (++decoder->op_count > CPU_MAX_OPS)
        decode_unsupported(decoder, "kernels of more than %d operations", CPU_MAX_OPS);
    if (decoder->failed || !decode_check_memory(decoder, VEC_PUSH(&decoder->routine->ops, op))) {
        decoder->discarded = op;
        return &decoder->discarded;
    }
    return &decoder->routine->ops.items[decoder->routine->ops.count - 1];
}

static void widen_row(uint64_t *values, const void *row, RowKind kind) {
    if (kind == ROW_64)
        memcpy(values, row, row_bytes(kind));
    else if (kind == ROW_32)
        EACH_LANE(lane) values[lane] = LANE_OF(const uint32_t, row);
    else
        EACH_LANE(lane) values[lane] = row_get(row, kind, lane);
}

static const Op *run_scalar(Warp *warp, const Op *op, Lanes lanes) {
    static const uint64_t zeros[WARP_SIZE];
    uint64_t rows[4][WARP_SIZE];
    const uint64_t *in[4] = {zeros, zeros, zeros, zeros};
    for (unsigned index = 0; index < op->inputs; index++) {
        Slot slot = op->slots[1 + index];
        widen_row(rows[index], warp_row(warp, slot), slot_kind(slot));
        in[index] = rows[index];
    }
    void *result = warp_row(warp, op->slots[0]);
    RowKind kind = slot_kind(op->slots[0]);
    EACH_BIT(lane, lanes) {
        Scalars scalars = {in[0][lane], in[1][lane], in[2][lane], in[3][lane], op};
        row_set(result, kind, lane, op->scalar(&scalars));
    }
    return op + 1;
}

Op *emit_scalar(Decoder *decoder, ScalarFunction *scalar, const Slot *slots, size_t count) {
    Op *op = emit_op(decoder, run_scalar, 1, slots, count);
    op->scalar = scalar;
    op->role = OP_SCALAR;
    return op;
}

static void begin_statement(Decoder *decoder, const PtxStatement *statement) {
    decoder->statement = statement;
    decoder->base = (Op){.guard = SLOT_TRUE, .statement = statement};
    decoder->widening_count = 0;
}

/* Only an instruction with two results can change its guard before its last op. */
static void decode_guard(Decoder *decoder) {
    const PtxStatement *statement = decoder->statement;
    PtxOperand plain = *statement->guard;
    plain.negated = false;
    Slot guard = operand_read(decoder, &plain, PTX_PRED);
    if (statement->operands.count && statement->operands.items->kind == PTX_PAIR) {
        Slot copy = operand_temporary(decoder, ROW_PREDICATE);
        move_copy(decoder, copy, guard);
        guard = copy;
    }
    decoder->base.guard = guard;
    decoder->base.guard_flip = statement->guard->negated ? ALL_LANES : 0;
}

Op decode_narrow_guard(Decoder *decoder, Slot condition) {
    Op *base = &decoder->base, before = *base;
    base->guard = SLOT_TRUE;
    base->guard_flip = 0;
    Slot guard = before.guard;
    if (before.guard_flip) guard = form_apply(decoder, "not", PTX_PRED, guard, 0);
    base->guard =
        guard == SLOT_TRUE ? condition : form_apply(decoder, "and", PTX_PRED, guard, condition);
    return before;
}

static void decode_instruction(Decoder *decoder, const PtxStatement *statement) {
    begin_statement(decoder, statement);
    if (statement->guard) decode_guard(decoder);
    VEC_EACH(operand, &statement->operands)
        if (operand->kind == PTX_TEXT) decode_unsupported(decoder, "this form of operand");
    if (!form_match(decoder)) return;
    (decoder->form->decode ? decoder->form->decode : form_decode_plain)(decoder);
    for (unsigned index = 0; index < decoder->widening_count; index++) {
        const Widening *widening = &decoder->widenings[index];
        move_resize(decoder, widening->to, widening->from, widening->type);
    }
}

/* What the ops before and after a function's body are blamed on. */
static const PtxStatement *boundary(const PtxFunction *function, bool last) {
    static const PtxStatement empty = {.name = "", .span.start = ""};
    const PtxStatement *found = &empty;
    VEC_EACH(statement, &function->body)
        if (statement->kind == PTX_INSTRUCTION && (last || found == &empty)) found = statement;
    return found;
}

/* Stores the index of each statement's first op, and of the return that follows the last. */
static void decode_body(Decoder *decoder, uint32_t *starts) {
    const Routine *routine = decoder->routine;
    const PtxFunction *function = routine->function;
    begin_statement(decoder, boundary(function, false));
    variable_place_local(decoder);
    call_emit_prologue(decoder);
    for (size_t index = 0; index < function->body.count && !decoder->failed; index++) {
        starts[index] = (uint32_t)routine->ops.count;
        if (function->body.items[index].kind == PTX_INSTRUCTION)
            decode_instruction(decoder, &function->body.items[index]);
    }
    starts[function->body.count] = (uint32_t)routine->ops.count;
    begin_statement(decoder, boundary(function, true));
    call_emit_return(decoder);
}

/* A jump goes from naming a statement, to naming an op, to counting ops from its own. */
static void finish_routine(Decoder *decoder, const uint32_t *starts) {
    Routine *routine = decoder->routine;
    VEC_EACH(op, &routine->ops)
        if (op->flow == FLOW_JUMP) op->jump = (int32_t)starts[op->jump];
    simplify_routine(decoder);
    VEC_EACH(op, &routine->ops)
        if (op->flow == FLOW_JUMP) op->jump -= (int32_t)(op - routine->ops.items);
    if (!decoder->failed) registers_assign(decoder);
}

void decode_routine(Decoder *decoder, Routine *routine) {
    const PtxFunction *function = routine->function;
    uint32_t *starts = calloc(function->body.count + 1, sizeof *starts);
    decoder->routine = routine;
    decoder->registers = calloc(function->registers.count + 1, sizeof(Slot));
    decoder->carry = decoder->stack_start = decoder->stack_top = 0;
    decoder->temporaries.count = 0;
    operand_temporary(decoder, ROW_32); /* so that slot 0 means none */
    if (decode_check_memory(decoder, starts && decoder->registers)) decode_body(decoder, starts);
    if (!decoder->failed) finish_routine(decoder, starts);
    free(decoder->registers);
    free(decoder->is_read);
    decoder->is_read = NULL;
    free(starts);
}
