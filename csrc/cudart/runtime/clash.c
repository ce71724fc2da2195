/* From a clash to the facts of a finding. */
#include "cudart/runtime/clash.h"

#include "base/numbers.h"
#include "messages/missing_wait.h"

/* A loop makes the same mistake many times, also on buffers that it allocates anew. */
static bool is_news(App *app, const MissingWait *facts, uintptr_t where) {
    uint64_t key = scramble(where ^ scramble((uintptr_t)facts->earlier_party));
    uint64_t *count = number_map_at(&app->pending.reported,
                                    scramble(key + facts->allocation->allocated_at.line) / 2);
    return !count || !(*count)++;
}

void clash_report(App *app, MissingWait *facts, const Clash *clash, const WaitFacts *last_wait,
                  uintptr_t where) {
    facts->start = clash->claim.start;
    facts->end = clash->claim.end;
    facts->earlier_party = clash->claim.party;
    if (!is_news(app, facts, where)) return;
    facts->earlier_kind = clash->kind;
    facts->later_kind = clash->later_kind;
    facts->line = lines_source(&app->lines, facts->later_party->site);
    facts->other_line = lines_source(&app->lines, clash->claim.party->site);
    if (last_wait->tick >= clash->claim.tick || last_wait->is_for_event) facts->wait = *last_wait;
    Error ignored;
    app->records.failed |= !missing_wait_report(&app->device->findings, facts, &ignored);
}
