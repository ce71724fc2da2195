/* From coordinates to texels and their weights, as an H200 goes about it. It works in 256ths of a
 * texel, and of a level. */
#include <math.h>
#include <stdlib.h>

#include "cpu/real.h"
#include "cpu/sampler.h"

enum { ONE = 256, BORDER = -1 }; /* a whole texel or level; an index that is outside */

/* The texel at or before a coordinate, which may be outside, and the weight of the next. */
typedef struct {
    int64_t index;
    uint32_t weight;
} Between;

/* One level, while its taps are gathered. */
typedef struct {
    const Texture *texture;
    const TexelImage *image;
    Between on[3];
    Taps *taps;
} Visit;

static int64_t texel_at(int64_t index, int64_t side, TextureEdge edge) {
    if (index >= 0 && index < side) return index;
    if (edge == EDGE_BORDER) return BORDER;
    if (edge == EDGE_CLAMP) return index < 0 ? 0 : side - 1;
    int64_t period = edge == EDGE_MIRROR ? 2 * side : side;
    index = (index % period + period) % period;
    return index < side ? index : period - 1 - index;
}

/* Rounded down to so many bits after the point. Beyond `most`, which is even, it stays there. */
static int64_t to_fixed(float value, unsigned bits, double most) {
    if (!(fabsf(value) >= 0x1p-126f)) return 0;
    double scaled = (value > most ? most : value < -most ? -most : value) * (double)(1 << bits);
    return (int64_t)scaled - ((double)(int64_t)scaled > scaled);
}

/* In 512ths of a texel. A normalized coordinate is first cut to as many bits as the side needs. */
static int64_t in_texels(const Texture *texture, float coordinate, uint32_t side) {
    if (!texture_is_normalized(texture)) return to_fixed(coordinate, 9, 0x1p30);
    unsigned bits = 21 + (side > 1 << 13) + (side > 1 << 14);
    int64_t fixed = to_fixed(coordinate, bits, 0x1p24), period = (int64_t)2 << bits;
    if (llabs(fixed) > 2 * period) fixed = fixed % period + (fixed < 0 ? -period : period);
    return fixed * side >> (bits - 9);
}

static Between nearest(const Texture *texture, float coordinate, uint32_t side) {
    return (Between){in_texels(texture, coordinate, side) >> 9, 0};
}

static Between between(const Texture *texture, float coordinate, uint32_t side, bool clamps) {
    int64_t fixed = ((in_texels(texture, coordinate, side) + 1) >> 1) - ONE / 2;
    int64_t last = (int64_t)(side - 1) * ONE;
    if (clamps) fixed = fixed < 0 ? 0 : fixed > last ? last : fixed;
    return (Between){fixed >> 8, fixed & (ONE - 1)};
}

/* For each face, the axes of a direction that its x and y follow: counted from 1, and negative
 * where they run against them. */
static const int face_axes[CUBE_FACES][2] = {{-3, -2}, {3, -2}, {1, 3}, {1, -3}, {1, -2}, {-1, -2}};

static float along(const float *direction, int axis) {
    return axis < 0 ? -direction[-axis - 1] : direction[axis - 1];
}

static unsigned face_of(const float *direction) {
    float x = fabsf(direction[0]), y = fabsf(direction[1]), z = fabsf(direction[2]);
    unsigned axis = z >= x && z >= y ? 2 : y >= x;
    return 2 * axis + (direction[axis] < 0);
}

/* Moves a texel that is just over one edge of its face to the next face. */
static void cross_seam(int64_t side, int64_t *at) {
    unsigned face = at[2] % CUBE_FACES;
    float direction[3];
    direction[face / 2] = (float)(face % 2 ? -side : side);
    for (unsigned i = 0; i < 2; i++) {
        int axis = face_axes[face][i];
        direction[abs(axis) - 1] = (float)((2 * at[i] + 1 - side) * (axis < 0 ? -1 : 1));
    }
    unsigned next = face_of(direction);
    at[2] += (int)next - (int)face;
    for (unsigned i = 0; i < 2; i++)
        at[i] = texel_at(((int64_t)along(direction, face_axes[next][i]) + side - 1) / 2, side,
                         EDGE_CLAMP);
}

static bool is_seamless(const Texture *texture) {
    return texture->sampling.is_seamless && texture->sampling.filters;
}

static bool is_outside(const Visit *visit, unsigned axis, unsigned corner) {
    return (uint64_t)(visit->on[axis].index + (corner >> axis & 1)) >= visit->image->width;
}

/* `corner` has a bit for each axis, which says that it is the next texel. */
static void add_tap(const Visit *visit, unsigned corner, uint32_t weight) {
    const Texture *texture = visit->texture;
    const TexelImage *image = visit->image;
    const uint32_t sides[] = {image->width, image->height, image->depth};
    int64_t at[3];
    for (unsigned axis = 0; axis < 3; axis++)
        at[axis] = visit->on[axis].index + (corner >> axis & 1);
    if (is_seamless(texture) && (is_outside(visit, 0, corner) || is_outside(visit, 1, corner)))
        cross_seam(image->width, at);
    for (unsigned axis = 0; axis < 3; axis++)
        at[axis] = texel_at(at[axis], sides[axis], texture_edge(texture, axis));
    Tap *tap = &visit->taps->items[visit->taps->count++];
    tap->weight = weight;
    tap->plane = visit->taps->planes;
    tap->address = (at[0] | at[1] | at[2]) < 0
                       ? 0
                       : image->start + at[2] * image_layer_bytes(image) + at[1] * image->pitch +
                             at[0] * texel_bytes(texture->format);
}

static uint32_t part_of(uint32_t total, uint32_t fraction) {
    return (total * fraction + ONE / 2) / ONE;
}

/* Only three faces meet at a cube's corner, so they share the weight of the fourth. */
static void share_corner(const Visit *visit, uint32_t *weights) {
    for (unsigned corner = 0; corner < 4; corner++) {
        if (!is_outside(visit, 0, corner) || !is_outside(visit, 1, corner)) continue;
        uint32_t third = (weights[corner] + 1) / 3;
        weights[corner ^ 1] += third;
        weights[corner ^ 2] += third;
        weights[corner ^ 3] += weights[corner] - 2 * third;
        weights[corner] = 0;
    }
}

/* `total` is split between the columns, and then each column between its rows. */
static void add_plane(const Visit *visit, unsigned plane, uint32_t total) {
    uint32_t right = part_of(total, visit->on[0].weight), left = total - right;
    uint32_t first = part_of(left, ONE - visit->on[1].weight),
             last = part_of(right, visit->on[1].weight);
    uint32_t weights[] = {first, right - last, left - first, last};
    if (is_seamless(visit->texture)) share_corner(visit, weights);
    for (unsigned corner = 0; corner < 4; corner++)
        if (weights[corner]) add_tap(visit, 4 * plane + corner, weights[corner]);
    visit->taps->planes++;
}

/* A plain 1D texture is a 2D one of one row, fetched at a y of 0. */
static void add_level(const Texture *texture, const Fetch *fetch, unsigned level, uint32_t total,
                      Taps *taps) {
    const TexelImage *image = &texture->levels[level];
    const uint32_t sides[] = {image->width, image->height, image->depth};
    Visit visit = {texture, image, .taps = taps};
    visit.on[2].index = fetch->layer < image->depth ? fetch->layer : image->depth - 1;
    unsigned axes = texture->geometry == 1 ? 2 : texture->geometry & GEOMETRY_AXES;
    bool filters = texture->sampling.filters || fetch->gathers;
    for (unsigned axis = 0; axis < axes; axis++) {
        bool clamps =
            texture_edge(texture, axis) == EDGE_CLAMP && !fetch->gathers && !is_seamless(texture);
        visit.on[axis] = filters ? between(texture, fetch->at.real[axis], sides[axis], clamps)
                                 : nearest(texture, fetch->at.real[axis], sides[axis]);
    }
    if (fetch->gathers) {
        static const uint8_t corners[] = {2, 3, 1, 0};
        for (unsigned i = 0; i < COUNT_OF(corners); i++) add_tap(&visit, corners[i], ONE);
    } else if (!filters) {
        add_tap(&visit, 0, total);
        taps->planes++;
    } else {
        uint32_t far = total - part_of(total, ONE - visit.on[2].weight);
        add_plane(&visit, 0, total - far);
        if (far) add_plane(&visit, 1, far);
    }
}

static void find_whole(const Texture *texture, const Fetch *fetch, Taps *taps) {
    const TexelImage *image = texture->levels;
    const int32_t *at = fetch->at.whole;
    uint32_t z = fetch->geometry & GEOMETRY_LAYERED ? fetch->layer : (uint32_t)at[2];
    if ((uint32_t)at[0] < image->width && (uint32_t)at[1] < image->height && z < image->depth)
        add_tap(&(Visit){texture, image, {{at[0], 0}, {at[1], 0}, {z, 0}}, taps}, 0, ONE);
}

/* Turns a direction and its gradients into normalized ones on a face, and makes that its layer. */
static Fetch on_face(const Texture *texture, const Fetch *fetch) {
    const float *direction = fetch->at.real;
    unsigned face = face_of(direction), cubes = texture->levels->depth / CUBE_FACES;
    float major = direction[face / 2], scale = major ? 0.5f / fabsf(major) : 0;
    Fetch flat = {.has_gradients = fetch->has_gradients, .level = fetch->level};
    flat.layer = (fetch->layer < cubes ? fetch->layer : cubes - 1) * CUBE_FACES + face;
    for (unsigned i = 0; i < 2; i++) {
        float minor = along(direction, face_axes[face][i]);
        flat.at.real[i] = fmaf(minor, scale, 1.5f) - 1;
        for (unsigned way = 0; way < 2; way++) {
            const float *step = fetch->gradients[way];
            flat.gradients[way][i] =
                scale * (along(step, face_axes[face][i]) - minor * step[face / 2] / major);
        }
    }
    return flat;
}

/* A cheap estimate of the length, in texels, of a mixture of the two gradients. */
static float length_of(const TexelImage *image, const Fetch *fetch, float first, float second) {
    const uint32_t sides[] = {image->width, image->height, image->depth};
    float most = 0, least = INFINITY, sum = 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        float part = fabsf(first * fetch->gradients[0][axis] + second * fetch->gradients[1][axis]) *
                     (float)sides[axis];
        most = fmaxf(most, part);
        least = fminf(least, part);
        sum += part;
    }
    return most + (sum - most - least) * 11 / 32 + least / 4;
}

/* A GPU looks the first 8 bits of the fraction up in a table. This is within 1/256 of that. */
static float rough_log2(float value) {
    return log2f(bits_float((float_bits(value) & 0x7fff8000) | 0x4000)) + 0.5f / ONE;
}

/* The longest of the gradients and of the diagonals between them counts. */
static float level_of_gradients(const TexelImage *image, const Fetch *fetch) {
    const float diagonal = 11.0f / 16;
    float own = fmaxf(length_of(image, fetch, 1, 0), length_of(image, fetch, 0, 1));
    float mixed = fmaxf(length_of(image, fetch, diagonal, diagonal),
                        length_of(image, fetch, diagonal, -diagonal));
    return rough_log2(fmaxf(own, mixed));
}

static int64_t fixed_level(float level) {
    return to_fixed(level, 8, 64);
}

static uint32_t level_of(const Texture *texture, const Fetch *fetch) {
    const Sampling *sampling = &texture->sampling;
    float asked = fetch->has_gradients ? level_of_gradients(texture->levels, fetch) : fetch->level;
    int64_t level = fixed_level(asked) + fixed_level(sampling->level_bias);
    if (level < fixed_level(sampling->min_level)) level = fixed_level(sampling->min_level);
    if (level > fixed_level(sampling->max_level)) level = fixed_level(sampling->max_level);
    if (!sampling->filters_levels || texture_gives_integers(texture))
        level = (level + ONE / 2) & -ONE;
    int64_t last = (int64_t)(texture->level_count - 1) * ONE;
    return (uint32_t)(level < 0 ? 0 : level > last ? last : level);
}

/* A fetch from a texture of another family gives 0. */
static unsigned family_of(unsigned geometry, bool is_buffer) {
    if (is_buffer && geometry == 1) return 1 | GEOMETRY_LAYERED;
    if (geometry & GEOMETRY_CUBE) return GEOMETRY_CUBE;
    return geometry == 1 || geometry == (2 | GEOMETRY_LAYERED) ? 2 : geometry;
}

void taps_find(const Texture *texture, const Fetch *fetch, Taps *taps) {
    bool is_buffer = texture->resource == RESOURCE_LINEAR;
    taps->count = taps->planes = 0;
    if (family_of(fetch->geometry, fetch->has_whole_coordinates) !=
        family_of(texture->geometry, is_buffer))
        return;
    if (fetch->has_whole_coordinates) return find_whole(texture, fetch, taps);
    if (is_buffer || !texture->levels->width) return;
    Fetch flat;
    if (texture->geometry & GEOMETRY_CUBE) {
        flat = on_face(texture, fetch);
        fetch = &flat;
    }
    uint32_t level = texture->level_count > 1 && !fetch->gathers ? level_of(texture, fetch) : 0;
    add_level(texture, fetch, level / ONE, ONE - level % ONE, taps);
    if (level % ONE) add_level(texture, fetch, level / ONE + 1, level % ONE, taps);
}
