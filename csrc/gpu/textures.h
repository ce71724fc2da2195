/* The driver's arrays, texture objects and surface objects. */
#ifndef GPU_TEXTURES_H
#define GPU_TEXTURES_H

#include "base/texture.h"

extern const struct TextureOps gpu_texture_ops;

#endif
