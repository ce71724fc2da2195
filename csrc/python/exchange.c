/* Lending a Buffer to other libraries, and reading the DLPack capsules of theirs. */
#include "python/module.h"

#include "python/dlpack.h"

/* One export. Either it holds a Buffer, and counts among the borrowers of its allocation; or it
 * owns a copy of the bytes, on the host. */
typedef struct {
    DlLegacy legacy;
    DlVersioned versioned;
    BufferObject *buffer;
    void *host_copy;
    int64_t extents[]; /* the shape, and then the strides */
} Loan;

/* What the consumer has asked for. */
typedef struct {
    bool is_versioned, is_copy, is_on_host;
} Wish;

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
    if (loan->buffer && Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        loan->buffer->span.allocation->borrowers--;
        Py_DECREF((PyObject *)loan->buffer);
        PyGILState_Release(gil);
    }
    free(loan->host_copy);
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

/* It has no memory yet. */
static Loan *new_loan(const BufferObject *self, Wish wish) {
    DlTensor tensor = {.device_type = wish.is_on_host ? DL_CPU : DL_CUDA,
                       .device_id = wish.is_on_host ? 0 : self->device->core->info.ordinal};
    if (!describe_dtype(&self->layout, &tensor)) return NULL;
    Py_ssize_t count = PyTuple_Size(self->layout.shape);
    Loan *loan = calloc(sizeof *loan + 2 * (size_t)count * sizeof *loan->extents, 1);
    if (!loan) return (Loan *)PyErr_NoMemory();
    tensor.dimensions = (int32_t)count;
    tensor.shape = loan->extents;
    tensor.strides = loan->extents + count;
    for (int64_t axis = count - 1, stride = 1; axis >= 0; stride *= tensor.shape[axis--]) {
        tensor.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(self->layout.shape, axis));
        tensor.strides[axis] = stride;
    }
    loan->legacy = (DlLegacy){tensor, loan, delete_legacy};
    uint64_t flags = wish.is_copy ? DL_IS_COPY : self->read_only ? DL_READ_ONLY : 0;
    loan->versioned = (DlVersioned){1, 0, loan, delete_versioned, flags, tensor};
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

static bool lend_in_place(BufferObject *self, Loan *loan) {
    loan->buffer = (BufferObject *)Py_NewRef((PyObject *)self);
    self->span.allocation->borrowers++;
    Call call;
    return CALL(&call, self->device, lend(&call, self->span, loan));
}

/* The copy is a Buffer that only the loan holds. */
static bool lend_device_copy(BufferObject *self, Loan *loan) {
    PyObject *layout = helper("_arrays", "layout", "(OO)", self->layout.shape, self->layout.dtype);
    BufferObject *copy = buffer_allocate(self->device, layout, NULL);
    Call call;
    bool lent = copy &&
                CALL(&call, self->device,
                     memory_copy(call.core, copy->span, self->span, call.site, &call.error)) &&
                lend_in_place(copy, loan);
    Py_XDECREF((PyObject *)copy);
    return lent;
}

static bool lend_host_copy(BufferObject *self, Loan *loan) {
    if (!(loan->host_copy = malloc(self->span.size + 1))) return PyErr_NoMemory();
    loan->legacy.tensor.data = loan->versioned.tensor.data = loan->host_copy;
    Call call;
    return CALL(&call, self->device,
                memory_read(call.core, loan->host_copy, self->span, call.site, &call.error));
}

/* `device` and `copy` are the arguments of __dlpack__. A GPU's buffer reaches the host as a copy.
 */
static bool read_wish(const BufferObject *self, PyObject *device, PyObject *copy, Wish *wish) {
    const DeviceInfo *info = &self->device->core->info;
    int own_type = info->is_gpu ? DL_CUDA : DL_CPU, type = own_type, ordinal = info->ordinal;
    int must_copy = copy == Py_None ? 0 : PyObject_IsTrue(copy);
    if (must_copy < 0 ||
        (device != Py_None && !PyArg_Parse(device, "(ii):dl_device", &type, &ordinal)))
        return false;
    wish->is_on_host = type == DL_CPU;
    wish->is_copy = must_copy || type != own_type;
    if (!wish->is_on_host && (type != own_type || ordinal != info->ordinal))
        return raise_named("ExportError", "a Buffer is lent in place, or copied to the host");
    if (wish->is_copy && !must_copy && copy != Py_None)
        return raise_named("ExportError", "a GPU's Buffer needs a copy to reach the host");
    if (self->read_only && !wish->is_versioned && !wish->is_copy)
        return raise_named("ExportError", "only DLPack 1.0 and later can lend a read-only array");
    return buffer_require_contiguous(self);
}

PyObject *buffer_dlpack(BufferObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *version = Py_None, *device = Py_None, *copy = Py_None;
    int major = 0, minor;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version,
                                     &device, &copy) ||
        (version != Py_None && !PyArg_Parse(version, "(ii):max_version", &major, &minor)))
        return NULL;
    if (stream != Py_None && !self->device->core->info.is_gpu)
        return raise_named("UsageError", "the CPU device has no streams: stream is None, not %R",
                           stream);
    Wish wish = {.is_versioned = major >= 1};
    Loan *loan = read_wish(self, device, copy, &wish) ? new_loan(self, wish) : NULL;
    if (!loan) return NULL;
    bool lent = !wish.is_copy     ? lend_in_place(self, loan)
                : wish.is_on_host ? lend_host_copy(self, loan)
                                  : lend_device_copy(self, loan);
    PyObject *capsule = NULL;
    if (lent)
        capsule = wish.is_versioned
                      ? PyCapsule_New(&loan->versioned, DL_VERSIONED_NAME, drop_capsule)
                      : PyCapsule_New(&loan->legacy, DL_LEGACY_NAME, drop_capsule);
    if (!capsule) end_loan(loan);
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
