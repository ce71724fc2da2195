/* An access that only shares a page with pending bytes is let through by itself: the page is
 * opened, the processor's trap flag stops the thread after one instruction, and the page is closed.
 * Other processors have no such flag, and there the page is given up. */
#include "cudart/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "cpu/cpu.h"
#include "cudart/access_width.h"
#include "cudart/position.h"
#include "cudart/process.h"
#include "cudart/signals.h"

enum { MAX_FRAMES = 32 };
enum { MEMMOVE_BYTES = 1024, LIBRARY_BYTES = 2 << 20 }; /* roughly, of their code */

static _Atomic bool are_handled;
static uintptr_t library_memmove;
static _Thread_local uintptr_t faulting_instruction;
static _Thread_local bool is_stepping;

#ifdef __x86_64__
enum { TRAP_FLAG = 0x100, ERROR_IS_WRITE = 2 };

static greg_t *registers_of(void *context) {
    return ((ucontext_t *)context)->uc_mcontext.gregs;
}

static void set_stepping(void *context, bool steps) {
    greg_t *flags = &registers_of(context)[REG_EFL];
    *flags = steps ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    is_stepping = steps;
}

/* Not every kernel passes on the processor's word for the fault. */
static bool is_write(void *context, Span span) {
    greg_t word = registers_of(context)[REG_ERR];
    return word ? word & ERROR_IS_WRITE : guard_allows(span, false);
}
#else
static void set_stepping(void *context, bool steps) {
    (void)context;
    (void)steps;
}

/* A write to a closed page passes for a read at first, and then faults again. */
static bool is_write(void *context, Span span) {
    (void)context;
    return guard_allows(span, false);
}
#endif

HostFrames faults_frames(void) {
    static _Thread_local uintptr_t frames[MAX_FRAMES];
    int depth = backtrace((void **)frames, MAX_FRAMES);
    for (int i = 0; i < depth; i++) frames[i] -= frames[i] != faulting_instruction;
    return (HostFrames){frames, (size_t)depth};
}

/* The C library's functions on strings read past their ends, so only its memmove is believed. An
 * access that has run into a new page may have begun before it. */
static size_t width_at(Span span) {
    intptr_t distance = (intptr_t)(faulting_instruction - library_memmove);
    bool is_in_strings =
        (distance < 0 || distance > MEMMOVE_BYTES) && labs(distance) < LIBRARY_BYTES;
    bool may_have_begun =
        span.start % (size_t)getpagesize() == 0 && span.start != span.allocation->range.start;
    return is_in_strings || may_have_begun ? 1
                                           : access_width((const uint8_t *)faulting_instruction);
}

/* For the thread that is inside a call, and for the helpers of a launch that it makes. They work
 * under its lock, so they need another between them. */
static bool open_for_us(Span span, void *context) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool has_opened = host_access_by_us(APP, span, is_write(context, span));
    pthread_mutex_unlock(&lock);
    return has_opened;
}

/* Other threads open and close pages too, so a fault is not ours only if it comes again with no
 * change between. The access is no call of the program's: it has no name, and leaving closes no
 * page. */
static bool judge(Address address, void *context) {
    static _Thread_local uint64_t changes_at_last_try;
    bool is_outside = !cpu_is_helper_thread() && process_enter_to_register(NULL);
    Span span = {guard_find(&APP->guards, address, 1), address, 1};
    AccessVerdict verdict = ACCESS_NOT_OURS;
    if (span.allocation && is_outside)
        verdict =
            host_access_judge(APP, span, width_at(span), is_write(context, span), faults_frames);
    else if (span.allocation && open_for_us(span, context))
        verdict = ACCESS_ALLOWED;
    bool has_changed = changes_at_last_try != guard_changes();
    changes_at_last_try = guard_changes();
    if (is_outside) process_leave(true);
    if (verdict == ACCESS_ALLOWED_ONCE) set_stepping(context, true);
    return verdict != ACCESS_NOT_OURS || has_changed;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    Address address = (uintptr_t)info->si_addr;
    int saved_errno = errno;
    faulting_instruction = position_of(context).instruction;
    if (info->si_code != SEGV_ACCERR || !guard_find(&APP->guards, address, 1) ||
        !judge(address, context)) {
        are_handled = false;
        signals_crash(number, info, context);
    }
    errno = saved_errno;
}

static void on_trap(int number, siginfo_t *info, void *context) {
    (void)info;
    if (!is_stepping) {
        are_handled = false;
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    int saved_errno = errno;
    set_stepping(context, false);
    if (process_enter_to_register("a step")) process_leave(true);
    errno = saved_errno;
}

bool faults_are_handled(void) {
    return are_handled;
}

void faults_stop(const char *reason) {
    if (!process_enter_to_register(NULL)) return;
    host_access_stop(APP, reason);
    process_leave(true);
}

/* A debugger would stop at each fault. */
static bool is_traced(void) {
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    bool has_tracer = false;
    while (status && fgets(line, sizeof line, status))
        has_tracer |= !strncmp(line, "TracerPid:", 10) && strtol(line + 10, NULL, 10);
    if (status) fclose(status);
    return has_tracer;
}

static void after_fork_in_child(void) {
    if (APP->device) guard_turn_off(&APP->guards);
}

__attribute__((constructor)) static void install(void) {
    struct sigaction action = {.sa_sigaction = on_trap,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGTRAP, &action, NULL);
    action.sa_sigaction = on_fault;
    sigaction(SIGSEGV, &action, NULL);
    are_handled = true;
    library_memmove = (uintptr_t)dlsym(RTLD_NEXT, "memmove");
    pthread_atfork(NULL, NULL, after_fork_in_child);
    if (is_traced()) host_access_stop(APP, "the program runs under a debugger");
}
