/* A stack is the same as before if it is as deep, and each return address is still in its slot. */
#include "cudart/runtime/stack_walk.h"

#include <stdbool.h>
#include <string.h>
#include <unwind.h>

enum { KEPT_STACKS = 16, KEPT_FRAMES = 24 };

typedef struct {
    const void *top;
    int depth;
    void *const *slots[KEPT_FRAMES];
    void *frames[KEPT_FRAMES];
} KeptStack;

typedef struct {
    void **frames;
    int depth, capacity;
    KeptStack *kept; /* NULL once it has turned out that it cannot be */
} Walk;

static _Thread_local KeptStack stacks[KEPT_STACKS];
static _Thread_local unsigned turn;

/* A call on x86-64 leaves its return address just below the caller's frame. Where that is not so,
 * the stack is not kept. */
__attribute__((no_sanitize("address"))) static _Unwind_Reason_Code
take_frame(struct _Unwind_Context *context, void *data) {
    Walk *walk = data;
    void *frame = (void *)_Unwind_GetIP(context);
    void *const *slot = (void *const *)_Unwind_GetCFA(context) - 1;
    if (!frame || walk->depth == walk->capacity) return _URC_END_OF_STACK;
    if (walk->kept && (const void *)slot < walk->kept->top) return _URC_NO_REASON; /* our own */
    if (walk->depth >= KEPT_FRAMES || *slot != frame) walk->kept = NULL;
    if (walk->kept) walk->kept->slots[walk->depth] = slot;
    walk->frames[walk->depth++] = frame;
    return _URC_NO_REASON;
}

__attribute__((no_sanitize("address"))) static bool is_current(const KeptStack *kept) {
    for (int i = 0; i < kept->depth; i++)
        if (*kept->slots[i] != kept->frames[i]) return false;
    return kept->depth;
}

int stack_walk(void **frames, int capacity) {
    const void *top = __builtin_frame_address(0);
    for (const KeptStack *kept = stacks; kept < stacks + KEPT_STACKS; kept++) {
        if (kept->top != top || kept->depth > capacity || !is_current(kept)) continue;
        memcpy((void *)frames, (const void *)kept->frames, (size_t)kept->depth * sizeof *frames);
        return kept->depth;
    }
    Walk walk = {frames, 0, capacity, &stacks[turn++ % KEPT_STACKS]};
    *walk.kept = (KeptStack){.top = top};
    _Unwind_Backtrace(take_frame, &walk);
    if (!walk.kept) return walk.depth;
    walk.kept->depth = walk.depth;
    memcpy((void *)walk.kept->frames, (const void *)frames, (size_t)walk.depth * sizeof *frames);
    return walk.depth;
}
