/* Streams and events. */
#include "cudart/process.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/host_function.h"
#include "cudart/runtime/submit.h"

EXPORT RuntimeCode cudaStreamCreate(void **stream) {
    return CALL(stream_create(APP, 0, 0, stream));
}

EXPORT RuntimeCode cudaStreamCreateWithFlags(void **stream, unsigned flags) {
    return CALL(stream_create(APP, flags, 0, stream));
}

EXPORT RuntimeCode cudaStreamCreateWithPriority(void **stream, unsigned flags, int priority) {
    return CALL(stream_create(APP, flags, priority, stream));
}

EXPORT RuntimeCode cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return CALL((!least || PUT(least, LEAST_PRIORITY)) &&
                (!greatest || PUT(greatest, GREATEST_PRIORITY)));
}

static bool destroy(void *handle) {
    const Stream *stream = app_stream(APP, handle);
    if (stream) capture_abandon(APP, stream);
    return stream && stream_destroy(APP, handle);
}

EXPORT RuntimeCode cudaStreamDestroy(void *stream) {
    return CALL(destroy(stream));
}

EXPORT RuntimeCode cudaStreamGetFlags(void *stream, unsigned *flags) {
    const Stream *found;
    return CALL((found = app_stream(APP, stream)) && PUT(flags, found->flags));
}

EXPORT RuntimeCode cudaStreamGetPriority(void *stream, int *priority) {
    const Stream *found;
    return CALL((found = app_stream(APP, stream)) && PUT(priority, found->attributes.priority));
}

EXPORT RuntimeCode cudaStreamGetId(void *stream, unsigned long long *id) {
    return CALL(app_stream(APP, stream) && PUT(id, (uintptr_t)stream));
}

EXPORT RuntimeCode cudaStreamGetDevice(void *stream, int *device) {
    return CALL(app_stream(APP, stream) && PUT(device, 0));
}

EXPORT RuntimeCode cudaStreamSynchronize(void *stream) {
    return CALL(app_wait_for_stream(APP, stream));
}

EXPORT RuntimeCode cudaStreamQuery(void *stream) {
    return CALL(app_wait_for_stream(APP, stream));
}

EXPORT RuntimeCode cudaStreamWaitEvent(void *stream, void *event, unsigned flags) {
    return CALL(app_submit_wait(APP, stream, event, flags));
}

static bool submit_function(void *handle, HostFunction work, bool is_callback, HostFunction *due) {
    const Stream *stream = app_stream(APP, handle);
    if (!stream || (is_callback && !capture_allows_running(APP, stream)) ||
        !app_submit(APP, handle, TASK(&host_function_type, &work)))
        return false;
    *due = host_function_take(APP);
    return true;
}

/* The function runs between two calls, and so without the App's lock: see host_function.h. */
static RuntimeCode call_in(const char *call, void *stream, HostFunction work, bool is_callback) {
    HostFunction due = {0};
    RuntimeCode code = CALL_AS(call, NULL, submit_function(stream, work, is_callback, &due));
    if (!due.function) return code;
    due.function(due.data);
    return CALL_AS(call, NULL, host_function_returned(APP));
}

EXPORT RuntimeCode cudaLaunchHostFunc(void *stream, void (*function)(void *), void *data) {
    return call_in(__func__, stream, (HostFunction){function, data}, false);
}

/* The older form, which cannot be captured. */
typedef struct {
    void (*function)(void *stream, RuntimeCode status, void *data);
    void *stream, *data;
} Callback;

static void call_back(void *data) {
    const Callback *callback = data;
    callback->function(callback->stream, CODE_SUCCESS, callback->data);
}

EXPORT RuntimeCode cudaStreamAddCallback(void *stream,
                                         void (*function)(void *, RuntimeCode, void *), void *data,
                                         unsigned flags) {
    if (flags) return CALL(app_check_flags(APP, flags, 0));
    Callback callback = {function, stream, data};
    return call_in(__func__, stream, (HostFunction){function ? call_back : NULL, &callback}, true);
}

EXPORT RuntimeCode cudaEventCreate(void **event) {
    return CALL(event_create(APP, 0, event));
}

EXPORT RuntimeCode cudaEventCreateWithFlags(void **event, unsigned flags) {
    return CALL(event_create(APP, flags, event));
}

EXPORT RuntimeCode cudaEventDestroy(void *event) {
    return CALL(event_destroy(APP, event));
}

EXPORT RuntimeCode cudaEventRecord(void *event, void *stream) {
    return CALL(app_submit_record(APP, stream, event, 0));
}

EXPORT RuntimeCode cudaEventRecordWithFlags(void *event, void *stream, unsigned flags) {
    return CALL(app_submit_record(APP, stream, event, flags));
}

EXPORT RuntimeCode cudaEventSynchronize(void *event) {
    return CALL(app_wait_for_event(APP, event));
}

EXPORT RuntimeCode cudaEventQuery(void *event) {
    return CALL(app_wait_for_event(APP, event));
}

EXPORT RuntimeCode cudaEventElapsedTime(float *milliseconds, void *start, void *end) {
    return CALL(event_elapsed(APP, start, end, milliseconds));
}
ALIAS(cudaEventElapsedTime_v2, cudaEventElapsedTime);

PTSZ(cudaStreamGetFlags);
PTSZ(cudaStreamGetPriority);
PTSZ(cudaStreamGetId);
PTSZ(cudaStreamGetDevice);
PTSZ(cudaStreamSynchronize);
PTSZ(cudaStreamQuery);
PTSZ(cudaStreamWaitEvent);
PTSZ(cudaLaunchHostFunc);
PTSZ(cudaStreamAddCallback);
PTSZ(cudaEventRecord);
PTSZ(cudaEventRecordWithFlags);
