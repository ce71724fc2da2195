/* Arrays, textures and surfaces as plain descriptions, which both devices work from.
 *
 * An array's texels always lie in ordinary device memory: row after row, layer after layer and
 * level after level, with nothing between. That is what copies, the checker and the executor use. A
 * GPU samples a second copy, in its own secret order, which core/textures.c keeps equal.
 */
#ifndef BASE_TEXTURE_H
#define BASE_TEXTURE_H

#include "base/backend.h"

enum { TEXTURE_MAX_LEVELS = 18, CUBE_FACES = 6 };

typedef enum { TEXEL_SIGNED, TEXEL_UNSIGNED, TEXEL_FLOAT } TexelKind; /* numbered as in CUDA */

typedef struct {
    TexelKind kind;
    uint32_t channels, channel_bytes; /* each 1, 2 or 4 */
    bool is_normalized;               /* it can only be read so */
} TexelFormat;

static inline uint32_t texel_bytes(TexelFormat format) {
    return format.channels * format.channel_bytes;
}

/* As in CUDA. */
typedef enum { ARRAY_LAYERED = 1, ARRAY_SURFACE = 2, ARRAY_CUBE = 4, ARRAY_GATHER = 8 } ArrayFlag;

typedef struct {
    TexelFormat format;
    size_t width, height, depth; /* 0 for a side that it lacks; `depth` counts layers and faces */
    unsigned flags, levels;
} ArrayShape;

/* One level of texels in memory. No side is 0, but for the width of an empty texture. */
typedef struct {
    Address start;
    size_t pitch; /* from a row to the next */
    uint32_t width, height, depth;
} TexelImage;

static inline size_t image_layer_bytes(const TexelImage *image) {
    return image->pitch * image->height;
}

/* Of an array that begins at `start`. The level after the last starts where the array ends. */
TexelImage array_level(const ArrayShape *shape, Address start, unsigned level);

/* How many coordinates name a texel, with flags. Faces are 2D, and a buffer is 1D. */
typedef enum {
    GEOMETRY_AXES = 3,
    GEOMETRY_LAYERED = 4,
    GEOMETRY_CUBE = 8,
} Geometry;

unsigned array_geometry(const ArrayShape *shape);

/* These are numbered and laid out as cudaTextureAddressMode and cudaTextureDesc. */
typedef enum { EDGE_WRAP, EDGE_CLAMP, EDGE_MIRROR, EDGE_BORDER } TextureEdge;

typedef struct {
    TextureEdge edges[3];
    int filters, reads_normalized, is_srgb;
    float border[4];
    int is_normalized;
    unsigned max_anisotropy;
    int filters_levels;
    float level_bias, min_level, max_level;
    int is_exact_trilinear, is_seamless;
} Sampling;

/* Likewise, cudaResourceViewDesc and cudaResourceType. */
typedef struct {
    int format;
    size_t width, height, depth;
    unsigned first_level, last_level, first_layer, last_layer;
} TextureView;

typedef enum { RESOURCE_ARRAY, RESOURCE_MIPMAP, RESOURCE_LINEAR, RESOURCE_PITCHED } ResourceKind;

/* What a handle stands for. A surface has one level, and no `sampling`. */
typedef struct {
    bool is_surface;
    /* These two are as of the latest launch. */
    bool is_writable; /* a kernel could change its texels */
    bool is_lost;     /* its memory has been freed, or never was the device's */
    ResourceKind resource;
    unsigned geometry;
    TexelFormat format;
    Sampling sampling;
    unsigned level_count;
    TexelImage levels[TEXTURE_MAX_LEVELS];
} Texture;

/* Those of a mipmap and of a cube's faces are, whatever was asked for. */
static inline bool texture_is_normalized(const Texture *texture) {
    return texture->sampling.is_normalized || texture->resource == RESOURCE_MIPMAP ||
           texture->geometry & GEOMETRY_CUBE;
}

/* Only coordinates that were asked to be normalized, and a cube's, wrap or mirror. */
static inline TextureEdge texture_edge(const Texture *texture, unsigned axis) {
    TextureEdge edge = texture->sampling.edges[axis];
    bool may_repeat = texture->sampling.is_normalized || texture->geometry & GEOMETRY_CUBE;
    return may_repeat || edge == EDGE_BORDER ? edge : EDGE_CLAMP;
}

static inline bool texture_gives_integers(const Texture *texture) {
    return texture->format.kind != TEXEL_FLOAT && !texture->sampling.reads_normalized;
}

/* The bytes from the first texel of its first level to past the last. */
static inline size_t texture_reach(const Texture *texture) {
    const TexelImage *image = texture->levels;
    return ((size_t)image->height * image->depth - 1) * image->pitch +
           (size_t)image->width * texel_bytes(texture->format);
}

/* In BackendOptions.textures, which leads from this to a Texture. */
static inline uint64_t texture_key(uint64_t handle, bool is_surface) {
    return handle >> 62 ? 0 : handle << 1 | is_surface;
}

/* A GPU's own copy of an array. */
typedef struct {
    void *mipmap; /* or NULL */
    void *levels[TEXTURE_MAX_LEVELS];
} HardwareArray;

/* What only a GPU needs to be told. */
struct TextureOps {
    bool (*create_array)(Backend *self, const ArrayShape *shape, bool is_mipmapped,
                         HardwareArray *array, Error *error);
    void (*destroy_array)(Backend *self, const HardwareArray *array);
    /* Copies all of a level from `image`, or else to it. */
    bool (*copy_level)(Backend *self, void *level, const TexelImage *image, bool is_inward,
                       Error *error);
    /* `array` is a level, a mipmap or NULL, as the texture's resource says. `view` may be NULL. */
    bool (*create)(Backend *self, const Texture *texture, void *array, const TextureView *view,
                   uint64_t *handle, Error *error);
    void (*destroy)(Backend *self, uint64_t handle, bool is_surface);
    bool (*max_linear_width)(Backend *self, TexelFormat format, size_t *width, Error *error);
};

#endif
