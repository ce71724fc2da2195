/* What each instruction does with the bytes of its operands: which it only moves, and where to, and
 * which it uses. taints.c follows unwritten bytes along these moves. */
#include "rewrite/analysis.h"

enum { MAX_MOVES = 16, MAX_GUESS_DEPTH = 4, MAX_GUESS_USES = 4, ALL_BYTES = 0xff };
#define WHOLE CHECK_BYTE_MAP(0, 0, 8)

/* The moves of the step that is being read. */
typedef struct {
    Function *function;
    Step *step;
    const PtxOperand *operands;
    Move moves[MAX_MOVES];
    size_t count;
} Reader;

static const Holder use = {.kind = HOLDER_USE};

static Holder holder_of(const PtxOperand *operand) {
    return operand->kind == PTX_REGISTER ? (Holder){HOLDER_REGISTER, operand->reg} : (Holder){0};
}

/* Of several moves into one register, the later ones add to what the first has put there. */
static void add_move(Reader *reader, Move move) {
    const Move *last = reader->count ? &reader->moves[reader->count - 1] : NULL;
    if (last && move.to.kind == HOLDER_REGISTER && last->to.kind == HOLDER_REGISTER &&
        last->to.index == move.to.index)
        move.kept = ALL_BYTES;
    if (reader->count < MAX_MOVES) reader->moves[reader->count++] = move;
}

static void move_to_result(Reader *reader, const PtxOperand *from, uint32_t map) {
    add_move(reader, (Move){holder_of(reader->operands), holder_of(from), .map = map});
}

static void add_use(Reader *reader, const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER)
        add_move(reader, (Move){use, holder_of(operand), .map = WHOLE});
}

static void use_inputs(Reader *reader) {
    const PtxStatement *statement = reader->step->statement;
    for (size_t i = ptx_has_result(statement); i < statement->operands.count; i++) {
        add_use(reader, &reader->operands[i]);
        if (ptx_has_parts(&reader->operands[i]))
            VEC_EACH(part, &reader->operands[i].parts) add_use(reader, part);
    }
}

/* Where the bytes at `offset` of a frame slot or a parameter are held: in which word of what. */
static Holder word_at(const Reader *reader, uint64_t offset) {
    const Step *step = reader->step;
    if (step->access->space != PTX_PARAM) return (Holder){HOLDER_FRAME, (uint32_t)(offset / 8)};
    bool reads = step->access->facts.mode == CHECK_READ;
    if (step->call && !reads && calls_is_system(reader->function, step->call)) return use;
    uint64_t word = calls_words_before(reader->function, step) + offset / 8;
    if (word >= CHECK_TAINTED_WORDS) return (Holder){0};
    return (Holder){reads == !step->call ? HOLDER_ARGUMENT : HOLDER_RESULT, (uint32_t)word};
}

static void read_access(Reader *reader) {
    const Access *access = reader->step->access;
    bool is_checked = reader->step->role == ROLE_ACCESS;
    uint32_t size = access->facts.element_size < 8 ? access->facts.element_size : 8;
    if (is_checked) add_use(reader, access->base);
    for (uint32_t piece = 0; piece * size < access->facts.size; piece++) {
        uint64_t offset = (uint64_t)access->offset + (uint64_t)piece * size;
        uint32_t at = is_checked ? 0 : offset % 8;
        Holder reg =
            access->facts.element_size == size ? holder_of(&access->elements[piece]) : (Holder){0};
        Holder place = is_checked ? (Holder){HOLDER_MEMORY, piece} : word_at(reader, offset);
        if (is_checked && piece >= CHECK_MAX_ELEMENTS) return;
        uint8_t kept = is_checked ? 0 : (uint8_t) ~(((1u << size) - 1) << at);
        if (access->facts.mode == CHECK_READ)
            add_move(reader, (Move){reg, place, .map = CHECK_BYTE_MAP(0, at, size)});
        else
            add_move(reader, (Move){place, reg, CHECK_BYTE_MAP(at, 0, size), .kept = kept});
    }
}

/* mov also packs a vector into one register, and unpacks it. */
static bool read_mov(Reader *reader) {
    const PtxOperand *to = &reader->operands[0], *from = &reader->operands[1];
    const PtxOperand *vector = ptx_has_parts(to) ? to : from, *whole = vector == to ? from : to;
    if (!ptx_has_parts(vector)) {
        move_to_result(reader, from, WHOLE);
        return true;
    }
    uint32_t count = (uint32_t)vector->parts.count;
    if (!count || registers_size(whole) > 8) return false;
    for (uint32_t i = 0, size = registers_size(whole) / count; i < count; i++) {
        const PtxOperand *part = &vector->parts.items[i];
        if (vector == from)
            move_to_result(reader, part, CHECK_BYTE_MAP(i * size, 0, size));
        else
            add_move(reader, (Move){holder_of(part), holder_of(from),
                                    .map = CHECK_BYTE_MAP(0, i * size, size)});
    }
    return true;
}

static bool read_conversion(Reader *reader) {
    uint32_t size = 8;
    VEC_EACH(modifier, &reader->step->statement->modifiers) {
        PtxType type = ptx_type_named(*modifier);
        if (type == PTX_NO_TYPE || ptx_type_is_float(type)) return false;
        if (ptx_type_size(type) < size) size = (uint32_t)ptx_type_size(type);
    }
    move_to_result(reader, &reader->operands[1], CHECK_BYTE_MAP(0, 0, size));
    return true;
}

static bool read_constant(const Reader *reader, size_t index, uint64_t *value) {
    return index < reader->step->statement->operands.count &&
           registers_constant(reader->function, &reader->operands[index], value);
}

/* A constant number of bits that makes whole bytes, no more than the result has. */
static bool read_bytes(const Reader *reader, size_t index, uint32_t *bytes) {
    uint64_t bits;
    if (!read_constant(reader, index, &bits) || bits % 8 ||
        bits / 8 >= registers_size(reader->operands))
        return false;
    *bytes = (uint32_t)(bits / 8);
    return true;
}

static bool read_permutation(Reader *reader) {
    uint64_t selector;
    if (reader->step->statement->modifiers.count != 1 || !read_constant(reader, 3, &selector))
        return false;
    uint32_t maps[2] = {0};
    for (uint32_t byte = 0; byte < 4; byte++, selector >>= 4)
        maps[selector >> 2 & 1] |= CHECK_BYTE_MAP(byte, selector & 3, 1);
    move_to_result(reader, &reader->operands[1], maps[0]);
    move_to_result(reader, &reader->operands[2], maps[1]);
    return true;
}

static bool read_mask(Reader *reader) {
    uint64_t mask;
    if (!read_constant(reader, 2, &mask)) return false;
    uint32_t map = 0;
    for (uint32_t byte = 0; byte < 8; byte++, mask >>= 8)
        if (mask & 0xff) map |= CHECK_BYTE_MAP(byte, byte, 1);
    move_to_result(reader, &reader->operands[1], map);
    return true;
}

/* The ways in which a compiler takes small fields out of a word, and puts them together. */
static bool read_rearrangement(Reader *reader) {
    const PtxStatement *statement = reader->step->statement;
    const PtxOperand *a = &reader->operands[1];
    uint32_t size = registers_size(reader->operands), at, count;
    if (statement->operands.count < 2 || size > 8) return false;
    switch (statement->opcode) {
    case PTX_OP_MOV: return read_mov(reader);
    case PTX_OP_CVT: return read_conversion(reader);
    case PTX_OP_PRMT: return read_permutation(reader);
    case PTX_OP_AND: return read_mask(reader);
    case PTX_OP_OR:
        if (statement->operands.count != 3) return false;
        move_to_result(reader, a, WHOLE);
        move_to_result(reader, a + 1, WHOLE);
        return true;
    case PTX_OP_SHL:
    case PTX_OP_SHR:
        if (!read_bytes(reader, 2, &at)) return false;
        move_to_result(reader, a,
                       statement->opcode == PTX_OP_SHL ? CHECK_BYTE_MAP(at, 0, size - at)
                                                       : CHECK_BYTE_MAP(0, at, size - at));
        return true;
    case PTX_OP_BFE:
        if (!read_bytes(reader, 2, &at) || !read_bytes(reader, 3, &count)) return false;
        move_to_result(reader, a, CHECK_BYTE_MAP(0, at, count));
        return true;
    case PTX_OP_BFI:
        if (!read_bytes(reader, 3, &at) || !read_bytes(reader, 4, &count)) return false;
        move_to_result(reader, a, CHECK_BYTE_MAP(at, 0, count));
        move_to_result(reader, a + 1, WHOLE & ~CHECK_BYTE_MAP(at, at, count));
        return true;
    default: return false;
    }
}

static bool is_selection(const PtxStatement *statement) {
    return statement->opcode == PTX_OP_SELP && statement->operands.count == 4 &&
           statement->operands.items[3].kind == PTX_REGISTER;
}

/* What is left of && or || when its branch has been optimised away. */
static bool is_logic(const PtxStatement *statement) {
    return (statement->opcode == PTX_OP_AND || statement->opcode == PTX_OP_OR) &&
           statement->operands.count == 3 && ptx_has_modifier(statement, "pred");
}

/* Whether a step may have been done ahead of the condition that asks for it: all that becomes of
 * its result is to be chosen or discarded. */
static bool is_guess(const Function *function, const Step *step, int depth) {
    if (step->role != ROLE_PURE || step->access || step->definitions.count != 1 ||
        step->statement->guard || depth == MAX_GUESS_DEPTH)
        return false;
    uint32_t result = step->definitions.items->reg;
    int uses = 0;
    EACH_LINK(link, function->registers[result].uses) {
        const Step *user = link->item;
        const PtxStatement *statement = user->statement;
        if (++uses > MAX_GUESS_USES || statement->guard) return false;
        if (is_selection(statement) ? statement->operands.items[3].reg == result
                                    : !is_logic(statement) && !is_guess(function, user, depth + 1))
            return false;
    }
    return uses && !function->registers[result].definitions->next;
}

static bool holds_guess(const Function *function, Holder holder) {
    return holder.kind == HOLDER_REGISTER && function->registers[holder.index].is_guess;
}

/* Bytes that are chosen move on. A guess that is chosen has been computed with after all. */
static void read_selection(Reader *reader) {
    for (size_t i = 1; i <= 2; i++) {
        Holder from = holder_of(&reader->operands[i]);
        Holder to = holds_guess(reader->function, from) ? use : holder_of(reader->operands);
        add_move(reader, (Move){to, from, WHOLE, 0, &reader->operands[3], i == 1});
    }
}

/* Each side matters only if the other does not settle the answer. */
static void read_logic(Reader *reader) {
    for (size_t i = 1; i <= 2; i++) {
        const PtxOperand *other = &reader->operands[3 - i];
        add_move(reader, (Move){use, holder_of(&reader->operands[i]), WHOLE, 0,
                                other->kind == PTX_REGISTER ? other : NULL,
                                reader->step->statement->opcode == PTX_OP_AND});
    }
}

static void read_computation(Reader *reader) {
    Function *function = reader->function;
    const Step *step = reader->step;
    if (is_selection(step->statement)) return read_selection(reader);
    if (is_logic(step->statement)) return read_logic(reader);
    if (read_rearrangement(reader)) {
        for (const Move *move = reader->moves; move < reader->moves + reader->count; move++)
            if (move->to.kind == HOLDER_REGISTER && holds_guess(function, move->from))
                function->registers[move->to.index].is_guess = true;
        return;
    }
    if (!is_guess(function, step, 0)) return use_inputs(reader);
    function->registers[step->definitions.items->reg].is_guess = true;
    for (size_t i = 1; i < step->statement->operands.count; i++)
        move_to_result(reader, &reader->operands[i], WHOLE);
}

/* CUB shuffles a struct word by word, padding and all, so there a shuffle is no use. */
static void read_step(Reader *reader) {
    const Step *step = reader->step;
    if (step->access && step->access->kind == ACCESS_PLAIN &&
        step->access->facts.mode != CHECK_ATOMIC)
        return read_access(reader);
    if (step->role == ROLE_PURE && step->definitions.count) return read_computation(reader);
    if (step->statement->opcode != PTX_OP_SHFL || !libraries_shuffles(reader->function, step))
        use_inputs(reader);
}

void moves_read(Function *function) {
    VEC_EACH(step, &function->steps) {
        if (step->role == ROLE_NONE || step->statement->kind != PTX_INSTRUCTION) continue;
        Reader reader = {function, step, .operands = step->statement->operands.items};
        read_step(&reader);
        step->moves.count = reader.count;
        step->moves.items = rewriter_new(function->rewriter, reader.count, sizeof(Move));
        memcpy(step->moves.items, reader.moves, reader.count * sizeof(Move));
    }
}
