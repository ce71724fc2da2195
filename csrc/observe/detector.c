/* The way of an access to the check for conflicts, and of synchronisation to the order.
 *
 * Most reads never need checking, and are kept from it in two ways. A buffer in global memory is
 * taken to be read-only until it is written; if it had been read by then, the replay starts again.
 * And quiet.c holds back reads of shared memory. A third kind of read must not be checked: the
 * guess that starts an atomicCAS loop.
 */
#include "observe/detector.h"

#include "base/shape.h"
#include "ptx/effects.h"

enum { WORK_OF_GUESS = 12 };
enum { SHARED_WORDS_OF_BLOCK = 1 << 16 };
#define FIRST_SHARED_WORD ((uint64_t)1 << 62) /* past those of global memory */

/* UNSEEN: its reads have gone unchecked, since it was taken to be read-only. */
typedef enum { BUFFER_UNTOUCHED, BUFFER_READ_UNSEEN, BUFFER_WATCHED } BufferState;

static unsigned bits_for(uint64_t count) {
    return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0;
}

static void survey(Detector *detector) {
    VEC_EACH(each, &detector->launch.instructions) {
        const PtxStatement *statement = *each;
        PtxEffect effect = ptx_effect(statement);
        size_t plain_operands = ptx_has_result(statement) ? 3 : 1;
        if (effect == PTX_EFFECT_BARRIER)
            detector->has_fences |= statement->operands.count > plain_operands;
        else
            detector->has_fences |= sites_acquires(statement) || sites_releases(statement);
        detector->has_cas |= effect == PTX_EFFECT_ATOMIC && ptx_has_modifier(statement, "cas");
    }
}

static void free_replay(Detector *detector) {
    VEC_EACH(each, &detector->blocks) {
        order_free_block(&detector->order, (*each)->order);
        free((*each)->guesses);
        copies_free(&(*each)->copies);
        free(*each);
    }
    VEC_FREE(&detector->blocks);
    VEC_FREE(&detector->heap_blocks);
    VEC_FREE(&detector->quiet_reads);
    number_map_free(&detector->pointers);
    detector->quiet_parts = 0;
    order_free(&detector->order);
    history_free(&detector->history);
    races_free(&detector->races);
}

void detector_free(Detector *detector) {
    free_replay(detector);
    sites_free(&detector->sites);
    number_map_free(&detector->buffers);
    number_map_free(&detector->used_lanes);
}

void detector_begin(Detector *detector, const ObservedLaunch *launch, const CheckUse *uses,
                    uint64_t most_blocks) {
    Watcher *watcher = detector->watcher;
    free_replay(detector);
    detector->launch = *launch;
    detector->races.is_cooperative = launch->shape.is_cooperative;
    detector->sites.watcher = detector->history.watcher = detector->races.watcher = watcher;
    if (!detector->sites.by_instruction) {
        survey(detector);
        sites_open(&detector->sites, uses, launch->instructions.count);
    }
    VEC_EACH(site, &detector->sites.all) (*site)->first_stretch = NULL;
    for (size_t index = 0; index < detector->buffers.capacity; index++)
        if (detector->buffers.slots[index].value == BUFFER_READ_UNSEEN)
            detector->buffers.slots[index].value = BUFFER_UNTOUCHED;

    uint64_t blocks = dim3_volume(launch->shape.grid);
    unsigned block_bits = bits_for((uint64_t)launch->block_warps * WARP_SIZE);
    unsigned thread_bits = block_bits + bits_for(blocks < most_blocks ? blocks : most_blocks);
    detector->thread_bits = thread_bits < 32 ? thread_bits : 32;
    unsigned time_bits = RECORD_EPOCH_BITS - detector->thread_bits;
    detector->part_shift = bits_for((launch->shared_bytes + SHARED_PARTS - 1) / SHARED_PARTS);
    detector->order = (Order){.clocks.watcher = watcher,
                              .block_warps = launch->block_warps,
                              .block_bits = block_bits,
                              .last_time = time_bits < 32 ? (1u << time_bits) - 1 : UINT32_MAX,
                              .reading_acquires = !detector->is_strict};
}

DetectedBlock *detector_new_block(Detector *detector) {
    DetectedBlock *block = calloc(1, sizeof *block);
    if (!watcher_has_memory(detector->watcher, block && VEC_PUSH(&detector->blocks, block))) {
        free(block);
        return NULL;
    }
    block->first_shared_word = FIRST_SHARED_WORD + detector->blocks.count * SHARED_WORDS_OF_BLOCK;
    block->order = order_new_block(&detector->order);
    if (detector->has_cas) block->guesses = calloc(detector->launch.block_warps, sizeof(Guesses));
    bool is_whole = block->order && (block->guesses || !detector->has_cas);
    return watcher_has_memory(detector->watcher, is_whole) ? block : NULL;
}

static void begin_stretch(Detector *detector, DetectedBlock *block, uint32_t barrier_line) {
    quiet_drop(detector, block);
    if (block->stretch) block->stretch->after = barrier_line;
    block->stretch = NULL;
    block->stretch_number = ++detector->stretches;
    block->written_parts = 0;
    block->last_barrier_line = barrier_line;
}

void detector_begin_block(Detector *detector, DetectedBlock *block, uint32_t serial) {
    if ((uint64_t)serial << detector->order.block_bits >> detector->thread_bits)
        watcher_stop(detector->watcher, STOP_TABLE_FULL);
    order_begin_block(&detector->order, block->order, serial);
    begin_stretch(detector, block, 0);
    block->from_afar = block->from_nearby = (Flag){0};
    block->counted_barriers = 0;
}

/* Has `lanes` of a guess checked as the reads that they turned out to be. */
static void settle_guess(Detector *detector, struct Guess *guess, Lanes lanes) {
    Lanes waiting = guess->access.lanes;
    guess->access.lanes &= lanes;
    if (guess->access.lanes) quiet_submit(detector, &guess->access, NULL);
    guess->access.lanes = waiting & ~lanes;
}

/* A read can wait only until its thread synchronises. */
static void settle_guesses(Detector *detector, DetectedBlock *block, uint32_t warp, Lanes lanes) {
    if (!block->guesses) return;
    Guesses *guesses = &block->guesses[warp];
    VEC_EACH(guess, guesses) settle_guess(detector, guess, lanes);
    if (lanes == ALL_LANES) guesses->count = 0;
}

static void add_guess(Detector *detector, const WarpAccess *access, const AccessEvent *event) {
    Guesses *guesses = &access->block->guesses[access->warp];
    if (guesses->count == MAX_GUESSES) {
        settle_guess(detector, guesses->items, ALL_LANES);
        memmove(guesses->items, guesses->items + 1, --guesses->count * sizeof *guesses->items);
    }
    struct Guess *guess = &guesses->items[guesses->count++];
    guess->access = *access;
    EACH_BIT(lane, access->lanes) {
        guess->values[lane] = 0;
        memcpy(&guess->values[lane], event->memory + access->offsets[lane], event->size);
    }
    detector->watcher->observer.work += WORK_OF_GUESS;
}

/* The lanes whose compare-and-swap expects, at the same address, just what the guess read. */
static Lanes lanes_offering(const struct Guess *guess, const WarpAccess *cas,
                            const AccessEvent *event) {
    const WarpAccess *read = &guess->access;
    Lanes offering = 0;
    EACH_BIT(lane, read->site->size == cas->site->size ? read->lanes & cas->lanes : 0) {
        uint64_t expected = 0;
        observed_operand(event, lane, &expected);
        if (expected == guess->values[lane] &&
            read->base + read->offsets[lane] == cas->base + cas->offsets[lane])
            offering |= 1u << lane;
    }
    return offering;
}

/* For a write or a strong read. */
static void confront_guesses(Detector *detector, const WarpAccess *access,
                             const AccessEvent *event) {
    const AccessSite *site = access->site;
    bool synchronises = site->releases || (site->observes && detector->order.mailboxes.count);
    VEC_EACH(guess, &access->block->guesses[access->warp]) {
        bool is_near = accesses_overlap(&guess->access, access);
        if (is_near && site->is_cas) guess->access.lanes &= ~lanes_offering(guess, access, event);
        if (is_near || synchronises) settle_guess(detector, guess, access->lanes);
    }
}

static bool is_watched(Detector *detector, AccessSite *site, Address buffer) {
    detector->has_look_back |= site->is_strong && site->author == BY_CUB;
    if (!site->first_buffer) site->first_buffer = buffer;
    site->reaches_several |= buffer != site->first_buffer;
    if (detector->watches_all) return true;
    uint64_t *state = number_map_at(&detector->buffers, buffer);
    if (!watcher_has_memory(detector->watcher, state)) return false;
    if (*state == BUFFER_WATCHED) return true;
    if (site->writes && *state == BUFFER_READ_UNSEEN)
        watcher_stop(detector->watcher, STOP_TO_RESTART);
    *state = site->writes ? BUFFER_WATCHED : BUFFER_READ_UNSEEN;
    return site->writes;
}

static uint64_t use_key(const DetectedBlock *block, uint32_t warp, uint32_t site) {
    return (uint64_t)block->order->warps[warp].first_thread << SITE_BITS | site;
}

void detector_load_used(Detector *detector, DetectedBlock *block, const WarpEvent *event,
                        uint32_t site) {
    uint64_t *lanes = number_map_at(&detector->used_lanes, use_key(block, event->warp, site));
    if (watcher_has_memory(detector->watcher, lanes)) *lanes |= event->lanes;
}

/* A thread that has made an invalid access goes on with made-up values, and so is left out. */
static Lanes lanes_that_count(Detector *detector, const DetectedBlock *block,
                              const AccessSite *site, const WarpEvent *at) {
    Lanes lanes = at->lanes & ~at->strayed;
    if (!site->may_be_discarded || detector->doubts == DOUBTS_NONE) return lanes;
    if (detector->doubts == DOUBTS_LEARNING) {
        MarkReach reach =
            detector->sites.is_tritons ? MARK_PASSES_FORMULAS : MARK_PASSES_ARITHMETIC;
        observed_mark(at, lanes, site->number, reach);
        return 0;
    }
    return lanes &
           (Lanes)number_map_get(&detector->used_lanes, use_key(block, at->warp, site->number));
}

static void pass_order(Detector *detector, WarpOrder *warp, const AccessSite *site,
                       const AccessEvent *event) {
    Order *order = &detector->order;
    if (!order->mailboxes.count && !warp->has_views && !site->releases) return;
    Signal signal = {event->base + event->lowest, event->space == PTX_SHARED, site->scope,
                     site->acquires, site->is_atomic};
    bool draws =
        site->is_atomic && site->observes && !site->releases && event->lowest == event->highest;
    if (draws && order_draw(order, warp, event->at.lanes, signal)) return;
    EACH_BIT(lane, event->at.lanes) {
        signal.address = event->base + event->offsets[lane];
        signal.is_fenced = site->acquires;
        if (site->observes) order_receive(order, warp, lane, signal);
        signal.is_fenced = site->releases;
        if (site->writes) order_send(order, warp, lane, signal);
    }
}

static void note_entry(Detector *detector, DetectedBlock *block, AccessSite *site, uint32_t warp) {
    site->entered.stretch = block->stretch_number;
    site->entered.turn = ++detector->turns;
    site->entered.warp = warp;
    if (!site->first_stretch) site->first_stretch = conflicts_stretch(detector, block);
}

void detector_access(Detector *detector, DetectedBlock *block, const AccessEvent *event) {
    AccessSite *site = sites_find(&detector->sites, event);
    bool is_shared = event->space == PTX_SHARED;
    if (!site || (!is_shared && !is_watched(detector, site, event->buffer))) return;
    if (site->entered.stretch != block->stretch_number)
        note_entry(detector, block, site, event->at.warp);
    WarpOrder *warp = &block->order->warps[event->at.warp];
    WarpAccess access;
    access.site = site;
    access.block = block;
    access.warp = event->at.warp;
    access.lanes = lanes_that_count(detector, block, site, &event->at);
    access.is_shared = is_shared;
    access.is_repeat = false;
    access.buffer = event->buffer;
    access.base = event->base;
    access.lowest = event->lowest;
    access.highest = event->highest;
    memcpy(access.offsets, event->offsets, sizeof access.offsets);
    if (site->subword) narrowing_apply(detector, &access);
    if (copies_are_under_way(&block->copies)) copies_confront(detector, &access, event);

    bool is_plain_read = !site->writes && !site->is_strong;
    if (block->guesses && is_plain_read && site->size <= sizeof(uint64_t) && !site->is_copy)
        return add_guess(detector, &access, event);
    if (block->guesses && !is_plain_read) confront_guesses(detector, &access, event);
    if (site->is_volatile && site->writes)
        site->has_carried_order |= order_has_released(warp, first_lane(event->at.lanes));
    quiet_submit(detector, &access, event);
    if (site->is_strong && !site->is_mbarrier) pass_order(detector, warp, site, event);
    if (site->is_copy) copies_start(detector, &access);
}

void detector_fence(Detector *detector, DetectedBlock *block, const WarpEvent *event) {
    WarpOrder *warp = &block->order->warps[event->warp];
    const PtxStatement *statement = event->statement;
    struct Fence *fence = &detector->fence;
    if (fence->statement != statement)
        *fence = (struct Fence){statement, sites_scope(statement), sites_acquires(statement),
                                sites_releases(statement)};
    settle_guesses(detector, block, event->warp, event->lanes);
    if (fence->acquires) order_acquire(&detector->order, warp, event->lanes, fence->scope);
    if (fence->releases) order_release(&detector->order, warp, event->lanes, fence->scope);
}

void detector_syncwarp(Detector *detector, DetectedBlock *block, const MeetingEvent *event) {
    for (Lanes left = event->at.lanes; left;) {
        Lanes group = event->masks[first_lane(left)] | 1u << first_lane(left);
        settle_guesses(detector, block, event->at.warp, group);
        order_join_lanes(&detector->order, &block->order->warps[event->at.warp], group);
        left &= ~group;
    }
}

void detector_barrier(Detector *detector, DetectedBlock *block, const BarrierEvent *event) {
    block->arriving_lines[event->id] = event->at.line ? event->at.line->line : 0;
    block->counted_barriers |= (uint32_t)(event->threads != 0) << event->id;
    if (event->waits) return;
    settle_guesses(detector, block, event->at.warp, ALL_LANES);
    order_arrive(&detector->order, &block->order->warps[event->at.warp], event->id);
}

static uint32_t all_warps(const Detector *detector) {
    return (uint32_t)(((uint64_t)1 << detector->launch.block_warps) - 1);
}

void detector_barrier_passed(Detector *detector, DetectedBlock *block, uint32_t id,
                             uint32_t waiting, uint32_t live) {
    bool is_counted = block->counted_barriers >> id & 1;
    bool is_block_wide = waiting == (is_counted ? all_warps(detector) : live);
    block->counted_barriers &= ~(1u << id);
    EACH_BIT(warp, is_block_wide ? all_warps(detector) : waiting)
        settle_guesses(detector, block, warp, ALL_LANES);
    if (!is_block_wide) return order_pass(&detector->order, block->order, id, waiting);
    order_join_block(&detector->order, block->order);
    begin_stretch(detector, block, block->arriving_lines[id]);
}

void detector_mbarrier(Detector *detector, DetectedBlock *block, const MbarrierEvent *event) {
    Order *order = &detector->order;
    WarpOrder *warp = &block->order->warps[event->at.warp];
    unsigned lane = first_lane(event->at.lanes);
    settle_guesses(detector, block, event->at.warp, event->at.lanes);
    detector->has_mbarriers = true;
    if (event->brings_copies) copies_hand_over(detector, block, event);
    if (event->arrives) order_reach_phase(order, warp, lane, event->barrier);
    if (event->ends_phase) order_end_phase(order, warp, event->barrier);
    if (event->ends_phase) copies_end_phase(detector, block, event->barrier);
    if (event->passes) order_pass_phase(order, warp, lane, event->barrier);
}

void detector_grid(Detector *detector, DetectedBlock *block, const WarpEvent *at, GridEvent event) {
    Order *order = &detector->order;
    WarpOrder *warp = &block->order->warps[at->warp];
    if (event == GRID_PASSES)
        order_pass_grid(order, warp, first_lane(at->lanes));
    else if (event != GRID_WAITS)
        order_reach_grid(order, warp, first_lane(at->lanes), event == GRID_ARRIVES_LAST);
}

void detector_end_block(Detector *detector, DetectedBlock *block) {
    EACH_BIT(warp, all_warps(detector)) settle_guesses(detector, block, warp, ALL_LANES);
    begin_stretch(detector, block, 0);
    copies_free(&block->copies);
}

void detector_allocated(Detector *detector, Address start, size_t size) {
    history_forget(&detector->history, start / WORD_BYTES, (size + WORD_BYTES - 1) / WORD_BYTES);
    watcher_has_memory(detector->watcher,
                       VEC_PUSH(&detector->heap_blocks, (HeapBlock){start, size}));
}

void detector_freeing(Detector *detector, DetectedBlock *block, const WarpEvent *event) {
    settle_guesses(detector, block, event->warp, event->lanes);
}
