/* A whole program's texture and surface objects. */
#ifndef CUDART_RUNTIME_TEXTURE_H
#define CUDART_RUNTIME_TEXTURE_H

#include "cudart/runtime/array.h"

/* The start of a cudaResourceDesc, which is all that CUDA 12 has of it. */
typedef struct {
    ResourceKind kind;
    const void *start; /* or an array's handle */
    Channels channels;
    size_t width, height, pitch; /* the width of linear memory is in bytes */
} Resource;

/* What an object was made from. */
typedef struct {
    Resource resource;
    Sampling sampling;
    TextureView view; /* zeroed if it has none */
} TextureRecipe;

/* `view` may be NULL. */
bool app_create_texture(App *app, const Resource *resource, const Sampling *sampling,
                        const TextureView *view, uint64_t *handle);
bool app_create_surface(App *app, const Resource *resource, uint64_t *handle);
bool app_destroy_texture(App *app, uint64_t handle, bool is_surface);

/* NULL after a failure. */
const TextureRecipe *app_texture_recipe(App *app, uint64_t handle, bool is_surface);

#endif
