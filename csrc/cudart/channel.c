/* Writing records to the pipe. All that is called here is safe in a signal's handler. */
#include "cudart/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 1000, MAX_PAUSES = 500 };

static char pipe_path[PATH_MAX]; /* a copy, as a program may overwrite its environment */
static _Atomic bool is_cut_off;

void channel_open(const char *path) {
    if (path) snprintf(pipe_path, sizeof pipe_path, "%s", path);
}

/* It fails, and does not wait, if `run` has gone. */
static int open_pipe(void) {
    if (!*pipe_path) return fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    int descriptor = open(pipe_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor >= 0) fcntl(descriptor, F_SETFL, 0);
    return descriptor;
}

static bool write_all(int descriptor, const char *bytes, size_t length) {
    while (length) {
        ssize_t written = write(descriptor, bytes, length);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return false;
        bytes += written;
        length -= (size_t)written;
    }
    return true;
}

static void lock(int descriptor) {
    while (flock(descriptor, LOCK_EX) && errno == EINTR) continue;
}

/* The first line break ends whatever a process that was killed has left half written. */
static void send_message(const char *records, size_t length, bool waits) {
    if (!length || is_cut_off) return;
    int saved_errno = errno, descriptor = open_pipe();
    char sender[64];
    int sender_length =
        snprintf(sender, sizeof sender, "\n{\"section\": \"process\", \"id\": %d}\n", getpid());
    if (descriptor >= 0 && waits) lock(descriptor);
    if (!write_all(descriptor, sender, (size_t)sender_length) ||
        !write_all(descriptor, records, length))
        is_cut_off = true;
    if (descriptor >= 0) {
        flock(descriptor, LOCK_UN); /* a child that was forked meanwhile shares the lock */
        close(descriptor);
    }
    errno = saved_errno;
}

void channel_send(const char *records, size_t length) {
    send_message(records, length, true);
}

static void await_empty_pipe(void) {
    int descriptor = *pipe_path ? open_pipe() : -1, unread = 0;
    if (descriptor < 0) return;
    for (int pauses = 0; pauses < MAX_PAUSES && !ioctl(descriptor, FIONREAD, &unread) && unread;
         pauses++)
        usleep(PAUSE_MICROSECONDS);
    close(descriptor);
}

/* `run` acts on what it has read before it reads again. So once it has taken a later message, which
 * says nothing, it is done with these. */
void channel_send_and_wait(const char *records, size_t length) {
    int saved_errno = errno;
    channel_send(records, length);
    await_empty_pipe();
    channel_send("\n", 1);
    await_empty_pipe();
    errno = saved_errno;
}

void channel_send_urgently(const char *records, size_t length) {
    send_message(records, length, false);
}
