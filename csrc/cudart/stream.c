/* Streams and events. */
#include "cudart/process.h"
#include "cudart/runtime/event.h"
#include "cudart/runtime/submit.h"

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

EXPORT RuntimeCode cudaStreamCreate(void **stream) {
    return CALL(stream_create(APP, 0, 0, stream));
}

EXPORT RuntimeCode cudaStreamCreateWithFlags(void **stream, unsigned flags) {
    return CALL(stream_create(APP, flags, 0, stream));
}

EXPORT RuntimeCode cudaStreamCreateWithPriority(void **stream, unsigned flags, int priority) {
    if (priority > LEAST_PRIORITY) priority = LEAST_PRIORITY;
    if (priority < GREATEST_PRIORITY) priority = GREATEST_PRIORITY;
    return CALL(stream_create(APP, flags, priority, stream));
}

EXPORT RuntimeCode cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return CALL((!least || PUT(least, LEAST_PRIORITY)) &&
                (!greatest || PUT(greatest, GREATEST_PRIORITY)));
}

EXPORT RuntimeCode cudaStreamDestroy(void *stream) {
    return CALL(stream_destroy(APP, stream));
}

EXPORT RuntimeCode cudaStreamGetFlags(void *stream, unsigned *flags) {
    const Stream *found;
    return CALL((found = app_stream(APP, stream)) && PUT(flags, found->flags));
}

EXPORT RuntimeCode cudaStreamGetPriority(void *stream, int *priority) {
    const Stream *found;
    return CALL((found = app_stream(APP, stream)) && PUT(priority, found->priority));
}

EXPORT RuntimeCode cudaStreamGetId(void *stream, unsigned long long *id) {
    return CALL(app_stream(APP, stream) && PUT(id, (uintptr_t)stream));
}

EXPORT RuntimeCode cudaStreamGetDevice(void *stream, int *device) {
    return CALL(app_stream(APP, stream) && PUT(device, 0));
}

EXPORT RuntimeCode cudaStreamIsCapturing(void *stream, int *status) {
    return CALL(app_stream(APP, stream) && PUT(status, 0));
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

static bool catch_up(void *stream, bool has_function) {
    if (!has_function) return app_fail(APP, CODE_INVALID_VALUE, "its function is a null pointer");
    return app_stream(APP, stream) && device_synchronize(APP->device, 0, &APP->error);
}

EXPORT RuntimeCode cudaLaunchHostFunc(void *stream, void (*function)(void *), void *data) {
    RuntimeCode code = CALL(catch_up(stream, function));
    if (code == CODE_SUCCESS) function(data);
    return code;
}

EXPORT RuntimeCode cudaStreamAddCallback(void *stream,
                                         void (*function)(void *, RuntimeCode, void *), void *data,
                                         unsigned flags) {
    RuntimeCode code = CALL(app_check_flags(APP, flags, 0) && catch_up(stream, function));
    if (code == CODE_SUCCESS) function(stream, code, data);
    return code;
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
PTSZ(cudaStreamIsCapturing);
PTSZ(cudaStreamSynchronize);
PTSZ(cudaStreamQuery);
PTSZ(cudaStreamWaitEvent);
PTSZ(cudaLaunchHostFunc);
PTSZ(cudaStreamAddCallback);
PTSZ(cudaEventRecord);
PTSZ(cudaEventRecordWithFlags);
