/* The spelling of labels, and the walk along them. */
#include "observe/lineage.h"

typedef union {
    Label label;
    struct {
        uint32_t first : 3, last : 3, move : 25, is_bytes : 1;
    };
} Spelling;

enum { FIRST_JOIN = 1 }; /* the label 0 is of nothing */

Label lineage_byte(size_t move, unsigned byte) {
    return (Spelling){.first = byte, .last = byte, .move = (uint32_t)move, .is_bytes = true}.label;
}

/* Zeros unless the label is one. */
static Join join_of(const Lineage *lineage, Label label) {
    return label - FIRST_JOIN < lineage->joins.count ? lineage->joins.items[label - FIRST_JOIN]
                                                     : (Join){0};
}

static bool is_part(Join join, Label label) {
    return label && (join.a == label || join.b == label);
}

/* Neighbouring bytes need no Join. Nor does a loop that keeps mixing the same few values. */
Label lineage_join(Lineage *lineage, Label a, Label b) {
    Spelling one = {a}, other = {b};
    if (one.is_bytes && other.is_bytes && one.move == other.move && one.first <= other.last + 1 &&
        other.first <= one.last + 1) {
        if (other.first < one.first) one.first = other.first;
        if (other.last > one.last) one.last = other.last;
        return one.label;
    }
    Join first = join_of(lineage, a), second = join_of(lineage, b);
    if (is_part(first, b) || (is_part(first, second.a) && is_part(first, second.b))) return a;
    if (is_part(second, a)) return b;
    if (!VEC_PUSH(&lineage->joins, (Join){a, b})) return 0;
    return (Label)lineage->joins.count - 1 + FIRST_JOIN;
}

size_t lineage_bytes(const Lineage *lineage) {
    return lineage->moves.count * sizeof(Move) + lineage->sources.count * sizeof(Label) +
           lineage->joins.count * sizeof(Join);
}

void lineage_free(Lineage *lineage) {
    VEC_FREE(&lineage->moves);
    VEC_FREE(&lineage->sources);
    VEC_FREE(&lineage->joins);
}

typedef struct {
    const Lineage *lineage;
    Address address;
    size_t size;
    uint8_t *reached;
    uint8_t *seen; /* by move, a bit for each byte; then by join */
    VEC(Label) due;
} Walk;

static bool is_store(const Move *move) {
    return move->kind == MOVE_STORE || move->kind == MOVE_ATOMIC;
}

static bool visit_byte(Walk *walk, size_t index, unsigned byte) {
    const Move *move = &walk->lineage->moves.items[index];
    size_t at = (size_t)move->sources + byte;
    if (walk->seen[index] >> byte & 1 || at >= walk->lineage->sources.count) return true;
    walk->seen[index] |= 1 << byte;
    Label source = walk->lineage->sources.items[at];
    bool is_global_load = !move->is_shared && !is_store(move);
    bool is_own = source && move->address + byte - walk->address < walk->size;
    if (!is_global_load || !is_own) walk->reached[index] |= 1 << byte;
    if ((is_global_load && !is_own) || !source) return true;
    return VEC_PUSH(&walk->due, source);
}

static bool visit(Walk *walk, Label label) {
    const Lineage *lineage = walk->lineage;
    Spelling bytes = {label};
    if (bytes.is_bytes && bytes.move < lineage->moves.count) {
        for (unsigned byte = bytes.first; byte <= bytes.last; byte++)
            if (!visit_byte(walk, bytes.move, byte)) return false;
        return true;
    }
    Join join = join_of(lineage, label);
    if (!join.a || walk->seen[lineage->moves.count + label - FIRST_JOIN]) return true;
    walk->seen[lineage->moves.count + label - FIRST_JOIN] = true;
    return VEC_PUSH(&walk->due, join.a) && VEC_PUSH(&walk->due, join.b);
}

/* Starts from the last store to each byte. `found` has room for a flag for each. */
static bool find_last_stores(Walk *walk, bool *found) {
    size_t missing = walk->size;
    for (size_t index = walk->lineage->moves.count; missing && index--;) {
        const Move *move = &walk->lineage->moves.items[index];
        if (!is_store(move) || move->is_shared) continue;
        for (unsigned byte = 0; byte < move->size; byte++) {
            Address offset = move->address + byte - walk->address;
            if (offset >= walk->size || found[offset]) continue;
            found[offset] = true;
            missing--;
            if (!VEC_PUSH(&walk->due, lineage_byte(index, byte))) return false;
        }
    }
    return true;
}

bool lineage_trace(const Lineage *lineage, Address address, size_t size, uint8_t *reached) {
    Walk walk = {lineage, address, size, reached,
                 .seen = calloc(lineage->moves.count + lineage->joins.count + 1, 1)};
    bool *found = calloc(size + 1, sizeof *found);
    bool has_memory = walk.seen && found && find_last_stores(&walk, found);
    while (has_memory && walk.due.count)
        has_memory = visit(&walk, walk.due.items[--walk.due.count]);
    VEC_FREE(&walk.due);
    free(walk.seen);
    free(found);
    return has_memory;
}
