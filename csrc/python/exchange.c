/* Lending a Buffer to other libraries, and reading the DLPack capsules of theirs. */
#include "python/module.h"

#include "python/dlpack.h"

/* One export. It holds its Buffer, and counts among the borrowers of the allocation. */
typedef struct {
    DlLegacy legacy;
    DlVersioned versioned;
    BufferObject *buffer;
    int64_t extents[]; /* the shape, and then the strides */
} Loan;

PyObject *buffer_cuda_interface(BufferObject *self, void *Py_UNUSED(unused)) {
    if (!self->device->core->info.is_gpu)
        return PyErr_Format(PyExc_AttributeError,
                            "a buffer on the CPU device has no __cuda_array_interface__: use "
                            "numpy.from_dlpack");
    Call call;
    if (!buffer_require_contiguous(self) ||
        !CALL(&call, self->device, memory_export(call.core, self->span, &call.error)))
        return NULL;
    return helper("_foreign", "interface", "(OOKN)", self->layout.shape, self->layout.dtype,
                  (unsigned long long)self->pointer, PyBool_FromLong(self->read_only));
}

PyObject *buffer_dlpack_device(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    const DeviceInfo *info = &self->device->core->info;
    return Py_BuildValue("ii", info->is_gpu ? DL_CUDA : DL_CPU, info->ordinal);
}

/* A consumer may end its loan on any thread, and even after Python has gone. */
static void end_loan(Loan *loan) {
    if (Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        loan->buffer->span.allocation->borrowers--;
        Py_DECREF((PyObject *)loan->buffer);
        PyGILState_Release(gil);
    }
    free(loan);
}

static void delete_legacy(DlLegacy *self) {
    end_loan(self->context);
}

static void delete_versioned(DlVersioned *self) {
    end_loan(self->context);
}

/* A consumer renames the capsule, and then the loan is its own to end. */
static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, DL_LEGACY_NAME))
        delete_legacy(PyCapsule_GetPointer(capsule, DL_LEGACY_NAME));
    else if (PyCapsule_IsValid(capsule, DL_VERSIONED_NAME))
        delete_versioned(PyCapsule_GetPointer(capsule, DL_VERSIONED_NAME));
}

static bool describe_dtype(const Layout *layout, DlTensor *tensor) {
    static const char kinds[] = {'i', 'u', 'f', KIND_BFLOAT, 'c', 'b', '\0'};
    static const uint8_t codes[] = {DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT, DL_COMPLEX, DL_BOOL};
    const char *kind = strchr(kinds, layout->kind);
    if (!kind || layout->element.size > (layout->kind == 'c' ? 16 : 8))
        return raise_named("ExportError", "DLPack has no dtype %S: export buf.view(\"uint8\")",
                           layout->dtype);
    tensor->code = codes[kind - kinds];
    tensor->bits = (uint8_t)(8 * layout->element.size);
    tensor->lanes = 1;
    return true;
}

static Loan *new_loan(BufferObject *self, DlTensor tensor) {
    Py_ssize_t count = PyTuple_Size(self->layout.shape);
    Loan *loan = malloc(sizeof *loan + 2 * (size_t)count * sizeof *loan->extents);
    if (!loan) return (Loan *)PyErr_NoMemory();
    tensor.dimensions = (int32_t)count;
    tensor.shape = loan->extents;
    tensor.strides = loan->extents + count;
    for (int64_t axis = count - 1, stride = 1; axis >= 0; stride *= tensor.shape[axis--]) {
        tensor.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(self->layout.shape, axis));
        tensor.strides[axis] = stride;
    }
    loan->legacy = (DlLegacy){tensor, loan, delete_legacy};
    loan->versioned =
        (DlVersioned){1, 0, loan, delete_versioned, self->read_only ? DL_READ_ONLY : 0, tensor};
    loan->buffer = (BufferObject *)Py_NewRef((PyObject *)self);
    self->span.allocation->borrowers++;
    return loan;
}

/* All work on the buffer ends here, so the consumer's stream has nothing to wait for. */
static bool lend(Call *call, Span span, Loan *loan) {
    if (!memory_export(call->core, span, &call->error)) return false;
    Backend *backend = call->core->backend;
    void *data = !span.size             ? NULL
                 : backend->info.is_gpu ? (void *)(uintptr_t)span.start
                                        : backend->ops->host_view(backend, span.start, span.size);
    loan->legacy.tensor.data = loan->versioned.tensor.data = data;
    return data || !span.size ||
           error_set(&call->error, ERROR_LOAN, "the host cannot reach '%s'", span.allocation->name);
}

static bool check_request(BufferObject *self, PyObject *device, PyObject *copy, bool versioned) {
    PyObject *own = buffer_dlpack_device(self, NULL);
    int same = !own ? -1 : device == Py_None || PyObject_RichCompareBool(device, own, Py_EQ) > 0;
    Py_XDECREF(own);
    if (PyErr_Occurred()) return false;
    if (!same || copy == Py_True)
        return raise_named("ExportError", "a Buffer is lent in place: to_numpy() makes a copy");
    if (self->read_only && !versioned)
        return raise_named("ExportError", "only DLPack 1.0 and later can lend a read-only array");
    return buffer_require_contiguous(self);
}

PyObject *buffer_dlpack(BufferObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream, *version = Py_None, *device = Py_None, *copy = Py_None;
    int major = 0, minor;
    const DeviceInfo *info = &self->device->core->info;
    DlTensor tensor = {.device_type = info->is_gpu ? DL_CUDA : DL_CPU, .device_id = info->ordinal};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version,
                                     &device, &copy) ||
        (version != Py_None && !PyArg_Parse(version, "(ii):max_version", &major, &minor)) ||
        !check_request(self, device, copy, major >= 1) || !describe_dtype(&self->layout, &tensor))
        return NULL;
    Loan *loan = new_loan(self, tensor);
    Call call;
    PyObject *capsule = NULL;
    if (loan && CALL(&call, self->device, lend(&call, self->span, loan)))
        capsule = major >= 1 ? PyCapsule_New(&loan->versioned, DL_VERSIONED_NAME, drop_capsule)
                             : PyCapsule_New(&loan->legacy, DL_LEGACY_NAME, drop_capsule);
    if (loan && !capsule) end_loan(loan);
    return capsule;
}

static PyObject *tuple_of(const int64_t *values, int32_t count) {
    if (!values && count) return Py_NewRef(Py_None);
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value)) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *read_tensor(const DlTensor *tensor, bool read_only) {
    return Py_BuildValue(
        "KNN(iii)N", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset,
        tuple_of(tensor->shape, tensor->dimensions), tuple_of(tensor->strides, tensor->dimensions),
        tensor->code, tensor->bits, tensor->lanes, PyBool_FromLong(read_only));
}

PyObject *read_dlpack(PyObject *Py_UNUSED(extension), PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, DL_LEGACY_NAME))
        return read_tensor(PyCapsule_GetPointer(capsule, DL_LEGACY_NAME), false);
    if (!PyCapsule_IsValid(capsule, DL_VERSIONED_NAME))
        return raise_wrong_type("__dlpack__ must return an unused DLPack capsule", capsule);
    const DlVersioned *managed = PyCapsule_GetPointer(capsule, DL_VERSIONED_NAME);
    if (managed->major != 1)
        return raise_named("UnsupportedError", "this array speaks DLPack %u, and pycumem speaks 1",
                           managed->major);
    return read_tensor(&managed->tensor, managed->flags & DL_READ_ONLY);
}
