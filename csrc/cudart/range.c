/* Advice on a range of managed memory, and questions about it. */
#include "cudart/process.h"
#include "cudart/runtime/advice.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/copy.h"
#include "cudart/runtime/device.h"

enum { HOST_ORDINAL = -1 }; /* cudaCpuDeviceId */

/* CUDA 12's plain names take the number of a device, where later ones have a location. */
static Location location_of(int ordinal) {
    return (Location){ordinal == HOST_ORDINAL ? LOCATION_HOST : LOCATION_DEVICE, ordinal};
}

static bool check_range(const void *start, size_t size, Location at) {
    if (!size) return app_fail(APP, CODE_INVALID_VALUE, "its range is empty");
    if (at.type == LOCATION_NONE || at.type > LOCATION_NEAREST_NODE)
        return app_fail(APP, CODE_INVALID_VALUE, "its location has no valid type");
    return app_check_managed(APP, start, size);
}

/* These calls move nothing, and so are no tasks. */
static const Stream *running_stream(const void *handle) {
    const Stream *stream = app_stream(APP, handle);
    return stream && capture_allows_running(APP, stream) ? stream : NULL;
}

static bool prefetch(const void *start, size_t size, Location at, unsigned flags, void *stream) {
    return running_stream(stream) && app_check_flags(APP, flags, 0) &&
           check_range(start, size, at) &&
           (at.type != LOCATION_DEVICE || app_check_ordinal(APP, at.id)) &&
           advice_give(APP, start, size, ADVICE_PREFETCHED, at.type);
}

EXPORT RuntimeCode cudaMemPrefetchAsync_v2(const void *start, size_t size, Location at,
                                           unsigned flags, void *stream) {
    return CALL_AS("cudaMemPrefetchAsync", NULL, prefetch(start, size, at, flags, stream));
}

EXPORT RuntimeCode cudaMemPrefetchAsync(const void *start, size_t size, Location at,
                                        uintptr_t fourth, void *fifth) {
    return CALL(IS_CUDA_12 ? prefetch(start, size, location_of((int)at.type), 0, (void *)fourth)
                           : prefetch(start, size, at, (unsigned)fourth, fifth));
}

static bool advise(const void *start, size_t size, Advice advice, Location at) {
    if (advice < ADVICE_READ_MOSTLY || advice > ADVICE_NOT_ACCESSED_BY)
        return app_fail(APP, CODE_INVALID_VALUE, "there is no advice %d", advice);
    bool names_place = advice == ADVICE_PREFER || advice >= ADVICE_ACCESSED_BY;
    if (names_place && at.type == LOCATION_DEVICE && at.id)
        return app_fail(APP, CODE_INVALID_VALUE, "there is no device %d", at.id);
    return check_range(start, size, at) && advice_give(APP, start, size, advice, at.type);
}

EXPORT RuntimeCode cudaMemAdvise_v2(const void *start, size_t size, Advice advice, Location at) {
    return CALL_AS("cudaMemAdvise", NULL, advise(start, size, advice, at));
}

EXPORT RuntimeCode cudaMemAdvise(const void *start, size_t size, Advice advice, Location at) {
    return CALL(advise(start, size, advice, IS_CUDA_12 ? location_of((int)at.type) : at));
}

static bool attach(void *handle, const void *start, size_t size, unsigned flags) {
    const Stream *stream = running_stream(handle);
    if (!stream || !app_check_managed(APP, start, size)) return false;
    if (flags != ATTACH_GLOBAL && flags != ATTACH_HOST && flags != ATTACH_SINGLE)
        return app_fail(APP, CODE_INVALID_VALUE, "%#x is no way to attach memory", flags);
    if (flags == ATTACH_SINGLE && stream->queue.facts.kind == QUEUE_LEGACY)
        return app_fail(APP, CODE_INVALID_VALUE,
                        "cudaMemAttachSingle is not for the default stream");
    const Allocation *whole = ledger_find(&APP->device->ledger, (uintptr_t)start);
    if (whole->range.start == (uintptr_t)start && (!size || size == allocation_size(whole)))
        return true;
    app_fail(APP, CODE_INVALID_VALUE, "it was given only a part of %s.", whole->name);
    return app_hint(APP, "Pass the buffer's start, and 0 or its whole size.");
}

EXPORT RuntimeCode cudaStreamAttachMemAsync(void *stream, const void *start, size_t size,
                                            unsigned flags) {
    return CALL(attach(stream, start, size, flags));
}

static bool recall(int *const *values, const size_t *rooms, const int *attributes, size_t count,
                   const void *start, size_t size) {
    if (!values || !rooms || !attributes || !count)
        return app_fail(APP, CODE_INVALID_VALUE, "it has no list of attributes");
    if (!app_check_managed(APP, start, size)) return false;
    for (size_t i = 0; i < count; i++)
        if (!advice_recall(APP, start, size, attributes[i], values[i], rooms[i])) return false;
    return true;
}

EXPORT RuntimeCode cudaMemRangeGetAttribute(int *value, size_t room, int attribute,
                                            const void *start, size_t size) {
    return CALL(recall(&value, &room, &attribute, 1, start, size));
}

EXPORT RuntimeCode cudaMemRangeGetAttributes(int *const *values, const size_t *rooms,
                                             const int *attributes, size_t count, const void *start,
                                             size_t size) {
    return CALL(recall(values, rooms, attributes, count, start, size));
}

PTSZ(cudaMemPrefetchAsync);
PTSZ(cudaMemPrefetchAsync_v2);
PTSZ(cudaStreamAttachMemAsync);
