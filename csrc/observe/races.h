/* The races that a replay has shown: one for each pair of lines and buffer, with an example. */
#ifndef OBSERVE_RACES_H
#define OBSERVE_RACES_H

#include "messages/race_facts.h"
#include "observe/sites.h"

typedef struct {
    const AccessSite *site;
    uint32_t thread;
    const Stretch *stretch; /* or NULL */
} RaceHalf;

typedef struct {
    RaceHalf first, second; /* in the order of the program, as far as it has one */
    RaceKind kind;
    RaceReach reach;
    bool is_shared;
    Address buffer, address; /* in shared memory, the buffer is the offset of its variable */
    Address block_start;     /* if the address is in a heap block of this launch */
    size_t block_size;
    bool follows_flag;  /* the later thread had seen a flag raised after the earlier access */
    bool lacks_acquire; /* a fence in the later thread would have ordered them */
    bool lacks_wait;    /* the later access follows the start of a copy, but not its end */
    uint64_t found_at;  /* by how much of the replay's work */
    uint64_t count;     /* of the accesses that were found to race */
} Race;

typedef struct {
    Watcher *watcher;
    bool is_cooperative; /* the launch */
    VEC(Race) all;
    NumberMap indexes; /* from a hash of the lines and the buffer to a place in `all`, plus 1 */
} Races;

/* The entry for the sighting's lines and buffer, if the sighting is its first or is a better
 * example than it had, and so is now stored there. Otherwise NULL. */
Race *races_note(Races *races, const Race *sighting, bool counts);

RaceCure races_cure(const Races *races, const Race *race, unsigned block_bits);

void races_free(Races *races);

#endif
