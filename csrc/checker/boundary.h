/* Boundary pointers. This is the one account of them.
 *
 * Allocations abut, so an address may be both the end of one, `a`, and the start of the next, `b`.
 * A Buffer from Python says which is meant, but a raw pointer does not. If it is b's start, p[-1]
 * is an overrun; if it is a's end, p[-1] is a's last element. Dropping a correct access would
 * change the program, so the checker decides in two steps.
 *
 * Before the launch, boundary_judge weighs what is known of each such argument:
 *   1. How a whole program spells it (pycumem/run/spelling.py). The name of b, or a name that only
 *      ever holds what an allocator gave, is b's start, unless arithmetic may have changed it.
 *   2. The other arguments. With one that points into a, the two may be a range.
 *   3. The kernel (rewrite/direction.c). One that can only index backwards from it wants an end.
 * Only the first can prove a start, since any index may be negative. A start is an ordinary pointer
 * into b: an access before it is reported and dropped.
 *
 * Any other argument, and any such pointer that a kernel loads from memory, may reach both objects,
 * and its accesses are carried out. The launch itself is the last evidence:
 *   - An argument's CheckObject is b, with `is_boundary` and `is_unreached` set. A loaded
 *     pointer has a CHECK_TAG_BOUNDARY origin, keyed by where it was loaded from (origins.cuh).
 *   - An access into b is noted: `is_unreached` is cleared (fast_path.c, access.cuh), or the origin
 *     is entered in CheckReport.reaches.
 *   - An access into a is judged as a's, and also leaves a CHECK_BEHIND record (access.cuh).
 *     There is none for a pointer that this launch was seen to store as the end of its object.
 *   - Afterwards (faults.c), no correct pointer has reached both. So if b was reached, CHECK_BEHIND
 *     stands as an overrun of b. If not, the pointer passes for a's end, and only its faults in a
 *     stand. That is a gap, unless the evidence spoke for an end.
 */
#ifndef CHECKER_BOUNDARY_H
#define CHECKER_BOUNDARY_H

#include "device/launch.h"
#include "rewrite/rewrite.h"

typedef enum {
    BOUNDARY_NONE, /* it is on no boundary, or is surely the start of the later object */
    BOUNDARY_LIKELY_END,
    BOUNDARY_IN_DOUBT,
} BoundaryVerdict;

/* Whether an argument's bounds are closed only so that the runtime sees it being reached. */
static inline bool boundary_alone_closes(const CheckObject *object) {
    return object->is_boundary && !object->is_freed && object->space == CHECK_GLOBAL &&
           !object->view;
}

/* `root` is in argument number `parameter`, and holds the address where `later` starts. `earlier`
 * ends there. Either may have been freed, and `later` is NULL if it is another library's. */
BoundaryVerdict boundary_judge(const Launch *launch, size_t parameter, const Root *root,
                               const Allocation *earlier, const Allocation *later);

#endif
