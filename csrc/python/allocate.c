/* The ways to get a Buffer: allocating, wrapping a foreign array, and naming a variable. */
#include "python/module.h"

/* An array that is empty, or has too many dimensions, counts as flat. */
static Rows rows_of(const Layout *layout) {
    Py_ssize_t dimensions = PyTuple_Size(layout->shape);
    Rows rows = {0};
    if (!layout->nbytes || dimensions > ROWS_MAX_DIMENSIONS + 1) return rows;
    for (Py_ssize_t i = 1; i < dimensions; i++)
        rows.extents[rows.count++] = PyLong_AsSize_t(PyTuple_GetItem(layout->shape, i));
    return rows;
}

bool layout_read(PyObject *description, Layout *layout) {
    Py_ssize_t nbytes, item_size, padding_bytes;
    if (!PyArg_ParseTuple(description, "OOnnCsz#", &layout->shape, &layout->dtype, &nbytes,
                          &item_size, &layout->kind, &layout->element.dtype,
                          &layout->element.padding, &padding_bytes))
        return false;
    layout->nbytes = (size_t)nbytes;
    layout->element.size = (size_t)item_size;
    layout->element.rows = rows_of(layout);
    return true;
}

/* With too many dimensions it counts as flat, and as having all the bytes between its ends. */
bool layout_read_strides(PyObject *strides, Layout *layout) {
    if (strides == Py_None) return true;
    Py_ssize_t count = PyTuple_Size(strides);
    Strides read = {.count = count > STRIDES_MAX_AXES || count < 0 ? 0 : (size_t)count};
    for (size_t i = 0; i < read.count; i++) {
        read.extents[i] = PyLong_AsSize_t(PyTuple_GetItem(layout->shape, (Py_ssize_t)i));
        read.steps[i] = PyLong_AsLongLong(PyTuple_GetItem(strides, (Py_ssize_t)i));
    }
    layout->element.rows = (Rows){.strides = read};
    layout->element.padding = NULL; /* it is counted from the array's start */
    return !PyErr_Occurred();
}

BufferObject *buffer_new(DeviceObject *device, PyObject *description) {
    BufferObject *self = description ? object_new(device->state, TYPE_BUFFER) : NULL;
    if (!self) {
        Py_XDECREF(description);
        return NULL;
    }
    self->device = (DeviceObject *)Py_NewRef((PyObject *)device);
    self->description = description;
    if (!layout_read(description, &self->layout)) Py_CLEAR(self);
    return self;
}

static void adopt(BufferObject *self, Allocation *allocation) {
    self->span = allocation_span(allocation);
    self->pointer = self->span.start;
    self->older = self->device->newest_buffer;
    if (self->older) self->older->newer = self;
    self->device->newest_buffer = self;
}

bool buffer_require_contiguous(const BufferObject *self) {
    return !self->strided ||
           raise_named("UsageError",
                       "'%s' is not contiguous, so it can only be passed to a kernel: make a "
                       "contiguous copy in its own library first",
                       self->span.allocation->name);
}

/* Gives `self` its memory. Takes the reference to it, and returns it or NULL. */
static BufferObject *acquire(BufferObject *self, MemoryRequest request, uintptr_t stream) {
    Call call;
    Allocation *allocation = NULL;
    request.element = self->layout.element;
    bool acquired =
        CALL(&call, self->device,
             (!stream || device_synchronize(call.core, stream, &call.error)) &&
                 (allocation = memory_allocate(call.core, &request, call.site, &call.error)) &&
                 allocation_retain(allocation));
    if (allocation) adopt(self, allocation);
    if (!acquired) Py_CLEAR(self);
    return self;
}

BufferObject *buffer_allocate(DeviceObject *device, PyObject *description, const char *name) {
    BufferObject *self = buffer_new(device, description);
    if (!self) return NULL;
    MemoryRequest request = {.kind = ALLOCATION_DEVICE, .name = name, .size = self->layout.nbytes};
    return acquire(self, request, 0);
}

PyObject *device_malloc(DeviceObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"nbytes", "name", NULL};
    PyObject *nbytes;
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$z:malloc", names, &nbytes, &name))
        return NULL;
    if (!PyIndex_Check(nbytes)) return raise_wrong_type("nbytes is an int", nbytes);
    return (PyObject *)buffer_allocate(self, helper("_arrays", "layout", "(Os)", nbytes, "uint8"),
                                       name);
}

static BufferObject *shaped(DeviceObject *self, const char *format, PyObject *args,
                            PyObject *keywords) {
    static char *names[] = {"shape", "dtype", "name", NULL};
    PyObject *shape, *dtype;
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, format, names, &shape, &dtype, &name))
        return NULL;
    return buffer_allocate(self, helper("_arrays", "layout", "(OO)", shape, dtype), name);
}

PyObject *device_empty(DeviceObject *self, PyObject *args, PyObject *keywords) {
    return (PyObject *)shaped(self, "OO|$z:empty", args, keywords);
}

PyObject *device_zeros(DeviceObject *self, PyObject *args, PyObject *keywords) {
    BufferObject *buffer = shaped(self, "OO|$z:zeros", args, keywords);
    Call call;
    if (buffer &&
        !CALL(&call, self, memory_set(call.core, buffer->span, 0, call.site, &call.error)))
        Py_CLEAR(buffer);
    return (PyObject *)buffer;
}

int is_device_array(PyObject *value) {
    PyObject *answer = helper("_foreign", "is_device_array", "(O)", value);
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return truth;
}

BufferObject *buffer_wrap(DeviceObject *device, PyObject *array, const char *name) {
    PyObject *foreign = helper("_foreign", "describe", "(Os)", array, device->core->name);
    PyObject *description, *strides, *keep;
    unsigned long long pointer, start, end, stream;
    int read_only;
    BufferObject *self = NULL;
    if (foreign && PyArg_ParseTuple(foreign, "OKKKOpKO", &description, &pointer, &start, &end,
                                    &strides, &read_only, &stream, &keep))
        self = buffer_new(device, Py_NewRef(description));
    if (self && !layout_read_strides(strides, &self->layout)) Py_CLEAR(self);
    if (self) {
        self->keep = Py_NewRef(keep);
        self->strided = strides != Py_None;
        self->read_only = read_only;
        /* A private context is not ordered with the stream that the producer was told of. */
        bool is_private = device->core->fresh && device->core->info.is_gpu;
        self->unordered = is_private || stream > LEGACY_STREAM;
        if (stream <= LEGACY_STREAM) stream = is_private ? LEGACY_STREAM : 0;
        MemoryRequest request = {ALLOCATION_FOREIGN, name, start, .size = end - start};
        if ((self = acquire(self, request, stream))) self->pointer = pointer;
    }
    Py_XDECREF(foreign);
    return self;
}

PyObject *device_wrap(DeviceObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"array", "name", NULL};
    PyObject *array;
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$z:wrap", names, &array, &name))
        return NULL;
    if (is_buffer(self->state, array) && ((BufferObject *)array)->device == self)
        return Py_NewRef(array);
    return (PyObject *)buffer_wrap(self, array, name);
}

/* Without the source there is only the PTX's type, and an array or a struct is bytes. */
static CScalar element_of(const Variable *variable) {
    PtxType type = variable->ptx->type;
    if (variable->type.value.size) return variable->type.value;
    bool is_float = type == PTX_F16 || type == PTX_F32 || type == PTX_F64;
    bool is_signed = type == PTX_S8 || type == PTX_S16 || type == PTX_S32 || type == PTX_S64;
    size_t size = ptx_type_size(type) > sizeof(Address) ? 1 : ptx_type_size(type);
    return (CScalar){is_float    ? CTYPE_FLOAT
                     : is_signed ? CTYPE_SIGNED
                                 : CTYPE_UNSIGNED,
                     .size = size};
}

static PyObject *describe_variable(const Variable *variable) {
    static const char kinds[] = {
        [CTYPE_BOOL] = 'b',  [CTYPE_SIGNED] = 'i',         [CTYPE_UNSIGNED] = 'u',
        [CTYPE_FLOAT] = 'f', [CTYPE_BFLOAT] = KIND_BFLOAT, [CTYPE_POINTER] = 'u'};
    CScalar element = element_of(variable);
    PyObject *extents = PyTuple_New((Py_ssize_t)variable->type.dimensions);
    for (size_t i = 0; extents && i < variable->type.dimensions; i++) {
        PyObject *extent = PyLong_FromSize_t(variable->type.extents[i]);
        if (!extent || PyTuple_SetItem(extents, (Py_ssize_t)i, extent)) Py_CLEAR(extents);
    }
    return helper("_arrays", "variable_layout", "(nNCn)", (Py_ssize_t)variable->ptx->size, extents,
                  kinds[element.kind], (Py_ssize_t)element.size);
}

BufferObject *buffer_of_variable(DeviceObject *device, ModuleObject *module,
                                 const LibraryItem *item) {
    BufferObject *self = buffer_new(device, describe_variable(item->variable));
    if (!self) return NULL;
    self->keep = Py_NewRef((PyObject *)module);
    Call call;
    Allocation *allocation = NULL;
    bool found = CALL(
        &call, device,
        (allocation = module_variable(call.core, item->program, item->variable, &call.error)) &&
            allocation_retain(allocation));
    if (allocation) adopt(self, allocation);
    if (!found) Py_CLEAR(self);
    return self;
}
