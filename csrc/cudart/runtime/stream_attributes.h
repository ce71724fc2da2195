/* A stream's attributes. They are hints on caching and scheduling, so they are checked and
 * remembered, and change nothing. */
#ifndef CUDART_RUNTIME_STREAM_ATTRIBUTES_H
#define CUDART_RUNTIME_STREAM_ATTRIBUTES_H

#include "cudart/runtime/app.h"

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

/* cudaAccessPolicyWindow */
typedef struct {
    const void *start;
    size_t size;
    float hit_ratio;
    unsigned hit, miss;
} AccessWindow;

/* The members of cudaLaunchAttributeValue that a stream has. */
typedef union {
    AccessWindow window;
    int number;
    uint8_t domains[2];
} AttributeValue;

typedef struct {
    AccessWindow window;
    int priority, sync_policy, domain;
    uint8_t domains[2];
} StreamAttributes;

#define STREAM_DEFAULTS ((StreamAttributes){.sync_policy = -1, .domains = {0, 1}})

int stream_clamp_priority(int priority);
bool stream_check_window(App *app, const AccessWindow *window);

/* `id` is a cudaLaunchAttributeID. */
bool stream_get_attribute(App *app, const StreamAttributes *attributes, int id,
                          AttributeValue *value);
bool stream_set_attribute(App *app, StreamAttributes *attributes, int id,
                          const AttributeValue *value);

#endif
