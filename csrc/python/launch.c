/* pycumem.Launch: a kernel with its grid and block. */
#include "python/module.h"

#include "core/timing.h"

static bool run(Launch *launch, void *Py_UNUSED(context), Call *call) {
    return launch_run(launch, &call->error);
}

static PyObject *call(LaunchObject *self, PyObject *values, PyObject *keywords) {
    if (keywords && PyDict_Size(keywords))
        return PyErr_Format(PyExc_TypeError, "%s takes its arguments by position, as in CUDA",
                            self->kernel->entry->symbol.name);
    DeviceObject *device = launch_invoke(self, values, run, NULL);
    if (!device) return NULL;
    Py_DECREF((PyObject *)device);
    return Py_NewRef(Py_None);
}

typedef struct {
    TimingOptions options;
    Timing timing;
} TimingJob;

static bool run_timed(Launch *launch, void *context, Call *call) {
    TimingJob *job = context;
    job->options.interrupted = call_interrupted;
    job->options.context = call->owner;
    return timing_run(launch, &job->options, &job->timing, &call->error);
}

static bool parse_repeat(PyObject *value, size_t *repeat) {
    if (value == Py_None) return true;
    if (!PyIndex_Check(value)) return raise_wrong_type("repeat is an int", value);
    Py_ssize_t given = PyNumber_AsSsize_t(value, NULL);
    if (PyErr_Occurred()) return false;
    *repeat = (size_t)given;
    return (given >= 1 && given <= TIMING_MAX_REPEAT) ||
           raise_named("UsageError", "repeat is from 1 to %d, not %R", TIMING_MAX_REPEAT, value);
}

static bool parse_timing_options(PyObject *keywords, TimingOptions *options) {
    static char *names[] = {"repeat", "restore", "cold", NULL};
    PyObject *none = PyTuple_New(0), *repeat = Py_None;
    int restore = true, cold = false;
    bool parsed = none && PyArg_ParseTupleAndKeywords(none, keywords, "|$Opp:time", names, &repeat,
                                                      &restore, &cold);
    Py_XDECREF(none);
    options->restore = restore;
    options->cold = cold;
    return parsed && parse_repeat(repeat, &options->repeat);
}

static PyObject *time_launch(LaunchObject *self, PyObject *values, PyObject *keywords) {
    TimingJob job = {0};
    if (!parse_timing_options(keywords, &job.options)) return NULL;
    DeviceObject *device = launch_invoke(self, values, run_timed, &job);
    const Timing *timing = &job.timing;
    PyObject *result =
        device ? helper("timing", "_from_core", "(y#y#OO)", (const char *)timing->samples.items,
                        (Py_ssize_t)(timing->samples.count * sizeof(double)),
                        text_string(&timing->restored), (Py_ssize_t)timing->restored.length,
                        self->kernel, device)
               : NULL;
    Py_XDECREF((PyObject *)device);
    timing_free(&job.timing);
    return result;
}

static PyObject *repr(LaunchObject *self) {
    Dim3 grid = self->shape.grid, block = self->shape.block;
    return PyUnicode_FromFormat("<Launch %s[(%u, %u, %u), (%u, %u, %u), %u]>",
                                self->kernel->entry->symbol.name, grid.x, grid.y, grid.z, block.x,
                                block.y, block.z, self->shape.shared_bytes);
}

/* One is made for nearly every launch, so it stays out of the cycle collector's sight. */
static void dealloc(LaunchObject *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    Py_DECREF((PyObject *)self->kernel);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"time", METHOD(time_launch), WITH_KEYWORDS,
     "time($self, /, *args, repeat=None, restore=True, cold=False)\n--\n\n"
     "Times the kernel as it was written, and leaves memory as after exactly one launch."},
    {"trace", METHOD(launch_trace), METH_VARARGS,
     "trace($self, /, *args)\n--\n\n"
     "Runs it on a checked device, and returns a Trace of what each thread read and wrote."},
    {"profile", METHOD(launch_profile), METH_VARARGS,
     "profile($self, /, *args)\n--\n\n"
     "Runs it on a checked device, and returns a Profile of what each line's accesses cost."},
    {"record", METHOD(launch_record), WITH_KEYWORDS,
     "record($self, /, *args, blocks=None)\n--\n\n"
     "Runs it on a checked device, and returns a Recording of the values that those blocks moved."},
    {"_as_guest", METHOD(launch_as_guest), METH_VARARGS, "Runs another library's kernel."},
    {"__reduce__", object_refuse_pickling, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A kernel with its grid and block. Call it with the kernel's arguments."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_repr, repr},
    {Py_tp_call, call},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec launch_spec = {"pycumem.Launch", sizeof(LaunchObject), 0,
                           CLOSED_TYPE & ~Py_TPFLAGS_HAVE_GC, slots};
