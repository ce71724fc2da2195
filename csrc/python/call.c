/* Calling the core: the caller's line, the device's lock, signals, and what a call leaves behind.
 *
 * While a call holds the lock, its thread runs Python only to handle a signal or to show progress.
 * Nothing waits for the lock with the GIL, and a dying Buffer never waits for it at all.
 */
#include "python/module.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum { POLL_NANOSECONDS = 50 * MILLISECOND };

static unsigned forks;

static void count_fork(void) {
    forks++;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned call_fork_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return forks;
}

bool call_is_forked(const DeviceObject *device) {
    return device->forks != forks;
}

/* A child has its own copy of a CPU device, which is whole unless it was in use at the fork. */
static bool survive_fork(DeviceObject *device) {
    if (device->core->info.is_gpu || pthread_mutex_trylock(&device->lock))
        return raise_named("UsageError",
                           "this %s device cannot be used after fork: start the process with "
                           "\"spawn\", or use pycumem.isolated",
                           device->core->name);
    pthread_mutex_unlock(&device->lock);
    device->forks = forks;
    return true;
}

const char *call_intern_file(DeviceObject *device, const char *name) {
    const char *kept = map_intern(&device->files, &device->file_names, name);
    return kept ? kept : (const char *)PyErr_NoMemory();
}

static bool learn_file(DeviceObject *device, PyObject *code) {
    PyObject *label =
        helper("_calls", "file_label", "(N)", PyObject_GetAttrString(code, "co_filename"));
    const char *file = label ? call_intern_file(device, PyBytes_AsString(label)) : NULL;
    Py_XDECREF(label);
    if (!file) return false;
    PyObject *last = device->last_code;
    device->last_code = Py_NewRef(code);
    device->last_instruction = LONG_MIN;
    device->last_site.file = file;
    Py_XDECREF(last);
    return true;
}

/* Python finds a line by scanning its code from the top, so a loop's is remembered. */
static bool learn_line(DeviceObject *device, PyFrameObject *frame) {
    PyObject *position = PyObject_GetAttr((PyObject *)frame, device->state->f_lasti);
    if (!position) return false;
    long instruction = PyLong_AsLong(position);
    Py_DECREF(position);
    if (instruction != device->last_instruction)
        device->last_site.line = (uint32_t)PyFrame_GetLineNumber(frame);
    device->last_instruction = instruction;
    return true;
}

static bool find_site(DeviceObject *device, Site *site) {
    PyFrameObject *frame = PyEval_GetFrame();
    *site = (Site){0};
    if (!frame) return true;
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    bool known =
        (code == device->last_code || learn_file(device, code)) && learn_line(device, frame);
    if (known) *site = device->last_site;
    Py_DECREF(code);
    return known;
}

static void enter_python(Call *call) {
    PyEval_RestoreThread(call->thread);
    call->owner->interrupted = call->thread;
}

static void leave_python(Call *call) {
    call->owner->interrupted = NULL;
    call->thread = PyEval_SaveThread();
}

/* True if a signal's handler has raised. Only the main thread runs them. */
static bool signalled(Call *call) {
    if (syscall(SYS_gettid) != getpid()) return false;
    enter_python(call);
    bool raised = PyErr_Occurred() || PyErr_CheckSignals();
    leave_python(call);
    return raised;
}

/* A signal's handler may raise in here. Its exception stays set, and the next poll finds it. The
 * bar stays until the call ends, where a failure can be raised. */
void call_show_progress(void *device, const ProgressNews *news) {
    Call *call = ((DeviceObject *)device)->call;
    if (!call || !news) return;
    enter_python(call);
    if (!PyErr_Occurred()) {
        call->shows_progress = true;
        Py_XDECREF(helper("_progress", "show_launch", "(NiKKd)",
                          string_from_core(news->kernel, strlen(news->kernel)), news->is_replay,
                          (unsigned long long)news->done, (unsigned long long)news->blocks,
                          news->seconds));
    }
    leave_python(call);
}

bool call_interrupted(void *device) {
    DeviceObject *self = device;
    return self->closed || (self->call && signalled(self->call));
}

static bool wait_for_lock(Call *call) {
    if (!pthread_mutex_trylock(&call->owner->lock)) return true;
    do {
        struct timespec deadline = clock_deadline(POLL_NANOSECONDS);
        if (!pthread_mutex_timedlock(&call->owner->lock, &deadline)) return true;
    } while (!signalled(call));
    return false;
}

/* A closed device stays half open for the sake of DLPack's borrowers, until the last has gone. */
static void discard(Device *core, Allocation *allocation, Site site) {
    Error ignored;
    if (core->closed)
        device_close(core, site);
    else if (!allocation->freed && !allocation_is_variable(allocation))
        memory_discard(core, allocation, site, &ignored);
    allocation_release(allocation);
}

static void release_orphans(Orphan *orphan) {
    for (Orphan *next; orphan; orphan = next) {
        next = orphan->next;
        Py_XDECREF(orphan->keep);
        free(orphan);
    }
}

static void return_orphans(Call *call) {
    Orphan **end = &call->owner->orphans;
    while (*end) end = &(*end)->next;
    *end = call->orphans;
}

bool call_begin(Call *call, DeviceObject *device) {
    if (call_is_forked(device) && !survive_fork(device)) return false;
    if (device->interrupted == PyThreadState_Get())
        return raise_named("UsageError", "a signal handler cannot use the device it interrupted");
    if (!find_site(device, &call->site)) return false;
    call->owner = device;
    call->core = device->core;
    call->error.kind = ERROR_NONE;
    call->error.status = STATUS_SUCCESS;
    call->error.sticky = false;
    call->shows_progress = false;
    call->orphans = device->orphans;
    device->orphans = NULL;
    call->thread = PyEval_SaveThread();
    if (!wait_for_lock(call)) {
        PyEval_RestoreThread(call->thread);
        return_orphans(call);
        return false;
    }
    device->call = call;
    for (Orphan *orphan = call->orphans; orphan; orphan = orphan->next)
        discard(call->core, orphan->allocation, (Site){0});
    return true;
}

static bool is_empty(const Text *text) {
    return !text->length && !text->failed;
}

static Text take(Text *text) {
    Text taken = *text;
    *text = (Text){0};
    return taken;
}

/* A notebook shows the innermost frame even if it is hidden, and that should be the user's. */
static void drop_our_frames(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (value) PyException_SetTraceback(value, Py_None);
    Py_XDECREF(traceback);
    PyErr_Restore(type, value, NULL);
}

/* What a call has left on the device for its caller. */
typedef struct {
    Text output, findings, gaps;
} News;

static bool has_news(const Device *core) {
    return !is_empty(&core->output) || !is_empty(&core->findings.json) ||
           !is_empty(&core->gaps.json);
}

#define AS_BYTES(text) text_string(text), (Py_ssize_t)(text)->length

/* A failed call raises its own error, so its findings are not raised as well. */
static bool report(const Call *call, bool succeeded, const News *news) {
    bool is_cause = !succeeded && call->error.kind == ERROR_FINDING;
    const char *mode = is_cause ? "raise" : call->owner->on_finding;
    if (!succeeded && !is_cause && !strcmp(mode, "raise")) mode = "collect";
    if (news->output.failed || news->findings.failed || news->gaps.failed) return PyErr_NoMemory();
    PyObject *result =
        helper("_calls", "report", "(y#y#y#OsN)", AS_BYTES(&news->output),
               AS_BYTES(&news->findings), AS_BYTES(&news->gaps), call->owner->findings, mode,
               string_from_core(call->error.message, is_cause ? strlen(call->error.message) : 0));
    if (!result) drop_our_frames();
    Py_XDECREF(result);
    return result;
}

/* The same, keeping an exception that a signal's handler has raised. */
static bool report_aside(const Call *call, bool succeeded, const News *news) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool reported = report(call, succeeded, news);
    if (type) PyErr_Restore(type, value, traceback);
    return reported && !type;
}

bool call_end(Call *call, bool succeeded) {
    Device *core = call->core;
    News news = {0};
    bool quiet = !has_news(core);
    if (!quiet)
        news = (News){take(&core->output), take(&core->findings.json), take(&core->gaps.json)};
    call->owner->call = NULL;
    pthread_mutex_unlock(&call->owner->lock);
    PyEval_RestoreThread(call->thread);
    release_orphans(call->orphans);
    bool is_clear = !call->shows_progress || helper_aside("_progress", "hide");
    if (quiet && succeeded) return is_clear;
    bool reported = (quiet || report_aside(call, succeeded, &news)) && is_clear;
    text_free(&news.output);
    text_free(&news.findings);
    text_free(&news.gaps);
    if (reported && !succeeded) raise_error(&call->error);
    return reported && succeeded;
}

/* With no memory for the note, the device's memory stays until it closes and the rest for ever. */
static void leave_orphan(DeviceObject *device, Allocation *allocation, PyObject *keep) {
    Orphan *orphan = malloc(sizeof *orphan);
    if (!orphan) return;
    *orphan = (Orphan){allocation, keep, device->orphans};
    device->orphans = orphan;
}

/* The line is a courtesy, which neither replaces an exception in flight nor raises another. */
static Site site_of_discard(DeviceObject *device) {
    PyObject *type, *value, *traceback;
    Site site = {0};
    PyErr_Fetch(&type, &value, &traceback);
    if (Py_IsInitialized()) find_site(device, &site);
    PyErr_Restore(type, value, traceback);
    return site;
}

void call_discard(DeviceObject *device, Allocation *allocation, PyObject *keep) {
    Site site = allocation->freed ? (Site){0} : site_of_discard(device);
    if (call_is_forked(device) || pthread_mutex_trylock(&device->lock)) {
        leave_orphan(device, allocation, keep);
        return;
    }
    PyThreadState *thread = PyEval_SaveThread();
    discard(device->core, allocation, site);
    pthread_mutex_unlock(&device->lock);
    PyEval_RestoreThread(thread);
    Py_XDECREF(keep);
}

void call_release_orphans(DeviceObject *device) {
    Orphan *orphans = device->orphans;
    device->orphans = NULL;
    for (Orphan *orphan = orphans; orphan; orphan = orphan->next)
        allocation_release(orphan->allocation);
    release_orphans(orphans);
}
