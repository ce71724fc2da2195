/* Texture and surface objects. */
#include "cudart/runtime/texture.h"
#include "cudart/process.h"
#include "cudart/runtime/device.h"
#include "cudart/runtime/texture_limits.h"

EXPORT RuntimeCode cudaCreateTextureObject(uint64_t *texture, const Resource *resource,
                                           const Sampling *sampling, const TextureView *view) {
    return CALL(app_create_texture(APP, resource, sampling, view, texture));
}

EXPORT RuntimeCode cudaCreateSurfaceObject(uint64_t *surface, const Resource *resource) {
    return CALL(app_create_surface(APP, resource, surface));
}

EXPORT RuntimeCode cudaDestroyTextureObject(uint64_t texture) {
    return CALL(app_destroy_texture(APP, texture, false));
}

EXPORT RuntimeCode cudaDestroySurfaceObject(uint64_t surface) {
    return CALL(app_destroy_texture(APP, surface, true));
}

EXPORT RuntimeCode cudaGetTextureObjectResourceDesc(Resource *resource, uint64_t texture) {
    const TextureRecipe *recipe;
    return CALL((recipe = app_texture_recipe(APP, texture, false)) &&
                PUT(resource, recipe->resource));
}

EXPORT RuntimeCode cudaGetSurfaceObjectResourceDesc(Resource *resource, uint64_t surface) {
    const TextureRecipe *recipe;
    return CALL((recipe = app_texture_recipe(APP, surface, true)) &&
                PUT(resource, recipe->resource));
}

EXPORT RuntimeCode cudaGetTextureObjectTextureDesc(Sampling *sampling, uint64_t texture) {
    const TextureRecipe *recipe;
    return CALL((recipe = app_texture_recipe(APP, texture, false)) &&
                PUT(sampling, recipe->sampling));
}

EXPORT RuntimeCode cudaGetTextureObjectResourceViewDesc(TextureView *view, uint64_t texture) {
    const TextureRecipe *recipe;
    return CALL((recipe = app_texture_recipe(APP, texture, false)) && PUT(view, recipe->view));
}

EXPORT RuntimeCode cudaDeviceGetTexture1DLinearMaxWidth(size_t *width, const Channels *channels,
                                                        int ordinal) {
    TexelFormat format;
    return CALL(app_check_ordinal(APP, ordinal) && app_texel_format(APP, channels, &format) &&
                app_require(APP, width) && app_max_linear_width(APP, format, width));
}
