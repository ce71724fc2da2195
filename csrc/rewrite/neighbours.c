/* Which accesses may belong to one struct. PTX has no types, but the accesses to a struct's fields
 * stand close together, and their addresses differ by a constant less than the step from one struct
 * to the next. To see that, each register's value is first written as a Sum. */
#include "base/numbers.h"
#include "rewrite/analysis.h"

enum {
    MAX_FIELD_DISTANCE = 256, /* in bytes; the compiler copies larger structs in a loop */
    MAX_STEPS_APART = 320,
    MAX_LOOP_STEPS = 64,
    MAX_STRUCT_BYTES = 1 << 16,
};

static uint64_t hash(uint64_t a, uint64_t b) {
    uint64_t mixed = (a * 0x9e3779b97f4a7c15u + b + 1) * 0xbf58476d1ce4e5b9u;
    return mixed ^ mixed >> 29;
}

/* A value that cannot be taken apart. A pointer may be anywhere, so it has no stride. */
static Sum opaque(const Function *function, uint32_t reg, uint64_t identity) {
    return (Sum){identity, .stride = function->registers[reg].rank == RANK_NUMBER};
}

Sum neighbours_sum(const Function *function, const PtxOperand *operand) {
    Sum sum = {.constant = (uint64_t)operand->value};
    if (operand->kind == PTX_VARIABLE) sum.terms = hash((uintptr_t)operand->variable, 0);
    if (operand->kind == PTX_NAME) sum.stride = 1;
    for (const char *at = operand->kind == PTX_NAME ? operand->name : ""; *at; at++)
        sum.terms = hash(sum.terms, (uint8_t)*at);
    if (operand->kind != PTX_REGISTER) return sum;
    if (function->registers[operand->reg].has_sum) return function->registers[operand->reg].sum;
    sum = opaque(function, operand->reg, hash(operand->reg, 1));
    sum.variable = operand;
    return sum;
}

static Sum add(Sum a, Sum b) {
    const PtxOperand *variable = !b.terms ? a.variable : !a.terms ? b.variable : NULL;
    return (Sum){a.terms + b.terms, a.constant + b.constant, gcd(a.stride, b.stride),
                 a.factor > b.factor ? a.factor : b.factor, variable};
}

static Sum scale(Sum sum, uint64_t factor) {
    uint64_t size = (int64_t)factor < 0 ? -factor : factor;
    if (!sum.terms) return (Sum){.constant = sum.constant * factor};
    return (Sum){sum.terms * factor, sum.constant * factor, (sum.stride ? sum.stride : 1) * size,
                 .factor = size > 1 ? size : sum.factor};
}

static Sum result_of(const Function *function, const Step *step, uint32_t reg) {
    const PtxStatement *statement = step->statement;
    const PtxOperand *operands = statement->operands.items;
    if (step->role != ROLE_PURE || step->definitions.count != 1 || statement->operands.count < 2)
        return opaque(function, reg, hash(reg, 1));
    if (step->access)
        return opaque(
            function, reg,
            hash(neighbours_sum(function, step->access->base).terms, step->access->offset));
    Sum in[3] = {{0}};
    uint64_t identity = statement->opcode;
    for (size_t i = 0; i < COUNT_OF(in) && i + 1 < statement->operands.count; i++) {
        if (ptx_has_parts(&operands[i + 1])) return opaque(function, reg, hash(reg, 1));
        in[i] = neighbours_sum(function, &operands[i + 1]);
        identity = hash(hash(identity, in[i].terms), in[i].constant);
    }
    bool is_constant = !in[1].terms;
    switch (statement->opcode) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA: return in[0];
    case PTX_OP_ADD: return add(in[0], in[1]);
    case PTX_OP_SUB: return add(in[0], scale(in[1], UINT64_MAX));
    case PTX_OP_NEG: return scale(in[0], UINT64_MAX);
    case PTX_OP_OR: /* the compiler's way to add a constant that cannot carry */
        if (is_constant && in[1].constant < in[0].stride) return add(in[0], in[1]);
        break;
    case PTX_OP_SHL:
        if (is_constant) return scale(in[0], (uint64_t)1 << in[1].constant % 64);
        break;
    case PTX_OP_MUL:
    case PTX_OP_MAD:
        if (is_constant && !ptx_has_modifier(statement, "hi"))
            return add(scale(in[0], in[1].constant), in[2]);
        break;
    default: break;
    }
    return opaque(function, reg, identity);
}

/* What is added straight to an argument is an index into its outermost array. */
static void note_index(Function *function, const Definition *definition) {
    Root *root = function->registers[definition->reg].origin.root;
    if (definition->flow != FLOW_SUM || !root || root->kind != ROOT_ARGUMENT || !definition->a)
        return;
    Sum a = neighbours_sum(function, definition->a), b = neighbours_sum(function, definition->b);
    uint64_t factor = result_of(function, definition->step, definition->reg).factor;
    bool is_first_index = !a.factor || (!b.factor && !definition->scales_b);
    if (is_first_index && factor > root->stride && factor <= MAX_STRUCT_BYTES)
        root->stride = (uint32_t)factor;
}

static void find_sums(Function *function) {
    VEC_EACH(step, &function->steps)
        VEC_EACH(definition, &step->definitions) {
            Register *reg = &function->registers[definition->reg];
            note_index(function, definition);
            if (reg->definitions->next) continue;
            reg->sum = result_of(function, step, definition->reg);
            reg->has_sum = true;
        }
}

static int64_t size_of(const Access *access) {
    return (int64_t)access->facts.size;
}

static Sum address_of(const Function *function, const Access *access) {
    return add(neighbours_sum(function, access->base), (Sum){.constant = (uint64_t)access->offset});
}

static bool is_alike(const Step *step, const Step *other) {
    return steps_is_plain_access(other) && other->branches == step->branches &&
           other->access->facts.mode == step->access->facts.mode;
}

/* Whether `other` does the same as `step` to memory nearby; if so, `*distance` bytes further on. */
static bool is_near(const Function *function, const Step *step, const Step *other,
                    int64_t *distance) {
    if (!is_alike(step, other)) return false;
    Sum own = address_of(function, step->access), theirs = address_of(function, other->access);
    *distance = (int64_t)(theirs.constant - own.constant);
    return own.terms == theirs.terms && *distance > -MAX_FIELD_DISTANCE &&
           *distance < MAX_FIELD_DISTANCE;
}

static void include(Around *around, int64_t from, int64_t to) {
    if (from < around->from) around->from = from;
    if (to > around->to) around->to = to;
}

/* Takes in the accesses near `step` that start from `from` and before `to` bytes away. */
static Around gather(const Function *function, const Step *step, int64_t from, int64_t to) {
    Around around = {.to = size_of(step->access)};
    uint32_t first = step->index > MAX_STEPS_APART ? step->index - MAX_STEPS_APART : 0;
    for (uint32_t i = first; i < function->steps.count && i <= step->index + MAX_STEPS_APART; i++) {
        const Step *other = &function->steps.items[i];
        int64_t distance;
        if (!is_near(function, step, other, &distance) || distance < from || distance >= to)
            continue;
        include(&around, distance, distance + size_of(other->access));
        around.is_last = other == step;
    }
    return around;
}

/* Whether a variable starts at 0, and goes up by one in each turn of the loop after `step`. */
static bool counts_turns(const Function *function, const Step *step, uint32_t reg) {
    const Link *definitions = function->registers[reg].definitions;
    if (!definitions || !definitions->next || definitions->next->next) return false;
    const Step *next = ((const Definition *)definitions->item)->step,
               *first = ((const Definition *)definitions->next->item)->step;
    Sum start = result_of(function, first, reg), later = result_of(function, next, reg);
    return !start.terms && !start.constant && next > step && next->index <= step->loop->loop_end &&
           later.variable && later.variable->reg == reg && later.constant == 1;
}

/* The compiler gives such a loop no line, and it may set up its pointers under an earlier one. The
 * statement that it stands for is the last that the code before it has begun. */
static void place_loop(const Function *function, Step *step) {
    const CheckPlace *places = function->rewriter->result->places.items;
    const Step *end = step->loop;
    if (!step->statement->location || step->statement->location->line) return;
    for (uint32_t i = end->index; i-- > 0 && end->index - i < MAX_LOOP_STEPS;) {
        const Step *earlier = &function->steps.items[i];
        if (earlier->branches + 1 != end->branches) return;
        CheckPlace own = places[step->place], other = places[earlier->place];
        if (other.file == own.file && other.line > own.line) step->place = earlier->place;
    }
}

/* A large struct is copied by a loop of a fixed length, and memcpy is a loop over bytes. */
static void find_copying_loop(const Function *function, Step *step) {
    const Step *loop = step->loop;
    Access *access = step->access;
    if (!loop || loop->loop_end - loop->index > MAX_LOOP_STEPS) return;
    for (const Step *test = loop; test->index < loop->loop_end; test++) {
        const PtxOperands operands = test->statement->operands;
        if (test->statement->opcode != PTX_OP_SETP || operands.count != 3) continue;
        Sum counter = neighbours_sum(function, &operands.items[1]),
            turns = neighbours_sum(function, &operands.items[2]);
        bool is_fixed = !turns.terms && turns.constant && turns.constant <= MAX_STRUCT_BYTES;
        if (!counter.variable || !counts_turns(function, step, counter.variable->reg) ||
            (!is_fixed && access->facts.size > 1))
            continue;
        access->around.counter = counter.variable;
        access->around.to = is_fixed ? (int64_t)turns.constant * size_of(access) : 0;
        place_loop(function, step);
    }
}

bool neighbours_exist(const Access *access) {
    return access->around.counter || access->around.is_split ||
           access->around.to - access->around.from > size_of(access);
}

/* Whether its pointer is one of several, by a select or by the way that the thread has come. */
static bool is_chosen(const Function *function, const Access *access) {
    const Link *last = registers_definitions(function, access->base);
    return last && (last->next || ((const Definition *)last->item)->flow == FLOW_CHOICE);
}

static bool is_same_location(const PtxLocation *a, const PtxLocation *b) {
    return a == b || (a && b && a->file == b->file && a->line == b->line && a->column == b->column);
}

/* The compiler may make a variable of each field of a shared struct. And where ways join, it may
 * keep a pointer to each field; then only their being one expression says that they go together. */
static bool is_split(const Function *function, const Step *step) {
    const Access *own = step->access;
    if (own->origin.root && strstr(own->origin.root->variable->name, "_$_")) return true;
    uint32_t first = step->index > MAX_LOOP_STEPS ? step->index - MAX_LOOP_STEPS : 0;
    for (uint32_t i = first; i < function->steps.count && i <= step->index + MAX_LOOP_STEPS; i++) {
        const Step *other = &function->steps.items[i];
        if (is_alike(step, other) && other->access->origin.root == own->origin.root &&
            is_same_location(step->statement->location, other->statement->location) &&
            (is_chosen(function, own) || is_chosen(function, other->access)) &&
            address_of(function, own).terms != address_of(function, other->access).terms)
            return true;
    }
    return false;
}

/* Accesses that span more than the stride are to several structs, counted from the lowest. */
static void find_around(const Function *function, Step *step) {
    Access *access = step->access;
    uint64_t stride = address_of(function, access).stride;
    access->around = gather(function, step, -MAX_FIELD_DISTANCE, MAX_FIELD_DISTANCE);
    if (stride && stride < (uint64_t)(access->around.to - access->around.from)) {
        int64_t from = access->around.from % (int64_t)stride;
        access->around = gather(function, step, from, from + (int64_t)stride);
    }
    access->around.is_split = is_split(function, step);
    if (!neighbours_exist(access) && stride <= access->facts.size)
        find_copying_loop(function, step);
}

/* The compiler does not load the fields that are set afresh, but it does store them. */
static void include_stored_fields(const Function *function, const Step *load) {
    Access *access = load->access;
    uint64_t stride = address_of(function, access).stride;
    if (!load->definitions.count || access->around.counter) return;
    EACH_LINK(use, function->registers[load->definitions.items->reg].uses) {
        const Step *step = use->item;
        const Access *store = steps_is_plain_access(step) ? step->access : NULL;
        if (!store || store->facts.mode != CHECK_WRITE || store->around.counter ||
            !registers_is(store->elements, load->definitions.items->reg))
            continue;
        access->around.is_split |= store->around.is_split;
        if (stride ? (uint64_t)(store->around.to - store->around.from) <= stride
                   : !address_of(function, store).stride)
            include(&access->around, store->around.from, store->around.to);
    }
}

void neighbours_read(Function *function) {
    find_sums(function);
    VEC_EACH(step, &function->steps)
        if (steps_is_plain_access(step)) find_around(function, step);
    VEC_EACH(step, &function->steps)
        if (steps_is_plain_access(step) && step->access->facts.mode == CHECK_READ)
            include_stored_fields(function, step);
}
