/* The rules of capture, with the codes that NVIDIA's runtime gives. */
#include "cudart/runtime/capture.h"

#include <pthread.h>

static _Thread_local CaptureMode thread_mode;

static Capture *with_id(const App *app, uint64_t id) {
    VEC_EACH(capture, &app->captures)
        if (capture->id == id) return capture;
    return NULL;
}

Capture *capture_of(const App *app, const Stream *stream) {
    return with_id(app, stream->capture);
}

static bool spoil(App *app, Capture *capture, RuntimeCode code, const char *reason) {
    capture->is_spoilt = true;
    app_fail(app, code, "%s", reason);
    return app_hint(app,
                    "The capture began at line %u, and is now spoilt. Move this call out of it.",
                    capture->begun_at.line);
}

/* The call that spoilt it has been reported. */
static bool is_sound(App *app, const Capture *capture) {
    return !capture->is_spoilt || app_answer(app, CODE_CAPTURE_SPOILT);
}

static bool check_mode(App *app, CaptureMode mode) {
    return (unsigned)mode <= CAPTURE_RELAXED ||
           app_fail(app, CODE_INVALID_VALUE, "%d is not a mode of capture.", mode);
}

bool capture_exchange_mode(App *app, CaptureMode *mode) {
    if (!app_require(app, mode) || !check_mode(app, *mode)) return false;
    CaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return true;
}

bool capture_start(App *app, Stream *stream, Graph *graph, CaptureMode mode) {
    if (!check_mode(app, mode)) return false;
    if (stream->queue.facts.kind == QUEUE_LEGACY) {
        app_fail(app, CODE_CAPTURE_FORBIDS, "the default stream cannot be captured.");
        return app_hint(app, "Create a stream, and give it to each call in the capture.");
    }
    if (capture_of(app, stream))
        return app_fail(app, CODE_ILLEGAL_STATE, "its stream is being captured already.");
    if (!VEC_RESERVE(&app->captures, app->captures.count + 1)) return error_no_memory(&app->error);
    bool owns_graph = !graph;
    if (!graph && !(graph = graph_create(app))) return false;
    graph->is_lent = true;
    stream->capture = ++app->captures_begun;
    stream->frontier.count = 0;
    app->captures.items[app->captures.count++] = (Capture){.id = stream->capture,
                                                           .graph = graph,
                                                           .owns_graph = owns_graph,
                                                           .origin = stream,
                                                           .mode = mode,
                                                           .thread = (uintptr_t)pthread_self(),
                                                           .begun_at = app->site,
                                                           .first_node = graph->nodes.count};
    return true;
}

static void close_capture(App *app, Capture *capture, bool keeps_graph) {
    capture->graph->is_lent = false;
    if (capture->owns_graph && !keeps_graph) graph_free(app, capture->graph);
    VEC_REMOVE(&app->captures, (size_t)(capture - app->captures.items));
}

void capture_abandon(App *app, const Stream *stream) {
    for (size_t i = app->captures.count; i-- > 0;)
        if (!stream || app->captures.items[i].origin == stream)
            close_capture(app, &app->captures.items[i], false);
}

/* The program may have set the nodes that the stream ends on, and those may be any graph's. */
static bool ends_in_own_graph(App *app, const Capture *capture) {
    VEC_EACH(handle, &capture->origin->frontier) {
        const Node *last = graph_find_node(app, *handle);
        if (last && last->graph != capture->graph)
            return app_fail(app, CODE_INVALID_VALUE,
                            "its stream depends on a node that belongs to another graph.");
    }
    return true;
}

/* Every node must lead to the end of the stream in which the capture began. */
static bool is_joined(App *app, const Capture *capture) {
    const Nodes *nodes = &capture->graph->nodes;
    bool *is_needed = calloc(nodes->count + 1, sizeof *is_needed);
    if (!is_needed) return error_no_memory(&app->error);
    VEC_EACH(node, nodes)
        VEC_EACH(need, &(*node)->needs) is_needed[(*need)->index] = true;
    VEC_EACH(handle, &capture->origin->frontier) {
        const Node *last = graph_find_node(app, *handle);
        if (last) is_needed[last->index] = true;
    }
    size_t loose = capture->first_node;
    while (loose < nodes->count && is_needed[loose]) loose++;
    free(is_needed);
    if (loose >= nodes->count) return true;
    app_fail(app, CODE_CAPTURE_UNJOINED, "its stream has not waited for the work at line %u.",
             lines_site(&nodes->items[loose]->kept.callers).line);
    return app_hint(app, "Record an event in each stream that has joined the capture, and make the "
                         "first stream wait for it.");
}

bool capture_finish(App *app, Stream *stream, void **graph) {
    Capture *capture = capture_of(app, stream);
    if (!capture) return app_fail(app, CODE_ILLEGAL_STATE, "its stream is not being captured.");
    if (capture->origin != stream)
        return spoil(app, capture, CODE_CAPTURE_UNMATCHED, "the capture began in another stream.");
    bool has_ended =
        capture->mode == CAPTURE_RELAXED || capture->thread == (uintptr_t)pthread_self()
            ? is_sound(app, capture) && ends_in_own_graph(app, capture) && is_joined(app, capture)
            : app_fail(app, CODE_CAPTURE_OF_OTHER_THREAD, "the capture began in another thread.");
    app->lacks_graph = !has_ended;
    if (graph) *graph = has_ended ? capture->graph->handle : NULL;
    close_capture(app, capture, has_ended && graph);
    return has_ended;
}

/* The legacy stream takes turns with blocking ones, so it cannot be used while one is captured. */
static Capture *blocking_capture(const App *app, const Stream *stream) {
    if (stream->queue.facts.kind != QUEUE_LEGACY) return NULL;
    VEC_EACH(capture, &app->captures)
        if (capture->origin->queue.facts.kind != QUEUE_NON_BLOCKING) return capture;
    return NULL;
}

bool capture_status(App *app, const Stream *stream, CaptureStatus *status) {
    if (!app_require(app, status)) return false;
    if (blocking_capture(app, stream)) return app_answer(app, CODE_CAPTURE_IMPLICIT);
    const Capture *capture = capture_of(app, stream);
    *status = !capture ? CAPTURE_NONE : capture->is_spoilt ? CAPTURE_SPOILT : CAPTURE_ACTIVE;
    return true;
}

static bool add_once(NodeList *list, const void *node) {
    VEC_EACH(known, list)
        if (*known == node) return true;
    return VEC_PUSH(list, node);
}

bool capture_depend(App *app, Stream *stream, const void *const *nodes, size_t count, bool sets) {
    NodeList list = {0};
    bool fits = true;
    if (!sets)
        VEC_EACH(node, &stream->frontier) fits &= add_once(&list, *node);
    for (size_t i = 0; i < count; i++) fits &= add_once(&list, nodes[i]);
    VEC_FREE(&stream->frontier); /* only now, as `nodes` may be in it */
    stream->frontier = list;
    return fits || error_no_memory(&app->error);
}

bool capture_add(App *app, Stream *stream, Task task) {
    Capture *capture = capture_of(app, stream);
    if (!is_sound(app, capture)) return false;
    const Node *node =
        graph_add(app, capture->graph, task, stream->frontier.items, stream->frontier.count);
    capture->is_spoilt = !node && task.type->kind == TASK_KERNEL;
    return node && capture_depend(app, stream, (const void *const *)&node->handle, 1, true);
}

bool capture_record(App *app, Stream *stream, AppEvent *event) {
    if (!is_sound(app, capture_of(app, stream))) return false;
    event->capture = stream->capture;
    event->nodes.count = 0;
    VEC_EACH(node, &stream->frontier)
        if (!VEC_PUSH(&event->nodes, *node)) return error_no_memory(&app->error);
    return true;
}

bool capture_wait(App *app, Stream *stream, const AppEvent *event) {
    Capture *own = capture_of(app, stream), *other = with_id(app, event->capture);
    if (event->capture && !other) return capture_allows_event(app, event);
    if (!other)
        return !event->is_recorded || spoil(app, own, CODE_CAPTURE_ISOLATED,
                                            "its event was recorded outside the capture.");
    if (own && own != other) {
        other->is_spoilt = true;
        return spoil(app, own, CODE_CAPTURE_MERGE, "its event belongs to another capture.");
    }
    if (stream->queue.facts.kind == QUEUE_LEGACY)
        return spoil(app, other, CODE_CAPTURE_IMPLICIT,
                     "the default stream cannot join a capture.");
    stream->capture = other->id;
    return is_sound(app, other) &&
           capture_depend(app, stream, event->nodes.items, event->nodes.count, !own);
}

bool capture_allows_running(App *app, const Stream *stream) {
    Capture *own = capture_of(app, stream), *other = blocking_capture(app, stream);
    if (own) return spoil(app, own, CODE_CAPTURE_FORBIDS, "its stream is being captured.");
    if (!other) return true;
    spoil(app, other, CODE_CAPTURE_IMPLICIT,
          "it uses the default stream, which would wait for one that is being captured.");
    return app_hint(app, "Give it the stream whose capture began at line %u, or move it out.",
                    other->begun_at.line);
}

bool capture_allows_event(App *app, const AppEvent *event) {
    const char *reason = "its event was last recorded in a capture.";
    Capture *capture = with_id(app, event->capture);
    if (capture) return spoil(app, capture, CODE_CAPTURED_EVENT, reason);
    return !event->capture || app_fail(app, CODE_INVALID_VALUE, "%s", reason);
}

bool capture_allows_waiting(App *app) {
    VEC_EACH(capture, &app->captures)
        spoil(app, capture, CODE_CAPTURE_FORBIDS, "a stream is being captured.");
    return !app->captures.count;
}

bool capture_allows_unsafe(App *app) {
    bool allows = true;
    VEC_EACH(capture, &app->captures) {
        bool forbids = capture->thread == (uintptr_t)pthread_self()
                           ? capture->mode != CAPTURE_RELAXED && thread_mode != CAPTURE_RELAXED
                           : capture->mode == CAPTURE_GLOBAL && thread_mode == CAPTURE_GLOBAL;
        if (forbids)
            allows = spoil(app, capture, CODE_CAPTURE_FORBIDS, "a stream is being captured.");
    }
    return allows;
}
