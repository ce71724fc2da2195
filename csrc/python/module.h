/* The extension's types, and what its files share. Each of them includes this first. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#include "python/stable_abi.h"

#include <pthread.h>

#include "code/library.h"
#include "core/launch.h"
#include "core/lifetime.h"
#include "core/memory.h"

typedef struct DeviceObject DeviceObject;
typedef struct BufferObject BufferObject;

enum { TYPE_DEVICE, TYPE_BUFFER, TYPE_MODULE, TYPE_KERNEL, TYPE_LAUNCH, TYPE_COUNT };

typedef struct {
    PyTypeObject *types[TYPE_COUNT];
    Library *catalog;            /* parsed on first use */
    DeviceObject *newest_device; /* borrowed; the rest follow through `older` */
    PyObject *f_lasti;           /* that name, interned */
    PyObject *default_device;    /* opened for a kernel that had none */
} State;

/* Memory whose Buffer has died while its device was busy. The next call frees it. */
typedef struct Orphan {
    Allocation *allocation;
    PyObject *keep; /* what holds a foreign array's memory until then */
    struct Orphan *next;
} Orphan;

/* `lock` guards `core` and `call`, and the GIL guards the rest. */
struct DeviceObject {
    PyObject_HEAD
    PyObject *extension, *weak_references;
    State *state;
    DeviceObject *older;

    Device *core;
    pthread_mutex_t lock;
    struct Call *call;          /* the one that holds the lock */
    PyThreadState *interrupted; /* the thread that is handling a signal inside a call */
    _Atomic bool closed;        /* set first, to stop a launch in another thread */
    unsigned forks;             /* how many this process had come through when the device opened */
    double timeout;
    bool is_scheduled;
    uint64_t schedule;
    uint32_t threads;

    PyObject *findings, *gaps;
    const char *on_finding;
    BufferObject *newest_buffer; /* borrowed: the owners, through `older` */
    Orphan *orphans;

    Arena file_names; /* for Sites, which outlive the code that they name */
    Map files;
    PyObject *last_code; /* with `last_instruction`, the place that `last_site` describes */
    long last_instruction;
    Site last_site;
};

enum { KIND_BFLOAT = 'E' }; /* as `_dtypes.BFLOAT_KIND` */

/* What `_arrays.Layout` says. Its pointers are borrowed from that tuple. */
typedef struct {
    PyObject *shape, *dtype;
    size_t nbytes;
    int kind; /* NumPy's letter, or KIND_BFLOAT */
    Element element;
} Layout;

/* An owner holds a reference to its allocation; a view holds its owner. */
struct BufferObject {
    PyObject_HEAD
    PyObject *weak_references;
    DeviceObject *device;
    BufferObject *owner;
    BufferObject *older, *newer;
    PyObject *keep; /* a foreign array, or the module of a variable */

    PyObject *description; /* the tuple behind `layout` */
    Layout layout;
    Span span;
    Address pointer; /* of the first element: the span's start unless a stride is negative */
    bool strided, read_only;
    bool unordered; /* foreign, and its owner's later work would not wait for ours */
};

typedef struct {
    PyObject_HEAD
    PyObject *extension;
    State *state;
    DeviceObject *maker; /* NULL for a module of %%cumem */
    Library *library;
    PyObject *warnings; /* the set of the compiler's that have been shown; NULL before the first */
} ModuleObject;

typedef struct {
    PyObject_HEAD
    ModuleObject *module;
    const Entry *entry;
} KernelObject;

typedef struct {
    PyObject_HEAD
    KernelObject *kernel;
    LaunchShape shape;
} LaunchObject;

extern PyType_Spec device_spec, buffer_spec, module_spec, kernel_spec, launch_spec;

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define WITH_KEYWORDS (METH_VARARGS | METH_KEYWORDS)
#define CLOSED_TYPE                                                                                \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC |                          \
     Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* object.c */
void *object_new(State *state, int type); /* zeroed */
void object_free(void *object);
PyObject *object_refuse_pickling(PyObject *self, PyObject *unused);
PyObject *object_draw(PyObject *self, PyObject *unused);
PyObject *string_from_core(const char *start, size_t length); /* need not be valid UTF-8 */

/* Calls pycumem.<module>.<function>. `format` builds the tuple of arguments, as Py_BuildValue. */
PyObject *helper(const char *module, const char *function, const char *format, ...);
/* The same with no arguments, keeping an exception in flight. False if one is set afterwards. */
bool helper_aside(const char *module, const char *function);

/* errors.c. These return NULL. `name` is a class in errors.py, and `format` is Python's. */
void *raise_error(const Error *error);
void *raise_compile_error(const Error *error, const Text *log, const char *source);
void *raise_named(const char *name, const char *format, ...);
void *raise_wrong_type(const char *wanted, PyObject *value);

/* call.c: one call into the core, made with the device's lock and without the GIL.
 *
 *     Call call;
 *     if (!CALL(&call, device, core_function(call.core, ..., &call.error))) return NULL;
 */
typedef struct Call {
    DeviceObject *owner;
    Device *core;
    Site site;
    Error error;
    PyThreadState *thread;
    Orphan *orphans;
    bool shows_progress;
} Call;

bool call_begin(Call *call, DeviceObject *device);
/* Prints what kernels printed, delivers findings, and raises the error unless `succeeded`. */
bool call_end(Call *call, bool succeeded);
const char *call_intern_file(DeviceObject *device, const char *name); /* for a Site */
bool call_interrupted(void *device);                                  /* for the core to poll */
void call_show_progress(void *device, const ProgressNews *news);      /* a ProgressListener */
/* Frees an allocation that has lost its Buffer, now or at the next call. Takes both references. */
void call_discard(DeviceObject *device, Allocation *allocation, PyObject *keep);
void call_release_orphans(DeviceObject *device); /* once its core is gone */
bool call_is_forked(const DeviceObject *device);
unsigned call_fork_count(void);

#define CALL(call, device, action) (call_begin(call, device) && call_end(call, (action)))

/* allocate.c: Device's methods that make Buffers. */
PyObject *device_malloc(DeviceObject *self, PyObject *args, PyObject *keywords);
PyObject *device_empty(DeviceObject *self, PyObject *args, PyObject *keywords);
PyObject *device_zeros(DeviceObject *self, PyObject *args, PyObject *keywords);
PyObject *device_wrap(DeviceObject *self, PyObject *args, PyObject *keywords);
BufferObject *buffer_wrap(DeviceObject *device, PyObject *array, const char *name);
BufferObject *buffer_of_variable(DeviceObject *device, ModuleObject *module,
                                 const LibraryItem *item);
/* These read `_arrays.Layout`, and then a foreign array's strides in bytes or None. */
bool layout_read(PyObject *description, Layout *layout);
bool layout_read_strides(PyObject *strides, Layout *layout);
int is_device_array(PyObject *value); /* -1 on an error */

/* A new Buffer has no memory until it adopts some. These take the reference to the description,
 * which may be NULL with an exception, or to the allocation. */
BufferObject *buffer_new(DeviceObject *device, PyObject *description);
BufferObject *buffer_allocate(DeviceObject *device, PyObject *description, const char *name);
static inline bool is_buffer(const State *state, PyObject *value) {
    return Py_TYPE(value) == state->types[TYPE_BUFFER];
}
bool buffer_require_contiguous(const BufferObject *self);

/* transfer.c: the methods that move bytes. */
PyObject *device_array(DeviceObject *self, PyObject *args, PyObject *keywords);
PyObject *buffer_memset(BufferObject *self, PyObject *args, PyObject *keywords);
PyObject *buffer_fill(BufferObject *self, PyObject *args, PyObject *keywords);
PyObject *buffer_copy_from(BufferObject *self, PyObject *args, PyObject *keywords);
PyObject *buffer_copy_to(BufferObject *self, PyObject *args, PyObject *keywords);
PyObject *buffer_to_numpy(BufferObject *self, PyObject *unused);
PyObject *buffer_peek(BufferObject *self, PyObject *unused);
PyObject *buffer_written(BufferObject *self, PyObject *unused);
PyObject *buffer_forget(BufferObject *self, PyObject *unused);

/* exchange.c: DLPack and the CUDA Array Interface. */
PyObject *buffer_cuda_interface(BufferObject *self, void *unused);
PyObject *buffer_dlpack(BufferObject *self, PyObject *args, PyObject *keywords);
PyObject *buffer_dlpack_device(BufferObject *self, PyObject *unused);
PyObject *read_dlpack(PyObject *extension, PyObject *capsule);

/* library.c. `maker` may be NULL for a compiled module. */
ModuleObject *module_new(PyObject *extension, DeviceObject *maker, Library *library); /* takes it */
PyObject *module_compile(PyObject *extension, DeviceObject *maker, PyObject *args,
                         PyObject *keywords);
PyObject *device_load_ptx(DeviceObject *self, PyObject *args, PyObject *keywords);
PyObject *device_kernels(DeviceObject *self, void *unused);
DeviceObject *module_device(ModuleObject *self); /* a new reference */

/* kernel.c */
PyObject *kernel_new(ModuleObject *module, const Entry *entry);
PyObject *kernel_signature(const Entry *entry);

/* arguments.c: Python values, converted to a kernel's own parameter types. */
enum { INLINE_ARGUMENT_BYTES = 256, INLINE_PARAMETERS = 16 };
typedef struct {
    DeviceObject *device;
    uint8_t *bytes;
    LaunchBuffer *buffers;
    bool must_wait;    /* for the sake of an unordered buffer */
    PyObject *wrapped; /* NULL, or a list of the Buffers made for foreign arrays */
    uint8_t inline_bytes[INLINE_ARGUMENT_BYTES];
    LaunchBuffer inline_buffers[INLINE_PARAMETERS];
} Arguments;

/* Free the result whether or not this succeeds. */
bool arguments_convert(Arguments *arguments, KernelObject *kernel, PyObject *values);
void arguments_free(Arguments *arguments);

/* invoke.c: converts `values` and calls `action` as a Call. Returns a new reference to the device
 * that it ran on. */
typedef bool LaunchAction(Launch *launch, void *context, Call *call);
DeviceObject *launch_invoke(LaunchObject *self, PyObject *values, LaunchAction *action,
                            void *context);

/* guest.c: for the adapters of other libraries. */
PyObject *device_guest_load(DeviceObject *self, PyObject *args);
PyObject *device_guest_blank(DeviceObject *self, PyObject *args);
PyObject *device_guest_unblank(DeviceObject *self, PyObject *args);
PyObject *device_guest_download(DeviceObject *self, PyObject *args);
PyObject *device_guest_is_captured(DeviceObject *self, PyObject *args);
PyObject *launch_as_guest(LaunchObject *self, PyObject *args);

/* inside.c */
PyObject *launch_trace(LaunchObject *self, PyObject *values);
PyObject *launch_profile(LaunchObject *self, PyObject *values);
PyObject *launch_record(LaunchObject *self, PyObject *values, PyObject *keywords);
PyObject *trace_lineage(PyObject *extension, PyObject *args);
PyObject *device_take_profiles(DeviceObject *self, PyObject *unused);

#endif
