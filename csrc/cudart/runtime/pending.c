/* Keeping, searching and dropping claims. */
#include "cudart/runtime/pending.h"

enum { MAX_CLAIMS = 1 << 14 }; /* of one layer */

/* The claims of one queue and one kind on one allocation. */
typedef struct {
    size_t queue;
    TouchKind kind;
    uint64_t oldest, latest; /* no claim's tick is outside these */
    Claims claims;
} Layer;

/* It hangs off Allocation.pending, and holds a reference to that. */
typedef struct Claimed {
    Allocation *allocation;
    VEC(Layer) layers;
} Claimed;

/* How many claims end by `address`. */
static size_t count_before(const Claims *claims, Address address) {
    size_t low = 0, high = claims->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (claims->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_better(const Clash *clash, const Clash *best) {
    if (clash_is_sure(clash) != clash_is_sure(best)) return clash_is_sure(clash);
    return clash->claim.tick > best->claim.tick;
}

static void search_layer(const Layer *layer, const Touch *touch, uint64_t followed, Clash *best) {
    const Claims *claims = &layer->claims;
    for (size_t at = count_before(claims, touch->start);
         at < claims->count && claims->items[at].start < touch->end; at++) {
        Clash clash = {claims->items[at], layer->kind, touch->kind};
        if (clash.claim.tick <= followed || !is_better(&clash, best)) continue;
        if (clash.claim.start < touch->start) clash.claim.start = touch->start;
        if (clash.claim.end > touch->end) clash.claim.end = touch->end;
        *best = clash;
    }
}

void pending_find_clash(Touches touches, const Ticks *clock, Clash *best) {
    const Claimed *claimed = touches.items->allocation->pending;
    TouchKind kind = touches.items->kind;
    if (!claimed) return;
    VEC_EACH(layer, &claimed->layers) {
        uint64_t followed = ticks_of(clock, layer->queue);
        if (layer->latest <= followed || !((kind | layer->kind) & TOUCH_WRITES) ||
            kind & layer->kind & TOUCH_STRONG)
            continue;
        VEC_EACH(touch, &touches) search_layer(layer, touch, followed, best);
    }
}

static Layer *layer_for(Pending *pending, Allocation *allocation, size_t queue, TouchKind kind) {
    Claimed *claimed = allocation->pending;
    if (!claimed) {
        if (!(claimed = calloc(1, sizeof *claimed)) || !VEC_PUSH(&pending->allocations, claimed)) {
            free(claimed);
            return NULL;
        }
        claimed->allocation = allocation_retain(allocation);
        allocation->pending = claimed;
    }
    VEC_EACH(layer, &claimed->layers)
        if (layer->queue == queue && layer->kind == kind) return layer;
    if (!VEC_PUSH(&claimed->layers, (Layer){.queue = queue, .kind = kind})) return NULL;
    return &claimed->layers.items[claimed->layers.count - 1];
}

/* Keeps what the claims from `*at` on have between `from` and `to`, and moves past those that end.
 */
static void keep_between(const Claims *old, size_t *at, size_t end, Address from, Address to,
                         Claims *merged) {
    for (; *at < end && old->items[*at].start < to; ++*at) {
        Claim kept = old->items[*at];
        if (kept.start < from) kept.start = from;
        if (kept.end > to) kept.end = to;
        if (kept.start < kept.end) merged->items[merged->count++] = kept;
        if (old->items[*at].end > to) return;
    }
}

/* Lays new claims over the old ones. */
static bool overlay(Claims *claims, Touches touches, Claim model, Claims *merged) {
    Address limit = touches.items[touches.count - 1].end, from = 0;
    size_t first = count_before(claims, touches.items->start), end = count_before(claims, limit);
    end += end < claims->count && claims->items[end].start < limit;
    if (!VEC_RESERVE(merged, end - first + 2 * touches.count) ||
        !VEC_RESERVE(claims, claims->count + 2 * touches.count))
        return false;
    merged->count = 0;
    size_t at = first;
    VEC_EACH(touch, &touches) {
        keep_between(claims, &at, end, from, touch->start, merged);
        model.start = touch->start;
        model.end = from = touch->end;
        merged->items[merged->count++] = model;
    }
    keep_between(claims, &at, end, from, UINT64_MAX, merged);
    VEC_SHIFT(claims, end, first + merged->count);
    memcpy(claims->items + first, merged->items, merged->count * sizeof(Claim));
    claims->count += merged->count - (end - first);
    return true;
}

static void drop_until(Layer *layer, uint64_t tick) {
    size_t kept = 0;
    VEC_EACH(claim, &layer->claims)
        if (claim->tick > tick) layer->claims.items[kept++] = *claim;
    layer->claims.count = kept;
    layer->oldest = tick + 1;
}

bool pending_add(Pending *pending, Touches touches, size_t queue, Claim model, Guards *guards) {
    uint64_t tick = model.tick;
    Allocation *allocation = touches.items->allocation;
    Layer *layer = layer_for(pending, allocation, queue, touches.items->kind);
    if (!layer || !overlay(&layer->claims, touches, model, &pending->scratch)) {
        pending->failed = true;
        return true;
    }
    if (!layer->oldest) layer->oldest = tick;
    layer->latest = tick;
    VEC_EACH(touch, &touches)
        if (model.is_guarded) guard_claim(guards, touch_span(touch), touch->kind & TOUCH_WRITES);
    bool fits = layer->claims.count <= MAX_CLAIMS;
    while (layer->claims.count > MAX_CLAIMS) drop_until(layer, (layer->oldest + tick) / 2);
    return fits;
}

/* The key is the whole struct, so its padding must be known. */
const Party *pending_party(Pending *pending, const Party *party) {
    Party key;
    memset(&key, 0, sizeof key);
    key.call = party->call;
    key.kernel = party->kernel;
    key.site.file = party->site.file;
    key.site.line = party->site.line;
    key.queue.kind = party->queue.kind;
    key.queue.created_at.file = party->queue.created_at.file;
    key.queue.created_at.line = party->queue.created_at.line;
    key.is_in_graph = party->is_in_graph;
    key.publishes = party->publishes;
    key.kind = party->kind;
    Party *kept = map_get(&pending->parties, (const char *)&key, sizeof key);
    if (kept) return kept;
    kept = arena_copy(&pending->arena, &key, 1, sizeof key);
    return kept && map_put(&pending->parties, (const char *)kept, sizeof key, kept) ? kept : NULL;
}

static void claim_pages_again(const Claimed *claimed, const Ticks *clock, Guards *guards) {
    Allocation *allocation = claimed->allocation;
    if (!allocation->guard) return;
    guard_drop_claims(guards, allocation);
    VEC_EACH(layer, &claimed->layers)
        VEC_EACH(claim, &layer->claims)
            if (claim->is_guarded && claim->tick > ticks_of(clock, layer->queue))
                guard_claim(guards, (Span){allocation, claim->start, claim->end - claim->start},
                            layer->kind & TOUCH_WRITES);
}

void pending_guard(const Pending *pending, const Ticks *clock, Guards *guards) {
    VEC_EACH(claimed, &pending->allocations) claim_pages_again(*claimed, clock, guards);
}

/* True if any claim has gone. */
static bool retire(Claimed *claimed, const Ticks *host) {
    bool has_changed = false;
    for (size_t i = claimed->layers.count; i-- > 0;) {
        Layer *layer = &claimed->layers.items[i];
        uint64_t ended =
            host && !claimed->allocation->freed ? ticks_of(host, layer->queue) : layer->latest;
        if (ended < layer->oldest) continue;
        has_changed = true;
        drop_until(layer, ended);
        if (layer->claims.count) continue;
        VEC_FREE(&layer->claims);
        VEC_REMOVE(&claimed->layers, i);
    }
    return has_changed;
}

static void release(Claimed *claimed) {
    claimed->allocation->pending = NULL;
    allocation_release(claimed->allocation);
    VEC_FREE(&claimed->layers);
    free(claimed);
}

void pending_retire(Pending *pending, const Ticks *host, Guards *guards) {
    size_t kept = 0;
    VEC_EACH(claimed, &pending->allocations) {
        if (retire(*claimed, host)) {
            pending->retired++;
            claim_pages_again(*claimed, host, guards);
        }
        if ((*claimed)->layers.count)
            pending->allocations.items[kept++] = *claimed;
        else
            release(*claimed);
    }
    pending->allocations.count = kept;
}

void pending_free(Pending *pending) {
    VEC_EACH(claimed, &pending->allocations) {
        retire(*claimed, NULL);
        release(*claimed);
    }
    VEC_FREE(&pending->allocations);
    VEC_FREE(&pending->scratch);
    map_free(&pending->parties);
    arena_free(&pending->arena);
    number_map_free(&pending->reported);
    number_map_free(&pending->closings);
    *pending = (Pending){0};
}
