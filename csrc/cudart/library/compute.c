/* A call's arguments do not outlast it: factors, descriptors and the handle's own state may all
 * change. So a graph does not keep the call, but the driver's recording of what it asked for. */
#include "cudart/library/compute.h"

#include "cudart/library/guest.h"
#include "cudart/library/reach.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/refusal.h"
#include "cudart/runtime/submit.h"
#include "gpu/gpu.h"

/* The call and any graphs share it. */
typedef struct {
    const LibraryCall *call; /* until that returns */
    const char *library;
    Reaches reaches;
    void *recording; /* or NULL */
    long holders;
} Computation;

typedef struct {
    Computation *computation;
} Work;

static bool run(App *app, const void *work) {
    const Computation *computation = ((const Work *)work)->computation;
    const Reaches *reaches = &computation->reaches;
    Device *device = app->device;
    if (!device_ready(device, &app->error)) return false;
    reach_begin(app, reaches);
    if (computation->recording) {
        if (!gpu_play_recording(device->backend, computation->recording, &app->error))
            return device_failed(device, &app->error);
    } else {
        app->blocks = computation->call->may_wait || reaches->answers_host;
        if (!guest_call(app, computation->call)) return false;
    }
    gap_report(&device->gaps, NULL,
               "%s's kernels were not checked, and what they may have written counts as written.",
               computation->library);
    return device_synchronize(device, 0, &app->error) && reach_end(app, reaches);
}

/* A recording has ended already if its device has been closed. */
static void count(App *app, const void *work, int change) {
    Computation *computation = ((const Work *)work)->computation;
    computation->holders += change;
    if (computation->holders) return;
    if (computation->recording && app->device && app->device->backend)
        gpu_drop_recording(app->device->backend, computation->recording);
    VEC_FREE(&computation->reaches.pointers);
    free(computation);
}

/* Its node passes for an empty one, since it has no parameters that a program could read or set. */
static const TaskType computation_type = {TASK_EMPTY, run, NULL, count};

static bool record(App *app, Computation *computation) {
    if (computation->reaches.answers_host)
        return app_refuse(app,
                          "%s cannot be captured into a graph, since its result is the host's.",
                          computation->call->name);
    return guest_record(app, computation->call, &computation->recording);
}

bool compute_submit(App *app, const LibraryCall *call, const void *stream) {
    const Stream *found = app_stream(app, stream);
    if (!found || !device_ready(app->device, &app->error)) return false;
    Computation *computation = malloc(sizeof *computation);
    if (!computation) return error_no_memory(&app->error);
    *computation = (Computation){.call = call, .library = call->library->name, .holders = 1};
    Work work = {computation};
    bool submitted = reach_gather(app, call, &computation->reaches) &&
                     (!capture_of(app, found) || record(app, computation)) &&
                     app_submit(app, stream, TASK(&computation_type, &work));
    computation->call = NULL;
    count(app, &work, -1);
    return submitted;
}
