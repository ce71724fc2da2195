/* Launch.trace, .profile and .record. Python makes their results from the core's records. */
#include "python/module.h"

#include "checker/checker.h"
#include "core/profile.h"
#include "core/recording.h"

#define AS_BYTES(vec)                                                                              \
    (vec)->count ? (const char *)(vec)->items : "", (Py_ssize_t)((vec)->count * VEC_ITEM_SIZE(vec))

/* A way to run a launch that only a checked device has. */
typedef struct {
    const char *verb;
    LaunchRunner *run;
    void *result;
} Look;

static bool run_look(Launch *launch, void *context, Call *call) {
    const Look *look = context;
    if (!call->core->checked)
        return error_set(&call->error, ERROR_VALUE,
                         "only a checked device can %s a launch: use Device(check=True)",
                         look->verb);
    return launch_with(launch, look->run, look->result, &call->error);
}

static bool look_inside(LaunchObject *self, PyObject *values, Look look) {
    DeviceObject *device = launch_invoke(self, values, run_look, &look);
    Py_XDECREF((PyObject *)device);
    return device;
}

PyObject *launch_trace(LaunchObject *self, PyObject *values) {
    Trace trace = {0};
    Dim3 grid = self->shape.grid, block = self->shape.block;
    PyObject *result = NULL;
    if (look_inside(self, values, (Look){"trace", checker_trace, &trace}))
        result =
            helper("trace", "_from_core", "(y#y#iO(III)(III))", AS_BYTES(&trace.accesses),
                   text_string(&trace.buffers), (Py_ssize_t)trace.buffers.length, trace.is_complete,
                   self->kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z);
    checker_free_trace(&trace);
    return result;
}

static bool run_checked(const Launch *launch, Error *error) {
    return checker_launch(launch->kernel->module->device->checker, launch, error);
}

static bool run_profiled(const Launch *launch, void *json, Error *error) {
    return profile_launch(launch, false, json, error) && run_checked(launch, error);
}

PyObject *launch_profile(LaunchObject *self, PyObject *values) {
    Text json = {0};
    PyObject *result = NULL;
    if (look_inside(self, values, (Look){"profile", run_profiled, &json}))
        result = helper("profile", "_from_core", "(y#)", json.data, (Py_ssize_t)json.length);
    text_free(&json);
    return result;
}

static bool run_recorded(const Launch *launch, void *recording, Error *error) {
    return recording_make(launch, recording, error) && run_checked(launch, error);
}

/* The bytes of the blocks' numbers, ascending. */
static PyObject *parse_blocks(const LaunchObject *self, PyObject *keywords) {
    static char *names[] = {"blocks", NULL};
    Dim3 grid = self->shape.grid;
    PyObject *none = PyTuple_New(0), *blocks = Py_None;
    bool parsed = none && PyArg_ParseTupleAndKeywords(none, keywords, "|$O:record", names, &blocks);
    Py_XDECREF(none);
    return parsed ? helper("recording", "_wanted", "(O(III))", blocks, grid.x, grid.y, grid.z)
                  : NULL;
}

PyObject *launch_record(LaunchObject *self, PyObject *values, PyObject *keywords) {
    PyObject *wanted = parse_blocks(self, keywords), *result = NULL;
    if (!wanted) return NULL;
    Recording recording = {.recorder.wanted = {(const uint64_t *)PyBytes_AsString(wanted),
                                               (size_t)PyBytes_Size(wanted) / sizeof(uint64_t)}};
    const Lineage *lineage = &recording.recorder.lineage;
    if (look_inside(self, values, (Look){"record", run_recorded, &recording}))
        result = helper("recording", "_from_core", "(y#y#y#y#y#O)", recording.json.data,
                        (Py_ssize_t)recording.json.length, AS_BYTES(&lineage->moves),
                        AS_BYTES(&lineage->sources), AS_BYTES(&lineage->joins),
                        AS_BYTES(&recording.arrays), values);
    recording_free(&recording);
    Py_DECREF(wanted);
    return result;
}

PyObject *trace_lineage(PyObject *Py_UNUSED(extension), PyObject *args) {
    Lineage lineage = {0};
    Py_ssize_t moves, sources, joins, size;
    unsigned long long address;
    if (!PyArg_ParseTuple(args, "y#y#y#Kn", &lineage.moves.items, &moves, &lineage.sources.items,
                          &sources, &lineage.joins.items, &joins, &address, &size))
        return NULL;
    lineage.moves.count = (size_t)moves / sizeof(Move);
    lineage.sources.count = (size_t)sources / sizeof(Label);
    lineage.joins.count = (size_t)joins / sizeof(Join);
    uint8_t *reached = calloc(lineage.moves.count + 1, 1);
    PyObject *result = reached && lineage_trace(&lineage, address, (size_t)size, reached)
                           ? Py_BuildValue("y#", reached, (Py_ssize_t)lineage.moves.count)
                           : PyErr_NoMemory();
    free(reached);
    return result;
}

static bool take_profiles(Device *core, Text *taken) {
    core->is_profiled = true;
    *taken = core->profiles;
    core->profiles = (Text){0};
    return true;
}

PyObject *device_take_profiles(DeviceObject *self, PyObject *Py_UNUSED(unused)) {
    Call call;
    Text taken = {0};
    PyObject *result = CALL(&call, self, take_profiles(call.core, &taken))
                           ? PyBytes_FromStringAndSize(taken.data, (Py_ssize_t)taken.length)
                           : NULL;
    text_free(&taken);
    return result;
}
