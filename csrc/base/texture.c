/* Where an array's levels lie, and how its texels are named. */
#include "base/texture.h"

static uint32_t side_at(size_t side, unsigned level) {
    return side >> level ? (uint32_t)(side >> level) : 1;
}

TexelImage array_level(const ArrayShape *shape, Address start, unsigned level) {
    bool has_layers = shape->flags & (ARRAY_LAYERED | ARRAY_CUBE);
    for (unsigned at = 0;; at++) {
        TexelImage image = {start, .width = side_at(shape->width, at),
                            .height = side_at(shape->height, at),
                            .depth = side_at(shape->depth, has_layers ? 0 : at)};
        image.pitch = (size_t)image.width * texel_bytes(shape->format);
        if (at == level) return image;
        start += image_layer_bytes(&image) * image.depth;
    }
}

unsigned array_geometry(const ArrayShape *shape) {
    unsigned flags = (shape->flags & ARRAY_LAYERED ? GEOMETRY_LAYERED : 0) |
                     (shape->flags & ARRAY_CUBE ? GEOMETRY_CUBE : 0);
    if (shape->depth && !flags) return 3;
    return flags | (shape->height ? 2 : 1);
}
