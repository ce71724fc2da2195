/* Register allocation, by linear scan over ranks. PTX names thousands of registers of which few are
 * live at once, and sharing rows keeps a warp's frame in the host's first cache.
 *
 * Frames are never cleared. A register read before it is written holds what its row last held,
 * which is the same on every run. */
#include "cpu/decoder.h"
#include "cpu/flow.h"

/* Lists here link items by index. Item 0 is never used, and ends a list. */
typedef struct {
    uint32_t node, next;
} Use;

typedef struct {
    bool seen;
    RowKind kind;
    uint32_t first, last; /* the ranks between which it must keep its row */
    uint32_t floor;       /* no op of a lower rank can run after a write to it */
    uint32_t uses;
    uint32_t next_to_start, next_to_end, next_free;
    uint32_t row; /* counted among those of its kind */
} Register;

typedef struct {
    FlowGraph graph;
    const bool *temporaries;
    Register *registers;
    uint32_t count;
    Use *uses;
    uint32_t use_count;
    uint32_t *floors;        /* by op: the lowest rank that can follow it */
    uint32_t *starts, *ends; /* by rank: lists of registers */
    uint32_t rows[ROW_KINDS];
    uint64_t steps;
} Allocator;

/* In order of rank, each op passes its own to all that lead to it and have none yet. */
static void find_floors(Allocator *allocator) {
    FlowGraph *graph = &allocator->graph;
    memset(allocator->floors, 0xff, graph->count * sizeof *allocator->floors);
    for (uint32_t rank = 0; rank < graph->reached; rank++) {
        if (allocator->floors[graph->by_rank[rank]] != UINT32_MAX) continue;
        graph->stack[0] = graph->by_rank[rank];
        allocator->floors[graph->stack[0]] = rank;
        for (uint32_t depth = 1; depth;) {
            uint32_t node = graph->stack[--depth];
            EACH_SOURCE(source, graph, node) {
                if (allocator->floors[*source] != UINT32_MAX) continue;
                allocator->floors[*source] = rank;
                graph->stack[depth++] = *source;
            }
        }
    }
}

static void cover(Register *reg, uint32_t rank) {
    if (rank < reg->first) reg->first = rank;
    if (rank > reg->last) reg->last = rank;
}

static void note_slot(Allocator *allocator, uint32_t node, Slot slot, bool written) {
    if (slot_bank(slot) != BANK_FRAME) return;
    Register *reg = &allocator->registers[slot_offset(slot)];
    if (!reg->seen)
        *reg = (Register){true, slot_kind(slot), .first = UINT32_MAX, .floor = UINT32_MAX};
    cover(reg, allocator->graph.ops[node].rank);
    if (!written) {
        allocator->uses[++allocator->use_count] = (Use){node, reg->uses};
        reg->uses = allocator->use_count;
    } else if (allocator->floors[node] < reg->floor) {
        reg->floor = allocator->floors[node];
    }
}

static void note_slots(Allocator *allocator) {
    for (uint32_t rank = 0; rank < allocator->graph.reached; rank++) {
        uint32_t node = allocator->graph.by_rank[rank];
        const Op *op = &allocator->graph.ops[node];
        note_slot(allocator, node, op->guard, false);
        for (unsigned index = 0; index < op->outputs + op->inputs; index++)
            note_slot(allocator, node, op->slots[index], index < op->outputs);
    }
}

/* A guarded write may leave the old value, but a temporary is read under the same guard. */
static bool overwrites(const Allocator *allocator, const Op *op, uint32_t number) {
    if (flow_is_guarded(op) && !allocator->temporaries[number]) return false;
    for (unsigned index = 0; index < op->outputs; index++)
        if (slot_bank(op->slots[index]) == BANK_FRAME && slot_offset(op->slots[index]) == number)
            return true;
    return false;
}

/* Walks back from a use to the writes that may reach it. Marks hold the register's number. */
static void cover_paths(Allocator *allocator, uint32_t number, uint32_t use) {
    FlowGraph *graph = &allocator->graph;
    Register *reg = &allocator->registers[number];
    if (graph->marks[use] == number) return;
    graph->marks[use] = number;
    graph->stack[0] = use;
    for (uint32_t depth = 1; depth;) {
        uint32_t node = graph->stack[--depth];
        EACH_SOURCE(source, graph, node) {
            const Op *op = &graph->ops[*source];
            allocator->steps++;
            if (op->rank < reg->floor || graph->marks[*source] == number) continue;
            cover(reg, op->rank);
            if (overwrites(allocator, op, number)) continue;
            graph->marks[*source] = number;
            graph->stack[depth++] = *source;
        }
    }
}

static void find_range(Allocator *allocator, uint32_t number) {
    Register *reg = &allocator->registers[number];
    if (allocator->steps > FLOW_MAX_STEPS && !allocator->temporaries[number]) {
        reg->first = 0;
        reg->last = allocator->graph.reached - 1;
    } else {
        for (uint32_t use = reg->uses; use; use = allocator->uses[use].next)
            cover_paths(allocator, number, allocator->uses[use].node);
    }
    reg->next_to_start = allocator->starts[reg->first];
    reg->next_to_end = allocator->ends[reg->last];
    allocator->starts[reg->first] = allocator->ends[reg->last] = number;
}

/* Rows are taken before others are freed, so an op's result shares none with another register. */
static void scan(Allocator *allocator) {
    Register *all = allocator->registers;
    uint32_t freed[ROW_KINDS] = {0};
    for (uint32_t rank = 0; rank < allocator->graph.reached; rank++) {
        for (uint32_t at = allocator->starts[rank]; at; at = all[at].next_to_start) {
            uint32_t *donor = &freed[all[at].kind];
            all[at].row = *donor ? all[*donor].row : allocator->rows[all[at].kind]++;
            *donor = all[*donor].next_free;
        }
        for (uint32_t at = allocator->ends[rank]; at; at = all[at].next_to_end) {
            all[at].next_free = freed[all[at].kind];
            freed[all[at].kind] = at;
        }
    }
}

static void relocate(const Allocator *allocator, const size_t *starts, Slot *slot) {
    if (slot_bank(*slot) != BANK_FRAME) return;
    const Register *reg = &allocator->registers[slot_offset(*slot)];
    *slot = slot_make(BANK_FRAME, reg->kind, starts[reg->kind] + reg->row * row_bytes(reg->kind));
}

/* Returns the size of the frame. */
static uint32_t relocate_all(const Allocator *allocator) {
    size_t starts[ROW_KINDS + 1] = {0};
    for (RowKind kind = 0; kind < ROW_KINDS; kind++)
        starts[kind + 1] = starts[kind] + allocator->rows[kind] * row_bytes(kind);
    for (uint32_t rank = 0; rank < allocator->graph.reached; rank++) {
        Op *op = &allocator->graph.ops[allocator->graph.by_rank[rank]];
        relocate(allocator, starts, &op->guard);
        for (unsigned index = 0; index < op->outputs + op->inputs; index++)
            relocate(allocator, starts, &op->slots[index]);
    }
    return (uint32_t)starts[ROW_KINDS];
}

static bool prepare(Allocator *allocator, Routine *routine, Arena *arena) {
    size_t ops = routine->ops.count;
    return flow_rank(&allocator->graph, routine, arena) &&
           (allocator->registers = arena_alloc(arena, allocator->count, sizeof(Register))) &&
           (allocator->uses = arena_alloc(arena, ops * (OP_MAX_SLOTS + 1) + 1, sizeof(Use))) &&
           (allocator->floors = arena_alloc(arena, ops, sizeof(uint32_t))) &&
           (allocator->starts = arena_alloc(arena, ops, sizeof(uint32_t))) &&
           (allocator->ends = arena_alloc(arena, ops, sizeof(uint32_t)));
}

void registers_assign(Decoder *decoder) {
    Arena arena = {0};
    Allocator allocator = {.temporaries = decoder->temporaries.items,
                           .count = (uint32_t)decoder->temporaries.count};
    if (decode_check_memory(decoder, prepare(&allocator, decoder->routine, &arena))) {
        find_floors(&allocator);
        note_slots(&allocator);
        for (uint32_t number = 1; number < allocator.count; number++)
            if (allocator.registers[number].seen) find_range(&allocator, number);
        scan(&allocator);
        if (allocator.rows[ROW_32] + allocator.rows[ROW_64] > CPU_MAX_LIVE_REGISTERS)
            decode_unsupported(decoder, "functions with more than %d live registers",
                               CPU_MAX_LIVE_REGISTERS);
        decoder->routine->register_bytes = relocate_all(&allocator);
    }
    arena_free(&arena);
}
