/* What a GPU's texture unit computes. A fetch first finds the texels that it takes, with their
 * weights. Once the caller has read those, it blends them. */
#ifndef CPU_SAMPLER_H
#define CPU_SAMPLER_H

#include "base/texture.h"

/* One lane's instruction. */
typedef struct {
    unsigned geometry;
    bool has_whole_coordinates, has_gradients, gathers;
    union {
        float real[3];
        int32_t whole[3];
    } at;
    uint32_t layer;
    float level, gradients[2][3];
} Fetch;

enum { SAMPLER_MAX_TAPS = 16, TEXEL_MAX_BYTES = 16 };

/* One texel that a fetch takes. */
typedef struct {
    Address address; /* 0 for the border */
    uint32_t weight; /* in 256ths */
    uint32_t plane;
    uint8_t bytes[TEXEL_MAX_BYTES];
} Tap;

/* With none, the result is 0. A plane is up to four, of one slice of one level. Whole coordinates
 * give a tap that is in none. */
typedef struct {
    unsigned count, planes;
    Tap items[SAMPLER_MAX_TAPS];
} Taps;

/* taps.c: fills in all but their bytes. A gather has four, in the order of its results. */
void taps_find(const Texture *texture, const Fetch *fetch, Taps *taps);

/* texels.c: the four results, each an integer or the bits of a float. */
void texels_blend(const Texture *texture, const Taps *taps, uint32_t results[4]);
void texels_gather(const Texture *texture, const Taps *taps, unsigned channel, uint32_t results[4]);

#endif
