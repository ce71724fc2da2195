/* A stream's attributes, and the cache that they may pin data in. */
#include "cudart/process.h"
#include "cudart/runtime/stream.h"

EXPORT RuntimeCode cudaStreamGetAttribute(void *stream, int id, AttributeValue *value) {
    const Stream *found;
    return CALL((found = app_stream(APP, stream)) &&
                stream_get_attribute(APP, &found->attributes, id, value));
}

EXPORT RuntimeCode cudaStreamSetAttribute(void *stream, int id, const AttributeValue *value) {
    Stream *found;
    return CALL((found = app_stream(APP, stream)) &&
                stream_set_attribute(APP, &found->attributes, id, value));
}

EXPORT RuntimeCode cudaStreamCopyAttributes(void *target, void *source) {
    Stream *to, *from;
    return CALL((to = app_stream(APP, target)) && (from = app_stream(APP, source)) &&
                PUT(&to->attributes, from->attributes));
}

EXPORT RuntimeCode cudaCtxResetPersistingL2Cache(void) {
    return CALL(device_ready(APP->device, &APP->error));
}

PTSZ(cudaStreamGetAttribute);
PTSZ(cudaStreamSetAttribute);
PTSZ(cudaStreamCopyAttributes);
