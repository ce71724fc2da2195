/* Choosing among a kernel's twins, and when to make another. */
#include "checker/lean.h"

#include "base/clock.h"
#include "base/shape.h"
#include "checker/proofs.h"

enum { MAX_LEAN_TWINS = 4, LARGE_LAUNCH_THREADS = 1 << 16, UNSUITED = -1 };

static uint64_t nanoseconds(void) {
    return (uint64_t)clock_nanoseconds(CLOCK_MONOTONIC);
}

/* How many of the launch's proofs the twin makes no use of; or UNSUITED if it needs others. */
static int64_t count_unused(const Twin *twin, const uint8_t *proofs) {
    int64_t unused = 0;
    if (!proofs) return twin->proofs ? UNSUITED : 0;
    for (size_t i = 0; i < twin->code.asked.count; i++) {
        uint8_t assumed = twin->proofs ? twin->proofs[i] & ~PROVEN_IDLE : 0;
        if (proofs[i] & PROVEN_IDLE) continue;
        if (assumed & ~proofs[i]) return UNSUITED;
        unused += __builtin_popcount(proofs[i] & ~assumed);
    }
    return unused;
}

/* The best twin that is loaded, and what another could gain. */
typedef struct {
    Twin *twin;
    int64_t unused;
    uint32_t lean_count;
} Choice;

static Choice find_best(Twin *general, const uint8_t *proofs) {
    Choice best = {general->module ? general : NULL, .unused = count_unused(general, proofs)};
    for (Twin *lean = general->proving.lean; lean; lean = lean->next, best.lean_count++) {
        int64_t unused = count_unused(lean, proofs);
        if (unused == UNSUITED || (best.twin && unused >= best.unused)) continue;
        best.twin = lean;
        best.unused = unused;
    }
    return best;
}

/* If none suits a small launch, the general twin is loaded, as it will suit all later ones too. One
 * that suits is bettered once its launches have taken as long as making another would. */
static bool wants_new_twin(const CheckedLaunch *run, const Proving *proving, Choice best) {
    const LaunchShape *shape = &run->launch->shape;
    if (!best.unused || best.lean_count == MAX_LEAN_TWINS) return false;
    if (best.twin) return proving->time_lost >= proving->making_time;
    return !best.lean_count ||
           dim3_volume(shape->grid) >= LARGE_LAUNCH_THREADS / dim3_volume(shape->block);
}

bool lean_choose(CheckedLaunch *run, Twin *general, Error *error) {
    TwinMaker *maker = &run->checker->twins;
    Proving *proving = &general->proving;
    const uint8_t *proofs;
    if (!proofs_find(run, general, &proofs, error)) return false;
    Choice best = find_best(general, proofs);
    bool is_new = wants_new_twin(run, proving, best);
    run->started = nanoseconds();
    run->deserves_better = best.unused && !is_new;
    run->twin = best.twin;
    if (best.twin && !is_new) return true;
    if (is_new)
        run->twin = twin_make_lean(maker, run->launch, general, proofs, error);
    else if (twin_load(maker, run->launch, general, error))
        run->twin = general;
    proving->time_lost = 0;
    proving->making_time = nanoseconds() - run->started;
    run->started += proving->making_time;
    return run->twin != NULL;
}

void lean_note_end(const CheckedLaunch *run, Twin *general) {
    general->proving.launch_time = nanoseconds() - run->started;
    if (run->deserves_better) general->proving.time_lost += general->proving.launch_time;
}
