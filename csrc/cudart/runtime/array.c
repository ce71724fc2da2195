/* Which arrays the runtime makes, and what a program can get wrong about their handles. */
#include "cudart/runtime/array.h"

#include "core/textures.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/texture_limits.h"

/* Of cudaChannelFormatKind. The normalized ones are unsigned and then signed, of 8 and then of 16
 * bits, with 1, 2 and 4 channels. */
enum { KIND_NONE = 3, FIRST_NORMALIZED = 5, LAST_NORMALIZED = 16, LAST_KIND = 31 };
enum { KNOWN_FLAGS = 0x10f, GRAPHICS_FLAGS = 0xe0 };

static bool refuse_channels(App *app, const Channels *channels) {
    const int *bits = channels->bits;
    app_fail(app, CODE_INVALID_CHANNELS,
             "no texel has channels of %d, %d, %d and %d bits of kind %d.", bits[0], bits[1],
             bits[2], bits[3], channels->kind);
    return app_hint(app, "A texel has 1, 2 or 4 equal channels of 8, 16 or 32 bits. Use float4 for "
                         "float3, and int2 for double.");
}

static Channels channels_of(TexelFormat format) {
    Channels channels = {.kind = (int)format.kind};
    for (uint32_t i = 0; i < format.channels; i++) channels.bits[i] = 8 * (int)format.channel_bytes;
    if (format.is_normalized)
        channels.kind = (int)(FIRST_NORMALIZED + 6 * (format.kind == TEXEL_SIGNED) +
                              3 * (format.channel_bytes - 1) + format.channels / 2);
    return channels;
}

bool app_texel_format(App *app, const Channels *channels, TexelFormat *format) {
    if (!channels) return app_fail(app, CODE_INVALID_VALUE, "its channel format is a null pointer");
    int bits = channels->bits[0], kind = channels->kind;
    bool is_normalized = kind >= FIRST_NORMALIZED && kind <= LAST_NORMALIZED;
    if (kind > KIND_NONE && kind <= LAST_KIND && !is_normalized)
        return error_set(&app->error, ERROR_UNSUPPORTED,
                         "%s: pycumem does not support compressed, packed or video formats, such "
                         "as cudaChannelFormatKind %d",
                         app->call, kind);
    if (is_normalized) kind = kind < FIRST_NORMALIZED + 6 ? TEXEL_UNSIGNED : TEXEL_SIGNED;
    *format = (TexelFormat){(TexelKind)kind, 1, (uint32_t)bits / 8, is_normalized};
    while (format->channels < 4 && channels->bits[format->channels]) format->channels++;
    bool has_size =
        bits == 16 || (bits == 32 && !is_normalized) || (bits == 8 && kind != TEXEL_FLOAT);
    if (!has_size || (unsigned)kind >= KIND_NONE || format->channels == 3)
        return refuse_channels(app, channels);
    Channels regular = channels_of(*format);
    return !memcmp(&regular, channels, sizeof regular) || refuse_channels(app, channels);
}

/* Why no array can have this shape, or NULL. */
static const char *flaw_of(const ArrayShape *shape) {
    unsigned flags = shape->flags;
    if (!shape->width) return "its width is 0";
    if (flags & ARRAY_LAYERED && !shape->depth) return "a layered array needs a depth: its layers";
    if (!(flags & ARRAY_LAYERED) && shape->depth && !shape->height)
        return "it has a depth but no height";
    if (flags & ARRAY_CUBE && shape->width != shape->height) return "a cubemap's faces are square";
    if (flags & ARRAY_CUBE &&
        (flags & ARRAY_LAYERED ? shape->depth % CUBE_FACES : shape->depth != CUBE_FACES))
        return "a cubemap's depth is 6 for each of its layers";
    if (flags & ARRAY_GATHER && array_geometry(shape) != 2)
        return "only a 2D array can be gathered";
    return NULL;
}

/* The runtime gives as many as there can be, and at least one. */
static unsigned count_levels(const ArrayShape *shape, unsigned wanted) {
    size_t sides = shape->width | shape->height | (array_geometry(shape) == 3 ? shape->depth : 0);
    unsigned levels = 1;
    while (levels < wanted && sides >> levels) levels++;
    return levels;
}

static bool check_shape(App *app, const ArrayShape *shape, bool is_mipmapped) {
    if (!app_check_flags(app, shape->flags, KNOWN_FLAGS | GRAPHICS_FLAGS)) return false;
    if (shape->flags & GRAPHICS_FLAGS)
        return error_set(&app->error, ERROR_UNSUPPORTED,
                         "%s: pycumem does not support sparse or deferred arrays, nor those for "
                         "graphics",
                         app->call);
    const char *flaw = flaw_of(shape);
    if (flaw) return app_fail(app, CODE_INVALID_VALUE, "%s", flaw);
    return app_check_array_size(app, shape, is_mipmapped);
}

bool app_allocate_array(App *app, const Channels *channels, Extent3 extent, unsigned flags,
                        const unsigned *levels, void **handle) {
    ArrayShape shape = {.width = extent.width, extent.height, extent.depth, flags};
    if (!app_require(app, handle)) return false;
    *handle = NULL;
    if (!app_texel_format(app, channels, &shape.format) || !check_shape(app, &shape, levels))
        return false;
    shape.levels = count_levels(&shape, levels ? *levels : 1);
    void *start;
    if (!app_allocate(app, MEMORY_DEVICE, array_level(&shape, 0, shape.levels).start, &start))
        return false;
    Array array = {shape, ++app->arrays_made, .is_mipmapped = levels,
                   .texels = ledger_find(&app->device->ledger, (uintptr_t)start)};
    if (!textures_add_array(app->device, array, &app->error)) {
        Error failure = app->error;
        app_release(app, start, false);
        app->error = failure;
        return false;
    }
    *handle = array_handle(&array, levels ? 0 : 1);
    return true;
}

static bool refuse_stranger(App *app, const void *handle, bool is_mipmapped) {
    const char *noun = is_mipmapped ? "mipmapped array" : "array";
    const Allocation *buffer = ledger_find(&app->device->ledger, (uintptr_t)handle);
    if (!handle) return app_fail(app, CODE_INVALID_HANDLE, "its %s is null", noun);
    app_fail(app, CODE_INVALID_HANDLE, "%s is no CUDA %s.",
             buffer ? buffer->name : "what it was given", noun);
    return app_hint(app, "Pass what %s gave, since the last cudaDeviceReset.",
                    is_mipmapped
                        ? "cudaMallocMipmappedArray"
                        : "cudaMallocArray, cudaMalloc3DArray or cudaGetMipmappedArrayLevel");
}

/* NVIDIA's runtime crashes on an array that it has freed, and has another code after a reset. */
static bool blame_freed(App *app, const Array *array, MisuseCause cause, RuntimeCode code) {
    app_blame(app, cause, array->texels, array->texels->range.start);
    return app_fail(app, code, "%s had been freed", array->texels->name);
}

/* The live array that a handle is of; or NULL, with `cause` blamed if it has been freed. */
static Array *find_live(App *app, const void *handle, bool is_mipmapped, MisuseCause cause,
                        unsigned *number) {
    Array *array = textures_decode(&app->device->textures, handle, number);
    const Array *old = !array && app->before_reset
                           ? textures_decode(&app->before_reset->textures, handle, number)
                           : NULL;
    if (old)
        blame_freed(app, old, cause == MISUSE_SECOND_FREE ? MISUSE_FREE_AFTER_RESET : cause,
                    CODE_NO_CONTEXT);
    else if (!array || is_mipmapped != !*number)
        refuse_stranger(app, handle, is_mipmapped);
    else if (array->texels->freed)
        blame_freed(app, array, cause, CODE_INVALID_HANDLE);
    else
        return array;
    return NULL;
}

bool app_array(App *app, const void *handle, bool is_mipmapped, const char *access,
               ArrayPart *part) {
    unsigned number = 0;
    Array *array = find_live(app, handle, is_mipmapped, MISUSE_END_FREED, &number);
    if (!array) {
        app->misuse.finding.access = access ? access : "read";
        return false;
    }
    unsigned level = number ? number - 1 : 0;
    *part =
        (ArrayPart){array, level, array_level(&array->shape, array->texels->range.start, level)};
    return true;
}

bool app_free_array(App *app, const void *handle, bool is_mipmapped) {
    if (!handle) return device_ready(app->device, &app->error);
    const Allocation *buffer = ledger_find(&app->device->ledger, (uintptr_t)handle);
    if (buffer) return app_blame(app, MISUSE_WRONG_FREE, buffer, (uintptr_t)handle);
    unsigned number = 0;
    Array *array = find_live(app, handle, is_mipmapped, MISUSE_SECOND_FREE, &number);
    if (!array) return false;
    if (array->is_mipmapped != is_mipmapped) return true; /* a level goes with its mipmap */
    if (!app_release(app, (void *)(uintptr_t)array->texels->range.start, false)) return false;
    textures_drop_array(app->device, array);
    return true;
}

bool app_array_level(App *app, const void *mipmap, unsigned level, void **handle) {
    ArrayPart part = {0};
    if (!app_require(app, handle) || !app_array(app, mipmap, true, NULL, &part)) return false;
    if (level >= part.array->shape.levels)
        return app_fail(app, CODE_INVALID_VALUE, "%s has no level %u: its last is %u",
                        part.array->texels->name, level, part.array->shape.levels - 1);
    *handle = array_handle(part.array, level + 1);
    return true;
}

bool app_describe_array(App *app, const void *handle, Channels *channels, Extent3 *extent,
                        unsigned *flags) {
    ArrayPart part = {0};
    bool is_found = app_array(app, handle, false, NULL, &part);
    const ArrayShape *shape = is_found ? &part.array->shape : &(ArrayShape){0};
    if (channels) *channels = channels_of(shape->format);
    if (flags) *flags = shape->flags;
    if (extent)
        *extent = (Extent3){part.image.width, shape->height ? part.image.height : 0,
                            shape->depth ? part.image.depth : 0};
    return is_found;
}
