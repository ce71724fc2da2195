/* A plan is an executable graph: a copy of a graph's tasks, children's too, in an order in which
 * they can run. */
#ifndef CUDART_RUNTIME_PLAN_H
#define CUDART_RUNTIME_PLAN_H

#include "cudart/runtime/graph.h"

typedef struct {
    KeptTask kept;
    const void *node;  /* the handle of the one that it came from */
    VEC(size_t) needs; /* earlier steps */
    bool is_disabled;
    Ticks clock; /* when it had run, in the latest launch */
} PlanStep;

typedef struct {
    VEC(PlanStep) steps;
    uint64_t flags;
    VEC(Queue) branches; /* as many as its launches have needed */
    Ticks end;           /* of its latest launch, which the next one follows */
} Plan;

enum { PLAN_FREES_AT_LAUNCH = 1 }; /* cudaGraphInstantiateFlagAutoFreeOnLaunch */

bool plan_create(App *app, const void *graph, uint64_t flags, void **handle);
bool plan_destroy(App *app, const void *handle);
Plan *plan_find(App *app, const void *handle);
PlanStep *plan_find_step(App *app, const void *handle, const void *node);

/* cudaGraphExecUpdateResultInfo. */
typedef struct {
    enum { UPDATE_DONE, UPDATE_FAILED, UPDATE_OTHER_SHAPE, UPDATE_OTHER_TYPE } result;
    const void *node, *from_node;
} PlanUpdate;

/* Takes the tasks of a graph that has the plan's shape. */
bool plan_update(App *app, const void *handle, const void *graph, PlanUpdate *update);

#endif
