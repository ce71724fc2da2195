/* The rules for barriers and for the masks of warp operations. A thread that has exited counts as
 * having come to any of them, so an early return breaks none. */
#include "observe/barriers.h"

#include "observe/sites.h"
#include "ptx/effects.h"

static Party party_of(const WarpEvent *at, unsigned lane, uint32_t operand) {
    return (Party){at->statement, at->line, at->block->serial, at->warp * WARP_SIZE + lane,
                   operand};
}

static bool has_lines(const Misuse *misuse, const PtxLocation *a, const PtxLocation *b) {
    return line_key(misuse->party.line) == line_key(a) &&
           line_key(misuse->other.line) == line_key(b);
}

/* The entry for the sighting's lines, which is the sighting itself if there was none, or none that
 * is certain. NULL after a stop. */
static Misuse *note(Misuses *misuses, Misuse sighting) {
    misuses->watcher->observer.work += misuses->all.count;
    sighting.count = sighting.is_certain;
    sighting.found_at = misuses->watcher->observer.work_done + 1;
    VEC_EACH(known, &misuses->all) {
        if (!has_lines(known, sighting.party.line, sighting.other.line) &&
            !has_lines(known, sighting.other.line, sighting.party.line))
            continue;
        if (known->is_certain)
            known->count += sighting.is_certain;
        else
            *known = sighting;
        return known;
    }
    if (!watcher_has_memory(misuses->watcher, VEC_PUSH(&misuses->all, sighting))) return NULL;
    return &misuses->all.items[misuses->all.count - 1];
}

static void note_alone(Misuses *misuses, BarrierMisuse kind, Party party) {
    note(misuses, (Misuse){kind, party, .is_certain = true});
}

static void note_pair(Misuses *misuses, BarrierMisuse kind, Party party, Party other) {
    note(misuses, (Misuse){kind, party, other, .has_other = true, .is_certain = true});
}

static void note_stuck(Misuses *misuses, Stuck stuck) {
    watcher_has_memory(misuses->watcher, VEC_PUSH(&misuses->stuck, stuck));
}

/* The compiler may make several instructions of one call, as when it unrolls a loop. */
static bool is_same_call(const PtxLocation *a, const PtxLocation *b) {
    if (!a || !b || !a->line) return false;
    for (; a && b; a = a->inlined_at, b = b->inlined_at)
        if (line_key(a) != line_key(b) || a->column != b->column) return false;
    return a == b;
}

static bool are_different_syncthreads(Party a, Party b) {
    return a.statement != b.statement && !a.operand && !b.operand && ptx_is_aligned(a.statement) &&
           ptx_is_aligned(b.statement) &&
           !is_same_call(a.statement->location, b.statement->location);
}

void misuses_barrier(Misuses *misuses, Arrivals *arrivals, const BarrierEvent *event) {
    Party party = party_of(&event->at, first_lane(event->at.lanes), event->threads);
    Party *first = &arrivals->first[event->id];
    if (event->is_stuck) return note_stuck(misuses, (Stuck){party, event->at.lanes, 0});
    if (event->threads % WARP_SIZE) note_alone(misuses, MISUSE_ODD_COUNT, party);
    if (!first->statement) *first = party;
    uint32_t everyone = misuses->block_warps * WARP_SIZE;
    if ((party.operand ? party.operand : everyone) != (first->operand ? first->operand : everyone))
        note_pair(misuses, MISUSE_COUNTS_DISAGREE, party, *first);
    else if (!event->id && are_different_syncthreads(party, *first))
        note_pair(misuses, MISUSE_DIFFERENT_BARRIERS, party, *first);
}

static bool check_own_lanes(Misuses *misuses, const MeetingEvent *event) {
    EACH_BIT(lane, event->at.lanes) {
        if (event->masks[lane] >> lane & 1) continue;
        note_alone(misuses, MISUSE_MASK_LACKS_CALLER,
                   party_of(&event->at, lane, event->masks[lane]));
        return false;
    }
    return true;
}

static bool check_masks_agree(Misuses *misuses, const MeetingEvent *event) {
    const WarpEvent *at = &event->at;
    for (Lanes left = at->lanes; left;) {
        unsigned lane = first_lane(left);
        Lanes named = event->masks[lane] & at->live;
        EACH_BIT(other, named & at->lanes) {
            if ((event->masks[other] & at->live) == named) continue;
            note_pair(misuses, MISUSE_MASKS_DISAGREE, party_of(at, lane, event->masks[lane]),
                      party_of(at, other, event->masks[other]));
            return false;
        }
        left &= ~named;
    }
    return true;
}

/* A reduction's idle lanes often read from absent ones, and nobody looks at what they got. */
static void suspect_absent_sources(Misuses *misuses, const MeetingEvent *event) {
    const WarpEvent *at = &event->at;
    Lanes readers = 0;
    EACH_BIT(lane, at->lanes & ~at->strayed)
        readers |= (Lanes) !((event->masks[lane] & at->live) >> event->sources[lane] & 1) << lane;
    if (!readers) return;
    unsigned lane = first_lane(readers);
    Party absent = {.block = at->block->serial,
                    .thread = at->warp * WARP_SIZE + event->sources[lane]};
    Misuse *misuse =
        note(misuses, (Misuse){MISUSE_ABSENT_SOURCE, party_of(at, lane, event->masks[lane]), absent,
                               .has_other = true});
    if (misuse && !misuse->is_certain)
        observed_mark(at, readers, MISUSE_TAG | (uint32_t)(misuse - misuses->all.items),
                      MARK_PASSES_SHUFFLES);
}

void misuses_meeting(Misuses *misuses, const MeetingEvent *event) {
    const WarpEvent *at = &event->at;
    bool names_itself = check_own_lanes(misuses, event);
    bool is_proper = names_itself && check_masks_agree(misuses, event);
    if (event->absent)
        note_alone(misuses, MISUSE_PART_OF_WARP,
                   party_of(at, first_lane(at->lanes), ~event->absent));
    if (event->dissenting)
        note_alone(misuses, MISUSE_TILES_DISAGREE,
                   party_of(at, first_lane(event->dissenting), first_lane(at->lanes)));
    if (event->is_stuck) {
        Lanes mask = event->masks[first_lane(at->lanes)];
        misuses->is_deadlock_explained |= !is_proper || event->absent;
        note_stuck(misuses, (Stuck){party_of(at, first_lane(at->lanes), mask), at->lanes,
                                    mask & at->live & ~at->lanes});
    } else if (is_proper && event->sources) {
        suspect_absent_sources(misuses, event);
    }
}

void misuses_endless_phase(Misuses *misuses, const MbarrierEvent *event) {
    Party party = party_of(&event->at, first_lane(event->at.lanes), event->expected);
    if (event->is_broken) return note_alone(misuses, MISUSE_BROKEN_MBARRIER, party);
    note(misuses,
         (Misuse){MISUSE_ENDLESS_PHASE, party, {.operand = event->missing}, .is_certain = true});
}

void misuses_absent_block(Misuses *misuses, const WarpEvent *at, uint32_t number, uint32_t absent) {
    note_pair(misuses, MISUSE_BLOCK_NEVER_COMES, party_of(at, first_lane(at->lanes), number),
              (Party){.block = absent});
    watcher_stop(misuses->watcher, STOP_DEADLOCK);
}

void misuses_value_used(Misuses *misuses, const WarpEvent *event, uint32_t tag) {
    Misuse *misuse = &misuses->all.items[tag & ~MISUSE_TAG];
    if (misuse->is_certain) return;
    misuse->is_certain = true;
    misuse->use = event->line;
    misuse->count = 1;
    misuse->found_at = misuses->watcher->observer.work_done + 1;
}

static bool holds_up(const Stuck *other, const Stuck *stuck) {
    if (!stuck->missing) return other->party.statement != stuck->party.statement;
    return other->party.thread / WARP_SIZE == stuck->party.thread / WARP_SIZE &&
           other->lanes & stuck->missing;
}

/* A warp operation that waits is blamed before a barrier, which then only waits for that warp. */
void misuses_finish(Misuses *misuses) {
    const Stuck *blamed = misuses->stuck.items;
    if (!misuses->stuck.count || misuses->is_deadlock_explained) return;
    VEC_EACH(stuck, &misuses->stuck)
        if (stuck->missing && !blamed->missing) blamed = stuck;
    BarrierMisuse kind = blamed->missing ? MISUSE_LANE_NEVER_COMES : MISUSE_DEADLOCK;
    VEC_EACH(stuck, &misuses->stuck) {
        if (!holds_up(stuck, blamed)) continue;
        Party other = stuck->party;
        if (blamed->missing)
            other.thread += first_lane(stuck->lanes & blamed->missing) - first_lane(stuck->lanes);
        return note_pair(misuses, kind, blamed->party, other);
    }
    note_alone(misuses, kind, blamed->party);
}

void misuses_free(Misuses *misuses) {
    VEC_FREE(&misuses->all);
    VEC_FREE(&misuses->stuck);
    misuses->is_deadlock_explained = false;
}
