/* The CPU device needs only the books. A GPU also gets the driver's own arrays and objects. */
#include "core/textures.h"

static const struct TextureOps *hardware_of(const Device *device) {
    return device->backend->ops->textures;
}

static Element element_of(const ArrayShape *shape) {
    Element element = {.size = texel_bytes(shape->format)};
    Rows *rows = &element.rows;
    if (shape->levels > 1) return element;
    if (shape->height && shape->depth) rows->extents[rows->count++] = shape->height;
    if (shape->height || shape->depth) rows->extents[rows->count++] = shape->width;
    return element;
}

bool textures_add_array(Device *device, Array array, Error *error) {
    Textures *textures = &device->textures;
    if (!VEC_RESERVE(&textures->arrays, textures->arrays.count + 1)) return error_no_memory(error);
    if (hardware_of(device) &&
        !hardware_of(device)->create_array(device->backend, &array.shape, array.is_mipmapped,
                                           &array.hardware, error))
        return device_failed(device, error);
    allocation_retain(array.texels)->element = element_of(&array.shape);
    textures->arrays.items[textures->arrays.count++] = array;
    return true;
}

static void destroy_hardware(Device *device, Array *array) {
    if (array->hardware.levels[0])
        hardware_of(device)->destroy_array(device->backend, &array->hardware);
    array->hardware = (HardwareArray){0};
}

void textures_drop_array(Device *device, Array *array) {
    Textures *textures = &device->textures;
    destroy_hardware(device, array);
    if (++textures->freed_count <= TEXTURES_REMEMBERED) return;
    size_t oldest = 0;
    while (!textures->arrays.items[oldest].texels->freed) oldest++;
    allocation_release(textures->arrays.items[oldest].texels);
    VEC_REMOVE(&textures->arrays, oldest);
    textures->freed_count--;
}

/* As on a GPU, textures and surfaces take the lowest number that neither has. */
static bool choose_handle(const Textures *textures, uint64_t *handle, Error *error) {
    size_t count = textures->objects.count + 2;
    bool *is_taken = calloc(count, sizeof *is_taken);
    if (!is_taken) return error_no_memory(error);
    VEC_EACH(object, &textures->objects)
        if ((*object)->handle < count) is_taken[(*object)->handle] = true;
    for (*handle = 1; is_taken[*handle];) ++*handle;
    free(is_taken);
    return true;
}

static bool obtain_handle(Device *device, const TextureRequest *request, uint64_t *handle,
                          Error *error) {
    if (!hardware_of(device)) return choose_handle(&device->textures, handle, error);
    const Array *array = request->array;
    void *resource = array ? array->hardware.levels[request->level] : NULL;
    if (array && request->texture.resource == RESOURCE_MIPMAP) resource = array->hardware.mipmap;
    return hardware_of(device)->create(device->backend, &request->texture, resource, request->view,
                                       handle, error) ||
           device_failed(device, error);
}

static void discard(Device *device, TextureObject *object) {
    if (hardware_of(device))
        hardware_of(device)->destroy(device->backend, object->handle, object->texture.is_surface);
    allocation_release(object->allocation);
    free(object->asked);
    free(object);
}

static uint64_t *live_slot(Textures *textures, const TextureObject *object) {
    return number_map_at(&textures->live, texture_key(object->handle, object->texture.is_surface));
}

/* Memory that a library has allocated. */
static bool is_foreign(Device *device, Address address) {
    size_t size;
    return device->backend->ops->locate(device->backend, address, &address, &size);
}

TextureObject *textures_create(Device *device, const TextureRequest *request, Site site,
                               Error *error) {
    Textures *textures = &device->textures;
    TextureObject *object = calloc(1, sizeof *object);
    if (!(object ? obtain_handle(device, request, &object->handle, error)
                 : error_no_memory(error))) {
        free(object);
        return NULL;
    }
    object->texture = request->texture;
    object->allocation = request->allocation ? allocation_retain(request->allocation) : NULL;
    object->is_stray = !object->allocation && !is_foreign(device, object->texture.levels->start);
    if (object->texture.is_surface) request->array->has_surface = true;
    object->created_at = site;
    uint64_t *slot = live_slot(textures, object);
    if (slot && VEC_PUSH(&textures->objects, object)) {
        *slot = (uintptr_t)&object->texture;
        return object;
    }
    discard(device, object);
    error_no_memory(error);
    return NULL;
}

static void remove_object(Textures *textures, const TextureObject *object) {
    size_t at = textures->objects.count - 1;
    while (textures->objects.items[at] != object) at--;
    VEC_REMOVE(&textures->objects, at);
}

/* A checked device holds the handle back for a while, or the next object would get it. */
void textures_destroy(Device *device, TextureObject *object, Site site) {
    Textures *textures = &device->textures;
    uint64_t *slot = live_slot(textures, object);
    if (slot) *slot = 0;
    object->is_destroyed = true;
    object->destroyed_at = site;
    remove_object(textures, object);
    textures->objects.items[textures->objects.count++] = object;
    if (++textures->destroyed_count <= (device->checked ? TEXTURES_REMEMBERED : 0)) return;
    TextureObject **first = textures->objects.items;
    while (!(*first)->is_destroyed) first++;
    TextureObject *oldest = *first;
    remove_object(textures, oldest);
    discard(device, oldest);
    textures->destroyed_count--;
}

static bool make_equal(Device *device, Array *array, Error *error) {
    for (unsigned level = 0; array->newer && level < array->shape.levels; level++) {
        TexelImage image = array_level(&array->shape, array->texels->range.start, level);
        if (!hardware_of(device)->copy_level(device->backend, array->hardware.levels[level], &image,
                                             array->newer == NEWER_TEXELS, error))
            return device_failed(device, error);
    }
    array->newer = NEWER_NEITHER;
    return true;
}

bool textures_before_copy(Device *device, const Allocation *allocation, bool writes, Error *error) {
    Array *array = allocation ? textures_array(&device->textures, allocation->id) : NULL;
    if (!array || !hardware_of(device)) return true;
    if (array->newer == NEWER_HARDWARE && !make_equal(device, array, error)) return false;
    if (writes) array->newer = NEWER_TEXELS;
    return true;
}

static void review(const Textures *textures, TextureObject *object) {
    const Allocation *allocation = object->allocation;
    const Array *array = allocation ? textures_array(textures, allocation->id) : NULL;
    object->texture.is_lost = allocation ? allocation->freed : object->is_stray;
    object->texture.is_writable = !array || array->has_surface;
}

/* A replay reads the texels. Only the checker learns which surfaces a launch writes, so without it
 * any may change. */
bool textures_before_launch(Device *device, Error *error) {
    VEC_EACH(object, &device->textures.objects) review(&device->textures, *object);
    if (!hardware_of(device)) return true;
    bool may_replay = device->checked && device->races != RACES_OFF;
    VEC_EACH(array, &device->textures.arrays) {
        if (array->texels->freed) continue;
        if ((array->newer == NEWER_TEXELS || may_replay) && !make_equal(device, array, error))
            return false;
        if (!device->checked && array->has_surface) array->newer = NEWER_HARDWARE;
    }
    return true;
}

void textures_close(Device *device) {
    Textures *textures = &device->textures;
    VEC_EACH(object, &textures->objects) discard(device, *object);
    VEC_FREE(&textures->objects);
    number_map_free(&textures->live);
    VEC_EACH(array, &textures->arrays) destroy_hardware(device, array);
}

void textures_free(Device *device) {
    VEC_EACH(array, &device->textures.arrays) allocation_release(array->texels);
    VEC_FREE(&device->textures.arrays);
}
