/* A whole program's events. Each holds the clock and the time of its latest record. */
#ifndef CUDART_RUNTIME_EVENT_H
#define CUDART_RUNTIME_EVENT_H

#include "cudart/runtime/stream.h"

typedef struct {
    unsigned flags;
    bool is_recorded;
    Site recorded_at;
    Ticks clock;
    double milliseconds;

    uint64_t capture; /* the id of the capture in which it was last recorded, or 0; */
    NodeList nodes;   /* and what it stands for there */
} AppEvent;

bool event_create(App *app, unsigned flags, void **handle);
bool event_destroy(App *app, const void *handle);
AppEvent *event_find(App *app, const void *handle);

bool event_record(App *app, AppEvent *event, Queue *queue);
/* The queue, or with NULL the host, waits for the event's latest record. */
bool event_wait(App *app, AppEvent *event, Queue *queue);

bool event_elapsed(App *app, const void *start, const void *end, float *milliseconds);

#endif
