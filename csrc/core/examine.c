/* Which launches are examined, and what becomes of each way in which a replay can end. */
#include "core/examine.h"

#include <stdio.h>

#include "checker/for_replay.h"
#include "core/hazards.h"
#include "core/pace.h"
#include "core/replay.h"
#include "messages/phrases.h"

enum { MAX_COMPARED_ARGUMENTS = 16 };

/* It hangs off Kernel.examined. */
typedef struct {
    VEC(Pace) paces;
    NumberMap pace_numbers; /* by launch_key, from 1 */
    bool cannot_be_replayed, has_told_of_skipping;
} ExaminedKernel;

/* Launches are alike if they have one grid and block, and pass the same pointers twice: a kernel
 * that was clean from one buffer to another may race in place. */
static uint64_t launch_key(const Launch *launch) {
    const Entry *entry = launch->kernel->entry;
    Dim3 grid = launch->shape.grid, block = launch->shape.block;
    uint64_t key = scramble((uint64_t)grid.x << 32 | grid.y << 16 | grid.z);
    key = scramble(key ^ ((uint64_t)block.x << 32 | block.y << 16 | block.z));
    Address pointers[MAX_COMPARED_ARGUMENTS];
    size_t count = 0;
    VEC_EACH(parameter, &entry->parameters) {
        if (parameter->type.value.kind != CTYPE_POINTER || count == COUNT_OF(pointers)) continue;
        memcpy(&pointers[count], launch->arguments + parameter->ptx->offset, sizeof(Address));
        size_t same = 0;
        while (pointers[same] != pointers[count]) same++;
        key = scramble(key + same);
        count++;
    }
    return key >> 1;
}

/* NULL when the host is out of memory. */
static Pace *pace_for(const Launch *launch) {
    Kernel *kernel = launch->kernel;
    if (!kernel->examined) kernel->examined = calloc(1, sizeof(ExaminedKernel));
    ExaminedKernel *examined = kernel->examined;
    uint64_t *number = examined ? number_map_at(&examined->pace_numbers, launch_key(launch)) : NULL;
    if (number && !*number && VEC_PUSH(&examined->paces, (Pace){0}))
        *number = examined->paces.count;
    return number && *number ? &examined->paces.items[*number - 1] : NULL;
}

void examine_unload(Module *module) {
    for (size_t i = 0; module->kernels && i < module->program->entries.count; i++) {
        ExaminedKernel *examined = module->kernels[i].examined;
        if (!examined) continue;
        VEC_FREE(&examined->paces);
        number_map_free(&examined->pace_numbers);
        free(examined);
    }
    replay_unload(module);
}

static const char in_part[] = "examined only in part";

static void report_gap(const Kernel *kernel, const char *extent, const char *reason) {
    gap_report(&kernel->module->device->gaps, kernel->name,
               "%s was %s for races and misused barriers: %s", kernel->name, extent, reason);
}

static void report_sampling(const Kernel *kernel, const char *extent, const char *reason) {
    char words[200];
    snprintf(words, sizeof words, "%s. To examine everything, use %s.", reason,
             phrase_in(PHRASE_ALL_RACES, kernel->entry->program->dialect,
                       kernel->module->device->whole_program));
    report_gap(kernel, extent, words);
}

static void report_failure(const Kernel *kernel, const Error *error) {
    ExaminedKernel *examined = kernel->examined;
    if (error->kind == ERROR_TIME_LIMIT) {
        report_gap(kernel, in_part, "its replay ran past the timeout.");
        return;
    }
    char reason[sizeof error->message + 100];
    snprintf(reason, sizeof reason, "it cannot be replayed, since %.*s.",
             (int)strcspn(error->message, "\n"), error->message);
    report_gap(kernel, "not examined", reason);
    examined->cannot_be_replayed = error->kind == ERROR_UNSUPPORTED || error->kind == ERROR_COMPILE;
}

/* False if the launch must not run. */
static bool account_for_end(const Kernel *kernel, ReplayOutcome outcome, const Error *error) {
    if (!replay_allows_launch(outcome, error)) return false;
    switch (outcome.end) {
    case REPLAY_WHOLE: break;
    case REPLAY_OVER_BUDGET:
        report_sampling(kernel, in_part, "a launch was too large for the budget");
        break;
    case REPLAY_STOPPED:
        report_gap(kernel, in_part, "a launch filled the detector's tables.");
        break;
    case REPLAY_DEADLOCKED:
    case REPLAY_FAULTED:
        report_gap(kernel, in_part, "its replay could not go on after a fault.");
        break;
    case REPLAY_FAILED: report_failure(kernel, error);
    }
    return true;
}

/* Whatever the outcome, `hazards` gets what was found. */
static ReplayOutcome examine(const Launch *launch, const CheckUse *uses, ReplayBudget budget,
                             Hazards *hazards, Error *error) {
    Device *device = launch->kernel->module->device;
    Examination examination = {.uses = uses,
                               .detector.is_strict = device->is_strict,
                               .detector.sites.is_tritons =
                                   launch->kernel->entry->program->dialect == DIALECT_TRITON,
                               .grid_barrier.address = launch->grid_barrier};
    Replay replay;
    ReplayOutcome outcome = {.end = REPLAY_FAILED};
    if (!replay_prepare(launch, &replay, error)) return outcome;
    replay.request.budget = budget;
    outcome = examination_run(&examination, replay.replayer, replay.module, replay.request, error);
    if (!hazards_describe(hazards, launch, &examination, error)) outcome.end = REPLAY_FAILED;
    /* A race should end the same way each time, even one that a comment silences. */
    if (examination.detector.races.all.count) launch->kernel->plain.is_independent = false;
    examination_free(&examination);
    return outcome;
}

static bool run_screened(const Launch *launch, LaunchRunner *run, void *context, Hazards *hazards,
                         Error *error) {
    Findings *findings = &launch->kernel->module->device->findings;
    findings->screen = hazards_screen;
    findings->screen_context = hazards;
    bool ran = run(launch, context, error);
    findings->screen = NULL;
    return ran;
}

bool examine_launch(const Launch *launch, LaunchRunner *run, void *context, Error *error) {
    const Kernel *kernel = launch->kernel;
    Device *device = kernel->module->device;
    Pace *pace = pace_for(launch);
    if (!pace) return error_no_memory(error);
    ExaminedKernel *examined = kernel->examined;
    if (examined->cannot_be_replayed) return run(launch, context, error);
    ReplayBudget budget = {UINT64_MAX, UINT64_MAX};
    if (device->races == RACES_SAMPLE && !pace_admit(pace, &budget)) {
        if (!examined->has_told_of_skipping)
            report_sampling(kernel, "not examined at every launch",
                            "many launches of one shape had been clean");
        examined->has_told_of_skipping = true;
        return run(launch, context, error);
    }
    const CheckUse *uses;
    if (!checker_uses(device->checker, launch, &uses, error)) return false;

    Hazards hazards = {0};
    ReplayOutcome outcome = examine(launch, uses, budget, &hazards, error);
    pace_learn(pace, outcome, hazards.found_at);
    bool ran = account_for_end(kernel, outcome, error) &&
               run_screened(launch, run, context, &hazards, error);
    if (ran && outcome.has_skipped && !hazards.invalid_lines.count)
        report_gap(kernel, in_part,
                   "some threads met a fault in its replay that they did not meet in the launch.");
    if (hazards.has_silenced_fault)
        report_gap(kernel, in_part,
                   "threads are left out after an invalid access, even one that is ignored.");
    Error ignored;
    bool reported = hazards_report(&hazards, &device->findings, ran ? error : &ignored);
    hazards_free(&hazards);
    return ran && reported;
}
