/* A library is sought where the loader would seek it, and then where it was at link time. */
#include "cudart/library/guest.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "cudart/runtime/refusal.h"
#include "gpu/gpu.h"

typedef struct {
    const LibraryCall *call;
    void *function;
} Invocation;

/* Once it is loaded, the loader knows it by its bare name. */
static void *open_file(const Library *library, const char *file) {
    void *opened = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    for (const char *const *folder = library->folders; !opened && *folder; folder++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", *folder, file);
        opened = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return opened;
}

static bool find_function(App *app, const LibraryCall *call, void **function) {
    const Library *library = call->library;
    for (const char *const *file = library->files; *file; file++) {
        void *opened = open_file(library, *file);
        if (!opened)
            return app_refuse(app,
                              "%s needs %s, and %s could not be loaded. Install it, or name its "
                              "folder in LD_LIBRARY_PATH.",
                              call->name, library->name, *file);
        if ((*function = dlsym(opened, call->symbol))) return true;
    }
    return app_refuse(app, "%s is not in the %s that is installed.", call->name, library->name);
}

/* Work runs in the order of the calls, so one stream of the driver's serves for all of ours. The
 * program's allocators would call the runtime in the middle of this call: the library uses its own.
 */
static bool prepare(App *app, const LibraryCall *call, Invocation *invocation) {
    *invocation = (Invocation){.call = call};
    EACH_ARGUMENT(argument, call) {
        if (argument->role == ARGUMENT_ALLOCATOR) memset(argument->place, 0, argument->size);
        if (argument->role == ARGUMENT_STREAM && argument_value(argument) > LEGACY_STREAM &&
            app->device->info.is_gpu &&
            !gpu_guest_stream(app->device->backend, argument->place, &app->error))
            return false;
    }
    return find_function(app, call, &invocation->function);
}

static void invoke(void *argument) {
    const Invocation *invocation = argument;
    invocation->call->invoke(invocation->function, invocation->call->closure);
}

bool guest_call(App *app, const LibraryCall *call) {
    Invocation invocation;
    if (!prepare(app, call, &invocation)) return false;
    if (app->device->info.is_gpu)
        return gpu_host_guest(app->device->backend, invoke, &invocation, &app->error);
    invoke(&invocation);
    return true;
}

bool guest_record(App *app, const LibraryCall *call, void **recording) {
    Invocation invocation;
    if (!prepare(app, call, &invocation)) return false;
    return gpu_record_guest(app->device->backend, invoke, &invocation, recording, &app->error) ||
           app_refuse(app, "%s could not be captured into a graph: %s", call->name,
                      app->error.message);
}
