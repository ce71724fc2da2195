/* The App's life in a process: its start, its lock, forks and the exit. `pycumem run` sets the
 * variables that are read here, and pycumem/run/family.py follows the processes. */
#include "cudart/process.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cudart/channel.h"
#include "cudart/exit_order.h"
#include "cudart/runtime/lifecycle.h"
#include "cudart/sanitizer.h"
#include "cudart/signals.h"

enum { EXIT_STOPPED = 2 };

App process_app;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static bool is_first_process;       /* the one that `run` started */
static _Atomic RuntimeCode refusal; /* what all calls return after the exit or a fork; or 0 */
static _Thread_local RuntimeCode last_error;

/* Sends a section that is only its name, without touching the App. */
static void announce(const char *section) {
    char record[64];
    channel_send(record,
                 (size_t)snprintf(record, sizeof record, "{\"section\": \"%s\"}\n", section));
}

/* Passes on what the App has gathered, and ends the process if a signal or the App asks. */
static void flush_and_obey(void) {
    if (APP->printed.length) fwrite(APP->printed.data, 1, APP->printed.length, stdout);
    channel_send(APP->records.data, APP->records.length);
    text_truncate(&APP->printed, 0);
    text_truncate(&APP->records, 0);
    signals_obey();
    if (!APP->stopped) return;
    fflush(NULL);
    _exit(EXIT_STOPPED);
}

/* Registered before any of the program's own handlers and destructors, so it runs after them.
 * If a signal handler of the program's exits in the middle of a call, the App is left as it is. */
static void finish(void) {
    exit_order_finalize_modules();
    if (refusal || pthread_mutex_lock(&lock) == EDEADLK) return;
    if (APP->device || is_first_process) app_finish(APP);
    flush_and_obey();
    refusal = CODE_UNLOADING;
    app_free(APP);
    exit_order_run_held();
    pthread_mutex_unlock(&lock);
}

static void before_fork(void) {
    announce("fork");
}

/* As with NVIDIA's runtime, a child can use CUDA only if its parent has not yet done so. */
static void after_fork_in_child(void) {
    is_first_process = false;
    if (APP->device || pthread_mutex_trylock(&lock))
        refusal = CODE_NOT_INITIALIZED;
    else
        pthread_mutex_unlock(&lock);
    announce("born");
}

/* `run` draws the bar, and has taken it away before the program goes on and prints. */
static void send_progress(void *context, const ProgressNews *news) {
    static const char end[] = "{\"section\": \"progress\"}\n";
    (void)context;
    if (!news) {
        channel_send_and_wait(end, strlen(end));
        return;
    }
    Text record = {0};
    text_add(&record, "{\"section\": \"progress\", \"launch\": [");
    text_json(&record, news->kernel);
    text_format(&record, ", %d, %" PRIu64 ", %" PRIu64 ", %" PRIu64 "]}\n", news->is_replay,
                news->done, news->blocks, (uint64_t)news->seconds);
    if (!record.failed) channel_send(record.data, record.length);
    text_free(&record);
}

/* `run` has checked the values. A mode that is not known leaves the default. */
static DeviceOptions device_options(void) {
    const char *races = getenv("PYCUMEM_RUN_RACES"), *schedule = getenv("PYCUMEM_RUN_SCHEDULE");
    const char *threads = getenv("PYCUMEM_RUN_THREADS");
    DeviceOptions options = {.check = !getenv("PYCUMEM_RUN_UNCHECKED"),
                             .strict = getenv("PYCUMEM_RUN_STRICT") != NULL,
                             .is_profiled = getenv("PYCUMEM_RUN_PROFILE") != NULL,
                             .is_scheduled = schedule != NULL,
                             .schedule = schedule ? strtoull(schedule, NULL, 10) : 0,
                             .threads = threads ? (uint32_t)strtoul(threads, NULL, 10) : 0,
                             .interrupted = signals_interrupted,
                             .on_progress = getenv("PYCUMEM_RUN_PROGRESS") ? send_progress : NULL};
    RaceMode mode;
    Error ignored;
    if (races && device_parse_races(races, &mode, &ignored)) options.races = mode;
    return options;
}

/* `run` needs to know where the user's code lies, to name the lines of a crash. */
static void locate_modules(void) {
    if (!lines_locate(&APP->lines)) return;
    VEC_EACH(module, &APP->lines.modules) {
        text_add(&APP->records, "{\"section\": \"module\", \"path\": ");
        text_json(&APP->records, module->path);
        text_format(&APP->records,
                    ", \"bias\": %" PRIuPTR ", \"start\": %" PRIuPTR ", \"end\": %" PRIuPTR "}\n",
                    module->bias, module->start, module->end);
    }
}

static void start(void) {
    const char *parent = getenv("PYCUMEM_RUN_PARENT"), *lines = getenv("PYCUMEM_RUN_LINES");
    channel_open(getenv("PYCUMEM_RUN_RECORDS"));
    is_first_process = parent && strtol(parent, NULL, 10) == getppid();
    if (is_first_process) prctl(PR_SET_PDEATHSIG, SIGKILL);
    AppOptions options = {.device = device_options(),
                          .lines_path = lines ? lines : "$PYCUMEM_RUN_LINES",
                          .keep_history = getenv("PYCUMEM_RUN_HISTORY") != NULL,
                          .tells_uses = getenv("PYCUMEM_RUN_USES") != NULL};
    announce("start");
    app_open(APP, &options);
    locate_modules();
    flush_and_obey();
    signals_install(APP);
    sanitizer_listen();
    pthread_atfork(before_fork, NULL, after_fork_in_child);
    atexit(finish);
}

static bool take_lock(void) {
    pthread_once(&once, start);
    if (refusal || pthread_mutex_lock(&lock) == EDEADLK) return false;
    if (!refusal) return true;
    pthread_mutex_unlock(&lock);
    return false;
}

bool process_enter(const char *call, const Callers *callers) {
    if (!take_lock()) return false;
    Callers here = callers ? *callers : lines_callers(&APP->lines);
    bool is_first_call = !APP->device;
    exit_order_hold(is_first_call);
    bool has_begun = app_begin(APP, call, &here);
    exit_order_hold(false);
    if (!has_begun || is_first_call) flush_and_obey();
    return true;
}

bool process_enter_to_register(const char *call) {
    return take_lock() && app_begin(APP, call, NULL);
}

RuntimeCode process_leave(bool succeeded) {
    RuntimeCode code = app_end(APP, succeeded);
    flush_and_obey();
    pthread_mutex_unlock(&lock);
    if (code) last_error = code;
    return code;
}

/* A program or library that pycumem-nvcc compiled says so before any of its own code runs. `handle`
 * is what its exit handlers are registered under. */
EXPORT void pycumem_add_module(void *handle) {
    if (!take_lock()) return;
    exit_order_add_module(handle);
    locate_modules();
    flush_and_obey();
    pthread_mutex_unlock(&lock);
}

RuntimeCode process_refusal(void) {
    if (refusal == CODE_NOT_INITIALIZED && last_error != refusal) announce("refused");
    return last_error = refusal ? refusal : CODE_UNLOADING;
}

EXPORT RuntimeCode cudaPeekAtLastError(void) {
    return last_error;
}

EXPORT RuntimeCode cudaGetLastError(void) {
    RuntimeCode code = last_error;
    last_error = CODE_SUCCESS;
    return code;
}

EXPORT const char *cudaGetErrorName(RuntimeCode code) {
    return app_code_name(code);
}

EXPORT const char *cudaGetErrorString(RuntimeCode code) {
    return app_code_meaning(code);
}
