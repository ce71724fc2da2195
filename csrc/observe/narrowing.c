/* An atomic on a byte or on 16 bits works on the whole word, and leaves its other bytes as they
 * were. So it races only on its own, which the pointer tells before it is rounded down to the word.
 * rewrite/subwords.c finds the instructions. */
#include "observe/detector.h"

enum { WORK_OF_POINTER = 4 };

/* A shared pointer may be generic when it is rounded, so only its low bits are compared. */
enum { SHARED_OFFSET_MASK = 0xffff };

/* For each thread, Detector.pointers has the size and the low half of the last pointer that each
 * instruction rounded. Under NULL is the last of all, for an access in a function that is called.
 */
static uint64_t pointer_key(const DetectedBlock *block, uint32_t warp, unsigned lane,
                            const PtxStatement *rounding) {
    uint64_t thread = block->first_shared_word + (uint64_t)warp * WARP_SIZE + lane;
    return scramble(scramble(thread) + (uintptr_t)rounding) >> 1;
}

void narrowing_note_pointer(Detector *detector, const DetectedBlock *block,
                            const WarpEvent *event) {
    const CheckUse *use = sites_use(&detector->sites, USE_OF_POINTER, event->statement);
    const PtxStatement *roundings[] = {event->statement, NULL};
    EACH_BIT(lane, use ? event->lanes : 0) {
        for (size_t index = 0; index < COUNT_OF(roundings); index++) {
            uint64_t *slot = number_map_at(&detector->pointers,
                                           pointer_key(block, event->warp, lane, roundings[index]));
            if (!watcher_has_memory(detector->watcher, slot)) return;
            *slot = (uint64_t)use->subword_size << 32 | (uint32_t)observed_input(event, lane);
        }
        detector->watcher->observer.work += WORK_OF_POINTER;
    }
}

void narrowing_apply(const Detector *detector, WarpAccess *access) {
    const AccessSite *site = access->site;
    EACH_BIT(lane, access->lanes) {
        uint64_t noted =
            number_map_get(&detector->pointers,
                           pointer_key(access->block, access->warp, lane, site->subword->rounding));
        uint32_t size = (uint32_t)(noted >> 32);
        uint32_t place = (uint32_t)(noted - access->base - access->offsets[lane]);
        if (access->is_shared) place &= SHARED_OFFSET_MASK;
        bool is_within = size && place < site->size && place + size <= site->size;
        access->meant_bytes[lane] =
            (uint8_t)(is_within ? ((1u << size) - 1) << place : site->used_bytes);
        detector->watcher->observer.work += WORK_OF_POINTER;
    }
}
