/* Folding sightings into races, and judging from all of them what would cure each. */
#include "observe/races.h"

enum { MAX_RACES = 1000 };

/* The same whichever comes first. */
static uint64_t lines_key(const Race *race) {
    return scramble(race->first.site->line_key + 1) + scramble(race->second.site->line_key + 1);
}

static uint64_t key_of(const Race *race) {
    return scramble(lines_key(race) ^ race->buffer) >> 1;
}

static bool has_read(const Race *race) {
    return !race->first.site->writes || !race->second.site->writes;
}

/* A true race says more than a note, and a read more than a second write. After that the widest is
 * best, since what cures it cures the others. */
static int merit(const Race *race) {
    int width = race->reach == REACH_GRID ? 2 : race->reach == REACH_BLOCK;
    return 8 * (race->kind == RACE_PLAIN) + 4 * has_read(race) + width;
}

Race *races_note(Races *races, const Race *sighting, bool counts) {
    uint64_t *index = number_map_at(&races->indexes, key_of(sighting));
    if (!watcher_has_memory(races->watcher, index)) return NULL;
    bool is_new = !*index;
    if (is_new && races->all.count == MAX_RACES) {
        watcher_stop(races->watcher, STOP_TABLE_FULL);
        return NULL;
    }
    if (is_new) {
        if (!watcher_has_memory(races->watcher, VEC_PUSH(&races->all, *sighting))) return NULL;
        *index = races->all.count;
    }
    Race *race = &races->all.items[*index - 1], known = *race;
    bool is_better = is_new || merit(sighting) > merit(race);
    if (is_better) *race = *sighting;
    race->found_at = is_better ? races->watcher->observer.work_done + 1 : known.found_at;
    race->count = known.count + (counts || is_new);
    race->follows_flag = known.follows_flag || sighting->follows_flag;
    race->lacks_wait = known.lacks_wait || sighting->lacks_wait;
    race->lacks_acquire = known.lacks_acquire && sighting->lacks_acquire;
    return is_better ? race : NULL;
}

/* Whether several threads read a word and then write it back at `write`, as in `bins[x]++`. */
static bool is_update(const Races *races, Address buffer, const AccessSite *write) {
    if (!write->writes || write->is_atomic || !write->collides) return false;
    VEC_EACH(race, &races->all) {
        const AccessSite *first = race->first.site, *second = race->second.site;
        const AccessSite *read = first->writes ? second : first,
                         *other = first->writes ? first : second;
        if (race->buffer == buffer && !read->writes && other->line_key == write->line_key &&
            sites_in_order(read, other))
            return true;
    }
    return false;
}

/* One barrier between two lines cures their races in every buffer. */
static bool has_wider_twin(const Races *races, const Race *race) {
    VEC_EACH(other, &races->all)
        if (other->reach == REACH_BLOCK && lines_key(other) == lines_key(race)) return true;
    return false;
}

static RaceCure cure_by_order(const Races *races, const Race *race) {
    if (race->reach == REACH_WARP)
        return has_wider_twin(races, race) ? CURE_BARRIER : CURE_SYNCWARP;
    if (race->reach == REACH_BLOCK) return CURE_BARRIER;
    if (race->kind == RACE_VOLATILE) return CURE_FENCE;
    if (races->is_cooperative) return CURE_GRID_SYNC;
    return race->first.site->writes ? CURE_SECOND_LAUNCH : CURE_SECOND_BUFFER;
}

RaceCure races_cure(const Races *races, const Race *race, unsigned block_bits) {
    const AccessSite *first = race->first.site, *second = race->second.site;
    uint32_t in_block = (1u << block_bits) - 1;
    bool same_place =
        race->reach == REACH_GRID && !((race->first.thread ^ race->second.thread) & in_block);
    if (race->kind == RACE_VOLATILE) return cure_by_order(races, race);
    bool follows_copy = first->is_copy && first->writes && !second->writes;
    if (follows_copy || (race->lacks_wait && first->is_copy)) return CURE_WAIT;
    if (first->is_strong && second->is_strong)
        return first->element_size == second->element_size ? CURE_WIDER_SCOPE : CURE_SAME_SIZE;
    if (race->lacks_acquire) return CURE_READER_FENCE;
    if (race->follows_flag) return CURE_FENCE;
    if (is_update(races, race->buffer, first) || is_update(races, race->buffer, second))
        return CURE_ATOMIC;
    if (!first->writes && second->is_atomic) return CURE_ATOMIC_RESULT;
    if (!has_read(race) && first->line_key == second->line_key && !first->is_atomic &&
        !second->is_atomic)
        return same_place ? CURE_BLOCK_INDEX : CURE_OWN_ELEMENT;
    return cure_by_order(races, race);
}

void races_free(Races *races) {
    VEC_FREE(&races->all);
    number_map_free(&races->indexes);
}
