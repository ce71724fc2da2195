/* What follows from a predicate's being true or false. */
#include "reach/survey.h"

enum { MAX_DEPTH = 64 };

const Condition *conditions_compare(Survey *survey, Condition comparison) {
    return memcpy(survey_new(survey, 1, sizeof comparison), &comparison, sizeof comparison);
}

const Condition *conditions_not(Survey *survey, const Condition *condition) {
    if (!condition) return NULL;
    if (condition->kind == CONDITION_NOT) return condition->first;
    return conditions_compare(
        survey, (Condition){CONDITION_NOT, .first = condition, .depth = condition->depth});
}

const Condition *conditions_both(Survey *survey, const Condition *a, const Condition *b) {
    uint32_t depth = a && (!b || a->depth > b->depth) ? a->depth : b ? b->depth : MAX_DEPTH;
    if (depth == MAX_DEPTH) return NULL;
    return conditions_compare(
        survey, (Condition){CONDITION_BOTH, .first = a, .second = b, .depth = depth + 1});
}

bool conditions_prove(Survey *survey, Linear at_most_zero) {
    if (linear_box(&at_most_zero).high <= 0) return true;
    Interval bounds = elimination_bounds(survey, &at_most_zero);
    return bounds.high <= 0 || bounds.low > bounds.high;
}

static bool assume_at_most_zero(Survey *survey, Linear linear) {
    if (linear.is_lost || linear_box(&linear).high <= 0) return true;
    Interval bounds = elimination_bounds(survey, &linear);
    if (bounds.low > 0 || bounds.low > bounds.high) return false;
    if (bounds.high > 0)
        survey_learn(survey, (Fact){FACT_AT_MOST_ZERO, .linear = survey_keep(survey, linear)});
    return true;
}

/* If that makes an `or` no less than 0, the same goes for its operands. */
static bool assume_with_signs(Survey *survey, Linear linear, int depth) {
    if (!assume_at_most_zero(survey, linear)) return false;
    if (linear.count != 1 || linear.terms->factor != -1 || linear.constant < 0 || !depth)
        return true;
    const Linear *const *signs = linear.terms->unknown->signs;
    return !signs[0] || (assume_with_signs(survey, linear_times(*signs[0], -1), depth - 1) &&
                         assume_with_signs(survey, linear_times(*signs[1], -1), depth - 1));
}

/* `small + gap <= large`. Without a sign, and below a number that is positive with one, a number is
 * the same either way: compilers test both ends of a range with one such comparison. */
static bool assume_order(Survey *survey, const Condition *how, const Linear *small, int64_t gap,
                         const Linear *large) {
    Linear upper = numbers_exact(survey, *large, how->bits, true);
    bool is_range = !how->is_signed && numbers_bounds(survey, upper).low >= 0;
    if (!how->is_signed && !is_range) upper = numbers_exact(survey, *large, how->bits, false);
    Linear lower = numbers_exact(survey, *small, how->bits, how->is_signed || is_range);
    if (is_range && !assume_with_signs(survey, linear_times(lower, -1), MAX_DEPTH)) return false;
    return assume_with_signs(survey, linear_plus(linear_add(lower, -1, upper), gap), MAX_DEPTH);
}

static bool assume_equality(Survey *survey, const Condition *how, bool outcome) {
    Linear gap = numbers_exact(survey, linear_add(*how->a, -1, *how->b), how->bits, true);
    Linear negated = linear_times(gap, -1);
    if (outcome) return assume_at_most_zero(survey, gap) && assume_at_most_zero(survey, negated);
    Interval bounds = numbers_bounds(survey, gap);
    if (bounds.low == 0) return assume_at_most_zero(survey, linear_plus(negated, 1));
    return bounds.high != 0 || assume_at_most_zero(survey, linear_plus(gap, 1));
}

/* This says something only if one of the two cannot be false. */
static bool assume_not_both(Survey *survey, const Condition *both) {
    const Fact *before = survey->state.facts;
    bool first_can = conditions_assume(survey, both->first, false);
    const Fact *after_first = survey->state.facts;
    survey->state.facts = before;
    bool second_can = conditions_assume(survey, both->second, false);
    if (first_can) survey->state.facts = second_can ? before : after_first;
    return first_can || second_can;
}

bool conditions_assume(Survey *survey, const Condition *condition, bool outcome) {
    survey_charge(survey, 50);
    if (!condition) return true;
    if (condition->kind == CONDITION_NOT)
        return conditions_assume(survey, condition->first, !outcome);
    if (condition->kind == CONDITION_BOTH && !outcome) return assume_not_both(survey, condition);
    if (condition->kind == CONDITION_BOTH)
        return conditions_assume(survey, condition->first, true) &&
               conditions_assume(survey, condition->second, true);
    if (survey->is_probing)
        survey_learn(survey, (Fact){FACT_COMPARED, .condition = condition, .parameter = outcome});
    if (condition->kind == CONDITION_EQUAL) return assume_equality(survey, condition, outcome);
    return outcome ? assume_order(survey, condition, condition->a, 1, condition->b)
                   : assume_order(survey, condition, condition->b, 0, condition->a);
}
