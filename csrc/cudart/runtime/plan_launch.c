/* Steps that no edge orders run in queues of their own, so that what they share is found. */
#include "cudart/runtime/plan_launch.h"

#include "cudart/runtime/capture.h"
#include "cudart/runtime/graph_memory.h"
#include "cudart/runtime/perform.h"
#include "cudart/runtime/plan.h"
#include "cudart/runtime/report.h"

enum { MAX_BRANCHES = 64 };

/* A branch whose tasks the step follows anyway, or else a new one. */
static Queue *branch_for(App *app, Plan *plan, const Ticks *clock) {
    Sequence *sequence = &app->sequence;
    VEC_EACH(branch, &plan->branches)
        if (ticks_of(clock, branch->number) >= ticks_of(&sequence->latest, branch->number))
            return branch;
    if (plan->branches.count == MAX_BRANCHES) {
        gap_report(&app->device->gaps, NULL,
                   "A graph has over %d nodes side by side. Missing dependencies among the rest "
                   "were not looked for.",
                   MAX_BRANCHES);
    } else if (VEC_PUSH(&plan->branches, (Queue){0})) {
        Queue *branch = &plan->branches.items[plan->branches.count - 1];
        sequence_open_queue(sequence, branch, (QueueFacts){0});
        branch->is_branch = true;
    } else {
        error_no_memory(&app->error);
        return NULL;
    }
    return &plan->branches.items[plan->branches.count - 1];
}

static bool use_event(App *app, Task task, Queue *branch) {
    TaskKind kind = task.type->kind;
    if (!task.work || (kind != TASK_RECORD && kind != TASK_WAIT)) return true;
    AppEvent *event = event_find(app, *(const void *const *)task.work);
    return event && (kind == TASK_RECORD ? event_record : event_wait)(app, event, branch);
}

static bool run_step(App *app, Plan *plan, PlanStep *step, const Queue *queue, uint64_t start) {
    Sequence *sequence = &app->sequence;
    sequence_copy(sequence, &step->clock, &queue->clock);
    VEC_EACH(need, &step->needs)
        sequence_join(sequence, &step->clock, &plan->steps.items[*need].clock);
    Queue *branch = branch_for(app, plan, &step->clock);
    if (!branch) return false;
    branch->facts = queue->facts;
    sequence_copy(sequence, &branch->clock, &step->clock);
    Task task = step->is_disabled ? (Task){.type = &empty_type} : step->kept.task;
    if (plan->flags & PLAN_FREES_AT_LAUNCH) graph_memory_retire(app, task);
    if (!perform_task(app, branch, task, start) || !use_event(app, task, branch)) return false;
    sequence_copy(sequence, &step->clock, &branch->clock);
    sequence_join(sequence, &plan->end, &branch->clock);
    return true;
}

/* A step's findings are at the call that described it, as if the launch had called that. */
static void speak_for(App *app, const KeptTask *kept, const Callers *launch) {
    app->call = kept->call;
    app->kernel = NULL;
    app->callers = kept->callers;
    app->site = lines_site(&kept->callers);
    if (!launch->count || !kept->callers.count) return;
    app->callers.items[1] = launch->items[0];
    app->callers.count = 2;
}

static bool run_steps(App *app, Plan *plan, Queue *queue, PlanLaunch *launch) {
    Callers callers = app->callers;
    if (!launch->start) {
        sequence_enqueue(&app->sequence, queue, &plan->end);
        launch->start = sequence_add_task(&app->sequence, queue);
    }
    bool ran = true;
    while (ran && launch->next < plan->steps.count && !app->due.function) {
        PlanStep *step = &plan->steps.items[launch->next++];
        report_news(app);
        speak_for(app, &step->kept, &callers);
        ran = run_step(app, plan, step, queue, launch->start);
    }
    if (!app->due.function) sequence_enqueue(&app->sequence, queue, &plan->end);
    return ran;
}

bool plan_launch_continue(App *app, PlanLaunch *launch) {
    Plan *plan = plan_find(app, launch->plan);
    Stream *stream = plan ? app_stream(app, launch->stream) : NULL;
    return stream && device_ready(app->device, &app->error) &&
           capture_allows_running(app, stream) && run_steps(app, plan, &stream->queue, launch);
}
