/* `and`, `or` and `xor`. Compilers use them on indexes as remainders, roundings and sums. */
#include "reach/survey.h"

/* Whether its ones are not all next to each other. */
static bool has_holes(int64_t mask) {
    return mask & (mask + (mask & -mask));
}

static Linear masked(Survey *survey, Linear value, int64_t mask) {
    if (!mask) return linear_constant(0);
    int64_t unit = mask & -mask, field = mask / unit;
    if (has_holes(mask) && mask < 0) return linear_add(value, -1, masked(survey, value, ~mask));
    if (has_holes(mask)) return linear_times(numbers_any(survey, (Interval){0, field}), unit);
    Linear units = numbers_quotient(survey, value, unit);
    return linear_times(field < 0 ? units : numbers_remainder(survey, units, field + 1), unit);
}

/* Puts into `*b` the one that is nearer to 0 without being negative, and returns its highest value;
 * or -1 if both may be negative. A constant comes before any other. */
static int64_t order_by_size(Survey *survey, Linear *a, Linear *b, uint32_t bits) {
    Linear x = numbers_exact(survey, *a, bits, true), y = numbers_exact(survey, *b, bits, true);
    Interval p = numbers_bounds(survey, x), q = numbers_bounds(survey, y);
    bool a_is_small = p.low >= 0 && (q.low < 0 || p.high < q.high);
    if (a_is_small) {
        *a = *b;
        *b = x;
        return p.high;
    }
    if (q.low >= 0) *b = y;
    return q.low >= 0 ? q.high : -1;
}

Linear bitwise_and(Survey *survey, Linear a, Linear b, uint32_t bits) {
    if (linear_is_constant(&a) && linear_is_constant(&b))
        return linear_constant(a.constant & b.constant);
    if (linear_is_constant(&a)) return masked(survey, b, a.constant);
    if (linear_is_constant(&b)) return masked(survey, a, b.constant);
    int64_t highest = order_by_size(survey, &a, &b, bits);
    if (highest < 0) return LOST;
    Unknown *result = numbers_unknown(survey, (Interval){0, highest});
    result->ties[0] = survey_keep(survey, linear_add(linear_of(result), -1, b));
    return linear_of(result);
}

/* "x >= 0 && y >= 0" is compiled as "(x | y) >= 0". */
static Linear union_of_signs(Survey *survey, Linear a, Linear b, uint32_t bits) {
    const Linear *x = survey_keep(survey, numbers_exact(survey, a, bits, true));
    const Linear *y = survey_keep(survey, numbers_exact(survey, b, bits, true));
    Unknown *result = numbers_unknown(survey, numbers_of_type(bits, true));
    result->signs[0] = x;
    result->signs[1] = y;
    return linear_of(result);
}

/* A small operand changes only the low bits of the other, and is added if those are all 0. */
Linear bitwise_or(Survey *survey, Linear a, Linear b, uint32_t bits, bool is_exclusive) {
    if (linear_is_constant(&a) && linear_is_constant(&b))
        return linear_constant(is_exclusive ? a.constant ^ b.constant : a.constant | b.constant);
    if (is_exclusive && linear_is_constant(&b) && b.constant == -1) return linear_add(b, -1, a);
    int64_t highest = order_by_size(survey, &a, &b, bits), span = 1;
    if (highest < 0) return is_exclusive ? LOST : union_of_signs(survey, a, b, bits);
    if (highest >= LINEAR_LIMIT / 2) return LOST;
    while (span <= highest) span *= 2;
    if (linear_step(&a) >= span) return linear_add(a, 1, b);
    if (linear_is_constant(&b) && !is_exclusive && !has_holes(b.constant))
        return linear_add(linear_add(a, -1, masked(survey, a, b.constant)), 1, b);
    int64_t step = linear_step(&a) < linear_step(&b) ? linear_step(&a) : linear_step(&b);
    Linear low = linear_times(numbers_any(survey, (Interval){0, span / step - 1}), step);
    return linear_add(low, span, numbers_quotient(survey, a, span));
}
