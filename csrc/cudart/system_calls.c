/* Stands before the C library's calls that guarded pages would upset, and passes them on.
 *
 * A system call that is given a protected page fails with EFAULT, and raises no signal. So its
 * bytes are judged beforehand, as the host's own access would be, and stay open while it runs. And
 * the guards need their two signals: a program that takes either for itself goes unwatched.
 */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cudart/faults.h"
#include "cudart/process.h"

/* The C library's own function. */
#define USUAL(name)                                                                                \
    __extension__({                                                                                \
        static void *_Atomic usual;                                                                \
        if (!usual) usual = dlsym(RTLD_NEXT, #name);                                               \
        (__typeof__(name) *)usual;                                                                 \
    })

typedef struct {
    const struct iovec *items;
    size_t count;
} Pieces;

static Span guarded_part(const struct iovec *piece) {
    Address start = (uintptr_t)piece->iov_base;
    Allocation *allocation = guard_find(&APP->guards, start, piece->iov_len);
    if (!allocation) return (Span){0};
    size_t room = allocation->range.end > start ? allocation->range.end - start : 0;
    return (Span){allocation, start, piece->iov_len < room ? piece->iov_len : room};
}

static bool is_any_guarded(Pieces pieces) {
    if (!APP->guards.count || APP->guards.is_off) return false;
    VEC_EACH(piece, &pieces)
        if (guard_find(&APP->guards, (uintptr_t)piece->iov_base, piece->iov_len)) return true;
    return false;
}

/* Before a call, judges its bytes and holds their pages open; after it, lets them go. False if
 * there is nothing to undo. */
static bool hold(Pieces pieces, bool writes, bool holds) {
    if (!is_any_guarded(pieces)) return false;
    int saved_errno = errno;
    bool has_entered = process_enter_to_register(holds ? NULL : "a system call");
    for (size_t i = 0; has_entered && i < pieces.count; i++) {
        Span span = guarded_part(&pieces.items[i]);
        if (span.allocation && holds) host_access_judge_call(APP, span, writes, faults_frames);
        if (span.allocation) guard_hold(&APP->guards, span.allocation, holds);
    }
    if (has_entered) process_leave(true);
    errno = saved_errno;
    return has_entered;
}

#define BYTES(start, size) ((Pieces){&(struct iovec){(void *)(start), size}, 1})
#define VECTOR(items, count) ((Pieces){items, (count) > 0 ? (size_t)(count) : 0})
#define MESSAGE(header) VECTOR((header)->msg_iov, (header)->msg_iovlen)

enum { FROM, INTO }; /* the program's memory */

#define TRANSFER(Result, name, way, pieces, parameters, arguments)                                 \
    EXPORT Result name parameters {                                                                \
        Pieces used = pieces;                                                                      \
        bool is_held = hold(used, (way) == INTO, true);                                            \
        Result result = USUAL(name) arguments;                                                     \
        if (is_held) hold(used, (way) == INTO, false);                                             \
        return result;                                                                             \
    }

#undef fread_unlocked
#undef fwrite_unlocked

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the C library's
// clang-format off
TRANSFER(ssize_t, read, INTO, BYTES(p, n), (int file, void *p, size_t n), (file, p, n))
TRANSFER(ssize_t, write, FROM, BYTES(p, n), (int file, const void *p, size_t n), (file, p, n))
TRANSFER(ssize_t, pread64, INTO, BYTES(p, n),
         (int file, void *p, size_t n, off64_t at), (file, p, n, at))
TRANSFER(ssize_t, pwrite64, FROM, BYTES(p, n),
         (int file, const void *p, size_t n, off64_t at), (file, p, n, at))
TRANSFER(ssize_t, readv, INTO, VECTOR(v, n), (int file, const struct iovec *v, int n), (file, v, n))
TRANSFER(ssize_t, writev, FROM, VECTOR(v, n), (int file, const struct iovec *v, int n), (file, v, n))
TRANSFER(ssize_t, preadv64, INTO, VECTOR(v, n),
         (int file, const struct iovec *v, int n, off64_t at), (file, v, n, at))
TRANSFER(ssize_t, pwritev64, FROM, VECTOR(v, n),
         (int file, const struct iovec *v, int n, off64_t at), (file, v, n, at))
TRANSFER(ssize_t, recv, INTO, BYTES(p, n), (int file, void *p, size_t n, int how), (file, p, n, how))
TRANSFER(ssize_t, send, FROM, BYTES(p, n),
         (int file, const void *p, size_t n, int how), (file, p, n, how))
TRANSFER(ssize_t, recvfrom, INTO, BYTES(p, n),
         (int file, void *p, size_t n, int how, __SOCKADDR_ARG peer, socklen_t *size),
         (file, p, n, how, peer, size))
TRANSFER(ssize_t, sendto, FROM, BYTES(p, n),
         (int file, const void *p, size_t n, int how, __CONST_SOCKADDR_ARG peer, socklen_t size),
         (file, p, n, how, peer, size))
TRANSFER(ssize_t, recvmsg, INTO, MESSAGE(m), (int file, struct msghdr *m, int how), (file, m, how))
TRANSFER(ssize_t, sendmsg, FROM, MESSAGE(m),
         (int file, const struct msghdr *m, int how), (file, m, how))
TRANSFER(ssize_t, getrandom, INTO, BYTES(p, n), (void *p, size_t n, unsigned how), (p, n, how))

/* These hand a large buffer straight to the system. */
TRANSFER(size_t, fread, INTO, BYTES(p, size * n),
         (void *p, size_t size, size_t n, FILE *file), (p, size, n, file))
TRANSFER(size_t, fread_unlocked, INTO, BYTES(p, size * n),
         (void *p, size_t size, size_t n, FILE *file), (p, size, n, file))
TRANSFER(size_t, fwrite, FROM, BYTES(p, size * n),
         (const void *p, size_t size, size_t n, FILE *file), (p, size, n, file))
TRANSFER(size_t, fwrite_unlocked, FROM, BYTES(p, size * n),
         (const void *p, size_t size, size_t n, FILE *file), (p, size, n, file))
// clang-format on
// NOLINTEND(bugprone-reserved-identifier)

ALIAS(pread, pread64);
ALIAS(pwrite, pwrite64);
ALIAS(preadv, preadv64);
ALIAS(pwritev, pwritev64);

static void note_handler(int number) {
    if (faults_are_handled() && (number == SIGSEGV || number == SIGTRAP))
        faults_stop("the program handles SIGSEGV or SIGTRAP itself");
}

/* A fault while its signal is blocked would kill the process. */
static const sigset_t *without_ours(const sigset_t *given, sigset_t *copy) {
    if (!given || !faults_are_handled()) return given;
    *copy = *given;
    sigdelset(copy, SIGSEGV);
    sigdelset(copy, SIGTRAP);
    return copy;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
    if (!action) return USUAL(sigaction)(number, NULL, before);
    struct sigaction own = *action;
    without_ours(&action->sa_mask, &own.sa_mask);
    note_handler(number);
    return USUAL(sigaction)(number, &own, before);
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    note_handler(number);
    return USUAL(signal)(number, handler);
}

EXPORT int sigprocmask(int how, const sigset_t *mask, sigset_t *before) {
    sigset_t own;
    return USUAL(sigprocmask)(how, without_ours(mask, &own), before);
}

EXPORT int pthread_sigmask(int how, const sigset_t *mask, sigset_t *before) {
    sigset_t own;
    return USUAL(pthread_sigmask)(how, without_ours(mask, &own), before);
}
