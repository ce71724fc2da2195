/* The fast test at the start of a segment. It passes only if every access is inside its bounds,
 * aligned and, for a load, written; and then it marks the cells of the stores. It never has to be
 * sure of a failure, since the runtime has the last word. */
#include "rewrite/emission.h"

/* The groups that are tested together, and what has been found so far. */
typedef struct {
    Function *function;
    Subject subjects[SEGMENT_MAX_GROUPS];
    size_t count;
    bool is_in_loop;
    const char *failed;        /* a predicate, or NULL */
    const char *misaligned[2]; /* 32 and 64 bits: not 0 if any is */
} Test;

#define EACH_SUBJECT(subject, test)                                                                \
    for (Subject *subject = (test)->subjects; subject < (test)->subjects + (test)->count; subject++)

/* The comparisons are signed, so bounds that end at 0 let nothing through. */
static void test_bounds(Test *test, const Subject *subject, const char *begin, const char *end) {
    Function *function = test->function;
    uint32_t bits = subject->bits;
    begin = emit_plus(function, bits, begin, -subject->group->low);
    end = emit_plus(function, bits, end, -subject->group->high);
    emit_condition(function, &test->failed, "lt", 's', bits, subject->anchor, begin);
    emit_condition(function, &test->failed, "gt", 's', bits, subject->anchor, end);
}

/* For a root whose place is known to the compiler, or whose size is. */
static void test_array(Test *test, const Subject *subject) {
    Function *function = test->function;
    const Group *group = subject->group;
    uint32_t bits = subject->bits;
    const char *begin = values_address(function, subject->root, group->space, bits);
    int64_t slack = (int64_t)subject->root->size - (group->high - group->low);
    if (roots_is_dynamic_shared(subject->root)) {
        const char *size = VALUES_HEADER(function, dynamic_bytes);
        if (bits == 64) size = emit_value(function, 64, "cvt.u64.u32", "%s", size);
        test_bounds(test, subject, begin,
                    emit_value(function, bits, "add.s", "%s, %s", begin, size));
    } else if (slack < 0) {
        test->failed = emit_value(function, 1, "mov.pred", "1");
    } else {
        const char *offset = emit_value(function, bits, "sub.s", "%s, %s", subject->anchor,
                                        emit_plus(function, bits, begin, -group->low));
        emit_condition(function, &test->failed, "gt", 'u', bits, offset,
                       emit_name(function, "%" PRId64, slack));
    }
}

static void make_generic(Function *function, Subject *subject) {
    if (subject->group->space != PTX_SHARED) return;
    const char *offset = emit_value(function, subject->bits, "sub.s", "%s, %s", subject->anchor,
                                    values_shared(function, PTX_SHARED, subject->bits));
    if (subject->bits == 32) offset = emit_value(function, 64, "cvt.s64.s32", "%s", offset);
    subject->anchor = emit_value(function, 64, "add.s", "%s, %s",
                                 values_shared(function, PTX_GENERIC, 64), offset);
    subject->bits = 64;
}

/* Once an address is known to be in shared memory, 32 bits hold it. */
static void make_narrow(Function *function, Subject *subject) {
    if (subject->group->space != PTX_SHARED)
        subject->anchor = emit_value(function, 64, "cvta.to.shared.u", "%s", subject->anchor);
    if (subject->bits == 64)
        subject->anchor = emit_value(function, 32, "cvt.u32.u64", "%s", subject->anchor);
    subject->bits = 32;
}

static void test_static(Test *test, Subject *subject) {
    Function *function = test->function;
    Root *root = subject->root;
    bool is_inside = subject->group->proven & PROVEN_INSIDE;
    if (roots_has_object(root)) {
        const char *begin = VALUES_BOUNDS(function, root, begin);
        if (!is_inside) test_bounds(test, subject, begin, VALUES_BOUNDS(function, root, end));
        if (subject->group->needs_cells) subject->cells = VALUES_BOUNDS(function, root, cells);
        subject->may_lack_cells = true;
        return;
    }
    if (!is_inside) test_array(test, subject);
    if (root->kind != ROOT_SHARED || !subject->group->needs_cells) return;
    if (function->ptx->is_kernel) subject->scan_bit = root->scan_bit;
    (function->rewriter->request->spills ? make_generic : make_narrow)(function, subject);
    subject->cells = values_shared_cells(function, subject->bits);
    subject->space = subject->bits == 32 ? ".shared" : "";
}

/* Gives a shared array's bounds their generic addresses. */
static void place_shared_bounds(Function *function, const char *begin, const char *end,
                                const char *cells) {
    const char *is_shared =
        emit_value(function, 1, "setp.ge.s64", "%s, 0x%" PRIx64, begin, CHECK_SHARED_BASE);
    const char *shift = emit_plus(function, 64, values_shared(function, PTX_GENERIC, 64),
                                  -(int64_t)CHECK_SHARED_BASE);
    emit(function, "@%s add.s64 %s, %s, %s", is_shared, begin, begin, shift);
    emit(function, "@%s add.s64 %s, %s, %s", is_shared, end, end, shift);
    emit(function, "@%s mov.b64 %s, %s", is_shared, cells, values_shared_cells(function, 64));
}

static void test_dynamic(Test *test, Subject *subject) {
    Function *function = test->function;
    const char *bounds =
        values_bounds_of(function, companions_origin(function, subject->group->anchor.origin));
    const char *begin, *end;
    values_load_ends(function, bounds, &begin, &end);
    subject->object = bounds;
    subject->cells =
        emit_value(function, 64, "ld.global.u", "[%s+%zu]", bounds, offsetof(CheckBounds, cells));
    subject->may_lack_cells = true;
    if (subject->group->space != PTX_GLOBAL && function->rewriter->result->shared_count) {
        place_shared_bounds(function, begin, end, subject->cells);
        make_generic(function, subject);
        subject->space = "";
    }
    test_bounds(test, subject, begin, end);
}

static void test_alignment(Test *test, const Subject *subject) {
    Function *function = test->function;
    uint32_t size = subject->group->size, bits = subject->bits;
    if (size == 1 || subject->group->proven & PROVEN_ALIGNED) return;
    const char *address = emit_plus(function, bits, subject->anchor, subject->group->low % size);
    const char *low_bits = emit_value(function, bits, "and.b", "%s, %u", address, size - 1);
    const char **all = &test->misaligned[bits / 64];
    *all = *all ? emit_value(function, bits, "or.b", "%s, %s", *all, low_bits) : low_bits;
}

static void add_misalignments(Test *test) {
    for (uint32_t i = 0; i < COUNT_OF(test->misaligned); i++)
        if (test->misaligned[i])
            emit_condition(test->function, &test->failed, "ne", 'u', 32 << i, test->misaligned[i],
                           "0");
}

static void test_place(Test *test, Subject *subject) {
    test_alignment(test, subject);
    if (subject->root)
        test_static(test, subject);
    else
        test_dynamic(test, subject);
}

static void test_place_if_due(Test *test, Subject *subject) {
    Function *function = test->function;
    Test own = {.function = function};
    test_place(&own, subject);
    add_misalignments(&own);
    if (!own.failed) return;
    const char *failed = emit_value(function, 1, "and.pred", "%s, %s", own.failed, subject->is_due);
    test->failed =
        test->failed ? emit_value(function, 1, "or.pred", "%s, %s", failed, test->failed) : failed;
}

static void add_subject(Test *test, const Group *group) {
    Function *function = test->function;
    Subject *subject = &test->subjects[test->count++];
    const Access *first = group->accesses->item;
    *subject = (Subject){group, group->anchor.origin.root, .space = ".global",
                         .bits = steps_width(first->base)};
    subject->anchor = group->anchor.step ? group->anchor.step->preview
                                         : spell_base(function, group->anchor.operand, group->space,
                                                      subject->bits);
    subject->anchor = spell_share(function, first->tile, subject->anchor, subject->bits);
    subject->is_due = spell_copy_reads(function, first);
    EACH_LINK(link, group->accesses) {
        CheckAccess facts = ((const Access *)link->item)->facts;
        if (subject->root) subject->root->is_read |= facts.needed != 0;
        if (subject->root) subject->root->is_written |= facts.mode != CHECK_READ;
    }
    (subject->is_due ? test_place_if_due : test_place)(test, subject);
}

static void give_up_if_failed(Test *test, const char *slow) {
    if (test->failed) emit(test->function, "@%s bra %s", test->failed, slow);
    test->failed = NULL;
}

static void test_cells_if_due(Test *test, const Subject *subject, const char *slow) {
    const char *done = emit_new_label(test->function);
    give_up_if_failed(test, slow);
    emit(test->function, "@!%s bra %s", subject->is_due, done);
    cells_test(test->function, subject, &test->failed);
    give_up_if_failed(test, slow);
    emit_label(test->function, done);
}

/* Whether an earlier subject has the same bounds, so that it has been dealt with. */
static bool repeats_root(const Test *test, const Subject *subject) {
    for (const Subject *earlier = test->subjects; earlier < subject; earlier++)
        if (subject->root && earlier->root == subject->root) return true;
    return false;
}

/* CheckHeader.watched. A loop has a copy, from which it drops the boundaries it has reached. */
static const char *watched_bounds(Test *test) {
    Function *function = test->function;
    const char **copy = &function->output->kept.watched;
    if (!test->is_in_loop) return VALUES_HEADER(function, watched);
    EMIT_ONCE(function, copy, VALUES_HEADER(function, watched));
    return *copy;
}

static void add_watch(Test *test, const char **predicate, uint32_t bits) {
    const char *watched =
        emit_value(test->function, 32, "and.b", "%s, %u", watched_bounds(test), bits);
    emit_condition(test->function, predicate, "ne", 'u', 32, watched, "0");
}

/* Nothing is proven inside an argument on a boundary, unless everything is. */
static bool may_be_boundary(const Subject *subject) {
    return subject->root && subject->root->kind == ROOT_ARGUMENT &&
           !(subject->group->proven & PROVEN_INSIDE);
}

/* A predicate: some object is partly written or on a boundary, so that there is more to test. */
static const char *needs_closer_look(Test *test, uint32_t *boundaries) {
    Function *function = test->function;
    const char *needs = NULL;
    uint32_t partial = 0;
    EACH_SUBJECT(subject, test) {
        if (!subject->may_lack_cells) continue;
        int number = subject->root ? values_bounds_number(function, subject->root) : -1;
        if (number < 0 && subject->group->reads_cells)
            emit_condition(function, &needs, "ne", 'u', 64, subject->cells, "0");
        if (number < 0) continue;
        partial |= (uint32_t)subject->group->reads_cells << number;
        *boundaries |= (uint32_t)may_be_boundary(subject) << (CHECK_MAX_BOUNDS + number);
    }
    if (partial | *boundaries) add_watch(test, &needs, partial | *boundaries);
    return needs;
}

/* Notes that the launch has reached the later object through a boundary (checker/boundary.h). */
static void note_boundaries(Test *test, uint32_t boundaries) {
    Function *function = test->function;
    const char *has_any = NULL, *done = emit_new_label(function);
    add_watch(test, &has_any, boundaries);
    emit(function, "@!%s bra %s", has_any, done);
    EACH_SUBJECT(subject, test) {
        if (!may_be_boundary(subject) || repeats_root(test, subject)) continue;
        const char *flag = emit_plus(function, 64, values_object(function, subject->root),
                                     offsetof(CheckObject, is_unreached));
        const char *unreached = emit_value(function, 32, "ld.global.u8", "[%s]", flag);
        const char *is_news = emit_value(function, 1, "setp.ne.u32", "%s, 0", unreached);
        if (subject->is_due)
            emit(function, "and.pred %s, %s, %s", is_news, is_news, subject->is_due);
        emit(function, "@%s st.global.u8 [%s], 0", is_news, flag);
    }
    if (test->is_in_loop)
        emit(function, "and.b32 %s, %s, %u", watched_bounds(test), watched_bounds(test),
             ~boundaries);
    emit_label(function, done);
}

/* Tests the cells of all subjects that have the bounds of `first`, if it has any. */
static void test_partial(Test *test, const Subject *first, const char *slow) {
    Function *function = test->function;
    const char *whole = NULL;
    for (const Subject *subject = first; subject < test->subjects + test->count; subject++) {
        if (!subject->group->reads_cells ||
            (subject != first && (!first->root || subject->root != first->root)))
            continue;
        if (!whole) {
            whole = emit_new_label(function);
            emit(function, "@%s bra %s",
                 emit_value(function, 1, "setp.eq.u64", "%s, 0", subject->cells), whole);
        }
        if (subject->is_due)
            test_cells_if_due(test, subject, slow);
        else
            cells_test(test->function, subject, &test->failed);
    }
    give_up_if_failed(test, slow);
    if (whole) emit_label(function, whole);
}

/* The common case, wholly written buffers, takes one branch that is not taken. */
static void look_closer(Test *test, const char *slow) {
    Function *function = test->function;
    uint32_t boundaries = 0;
    const char *needs = needs_closer_look(test, &boundaries);
    if (!needs) return give_up_if_failed(test, slow);
    const char *closer = emit_new_label(function), *back = emit_new_label(function);
    if (test->failed) needs = emit_value(function, 1, "or.pred", "%s, %s", needs, test->failed);
    emit(function, "@%s bra %s", needs, closer);
    emit_label(function, back);
    Text *out = emit_into(function, &function->output->tail);
    emit_label(function, closer);
    give_up_if_failed(test, slow);
    if (boundaries) note_boundaries(test, boundaries);
    EACH_SUBJECT(subject, test)
        if (subject->may_lack_cells && !repeats_root(test, subject))
            test_partial(test, subject, slow);
    emit(function, "bra %s", back);
    emit_into(function, out);
}

static bool reads_shared_cells(const Subject *subject) {
    return subject->cells && !subject->may_lack_cells && subject->group->reads_cells;
}

/* Those of the arrays that are watched for becoming whole, or those of the others. */
static void test_shared_cells(Test *test, bool are_scanned, const char *slow) {
    Function *function = test->function;
    uint32_t bits = 0;
    EACH_SUBJECT(subject, test)
        if (are_scanned && reads_shared_cells(subject)) bits |= subject->scan_bit;
    const char *whole = bits ? emit_new_label(function) : NULL;
    if (whole) emit(function, "@%s bra %s", whole_arrays_include(function, bits), whole);
    EACH_SUBJECT(subject, test)
        if (reads_shared_cells(subject) && !subject->scan_bit == !are_scanned)
            cells_test(test->function, subject, &test->failed);
    give_up_if_failed(test, slow);
    if (whole) emit_label(function, whole);
}

static void test_groups(Test *test, const Segment *segment, bool are_invariant, const char *slow) {
    for (uint32_t i = 0; i < segment->group_count; i++)
        if (segment->groups[i].is_invariant == are_invariant)
            add_subject(test, &segment->groups[i]);
    add_misalignments(test);
    look_closer(test, slow);
    test_shared_cells(test, false, slow);
    test_shared_cells(test, true, slow);
}

/* Whether it may be in a buffer or a module's variable. */
static bool is_allocated(const Subject *subject) {
    return subject->root ? roots_is_allocated(subject->root) : subject->group->space != PTX_SHARED;
}

static void mark_all(Test *test) {
    Function *function = test->function;
    EACH_SUBJECT(subject, test) {
        if (subject->cells) cells_mark(function, subject);
        if (!function->rewriter->request->leaves_tracks || !is_allocated(subject)) continue;
        tracks_leave(function, subject->group, subject->anchor,
                     subject->root ? values_object(function, subject->root) : subject->object,
                     subject->is_due);
    }
}

/* No cell is marked until every test has passed. */
void fast_path_test(Function *function, Segment *segment, const char *slow) {
    Test varying = {.function = function, .is_in_loop = segment->first->loop},
         invariant = {.function = function};
    for (Step *step = segment->first; step <= segment->last; step++) {
        if (step->is_previewed) spell_preview(function, step);
        if (step->moves_taint) varying.failed = carrying_is_on(function);
    }
    test_groups(&varying, segment, false, slow);
    if (segment->has_memo) {
        const char *known = emit_new_label(function),
                   *memo = emit_zeroed(function, 1, &segment->memo);
        emit(function, "@%s bra %s", memo, known);
        test_groups(&invariant, segment, true, slow);
        mark_all(&invariant);
        emit(function, "mov.pred %s, 1", memo);
        emit_label(function, known);
    }
    mark_all(&varying);
}
