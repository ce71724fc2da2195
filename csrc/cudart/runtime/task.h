/* A task is a piece of work for a stream: a launch, a copy, a memset. It is a plain record, so the
 * same one can run now, or be captured into a graph and run at each launch of that. */
#ifndef CUDART_RUNTIME_TASK_H
#define CUDART_RUNTIME_TASK_H

#include "cudart/runtime/app.h"

/* Numbered as cudaGraphNodeType. */
typedef enum {
    TASK_KERNEL,
    TASK_COPY,
    TASK_MEMSET,
    TASK_HOST,
    TASK_GRAPH,
    TASK_EMPTY,
    TASK_WAIT,
    TASK_RECORD,
    TASK_ALLOCATE = 10,
    TASK_FREE,
} TaskKind;

/* What all tasks of one sort share. Each is a constant in the file for its subject. */
typedef struct {
    TaskKind kind;
    /* Checks the work, does it, and adds the bytes that it reached to `app->footprint`. If the
     * program's call would return only once the work has ended, it sets `app->blocks`. */
    bool (*run)(App *app, const void *work);
    /* Only checks it, for a graph to keep. It may be NULL. */
    bool (*check)(App *app, const void *work);
    /* If not NULL, it hears that a graph has gained (1) or lost (-1) a copy of the work. */
    void (*count)(App *app, const void *work, int change);
} TaskType;

/* A graph copies the `size` bytes at `work`, so those must not point into the caller's stack. */
typedef struct {
    const TaskType *type;
    const void *work;
    size_t size;
} Task;

#define TASK(type, work) ((Task){type, work, sizeof *(work)})

#endif
