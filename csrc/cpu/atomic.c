/* atom and red. One lane runs at a time, lowest first, which makes them atomic within a
 * worker. Between the workers of a crew, the host's own atomics do. */
#include "cpu/crew.h"
#include "cpu/decoder.h"
#include "cpu/real.h"
#include "cpu/sums.h"
#include "ptx/independence.h"

#define UPDATES "add min max inc dec and or xor exch cas"
typedef enum { ADD, MIN, MAX, INC, DEC, AND, OR, XOR, EXCH, CAS } Operation;

static uint64_t add_halves(uint64_t a, uint64_t b) {
    return real_round(real_value(a, PTX_F16) + real_value(b, PTX_F16), PTX_F16, ROUND_NEAREST);
}

/* In global memory, and only there, an f32 sum flushes denormals. */
static uint64_t add_floats(uint64_t a, uint64_t b, bool flush) {
    if (flush) {
        a = real_flush(a, PTX_F32);
        b = real_flush(b, PTX_F32);
    }
    uint32_t sum = float_result(bits_float((uint32_t)a) + bits_float((uint32_t)b));
    return flush ? real_flush(sum, PTX_F32) : sum;
}

static ALWAYS_INLINE uint64_t add(const Op *op, bool in_shared, uint64_t a, uint64_t b) {
    switch (op->type) {
    case PTX_F16: return add_halves(a, b);
    case PTX_F16X2: return add_halves(a, b) | add_halves(a >> 16, b >> 16) << 16;
    case PTX_F32: return add_floats(a, b, !in_shared);
    case PTX_F64: return double_bits(bits_double(a) + bits_double(b));
    default: return a + b;
    }
}

static bool less(PtxType type, uint64_t a, uint64_t b) {
    return type_in(type, T_SIGNED) ? (int64_t)extend(a, type) < (int64_t)extend(b, type) : a < b;
}

static ALWAYS_INLINE uint64_t updated(const Op *op, bool in_shared, uint64_t old, uint64_t b,
                                      uint64_t c) {
    switch ((Operation)op->mode) {
    case ADD: return add(op, in_shared, old, b);
    case MIN: return less(op->type, b, old) ? b : old;
    case MAX: return less(op->type, old, b) ? b : old;
    case INC: return old >= b ? 0 : old + 1;
    case DEC: return old == 0 || old > b ? b : old - 1;
    case AND: return old & b;
    case OR: return old | b;
    case XOR: return old ^ b;
    case EXCH: return b;
    default: return old == b ? c : old;
    }
}

Update observed_update(const AccessEvent *event, unsigned lane, uint64_t old) {
    const Op *op = event->at.op;
    const Slot *operands = &op->slots[op->outputs + 1];
    uint64_t b = warp_get(event->at.running, operands[0], lane);
    uint64_t c = warp_get(event->at.running, operands[op->mode == CAS], lane);
    bool replaces = op->mode == EXCH || (op->mode == CAS && old == b);
    return (Update){updated(op, event->space == PTX_SHARED, old, b, c), !replaces,
                    replaces || op->mode != CAS};
}

static uint64_t fetch(const char *host, size_t size) {
    return size == 4   ? *(const uint32_t *)host
           : size == 8 ? *(const uint64_t *)host
                       : *(const uint16_t *)host;
}

static void put(char *host, size_t size, uint64_t value) {
    if (size == 4)
        *(uint32_t *)host = (uint32_t)value;
    else if (size == 8)
        *(uint64_t *)host = value;
    else
        *(uint16_t *)host = (uint16_t)value;
}

/* Gives the old value. What changes nothing stores nothing, and so leaves the line shared. */
#define DEFINE_UPDATE(name, Word)                                                                  \
    static uint64_t name(const Op *op, char *host, uint64_t b, uint64_t c) {                       \
        Word old = __atomic_load_n((Word *)host, __ATOMIC_RELAXED), value;                         \
        do value = (Word)updated(op, false, old, b, c);                                            \
        while (value != old && !__atomic_compare_exchange_n((Word *)host, &old, value, true,       \
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED));  \
        return old;                                                                                \
    }
DEFINE_UPDATE(update_16, uint16_t)
DEFINE_UPDATE(update_32, uint32_t)
DEFINE_UPDATE(update_64, uint64_t)

static uint64_t update_atomically(const Op *op, char *host, uint64_t b, uint64_t c) {
    return (op->size == 4 ? update_32 : op->size == 8 ? update_64 : update_16)(op, host, b, c);
}

/* Neighbouring lanes often name one word, and then make one update between them. */
static void reduce_in_company(Warp *warp, const Op *op, Lanes lanes, char *const *hosts) {
    const Address *bases = warp_row(warp, op->slots[op->outputs]);
    const void *row = warp_row(warp, op->slots[op->outputs + 1]);
    RowKind kind = slot_kind(op->slots[op->outputs + 1]);
    while (lanes) {
        unsigned lane = first_lane(lanes);
        uint64_t b = row_get(row, kind, lane);
        for (lanes &= lanes - 1; lanes && hosts[first_lane(lanes)] == hosts[lane];
             lanes &= lanes - 1)
            b = updated(op, false, b, row_get(row, kind, first_lane(lanes)), 0);
        if (op->mode == ADD)
            sums_add(warp->grid, bases[lane] + op->offset, hosts[lane], op->size, b);
        else
            update_atomically(op, hosts[lane], b, 0);
    }
}

/* For lanes that reach global memory, while other workers may too. False if the grid was stopped.
 */
__attribute__((noinline)) static bool update_in_company(Warp *warp, const Op *op, Lanes lanes,
                                                        char *const *hosts) {
    Grid *grid = warp->grid;
    if (grid->sums && !(op->is_reduction && op->mode == ADD)) sums_flush_reached(warp, op, lanes);
    if (op->is_reduction) {
        reduce_in_company(warp, op, lanes, hosts);
        return true;
    }
    if (!crew_begin_turn(grid)) return false;
    const Slot *operands = &op->slots[op->outputs + 1];
    EACH_BIT(lane, lanes) {
        uint64_t old = update_atomically(op, hosts[lane], warp_get(warp, operands[0], lane),
                                         warp_get(warp, operands[op->mode == CAS], lane));
        if (op->outputs) warp_set(warp, op->slots[0], lane, old);
    }
    crew_end_turn(grid);
    return true;
}

static Lanes global_lanes(const Warp *warp, const Op *op, Lanes lanes) {
    if (op->space != PTX_GENERIC) return op->space == PTX_GLOBAL ? lanes : 0;
    Lanes global = 0;
    EACH_BIT(lane, lanes)
        global |= (Lanes)access_is_global(op, access_address(warp, op, lane)) << lane;
    return global;
}

/* An atom that changes nothing is a poll, such as a failed attempt on a lock. In a crew nobody
 * waits on global memory, and a block must take the same course with company as without. */
static const Op *run_atomic(Warp *warp, const Op *op, Lanes lanes) {
    char *hosts[WARP_SIZE];
    if (!access_resolve(warp, op, lanes, hosts)) return NULL;
    Lanes crews = warp->grid->worker ? global_lanes(warp, op, lanes) : 0;
    if (crews && warp->grid->has_company) {
        if (!update_in_company(warp, op, crews, hosts)) return NULL;
        lanes &= ~crews;
    }
    const Slot *operands = &op->slots[op->outputs + 1];
    const void *row_b = warp_row(warp, operands[0]),
               *row_c = warp_row(warp, operands[op->mode == CAS]);
    void *result = op->outputs ? warp_row(warp, op->slots[0]) : warp->grid->scratch;
    RowKind kind = slot_kind(operands[0]);
    const char *shared = warp->block->shared;
    EACH_BIT(lane, lanes) {
        bool in_shared = (uintptr_t)hosts[lane] - (uintptr_t)shared < warp->grid->shared_bytes;
        uint64_t old = fetch(hosts[lane], op->size), b = row_get(row_b, kind, lane);
        uint64_t value = updated(op, in_shared, old, b, row_get(row_c, kind, lane));
        if (value == old && op->outputs && !(crews >> lane & 1))
            warp_note_poll(warp, access_address(warp, op, lane) + b, old);
        put(hosts[lane], op->size, value);
        row_set(result, kind, lane, old);
    }
    return op + 1;
}

static bool is_reduction(Decoder *decoder) {
    if (!decoder->is_read) decoder->is_read = ptx_read_registers(decoder->routine->function);
    return decode_check_memory(decoder, decoder->is_read) &&
           ptx_is_reduction(decoder->statement, decoder->is_read);
}

static void decode_atomic(Decoder *decoder) {
    PtxType type = decoder->base.type;
    unsigned outputs = decoder->statement->opcode == PTX_OP_ATOM, count = outputs;
    Slot values[3] = {0};
    decoder->base.mode = (uint8_t)form_choice(decoder, UPDATES);
    Place place = load_place(decoder, operand_at(decoder, outputs));
    if (outputs) values[0] = operand_write(decoder, operand_at(decoder, 0), type);
    for (unsigned left = decoder->base.mode == CAS ? 2 : 1; left; left--, count++)
        values[count] = operand_read_extended(decoder, operand_at(decoder, count + 1), type);
    Op *op = load_emit(decoder, run_atomic, place, ptx_type_size(type), outputs, values, count);
    op->role = OP_ATOMIC;
    op->is_reduction = is_reduction(decoder);
}

#define MODIFIERS                                                                                  \
    "global shared shared::cta relaxed acquire release acq_rel cta gpu sys noftz L2::*"
#define BOTH(types, updates)                                                                       \
    {"atom", types, "...?", updates, MODIFIERS, .decode = decode_atomic}, {                        \
        "red", types, "..?", updates, MODIFIERS, .decode = decode_atomic                           \
    }

const Form atomic_forms[] = {
    BOTH(T_32 | T_64, "add min max inc dec and or xor"),
    BOTH(T_FLOAT | T_HALF, "add"),
    {"atom", T_32 | T_64, "...?", "exch", MODIFIERS, .decode = decode_atomic},
    {"atom", T(B16) | T_32 | T_64, "....", "cas", MODIFIERS, .decode = decode_atomic},
    {0},
};
