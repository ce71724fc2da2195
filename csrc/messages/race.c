/* A race's message names the element, each thread with its line, and why nothing orders them. Its
 * hint follows from the cure that the detector has judged to fit. */
#include "messages/race.h"

#include "messages/words.h"

static const char *const cure_names[] = {
    [CURE_BARRIER] = "barrier",
    [CURE_SYNCWARP] = "syncwarp",
    [CURE_WAIT] = "wait",
    [CURE_ATOMIC] = "atomic",
    [CURE_ATOMIC_RESULT] = "atomic-result",
    [CURE_WIDER_SCOPE] = "wider-scope",
    [CURE_SAME_SIZE] = "same-size",
    [CURE_FENCE] = "fence",
    [CURE_READER_FENCE] = "reader-fence",
    [CURE_SECOND_BUFFER] = "second-buffer",
    [CURE_SECOND_LAUNCH] = "second-launch",
    [CURE_GRID_SYNC] = "grid-sync",
    [CURE_BLOCK_INDEX] = "block-index",
    [CURE_OWN_ELEMENT] = "own-element",
};

static bool is_read(const char *access) {
    return !strcmp(access, "read");
}

static const char *verb(const char *access) {
    if (is_read(access)) return "reads";
    return strcmp(access, "write") ? "atomically updates" : "writes";
}

static const char *noun(const char *access) {
    return strcmp(access, "atomic") ? access : "atomic update";
}

static bool is_one_line(const Finding *finding) {
    Site own = finding->site, other = finding->other.site;
    return own.line == other.line && (!own.file || !strcmp(own.file, other.file));
}

static const char *buffer_name(const RaceFacts *facts) {
    return facts->subject.name ? facts->subject.name : "this memory";
}

static const char *element(Draft *draft, const RaceFacts *facts) {
    bool is_heap = !strcmp(facts->finding.space, "heap");
    const char *owner = is_heap ? "a heap block" : "another library's allocation";
    bool is_shared = !strcmp(facts->finding.space, "shared");
    if (is_shared) owner = "shared memory";
    if (!facts->has_subject) return owner;
    const Subject *subject = &facts->subject;
    if (is_shared && subject_length(subject) == 1 && !subject_field_at(subject, facts->address))
        return subject->name;
    const char *range = words_range(draft, &facts->subject, facts->address, facts->address + 1);
    return facts->subject.name ? range : draft_format(draft, "%s of %s", range, owner);
}

static void say_headline(Draft *draft, const RaceFacts *facts) {
    const Finding *finding = &facts->finding;
    const char *first = finding->other.access, *second = finding->access;
    draft_say(draft, "%s has a race on %s: ", finding->kernel, element(draft, facts));
    if (facts->kind == RACE_SAME_VALUE)
        draft_say(draft, "two threads write the same value to it");
    else if (facts->cure == CURE_WAIT)
        draft_say(draft, "an asynchronous copy %s it and a thread %s it", verb(first),
                  verb(second));
    else if (!strcmp(first, second))
        draft_say(draft, "two threads %s it",
                  strcmp(first, "write") ? "atomically update" : "write");
    else
        draft_say(draft, "one thread %s it and another %s it", verb(first), verb(second));
    draft_say(draft, ", in no fixed order.");
}

static void say_threads(Draft *draft, const RaceFacts *facts) {
    const Finding *finding = &facts->finding;
    const OtherHalf *other = &finding->other;
    draft_detail(
        draft, "In %s, %s %s it here, and ", words_launch(draft, finding->kernel, facts->shape),
        words_thread(draft, facts->shape, finding->block, finding->thread), verb(finding->access));
    const char *who = words_thread(draft, facts->shape, other->block, other->thread);
    if (facts->cure == CURE_WAIT)
        draft_say(draft, "%s starts the copy", who);
    else
        draft_say(draft, "%s %s it", who, verb(other->access));
    if (is_one_line(finding))
        draft_say(draft, "%s.", finding->site.line ? " on this same line" : "");
    else
        draft_other_half(draft, facts->other_line);
}

static void say_why(Draft *draft, const RaceFacts *facts) {
    BarrierLines barriers = facts->finding.barriers;
    if (facts->kind == RACE_VOLATILE)
        draft_detail(draft, "The write is volatile, which keeps it from being optimised away but "
                            "makes no thread wait.");
    if (facts->cure == CURE_WAIT && facts->lacks_wait)
        draft_detail(draft, "The copy has not been waited for, or only after the barrier. Until "
                            "then it may be under way, even for the thread that started it, and "
                            "__syncthreads() does not wait for it.");
    else if (facts->cure == CURE_WAIT)
        draft_detail(draft, "A wait covers only the copies of the thread that waits, and no "
                            "barrier comes between such a wait and this access.");
    else if (facts->cure == CURE_WIDER_SCOPE)
        draft_detail(draft, "They are in different blocks, and at least one of the two has only "
                            "its own block's scope.");
    else if (facts->cure == CURE_READER_FENCE)
        draft_detail(draft, "The later thread has seen a flag that was raised after a fence, but "
                            "has made no fence of its own.");
    else if (facts->cure == CURE_FENCE && facts->kind == RACE_PLAIN)
        draft_detail(draft, "One has seen a flag or a counter that the other wrote afterwards, but "
                            "with no fence before it, that may arrive first.");
    else if (facts->reach == REACH_GRID && facts->shape.is_cooperative &&
             draft->finding.dialect != DIALECT_TRITON)
        draft_detail(draft, "They are in different blocks, with no grid.sync() between the two.");
    else if (facts->reach == REACH_GRID)
        draft_detail(draft,
                     "They are in different %ss, which run in any order and share no barrier.",
                     words_block(draft));
    else if (facts->reach == REACH_WARP && facts->cure != CURE_BARRIER)
        draft_detail(draft, "They are in one warp, whose lanes need not run in step.");
    else if (barriers.before)
        draft_detail(
            draft,
            "Both have passed the barrier at line %u, and no other comes between the two accesses.",
            barriers.before);
    else
        draft_detail(draft, "They are in one %s, and no barrier comes between the two accesses.",
                     words_block(draft));
    if (facts->aliases[0])
        draft_detail(draft, "The kernel got %s both as '%s' and as '%s'.", buffer_name(facts),
                     facts->aliases[0], facts->aliases[1]);
}

/* "line 6", or "k.h:6" if that is not the finding's own file. */
static const char *place(Draft *draft, Site site) {
    const char *own = draft->finding.site.file;
    if (!site.file || !own || !strcmp(site.file, own))
        return draft_format(draft, "line %u", site.line);
    return draft_format(draft, "%s:%u", site.file, site.line);
}

static void hint_barrier(Draft *draft, const RaceFacts *facts, const char *barrier) {
    const Finding *finding = &facts->finding;
    const char *first = noun(finding->other.access), *second = noun(finding->access);
    Site from = finding->other.site, to = finding->site;
    if (facts->has_mbarriers)
        draft_hint(draft, "An mbarrier orders two accesses only if one comes before its thread "
                          "arrives, and the other after a wait for that same phase. Check that "
                          "first, if one is meant to. ");
    if (!from.line || !to.line)
        draft_hint(draft, "Put %s between the %s and the %s.", barrier, first, second);
    else if (facts->statement.line)
        draft_hint(draft,
                   "Put %s after %s, so that one round ends before the next begins. If a round "
                   "reads what other threads write in that round, read into a variable, and put "
                   "another %s before the write.",
                   barrier, place(draft, facts->statement), barrier);
    else if (to.line < from.line && !strcmp(from.file, to.file) && finding->barriers.before)
        draft_hint(draft, "Put %s after the %s at line %u, before the next %s at line %u.", barrier,
                   first, from.line, second, to.line);
    else
        draft_hint(draft, "Put %s between the %s at %s and the %s at line %u.", barrier, first,
                   place(draft, from), second, to.line);
    if (facts->cure == CURE_BARRIER) draft_hint(draft, " Every thread of the block must reach it.");
}

static bool differ_only_in_block(const Finding *finding) {
    return !memcmp(&finding->thread, &finding->other.thread, sizeof(Dim3));
}

static void hint(Draft *draft, const RaceFacts *facts) {
    const char *name = buffer_name(facts);
    const char *fence = facts->reach == REACH_GRID ? "__threadfence()" : "__threadfence_block()";
    switch (facts->cure) {
    case CURE_BARRIER: return hint_barrier(draft, facts, "__syncthreads()");
    case CURE_SYNCWARP: return hint_barrier(draft, facts, "__syncwarp()");
    case CURE_GRID_SYNC: return hint_barrier(draft, facts, "grid.sync()");
    case CURE_WAIT:
        return draft_hint(
            draft, "First wait for the copy, with cp.async.wait_group, "
                   "__pipeline_wait_prior or its cuda::barrier, and see that the wait leaves "
                   "only later copies under way. The first two wait only for the thread's own "
                   "copies, so put __syncthreads() after them.");
    case CURE_ATOMIC:
        draft_hint(draft, "Several threads read this element and write it back, so updates are "
                          "lost. Do both in one atomic, such as atomicAdd, atomicMax or atomicOr.");
        if (facts->reach == REACH_GRID && differ_only_in_block(&facts->finding))
            draft_hint(
                draft,
                " If each block should have elements of its own, add blockIdx to the index.");
        return;
    case CURE_ATOMIC_RESULT:
        return draft_hint(
            draft, "Use the value that the atomic returns in place of the plain read. If that read "
                   "only saves work and may be stale, say so with // pycumem: ignore data-race");
    case CURE_WIDER_SCOPE:
        return draft_hint(draft,
                          "Give both the device's scope: atomicAdd, say, and not atomicAdd_block.");
    case CURE_SAME_SIZE:
        return draft_hint(draft, "Atomic and volatile accesses agree only if they have the same "
                                 "size: use one type for both.");
    case CURE_FENCE:
        return draft_hint(draft,
                          "Put %s before the write that raises the flag, and after the read that "
                          "sees it; or use a release store and an acquire load.",
                          fence);
    case CURE_READER_FENCE:
        return draft_hint(draft,
                          "Put %s after the read that sees the flag, or make that an acquire load.",
                          fence);
    case CURE_SECOND_BUFFER:
        return draft_hint(draft,
                          "Write the new values to a second buffer, so that %s is only read, and "
                          "swap the two between launches.",
                          name);
    case CURE_SECOND_LAUNCH:
        return draft_hint(draft, "__syncthreads() waits for one block only. Do what needs other "
                                 "blocks' results in a second launch.");
    case CURE_BLOCK_INDEX:
        if (draft->finding.dialect == DIALECT_TRITON)
            return draft_hint(draft,
                              "Every program writes the same elements of %s. Add "
                              "tl.program_id to the offsets, or combine their values with an "
                              "atomic such as tl.atomic_add.",
                              name);
        return draft_hint(
            draft,
            "Every block writes the same elements of %s. Add the block to the index, as in "
            "blockIdx.x * blockDim.x + threadIdx.x, or let only one block write.",
            name);
    case CURE_OWN_ELEMENT:
        return draft_hint(draft, "Give each thread an element of its own, or let only one thread "
                                 "write. If any of the values will do, use atomicExch.");
    }
}

bool race_report(Findings *findings, const RaceFacts *facts, Error *error) {
    Draft draft = {.finding = facts->finding};
    draft.finding.cure = cure_names[facts->cure];
    say_headline(&draft, facts);
    draft_quote(&draft, facts->line);
    if (is_one_line(&facts->finding)) draft.finding.other.source = draft.finding.source;
    say_threads(&draft, facts);
    say_why(&draft, facts);
    hint(&draft, facts);
    return draft_report(&draft, findings, error);
}
