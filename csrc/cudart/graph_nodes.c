/* A graph's nodes. The same parameters serve to add a node, to change it, and to change it in an
 * executable graph, so each sort has one function that hands its task to a Destination. */
#include "cudart/copy_3d.h"
#include "cudart/process.h"
#include "cudart/runtime/event.h"
#include "cudart/runtime/graph_memory.h"
#include "cudart/runtime/host_function.h"
#include "cudart/runtime/kernel.h"
#include "cudart/runtime/launch.h"
#include "cudart/runtime/plan.h"

/* Where a task is to go. The last three fields are those of a call that adds a node. */
typedef struct {
    enum { NEW_NODE, NODE, PLAN_NODE } kind;
    const void *owner; /* the graph of a new node, or the plan */
    const void *node;
    void **result;
    const void *const *needs;
    size_t count;
} Destination;

/* cudaKernelNodeParams. */
typedef struct {
    const void *kernel;
    Dim3 grid, block;
    unsigned shared_bytes;
    void **arguments, **extra;
} KernelParameters;

/* cudaMemsetParams. */
typedef struct {
    const void *target;
    size_t pitch;
    unsigned value, element_size;
    size_t width, height;
} MemsetParameters;

/* cudaMemAllocNodeParams. */
typedef struct {
    char pool[88];
    const void *access;
    size_t access_count, size;
    void *pointer;
} AllocateParameters;

/* cudaGraphNodeParams. */
typedef struct {
    TaskKind kind;
    int reserved[3];
    union {
        KernelParameters kernel;
        struct {
            int copy_flags[4];
            Copy3 copy;
        };
        MemsetParameters memset;
        HostFunction host;
        AllocateParameters allocate;
        void *handle; /* a graph, an event, or memory to free */
    };
} AnyParameters;

static bool deliver(Destination to, Task task) {
    if (to.kind == PLAN_NODE) {
        PlanStep *step = plan_find_step(APP, to.owner, to.node);
        return step && kept_task_replace(APP, &step->kept, task);
    }
    if (to.kind == NODE) {
        Node *node = graph_find_node(APP, to.node);
        return node && kept_task_replace(APP, &node->kept, task);
    }
    Graph *graph = app_require(APP, to.result) ? graph_find(APP, to.owner) : NULL;
    const Node *node = graph ? graph_add(APP, graph, task, to.needs, to.count) : NULL;
    return node && PUT(to.result, node->handle);
}

static bool is_given(const void *parameters) {
    return parameters || app_fail(APP, CODE_INVALID_VALUE, "its parameters are a null pointer.");
}

static bool kernel(Destination to, const KernelParameters *given) {
    if (!is_given(given)) return false;
    LaunchRequest request = {given->kernel, given->grid, given->block,
                             .shared_bytes = given->shared_bytes};
    Task task = {0};
    bool is_delivered = launch_task(APP, &request, given->arguments, &task) && deliver(to, task);
    free((void *)task.work);
    return is_delivered;
}

static bool copy(Destination to, CopyWork work) {
    return deliver(to, TASK(&copy_type, &work));
}

static bool copy_3d(Destination to, const Copy3 *given) {
    CopyWork work;
    return copy_3d_work(given, &work) && copy(to, work);
}

static bool copy_symbol(Destination to, SymbolCopy given) {
    CopyWork work;
    return copy_of_symbol(APP, &given, &work) && copy(to, work);
}

static bool set(Destination to, const MemsetParameters *given) {
    if (!is_given(given)) return false;
    unsigned size = given->element_size;
    if (size != 1 && size != 2 && size != 4)
        return app_fail(APP, CODE_INVALID_VALUE, "its elements have %u bytes, not 1, 2 or 4.",
                        size);
    if (!given->width || !given->height || (uintptr_t)given->target % size)
        return app_fail(APP, CODE_INVALID_VALUE, "it sets no elements, or misaligned ones.");
    size_t width = given->width * size;
    SetWork work = {{given->target, given->height > 1 ? given->pitch : width, 0},
                    {given->value, size},
                    .extent = {width, given->height, 1}};
    return deliver(to, TASK(&set_type, &work));
}

static bool host(Destination to, const HostFunction *given) {
    return is_given(given) && deliver(to, TASK(&host_function_type, given));
}

static bool event(Destination to, const TaskType *type, const void *handle) {
    return event_find(APP, handle) && deliver(to, TASK(type, &handle));
}

static bool child(Destination to, const void *handle) {
    Graph *graph = app_require(APP, to.result) ? graph_find(APP, to.owner) : NULL;
    const Graph *inner = graph ? graph_find(APP, handle) : NULL;
    const Node *node = inner ? graph_add_child(APP, graph, inner, to.needs, to.count) : NULL;
    return node && PUT(to.result, node->handle);
}

static bool allocate(Destination to, AllocateParameters *given) {
    bool is_delivered = is_given(given) && graph_memory_create(APP, given->size, &given->pointer) &&
                        deliver(to, TASK(&graph_allocate_type, &given->pointer));
    graph_memory_sweep(APP);
    return is_delivered;
}

static bool any(Destination to, AnyParameters *given) {
    if (!is_given(given)) return false;
    switch (given->kind) {
    case TASK_KERNEL: return kernel(to, &given->kernel);
    case TASK_COPY: return copy_3d(to, &given->copy);
    case TASK_MEMSET: return set(to, &given->memset);
    case TASK_HOST: return host(to, &given->host);
    case TASK_EMPTY: return deliver(to, (Task){.type = &empty_type});
    case TASK_WAIT: return event(to, &wait_type, given->handle);
    case TASK_RECORD: return event(to, &record_type, given->handle);
    case TASK_GRAPH:
        if (to.kind == NEW_NODE) return child(to, given->handle);
        break;
    case TASK_ALLOCATE: return allocate(to, &given->allocate);
    case TASK_FREE: return deliver(to, TASK(&graph_free_type, &given->handle));
    }
    return error_set(&APP->error, ERROR_UNSUPPORTED, "pycumem cannot %s a node of type %d",
                     to.kind == NEW_NODE ? "add" : "change", given->kind);
}

/* `work` hands the task that the further parameters describe to `to`. */
#define ADDS(name, work, ...)                                                                      \
    EXPORT RuntimeCode name(void **result, void *graph, const void *const *needs, size_t count,    \
                            __VA_ARGS__) {                                                         \
        Destination to = {NEW_NODE, graph, NULL, result, needs, count};                            \
        return CALL(work);                                                                         \
    }
#define CHANGES(name, work, ...)                                                                   \
    EXPORT RuntimeCode cudaGraph##name(void *node, __VA_ARGS__) {                                  \
        Destination to = {NODE, .node = node};                                                     \
        return CALL(work);                                                                         \
    }                                                                                              \
    EXPORT RuntimeCode cudaGraphExec##name(void *plan, void *node, __VA_ARGS__) {                  \
        Destination to = {PLAN_NODE, plan, .node = node};                                          \
        return CALL(work);                                                                         \
    }
#define NODE_CALLS(add, change, ...) ADDS(cudaGraph##add, __VA_ARGS__) CHANGES(change, __VA_ARGS__)

NODE_CALLS(AddKernelNode, KernelNodeSetParams, kernel(to, given), const KernelParameters *given)
NODE_CALLS(AddMemcpyNode, MemcpyNodeSetParams, copy_3d(to, given), const Copy3 *given)
NODE_CALLS(AddMemcpyNode1D, MemcpyNodeSetParams1D,
           copy(to, copy_of_bytes(target, source, size, way)), void *target, const void *source,
           size_t size, Direction way)
NODE_CALLS(AddMemcpyNodeToSymbol, MemcpyNodeSetParamsToSymbol,
           copy_symbol(to, (SymbolCopy){symbol, source, size, offset, way, true}),
           const void *symbol, const void *source, size_t size, size_t offset, Direction way)
NODE_CALLS(AddMemcpyNodeFromSymbol, MemcpyNodeSetParamsFromSymbol,
           copy_symbol(to, (SymbolCopy){symbol, target, size, offset, way, false}), void *target,
           const void *symbol, size_t size, size_t offset, Direction way)
NODE_CALLS(AddMemsetNode, MemsetNodeSetParams, set(to, given), const MemsetParameters *given)
NODE_CALLS(AddHostNode, HostNodeSetParams, host(to, given), const HostFunction *given)
NODE_CALLS(AddEventRecordNode, EventRecordNodeSetEvent, event(to, &record_type, given), void *given)
NODE_CALLS(AddEventWaitNode, EventWaitNodeSetEvent, event(to, &wait_type, given), void *given)
ADDS(cudaGraphAddChildGraphNode, child(to, given), void *given)
ADDS(cudaGraphAddMemAllocNode, allocate(to, given), AllocateParameters *given)
ADDS(cudaGraphAddMemFreeNode, deliver(to, TASK(&graph_free_type, &given)), void *given)
CHANGES(NodeSetParams, any(to, given), AnyParameters *given)

EXPORT RuntimeCode cudaGraphAddEmptyNode(void **result, void *graph, const void *const *needs,
                                         size_t count) {
    Destination to = {NEW_NODE, graph, NULL, result, needs, count};
    return CALL(deliver(to, (Task){.type = &empty_type}));
}

EXPORT RuntimeCode cudaGraphAddNode_v2(void **result, void *graph, const void *const *needs,
                                       const void *edges, size_t count, AnyParameters *given) {
    (void)edges;
    Destination to = {NEW_NODE, graph, NULL, result, needs, count};
    return CALL_AS("cudaGraphAddNode", NULL, any(to, given));
}

/* As in graph.c, CUDA 12's has no edges. */
EXPORT RuntimeCode cudaGraphAddNode(void **result, void *graph, const void *const *needs,
                                    const void *edges, size_t count, AnyParameters *given) {
    return IS_CUDA_12 ? cudaGraphAddNode_v2(result, graph, needs, NULL, (size_t)edges,
                                            (AnyParameters *)count)
                      : cudaGraphAddNode_v2(result, graph, needs, edges, count, given);
}

/* NULL unless the node's task is of that type. */
static Node *node_of(const void *handle, TaskKind kind) {
    Node *node = graph_find_node(APP, handle);
    return node && kept_task_check_kind(APP, &node->kept, kind) ? node : NULL;
}

static bool describe_kernel(Node *node, KernelParameters *result) {
    const LaunchWork *work = node->kept.task.work;
    const LaunchRequest *request = &work->request;
    const Kernel *found = app_kernel(APP, request->kernel, NULL);
    if (!found) return false;
    size_t count = found->entry->parameters.count;
    void **arguments = (void **)realloc((void *)node->arguments, (count + 1) * sizeof *arguments);
    if (!arguments) return error_no_memory(&APP->error);
    node->arguments = arguments;
    for (size_t i = 0; i < count; i++)
        arguments[i] = (void *)(work->arguments + found->entry->parameters.items[i].ptx->offset);
    return PUT(result, (KernelParameters){request->kernel, request->grid, request->block,
                                          (unsigned)request->shared_bytes, arguments, NULL});
}

static End3 end_of(Pitched end, Extent3 extent) {
    size_t rows =
        end.layer_pitch && end.row_pitch ? end.layer_pitch / end.row_pitch : extent.height;
    return (End3){.pointer = {(void *)end.start, end.row_pitch, extent.width, rows}};
}

static bool describe_copy(Node *node, Copy3 *result) {
    const CopyWork *work = node->kept.task.work;
    return PUT(result, (Copy3){end_of(work->source, work->extent),
                               end_of(work->target, work->extent), work->extent, work->direction});
}

static bool describe_memset(Node *node, MemsetParameters *result) {
    const SetWork *work = node->kept.task.work;
    return PUT(result,
               (MemsetParameters){work->target.start, work->target.row_pitch, work->value.bits,
                                  work->value.width, work->extent.width / work->value.width,
                                  work->extent.height});
}

/* `work` describes `node` in `result`. */
#define DESCRIBES(name, kind, Result, work)                                                        \
    EXPORT RuntimeCode name(void *handle, __typeof__(Result) *result) {                            \
        Node *node;                                                                                \
        return CALL((node = node_of(handle, kind)) && (work));                                     \
    }
#define PUT_WORK PUT(result, *(const __typeof__(*result) *)node->kept.task.work)

DESCRIBES(cudaGraphKernelNodeGetParams, TASK_KERNEL, KernelParameters,
          describe_kernel(node, result))
DESCRIBES(cudaGraphMemcpyNodeGetParams, TASK_COPY, Copy3, describe_copy(node, result))
DESCRIBES(cudaGraphMemsetNodeGetParams, TASK_MEMSET, MemsetParameters,
          describe_memset(node, result))
DESCRIBES(cudaGraphHostNodeGetParams, TASK_HOST, HostFunction, PUT_WORK)
DESCRIBES(cudaGraphEventRecordNodeGetEvent, TASK_RECORD, void *, PUT_WORK)
DESCRIBES(cudaGraphEventWaitNodeGetEvent, TASK_WAIT, void *, PUT_WORK)
DESCRIBES(cudaGraphMemFreeNodeGetParams, TASK_FREE, void *, PUT_WORK)
DESCRIBES(cudaGraphChildGraphNodeGetGraph, TASK_GRAPH, void *, PUT(result, node->child->handle))
