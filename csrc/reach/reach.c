/* Making a plan, starting a survey, and remembering the last few. */
#include "reach/survey.h"

ReachPlan *reach_plan(Arena *arena, const PtxFunction *kernel, const ReachQuestion *questions,
                      size_t count) {
    ReachPlan *plan = arena_alloc(arena, 1, sizeof *plan);
    if (!plan) return NULL;
    *plan = (ReachPlan){arena, kernel, questions, .question_count = count};
    if (!graph_build(plan)) return NULL;
    if (!plan->is_hopeless && !slice_find(plan)) return NULL;
    return plan;
}

static bool is_about(const ReachPlan *plan, const Memory *memory, LaunchShape shape,
                     const uint8_t *arguments) {
    if (plan->is_hopeless) return true;
    if (memcmp(&memory->grid, &shape.grid, sizeof shape.grid) != 0 ||
        memcmp(&memory->block, &shape.block, sizeof shape.block) != 0)
        return false;
    for (size_t at = 0; at < plan->kernel->parameter_bytes; at++)
        if (plan->is_read[at] && memory->arguments[at] != arguments[at]) return false;
    return true;
}

const Reach *reach_recall(const ReachPlan *plan, LaunchShape shape, const uint8_t *arguments) {
    for (uint32_t i = 0; i < plan->surveys && i < REACH_MEMORIES; i++)
        if (is_about(plan, &plan->memories[i], shape, arguments)) return plan->memories[i].answers;
    return NULL;
}

/* 0 if it has answered every question. */
static SurveyFailure walk(Survey *survey) {
    switch (setjmp(survey->escape)) {
    case SURVEY_NO_MEMORY: return SURVEY_NO_MEMORY;
    case SURVEY_TOO_LONG: return SURVEY_TOO_LONG;
    default: walk_kernel(survey); return 0;
    }
}

const Reach *reach_survey(ReachPlan *plan, LaunchShape shape, const uint8_t *arguments,
                          uint64_t *work) {
    Memory *memory = &plan->memories[plan->surveys % REACH_MEMORIES];
    size_t bytes = plan->kernel->parameter_bytes;
    if (!memory->answers) {
        memory->arguments = arena_alloc(plan->arena, bytes + 1, 1);
        if (!memory->arguments) return NULL;
        memory->answers = arena_alloc(plan->arena, plan->question_count + 1, sizeof(Reach));
        if (!memory->answers) return NULL;
    }
    memory->grid = shape.grid;
    memory->block = shape.block;
    if (bytes) memcpy(memory->arguments, arguments, bytes);
    plan->surveys++;
    Survey survey = {plan, shape, arguments, .answers = memory->answers};
    SurveyFailure failure = plan->is_hopeless ? SURVEY_TOO_LONG : walk(&survey);
    for (size_t i = 0; failure && i < plan->question_count; i++)
        memory->answers[i] = (Reach){INT64_MIN, INT64_MAX, 1, REACH_NO_LOAD};
    arena_free(&survey.arena);
    *work = survey.work;
    return failure == SURVEY_NO_MEMORY ? NULL : memory->answers;
}
