/* Barriers that live in shared memory. Copies are done at once here, so none holds a phase up. */
#include "cpu/decoder.h"
#include "cpu/observed.h"
#include "ptx/async.h"

/* In a replay, of tests by a block that have failed since it last got anywhere: by a step at an
 * mbarrier, a store, or a load of global memory. */
enum { TESTS_OF_ROUND = 1 << 10, TESTS_OF_DEADLOCK = 1 << 13 };

/* PTX does not say what a barrier's word holds. An arrival returns it as it was before. */
typedef union {
    uint64_t bits;
    struct {
        uint64_t pending : 20, expected : 20, phase : 1;
        uint64_t seal : 23; /* shows that it was set up, and has not been overwritten */
    };
} State;

static State sealed(State state) {
    state.seal = 0;
    state.seal = (state.bits * 0x9e3779b97f4a7c15u) >> 41 | 1;
    return state;
}

static uint64_t initial_state(const Scalars *in) {
    State state = {0};
    state.pending = state.expected = in->a;
    return in->a && state.expected == in->a ? sealed(state).bits : 0;
}

static uint64_t pending_count(const Scalars *in) {
    return (State){in->a}.pending;
}

/* True if that ends the phase. */
static bool arrive(State *state, uint64_t count, bool drops) {
    if (drops) state->expected -= count;
    state->pending -= count;
    bool is_last = !state->pending;
    if (is_last) state->pending = state->expected;
    state->phase ^= is_last;
    *state = sealed(*state);
    return is_last;
}

/* Returns the step's result, and says in `event` what it has done. */
static uint64_t take_step(PtxMbarrierStep step, State *state, uint64_t input,
                          MbarrierEvent *event) {
    State before = *state;
    if (step == MBARRIER_TEST) return event->passes = state->phase != (State){input}.phase;
    if (step == MBARRIER_TEST_PARITY) return event->passes = state->phase != input % 2;
    event->arrives = true;
    event->brings_copies = step == MBARRIER_AWAIT_COPIES || step == MBARRIER_COPIES_ARRIVE;
    event->ends_phase =
        step != MBARRIER_AWAIT_COPIES && arrive(state, input, step == MBARRIER_DROP);
    return before.bits;
}

/* Whether all of the block's threads that are not held up have tested in vain since the last call.
 */
static bool have_all_tested(Block *block) {
    Lanes others = 0;
    EACH_BIT(index, block->live) {
        Warp *warp = &block->warps[index];
        Lanes idle = warp->tested_in_vain;
        for (uint32_t at = 0; at < warp->strand_count; at++)
            if (warp->strands[at].state >= STRAND_AT_COLLECTIVE) idle |= warp->strands[at].lanes;
        others |= warp->live & ~idle;
        warp->tested_in_vain = 0;
    }
    return !others && !block->unstarted;
}

/* A wait is a loop, which might give up, so no deadlock is certain. But a replay takes it for one
 * when a block has done nothing but test for long, and so keeps the launch from a GPU. */
static bool is_hopeless(Warp *warp, Lanes lanes) {
    Block *block = warp->block;
    warp->tested_in_vain |= lanes;
    if (++block->vain_tests % TESTS_OF_ROUND) return false;
    if (!have_all_tested(block) || warp->grid->observation->work_at_first_fault)
        block->vain_tests = 0;
    return block->vain_tests == TESTS_OF_DEADLOCK;
}

static void tell(Warp *warp, const Op *op, unsigned lane, MbarrierEvent event) {
    Observer *observer = observer_of(warp->grid);
    event.at = observed_event(warp, op, 1u << lane);
    observer->ops->mbarrier(observer, &event);
}

static const Op *report_deadlock(Warp *warp, const Op *op, unsigned lane, MbarrierEvent event) {
    tell(warp, op, lane, event);
    warp->grid->observation->end = REPLAY_DEADLOCKED;
    warp_fault(warp, op, lane, STATUS_SUCCESS, "deadlock: this mbarrier's phase can never end, %s",
               event.is_broken ? "since it is not set up" : "since no thread is left to arrive");
    warp->grid->error->kind = ERROR_TIME_LIMIT;
    return NULL;
}

static uintptr_t shared_offset(const Warp *warp, const char *host) {
    return (uintptr_t)host - (uintptr_t)warp->block->shared;
}

static uint64_t bit_of(uintptr_t offset) {
    return (uint64_t)1 << offset / PTX_MBARRIER_BYTES % 64;
}

/* The op's slots are the address and the new state. */
static const Op *run_set_up(Warp *warp, const Op *op, Lanes lanes) {
    char *hosts[WARP_SIZE];
    if (!access_resolve(warp, op, lanes, hosts)) return NULL;
    EACH_BIT(lane, lanes) {
        ((State *)hosts[lane])->bits = warp_get(warp, op->slots[1], lane);
        warp->block->mbarriers |= bit_of(shared_offset(warp, hosts[lane]));
    }
    return op + 1;
}

/* The op's slots are its result, the address and its input. A test that fails is a poll. A replay
 * passes a barrier that was never set up, which the checker reports. */
static const Op *run_step(Warp *warp, const Op *op, Lanes lanes) {
    char *hosts[WARP_SIZE];
    bool is_replay = warp->grid->observation != NULL;
    Lanes failed = 0;
    if (!access_resolve(warp, op, lanes, hosts)) return NULL;
    EACH_BIT(lane, lanes) {
        uintptr_t offset = shared_offset(warp, hosts[lane]);
        State *state = (State *)hosts[lane];
        if (offset >= warp->grid->shared_bytes)
            return warp_fault(warp, op, lane, STATUS_ILLEGAL_ADDRESS,
                              "an mbarrier must be in shared memory");
        if (is_replay && state->bits != sealed(*state).bits) {
            if (warp->block->mbarriers & bit_of(offset) && !(warp->strayed >> lane & 1))
                return report_deadlock(warp, op, lane, (MbarrierEvent){.is_broken = true});
            observed_stray(warp, 1u << lane);
            warp_set(warp, op->slots[0], lane, true);
            continue;
        }
        MbarrierEvent event = {.barrier = (uint32_t)offset};
        uint64_t input = warp_get(warp, op->slots[2], lane);
        warp_set(warp, op->slots[0], lane, take_step(op->mode, state, input, &event));
        if (!event.arrives && !event.passes) {
            warp_note_poll(warp, offset, state->bits);
            failed |= 1u << lane;
        } else if (is_replay) {
            warp->block->vain_tests = 0;
            tell(warp, op, lane, event);
        }
    }
    if (!is_replay || !failed || !is_hopeless(warp, failed)) return op + 1;
    State state = *(State *)hosts[first_lane(failed)];
    return report_deadlock(warp, op, first_lane(failed),
                           (MbarrierEvent){.missing = state.pending, .expected = state.expected});
}

static void decode_step(Decoder *decoder) {
    PtxMbarrier barrier;
    if (!ptx_mbarrier(decoder->statement, &barrier)) return refusal_name(decoder);
    Place place = load_place(decoder, barrier.address);
    PtxType input_type = barrier.step == MBARRIER_TEST ? PTX_B64 : PTX_U32;
    Slot input = barrier.input
                     ? operand_read(decoder, barrier.input, input_type)
                     : operand_literal(decoder, ROW_32, barrier.step != MBARRIER_INVALIDATE);
    if (barrier.step == MBARRIER_INIT || barrier.step == MBARRIER_INVALIDATE) {
        Slot state = operand_temporary(decoder, ROW_64);
        emit_scalar(decoder, initial_state, SLOT_LIST(state, input));
        load_emit(decoder, run_set_up, place, PTX_MBARRIER_BYTES, 0, &state, 1);
        return;
    }
    bool tests = barrier.step == MBARRIER_TEST || barrier.step == MBARRIER_TEST_PARITY;
    Slot result = operand_write(decoder, barrier.result, tests ? PTX_PRED : PTX_B64);
    Op *op = load_emit(decoder, run_step, place, PTX_MBARRIER_BYTES, 1, SLOT_LIST(result, input));
    op->role = tests ? OP_LOAD : OP_ATOMIC;
    op->mode = barrier.step;
}

/* ptx/async.c judges the modifiers, and counts the operands. */
const Form mbarrier_forms[] = {
    {"mbarrier", T(B64), "ut", "pending_count", .scalar = pending_count},
    {"mbarrier", T(B64), ".???", NULL, "*", .decode = decode_step},
    {"cp", T(B64), ".", "arrive", "*", .decode = decode_step},
    {0},
};
