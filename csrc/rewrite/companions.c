/* Origins at run time. A register that may point into different objects is followed: it has a
 * companion, which holds the origin of its present value. Whatever sets the one sets the other. */
#include "rewrite/emission.h"

const char *companions_source(Function *function) {
    return emit_zeroed(function, 64, &function->output->kept.source);
}

const char *companions_origin(Function *function, Origin origin) {
    if (origin.kind == ORIGIN_DYNAMIC) return emit_companion(function, origin.reg);
    if (!origin.root) return emit_zeroed(function, 64, &function->output->kept.no_origin);
    if (origin.root->kind == ROOT_EXTENT) return stack_origin(function, origin.root);
    return VALUES_BOUNDS(function, origin.root, origin);
}

static void lose_sight_of(Root *root) {
    root->is_read = root->is_written = root->has_unasked_uses = true;
}

const char *companions_operand(Function *function, const PtxOperand *operand) {
    Origin origin = origins_of(function, operand);
    if (origin.root) lose_sight_of(origin.root);
    return companions_origin(function, origin);
}

/* Only one of the two may be a pointer. Any strong origin is greater than any weak one. */
static void follow_sum(Function *function, const char *result, const char *a, const char *b) {
    const char *lesser = emit_value(function, 64, "min.u", "%s, %s", a, b);
    const char *greater = emit_value(function, 64, "max.u", "%s, %s", a, b);
    const char *has_two =
        emit_value(function, 1, "setp.ge.u64", "%s, %d", lesser, CHECK_FIRST_OBJECT);
    emit(function, "selp.b64 %s, 0x%" PRIx64 ", %s, %s", result, CHECK_TAGGED(CHECK_TAG_UNSURE, 0),
         greater, has_two);
    function->rewriter->result->searches = true;
}

/* A distance within one object is a number. One between two may turn a pointer into another. */
static void follow_difference(Function *function, const char *result, const char *a,
                              const char *b) {
    const char *is_same = emit_value(function, 1, "setp.eq.and.u64", "%s, %s, %s", a, b,
                                     emit_value(function, 1, "setp.ne.u64", "%s, 0x%" PRIx64, a,
                                                CHECK_TAGGED(CHECK_TAG_UNSURE, 0)));
    const char *distance = emit_value(function, 64, "selp.b", "0, 0x%" PRIx64 ", %s",
                                      CHECK_TAGGED(CHECK_TAG_UNSURE, 0), is_same);
    const char *is_number = emit_value(function, 1, "setp.lt.u64", "%s, %d", b, CHECK_FIRST_OBJECT);
    emit(function, "selp.b64 %s, %s, %s, %s", result, a, distance, is_number);
    function->rewriter->result->searches = true;
}

static void follow_pair(Function *function, const Definition *definition, const char *result) {
    const char *a = companions_operand(function, definition->a),
               *b = companions_operand(function, definition->b);
    if (definition->flow == FLOW_SUM)
        follow_sum(function, result, a, b);
    else if (definition->flow == FLOW_DIFFERENCE)
        follow_difference(function, result, a, b);
    else
        emit(function, "selp.b64 %s, %s, %s, %s", result, a, b,
             spell_operand(function, steps_operand(function, definition->step, 3)));
}

static const char *single_origin(Function *function, const Definition *definition) {
    if (definition->flow == FLOW_PARAMETER)
        return values_parameter_origin(function, definition->word);
    if (definition->flow == FLOW_RESULT) return values_passed_origin(function, definition->word);
    if (definition->flow != FLOW_ROOT) return companions_operand(function, NULL);
    lose_sight_of(definition->root);
    return companions_origin(function, (Origin){ORIGIN_STATIC, .root = definition->root});
}

void companions_update(Function *function, const Definition *definition) {
    if (!function->registers[definition->reg].is_followed || definition->flow == FLOW_STACK ||
        origins_is_looked_up(function, definition))
        return;
    const char *result = emit_companion(function, definition->reg);
    const PtxOperand *sources[2];
    int count = origins_sources(function, definition, sources);
    if (count == 2) return follow_pair(function, definition, result);
    emit(function, "mov.b64 %s, %s", result,
         count ? companions_operand(function, sources[0]) : single_origin(function, definition));
}

/* A pointer loses its origin in memory. If it is outside its object, as "a - 1" is, then its value
 * would later suggest the wrong one, so the runtime is told. */
void companions_note_stores(Function *function, const Step *step) {
    for (uint32_t element = 0; step->access && element < step->access->element_count; element++) {
        const PtxOperand *value = origins_noted(function, step, element);
        if (value)
            frame_origins_keep(function, step, element, emit_register(function, value->reg),
                               companions_operand(function, value));
        value = origins_stored(function, step, element);
        if (!value) continue;
        const char *pointer = emit_register(function, value->reg), *fine = emit_new_label(function);
        const char *origin = companions_origin(function, origins_of(function, value));
        const char *is_fine =
            emit_value(function, 1, "setp.lt.or.s64", "%s, %d, %s", origin, CHECK_FIRST_OBJECT,
                       lookups_is_inside(function, pointer, origin, true));
        emit(function, "@%s bra %s", is_fine, fine);
        runtime_call(function, NULL, "stored", "%s, %s", pointer, origin);
        emit_label(function, fine);
    }
}

static void look_up(Function *function, const Definition *definition, const char *source) {
    if (!origins_are_noted(function, definition->step))
        return lookups_search(function, definition, source);
    const char *found = emit_new_label(function);
    frame_origins_recall(function, definition, source, emit_companion(function, definition->reg),
                         found);
    lookups_search(function, definition, source);
    emit_label(function, found);
}

/* What stands for the source of a pointer that came from no checked address: its slot in the frame,
 * or else the step itself. */
static const char *made_up_source(Function *function, const Step *step, int64_t offset) {
    uint64_t slot = step->access ? 2 * ((uint64_t)step->access->offset + (uint64_t)offset) + 8
                                 : 16 * (uint64_t)step->index;
    return emit_name(function, "0x%" PRIx64, ((uint64_t)function->ptx->index << 24) + slot);
}

void companions_look_up(Function *function, const Step *step) {
    VEC_EACH(definition, &step->definitions) {
        if (!origins_needs_lookup(function, definition)) continue;
        int64_t offset = 8 * (definition - step->definitions.items);
        look_up(function, definition,
                step->role == ROLE_ACCESS
                    ? emit_plus(function, 64, companions_source(function), offset)
                    : made_up_source(function, step, offset));
    }
}
