/* Integers as a constant plus multiples of unknowns. The arithmetic is exact: a result that does
 * not fit is marked as lost, and so is all that is made from it. */
#ifndef REACH_LINEAR_H
#define REACH_LINEAR_H

#include <stdbool.h>
#include <stdint.h>

enum { LINEAR_MAX_TERMS = 12 };
#define LINEAR_LIMIT ((int64_t)1 << 62) /* which no factor, constant or finite bound reaches */

typedef struct {
    int64_t low, high;
} Interval;
#define UNBOUNDED ((Interval){INT64_MIN, INT64_MAX})

typedef struct Linear Linear;

typedef struct {
    uint32_t serial; /* in the order of their making */
    Interval interval;
    const void *load;       /* the Instruction, if it is a word from memory that may be a pointer */
    const Linear *ties[2];  /* sums with it in them that are at most 0; or NULL */
    const Linear *signs[2]; /* of an `or`: if it is not negative, nor are these */
} Unknown;

typedef struct {
    const Unknown *unknown;
    int64_t factor;
} Term;

struct Linear {
    int64_t constant;
    bool is_lost;
    uint32_t count;
    Term terms[LINEAR_MAX_TERMS]; /* by serial; no factor is 0 */
};
#define LOST ((Linear){.is_lost = true})
#define EACH_TERM(term, linear)                                                                    \
    for (const Term *term = (linear)->terms; term < (linear)->terms + (linear)->count; term++)

Linear linear_constant(int64_t constant);
Linear linear_of(const Unknown *unknown);
Linear linear_add(Linear a, int64_t factor, Linear b); /* a + factor * b */
Linear linear_plus(Linear a, int64_t constant);
Linear linear_times(Linear a, int64_t factor);

bool linear_is_constant(const Linear *linear);
bool linear_equal(const Linear *a, const Linear *b);
int64_t linear_factor(const Linear *linear, const Unknown *unknown);
/* The greatest power of two, up to 2^32, that divides all its values. */
int64_t linear_step(const Linear *linear);
/* What follows from the intervals of its unknowns alone. */
Interval linear_box(const Linear *linear);

int64_t common_divisor(int64_t a, int64_t b);
bool interval_is_bounded(Interval interval);
bool interval_holds(Interval outer, Interval inner);
Interval interval_hull(Interval a, Interval b);
/* UNBOUNDED unless both ends are within LINEAR_LIMIT. */
Interval interval_between(__int128_t low, __int128_t high);

#endif
