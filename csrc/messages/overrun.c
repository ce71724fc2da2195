/* Says where an access went that left its buffer or array. overrun_hint.c guesses why. */
#include "messages/overrun.h"

#include "messages/overrun_hint.h"
#include "messages/sentences.h"
#include "messages/words.h"

/* "a, which has 5 elements (20 bytes)", or the like: what the access should have stayed in. */
static const char *bounds_named(Draft *draft, const FaultFacts *facts) {
    const Subject *subject = &facts->subject;
    if (facts->begin != subject->start || facts->end != subject->start + subject->size)
        return draft_format(draft, "the view %s that it was given",
                            words_range(draft, subject, facts->begin, facts->end));
    const char *size = words_count(draft, subject->size, "byte");
    if (subject->type.rows.strides.count)
        size = draft_format(draft, "the shape %s and the strides %s", words_shape(draft, subject),
                            words_strides(draft, subject));
    else if (subject->type.rows.count)
        size = draft_format(draft, "the shape %s", words_shape(draft, subject));
    else if (subject->type.element.size)
        size = draft_format(draft, "%s (%s)",
                            words_count(draft, subject_length(subject), "element"), size);
    if (!subject->name) return draft_format(draft, "its %s", size);
    return draft_format(draft, "%s, which has %s", subject->name, size);
}

static void say_landing(Draft *draft, const FaultFacts *facts) {
    const Landing *landing = &facts->landing;
    if (!landing->name) return;
    draft_detail(draft, "%s is in %s%s",
                 overrun_has_both_ends(facts) ? sentences_place(draft, facts, facts->address)
                                              : "That address",
                 landing->is_same_buffer ? "another part of " : "", landing->name);
    if (landing->is_other_buffer)
        draft_say(draft, ", at byte %s", words_number(draft, landing->offset));
    draft_say(draft, ", so unchecked there would be no error: it would just %s that.",
              facts->access.mode == CHECK_READ ? "read" : "change");
}

/* An unsigned index that went below 0 is the highest of all, and is shown as what was meant. */
static void say_both_ends(Draft *draft, const FaultFacts *facts) {
    Address before = facts->lowest, past = facts->highest - facts->access.size;
    int64_t wrapped = overrun_wrapped_by(facts, past);
    if (wrapped && !overrun_is_before(facts, before)) {
        past = before;
        before = facts->subject.start - (Address)wrapped * subject_step(&facts->subject);
    }
    draft->finding.ends[0] = (int64_t)(before - facts->subject.start);
    draft->finding.ends[1] = (int64_t)(past - facts->subject.start);
    draft_say(draft, "%s %s and %s, before the start and past the end of %s.",
              sentences_deed(draft, facts),
              words_range(draft, &facts->subject, before, before + facts->access.size),
              sentences_place(draft, facts, past), bounds_named(draft, facts));
    sentences_threads(draft, facts);
}

void overrun_word(Draft *draft, const FaultFacts *facts) {
    if (overrun_has_both_ends(facts)) {
        say_both_ends(draft, facts);
    } else {
        const char *side = facts->is_between                          ? "between the elements"
                           : overrun_is_before(facts, facts->address) ? "before the start"
                                                                      : "past the end";
        draft_say(draft, "%s %s, %s of %s.", sentences_deed(draft, facts),
                  sentences_place(draft, facts, facts->address), side, bounds_named(draft, facts));
        sentences_where(draft, facts);
    }
    sentences_alias(draft, facts);
    say_landing(draft, facts);
    overrun_hint(draft, facts);
}
