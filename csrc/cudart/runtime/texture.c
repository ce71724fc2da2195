/* Which textures and surfaces the runtime makes, and the likely cause of one that it refuses. */
#include "cudart/runtime/texture.h"

#include <inttypes.h>

#include "core/textures.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/texture_limits.h"

enum { LAST_PLAIN_VIEW = 0x18, LAST_VIEW = 0x22 };

static bool over_array(App *app, const Resource *resource, TextureRequest *request) {
    ArrayPart part = {0};
    bool is_mipmap = resource->kind == RESOURCE_MIPMAP;
    if (!app_array(app, resource->start, is_mipmap, NULL, &part)) return false;
    const ArrayShape *shape = &part.array->shape;
    Texture *texture = &request->texture;
    request->array = part.array;
    request->allocation = part.array->texels;
    request->level = part.level;
    texture->geometry = array_geometry(shape);
    texture->format = shape->format;
    texture->level_count = is_mipmap ? shape->levels : 1;
    for (unsigned level = 0; level < texture->level_count; level++)
        texture->levels[level] =
            array_level(shape, request->allocation->range.start, part.level + level);
    return true;
}

/* The runtime does not look at what lies there, so any fault is a fetch's. */
static bool over_memory(App *app, const Resource *resource, TextureRequest *request) {
    Texture *texture = &request->texture;
    Address start = (uintptr_t)resource->start;
    if (!app_texel_format(app, &resource->channels, &texture->format)) return false;
    bool is_linear = resource->kind == RESOURCE_LINEAR;
    Extent3 extent = {resource->width, resource->height, 1};
    if (is_linear) extent = (Extent3){resource->width / texel_bytes(texture->format), 1, 1};
    if (is_linear ? !app_check_linear(app, start, texture->format, extent.width)
                  : !app_check_pitched(app, start, extent, resource->pitch))
        return false;
    request->allocation = ledger_find(&app->device->ledger, start);
    if (!request->allocation) request->allocation = (Allocation *)app_find_freed(app, start);
    texture->geometry = is_linear ? 1 : 2;
    texture->level_count = 1;
    texture->levels[0] = (TexelImage){start, is_linear ? resource->width : resource->pitch,
                                      (uint32_t)extent.width, (uint32_t)extent.height, 1};
    return true;
}

/* Copies `given`, without what the program may have left unset. Pitched memory of no height counts
 * as linear. */
static bool tidy(App *app, const Resource *given, Resource *resource) {
    if (!given) return app_fail(app, CODE_INVALID_VALUE, "its cudaResourceDesc is a null pointer");
    *resource = (Resource){given->kind, .start = given->start};
    if (given->kind != RESOURCE_LINEAR && given->kind != RESOURCE_PITCHED) return true;
    *resource = *given;
    if (given->kind == RESOURCE_PITCHED && given->height) return true;
    const int *bits = given->channels.bits;
    if (given->kind == RESOURCE_PITCHED)
        resource->width *= ((size_t)bits[0] + bits[1] + bits[2] + bits[3]) / 8;
    resource->kind = RESOURCE_LINEAR;
    resource->height = resource->pitch = 0;
    return true;
}

static bool read_resource(App *app, const Resource *resource, TextureRequest *request) {
    if (!device_ready(app->device, &app->error)) return false;
    request->texture.resource = resource->kind;
    if ((unsigned)resource->kind <= RESOURCE_MIPMAP) return over_array(app, resource, request);
    if ((unsigned)resource->kind <= RESOURCE_PITCHED) return over_memory(app, resource, request);
    app_fail(app, CODE_INVALID_VALUE, "%d is no resType.", resource->kind);
    return app_hint(app, "Clear the cudaResourceDesc before you fill it in, as with = {}.");
}

/* Those of cudaResourceViewFormat go by threes, for 1, 2 and 4 channels. */
static TexelFormat format_of_view(int number) {
    static const TexelFormat kinds[] = {
        {TEXEL_UNSIGNED, .channel_bytes = 1}, {TEXEL_SIGNED, .channel_bytes = 1},
        {TEXEL_UNSIGNED, .channel_bytes = 2}, {TEXEL_SIGNED, .channel_bytes = 2},
        {TEXEL_UNSIGNED, .channel_bytes = 4}, {TEXEL_SIGNED, .channel_bytes = 4},
        {TEXEL_FLOAT, .channel_bytes = 2},    {TEXEL_FLOAT, .channel_bytes = 4}};
    TexelFormat format = kinds[(number - 1) / 3];
    format.channels = 1u << (number - 1) % 3;
    return format;
}

/* Why a view does not suit its array, or NULL. */
static const char *flaw_of_view(const TextureView *view, const TextureRequest *request) {
    const Texture *texture = &request->texture;
    const ArrayShape *shape = &request->array->shape;
    const TexelImage *image = texture->levels;
    if (view->format <= 0 || view->format > LAST_VIEW) return "its view has no such format";
    if (texel_bytes(format_of_view(view->format)) != texel_bytes(shape->format))
        return "the texels of its view and of its array differ in size";
    if (view->width != image->width || view->height != (shape->height ? image->height : 0) ||
        view->depth != (shape->depth ? image->depth : 0))
        return "its view has another size than its array";
    if (view->first_level > view->last_level || view->last_level >= texture->level_count)
        return "its view has levels that its array lacks";
    if (view->first_layer > view->last_layer || view->first_layer >= image->depth ||
        view->last_layer > (shape->flags & ARRAY_LAYERED ? image->depth : 0))
        return "its view has layers that its array lacks";
    return NULL;
}

/* The read mode has been settled for the array's own format, so a view's small integers over floats
 * are read as normalized. */
static void change_format(Texture *texture, TexelFormat format) {
    texture->sampling.reads_normalized =
        !texture_gives_integers(texture) && format.kind != TEXEL_FLOAT && format.channel_bytes < 4;
    texture->format = format;
}

static bool apply_view(App *app, const TextureView *view, TextureRequest *request) {
    Texture *texture = &request->texture;
    if (view->format > LAST_PLAIN_VIEW && view->format <= LAST_VIEW)
        return error_set(&app->error, ERROR_UNSUPPORTED,
                         "%s: pycumem does not support block-compressed textures", app->call);
    const char *flaw = flaw_of_view(view, request);
    if (flaw) return app_fail(app, CODE_INVALID_VALUE, "%s", flaw);
    change_format(texture, format_of_view(view->format));
    texture->level_count = view->last_level - view->first_level + 1;
    for (unsigned level = 0; level < texture->level_count; level++) {
        TexelImage *image = &texture->levels[level];
        *image = texture->levels[view->first_level + level];
        if (!(texture->geometry & GEOMETRY_LAYERED)) continue;
        image->start += view->first_layer * image_layer_bytes(image);
        if (view->last_layer < image->depth) image->depth = view->last_layer + 1;
        image->depth -= view->first_layer;
    }
    return true;
}

static bool has_known_modes(const Sampling *sampling) {
    const TextureEdge *edges = sampling->edges;
    return (unsigned)(edges[0] | edges[1] | edges[2]) <= EDGE_BORDER &&
           (unsigned)(sampling->filters | sampling->filters_levels) <= 1;
}

/* Each switch as 0 or 1. */
static Sampling tidy_sampling(Sampling sampling) {
    sampling.reads_normalized = sampling.reads_normalized == 1;
    sampling.is_srgb = sampling.is_srgb != 0;
    sampling.is_normalized = sampling.is_normalized != 0;
    sampling.is_exact_trilinear = sampling.is_exact_trilinear != 0;
    sampling.is_seamless = sampling.is_seamless != 0;
    return sampling;
}

static bool check_sampling(App *app, const Texture *texture) {
    const Sampling *sampling = &texture->sampling;
    TexelFormat format = texture->format;
    if (!has_known_modes(sampling) ||
        (sampling->is_seamless && !(texture->geometry & GEOMETRY_CUBE))) {
        app_fail(app, CODE_INVALID_VALUE,
                 "its cudaTextureDesc has a mode that this texture cannot.");
        return app_hint(app, "Clear the cudaTextureDesc before you fill it in, as with = {}.");
    }
    if (format.is_normalized && !sampling->reads_normalized)
        return app_fail(app, CODE_INVALID_NORM, "its format needs cudaReadModeNormalizedFloat");
    if (sampling->filters && format.kind != TEXEL_FLOAT &&
        (!sampling->reads_normalized || format.channel_bytes == 4)) {
        app_fail(app, CODE_INVALID_FILTER, "a texture that gives integers cannot be filtered.");
        return app_hint(
            app, "Use cudaFilterModePoint, or for 8 or 16 bits cudaReadModeNormalizedFloat.");
    }
    if (sampling->reads_normalized && (format.kind == TEXEL_FLOAT || format.channel_bytes == 4)) {
        app_fail(app, CODE_INVALID_NORM,
                 "only integers of 8 or 16 bits can be read as normalized floats.");
        return app_hint(app, "Use cudaReadModeElementType.");
    }
    return true;
}

static bool create(App *app, const TextureRequest *request, TextureRecipe recipe,
                   uint64_t *handle) {
    TextureRecipe *kept = malloc(sizeof *kept);
    if (!kept) return error_no_memory(&app->error);
    TextureObject *object = textures_create(app->device, request, app->site, &app->error);
    if (!object) {
        free(kept);
        return false;
    }
    *kept = recipe;
    object->asked = kept;
    *handle = object->handle;
    return true;
}

bool app_create_texture(App *app, const Resource *resource, const Sampling *sampling,
                        const TextureView *view, uint64_t *handle) {
    TextureRequest request = {0};
    TextureRecipe recipe = {0};
    if (!app_require(app, handle) || !tidy(app, resource, &recipe.resource) ||
        !read_resource(app, &recipe.resource, &request))
        return false;
    if (!sampling)
        return app_fail(app, CODE_INVALID_HANDLE, "its cudaTextureDesc is a null pointer");
    request.texture.sampling = recipe.sampling = tidy_sampling(*sampling);
    if (!check_sampling(app, &request.texture)) return false;
    if (view && request.array) {
        recipe.view = *view;
        request.view = view;
        if (!apply_view(app, view, &request)) return false;
    }
    return create(app, &request, recipe, handle);
}

bool app_create_surface(App *app, const Resource *resource, uint64_t *handle) {
    TextureRequest request = {.texture.is_surface = true};
    TextureRecipe recipe = {0};
    if (!app_require(app, handle) || !tidy(app, resource, &recipe.resource) ||
        !read_resource(app, &recipe.resource, &request))
        return false;
    if (resource->kind != RESOURCE_ARRAY) {
        app_fail(app, CODE_INVALID_VALUE, "a surface needs cudaResourceTypeArray.");
        return app_hint(app, "A kernel writes other memory through a pointer. For a mipmapped "
                             "array, take one level with cudaGetMipmappedArrayLevel.");
    }
    return create(app, &request, recipe, handle);
}

/* The runtime passes over a handle that stands for nothing. */
bool app_destroy_texture(App *app, uint64_t handle, bool is_surface) {
    if (!device_ready(app->device, &app->error)) return false;
    TextureObject *object = textures_object(&app->device->textures, handle, is_surface);
    if (object && !object->is_destroyed) textures_destroy(app->device, object, app->site);
    return true;
}

const TextureRecipe *app_texture_recipe(App *app, uint64_t handle, bool is_surface) {
    const char *noun = is_surface ? "surface" : "texture";
    const TextureObject *object = textures_object(&app->device->textures, handle, is_surface);
    if (object && !object->is_destroyed) return object->asked;
    if (object) {
        app->misuse.freed_at = object->destroyed_at;
        app_fail(app, CODE_INVALID_VALUE, "its %s object no longer exists", noun);
    } else {
        app_fail(app, CODE_INVALID_VALUE, "%#" PRIx64 " is no %s object", handle, noun);
    }
    return NULL;
}
