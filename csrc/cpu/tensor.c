/* How tensor cores multiply and add. Integers and doubles hold no surprise. For smaller floats PTX
 * leaves the rounding open, and this does what an H100 was seen to do:
 *
 * A row's products are exact, and are added to the old sum in one step. Each term is first cut to
 * 25 bits after the point of the term with the greatest exponent. A product's exponent is the sum
 * of its factors'. The total is then cut to a float, or rounded to a half.
 */
#include "cpu/tensor.h"

#include <math.h>

#include "cpu/real.h"
#include "cpu/vector.h"

enum { KEPT_BITS = 25, COLUMNS = 8 /* that are summed side by side */ };
enum { EXPONENT_OF_ZERO = -1000, FLOAT_BIAS = 127, DOUBLE_BIAS = 1023 };

/* GCC would unroll so short a loop before it tried to vectorise it. */
#define SIDE_BY_SIDE(at) _Pragma("GCC unroll 1") for (size_t at = 0; at < COLUMNS; at++)

/* Each number is its significand, which has its sign and is below 2, times 2 to its exponent. */
typedef struct {
    _Alignas(ROW_ALIGNMENT) float significands[PTX_MAX_TILE_ELEMENTS];
    int32_t exponents[PTX_MAX_TILE_ELEMENTS];
} Terms;

static PtxType type_of(PtxElement element) {
    return element == ELEMENT_F16 ? PTX_F16 : element == ELEMENT_BF16 ? PTX_BF16 : PTX_F32;
}

/* A tf32 is a float whose last 13 bits are ignored. */
static double value_of(uint32_t bits, PtxElement element) {
    return real_value(element == ELEMENT_TF32 ? bits >> 13 << 13 : bits, type_of(element));
}

/* Returns whether any is infinite or no number. The terms of those mean nothing. */
static ALWAYS_INLINE bool split(const uint32_t *words, size_t count, PtxElement element,
                                Terms *terms) {
    uint32_t ignored = element == ELEMENT_TF32 ? 13 : 0;
    uint32_t fraction_bits = element == ELEMENT_F32 ? 23 : element == ELEMENT_BF16 ? 7 : 10;
    uint32_t exponent_bits = element == ELEMENT_F16 ? 5 : 8, top = (1u << exponent_bits) - 1;
    uint32_t one = 1u << fraction_bits, has_special = 0;
    float unit = 1 / (float)one;
    for (size_t at = 0; at < count; at++) {
        uint32_t bits = words[at] >> ignored, field = bits >> fraction_bits & top;
        int32_t digits = (int32_t)((bits & (one - 1)) | (field ? one : 0));
        uint32_t sign = bits >> (fraction_bits + exponent_bits) << 31;
        int32_t exponent = (int32_t)(field ? field : 1) - (int32_t)(top / 2);
        terms->significands[at] = bits_float(float_bits((float)digits * unit) | sign);
        terms->exponents[at] = digits ? exponent : EXPONENT_OF_ZERO;
        has_special |= field == top;
    }
    return has_special;
}

/* The term in units of the last bit that is kept, if its exponent is `below` the greatest. */
static ALWAYS_INLINE int32_t aligned(float significand, int32_t below) {
    int32_t field = FLOAT_BIAS + KEPT_BITS - (below < 64 ? below : 64);
    return (int32_t)(significand * bits_float((uint32_t)field << 23));
}

/* The steps `from` to `to` of some neighbouring elements of the sum. */
typedef struct {
    size_t row, column, n, k, from, to;
} Part;

static ALWAYS_INLINE void add_part(const Terms *a, const Terms *b, const Terms *c, Part part,
                                   double *totals) {
    size_t first = part.row * part.n + part.column;
    int32_t greatest[COLUMNS], sums[2][COLUMNS] = {{0}}; /* all 16 would overflow one */
    memcpy(greatest, c->exponents + first, sizeof greatest);
    for (size_t step = part.from; step < part.to; step++) {
        const int32_t *theirs = b->exponents + step * part.n + part.column;
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): split has set all m x k
        int32_t own = a->exponents[part.row * part.k + step];
        SIDE_BY_SIDE(at)
            greatest[at] = own + theirs[at] > greatest[at] ? own + theirs[at] : greatest[at];
    }
    for (size_t pair = part.from; pair < part.to; pair += 2) {
        for (size_t half = 0; half < 2; half++) {
            size_t own = part.row * part.k + pair + half;
            size_t theirs = (pair + half) * part.n + part.column;
            SIDE_BY_SIDE(at)
                sums[half][at] +=
                    aligned(a->significands[own] * b->significands[theirs + at],
                            greatest[at] - a->exponents[own] - b->exponents[theirs + at]);
        }
    }
    SIDE_BY_SIDE(at) {
        int32_t old = aligned(c->significands[first + at], greatest[at] - c->exponents[first + at]);
        int32_t exponent = greatest[at] > -DOUBLE_BIAS / 2 ? greatest[at] : 0; /* of 0 */
        double unit = bits_double((uint64_t)(exponent - KEPT_BITS + DOUBLE_BIAS) << 52);
        totals[first + at] = ((double)sums[0][at] + sums[1][at] + old) * unit;
    }
}

/* Cutting to a float overflows to infinity all the same. */
static uint32_t narrowed(double total, PtxElement element) {
    bool is_cut = element == ELEMENT_F32 && fabs(total) < 0x1p128;
    uint32_t bits =
        (uint32_t)real_round(total, type_of(element), is_cut ? ROUND_ZERO : ROUND_NEAREST);
    return real_value(bits, type_of(element)) == 0 ? 0 : bits;
}

static ALWAYS_INLINE void narrow_all(const double *totals, size_t count, PtxElement element,
                                     uint32_t *words) {
    uint32_t is_unusual = element != ELEMENT_F32;
    for (size_t at = 0; at < count; at++) {
        words[at] = float_bits((float)bits_double(double_bits(totals[at]) >> 29 << 29));
        is_unusual |= (fabs(totals[at]) < 0x1p-126) & (totals[at] != 0);
    }
    for (size_t at = 0; is_unusual && at < count; at++) words[at] = narrowed(totals[at], element);
}

/* Where an infinity or a NaN takes part, it alone decides. */
static void add_specials(const TensorShape *shape, const uint32_t *a, const uint32_t *b,
                         const uint32_t *c, PtxElement c_element, Part part, double *totals) {
    for (size_t at = 0; at < (size_t)shape->m * shape->n; at++) {
        double total = value_of(c[at], c_element);
        for (size_t step = part.from; step < part.to; step++)
            total += value_of(a[at / shape->n * shape->k + step], shape->a) *
                     value_of(b[step * shape->n + at % shape->n], shape->b);
        if (!isfinite(total)) totals[at] = total;
    }
}

static ALWAYS_INLINE void multiply_floats(const TensorShape *shape, const uint32_t *a,
                                          const uint32_t *b, uint32_t *sum) {
    size_t count = (size_t)shape->m * shape->n;
    size_t at_once = shape->is_wmma && shape->a == ELEMENT_TF32 ? 4 : shape->k;
    Terms left, right, old;
    double totals[PTX_MAX_TILE_ELEMENTS];
    bool has_special = split(a, (size_t)shape->m * shape->k, shape->a, &left);
    has_special |= split(b, (size_t)shape->k * shape->n, shape->b, &right);
    PtxElement wide = shape->c == ELEMENT_F32 ? shape->c : shape->d;
    for (size_t at = 0; shape->c != wide && at < count; at++)
        sum[at] = float_result((float)real_value(sum[at], PTX_F16));
    for (size_t from = 0; from < shape->k; from += at_once) {
        Part part = {.n = shape->n, .k = shape->k, .from = from, .to = from + at_once};
        has_special |= split(sum, count, wide, &old);
        for (part.row = 0; part.row < shape->m; part.row++)
            for (part.column = 0; part.column < shape->n; part.column += COLUMNS)
                add_part(&left, &right, &old, part, totals);
        if (has_special) add_specials(shape, a, b, sum, wide, part, totals);
        narrow_all(totals, count, wide, sum);
        for (size_t at = 0; has_special && at < count; at++) sum[at] = narrowed(totals[at], wide);
    }
    for (size_t at = 0; shape->d != wide && at < count; at++)
        sum[at] = (uint32_t)real_round(bits_float(sum[at]), PTX_F16, ROUND_NEAREST);
}

static ALWAYS_INLINE int32_t byte_value(uint32_t word, PtxElement element) {
    return element == ELEMENT_S8 ? (int32_t)(word << 24) >> 24 : (int32_t)word;
}

static ALWAYS_INLINE void multiply_bytes(const TensorShape *shape, const uint32_t *a,
                                         const uint32_t *b, uint32_t *sum) {
    for (size_t first = 0; first < (size_t)shape->m * shape->n; first += COLUMNS) {
        const uint32_t *row = a + first / shape->n * shape->k, *columns = b + first % shape->n;
        int32_t products[COLUMNS] = {0};
        for (size_t step = 0; step < shape->k; step++)
            SIDE_BY_SIDE(at)
                products[at] += byte_value(row[step], shape->a) *
                                byte_value(columns[step * shape->n + at], shape->b);
        for (size_t at = 0; at < COLUMNS; at++) {
            int64_t total = (int64_t)(int32_t)sum[first + at] + products[at];
            if (shape->saturates && total != (int32_t)total)
                total = total < 0 ? INT32_MIN : INT32_MAX;
            sum[first + at] = (uint32_t)total;
        }
    }
}

DEFINE_VARIANTS(void, multiply_words,
                (const TensorShape *shape, const uint32_t *a, const uint32_t *b, uint32_t *sum),
                if (shape->c == ELEMENT_S32) multiply_bytes(shape, a, b, sum);
                else multiply_floats(shape, a, b, sum);)

static __attribute__((noinline)) void multiply_doubles(const TensorShape *shape, const double *a,
                                                       const double *b, double *sum) {
    for (size_t at = 0; at < (size_t)shape->m * shape->n; at++)
        for (size_t step = 0; step < shape->k; step++)
            sum[at] = fma(a[at / shape->n * shape->k + step], b[step * shape->n + at % shape->n],
                          sum[at]);
}

/* An H100 has no tensor cores for the four small products of the oldest mma, and uses floats. */
static void multiply_quarters(const TensorShape *shape, const uint32_t *a, const uint32_t *b,
                              uint32_t *sum) {
    size_t size = (size_t)shape->m * shape->n;
    for (size_t at = 0; at < shape->matrices * size; at++) {
        const uint32_t *row = a + at / shape->n * shape->k;
        const uint32_t *column = b + at / size * shape->k * shape->n + at % shape->n;
        float old = (float)value_of(sum[at], shape->c), terms[4];
        for (size_t step = 0; step < COUNT_OF(terms); step++)
            terms[step] = (float)(real_value(row[step], PTX_F16) *
                                  real_value(column[step * shape->n], PTX_F16));
        /* The leading 0 makes +0 of a sum whose terms are all -0. */
        float total = shape->d == ELEMENT_F16 ? terms[0] + terms[1] + old + (terms[2] + terms[3])
                                              : 0 + terms[0] + terms[1] + terms[2] + terms[3] + old;
        sum[at] = (uint32_t)real_round(total, type_of(shape->d), ROUND_NEAREST);
    }
}

void tensor_multiply(const TensorShape *shape, const TensorMatrix *a, const TensorMatrix *b,
                     TensorMatrix *sum) {
    static void (*const variants[VECTOR_VARIANTS])(const TensorShape *, const uint32_t *,
                                                   const uint32_t *, uint32_t *) =
        VARIANTS(multiply_words);
    if (shape->matrices > 1) return multiply_quarters(shape, a->words, b->words, sum->words);
    if (shape->c != ELEMENT_F64)
        return variants[shape->variant](shape, a->words, b->words, sum->words);
    real_set_rounding(shape->rounding);
    multiply_doubles(shape, a->doubles, b->doubles, sum->doubles);
    real_set_rounding(ROUND_NEAREST);
}
