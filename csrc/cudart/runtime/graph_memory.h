/* Memory that a graph's nodes allocate and free. It has one address in every launch, so it is taken
 * when its node is made, and stays for as long as a graph has that node or the program uses it. In
 * between it is only unwritten. */
#ifndef CUDART_RUNTIME_GRAPH_MEMORY_H
#define CUDART_RUNTIME_GRAPH_MEMORY_H

#include "cudart/runtime/task.h"

typedef struct GraphMemory {
    Allocation *allocation;
    size_t holders; /* the kept tasks that allocate or free it */
    bool is_live;   /* to the program: a launch has allocated it, and nothing has freed it */
    bool has_free_node;
} GraphMemory;

/* The work of each is the memory's address. */
extern const TaskType graph_allocate_type, graph_free_type;

/* Call graph_memory_sweep once its task has been given to a graph, or has been refused. */
bool graph_memory_create(App *app, size_t size, void **pointer);
void graph_memory_sweep(App *app); /* frees what nothing holds */

GraphMemory *graph_memory_at(const App *app, const void *pointer); /* its start; or NULL */
bool graph_memory_free(App *app, const void *pointer);             /* outside any graph */
/* If the task allocates, what its last run left is freed. */
void graph_memory_retire(App *app, Task task);

size_t graph_memory_bytes(const App *app);

#endif
