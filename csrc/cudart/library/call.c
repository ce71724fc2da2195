/* One call of a library's, from its arguments to what it leaves behind. */
#include "cudart/library/call.h"

#include "cudart/library/load.h"
#include "cudart/library/reach.h"
#include "cudart/runtime/refusal.h"
#include "cudart/runtime/stream.h"
#include "gpu/gpu.h"

/* The CPU device's objects are numbered from 1. A pointer gets this too, so it points nowhere. */
#define FIRST_POINTER ((uint64_t)0x2d0000000000)

enum { LEGACY_STREAM = 1 };

/* A call that the library itself is to take. */
typedef struct {
    const LibraryCall *call;
    void *function;
} Invocation;

static bool computes(const LibraryCall *call) {
    return call->kind == FUNCTION_COMPUTES || call->kind == FUNCTION_COMPUTES_AND_WAITS;
}

/* The handle of the object that a call is about: the first that it is given. Calls that are given
 * none, as those of cuBLAS's first interface, share one. */
static uint64_t subject_of(const LibraryCall *call) {
    EACH_ARGUMENT(argument, call) {
        if (argument->role == ARGUMENT_OBJECT || argument->role == ARGUMENT_CONST_OBJECT)
            return argument_value(argument);
    }
    return UINT64_MAX;
}

static void *stream_of(const LibraryCall *call) {
    const LibraryArgument *given = argument_with(call, ARGUMENT_STREAM);
    if (given) return (void *)(uintptr_t)argument_value(given);
    const Object *subject = object_find(subject_of(call));
    return subject ? subject->stream : NULL;
}

/* ---- The library's own part */

static void invoke(void *argument) {
    const Invocation *invocation = argument;
    invocation->call->invoke(invocation->function, invocation->call->closure);
}

static bool find(App *app, const LibraryCall *call, Invocation *invocation) {
    *invocation = (Invocation){call, library_function(call, &app->error)};
    return invocation->function || app_refuse_at(app, app->site);
}

/* The program's streams are ours, so the library is given one of the driver's for them all. */
static bool swap_stream(App *app, const LibraryCall *call) {
    const LibraryArgument *stream = argument_with(call, ARGUMENT_STREAM);
    if (!stream || argument_value(stream) <= LEGACY_STREAM) return true;
    return gpu_guest_stream(app->device->backend, stream->place, &app->error);
}

static bool pass_on(App *app, const LibraryCall *call) {
    Invocation invocation;
    if (!find(app, call, &invocation)) return false;
    if (app->device->info.is_gpu)
        return swap_stream(app, call) &&
               gpu_host_guest(app->device->backend, invoke, &invocation, &app->error);
    invoke(&invocation);
    return true;
}

/* ---- The CPU device's part */

/* "MathMode", for both cublasSetMathMode and cublasGetMathMode. */
static const char *mode_name(const LibraryCall *call) {
    return strstr(call->name, call->kind == FUNCTION_SETS_MODE ? "Set" : "Get") + strlen("Set");
}

static void pretend_mode(const LibraryCall *call) {
    const Object *subject = object_find(subject_of(call));
    const Setting *mode = subject ? object_setting(subject, mode_name(call)) : NULL;
    argument_answer(&call->arguments[1], mode ? mode->value : 0);
}

/* Nothing will compute, so any size will do, and one algorithm that needs no workspace. */
static void pretend_answers(const LibraryCall *call) {
    static uint64_t objects;
    EACH_ARGUMENT(argument, call) {
        void *place = (void *)(uintptr_t)argument_value(argument);
        if (argument->role == ARGUMENT_NEW_OBJECT)
            argument_answer(argument, FIRST_POINTER + ++objects);
        if (argument->role == ARGUMENT_ANSWER) argument_answer(argument, 1);
        if (argument->role == ARGUMENT_VERSION) argument_answer(argument, call->library->version);
        if (argument->role == ARGUMENT_ALGORITHMS && place) memset(place, 0, argument->target_size);
    }
}

static bool pretend(App *app, const LibraryCall *call) {
    if (computes(call) || call->kind == FUNCTION_ASKS)
        return app_refuse(app, "%s %s %s, which needs a GPU: the CPU device can only set it up.",
                          call->name, computes(call) ? "computes with" : "asks a question of",
                          call->library->name);
    if (call->kind == FUNCTION_DESCRIBES) return pass_on(app, call);
    if (call->kind == FUNCTION_GETS_MODE) pretend_mode(call);
    pretend_answers(call);
    return true;
}

/* ---- Both devices */

static bool note_settings(App *app, const LibraryCall *call, uint64_t handle, void *stream) {
    Object *object = object_add(handle);
    if (!object) return error_no_memory(&app->error);
    if (argument_with(call, ARGUMENT_STREAM)) object->stream = stream;
    if (call->kind == FUNCTION_CREATES_ON_HOST) object->is_on_host = true;
    if (call->kind != FUNCTION_SETS_MODE) return reach_keep(app, call, object);
    Setting mode = {mode_name(call), 0, ARGUMENT_PLAIN, argument_value(&call->arguments[1])};
    return object_set(object, mode) || error_no_memory(&app->error);
}

static bool note_creation(App *app, const LibraryCall *call, void *stream) {
    const LibraryArgument *place = argument_with(call, ARGUMENT_NEW_OBJECT);
    if (!place || !argument_value(place)) return true;
    uint64_t handle = argument_value(&(LibraryArgument){
        .place = (void *)(uintptr_t)argument_value(place), .size = place->target_size});
    object_remove(handle);
    return note_settings(app, call, handle, stream);
}

/* `stream` is the program's: the call's argument has since been swapped. */
static bool note_effect(App *app, const LibraryCall *call, void *stream) {
    const LibraryArgument *asked = argument_with(call, ARGUMENT_STREAM_PLACE);
    if (asked) argument_answer(asked, (uintptr_t)stream);
    switch (call->kind) {
    case FUNCTION_CREATES:
    case FUNCTION_CREATES_ON_HOST: return note_creation(app, call, stream);
    case FUNCTION_SETS_UP:
    case FUNCTION_SETS_MODE: return note_settings(app, call, subject_of(call), stream);
    case FUNCTION_DESTROYS: object_remove(subject_of(call)); return true;
    default: return true;
    }
}

static bool compute(App *app, const LibraryCall *call) {
    Reaches reaches = {0};
    gap_report(&app->device->gaps, NULL,
               "%s's kernels were not checked, and what they may have written counts as written.",
               call->library->name);
    bool done = app_stream(app, stream_of(call)) && reach_gather(app, call, &reaches) &&
                pass_on(app, call) && app_wait(app) && reach_mark_written(app, &reaches);
    VEC_FREE(&reaches.pointers);
    return done;
}

bool app_call_library(App *app, const LibraryCall *call) {
    const Object *subject = object_find(subject_of(call));
    bool is_on_host = call->kind == FUNCTION_CREATES_ON_HOST || (subject && subject->is_on_host);
    bool is_gpu = app->device->info.is_gpu;
    if (is_gpu && computes(call) && !is_on_host)
        return device_ready(app->device, &app->error) && compute(app, call);
    void *stream = stream_of(call);
    if (is_gpu || is_on_host ? !pass_on(app, call) : !pretend(app, call)) return false;
    return note_effect(app, call, stream);
}
