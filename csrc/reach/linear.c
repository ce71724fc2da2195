/* Arithmetic on sums of unknowns, and on intervals. */
#include "reach/linear.h"

#include <stdlib.h>

#include "base/numbers.h"

static bool fits(__int128_t value) {
    return value > -LINEAR_LIMIT && value < LINEAR_LIMIT;
}

Linear linear_constant(int64_t constant) {
    return fits(constant) ? (Linear){.constant = constant} : LOST;
}

Linear linear_of(const Unknown *unknown) {
    return (Linear){.count = 1, .terms = {{unknown, 1}}};
}

static void append(Linear *sum, const Unknown *unknown, __int128_t factor) {
    if (!factor) return;
    sum->is_lost |= !fits(factor) || sum->count == LINEAR_MAX_TERMS;
    if (!sum->is_lost) sum->terms[sum->count++] = (Term){unknown, (int64_t)factor};
}

static uint32_t serial_at(const Linear *linear, uint32_t at) {
    return at < linear->count ? linear->terms[at].unknown->serial : UINT32_MAX;
}

Linear linear_add(Linear a, int64_t factor, Linear b) {
    __int128_t constant = a.constant + (__int128_t)factor * b.constant;
    Linear sum = {(int64_t)constant, .is_lost = a.is_lost || b.is_lost || !fits(constant)};
    for (uint32_t i = 0, j = 0; i < a.count || j < b.count;) {
        uint32_t in_a = serial_at(&a, i), in_b = serial_at(&b, j);
        const Unknown *unknown = in_a <= in_b ? a.terms[i].unknown : b.terms[j].unknown;
        __int128_t total = in_a <= in_b ? a.terms[i++].factor : 0;
        if (in_b <= in_a) total += (__int128_t)factor * b.terms[j++].factor;
        append(&sum, unknown, total);
    }
    return sum.is_lost ? LOST : sum;
}

Linear linear_plus(Linear a, int64_t constant) {
    return linear_add(a, constant, linear_constant(1));
}

Linear linear_times(Linear a, int64_t factor) {
    return linear_add(linear_constant(0), factor, a);
}

bool linear_is_constant(const Linear *linear) {
    return !linear->count && !linear->is_lost;
}

bool linear_equal(const Linear *a, const Linear *b) {
    if (a->is_lost || b->is_lost || a->constant != b->constant || a->count != b->count)
        return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (a->terms[i].unknown != b->terms[i].unknown || a->terms[i].factor != b->terms[i].factor)
            return false;
    return true;
}

int64_t linear_factor(const Linear *linear, const Unknown *unknown) {
    EACH_TERM(term, linear)
        if (term->unknown == unknown) return term->factor;
    return 0;
}

int64_t linear_step(const Linear *linear) {
    int64_t bits = linear->constant | linear->is_lost | (int64_t)1 << 32;
    EACH_TERM(term, linear) bits |= term->factor;
    return bits & -bits;
}

Interval linear_box(const Linear *linear) {
    Interval box = linear->is_lost ? UNBOUNDED : (Interval){linear->constant, linear->constant};
    EACH_TERM(term, linear) {
        Interval own = term->unknown->interval;
        if (!interval_is_bounded(own) || !interval_is_bounded(box)) return UNBOUNDED;
        __int128_t factor = term->factor;
        box = interval_between(box.low + factor * (factor > 0 ? own.low : own.high),
                               box.high + factor * (factor > 0 ? own.high : own.low));
    }
    return box;
}

int64_t common_divisor(int64_t a, int64_t b) {
    return (int64_t)gcd((uint64_t)llabs(a), (uint64_t)llabs(b));
}

bool interval_is_bounded(Interval interval) {
    return fits(interval.low) && fits(interval.high);
}

bool interval_holds(Interval outer, Interval inner) {
    return outer.low <= inner.low && inner.high <= outer.high;
}

Interval interval_hull(Interval a, Interval b) {
    return (Interval){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

Interval interval_between(__int128_t low, __int128_t high) {
    return fits(low) && fits(high) ? (Interval){(int64_t)low, (int64_t)high} : UNBOUNDED;
}
