/* A graph's shape. An edge's further data only allows an overlap that need not happen. CUDA 13 put
 * it among the parameters of the plain names, where CUDA 12 has it only in the _v2 forms. */
#include "cudart/runtime/graph.h"
#include "cudart/process.h"

enum { EDGE_DATA_BYTES = 8 };

EXPORT RuntimeCode cudaGraphCreate(void **handle, unsigned flags) {
    const Graph *graph;
    return CALL(app_require(APP, handle) && app_check_flags(APP, flags, 0) &&
                (graph = graph_create(APP)) && PUT(handle, graph->handle));
}

EXPORT RuntimeCode cudaGraphDestroy(void *graph) {
    return CALL(graph_destroy(APP, graph));
}

EXPORT RuntimeCode cudaGraphClone(void **handle, void *original) {
    const Graph *graph;
    return CALL(app_require(APP, handle) && (graph = graph_find(APP, original)) &&
                (graph = graph_clone(APP, graph)) && PUT(handle, graph->handle));
}

static bool find_in_clone(void **found, void *original, void *clone) {
    const Graph *graph = graph_find(APP, clone);
    if (!graph) return false;
    VEC_EACH(node, &graph->nodes)
        if (original && (*node)->original == original) return PUT(found, (*node)->handle);
    return app_fail(APP, CODE_INVALID_VALUE, "its graph has no clone of that node.");
}

EXPORT RuntimeCode cudaGraphNodeFindInClone(void **found, void *original, void *clone) {
    return CALL(find_in_clone(found, original, clone));
}

static bool destroy_node(void *handle) {
    Node *node = graph_find_node(APP, handle);
    if (node) graph_remove(APP, node);
    return node;
}

EXPORT RuntimeCode cudaGraphDestroyNode(void *node) {
    return CALL(destroy_node(node));
}

EXPORT RuntimeCode cudaGraphNodeGetType(void *handle, TaskKind *kind) {
    const Node *node;
    return CALL((node = graph_find_node(APP, handle)) && PUT(kind, node->kept.task.type->kind));
}

/* An answer that is a list. With no arrays, the program asks only for its length. */
typedef struct {
    void **from, **to;
    void *edges;
    size_t *count, length;
} Listing;

static void list(Listing *listing, const Node *from, const Node *to) {
    size_t at = listing->length++;
    if (listing->from && at < *listing->count) listing->from[at] = from->handle;
    if (listing->to && at < *listing->count) listing->to[at] = to->handle;
}

static bool finish(Listing *listing) {
    size_t room = *listing->count, length = listing->length;
    bool is_wanted = listing->from || listing->to;
    for (size_t at = length; is_wanted && at < room; at++) {
        if (listing->from) listing->from[at] = NULL;
        if (listing->to) listing->to[at] = NULL;
    }
    if (listing->edges) memset(listing->edges, 0, room * EDGE_DATA_BYTES);
    *listing->count = is_wanted && room < length ? room : length;
    return true;
}

static bool list_nodes(void *handle, bool only_roots, Listing listing) {
    const Graph *graph = app_require(APP, listing.count) ? graph_find(APP, handle) : NULL;
    if (!graph) return false;
    VEC_EACH(node, &graph->nodes)
        if (!only_roots || !(*node)->needs.count) list(&listing, *node, NULL);
    return finish(&listing);
}

EXPORT RuntimeCode cudaGraphGetNodes(void *graph, void **nodes, size_t *count) {
    return CALL(list_nodes(graph, false, (Listing){nodes, .count = count}));
}

EXPORT RuntimeCode cudaGraphGetRootNodes(void *graph, void **nodes, size_t *count) {
    return CALL(list_nodes(graph, true, (Listing){nodes, .count = count}));
}

/* Those that start at `from` and end at `to`, either of which may be NULL for any. */
static bool list_edges(const Graph *graph, const Node *from, const Node *to, Listing listing) {
    if (!graph || !app_require(APP, listing.count)) return false;
    VEC_EACH(node, &graph->nodes)
        VEC_EACH(need, &(*node)->needs)
            if ((!from || *need == from) && (!to || *node == to)) list(&listing, *need, *node);
    return finish(&listing);
}

EXPORT RuntimeCode cudaGraphGetEdges_v2(void *graph, void **from, void **to, void *edges,
                                        size_t *count) {
    return CALL_AS(
        "cudaGraphGetEdges", NULL,
        list_edges(graph_find(APP, graph), NULL, NULL, (Listing){from, to, edges, count, 0}));
}

EXPORT RuntimeCode cudaGraphNodeGetDependencies_v2(void *handle, void **nodes, void *edges,
                                                   size_t *count) {
    const Node *node;
    return CALL_AS(
        "cudaGraphNodeGetDependencies", NULL,
        (node = graph_find_node(APP, handle)) &&
            list_edges(node->graph, NULL, node, (Listing){nodes, NULL, edges, count, 0}));
}

EXPORT RuntimeCode cudaGraphNodeGetDependentNodes_v2(void *handle, void **nodes, void *edges,
                                                     size_t *count) {
    const Node *node;
    return CALL_AS(
        "cudaGraphNodeGetDependentNodes", NULL,
        (node = graph_find_node(APP, handle)) &&
            list_edges(node->graph, node, NULL, (Listing){NULL, nodes, edges, count, 0}));
}

static bool link_all(void *handle, void **from, void **to, size_t count, bool adds) {
    Graph *graph = graph_find(APP, handle);
    if (graph && count && (!from || !to))
        return app_fail(APP, CODE_INVALID_VALUE, "its nodes are a null pointer.");
    for (size_t i = 0; graph && i < count; i++)
        if (!graph_link(APP, graph, from[i], to[i], adds)) return false;
    return graph;
}

EXPORT RuntimeCode cudaGraphAddDependencies_v2(void *graph, void **from, void **to, void *edges,
                                               size_t count) {
    (void)edges;
    return CALL_AS("cudaGraphAddDependencies", NULL, link_all(graph, from, to, count, true));
}

EXPORT RuntimeCode cudaGraphRemoveDependencies_v2(void *graph, void **from, void **to, void *edges,
                                                  size_t count) {
    (void)edges;
    return CALL_AS("cudaGraphRemoveDependencies", NULL, link_all(graph, from, to, count, false));
}

/* The last two arguments of a _v2 form, from those of the plain name. */
#define EDGES_AND_COUNT(Count) IS_CUDA_12 ? NULL : edges, IS_CUDA_12 ? (Count)edges : count

EXPORT RuntimeCode cudaGraphGetEdges(void *graph, void **from, void **to, void *edges,
                                     size_t *count) {
    return cudaGraphGetEdges_v2(graph, from, to, EDGES_AND_COUNT(size_t *));
}

EXPORT RuntimeCode cudaGraphNodeGetDependencies(void *node, void **nodes, void *edges,
                                                size_t *count) {
    return cudaGraphNodeGetDependencies_v2(node, nodes, EDGES_AND_COUNT(size_t *));
}

EXPORT RuntimeCode cudaGraphNodeGetDependentNodes(void *node, void **nodes, void *edges,
                                                  size_t *count) {
    return cudaGraphNodeGetDependentNodes_v2(node, nodes, EDGES_AND_COUNT(size_t *));
}

EXPORT RuntimeCode cudaGraphAddDependencies(void *graph, void **from, void **to, void *edges,
                                            size_t count) {
    return cudaGraphAddDependencies_v2(graph, from, to, EDGES_AND_COUNT(size_t));
}

EXPORT RuntimeCode cudaGraphRemoveDependencies(void *graph, void **from, void **to, void *edges,
                                               size_t count) {
    return cudaGraphRemoveDependencies_v2(graph, from, to, EDGES_AND_COUNT(size_t));
}
