/* Making a plan of a graph, and changing it. */
#include "cudart/runtime/plan.h"

#include "cudart/runtime/handle.h"

enum { PLAN_FLAGS = 15, PLAN_PASSING_FLAGS = 10 }; /* all, and those that a plan does not keep */

/* What a node has become, while its graph is being laid out: else the number of its step. */
#define UNSEEN SIZE_MAX
#define UNDER_WAY (SIZE_MAX - 1)

typedef struct {
    App *app;
    Plan *plan;
    size_t entry;  /* the step that a child graph starts after, or UNSEEN */
    size_t *steps; /* by a node's index */
} Layout;

static bool lay_out(App *app, Plan *plan, const Graph *graph, size_t entry);

static PlanStep *add_step(Layout *layout, const Node *node) {
    Plan *plan = layout->plan;
    if (!VEC_PUSH(&plan->steps, (PlanStep){.node = node->handle})) {
        error_no_memory(&layout->app->error);
        return NULL;
    }
    layout->steps[node->index] = plan->steps.count - 1;
    PlanStep *step = &plan->steps.items[plan->steps.count - 1];
    return kept_task_set(layout->app, &step->kept, &node->kept) ? step : NULL;
}

static bool add_need(Layout *layout, PlanStep *step, size_t need) {
    return need == UNSEEN || VEC_PUSH(&step->needs, need) || error_no_memory(&layout->app->error);
}

/* A child's steps stand between two of its node's, which do nothing. */
static bool place_child(Layout *layout, const Node *node) {
    size_t entry = layout->steps[node->index];
    PlanStep *exit =
        lay_out(layout->app, layout->plan, node->child, entry) ? add_step(layout, node) : NULL;
    for (size_t inner = entry; exit && inner < layout->steps[node->index]; inner++)
        if (!add_need(layout, exit, inner)) return false;
    return exit;
}

static bool place(Layout *layout, const Node *node) {
    if (layout->steps[node->index] == UNDER_WAY)
        return app_fail(layout->app, CODE_INVALID_VALUE, "its graph's dependencies form a cycle.");
    if (layout->steps[node->index] != UNSEEN) return true;
    layout->steps[node->index] = UNDER_WAY;
    VEC_EACH(need, &node->needs)
        if (!place(layout, *need)) return false;
    PlanStep *step = add_step(layout, node);
    if (!step || !add_need(layout, step, layout->entry)) return false;
    VEC_EACH(need, &node->needs)
        if (!add_need(layout, step, layout->steps[(*need)->index])) return false;
    return !node->child || place_child(layout, node);
}

static bool lay_out(App *app, Plan *plan, const Graph *graph, size_t entry) {
    Layout layout = {app, plan, entry, malloc((graph->nodes.count + 1) * sizeof(size_t))};
    if (!layout.steps) return error_no_memory(&app->error);
    for (size_t i = 0; i < graph->nodes.count; i++) layout.steps[i] = UNSEEN;
    bool is_placed = true;
    VEC_EACH(node, &graph->nodes) is_placed = is_placed && place(&layout, *node);
    free(layout.steps);
    return is_placed;
}

static void free_plan(App *app, void *object) {
    Plan *plan = object;
    VEC_EACH(step, &plan->steps) {
        kept_task_drop(app, &step->kept);
        VEC_FREE(&step->needs);
        VEC_FREE(&step->clock);
    }
    VEC_EACH(branch, &plan->branches) sequence_close_queue(&app->sequence, branch);
    VEC_FREE(&plan->steps);
    VEC_FREE(&plan->branches);
    VEC_FREE(&plan->end);
    free(plan);
}

static const HandleKind plans = {"executable graph", "cudaGraphInstantiate", CODE_INVALID_VALUE,
                                 free_plan};

static Plan *plan_of(App *app, const void *handle) {
    const Graph *graph = graph_find(app, handle);
    Plan *plan = graph ? calloc(1, sizeof *plan) : NULL;
    if (graph && !plan) error_no_memory(&app->error);
    if (!plan || lay_out(app, plan, graph, UNSEEN)) return plan;
    free_plan(app, plan);
    return NULL;
}

bool plan_create(App *app, const void *graph, uint64_t flags, void **handle) {
    if (!app_require(app, handle) || !app_check_flags(app, (unsigned)flags, PLAN_FLAGS))
        return false;
    Plan *plan = plan_of(app, graph);
    if (plan) plan->flags = flags & ~(uint64_t)PLAN_PASSING_FLAGS;
    return plan && handle_create(app, &plans, plan, handle);
}

bool plan_destroy(App *app, const void *handle) {
    return handle_destroy(app, &plans, handle);
}

Plan *plan_find(App *app, const void *handle) {
    return handle_find(app, &plans, handle);
}

PlanStep *plan_find_step(App *app, const void *handle, const void *node) {
    Plan *plan = plan_find(app, handle);
    if (!plan) return NULL;
    VEC_EACH(step, &plan->steps)
        if (step->node == node) return step;
    app_fail(app, CODE_INVALID_VALUE, "its node is not of the graph that was instantiated.");
    return NULL;
}

static PlanUpdate compare(const Plan *plan, const Plan *other) {
    if (plan->steps.count != other->steps.count) return (PlanUpdate){.result = UPDATE_OTHER_SHAPE};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const PlanStep *old = &plan->steps.items[i], *new = &other->steps.items[i];
        size_t count = old->needs.count;
        if (count != new->needs.count ||
            (count && memcmp(old->needs.items, new->needs.items, count * sizeof(size_t)) != 0))
            return (PlanUpdate){UPDATE_OTHER_SHAPE, .node = new->node};
        if (old->kept.task.type->kind != new->kept.task.type->kind)
            return (PlanUpdate){UPDATE_OTHER_TYPE, .node = new->node};
    }
    return (PlanUpdate){.result = UPDATE_DONE};
}

bool plan_update(App *app, const void *handle, const void *graph, PlanUpdate *update) {
    if (!update) return app_require(app, update);
    Plan *plan = plan_find(app, handle);
    Plan *other = plan ? plan_of(app, graph) : NULL;
    if (!other) return false;
    *update = compare(plan, other);
    VEC_EACH(step, &other->steps) {
        if (update->result != UPDATE_DONE) break;
        KeptTask *own = &plan->steps.items[step - other->steps.items].kept, old = *own;
        *own = step->kept;
        step->kept = old;
    }
    free_plan(app, other);
    return update->result == UPDATE_DONE || app_answer(app, CODE_UPDATE_FAILED);
}
