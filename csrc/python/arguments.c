/* Python values, converted to a kernel's own parameter types. From PTX alone only widths are known,
 * and then whatever fits the width is taken. Hosts and devices are both little-endian. */
#include "python/module.h"

#include <math.h>
#include <stdio.h>

/* One parameter, and where its value goes. */
typedef struct {
    Arguments *arguments;
    const Entry *entry;
    size_t index;
    const Parameter *parameter;
    uint8_t *bytes;
} Slot;

static bool refuse(const Slot *slot, PyObject *exception, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *reason = PyUnicode_FromFormatV(format, values);
    va_end(values);
    PyObject *signature = reason ? kernel_signature(slot->entry) : NULL;
    const char *name = slot->parameter->name;
    if (signature)
        PyErr_Format(exception, "argument %zu%s%s%s of %s %U\n  %U", slot->index + 1,
                     name ? " ('" : "", name ? name : "", name ? "')" : "",
                     slot->entry->symbol.name, reason, signature);
    Py_XDECREF(signature);
    Py_XDECREF(reason);
    return false;
}

static size_t width(const Slot *slot) {
    return slot->parameter->ptx->size;
}

static CTypeKind kind(const Slot *slot) {
    const PtxVariable *ptx = slot->parameter->ptx;
    if (ptx->type == PTX_F32 || ptx->type == PTX_F64) return CTYPE_FLOAT;
    return slot->parameter->type.value.kind;
}

static bool is_real(CTypeKind kind) {
    return kind == CTYPE_FLOAT || kind == CTYPE_BFLOAT;
}

static int letter_of_real(CTypeKind kind) {
    return kind == CTYPE_BFLOAT ? KIND_BFLOAT : 'f';
}

static bool is_struct(const Slot *slot) {
    return kind(slot) == CTYPE_OTHER && (slot->parameter->ptx->is_array || width(slot) > 8);
}

static bool is_untyped(const Slot *slot) {
    return !slot->parameter->type.spelling && kind(slot) == CTYPE_OTHER && !is_struct(slot);
}

static bool takes_pointer(const Slot *slot) {
    return kind(slot) == CTYPE_POINTER || (is_untyped(slot) && width(slot) == sizeof(Address));
}

static bool takes_real(const Slot *slot) {
    PtxType type = slot->parameter->ptx->type;
    return is_real(kind(slot)) || (is_untyped(slot) && (type == PTX_B32 || type == PTX_B64));
}

/* An array of one element may well have __index__, and PyTorch's is not even a sequence. */
static bool has_length(PyObject *value) {
    return PyType_GetSlot(Py_TYPE(value), Py_mp_length) ||
           PyType_GetSlot(Py_TYPE(value), Py_sq_length);
}

static bool refuse_type(const Slot *slot, PyObject *value) {
    PyObject *type = PyType_GetName(Py_TYPE(value));
    if (!type) return false;
    if (kind(slot) == CTYPE_POINTER || (takes_pointer(slot) && has_length(value)))
        refuse(slot, PyExc_TypeError, "takes device memory, not %U%s", type,
               has_length(value) ? ": copy it to the device with dev.array(...)" : "");
    else if (is_struct(slot))
        refuse(slot, PyExc_TypeError, "takes %sa NumPy record of %zu bytes, not %U",
               slot->parameter->type.value.pair_of ? "two numbers or " : "", width(slot), type);
    else
        refuse(slot, PyExc_TypeError, "takes %s, not %U",
               is_real(kind(slot)) ? "a number" : "an integer", type);
    Py_DECREF(type);
    return false;
}

static bool store(const Slot *slot, const void *value) {
    memcpy(slot->bytes, value, width(slot));
    return true;
}

static bool refuse_range(const Slot *slot, PyObject *value) {
    PyErr_Clear();
    return refuse(slot, PyExc_OverflowError, "cannot hold %.100R", value);
}

/* Fills the slot with 16-bit floats: one from a number, or two from a pair. */
static bool put_halves(const Slot *slot, PyObject *value, CTypeKind format) {
    if (width(slot) % 2) return refuse_type(slot, value);
    PyObject *bytes = helper("_arrays", "half_bytes", "(OCn)", value, letter_of_real(format),
                             (Py_ssize_t)width(slot) / 2);
    if (!bytes) return PyErr_ExceptionMatches(PyExc_OverflowError) && refuse_range(slot, value);
    bool put = bytes == Py_None ? refuse_type(slot, value) : store(slot, PyBytes_AsString(bytes));
    Py_DECREF(bytes);
    return put;
}

static bool put_real(const Slot *slot, PyObject *value) {
    double real = PyFloat_AsDouble(value);
    if (real == -1 && PyErr_Occurred()) return refuse_range(slot, value);
    if (width(slot) == sizeof real) return store(slot, &real);
    float narrow = (float)real;
    if (width(slot) != sizeof narrow) return put_halves(slot, value, kind(slot));
    return isinf(narrow) && !isinf(real) ? refuse_range(slot, value) : store(slot, &narrow);
}

/* Where the sign is unknown, either reading will do. */
static bool put_integer(const Slot *slot, PyObject *value) {
    unsigned bits = kind(slot) == CTYPE_BOOL ? 1 : 8 * (unsigned)width(slot);
    bool may_be_negative = kind(slot) == CTYPE_SIGNED || kind(slot) == CTYPE_OTHER;
    uint64_t highest = UINT64_MAX >> (64 - bits) >> (kind(slot) == CTYPE_SIGNED);
    int beyond = 0;
    int64_t number = PyLong_AsLongLongAndOverflow(value, &beyond);
    uint64_t pattern = beyond > 0 ? PyLong_AsUnsignedLongLong(value) : (uint64_t)number;
    bool fits = beyond        ? beyond > 0 && !PyErr_Occurred() && pattern <= highest
                : number >= 0 ? pattern <= highest
                              : may_be_negative && number >> (bits - 1) == -1;
    return fits ? store(slot, &pattern) : refuse_range(slot, value);
}

/* `value` is an int or a float, and `given` is what the user passed for it. */
static bool put_number(const Slot *slot, PyObject *value, PyObject *given) {
    if (is_struct(slot) || (kind(slot) == CTYPE_POINTER && PyBool_Check(value)))
        return refuse_type(slot, given);
    if (!is_real(kind(slot)) && PyLong_Check(value)) return put_integer(slot, value);
    return takes_real(slot) ? put_real(slot, value) : refuse_type(slot, given);
}

/* Code that lacks bfloat16, on either side, carries its bits as uint16. */
static bool suits(CScalar pointee, const Layout *layout) {
    size_t size = layout->element.size;
    bool holds_reals = layout->kind == 'f' || layout->kind == 'c' || layout->kind == KIND_BFLOAT;
    if (pointee.pair_of && holds_reals)
        return size == 2 && layout->kind == letter_of_real(pointee.pair_of);
    if (!pointee.size || (layout->kind == 'u' && size == 1)) return true;
    if (pointee.size != size) return false;
    if (layout->kind == 'V') return true;
    if (pointee.kind == CTYPE_BFLOAT) return layout->kind == KIND_BFLOAT || layout->kind == 'u';
    if (layout->kind == KIND_BFLOAT) return pointee.kind == CTYPE_UNSIGNED;
    return (pointee.kind == CTYPE_FLOAT) == holds_reals;
}

static bool put_buffer(const Slot *slot, BufferObject *buffer) {
    if (!takes_pointer(slot)) return refuse_type(slot, (PyObject *)buffer);
    if (!suits(slot->parameter->type.pointee, &buffer->layout))
        return refuse(slot, PyExc_TypeError,
                      "is %s, but '%s' holds %S: allocate it with the matching dtype, or pass "
                      ".view(...) to reinterpret its bytes",
                      slot->parameter->type.spelling, buffer->span.allocation->name,
                      buffer->layout.dtype);
    slot->arguments->buffers[slot->index] =
        (LaunchBuffer){buffer->span, buffer->layout.element.size};
    slot->arguments->must_wait |= buffer->unordered;
    return store(slot, &buffer->pointer);
}

static bool put_foreign(const Slot *slot, PyObject *array) {
    Arguments *arguments = slot->arguments;
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "argument%zu", slot->index + 1);
    const char *name = slot->parameter->name ? slot->parameter->name : unnamed;
    if (!arguments->wrapped && !(arguments->wrapped = PyList_New(0))) return false;
    BufferObject *buffer = buffer_wrap(arguments->device, array, name);
    bool put = buffer && !PyList_Append(arguments->wrapped, (PyObject *)buffer) &&
               put_buffer(slot, buffer);
    Py_XDECREF((PyObject *)buffer);
    return put;
}

static bool put_record(const Slot *slot, PyObject *record, PyObject *given) {
    if (kind(slot) != CTYPE_OTHER && kind(slot) != CTYPE_BFLOAT) return refuse_type(slot, given);
    Py_ssize_t size = PyBytes_Size(record);
    if ((size_t)size == width(slot)) return store(slot, PyBytes_AsString(record));
    return refuse(
        slot, PyExc_TypeError,
        "has %zu bytes, and this record has %zd: np.dtype(..., align=True) pads as C does",
        width(slot), size);
}

static bool put_other(const Slot *slot, PyObject *value) {
    if (takes_pointer(slot)) {
        int foreign = is_device_array(value);
        if (foreign) return foreign > 0 && put_foreign(slot, value);
        if (has_length(value)) return refuse_type(slot, value);
    }
    bool for_struct = kind(slot) == CTYPE_OTHER && !takes_real(slot);
    PyObject *plain = helper("_arrays", "argument", "(Oi)", value, for_struct);
    if (!plain) return false;
    CTypeKind pair_of = slot->parameter->type.value.pair_of;
    bool put = PyBytes_Check(plain) ? put_record(slot, plain, value)
               : plain != Py_None   ? put_number(slot, plain, value)
               : pair_of            ? put_halves(slot, value, pair_of)
                                    : refuse_type(slot, value);
    Py_DECREF(plain);
    return put;
}

static bool put(const Slot *slot, PyObject *value) {
    if (is_buffer(slot->arguments->device->state, value))
        return put_buffer(slot, (BufferObject *)value);
    /* In the stable ABI only the exact test is inline, so it comes first. */
    if (PyLong_CheckExact(value) || PyFloat_Check(value) || PyLong_Check(value))
        return put_number(slot, value, value);
    if (value == Py_None) return takes_pointer(slot) || refuse_type(slot, value);
    if (takes_pointer(slot) || !PyIndex_Check(value) || has_length(value))
        return put_other(slot, value);
    PyObject *integer = PyNumber_Index(value);
    bool done = integer && put_number(slot, integer, value);
    Py_XDECREF(integer);
    return done;
}

static DeviceObject *choose_device(KernelObject *kernel, PyObject *values, size_t count) {
    const State *state = kernel->module->state;
    const BufferObject *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const BufferObject *buffer = (BufferObject *)PyTuple_GetItem(values, (Py_ssize_t)i);
        if (!is_buffer(state, (PyObject *)buffer)) continue;
        if (first && first->device != buffer->device)
            return raise_named("UsageError",
                               "'%s' and '%s' belong to two devices (%R and %R), and a launch runs "
                               "on one: allocate both from the same Device",
                               first->span.allocation->name, buffer->span.allocation->name,
                               first->device, buffer->device);
        if (!first) first = buffer;
    }
    return first ? (DeviceObject *)Py_NewRef((PyObject *)first->device)
                 : module_device(kernel->module);
}

static bool refuse_count(const Entry *entry, size_t given) {
    size_t wanted = entry->parameters.count;
    PyObject *signature = kernel_signature(entry);
    if (signature)
        PyErr_Format(PyExc_TypeError, "%U takes %zu argument%s, and was given %zu", signature,
                     wanted, wanted == 1 ? "" : "s", given);
    Py_XDECREF(signature);
    return false;
}

static void *zeroed(void *room, size_t room_bytes, size_t bytes) {
    return bytes > room_bytes ? calloc(bytes, 1) : memset(room, 0, bytes);
}

bool arguments_convert(Arguments *arguments, KernelObject *kernel, PyObject *values) {
    const Entry *entry = kernel->entry;
    size_t count = entry->parameters.count, bytes = entry->function->parameter_bytes;
    arguments->device = NULL;
    arguments->wrapped = NULL;
    arguments->must_wait = false;
    arguments->bytes = NULL;
    arguments->buffers = NULL;
    if ((size_t)PyTuple_Size(values) != count)
        return refuse_count(entry, (size_t)PyTuple_Size(values));
    if (bytes > CUDA_MAX_ARGUMENT_BYTES)
        return raise_named("UsageError", "%s has %zu bytes of parameters, and CUDA's limit is %d",
                           entry->symbol.name, bytes, CUDA_MAX_ARGUMENT_BYTES);
    arguments->bytes = zeroed(arguments->inline_bytes, sizeof arguments->inline_bytes, bytes);
    arguments->buffers = zeroed(arguments->inline_buffers, sizeof arguments->inline_buffers,
                                count * sizeof(LaunchBuffer));
    if (!arguments->bytes || !arguments->buffers) return PyErr_NoMemory();
    if (!(arguments->device = choose_device(kernel, values, count))) return false;
    for (size_t i = 0; i < count; i++) {
        const Parameter *parameter = &entry->parameters.items[i];
        Slot slot = {arguments, entry, i, parameter, arguments->bytes + parameter->ptx->offset};
        if (!put(&slot, PyTuple_GetItem(values, (Py_ssize_t)i))) return false;
    }
    return true;
}

void arguments_free(Arguments *arguments) {
    if (arguments->bytes != arguments->inline_bytes) free(arguments->bytes);
    if (arguments->buffers != arguments->inline_buffers) free(arguments->buffers);
    Py_XDECREF(arguments->wrapped);
    Py_XDECREF((PyObject *)arguments->device);
}
