/* The opaque values by which a program names its streams, events and graphs. None is given out
 * twice, so one that is used after its end is always noticed. */
#ifndef CUDART_RUNTIME_HANDLE_H
#define CUDART_RUNTIME_HANDLE_H

#include "cudart/runtime/app.h"

/* What all handles of one kind share. Each is a constant in the file for its subject. */
typedef struct {
    const char *noun, *maker;                /* "stream", and "cudaStreamCreate" */
    RuntimeCode refusal;                     /* of a handle that is not a live one of this kind */
    void (*destroy)(App *app, void *object); /* NULL if something else owns the objects */
} HandleKind;

typedef struct AppHandle {
    const HandleKind *kind;
    void *object; /* NULL once destroyed */
    Site destroyed_at;
} AppHandle;

/* Takes `object`, which is NULL if the host had no memory for it, even if this fails. */
bool handle_create(App *app, const HandleKind *kind, void *object, void **handle);

/* The object; or NULL, and the call is refused. */
void *handle_find(App *app, const HandleKind *kind, const void *handle);

bool handle_destroy(App *app, const HandleKind *kind, const void *handle);
void handle_forget(App *app, const void *handle); /* its object is being freed; it takes NULL */
void handle_destroy_all(App *app);                /* that are left, as a reset does */

#endif
