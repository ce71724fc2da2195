/* Says where the program was when it crashed or was stopped, then lets the signal end it. */
#include "cudart/signals.h"

#include <execinfo.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "cudart/channel.h"
#include "cudart/position.h"
#include "cudart/runtime/lifecycle.h"

enum { MAX_FRAMES = 64, HANDLER_STACK_BYTES = 256 << 10, LAST_WORDS_SECONDS = 2 };

static App *watched;
static atomic_int awaited_signal;

static bool is_in_library(uintptr_t instruction) {
    return !lines_module(&watched->lines, instruction);
}

/* The heap may be the thing that broke, so the record is built on the stack. Each frame is the
 * address of a byte in its instruction. */
static void record_signal(int number, const siginfo_t *info, Position position) {
    char record[4096];
    const char *call = watched->call, *kernel = watched->kernel;
    int length = snprintf(record, sizeof record,
                          "{\"section\": \"signal\", \"number\": %d, \"call\": \"%s\", "
                          "\"kernel\": \"%.1000s\", \"address\": %" PRIuPTR ", \"stack\": %" PRIuPTR
                          ", \"frames\": [",
                          number, call ? call : "", kernel ? kernel : "",
                          info->si_code > 0 ? (uintptr_t)info->si_addr : 0, position.stack);
    void *frames[MAX_FRAMES];
    size_t callers = call ? watched->callers.count : 0;
    int depth = callers ? (int)callers : backtrace(frames, MAX_FRAMES);
    for (int i = 0; i < depth; i++) {
        uintptr_t frame =
            callers ? watched->callers.items[i]->return_address : (uintptr_t)frames[i];
        length += snprintf(record + length, sizeof record - (size_t)length, "%s%" PRIuPTR,
                           i ? ", " : "", frame - (frame != position.instruction));
    }
    length += snprintf(record + length, sizeof record - (size_t)length, "]}\n");
    channel_send_urgently(record, (size_t)length);
}

/* What the program has printed would otherwise be lost whenever its stdout is not a terminal. */
static void die_of(int number) {
    fflush(stdout);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

/* All but the record itself may need a lock that the program holds, hence the alarm. */
void signals_crash(int number, siginfo_t *info, void *context) {
    Position position = position_of(context);
    if (!watched) {
        die_of(number);
        return;
    }
    signal(SIGALRM, SIG_DFL);
    alarm(LAST_WORDS_SECONDS);
    record_signal(number, info, position);
    if ((number == SIGSEGV || number == SIGBUS) && info->si_code > 0 && !watched->call &&
        watched->device) {
        app_explain_fault(watched, (uintptr_t)info->si_addr, is_in_library(position.instruction));
        channel_send_urgently(watched->records.data, watched->records.length);
    }
    die_of(number);
}

/* The CPU device can leave a kernel, and then reports what it had found. */
static void on_stop(int number, siginfo_t *info, void *context) {
    if (!watched->kernel || watched->device->info.is_gpu)
        signals_crash(number, info, context);
    else if (!atomic_exchange(&awaited_signal, number))
        record_signal(number, info, position_of(context));
}

bool signals_interrupted(void *context) {
    (void)context;
    return awaited_signal;
}

void signals_obey(void) {
    if (awaited_signal) die_of(awaited_signal);
}

void signals_install(App *app) {
    static const int crashes[] = {SIGBUS, SIGFPE, SIGILL, SIGABRT};
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGXCPU};
    static char room[HANDLER_STACK_BYTES]; /* the program's stack may be what ran out */
    void *frame;
    watched = app;
    backtrace(&frame, 1); /* loads the unwinder, which a handler could not */
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);

    struct sigaction action = {.sa_sigaction = signals_crash,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) sigaction(crashes[i], &action, NULL);
    action.sa_sigaction = on_stop;
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct sigaction before;
        if (!sigaction(stops[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(stops[i], &action, NULL);
    }
}
