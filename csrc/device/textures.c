/* Looking arrays and objects up. */
#include "device/textures.h"

/* Handles lie where neither a device nor the host has memory. */
#define FIRST_HANDLE ((uintptr_t)0x3f0000000000)
enum { LEVEL_STEP = 16, SERIAL_STEP = 32 * LEVEL_STEP };

static int compare_id(const void *key, const void *item) {
    uint64_t id = *(const uint64_t *)key, other = ((const Array *)item)->texels->id;
    return (id > other) - (id < other);
}

Array *textures_array(const Textures *textures, uint64_t id) {
    if (!textures->arrays.count) return NULL;
    return bsearch(&id, textures->arrays.items, textures->arrays.count, sizeof(Array), compare_id);
}

void *array_handle(const Array *array, unsigned number) {
    return (void *)(FIRST_HANDLE + array->serial * SERIAL_STEP + (size_t)number * LEVEL_STEP);
}

static int compare_serial(const void *key, const void *item) {
    uint64_t serial = *(const uint64_t *)key, other = ((const Array *)item)->serial;
    return (serial > other) - (serial < other);
}

Array *textures_decode(const Textures *textures, const void *handle, unsigned *number) {
    if (!textures->arrays.count) return NULL;
    uint64_t offset = (uintptr_t)handle - FIRST_HANDLE, serial = offset / SERIAL_STEP;
    Array *array = bsearch(&serial, textures->arrays.items, textures->arrays.count, sizeof *array,
                           compare_serial);
    *number = offset % SERIAL_STEP / LEVEL_STEP;
    bool is_known = array && offset % LEVEL_STEP == 0 && *number <= array->shape.levels &&
                    (*number || array->is_mipmapped);
    return is_known ? array : NULL;
}

TextureObject *textures_object(const Textures *textures, uint64_t handle, bool is_surface) {
    VEC_EACH(object, &textures->objects)
        if ((*object)->handle == handle && (*object)->texture.is_surface == is_surface)
            return *object;
    return NULL;
}
