/* Arithmetic that is not linear. Each result is a new unknown, with what bounds and ties it has. */
#include "base/numbers.h"
#include "reach/survey.h"

Unknown *numbers_unknown(Survey *survey, Interval interval) {
    Unknown *unknown = survey_new(survey, 1, sizeof *unknown);
    *unknown = (Unknown){survey->unknowns++,
                         .interval = interval_is_bounded(interval) ? interval : UNBOUNDED};
    return unknown;
}

Linear numbers_any(Survey *survey, Interval interval) {
    if (interval.low == interval.high) return linear_constant(interval.low);
    return linear_of(numbers_unknown(survey, interval));
}

/* Any number of `interval` that is `residue` plus a multiple of `step`. */
static Linear any_in_steps(Survey *survey, Interval interval, int64_t step, int64_t residue) {
    Interval multiples = UNBOUNDED;
    residue &= step - 1;
    if (interval_is_bounded(interval))
        multiples = (Interval){floor_divide(interval.low - residue + step - 1, step),
                               floor_divide(interval.high - residue, step)};
    if (multiples.low > multiples.high) multiples.high = multiples.low;
    return linear_add(linear_constant(residue), step, numbers_any(survey, multiples));
}

Interval numbers_of_type(uint32_t bits, bool is_signed) {
    if (bits >= 64) return is_signed ? UNBOUNDED : (Interval){0, INT64_MAX};
    int64_t count = (int64_t)1 << bits;
    return is_signed ? (Interval){-count / 2, count / 2 - 1} : (Interval){0, count - 1};
}

/* Where the facts cannot all hold, no thread comes, so any answer is right. */
Interval numbers_bounds(Survey *survey, Linear linear) {
    Interval bounds = elimination_bounds(survey, &linear);
    return bounds.low > bounds.high ? linear_box(&linear) : bounds;
}

/* The same question gets the same unknown, so that what is learnt of one holds for the other. */
static const Linear *recall(Survey *survey, Fact wanted) {
    for (const Fact *fact = survey->state.facts; fact; fact = fact->older) {
        survey_charge(survey, 2);
        if (fact->kind == wanted.kind && fact->parameter == wanted.parameter &&
            fact->bits == wanted.bits && linear_equal(fact->linear, wanted.linear))
            return fact->result;
    }
    return NULL;
}

static Linear remember(Survey *survey, Fact fact, Linear result) {
    fact.linear = survey_keep(survey, *fact.linear);
    fact.result = survey_keep(survey, result);
    survey_learn(survey, fact);
    return result;
}

static Linear wrap(Survey *survey, Linear linear, Interval type, uint32_t bits) {
    Fact fact = {FACT_WRAPPED, &linear, .parameter = type.low, .bits = bits};
    const Linear *known = recall(survey, fact);
    if (known) return *known;
    int64_t step = linear_step((Linear[]){linear_plus(linear, -linear.constant)});
    if (step >> bits) step = 1;
    return remember(survey, fact, any_in_steps(survey, type, step, linear.constant));
}

/* An unknown with no bounds is a signed number of 64 bits. */
static Linear exact_in_64(Survey *survey, Linear linear, bool is_signed) {
    if (is_signed && linear.count == 1 && linear.terms->factor == 1 && !linear.constant)
        return linear;
    Interval bounds = linear_box(&linear);
    if (!interval_is_bounded(bounds) || (!is_signed && bounds.low < 0))
        bounds = numbers_bounds(survey, linear);
    return interval_is_bounded(bounds) && (is_signed || bounds.low >= 0) ? linear : LOST;
}

Linear numbers_exact(Survey *survey, Linear linear, uint32_t bits, bool is_signed) {
    if (bits >= 64) return exact_in_64(survey, linear, is_signed);
    Interval type = numbers_of_type(bits, is_signed);
    if (interval_holds(type, linear_box(&linear))) return linear;
    Interval bounds = numbers_bounds(survey, linear);
    if (!interval_is_bounded(bounds)) return wrap(survey, linear, type, bits);
    int64_t excess = (bounds.low - type.low) & -((int64_t)1 << bits);
    if (bounds.high - excess > type.high) return wrap(survey, linear, type, bits);
    return linear_plus(linear, -excess);
}

static Linear new_quotient(Survey *survey, Linear linear, int64_t divisor) {
    Fact fact = {FACT_QUOTIENT, &linear, .parameter = divisor};
    const Linear *known = recall(survey, fact);
    if (known) return *known;
    Interval bounds = numbers_bounds(survey, linear);
    if (!interval_is_bounded(bounds)) return LOST;
    bounds = (Interval){floor_divide(bounds.low, divisor), floor_divide(bounds.high, divisor)};
    if (bounds.low == bounds.high) return linear_constant(bounds.low);
    Unknown *quotient = numbers_unknown(survey, bounds);
    Linear rest = linear_add(linear, -divisor, linear_of(quotient));
    quotient->ties[0] = survey_keep(survey, linear_times(rest, -1));
    quotient->ties[1] = survey_keep(survey, linear_plus(rest, 1 - divisor));
    return remember(survey, fact, linear_of(quotient));
}

/* Multiples of the divisor come out whole, as in (256 * block + thread) / 32. */
Linear numbers_quotient(Survey *survey, Linear linear, int64_t divisor) {
    if (linear.is_lost) return LOST;
    Linear whole = {.constant = floor_divide(linear.constant, divisor)}, rest = {0};
    int64_t common = divisor;
    EACH_TERM(term, &linear) {
        if (term->factor % divisor) {
            rest.terms[rest.count++] = *term;
            common = common_divisor(common, term->factor);
        } else {
            whole.terms[whole.count++] = (Term){term->unknown, term->factor / divisor};
        }
    }
    if (!rest.count) return whole;
    for (uint32_t i = 0; i < rest.count; i++) rest.terms[i].factor /= common;
    rest.constant = (linear.constant - whole.constant * divisor) / common;
    return linear_add(whole, 1, new_quotient(survey, rest, divisor / common));
}

Linear numbers_remainder(Survey *survey, Linear linear, int64_t divisor) {
    Linear rest = linear_add(linear, -divisor, numbers_quotient(survey, linear, divisor));
    return rest.is_lost ? numbers_any(survey, (Interval){0, divisor - 1}) : rest;
}

Linear numbers_product(Survey *survey, Linear a, Linear b) {
    if (linear_is_constant(&a)) return linear_times(b, a.constant);
    if (linear_is_constant(&b)) return linear_times(a, b.constant);
    Interval x = numbers_bounds(survey, a), y = numbers_bounds(survey, b), bounds = {1, 0};
    for (int corner = 0; corner < 4; corner++) {
        __int128_t value =
            (__int128_t)(corner & 1 ? x.low : x.high) * (corner & 2 ? y.low : y.high);
        Interval own = interval_between(value, value);
        bounds = corner ? interval_hull(bounds, own) : own;
    }
    if (!interval_is_bounded(x) || !interval_is_bounded(y) || !interval_is_bounded(bounds))
        return LOST;
    int64_t p = linear_step(&a), q = linear_step(&b);
    return any_in_steps(survey, bounds, p < 1 << 16 && q < 1 << 16 ? p * q : 1 << 16, 0);
}

Linear numbers_extreme(Survey *survey, Linear a, Linear b, bool is_greater) {
    int64_t sign = is_greater ? -1 : 1; /* the greater is minus the lesser of their negatives */
    a = linear_times(a, sign);
    b = linear_times(b, sign);
    Interval gap = numbers_bounds(survey, linear_add(a, -1, b));
    if (gap.high <= 0 || gap.low >= 0) return linear_times(gap.high <= 0 ? a : b, sign);
    Interval x = numbers_bounds(survey, a), y = numbers_bounds(survey, b);
    if (!interval_is_bounded(x) || !interval_is_bounded(y)) return LOST;
    Unknown *lesser = numbers_unknown(
        survey, (Interval){interval_hull(x, y).low, x.high < y.high ? x.high : y.high});
    lesser->ties[0] = survey_keep(survey, linear_add(linear_of(lesser), -1, a));
    lesser->ties[1] = survey_keep(survey, linear_add(linear_of(lesser), -1, b));
    return linear_times(linear_of(lesser), sign);
}

static Linear common_terms(const Alternative *alternatives, size_t count) {
    Linear common = {0};
    EACH_TERM(term, alternatives->value) {
        size_t agreeing = 1;
        while (agreeing < count &&
               linear_factor(alternatives[agreeing].value, term->unknown) == term->factor)
            agreeing++;
        if (agreeing == count) common.terms[common.count++] = *term;
    }
    return common;
}

/* The terms that all have, such as an array's address, stay as they are. */
Linear numbers_merge(Survey *survey, const Alternative *alternatives, size_t count) {
    const Fact *facts = survey->state.facts;
    Linear common = common_terms(alternatives, count);
    Interval bounds = {0};
    int64_t step = INT64_MAX, residue = alternatives->value->constant;
    for (size_t i = 0; i < count; i++) {
        Linear rest = linear_add(*alternatives[i].value, -1, common);
        survey->state.facts = alternatives[i].facts;
        Interval own = numbers_bounds(survey, rest);
        bounds = i ? interval_hull(bounds, own) : own;
        int64_t own_step = linear_step((Linear[]){linear_plus(rest, -residue)});
        if (own_step < step) step = own_step;
    }
    survey->state.facts = facts;
    return linear_add(common, 1, any_in_steps(survey, bounds, step, residue));
}
