/* Buffer's methods that move bytes, or ask which were written; and Device.array. */
#include "python/module.h"

typedef enum { UPLOAD, DOWNLOAD, PEEK, WRITTEN } Direction;

static PyObject *none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

static PyObject *only_argument(PyObject *args, PyObject *keywords, const char *format, char *name) {
    PyObject *value = NULL;
    PyArg_ParseTupleAndKeywords(args, keywords, format, (char *[]){name, NULL}, &value);
    return PyErr_Occurred() ? NULL : value;
}

static bool require_writable(const BufferObject *self) {
    return buffer_require_contiguous(self) &&
           (!self->read_only ||
            raise_named("UsageError", "'%s' is read-only", self->span.allocation->name));
}

/* Both are Buffers or NumPy arrays. */
static bool require_same_size(PyObject *target, size_t target_bytes, PyObject *source,
                              size_t source_bytes) {
    if (target_bytes == source_bytes) return true;
    PyObject *message = helper("_arrays", "size_mismatch", "(OO)", target, source);
    if (message) raise_named("UsageError", "%U", message);
    Py_XDECREF(message);
    return false;
}

static bool settle(Call *call, const BufferObject *self) {
    return !self->unordered || device_synchronize(call->core, 0, &call->error);
}

static bool move(Call *call, const BufferObject *self, Direction direction, void *host) {
    Error *error = &call->error;
    if (direction == UPLOAD) return memory_write(call->core, self->span, host, call->site, error);
    if (direction == DOWNLOAD) return memory_read(call->core, host, self->span, call->site, error);
    if (direction == PEEK) return memory_peek(call->core, host, self->span, error);
    return memory_written(call->core, self->span, &self->layout.element, host, error);
}

/* `array` is a contiguous NumPy array. */
static bool transfer(BufferObject *self, Direction direction, PyObject *array) {
    Py_buffer host;
    if (!buffer_require_contiguous(self) ||
        PyObject_GetBuffer(array, &host, direction == UPLOAD ? PyBUF_SIMPLE : PyBUF_WRITABLE))
        return false;
    size_t ours = self->span.size, theirs = (size_t)host.len;
    bool fits = direction == WRITTEN ||
                (direction == UPLOAD ? require_same_size((PyObject *)self, ours, array, theirs)
                                     : require_same_size(array, theirs, (PyObject *)self, ours));
    Call call;
    bool moved = fits && CALL(&call, self->device,
                              move(&call, self, direction, host.buf) && settle(&call, self));
    PyBuffer_Release(&host);
    return moved;
}

static PyObject *into_new_array(BufferObject *self, Direction direction, PyObject *dtype) {
    PyObject *array = helper("_arrays", "empty", "(OO)", self->layout.shape, dtype);
    if (array && !transfer(self, direction, array)) Py_CLEAR(array);
    return array;
}

PyObject *buffer_to_numpy(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    return into_new_array(self, DOWNLOAD, self->layout.dtype);
}

PyObject *buffer_peek(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    return into_new_array(self, PEEK, self->layout.dtype);
}

PyObject *buffer_written(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    return into_new_array(self, WRITTEN, (PyObject *)&PyBool_Type);
}

PyObject *buffer_forget(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    Call call;
    return none_if(CALL(&call, self->device, memory_forget(call.core, self->span, &call.error)));
}

/* `array` is a contiguous NumPy one. */
static bool upload(BufferObject *self, PyObject *array) {
    return require_writable(self) && transfer(self, UPLOAD, array);
}

PyObject *buffer_memset(BufferObject *self, PyObject *args, PyObject *keywords) {
    PyObject *given = only_argument(args, keywords, "O:memset", "byte");
    if (!given) return NULL;
    if (!PyIndex_Check(given))
        return raise_wrong_type("fill sets elements; memset sets bytes, and takes an int", given);
    Py_ssize_t byte = PyNumber_AsSsize_t(given, NULL);
    if (PyErr_Occurred()) return NULL;
    if (byte < 0 || byte > UINT8_MAX)
        return raise_named("RangeError",
                           "memset sets each byte, to 0..255, and %R is not one: "
                           "use fill to set each element",
                           given);
    Call call;
    return none_if(require_writable(self) &&
                   CALL(&call, self->device,
                        memory_set(call.core, self->span, (uint8_t)byte, call.site, &call.error) &&
                            settle(&call, self)));
}

PyObject *buffer_fill(BufferObject *self, PyObject *args, PyObject *keywords) {
    PyObject *value = only_argument(args, keywords, "O:fill", "value");
    if (!value || !require_writable(self)) return NULL;
    PyObject *element = helper("_arrays", "element_bytes", "(OO)", value, self->layout.dtype);
    if (!element) return NULL;
    const char *pattern = PyBytes_AsString(element);
    Call call;
    bool filled = CALL(&call, self->device,
                       memory_fill(call.core, self->span, pattern, self->layout.element.size,
                                   call.site, &call.error) &&
                           settle(&call, self));
    Py_DECREF(element);
    return none_if(filled);
}

/* Between two devices the bytes go by way of the host. */
static bool copy_between(BufferObject *target, BufferObject *source) {
    if (!require_writable(target) || !buffer_require_contiguous(source) ||
        !require_same_size((PyObject *)target, target->span.size, (PyObject *)source,
                           source->span.size))
        return false;
    Call call;
    if (target->device == source->device)
        return CALL(&call, target->device,
                    memory_copy(call.core, target->span, source->span, call.site, &call.error) &&
                        settle(&call, target) && settle(&call, source));
    PyObject *array = buffer_to_numpy(source, NULL);
    bool copied = array && transfer(target, UPLOAD, array);
    Py_XDECREF(array);
    return copied;
}

/* A Buffer for `other` if it is device memory. NULL, with no exception, if it is not. */
static BufferObject *as_buffer(const BufferObject *self, PyObject *other, const char *name) {
    if (is_buffer(self->device->state, other)) return (BufferObject *)Py_NewRef(other);
    return is_device_array(other) > 0 ? buffer_wrap(self->device, other, name) : NULL;
}

static bool copy_from_host(BufferObject *self, PyObject *source) {
    PyObject *array = helper("_arrays", "source_array", "(OO)", source, self->layout.dtype);
    bool copied = array && upload(self, array);
    Py_XDECREF(array);
    return copied;
}

static bool copy_to_host(BufferObject *self, PyObject *target) {
    PyObject *pair = helper("_arrays", "target_array", "(O)", target), *direct, *final;
    bool copied = pair && PyArg_ParseTuple(pair, "OO", &direct, &final) &&
                  transfer(self, DOWNLOAD, direct) &&
                  (final == Py_None || !PyObject_SetItem(final, Py_Ellipsis, direct));
    Py_XDECREF(pair);
    return copied;
}

PyObject *buffer_copy_from(BufferObject *self, PyObject *args, PyObject *keywords) {
    PyObject *source = only_argument(args, keywords, "O:copy_from", "source");
    BufferObject *other = source ? as_buffer(self, source, "the source") : NULL;
    if (!other) return none_if(!PyErr_Occurred() && copy_from_host(self, source));
    bool copied = copy_between(self, other);
    Py_DECREF((PyObject *)other);
    return none_if(copied);
}

PyObject *buffer_copy_to(BufferObject *self, PyObject *args, PyObject *keywords) {
    PyObject *target = only_argument(args, keywords, "O:copy_to", "target");
    BufferObject *other = target ? as_buffer(self, target, "the target") : NULL;
    if (!other) return none_if(!PyErr_Occurred() && copy_to_host(self, target));
    bool copied = copy_between(other, self);
    Py_DECREF((PyObject *)other);
    return none_if(copied);
}

/* `data` as NumPy can read it. */
static PyObject *on_host(DeviceObject *device, PyObject *data) {
    if (is_buffer(device->state, data)) return buffer_to_numpy((BufferObject *)data, NULL);
    int foreign = is_device_array(data);
    if (foreign <= 0) return foreign ? NULL : Py_NewRef(data);
    BufferObject *wrapped = buffer_wrap(device, data, "the source");
    PyObject *copy = wrapped ? buffer_to_numpy(wrapped, NULL) : NULL;
    Py_XDECREF((PyObject *)wrapped);
    return copy;
}

PyObject *device_array(DeviceObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"data", "dtype", "name", NULL};
    PyObject *data, *dtype = Py_None;
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O$z:array", names, &data, &dtype, &name))
        return NULL;
    PyObject *pair = helper("_arrays", "new_array", "(NO)", on_host(self, data), dtype);
    if (!pair) return NULL;
    BufferObject *buffer = buffer_allocate(self, Py_NewRef(PyTuple_GetItem(pair, 1)), name);
    if (buffer && !upload(buffer, PyTuple_GetItem(pair, 0))) Py_CLEAR(buffer);
    Py_DECREF(pair);
    return (PyObject *)buffer;
}
