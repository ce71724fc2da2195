/* How large a device's arrays and textures may be, and how they must be aligned. */
#ifndef CUDART_RUNTIME_TEXTURE_LIMITS_H
#define CUDART_RUNTIME_TEXTURE_LIMITS_H

#include "core/rows.h"
#include "cudart/runtime/app.h"

/* The device's own value of a cudaDeviceAttr about textures or surfaces; 0 for any other. */
size_t app_texture_limit(const App *app, int attribute);

/* In texels. It may be more than the attribute says. */
bool app_max_linear_width(App *app, TexelFormat format, size_t *width);

/* Sizes are in texels, and the pitch is in bytes. */
bool app_check_array_size(App *app, const ArrayShape *shape, bool is_mipmapped);
bool app_check_linear(App *app, Address start, TexelFormat format, size_t width);
bool app_check_pitched(App *app, Address start, Extent3 extent, size_t pitch);

#endif
