/* A task runs, its footprint is held against the claims of tasks that it does not follow, and then
 * becomes a claim itself. */
#include "cudart/runtime/perform.h"

#include "cudart/runtime/clash.h"
#include "cudart/runtime/host_access.h"

/* The touches from `first` on that are alike. */
static Touches group_from(const Footprint *footprint, const Touch *first) {
    const Touch *at = first, *end = footprint->touches.items + footprint->touches.count;
    while (at < end && at->allocation == first->allocation && at->kind == first->kind) at++;
    return (Touches){first, (size_t)(at - first)};
}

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

static void claim(App *app, const Performance *task, Touches touches) {
    Allocation *allocation = touches.items->allocation;
    Address start = touches.items->start;
    if (allocation->has_own_pages && !allocation->guard && !host_access_watch(app, allocation))
        app->records.failed = true;
    if (!pending_add(&app->pending, touches, task->queue->number, task->tick, task->party,
                     &app->guards))
        gap_report(&app->device->gaps, NULL,
                   "So many parts of %s were in use with no wait that the oldest were forgotten. "
                   "Missing waits for those were not looked for.",
                   allocation->name);
    Span hull = {allocation, start, touches.items[touches.count - 1].end - start};
    if (allocation_is_on_host(allocation) && !app->blocks && !app->guards.is_off &&
        !guard_covers(hull))
        gap_report(&app->device->gaps, NULL,
                   "The host's use of %s was checked for missing waits only in part: pages that it "
                   "shares with other data cannot be watched.",
                   allocation->name);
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
