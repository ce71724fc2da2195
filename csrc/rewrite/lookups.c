/* Finding the origin of a pointer that was loaded from memory. The runtime's look_up has the last
 * word, but takes some hundred instructions, so the twin tries the common cases itself. */
#include "rewrite/emission.h"

enum { MAX_REMEMBERED = 64, MAX_INLINE = 64 }; /* lookups of each kind, in one function */

#define INDEX_FIELD(function, field)                                                               \
    index_field(function, offsetof(CheckIndex, field), 8 * sizeof((CheckIndex *)0)->field)

static const char *index_field(Function *function, size_t offset, uint32_t bits) {
    const char **kept = &function->output->kept.index[offset / 4];
    EMIT_ONCE(function, kept, values_launch(function, offsetof(CheckLaunch, index) + offset, bits));
    return *kept;
}

const char *lookups_is_inside(Function *function, const char *pointer, const char *origin,
                              bool at_start) {
    const char *bounds = values_bounds_of(function, origin);
    const char *begin, *end;
    values_load_ends(function, bounds, &begin, &end);
    const char *is_past =
        emit_value(function, 1, at_start ? "setp.ge.s64" : "setp.gt.s64", "%s, %s", pointer, begin);
    return emit_value(function, 1, "setp.lt.and.s64", "%s, %s, %s", pointer, end, is_past);
}

/* As find_object in the runtime, among the `count` objects from `object`, which it moves on. */
static void bisect(Function *function, const char *pointer, const char *object, const char *count) {
    Aside aside = emit_aside(function, emit_value(function, 1, "setp.gt.u32", "%s, 1", count));
    const char *again = emit_new_label(function);
    emit_label(function, again);
    emit(function, ".pragma \"nounroll\"");
    const char *half = emit_value(function, 32, "shr.u", "%s, 1", count);
    const char *middle =
        emit_value(function, 64, "mad.wide.u32", "%s, %zu, %s", half, sizeof(CheckObject), object);
    const char *begin = emit_value(function, 64, "ld.global.u", "[%s]", middle);
    emit(function, "@%s mov.b64 %s, %s",
         emit_value(function, 1, "setp.le.u64", "%s, %s", begin, pointer), object, middle);
    emit(function, "sub.u32 %s, %s, %s", count, count, half);
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.gt.u32", "%s, 1", count), again);
    emit_return(function, aside);
}

/* Sets `object` to the only one in the table that may hold the pointer. */
static void find_in_index(Function *function, const char *pointer, const char *object) {
    const char *offset =
        emit_value(function, 64, "sub.s", "%s, %s", pointer, INDEX_FIELD(function, lowest));
    const char *number = emit_value(
        function, 32, "cvt.u32.u64", "%s",
        emit_value(function, 64, "shr.u", "%s, %s", offset, INDEX_FIELD(function, shift)));
    number = emit_value(function, 32, "min.u", "%s, %s", number, INDEX_FIELD(function, last));
    const char *bucket = emit_value(function, 64, "mad.wide.u32", "%s, %zu, %s", number,
                                    sizeof(CheckBucket), INDEX_FIELD(function, buckets));
    const char *count = emit_temporary(function, 64);
    emit(function, "ld.global.nc.v2.u64 {%s, %s}, [%s]", object, count, bucket);
    bisect(function, pointer, object, emit_value(function, 32, "cvt.u32.u64", "%s", count));
}

/* Whether this launch has gone forward from a boundary pointer that came from `source`. */
static const char *is_noted(Function *function, const char *object, const char *source) {
    const char *bytes =
        emit_value(function, 64, "sub.s", "%s, %s", object, VALUES_LAUNCH(function, table));
    const char *id =
        emit_value(function, 32, "div.u", "%s, %zu",
                   emit_value(function, 32, "cvt.u32.u64", "%s", bytes), sizeof(CheckObject));
    id = emit_value(function, 32, "add.u", "%s, %s", id, VALUES_LAUNCH(function, object_count));
    const char *key =
        emit_value(function, 64, "bfe.u", "%s, 3, %d",
                   emit_value(function, 64, "mov.b", "%s", source), CHECK_SOURCE_BITS);
    key = emit_value(function, 64, "mad.lo.u", "%s, %d, %s", key, 1 << CHECK_KEY_SHIFT,
                     emit_value(function, 64, "cvt.u64.u32", "%s", id));
    key = emit_plus(function, 64, key,
                    (int64_t)CHECK_TAGGED(CHECK_TAG_BOUNDARY, 1 << CHECK_KEY_SHIFT));
    const char *hash =
        emit_value(function, 64, "mul.lo.u", "%s, 0x%" PRIx64, key, CHECK_REACH_FACTOR);
    const char *slot =
        emit_value(function, 64, "bfe.u", "%s, 32, %d", hash, __builtin_ctz(CHECK_REACHES));
    slot = emit_value(function, 64, "mad.lo.u", "%s, 8, %s", slot, VALUES_HEADER(function, report));
    const char *noted =
        emit_value(function, 64, "ld.global.u", "[%s+%zu]", slot, offsetof(CheckReport, reaches));
    return emit_value(function, 1, "setp.eq.u64", "%s, %s", noted, key);
}

/* A pointer to an object's start may be the end of the one before: see checker/boundary.h. */
static void try_start(Function *function, const char *pointer, const char *source,
                      const char *object, const char *found) {
    const char *other = emit_new_label(function);
    emit(function, "@!%s bra %s", lookups_is_inside(function, pointer, object, true), other);
    const char *before = emit_value(function, 64, "max.u", "%s, %s",
                                    emit_plus(function, 64, object, -(int64_t)sizeof(CheckObject)),
                                    VALUES_LAUNCH(function, table));
    const char *begin = emit_value(function, 64, "ld.global.u", "[%s]", before);
    const char *size =
        emit_value(function, 64, "ld.global.u", "[%s+%zu]", before, offsetof(CheckObject, size));
    emit(function, "@%s bra %s",
         emit_value(function, 1, "setp.ne.u64", "%s, %s",
                    emit_value(function, 64, "add.s", "%s, %s", begin, size), pointer),
         found);
    emit(function, "@%s bra %s", is_noted(function, object, source), found);
    emit_label(function, other);
}

/* A pointer that is loaded in a loop mostly stays in one object, so that is tried first. Each that
 * is remembered takes a register for the whole function. */
static void ask_runtime(Function *function, const Definition *definition, const char *source) {
    const char *pointer = emit_register(function, definition->reg),
               *origin = emit_companion(function, definition->reg);
    if (!definition->step->loop || function->output->remembered_lookups++ >= MAX_REMEMBERED)
        return runtime_call(function, origin, "origin", "%s, %s", pointer, source);
    const char *last = emit_zeroed(function, 64, &function->registers[definition->reg].last_origin),
               *found = emit_new_label(function);
    emit(function, "@%s bra %s", lookups_is_inside(function, pointer, last, false), found);
    runtime_call(function, last, "origin", "%s, %s", pointer, source);
    emit_label(function, found);
    emit(function, "mov.b64 %s, %s", origin, last);
}

/* Only the runtime knows which of the pointers that a kernel has stored had left their objects. */
void lookups_search(Function *function, const Definition *definition, const char *source) {
    Rewriter *rewriter = function->rewriter;
    rewriter->result->searches = true;
    if (rewriter->stores_pointers || rewriter->is_debug ||
        function->output->inline_lookups++ >= MAX_INLINE)
        return ask_runtime(function, definition, source);
    const char *pointer = emit_register(function, definition->reg),
               *origin = emit_companion(function, definition->reg);
    rewriter->result->uses_index = true;
    find_in_index(function, pointer, origin);
    const char *begin, *end;
    values_load_ends(function, origin, &begin, &end);
    const char *is_before =
        emit_value(function, 1, function->goes_forward ? "setp.lt.s64" : "setp.le.s64", "%s, %s",
                   pointer, begin);
    Aside aside = emit_aside(
        function, emit_value(function, 1, "setp.ge.or.s64", "%s, %s, %s", pointer, end, is_before));
    if (!function->goes_forward) try_start(function, pointer, source, origin, aside.back);
    ask_runtime(function, definition, source);
    emit_return(function, aside);
}
