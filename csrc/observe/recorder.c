/* From the accesses of a replay to moves. Memory has labels too: each byte names its last store. */
#include "observe/recorder.h"

#include "observe/sites.h"
#include "observe/traffic.h"
#include "ptx/effects.h"

#define ROOM_BYTES ((size_t)256 << 20)
#define ROOM_FOR_WANTED ((size_t)960 << 20) /* a label can name no more moves than fit */
_Static_assert(ROOM_FOR_WANTED / sizeof(Move) < LINEAGE_MAX_MOVES - 1024,
               "room for one more event");

typedef struct {
    uint32_t index; /* in Recorder.blocks */
    Label shared[];
} BlockState;

static Recorder *recorder_of(Observer *observer) {
    return (Recorder *)observer;
}

/* Only through strong accesses can a correct block learn what others have done. */
static void launch_began(Observer *observer, const ObservedLaunch *launch) {
    Recorder *self = recorder_of(observer);
    self->launch = *launch;
    VEC_EACH(each, &launch->instructions)
        if (self->keeps_order && ptx_effect(*each) != PTX_EFFECT_BARRIER &&
            ptx_order(*each) != PTX_ORDER_WEAK && !ptx_has_modifier(*each, "shared"))
            self->leaders.count = 0;
}

static int compare_numbers(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static bool is_wanted(const Recorder *self, uint64_t number) {
    return !self->wanted.count ||
           bsearch(&number, self->wanted.items, self->wanted.count, sizeof number, compare_numbers);
}

static void block_began(Observer *observer, ObservedBlock *block) {
    Recorder *self = recorder_of(observer);
    size_t shared = self->launch.shared_bytes * sizeof(Label);
    block->has_labels = false;
    if (!is_wanted(self, block->number)) return;
    if (!block->state) block->state = arena_alloc(&self->arena, 1, sizeof(BlockState) + shared);
    BlockState *state = block->state;
    block->has_labels = watcher_has_memory(
        &self->watcher, state && VEC_PUSH(&self->blocks, (RecordedBlock){.number = block->number}));
    if (!block->has_labels) return;
    state->index = (uint32_t)self->blocks.count - 1;
    memset(state->shared, 0, shared);
}

static void block_ended(Observer *observer, ObservedBlock *block) {
    Recorder *self = recorder_of(observer);
    if (!block->has_labels || self->watcher.reason) return;
    self->blocks.items[((BlockState *)block->state)->index].has_ended = true;
    self->whole = self->lineage;
    if (++self->blocks_ended == self->wanted.count) observer->wants_stop = true;
}

/* False once the recorder has stopped. */
static bool has_room(Recorder *self) {
    size_t used = lineage_bytes(&self->lineage) + self->blocks.count * sizeof(RecordedBlock) +
                  self->sectors.count * (SECTOR_BYTES * sizeof(Label) + 2 * sizeof(NumberSlot));
    if (used > (self->wanted.count ? ROOM_FOR_WANTED : ROOM_BYTES)) {
        watcher_stop(&self->watcher, STOP_TABLE_FULL);
        self->watcher.observer.wants_stop = true;
    }
    return !self->watcher.reason;
}

static Label join(Observer *observer, Label a, Label b) {
    Recorder *self = recorder_of(observer);
    Label joined = has_room(self) ? lineage_join(&self->lineage, a, b) : a;
    watcher_has_memory(&self->watcher, joined);
    return joined;
}

/* What all moves of the event share. */
static Move outline(Recorder *self, const WarpEvent *event) {
    uint64_t *number = number_map_at(&self->line_numbers, line_key(event->line));
    if (number && !*number && VEC_PUSH(&self->lines, event->line)) *number = self->lines.count;
    if (!watcher_has_memory(&self->watcher, number && *number)) return (Move){0};
    return (Move){.block = ((BlockState *)event->block->state)->index,
                  .line = (uint32_t)*number - 1,
                  .thread = (uint16_t)(event->warp * WARP_SIZE)};
}

/* The labels of the move's bytes in memory. NULL if none was written, unless they are to be. */
static Label *labels_in_memory(Recorder *self, BlockState *block, const Move *move, bool writes) {
    if (move->is_shared) return block->shared + move->address;
    uint64_t key = move->address / SECTOR_BYTES, sector = number_map_get(&self->sectors, key);
    if (!sector && writes) {
        uint64_t *kept = number_map_at(&self->sectors, key);
        if (kept)
            sector = *kept = (uintptr_t)arena_alloc(&self->arena, SECTOR_BYTES, sizeof(Label));
        watcher_has_memory(&self->watcher, sector);
    }
    return sector ? (Label *)(uintptr_t)sector + move->address % SECTOR_BYTES : NULL;
}

/* The move's bytes come from `from`, and `to` gets their labels. Either may be NULL. */
static void add_move(Recorder *self, Move move, const Label *from, Label *to) {
    Lineage *lineage = &self->lineage;
    move.sources = (uint32_t)lineage->sources.count;
    if (!watcher_has_memory(&self->watcher,
                            VEC_RESERVE(&lineage->sources, lineage->sources.count + move.size) &&
                                VEC_PUSH(&lineage->moves, move)))
        return;
    for (unsigned byte = 0; byte < move.size; byte++) {
        lineage->sources.items[lineage->sources.count++] = from ? from[byte] : 0;
        if (to) to[byte] = lineage_byte(lineage->moves.count - 1, byte);
    }
}

static void record_plain(Recorder *self, const AccessEvent *event, unsigned lane, Move move) {
    MovedValue values[MAX_MOVED_VALUES];
    move.kind = event->writes ? MOVE_STORE : MOVE_LOAD;
    for (unsigned index = 0, count = observed_values(event, lane, values); index < count; index++) {
        const MovedValue *value = &values[index];
        move.address = event->base + event->offsets[lane] + value->offset;
        move.bits = value->bits;
        move.size = value->size;
        Label *memory = labels_in_memory(self, event->at.block->state, &move, event->writes);
        add_move(self, move, event->writes ? value->labels : memory,
                 event->writes ? memory : value->labels);
    }
}

/* `results` has what each of the lanes before this one has left at its address. */
static void record_atomic(Recorder *self, const AccessEvent *event, unsigned lane, Move move,
                          uint64_t *results) {
    MovedValue values[MAX_MOVED_VALUES];
    move.address = event->base + event->offsets[lane];
    move.size = event->size;
    Label *memory = labels_in_memory(self, event->at.block->state, &move, true);
    if (!memory || !observed_values(event, lane, values)) return;
    memcpy(&move.bits, event->memory + event->offsets[lane], move.size);
    EACH_BIT(earlier, event->at.lanes & ((1u << lane) - 1))
        if (event->offsets[earlier] == event->offsets[lane]) move.bits = results[earlier];
    Label old[sizeof move.bits] = {0}, updated[sizeof move.bits];
    move.kind = MOVE_BEFORE_ATOMIC;
    add_move(self, move, memory, old);
    if (values[0].labels) memcpy(values[0].labels, old, move.size * sizeof(Label));

    Update update = observed_update(event, lane, move.bits);
    for (unsigned byte = 0; byte < move.size; byte++) {
        Label a = update.takes_old ? old[byte] : 0;
        Label b = update.takes_operand ? values[1].labels[byte] : 0;
        updated[byte] = a && b ? join(&self->watcher.observer, a, b) : a | b;
    }
    move.kind = MOVE_ATOMIC;
    move.bits = results[lane] = update.bits & UINT64_MAX >> (64 - 8 * move.size);
    add_move(self, move, updated, memory);
}

/* Where lanes store to one address the lowest wins, so it is recorded last. */
static void access(Observer *observer, const AccessEvent *event) {
    Recorder *self = recorder_of(observer);
    PtxEffect effect = ptx_effect(event->at.statement);
    if (!event->at.block->has_labels || effect == PTX_EFFECT_MBARRIER || !has_room(self)) return;
    Move first = outline(self, &event->at);
    first.is_shared = event->space == PTX_SHARED;
    first.is_real = ptx_has_modifier(event->at.statement, "f32") ||
                    ptx_has_modifier(event->at.statement, "f64");
    uint64_t results[WARP_SIZE];
    for (unsigned turn = 0; turn < WARP_SIZE && !self->watcher.reason; turn++) {
        unsigned lane = effect == PTX_EFFECT_ATOMIC ? turn : WARP_SIZE - 1 - turn;
        Move move = first;
        move.thread += lane;
        if (!(event->at.lanes >> lane & 1)) continue;
        if (effect == PTX_EFFECT_ATOMIC)
            record_atomic(self, event, lane, move, results);
        else
            record_plain(self, event, lane, move);
    }
}

static void barrier(Observer *observer, const BarrierEvent *event) {
    Recorder *self = recorder_of(observer);
    if (!event->at.block->has_labels || event->is_stuck || !has_room(self)) return;
    Move move = outline(self, &event->at);
    move.kind = MOVE_AT_BARRIER;
    for (Lanes lanes = event->at.lanes; lanes; lanes >>= 1, move.thread++)
        if (lanes & 1) add_move(self, move, NULL, NULL);
}

static void barrier_passed(Observer *observer, ObservedBlock *block, uint32_t id, uint32_t waiting,
                           uint32_t live) {
    Recorder *self = recorder_of(observer);
    (void)id, (void)waiting, (void)live;
    if (!block->has_labels || !has_room(self)) return;
    add_move(self,
             (Move){.block = ((BlockState *)block->state)->index, .kind = MOVE_BARRIER_PASSED},
             NULL, NULL);
}

ReplayOutcome recorder_run(Recorder *self, Replayer *replayer, CpuModule *module,
                           ReplayRequest request, Error *error) {
    self->operations = observer_idle;
    self->operations.launch_began = launch_began;
    self->operations.block_began = block_began;
    self->operations.block_ended = block_ended;
    self->operations.access = access;
    self->operations.barrier = barrier;
    self->operations.barrier_passed = barrier_passed;
    self->operations.join = join;
    self->watcher.observer.ops = &self->operations;
    request.observer = &self->watcher.observer;
    self->leaders = self->wanted;
    request.leaders = &self->leaders;
    request.budget = (ReplayBudget){UINT64_MAX, UINT64_MAX};
    ReplayOutcome outcome = replayer_run(replayer, module, &request, error);
    self->lineage.moves.count = self->whole.moves.count;
    self->lineage.sources.count = self->whole.sources.count;
    self->lineage.joins.count = self->whole.joins.count;
    if (outcome.end == REPLAY_STOPPED) outcome.end = REPLAY_WHOLE;
    if (self->watcher.reason == STOP_TABLE_FULL && outcome.end == REPLAY_WHOLE)
        outcome.end = REPLAY_OVER_BUDGET;
    return watcher_outcome(&self->watcher, outcome, error);
}

void recorder_free(Recorder *self) {
    lineage_free(&self->lineage);
    VEC_FREE(&self->blocks);
    VEC_FREE(&self->lines);
    number_map_free(&self->line_numbers);
    number_map_free(&self->sectors);
    arena_free(&self->arena);
}
