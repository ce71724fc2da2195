/* Letting another library work in a GPU's context, and recording what it asks of the GPU. */
#include <dlfcn.h>

#include "gpu/context.h"
#include "gpu/gpu.h"

enum { CAPTURE_RELAXED = 2 }; /* a guest may allocate meanwhile */

/* Calls a function of the driver's that only recording needs, and so is not in its table. */
#define GRAPH_CALL(gpu, error, name, parameters, ...)                                              \
    __extension__({                                                                                \
        Status(*function_) parameters = (__typeof__(function_))find_in_driver(#name, error);       \
        function_ &&driver_check((gpu)->driver, function_(__VA_ARGS__), #name, error);             \
    })

static void *find_in_driver(const char *symbol, Error *error) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *function = driver ? dlsym(driver, symbol) : NULL;
    if (driver) dlclose(driver);
    if (!function) error_set(error, ERROR_UNSUPPORTED, "the NVIDIA driver lacks %s", symbol);
    return function;
}

bool gpu_host_guest(Backend *backend, GuestWork *work, void *argument, Error *error) {
    return IN_CONTEXT((Gpu *)backend, error, (work(argument), true));
}

bool gpu_guest_stream(Backend *backend, void **stream, Error *error) {
    Gpu *gpu = (Gpu *)backend;
    if (!gpu->guest_stream && !GPU_CALL(gpu, error, cuStreamCreate, &gpu->guest_stream, 0))
        return false;
    *stream = gpu->guest_stream;
    return true;
}

static bool record(Gpu *gpu, GuestWork *work, void *argument, void **recording, Error *error) {
    void *stream = gpu->guest_stream, *graph = NULL;
    if (!GRAPH_CALL(gpu, error, cuStreamBeginCapture_v2, (void *, int), stream, CAPTURE_RELAXED))
        return false;
    work(argument);
    if (!GRAPH_CALL(gpu, error, cuStreamEndCapture, (void *, void **), stream, &graph))
        return false;
    bool made = GRAPH_CALL(gpu, error, cuGraphInstantiateWithFlags, (void **, void *, uint64_t),
                           recording, graph, 0);
    return GRAPH_CALL(gpu, error, cuGraphDestroy, (void *), graph) && made;
}

bool gpu_record_guest(Backend *backend, GuestWork *work, void *argument, void **recording,
                      Error *error) {
    Gpu *gpu = (Gpu *)backend;
    return IN_CONTEXT(gpu, error, record(gpu, work, argument, recording, error));
}

static bool play(Gpu *gpu, void *recording, Error *error) {
    return GRAPH_CALL(gpu, error, cuGraphLaunch, (void *, void *), recording, gpu->guest_stream);
}

bool gpu_play_recording(Backend *backend, void *recording, Error *error) {
    return IN_CONTEXT((Gpu *)backend, error, play((Gpu *)backend, recording, error));
}

static bool drop(Gpu *gpu, void *recording, Error *error) {
    return GRAPH_CALL(gpu, error, cuGraphExecDestroy, (void *), recording);
}

void gpu_drop_recording(Backend *backend, void *recording) {
    Error ignored;
    (void)IN_CONTEXT((Gpu *)backend, &ignored, drop((Gpu *)backend, recording, &ignored));
}
