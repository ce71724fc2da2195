/* Naming the blocks, lines and arrays of a recorder's moves. */
#include "core/recording.h"

#include <inttypes.h>

#include "core/arrays_reached.h"
#include "core/replay.h"

/* The arrays that have been listed, by the bytes of theirs that no earlier one has. */
typedef struct {
    Range range;
    uint32_t number;
} Listed;

typedef struct {
    const Launch *launch;
    const Replay *replay;
    Recording *recording;
    VEC(Listed) listed[2]; /* in global and in shared memory, by address */
    uint32_t count;
} Lister;

/* The replay has constants at addresses of its own. */
static bool describe_constant(Lister *lister, const Move *move, Range *range) {
    const Module *module = lister->launch->kernel->module;
    for (size_t i = 0; i < module->program->variables.count; i++) {
        const Variable *variable = &module->program->variables.items[i];
        if (variable->ptx->space != PTX_CONST || !module->variables[i]) continue;
        Address start = replayer_constant(lister->replay->module, variable->ptx);
        if (move->address - start >= variable->ptx->size) continue;
        SubjectUse use = {lister->launch->kernel->entry, .element_size = move->size};
        Subject subject = subject_of_allocation(module->variables[i], use);
        subject.start = start;
        reached_write(&lister->recording->json, &subject, NULL, false);
        *range = (Range){.start = start, .end = start + subject.size};
        return true;
    }
    return false;
}

/* The place of the move's array, which is listed if it is new. */
static uint32_t array_of(Lister *lister, const Move *move) {
    Text *json = &lister->recording->json;
    __auto_type listed = &lister->listed[move->is_shared];
    size_t low = 0;
    for (size_t high = listed->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (move->address < listed->items[middle].range.start)
            high = middle;
        else if (move->address >= listed->items[middle].range.end)
            low = middle + 1;
        else
            return listed->items[middle].number;
    }
    Range range;
    text_add(json, lister->count ? ", " : "");
    if (move->is_shared || !describe_constant(lister, move, &range))
        reached_describe(json, lister->launch, &lister->recording->recorder.launch, move->is_shared,
                         move->address, move->size, &range);
    if (low && range.start < listed->items[low - 1].range.end)
        range.start = listed->items[low - 1].range.end;
    if (low < listed->count && range.end > listed->items[low].range.start)
        range.end = listed->items[low].range.start;
    json->failed |= !VEC_INSERT(listed, low, (Listed){range, lister->count});
    return lister->count++;
}

/* A shared array is listed even if no recorded thread has reached it. */
static void write_arrays(Lister *lister) {
    Recording *recording = lister->recording;
    const Recorder *recorder = &recording->recorder;
    text_add(&recording->json, ", \"arrays\": [");
    recording->json.failed |= !VEC_RESERVE(&recording->arrays, recorder->lineage.moves.count);
    VEC_EACH(move, &recorder->lineage.moves)
        if (!recording->json.failed)
            recording->arrays.items[recording->arrays.count++] =
                move->size ? array_of(lister, move) : UINT32_MAX;
    VEC_EACH(shared, &recorder->launch.shared)
        array_of(lister, &(Move){shared->offset, .size = 1, .is_shared = true});
    text_add(&recording->json, "]");
    for (size_t space = 0; space < COUNT_OF(lister->listed); space++)
        VEC_FREE(&lister->listed[space]);
}

static void write_blocks_and_lines(Text *json, const Launch *launch, const Recorder *recorder) {
    text_add(json, ", \"blocks\": [");
    VEC_EACH(block, &recorder->blocks)
        text_format(json, "%s%" PRId64, block == recorder->blocks.items ? "" : ", ",
                    block->has_ended ? (int64_t)block->number : -1);
    text_add(json, "], \"lines\": [");
    VEC_EACH(line, &recorder->lines) {
        text_format(json, "%s{\"number\": %td", line == recorder->lines.items ? "" : ", ",
                    line - recorder->lines.items);
        replay_write_line(json, launch, *line);
        text_add(json, "}");
    }
    text_add(json, "]");
}

bool recording_make(const Launch *launch, Recording *recording, Error *error) {
    Replay replay;
    ReplayOutcome outcome = {.end = REPLAY_FAILED};
    /* The CPU device runs blocks in order, so its replay can show the very same values. */
    recording->recorder.keeps_order = !launch->kernel->module->device->info.is_gpu;
    if (replay_prepare(launch, &replay, error))
        outcome = recorder_run(&recording->recorder, replay.replayer, replay.module, replay.request,
                               error);
    if (!replay_allows_launch(outcome, error)) return false;
    replay_write_outcome(&recording->json, launch, outcome, error);
    write_blocks_and_lines(&recording->json, launch, &recording->recorder);
    write_arrays(&(Lister){launch, &replay, .recording = recording});
    text_add(&recording->json, "}");
    return text_check(&recording->json, error);
}

void recording_free(Recording *recording) {
    recorder_free(&recording->recorder);
    text_free(&recording->json);
    VEC_FREE(&recording->arrays);
}
