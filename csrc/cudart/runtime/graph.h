/* A graph as a program builds it, by calls or by capture: tasks, and which depend on which. */
#ifndef CUDART_RUNTIME_GRAPH_H
#define CUDART_RUNTIME_GRAPH_H

#include "cudart/runtime/task.h"

/* A task that is kept, with the call that described it, whose line its findings get. */
typedef struct {
    Task task;
    const char *call;
    Callers callers;
} KeptTask;

/* Copies the work. Drop `kept` afterwards, or use it again: it is zeroed or holds an earlier one.
 */
bool kept_task_set(App *app, KeptTask *kept, const KeptTask *model);
void kept_task_drop(App *app, KeptTask *kept);
bool kept_task_check_kind(App *app, const KeptTask *kept, TaskKind kind);
bool kept_task_replace(App *app, KeptTask *kept, Task task); /* with one of the same kind */

typedef struct Graph Graph;
typedef struct Node Node;
typedef VEC(Node *) Nodes;

struct Node {
    KeptTask kept;
    Graph *graph, *child; /* a TASK_GRAPH owns a child */
    void *handle;
    const void *original; /* the handle of the node that it is a clone of */
    Nodes needs;
    size_t index;     /* in its graph */
    void **arguments; /* to each of a kernel's, once the program has asked for them */
};

struct Graph {
    void *handle;
    Nodes nodes;
    bool is_lent; /* a node or a capture owns it, and not the program */
};

/* These have no work to do. Events' tasks have the event's handle as their work. */
extern const TaskType empty_type, child_type, record_type, wait_type;

Graph *graph_create(App *app);
Graph *graph_clone(App *app, const Graph *graph);
void graph_free(App *app, Graph *graph);
bool graph_destroy(App *app, const void *handle);

Graph *graph_find(App *app, const void *handle);
Node *graph_find_node(App *app, const void *handle);

/* Checks the task, and adds a node for it that depends on `count` others. */
Node *graph_add(App *app, Graph *graph, Task task, const void *const *needs, size_t count);
Node *graph_add_child(App *app, Graph *graph, const Graph *child, const void *const *needs,
                      size_t count);
void graph_remove(App *app, Node *node);

/* Adds the edge, or removes it. */
bool graph_link(App *app, Graph *graph, const void *from, const void *to, bool adds);

#endif
