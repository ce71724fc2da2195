/* From our descriptions to the driver's, which are laid out here as in its cuda.h. */
#include "gpu/textures.h"

#include "gpu/context.h"

typedef struct {
    size_t width, height, depth;
    unsigned format, channels, flags;
} DriverArray;

enum { IN_DEVICE_MEMORY = 2, IN_ARRAY = 3 };

typedef struct {
    size_t x, y, z, level;
    int place;
    void *host;
    Address device;
    void *array, *reserved;
    size_t pitch, height;
} DriverCopyEnd;

typedef struct {
    DriverCopyEnd source, target;
    size_t width, height, depth;
} DriverCopy;

typedef struct {
    ResourceKind kind;
    union {
        void *array;
        struct {
            Address start;
            unsigned format, channels;
            size_t width, height, pitch; /* the width of linear memory is in bytes */
        } memory;
        int reserved[32];
    };
    unsigned flags;
} DriverResource;

enum { AS_INTEGER = 1, NORMALIZED = 2, SRGB = 0x10, EXACT_TRILINEAR = 0x20, SEAMLESS = 0x40 };

typedef struct {
    TextureEdge edges[3];
    int filters;
    unsigned flags, max_anisotropy;
    int filters_levels;
    float level_bias, min_level, max_level, border[4];
    int reserved[12];
} DriverSampling;

typedef struct {
    int format;
    size_t width, height, depth;
    unsigned first_level, last_level, first_layer, last_layer, reserved[16];
} DriverView;

static unsigned format_of(TexelFormat format) {
    static const unsigned formats[][3] = {
        [TEXEL_UNSIGNED] = {1, 2, 3}, [TEXEL_SIGNED] = {8, 9, 10}, [TEXEL_FLOAT] = {0, 16, 32}};
    return formats[format.kind][format.channel_bytes / 2];
}

static void destroy_array(Backend *self, const HardwareArray *array) {
    Gpu *gpu = (Gpu *)self;
    Error ignored;
    if (array->mipmap)
        (void)GPU_CALL(gpu, &ignored, cuMipmappedArrayDestroy, array->mipmap);
    else
        (void)GPU_CALL(gpu, &ignored, cuArrayDestroy, array->levels[0]);
}

static bool create_array(Backend *self, const ArrayShape *shape, bool is_mipmapped,
                         HardwareArray *array, Error *error) {
    Gpu *gpu = (Gpu *)self;
    DriverArray wanted = {shape->width,           shape->height,
                          shape->depth,           format_of(shape->format),
                          shape->format.channels, shape->flags};
    if (!is_mipmapped) return GPU_CALL(gpu, error, cuArray3DCreate, array->levels, &wanted);
    if (!GPU_CALL(gpu, error, cuMipmappedArrayCreate, &array->mipmap, &wanted, shape->levels))
        return false;
    for (unsigned level = 0; level < shape->levels; level++) {
        if (GPU_CALL(gpu, error, cuMipmappedArrayGetLevel, &array->levels[level], array->mipmap,
                     level))
            continue;
        destroy_array(self, array);
        return false;
    }
    return true;
}

static bool copy_level(Backend *self, void *level, const TexelImage *image, bool is_inward,
                       Error *error) {
    DriverCopyEnd array = {.place = IN_ARRAY, .array = level};
    DriverCopyEnd memory = {.place = IN_DEVICE_MEMORY,
                            .device = image->start,
                            .pitch = image->pitch,
                            .height = image->height};
    DriverCopy copy = {is_inward ? memory : array, is_inward ? array : memory, image->pitch,
                       image->height, image->depth};
    return GPU_CALL((Gpu *)self, error, cuMemcpy3D, &copy);
}

static DriverResource resource_of(const Texture *texture, void *array) {
    DriverResource resource = {texture->resource, .reserved = {0}};
    const TexelImage *image = texture->levels;
    if (array) {
        resource.array = array;
        return resource;
    }
    resource.memory.start = image->start;
    resource.memory.format = format_of(texture->format);
    resource.memory.channels = texture->format.channels;
    resource.memory.width = texture_reach(texture);
    if (texture->resource == RESOURCE_LINEAR) return resource;
    resource.memory.width = image->width;
    resource.memory.height = image->height;
    resource.memory.pitch = image->pitch;
    return resource;
}

static DriverSampling sampling_of(const Texture *texture) {
    const Sampling *own = &texture->sampling;
    DriverSampling sampling = {.filters = own->filters,
                               .flags = (texture_gives_integers(texture) ? AS_INTEGER : 0) |
                                        (own->is_normalized ? NORMALIZED : 0) |
                                        (own->is_srgb ? SRGB : 0) |
                                        (own->is_exact_trilinear ? EXACT_TRILINEAR : 0) |
                                        (own->is_seamless ? SEAMLESS : 0),
                               .max_anisotropy = own->max_anisotropy,
                               .filters_levels = own->filters_levels,
                               .level_bias = own->level_bias,
                               .min_level = own->min_level,
                               .max_level = own->max_level};
    memcpy(sampling.edges, own->edges, sizeof own->edges);
    memcpy(sampling.border, own->border, sizeof own->border);
    return sampling;
}

static bool create(Backend *self, const Texture *texture, void *array, const TextureView *view,
                   uint64_t *handle, Error *error) {
    Gpu *gpu = (Gpu *)self;
    DriverResource resource = resource_of(texture, array);
    if (texture->is_surface) return GPU_CALL(gpu, error, cuSurfObjectCreate, handle, &resource);
    DriverSampling sampling = sampling_of(texture);
    DriverView padded = {0};
    if (view) memcpy(&padded, view, sizeof *view);
    return GPU_CALL(gpu, error, cuTexObjectCreate, handle, &resource, &sampling,
                    view ? &padded : NULL);
}

static void destroy(Backend *self, uint64_t handle, bool is_surface) {
    Gpu *gpu = (Gpu *)self;
    Error ignored;
    if (is_surface)
        (void)GPU_CALL(gpu, &ignored, cuSurfObjectDestroy, handle);
    else
        (void)GPU_CALL(gpu, &ignored, cuTexObjectDestroy, handle);
}

static bool max_linear_width(Backend *self, TexelFormat format, size_t *width, Error *error) {
    Gpu *gpu = (Gpu *)self;
    return GPU_CALL(gpu, error, cuDeviceGetTexture1DLinearMaxWidth, width, format_of(format),
                    format.channels, gpu->device);
}

const struct TextureOps gpu_texture_ops = {
    .create_array = create_array,
    .destroy_array = destroy_array,
    .copy_level = copy_level,
    .create = create,
    .destroy = destroy,
    .max_linear_width = max_linear_width,
};
