/* A host function follows the work before it in its stream, and so may use that work's bytes. */
#include "cudart/runtime/host_function.h"

#include <pthread.h>

static bool check(App *app, const void *work) {
    return ((const HostFunction *)work)->function ||
           app_fail(app, CODE_INVALID_VALUE, "its function is a null pointer");
}

static bool run(App *app, const void *work) {
    if (!check(app, work) || !device_synchronize(app->device, 0, &app->error)) return false;
    app->due = *(const HostFunction *)work;
    return true;
}

const TaskType host_function_type = {TASK_HOST, run, check, NULL};

HostFunction host_function_take(App *app) {
    HostFunction due = app->due;
    app->due = (HostFunction){0};
    if (!due.function) return due;
    RunningFunction running = {(uintptr_t)pthread_self(), .site = app->site};
    sequence_copy(&app->sequence, &running.clock, &app->last_queue->clock);
    running.party = (Party){.queue = app->last_queue->facts, .kind = PARTY_FUNCTION};
    if (VEC_PUSH(&app->functions, running)) {
        pending_guard(&app->pending, &running.clock, &app->guards);
    } else {
        VEC_FREE(&running.clock);
        app->records.failed = true;
    }
    return due;
}

/* A function can tell another thread that its stream has got so far. How cannot be seen, but a
 * program whose code has none of these words has no means to. */
static bool may_signal(const Lines *lines) {
    static const char words[] =
        "volatile atomic atomic_bool atomic_int atomic_flag atomic_ref _Atomic "
        "__sync_fetch_and_add "
        "__atomic_store_n mutex condition_variable promise latch counting_semaphore "
        "binary_semaphore thread jthread async pthread_create pthread_cond_signal "
        "pthread_cond_broadcast pthread_mutex_unlock pthread_barrier_wait sem_post pipe eventfd "
        "sleep usleep nanosleep sleep_for";
    VEC_EACH(source, &lines->sources) {
        SourceCursor cursor = {source->text, 1};
        for (SourceSlice token; (token = source_next_token(&cursor)).length;)
            if (source_is_among(token, words)) return true;
    }
    return !lines->sources.count;
}

static void count_as_wait(App *app, const RunningFunction *ended) {
    uint64_t before = app->pending.retired;
    sequence_join(&app->sequence, &app->sequence.host, &ended->clock);
    pending_retire(&app->pending, &app->sequence.host, &app->guards);
    if (app->pending.retired != before)
        gap_report(&app->device->gaps, NULL,
                   "The host function at line %u counted as a wait for the work before it, since "
                   "it may tell another thread. A missing wait for that work would go unseen.",
                   ended->site.line);
}

bool host_function_returned(App *app) {
    if (!app->signals) app->signals = may_signal(&app->lines) ? SIGNALS_MAYBE : SIGNALS_NEVER;
    for (size_t i = app->functions.count; i-- > 0;) {
        RunningFunction *running = &app->functions.items[i];
        if (running->thread != (uintptr_t)pthread_self()) continue;
        if (app->signals == SIGNALS_MAYBE) count_as_wait(app, running);
        VEC_FREE(&running->clock);
        VEC_REMOVE(&app->functions, i);
    }
    pending_guard(&app->pending, &app->sequence.host, &app->guards);
    return true;
}
