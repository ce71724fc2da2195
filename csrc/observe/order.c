/* How each kind of synchronisation changes what is before a thread. order.h has the scheme. */
#include "observe/order.h"

enum { WORK_OF_VIEWS = 16, WORK_OF_MAILBOX = 3 }; /* for a warp's, and for one lane */

static uint64_t subject(const Order *order, Group group, uint32_t thread) {
    unsigned bits = group == OF_BLOCK ? order->block_bits : group == OF_WARP ? 5 : 0;
    return clock_subject(group, thread >> bits << bits);
}

static Clock with(Order *order, Clock clock, Group group, uint32_t thread, uint32_t time) {
    return clock_with(&order->clocks, clock, subject(order, group, thread), time);
}

static void join_into(Order *order, Clock *clock, Clock other) {
    *clock = clock_join(&order->clocks, *clock, other);
}

static void charge(const Order *order, uint64_t work) {
    order->clocks.watcher->observer.work += work;
}

void order_free(Order *order) {
    VEC_FREE(&order->clocks.nodes);
    number_map_free(&order->mailboxes);
}

BlockOrder *order_new_block(const Order *order) {
    return calloc(1, sizeof(BlockOrder) + order->block_warps * sizeof(WarpOrder));
}

void order_begin_block(const Order *order, BlockOrder *block, uint32_t serial) {
    *block = (BlockOrder){0};
    for (uint32_t index = 0; index < order->block_warps; index++) {
        WarpOrder *warp = &block->warps[index];
        warp->block = block;
        warp->first_thread = (serial << order->block_bits) + index * WARP_SIZE;
        warp->time = warp->floor = 0;
        warp->has_acted = warp->has_met = warp->has_views = false;
    }
}

void order_free_block(const Order *order, BlockOrder *block) {
    for (uint32_t index = 0; block && index < order->block_warps; index++)
        free(block->warps[index].met);
    free(block);
}

bool order_clock_covers(const Order *order, Clock clock, Epoch epoch) {
    static const Group groups[] = {OF_BLOCK, OF_THREAD, OF_WARP};
    for (size_t index = 0; clock && index < COUNT_OF(groups); index++) {
        charge(order, 2);
        if (epoch.time <
            clock_time(&order->clocks, clock, subject(order, groups[index], epoch.thread)))
            return true;
    }
    return false;
}

bool order_is_seen(const Order *order, Epoch epoch, const WarpOrder *warp, unsigned lane) {
    const Clock *seen = warp->views[lane].seen;
    return warp->has_views && (order_clock_covers(order, seen[SCOPE_BLOCK], epoch) ||
                               order_clock_covers(order, seen[SCOPE_DEVICE], epoch));
}

/* Returns a time that is later than all of the warp's accesses so far. */
static uint32_t step_time(Order *order, WarpOrder *warp) {
    if (warp->has_acted && warp->time == order->last_time)
        watcher_stop(order->clocks.watcher, STOP_TABLE_FULL);
    else
        warp->time += warp->has_acted;
    warp->has_acted = false;
    return warp->time;
}

static void open_views(WarpOrder *warp) {
    warp->block->has_news = true;
    if (warp->has_views) return;
    warp->has_views = true;
    memset(warp->views, 0, sizeof warp->views);
    memset(warp->fenced_at, 0, sizeof warp->fenced_at);
}

static void pool_view(Order *order, View *pool, const View *view) {
    join_into(order, &pool->known, view->known);
    for (int scope = 0; scope < SCOPES; scope++) {
        join_into(order, &pool->seen[scope], view->seen[scope]);
        join_into(order, &pool->released[scope], view->released[scope]);
    }
}

static bool fenced_together(const WarpOrder *warp, int scope) {
    for (unsigned lane = 1; lane < WARP_SIZE; lane++)
        if (warp->fenced_at[scope][lane] != warp->fenced_at[scope][0]) return false;
    return true;
}

/* Adds the lanes' views to `pool`. What they have released goes in too: it is usual for every
 * thread to fence and meet, and for one of them then to raise the flag. */
static void pool_lanes(Order *order, View *pool, const WarpOrder *warp, Lanes lanes) {
    if (!warp->has_views) return;
    charge(order, WORK_OF_VIEWS);
    const View *last = NULL;
    EACH_BIT(lane, lanes) {
        if (last && !memcmp(last, &warp->views[lane], sizeof *last)) continue;
        last = &warp->views[lane];
        pool_view(order, pool, last);
    }
    for (int scope = 0; scope < SCOPES; scope++) {
        Clock *released = &pool->released[scope];
        const uint32_t *times = warp->fenced_at[scope];
        if (lanes == ALL_LANES && fenced_together(warp, scope))
            *released = with(order, *released, OF_WARP, warp->first_thread, times[0]);
        else
            EACH_BIT(lane, lanes)
                *released =
                    with(order, *released, OF_THREAD, warp->first_thread + lane, times[lane]);
    }
}

/* The pool must hold the lanes' own views. */
static void share_pool(WarpOrder *warp, Lanes lanes, const View *pool) {
    open_views(warp);
    EACH_BIT(lane, lanes) {
        warp->views[lane] = *pool;
        warp->fenced_at[SCOPE_BLOCK][lane] = warp->fenced_at[SCOPE_DEVICE][lane] = 0;
    }
}

static void meet_in_part(Order *order, WarpOrder *warp, Lanes lanes, uint32_t time) {
    size_t bytes = sizeof *warp->met * WARP_SIZE;
    if (!warp->met) warp->met = malloc(bytes);
    if (!watcher_has_memory(order->clocks.watcher, warp->met)) return;
    if (!warp->has_met) memset(warp->met, 0, bytes);
    warp->has_met = true;
    uint32_t row[WARP_SIZE] = {0};
    EACH_BIT(lane, lanes)
        for (unsigned other = 0; other < WARP_SIZE; other++)
            if (warp->met[lane][other] > row[other]) row[other] = warp->met[lane][other];
    EACH_BIT(lane, lanes) row[lane] = time;
    EACH_BIT(lane, lanes) memcpy(warp->met[lane], row, sizeof row);
    charge(order, 2 * (uint64_t)__builtin_popcount(lanes));
}

void order_join_lanes(Order *order, WarpOrder *warp, Lanes lanes) {
    uint32_t time = step_time(order, warp);
    if (lanes == ALL_LANES)
        warp->floor = time;
    else
        meet_in_part(order, warp, lanes, time);
    if (!warp->has_views) return;
    View pool = {0};
    pool_lanes(order, &pool, warp, lanes);
    share_pool(warp, lanes, &pool);
}

void order_join_block(Order *order, BlockOrder *block) {
    WarpOrder *end = block->warps + order->block_warps;
    View pool = {0};
    for (WarpOrder *warp = block->warps; warp < end; warp++) {
        uint32_t time = step_time(order, warp);
        if (time > block->floor) block->floor = time;
        if (block->has_news) pool_lanes(order, &pool, warp, ALL_LANES);
    }
    for (WarpOrder *warp = block->warps; warp < end; warp++) {
        warp->time = block->floor;
        if (block->has_news) share_pool(warp, ALL_LANES, &pool);
    }
    block->has_news = false;
}

void order_arrive(Order *order, WarpOrder *warp, uint32_t barrier) {
    View *pool = &warp->block->arrivals[barrier];
    pool_lanes(order, pool, warp, ALL_LANES);
    pool->known = with(order, pool->known, OF_WARP, warp->first_thread, step_time(order, warp));
}

void order_pass(Order *order, BlockOrder *block, uint32_t barrier, uint32_t waiting) {
    EACH_BIT(index, waiting) order_arrive(order, &block->warps[index], barrier);
    EACH_BIT(index, waiting) share_pool(&block->warps[index], ALL_LANES, &block->arrivals[barrier]);
    block->arrivals[barrier] = (View){0};
}

void order_acquire(Order *order, WarpOrder *warp, Lanes lanes, Scope scope) {
    if (!warp->has_views || order->reading_acquires) return;
    open_views(warp);
    EACH_BIT(lane, lanes) {
        View *view = &warp->views[lane];
        join_into(order, &view->known, view->seen[SCOPE_BLOCK]);
        if (scope == SCOPE_DEVICE) join_into(order, &view->known, view->seen[SCOPE_DEVICE]);
    }
}

/* All that is before the lane as one clock, but for its own accesses. */
static Clock snapshot(Order *order, const WarpOrder *warp, unsigned lane) {
    uint32_t floor = warp->block->floor;
    Clock clock = with(order, warp->views[lane].known, OF_BLOCK, warp->first_thread, floor);
    if (warp->floor > floor) {
        floor = warp->floor;
        clock = with(order, clock, OF_WARP, warp->first_thread, floor);
    }
    for (unsigned other = 0; warp->has_met && other < WARP_SIZE; other++)
        if (warp->met[lane][other] > floor)
            clock =
                with(order, clock, OF_THREAD, warp->first_thread + other, warp->met[lane][other]);
    return clock;
}

static bool know_the_same(const WarpOrder *warp, unsigned a, unsigned b) {
    return warp->views[a].known == warp->views[b].known &&
           (!warp->has_met || !memcmp(warp->met[a], warp->met[b], sizeof *warp->met));
}

void order_release(Order *order, WarpOrder *warp, Lanes lanes, Scope scope) {
    uint32_t time = step_time(order, warp);
    open_views(warp);
    charge(order, WORK_OF_VIEWS);
    unsigned model = first_lane(lanes);
    Clock clock = snapshot(order, warp, model);
    EACH_BIT(lane, lanes) {
        if (!know_the_same(warp, lane, model)) {
            model = lane;
            clock = snapshot(order, warp, model);
        }
        warp->views[lane].released[SCOPE_BLOCK] = clock;
        warp->fenced_at[SCOPE_BLOCK][lane] = time;
        if (scope == SCOPE_BLOCK) continue;
        warp->views[lane].released[SCOPE_DEVICE] = clock;
        warp->fenced_at[SCOPE_DEVICE][lane] = time;
    }
}

/* An address has a mailbox for the device, and one for each block. Should two hash to one key, that
 * only adds order. */
static uint64_t mailbox_key(const Order *order, const WarpOrder *warp, Signal signal, Scope scope) {
    uint64_t owner = scope == SCOPE_BLOCK ? subject(order, OF_BLOCK, warp->first_thread) : 0;
    return scramble(scramble(signal.address) + owner) >> 1;
}

static int scopes_reached(Signal signal) {
    return signal.scope == SCOPE_DEVICE && !signal.is_shared ? SCOPES : 1;
}

void order_receive(Order *order, WarpOrder *warp, unsigned lane, Signal read) {
    for (int scope = 0; order->mailboxes.count && scope < scopes_reached(read); scope++) {
        Clock left =
            (Clock)number_map_get(&order->mailboxes, mailbox_key(order, warp, read, scope));
        charge(order, WORK_OF_MAILBOX);
        if (!left) continue;
        open_views(warp);
        View *view = &warp->views[lane];
        join_into(order,
                  read.is_fenced || order->reading_acquires ? &view->known : &view->seen[scope],
                  left);
    }
}

/* What a strong write carries: a clock, and what its own thread did before a time. */
typedef struct {
    Clock clock;
    uint32_t time;
} Cargo;

static Cargo cargo_of(Order *order, WarpOrder *warp, unsigned lane, Signal write, Scope scope) {
    if (write.is_fenced) {
        open_views(warp);
        Clock clock = snapshot(order, warp, lane);
        return (Cargo){clock, step_time(order, warp)};
    }
    if (!warp->has_views) return (Cargo){0};
    return (Cargo){warp->views[lane].released[scope], warp->fenced_at[scope][lane]};
}

/* A mailbox holds a clock, and above that its last writer. A store by another thread empties it.
 * Several lanes may send together if they carry the same. */
static void send(Order *order, WarpOrder *warp, Lanes lanes, Signal write) {
    unsigned lane = WARP_SIZE - 1 - (unsigned)__builtin_clz(lanes);
    uint64_t writer = warp->first_thread + lane;
    for (int scope = 0; scope < scopes_reached(write); scope++) {
        Cargo cargo = cargo_of(order, warp, lane, write, scope);
        bool is_empty = !cargo.clock && !cargo.time;
        if (is_empty && (write.updates || !order->mailboxes.count)) continue;
        uint64_t key = mailbox_key(order, warp, write, scope);
        charge(order, WORK_OF_MAILBOX);
        if (is_empty && !number_map_get(&order->mailboxes, key)) continue;
        uint64_t *mailbox = number_map_at(&order->mailboxes, key);
        if (!watcher_has_memory(order->clocks.watcher, mailbox)) return;
        Clock clock = write.updates || *mailbox >> 32 == writer ? (Clock)*mailbox : 0;
        join_into(order, &clock, cargo.clock);
        clock = clock_with_lanes(&order->clocks, clock, warp->first_thread, lanes, cargo.time);
        *mailbox = writer << 32 | clock;
    }
}

void order_send(Order *order, WarpOrder *warp, unsigned lane, Signal write) {
    send(order, warp, (Lanes)1 << lane, write);
}

/* An mbarrier has two mailboxes: one at its address for all arrivals, and one at the next byte for
 * those of the phases that are over. */
static Signal barrier_signal(Address barrier, bool is_over) {
    return (Signal){barrier + is_over, true, SCOPE_BLOCK, .is_fenced = true, .updates = true};
}

void order_reach_phase(Order *order, WarpOrder *warp, unsigned lane, Address barrier) {
    order_send(order, warp, lane, barrier_signal(barrier, false));
}

void order_end_phase(Order *order, const WarpOrder *warp, Address barrier) {
    uint64_t arrived = number_map_get(
        &order->mailboxes, mailbox_key(order, warp, barrier_signal(barrier, false), SCOPE_BLOCK));
    uint64_t *over = number_map_at(
        &order->mailboxes, mailbox_key(order, warp, barrier_signal(barrier, true), SCOPE_BLOCK));
    if (watcher_has_memory(order->clocks.watcher, over)) *over = arrived;
}

void order_pass_phase(Order *order, WarpOrder *warp, unsigned lane, Address barrier) {
    order_receive(order, warp, lane, barrier_signal(barrier, true));
}

/* Most blocks know only what the last sync() gave them, and to join that would cost each of them a
 * step for every block before it. */
void order_reach_grid(Order *order, const WarpOrder *warp, unsigned lane, bool is_last) {
    Clock *reached = &order->grid_reached;
    if (warp->has_views && warp->views[lane].known != order->grid_passed)
        join_into(order, reached, warp->views[lane].known);
    *reached = with(order, *reached, OF_BLOCK, warp->first_thread, warp->block->floor);
    if (is_last) order->grid_passed = *reached;
}

void order_pass_grid(Order *order, WarpOrder *warp, unsigned lane) {
    open_views(warp);
    join_into(order, &warp->views[lane].known, order->grid_passed);
}

/* Whether the lanes know the same, and have released the same to every scope. */
static bool carry_the_same(const WarpOrder *warp, Lanes lanes) {
    const View *model = &warp->views[first_lane(lanes)];
    uint32_t time = warp->fenced_at[SCOPE_BLOCK][first_lane(lanes)], unlike = 0;
    EACH_BIT(lane, lanes) {
        unlike |= warp->views[lane].known ^ model->known;
        for (int scope = 0; scope < SCOPES; scope++)
            unlike |= (warp->views[lane].released[scope] ^ model->released[SCOPE_BLOCK]) |
                      (warp->fenced_at[scope][lane] ^ time);
    }
    return !unlike;
}

/* Each lane sees what the first saw, and what the lanes before it have left. */
bool order_draw(Order *order, WarpOrder *warp, Lanes lanes, Signal read) {
    if (!warp->has_views || !order->reading_acquires || !carry_the_same(warp, lanes)) return false;
    unsigned last = first_lane(lanes);
    order_receive(order, warp, last, read);
    open_views(warp);
    read.is_fenced = false;
    Cargo cargo = cargo_of(order, warp, last, read, SCOPE_BLOCK);
    Clock known = warp->views[last].known;
    if (lanes & (lanes - 1)) join_into(order, &known, cargo.clock);
    EACH_BIT(lane, lanes & (lanes - 1)) {
        known = clock_with_lanes(&order->clocks, known, warp->first_thread, (Lanes)1 << last,
                                 cargo.time);
        warp->views[lane].known = known;
        last = lane;
    }
    send(order, warp, lanes, read);
    return true;
}
