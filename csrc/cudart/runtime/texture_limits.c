/* The limits are attributes, known here by their numbers. The CPU device has an H100's. */
#include "cudart/runtime/texture_limits.h"

#include "gpu/gpu.h"

enum {
    ALIGNMENT = 14,
    PITCH_ALIGNMENT = 51,
    MAX_PITCHED_WIDTH = 70,
    MAX_PITCHED_HEIGHT,
    MAX_PITCH
};

enum { CPU_MAX_LINEAR_WIDTH = 1 << 30 };

/* A row has the limits of one kind's sides, whose numbers follow one another. */
// clang-format off
static const int cpu_limits[] = {
    [ALIGNMENT] = 512, [PITCH_ALIGNMENT] = 32,
    [21] = 131072,               /* 1D */
    [22] = 131072, 65536,        /* 2D */
    [24] = 16384, 16384, 16384,  /* 3D, */
    [47] = 8192, 8192, 32768,    /* or else */
    [42] = 32768, 2048,          /* layers of 1D */
    [27] = 32768, 32768, 2048,   /* layers of 2D */
    [52] = 32768,                /* a cubemap */
    [53] = 32768, 2046,          /* layers of those */
    [45] = 32768, 32768,         /* to gather from */
    [77] = 32768,                /* mipmapped 1D */
    [73] = 32768, 32768,         /* mipmapped 2D */
    [69] = 1 << 28,              /* over linear memory */
    [MAX_PITCHED_WIDTH] = 131072, 65000, 2097120,
    [30] = 512,                  /* a surface's alignment */
    [55] = 32768,                /* its 1D */
    [56] = 131072, 65536,        /* 2D */
    [58] = 16384, 16384, 16384,  /* 3D */
    [61] = 32768, 2048,          /* layers of 1D */
    [63] = 32768, 32768, 2048,   /* layers of 2D */
    [66] = 32768,                /* a cubemap */
    [67] = 32768, 2046,          /* layers of those */
};
// clang-format on

size_t app_texture_limit(const App *app, int attribute) {
    const DeviceInfo *info = &app->device->info;
    int value = (unsigned)attribute < COUNT_OF(cpu_limits) ? cpu_limits[attribute] : 0;
    Error ignored;
    if (value && info->is_gpu) gpu_attribute(info->ordinal, attribute, &value, &ignored);
    return (size_t)value;
}

/* The attributes for the width, height and depth; 0 for a side that is not limited here. */
typedef struct {
    uint8_t sides[3];
} Limits;

static const Limits gather_limits = {{45, 46}}, other_3d_limits = {{47, 48, 49}};
static const struct {
    Limits plain, mipmapped, surface;
} by_geometry[] = {
    [1] = {{{21}}, {{77}}, {{55}}},
    [2] = {{{22, 23}}, {{73, 74}}, {{56, 57}}},
    [3] = {{{24, 25, 26}}, {{24, 25, 26}}, {{58, 59, 60}}},
    [1 | GEOMETRY_LAYERED] = {{{42, 0, 43}}, {{42, 0, 43}}, {{61, 0, 62}}},
    [2 | GEOMETRY_LAYERED] = {{{27, 28, 29}}, {{27, 28, 29}}, {{63, 64, 65}}},
    [2 | GEOMETRY_CUBE] = {{{52}}, {{52}}, {{66}}},
    [2 | GEOMETRY_CUBE | GEOMETRY_LAYERED] = {{{53, 0, 54}}, {{53, 0, 54}}, {{67, 0, 68}}},
};

static bool check_sides(App *app, Extent3 extent, Limits limits) {
    static const char *const names[] = {"width", "height", "depth"};
    const size_t sides[] = {extent.width, extent.height, extent.depth};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        size_t most = app_texture_limit(app, limits.sides[i]);
        if (!most || sides[i] <= most) continue;
        app_fail(app, CODE_INVALID_VALUE, "its %s is %zu, and the device's limit for that is %zu.",
                 names[i], sides[i], most);
        return app_hint(app, "These sizes count texels, and not bytes.");
    }
    return true;
}

bool app_check_array_size(App *app, const ArrayShape *shape, bool is_mipmapped) {
    unsigned geometry = array_geometry(shape);
    Extent3 extent = {shape->width, shape->height, shape->depth};
    if (shape->flags & ARRAY_GATHER) return check_sides(app, extent, gather_limits);
    if (shape->flags & ARRAY_SURFACE && !check_sides(app, extent, by_geometry[geometry].surface))
        return false;
    if (geometry == 3 && check_sides(app, extent, other_3d_limits)) return true;
    return check_sides(
        app, extent, is_mipmapped ? by_geometry[geometry].mipmapped : by_geometry[geometry].plain);
}

static bool check_start(App *app, Address start) {
    size_t alignment = app_texture_limit(app, ALIGNMENT);
    if (!start) return app_fail(app, CODE_INVALID_VALUE, "its devPtr is a null pointer");
    if (start % alignment == 0) return true;
    app_fail(app, CODE_INVALID_VALUE, "its devPtr is not a multiple of %zu.", alignment);
    return app_hint(
        app, "Start the texture where the buffer starts, and add the offset when you fetch.");
}

bool app_max_linear_width(App *app, TexelFormat format, size_t *width) {
    Backend *backend = app->device->backend;
    const struct TextureOps *hardware = backend->ops->textures;
    *width = CPU_MAX_LINEAR_WIDTH;
    return !hardware || hardware->max_linear_width(backend, format, width, &app->error);
}

bool app_check_linear(App *app, Address start, TexelFormat format, size_t width) {
    size_t most;
    if (!check_start(app, start) || !app_max_linear_width(app, format, &most)) return false;
    return width <= most ||
           app_fail(app, CODE_INVALID_VALUE, "it has %zu texels, and the device's limit is %zu",
                    width, most);
}

bool app_check_pitched(App *app, Address start, Extent3 extent, size_t pitch) {
    if (!check_start(app, start) ||
        !check_sides(app, extent, (Limits){{MAX_PITCHED_WIDTH, MAX_PITCHED_HEIGHT}}))
        return false;
    size_t alignment = app_texture_limit(app, PITCH_ALIGNMENT),
           most = app_texture_limit(app, MAX_PITCH);
    if (pitch % alignment == 0 && pitch <= most) return true;
    app_fail(app, CODE_INVALID_VALUE,
             "its pitch is %zu bytes, and must be a multiple of %zu, up to %zu.", pitch, alignment,
             most);
    return app_hint(app, "Take the memory and its pitch from cudaMallocPitch.");
}
