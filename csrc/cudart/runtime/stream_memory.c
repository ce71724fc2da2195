/* In a stream, allocating and freeing are tasks that count as writing the whole buffer. */
#include "cudart/runtime/stream_memory.h"

#include "cudart/runtime/capture.h"
#include "cudart/runtime/graph_memory.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/submit.h"

static bool take_whole(App *app, const void *work) {
    Allocation *allocation = ledger_find(&app->device->ledger, *(const uintptr_t *)work);
    if (allocation) footprint_add(&app->footprint, allocation_span(allocation), TOUCH_WRITES);
    return true;
}

static const TaskType allocate_type = {TASK_ALLOCATE, take_whole, NULL, NULL},
                      free_type = {TASK_FREE, take_whole, NULL, NULL};

bool app_allocate_async(App *app, const void *handle, size_t size, void **pointer) {
    const Stream *stream = app_stream(app, handle);
    if (!stream) return false;
    if (!size) return app_allocate(app, MEMORY_DEVICE, 0, pointer);
    if (!capture_of(app, stream))
        return capture_allows_unsafe(app) && app_allocate(app, MEMORY_DEVICE, size, pointer) &&
               app_submit(app, handle, TASK(&allocate_type, pointer));
    bool is_captured = graph_memory_create(app, size, pointer) &&
                       app_submit(app, handle, TASK(&graph_allocate_type, pointer));
    graph_memory_sweep(app);
    return is_captured;
}

static bool release(App *app, void *pointer, bool pinned) {
    return !pinned && graph_memory_at(app, pointer) ? graph_memory_free(app, pointer)
                                                    : app_release(app, pointer, pinned);
}

bool app_free_async(App *app, const void *handle, void *pointer) {
    const Stream *stream = app_stream(app, handle);
    if (!stream) return false;
    if (!pointer) return true;
    if (capture_of(app, stream)) return app_submit(app, handle, TASK(&graph_free_type, &pointer));
    bool is_freed = app_submit(app, handle, TASK(&free_type, &pointer)) && app_drain(app) &&
                    release(app, pointer, false);
    pending_retire(&app->pending, &app->sequence.host, &app->guards);
    return is_freed;
}

bool app_free_now(App *app, void *pointer, bool pinned) {
    if (!capture_allows_unsafe(app)) return false;
    if (!pointer) return device_ready(app->device, &app->error);
    return app_wait(app) && release(app, pointer, pinned);
}
