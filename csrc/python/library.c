/* pycumem.Module: a Library's kernels and variables, by name. It has no attributes of its own. */
#include "python/module.h"

static void drop_library(const State *state, Library *library) {
    if (library != state->catalog) library_free(library);
}

ModuleObject *module_new(PyObject *extension, DeviceObject *maker, Library *library) {
    State *state = PyModule_GetState(extension);
    ModuleObject *self = object_new(state, TYPE_MODULE);
    if (!self) {
        drop_library(state, library);
        return NULL;
    }
    self->extension = Py_NewRef(extension);
    self->state = state;
    self->maker = (DeviceObject *)Py_XNewRef((PyObject *)maker);
    self->library = library;
    return self;
}

/* Takes the library, and loads it at once, so that PTX which the device refuses is refused here. */
static PyObject *module_loaded(PyObject *extension, DeviceObject *maker, Library *library) {
    ModuleObject *self = module_new(extension, maker, library);
    Call call;
    if (self && maker &&
        !CALL(&call, maker, module_get(call.core, library_first_program(library), &call.error)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

/* `log` is from a compile that succeeded. */
static bool show_warnings(ModuleObject *self, const Text *log) {
    if (!log->length) return true;
    if (!self->warnings && !(self->warnings = PySet_New(NULL))) return false;
    PyObject *none = helper("_compiling", "show_warnings", "(NO)",
                            string_from_core(text_string(log), log->length), self->warnings);
    Py_XDECREF(none);
    return none;
}

static Library *compile(CompileRequest *request, PyObject *options, Text *log) {
    request->options.count = (size_t)PyTuple_Size(options);
    const char **items = request->options.items = calloc(request->options.count + 1, sizeof *items);
    if (!items) return (Library *)PyErr_NoMemory();
    for (size_t i = 0; i < request->options.count; i++)
        items[i] = PyBytes_AsString(PyTuple_GetItem(options, (Py_ssize_t)i));
    Error error;
    PyThreadState *thread = PyEval_SaveThread();
    Library *library = library_compile(request, log, &error);
    PyEval_RestoreThread(thread);
    if (!library) raise_compile_error(&error, log, request->source.text);
    free(items);
    return library;
}

static Library *compile_with_progress(CompileRequest *request, PyObject *options, Text *log) {
    PyObject *none = helper("_progress", "begin_build", "(s)", request->source.name);
    Library *library = none ? compile(request, options, log) : NULL;
    Py_XDECREF(none);
    if (helper_aside("_progress", "end_build")) return library;
    library_free(library);
    return NULL;
}

PyObject *module_compile(PyObject *extension, DeviceObject *maker, PyObject *args,
                         PyObject *keywords) {
    static char *names[] = {"source", "options", "debug", "filename", NULL};
    PyObject *source, *options = Py_None, *filename = Py_None;
    int debug = false;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "U|$OpO:compile", names, &source, &options,
                                     &debug, &filename))
        return NULL;
    PyObject *prepared =
        helper("_compiling", "compile_request", "(OOOOi)", maker ? (PyObject *)maker : Py_None,
               source, options, filename, debug);
    CompileRequest request = {.debug = debug};
    Library *library = NULL;
    Text log = {0};
    if (prepared && PyArg_ParseTuple(prepared, "yssO", &request.library, &request.source.name,
                                     &request.source.text, &options))
        library = compile_with_progress(&request, options, &log);
    Py_XDECREF(prepared);
    PyObject *module = library ? module_loaded(extension, maker, library) : NULL;
    if (module && !show_warnings((ModuleObject *)module, &log)) Py_CLEAR(module);
    text_free(&log);
    return module;
}

PyObject *device_load_ptx(DeviceObject *self, PyObject *args, PyObject *keywords) {
    const char *text;
    Py_ssize_t length;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "s#:load_ptx", (char *[]){"text", NULL}, &text,
                                     &length))
        return NULL;
    while (length && !text[length - 1]) length--; /* NVRTC's own size counts the terminator */
    if (memchr(text, 0, (size_t)length))
        return raise_named("CompileError", "PTX is text, and this holds a NUL: is it a cubin?");
    char *terminated = strndup(text, (size_t)length);
    if (!terminated) return PyErr_NoMemory();
    Error error;
    PyThreadState *thread = PyEval_SaveThread();
    Library *library = library_from_ptx(terminated, NULL, 0, &error);
    PyEval_RestoreThread(thread);
    free(terminated);
    return library ? module_loaded(self->extension, self, library) : raise_error(&error);
}

PyObject *device_kernels(DeviceObject *self, void *Py_UNUSED(unused)) {
    Error error;
    State *state = self->state;
    if (!state->catalog && !(state->catalog = library_catalog(&error))) return raise_error(&error);
    return (PyObject *)module_new(self->extension, self, state->catalog);
}

/* The newest open device, or else a new default one. */
static DeviceObject *device_newest(State *state) {
    for (DeviceObject *device = state->newest_device; device; device = device->older)
        if (!device->closed) return (DeviceObject *)Py_NewRef((PyObject *)device);
    PyObject *opened = PyObject_CallNoArgs((PyObject *)state->types[TYPE_DEVICE]);
    PyObject *last = state->default_device;
    state->default_device = Py_XNewRef(opened);
    Py_XDECREF(last);
    return (DeviceObject *)opened;
}

DeviceObject *module_device(ModuleObject *self) {
    if (self->maker) return (DeviceObject *)Py_NewRef((PyObject *)self->maker);
    return device_newest(self->state);
}

static PyObject *item_object(ModuleObject *self, const LibraryItem *item) {
    if (item->entry) return kernel_new(self, item->entry);
    DeviceObject *device = module_device(self);
    BufferObject *buffer = device ? buffer_of_variable(device, self, item) : NULL;
    Py_XDECREF((PyObject *)device);
    return (PyObject *)buffer;
}

/* Naming a template or a variable may run the compiler. */
static PyObject *find(ModuleObject *self, PyObject *key, PyObject *if_missing) {
    const char *name;
    if (!PyUnicode_Check(key)) return raise_wrong_type("a module is indexed by name", key);
    if (!PyArg_Parse(key, "s", &name)) return NULL;
    LibraryItem item = {0};
    Text log = {0};
    Error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool found = library_find(self->library, name, &item, &log, &error);
    PyEval_RestoreThread(thread);
    if (!found && error.kind == ERROR_VALUE)
        PyErr_Format(if_missing, "%s", error.message);
    else if (!found)
        raise_compile_error(&error, &log, "");
    else
        found = show_warnings(self, &log);
    text_free(&log);
    return found ? item_object(self, &item) : NULL;
}

static PyObject *subscript(ModuleObject *self, PyObject *key) {
    return find(self, key, PyExc_KeyError);
}

static PyObject *get_attribute(ModuleObject *self, PyObject *key) {
    const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!name) return NULL;
    if (!strncmp(name, "__", 2)) return PyObject_GenericGetAttr((PyObject *)self, key);
    return find(self, key, PyExc_AttributeError);
}

static PyObject *names(ModuleObject *self, PyObject *Py_UNUSED(unused)) {
    Text text = {0};
    PyThreadState *thread = PyEval_SaveThread();
    library_names(self->library, &text);
    PyEval_RestoreThread(thread);
    PyObject *lines =
        text.failed ? PyErr_NoMemory() : string_from_core(text_string(&text), text.length);
    PyObject *list = lines ? PyUnicode_Splitlines(lines, false) : NULL;
    Py_XDECREF(lines);
    text_free(&text);
    return list;
}

static PyObject *repr(ModuleObject *self) {
    PyObject *list = names(self, NULL);
    PyObject *text = list ? PyUnicode_FromFormat("<Module with %R>", list) : NULL;
    Py_XDECREF(list);
    return text;
}

static int traverse(ModuleObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->extension);
    Py_VISIT(self->maker);
    return 0;
}

static void dealloc(ModuleObject *self) {
    PyObject_GC_UnTrack(self);
    drop_library(self->state, self->library);
    Py_XDECREF(self->warnings);
    Py_XDECREF((PyObject *)self->maker);
    Py_DECREF(self->extension);
    object_free(self);
}

static PyMethodDef methods[] = {
    {"__dir__", METHOD(names), METH_NOARGS, NULL},
    {"__reduce__", object_refuse_pickling, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Kernels and variables by name: module.my_kernel, or module[\"reduce<float>\"]."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_repr, repr},
    {Py_tp_getattro, get_attribute},
    {Py_tp_methods, methods},
    {Py_mp_subscript, subscript},
    {0},
};

PyType_Spec module_spec = {"pycumem.Module", sizeof(ModuleObject), 0, CLOSED_TYPE, slots};
