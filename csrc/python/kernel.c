/* pycumem.Kernel, and the brackets that configure a launch. */
#include "python/module.h"

PyObject *kernel_new(ModuleObject *module, const Entry *entry) {
    KernelObject *self = object_new(module->state, TYPE_KERNEL);
    if (!self) return NULL;
    self->module = (ModuleObject *)Py_NewRef((PyObject *)module);
    self->entry = entry;
    return (PyObject *)self;
}

PyObject *kernel_signature(const Entry *entry) {
    Text text = {0};
    text_format(&text, "%s(", entry->symbol.name);
    VEC_EACH(parameter, &entry->parameters) {
        if (parameter != entry->parameters.items) text_add(&text, ", ");
        if (parameter->type.spelling)
            text_add(&text, parameter->type.spelling);
        else
            text_format(&text, "%zu bytes", parameter->ptx->size);
        if (parameter->name) text_format(&text, " %s", parameter->name);
    }
    text_add(&text, ")");
    PyObject *signature = text.failed ? PyErr_NoMemory() : string_from_core(text.data, text.length);
    text_free(&text);
    return signature;
}

/* The device's own limits are checked at the launch. */
static bool parse_count(PyObject *value, const char *what, uint32_t *count) {
    if (!PyLong_CheckExact(value) && !PyIndex_Check(value)) {
        PyErr_Format(PyExc_TypeError, "%s counts in ints, not %R%s", what, value,
                     PyFloat_Check(value) ? ": round up with (n + threads - 1) // threads" : "");
        return false;
    }
    int beyond;
    long given = PyLong_AsLongAndOverflow(value, &beyond);
    if (given == -1 && PyErr_Occurred()) return false;
    *count = (uint32_t)given;
    if (given >= 0 && given <= UINT32_MAX) return true;
    Error error;
    error_cuda(&error, STATUS_INVALID_VALUE, "%s cannot be %s", what,
               given < 0 && beyond <= 0 ? "negative" : "4294967296 or more");
    return raise_error(&error);
}

static bool parse_dim3(PyObject *value, const char *what, Dim3 *dim) {
    *dim = (Dim3){1, 1, 1};
    if (PyLong_CheckExact(value) || (!PyTuple_Check(value) && !PyList_Check(value)))
        return parse_count(value, what, &dim->x);
    uint32_t *const parts[] = {&dim->x, &dim->y, &dim->z};
    Py_ssize_t count = PySequence_Size(value);
    if (count < 1 || count > 3)
        return raise_named("UsageError", "%s has 1, 2 or 3 dimensions, not %R", what, value);
    bool parsed = true;
    for (Py_ssize_t i = 0; parsed && i < count; i++) {
        PyObject *part = PySequence_GetItem(value, i);
        parsed = part && parse_count(part, what, parts[i]);
        Py_XDECREF(part);
    }
    return parsed;
}

static PyObject *refuse_unconfigured(KernelObject *self, PyObject *Py_UNUSED(args),
                                     PyObject *Py_UNUSED(keywords)) {
    const char *name = self->entry->symbol.base_name;
    return PyErr_Format(PyExc_TypeError,
                        "a launch is %s[grid, block](...), or %s[grid, block, shared_bytes](...)",
                        name, name);
}

static PyObject *configure(KernelObject *self, PyObject *key) {
    Py_ssize_t count = PyTuple_CheckExact(key) || PyTuple_Check(key) ? PyTuple_Size(key) : 0;
    if (count != 2 && count != 3) return refuse_unconfigured(self, NULL, NULL);
    LaunchShape shape = {0};
    if (!parse_dim3(PyTuple_GetItem(key, 0), "the grid", &shape.grid) ||
        !parse_dim3(PyTuple_GetItem(key, 1), "the block", &shape.block) ||
        (count == 3 && !parse_count(PyTuple_GetItem(key, 2), "shared_bytes", &shape.shared_bytes)))
        return NULL;
    LaunchObject *launch = PyObject_New(LaunchObject, self->module->state->types[TYPE_LAUNCH]);
    if (!launch) return NULL;
    launch->kernel = (KernelObject *)Py_NewRef((PyObject *)self);
    launch->shape = shape;
    return (PyObject *)launch;
}

static PyObject *string_or_none(const char *string) {
    return string ? string_from_core(string, strlen(string)) : Py_NewRef(Py_None);
}

static PyObject *get_name(KernelObject *self, void *Py_UNUSED(unused)) {
    return string_or_none(self->entry->symbol.name);
}

static PyObject *get_source(KernelObject *self, void *Py_UNUSED(unused)) {
    const Program *program = self->entry->program;
    return string_or_none(program->sources.count ? program->sources.items[0].text : NULL);
}

static PyObject *get_definition(KernelObject *self, void *Py_UNUSED(unused)) {
    SourceSlice text = self->entry->definition;
    return text.length ? string_from_core(text.start, text.length) : Py_NewRef(Py_None);
}

static PyObject *get_ptx(KernelObject *self, void *Py_UNUSED(unused)) {
    return string_or_none(self->entry->program->ptx->text);
}

static PyObject *get_parameter_sizes(KernelObject *self, void *Py_UNUSED(unused)) {
    PyObject *sizes = PyTuple_New((Py_ssize_t)self->entry->parameters.count);
    for (size_t i = 0; sizes && i < self->entry->parameters.count; i++) {
        PyObject *size = PyLong_FromSize_t(self->entry->parameters.items[i].ptx->size);
        if (!size || PyTuple_SetItem(sizes, (Py_ssize_t)i, size)) Py_CLEAR(sizes);
    }
    return sizes;
}

static PyObject *repr(KernelObject *self) {
    PyObject *signature = kernel_signature(self->entry);
    PyObject *text = signature ? PyUnicode_FromFormat("<Kernel %U>", signature) : NULL;
    Py_XDECREF(signature);
    return text;
}

static int traverse(KernelObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->module);
    return 0;
}

static void dealloc(KernelObject *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF((PyObject *)self->module);
    object_free(self);
}

static PyMethodDef methods[] = {
    {"__reduce__", object_refuse_pickling, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"name", (getter)get_name, .doc = "As in C++: \"reduce<float>\"."},
    {"source", (getter)get_source, .doc = "The whole text that it was compiled from, or None."},
    {"definition", (getter)get_definition, .doc = "Its own part of that text, or None."},
    {"ptx", (getter)get_ptx, .doc = "The PTX of its module."},
    {"_parameter_sizes", (getter)get_parameter_sizes, .doc = "In bytes."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "kernel[grid, block] or kernel[grid, block, shared_bytes] is a Launch."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_repr, repr},
    {Py_tp_call, refuse_unconfigured},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_mp_subscript, configure},
    {0},
};

PyType_Spec kernel_spec = {"pycumem.Kernel", sizeof(KernelObject), 0, CLOSED_TYPE, slots};
