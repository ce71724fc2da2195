/* pycumem.Buffer: its views, its attributes and its end. allocate.c makes one. */
#include "python/module.h"

#include <stdio.h>

static int traverse(BufferObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->device);
    Py_VISIT(self->owner);
    Py_VISIT(self->keep);
    return 0;
}

static void dealloc(BufferObject *self) {
    PyObject_GC_UnTrack(self);
    bool owns = self->span.allocation && !self->owner;
    if (owns) {
        *(self->newer ? &self->newer->older : &self->device->newest_buffer) = self->older;
        if (self->older) self->older->newer = self->newer;
    }
    PyObject_ClearWeakRefs((PyObject *)self);
    if (owns)
        call_discard(self->device, self->span.allocation, self->keep);
    else
        Py_XDECREF(self->keep);
    Py_XDECREF((PyObject *)self->owner);
    Py_DECREF(self->description);
    Py_DECREF((PyObject *)self->device);
    object_free(self);
}

/* `maker` is a function of _arrays that gives the view's offset and layout. */
static PyObject *make_view(BufferObject *self, const char *maker, PyObject *request) {
    if (!buffer_require_contiguous(self)) return NULL;
    PyObject *pair =
        helper("_arrays", maker, "(OOO)", self->layout.shape, self->layout.dtype, request);
    PyObject *description;
    Py_ssize_t offset;
    BufferObject *view = NULL;
    if (pair && PyArg_ParseTuple(pair, "nO", &offset, &description))
        view = buffer_new(self->device, Py_NewRef(description));
    Py_XDECREF(pair);
    if (!view) return NULL;
    view->owner = (BufferObject *)Py_NewRef((PyObject *)(self->owner ? self->owner : self));
    view->pointer = self->pointer + (Address)offset;
    view->span = (Span){self->span.allocation, view->pointer, view->layout.nbytes};
    view->read_only = self->read_only;
    view->unordered = self->unordered;
    return (PyObject *)view;
}

static PyObject *slice(BufferObject *self, PyObject *index) {
    return make_view(self, "sliced", index);
}

static PyObject *view(BufferObject *self, PyObject *args, PyObject *keywords) {
    PyObject *dtype;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:view", (char *[]){"dtype", NULL}, &dtype))
        return NULL;
    return make_view(self, "viewed", dtype);
}

static PyObject *flat(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    return make_view(self, "flattened", Py_None);
}

static bool require_owner(const BufferObject *self) {
    const Allocation *allocation = self->span.allocation;
    if (self->owner)
        return raise_named("UsageError", "this is a view of '%s': only its owner can be freed",
                           allocation->name);
    return !allocation_is_variable(allocation) ||
           raise_named("UsageError", "'%s' is a module's variable, which cannot be freed",
                       allocation->name);
}

static PyObject *free_buffer(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    Call call;
    if (!require_owner(self) ||
        !CALL(&call, self->device,
              memory_free(call.core, self->span.allocation, call.site, &call.error)))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *enter(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    return require_owner(self) ? Py_NewRef((PyObject *)self) : NULL;
}

/* Leaving a `with` is no second free, and does not repeat the error that lost the device. */
static bool free_if_live(Call *call, Allocation *allocation) {
    if (allocation->freed || !device_ready(call->core, &call->error)) return true;
    return memory_free(call->core, allocation, call->site, &call->error);
}

static PyObject *leave(BufferObject *self, PyObject *Py_UNUSED(exception)) {
    Call call;
    if (!require_owner(self) ||
        !CALL(&call, self->device, free_if_live(&call, self->span.allocation)))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *refuse_array(BufferObject *self, PyObject *Py_UNUSED(args),
                              PyObject *Py_UNUSED(keywords)) {
    return PyErr_Format(PyExc_TypeError, "'%s' is device memory: copy it with .to_numpy()",
                        self->span.allocation->name);
}

/* Leftovers never change once an allocation is made, so they can be read without the lock. */
static PyObject *leftovers(BufferObject *self, PyObject *Py_UNUSED(unused)) {
    const Allocation *allocation = self->span.allocation;
    size_t first = self->span.start - allocation->range.start, last = first + self->span.size;
    PyObject *list = PyList_New(0);
    VEC_EACH(leftover, &allocation->leftovers) {
        size_t start = leftover->offset > first ? leftover->offset : first;
        size_t end =
            leftover->offset + leftover->size < last ? leftover->offset + leftover->size : last;
        if (!list || start >= end) continue;
        PyObject *item = Py_BuildValue("nns", (Py_ssize_t)(start - first),
                                       (Py_ssize_t)(end - start), leftover->name);
        if (!item || PyList_Append(list, item)) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

static Py_ssize_t length(BufferObject *self) {
    if (PyTuple_Size(self->layout.shape))
        return PyLong_AsSsize_t(PyTuple_GetItem(self->layout.shape, 0));
    PyErr_SetString(PyExc_TypeError, "a buffer of shape () has no length");
    return -1;
}

static int is_true(BufferObject *Py_UNUSED(self)) {
    return true;
}

static bool is_freed(const BufferObject *self) {
    return self->device->closed || self->span.allocation->freed;
}

static PyObject *get_freed(BufferObject *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(is_freed(self));
}

static PyObject *get_name(BufferObject *self, void *Py_UNUSED(unused)) {
    return string_from_core(self->span.allocation->name, strlen(self->span.allocation->name));
}

static PyObject *repr(BufferObject *self) {
    char address[sizeof "0x0123456789abcdef"];
    snprintf(address, sizeof address, "0x%llx", (unsigned long long)self->pointer);
    PyObject *name = get_name(self, NULL);
    if (!name) return NULL;
    PyObject *text =
        PyUnicode_FromFormat("<Buffer %s%R: %S %R at %s on %s%s>", self->owner ? "view of " : "",
                             name, self->layout.dtype, self->layout.shape, address,
                             self->device->core->name, is_freed(self) ? ", freed" : "");
    Py_DECREF(name);
    return text;
}

static PyMethodDef methods[] = {
    {"memset", METHOD(buffer_memset), WITH_KEYWORDS,
     "memset($self, byte)\n--\n\nSets every byte, like cudaMemset."},
    {"fill", METHOD(buffer_fill), WITH_KEYWORDS, "fill($self, value)\n--\n\nSets every element."},
    {"copy_from", METHOD(buffer_copy_from), WITH_KEYWORDS,
     "copy_from($self, source)\n--\n\nCopies the bytes of an array or a buffer of the same size."},
    {"copy_to", METHOD(buffer_copy_to), WITH_KEYWORDS,
     "copy_to($self, target)\n--\n\nCopies its bytes to an array or a buffer of the same size."},
    {"to_numpy", METHOD(buffer_to_numpy), METH_NOARGS,
     "to_numpy($self)\n--\n\nA copy on the host."},
    {"view", METHOD(view), WITH_KEYWORDS,
     "view($self, dtype)\n--\n\nThe same bytes as another dtype."},
    {"written", METHOD(buffer_written), METH_NOARGS,
     "written($self)\n--\n\nA bool for each element: whether anything has written it."},
    {"forget", METHOD(buffer_forget), METH_NOARGS,
     "forget($self)\n--\n\nDeclares the contents unwritten again, for an output that is reused."},
    {"free", METHOD(free_buffer), METH_NOARGS, "free($self)\n--\n\nFrees it now, like cudaFree."},
    {"_peek", METHOD(buffer_peek), METH_NOARGS, "As to_numpy, with no finding and no history."},
    {"_flat", METHOD(flat), METH_NOARGS, "A view with one dimension."},
    {"_leftovers", METHOD(leftovers), METH_NOARGS,
     "The offset, size and name of each part that a freed buffer had before."},
    {"_repr_html_", object_draw, METH_NOARGS, NULL},
    {"__dlpack__", METHOD(buffer_dlpack), WITH_KEYWORDS, NULL},
    {"__dlpack_device__", METHOD(buffer_dlpack_device), METH_NOARGS, NULL},
    {"__array__", METHOD(refuse_array), WITH_KEYWORDS, NULL},
    {"__enter__", METHOD(enter), METH_NOARGS, NULL},
    {"__exit__", METHOD(leave), METH_VARARGS, NULL},
    {"__reduce__", object_refuse_pickling, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"name", (getter)get_name, .doc = "What findings and pictures call it."},
    {"freed", (getter)get_freed, .doc = "Whether its memory has been freed."},
    {"__cuda_array_interface__", (getter)buffer_cuda_interface, .doc = NULL},
    {0},
};

static PyMemberDef members[] = {
    {"device", T_OBJECT, offsetof(BufferObject, device), READONLY, "The device that holds it."},
    {"ptr", T_ULONGLONG, offsetof(BufferObject, pointer), READONLY, "Its device address."},
    {"nbytes", T_PYSSIZET, offsetof(BufferObject, layout.nbytes), READONLY, "Its size in bytes."},
    {"shape", T_OBJECT, offsetof(BufferObject, layout.shape), READONLY, "A tuple, as in NumPy."},
    {"dtype", T_OBJECT, offsetof(BufferObject, layout.dtype), READONLY, "A NumPy dtype."},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(BufferObject, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "One device allocation, or a contiguous view of one. A Device makes them."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_repr, repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {Py_mp_length, length},
    {Py_mp_subscript, slice},
    {Py_nb_bool, is_true},
    {0},
};

PyType_Spec buffer_spec = {"pycumem.Buffer", sizeof(BufferObject), 0, CLOSED_TYPE, slots};
