/* Capturing a stream. CUDA 13 gave the plain names the parameters of CUDA 12's latest forms. */
#include "cudart/runtime/capture.h"
#include "cudart/process.h"

static bool begin(void *handle, CaptureMode mode) {
    Stream *stream = app_stream(APP, handle);
    return stream && capture_start(APP, stream, NULL, mode);
}

EXPORT RuntimeCode cudaStreamBeginCapture(void *stream, CaptureMode mode) {
    return CALL(begin(stream, mode));
}

EXPORT RuntimeCode cudaStreamBeginCaptureToGraph(void *handle, void *graph, const void **needs,
                                                 const void *edges, size_t count,
                                                 CaptureMode mode) {
    (void)edges;
    Stream *stream;
    Graph *target;
    return CALL((stream = app_stream(APP, handle)) && (target = graph_find(APP, graph)) &&
                capture_start(APP, stream, target, mode) &&
                capture_depend(APP, stream, needs, needs ? count : 0, true));
}

EXPORT RuntimeCode cudaStreamEndCapture(void *handle, void **graph) {
    Stream *stream;
    return CALL((stream = app_stream(APP, handle)) && capture_finish(APP, stream, graph));
}

EXPORT RuntimeCode cudaThreadExchangeStreamCaptureMode(CaptureMode *mode) {
    return CALL(capture_exchange_mode(APP, mode));
}

EXPORT RuntimeCode cudaStreamIsCapturing(void *handle, CaptureStatus *status) {
    const Stream *stream;
    return CALL((stream = app_stream(APP, handle)) && capture_status(APP, stream, status));
}

static bool describe(void *handle, CaptureStatus *status, uint64_t *id, void **graph,
                     const void ***needs, const void **edges, size_t *count) {
    const Stream *stream = app_stream(APP, handle);
    if (!stream || !capture_status(APP, stream, status)) return false;
    const Capture *capture = capture_of(APP, stream);
    if (*status != CAPTURE_ACTIVE) return true;
    if (id) *id = capture->id;
    if (graph) *graph = capture->graph->handle;
    if (needs) *needs = stream->frontier.items;
    if (edges) *edges = NULL;
    if (count) *count = stream->frontier.count;
    return true;
}

EXPORT RuntimeCode cudaStreamGetCaptureInfo(void *stream, CaptureStatus *status, uint64_t *id,
                                            void **graph, const void ***needs, const void **edges,
                                            size_t *count) {
    return CALL(describe(stream, status, id, graph, needs, edges, count));
}
ALIAS(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo);

EXPORT RuntimeCode cudaStreamGetCaptureInfo_v2(void *stream, CaptureStatus *status, uint64_t *id,
                                               void **graph, const void ***needs, size_t *count) {
    return cudaStreamGetCaptureInfo(stream, status, id, graph, needs, NULL, count);
}

static bool depend(void *handle, const void **needs, size_t count, unsigned sets) {
    Stream *stream = app_stream(APP, handle);
    if (!stream || !app_check_flags(APP, sets, 1)) return false;
    if (!capture_of(APP, stream))
        return app_fail(APP, CODE_ILLEGAL_STATE, "its stream is not being captured.");
    return capture_depend(APP, stream, needs, needs ? count : 0, sets);
}

EXPORT RuntimeCode cudaStreamUpdateCaptureDependencies_v2(void *stream, const void **needs,
                                                          const void *edges, size_t count,
                                                          unsigned flags) {
    (void)edges;
    return CALL_AS("cudaStreamUpdateCaptureDependencies", NULL,
                   depend(stream, needs, count, flags));
}

EXPORT RuntimeCode cudaStreamUpdateCaptureDependencies(void *stream, const void **needs,
                                                       size_t third, size_t fourth,
                                                       unsigned fifth) {
    return CALL(IS_CUDA_12 ? depend(stream, needs, third, (unsigned)fourth)
                           : depend(stream, needs, fourth, fifth));
}

PTSZ(cudaStreamBeginCapture);
PTSZ(cudaStreamBeginCaptureToGraph);
PTSZ(cudaStreamEndCapture);
PTSZ(cudaStreamIsCapturing);
PTSZ(cudaStreamGetCaptureInfo);
PTSZ(cudaStreamGetCaptureInfo_v2);
ALIAS(cudaStreamGetCaptureInfo_v3_ptsz, cudaStreamGetCaptureInfo);
PTSZ(cudaStreamUpdateCaptureDependencies);
PTSZ(cudaStreamUpdateCaptureDependencies_v2);
