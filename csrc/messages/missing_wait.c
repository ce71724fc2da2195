/* Names both uses, why the waits that were made do not serve, and the call that would. */
#include "messages/missing_wait.h"

#include "messages/words.h"

static bool is_host(const Party *party) {
    return party->queue.kind == QUEUE_NONE;
}

static const char *access_of(TouchKind kind) {
    if (!(kind & TOUCH_WRITES)) return "read";
    return kind & TOUCH_STRONG ? "atomic" : "write";
}

static const char *name_of(const Party *party) {
    if (is_host(party)) return "The host";
    if (party->kind == PARTY_FUNCTION) return "A host function";
    return party->kernel ? party->kernel : party->call;
}

/* What it did, or with `goes_on` was doing. */
static const char *verb_of(const Party *party, TouchKind kind, bool goes_on) {
    static const char *const verbs[][2] = {{"read", "reading"},
                                           {"wrote", "writing"},
                                           {"allocated", "allocating"},
                                           {"freed", "freeing"}};
    if (party->kind == PARTY_ALLOCATOR) return verbs[2][goes_on];
    return verbs[party->kind == PARTY_FREER ? 3 : kind & TOUCH_WRITES][goes_on];
}

static void say_headline(Draft *draft, const MissingWait *facts, const Subject *subject) {
    const Party *later = facts->later_party, *earlier = facts->earlier_party;
    draft_say(draft, "%s %s %s while %s%s may still have been %s it.", name_of(later),
              verb_of(later, facts->later_kind, false),
              later->kind == PARTY_FREER ? subject->name
                                         : words_range(draft, subject, facts->start, facts->end),
              strcmp(name_of(later), name_of(earlier)) ? "" : "another ", name_of(earlier),
              verb_of(earlier, facts->earlier_kind, true));
}

static void say_queue(Draft *draft, QueueFacts queue) {
    if (queue.kind == QUEUE_LEGACY) return draft_say(draft, "the default stream");
    if (queue.kind == QUEUE_PER_THREAD) return draft_say(draft, "a thread's default stream");
    draft_say(draft, "a %sstream", queue.kind == QUEUE_NON_BLOCKING ? "non-blocking " : "");
    if (queue.created_at.file) draft_say(draft, " created");
    draft_site(draft, queue.created_at);
}

static void say_queues(Draft *draft, const MissingWait *facts) {
    QueueFacts later = facts->later_party->queue, earlier = facts->earlier_party->queue;
    if (facts->is_within_graph)
        return draft_detail(draft,
                            "Both are nodes of one graph, and neither depends on the other.");
    draft_detail(draft, "That is in ");
    say_queue(draft, earlier);
    if (later.kind == QUEUE_NONE) return draft_say(draft, ", which the host had not waited for.");
    draft_say(draft, ", and this in ");
    if (later.kind == earlier.kind && later.created_at.line == earlier.created_at.line)
        draft_say(draft, "another");
    else
        say_queue(draft, later);
    draft_say(draft, ".");
}

static void say_last_wait(Draft *draft, const WaitFacts *wait) {
    draft_detail(draft, "The last wait, %s", wait->call);
    draft_site(draft, wait->site);
    if (!wait->is_for_event) return draft_say(draft, ", was for another stream.");
    if (!wait->was_recorded)
        return draft_say(draft, ", was for an event that had not been recorded yet.");
    draft_say(draft, ", was for an event that was recorded");
    draft_site(draft, wait->recorded_at);
    draft_say(draft, ", not after that work.");
}

static void hint_for_host(Draft *draft, const Party *earlier) {
    draft_hint(draft, "%s returns before its work is done. Call %s before this.",
               earlier->is_in_graph ? "cudaGraphLaunch"
               : earlier->kernel    ? "A launch"
                                    : earlier->call,
               earlier->queue.kind == QUEUE_LEGACY ? "cudaDeviceSynchronize()"
                                                   : "cudaStreamSynchronize on that stream");
}

static void hint(Draft *draft, const MissingWait *facts) {
    QueueKind later = facts->later_party->queue.kind, earlier = facts->earlier_party->queue.kind;
    if (later == QUEUE_NONE) return hint_for_host(draft, facts->earlier_party);
    if (facts->is_within_graph)
        return draft_hint(draft, "Make this node depend on that one: with cudaEventRecord and "
                                 "cudaStreamWaitEvent in a capture, or cudaGraphAddDependencies.");
    if (later == QUEUE_LEGACY)
        return draft_hint(draft, "The default stream does not wait for a non-blocking one. Call "
                                 "cudaStreamSynchronize on that first, or put this work in it.");
    if (earlier == QUEUE_LEGACY)
        return draft_hint(draft,
                          "A non-blocking stream does not wait for the default one. Call "
                          "cudaDeviceSynchronize() between them, or put both in one stream.");
    draft_hint(draft, "Call cudaEventRecord on that stream after its work, and then "
                      "cudaStreamWaitEvent on this one; or give each stream bytes of its own.");
}

bool missing_wait_report(Findings *findings, const MissingWait *facts, Error *error) {
    const Party *later = facts->later_party, *earlier = facts->earlier_party;
    Subject subject = subject_of_allocation(facts->allocation, (SubjectUse){0});
    /* If that is unknown, the message speaks of bytes. */
    subject.type.element.size = facts->allocation->element.size;
    Draft draft = {
        .finding = {.kind = FINDING_MISSING_SYNC,
                    .kernel = later->kernel,
                    .site = later->site,
                    .space = facts->allocation->kind == ALLOCATION_CONSTANT ? "constant" : "global",
                    .access = access_of(facts->later_kind),
                    .size = facts->end - facts->start,
                    .count = 1,
                    .other = {.site = earlier->site, .access = access_of(facts->earlier_kind)}},
        .whole_program = true};
    /* By this word pycumem/run/journal.py knows to look whether the host is polling. */
    if (facts->earlier_kind & TOUCH_STRONG && is_host(later))
        draft.finding.cure = earlier->publishes ? "flag" : "counter";
    subject_place(&subject, facts->start, &draft.finding);
    say_headline(&draft, facts, &subject);
    draft_quote(&draft, facts->line);
    draft_detail(&draft, "The other %s is", earlier->kernel ? "launch" : "call");
    draft_other_half(&draft, facts->other_line);
    say_queues(&draft, facts);
    if (facts->wait.call && !facts->is_within_graph) say_last_wait(&draft, &facts->wait);
    hint(&draft, facts);
    return draft_report(&draft, findings, error);
}
