/* Judging a survey's answers. */
#include "checker/proofs.h"

#include "checker/bind.h"
#include "checker/row_tables.h"

enum { FREE_SURVEYS = 8, SHARE_OF_LAUNCH = 4 };

static Room room_in_array(const CheckedLaunch *run, const Root *root) {
    int64_t offset = root->kind == ROOT_EXTENT ? (int64_t)root->offset : 0;
    uint64_t size = roots_is_dynamic_shared(root) ? run->launch->shape.shared_bytes : root->size;
    return (Room){-offset, offset + (int64_t)size,
                  root->kind == ROOT_SHARED ? root->offset : root->variable->alignment};
}

/* An output's cells come and go from one launch to the next, and marking them costs no test. So to
 * keep the twins few, nothing is proven written unless the kernel reads it. */
static uint8_t judge(const CheckedLaunch *run, CheckAsked asked, Reach reach) {
    const Root *root = asked.root;
    if (!root && reach.low > reach.high) return PROVEN_IDLE | PROVEN_FORWARD;
    if (!root) return reach.low >= 0 ? PROVEN_FORWARD : 0;
    if (!roots_has_object(root)) {
        Room room = room_in_array(run, root);
        bool starts_quad =
            root->kind == ROOT_SHARED && reach.low <= reach.high && room_aligns(room, reach, 16);
        return room_judge(room, reach, asked.size) | (starts_quad ? PROVEN_QUAD : 0);
    }
    if (!root->has_id) return 0;
    const CheckObject *object = staging_objects(&run->checker->staging) + root->id;
    Room room = room_in_object(object, bind_anchor(run, root));
    uint8_t proven = room_judge(room, reach, asked.size);
    if (proven & PROVEN_INSIDE && asked.writes && asked.size < 4 &&
        reach.high - reach.low < INT32_MAX)
        proven |= PROVEN_NEAR;
    bool stays_in_it = room.after >= 0 && (!object->is_boundary || proven & PROVEN_INSIDE);
    return proven | (stays_in_it && root->is_read && !object->bounds.cells ? PROVEN_WRITTEN : 0);
}

/* If any access may go behind an argument on a boundary, the others must say that they have gone
 * forward from it (boundary.h), and a proven one would not. */
static void doubt_boundary(const CheckedPtx *code, const Root *root, uint8_t *proofs) {
    bool stays_inside = !root->has_unasked_uses;
    for (size_t i = 0; i < code->asked.count; i++)
        if (code->asked.items[i].root == root) stays_inside &= proofs[i] & PROVEN_INSIDE;
    for (size_t i = 0; i < code->asked.count && !stays_inside; i++)
        if (code->asked.items[i].root == root && !(proofs[i] & PROVEN_IDLE))
            proofs[i] &= ~(PROVEN_INSIDE | PROVEN_WRITTEN);
}

static bool make_plan(const CheckedLaunch *run, Twin *general, Error *error) {
    CheckedPtx *code = &general->code;
    Proving *proving = &general->proving;
    if (proving->plan) return true;
    proving->latest = arena_alloc(&code->arena, code->asked.count, 1);
    if (!proving->latest) return error_no_memory(error);
    proving->plan = reach_plan(&code->arena, run->launch->kernel->entry->function,
                               code->questions.items, code->questions.count);
    if (!proving->plan) return error_no_memory(error);
    return true;
}

/* A kernel whose numbers change with every launch is surveyed only while that is a small part. */
static bool is_worth_a_survey(const Proving *proving) {
    return proving->surveys < FREE_SURVEYS ||
           proving->survey_time <= proving->launch_time / SHARE_OF_LAUNCH;
}

bool proofs_find(const CheckedLaunch *run, Twin *general, const uint8_t **proofs, Error *error) {
    const CheckedPtx *code = &general->code;
    const Launch *launch = run->launch;
    Proving *proving = &general->proving;
    *proofs = NULL;
    if (!run->checker->twins.proves || run->trace || !code->asked.count) return true;
    if (!make_plan(run, general, error)) return false;
    const Reach *answers = reach_recall(proving->plan, launch->shape, launch->arguments);
    if (!answers && !is_worth_a_survey(proving)) return true;
    if (!answers) {
        proving->surveys++;
        answers =
            reach_survey(proving->plan, launch->shape, launch->arguments, &proving->survey_time);
        if (!answers) return error_no_memory(error);
    }
    for (size_t i = 0; i < code->asked.count; i++)
        proving->latest[i] = judge(run, code->asked.items[i], answers[i]);
    VEC_EACH(root, &code->objects)
        if (staging_objects(&run->checker->staging)[(*root)->id].is_boundary)
            doubt_boundary(code, *root, proving->latest);
    *proofs = proving->latest;
    return row_tables_prove(run, answers, proving->latest, error);
}
