/* What the lanes of a warp do together: shuffles, votes, matches, reductions and __syncwarp.
 *
 * Each op's first input is the value that a lane offers, and its last is the mask of the lanes that
 * it waits for. They need not be at the same op, only at one of the same kind with the same mask.
 */
#include "cpu/decoder.h"
#include "cpu/labels.h"
#include "cpu/observed.h"

typedef enum {
    SHUFFLE_UP,
    SHUFFLE_DOWN,
    SHUFFLE_BUTTERFLY,
    SHUFFLE_INDEX,
    VOTE_ALL,
    VOTE_ANY,
    VOTE_UNIFORM,
    VOTE_BALLOT,
    MATCH_ANY,
    MATCH_ALL,
    SYNCHRONISE,
    GATHER, /* before the warp works on a tile */
    REDUCE_ADD,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_MIN_SIGNED,
    REDUCE_MAX_SIGNED,
} Collective;

enum { WORK_OF_QUICK_MEETING = 6, WORK_OF_MEETING = 40 }; /* in a replay */

static bool is_shuffle(Collective kind) {
    return kind == SHUFFLE_UP || kind == SHUFFLE_DOWN || kind == SHUFFLE_BUTTERFLY ||
           kind == SHUFFLE_INDEX;
}

/* What the lanes that are present have brought. The rest offer 0. */
typedef struct {
    Lanes present, nonzero;
    uint64_t offers[WARP_SIZE];
    Lanes members[WARP_SIZE];
    uint8_t kinds[WARP_SIZE];
    const Op *gathering; /* the first at which lanes gather, */
    Lanes astray;        /* and those that gather at another */
} Meeting;

static const Lanes *masks_of(const Warp *warp, const Op *op) {
    return warp_row(warp, op->slots[op->outputs + op->inputs - 1]);
}

/* Returns all the lanes that these wait for. */
static Lanes attend(const Warp *warp, const Op *op, Lanes lanes, Meeting *meeting) {
    const Lanes *masks = masks_of(warp, op);
    Slot offer = op->slots[op->outputs];
    const void *offers = warp_row(warp, offer);
    Lanes awaited = 0;
    meeting->present |= lanes;
    if (op->mode == GATHER && !meeting->gathering) meeting->gathering = op;
    if (op->mode == GATHER && op != meeting->gathering) meeting->astray |= lanes;
    EACH_BIT(lane, lanes) {
        meeting->offers[lane] = row_get(offers, slot_kind(offer), lane);
        meeting->nonzero |= (Lanes)(meeting->offers[lane] != 0) << lane;
        meeting->kinds[lane] = op->mode;
        awaited |= meeting->members[lane] = masks[lane];
    }
    return awaited & warp->live;
}

/* The lane that `lane` reads, or -1 if that is outside its segment. */
static ALWAYS_INLINE int shuffle_source(Collective kind, int lane, uint32_t b, uint32_t c) {
    int distance = (int)(b & 31), segment = (int)(c >> 8 & 31), first = lane & segment;
    int bound = first | ((int)(c & 31) & ~segment);
    int source = kind == SHUFFLE_UP          ? lane - distance
                 : kind == SHUFFLE_DOWN      ? lane + distance
                 : kind == SHUFFLE_BUTTERFLY ? lane ^ distance
                                             : first | (distance & ~segment);
    return (kind == SHUFFLE_UP ? source >= bound : source <= bound) ? source : -1;
}

static void complete_shuffle(const Warp *warp, const Op *op, Lanes lanes, const Meeting *meeting) {
    const uint32_t *b = warp_row(warp, op->slots[3]), *c = warp_row(warp, op->slots[4]);
    uint32_t *result = warp_row(warp, op->slots[0]);
    Lanes *inside = warp_row(warp, op->slots[1]), found = *inside & ~lanes;
    EACH_BIT(lane, lanes) {
        int source = shuffle_source(op->mode, (int)lane, b[lane], c[lane]);
        result[lane] = (uint32_t)meeting->offers[source < 0 ? (int)lane : source];
        found |= (Lanes)(source >= 0) << lane;
    }
    *inside = found;
}

static Lanes offering_same(const Meeting *meeting, Lanes members, unsigned lane) {
    Lanes same = 0;
    EACH_BIT(other, members)
        same |= (Lanes)(meeting->offers[other] == meeting->offers[lane]) << other;
    return same;
}

static Lanes count_votes(Collective kind, Lanes members, Lanes ayes) {
    switch (kind) {
    case VOTE_ALL: return ayes == members;
    case VOTE_ANY: return ayes != 0;
    case VOTE_UNIFORM: return ayes == members || !ayes;
    default: return ayes;
    }
}

static Lanes tally(Collective kind, const Meeting *meeting, unsigned lane) {
    Lanes members = meeting->members[lane] & meeting->present;
    if (kind == MATCH_ANY) return offering_same(meeting, members, lane);
    if (kind == MATCH_ALL) return offering_same(meeting, members, lane) == members ? members : 0;
    return count_votes(kind, members, members & meeting->nonzero);
}

static uint32_t combine(Collective kind, uint32_t a, uint32_t b) {
    switch (kind) {
    case REDUCE_ADD: return a + b;
    case REDUCE_AND: return a & b;
    case REDUCE_OR: return a | b;
    case REDUCE_XOR: return a ^ b;
    case REDUCE_MIN: return a < b ? a : b;
    case REDUCE_MAX: return a > b ? a : b;
    case REDUCE_MIN_SIGNED: return (int32_t)a < (int32_t)b ? a : b;
    default: return (int32_t)a > (int32_t)b ? a : b;
    }
}

static uint32_t reduce(Collective kind, const Meeting *meeting, Lanes members) {
    if (!members) return 0;
    uint32_t total = (uint32_t)meeting->offers[first_lane(members)];
    EACH_BIT(lane, members & (members - 1))
        total = combine(kind, total, (uint32_t)meeting->offers[lane]);
    return total;
}

/* Neighbours that name the same lanes share one computation. */
static void complete_reduction(const Warp *warp, const Op *op, Lanes lanes,
                               const Meeting *meeting) {
    uint32_t *result = warp_row(warp, op->slots[0]), total = 0;
    Lanes reduced = 0;
    EACH_BIT(lane, lanes) {
        Lanes members = meeting->members[lane] & meeting->present;
        if (members != reduced) total = reduce(op->mode, meeting, members);
        reduced = members;
        result[lane] = total;
    }
}

static void tell(Warp *warp, const Op *op, Lanes lanes, MeetingEvent event) {
    Observer *observer = observer_of(warp->grid);
    event.at = observed_event(warp, op, lanes);
    event.synchronises = op->mode == SYNCHRONISE;
    observer->ops->meeting(observer, &event);
}

static void tell_met(Warp *warp, const Op *op, Lanes lanes, const Meeting *meeting) {
    Lanes absent = op == meeting->gathering ? meeting->astray | ~(warp->live | warp->strayed) : 0;
    if (op->mode >= REDUCE_ADD && labels_are_on(warp))
        EACH_BIT(lane, lanes)
            labels_reduce(warp, op, lane, meeting->members[lane] & meeting->present);
    if (!is_shuffle(op->mode))
        return tell(warp, op, lanes, (MeetingEvent){.masks = meeting->members, .absent = absent});
    const uint32_t *b = warp_row(warp, op->slots[3]), *c = warp_row(warp, op->slots[4]);
    uint8_t sources[WARP_SIZE];
    EACH_BIT(lane, lanes) {
        int source = shuffle_source(op->mode, (int)lane, b[lane], c[lane]);
        sources[lane] = (uint8_t)(source < 0 ? (int)lane : source);
    }
    marks_shuffle(warp, op, lanes, sources);
    if (labels_are_on(warp)) labels_shuffle(warp, op, lanes, sources);
    tell(warp, op, lanes, (MeetingEvent){.masks = meeting->members, .sources = sources});
}

void collective_tell_stuck(Warp *warp, const Op *op, Lanes lanes) {
    Lanes absent = op->mode == GATHER ? ~lanes : 0;
    tell(warp, op, lanes,
         (MeetingEvent){.masks = masks_of(warp, op), .absent = absent, .is_stuck = true});
}

static void complete(Warp *warp, const Op *op, Lanes lanes, const Meeting *meeting) {
    if (warp->grid->observation) tell_met(warp, op, lanes, meeting);
    if (is_shuffle(op->mode)) return complete_shuffle(warp, op, lanes, meeting);
    if (op->mode == SYNCHRONISE || op->mode == GATHER) return;
    if (op->mode >= REDUCE_ADD) return complete_reduction(warp, op, lanes, meeting);
    EACH_BIT(lane, lanes) {
        Lanes result = tally(op->mode, meeting, lane);
        for (unsigned index = 0; index < op->outputs; index++)
            warp_set(warp, op->slots[index], lane, result);
    }
}

static const Op *run_collective(Warp *warp, const Op *op, Lanes lanes) {
    Meeting meeting = {0};
    if (!(attend(warp, op, lanes, &meeting) & ~lanes)) {
        complete(warp, op, lanes, &meeting);
        return op + 1;
    }
    warp_divert(warp, op, lanes);
    warp_park(warp, (Strand){op, warp->frame, lanes, .state = STRAND_AT_COLLECTIVE});
    warp->at_collective |= lanes;
    return NULL;
}

static ALWAYS_INLINE const Op *shuffle_whole_warp(Warp *warp, const Op *op, Collective kind) {
    static const Lanes bits[] = LANE_BITS;
    const uint32_t *b = warp_row(warp, op->slots[3]), *c = warp_row(warp, op->slots[4]);
    uint32_t *result = warp_row(warp, op->slots[0]), offers[WARP_SIZE];
    int sources[WARP_SIZE];
    Lanes inside = 0;
    memcpy(offers, warp_row(warp, op->slots[2]), sizeof offers);
    EACH_LANE(lane) {
        int source = shuffle_source(kind, (int)lane, b[lane], c[lane]);
        sources[lane] = source < 0 ? (int)lane : source;
        inside |= bits[lane] & -(Lanes)(source >= 0);
    }
    EACH_LANE(lane) result[lane] = offers[sources[lane]];
    *(Lanes *)warp_row(warp, op->slots[1]) = inside;
    return op + 1;
}

/* With every lane present, there is no need to look at masks. */
#define SHUFFLE(name, kind)                                                                        \
    DEFINE_VARIANTS(const Op *, name, (Warp * warp, const Op *op, Lanes lanes),                    \
                    return lanes == ALL_LANES ? shuffle_whole_warp(warp, op, kind)                 \
                                              : run_collective(warp, op, lanes);)
SHUFFLE(run_up, SHUFFLE_UP)
SHUFFLE(run_down, SHUFFLE_DOWN)
SHUFFLE(run_butterfly, SHUFFLE_BUTTERFLY)
SHUFFLE(run_index, SHUFFLE_INDEX)

/* Lanes that name just each other all get the same answer. */
static const Op *run_vote(Warp *warp, const Op *op, Lanes lanes) {
    const Lanes *masks = masks_of(warp, op);
    Lanes others = 0;
    EACH_LANE(lane) others |= masks[lane] ^ lanes;
    if (others || warp->grid->observation) return run_collective(warp, op, lanes);
    Lanes ayes = lanes & *(const Lanes *)warp_row(warp, op->slots[1]);
    warp_set_lanes(warp, op->slots[0], lanes, count_votes(op->mode, lanes, ayes));
    return op + 1;
}

static const Op *run_syncwarp(Warp *warp, const Op *op, Lanes lanes) {
    return lanes == warp->live ? op + 1 : run_collective(warp, op, lanes);
}

/* Anything but a whole warp that names itself goes the long way, on which the observer is told. */
const Op *collective_run_observed(Warp *warp, const Op *op, Lanes lanes) {
    const Lanes *masks = masks_of(warp, op);
    Lanes named_by_all = lanes;
    EACH_LANE(lane) named_by_all &= masks[lane];
    bool is_simple = named_by_all == ALL_LANES && !warp->mark_count && !labels_are_on(warp);
    bool is_quick =
        is_simple && (is_shuffle(op->mode) || op->mode == SYNCHRONISE || op->mode == GATHER);
    if (!observed_charge(warp, is_quick ? WORK_OF_QUICK_MEETING : WORK_OF_MEETING)) return NULL;
    if (!is_simple) return observed_next(warp, run_collective(warp, op, lanes));
    if (op->mode == SYNCHRONISE) tell(warp, op, lanes, (MeetingEvent){.masks = masks});
    return frame_note(warp->frame, op)->run(warp, op, lanes);
}

/* A lane that is not in its own mask may wait for ever or not at all. A replay assumes the worse,
 * to keep such a launch from a GPU. */
static bool all_have_come(const Warp *warp, const Meeting *meeting, unsigned lane) {
    if (!(meeting->members[lane] >> lane & 1) && !warp->grid->observation) return true;
    Lanes awaited = meeting->members[lane] & warp->live;
    if (awaited & ~meeting->present) return false;
    EACH_BIT(other, awaited)
        if ((meeting->members[other] & warp->live) != awaited ||
            meeting->kinds[other] != meeting->kinds[lane])
            return false;
    return true;
}

void collective_release(Warp *warp) {
    Meeting meeting = {0};
    Strand *strands = warp->strands, *end = strands + warp->strand_count;
    for (Strand *strand = strands; strand < end; strand++) {
        if (strand->state != STRAND_AT_COLLECTIVE) continue;
        warp_use_frame(warp, strand->frame);
        attend(warp, strand->op, strand->lanes, &meeting);
    }
    for (Strand *strand = strands; strand < end; strand++) {
        Lanes done = 0;
        EACH_BIT(lane, strand->lanes & meeting.present)
            done |= (Lanes)all_have_come(warp, &meeting, lane) << lane;
        if (!done) continue;
        warp_use_frame(warp, strand->frame);
        complete(warp, strand->op, done, &meeting);
        warp_park(warp, (Strand){strand->op, strand->frame, strand->lanes & ~done,
                                 .state = strand->state});
        *strand = (Strand){strand->op + 1, strand->frame, done, .state = STRAND_READY};
        warp->at_collective &= ~done;
    }
}

static const Op *run_activemask(Warp *warp, const Op *op, Lanes lanes) {
    warp_set_lanes(warp, op->slots[0], lanes, lanes);
    return op + 1;
}

static void decode_activemask(Decoder *decoder) {
    EMIT(decoder, run_activemask, 1, operand_write(decoder, operand_at(decoder, 0), PTX_B32));
}

/* The operand at `index`. The old forms without .sync have none, and take whoever is there. */
static Slot read_members(Decoder *decoder, size_t index) {
    bool stated = form_has(decoder, "sync");
    if (stated != (index < decoder->statement->operands.count))
        decode_invalid(decoder, "this instruction takes a mask of lanes with .sync, and only then");
    if (stated && !decoder->failed)
        return operand_read(decoder, operand_at(decoder, index), PTX_B32);
    Slot active = operand_temporary(decoder, ROW_32);
    EMIT(decoder, run_activemask, 1, active);
    return active;
}

static void decode_shuffle(Decoder *decoder) {
    static Handler *const handlers[][VECTOR_VARIANTS] = {
        VARIANTS(run_up), VARIANTS(run_down), VARIANTS(run_butterfly), VARIANTS(run_index)};
    const PtxOperand *results[2];
    operand_split(operand_at(decoder, 0), results);
    Slot slots[6] = {operand_write(decoder, results[0], PTX_B32)};
    slots[1] = operand_write(decoder, results[1], PTX_PRED);
    for (size_t index = 1; index <= 3; index++)
        slots[1 + index] = operand_read(decoder, operand_at(decoder, index), PTX_B32);
    slots[5] = read_members(decoder, 4);
    emit_op(decoder, handlers[decoder->base.mode][decoder->variant], 2, slots, COUNT_OF(slots))
        ->role = OP_SHUFFLE;
}

static void decode_vote(Decoder *decoder) {
    static const Collective kinds[] = {VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT};
    Slot result = operand_write(decoder, operand_at(decoder, 0), decoder->base.type);
    Slot vote = operand_read(decoder, operand_at(decoder, 1), PTX_PRED);
    decoder->base.mode = kinds[form_choice(decoder, "all any uni ballot")];
    EMIT(decoder, run_vote, 1, result, vote, read_members(decoder, 2))->role = OP_COLLECTIVE;
}

static void decode_match(Decoder *decoder) {
    const PtxOperand *results[2];
    operand_split(operand_at(decoder, 0), results);
    Slot mask = operand_write(decoder, results[0], PTX_B32);
    Slot all = operand_write(decoder, results[1], PTX_PRED);
    Slot value = operand_read(decoder, operand_at(decoder, 1), decoder->base.type);
    decoder->base.mode = form_has(decoder, "any") ? MATCH_ANY : MATCH_ALL;
    EMIT(decoder, run_collective, 2, mask, all, value, read_members(decoder, 2))->role =
        OP_COLLECTIVE;
}

static void decode_redux(Decoder *decoder) {
    Slot result = operand_write(decoder, operand_at(decoder, 0), PTX_B32);
    Slot value = operand_read(decoder, operand_at(decoder, 1), PTX_B32);
    Collective kind = REDUCE_ADD + form_choice(decoder, "add and or xor min max");
    if (kind >= REDUCE_MIN && decoder->base.type == PTX_S32) kind += REDUCE_MIN_SIGNED - REDUCE_MIN;
    decoder->base.mode = kind;
    EMIT(decoder, run_collective, 1, result, value, read_members(decoder, 2))->role = OP_COLLECTIVE;
}

static void decode_syncwarp(Decoder *decoder) {
    decoder->base.mode = SYNCHRONISE;
    EMIT(decoder, run_syncwarp, 0, read_members(decoder, 0))->role = OP_COLLECTIVE;
}

void collective_emit_gathering(Decoder *decoder) {
    Op *op = EMIT(decoder, run_syncwarp, 0, operand_literal(decoder, ROW_32, ALL_LANES));
    op->mode = GATHER;
    op->role = OP_COLLECTIVE;
}

const Form collective_forms[] = {
    {"shfl", T(B32), "....?", "up down bfly idx", "sync", .decode = decode_shuffle},
    {"vote", T(PRED), "..?", "all any uni", "sync", .decode = decode_vote},
    {"vote", T(B32), "..?", "ballot", "sync", .decode = decode_vote},
    {"match", T(B32) | T(B64), "...", "any all", "sync", .decode = decode_match},
    {"redux", T(U32) | T(S32), "...", "add min max", "sync", .decode = decode_redux},
    {"redux", T(B32), "...", "and or xor", "sync", .decode = decode_redux},
    {"bar", 0, ".", "warp", "sync", .decode = decode_syncwarp},
    {"activemask", T(B32), ".", .decode = decode_activemask},
    {0},
};
