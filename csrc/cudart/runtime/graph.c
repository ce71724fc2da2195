/* Building, changing and cloning graphs. */
#include "cudart/runtime/graph.h"

#include "cudart/runtime/handle.h"

static bool do_nothing(App *app, const void *work) {
    (void)app;
    (void)work;
    return true;
}

const TaskType empty_type = {TASK_EMPTY, do_nothing, NULL, NULL},
               child_type = {TASK_GRAPH, do_nothing, NULL, NULL},
               record_type = {TASK_RECORD, do_nothing, NULL, NULL},
               wait_type = {TASK_WAIT, do_nothing, NULL, NULL};

void kept_task_drop(App *app, KeptTask *kept) {
    Task task = kept->task;
    if (task.type && task.type->count) task.type->count(app, task.work, -1);
    free((void *)task.work);
    *kept = (KeptTask){0};
}

bool kept_task_set(App *app, KeptTask *kept, const KeptTask *model) {
    Task task = model->task;
    void *work = malloc(task.size + 1);
    if (!work) return error_no_memory(&app->error);
    if (task.size) memcpy(work, task.work, task.size);
    if (task.type->count) task.type->count(app, work, 1);
    kept_task_drop(app, kept);
    *kept = *model;
    kept->task.work = work;
    return true;
}

/* The task, as the call in progress describes it. */
static KeptTask kept_task_of_call(const App *app, Task task) {
    return (KeptTask){task, app->call, app->callers};
}

static bool passes_check(App *app, Task task) {
    return !task.type->check || task.type->check(app, task.work);
}

bool kept_task_check_kind(App *app, const KeptTask *kept, TaskKind kind) {
    return kept->task.type->kind == kind ||
           app_fail(app, CODE_INVALID_VALUE, "its node is of another type.");
}

bool kept_task_replace(App *app, KeptTask *kept, Task task) {
    KeptTask model = kept_task_of_call(app, task);
    return kept_task_check_kind(app, kept, task.type->kind) && passes_check(app, task) &&
           kept_task_set(app, kept, &model);
}

/* A graph's handle owns it, unless it is lent; a node's never does. */
static void end_graph(App *app, void *graph) {
    if (!((Graph *)graph)->is_lent) graph_free(app, graph);
}

static const HandleKind graphs = {"graph", "cudaGraphCreate", CODE_INVALID_VALUE, end_graph},
                        nodes = {"node", "one of the cudaGraphAdd functions", CODE_INVALID_VALUE,
                                 NULL};

Graph *graph_create(App *app) {
    Graph *graph = calloc(1, sizeof *graph);
    void *handle = NULL;
    if (!handle_create(app, &graphs, graph, &handle)) return NULL;
    graph->handle = handle;
    return graph;
}

static void free_node(App *app, Node *node) {
    handle_forget(app, node->handle);
    kept_task_drop(app, &node->kept);
    if (node->child) graph_free(app, node->child);
    VEC_FREE(&node->needs);
    free((void *)node->arguments);
    free(node);
}

void graph_free(App *app, Graph *graph) {
    handle_forget(app, graph->handle);
    VEC_EACH(node, &graph->nodes) free_node(app, *node);
    VEC_FREE(&graph->nodes);
    free(graph);
}

Graph *graph_find(App *app, const void *handle) {
    return handle_find(app, &graphs, handle);
}

Node *graph_find_node(App *app, const void *handle) {
    return handle_find(app, &nodes, handle);
}

bool graph_destroy(App *app, const void *handle) {
    Graph *graph = graph_find(app, handle);
    if (graph && graph->is_lent)
        return app_fail(app, CODE_INVALID_VALUE, "its graph belongs to a node or to a capture.");
    return graph && handle_destroy(app, &graphs, handle);
}

static size_t place_among(const Nodes *list, const Node *node) {
    size_t at = 0;
    while (at < list->count && list->items[at] != node) at++;
    return at;
}

void graph_remove(App *app, Node *node) {
    Graph *graph = node->graph;
    VEC_REMOVE(&graph->nodes, node->index);
    VEC_EACH(other, &graph->nodes) {
        size_t at = place_among(&(*other)->needs, node);
        if (at < (*other)->needs.count) VEC_REMOVE(&(*other)->needs, at);
        (*other)->index = (size_t)(other - graph->nodes.items);
    }
    free_node(app, node);
}

static Node *new_node(App *app, Graph *graph, const KeptTask *model) {
    Node *node = calloc(1, sizeof *node);
    if (!node || !VEC_PUSH(&graph->nodes, node)) {
        free(node);
        error_no_memory(&app->error);
        return NULL;
    }
    node->graph = graph;
    node->index = graph->nodes.count - 1;
    if (kept_task_set(app, &node->kept, model) && handle_create(app, &nodes, node, &node->handle))
        return node;
    graph_remove(app, node);
    return NULL;
}

static Node *member(App *app, const Graph *graph, const void *handle) {
    Node *node = graph_find_node(app, handle);
    if (!node || node->graph == graph) return node;
    app_fail(app, CODE_INVALID_VALUE, "one of its nodes belongs to another graph.");
    return NULL;
}

bool graph_link(App *app, Graph *graph, const void *from, const void *to, bool adds) {
    Node *first = member(app, graph, from), *second = first ? member(app, graph, to) : NULL;
    if (!second) return false;
    if (first == second)
        return app_fail(app, CODE_INVALID_VALUE, "a node cannot depend on itself.");
    size_t at = place_among(&second->needs, first);
    if (adds == (at < second->needs.count))
        return app_fail(app, CODE_INVALID_VALUE, "the graph %s that dependency.",
                        adds ? "already has" : "does not have");
    if (adds) return VEC_PUSH(&second->needs, first) || error_no_memory(&app->error);
    VEC_REMOVE(&second->needs, at);
    return true;
}

Node *graph_add(App *app, Graph *graph, Task task, const void *const *needs, size_t count) {
    if (count && !needs) {
        app_fail(app, CODE_INVALID_VALUE, "its dependencies are a null pointer.");
        return NULL;
    }
    KeptTask model = kept_task_of_call(app, task);
    Node *node = passes_check(app, task) ? new_node(app, graph, &model) : NULL;
    for (size_t i = 0; node && i < count; i++) {
        if (graph_link(app, graph, needs[i], node->handle, true)) continue;
        graph_remove(app, node);
        return NULL;
    }
    return node;
}

static Graph *clone_as_child(App *app, const Graph *graph) {
    Graph *clone = graph_clone(app, graph);
    if (clone) clone->is_lent = true;
    return clone;
}

Node *graph_add_child(App *app, Graph *graph, const Graph *child, const void *const *needs,
                      size_t count) {
    Graph *clone = clone_as_child(app, child);
    Node *node = clone ? graph_add(app, graph, (Task){.type = &child_type}, needs, count) : NULL;
    if (node) node->child = clone;
    if (clone && !node) graph_free(app, clone);
    return node;
}

static bool fill_clone(App *app, Graph *clone, const Graph *graph) {
    VEC_EACH(model, &graph->nodes) {
        if ((*model)->kept.task.type->kind >= TASK_ALLOCATE)
            return app_fail(app, CODE_NOT_SUPPORTED, "a graph that allocates cannot be cloned.");
        Node *node = new_node(app, clone, &(*model)->kept);
        if (!node || ((*model)->child && !(node->child = clone_as_child(app, (*model)->child))))
            return false;
        node->original = (*model)->handle;
    }
    VEC_EACH(model, &graph->nodes)
        VEC_EACH(need, &(*model)->needs)
            if (!VEC_PUSH(&clone->nodes.items[(*model)->index]->needs,
                          clone->nodes.items[(*need)->index]))
                return error_no_memory(&app->error);
    return true;
}

Graph *graph_clone(App *app, const Graph *graph) {
    Graph *clone = graph_create(app);
    if (!clone || fill_clone(app, clone, graph)) return clone;
    graph_free(app, clone);
    return NULL;
}
