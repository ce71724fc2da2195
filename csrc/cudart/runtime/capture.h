/* Capture: while it lasts, what a stream is given becomes the nodes of a graph, and does not run.
 * Other streams join by waiting for its events. A call that cannot be captured spoils it. */
#ifndef CUDART_RUNTIME_CAPTURE_H
#define CUDART_RUNTIME_CAPTURE_H

#include "cudart/runtime/event.h"
#include "cudart/runtime/graph.h"

/* Numbered as cudaStreamCaptureMode and cudaStreamCaptureStatus. */
typedef enum { CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, CAPTURE_RELAXED } CaptureMode;
typedef enum { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_SPOILT } CaptureStatus;

typedef struct Capture {
    uint64_t id;
    Graph *graph;
    bool owns_graph;
    const Stream *origin;
    CaptureMode mode;
    uintptr_t thread;
    Site begun_at;
    bool is_spoilt;
    size_t first_node; /* of its own, among the graph's */
} Capture;

/* With no `graph`, into a new one. */
bool capture_start(App *app, Stream *stream, Graph *graph, CaptureMode mode);
bool capture_finish(App *app, Stream *stream, void **graph);
/* Ends the capture that began in the stream; or with NULL, all. */
void capture_abandon(App *app, const Stream *stream);

Capture *capture_of(const App *app, const Stream *stream); /* or NULL */
bool capture_status(App *app, const Stream *stream, CaptureStatus *status);
bool capture_exchange_mode(App *app, CaptureMode *mode); /* this thread's */

/* For a stream that is being captured. The nodes that its next depends on are added to, or set. */
bool capture_add(App *app, Stream *stream, Task task);
bool capture_depend(App *app, Stream *stream, const void *const *nodes, size_t count, bool sets);
bool capture_record(App *app, Stream *stream, AppEvent *event);
/* For that too, or for an event that was recorded in a capture. */
bool capture_wait(App *app, Stream *stream, const AppEvent *event);

/* Each refuses the call, and spoils the captures concerned, unless... */
bool capture_allows_running(App *app, const Stream *stream); /* the stream is clear of them all */
bool capture_allows_event(App *app, const AppEvent *event);  /* likewise the event */
bool capture_allows_waiting(App *app);                       /* there is none */
bool capture_allows_unsafe(App *app); /* their modes let this thread allocate, free and wait */

#endif
