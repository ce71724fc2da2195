/* The budget of an examination, and the backing off from launches that keep coming out clean.
 *
 * The figures serve two aims: one launch should not wait more than half a second, and thousands of
 * short ones on a GPU should take no more than a tenth longer. See docs/performance.md.
 */
#include "core/pace.h"

enum {
    BUDGET = 1 << 22,     /* of a replay's work: see ReplayBudget */
    STRETCH = 4,          /* times the budget, so that two long blocks can still end */
    GLANCE = BUDGET / 64, /* for a launch that was too large the last time */
    /* Backing off starts after many clean examinations, or after a few that cost enough. */
    MANY = 100,
    FEWEST = 4,
    ENOUGH_WORK = 3 * BUDGET / 2,
    MANY_GLANCES = 6,
    SKIP_GROWTH = 3,
    WORK_FOR_EACH_SKIP = BUDGET / 256,
};

bool pace_admit(Pace *pace, ReplayBudget *budget) {
    if (pace->launches_to_skip) {
        pace->launches_to_skip--;
        return false;
    }
    budget->hard = pace->short_limit ? pace->short_limit : (uint64_t)STRETCH * BUDGET;
    budget->soft = budget->hard < BUDGET ? budget->hard : BUDGET;
    return true;
}

static bool has_seen_enough(const Pace *pace, bool is_large) {
    if (pace->clean_count >= (is_large ? MANY_GLANCES : MANY)) return true;
    return !is_large && pace->clean_count >= FEWEST && pace->clean_work >= ENOUGH_WORK;
}

/* A launch that has had a finding is always examined, and if it is large, as far as it took. */
void pace_learn(Pace *pace, ReplayOutcome outcome, uint64_t found_at) {
    bool is_large = outcome.end == REPLAY_OVER_BUDGET;
    pace->has_had_finding |= found_at != 0;
    if (pace->has_had_finding) {
        pace->short_limit = is_large && found_at && found_at < BUDGET ? found_at + GLANCE : 0;
        return;
    }
    pace->short_limit = is_large ? GLANCE : 0;
    pace->clean_count++;
    pace->clean_work += outcome.work;
    if (!has_seen_enough(pace, is_large)) return;
    uint64_t least = 1 + outcome.work / WORK_FOR_EACH_SKIP;
    pace->last_skip = SKIP_GROWTH * pace->last_skip > least ? SKIP_GROWTH * pace->last_skip : least;
    pace->launches_to_skip = pace->last_skip;
}
