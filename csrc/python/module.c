/* pycumem._core: its state, its functions and its types. */
#include "python/module.h"

#include "gpu/gpu.h"
#include "messages/kernel_name.h"

static PyObject *compile(PyObject *extension, PyObject *args, PyObject *keywords) {
    return module_compile(extension, NULL, args, keywords);
}

static PyObject *describe_gpu(PyObject *Py_UNUSED(extension), PyObject *args) {
    int ordinal = -1;
    if (!PyArg_ParseTuple(args, "|i:describe_gpu", &ordinal)) return NULL;
    DeviceInfo info;
    Error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool found =
        ordinal < 0 ? gpu_first_usable(0, &info, &error) : gpu_describe(ordinal, &info, &error);
    PyEval_RestoreThread(thread);
    if (!found) return raise_error(&error);
    return Py_BuildValue("{sN s(ii) s(ii)}", "model",
                         string_from_core(info.model, strlen(info.model)), "capability", info.major,
                         info.minor, "driver", info.driver_version / 1000,
                         info.driver_version % 1000 / 10);
}

static PyObject *count_gpus(PyObject *Py_UNUSED(extension), PyObject *Py_UNUSED(unused)) {
    int count = 0;
    Error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool found = gpu_count(&count, &error);
    PyEval_RestoreThread(thread);
    return found ? PyLong_FromLong(count) : raise_error(&error);
}

static PyObject *version_of_nvrtc(PyObject *Py_UNUSED(extension), PyObject *args) {
    const char *library;
    int major, minor;
    Error error;
    if (!PyArg_ParseTuple(args, "s:nvrtc_version", &library)) return NULL;
    if (!nvrtc_version(library, &major, &minor, &error)) return raise_error(&error);
    return Py_BuildValue("ii", major, minor);
}

static PyObject *open_devices(PyObject *extension, PyObject *Py_UNUSED(unused)) {
    State *state = PyModule_GetState(extension);
    PyObject *list = PyList_New(0);
    for (DeviceObject *device = state->newest_device; list && device; device = device->older)
        if (!device->closed && PyList_Insert(list, 0, (PyObject *)device)) Py_CLEAR(list);
    return list;
}

static PyObject *kernel_name(PyObject *Py_UNUSED(extension), PyObject *args) {
    const char *mangled;
    if (!PyArg_ParseTuple(args, "s:kernel_name", &mangled)) return NULL;
    Arena arena = {0};
    CSymbol symbol;
    Text name = {.failed = !ctype_symbol(&arena, mangled, &symbol)};
    if (!name.failed) kernel_name_shorten(&name, &symbol);
    PyObject *result =
        name.failed ? PyErr_NoMemory() : string_from_core(text_string(&name), name.length);
    text_free(&name);
    arena_free(&arena);
    return result;
}

static PyMethodDef functions[] = {
    {"kernel_name", kernel_name, METH_VARARGS, "What findings call the kernel of that symbol."},
    {"compile", METHOD(compile), WITH_KEYWORDS,
     "As Device.compile, for a module that follows the newest open device."},
    {"count_gpus", count_gpus, METH_NOARGS, "How many there are; a CudaError says why none."},
    {"describe_gpu", describe_gpu, METH_VARARGS,
     "The model, capability and driver of that GPU, or else of the first that can be used. A "
     "CudaError says why it cannot."},
    {"nvrtc_version", version_of_nvrtc, METH_VARARGS, "The version of the NVRTC at a path."},
    {"open_devices", open_devices, METH_NOARGS, "The devices that are open, oldest first."},
    {"trace_lineage", trace_lineage, METH_VARARGS,
     "Which bytes of a recording's moves flowed into some memory."},
    {"read_dlpack", read_dlpack, METH_O,
     "A capsule's pointer, shape, strides, dtype and read-only flag. It is not consumed."},
    {0},
};

static int add_types(PyObject *extension) {
    PyType_Spec *const specs[] = {[TYPE_DEVICE] = &device_spec,
                                  [TYPE_BUFFER] = &buffer_spec,
                                  [TYPE_MODULE] = &module_spec,
                                  [TYPE_KERNEL] = &kernel_spec,
                                  [TYPE_LAUNCH] = &launch_spec};
    State *state = PyModule_GetState(extension);
    if (!(state->f_lasti = PyUnicode_InternFromString("f_lasti"))) return -1;
    for (int i = 0; i < TYPE_COUNT; i++) {
        state->types[i] = (PyTypeObject *)PyType_FromModuleAndSpec(extension, specs[i], NULL);
        if (!state->types[i] || PyModule_AddType(extension, state->types[i])) return -1;
    }
    return 0;
}

static int traverse(PyObject *extension, visitproc visit, void *arg) {
    State *state = PyModule_GetState(extension);
    for (int i = 0; i < TYPE_COUNT; i++) Py_VISIT(state->types[i]);
    Py_VISIT(state->default_device);
    return 0;
}

static int clear(PyObject *extension) {
    State *state = PyModule_GetState(extension);
    Py_CLEAR(state->default_device);
    for (int i = 0; i < TYPE_COUNT; i++) Py_CLEAR(state->types[i]);
    return 0;
}

static void free_state(void *extension) {
    clear(extension);
    State *state = PyModule_GetState(extension);
    Py_XDECREF(state->f_lasti);
    library_free(state->catalog);
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "pycumem._core",
    .m_doc = "pycumem's C core. The package's own names are the public ones.",
    .m_size = sizeof(State),
    .m_methods = functions,
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, add_types}, {0}},
    .m_traverse = traverse,
    .m_clear = clear,
    .m_free = free_state,
};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
