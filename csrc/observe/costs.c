/* From the accesses of a replay to requests, and from those to the sums of their lines.
 *
 * An instruction nearly always makes the request that it made last time, moved along. That costs
 * the same, so only a new pattern is worked out. */
#include "observe/costs.h"

#include "cpu/vector.h"
#include "observe/sites.h"
#include "ptx/effects.h"
#include "ptx/steering.h"
#include "ptx/tiles.h"

enum { WORK_OF_KNOWN_PATTERN = 2, WORK_OF_NEW_PATTERN = 40 };
enum { TILE_PIECE_BYTES = 16, TILE_PIECE_LINES = 8 };

/* An instruction's accesses to one space, from one line. */
struct CostSite {
    const PtxLocation *line;
    CostRow *row; /* NULL if they are not counted */
    CostSite *next;
    bool is_tile, is_fragment; /* ldmatrix or wmma; the latter */
    Address buffer;            /* the latest that it reached */
    /* Its latest request, with offsets from the first; and what that costs, by where the first is
     * in its sector or word. That is zero until it is known. */
    Lanes lanes;
    uint32_t pattern[WARP_SIZE];
    Traffic traffic[SECTOR_BYTES];
};

static Costs *costs_of(Observer *observer) {
    return (Costs *)observer;
}

static void launch_began(Observer *observer, const ObservedLaunch *launch) {
    Costs *self = costs_of(observer);
    self->launch = *launch;
    self->sites = arena_alloc(&self->arena, 2 * launch->instructions.count + 1, sizeof(CostSite *));
    watcher_has_memory(&self->watcher, self->sites);
    VEC_EACH(each, &launch->instructions) {
        if (ptx_has_modifier(*each, "local")) self->uncounted |= UNCOUNTED_LOCAL;
        if (ptx_effect(*each) == PTX_EFFECT_TEXTURE) self->uncounted |= UNCOUNTED_TEXTURE;
    }
}

static CostRow *row_for(Costs *self, const PtxLocation *line, bool is_shared, RequestKind kind) {
    VEC_EACH(each, &self->rows) {
        const Request *sample = &(*each)->sample;
        if (line_key((*each)->line) == line_key(line) && sample->is_shared == is_shared &&
            sample->kind == kind)
            return *each;
    }
    CostRow *row = arena_alloc(&self->arena, 1, sizeof *row);
    if (!watcher_has_memory(&self->watcher, row && VEC_PUSH(&self->rows, row))) return NULL;
    *row = (CostRow){line, .sample = {is_shared, .kind = kind}};
    return row;
}

/* The executor moves a fragment with several accesses, of which the first stands for all. */
static CostSite *add_site(Costs *self, CostSite **list, const AccessEvent *event) {
    const WarpEvent *at = &event->at;
    CostSite *site = arena_alloc(&self->arena, 1, sizeof *site);
    if (!watcher_has_memory(&self->watcher, site)) return NULL;
    PtxEffect effect = ptx_effect(at->statement);
    *site = (CostSite){at->line, .next = *list, .is_tile = effect == PTX_EFFECT_TILE,
                       .is_fragment = at->statement->opcode == PTX_OP_WMMA};
    bool is_repeat = site->is_fragment && at->instruction &&
                     self->launch.instructions.items[at->instruction - 1] == at->statement;
    RequestKind kind = effect == PTX_EFFECT_ATOMIC ? REQUEST_ATOMIC
                       : event->writes             ? REQUEST_WRITE
                                                   : REQUEST_READ;
    if (effect != PTX_EFFECT_MBARRIER && effect != PTX_EFFECT_TEXTURE && !is_repeat)
        site->row = row_for(self, at->line, event->space == PTX_SHARED, kind);
    return *list = site;
}

static ALWAYS_INLINE void add_to_row(CostRow *row, Lanes lanes, uint32_t size, Traffic traffic) {
    uint64_t count = lanes == ALL_LANES ? WARP_SIZE : (uint64_t)__builtin_popcount(lanes);
    row->requests++;
    row->lanes += count;
    row->bytes += count * size;
    row->transactions += traffic.transactions;
    row->ideal += traffic.ideal;
}

static uint32_t interest(const Request *request, Traffic traffic) {
    return (traffic.transactions - traffic.ideal) * 2 * WARP_SIZE +
           (uint32_t)__builtin_popcount(request->lanes);
}

static Traffic count(CostRow *row, const Request *request, uint64_t block, uint32_t warp) {
    Traffic traffic = traffic_of(request);
    add_to_row(row, request->lanes, request->size, traffic);
    if (interest(request, traffic) <= interest(&row->sample, row->sample_traffic)) return traffic;
    row->sample = *request;
    row->sample_traffic = traffic;
    row->sample_block = block;
    row->sample_warp = warp;
    return traffic;
}

static Request empty_request(const CostSite *site, uint32_t size) {
    const Request *sample = &site->row->sample;
    return (Request){sample->is_shared, site->is_tile, sample->kind, .size = size};
}

static void add_lanes(Request *request, const AccessEvent *event) {
    request->lanes |= event->at.lanes;
    EACH_BIT(lane, event->at.lanes) request->addresses[lane] = event->base + event->offsets[lane];
}

static void count_gathered(Gathered *gathered) {
    if (gathered->site)
        count(gathered->site->row, &gathered->request, gathered->block, gathered->warp);
    gathered->site = NULL;
}

static void gather(Gathered *gathered, CostSite *site, const AccessEvent *event) {
    if (!gathered->site || gathered->number != event->request) {
        count_gathered(gathered);
        *gathered = (Gathered){site, event->request, event->at.block->number, event->at.warp,
                               empty_request(site, event->size)};
    }
    add_lanes(&gathered->request, event);
}

/* PTX does not say how wmma reaches memory. This takes it to go as ldmatrix does, in pieces of 16
 * bytes from each of 8 lines; in global memory, two such pieces side by side fill their sectors. */
static void count_fragment(const CostSite *site, const AccessEvent *event) {
    PtxTile tile;
    if (event->at.lanes != ALL_LANES || !ptx_tile(event->at.statement, &tile)) return;
    uint32_t lines = WARP_SIZE * tile.lane_bytes / tile.line_bytes;
    uint32_t size = tile.line_bytes < TILE_PIECE_BYTES ? tile.line_bytes : TILE_PIECE_BYTES;
    uint32_t across = tile.line_bytes / size, lanes_of_line = tile.line_bytes / tile.lane_bytes;
    uint32_t together = lines < TILE_PIECE_LINES ? lines : TILE_PIECE_LINES;
    Request request = empty_request(site, size);
    for (uint32_t piece = 0; piece < lines * across; piece++) {
        uint32_t line = piece / (together * across) * together + piece % together;
        uint32_t start = event->offsets[(size_t)line * lanes_of_line % WARP_SIZE];
        request.addresses[piece % WARP_SIZE] =
            event->base + start + (Address)(piece / together % across) * size;
        request.lanes |= 1u << piece % WARP_SIZE;
        if (request.lanes != ALL_LANES && piece + 1 < lines * across) continue;
        count(site->row, &request, event->at.block->number, event->at.warp);
        request.lanes = 0;
    }
}

static void note_buffer(CostSite *site, const AccessEvent *event) {
    Address *buffers = site->row->buffers, *end = buffers + COST_MAX_BUFFERS;
    site->buffer = event->buffer;
    while (buffers < end && *buffers && *buffers != event->buffer) buffers++;
    if (buffers < end) *buffers = event->buffer;
}

static Traffic count_whole(const CostSite *site, const AccessEvent *event) {
    Request request = empty_request(site, event->size);
    add_lanes(&request, event);
    return count(site->row, &request, event->at.block->number, event->at.warp);
}

/* Makes the event's pattern the site's. */
static ALWAYS_INLINE void learn_pattern(CostSite *site, const AccessEvent *event) {
    static const Lanes bits[] = LANE_BITS;
    uint32_t first = event->offsets[first_lane(event->at.lanes)];
    Lanes changed = 0;
    EACH_LANE(lane)
        changed |= bits[lane] & -(Lanes)(event->offsets[lane] - first != site->pattern[lane]);
    if (event->at.lanes == site->lanes && !(changed & site->lanes)) return;
    site->lanes = event->at.lanes;
    EACH_LANE(lane) site->pattern[lane] = event->offsets[lane] - first;
    memset(site->traffic, 0, sizeof site->traffic);
}

static ALWAYS_INLINE void count_access(Costs *self, const AccessEvent *event) {
    bool is_shared = event->space == PTX_SHARED;
    if (event->is_constant) {
        self->uncounted |= UNCOUNTED_CONSTANT;
        return;
    }
    CostSite **list = &self->sites[2 * event->at.instruction + is_shared], *site = *list;
    while (site && site->line != event->at.line) site = site->next;
    if (!site) site = add_site(self, list, event);
    if (!site || !site->row) return;
    if (site->buffer != event->buffer) note_buffer(site, event);

    learn_pattern(site, event);
    uint32_t unit = is_shared ? BANK_BYTES : SECTOR_BYTES;
    Traffic *known =
        &site->traffic[(event->base + event->offsets[first_lane(site->lanes)]) & (unit - 1)];
    bool is_whole = event->at.lanes == event->asked;
    if (is_whole && known->transactions) {
        self->watcher.observer.work += WORK_OF_KNOWN_PATTERN;
        return add_to_row(site->row, site->lanes, event->size, *known);
    }
    self->watcher.observer.work += WORK_OF_NEW_PATTERN;
    if (site->is_fragment)
        count_fragment(site, event);
    else if (is_whole)
        *known = count_whole(site, event);
    else
        gather(&self->gathered[is_shared], site, event);
}

DEFINE_VARIANTS(void, access, (Observer * observer, const AccessEvent *event),
                count_access(costs_of(observer), event);)

static void block_ended(Observer *observer, ObservedBlock *block) {
    (void)block;
    costs_of(observer)->blocks++;
}

ReplayOutcome costs_run(Costs *self, Replayer *replayer, CpuModule *module, ReplayRequest request,
                        Error *error) {
    static void (*const accesses[VECTOR_VARIANTS])(Observer *, const AccessEvent *) =
        VARIANTS(access);
    self->operations = observer_idle;
    self->operations.launch_began = launch_began;
    self->operations.access = accesses[vector_variant()];
    self->operations.block_ended = block_ended;
    self->watcher.observer.ops = &self->operations;
    request.observer = &self->watcher.observer;
    request.leaders = &(Leaders){0};
    request.moves_nothing = !ptx_is_steered_by_memory(request.kernel);
    ReplayOutcome outcome = replayer_run(replayer, module, &request, error);
    for (size_t space = 0; space < COUNT_OF(self->gathered); space++)
        count_gathered(&self->gathered[space]);
    return watcher_outcome(&self->watcher, outcome, error);
}

void costs_free(Costs *self) {
    VEC_FREE(&self->rows);
    arena_free(&self->arena);
}
