/* The host's clocks. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND };

static inline int64_t clock_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

/* A deadline for pthread's timed waits. */
static inline struct timespec clock_deadline(int64_t nanoseconds) {
    int64_t then = clock_nanoseconds(CLOCK_REALTIME) + nanoseconds;
    return (struct timespec){then / SECOND, then % SECOND};
}

#endif
