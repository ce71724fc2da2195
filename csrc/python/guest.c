/* What pycumem/adapters/ calls: core/guest.h, with Python's values. The tuples that are read here
 * by position are those of adapters/entry.py. */
#include "python/module.h"

#include "core/guest.h"

#define ZEROED_ITEMS(count, items) calloc((size_t)(count) + 1, sizeof *(items))

/* `strings` gets the items of a tuple of str or None, which keeps them alive. */
static bool read_strings(PyObject *tuple, const char **strings) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "z", &strings[i])) return false;
    return true;
}

static Library *parse(const char *ptx, PyObject *given) {
    Py_ssize_t count = PyTuple_Size(given);
    ProgramSource *sources = ZEROED_ITEMS(count, sources);
    bool is_read = sources || PyErr_NoMemory();
    for (Py_ssize_t i = 0; is_read && i < count; i++)
        is_read =
            PyArg_Parse(PyTuple_GetItem(given, i), "(ss)", &sources[i].name, &sources[i].text);
    Library *library = NULL;
    if (is_read) {
        Error error;
        PyThreadState *thread = PyEval_SaveThread();
        library = library_from_ptx(ptx, sources, (size_t)count, &error);
        PyEval_RestoreThread(thread);
        if (!library) raise_error(&error);
    }
    free(sources);
    return library;
}

static bool apply_signature(Program *program, PyObject *signature) {
    const char *symbol, *name, *types;
    PyObject *given;
    if (signature == Py_None) return true;
    if (!PyArg_ParseTuple(signature, "ssO!s", &symbol, &name, &PyTuple_Type, &given, &types))
        return false;
    Entry *entry = program_entry(program, symbol);
    if (!entry) return raise_named("UnsupportedError", "its PTX has no kernel '%s'", symbol);
    const char **names = ZEROED_ITEMS(PyTuple_Size(given), names);
    Error error;
    bool is_read = names ? read_strings(given, names) : PyErr_NoMemory() != NULL;
    bool is_applied = is_read &&
                      program_set_names(entry, name, names, (size_t)PyTuple_Size(given), &error) &&
                      program_set_types(entry, types, &error);
    free(names);
    if (is_read && !is_applied) raise_error(&error);
    return is_applied;
}

/* `locate` gives the address of the library's own copy of a variable, or 0. */
static bool load(DeviceObject *device, Program *program, PyObject *locate) {
    Address *addresses = ZEROED_ITEMS(program->variables.count, addresses);
    bool is_located = addresses || PyErr_NoMemory();
    for (size_t i = 0; is_located && locate != Py_None && i < program->variables.count; i++) {
        const Variable *variable = &program->variables.items[i];
        if (!variable->is_users) continue;
        PyObject *address = PyObject_CallFunction(locate, "s", variable->ptx->name);
        is_located = address && PyArg_Parse(address, "K", &addresses[i]);
        Py_XDECREF(address);
    }
    Call call;
    bool is_loaded =
        is_located && CALL(&call, device, guest_load(call.core, program, addresses, &call.error));
    free(addresses);
    return is_loaded;
}

PyObject *device_guest_load(DeviceObject *self, PyObject *args) {
    const char *ptx;
    int dialect;
    PyObject *sources, *signature, *locate;
    if (!PyArg_ParseTuple(args, "siO!OO:_guest_load", &ptx, &dialect, &PyTuple_Type, &sources,
                          &signature, &locate))
        return NULL;
    Library *library = parse(ptx, sources);
    ModuleObject *module = library ? module_new(self->extension, self, library) : NULL;
    if (!module) return NULL;
    Program *program = library_first_program(library);
    program->dialect = (Dialect)dialect;
    if (!apply_signature(program, signature) || !load(self, program, locate)) Py_CLEAR(module);
    return (PyObject *)module;
}

static bool read_site(DeviceObject *device, PyObject *given, Site *site) {
    const char *file;
    if (given == Py_None) return true;
    return PyArg_ParseTuple(given, "yI", &file, &site->line) &&
           (site->file = call_intern_file(device, file));
}

static bool read_array(DeviceObject *device, PyObject *given, GuestArray *array) {
    PyObject *description, *strides, *site;
    Address pointer, end;
    Layout layout = {0};
    if (!PyArg_ParseTuple(given, "OKKKOzO", &description, &pointer, &array->start, &end, &strides,
                          &array->name, &site) ||
        !layout_read(description, &layout) || !layout_read_strides(strides, &layout))
        return false;
    array->size = end - array->start;
    array->element = layout.element;
    return read_site(device, site, &array->made_at);
}

/* As the driver does, it takes as many bytes of a value as the parameter has. */
static bool pack(GuestLaunch *request, PyObject *values) {
    const Entry *entry = request->entry;
    if ((size_t)PyTuple_Size(values) < entry->parameters.count)
        return raise_named("UsageError", "%s takes %zu arguments, and was given %zd",
                           entry->symbol.name, entry->parameters.count, PyTuple_Size(values));
    for (size_t i = 0; i < entry->parameters.count; i++) {
        const PtxVariable *parameter = entry->parameters.items[i].ptx;
        const char *bytes;
        Py_ssize_t size;
        if (!PyArg_Parse(PyTuple_GetItem(values, (Py_ssize_t)i), "y#", &bytes, &size)) return false;
        memcpy(request->arguments + parameter->offset, bytes,
               (size_t)size < parameter->size ? (size_t)size : parameter->size);
    }
    return true;
}

/* Each item is an array with the number of its argument, or 0. */
static bool read_arrays(DeviceObject *device, PyObject *given, const Entry *entry,
                        GuestArray *arrays) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(given); i++) {
        PyObject *array;
        Py_ssize_t number;
        if (!PyArg_Parse(PyTuple_GetItem(given, i), "(On)", &array, &number) ||
            !read_array(device, array, &arrays[i]))
            return false;
        bool is_pointer = number > 0 && (size_t)number <= entry->parameters.count &&
                          entry->parameters.items[number - 1].ptx->size == sizeof(Address);
        arrays[i].argument = is_pointer ? (size_t)number : 0;
    }
    return true;
}

PyObject *launch_as_guest(LaunchObject *self, PyObject *args) {
    DeviceObject *device = self->kernel->module->maker;
    GuestLaunch request = {self->kernel->entry, .shape = self->shape};
    PyObject *values, *given, *site;
    unsigned long long stream;
    int is_cooperative, is_plain;
    if (!request.entry->program->dialect) return raise_named("UsageError", "this is no guest");
    if (!PyArg_ParseTuple(args, "O!O!KOpp:_as_guest", &PyTuple_Type, &values, &PyTuple_Type, &given,
                          &stream, &site, &is_cooperative, &is_plain))
        return NULL;
    GuestArray *arrays = ZEROED_ITEMS(PyTuple_Size(given), arrays);
    request.arguments = calloc(request.entry->function->parameter_bytes + 1, 1);
    request.arrays = arrays;
    request.array_count = (size_t)PyTuple_Size(given);
    request.stream = (uintptr_t)stream;
    request.shape.is_cooperative = is_cooperative;
    request.is_plain = is_plain;
    Call call;
    if (!arrays || !request.arguments) PyErr_NoMemory();
    bool ran = arrays && request.arguments && pack(&request, values) &&
               read_arrays(device, given, request.entry, arrays) &&
               read_site(device, site, &request.site) &&
               CALL(&call, device, guest_launch(call.core, &request, &call.error));
    free(arrays);
    free(request.arguments);
    return ran ? Py_NewRef(Py_None) : NULL;
}

PyObject *device_guest_blank(DeviceObject *self, PyObject *args) {
    unsigned long long start, size, stream;
    Call call;
    if (!PyArg_ParseTuple(args, "KKK:_guest_blank", &start, &size, &stream) ||
        !CALL(&call, self, guest_blank(call.core, start, size, stream, &call.error)))
        return NULL;
    return Py_NewRef(Py_None);
}

PyObject *device_guest_unblank(DeviceObject *self, PyObject *args) {
    unsigned long long address;
    Call call;
    if (!PyArg_ParseTuple(args, "K:_guest_unblank", &address) || !call_begin(&call, self))
        return NULL;
    guest_unblank(call.core, address);
    return call_end(&call, true) ? Py_NewRef(Py_None) : NULL;
}

PyObject *device_guest_download(DeviceObject *self, PyObject *args) {
    PyObject *given, *place;
    unsigned long long stream;
    GuestArray array = {0};
    Site site = {0};
    Call call;
    if (!PyArg_ParseTuple(args, "OKO:_guest_download", &given, &stream, &place) ||
        !read_array(self, given, &array) || !read_site(self, place, &site) ||
        !CALL(&call, self, guest_download(call.core, &array, stream, site, &call.error)))
        return NULL;
    return Py_NewRef(Py_None);
}

PyObject *device_guest_is_captured(DeviceObject *self, PyObject *args) {
    unsigned long long stream;
    Call call;
    if (!PyArg_ParseTuple(args, "K:_guest_is_captured", &stream) || !call_begin(&call, self))
        return NULL;
    bool is_captured = guest_is_captured(call.core, stream);
    return call_end(&call, true) ? PyBool_FromLong(is_captured) : NULL;
}
