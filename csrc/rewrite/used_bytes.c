/* Loads that are not reads. The compiler loads elements of a vector that it never uses, loads ahead
 * of the condition that asks for the value, sets a bit-field by loading the word around it, and
 * computes both halves of a pair to take one. taints.c deals with loads that are part of a struct's
 * copy. */
#include "rewrite/analysis.h"

enum { MAX_VISITS = 48, MAX_DEFERRED_USES = 6 };

/* What becomes of one loaded element. */
typedef struct {
    const Step *load;
    bool is_carried; /* its register is a variable that a later loop updates */
    int visits;
    bool is_used;      /* at all */
    bool is_certain;   /* used other than through one of the `deferred_uses` */
    bool meets_choice; /* it is one side of a selp, whether or not that could be deferred to */
    DeferredUse deferred_uses[MAX_DEFERRED_USES];
    int deferred_count;
} Fate;

static bool is_deferred_to(const Fate *fate, const Step *step) {
    for (int i = 0; i < fate->deferred_count; i++)
        if (fate->deferred_uses[i].step == step) return true;
    return false;
}

static bool defer_to(Fate *fate, Step *step, const PtxOperand *condition, bool when_true) {
    if (fate->deferred_count == MAX_DEFERRED_USES || (condition && condition->kind != PTX_REGISTER))
        return false;
    fate->deferred_uses[fate->deferred_count++] =
        (DeferredUse){fate->load, 0, step, condition, when_true};
    fate->is_used = true;
    return true;
}

static bool note_selp(Step *step, uint32_t reg, Fate *fate) {
    const PtxStatement *statement = step->statement;
    const PtxOperand *operands = statement->operands.items;
    return statement->opcode == PTX_OP_SELP && statement->operands.count == 4 &&
           !statement->guard &&
           registers_is(&operands[1], reg) != registers_is(&operands[2], reg) &&
           defer_to(fate, step, &operands[3], registers_is(&operands[1], reg));
}

/* "a && b" loses its branch if b loads only from a fixed place in a variable. Just one side may be
 * deferred, or two unwritten values would excuse each other. */
static bool note_short_circuit(Step *step, uint32_t reg, Fate *fate) {
    const PtxStatement *statement = step->statement;
    const PtxOperand *operands = statement->operands.items;
    return fate->load->access->base->kind == PTX_VARIABLE &&
           (statement->opcode == PTX_OP_AND || statement->opcode == PTX_OP_OR) &&
           ptx_has_modifier(statement, "pred") && statement->operands.count == 3 &&
           !statement->guard && !step->deferred_uses && !is_deferred_to(fate, step) &&
           defer_to(fate, step, &operands[registers_is(&operands[1], reg) ? 2 : 1],
                    statement->opcode == PTX_OP_AND);
}

/* A carried value matters only if it gets this far before its register is set again. */
static bool note_carried_use(Function *function, Step *step, Fate *fate) {
    bool goes_on = step->role == ROLE_PURE && !step->access;
    VEC_EACH(result, &step->definitions)
        goes_on &= !function->registers[result->reg].definitions->next;
    bool is_in_call =
        step->statement->opcode == PTX_OP_CALL || (step->access && step->role == ROLE_OTHER);
    return fate->is_carried && !goes_on && !is_in_call && defer_to(fate, step, NULL, true);
}

static bool stores(const Step *step, uint32_t reg) {
    return step->access && step->access->kind == ACCESS_PLAIN &&
           step->access->facts.mode == CHECK_WRITE && !registers_is(step->access->base, reg);
}

/* Whether the slot that a step stores into the compiler's frame can never be read: unoptimised
 * code puts a whole vector there, and fetches the elements that it wants. */
static bool is_dead_store(Function *function, const Step *store, uint32_t reg) {
    const Access *slot = store->access;
    if (store->role != ROLE_PURE) return false;
    int64_t from = INT64_MAX, to = 0, size = (int64_t)slot->facts.element_size;
    for (int64_t element = 0, at = slot->offset; element < slot->element_count;
         element++, at += size) {
        if (!registers_is(&slot->elements[element], reg)) continue;
        if (at < from) from = at;
        to = at + size;
    }
    int visits = 0;
    EACH_LINK(use, function->registers[slot->base->reg].uses) {
        const Step *step = use->item;
        const Access *other = step->role == ROLE_PURE ? step->access : NULL;
        const Root *array = other ? NULL : roots_of_frame_slot(function, step);
        if (++visits > 16 * MAX_VISITS || (!other && !array)) return false;
        int64_t start = other ? other->offset : (int64_t)array->offset;
        int64_t end = start + (int64_t)(other ? other->facts.size : array->size);
        bool reads = !other || other->facts.mode == CHECK_READ;
        if (reads && start < to && from < end) return false;
    }
    return true;
}

static bool is_predicate(const Function *function, uint32_t reg) {
    return function->ptx->registers.items[reg]->type == PTX_PRED;
}

/* `is_sole` says that the register never holds anything that does not come from this load. */
static void trace_fate(Function *function, uint32_t number, bool is_sole, Fate *fate) {
    const Register *reg = &function->registers[number];
    is_sole = is_sole && (!reg->definitions->next || (fate->is_carried && !fate->visits));
    EACH_LINK(use, reg->uses) {
        Step *step = use->item;
        if (++fate->visits > MAX_VISITS) {
            fate->is_used = fate->is_certain = true;
            return;
        }
        fate->meets_choice |=
            step->statement->opcode == PTX_OP_SELP && !is_predicate(function, number);
        if (is_sole && (note_selp(step, number, fate) || note_short_circuit(step, number, fate) ||
                        note_carried_use(function, step, fate)))
            continue;
        if (step->role == ROLE_PURE && !step->access && step->definitions.count &&
            !ptx_has_modifier(step->statement, "cc")) {
            VEC_EACH(result, &step->definitions) trace_fate(function, result->reg, is_sole, fate);
        } else if (!stores(step, number) || !is_dead_store(function, step, number)) {
            fate->is_used = fate->is_certain = true;
        }
    }
}

/* The halves of a word that a value is in. In a register of another size, it is in all of it. */
typedef enum { NO_HALF, LOW_HALF, HIGH_HALF, BOTH_HALVES } Halves;

/* The search for a use of one half of a loaded element. */
typedef struct {
    int visits;
    bool meets_pair; /* an instruction that computes two 16-bit results at once */
} HalfSearch;

static bool computes_pair(const PtxStatement *statement) {
    return ptx_has_modifier(statement, "f16x2") || ptx_has_modifier(statement, "bf16x2");
}

static bool is_two_halves(const PtxOperand *operand) {
    return operand->kind == PTX_VECTOR && operand->parts.count == 2 &&
           (registers_size(&operand->parts.items[0]) == 2 ||
            registers_size(&operand->parts.items[1]) == 2);
}

static Halves halves_that_name(const PtxOperand *low, const PtxOperand *high, uint32_t reg) {
    return (registers_is(low, reg) ? LOW_HALF : NO_HALF) |
           (registers_is(high, reg) ? HIGH_HALF : NO_HALF);
}

/* Which halves of one result of a pure step depend on these `halves` of a register. */
static Halves halves_reached(const Definition *result, uint32_t reg, Halves halves) {
    const PtxStatement *statement = result->step->statement;
    const PtxOperand *to = statement->operands.items, *from = to + 1;
    size_t count = statement->operands.count;
    if (count < 2) return BOTH_HALVES;
    if (statement->opcode == PTX_OP_CVT) {
        if (count == 3 && computes_pair(statement) && ptx_has_modifier(statement, "f32"))
            return halves_that_name(from + 1, from, reg);
        bool takes_low = statement->modifiers.count == 2 && ptx_has_modifier(statement, "u16") &&
                         registers_size(to) == 2;
        return takes_low && halves == HIGH_HALF ? NO_HALF : BOTH_HALVES;
    }
    if (statement->opcode == PTX_OP_MOV && registers_size(to) == 4 && is_two_halves(from))
        return halves_that_name(&from->parts.items[0], &from->parts.items[1], reg);
    if (statement->opcode == PTX_OP_MOV && is_two_halves(to))
        return halves & halves_that_name(&to->parts.items[0], &to->parts.items[1], result->reg)
                   ? BOTH_HALVES
                   : NO_HALF;
    bool keeps_apart = statement->opcode == PTX_OP_MOV || statement->opcode == PTX_OP_SELP ||
                       computes_pair(statement);
    return keeps_apart && registers_size(to) == 4 && from->kind != PTX_VECTOR ? halves
                                                                              : BOTH_HALVES;
}

static bool is_half_used(const Function *function, uint32_t reg, Halves halves,
                         HalfSearch *search) {
    EACH_LINK(use, function->registers[reg].uses) {
        const Step *step = use->item;
        if (++search->visits > MAX_VISITS) return true;
        if (halves == HIGH_HALF && step->statement->opcode == PTX_OP_ST && stores(step, reg) &&
            step->access->facts.element_size <= 2)
            continue;
        if (step->role != ROLE_PURE || step->access || ptx_has_modifier(step->statement, "cc") ||
            (step->statement->guard && registers_is(step->statement->guard, reg)))
            return true;
        search->meets_pair |= computes_pair(step->statement);
        VEC_EACH(result, &step->definitions) {
            Halves reached = halves_reached(result, reg, halves);
            bool is_new = result->reg != reg || reached != halves;
            if (reached && is_new && is_half_used(function, result->reg, reached, search))
                return true;
        }
    }
    return false;
}

/* The bytes of an element that reach only halves of pairs which nothing takes. The compiler would
 * have dropped such code, if each half had an instruction of its own. */
static uint32_t bytes_in_dropped_halves(const Function *function, const Access *load,
                                        uint32_t element) {
    const PtxOperand *target = &load->elements[element];
    uint32_t size = load->facts.element_size, dropped = 0;
    if (load->is_ordered || size != registers_size(target) || (size != 2 && size != 4)) return 0;
    for (uint32_t at = 0; at < size; at += 2) {
        HalfSearch search = {0};
        Halves halves = size == 2 ? BOTH_HALVES : at ? HIGH_HALF : LOW_HALF;
        if (!is_half_used(function, target->reg, halves, &search) && search.meets_pair)
            dropped |= 3u << at;
    }
    return dropped << element * size;
}

/* The compiler keeps "o[i] = j ? o[i] + x : x" in a register, which it loads before the loop. */
static bool is_carried(const Function *function, const Step *load, uint32_t reg) {
    int visits = 0;
    EACH_LINK(link, function->registers[reg].definitions) {
        const Step *loop = ((const Definition *)link->item)->step->loop;
        if (load->access->element_count > 1 || ++visits > MAX_VISITS) break;
        if (loop && loop->index > load->index) return true;
    }
    return false;
}

/* A plain sum has no condition, and sets its register only from what that held. */
static bool may_be_discarded(const Function *function, const Fate *fate, uint32_t reg) {
    if (!fate->is_used || fate->is_certain) return false;
    for (int i = 0; i < fate->deferred_count; i++)
        if (fate->deferred_uses[i].condition) return true;
    EACH_LINK(link, function->registers[reg].definitions) {
        const Step *step = ((const Definition *)link->item)->step;
        if (step > fate->load && !is_deferred_to(fate, step)) return true;
    }
    return false;
}

bool used_bytes_are_tracked(const Access *access) {
    return access->space != PTX_LOCAL && access->space != PTX_PARAM && access->space != PTX_CONST &&
           (!access->origin.root || roots_is_tracked(access->origin.root));
}

static void defer_element(Function *function, Step *load, uint32_t element, const Fate *fate) {
    Rewriter *rewriter = function->rewriter;
    load->access->facts.deferred |= 1u << element;
    if (fate->is_carried)
        rewriter_link(rewriter,
                      &function->registers[load->access->elements[element].reg].deferred_loads,
                      load);
    for (int i = 0; i < fate->deferred_count; i++) {
        DeferredUse *use = rewriter_new(rewriter, 1, sizeof *use);
        *use = fate->deferred_uses[i];
        use->element = element;
        rewriter_link(rewriter, &use->step->deferred_uses, use);
    }
}

static const Link *uses_of_result(const Function *function, const Step *step) {
    if (step->definitions.count != 1) return NULL;
    return function->registers[step->definitions.items->reg].uses;
}

static bool stores_back(const Access *store, const Access *load) {
    return store && store->facts.mode == CHECK_WRITE && store->facts.size == load->facts.size &&
           store->offset == load->offset && store->base->kind == load->base->kind &&
           (store->base->kind == PTX_REGISTER ? store->base->reg == load->base->reg
                                              : store->base->variable == load->base->variable);
}

/* Whether a word is loaded only to have some fixed bits replaced, and is then stored back. */
static bool sets_bit_field(const Function *function, const Step *load) {
    const Link *uses = uses_of_result(function, load);
    const PtxStatement *mask = uses && !uses->next ? ((const Step *)uses->item)->statement : NULL;
    if (!mask || mask->opcode != PTX_OP_AND || mask->operands.count != 3 ||
        mask->operands.items[2].kind != PTX_INTEGER)
        return false;
    uses = uses_of_result(function, uses->item);
    for (int visits = 0; uses && visits < MAX_VISITS; visits++) {
        const Step *step = uses->item;
        if (stores_back(step->access, load->access)) return true;
        uses = !uses->next && step->statement->opcode == PTX_OP_OR ? uses_of_result(function, step)
                                                                   : uses->next;
    }
    return false;
}

static void list_use(const Function *function, const Step *step, uint32_t used_bytes,
                     bool may_be_discarded) {
    if (used_bytes == (1u << step->access->facts.size) - 1 && !may_be_discarded) return;
    CheckUse use = {step->statement, used_bytes, may_be_discarded, .kind = USE_OF_RESULT};
    rewriter_list_use(function->rewriter, use);
}

/* A load of which nothing is used was kept on purpose, by `volatile` or a debug build. */
static void read_load(Function *function, Step *step) {
    Access *access = step->access;
    uint32_t element_bytes = (1u << access->facts.element_size) - 1, needed = 0, dropped = 0;
    /* A replay can follow a value wherever it goes, so for the race detector a suspicion is enough.
     * A fixed place in a variable is always safe to load ahead. */
    bool may_be_hoisted = access->base->kind == PTX_VARIABLE;
    for (uint32_t element = 0; element < access->element_count; element++) {
        if (access->elements[element].kind != PTX_REGISTER) continue;
        uint32_t reg = access->elements[element].reg;
        Fate fate = {step, .is_carried = is_carried(function, step, reg)};
        trace_fate(function, reg, true, &fate);
        if (fate.is_used) needed |= element_bytes << element * access->facts.element_size;
        dropped |= bytes_in_dropped_halves(function, access, element);
        may_be_hoisted |= fate.meets_choice;
        if (used_bytes_are_tracked(access) && may_be_discarded(function, &fate, reg))
            defer_element(function, step, element, &fate);
    }
    if (!needed && !neighbours_exist(access)) needed = (1u << access->facts.size) - 1;
    needed &= ~dropped;
    access->facts.needed = needed & access->used_bytes;
    list_use(function, step, needed & access->used_bytes,
             access->facts.deferred || (may_be_hoisted && !function->rewriter->is_debug));
    access->facts.is_struct = access->facts.size >= 8 || access->element_count > 1;
    access->facts.is_ahead = libraries_read_ahead(step);
}

/* In a debug build, an atomic's result is returned through two of CUDA's own functions. */
static bool is_result_used(const Function *function, const Step *step) {
    VEC_EACH(result, &step->definitions)
        EACH_LINK(use, function->registers[result->reg].uses) {
            const Step *user = use->item;
            bool returns = stores(user, result->reg) && user->role == ROLE_OTHER && !user->call;
            if (!returns || function->interface->is_result_used) return true;
        }
    return false;
}

bool used_bytes_find_results(Function *function) {
    bool has_news = false;
    VEC_EACH(step, &function->steps) {
        Step *call = step->statement->opcode == PTX_OP_CALL ? step : step->call;
        if (!call || !is_result_used(function, step)) continue;
        has_news |= !calls_interface(function, call)->is_result_used;
        calls_interface(function, call)->is_result_used = true;
    }
    return has_news;
}

/* An exchange whose result is dropped is just a store. */
static void read_atomic(const Function *function, const Step *step) {
    bool is_store = ptx_has_modifier(step->statement, "exch") && !is_result_used(function, step);
    if (!is_result_used(function, step)) list_use(function, step, 0, false);
    step->access->facts.needed = is_store ? 0 : (1u << step->access->facts.size) - 1;
}

/* A library may copy a struct one word at a time, each in a call of its own. */
static void read_store(const Function *function, const Step *step) {
    step->access->facts.is_struct =
        neighbours_exist(step->access) || libraries_own(function->rewriter->request->kernel);
}

/* Backwards, so that of two loads in "a && b" it is the second that is deferred. */
void used_bytes_read(Function *function) {
    for (size_t i = function->steps.count; i-- > 0;) {
        Step *step = &function->steps.items[i];
        if (!steps_is_plain_access(step)) continue;
        if (step->access->facts.mode == CHECK_READ && !sets_bit_field(function, step))
            read_load(function, step);
        if (step->access->facts.mode == CHECK_ATOMIC) read_atomic(function, step);
        if (step->access->facts.mode == CHECK_WRITE) read_store(function, step);
    }
}
