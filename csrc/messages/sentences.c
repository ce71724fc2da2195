/* Who did what, where, and in which threads. */
#include "messages/sentences.h"

#include "messages/words.h"

const char *sentences_deed(Draft *draft, const FaultFacts *facts) {
    CheckMode mode = facts->access.mode;
    const char *verb = mode == CHECK_READ    ? "read"
                       : mode == CHECK_WRITE ? "wrote"
                                             : "atomically updated";
    return draft_format(draft, "%s %s", facts->finding.kernel, verb);
}

const char *sentences_subject(const FaultFacts *facts) {
    if (facts->subject.name) return facts->subject.name;
    switch (facts->space) {
    case CHECK_HEAP: return "a heap block";
    case CHECK_LOCAL: return "a local array";
    case CHECK_CONSTANT: return "a parameter";
    default: return "another library's allocation";
    }
}

const char *sentences_place(Draft *draft, const FaultFacts *facts, Address address) {
    const char *place = words_range(draft, &facts->subject, address, address + facts->access.size);
    if (facts->subject.name) return place;
    return draft_format(draft, "%s of %s", place, sentences_subject(facts));
}

const char *sentences_argument(Draft *draft, const FaultFacts *facts) {
    const PointerArgument *argument = &facts->argument;
    const char *part = argument->is_struct ? "a pointer in " : "";
    if (argument->name) return draft_format(draft, "%sthe parameter '%s'", part, argument->name);
    return draft_format(draft, "%sparameter %zu", part, argument->number);
}

static const char *thread_named(Draft *draft, LaunchShape shape, uint64_t thread) {
    uint64_t size = dim3_volume(shape.block);
    return words_thread(draft, shape, dim3_coordinates(thread / size, shape.grid),
                        dim3_coordinates(thread % size, shape.block));
}

static void say_threads(Draft *draft, const FaultFacts *facts) {
    LaunchShape shape = facts->launch.shape;
    const char *launch = words_launch(draft, facts->finding.kernel, shape);
    const char *first = thread_named(draft, shape, facts->first_thread);
    draft_quote(draft, facts->line);
    /* Once an atomic has run, its bytes count as written, so the rest are a matter of timing. */
    if (facts->cause == CHECK_UNWRITTEN && facts->access.mode == CHECK_ATOMIC) {
        draft_detail(draft, "It happened in %s, first in %s", launch, first);
        return;
    }
    uint64_t count = facts->finding.count;
    draft_detail(draft, "It happened %s in %s",
                 count == 1 ? "once" : words_count(draft, count, "time"), launch);
    if (facts->first_thread == facts->last_thread)
        draft_say(draft, ", in %s", first);
    else
        draft_say(draft, ", from %s to %s", first, thread_named(draft, shape, facts->last_thread));
}

void sentences_threads(Draft *draft, const FaultFacts *facts) {
    say_threads(draft, facts);
    draft_say(draft, ".");
}

void sentences_where(Draft *draft, const FaultFacts *facts) {
    say_threads(draft, facts);
    if (facts->owner != MEMORY_OF_NOTHING && facts->access.size &&
        facts->highest - facts->lowest > facts->access.size)
        draft_say(draft, ", within %s",
                  words_range(draft, &facts->subject, facts->lowest, facts->highest));
    draft_say(draft, ".");
}

void sentences_alias(Draft *draft, const FaultFacts *facts) {
    const char *name = facts->subject.name, *alias = facts->argument.name;
    draft_event(draft, "The kernel loaded its pointer from memory. That address was taken",
                facts->address_taken_at);
    if (facts->finding.dialect) return; /* its arrays are named after the parameters */
    if (!facts->argument.number || !name || (alias && !strcmp(alias, name))) return;
    draft_detail(draft, "The kernel got %s as %s.", name, sentences_argument(draft, facts));
}
