/* Launches. */
#include "cudart/runtime/launch.h"
#include "cudart/process.h"
#include "cudart/runtime/stream_attributes.h"
#include "cudart/runtime/submit.h"

enum { LAUNCH_WINDOW = 1, LAUNCH_COOPERATIVE = 2, LAUNCH_CLUSTER = 4 };
enum { LAUNCH_PROGRAMMATIC_EVENT = 7, LAUNCH_START_EVENT = 12 };
enum { MAX_NESTED_LAUNCHES = 16 };

/* cudaLaunchAttribute. */
typedef struct {
    int id;
    union {
        AttributeValue value;
        const void *event;
        char room[64];
    };
} LaunchAttribute;

/* cudaLaunchConfig_t, with its attributes named for VEC_EACH. */
typedef struct {
    Dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    const LaunchAttribute *items;
    unsigned count;
} LaunchConfiguration;

/* What stands between <<< and >>>. */
typedef struct {
    Dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    Callers callers;
} Configuration;

/* The arguments of one launch may make another. */
static _Thread_local Configuration configurations[MAX_NESTED_LAUNCHES];
static _Thread_local size_t depth;
static _Thread_local const Callers *launch_callers;

/* Where this thread's <<<...>>> stands, if it is in the middle of one; once. */
static const Callers *take_launch_callers(void) {
    const Callers *callers = launch_callers;
    launch_callers = NULL;
    return callers;
}

static RuntimeCode launch_from(const char *call, const Callers *callers, const void *kernel,
                               Dim3 grid, Dim3 block, void **arguments, size_t shared_bytes,
                               void *stream) {
    LaunchRequest request = {kernel, grid, block, .shared_bytes = shared_bytes};
    return CALL_AS(call, callers, app_launch(APP, stream, &request, arguments));
}

// NOLINTBEGIN(bugprone-reserved-identifier): the names are nvcc's

/* This call stands on the line of the <<<...>>>; the launch itself comes from a generated stub. */
EXPORT unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared_bytes,
                                            void *stream) {
    if (depth == MAX_NESTED_LAUNCHES)
        return CALL(error_set(&APP->error, ERROR_UNSUPPORTED, "launches are nested over %d deep",
                              MAX_NESTED_LAUNCHES));
    configurations[depth++] =
        (Configuration){grid, block, shared_bytes, stream, lines_callers(&APP->lines)};
    return 0;
}

EXPORT RuntimeCode __cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, size_t *shared_bytes,
                                              void **stream) {
    if (!depth)
        return CALL_AS("a launch", NULL,
                       app_fail(APP, CODE_MISSING_CONFIGURATION, "it has no <<<grid, block>>>"));
    const Configuration *configuration = &configurations[--depth];
    *grid = configuration->grid;
    *block = configuration->block;
    *shared_bytes = configuration->shared_bytes;
    *stream = configuration->stream;
    launch_callers = &configuration->callers;
    return CODE_SUCCESS;
}

EXPORT RuntimeCode __cudaGetKernel(const void **kernel, const void *host) {
    *kernel = host;
    return CODE_SUCCESS;
}

EXPORT RuntimeCode __cudaLaunchKernel(const void *kernel, Dim3 grid, Dim3 block, void **arguments,
                                      size_t shared_bytes, void *stream) {
    return launch_from("a launch", take_launch_callers(), kernel, grid, block, arguments,
                       shared_bytes, stream);
}
PTSZ(__cudaLaunchKernel);

// NOLINTEND(bugprone-reserved-identifier)

/* Before CUDA 12.8, <<<...>>> comes here too. */
EXPORT RuntimeCode cudaLaunchKernel(const void *kernel, Dim3 grid, Dim3 block, void **arguments,
                                    size_t shared_bytes, void *stream) {
    return launch_from(__func__, take_launch_callers(), kernel, grid, block, arguments,
                       shared_bytes, stream);
}

EXPORT RuntimeCode cudaLaunchCooperativeKernel(const void *kernel, Dim3 grid, Dim3 block,
                                               void **arguments, size_t shared_bytes,
                                               void *stream) {
    LaunchRequest request = {kernel, grid, block, shared_bytes, .is_cooperative = true};
    return CALL(app_launch(APP, stream, &request, arguments));
}

/* These may be recorded once the kernel has started; here it has ended. */
static bool record_events(const LaunchConfiguration *how) {
    VEC_EACH(attribute, how)
        if ((attribute->id == LAUNCH_PROGRAMMATIC_EVENT || attribute->id == LAUNCH_START_EVENT) &&
            !app_submit_record(APP, how->stream, attribute->event, 0))
            return false;
    return true;
}

/* The other attributes are hints, or allow an overlap that need not happen. */
static bool launch_configured(const LaunchConfiguration *how, const void *kernel,
                              void **arguments) {
    if (!how) return app_fail(APP, CODE_INVALID_VALUE, "its configuration is a null pointer");
    LaunchRequest request = {kernel, how->grid, how->block, .shared_bytes = how->shared_bytes};
    VEC_EACH(attribute, how) {
        if (attribute->id == LAUNCH_CLUSTER)
            return error_set(&APP->error, ERROR_UNSUPPORTED, "pycumem has no cluster launches");
        if (attribute->id == LAUNCH_WINDOW && !stream_check_window(APP, &attribute->value.window))
            return false;
        if (attribute->id == LAUNCH_COOPERATIVE) request.is_cooperative = attribute->value.number;
    }
    return app_launch(APP, how->stream, &request, arguments) && record_events(how);
}

EXPORT RuntimeCode cudaLaunchKernelExC(const LaunchConfiguration *how, const void *kernel,
                                       void **arguments) {
    return CALL_AS("cudaLaunchKernelEx", NULL, launch_configured(how, kernel, arguments));
}

PTSZ(cudaLaunchCooperativeKernel);
PTSZ(cudaLaunchKernel);
PTSZ(cudaLaunchKernelExC);
