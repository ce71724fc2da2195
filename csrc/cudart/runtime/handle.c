/* The table of handles. */
#include "cudart/runtime/handle.h"

/* A handle is this plus an index, which nothing else that a program holds is likely to be. */
#define FIRST_HANDLE ((uintptr_t)0x2c0000000000)

bool handle_create(App *app, const HandleKind *kind, void *object, void **handle) {
    if (!object) return error_no_memory(&app->error);
    if (!VEC_PUSH(&app->handles, (AppHandle){kind, object, {0}})) {
        if (kind->destroy) kind->destroy(app, object);
        return error_no_memory(&app->error);
    }
    *handle = (void *)(FIRST_HANDLE + app->handles.count - 1);
    return true;
}

void *handle_find(App *app, const HandleKind *kind, const void *handle) {
    size_t index = (uintptr_t)handle - FIRST_HANDLE;
    const AppHandle *found = index < app->handles.count ? &app->handles.items[index] : NULL;
    if (!found || found->kind != kind) {
        app_fail(app, kind->refusal, "its %s was never created.", kind->noun);
        app_hint(app, "Call %s first.", kind->maker);
        /* A capture that failed has been reported, and the lack of its graph only follows. */
        app->is_answer = app->lacks_graph && strstr(kind->noun, "graph");
        return NULL;
    }
    if (!found->object) {
        app_fail(app, kind->refusal, "its %s no longer exists.", kind->noun);
        app->misuse.freed_at = found->destroyed_at;
        app_hint(app, "Destroy it after its last use.");
    }
    return found->object;
}

void handle_forget(App *app, const void *handle) {
    if (!handle) return;
    AppHandle *entry = &app->handles.items[(uintptr_t)handle - FIRST_HANDLE];
    entry->object = NULL;
    entry->destroyed_at = app->site;
}

static void destroy(App *app, size_t index) {
    AppHandle entry = app->handles.items[index];
    if (!entry.object) return;
    handle_forget(app, (void *)(FIRST_HANDLE + index));
    if (entry.kind->destroy) entry.kind->destroy(app, entry.object);
}

bool handle_destroy(App *app, const HandleKind *kind, const void *handle) {
    if (!handle_find(app, kind, handle)) return false;
    destroy(app, (uintptr_t)handle - FIRST_HANDLE);
    return true;
}

void handle_destroy_all(App *app) {
    for (size_t index = 0; index < app->handles.count; index++) destroy(app, index);
}
