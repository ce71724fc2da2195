/* Each is one of the runtime's copies: a plain one if the columns follow one another, or else 2D.
 */
#include "cudart/library/blas.h"

#include "cudart/runtime/submit.h"

bool blas_copy_is_valid(const BlasCopy *copy) {
    return copy->element_size > 0 && copy->source_step > 0 && copy->target_step > 0;
}

bool app_blas_copy(App *app, const BlasCopy *copy, void *const *stream) {
    if (copy->rows < 0 || copy->columns < 0)
        return app_fail(app, CODE_INVALID_VALUE, "its count of elements is negative");
    size_t size = (size_t)copy->element_size;
    Extent3 extent = {(size_t)copy->rows * size, (size_t)copy->columns, 1};
    Pitched to = {copy->target, (size_t)copy->target_step * size, 0};
    Pitched from = {copy->source, (size_t)copy->source_step * size, 0};
    if (to.row_pitch == extent.width && from.row_pitch == extent.width) {
        extent = (Extent3){extent.width * extent.height, 1, 1};
        to.row_pitch = from.row_pitch = extent.width;
    }
    CopyWork work = {to, from, extent, copy->direction, .is_async = stream != NULL};
    return app_submit(app, stream && *stream ? *stream : (void *)LEGACY_STREAM,
                      TASK(&copy_type, &work));
}
