/* From the bytes of texels to the results of a fetch, with the precision of an H200's filter. */
#include <math.h>

#include "base/vec.h"
#include "cpu/half.h"
#include "cpu/sampler.h"

enum { ONE = 256, NO_EXPONENT = -200 }; /* a tap's full weight; the exponent of 0 */

static bool is_srgb(const Texture *texture, unsigned channel) {
    TexelFormat format = texture->format;
    return texture->sampling.is_srgb && texture->sampling.reads_normalized &&
           format.kind == TEXEL_UNSIGNED && format.channel_bytes == 1 &&
           channel < (format.channels == 4 ? 3 : 1);
}

/* The integer that reads as 1. */
static int32_t unit_of(TexelFormat format) {
    return (1 << (8 * format.channel_bytes - (format.kind == TEXEL_SIGNED))) - 1;
}

static double power_of_2(int exponent) {
    return bits_double((uint64_t)(exponent + 1023) << 52);
}

/* The least power of 2 that is above its magnitude, as an exponent. */
static int exponent_of(double value) {
    return (int)(double_bits(value) >> 52 & 0x7ff) - 1022;
}

static int higher(int a, int b) {
    return a > b ? a : b;
}

/* A float on its way into the filter. `exponent` may be higher than its own. */
typedef struct {
    double value;
    int exponent;
} Term;

static double linear_light(uint32_t code) {
    double level = code / 255.0;
    return level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4);
}

/* Each run of 8 codes shares an exponent, and has 8 bits below it. */
static Term decode_srgb(uint32_t code) {
    int exponent = higher(exponent_of(linear_light(code | 7)), -6);
    return (Term){round(linear_light(code) * power_of_2(8 - exponent)) * power_of_2(exponent - 8),
                  exponent};
}

static uint32_t encode_srgb(float light) {
    double level = light <= 0.0031308f ? light * 12.92 : 1.055 * pow(light, 1 / 2.4) - 0.055;
    return (uint32_t)lround(255 * level);
}

static uint32_t cut_to_f16(float value) {
    uint32_t half = float_to_f16(value);
    return half - (fabsf(f16_to_float(half)) > fabsf(value));
}

/* The border's colour becomes a texel of the texture's own format. */
static uint32_t border_bits(const Texture *texture, unsigned channel) {
    TexelFormat format = texture->format;
    float colour = texture->sampling.border[channel];
    if (format.kind == TEXEL_FLOAT && format.channel_bytes == 2) return cut_to_f16(colour);
    if (!texture->sampling.reads_normalized) return float_bits(colour);
    colour = isnan(colour) ? 0 : fminf(fmaxf(colour, format.kind == TEXEL_SIGNED ? -1 : 0), 1);
    if (is_srgb(texture, channel)) return encode_srgb(colour);
    double sixteenths = trunc(16.0 * colour * unit_of(format));
    return (uint32_t)(int32_t)copysign(ceil(fabs(sixteenths) / 16 - 0.5), colour);
}

/* As it is stored, and extended by its sign if it is a signed integer. */
static uint32_t channel_bits(const Texture *texture, const Tap *tap, unsigned channel) {
    TexelFormat format = texture->format;
    uint32_t bits, unused = 32 - 8 * format.channel_bytes;
    if (tap->address)
        memcpy(&bits, tap->bytes + (size_t)channel * format.channel_bytes, sizeof bits);
    else
        bits = border_bits(texture, channel);
    bits <<= unused;
    return format.kind == TEXEL_SIGNED ? (uint32_t)((int32_t)bits >> unused) : bits >> unused;
}

static uint32_t normalized(int64_t value, int32_t unit) {
    return float_bits((float)(value < -unit ? -unit : value) / (float)unit);
}

static uint32_t unfiltered(const Texture *texture, const Tap *tap, unsigned channel) {
    TexelFormat format = texture->format;
    uint32_t bits = channel_bits(texture, tap, channel);
    if (format.kind == TEXEL_FLOAT && format.channel_bytes == 2)
        return float_bits(f16_to_float(bits));
    if (!texture->sampling.reads_normalized) return bits;
    if (is_srgb(texture, channel)) return float_bits((float)decode_srgb(bits).value);
    return normalized((int32_t)bits, unit_of(format));
}

/* Integers are filtered to 16 bits. */
static uint32_t filter_integers(const Texture *texture, const Taps *taps, unsigned channel) {
    TexelFormat format = texture->format;
    int64_t sum = 0;
    VEC_EACH(tap, taps) sum += (int64_t)tap->weight * (int32_t)channel_bits(texture, tap, channel);
    if (format.channel_bytes == 2) return normalized((sum + ONE / 2) >> 8, unit_of(format));
    if (format.kind == TEXEL_UNSIGNED) return normalized(sum + ((sum + ONE / 2) >> 8), UINT16_MAX);
    return normalized(sum + (((sum >> 4) + (sum >> 12) + 4) >> 3), INT16_MAX);
}

/* How a format goes through the filter. */
typedef struct {
    int term_bits;   /* that are kept of each texel, below the highest exponent in its plane */
    int result_bits; /* significant ones */
    int least_exponent;
    uint32_t nan;
} Precision;

static const Precision of_floats = {28, 24, -125, 0x7fffffff},
                       of_halves = {15, 11, -13, 0x7fffe000}, of_srgb = {8, 11, -13, 0};

static double flushed(double value) {
    return fabs(value) < 0x1p-126 ? copysign(0, value) : value;
}

static Term term_of(const Texture *texture, const Tap *tap, unsigned channel,
                    const Precision *precision) {
    if (precision == &of_srgb) return decode_srgb(channel_bits(texture, tap, channel));
    double value = flushed(bits_float(unfiltered(texture, tap, channel)));
    return (Term){value,
                  value ? higher(exponent_of(value), precision->least_exponent) : NO_EXPONENT};
}

/* To a multiple of a power of 2. */
static double to_step(double value, int exponent, double (*rounding)(double)) {
    return rounding(value * power_of_2(-exponent)) * power_of_2(exponent);
}

/* A plane's terms are cut at its highest exponent, and then summed exactly. */
static Term sum_of_plane(const Texture *texture, const Taps *taps, unsigned plane, unsigned channel,
                         const Precision *precision) {
    Term terms[4], sum = {-0.0, NO_EXPONENT};
    uint32_t weights[4], count = 0;
    VEC_EACH(tap, taps) {
        if (tap->plane != plane) continue;
        weights[count] = tap->weight;
        terms[count] = term_of(texture, tap, channel, precision);
        sum.exponent = higher(sum.exponent, terms[count++].exponent);
    }
    for (unsigned i = 0; i < count; i++)
        sum.value +=
            to_step(terms[i].value, sum.exponent - precision->term_bits, trunc) * weights[i] / ONE;
    return sum;
}

/* The sums of planes are cut again as they are added, at an exponent that goes in steps of 4. */
static Term add_sums(Term a, Term b, const Precision *precision) {
    int exponent = higher(a.exponent, b.exponent),
        step = ((exponent + 2) & -4) - precision->term_bits - 10;
    return (Term){to_step(a.value, step, floor) + to_step(b.value, step, floor), exponent};
}

/* A tie in the result is rounded away from 0. */
static uint32_t filter_floats(const Texture *texture, const Taps *taps, unsigned channel,
                              const Precision *precision) {
    Term total = sum_of_plane(texture, taps, 0, channel, precision);
    for (unsigned plane = 1; plane < taps->planes; plane++)
        total = add_sums(total, sum_of_plane(texture, taps, plane, channel, precision), precision);
    double sum = total.value;
    if (isnan(sum)) return precision->nan;
    int exponent = higher(exponent_of(sum), precision->least_exponent);
    if (isfinite(sum)) sum = to_step(sum, exponent - precision->result_bits, round);
    return float_bits((float)flushed(sum));
}

static uint32_t filtered(const Texture *texture, const Taps *taps, unsigned channel) {
    TexelFormat format = texture->format;
    if (is_srgb(texture, channel)) return filter_floats(texture, taps, channel, &of_srgb);
    if (format.kind != TEXEL_FLOAT) return filter_integers(texture, taps, channel);
    return filter_floats(texture, taps, channel,
                         format.channel_bytes == 4 ? &of_floats : &of_halves);
}

void texels_blend(const Texture *texture, const Taps *taps, uint32_t results[4]) {
    const Sampling *sampling = &texture->sampling;
    bool filters = taps->planes && !texture_gives_integers(texture) &&
                   (sampling->filters || (sampling->filters_levels && texture->level_count > 1));
    for (unsigned channel = 0; channel < texture->format.channels; channel++)
        results[channel] =
            filters ? filtered(texture, taps, channel) : unfiltered(texture, taps->items, channel);
}

void texels_gather(const Texture *texture, const Taps *taps, unsigned channel,
                   uint32_t results[4]) {
    for (unsigned i = 0; i < 4 && channel < texture->format.channels; i++) {
        bool is_widened = texture->sampling.reads_normalized && !is_srgb(texture, channel);
        results[i] = is_widened ? filter_integers(texture, &(Taps){1, 1, {taps->items[i]}}, channel)
                                : unfiltered(texture, &taps->items[i], channel);
    }
}
