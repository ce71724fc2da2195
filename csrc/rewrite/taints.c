/* Copies of unwritten bytes. This is the one account of them; carrying.c writes their code, and
 * cukernels/checker/taints.cuh is the runtime's part.
 *
 * Copying a struct loads its padding, the rest of its strings and unions, and fields that nobody
 * has set yet. Only what becomes of those bytes tells whether that is a fault. So where a load may
 * be part of a struct's copy, and some of the struct is written, its unwritten bytes are not
 * reported but *tainted*. A CheckTaint says which bytes of a register those are, and which load
 * brought them. It follows them through registers, the frame, arguments and results, until they are
 *
 * - stored in a struct, whose cells then say that they are unwritten there too; or
 * - stored as an element of their own, or computed with. That is reported, at the load's line.
 *
 * Few threads ever meet a taint, so taints are kept in local memory, and all code for them is
 * skipped until the thread has met its first. From then on, segments that move taints take their
 * slow path. This file finds the loads that can give a taint, and everything that it can reach.
 */
#include "rewrite/analysis.h"

enum { MAX_VISITS = 64, MAX_USES = 4, MAX_SLOTS = 1024 };

/* Where the bytes of one loaded element can go. */
typedef struct {
    const Step *load;
    int visits, uses;
    bool leaves;     /* for memory, the frame or another function */
    bool is_certain; /* to be used, so that the load itself may as well be reported */
} Search;

/* An argument that points to numbers wider than a byte, by the kernel's signature. */
static bool is_plain(const Function *function, const Access *access) {
    const Root *root = access->origin.root;
    return root && root->kind == ROOT_ARGUMENT &&
           rewriter_parameter(function->rewriter, root->variable) == CHECK_POINTER_TO_NUMBERS;
}

static bool is_whole(const Move *move, const Search *search) {
    uint32_t size = search->load->access->facts.element_size;
    uint32_t bytes = CHECK_BYTE_MAP(0, 0, size), mask = (uint32_t)(((uint64_t)1 << 4 * size) - 1);
    return (move->map & mask) == bytes && !move->condition;
}

/* A use in an inner loop counts as certain too, so that such a loop need never look for taints. */
static void note_use(const Function *function, const Step *step, bool is_intact, Search *search) {
    const Step *load = search->load;
    search->uses++;
    search->is_certain |=
        is_intact && step > load && step->branches == load->branches && !step->statement->guard;
    search->is_certain |= !function->rewriter->is_debug && step->loop && step->loop > load;
}

/* `is_intact` says that the register surely holds the whole element, as it was loaded. */
static void explore(const Function *function, uint32_t reg, bool is_intact, Search *search) {
    const Step *previous = NULL;
    EACH_LINK(link, function->registers[reg].uses) {
        const Step *step = link->item;
        if (++search->visits > MAX_VISITS || search->is_certain) return;
        if (step == previous) continue;
        previous = step;
        VEC_EACH(move, &step->moves) {
            if (move->from.kind != HOLDER_REGISTER || move->from.index != reg) continue;
            bool stays_intact = is_intact && is_whole(move, search);
            bool is_element = move->to.kind == HOLDER_MEMORY && is_plain(function, step->access) &&
                              step->access->facts.element_size <= 4;
            if (move->to.kind == HOLDER_REGISTER)
                explore(function, move->to.index,
                        stays_intact && !function->registers[move->to.index].is_guess, search);
            else if (move->to.kind == HOLDER_USE || is_element)
                note_use(function, step, stays_intact, search);
            else
                search->leaves = true;
        }
    }
}

static bool is_shared(const Access *access) {
    const Root *root = access->origin.root;
    return access->space == PTX_SHARED || (root && root->kind == ROOT_SHARED);
}

/* A small struct or union is copied as one integer. But so is every pointer in a debug build, and
 * every key of a sort in shared memory, and those kernels should not pay for taints. */
static bool may_be_small_struct(const Function *function, const Step *load) {
    return load->access->facts.size > 1 && !steps_has_floats(load->statement) &&
           !is_shared(load->access) && (load->access->origin.root || !function->rewriter->is_debug);
}

/* Whether the load can be the first to meet unwritten bytes in a struct. */
static bool can_start_taint(const Function *function, const Access *access) {
    const Root *root = access->origin.root;
    bool is_initialised = root && root->variable->initial.count;
    return used_bytes_are_tracked(access) && !is_initialised &&
           !(is_shared(access) && libraries_own(function->rewriter->request->kernel));
}

static void search_from_load(Function *function, const Step *load) {
    Access *access = load->access;
    bool is_part = neighbours_exist(access) || access->element_count > 1;
    if (is_plain(function, access) || access->facts.is_subword || access->facts.element_size > 8)
        return;
    VEC_EACH(move, &load->moves) {
        if (move->from.kind != HOLDER_MEMORY || move->to.kind != HOLDER_REGISTER) continue;
        Search search = {.load = load};
        explore(function, move->to.index, true, &search);
        /* A struct that a loop or a sorting network moves about outlasts the search. */
        if (search.visits > MAX_VISITS) search.leaves = false;
        if (search.is_certain || (!search.leaves && (!is_part || search.uses > MAX_USES))) continue;
        access->copied |= 1u << move->from.index;
        access->facts.is_struct = true;
        if (!can_start_taint(function, access) || !(is_part || may_be_small_struct(function, load)))
            continue;
        function->rewriter->result->has_taints = true;
        if (access->origin.root) access->origin.root->gives_taint = true;
    }
}

void taints_find_loads(Function *function) {
    moves_read(function);
    VEC_EACH(step, &function->steps)
        if (steps_is_plain_access(step) && step->access->facts.mode == CHECK_READ)
            search_from_load(function, step);
}

static bool is_in_frame(const Function *function, const Access *access) {
    return access->origin.root && access->origin.root->variable == function->planes.frame;
}

static uint32_t *passed_words(Function *function, const Step *step, Holder holder) {
    Interface *interface = calls_interface_crossed(function, step);
    return holder.kind == HOLDER_ARGUMENT ? &interface->tainted_arguments
                                          : &interface->tainted_results;
}

bool taints_reach(Function *function, const Step *step, Holder holder) {
    switch (holder.kind) {
    case HOLDER_REGISTER: return function->registers[holder.index].is_tainted;
    case HOLDER_FRAME: return function->planes.is_tainted;
    case HOLDER_ARGUMENT:
    case HOLDER_RESULT: return *passed_words(function, step, holder) >> holder.index & 1;
    case HOLDER_MEMORY: return step->access && step->access->facts.tainted >> holder.index & 1;
    default: return false;
    }
}

static void taint_frame(Function *function) {
    function->planes.is_tainted = function->planes.frame != NULL;
}

static void taint_memory(Function *function, Access *store, uint32_t element) {
    Root *root = store->origin.root;
    store->facts.tainted |= 1u << element;
    if (is_in_frame(function, store)) taint_frame(function);
    if (root) root->takes_taint = true;
    function->rewriter->result->scatters_taint |= !root;
}

/* True if the holder can be tainted and was not. */
static bool taint(Function *function, const Step *step, Holder holder) {
    if (taints_reach(function, step, holder)) return false;
    if (holder.kind == HOLDER_REGISTER) function->registers[holder.index].is_tainted = true;
    if (holder.kind == HOLDER_FRAME) taint_frame(function);
    if (holder.kind == HOLDER_MEMORY && step->access)
        taint_memory(function, step->access, holder.index);
    if (holder.kind == HOLDER_ARGUMENT || holder.kind == HOLDER_RESULT)
        *passed_words(function, step, holder) |= 1u << holder.index;
    return taints_reach(function, step, holder);
}

static bool may_load_taint(const Function *function, const Access *load) {
    const Root *root = load->origin.root;
    if (is_in_frame(function, load)) return function->planes.is_tainted;
    return !root || root->gives_taint || root->takes_taint ||
           (roots_is_tracked(root) && function->rewriter->result->scatters_taint);
}

bool taints_spread(Function *function) {
    bool has_news = false;
    if (!function->rewriter->result->has_taints) return false;
    if (function->rewriter->result->scatters_taint) taint_frame(function);
    VEC_EACH(step, &function->steps) {
        Access *access = step->access;
        if (access && access->copied && may_load_taint(function, access))
            access->facts.tainted = access->copied;
        VEC_EACH(move, &step->moves)
            if (taints_reach(function, step, move->from))
                has_news |= taint(function, step, move->to);
    }
    return has_news;
}

/* The runtime's carried_bytes carries nothing from an array of numbers. */
void taints_find_copies(Function *function) {
    const CheckedPtx *result = function->rewriter->result;
    VEC_EACH(step, &function->steps) {
        const Access *read = step->access;
        if (!read || !read->copy || read->proven & PROVEN_WRITTEN || is_plain(function, read))
            continue;
        const Root *target = read->next->origin.root;
        for (uint32_t id = 0; id < result->shared_count; id++)
            result->objects.items[id]->takes_copies |=
                !target || target == result->objects.items[id];
    }
}

bool taints_can_start(const Function *function) {
    VEC_EACH(step, &function->steps) {
        const Access *access = step->access;
        if (access && access->copied && access->facts.tainted && used_bytes_are_tracked(access) &&
            !(access->proven & PROVEN_WRITTEN))
            return true;
    }
    return false;
}

/* The last use of a register that lives within one run of straight code; or else NULL. */
static const Step *end_of_short_life(const Register *reg) {
    const Step *start = ((const Definition *)reg->definitions->item)->step;
    if (reg->definitions->next || !reg->uses) return NULL;
    EACH_LINK(link, reg->uses) {
        const Step *use = link->item;
        if (use <= start || use->branches != start->branches) return NULL;
    }
    return reg->uses->item;
}

/* Gives each tainted register a slot for its taint. Those with short lives take turns at a few. */
static void assign_slots(Function *function) {
    const Step *busy_until[MAX_SLOTS] = {0}, *end = function->steps.items + function->steps.count;
    VEC_EACH(step, &function->steps)
        VEC_EACH(definition, &step->definitions) {
            Register *reg = &function->registers[definition->reg];
            if (!reg->is_tainted || reg->definitions->item != definition) continue;
            const Step *last = end_of_short_life(reg);
            uint32_t slot = last ? 0 : function->taint_slots;
            while (slot < function->taint_slots && busy_until[slot] >= step) slot++;
            reg->is_tainted = slot < MAX_SLOTS;
            if (!reg->is_tainted) continue;
            reg->taint_slot = slot;
            busy_until[slot] = last ? last : end;
            if (slot == function->taint_slots) function->taint_slots++;
        }
}

static bool moves_taint(Function *function, const Step *step) {
    if (step->role == ROLE_ACCESS && is_in_frame(function, step->access) &&
        function->planes.is_tainted)
        return true;
    VEC_EACH(definition, &step->definitions)
        if (function->registers[definition->reg].is_tainted) return true;
    VEC_EACH(move, &step->moves)
        if (taints_reach(function, step, move->from) || taints_reach(function, step, move->to))
            return true;
    return false;
}

void taints_plan(Function *function) {
    if (!function->rewriter->result->has_taints) return;
    assign_slots(function);
    function->lists_extents |= function->planes.is_tainted;
    function->has_taints = function->planes.is_tainted;
    VEC_EACH(step, &function->steps) {
        step->moves_taint = moves_taint(function, step);
        function->lists_extents |=
            step->moves_taint && step->role == ROLE_ACCESS && !used_bytes_are_tracked(step->access);
        function->has_taints |= step->moves_taint;
    }
}
