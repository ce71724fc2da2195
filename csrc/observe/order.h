/* Happens-before among the threads of one launch, by PTX's memory model. It knows nothing of races.
 *
 * Each warp counts time, and steps it when any of its lanes synchronises. An access is stamped with
 * its thread and that time: an Epoch. What is before a thread is kept in four forms, cheapest
 * first:
 *
 *   - its own accesses;
 *   - a floor for its block and one for its warp: all that they did at an earlier time, since a
 *     barrier or a __syncwarp that everyone took part in;
 *   - a time for each other lane, once a __syncwarp has named only some;
 *   - a sparse clock over blocks, warps and threads, for what came by a named barrier or through
 *     memory. Most kernels never make one.
 *
 * Order passes through memory in four steps. A fence takes a snapshot of all that is before its
 * thread; a strong write leaves that at its address; a strong read sees it; and the reader's next
 * fence adopts it. Barriers pool each of these among their threads.
 */
#ifndef OBSERVE_ORDER_H
#define OBSERVE_ORDER_H

#include "base/number_map.h"
#include "observe/clock.h"

/* A thread's number is its block's serial, its warp and its lane, in fields of bits. */
typedef struct {
    uint32_t thread, time;
} Epoch;

/* How far order is passed on. One launch has no use for a wider scope than its device. */
typedef enum { SCOPE_BLOCK, SCOPE_DEVICE, SCOPES } Scope;

typedef struct {
    Clock known;            /* is before the thread */
    Clock seen[SCOPES];     /* will be, after a fence of that scope */
    Clock released[SCOPES]; /* goes with its strong writes, to readers within that scope */
} View;

typedef struct BlockOrder BlockOrder;

typedef struct {
    BlockOrder *block;
    uint32_t first_thread;
    uint32_t time, floor;
    bool has_acted; /* at this `time`, which need not step otherwise */
    /* The arrays mean something only once their flags are set. */
    bool has_met, has_views;
    uint32_t (*met)[WARP_SIZE]; /* what `met[a][b]` is to lane a is what `floor` is, for lane b */
    View views[WARP_SIZE];
    /* If not 0, `released` also stands for what the lane itself did before this time. */
    uint32_t fenced_at[SCOPES][WARP_SIZE];
} WarpOrder;

struct BlockOrder {
    uint32_t floor;
    bool has_news;               /* its threads' views may differ */
    View arrivals[CPU_BARRIERS]; /* what `bar.arrive` has brought to each barrier */
    WarpOrder warps[];
};

typedef struct {
    Clocks clocks;
    NumberMap mailboxes; /* what strong writes have left, by address and scope */
    Clock grid_reached,
        grid_passed; /* the arrivals at a grid's sync(), and those that are complete */
    uint32_t block_warps;
    unsigned block_bits;   /* of a thread's number, for its place in its block */
    uint32_t last_time;    /* that fits in the caller's records; past it the watcher stops */
    bool reading_acquires; /* a strong read needs no fence after it */
} Order;

/* One lane's strong access. */
typedef struct {
    Address address;
    bool is_shared;
    Scope scope;
    bool is_fenced; /* it is an acquiring read or a releasing write by itself */
    bool updates;   /* a write that passes on what earlier ones left: an atomic */
} Signal;

void order_free(Order *order);

/* NULL when the host is out of memory. A block's state may be begun again for a later block. */
BlockOrder *order_new_block(const Order *order);
void order_begin_block(const Order *order, BlockOrder *block, uint32_t serial);
void order_free_block(const Order *order, BlockOrder *block);

/* The time for an access that the warp makes now. */
static inline uint32_t order_now(WarpOrder *warp) {
    warp->has_acted = true;
    return warp->time;
}

bool order_clock_covers(const Order *order, Clock clock, Epoch epoch);

static inline bool order_same_block(const Order *order, uint32_t a, uint32_t b) {
    return !((uint64_t)(a ^ b) >> order->block_bits);
}

/* Whether what was stamped with `epoch` happens before what the lane does next. */
static inline bool order_is_before(const Order *order, Epoch epoch, const WarpOrder *warp,
                                   unsigned lane) {
    uint32_t thread = warp->first_thread + lane;
    if (epoch.thread == thread) return true;
    if (order_same_block(order, epoch.thread, thread) && epoch.time < warp->block->floor)
        return true;
    if ((epoch.thread ^ thread) < WARP_SIZE &&
        (epoch.time < warp->floor ||
         (warp->has_met && epoch.time < warp->met[lane][epoch.thread % WARP_SIZE])))
        return true;
    return warp->has_views && order_clock_covers(order, warp->views[lane].known, epoch);
}

/* Whether it would, had the lane made a fence first. */
bool order_is_seen(const Order *order, Epoch epoch, const WarpOrder *warp, unsigned lane);

/* __syncwarp */
void order_join_lanes(Order *order, WarpOrder *warp, Lanes lanes);
/* A barrier that the whole block takes part in. Threads that have exited count as arrived. */
void order_join_block(Order *order, BlockOrder *block);
/* Any other: warps that do not wait arrive, and at last it lets the `waiting` ones pass. */
void order_arrive(Order *order, WarpOrder *warp, uint32_t barrier);
void order_pass(Order *order, BlockOrder *block, uint32_t barrier, uint32_t waiting);

/* The mbarrier at an address in shared memory. A lane that passes it follows all that arrived in
 * the phases which are over. */
void order_reach_phase(Order *order, WarpOrder *warp, unsigned lane, Address barrier);
void order_end_phase(Order *order, const WarpOrder *warp, Address barrier);
void order_pass_phase(Order *order, WarpOrder *warp, unsigned lane, Address barrier);

/* A grid's sync(). The lane speaks for its block, which has just passed a barrier of its own and
 * will pass another. */
void order_reach_grid(Order *order, const WarpOrder *warp, unsigned lane, bool is_last);
void order_pass_grid(Order *order, WarpOrder *warp, unsigned lane);

/* The two halves of a fence. */
void order_acquire(Order *order, WarpOrder *warp, Lanes lanes, Scope scope);
void order_release(Order *order, WarpOrder *warp, Lanes lanes, Scope scope);

void order_receive(Order *order, WarpOrder *warp, unsigned lane, Signal read);
void order_send(Order *order, WarpOrder *warp, unsigned lane, Signal write);
/* Both, for each of the lanes in turn, of an atomic that does not release: as when a warp draws
 * tickets. It does nothing, and returns false, unless the lanes all carry the same. */
bool order_draw(Order *order, WarpOrder *warp, Lanes lanes, Signal read);

/* Whether a strong write of the lane's would carry anything. */
static inline bool order_has_released(const WarpOrder *warp, unsigned lane) {
    return warp->has_views &&
           (warp->views[lane].released[SCOPE_BLOCK] || warp->fenced_at[SCOPE_BLOCK][lane]);
}

#endif
