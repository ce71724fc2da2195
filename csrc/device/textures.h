/* A device's arrays, and its texture and surface objects. core/textures.h makes and ends them. */
#ifndef DEVICE_TEXTURES_H
#define DEVICE_TEXTURES_H

#include "base/number_map.h"
#include "base/texture.h"
#include "device/ledger.h"

/* So many freed arrays and destroyed objects are remembered, for a late use of them to be named. */
enum { TEXTURES_REMEMBERED = 256 };

/* A CUDA array. base/texture.h says why a GPU has two copies of its texels. */
typedef struct {
    ArrayShape shape;
    uint64_t serial; /* higher than any before, even one of an earlier device */
    bool is_mipmapped;
    bool has_surface;   /* or has had one: a GPU does not insist on ARRAY_SURFACE */
    Allocation *texels; /* which is freed when the array is */
    HardwareArray hardware;
    /* Which of a GPU's two copies has changed since they were last equal. */
    enum { NEWER_NEITHER, NEWER_TEXELS, NEWER_HARDWARE } newer;
} Array;

/* A texture object or a surface object. */
typedef struct {
    Texture texture;
    uint64_t handle;
    Allocation *allocation; /* that its texels start in, live or freed; or NULL */
    bool is_stray;          /* they start in no memory of the device's */
    Site created_at, destroyed_at;
    bool is_destroyed;
    /* The checker's: all its texels were seen to be written, and the launches until then. */
    bool is_written;
    uint64_t launches;
    void *asked; /* the maker's own note, from malloc; it goes when the object does */
} TextureObject;

/* Zeroed, it is empty. */
typedef struct Textures {
    VEC(Array) arrays;            /* by the id of their texels */
    VEC(TextureObject *) objects; /* the destroyed ones are in the order of that */
    NumberMap live;               /* for BackendOptions.textures */
    size_t freed_count, destroyed_count;
} Textures;

/* The array, live or remembered, whose texels have this id; or NULL. */
Array *textures_array(const Textures *textures, uint64_t id);

/* A cudaArray_t or a cudaMipmappedArray_t is no address, but holds an array's serial and a
 * `number`: its level counted from 1, or 0 for all of a mipmap. The second gives NULL for any other
 * value. */
void *array_handle(const Array *array, unsigned number);
Array *textures_decode(const Textures *textures, const void *handle, unsigned *number);

/* The object, live or remembered, that has this handle; or NULL. */
TextureObject *textures_object(const Textures *textures, uint64_t handle, bool is_surface);

#endif
