/* A whole program's streams. sequence.h says what they mean, and submit.h puts work in them. */
#ifndef CUDART_RUNTIME_STREAM_H
#define CUDART_RUNTIME_STREAM_H

#include "cudart/runtime/stream_attributes.h"

/* Nodes of a graph, by their handles. */
typedef VEC(const void *) NodeList;

typedef struct Stream {
    Queue queue;
    unsigned flags;
    StreamAttributes attributes;
    uintptr_t thread; /* whose default stream it is; 0 for any other */

    uint64_t capture;  /* the id of the last capture that it was in */
    NodeList frontier; /* what its next captured node will depend on */
} Stream;

bool stream_create(App *app, unsigned flags, int priority, void **handle);
bool stream_destroy(App *app, const void *handle);

/* NULL for one that was never made or has been destroyed. The default streams are always there. */
Stream *app_stream(App *app, const void *handle);

/* The host waits for all that has been put in the stream. */
bool stream_wait(App *app, Stream *stream);

void stream_free_defaults(App *app);

#endif
