/* Executable graphs, and the memory that graphs hold. */
#include "cudart/process.h"
#include "cudart/runtime/device.h"
#include "cudart/runtime/graph_memory.h"
#include "cudart/runtime/host_function.h"
#include "cudart/runtime/plan.h"
#include "cudart/runtime/plan_launch.h"
#include "cudart/runtime/stream.h"

enum { GRAPH_MEMORY_ATTRIBUTES = 4 }; /* used and reserved, now and at most */

/* cudaGraphInstantiateParams. */
typedef struct {
    uint64_t flags;
    void *upload_stream, *failed_node;
    int result;
} InstantiateParameters;

EXPORT RuntimeCode cudaGraphInstantiate(void **plan, void *graph, uint64_t flags) {
    return CALL(plan_create(APP, graph, flags, plan));
}
ALIAS(cudaGraphInstantiateWithFlags, cudaGraphInstantiate);

static bool instantiate(void **plan, void *graph, InstantiateParameters *parameters) {
    if (!app_require(APP, parameters)) return false;
    parameters->failed_node = NULL;
    parameters->result = !plan_create(APP, graph, parameters->flags, plan);
    return !parameters->result;
}

EXPORT RuntimeCode cudaGraphInstantiateWithParams(void **plan, void *graph,
                                                  InstantiateParameters *parameters) {
    return CALL(instantiate(plan, graph, parameters));
}

EXPORT RuntimeCode cudaGraphExecDestroy(void *plan) {
    return CALL(plan_destroy(APP, plan));
}

EXPORT RuntimeCode cudaGraphExecGetFlags(void *handle, uint64_t *flags) {
    const Plan *plan;
    return CALL((plan = plan_find(APP, handle)) && PUT(flags, plan->flags));
}

EXPORT RuntimeCode cudaGraphExecUpdate(void *plan, void *graph, PlanUpdate *update) {
    return CALL(plan_update(APP, plan, graph, update));
}

EXPORT RuntimeCode cudaGraphNodeSetEnabled(void *plan, void *node, unsigned is_enabled) {
    PlanStep *step;
    return CALL((step = plan_find_step(APP, plan, node)) && PUT(&step->is_disabled, !is_enabled));
}

EXPORT RuntimeCode cudaGraphNodeGetEnabled(void *plan, void *node, unsigned *is_enabled) {
    const PlanStep *step;
    return CALL((step = plan_find_step(APP, plan, node)) && PUT(is_enabled, !step->is_disabled));
}

EXPORT RuntimeCode cudaGraphUpload(void *plan, void *stream) {
    return CALL(plan_find(APP, plan) && app_stream(APP, stream));
}

EXPORT RuntimeCode cudaGraphLaunch(void *plan, void *stream) {
    PlanLaunch launch = {plan, .stream = stream};
    for (;;) {
        HostFunction due = {0};
        RuntimeCode code =
            CALL(plan_launch_continue(APP, &launch) && PUT(&due, host_function_take(APP)));
        if (code || !due.function) return code;
        due.function(due.data);
        CALL(host_function_returned(APP));
    }
}

/* The memory is taken with its node and given back with it, so there is none in reserve. */
EXPORT RuntimeCode cudaDeviceGraphMemTrim(int ordinal) {
    return CALL(app_check_ordinal(APP, ordinal));
}

static bool check_attribute(int ordinal, unsigned attribute) {
    return app_check_ordinal(APP, ordinal) &&
           (attribute < GRAPH_MEMORY_ATTRIBUTES ||
            app_fail(APP, CODE_INVALID_VALUE, "there is no attribute %u", attribute));
}

EXPORT RuntimeCode cudaDeviceGetGraphMemAttribute(int ordinal, unsigned attribute, size_t *value) {
    return CALL(check_attribute(ordinal, attribute) && PUT(value, graph_memory_bytes(APP)));
}

EXPORT RuntimeCode cudaDeviceSetGraphMemAttribute(int ordinal, unsigned attribute) {
    return CALL(check_attribute(ordinal, attribute));
}

PTSZ(cudaGraphInstantiateWithParams);
PTSZ(cudaGraphUpload);
PTSZ(cudaGraphLaunch);
