/* What all the extension's types have in common, and calls into the Python package. */
#include "python/module.h"

void *object_new(State *state, int type) {
    return PyType_GenericAlloc(state->types[type], 0);
}

void object_free(void *object) {
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

PyObject *object_refuse_pickling(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return PyErr_Format(PyExc_TypeError,
                        "%R cannot be copied or sent to another process: open a Device there, and "
                        "send NumPy arrays and source text",
                        self);
}

PyObject *object_draw(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return helper("render", "_picture_of", "(O)", self);
}

PyObject *string_from_core(const char *start, size_t length) {
    return PyUnicode_DecodeUTF8(start, (Py_ssize_t)length, "replace");
}

/* Importing again would cost more than most of the calls that follow it. */
static PyObject *find_module(const char *module) {
    PyObject *name = PyUnicode_FromFormat("pycumem.%s", module);
    PyObject *found = name ? PyImport_GetModule(name) : NULL;
    if (!found && !PyErr_Occurred()) found = PyImport_Import(name);
    Py_XDECREF(name);
    return found;
}

PyObject *helper(const char *module, const char *function, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *home = arguments ? find_module(module) : NULL;
    PyObject *callable = home ? PyObject_GetAttrString(home, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(home);
    Py_XDECREF(arguments);
    return result;
}

bool helper_aside(const char *module, const char *function) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(helper(module, function, "()"));
    if (type) PyErr_Restore(type, value, traceback);
    return !PyErr_Occurred();
}
