/* Bounding a sum by Fourier and Motzkin's elimination.
 *
 * The facts that bear on the sum become rows, each of which says that something is at most 0. One
 * unknown after another is taken out, by adding each row that bounds it from above to each that
 * bounds it from below, until only the sum is left. Every new row follows from the old, so any row
 * may be dropped when there is no room: that only widens the answer.
 */
#include "base/numbers.h"
#include "reach/survey.h"

enum { MAX_COLUMNS = 16, MAX_ROWS = 96 };

typedef struct {
    int64_t factors[MAX_COLUMNS]; /* the first is for the sum that is being bounded */
    int64_t constant;
    uint64_t parents; /* a bit for each of the first rows that it was made from */
} Row;

typedef struct {
    Survey *survey;
    const Unknown *unknowns[MAX_COLUMNS];
    uint32_t columns, count;
    Row rows[MAX_ROWS];
    bool is_impossible;
    bool has_facts; /* beyond the intervals of its unknowns */
} System;

/* All the unknowns are integers, so dividing a row by its factors' divisor rounds its bound. */
static void add_row(System *system, Row row) {
    int64_t divisor = 0;
    survey_charge(system->survey, 50 + 4 * (uint64_t)system->count);
    for (uint32_t i = 0; i < system->columns && divisor != 1; i++)
        divisor = common_divisor(divisor, row.factors[i]);
    system->is_impossible |= !divisor && row.constant > 0;
    if (!divisor) return;
    for (uint32_t i = 0; i < system->columns && divisor != 1; i++) row.factors[i] /= divisor;
    row.constant = -floor_divide(-row.constant, divisor);
    for (Row *known = system->rows; known < system->rows + system->count; known++) {
        if (memcmp(known->factors, row.factors, sizeof row.factors) != 0) continue;
        if (row.constant > known->constant) *known = row;
        return;
    }
    if (system->count < MAX_ROWS) system->rows[system->count++] = row;
}

/* 0 if it has none. */
static uint32_t column_of(const System *system, const Unknown *unknown) {
    uint32_t column = system->columns - 1;
    while (column && system->unknowns[column] != unknown) column--;
    return column;
}

/* Adds `linear + own * the sum <= 0`. */
static void add_linear(System *system, const Linear *linear, int64_t own) {
    Row row = {{own}, linear->constant, (uint64_t)1 << system->count % 64};
    if (linear->is_lost) return;
    EACH_TERM(term, linear) {
        uint32_t column = column_of(system, term->unknown);
        if (!column && system->columns == MAX_COLUMNS) return;
        if (!column) system->unknowns[column = system->columns++] = term->unknown;
        row.factors[column] = term->factor;
    }
    add_row(system, row);
}

static void add_unknown(System *system, uint32_t column) {
    const Unknown *unknown = system->unknowns[column];
    Linear self = linear_of(unknown);
    if (interval_is_bounded(unknown->interval)) {
        Linear above = linear_plus(self, -unknown->interval.high);
        Linear below = linear_add(linear_constant(unknown->interval.low), -1, self);
        add_linear(system, &above, 0);
        add_linear(system, &below, 0);
    }
    for (size_t i = 0; i < COUNT_OF(unknown->ties); i++)
        if (unknown->ties[i]) add_linear(system, unknown->ties[i], 0);
    system->has_facts |= unknown->ties[0] != NULL;
}

/* Each unknown that comes in brings the facts that name it, and they may bring further unknowns. */
static void gather(System *system) {
    for (uint32_t column = 1; column < system->columns; column++) {
        add_unknown(system, column);
        for (const Fact *fact = system->survey->state.facts; fact; fact = fact->older) {
            survey_charge(system->survey, 4);
            if (fact->kind != FACT_AT_MOST_ZERO ||
                !linear_factor(fact->linear, system->unknowns[column]))
                continue;
            add_linear(system, fact->linear, 0);
            system->has_facts = true;
        }
    }
}

/* The one that leaves the fewest rows; or 0 if none is left. */
static uint32_t choose_column(const System *system) {
    uint32_t best = 0;
    int least = 0;
    for (uint32_t column = 1; column < system->columns; column++) {
        int above = 0, below = 0;
        for (const Row *row = system->rows; row < system->rows + system->count; row++) {
            above += row->factors[column] > 0;
            below += row->factors[column] < 0;
        }
        int growth = above * below - above - below;
        if (above + below == 0 || (best && growth >= least)) continue;
        best = column;
        least = growth;
    }
    return best;
}

static bool mix(int64_t *result, __int128_t a, __int128_t b) {
    *result = (int64_t)(a + b);
    return a + b > -LINEAR_LIMIT && a + b < LINEAR_LIMIT;
}

static void add_combination(System *system, const Row *above, const Row *below, uint32_t column) {
    int64_t divisor = common_divisor(above->factors[column], below->factors[column]);
    __int128_t p = -below->factors[column] / divisor, q = above->factors[column] / divisor;
    Row row = {.parents = above->parents | below->parents};
    bool fits = mix(&row.constant, p * above->constant, q * below->constant);
    for (uint32_t i = 0; i < system->columns; i++)
        fits &= mix(&row.factors[i], p * above->factors[i], q * below->factors[i]);
    if (fits) add_row(system, row);
}

/* By Chernikov's rule, a row with more than `most_parents` says nothing that the others do not. */
static void eliminate(System *system, uint32_t column, int most_parents) {
    Row bounds[MAX_ROWS];
    uint32_t count = 0, kept = 0;
    for (const Row *row = system->rows; row < system->rows + system->count; row++) {
        if (row->factors[column])
            bounds[count++] = *row;
        else
            system->rows[kept++] = *row;
    }
    system->count = kept;
    survey_charge(system->survey, 10 * (uint64_t)kept + (uint64_t)count * count);
    for (const Row *above = bounds; above < bounds + count; above++)
        for (const Row *below = bounds; above->factors[column] > 0 && below < bounds + count;
             below++)
            if (below->factors[column] < 0 &&
                __builtin_popcountll(above->parents | below->parents) <= most_parents)
                add_combination(system, above, below, column);
}

/* Of a sum with no constant, whose factors have no divisor in common. */
static Interval bound_terms(Survey *survey, Linear terms) {
    System system;
    Interval bounds = linear_box(&terms);
    Linear negated = linear_times(terms, -1);
    system.survey = survey;
    system.columns = 1;
    system.count = 0;
    system.is_impossible = system.has_facts = false;
    add_linear(&system, &terms, -1);
    add_linear(&system, &negated, 1);
    gather(&system);
    if (!system.has_facts) return bounds;
    for (uint32_t column, done = 1; (column = choose_column(&system)); done++)
        eliminate(&system, column, (int)done + 1);
    for (const Row *row = system.rows; row < system.rows + system.count; row++) {
        if (row->factors[0] > 0 && -row->constant < bounds.high) bounds.high = -row->constant;
        if (row->factors[0] < 0 && row->constant > bounds.low) bounds.low = row->constant;
    }
    return system.is_impossible ? (Interval){1, 0} : bounds;
}

Interval elimination_bounds(Survey *survey, const Linear *linear) {
    if (!linear->count) return linear_box(linear);
    Linear terms = *linear;
    int64_t divisor = 0;
    EACH_TERM(term, linear) divisor = common_divisor(divisor, term->factor);
    for (uint32_t i = 0; i < terms.count; i++) terms.terms[i].factor /= divisor;
    terms.constant = 0;
    Interval bounds = bound_terms(survey, terms);
    if (bounds.low > bounds.high) return bounds;
    if (!interval_is_bounded(bounds)) return UNBOUNDED;
    return interval_between((__int128_t)bounds.low * divisor + linear->constant,
                            (__int128_t)bounds.high * divisor + linear->constant);
}
