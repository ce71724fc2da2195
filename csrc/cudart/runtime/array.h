/* A whole program's CUDA arrays. */
#ifndef CUDART_RUNTIME_ARRAY_H
#define CUDART_RUNTIME_ARRAY_H

#include "core/rows.h"
#include "cudart/runtime/app.h"

/* cudaChannelFormatDesc */
typedef struct {
    int bits[4], kind;
} Channels;

bool app_texel_format(App *app, const Channels *channels, TexelFormat *format);

/* The extent is in texels. `levels` is NULL for an array that is not mipmapped. */
bool app_allocate_array(App *app, const Channels *channels, Extent3 extent, unsigned flags,
                        const unsigned *levels, void **handle);
bool app_free_array(App *app, const void *handle, bool is_mipmapped);
bool app_array_level(App *app, const void *mipmap, unsigned level, void **handle);

/* What a handle stands for. */
typedef struct {
    Array *array;
    unsigned level;   /* 0 for all of a mipmap */
    TexelImage image; /* of that level */
} ArrayPart;

/* `access` is "read" or "write" if the handle is an end of a copy, or else NULL. */
bool app_array(App *app, const void *handle, bool is_mipmapped, const char *access,
               ArrayPart *part);

/* Each of the results may be NULL. */
bool app_describe_array(App *app, const void *handle, Channels *channels, Extent3 *extent,
                        unsigned *flags);

#endif
