/* Comparing one lane's access with the history of one word, and adding it there. */
#include "observe/conflicts.h"

#include "ptx/effects.h"

enum { WORK_OF_SIGHTING = 4 };

typedef struct {
    Record records[HISTORY_MAX_RECORDS + 1];
    size_t count;
} List;

static uint32_t thread_of(const Visit *visit) {
    return visit->warp->first_thread + visit->lane;
}

static Address word_of(const Visit *visit) {
    return visit->access->base + visit->word_offset;
}

static RaceReach reach_between(const Detector *detector, uint32_t a, uint32_t b) {
    if ((a ^ b) < WARP_SIZE) return REACH_WARP;
    return order_same_block(&detector->order, a, b) ? REACH_BLOCK : REACH_GRID;
}

static bool morally_strong(const Detector *detector, const AccessSite *a, uint32_t a_thread,
                           const AccessSite *b, uint32_t b_thread) {
    return a->is_strong && b->is_strong && are_of_one_size(a, b) &&
           ((a->scope == SCOPE_DEVICE && b->scope == SCOPE_DEVICE) ||
            order_same_block(&detector->order, a_thread, b_thread));
}

static bool has_observed(const Detector *detector, Record reader, Record writer) {
    const AccessSite *read = record_site(detector, reader), *write = record_site(detector, writer);
    return read->observes && write->writes && record_bytes(reader) & record_bytes(writer) &&
           morally_strong(detector, read, record_epoch(detector, reader).thread, write,
                          record_epoch(detector, writer).thread);
}

/* A strong write is before whatever follows a strong read that saw it. `later` are the records that
 * were made after the write's. */
static bool was_observed(const Visit *visit, Record write, const Record *later, const Record *end) {
    const Detector *detector = visit->detector;
    for (; later < end && *later; later++)
        if (has_observed(detector, *later, write) &&
            order_is_before(&detector->order, record_epoch(detector, *later), visit->warp,
                            visit->lane))
            return true;
    return false;
}

/* When a record goes, so must the writes before it that it observed: they would seem unordered. */
static void forget_observed(const Detector *detector, List *list, size_t before, Record reader) {
    if (!record_site(detector, reader)->observes) return;
    size_t kept = 0;
    for (size_t index = 0; index < list->count; index++)
        if (index >= before || !has_observed(detector, reader, list->records[index]))
            list->records[kept++] = list->records[index];
    list->count = kept;
}

static void remove_at(const Detector *detector, List *list, size_t at) {
    Record record = list->records[at];
    list->count--;
    for (size_t index = at; index < list->count; index++)
        list->records[index] = list->records[index + 1];
    forget_observed(detector, list, at, record);
}

/* The bytes in the visit's word of what a lane stores. */
static uint32_t stored_word(const Visit *visit, unsigned lane) {
    char value[PTX_MAX_ACCESS_BYTES + 2 * WORD_BYTES] = {0};
    uint32_t word;
    observed_operand(visit->event, lane, value + WORD_BYTES);
    memcpy(&word, value + WORD_BYTES + (int32_t)(visit->word_offset - visit->access->offsets[lane]),
           sizeof word);
    return word;
}

/* The other write is in memory, unless it is a lower lane's of this very instruction. */
static bool writes_same_value(const Visit *visit, const AccessSite *other, Epoch epoch,
                              unsigned bytes) {
    const WarpAccess *access = visit->access;
    if (!access->site->writes || !other->writes || access->site->is_atomic || other->is_atomic)
        return false;
    unsigned lane = epoch.thread % WARP_SIZE;
    bool is_pending = other == access->site && epoch.thread - lane == visit->warp->first_thread &&
                      lane < visit->lane && access->lanes >> lane & 1 &&
                      access->offsets[lane] == access->offsets[visit->lane];
    uint32_t theirs, mine = stored_word(visit, visit->lane);
    if (is_pending)
        theirs = stored_word(visit, lane);
    else
        memcpy(&theirs, visit->event->memory + visit->word_offset, sizeof theirs);
    EACH_BIT(byte, bytes)
        if ((theirs ^ mine) >> 8 * byte & 0xff) return false;
    return true;
}

static RaceKind kind_of_race(const Visit *visit, const AccessSite *other, Epoch epoch,
                             unsigned bytes) {
    return writes_same_value(visit, other, epoch, bytes) ? RACE_SAME_VALUE : RACE_PLAIN;
}

const Stretch *conflicts_stretch(Detector *detector, DetectedBlock *block) {
    if (block->stretch) return block->stretch;
    block->stretch = arena_alloc(&detector->sites.arena, 1, sizeof(Stretch));
    if (watcher_has_memory(detector->watcher, block->stretch))
        block->stretch->before = block->last_barrier_line;
    return block->stretch;
}

/* Which of two sites a thread comes to first. A loop may take it round from a lower line to a
 * higher, so where one warp has run both since the last barrier, that decides. */
static bool comes_first(const AccessSite *a, const AccessSite *b, RaceReach reach) {
    bool ran_both = reach != REACH_GRID && a->entered.stretch == b->entered.stretch &&
                    a->entered.warp == b->entered.warp;
    if (ran_both) return a->entered.turn <= b->entered.turn;
    return !sites_in_order(b, a);
}

static Address shared_variable_at(const Detector *detector, Address address) {
    Address start = 0;
    VEC_EACH(shared, &detector->launch.shared)
        if (shared->offset <= address && shared->offset > start) start = shared->offset;
    return start;
}

static bool follows_flag(const Visit *visit, const AccessSite *other, Epoch epoch,
                         RaceReach reach) {
    const DetectedBlock *block = visit->access->block;
    const Flag *flag = reach == REACH_GRID ? &block->from_afar : &block->from_nearby;
    if (!flag->site || flag->word == word_of(visit) || epoch.time > flag->epoch.time) return false;
    if (flag->site == visit->access->site || !sites_in_order(other, flag->site)) return false;
    return reach == REACH_GRID
               ? order_same_block(&visit->detector->order, epoch.thread, flag->epoch.thread)
               : epoch.thread == flag->epoch.thread;
}

static void complete_example(const Visit *visit, Race *race) {
    Detector *detector = visit->detector;
    RaceHalf earlier = race->first, later = race->second;
    later.stretch = conflicts_stretch(detector, visit->access->block);
    earlier.stretch = race->reach == REACH_GRID ? earlier.site->first_stretch : later.stretch;
    bool is_in_order = race->follows_flag || race->lacks_wait ||
                       comes_first(earlier.site, later.site, race->reach);
    race->first = is_in_order ? earlier : later;
    race->second = is_in_order ? later : earlier;
    VEC_EACH(block, &detector->heap_blocks) {
        if (race->address - block->start >= block->size) continue;
        race->block_start = block->start;
        race->block_size = block->size;
    }
}

/* Whether the replay starts again, to learn more about a race before it is believed or told. */
static bool restarts_for(Detector *detector, const AccessSite *a, const AccessSite *b) {
    bool is_doubtful =
        detector->doubts == DOUBTS_NONE && (a->may_be_discarded || b->may_be_discarded);
    bool restarts = is_doubtful || (!detector->is_thorough && detector->may_restart);
    if (detector->watcher->reason) return true;
    if (is_doubtful) detector->doubts = DOUBTS_LEARNING;
    detector->is_thorough = true;
    if (restarts) watcher_stop(detector->watcher, STOP_TO_RESTART);
    return restarts;
}

static bool retires_barrier(const AccessSite *site, const AccessSite *other) {
    return site->is_mbarrier && other->is_mbarrier && ptx_has_modifier(site->statement, "inval");
}

/* Notes are for a strict device, and for the user's own code. */
static bool is_wanted(const Detector *detector, const AccessSite *a, const AccessSite *b,
                      RaceReach reach, bool is_note) {
    if (is_note) return detector->is_strict && (a->author == BY_USER || b->author == BY_USER);
    return !libraries_excuse(
        (LibraryConflict){a->author, b->author, reach, a->is_strong && b->is_strong,
                          a->element_size != b->element_size,
                          retires_barrier(a, b) || retires_barrier(b, a), detector->has_look_back});
}

static void sight(Visit *visit, const AccessSite *other, Epoch epoch, unsigned bytes, RaceKind kind,
                  bool lacks_wait) {
    Detector *detector = visit->detector;
    const WarpAccess *access = visit->access;
    RaceReach reach = reach_between(detector, epoch.thread, thread_of(visit));
    bool lacks_acquire =
        !lacks_wait && order_is_seen(&detector->order, epoch, visit->warp, visit->lane);
    if (reach == REACH_WARP && other->is_tile && access->site->is_tile) return;
    bool is_tritons_affair =
        detector->sites.is_tritons &&
        (other == access->site ? access->is_shared && other->writes : reach == REACH_WARP);
    bool is_note = kind != RACE_PLAIN || lacks_acquire || is_tritons_affair;
    if (!is_wanted(detector, other, access->site, reach, is_note)) return;
    if (restarts_for(detector, other, access->site)) return;
    Address address = word_of(visit) + (unsigned)__builtin_ctz(bytes);
    Race sighting = {.first = {other, epoch.thread, NULL},
                     .second = {access->site, thread_of(visit), NULL},
                     .kind = kind,
                     .reach = reach,
                     .is_shared = access->is_shared,
                     .buffer =
                         access->is_shared ? shared_variable_at(detector, address) : access->buffer,
                     .address = address,
                     .follows_flag = !other->is_copy && follows_flag(visit, other, epoch, reach),
                     .lacks_wait = lacks_wait,
                     .lacks_acquire = lacks_acquire};
    Race *example = races_note(&detector->races, &sighting, !visit->has_raced);
    if (example) complete_example(visit, example);
    visit->has_raced = true;
    detector->watcher->observer.work += WORK_OF_SIGHTING;
}

static bool stores_volatile_data(const AccessSite *site) {
    return site->is_volatile && site->writes && !site->has_carried_order;
}

/* Morally strong accesses do not race. Yet a volatile store passes data with no order, unless it
 * follows a fence and so raises a flag; and no flag is meant to be overwritten unseen. */
static void meet_strongly(Visit *visit, const AccessSite *other, Epoch epoch, unsigned bytes) {
    const AccessSite *site = visit->access->site;
    DetectedBlock *block = visit->access->block;
    bool overwrites = site->is_volatile && other->is_volatile && site->writes && other->writes;
    if (overwrites || stores_volatile_data(site) || stores_volatile_data(other))
        sight(visit, other, epoch, bytes, RACE_VOLATILE, false);
    if (!site->observes || !other->writes) return;
    RaceReach reach = reach_between(visit->detector, epoch.thread, thread_of(visit));
    if (reach == REACH_GRID) block->from_afar = (Flag){other, epoch, word_of(visit)};
    if (reach == REACH_BLOCK) block->from_nearby = (Flag){other, epoch, word_of(visit)};
}

/* Reports a conflict, if that is what the record is. Returns whether it is before the visit. */
static bool compare(Visit *visit, const Record *record, const Record *end) {
    Detector *detector = visit->detector;
    AccessSite *site = visit->access->site, *other = record_site(detector, *record);
    Epoch epoch = record_epoch(detector, *record);
    unsigned bytes = record_bytes(*record) & visit->bytes;
    if (order_is_before(&detector->order, epoch, visit->warp, visit->lane)) return true;
    if ((!site->writes && !other->writes) || visit->access->is_repeat) return false;
    if (morally_strong(detector, site, thread_of(visit), other, epoch.thread)) {
        meet_strongly(visit, other, epoch, bytes);
        return site->observes && other->writes;
    }
    if (other->is_strong && was_observed(visit, *record, record + 1, end)) return true;
    if (site->writes && other->writes && site->line_key == other->line_key)
        site->collides = other->collides = true;
    sight(visit, other, epoch, bytes, kind_of_race(visit, other, epoch, bytes), false);
    return false;
}

/* If the visit follows the start of the copy, only a wait is missing. */
void conflicts_meet_copy(Visit *visit, const AccessSite *copy, Epoch epoch) {
    if (order_is_before(&visit->detector->order, epoch, visit->warp, visit->lane))
        sight(visit, copy, epoch, visit->bytes, kind_of_race(visit, copy, epoch, visit->bytes),
              true);
}

/* Any number of threads may read a word, or update it atomically, with no order among them. Where
 * only barriers make order, two of them are enough, if they are the furthest apart: whatever
 * follows both follows the rest. So a newcomer replaces the peer whose thread is nearest to its
 * own. Fences can order any threads, so with those more are kept. */
static void make_room(const Visit *visit, List *list) {
    const Detector *detector = visit->detector;
    const AccessSite *site = visit->access->site;
    unsigned in_warp = 0, in_block = 0, in_grid = 0;
    uint32_t least = UINT32_MAX;
    size_t nearest = 0;
    for (size_t index = 0; index < list->count; index++) {
        Record record = list->records[index];
        if (record_bytes(record) != visit->bytes ||
            !are_peers(detector, site, record_site(detector, record)))
            continue;
        uint32_t thread = record_epoch(detector, record).thread,
                 distance = thread ^ thread_of(visit);
        in_warp += distance < WARP_SIZE;
        in_block += order_same_block(&detector->order, thread, thread_of(visit));
        in_grid++;
        if (distance > least) continue;
        least = distance;
        nearest = index;
    }
    bool is_full =
        detector->has_fences ? in_warp >= 2 || in_block >= 6 || in_grid >= 12 : in_grid >= 2;
    if (is_full)
        remove_at(detector, list, nearest);
    else if (list->count == HISTORY_MAX_RECORDS)
        remove_at(detector, list, record_site(detector, list->records[0])->writes);
}

void conflicts_compare(Visit *visit, uint64_t word, const Record *records, const Record *end,
                       Record mine) {
    Detector *detector = visit->detector;
    const AccessSite *site = visit->access->site;
    List list;
    list.count = 0;
    for (const Record *at = records; at < end && *at; at++) {
        Record record = *at;
        detector->watcher->observer.work += WORK_OF_LIST;
        if (visit->access->is_shared && is_stale(detector, visit->warp, record)) continue;
        if (record_bytes(record) & visit->bytes && compare(visit, at, end) &&
            covers(detector, site, record_site(detector, record)))
            record &= ~((Record)visit->bytes << RECORD_EPOCH_BITS);
        if (record_bytes(record))
            list.records[list.count++] = record;
        else
            forget_observed(detector, &list, list.count, *at);
    }
    if (list.count > 1) make_room(visit, &list);
    list.records[list.count++] = mine;
    history_set(&detector->history, word, list.records, list.count);
}
