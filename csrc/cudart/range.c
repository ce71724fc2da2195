/* Questions about a range of managed memory. */
#include "cudart/process.h"
#include "cudart/runtime/advice.h"
#include "cudart/runtime/copy.h"

static bool recall(int *const *values, const size_t *rooms, const int *attributes, size_t count,
                   const void *start, size_t size) {
    if (!values || !rooms || !attributes || !count)
        return app_fail(APP, CODE_INVALID_VALUE, "it has no list of attributes");
    if (!app_advise(APP, start, size)) return false;
    for (size_t i = 0; i < count; i++)
        if (!advice_recall(APP, start, size, attributes[i], values[i], rooms[i])) return false;
    return true;
}

EXPORT RuntimeCode cudaMemRangeGetAttribute(int *value, size_t room, int attribute,
                                            const void *start, size_t size) {
    return CALL(recall(&value, &room, &attribute, 1, start, size));
}

EXPORT RuntimeCode cudaMemRangeGetAttributes(int *const *values, const size_t *rooms,
                                             const int *attributes, size_t count, const void *start,
                                             size_t size) {
    return CALL(recall(values, rooms, attributes, count, start, size));
}
