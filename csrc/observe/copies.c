/* Asynchronous copies. One reads and writes at some time between its start and the wait for it.
 *
 * Both ends of that time are ordinary accesses by the copy's thread, and go into the history. That
 * leaves an access which follows the start and comes before the end: one by the same thread, or
 * past a barrier. For those, each block keeps the copies that are under way.
 */
#include "observe/conflicts.h"

enum { MAX_COPIES = 1 << 16 }; /* under way in one block */
enum { WORK_OF_COPY = 16, COPIES_PER_WORK = 4 };

static void charge_for_search(Detector *detector, const Copies *copies) {
    detector->watcher->observer.work += copies->all.count / COPIES_PER_WORK;
}

static Visit visit_of(Detector *detector, const WarpAccess *access, const AccessEvent *event,
                      unsigned lane) {
    return (Visit){detector, access, event, &access->block->order->warps[access->warp],
                   .lane = lane};
}

static void meet(Visit *visit, const WarpAccess *copy, unsigned lane) {
    uint32_t thread = copy->block->order->warps[copy->warp].first_thread + lane;
    conflicts_meet_copy(visit, copy->site, (Epoch){thread, copy->time});
}

static void confront_writes(Detector *detector, const WarpAccess *access,
                            const AccessEvent *event) {
    const Copies *copies = &access->block->copies;
    detector->watcher->observer.work += WORK_OF_COPY;
    EACH_BIT(lane, access->lanes) {
        uint32_t offset = access->offsets[lane];
        uint32_t bytes =
            access->site->subword ? access->meant_bytes[lane] : access->site->used_bytes;
        bytes <<= offset % WORD_BYTES;
        for (uint32_t word = offset / WORD_BYTES; bytes; word++, bytes >>= WORD_BYTES) {
            uint32_t writer = copies->writers[word];
            if (!writer-- || !(bytes & ALL_BYTES)) continue;
            Visit visit = visit_of(detector, access, event, lane);
            visit.word_offset = word * WORD_BYTES;
            visit.bytes = bytes & ALL_BYTES;
            meet(&visit, &copies->all.items[writer / WARP_SIZE].access, writer % WARP_SIZE);
            break;
        }
    }
}

/* For a write to global memory. Few come near a copy's source, so a plain search will do. */
static void confront_read(Detector *detector, const WarpAccess *write, const AccessEvent *event,
                          const WarpAccess *read) {
    if (read->is_shared || !read->lanes || !accesses_overlap(write, read)) return;
    detector->watcher->observer.work += WORK_OF_COPY * WORK_OF_COPY;
    EACH_BIT(lane, write->lanes)
        EACH_BIT(reader, read->lanes) {
            Address own = write->base + write->offsets[lane];
            Address theirs = read->base + read->offsets[reader];
            if (own >= theirs + read->site->size || theirs >= own + write->site->size) continue;
            uint32_t offset = (uint32_t)((own > theirs ? own : theirs) - write->base);
            Visit visit = visit_of(detector, write, event, lane);
            visit.word_offset = offset - offset % WORD_BYTES;
            visit.bytes = 1u << offset % WORD_BYTES;
            meet(&visit, read, reader);
        }
}

void copies_confront(Detector *detector, const WarpAccess *access, const AccessEvent *event) {
    const Copies *copies = &access->block->copies;
    if (access->is_shared) return confront_writes(detector, access, event);
    if (!access->site->writes || !copies->reads) return;
    charge_for_search(detector, copies);
    VEC_EACH(copy, &copies->all) confront_read(detector, access, event, &copy->access);
}

static bool open_copies(Detector *detector, Copies *copies) {
    if (copies->writers) return true;
    copies->committed = calloc(detector->launch.block_warps, sizeof *copies->committed);
    copies->writers = calloc(detector->launch.shared_bytes / WORD_BYTES, sizeof *copies->writers);
    return watcher_has_memory(detector->watcher, copies->committed && copies->writers);
}

/* NULL after a stop. There is always room to list it as spare again. */
static Copy *new_copy(Detector *detector, Copies *copies) {
    if (copies->spare.count) return &copies->all.items[copies->spare.items[--copies->spare.count]];
    size_t count = copies->all.count + 1;
    if (count > MAX_COPIES) {
        watcher_stop(detector->watcher, STOP_TABLE_FULL);
        return NULL;
    }
    bool has_room = VEC_RESERVE(&copies->all, count) && VEC_RESERVE(&copies->spare, count);
    return watcher_has_memory(detector->watcher, has_room) ? &copies->all.items[copies->all.count++]
                                                           : NULL;
}

/* The entries in Copies.writers of a lane's bytes, of which there are `*count`. */
static uint32_t *words_of(const Copies *copies, const Copy *copy, unsigned lane, size_t *count) {
    *count = copy->access.is_shared ? copy->access.site->size / WORD_BYTES : 0;
    return copies->writers + (*count ? copy->access.offsets[lane] / WORD_BYTES : 0);
}

static uint32_t writer_of(const Copies *copies, const Copy *copy, unsigned lane) {
    return 1 + WARP_SIZE * (uint32_t)(copy - copies->all.items) + lane;
}

void copies_start(Detector *detector, const WarpAccess *access) {
    Copies *copies = &access->block->copies;
    Copy *copy = access->lanes && open_copies(detector, copies) ? new_copy(detector, copies) : NULL;
    if (!copy) return;
    *copy = (Copy){.access = *access};
    memcpy(copy->groups, copies->committed[access->warp], sizeof copy->groups);
    copies->reads += !access->is_shared;
    detector->watcher->observer.work += WORK_OF_COPY;
    EACH_BIT(lane, access->lanes) {
        size_t count;
        uint32_t *words = words_of(copies, copy, lane, &count);
        while (count--) words[count] = writer_of(copies, copy, lane);
    }
}

/* Records that these lanes' copies may have lasted until now. */
static void record_end(Detector *detector, const Copy *copy, Lanes lanes) {
    WarpAccess end = copy->access;
    end.lanes = lanes;
    end.is_repeat = true;
    if (lanes) quiet_submit(detector, &end, NULL);
}

static void forget(Copies *copies, Copy *copy, Lanes lanes) {
    EACH_BIT(lane, lanes) {
        size_t count;
        uint32_t *words = words_of(copies, copy, lane, &count);
        while (count--)
            if (words[count] == writer_of(copies, copy, lane)) words[count] = 0;
    }
    copy->access.lanes &= ~lanes;
    if (!lanes || copy->access.lanes) return;
    copies->reads -= !copy->access.is_shared;
    copies->spare.items[copies->spare.count++] = (uint32_t)(copy - copies->all.items);
}

void copies_group(Detector *detector, DetectedBlock *block, const CopiesEvent *event) {
    Copies *copies = &block->copies;
    if (!copies->writers) return;
    uint32_t *committed = copies->committed[event->at.warp];
    if (event->kind != COPIES_AWAITED)
        EACH_BIT(lane, event->at.lanes) committed[lane]++;
    if (event->kind == COPIES_COMMITTED) return;
    charge_for_search(detector, copies);
    VEC_EACH(copy, &copies->all) {
        Lanes done = 0;
        EACH_BIT(lane, copy->access.warp == event->at.warp ? copy->access.lanes : 0)
            done |= (Lanes)(committed[lane] - copy->groups[lane] > event->groups_left) << lane;
        record_end(detector, copy, done & event->at.lanes);
        forget(copies, copy, done & event->at.lanes);
    }
}

/* Their end is recorded now, so that it goes with the lane's arrival to all who pass the barrier.
 */
void copies_hand_over(Detector *detector, DetectedBlock *block, const MbarrierEvent *event) {
    unsigned lane = first_lane(event->at.lanes);
    charge_for_search(detector, &block->copies);
    VEC_EACH(copy, &block->copies.all) {
        if (copy->access.warp != event->at.warp || !(copy->access.lanes & event->at.lanes) ||
            copy->barriers[lane])
            continue;
        copy->barriers[lane] = event->barrier;
        record_end(detector, copy, event->at.lanes);
    }
}

void copies_end_phase(Detector *detector, DetectedBlock *block, uint32_t barrier) {
    charge_for_search(detector, &block->copies);
    VEC_EACH(copy, &block->copies.all) {
        Lanes done = 0;
        EACH_BIT(lane, copy->access.lanes) done |= (Lanes)(copy->barriers[lane] == barrier) << lane;
        forget(&block->copies, copy, done);
    }
}

void copies_free(Copies *copies) {
    VEC_FREE(&copies->all);
    VEC_FREE(&copies->spare);
    free(copies->writers);
    free(copies->committed);
    *copies = (Copies){0};
}
