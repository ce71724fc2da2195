/* Following marked values through a replay, to learn whether they are ever used.
 *
 * A mark says that some lanes of a row hold a value that came from a tagged one. A warp that has
 * marks runs in a slower loop, which calls marks_step before each op. Arithmetic hands marks on,
 * and a choice hands on only those of the side that it takes. Anything else uses the value. */
#include "cpu/flow.h"
#include "cpu/observed.h"

enum { MAX_MARKS = 128 }; /* of one warp; the oldest are forgotten */
enum { MAX_WAYS = 8 };    /* that chooses_formula follows at once */

/* A place is the address of a row, or an offset in the lanes' stacks, which is far smaller. This
 * one holds what the lanes offer to a shuffle. */
#define OFFERS UINTPTR_MAX

struct Mark {
    uintptr_t place;
    Lanes lanes;
    uint32_t tag;
    MarkReach reach;
};

typedef struct {
    Mark items[MAX_MARKS];
    uint32_t count;
} Marks;

static uintptr_t place_of(const Warp *warp, Slot slot) {
    return (uintptr_t)warp_row(warp, slot);
}

static void add(Warp *warp, Mark mark, uintptr_t place, Lanes lanes) {
    if (!lanes) return;
    if (!warp->marks) warp->marks = grid_allocate(warp->grid, MAX_MARKS * sizeof(Mark));
    if (!warp->marks) return;
    for (Mark *known = warp->marks; known < warp->marks + warp->mark_count; known++) {
        if (known->place != place || known->tag != mark.tag) continue;
        known->lanes |= lanes;
        return;
    }
    if (warp->mark_count == MAX_MARKS)
        memmove(warp->marks, warp->marks + 1, --warp->mark_count * sizeof(Mark));
    warp->marks[warp->mark_count++] = (Mark){place, lanes, mark.tag, mark.reach};
}

static void erase(Warp *warp, uintptr_t place, Lanes lanes) {
    uint32_t kept = 0;
    for (Mark *mark = warp->marks; mark < warp->marks + warp->mark_count; mark++) {
        mark->lanes &= mark->place == place ? warp->live & ~lanes : warp->live;
        if (mark->lanes) warp->marks[kept++] = *mark;
    }
    warp->mark_count = kept;
}

/* Adds to `found` the marks that `lanes` of a place have. */
static void collect(const Warp *warp, uintptr_t place, Lanes lanes, Marks *found) {
    for (const Mark *mark = warp->marks; mark < warp->marks + warp->mark_count; mark++) {
        if (mark->place != place || !(mark->lanes & lanes) || found->count == MAX_MARKS) continue;
        found->items[found->count] = *mark;
        found->items[found->count++].lanes &= lanes;
    }
}

static void use(Warp *warp, const Op *op, const Mark *mark) {
    Observer *observer = observer_of(warp->grid);
    WarpEvent event = observed_event(warp, op, mark->lanes);
    observer->ops->mark_used(observer, &event, mark->tag);
}

static void use_slot(Warp *warp, const Op *op, Slot slot, Lanes lanes) {
    Marks found;
    found.count = 0;
    collect(warp, place_of(warp, slot), lanes, &found);
    VEC_EACH(mark, &found) use(warp, op, mark);
}

static Lanes predicate(const Warp *warp, Slot slot) {
    return *(const Lanes *)warp_row(warp, slot);
}

static Lanes marked_lanes(const Warp *warp, Slot slot) {
    Lanes lanes = 0;
    for (const Mark *mark = warp->marks; mark < warp->marks + warp->mark_count; mark++)
        if (mark->place == place_of(warp, slot)) lanes |= mark->lanes;
    return lanes;
}

/* The lanes in which an input decides anything about the result. */
static Lanes lanes_that_matter(const Warp *warp, const Op *op, unsigned input) {
    if (op->run) return ALL_LANES;
    RowKind kind = slot_kind(op->slots[0]);
    if (op->rows == warp->grid->program->select[kind] && input < 2)
        return input ? ~predicate(warp, op->slots[3]) : predicate(warp, op->slots[3]);
    PtxOpcode opcode = op->statement->opcode;
    bool is_logic = kind == ROW_PREDICATE && op->inputs == 2;
    if (!is_logic || (opcode != PTX_OP_AND && opcode != PTX_OP_OR)) return ALL_LANES;
    Slot other = op->slots[2 - input];
    Lanes undecided = opcode == PTX_OP_AND ? predicate(warp, other) : ~predicate(warp, other);
    return undecided | marked_lanes(warp, other);
}

static void step_computation(Warp *warp, const Op *op, Lanes lanes) {
    Marks carried;
    carried.count = 0;
    collect(warp, place_of(warp, op->guard), warp->active, &carried);
    for (unsigned input = 0; input < op->inputs; input++)
        collect(warp, place_of(warp, op->slots[op->outputs + input]),
                lanes & lanes_that_matter(warp, op, input), &carried);
    for (unsigned output = 0; output < op->outputs; output++) {
        uintptr_t place = place_of(warp, op->slots[output]);
        erase(warp, place, lanes);
        VEC_EACH(mark, &carried) add(warp, *mark, place, mark->lanes);
    }
}

static void copy(Warp *warp, uintptr_t to, uintptr_t from, Lanes lanes) {
    Marks carried;
    carried.count = 0;
    collect(warp, from, lanes, &carried);
    erase(warp, to, lanes);
    VEC_EACH(mark, &carried) add(warp, *mark, to, mark->lanes);
}

/* A debug build keeps mere variables on the stack, so there a value is followed and not used. Only
 * an access at one offset for all lanes can be of such a variable. */
static bool step_stack_slot(Warp *warp, const Op *op, Lanes lanes) {
    if (!warp->grid->program->is_debug || (op->role != OP_LOAD && op->role != OP_STORE))
        return false;
    Address address = access_address(warp, op, first_lane(lanes));
    AccessWindow window = access_window(warp, op, address);
    if (window.space != PTX_LOCAL || address - window.start >= window.size) return false;
    EACH_BIT(lane, lanes)
        if (access_address(warp, op, lane) != address) return false;
    for (unsigned index = 0; index < op->count; index++) {
        uintptr_t slot = address - window.start + (uintptr_t)index * op->size;
        if (op->role == OP_LOAD)
            copy(warp, place_of(warp, op->slots[index]), slot, lanes);
        else
            copy(warp, slot, place_of(warp, op->slots[1 + index]), lanes);
    }
    return true;
}

static void offer(Warp *warp, const Op *op, Lanes lanes) {
    Marks offered;
    offered.count = 0;
    collect(warp, place_of(warp, op->slots[op->outputs]), lanes, &offered);
    erase(warp, OFFERS, lanes);
    VEC_EACH(mark, &offered) {
        if (mark->reach >= MARK_PASSES_SHUFFLES)
            add(warp, *mark, OFFERS, mark->lanes);
        else
            use(warp, op, mark);
    }
}

/* Each lane's result may come from any lane's input. */
static void step_collective(Warp *warp, const Op *op, Lanes lanes) {
    Marks given;
    given.count = 0;
    for (unsigned input = 0; input < op->inputs; input++)
        collect(warp, place_of(warp, op->slots[op->outputs + input]), lanes, &given);
    VEC_EACH(mark, &given)
        if (mark->reach < MARK_PASSES_FORMULAS) use(warp, op, mark);
    for (unsigned output = 0; output < op->outputs; output++) {
        uintptr_t place = place_of(warp, op->slots[output]);
        erase(warp, place, lanes);
        VEC_EACH(mark, &given)
            if (mark->reach >= MARK_PASSES_FORMULAS) add(warp, *mark, place, lanes);
    }
}

/* A sine keeps a few words on the stack, and reads a table that never changes. */
static bool is_part_of_formula(const Op *op) {
    if (op->role == OP_LOAD && ptx_has_modifier(op->statement, "nc")) return true;
    if (op->role == OP_LOAD || op->role == OP_STORE) return op->space == PTX_LOCAL;
    if (op->role == OP_SHUFFLE || op->role == OP_COLLECTIVE) return true;
    return op->flow == FLOW_JUMP || (op->outputs && op->role <= OP_SCALAR);
}

/* Whether a branch's ways meet again after nothing but arithmetic, as they do inside tanh. They are
 * walked as lanes would walk them, lowest rank first. */
static bool chooses_formula(Warp *warp, const Op *branch) {
    const Op *ways[MAX_WAYS] = {branch};
    unsigned count = 1;
    do {
        unsigned first = 0;
        for (unsigned way = 1; way < count; way++)
            if (ways[way]->rank < ways[first]->rank) first = way;
        const Op *op = ways[first];
        ways[first] = ways[--count];
        warp->grid->observation->work++;
        if (!is_part_of_formula(op) || count + 2 > MAX_WAYS) return false;
        const Op *next[] = {op->flow == FLOW_JUMP ? op + op->jump : op + 1,
                            flow_is_guarded(op) ? op + 1 : NULL};
        for (unsigned side = 0; side < 2 && next[side]; side++) {
            if (next[side]->rank <= branch->rank) return false;
            bool is_known = next[side]->rank <= op->rank;
            for (unsigned way = 0; way < count; way++) is_known |= ways[way] == next[side];
            if (!is_known) ways[count++] = next[side];
        }
    } while (count > 1);
    return true;
}

static void use_guard(Warp *warp, const Op *op) {
    Marks found;
    found.count = 0;
    collect(warp, place_of(warp, op->guard), warp->active, &found);
    bool is_formula = found.count && op->flow == FLOW_JUMP && chooses_formula(warp, op);
    VEC_EACH(mark, &found)
        if (!is_formula || mark->reach < MARK_PASSES_FORMULAS) use(warp, op, mark);
}

void marks_step(Warp *warp, const Op *op, Lanes lanes) {
    warp->grid->observation->work += 2 + warp->mark_count / 4;
    if (op->outputs && (op->role == OP_PLAIN || op->role == OP_SCALAR))
        return step_computation(warp, op, lanes);
    use_guard(warp, op);
    if (!lanes || step_stack_slot(warp, op, lanes)) return;
    if (op->role == OP_COLLECTIVE && op->outputs) return step_collective(warp, op, lanes);
    if (op->role == OP_SHUFFLE) offer(warp, op, lanes);
    for (unsigned input = op->role == OP_SHUFFLE; input < op->inputs; input++)
        use_slot(warp, op, op->slots[op->outputs + input], lanes);
    for (unsigned output = 0; output < op->outputs; output++)
        erase(warp, place_of(warp, op->slots[output]), lanes);
}

void marks_shuffle(Warp *warp, const Op *op, Lanes lanes, const uint8_t *sources) {
    Marks offered;
    offered.count = 0;
    collect(warp, OFFERS, ALL_LANES, &offered);
    VEC_EACH(mark, &offered) {
        Lanes readers = 0;
        EACH_BIT(lane, lanes) readers |= (mark->lanes >> sources[lane] & 1) << lane;
        add(warp, *mark, place_of(warp, op->slots[0]), readers);
    }
}

void observed_mark(const WarpEvent *event, Lanes lanes, uint32_t tag, MarkReach reach) {
    const Op *op = event->op;
    unsigned results = op->role == OP_LOAD || op->role == OP_FETCH ? op->outputs : 1;
    for (unsigned index = 0; index < results; index++)
        add(event->running, (Mark){.tag = tag, .reach = reach},
            place_of(event->running, op->slots[index]), lanes);
}
