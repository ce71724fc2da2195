/* pycumem.Device: opening and closing it, its attributes, and the table of its methods. */
#include "python/module.h"

#include "device/records.h"

static bool parse_on_finding(const char *given, const char **kept) {
    static const char *const modes[] = {"warn", "raise", "collect"};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (!strcmp(given, modes[i])) return (*kept = modes[i]);
    return raise_named("UsageError", "on_finding is \"warn\", \"raise\" or \"collect\", not '%s'",
                       given);
}

static bool parse_heap_size(PyObject *value, size_t *bytes) {
    if (value == Py_None) return true;
    if (!PyIndex_Check(value)) return raise_wrong_type("heap_size is an int, in bytes", value);
    Py_ssize_t given = PyNumber_AsSsize_t(value, NULL);
    if (PyErr_Occurred()) return false;
    *bytes = (size_t)given;
    return (given > 0 && given < PY_SSIZE_T_MAX) ||
           raise_named("UsageError",
                       "heap_size is a positive number of bytes that fit in the "
                       "device, not %R",
                       value);
}

static bool parse_timeout(PyObject *value, double *seconds) {
    if (value == Py_None) return true;
    if (!PyNumber_Check(value)) return raise_wrong_type("timeout is a number of seconds", value);
    *seconds = PyFloat_AsDouble(value);
    if (PyErr_Occurred()) return false;
    return *seconds > 0 ||
           raise_named("UsageError", "timeout is a positive number of seconds, not %R", value);
}

static bool parse_races(const char *given, RaceMode *mode) {
    Error error;
    return device_parse_races(given, mode, &error) || raise_error(&error);
}

static bool parse_schedule(PyObject *value, DeviceOptions *options) {
    if (value == Py_None) return true;
    if (!PyIndex_Check(value) || PyBool_Check(value))
        return raise_wrong_type("schedule is an int, a seed", value);
    PyObject *seed = PyNumber_Index(value);
    if (!seed) return false;
    options->is_scheduled = true;
    options->schedule = PyLong_AsUnsignedLongLong(seed);
    Py_DECREF(seed);
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    return raise_named("UsageError", "schedule is a seed from 0 to 2**64 - 1, not %R", value);
}

static bool parse_threads(PyObject *value, uint32_t *threads) {
    if (value == Py_None) return true;
    if (!PyIndex_Check(value) || PyBool_Check(value))
        return raise_wrong_type("threads is an int, or None for all", value);
    Py_ssize_t given = PyNumber_AsSsize_t(value, NULL);
    if (PyErr_Occurred()) return false;
    *threads = (uint32_t)given;
    return (given > 0 && given <= INT32_MAX) ||
           raise_named("UsageError", "threads is a number from 1 to 2**31 - 1, not %R", value);
}

static bool open_core(DeviceObject *self, DeviceOptions *options) {
    Error error;
    options->interrupted = call_interrupted;
    options->on_progress = call_show_progress;
    options->context = self;
    PyThreadState *thread = PyEval_SaveThread();
    self->core = device_open(options, &error);
    PyEval_RestoreThread(thread);
    if (!self->core) return raise_error(&error);
    self->older = self->state->newest_device;
    self->state->newest_device = self;
    return true;
}

static PyObject *device_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"name",  "check",  "on_finding", "fresh",   "heap_size", "timeout",
                            "races", "strict", "schedule",   "threads", NULL};
    DeviceOptions options = {0};
    int check = true, fresh = false, strict = false;
    const char *on_finding = "warn", *races = "sample";
    PyObject *heap_size = Py_None, *timeout = Py_None, *schedule = Py_None, *threads = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|z$pspOOspOO:Device", names, &options.name,
                                     &check, &on_finding, &fresh, &heap_size, &timeout, &races,
                                     &strict, &schedule, &threads) ||
        !parse_on_finding(on_finding, &on_finding) ||
        !parse_heap_size(heap_size, &options.heap_size) ||
        !parse_timeout(timeout, &options.timeout) || !parse_races(races, &options.races) ||
        !parse_schedule(schedule, &options) || !parse_threads(threads, &options.threads))
        return NULL;
    options.check = check;
    options.fresh = fresh;
    options.strict = strict;

    DeviceObject *self = (DeviceObject *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->extension = Py_NewRef(PyType_GetModule(type));
    self->state = PyType_GetModuleState(type);
    pthread_mutex_init(&self->lock, NULL);
    self->forks = call_fork_count();
    self->timeout = options.timeout;
    self->is_scheduled = options.is_scheduled;
    self->schedule = options.schedule;
    self->threads = options.threads;
    self->on_finding = on_finding;
    self->gaps = PyList_New(0);
    if (self->gaps)
        self->findings =
            helper("_calls", "no_findings", "(Oii)", self->gaps, check, options.races != RACES_OFF);
    if (!self->findings || !open_core(self, &options)) Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse(DeviceObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->extension);
    Py_VISIT(self->findings);
    Py_VISIT(self->gaps);
    return 0;
}

/* After a fork the core is the parent's to close, and may be in the middle of a call. */
static void dealloc(DeviceObject *self) {
    PyObject_GC_UnTrack(self);
    DeviceObject **link = &self->state->newest_device;
    while (*link && *link != self) link = &(*link)->older;
    if (*link) *link = self->older;
    PyObject_ClearWeakRefs((PyObject *)self);
    if (!call_is_forked(self)) {
        PyThreadState *thread = PyEval_SaveThread();
        device_free(self->core);
        PyEval_RestoreThread(thread);
    }
    call_release_orphans(self);
    map_free(&self->files);
    arena_free(&self->file_names);
    Py_XDECREF(self->last_code);
    Py_XDECREF(self->findings);
    Py_XDECREF(self->gaps);
    Py_DECREF(self->extension);
    object_free(self);
}

static PyObject *synchronize(DeviceObject *self, PyObject *Py_UNUSED(unused)) {
    Call call;
    if (!CALL(&call, self, device_synchronize(call.core, 0, &call.error))) return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *close_device(DeviceObject *self, PyObject *Py_UNUSED(unused)) {
    Call call;
    self->closed = true;
    if (call_is_forked(self) && self->core->info.is_gpu) return Py_NewRef(Py_None);
    if (!call_begin(&call, self)) return NULL;
    device_close(call.core, call.site);
    if (!call_end(&call, true)) return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *enter(DeviceObject *self, PyObject *Py_UNUSED(unused)) {
    Call call;
    if (!CALL(&call, self, device_ready(call.core, &call.error))) return NULL;
    return Py_NewRef((PyObject *)self);
}

static PyObject *mem_info(DeviceObject *self, PyObject *Py_UNUSED(unused)) {
    Call call;
    size_t free_bytes, total_bytes;
    if (!CALL(&call, self, device_memory_info(call.core, &free_bytes, &total_bytes, &call.error)))
        return NULL;
    return Py_BuildValue("nn", (Py_ssize_t)free_bytes, (Py_ssize_t)total_bytes);
}

static PyObject *compile(DeviceObject *self, PyObject *args, PyObject *keywords) {
    return module_compile(self->extension, self, args, keywords);
}

static void write_history(Text *json, const Ledger *ledger) {
    records_history(json, ledger, 0);
}

/* The ledger can be read even when the device is closed or lost. */
static PyObject *read_ledger(DeviceObject *self, void (*write)(Text *, const Ledger *),
                             const char *reader) {
    Call call;
    Text json = {0};
    PyObject *records = NULL;
    if (!call_begin(&call, self)) return NULL;
    write(&json, &call.core->ledger);
    if (call_end(&call, text_check(&json, &call.error)))
        records = helper("records", reader, "(y#)", text_string(&json), (Py_ssize_t)json.length);
    text_free(&json);
    return records;
}

static PyObject *memory_map(DeviceObject *self, PyObject *Py_UNUSED(unused)) {
    PyObject *map = read_ledger(self, records_memory_map, "read_memory_map");
    PyObject *findings = map ? PySequence_Tuple(self->findings) : NULL;
    if (!findings || PyObject_SetAttrString(map, "_findings", findings)) Py_CLEAR(map);
    Py_XDECREF(findings);
    return map;
}

static PyObject *get_history(DeviceObject *self, void *Py_UNUSED(unused)) {
    return read_ledger(self, write_history, "read_history");
}

static PyObject *get_buffers(DeviceObject *self, void *Py_UNUSED(unused)) {
    PyObject *list = PyList_New(0);
    for (BufferObject *buffer = self->newest_buffer; list && buffer; buffer = buffer->older)
        if (!self->closed && !buffer->span.allocation->freed &&
            !allocation_is_variable(buffer->span.allocation) &&
            PyList_Append(list, (PyObject *)buffer))
            Py_CLEAR(list);
    if (list && PyList_Reverse(list)) Py_CLEAR(list);
    return list;
}

static PyObject *get_heap_size(DeviceObject *self, void *Py_UNUSED(unused)) {
    Call call;
    size_t bytes = 0;
    if (!CALL(&call, self, device_limit(call.core, LIMIT_HEAP, false, &bytes, &call.error)))
        return NULL;
    return PyLong_FromSize_t(bytes);
}

static PyObject *get_kind(DeviceObject *self, void *Py_UNUSED(unused)) {
    return PyUnicode_FromString(self->core->info.is_gpu ? "cuda" : "cpu");
}

static PyObject *get_name(DeviceObject *self, void *Py_UNUSED(unused)) {
    return PyUnicode_FromString(self->core->name);
}

static PyObject *get_model(DeviceObject *self, void *Py_UNUSED(unused)) {
    return string_from_core(self->core->info.model, strlen(self->core->info.model));
}

static PyObject *get_capability(DeviceObject *self, void *Py_UNUSED(unused)) {
    return Py_BuildValue("ii", self->core->info.major, self->core->info.minor);
}

static PyObject *get_sizes(DeviceObject *self, void *Py_UNUSED(unused)) {
    const DeviceInfo *info = &self->core->info;
    return Py_BuildValue("IIIn", info->multiprocessors, info->threads_per_multiprocessor,
                         info->max_shared_bytes, (Py_ssize_t)info->cache_bytes);
}

static PyObject *get_check(DeviceObject *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->core->checked);
}

static PyObject *get_fresh(DeviceObject *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->core->fresh);
}

static PyObject *get_closed(DeviceObject *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->closed);
}

static PyObject *get_timeout(DeviceObject *self, void *Py_UNUSED(unused)) {
    return self->timeout ? PyFloat_FromDouble(self->timeout) : Py_NewRef(Py_None);
}

static PyObject *get_races(DeviceObject *self, void *Py_UNUSED(unused)) {
    return PyUnicode_FromString(device_races_name(self->core->races));
}

static PyObject *get_strict(DeviceObject *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->core->is_strict);
}

static PyObject *get_schedule(DeviceObject *self, void *Py_UNUSED(unused)) {
    return self->is_scheduled ? PyLong_FromUnsignedLongLong(self->schedule) : Py_NewRef(Py_None);
}

static PyObject *get_threads(DeviceObject *self, void *Py_UNUSED(unused)) {
    return self->threads ? PyLong_FromUnsignedLong(self->threads) : Py_NewRef(Py_None);
}

static PyObject *get_threads_used(DeviceObject *self, void *Py_UNUSED(unused)) {
    Call call;
    if (!call_begin(&call, self)) return NULL;
    uint32_t used = call.core->backend ? call.core->backend->threads_used : 0;
    return call_end(&call, true) ? PyLong_FromUnsignedLong(used) : NULL;
}

static PyObject *repr(DeviceObject *self) {
    return PyUnicode_FromFormat("<Device %s (%s), %s%s>", self->core->name, self->core->info.model,
                                self->core->checked ? "checked" : "unchecked",
                                self->closed ? ", closed" : "");
}

static PyMethodDef methods[] = {
    {"malloc", METHOD(device_malloc), WITH_KEYWORDS,
     "malloc($self, nbytes, *, name=None)\n--\n\nA uint8 buffer, not cleared, like cudaMalloc."},
    {"empty", METHOD(device_empty), WITH_KEYWORDS,
     "empty($self, shape, dtype, *, name=None)\n--\n\nA buffer that is not cleared."},
    {"zeros", METHOD(device_zeros), WITH_KEYWORDS,
     "zeros($self, shape, dtype, *, name=None)\n--\n\nA buffer of zeros."},
    {"array", METHOD(device_array), WITH_KEYWORDS,
     "array($self, data, dtype=None, *, name=None)\n--\n\n"
     "A buffer with a copy of `data`. Python floats become float32, and ints int32."},
    {"wrap", METHOD(device_wrap), WITH_KEYWORDS,
     "wrap($self, array, *, name=None)\n--\n\n"
     "A Buffer over another library's array, which it keeps alive and never frees."},
    {"compile", METHOD(compile), WITH_KEYWORDS,
     "compile($self, source, *, options=(), debug=False, filename=None)\n--\n\n"
     "A module from CUDA C. `debug` keeps accesses that the optimiser would delete."},
    {"load_ptx", METHOD(device_load_ptx), WITH_KEYWORDS,
     "load_ptx($self, text)\n--\n\nA module from PTX."},
    {"memory_map", METHOD(memory_map), METH_NOARGS,
     "memory_map($self)\n--\n\nThe buffers and the freed holes, lowest address first."},
    {"mem_info", METHOD(mem_info), METH_NOARGS,
     "mem_info($self)\n--\n\nThe free and the total bytes."},
    {"synchronize", METHOD(synchronize), METH_NOARGS,
     "synchronize($self)\n--\n\nWaits for all work, and raises a fault that it had."},
    {"close", METHOD(close_device), METH_NOARGS,
     "close($self)\n--\n\nReports heap leaks, and frees every buffer and module."},
    {"_guest_load", METHOD(device_guest_load), METH_VARARGS, "A module of another library's."},
    {"_guest_blank", METHOD(device_guest_blank), METH_VARARGS, "Its memory is unwritten."},
    {"_guest_unblank", METHOD(device_guest_unblank), METH_VARARGS, "That no longer holds."},
    {"_guest_download", METHOD(device_guest_download), METH_VARARGS, "It copies an array."},
    {"_guest_is_captured", METHOD(device_guest_is_captured), METH_VARARGS,
     "Whether its stream's work is going into a graph."},
    {"_take_profiles", METHOD(device_take_profiles), METH_NOARGS,
     "The JSON lines of the launches that were profiled since the last call, which begins that."},
    {"__enter__", METHOD(enter), METH_NOARGS, NULL},
    {"__exit__", METHOD(close_device), METH_VARARGS, NULL},
    {"__reduce__", object_refuse_pickling, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"kind", (getter)get_kind, .doc = "\"cuda\" or \"cpu\"."},
    {"name", (getter)get_name, .doc = "\"cuda:0\", say, or \"cpu\"."},
    {"model", (getter)get_model, .doc = "The card, or the executor."},
    {"capability", (getter)get_capability, .doc = "Its compute capability, such as (8, 0)."},
    {"_sizes", (getter)get_sizes, .doc = "The fields of adapters.cpu_model.Sizes."},
    {"check", (getter)get_check, .doc = "Whether launches and copies are checked."},
    {"fresh", (getter)get_fresh, .doc = "Whether its allocator and heap are its own."},
    {"closed", (getter)get_closed, .doc = "Whether close() has been called."},
    {"timeout", (getter)get_timeout, .doc = "The seconds that one launch may take, or None."},
    {"races", (getter)get_races, .doc = "\"sample\", \"all\" or \"off\"."},
    {"strict", (getter)get_strict, .doc = "Whether usually harmless races are findings too."},
    {"schedule", (getter)get_schedule, .doc = "The seed that interleaves threads, or None."},
    {"threads", (getter)get_threads, .doc = "The host threads that a launch may use, or None."},
    {"_threads_used", (getter)get_threads_used, .doc = "Those that ran the last launch's blocks."},
    {"heap_size", (getter)get_heap_size, .doc = "The bytes of device heap in force."},
    {"buffers", (getter)get_buffers, .doc = "The live buffers, oldest first."},
    {"history", (getter)get_history, .doc = "The latest allocations, copies, launches and frees."},
    {"kernels", (getter)device_kernels, .doc = "The catalog, which needs no compiler."},
    {0},
};

static PyMemberDef members[] = {
    {"findings", T_OBJECT, offsetof(DeviceObject, findings), READONLY, "The findings so far."},
    {"gaps", T_OBJECT, offsetof(DeviceObject, gaps), READONLY, "What has not been checked."},
    {"on_finding", T_STRING, offsetof(DeviceObject, on_finding), READONLY, "What a finding does."},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(DeviceObject, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "Device(name=None, *, check=True, on_finding='warn', fresh=False, heap_size=None, "
     "timeout=None, races='sample', strict=False, schedule=None, threads=None)\n--\n\n"
     "A GPU (\"cuda\", \"cuda:N\") or the CPU executor (\"cpu\"). With no name it is\n"
     "$PYCUMEM_DEVICE, else the first usable GPU, else the CPU.\n\n"
     "check: find memory bugs and survive them, rather than run as plain CUDA\n"
     "on_finding: \"warn\", \"raise\" or \"collect\"; they always go to `findings` too\n"
     "fresh: a private context, with an empty allocator and heap\n"
     "heap_size: bytes for `new` and `malloc` in kernels; implies `fresh`\n"
     "timeout: seconds for one launch on the CPU\n"
     "races: examine launches for races within a budget (\"sample\"), \"all\" or \"off\"\n"
     "strict: also report the racy idioms that are usually harmless\n"
     "schedule: a seed by which the CPU interleaves threads, so that races show\n"
     "threads: the host threads that a launch on the CPU may use; by default, all"},
    {Py_tp_new, device_new},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_repr, repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {0},
};

PyType_Spec device_spec = {"pycumem.Device", sizeof(DeviceObject), 0,
                           CLOSED_TYPE & ~Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
