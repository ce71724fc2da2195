/* Creating, finding and destroying streams. */
#include "cudart/runtime/stream.h"

#include <pthread.h>

#include "cudart/runtime/handle.h"

enum { STREAM_PER_THREAD = LEGACY_STREAM + 1 }; /* cudaStreamPerThread, the last fixed handle */
enum { STREAM_NON_BLOCKING = 1 };

static Stream *new_stream(App *app, QueueKind kind, Site site) {
    Stream *stream = calloc(1, sizeof *stream);
    if (!stream) return NULL;
    stream->attributes = STREAM_DEFAULTS;
    sequence_open_queue(&app->sequence, &stream->queue, (QueueFacts){kind, site});
    return stream;
}

static void free_stream(App *app, void *object) {
    Stream *stream = object;
    sequence_close_queue(&app->sequence, &stream->queue);
    VEC_FREE(&stream->frontier);
    free(stream);
}

static const HandleKind streams = {"stream", "cudaStreamCreate", CODE_INVALID_HANDLE, free_stream};

bool stream_create(App *app, unsigned flags, int priority, void **handle) {
    if (!app_require(app, handle) || !device_ready(app->device, &app->error) ||
        !app_check_flags(app, flags, STREAM_NON_BLOCKING))
        return false;
    Stream *stream = new_stream(app, flags ? QUEUE_NON_BLOCKING : QUEUE_BLOCKING, app->site);
    if (!handle_create(app, &streams, stream, handle)) return false;
    stream->flags = flags;
    stream->attributes.priority = stream_clamp_priority(priority);
    app->may_not_block |= flags;
    return true;
}

bool stream_destroy(App *app, const void *handle) {
    return handle_destroy(app, &streams, handle);
}

static Stream *default_stream(App *app, uintptr_t thread) {
    VEC_EACH(stream, &app->default_streams)
        if ((*stream)->thread == thread) return *stream;
    Stream *stream = new_stream(app, thread ? QUEUE_PER_THREAD : QUEUE_LEGACY, (Site){0});
    if (stream && VEC_PUSH(&app->default_streams, stream)) {
        stream->thread = thread;
        return stream;
    }
    free(stream);
    error_no_memory(&app->error);
    return NULL;
}

Stream *app_stream(App *app, const void *handle) {
    uintptr_t number = (uintptr_t)handle;
    if (number > STREAM_PER_THREAD) return handle_find(app, &streams, handle);
    bool is_own = number ? number == STREAM_PER_THREAD : app->has_own_defaults;
    return default_stream(app, is_own ? (uintptr_t)pthread_self() : 0);
}

bool stream_wait(App *app, Stream *stream) {
    if (stream->queue.facts.kind == QUEUE_LEGACY)
        sequence_enqueue(&app->sequence, &stream->queue, NULL);
    return app_wait_for(app, &stream->queue.clock);
}

void stream_free_defaults(App *app) {
    VEC_EACH(stream, &app->default_streams) free_stream(app, *stream);
    VEC_FREE(&app->default_streams);
}
