/* What a record in the history means, and when one can stand for another. updates.c adds the
 * records that need no comparing, and hands the rest to conflicts.c. */
#ifndef OBSERVE_CONFLICTS_H
#define OBSERVE_CONFLICTS_H

#include "observe/detector.h"

enum { ALL_BYTES = (1 << WORD_BYTES) - 1 };
enum { WORK_OF_LIST = 2 }; /* for each of its records */
#define EPOCH_MASK (((Record)1 << RECORD_EPOCH_BITS) - 1)

/* One lane's access to one word. */
typedef struct {
    Detector *detector;
    const WarpAccess *access;
    const AccessEvent *event;
    WarpOrder *warp;
    unsigned lane;
    uint32_t word_offset; /* from the access's `base` */
    unsigned bytes;
    bool has_raced; /* in any word of the lane */
} Visit;

/* For a visit that conflicts with a copy which began at `epoch`, and is still under way. Unless it
 * follows that beginning, the history has their race already. */
void conflicts_meet_copy(Visit *visit, const AccessSite *copy, Epoch epoch);

/* Reports what conflicts with the visit among the word's `records`, and adds `mine` to them. */
void conflicts_compare(Visit *visit, uint64_t word, const Record *records, const Record *end,
                       Record mine);

static inline Record record_make(const Detector *detector, const AccessSite *site, Epoch epoch) {
    return (Record)site->number << (RECORD_EPOCH_BITS + WORD_BYTES) |
           (Record)epoch.time << detector->thread_bits | epoch.thread;
}

static inline AccessSite *record_site(const Detector *detector, Record record) {
    return detector->sites.all.items[(record >> (RECORD_EPOCH_BITS + WORD_BYTES)) - 1];
}

static inline unsigned record_bytes(Record record) {
    return record >> RECORD_EPOCH_BITS & ALL_BYTES;
}

static inline Epoch record_epoch(const Detector *detector, Record record) {
    Record bits = record & EPOCH_MASK;
    return (Epoch){(uint32_t)(bits & (((Record)1 << detector->thread_bits) - 1)),
                   (uint32_t)(bits >> detector->thread_bits)};
}

/* Shared memory's history is never cleared: a record means nothing once its stretch is over. */
static inline bool is_stale(const Detector *detector, const WarpOrder *warp, Record record) {
    Epoch epoch = record_epoch(detector, record);
    return epoch.time < warp->block->floor ||
           !order_same_block(&detector->order, epoch.thread, warp->first_thread);
}

/* libcu++ loads an atomic byte or short in 16 bits and updates it in 32, so those count alike. */
static inline bool are_of_one_size(const AccessSite *a, const AccessSite *b) {
    return a->element_size == b->element_size || (a->element_size <= 4 && b->element_size <= 4);
}

static inline bool are_peers(const Detector *detector, const AccessSite *a, const AccessSite *b) {
    return a->class == b->class && (!detector->is_thorough || a->line_key == b->line_key);
}

/* Whether all that conflicts with `earlier` conflicts with `site` too. Then, if it is also before
 * `site`, its record can go. A thorough history keeps the reads of each line all the same. */
static inline bool covers(const Detector *detector, const AccessSite *site,
                          const AccessSite *earlier) {
    if (!site->writes || (detector->is_thorough && !earlier->writes))
        return are_peers(detector, site, earlier);
    if (!site->is_strong) return true;
    return earlier->is_strong && are_of_one_size(site, earlier) &&
           (site->scope == SCOPE_BLOCK || earlier->scope == SCOPE_DEVICE);
}

#endif
