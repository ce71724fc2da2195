/* How far each of a kernel's accesses can reach in one launch, without running it.
 *
 * Once a launch's shape and numbers are known, most addresses are linear in the indexes of the
 * thread, the block and each loop's turn. A survey walks the kernel once with such sums in place of
 * values, gathers what its branches say of them, and bounds each address by that. The answers hold
 * for every thread, whatever it loads. What cannot be followed becomes an unknown number, so an
 * answer may be too wide but never too narrow.
 */
#ifndef REACH_REACH_H
#define REACH_REACH_H

#include "base/backend.h"
#include "ptx/ptx.h"

/* What an address is measured from. */
typedef enum {
    REACH_FROM_ARGUMENT, /* the pointer at `argument` among the kernel's */
    REACH_FROM_VARIABLE, /* the start of `variable`; all dynamic shared arrays have one */
    REACH_FROM_LOADED,   /* the pointer that it was made from, as that was loaded from memory */
} ReachAnchor;

/* The address `base + offset`, as it is when a statement of the kernel runs. */
typedef struct {
    uint32_t statement;
    const PtxOperand *base;
    int64_t offset;
    bool is_generic;
    ReachAnchor anchor;
    size_t argument;
    const PtxVariable *variable;
} ReachQuestion;

/* Its distance from its anchor is from `low` to `high`, and a multiple of the power of two `step`.
 * If no thread comes there, `low` is above `high`. */
typedef struct {
    int64_t low, high, step;
    size_t load; /* the question about the load that brought its anchor, if there is one */
} Reach;
#define REACH_NO_LOAD SIZE_MAX

typedef struct ReachPlan ReachPlan;

/* What holds for every launch. The questions are in the order of their statements, and must last as
 * long as the arena, which the plan lives in. NULL when the host is out of memory. */
ReachPlan *reach_plan(Arena *arena, const PtxFunction *kernel, const ReachQuestion *questions,
                      size_t count);

/* The answers for a launch, if a recent one had the same shape and numbers; or else NULL. */
const Reach *reach_recall(const ReachPlan *plan, LaunchShape shape, const uint8_t *arguments);
/* Works them out, and says in `*work` about how many nanoseconds that took. They last until the
 * next survey. NULL when the host is out of memory. */
const Reach *reach_survey(ReachPlan *plan, LaunchShape shape, const uint8_t *arguments,
                          uint64_t *work);

#endif
