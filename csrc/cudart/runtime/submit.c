/* Work goes to a graph if its stream is being captured, and otherwise runs. */
#include "cudart/runtime/submit.h"

#include "cudart/runtime/event.h"
#include "cudart/runtime/host_access.h"
#include "cudart/runtime/perform.h"

bool app_submit(App *app, const void *handle, Task task) {
    Stream *stream = app_stream(app, handle);
    return stream && host_access_catch_up(app) && perform_task(app, &stream->queue, task, 0);
}

bool app_submit_record(App *app, const void *handle, const void *event_handle, unsigned flags) {
    Stream *stream = app_stream(app, handle);
    AppEvent *event = stream ? event_find(app, event_handle) : NULL;
    return event && app_check_flags(app, flags, 1) && event_record(app, event, &stream->queue);
}

bool app_submit_wait(App *app, const void *handle, const void *event_handle, unsigned flags) {
    Stream *stream = app_stream(app, handle);
    AppEvent *event = stream ? event_find(app, event_handle) : NULL;
    return event && app_check_flags(app, flags, 1) && event_wait(app, event, &stream->queue);
}

bool app_wait_for_stream(App *app, const void *handle) {
    Stream *stream = app_stream(app, handle);
    return stream && stream_wait(app, stream);
}

bool app_wait_for_event(App *app, const void *handle) {
    const AppEvent *event = event_find(app, handle);
    return event && event_wait(app, event, NULL);
}
