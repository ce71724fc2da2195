/* A whole program's launches. */
#ifndef CUDART_RUNTIME_LAUNCH_H
#define CUDART_RUNTIME_LAUNCH_H

#include "cudart/runtime/task.h"

typedef struct {
    const void *kernel; /* its host address */
    Dim3 grid, block;
    size_t shared_bytes;
    bool is_cooperative;
} LaunchRequest;

/* The work of a TASK_KERNEL. */
typedef struct {
    LaunchRequest request;
    _Alignas(16) uint8_t arguments[];
} LaunchWork;

/* `arguments` points to each of the kernel's arguments. Free the task's work. */
bool launch_task(App *app, const LaunchRequest *request, void **arguments, Task *task);
bool app_launch(App *app, const void *stream, const LaunchRequest *request, void **arguments);

#endif
