/* What becomes of the host's access to a page that guard.h protects. */
#ifndef CUDART_RUNTIME_HOST_ACCESS_H
#define CUDART_RUNTIME_HOST_ACCESS_H

#include "cudart/runtime/app.h"

/* Where the host is, innermost first: each is the address of a byte in an instruction. */
typedef struct {
    const uintptr_t *items;
    size_t count;
} HostFrames;

/* Begins to watch a new allocation, if the host can reach it. */
bool host_access_watch(App *app, Allocation *allocation);

typedef enum {
    ACCESS_NOT_OURS,     /* the page would allow it, so the fault has another cause */
    ACCESS_ALLOWED,      /* from now until the program's next call */
    ACCESS_ALLOWED_ONCE, /* it is beside pending bytes: call guard_settle straight after it */
} AccessVerdict;

/* Judges an access by the program's own code, of `width` bytes from the one that faulted, and opens
 * the way for it. `frames` is asked only for a finding. */
AccessVerdict host_access_judge(App *app, Span span, size_t width, bool writes,
                                HostFrames (*frames)(void));

/* The same for a system call that is about to use these bytes. */
void host_access_judge_call(App *app, Span span, bool writes, HostFrames (*frames)(void));

/* The same for our own code, in the middle of one of the program's calls. */
bool host_access_by_us(App *app, Span span, bool writes);

/* Tells the checker what the host has written of managed memory since the last time. */
bool host_access_catch_up(App *app);

/* Says that the allocation is not wholly watched, for `reason`. */
void host_access_gap(App *app, const Allocation *allocation, const char *reason);

/* Stops watching for good. `reason` completes "..., since". */
void host_access_stop(App *app, const char *reason);

#endif
