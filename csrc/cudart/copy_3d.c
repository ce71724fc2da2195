/* From positions in pitched memory to the ends of a copy. */
#include "cudart/copy_3d.h"

#include "cudart/process.h"
#include "cudart/runtime/array_copy.h"

Pitched copy_3d_end(PitchedPointer pointer, Position3 at) {
    size_t layer = pointer.pitch * pointer.height;
    uintptr_t start = (uintptr_t)pointer.start + at.z * layer + at.y * pointer.pitch + at.x;
    return (Pitched){(void *)start, pointer.pitch, layer};
}

/* The box must lie within the rows and slices that its pitched pointer describes. */
static bool check_box(const End3 *end, Extent3 extent, const char *role) {
    PitchedPointer pointer = end->pointer;
    Position3 at = end->position;
    if (extent_is_empty(extent)) return true;
    if (!pointer.start && !pointer.pitch)
        return app_fail(APP, CODE_INVALID_VALUE, "its %s is neither an array nor a pointer", role);
    if (extent.depth > 1 && extent.height > pointer.height)
        return app_fail(APP, CODE_INVALID_PITCH, "it has %zu rows, and a slice of the %s %zu.",
                        extent.height, role, pointer.height);
    if (pointer.height && (extent.height > pointer.height || at.y > pointer.height - extent.height))
        return app_fail(APP, CODE_INVALID_VALUE, "its rows run past the %s's slices, of %zu.", role,
                        pointer.height);
    if (extent.width <= pointer.pitch && at.x > pointer.pitch - extent.width)
        return app_fail(APP, CODE_INVALID_VALUE, "its rows run past the %s's pitch, %zu.", role,
                        pointer.pitch);
    return true;
}

static ArrayCopyEnd end_of(const End3 *end) {
    Position3 at = end->position;
    Pitched row = copy_3d_end(end->pointer, (Position3){0, at.y, at.z});
    return (ArrayCopyEnd){end->array, end->array, at.x, at.y, at.z, row};
}

static bool check_beside_array(const End3 *end, Extent3 extent, const char *role) {
    if (!end->array) return check_box(end, extent, role);
    return !end->pointer.start ||
           app_fail(APP, CODE_INVALID_VALUE, "its %s is both an array and a pointer", role);
}

static bool work_with_array(const Copy3 *request, CopyWork *copy) {
    ArrayCopy asked = {end_of(&request->target), end_of(&request->source), request->extent,
                       request->direction, IN_TEXELS};
    return check_beside_array(&request->target, request->extent, "destination") &&
           check_beside_array(&request->source, request->extent, "source") &&
           copy_of_array(APP, &asked, copy);
}

bool copy_3d_work(const Copy3 *request, CopyWork *copy) {
    if (!request) return app_fail(APP, CODE_INVALID_VALUE, "its parameters are a null pointer");
    if (request->target.array || request->source.array) return work_with_array(request, copy);
    *copy = (CopyWork){copy_3d_end(request->target.pointer, request->target.position),
                       copy_3d_end(request->source.pointer, request->source.position),
                       request->extent, .direction = request->direction};
    return check_box(&request->target, request->extent, "destination") &&
           check_box(&request->source, request->extent, "source");
}
