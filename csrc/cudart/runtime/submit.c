/* Work goes to a graph if its stream is being captured, and otherwise runs. */
#include "cudart/runtime/submit.h"

#include "cudart/runtime/capture.h"
#include "cudart/runtime/perform.h"

enum { EVENT_EXTERNAL = 1 }; /* in a capture, the record or the wait becomes a node */

bool app_submit(App *app, const void *handle, Task task) {
    Stream *stream = app_stream(app, handle);
    if (!stream) return false;
    if (capture_of(app, stream)) return capture_add(app, stream, task);
    return capture_allows_running(app, stream) && perform_task(app, &stream->queue, task, 0);
}

static bool add_event_node(App *app, Stream *stream, const TaskType *type, const void *event) {
    if (capture_of(app, stream)) return capture_add(app, stream, TASK(type, &event));
    return app_fail(app, CODE_ILLEGAL_STATE,
                    "its flag is only for a stream that is being captured.");
}

bool app_submit_record(App *app, const void *handle, const void *event_handle, unsigned flags) {
    Stream *stream = app_stream(app, handle);
    AppEvent *event = stream ? event_find(app, event_handle) : NULL;
    if (!event || !app_check_flags(app, flags, EVENT_EXTERNAL)) return false;
    if (flags) return add_event_node(app, stream, &record_type, event_handle);
    if (capture_of(app, stream)) return capture_record(app, stream, event);
    return capture_allows_running(app, stream) && event_record(app, event, &stream->queue);
}

bool app_submit_wait(App *app, const void *handle, const void *event_handle, unsigned flags) {
    Stream *stream = app_stream(app, handle);
    AppEvent *event = stream ? event_find(app, event_handle) : NULL;
    if (!event || !app_check_flags(app, flags, EVENT_EXTERNAL)) return false;
    if (flags) return add_event_node(app, stream, &wait_type, event_handle);
    if (event->capture || capture_of(app, stream)) return capture_wait(app, stream, event);
    return capture_allows_running(app, stream) && event_wait(app, event, &stream->queue);
}

bool app_wait_for_stream(App *app, const void *handle) {
    Stream *stream = app_stream(app, handle);
    return stream && capture_allows_running(app, stream) && capture_allows_unsafe(app) &&
           stream_wait(app, stream);
}

bool app_wait_for_event(App *app, const void *handle) {
    AppEvent *event = event_find(app, handle);
    return event && capture_allows_event(app, event) && capture_allows_unsafe(app) &&
           event_wait(app, event, NULL);
}
