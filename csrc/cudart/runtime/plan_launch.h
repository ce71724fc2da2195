/* Launching an executable graph. Each of its tasks is checked as if it had been called now. */
#ifndef CUDART_RUNTIME_PLAN_LAUNCH_H
#define CUDART_RUNTIME_PLAN_LAUNCH_H

#include "cudart/runtime/app.h"

/* How far a launch has got. It starts with only the two handles set. */
typedef struct {
    const void *plan, *stream;
    uint64_t start; /* its tick */
    size_t next;    /* step */
} PlanLaunch;

/* Goes on to the end, or until a host function is due: see host_function.h. */
bool plan_launch_continue(App *app, PlanLaunch *launch);

#endif
