/* Which parts of an array a copy may name. */
#include "cudart/runtime/array_copy.h"

#include "base/numbers.h"
#include "cudart/runtime/array.h"

/* An end, with what its handle stands for. */
typedef struct {
    ArrayCopyEnd asked;
    bool is_target;
    ArrayPart part;
} End;

static size_t texel_size(const End *end) {
    return end->asked.is_array ? texel_bytes(end->part.array->shape.format) : 0;
}

static bool find_array(App *app, End *end) {
    return !end->asked.is_array ||
           app_array(app, end->asked.array, false, end->is_target ? "write" : "read", &end->part);
}

static bool check_direction(App *app, const End *end, Direction direction, RuntimeCode code) {
    Direction usual = end->is_target ? HOST_TO_DEVICE : DEVICE_TO_HOST;
    if (!end->asked.is_array || direction == usual || direction == DEVICE_TO_DEVICE ||
        direction == INFERRED)
        return true;
    return app_fail(app, (unsigned)direction > INFERRED ? CODE_INVALID_DIRECTION : code,
                    "its direction does not suit %s, which is on the device.",
                    end->part.array->texels->name);
}

/* cudaMemcpy3D does not mind where the direction puts an array that it copies to. */
static bool settle_direction(App *app, const End *target, const End *source, ArrayCopyUnits units,
                             Direction *direction) {
    if (units == IN_TEXELS && target->asked.is_array) {
        if (*direction == HOST_TO_HOST) *direction = HOST_TO_DEVICE;
        if (*direction == DEVICE_TO_HOST) *direction = DEVICE_TO_DEVICE;
    }
    RuntimeCode code = units == IN_TEXELS ? CODE_INVALID_VALUE : CODE_INVALID_DIRECTION;
    return check_direction(app, target, *direction, code) &&
           check_direction(app, source, *direction, code);
}

static bool fits(size_t start, size_t size, size_t room) {
    return size <= room && start <= room - size;
}

static bool refuse_box(App *app, const End *end, Extent3 extent, ArrayCopyUnits units) {
    const TexelImage *image = &end->part.image;
    const ArrayCopyEnd *at = &end->asked;
    app_fail(app, CODE_INVALID_VALUE,
             "it would %s %zu x %zu x %zu bytes at (%zu, %zu, %zu) of %s, which has %zu x %u x %u.",
             end->is_target ? "write" : "read", extent.width, extent.height, extent.depth, at->x,
             at->y, at->z, end->part.array->texels->name, image->pitch, image->height,
             image->depth);
    return app_hint(
        app, units == IN_TEXELS
                 ? "With an array, cudaMemcpy3D counts its width in texels, and not in bytes."
                 : "This call counts its width and x in bytes, but its height and y in rows.");
}

/* A single row needs no pitch. */
static bool place_in_memory(App *app, const End *end, Extent3 extent, ArrayCopyUnits units,
                            Pitched *place) {
    bool is_one_row = extent.height == 1 && extent.depth == 1;
    *place = end->asked.memory;
    place->start = (void *)((uintptr_t)place->start + end->asked.x);
    if (is_one_row && !place->row_pitch) place->row_pitch = extent.width;
    if (units != IN_TEXELS || fits(is_one_row ? 0 : end->asked.x, extent.width, place->row_pitch))
        return true;
    app_fail(app, CODE_INVALID_VALUE, "its rows of %zu bytes run past the %s's pitch, %zu.",
             extent.width, end->is_target ? "destination" : "source", place->row_pitch);
    return app_hint(
        app, "With an array, cudaMemcpy3D counts its width in texels, but a pitch in bytes.");
}

/* The width, and the end's x, are in bytes by now. */
static bool place_end(App *app, const End *end, Extent3 extent, ArrayCopyUnits units,
                      Pitched *place) {
    const ArrayCopyEnd *at = &end->asked;
    const TexelImage *image = &end->part.image;
    size_t layer = image_layer_bytes(image), offset = at->y * image->pitch + at->x;
    if (!at->is_array) return place_in_memory(app, end, extent, units, place);
    bool is_inside =
        fits(at->y, extent.height, image->height) && fits(at->z, extent.depth, image->depth) &&
        (units == IN_ONE_RUN ? at->x < image->pitch && fits(offset, extent.width, layer)
                             : fits(at->x, extent.width, image->pitch));
    if (!is_inside) return refuse_box(app, end, extent, units);
    *place = (Pitched){(void *)(uintptr_t)(image->start + at->z * layer + offset),
                       units == IN_ONE_RUN ? extent.width : image->pitch, layer};
    return true;
}

/* Whatever the manual says, even the x of an end in memory counts texels. */
static bool count_in_bytes(App *app, End *target, End *source, Extent3 *extent) {
    size_t to = texel_size(target), from = texel_size(source);
    if (to && from && to != from)
        return app_fail(app, CODE_INVALID_VALUE, "its arrays have texels of %zu and of %zu bytes",
                        from, to);
    size_t size = to ? to : from;
    target->asked.x = saturating_product(target->asked.x, size);
    source->asked.x = saturating_product(source->asked.x, size);
    extent->width = saturating_product(extent->width, size);
    return true;
}

bool copy_of_array(App *app, const ArrayCopy *request, CopyWork *copy) {
    End target = {request->target, .is_target = true},
        source = {request->source, .is_target = false};
    Extent3 *extent = &copy->extent;
    *copy = (CopyWork){.extent = request->extent, .direction = request->direction};
    if (extent_is_empty(*extent)) return true;
    return find_array(app, &target) && find_array(app, &source) &&
           settle_direction(app, &target, &source, request->units, &copy->direction) &&
           (request->units != IN_TEXELS || count_in_bytes(app, &target, &source, extent)) &&
           place_end(app, &target, *extent, request->units, &copy->target) &&
           place_end(app, &source, *extent, request->units, &copy->source);
}
