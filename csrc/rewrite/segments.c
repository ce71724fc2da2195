/* Cutting straight runs of code into segments, whose accesses can all be tested at their start.
 *
 * A segment starts at an access. It takes in later ones for as long as their addresses can be
 * computed ahead, by a preview of the integer arithmetic that leads to them.
 */
#include "rewrite/analysis.h"

enum { MAX_MEMOS = 8, MAX_SCANNED = 8, TESTS_FOR_SCAN = 8 };

static Value value_of(Function *function, const Segment *segment, const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER && function->registers[operand->reg].set_in == segment)
        return function->registers[operand->reg].value;
    return (Value){.operand = operand, .origin = origins_of(function, operand)};
}

static bool is_known(Value value) {
    return value.step || value.operand;
}

static bool is_steady(const char *special) {
    return !strncmp(special, "%tid.", 5) || !strncmp(special, "%ntid.", 6) ||
           !strncmp(special, "%ctaid.", 7) || !strncmp(special, "%nctaid.", 8);
}

static bool can_preview(Function *function, const Step *step) {
    const PtxStatement *statement = step->statement;
    if (step->role != ROLE_PURE || statement->guard || step->definitions.count != 1 ||
        statement->operands.items->kind != PTX_REGISTER || ptx_has_modifier(statement, "cc"))
        return false;
    if (step->access) return step->access->space == PTX_PARAM;
    if (!ptx_has_trait(statement, PTX_INDEXES)) return false;
    for (size_t i = 1; i < statement->operands.count; i++) {
        const PtxOperand *operand = &statement->operands.items[i];
        if (ptx_has_parts(operand) || (operand->kind == PTX_NAME && !is_steady(operand->name)) ||
            !is_known(value_of(function, step->segment, operand)))
            return false;
    }
    return true;
}

static bool is_address_type(PtxType type) {
    size_t size = ptx_type_size(type);
    return (size == 4 || size == 8) && !ptx_type_is_float(type);
}

/* A copy of a register, or that plus a constant, keeps the register's anchor. */
static bool fold_constant(Function *function, const Step *step, Value *value) {
    const PtxStatement *statement = step->statement;
    const PtxOperand *operands = statement->operands.items;
    bool adds = statement->opcode == PTX_OP_ADD && statement->operands.count == 3 &&
                operands[2].kind == PTX_INTEGER && segment_can_span(operands[2].value);
    if ((!adds && statement->opcode != PTX_OP_MOV) || statement->operands.count < 2 ||
        operands[1].kind != PTX_REGISTER || statement->modifiers.count != 1 ||
        !is_address_type(ptx_type_named(statement->modifiers.items[0])))
        return false;
    *value = value_of(function, step->segment, &operands[1]);
    value->offset += adds ? operands[2].value : 0;
    return true;
}

static Origin origin_ahead(Function *function, const Definition *definition) {
    Origin origin = function->registers[definition->reg].origin;
    const PtxOperand *sources[2];
    if (origin.kind != ORIGIN_DYNAMIC) return origin;
    if (origins_sources(function, definition, sources) != 1) return (Origin){.kind = ORIGIN_UNSET};
    return value_of(function, definition->step->segment, sources[0]).origin;
}

static void note_definitions(Function *function, Step *step) {
    Value value = {0};
    if (can_preview(function, step)) {
        if (!fold_constant(function, step, &value)) value.step = step;
        value.origin = origin_ahead(function, step->definitions.items);
    }
    VEC_EACH(definition, &step->definitions) {
        function->registers[definition->reg].set_in = step->segment;
        function->registers[definition->reg].value = value;
    }
}

/* Whether an instruction of this space and mode can reach the root. If not, the runtime says so. */
static bool suits(const Access *access, const Root *root) {
    PtxSpace space = access->space, own = root->variable->space;
    bool reads = access->facts.mode == CHECK_READ;
    if (root->kind == ROOT_ARGUMENT) own = PTX_GLOBAL;
    if (access->facts.space == CHECK_GENERIC_SHARED) return own == PTX_SHARED;
    if (access->facts.space == CHECK_GENERIC_PUBLIC) return roots_is_tracked(root);
    if (root->kind == ROOT_CONSTANT)
        return reads && space != PTX_SHARED && space != PTX_LOCAL && space != PTX_PARAM;
    if (root->kind != ROOT_EXTENT) return space == own || space == PTX_GENERIC;
    if (roots_extent_space(root) == CHECK_CONSTANT)
        return reads && (space == PTX_PARAM || space == PTX_GENERIC);
    return access->facts.mode != CHECK_ATOMIC &&
           (space == own || space == PTX_LOCAL || space == PTX_GENERIC);
}

static bool has_fast_test(const Function *function, const Access *access, Origin origin) {
    bool is_narrow = steps_width(access->base) == 32;
    if (!segment_can_span(access->offset) || (is_narrow && access->space != PTX_SHARED))
        return false;
    if (origin.kind == ORIGIN_STATIC) return suits(access, origin.root);
    if (access->space == PTX_SHARED && !function->rewriter->result->shared_count) return false;
    return origin.kind == ORIGIN_DYNAMIC && access->facts.space != CHECK_GENERIC_SHARED &&
           (access->space == PTX_GENERIC || access->space == PTX_GLOBAL ||
            access->space == PTX_SHARED);
}

static bool is_same_anchor(Value a, Value b) {
    if (a.origin.kind != b.origin.kind || a.origin.root != b.origin.root ||
        (a.origin.kind == ORIGIN_DYNAMIC && a.origin.reg != b.origin.reg))
        return false;
    if (a.step || b.step) return a.step == b.step;
    if (a.operand->kind != b.operand->kind) return false;
    if (a.operand->kind == PTX_REGISTER) return a.operand->reg == b.operand->reg;
    return a.operand->variable == b.operand->variable && a.operand->value == b.operand->value;
}

/* What else decides where an access goes, or whether: a copy's condition, or a tile's stride. */
static const PtxOperand *second_operand(const Function *function, const Access *access) {
    int64_t bytes;
    return access->tile ? compound_stride(function, access->tile, &bytes)
                        : compound_condition(function, access);
}

/* Whether each lane is as far from the anchor in both. */
static bool have_same_shares(const Function *function, const PtxTile *a, const PtxTile *b) {
    bool a_is_plain = !a || a->lanes_name_lines, b_is_plain = !b || b->lanes_name_lines;
    if (a_is_plain || b_is_plain) return a_is_plain && b_is_plain;
    int64_t a_bytes, b_bytes;
    bool are_constant = !compound_stride(function, a, &a_bytes);
    are_constant &= !compound_stride(function, b, &b_bytes);
    return a == b || (are_constant && a_bytes == b_bytes && a->line_bytes == b->line_bytes &&
                      a->lane_bytes == b->lane_bytes);
}

static bool fits_group(const Function *function, const Group *group, const Access *access,
                       Value anchor) {
    const Access *member = group->accesses->item;
    return is_same_anchor(group->anchor, anchor) && group->space == access->space &&
           group->size == access->facts.size &&
           (anchor.offset + access->offset - group->low) % group->size == 0 &&
           have_same_shares(function, member->tile, access->tile) &&
           !compound_condition(function, member) && !compound_condition(function, access);
}

static Value anchor_of(Function *function, const Segment *segment, const Access *access) {
    Value anchor = value_of(function, segment, access->base);
    if (access->origin.kind == ORIGIN_STATIC) anchor.origin = access->origin; /* may be narrower */
    return anchor;
}

/* NULL if it needs one of its own. */
static Group *group_for(Function *function, Segment *segment, const Access *access) {
    Value anchor = anchor_of(function, segment, access);
    for (Group *group = segment->groups; group < segment->groups + segment->group_count; group++)
        if (fits_group(function, group, access, anchor)) return group;
    return NULL;
}

static bool can_be_tested(Function *function, const Segment *segment, const Access *access) {
    Value anchor = anchor_of(function, segment, access);
    const PtxOperand *second = second_operand(function, access);
    if (second && second->kind == PTX_REGISTER &&
        function->registers[second->reg].set_in == segment)
        return false;
    return is_known(anchor) && has_fast_test(function, access, anchor.origin) &&
           segment_can_span(anchor.offset + access->offset);
}

static void add_to_group(Function *function, Segment *segment, Access *access) {
    Value anchor = anchor_of(function, segment, access);
    Group *group = group_for(function, segment, access);
    int64_t at = access->displacement = anchor.offset + access->offset;
    if (!group) {
        group = &segment->groups[segment->group_count++];
        *group = (Group){anchor,    access->space, access->facts.size,
                         .low = at, .high = at,    .proven = access->proven};
    }
    group->proven &= access->proven;
    group->needs_cells |= !proofs_spare_cells(function, access);
    group->reads_cells |= !proofs_spare_cells(function, access) && access->facts.needed;
    if (at < group->low) group->low = at;
    if (at + group->size > group->high) group->high = at + group->size;
    rewriter_link(function->rewriter, &group->accesses, access);
    if (anchor.step) anchor.step->is_previewed = true;
}

/* Lanes that have no share of a segment's tiles skip its test, so they must need none. */
static bool suits_lanes(const Segment *segment, const Step *step) {
    bool is_for_all = !segment->lanes || segment->lanes == PTX_TILE_LANES;
    if (step->moves_taint && !is_for_all) return false;
    if (step->role != ROLE_ACCESS) return true;
    return step->access->tile ? step->access->tile->lanes == segment->lanes : is_for_all;
}

static bool is_free(const Function *function, const Access *access) {
    const Root *root = access->origin.root;
    bool leaves_tracks =
        function->rewriter->request->leaves_tracks && (!root || roots_is_allocated(root));
    return access->kind == ACCESS_PLAIN && proofs_place(access->proven) && !leaves_tracks &&
           has_fast_test(function, access, access->origin) && proofs_spare_cells(function, access);
}

/* Takes in all of a step's accesses, or none. */
static bool admit(Function *function, Segment *segment, const Step *step) {
    uint32_t groups = segment->group_count;
    if ((step->access->is_free = is_free(function, step->access))) return true;
    EACH_ACCESS(access, step) {
        if (!can_be_tested(function, segment, access)) return false;
        groups += !group_for(function, segment, access);
    }
    if (groups > SEGMENT_MAX_GROUPS) return false;
    EACH_ACCESS(access, step) add_to_group(function, segment, access);
    return true;
}

static void want_input(Function *function, Step *step, const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER) function->registers[operand->reg].wanted_in = step->segment;
}

static void complete_preview(Function *function, const Segment *segment) {
    for (Step *step = segment->last; step > segment->first; step--) {
        VEC_EACH(definition, &step->definitions) {
            Register *reg = &function->registers[definition->reg];
            step->is_previewed |= reg->wanted_in == segment;
            reg->wanted_in = NULL;
        }
        if (step->is_previewed) steps_visit_inputs(function, step, want_input);
    }
}

static bool stays_written(const Function *function, const Root *root) {
    return roots_is_tracked(root) && !root->takes_copies &&
           !roots_may_unwrite(function->rewriter, root);
}

static bool is_invariant(const Function *function, const Group *group, const Step *loop) {
    if (!loop || group->anchor.step || group->anchor.origin.kind != ORIGIN_STATIC ||
        !stays_written(function, group->anchor.origin.root) ||
        second_operand(function, group->accesses->item))
        return false;
    if (group->anchor.operand->kind != PTX_REGISTER) return true;
    int visits = 0;
    EACH_LINK(link, function->registers[group->anchor.operand->reg].definitions) {
        uint32_t index = ((const Definition *)link->item)->step->index;
        if (++visits > MAX_MEMOS || (index >= loop->index && index <= loop->loop_end)) return false;
    }
    return true;
}

/* A memo costs about as much as looking at two cells. */
static bool is_worth_memo(const Group *group) {
    const Link *accesses = group->accesses;
    return !proofs_place(group->proven) ||
           (group->reads_cells && accesses->next && accesses->next->next);
}

/* Bounds do not move, so where written bytes stay written, a test that has passed holds until its
 * address changes. Each memo takes a predicate, so only a function's first few loops get one. */
static void find_invariants(Function *function, Segment *segment, int *memos) {
    for (Group *group = segment->groups; group < segment->groups + segment->group_count; group++) {
        if ((*memos == MAX_MEMOS && !segment->has_memo) || !is_worth_memo(group) ||
            !is_invariant(function, group, segment->first->loop))
            continue;
        *memos += !segment->has_memo;
        segment->has_memo = group->is_invariant = true;
        if (group->anchor.operand->kind == PTX_REGISTER)
            rewriter_link(function->rewriter,
                          &function->registers[group->anchor.operand->reg].memos, segment);
    }
}

/* Threads that go different ways through a segment meet again only at its end. So what another
 * thread may be watching stands alone, and code that counts on a warp moving in step still can. */
static bool stands_alone(const Step *step) {
    return step->statement->guard || step->access->is_ordered;
}

static void extend(Function *function, Segment *segment) {
    const Step *end = function->steps.items + function->steps.count;
    for (Step *step = segment->first + 1; step < end && step - segment->first < SEGMENT_MAX_STEPS;
         step++) {
        if (origins_has_lookup(function, segment->last) || step->role == ROLE_LABEL ||
            step->role == ROLE_OTHER || !suits_lanes(segment, step))
            return;
        if (step->role == ROLE_ACCESS && (stands_alone(step) || !admit(function, segment, step)))
            return;
        if (step->role == ROLE_PURE && origins_has_lookup(function, step)) return;
        step->segment = segment;
        segment->last = step;
        note_definitions(function, step);
    }
}

static bool can_fail(const Segment *segment) {
    for (const Step *step = segment->first; step <= segment->last; step++)
        if (step->moves_taint) return true;
    for (const Group *group = segment->groups; group < segment->groups + segment->group_count;
         group++)
        if (!group->anchor.origin.root || !proofs_place(group->proven) || group->reads_cells)
            return true;
    return false;
}

/* How often the kernel tests a shared array's cells, where a test in a loop counts for many. */
static uint32_t count_tests(const Function *kernel, const Root *array) {
    uint32_t tests = 0;
    VEC_EACH(step, &kernel->steps) {
        const Segment *segment = step->segment;
        for (uint32_t i = 0; segment && step == segment->first && i < segment->group_count; i++) {
            const Group *group = &segment->groups[i];
            if (group->anchor.origin.root == array && group->reads_cells)
                tests += step->loop && !group->is_invariant ? TESTS_FOR_SCAN : 1;
        }
    }
    return tests;
}

/* See whole_arrays.c. */
static void choose_scanned_arrays(Function *kernel) {
    const CheckedPtx *result = kernel->rewriter->result;
    for (uint32_t id = 0, count = 0; id < result->shared_count && count < MAX_SCANNED; id++) {
        Root *array = result->objects.items[id];
        if ((array->offset | array->size) % 4 || !stays_written(kernel, array) ||
            count_tests(kernel, array) < TESTS_FOR_SCAN)
            continue;
        kernel->scanned_arrays |= array->scan_bit = 1u << count++;
    }
}

void segments_plan(Function *function) {
    int memos = 0;
    VEC_EACH(step, &function->steps) {
        if (step->role != ROLE_ACCESS || step->segment) continue;
        Segment *segment = step->segment = rewriter_new(function->rewriter, 1, sizeof *segment);
        segment->first = segment->last = step;
        segment->lanes = step->access->tile ? step->access->tile->lanes : 0;
        segment->has_fast_path = suits_lanes(segment, step) && admit(function, segment, step);
        if (segment->has_fast_path) {
            note_definitions(function, step);
            if (!stands_alone(step) && !step->access->is_free) extend(function, segment);
            complete_preview(function, segment);
            find_invariants(function, segment, &memos);
        }
        segment->has_slow_path = !segment->has_fast_path || can_fail(segment);
        function->lists_extents |= !segment->has_fast_path;
    }
    if (function->ptx->is_kernel && !function->rewriter->request->spills)
        choose_scanned_arrays(function);
}
