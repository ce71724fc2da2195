/* The state of one survey, and its parts. A file calls only those above it here.
 *
 * A register of n bits holds its sum modulo 2^n, so adding and multiplying need no care for
 * overflow. Whatever depends on the number itself, such as a comparison or a widening, first asks
 * numbers_exact for it.
 *
 * A survey that runs out of memory or patience leaves by longjmp, so its parts have no error paths.
 */
#ifndef REACH_SURVEY_H
#define REACH_SURVEY_H

#include <setjmp.h>

#include "reach/linear.h"
#include "reach/plan.h"

/* What a predicate says. NULL stands for one that is not understood. */
typedef struct Condition {
    enum { CONDITION_LESS, CONDITION_EQUAL, CONDITION_NOT, CONDITION_BOTH } kind;
    const Linear *a, *b; /* of the first two */
    uint32_t bits;
    bool is_signed;
    const struct Condition *first, *second; /* of the others */
    uint32_t depth;                         /* of the CONDITION_BOTHs that are nested in it */
} Condition;

/* What a register holds. Both are NULL if nothing is known of it. */
typedef struct {
    const Linear *number;
    const Condition *condition;
} Content;

/* Something that holds on the way to where the survey is. Facts form a tree, so those that two ways
 * have in common are a tail of both their lists. */
typedef struct Fact {
    enum {
        FACT_AT_MOST_ZERO, /* `linear` is */
        FACT_QUOTIENT,     /* `result` is `linear` divided by `parameter`, rounded down */
        FACT_WRAPPED,      /* it is `linear` as a type that starts at `parameter` holds it */
        FACT_COMPARED,     /* `condition` has come out as `parameter`: a hint for loops.c */
    } kind;
    const Linear *linear, *result;
    const Condition *condition;
    int64_t parameter;
    uint32_t bits; /* of that type */
    const struct Fact *older;
    uint32_t depth; /* the length of the list from here */
} Fact;

/* All that is known at one point. No thread comes there if `slots` is NULL. */
typedef struct {
    const Fact *facts;
    Content *slots;
} State;

/* An unknown that stands for a value that is read many times. */
typedef struct Symbol {
    const void *name;
    Linear value;
    struct Symbol *next;
} Symbol;

typedef enum { SURVEY_NO_MEMORY = 1, SURVEY_TOO_LONG } SurveyFailure;

typedef struct {
    const ReachPlan *plan;
    LaunchShape shape;
    const uint8_t *arguments;
    Reach *answers;
    Arena arena;
    jmp_buf escape;
    uint64_t work;     /* in nanoseconds, as estimated */
    uint32_t unknowns; /* how many have been made */
    Symbol *symbols;
    Content *registers;  /* those that have no slot */
    State state, *edges; /* where the walk is, and on each edge by its index */
    bool is_probing;     /* a loop is being walked with nothing assumed, to see what it does */
} Survey;

/* survey.c: its patience, its memory and its state. */
void survey_charge(Survey *survey, uint64_t nanoseconds);
void *survey_new(Survey *survey, size_t count, size_t size);
const Linear *survey_keep(Survey *survey, Linear linear);
void survey_learn(Survey *survey, Fact fact);
Content *survey_register(Survey *survey, uint32_t reg);
State survey_copy(Survey *survey, State state);

/* elimination.c: the values that a sum can have, given the facts. Empty if they cannot all hold. */
Interval elimination_bounds(Survey *survey, const Linear *linear);

/* numbers.c: arithmetic that is not linear. Arguments and results are exact. */
Unknown *numbers_unknown(Survey *survey, Interval interval);
Linear numbers_any(Survey *survey, Interval interval); /* a new unknown, or a constant */
Interval numbers_of_type(uint32_t bits, bool is_signed);
Interval numbers_bounds(Survey *survey, Linear linear); /* never empty */
/* The number in a register of that type. It may be lost if the type has 64 bits. */
Linear numbers_exact(Survey *survey, Linear linear, uint32_t bits, bool is_signed);
Linear numbers_quotient(Survey *survey, Linear linear, int64_t divisor); /* rounded down */
Linear numbers_remainder(Survey *survey, Linear linear, int64_t divisor);
Linear numbers_product(Survey *survey, Linear a, Linear b);
Linear numbers_extreme(Survey *survey, Linear a, Linear b, bool is_greater);

/* One of several values that a register may have, and the facts under which it has that. */
typedef struct {
    const Linear *value;
    const Fact *facts;
} Alternative;
Linear numbers_merge(Survey *survey, const Alternative *alternatives, size_t count);

/* bitwise.c. These take and give what registers of `bits` bits hold. */
Linear bitwise_and(Survey *survey, Linear a, Linear b, uint32_t bits);
Linear bitwise_or(Survey *survey, Linear a, Linear b, uint32_t bits, bool is_exclusive);

/* conditions.c: making predicates, and learning from them. */
const Condition *conditions_compare(Survey *survey, Condition comparison);
const Condition *conditions_not(Survey *survey, const Condition *condition);
const Condition *conditions_both(Survey *survey, const Condition *a, const Condition *b);
/* Adds what follows if it comes out that way. False if it cannot. */
bool conditions_assume(Survey *survey, const Condition *condition, bool outcome);
bool conditions_prove(Survey *survey, Linear at_most_zero);

/* operands.c: what they hold. */
Linear operands_number(Survey *survey, const PtxOperand *operand, uint32_t bits);
const Condition *operands_condition(Survey *survey, const PtxOperand *operand);
Linear operands_argument(Survey *survey, size_t offset, uint32_t size);
Linear operands_variable(Survey *survey, const PtxVariable *variable); /* its address */
Linear operands_window(Survey *survey, PtxSpace space); /* what makes an address there generic */

/* instructions.c */
void instructions_run(Survey *survey, const Instruction *instruction);

/* loops.c: what holds at the head of a loop in every turn. */
typedef struct Guess Guess;
Guess *loops_begin(Survey *survey, const Node *head); /* that nothing does */
void loops_enter(Survey *survey, Guess *guess);       /* sets the state at the head */
void loops_guess(Survey *survey, Guess *guess);       /* from a walk with nothing assumed */
bool loops_confirm(Survey *survey, Guess *guess);     /* if not, the guess has been weakened */

/* walk.c */
void walk_kernel(Survey *survey);

#endif
