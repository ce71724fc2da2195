/* A task runs, its footprint is held against the claims of tasks that it does not follow, and then
 * becomes a claim itself. */
#include "cudart/runtime/perform.h"

#include "cudart/runtime/clash.h"
#include "cudart/runtime/host_access.h"

enum { ALWAYS_CLOSED = 2048, THEN_CLOSED_ONCE_IN = 64 };

/* The touches from `first` on that are alike. */
static Touches group_from(const Footprint *footprint, const Touch *first) {
    const Touch *at = first, *end = footprint->touches.items + footprint->touches.count;
    while (at < end && at->allocation == first->allocation && at->kind == first->kind) at++;
    return (Touches){first, (size_t)(at - first)};
}

/* A task that has just run. */
typedef struct {
    Queue *queue;
    const Party *party;
    uint64_t tick, graph_start;
    TaskKind kind;
} Performance;

static void judge(App *app, const Performance *task, const Allocation *allocation,
                  const Clash *clash) {
    if (clash_is_sure(clash)) {
        MissingWait facts = {.allocation = allocation,
                             .later_party = task->party,
                             .is_within_graph =
                                 task->graph_start && clash->claim.tick > task->graph_start};
        clash_report(app, &facts, clash, &task->queue->last_wait, (uintptr_t)task->party);
    } else if (clash->claim.tick) {
        gap_report(&app->device->gaps, app->kernel,
                   "Work at lines %u and %u uses the same part of %s with no wait between. Its "
                   "bytes are too scattered to tell whether it shares any.",
                   clash->claim.party->site.line, app->site.line, allocation->name);
    }
}

/* Whether the host's accesses are to be held against these touches. Closing pages and opening them
 * again takes longer than a small task, so a line that needs it very often gets it only at times.
 */
static bool is_to_be_guarded(App *app, const Party *party, Touches touches) {
    Allocation *allocation = touches.items->allocation;
    if (!allocation_is_on_host(allocation) || app->blocks || app->guards.is_off) return false;
    if (allocation->has_own_pages && !allocation->guard && !host_access_watch(app, allocation))
        app->records.failed = true;
    bool is_covered = true, is_closed = true;
    VEC_EACH(touch, &touches) {
        is_covered &= guard_covers(touch_span(touch));
        is_closed &= guard_has_claim(touch_span(touch), touch->kind & TOUCH_WRITES);
    }
    if (!is_covered)
        host_access_gap(app, allocation, "pages that it shares with other data cannot be watched");
    uint64_t *closings = is_closed ? NULL : number_map_at(&app->pending.closings, (uintptr_t)party);
    if (!closings || ++*closings <= ALWAYS_CLOSED || *closings % THEN_CLOSED_ONCE_IN == 0)
        return true;
    if (*closings == ALWAYS_CLOSED + 1)
        host_access_gap(app, allocation,
                        "one line gave it to the device so often that only some "
                        "of the later times were watched");
    return false;
}

static void claim(App *app, const Performance *task, Touches touches) {
    Claim model = {.tick = task->tick,
                   .is_guarded = is_to_be_guarded(app, task->party, touches),
                   .party = task->party};
    if (!pending_add(&app->pending, touches, task->queue->number, model, &app->guards))
        gap_report(&app->device->gaps, NULL,
                   "So many parts of %s were in use with no wait that the oldest were forgotten. "
                   "Missing waits for those were not looked for.",
                   touches.items->allocation->name);
}

static void account(App *app, Performance *task) {
    Footprint *footprint = &app->footprint;
    Party party = {app->call,
                   app->kernel,
                   app->site,
                   task->queue->facts,
                   task->graph_start > 0,
                   app->publishes,
                   task->kind == TASK_ALLOCATE ? PARTY_ALLOCATOR
                   : task->kind == TASK_FREE   ? PARTY_FREER
                                               : PARTY_USER};
    footprint_tidy(footprint);
    if (!(task->party = pending_party(&app->pending, &party))) footprint->failed = true;
    const Touch *at = footprint->touches.items, *end = at + footprint->touches.count;
    for (Clash clash = {0}; !footprint->failed && at < end;) {
        Touches touches = group_from(footprint, at);
        pending_find_clash(touches, &task->queue->clock, &clash);
        claim(app, task, touches);
        at += touches.count;
        if (at < end && at->allocation == touches.items->allocation) continue;
        judge(app, task, touches.items->allocation, &clash);
        clash = (Clash){0};
    }
}

/* The legacy stream takes turns with all others, unless some are non-blocking. */
static bool may_be_unordered(const App *app, const Queue *queue) {
    return queue->facts.kind != QUEUE_LEGACY || queue->is_branch || app->may_not_block;
}

bool perform_task(App *app, Queue *queue, Task task, uint64_t graph_start) {
    Footprint *footprint = &app->footprint;
    footprint->touches.count = 0;
    footprint->wants_device_memory = may_be_unordered(app, queue);
    app->blocks = app->publishes = false;
    app->last_queue = queue;
    app->is_in_task = true;
    bool ran = host_access_catch_up(app) && task.type->run(app, task.work);
    app->is_in_task = false;
    if (!ran) return false;
    Performance performance = {queue, NULL, sequence_add_task(&app->sequence, queue), graph_start,
                               task.type->kind};
    app->blocks &= !graph_start;
    if (app->device->checked && footprint->touches.count) account(app, &performance);
    return !app->blocks || app_wait_for(app, &queue->clock);
}
