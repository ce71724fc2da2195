/* What holds at the head of a loop in every turn, by guessing and confirming.
 *
 * A first walk, with nothing assumed of the registers that the loop changes, shows which of them
 * grow by a constant. Each of those is its first value plus that constant times the number of the
 * turn. Two kinds of guess are then made:
 *
 * - A comparison of such registers that must hold to go round again limits the turn.
 * - Any other register stays in an interval, which starts as that of its first value.
 *
 * A guess stands if it holds on entry, and a walk that assumes it shows that it holds in the next
 * turn too. Otherwise it is weakened, and the walk is made again.
 */
#include "reach/survey.h"

enum { MAX_CEILINGS = 4 };

/* A register that the loop changes. */
typedef struct {
    enum { COURSE_UNKNOWN, COURSE_STEPPED, COURSE_BOUNDED } course;
    const Linear *first; /* NULL if it has no value on entry */
    Linear probe;        /* what stood for it in the first walk */
    int64_t step;
    Interval bounds, widest; /* the latter is what the first walk allows */
} Carried;

/* `rest + slope * turn <= 0` */
typedef struct {
    Linear rest;
    int64_t slope;
    int64_t last_turn;   /* that it allows, at most; and 0 at least */
    bool holds_on_entry; /* if not, only `last_turn` is assumed */
} Ceiling;

struct Guess {
    const Node *head;
    State entry;
    uint32_t first_unknown; /* the serial of the first that was made in the loop */
    Carried *carried;       /* by slot */
    Ceiling ceilings[MAX_CEILINGS];
    uint32_t ceiling_count;
    Linear turn;
};

#define EACH_WAY_BACK(state, survey, guess)                                                        \
    EACH_EDGE_INTO(edge, (guess)->head)                                                            \
        for (const State *state = &(survey)->edges[edge->index];                                   \
             state && state->slots && edge_goes_back(edge); state = NULL)

#define EACH_CHANGED(slot, survey, guess)                                                          \
    for (uint32_t slot = 0; slot < (survey)->plan->slot_count; slot++)                             \
        if ((guess)->head->changes[slot])

static uint32_t bits_of(const Survey *survey, uint32_t slot) {
    return decode_register_bits(survey->plan->kernel, survey->plan->slot_registers[slot]);
}

Guess *loops_begin(Survey *survey, const Node *head) {
    Guess *guess = survey_new(survey, 1, sizeof *guess);
    *guess = (Guess){head, survey->state, survey->unknowns,
                     .carried = survey_new(survey, survey->plan->slot_count, sizeof(Carried))};
    EACH_CHANGED(slot, survey, guess) guess->carried[slot].first = survey->state.slots[slot].number;
    return guess;
}

static Linear ceiling_at(const Ceiling *ceiling, Linear turn) {
    return linear_add(ceiling->rest, ceiling->slope, turn);
}

static Linear value_at_head(Survey *survey, const Guess *guess, uint32_t slot) {
    Carried *carried = &guess->carried[slot];
    Linear value = LOST;
    if (carried->course == COURSE_STEPPED)
        value = linear_add(*carried->first, carried->step, guess->turn);
    if (carried->course == COURSE_BOUNDED) value = numbers_any(survey, carried->bounds);
    if (!value.is_lost) return value;
    return carried->probe = numbers_any(survey, numbers_of_type(bits_of(survey, slot), true));
}

/* A turn with no limit is any number, which is right modulo the size of every register. */
void loops_enter(Survey *survey, Guess *guess) {
    Interval turns = guess->ceiling_count ? (Interval){0, INT64_MAX} : UNBOUNDED;
    survey->state = survey_copy(survey, guess->entry);
    for (const Ceiling *ceiling = guess->ceilings; ceiling < guess->ceilings + guess->ceiling_count;
         ceiling++)
        if (ceiling->last_turn < turns.high) turns.high = ceiling->last_turn;
    guess->turn = numbers_any(survey, turns);
    for (const Ceiling *ceiling = guess->ceilings; ceiling < guess->ceilings + guess->ceiling_count;
         ceiling++)
        if (ceiling->holds_on_entry)
            survey_learn(survey,
                         (Fact){FACT_AT_MOST_ZERO,
                                .linear = survey_keep(survey, ceiling_at(ceiling, guess->turn))});
    EACH_CHANGED(slot, survey, guess) {
        bool is_set = guess->carried[slot].first != NULL;
        survey->state.slots[slot] = (Content){
            .number = is_set ? survey_keep(survey, value_at_head(survey, guess, slot)) : NULL};
    }
}

/* The narrower of a register's bounds with a sign and without. */
static Interval bounds_in(Survey *survey, const State *state, uint32_t slot) {
    const Linear *value = state->slots[slot].number;
    Interval bounds[2];
    if (!value) return UNBOUNDED;
    survey->state.facts = state->facts;
    for (int is_signed = 0; is_signed < 2; is_signed++)
        bounds[is_signed] =
            numbers_bounds(survey, numbers_exact(survey, *value, bits_of(survey, slot), is_signed));
    return bounds[(uint64_t)bounds[1].high - (uint64_t)bounds[1].low <=
                  (uint64_t)bounds[0].high - (uint64_t)bounds[0].low];
}

static bool find_step(Survey *survey, const Guess *guess, uint32_t slot) {
    Carried *carried = &guess->carried[slot];
    bool is_first = true;
    EACH_WAY_BACK(state, survey, guess) {
        const Linear *next = state->slots[slot].number;
        Linear step = next ? linear_add(*next, -1, carried->probe) : LOST;
        if (!linear_is_constant(&step) || (!is_first && step.constant != carried->step))
            return false;
        carried->step = step.constant;
        is_first = false;
    }
    return true;
}

static void find_course(Survey *survey, const Guess *guess, uint32_t slot) {
    Carried *carried = &guess->carried[slot];
    if (find_step(survey, guess, slot)) {
        carried->course = COURSE_STEPPED;
        return;
    }
    carried->bounds = carried->widest = bounds_in(survey, &guess->entry, slot);
    EACH_WAY_BACK(state, survey, guess)
        carried->widest = interval_hull(carried->widest, bounds_in(survey, state, slot));
    if (interval_is_bounded(carried->bounds)) carried->course = COURSE_BOUNDED;
}

/* A value of the first walk as it is in the first turn, and in `*slope` what each turn adds. */
static Linear in_first_turn(const Survey *survey, const Guess *guess, Linear value, Linear *slope) {
    *slope = linear_constant(0);
    EACH_CHANGED(slot, survey, guess) {
        const Carried *carried = &guess->carried[slot];
        if (carried->course != COURSE_STEPPED) continue;
        int64_t factor = linear_factor(&value, carried->probe.terms->unknown);
        value = linear_add(value, factor, linear_add(*carried->first, -1, carried->probe));
        *slope = linear_add(*slope, factor, linear_constant(carried->step));
    }
    EACH_TERM(term, &value)
        if (term->unknown->serial >= guess->first_unknown) return LOST;
    return value;
}

/* What a comparison says of the turn in which it lets the loop go on, as something that is at most
 * 0. Two that are not yet equal are taken to be closing in on each other. */
static Ceiling read_comparison(Survey *survey, const Guess *guess, const Condition *how,
                               bool outcome) {
    Linear a_slope, b_slope;
    Linear a = in_first_turn(survey, guess, *how->a, &a_slope);
    Linear b = in_first_turn(survey, guess, *how->b, &b_slope);
    Linear slope = linear_add(a_slope, -1, b_slope);
    if (a.is_lost || b.is_lost || slope.is_lost || !slope.constant) return (Ceiling){.rest = LOST};
    bool is_equality = how->kind == CONDITION_EQUAL;
    Linear gap = is_equality ? numbers_exact(survey, linear_add(a, -1, b), how->bits, true)
                             : linear_add(numbers_exact(survey, a, how->bits, how->is_signed), -1,
                                          numbers_exact(survey, b, how->bits, how->is_signed));
    int64_t sign = (is_equality ? slope.constant > 0 : outcome) ? 1 : -1;
    bool is_strict = is_equality || outcome;
    return (Ceiling){is_equality && outcome ? LOST
                                            : linear_plus(linear_times(gap, sign), is_strict),
                     .slope = sign * slope.constant};
}

/* At the head, it is the turn before that has passed the comparison. */
static void add_ceiling(Survey *survey, Guess *guess, const Fact *compared) {
    Ceiling ceiling = read_comparison(survey, guess, compared->condition, compared->parameter);
    ceiling.rest = linear_plus(ceiling.rest, -ceiling.slope);
    Interval bounds = numbers_bounds(survey, ceiling.rest);
    if (ceiling.slope <= 0 || !interval_is_bounded(bounds) || guess->ceiling_count == MAX_CEILINGS)
        return;
    ceiling.last_turn = bounds.low < 0 ? -bounds.low / ceiling.slope : 0;
    ceiling.holds_on_entry = bounds.high <= 0;
    guess->ceilings[guess->ceiling_count++] = ceiling;
}

void loops_guess(Survey *survey, Guess *guess) {
    const State *way_back = NULL;
    EACH_CHANGED(slot, survey, guess)
        if (guess->carried[slot].first) find_course(survey, guess, slot);
    EACH_WAY_BACK(state, survey, guess) way_back = state;
    const Fact *before = survey->state.facts = guess->entry.facts;
    for (const Fact *fact = way_back ? way_back->facts : before; fact != before; fact = fact->older)
        if (fact->kind == FACT_COMPARED) add_ceiling(survey, guess, fact);
    guess->entry.facts = survey->state.facts;
}

static bool confirm_ceiling(Survey *survey, const Guess *guess, const Ceiling *ceiling) {
    Linear next = linear_plus(guess->turn, 1);
    EACH_WAY_BACK(state, survey, guess) {
        survey->state.facts = state->facts;
        Linear claim = ceiling->holds_on_entry ? ceiling_at(ceiling, next)
                                               : linear_plus(next, -ceiling->last_turn);
        if (!conditions_prove(survey, claim)) return false;
    }
    return true;
}

/* An end that does not hold moves to 0 if that is enough, then as far as the first walk allows. */
static bool confirm_bounds(Survey *survey, const Guess *guess, uint32_t slot) {
    Carried *carried = &guess->carried[slot];
    Interval needed = carried->bounds, *bounds = &carried->bounds;
    EACH_WAY_BACK(state, survey, guess)
        needed = interval_hull(needed, bounds_in(survey, state, slot));
    if (interval_holds(*bounds, needed)) return true;
    if (needed.low < bounds->low)
        bounds->low = needed.low >= 0 && carried->widest.low < 0 ? 0 : carried->widest.low;
    if (needed.high > bounds->high) bounds->high = carried->widest.high;
    if (!interval_holds(*bounds, needed) || !interval_is_bounded(*bounds))
        carried->course = COURSE_UNKNOWN;
    return false;
}

bool loops_confirm(Survey *survey, Guess *guess) {
    uint32_t count = guess->ceiling_count;
    bool stands = true;
    guess->ceiling_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (confirm_ceiling(survey, guess, &guess->ceilings[i]))
            guess->ceilings[guess->ceiling_count++] = guess->ceilings[i];
    EACH_CHANGED(slot, survey, guess)
        if (guess->carried[slot].course == COURSE_BOUNDED)
            stands &= confirm_bounds(survey, guess, slot);
    return stands && guess->ceiling_count == count;
}
