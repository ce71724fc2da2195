/* Running a task as the next of a queue, and looking for the waits that it lacks. */
#ifndef CUDART_RUNTIME_PERFORM_H
#define CUDART_RUNTIME_PERFORM_H

#include "cudart/runtime/task.h"

/* `graph_start` is 0; or for a node of a graph, the tick at which its launch began. */
bool perform_task(App *app, Queue *queue, Task task, uint64_t graph_start);

#endif
