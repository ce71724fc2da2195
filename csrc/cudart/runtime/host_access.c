/* An access is a missing wait, a first write, or only a neighbour of pending bytes. */
#include "cudart/runtime/host_access.h"

#include <pthread.h>

#include "checker/checker.h"
#include "cudart/runtime/clash.h"
#include "cudart/runtime/report.h"

enum { OUR_STRETCH = 256 << 10 }; /* what one of our own faults opens */

/* Accesses that are let through one by one, at 5 to 30 us each. That takes x86-64's trap flag. */
#ifdef __x86_64__
enum { MAX_STEPS = 6000 };
#else
enum { MAX_STEPS = 0 };
#endif

static void tell_why_unwatched(App *app) {
    gap_report(&app->device->gaps, NULL,
               "The host's use of pinned and managed memory was not checked for missing waits, and "
               "managed memory counted as written, since %s.",
               app->unwatched_since);
}

bool host_access_watch(App *app, Allocation *allocation) {
    if (!app->device->checker ||
        (allocation->kind != ALLOCATION_HOST && !allocation->has_own_pages))
        return true;
    app->footprint.has_host_memory = true;
    if (!app->guards.is_off)
        return guard_add(&app->guards, allocation,
                         allocation->managed && !allocation_is_variable(allocation)) ||
               error_no_memory(&app->error);
    tell_why_unwatched(app);
    return checker_host_wrote(app->device->checker, allocation_span(allocation), &app->error);
}

/* The checker's cells may be on a GPU, which a signal's handler had better leave alone. */
static void note_write(App *app, Span span) {
    Span written = guard_note_write(&app->guards, span);
    if (!written.size) return;
    if (VEC_PUSH(&app->first_writes, written))
        allocation_retain(written.allocation);
    else
        app->records.failed = true;
}

bool host_access_catch_up(App *app) {
    bool has_told = true;
    VEC_EACH(span, &app->first_writes) {
        if (has_told && !span->allocation->freed)
            has_told = checker_host_wrote(app->device->checker, *span, &app->error);
        allocation_release(span->allocation);
    }
    app->first_writes.count = 0;
    return has_told;
}

/* The host function that this thread is in, or NULL. */
static const RunningFunction *running_function(const App *app) {
    VEC_EACH(running, &app->functions)
        if (running->thread == (uintptr_t)pthread_self()) return running;
    return NULL;
}

/* Only what the program's file says of its instructions can give their lines, so `run` does that.
 */
static void report(App *app, Span span, const Clash *clash, HostFrames frames) {
    const RunningFunction *running = running_function(app);
    Party party = running ? running->party : (Party){0};
    MissingWait facts = {.allocation = span.allocation, .later_party = &party};
    uintptr_t where = 0;
    for (size_t i = 0; i < frames.count; i++) where = 31 * where + frames.items[i];
    clash_report(app, &facts, clash, running ? &(WaitFacts){0} : &app->sequence.host_wait, where);
    report_findings_at(app, frames.items, frames.count);
}

void host_access_gap(App *app, const Allocation *allocation, const char *reason) {
    gap_report(&app->device->gaps, NULL,
               "The host's use of %s was checked for missing waits only in part: %s.",
               allocation->name, reason);
}

static void give_up(App *app, Span span, const char *reason) {
    guard_give_up(&app->guards, span);
    host_access_gap(app, span.allocation, reason);
}

/* After a finding the buffer is left open, or a loop would fault at each element.
 *
 * What a kernel writes strongly may be a flag, which the host may poll. Only the host's source can
 * tell, so `run` has the last word on that finding. If the kernel publishes, the host then knows
 * how far it has got. */
static void look_for_clash(App *app, Span span, bool writes, HostFrames (*frames)(void)) {
    Touch touch = {span.allocation, span.start, span.start + span.size,
                   writes ? TOUCH_WRITES : TOUCH_READS};
    Clash clash = {0};
    const RunningFunction *running = running_function(app);
    pending_find_clash((Touches){&touch, 1}, running ? &running->clock : &app->sequence.host,
                       &clash);
    if (!clash.claim.tick || clash.kind == TOUCH_STRONG) return; /* a flag that a kernel polls */
    if (!clash_is_sure(&clash))
        return give_up(app, span, "the bytes that a kernel uses are too scattered to list");
    report(app, span, &clash, frames());
    if (!(clash.kind & TOUCH_STRONG) || !clash.claim.party->publishes)
        return guard_drop_claims(&app->guards, span.allocation);
    sequence_hear(&app->sequence, clash.claim.tick);
    pending_retire(&app->pending, &app->sequence.host, &app->guards);
}

AccessVerdict host_access_judge(App *app, Span span, size_t width, bool writes,
                                HostFrames (*frames)(void)) {
    if (guard_allows(span, writes)) return ACCESS_NOT_OURS;
    if (writes) note_write(app, span);
    look_for_clash(app, (Span){span.allocation, span.start, width}, writes, frames);
    if (!guard_is_claimed(span, writes)) {
        guard_relax(&app->guards);
        return ACCESS_ALLOWED;
    }
    guard_open(&app->guards, span, writes);
    if (app->steps++ < MAX_STEPS) return ACCESS_ALLOWED_ONCE;
    give_up(app, span, "it often works right beside bytes that the device is using");
    return ACCESS_ALLOWED;
}

void host_access_judge_call(App *app, Span span, bool writes, HostFrames (*frames)(void)) {
    if (writes) note_write(app, span);
    look_for_clash(app, span, writes, frames);
    guard_open(&app->guards, span, writes);
}

/* Outside a task, it is a call that stores its result where the program asked. */
bool host_access_by_us(App *app, Span span, bool writes) {
    if (guard_allows(span, writes)) return false;
    if (writes && !app->is_in_task) note_write(app, span);
    span.size = OUR_STRETCH;
    return guard_open(&app->guards, span, writes);
}

void host_access_stop(App *app, const char *reason) {
    if (app->guards.is_off) return;
    app->unwatched_since = reason;
    if (app->guards.count) tell_why_unwatched(app);
    Allocation *live = app->device ? app->device->ledger.oldest : NULL;
    for (; live; live = live->newer) note_write(app, allocation_span(live));
    guard_turn_off(&app->guards);
}
