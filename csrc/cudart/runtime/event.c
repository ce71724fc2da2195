/* Recording events, waiting for them, and timing between them. */
#include "cudart/runtime/event.h"

#include "base/clock.h"
#include "cudart/runtime/handle.h"

enum { EVENT_FLAGS = 7, EVENT_DISABLE_TIMING = 2, EVENT_INTERPROCESS = 4 };

static void free_event(App *app, void *object) {
    (void)app;
    AppEvent *event = object;
    VEC_FREE(&event->clock);
    VEC_FREE(&event->nodes);
    free(event);
}

static const HandleKind events = {"event", "cudaEventCreate", CODE_INVALID_HANDLE, free_event};

bool event_create(App *app, unsigned flags, void **handle) {
    if (!app_require(app, handle) || !device_ready(app->device, &app->error) ||
        !app_check_flags(app, flags, EVENT_FLAGS))
        return false;
    if (flags & EVENT_INTERPROCESS && !(flags & EVENT_DISABLE_TIMING))
        return app_fail(app, CODE_INVALID_VALUE,
                        "cudaEventInterprocess needs cudaEventDisableTiming");
    AppEvent *event = calloc(1, sizeof *event);
    if (event) event->flags = flags;
    return handle_create(app, &events, event, handle);
}

bool event_destroy(App *app, const void *handle) {
    return handle_destroy(app, &events, handle);
}

AppEvent *event_find(App *app, const void *handle) {
    return handle_find(app, &events, handle);
}

bool event_record(App *app, AppEvent *event, Queue *queue) {
    if (!device_synchronize(app->device, 0, &app->error)) return false;
    sequence_enqueue(&app->sequence, queue, NULL);
    sequence_copy(&app->sequence, &event->clock, &queue->clock);
    event->milliseconds = (double)clock_nanoseconds(CLOCK_MONOTONIC) / MILLISECOND;
    event->is_recorded = true;
    event->recorded_at = app->site;
    event->capture = 0;
    return true;
}

bool event_wait(App *app, AppEvent *event, Queue *queue) {
    Sequence *sequence = &app->sequence;
    if (queue) sequence_enqueue(sequence, queue, &event->clock);
    if (!queue && !app_wait_for(app, &event->clock)) return false;
    *(queue ? &queue->last_wait : &sequence->host_wait) = (WaitFacts){
        app->call, app->site, sequence->now, true, event->is_recorded, event->recorded_at};
    return true;
}

static const AppEvent *find_timed(App *app, const void *handle, const char *which) {
    const AppEvent *event = event_find(app, handle);
    if (!event) return NULL;
    if (event->capture)
        app_fail(app, app->captures.count ? CODE_CAPTURED_EVENT : CODE_INVALID_VALUE,
                 "its %s event was last recorded in a capture.", which);
    else if (!event->is_recorded)
        app_fail(app, CODE_INVALID_HANDLE, "its %s event was never recorded.", which);
    else if (event->flags & EVENT_DISABLE_TIMING)
        app_fail(app, CODE_INVALID_HANDLE, "its %s event was made with cudaEventDisableTiming.",
                 which);
    else
        return event;
    return NULL;
}

bool event_elapsed(App *app, const void *start, const void *end, float *milliseconds) {
    if (!app_require(app, milliseconds)) return false;
    const AppEvent *first = find_timed(app, start, "first");
    const AppEvent *second = first ? find_timed(app, end, "second") : NULL;
    if (second) *milliseconds = (float)(second->milliseconds - first->milliseconds);
    return second;
}
