/* The way into a stream, for all work. */
#ifndef CUDART_RUNTIME_SUBMIT_H
#define CUDART_RUNTIME_SUBMIT_H

#include "cudart/runtime/task.h"

/* Runs the task as the next of `stream`, a cudaStream_t; or captures it, if the stream is being
 * captured. A call that takes no stream passes NULL. */
bool app_submit(App *app, const void *stream, Task task);

/* Likewise cudaEventRecordWithFlags and cudaStreamWaitEvent. */
bool app_submit_record(App *app, const void *stream, const void *event, unsigned flags);
bool app_submit_wait(App *app, const void *stream, const void *event, unsigned flags);

/* The host waits. A query that succeeds is the same, and here every query does. */
bool app_wait_for_stream(App *app, const void *stream);
bool app_wait_for_event(App *app, const void *event);

#endif
