/* Each kind of misuse has a headline, a sentence on its threads, and a hint. */
#include "messages/barrier.h"

#include "messages/words.h"

enum { LANES = 32 };

static const char *own_thread(Draft *draft, const BarrierFacts *facts) {
    return words_thread(draft, facts->shape, facts->finding.block, facts->finding.thread);
}

static const char *other_thread(Draft *draft, const BarrierFacts *facts) {
    const OtherHalf *other = &facts->finding.other;
    return words_thread(draft, facts->shape, other->block, other->thread);
}

static unsigned lane_of(const BarrierFacts *facts, Dim3 thread) {
    Dim3 block = facts->shape.block;
    return ((thread.z * block.y + thread.y) * block.x + thread.x) % LANES;
}

static const char *expected(Draft *draft, uint32_t threads) {
    return threads ? words_count(draft, threads, "thread") : "the whole block";
}

/* Says the headline, and starts the sentence on the finding's own thread. */
static void begin(Draft *draft, const BarrierFacts *facts, const char *headline) {
    draft_say(draft, "%s %s", facts->finding.kernel, headline);
    draft_quote(draft, facts->line);
    draft_detail(draft, "In %s, %s ", words_launch(draft, facts->finding.kernel, facts->shape),
                 own_thread(draft, facts));
}

/* Ends that sentence. */
static void say_other_waits(Draft *draft, const BarrierFacts *facts) {
    draft_say(draft, ", while %s waits", other_thread(draft, facts));
    draft_other_half(draft, facts->other_line);
}

static void say_different_barriers(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "has threads of one block that meet at different __syncthreads() calls.");
    draft_say(draft, "waits here");
    say_other_waits(draft, facts);
    draft_detail(draft, "A GPU may take the two for one barrier, or hang.");
    draft_hint(draft, "Move __syncthreads() out of the condition or loop that only some threads "
                      "enter, so that all of them reach the same call.");
}

static void say_odd_count(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "gives a barrier a count of threads that is no multiple of 32.");
    draft_say(draft, "asks for %s.", expected(draft, facts->operand));
    draft_hint(draft, "A barrier counts whole warps: round the count up to a multiple of 32.");
}

static void say_counts_disagree(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "has threads that come to one barrier with different counts.");
    draft_say(draft, "expects %s, while %s expects %s", expected(draft, facts->operand),
              other_thread(draft, facts), expected(draft, facts->other_operand));
    draft_other_half(draft, facts->other_line);
    draft_hint(
        draft,
        "Give every use of the barrier the same count: all threads that wait at it or arrive.");
}

static void say_deadlock(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "deadlocks at a barrier that can never complete.");
    draft_say(draft, "waits here for %s", expected(draft, facts->operand));
    if (facts->finding.other.has_thread)
        say_other_waits(draft, facts);
    else
        draft_say(draft, ", and not all of those come.");
    draft_hint(draft,
               "Make all the threads that a barrier counts reach it, under the same number.");
}

static void say_mask_lacks_caller(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "calls a warp operation with a mask that leaves out the calling thread.");
    draft_say(draft, "is lane %u, which is not in its own mask, 0x%08x. That is undefined.",
              lane_of(facts, facts->finding.thread), facts->operand);
    draft_hint(draft,
               "Let only the lanes in the mask make the call, or name every lane that makes it.");
}

static void say_masks_disagree(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "calls a warp operation with masks that disagree.");
    draft_say(draft, "names %s in its mask, 0x%08x, but that one comes with 0x%08x.",
              other_thread(draft, facts), facts->operand, facts->other_operand);
    draft_hint(draft, "All lanes that take part must pass the same mask.");
}

static void say_lane_never_comes(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "deadlocks at a warp operation whose mask names a lane that never comes.");
    draft_say(draft, "waits here with the mask 0x%08x", facts->operand);
    if (facts->finding.other.has_thread)
        say_other_waits(draft, facts);
    else
        draft_say(draft, ".");
    draft_hint(draft, "Let the whole warp make the call, or name only the lanes that do: take "
                      "their mask from __ballot_sync before the branch.");
}

static void say_absent_source(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "uses a value that it shuffled from a lane that was not there.");
    unsigned source = lane_of(facts, facts->finding.other.thread);
    draft_say(draft, "reads lane %u, which %s, and so gets an undefined value.", source,
              facts->operand >> source & 1 ? "has returned or does not exist"
                                           : "is not in its mask");
    draft_event(draft, "What comes of that reaches memory or a branch", facts->use);
    draft_hint(draft,
               "Keep the whole warp until after the shuffles, and give its spare lanes a neutral "
               "value, such as 0 for a sum. Or take a value only if its lane is there.");
}

static void say_part_of_warp(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "works on a matrix fragment with only a part of a warp.");
    draft_say(draft, "comes here with %s of its warp's %d. The result is undefined.",
              words_count(draft, (uint64_t)__builtin_popcount(facts->operand), "lane"), LANES);
    draft_hint(draft, "mma, wmma and ldmatrix take all 32 lanes at once. Give the block a multiple "
                      "of 32 threads, and let any condition or return before this line be the "
                      "same for a whole warp.");
}

static void say_endless_phase(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "deadlocks at an mbarrier whose phase never ends.");
    draft_say(draft,
              "waits here. The barrier expects %s and lacks %s, and all threads that are "
              "left are waiting too.",
              words_count(draft, facts->operand, "arrival"),
              words_number(draft, facts->other_operand));
    if (facts->operand == facts->other_operand)
        draft_hint(draft, "No thread has arrived in this phase. Check the parity or token that is "
                          "waited for, and that no producer can get two phases ahead.");
    else
        draft_hint(draft,
                   "Set it up with the number of threads that arrive in each phase. Unlike at "
                   "__syncthreads(), one that returns early must arrive_and_drop first.");
}

static void say_tiles_disagree(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "gives the lanes of one warp different tiles for one fragment.");
    draft_say(draft,
              "has another pointer or leading dimension than lane %u. The result is undefined.",
              facts->operand);
    draft_hint(draft, "Compute both from the warp's index alone. That is the thread's index in its "
                      "block, counted with x fastest, divided by 32.");
}

static void say_broken_mbarrier(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "uses an mbarrier that is not set up, and would hang.");
    draft_say(draft, "finds that it was overwritten, invalidated, or set up with a count of 0.");
    draft_hint(draft, "Look for data that shares its 8 bytes, as after a wrong offset into dynamic "
                      "shared memory or an overrun of the array before it. Its count must be "
                      "from 1 to 1,048,575.");
}

static void say_block_never_comes(Draft *draft, const BarrierFacts *facts) {
    begin(draft, facts, "deadlocks at a grid's sync() that a block never comes to.");
    draft_say(draft, "waits here in its sync() number %u, but %s has ended before that one.",
              facts->operand, other_thread(draft, facts));
    draft_hint(draft, "Every thread of the grid must call sync() equally often. Guard the work "
                      "with an if, and do not return early.");
}

bool barrier_report(Findings *findings, const BarrierFacts *facts, Error *error) {
    static const struct {
        const char *name;
        void (*say)(Draft *, const BarrierFacts *);
    } kinds[] = {
        [MISUSE_DIFFERENT_BARRIERS] = {"different-barriers", say_different_barriers},
        [MISUSE_ODD_COUNT] = {"odd-count", say_odd_count},
        [MISUSE_COUNTS_DISAGREE] = {"counts-disagree", say_counts_disagree},
        [MISUSE_DEADLOCK] = {"deadlock", say_deadlock},
        [MISUSE_MASK_LACKS_CALLER] = {"mask-lacks-caller", say_mask_lacks_caller},
        [MISUSE_MASKS_DISAGREE] = {"masks-disagree", say_masks_disagree},
        [MISUSE_LANE_NEVER_COMES] = {"lane-never-comes", say_lane_never_comes},
        [MISUSE_ABSENT_SOURCE] = {"absent-source", say_absent_source},
        [MISUSE_PART_OF_WARP] = {"part-of-warp", say_part_of_warp},
        [MISUSE_ENDLESS_PHASE] = {"endless-phase", say_endless_phase},
        [MISUSE_TILES_DISAGREE] = {"tiles-disagree", say_tiles_disagree},
        [MISUSE_BROKEN_MBARRIER] = {"broken-mbarrier", say_broken_mbarrier},
        [MISUSE_BLOCK_NEVER_COMES] = {"block-never-comes", say_block_never_comes},
    };
    Draft draft = {.finding = facts->finding};
    draft.finding.misuse = (MisuseSketch){.kind = kinds[facts->kind].name,
                                          .operands = {facts->operand, facts->other_operand},
                                          .lanes = {lane_of(facts, facts->finding.thread),
                                                    lane_of(facts, facts->finding.other.thread)}};
    kinds[facts->kind].say(&draft, facts);
    return draft_report(&draft, findings, error);
}
