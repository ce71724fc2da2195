/* Which bytes of an op's inputs flow into which bytes of its result.
 *
 * In arithmetic, all flow into all, whatever their values: a factor is an input even if the other
 * is 0. But kernels also pack small values into words and take them out again, with shifts, masks
 * and permutations. For those ops, each labelled byte is flipped in turn and the op is tried again,
 * which shows where that byte goes. */
#include "cpu/decoder.h"
#include "cpu/labels.h"
#include "cpu/real.h"

enum { MAX_INPUTS = 4 };

typedef struct {
    Warp *warp;
    const Op *op;
    unsigned input_count;
    const LabelRow *inputs[OP_MAX_SLOTS];
    LabelRow result;
} Mixing;

static unsigned lane_bytes(Slot slot) {
    return (unsigned)(row_bytes(slot_kind(slot)) / WARP_SIZE);
}

/* All the ops of such an instruction only move bits, or choose between values. */
static bool moves_bits(const Op *op) {
    switch (op->statement->opcode) {
    case PTX_OP_CVT:
        return type_in(op->type, T_INTEGER) && type_in(op->source_type, T_INTEGER) && !op->saturate;
    case PTX_OP_MOV:
    case PTX_OP_SELP:
    case PTX_OP_SLCT:
    case PTX_OP_SHL:
    case PTX_OP_SHR:
    case PTX_OP_SHF:
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR:
    case PTX_OP_NOT:
    case PTX_OP_LOP3:
    case PTX_OP_PRMT:
    case PTX_OP_BFE:
    case PTX_OP_BFI:
    case PTX_OP_BREV:
    case PTX_OP_SZEXT:
    case PTX_OP_LD:
    case PTX_OP_ST:
    case PTX_OP_CALL:
    case PTX_OP_RET: return true;
    default: return move_only_resizes(op);
    }
}

typedef struct {
    _Alignas(ROW_ALIGNMENT) uint64_t values[WARP_SIZE];
} Row;

/* Computes the op into `result`, with `changed` in place of one input. */
static void try_op(const Mixing *mixing, Lanes lanes, unsigned input, const void *changed,
                   Row *result) {
    const Op *op = mixing->op;
    const void *rows[MAX_INPUTS];
    for (unsigned index = 0; index < MAX_INPUTS; index++)
        rows[index] = index == input ? changed : warp_row(mixing->warp, op->slots[1 + index]);
    if (op->role != OP_SCALAR) return op->rows(result, rows[0], rows[1], rows[2]);
    EACH_BIT(lane, lanes) {
        uint64_t in[MAX_INPUTS] = {0};
        for (unsigned index = 0; index < op->inputs; index++)
            in[index] = row_get(rows[index], slot_kind(op->slots[1 + index]), lane);
        row_set(result, slot_kind(op->slots[0]), lane,
                op->scalar(&(Scalars){in[0], in[1], in[2], in[3], op}));
    }
}

static void add_label(Mixing *mixing, unsigned lane, unsigned byte, Label label) {
    Label *known = &mixing->result.of[lane][byte];
    *known = labels_join(mixing->warp, *known, label);
}

static void probe_input(Mixing *mixing, Lanes lanes, unsigned input) {
    Slot slot = mixing->op->slots[1 + input];
    const void *own = warp_row(mixing->warp, slot);
    unsigned size = lane_bytes(slot), result_size = lane_bytes(mixing->op->slots[0]);
    Row usual, flipped, tried;
    try_op(mixing, lanes, input, own, &usual);
    for (unsigned byte = 0; byte < size; byte++) {
        memcpy(&flipped, own, row_bytes(slot_kind(slot)));
        EACH_BIT(lane, lanes) ((uint8_t *)&flipped)[lane * size + byte] ^= 0xff;
        try_op(mixing, lanes, input, &flipped, &tried);
        EACH_BIT(lane, lanes)
            for (unsigned to = 0, at = lane * result_size; to < result_size; to++, at++)
                if (((uint8_t *)&tried)[at] != ((uint8_t *)&usual)[at])
                    add_label(mixing, lane, to, mixing->inputs[input]->of[lane][byte]);
    }
}

/* Where two labelled bytes meet, neither is a mere mask, though it may hide the other. */
static void mix_logic(Mixing *mixing, unsigned lane) {
    for (unsigned byte = 0; byte < lane_bytes(mixing->op->slots[0]); byte++) {
        Label all = 0;
        unsigned count = 0;
        for (unsigned input = 0; input < mixing->input_count; input++)
            count += labels_in(mixing->inputs[input], lane)[byte] != 0;
        for (unsigned input = 0; count > 1 && input < mixing->input_count; input++)
            all = labels_join(mixing->warp, all, labels_in(mixing->inputs[input], lane)[byte]);
        if (all) mixing->result.of[lane][byte] = all;
    }
}

/* How many inputs hold the bits. The rest say where they go, and so flow into all of the result. */
static unsigned moved_inputs(PtxOpcode opcode) {
    switch (opcode) {
    case PTX_OP_SHL:
    case PTX_OP_SHR:
    case PTX_OP_BFE:
    case PTX_OP_SZEXT: return 1;
    case PTX_OP_SHF:
    case PTX_OP_BFI:
    case PTX_OP_PRMT: return 2;
    default: return MAX_INPUTS;
    }
}

static void add_to_all(Mixing *mixing, unsigned lane, const Label *labels) {
    Label all = labels_join_all(mixing->warp, 0, labels, sizeof(uint32_t));
    for (unsigned byte = 0; byte < lane_bytes(mixing->op->slots[0]); byte++)
        add_label(mixing, lane, byte, all);
}

static void mix_bits(Mixing *mixing, Lanes lanes) {
    PtxOpcode opcode = mixing->op->statement->opcode;
    for (unsigned input = 0; input < mixing->input_count; input++) {
        const LabelRow *row = mixing->inputs[input];
        if (input >= moved_inputs(opcode))
            EACH_BIT(lane, row->lanes & lanes) add_to_all(mixing, lane, row->of[lane]);
        else if (row->lanes & lanes)
            probe_input(mixing, row->lanes & lanes, input);
    }
    if (opcode == PTX_OP_AND || opcode == PTX_OP_OR || opcode == PTX_OP_LOP3)
        EACH_BIT(lane, lanes) mix_logic(mixing, lane);
}

/* A compiler leaves out a mask where it only keeps the low bytes of such a result. */
static bool only_carries_upward(const Op *op) {
    PtxOpcode opcode = op->statement->opcode;
    if (!type_in(op->type, T_INTEGER) || op->saturate) return false;
    return opcode == PTX_OP_ADD || opcode == PTX_OP_SUB || opcode == PTX_OP_NEG ||
           ((opcode == PTX_OP_MUL || opcode == PTX_OP_MAD) &&
            ptx_has_modifier(op->statement, "lo"));
}

static void mix_upward(Mixing *mixing, unsigned lane) {
    Label all = 0;
    for (unsigned byte = 0; byte < lane_bytes(mixing->op->slots[0]); byte++) {
        Label column = 0;
        for (unsigned input = 0; input < mixing->input_count; input++) {
            const Label *labels = labels_in(mixing->inputs[input], lane);
            if (!byte || labels[byte] != labels[byte - 1])
                column = labels_join(mixing->warp, column, labels[byte]);
        }
        mixing->result.of[lane][byte] = all = labels_join(mixing->warp, all, column);
    }
}

/* The two halves of an f16x2 are computed apart. A conversion gives each an input of its own, the
 * upper one first. Above a type of less than 32 bits, a row's bytes mean nothing. */
static void mix_arithmetic(Mixing *mixing, unsigned lane) {
    const Op *op = mixing->op;
    unsigned parts = real_element(op->type) != op->type ? 2 : 1;
    size_t type_size = ptx_type_size(op->source_type ? op->source_type : op->type);
    size_t part_size = lane_bytes(op->slots[0]) / parts;
    bool converts_pair = parts == 2 && op->statement->opcode == PTX_OP_CVT;
    for (size_t part = 0; part < parts; part++) {
        Label all = 0;
        for (unsigned input = 0; input < mixing->input_count; input++) {
            const Label *labels = labels_in(mixing->inputs[input], lane);
            size_t size = lane_bytes(op->slots[op->outputs + input]);
            if (type_size && type_size < sizeof(uint32_t)) size = type_size;
            if (parts == 2 && !converts_pair)
                all = labels_join_all(mixing->warp, all, labels + part * part_size, part_size);
            else if (!converts_pair || input != part)
                all = labels_join_all(mixing->warp, all, labels, size);
        }
        for (size_t byte = 0; byte < part_size; byte++)
            mixing->result.of[lane][part * part_size + byte] = all;
    }
}

void labels_compute(Warp *warp, const Op *op, Lanes lanes) {
    Mixing mixing = {warp, .op = op, .input_count = op->inputs};
    Lanes labelled = 0;
    for (unsigned input = 0; input < mixing.input_count; input++) {
        Slot slot = op->slots[op->outputs + input];
        mixing.inputs[input] = labels_find(labels_of_slot(warp, slot));
        if (slot_kind(slot) == ROW_PREDICATE) mixing.inputs[input] = &labels_none;
        labelled |= mixing.inputs[input]->lanes & lanes;
    }
    if (slot_kind(op->slots[0]) == ROW_PREDICATE) labelled = 0;
    bool can_be_tried = op->role == OP_SCALAR || !frame_note(warp->frame, op)->run;
    if (labelled && can_be_tried && moves_bits(op))
        mix_bits(&mixing, labelled);
    else if (labelled && only_carries_upward(op))
        EACH_BIT(lane, labelled) mix_upward(&mixing, lane);
    else
        EACH_BIT(lane, labelled) mix_arithmetic(&mixing, lane);
    for (unsigned output = 0; output < op->outputs; output++) {
        labels_clear(labels_of_slot(warp, op->slots[output]), lanes);
        EACH_BIT(lane, labelled)
            labels_set(warp, op->slots[output], lane, mixing.result.of[lane], LABELS_OF_LANE);
    }
}
