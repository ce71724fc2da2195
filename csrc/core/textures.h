/* Making and ending arrays, textures and surfaces, and keeping a GPU's two copies of each array
 * equal: see base/texture.h. An Array stays at its address until the next is made or freed. */
#ifndef CORE_TEXTURES_H
#define CORE_TEXTURES_H

#include "device/device.h"

/* The array's `texels` are the newest allocation, and have the size that its shape needs. */
bool textures_add_array(Device *device, Array array, Error *error);
/* Its texels have just been freed. */
void textures_drop_array(Device *device, Array *array);

typedef struct {
    Texture texture;
    Allocation *allocation; /* or NULL */
    Array *array;           /* NULL over linear or pitched memory */
    unsigned level;         /* of the array, unless the resource is all of a mipmap */
    const TextureView *view;
} TextureRequest;

TextureObject *textures_create(Device *device, const TextureRequest *request, Site site,
                               Error *error);
void textures_destroy(Device *device, TextureObject *object, Site site);

/* These come before a copy reads or writes any allocation, which may be NULL, and any launch. */
bool textures_before_copy(Device *device, const Allocation *allocation, bool writes, Error *error);
bool textures_before_launch(Device *device, Error *error);

/* The books of its arrays outlast a device's closing, as its ledger does. */
void textures_close(Device *device);
void textures_free(Device *device);

#endif
