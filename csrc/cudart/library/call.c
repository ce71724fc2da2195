/* One call of a library's, from its arguments to what it leaves behind. */
#include "cudart/library/call.h"

#include "cudart/library/compute.h"
#include "cudart/library/guest.h"
#include "cudart/library/reach.h"
#include "cudart/runtime/refusal.h"

/* The CPU device's objects are numbered from 1. A pointer gets this too, so it points nowhere. */
#define FIRST_POINTER ((uint64_t)0x2d0000000000)

/* The handle of the object that a call is about: the first that it is given. Calls that are given
 * none, as those of cuBLAS's first interface, share one. */
static uint64_t subject_of(const LibraryCall *call) {
    EACH_ARGUMENT(argument, call) {
        if (argument->role == ARGUMENT_OBJECT || argument->role == ARGUMENT_CONST_OBJECT)
            return argument_value(argument);
    }
    return UINT64_MAX;
}

/* The one that the call is given, or else its object's. NULL is always the legacy one. */
static void *stream_of(const LibraryCall *call) {
    const LibraryArgument *given = argument_with(call, ARGUMENT_STREAM);
    if (given) return (void *)(uintptr_t)argument_value(given);
    const Object *subject = object_find(subject_of(call));
    return subject ? subject->stream : NULL;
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
    bool computes = call->kind == FUNCTION_COMPUTES;
    if (computes || call->kind == FUNCTION_ASKS)
        return app_refuse(app, "%s %s %s, which needs a GPU: the CPU device can only set it up.",
                          call->name, computes ? "computes with" : "asks a question of",
                          call->library->name);
    if (call->kind == FUNCTION_DESCRIBES) return guest_call(app, call);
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

bool app_call_library(App *app, const LibraryCall *call) {
    const Object *subject = object_find(subject_of(call));
    bool is_on_host = call->kind == FUNCTION_CREATES_ON_HOST || (subject && subject->is_on_host);
    bool is_gpu = app->device->info.is_gpu;
    void *stream = stream_of(call);
    if (is_gpu && call->kind == FUNCTION_COMPUTES && !is_on_host)
        return compute_submit(app, call, stream ? stream : (void *)LEGACY_STREAM);
    if (call->may_wait && !is_on_host && !app_wait(app)) return false;
    if (is_gpu || is_on_host ? !guest_call(app, call) : !pretend(app, call)) return false;
    return note_effect(app, call, stream);
}
